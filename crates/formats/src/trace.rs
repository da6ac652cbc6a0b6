//! Stack traces found in free text: a log, a test's output, a bug report.
//!
//! Each line is looked at once and by hand, since compiling patterns would cost more than reading most texts.

mod formats;
mod paths;
mod python;
#[cfg(test)]
mod tests;

pub use paths::PathMatcher;

use faultloc_core::Frame;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// The kind of error and the first line of its text. Empty if the text doesn't say.
    pub message: String,
    /// Innermost first, and never empty. A line is 0, and a function empty, where the trace gives none.
    pub frames: Vec<Frame>,
}

/// The traces of a text, in its order. Each cause of a chained error, and each thread, is a trace of its own.
pub fn parse(text: &str) -> Vec<Trace> {
    let text = anstream::adapter::strip_str(text).to_string();
    let mut reader = Reader::default();
    for line in text
        .split(['\n', '\r'])
        .map(undecorated)
        .filter(|line| !line.is_empty())
    {
        reader.read(line);
        reader.previous = line;
    }
    reader.close();
    reader.traces
}

/// A line without its indentation and the marks of quoted mail, Markdown and exception groups.
fn undecorated(line: &str) -> &str {
    line.trim_start_matches(|c: char| {
        c.is_whitespace() || matches!(c, '>' | '|' | '`' | '\u{feff}')
    })
    .trim_end()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// Python's own tracebacks and IPython's: outermost first, and then the message.
    Traceback,
    /// Outermost first, with the message in lines that start with `E`.
    Pytest,
    Faulthandler,
    Java,
    Rust,
    Node,
    Go,
    /// gdb and the sanitizers.
    Native,
}

#[derive(Default)]
struct Reader<'a> {
    traces: Vec<Trace>,
    /// The style of the trace being read.
    style: Option<Style>,
    /// In the order of the text.
    frames: Vec<Frame>,
    message: Option<&'a str>,
    /// Where Rust or the undefined-behaviour sanitizer says that it happened. Frames may or may not follow.
    origin: Option<Frame>,
    /// The function whose source pytest showed last.
    shown: &'a str,
    previous: &'a str,
}

impl<'a> Reader<'a> {
    fn read(&mut self, line: &'a str) {
        if let Some((origin, message)) = formats::origin(line) {
            self.close();
            (self.origin, self.message) = (Some(origin), message);
        } else if let Some((frame, error)) = python::pytest_frame(line, self.shown) {
            self.push(Style::Pytest, frame);
            self.shown = "";
            if error.is_some() {
                self.message = self.message.or(error);
                self.close();
            }
        } else if let Some((style, frame)) =
            python::frame(line).or_else(|| formats::frame(line, self.previous))
        {
            if line.starts_with("#0 ") && self.style.is_some() {
                self.close();
            }
            self.push(style, frame);
        } else {
            self.read_between_frames(line);
        }
    }

    fn read_between_frames(&mut self, line: &'a str) {
        if self.origin.is_some() && self.message.is_none() {
            self.message = Some(line);
        } else if formats::is_boundary(line) {
            if self.style.is_some() || python::is_boundary(line) {
                self.close();
            }
        } else if let Some(text) = line.strip_prefix("E ") {
            if !self.previous.starts_with('E') || self.message.is_none() {
                self.close_unless(Style::Pytest);
                self.message = Some(text.trim());
            }
        } else if let Some(name) = python::defined_name(line) {
            self.shown = name;
        } else if let Some(number) = python::marked_line(line) {
            if let Some(frame) = self.frames.last_mut().filter(|frame| frame.line == 0) {
                frame.line = number;
            }
        } else if let Some(message) = formats::headline(line) {
            match self.style {
                Some(Style::Traceback) => {
                    self.message = Some(message);
                    self.close();
                }
                Some(Style::Pytest) => {}
                None if self.origin.is_some() && !line.starts_with("==") => {}
                _ => {
                    self.close();
                    self.message = Some(message);
                }
            }
        }
    }

    fn push(&mut self, style: Style, frame: Frame) {
        self.close_unless(style);
        if self.style.is_none() {
            match style {
                Style::Traceback => self.message = None,
                Style::Java | Style::Node => self.message = self.message.or(Some(self.previous)),
                _ => {}
            }
        }
        self.style = Some(style);
        self.frames.push(frame);
    }

    fn close_unless(&mut self, style: Style) {
        let origin_is_alone =
            self.origin.is_some() && !matches!(style, Style::Rust | Style::Native);
        if origin_is_alone || self.style.is_some_and(|open| open != style) {
            self.close();
        }
    }

    fn close(&mut self) {
        let mut frames = std::mem::take(&mut self.frames);
        if matches!(self.style.take(), Some(Style::Traceback | Style::Pytest)) {
            frames.reverse();
        }
        if let Some(origin) = self.origin.take()
            && !frames
                .iter()
                .any(|frame| frame.line == origin.line && frame.file.ends_with(&origin.file))
        {
            frames.insert(0, origin);
        }
        let message = self.message.take().unwrap_or_default().to_owned();
        if !frames.is_empty() {
            self.traces.push(Trace { message, frames });
        }
    }
}

fn frame(file: &str, line: u32, function: &str) -> Frame {
    Frame {
        file: file.to_owned(),
        line,
        function: function.to_owned(),
    }
}

/// The number that a text starts with, and the rest.
fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    Some((digits.parse().ok()?, rest))
}

/// Whether a text is a name, which may have dots in it.
fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '$'))
}
