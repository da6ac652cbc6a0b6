//! What one line of a report is, and what it names.

use crate::sources::is_source;

/// What runtimes print around any trace.
pub const TRACE_HEADINGS: [&str; 5] = [
    "(most recent call ",
    "During handling of the above exception",
    "The above exception was the direct cause",
    "stack backtrace:",
    "RUST_BACKTRACE=",
];

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Whether most of a line is plain words between spaces.
pub fn reads_as_prose(line: &str) -> bool {
    let is_plain = |token: &&str| {
        token
            .trim_end_matches([',', '.', ':', '?', '!'])
            .chars()
            .all(char::is_alphabetic)
    };
    let (all, plain) = (
        line.split_whitespace().count(),
        line.split_whitespace().filter(is_plain).count(),
    );
    let is_code = ["File ", "from ", "import ", ">>>", "Traceback "]
        .iter()
        .any(|it| line.trim_start().starts_with(it));
    plain >= 3 && plain * 2 > all && !is_code
}

pub fn is_message(line: &str) -> bool {
    [
        "Error",
        "error",
        "ERROR",
        "Exception",
        "Warning",
        "warning",
        "WARNING",
        "panic",
        "fatal",
    ]
    .iter()
    .any(|mark| {
        line.split_once(mark)
            .is_some_and(|(_, rest)| rest.contains(':'))
    })
}

/// The paths of source files, also inside links, with the line of `:12`, `#L12` or `, line 12`.
pub fn paths(line: &str) -> impl Iterator<Item = (&str, u32)> {
    let is_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/' | '\\');
    let mut end = 0;
    line.split_inclusive(move |c| !is_path(c))
        .filter_map(move |piece| {
            let path = piece.trim_end_matches(|c| !is_path(c) || c == '.');
            let rest = &line[end + path.len()..];
            end += piece.len();
            if !is_source(path) {
                return None;
            }
            let rest = [":", "#L", ", line ", " line "]
                .iter()
                .find_map(|mark| rest.strip_prefix(mark))
                .unwrap_or("");
            Some((
                path,
                rest.split(|c: char| !c.is_ascii_digit())
                    .next()?
                    .parse()
                    .unwrap_or(0),
            ))
        })
}

pub fn dotted(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !(c.is_alphanumeric() || matches!(c, '_' | '.' | ':')))
        .map(|name| name.trim_matches(['.', ':']))
        .filter(|name| name.contains('.') || name.contains("::"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_path_is_found_with_its_line_among_any_words(
            before in "([a-zé]{1,4} ){0,3}[(`«]?",
            path in "([a-zé_-]{1,5}[/\\\\]){0,3}[a-z]{1,5}\\.(py|rs|cpp)",
            place in prop::option::of((":|#L|, line ", 1..u32::MAX)),
            after in "[.,)`»]?( [a-zé]{1,4}){0,3}",
        ) {
            let (mark, line) = place.map_or((String::new(), 0), |(mark, line)| (format!("{mark}{line}"), line));
            let text = format!("{before}{path}{mark}{after}");
            prop_assert_eq!(paths(&text).collect::<Vec<_>>(), [(path.as_str(), line)]);
        }

        #[test]
        fn a_qualified_name_is_found_whole(name in "[a-zé_]{1,4}((\\.|::)[a-zé_]{1,4}){1,3}", after in "[.:(]?") {
            let text = format!("see: {name}{after} here.");
            prop_assert_eq!(dotted(&text).collect::<Vec<_>>(), [name.as_str()]);
        }
    }
}
