//! From the lines of a rewritten file back to the original's. Added text that spans lines is marked while it is put in.

const START: char = '\u{f8f0}';
const END: char = '\u{f8f1}';

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    pub line: u32,
    /// The mutant that the line belongs to.
    pub mutant: Option<usize>,
}

/// Marks text whose line breaks are not the original's. Each of them starts a line of `mutant`.
pub fn added(mutant: Option<usize>, text: &str) -> String {
    format!(
        "{START}{}{START}{text}{END}",
        mutant.map_or(String::new(), |mutant| mutant.to_string())
    )
}

/// The text without the marks, and the origin of each of its lines.
pub fn resolve(marked: &str) -> (String, Vec<Origin>) {
    let (mut text, mut line) = (String::with_capacity(marked.len()), 1);
    let mut origins = vec![Origin { line, mutant: None }];
    for part in marked.split(END) {
        let mut parts = part.splitn(3, START);
        let (own, mutant, new) = (
            parts.next().unwrap_or(""),
            parts.next().and_then(|it| it.parse().ok()),
            parts.next().unwrap_or(""),
        );
        for _ in own.matches('\n') {
            line += 1;
            origins.push(Origin { line, mutant: None });
        }
        origins.extend(new.matches('\n').map(|_| Origin { line, mutant }));
        text.extend([own, new]);
    }
    (text, origins)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn added_lines_lead_back_to_their_line_and_mutant() {
        let (text, origins) = resolve(&format!(
            "a\n{}{}b\nc",
            added(Some(7), "if {\nx\ny }"),
            added(None, "\n")
        ));
        let origins = Vec::from_iter(origins.iter().map(|origin| (origin.line, origin.mutant)));
        assert_eq!(text, "a\nif {\nx\ny }\nb\nc");
        assert_eq!(
            origins,
            [
                (1, None),
                (2, None),
                (2, Some(7)),
                (2, Some(7)),
                (2, None),
                (3, None)
            ]
        );
    }
}
