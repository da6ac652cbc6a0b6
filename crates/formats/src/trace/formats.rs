//! The lines of traces that give the innermost frame first.

use super::{Frame, Style, is_name, number, python};

/// The frame on a line. Rust, Go and gdb may name its function on the line before.
pub(super) fn frame(line: &str, previous: &str) -> Option<(Style, Frame)> {
    if line.starts_with('#') {
        return native(line).map(|frame| (Style::Native, frame));
    }
    if let Some(frame) = go(line, previous) {
        return Some((Style::Go, frame));
    }
    // A logger may have put its own prefix before the tab, and Vitest has a mark in place of the word.
    let Some(rest) = line
        .strip_prefix("at ")
        .or_else(|| line.strip_prefix("❯ "))
        .or_else(|| Some(line.split_once("\tat ")?.1))
    else {
        return wrapped_native(line, previous);
    };
    if let Some(function) = rust_function(previous) {
        let (file, number) = place(rest)?;
        return Some((Style::Rust, super::frame(file, number, function)));
    }
    wrapped_native(line, previous)
        .or_else(|| java(rest).map(|frame| (Style::Java, frame)))
        .or_else(|| node(rest, line.starts_with('❯')).map(|frame| (Style::Node, frame)))
}

/// `FILE:LINE` or `FILE:LINE:COLUMN`.
fn place(text: &str) -> Option<(&str, u32)> {
    fn split(text: &str) -> Option<(&str, u32)> {
        let (file, digits) = text.rsplit_once(':')?;
        Some((file, digits.parse().ok()?)).filter(|_| !file.is_empty())
    }
    split(text).map(|last| split(last.0).unwrap_or(last))
}

/// `module/a.b.Outer$Inner.method(Outer.java:12)`, named as the source would: `Outer.Inner.method`.
fn java(text: &str) -> Option<Frame> {
    let (name, rest) = text.split_once('(')?;
    let (source, _) = rest.split_once(')')?;
    let (class, method) = name
        .rsplit('/')
        .next()?
        .rsplit_once('.')
        .filter(|_| !name.contains(' '))?;
    let (package, class) = class.rsplit_once('.').unwrap_or(("", class));
    let mut names: Vec<&str> = class
        .split('$')
        .filter(|part| part.starts_with(char::is_alphabetic))
        .collect();
    let (source, number) = match place(source) {
        Some((source, number)) if source.contains('.') => (source.to_owned(), number),
        None if source.contains('.') => (source.to_owned(), 0),
        _ => (format!("{}.java", names.first()?), 0),
    };
    match method
        .strip_prefix("lambda$")
        .map_or(method, |rest| rest.split('$').next().unwrap_or(rest))
    {
        "<init>" | "new" => names.push(names.last()?),
        method => names.push(method),
    }
    let file = if package.is_empty() {
        source
    } else {
        format!("{}/{source}", package.replace('.', "/"))
    };
    Some(Frame {
        file,
        line: number,
        function: names.join("."),
    })
}

/// `f (FILE:1:2)` or `FILE:1:2`; from Vitest, `f FILE:1:2`.
fn node(text: &str, is_vitest: bool) -> Option<Frame> {
    let text = text
        .trim_end_matches([' ', '{'])
        .trim_start_matches("async ")
        .trim_start_matches("new ");
    let parts = if is_vitest {
        text.rsplit_once(' ')
    } else {
        text.strip_suffix(')').and_then(|s| s.split_once(" ("))
    };
    let (function, location) = parts.unwrap_or(("", text));
    let (file, number) = place(location).filter(|(file, _)| file.contains(['.', '/', ':']))?;
    let function = function
        .split(" [as ")
        .next()?
        .trim_start_matches("Object.");
    Some(super::frame(
        file.trim_start_matches("file://"),
        number,
        function,
    ))
}

/// `3: a::f`, or in a full backtrace `3: 0x55d0 - a::f::h0123456789abcdef`.
fn rust_function(line: &str) -> Option<&str> {
    let name = number(line)?.1.strip_prefix(": ")?.trim_start();
    let name = if name.starts_with("0x") {
        name.split_once(" - ")?.1
    } else {
        name
    };
    let is_hash =
        |hash: &str| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some(
        name.rsplit_once("::h")
            .filter(|(_, hash)| is_hash(hash))
            .map_or(name, |(name, _)| name),
    )
}

/// `/x/y.go:12 +0x1d` under `a/b.(*T).M(0x1)`, which is named `T.M`.
fn go(line: &str, previous: &str) -> Option<Frame> {
    let (file, rest) = line.split_at(line.find(".go:")? + 3);
    let (number, _) =
        number(&rest[1..]).filter(|(_, rest)| rest.is_empty() || rest.starts_with(" +0x"))?;
    let name = match previous.strip_prefix("created by ") {
        Some(rest) => rest.split(' ').next()?,
        None => previous.strip_suffix(')')?.rsplit_once('(')?.0,
    };
    let name = name.rsplit('/').next()?;
    let name = name.split_once('.').map_or(name, |(_package, name)| name);
    Some(super::frame(
        file,
        number,
        &name.replace("[...]", "").replace(['(', '*', ')'], ""),
    ))
}

/// gdb's `#1 0x4f in f (a=1) at x.c:3` and the sanitizers' `#1 0x4f in f /x.c:3:5 (binary+0x4f)`.
fn native(line: &str) -> Option<Frame> {
    let text = native_call(line)?;
    let (call, location) = match text.rsplit_once(") at ") {
        Some(parts) => parts,
        None => text
            .split(" (")
            .next()
            .filter(|head| place(head).is_some())
            .unwrap_or(text)
            .rsplit_once(' ')?,
    };
    let (file, number) = place(location).filter(|(file, _)| file.contains('.'))?;
    Some(super::frame(file, number, native_function(call)))
}

/// The end of a frame that gdb has wrapped.
fn wrapped_native(line: &str, previous: &str) -> Option<(Style, Frame)> {
    let call = native_call(previous).filter(|_| native(previous).is_none())?;
    let (file, number) = place(
        line.strip_prefix("at ")
            .or_else(|| Some(line.rsplit_once(") at ")?.1))?,
    )?;
    Some((
        Style::Native,
        super::frame(file, number, native_function(call)),
    ))
}

/// What follows a frame's number and address.
fn native_call(line: &str) -> Option<&str> {
    let text = number(line.strip_prefix('#')?)?
        .1
        .strip_prefix(' ')?
        .trim_start();
    if text.starts_with("0x") {
        Some(text.split_once(" in ")?.1)
    } else {
        Some(text)
    }
}

fn native_function(call: &str) -> &str {
    let call = call
        .rsplit("(anonymous namespace)::")
        .next()
        .unwrap_or(call);
    call.split('(').next().unwrap_or(call).trim()
}

/// The place in a panic's first line or in a finding of the undefined-behaviour sanitizer, and the message if it is
/// on the same line.
pub(super) fn origin(line: &str) -> Option<(Frame, Option<&str>)> {
    let (location, message) = match line.split_once("panicked at ") {
        Some((_, rest)) => match rest.strip_prefix('\'') {
            Some(quoted) => quoted
                .rsplit_once("', ")
                .map(|(message, location)| (location, Some(message)))?,
            None => (rest.trim_end_matches(':'), None),
        },
        None => line
            .split_once(": runtime error: ")
            .map(|(location, message)| (location, Some(message)))?,
    };
    let (file, number) = place(location)?;
    Some((super::frame(file, number, ""), message))
}

/// The message on a line that announces an error.
pub(super) fn headline(line: &str) -> Option<&str> {
    const STARTS: [&str; 5] = [
        "panic: ",
        "fatal error: ",
        "Fatal Python error: ",
        "Program received",
        "Program term",
    ];
    const KINDS: [&str; 9] = [
        "Error",
        "Exception",
        "Warning",
        "Exit",
        "Interrupt",
        "Failure",
        "Iteration",
        "Exist",
        "Group",
    ];
    if STARTS.iter().any(|start| line.starts_with(start)) {
        return Some(line);
    }
    if line.contains("Sanitizer: ") {
        return line
            .split_once("ERROR: ")
            .or_else(|| line.split_once("WARNING: "))
            .map(|(_, message)| message);
    }
    if let Some(cause) = line
        .strip_prefix("Caused by: ")
        .or_else(|| line.strip_prefix("Suppressed: "))
    {
        return Some(cause);
    }
    if let Some(rest) = line.strip_prefix("Exception in thread \"") {
        return Some(rest.split_once("\" ")?.1);
    }
    let (kind, text) = line.split_once(": ").unwrap_or((line, ""));
    let kind = kind.split(" [").next()?;
    let class = kind.rsplit('.').next()?;
    let is_class = is_name(kind) && class.starts_with(char::is_uppercase);
    let is_qualified = class.len() < kind.len() && !text.is_empty();
    (is_class && (is_qualified || KINDS.iter().any(|end| class.ends_with(end)))).then_some(line)
}

/// Whether the frames after a line can't belong with those before it.
pub(super) fn is_boundary(line: &str) -> bool {
    [
        "goroutine ",
        "Thread ",
        "Current thread ",
        "stack backtrace:",
    ]
    .iter()
    .any(|start| line.starts_with(start))
        || python::is_boundary(line)
}
