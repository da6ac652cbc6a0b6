//! The lines of Python's, pytest's and IPython's traces.

use super::{Frame, Style, is_name, number};

pub(super) fn frame(line: &str) -> Option<(Style, Frame)> {
    standard(line).or_else(|| ipython(line).map(|frame| (Style::Traceback, frame)))
}

/// `File "x.py", line 3, in f`, which faulthandler writes without the second comma.
fn standard(line: &str) -> Option<(Style, Frame)> {
    let (file, rest) = line.split_once("File \"")?.1.split_once('"')?;
    let (number, rest) = number(rest.trim_start_matches([',', ' ']).strip_prefix("line ")?)?;
    let style = if rest.starts_with(" in ") {
        Style::Faulthandler
    } else {
        Style::Traceback
    };
    let function = rest
        .split_once(" in ")
        .and_then(|(_, name)| name.split_whitespace().next());
    Some((
        style,
        super::frame(file, number, function.unwrap_or_default()),
    ))
}

/// `File ~/x.py:3, in f(a)`, or the older `~/x.py in f(a)`, whose line an arrow marks later. Django's error page
/// has `File "x.py" in f`.
fn ipython(line: &str) -> Option<Frame> {
    let (place, call) = line.split_once(" in ").unwrap_or((line, ""));
    let function = call.split('(').next()?.trim();
    if let Some(place) = place.strip_prefix("File ") {
        let place = place.trim_end_matches(',').trim_matches('"');
        let (file, number) = match place.rsplit_once(':') {
            Some((file, digits)) if !place.ends_with(".py") => (file, digits.parse().ok()?),
            _ if call.is_empty() => return None,
            _ => (place, 0),
        };
        return file
            .contains(".py")
            .then(|| super::frame(file, number, function));
    }
    let is_path = place.ends_with(".py") && place.contains(['/', '\\']);
    let is_call = function == "<module>" || call.ends_with(')') && !function.contains(' ');
    ((is_path || place.starts_with("<ipython-input")) && is_call)
        .then(|| super::frame(place, 0, function))
}

/// `x.py:3: in f`, or `x.py:3:` under the source of `shown`. The last frame of a long trace names the error.
pub(super) fn pytest_frame<'a>(line: &'a str, shown: &str) -> Option<(Frame, Option<&'a str>)> {
    let file = &line[..line.find(".py:")? + 3];
    let (number, rest) = number(&line[file.len() + 1..])?;
    let rest = rest.strip_prefix(':')?.trim();
    if file.contains(' ') && !file.contains(['/', '\\']) {
        return None;
    }
    if let Some(function) = rest.strip_prefix("in ") {
        return Some((super::frame(file, number, function), None));
    }
    let kind = rest.split(':').next()?;
    let is_error =
        is_name(kind) && kind.contains(char::is_uppercase) || rest.starts_with("assert ");
    (rest.is_empty() || is_error)
        .then(|| (super::frame(file, number, shown), is_error.then_some(rest)))
}

/// `---> 12 code`
pub(super) fn marked_line(line: &str) -> Option<u32> {
    Some(
        number(
            line.strip_prefix('-')?
                .trim_start_matches('-')
                .strip_prefix("> ")?,
        )?
        .0,
    )
}

pub(super) fn defined_name(line: &str) -> Option<&str> {
    let (name, _) = line
        .trim_start_matches("async ")
        .strip_prefix("def ")?
        .split_once('(')?;
    Some(name)
}

/// The start of a traceback, or one of pytest's headings.
pub(super) fn is_boundary(line: &str) -> bool {
    line.contains("Traceback (most recent call last)")
        || line.starts_with("During handling of the above exception")
        || line.starts_with("The above exception was the direct cause")
        || line.starts_with("___") && line.ends_with("___")
        || line.starts_with("=== ")
        || line.starts_with("====")
}
