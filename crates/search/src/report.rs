//! A bug report as people paste it, reduced to what its author wrote.

mod template;

use std::io::{self, Read};
use std::path::Path;

use faultloc_formats::trace::{self, Trace};
use serde_json::Value;

pub const MAX_REPORT_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Report {
    pub title: String,
    /// With the title, and without colour codes or a template's boilerplate.
    pub text: String,
    pub traces: Vec<Trace>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("cannot read the report {name}")]
    Unreadable { name: String, source: io::Error },
    #[error(
        "the report is larger than the limit of 16 MiB; keep the part that describes the failure"
    )]
    TooLarge,
    #[error("the report is not UTF-8 text; save it as UTF-8")]
    NotText,
    #[error(
        "the report is a list of {0} issues; give one, as `gh issue view NUMBER --json title,body` does"
    )]
    SeveralIssues(usize),
    #[error("the report is empty; give a text that describes the bug")]
    Empty,
}

impl Report {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, ReportError> {
        let mut bytes = Vec::new();
        let mut fill =
            |input: &mut dyn Read| input.take(MAX_REPORT_BYTES + 1).read_to_end(&mut bytes);
        let read = if path == Path::new("-") {
            fill(&mut io::stdin())
        } else {
            std::fs::File::open(path).and_then(|mut file| fill(&mut file))
        };
        read.map_err(|source| ReportError::Unreadable {
            name: path.display().to_string(),
            source,
        })?;
        if bytes.len() as u64 > MAX_REPORT_BYTES {
            return Err(ReportError::TooLarge);
        }
        // A log may hold a stray NUL; UTF-16 and binary files are full of them.
        if memchr::memchr_iter(0, &bytes).count() * 20 > bytes.len() {
            return Err(ReportError::NotText);
        }
        Self::parse(&String::from_utf8_lossy(&bytes))
    }

    /// Takes plain text, Markdown, a log, or what `gh issue view` prints with or without `--json`.
    pub fn parse(text: &str) -> Result<Self, ReportError> {
        let text = text.trim_start_matches('\u{feff}');
        let text = from_json(text)?
            .unwrap_or_else(|| text.to_owned())
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let text = anstream::adapter::strip_str(&text).to_string();
        let text = template::strip(&from_gh_text(&text).unwrap_or(text));
        let traces = trace::parse(&text);
        let first = text
            .lines()
            .find(|line| line.contains(char::is_alphanumeric) && !line.starts_with("```"));
        let first = first.ok_or(ReportError::Empty)?;
        // A bare log has no title, and its error is the nearest thing to one.
        let error = traces
            .iter()
            .map(|trace| trace.message.as_str())
            .find(|message| !message.is_empty());
        let title = error
            .filter(|_| starts_log(first))
            .unwrap_or(first)
            .trim_start_matches('#')
            .trim()
            .to_owned();
        Ok(Self {
            title,
            text,
            traces,
        })
    }
}

fn starts_log(line: &str) -> bool {
    let line = line.trim_start();
    ["Traceback (", "File \"", "$ ", "===", "___", "---", ">>> "]
        .iter()
        .any(|start| line.starts_with(start))
        || line.contains("panicked at ")
        || line
            .trim_start_matches('[')
            .starts_with(|c: char| c.is_ascii_digit())
            && line.contains(':')
}

/// The title, body and comments of an issue. Any other JSON is left to be searched as the text that it is.
fn from_json(text: &str) -> Result<Option<String>, ReportError> {
    let is_issue = |value: &Value| {
        ["title", "body", "comments"]
            .iter()
            .any(|key| value.get(key).is_some())
    };
    let issue = match serde_json::from_str(text) {
        Ok(Value::Array(mut issues)) if issues.iter().all(is_issue) => match issues.len() {
            0 | 1 => issues.pop().ok_or(ReportError::Empty)?,
            several => return Err(ReportError::SeveralIssues(several)),
        },
        Ok(issue) if is_issue(&issue) => issue,
        _ => return Ok(None),
    };
    let comments = issue["comments"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|comment| &comment["body"]);
    let parts = [&issue["title"], &issue["body"], &issue["description"]]
        .into_iter()
        .chain(comments);
    Ok(Some(
        parts
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join("\n"),
    ))
}

/// Into a pipe, `gh issue view` writes `name:<tab>value` lines, `--`, and the body.
fn from_gh_text(text: &str) -> Option<String> {
    let (head, body) = text.strip_prefix("title:\t")?.split_once("\n--\n")?;
    Some(format!("{}\n{body}", head.lines().next()?))
}
