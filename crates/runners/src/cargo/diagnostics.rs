//! The error for a build that failed, from what the compiler reported.

use std::path::Path;

use cargo_metadata::diagnostic::{Diagnostic as Message, DiagnosticSpan};
use faultloc_core::runner::{Diagnostic, Error, Place};

use super::failure::Paths;

/// How many of the compiler's errors a broken build shows.
const SHOWN_ERRORS: usize = 5;

/// `errors` has a line of JSON for each. Where cargo itself or a dependency is at fault, there is only `stderr`.
pub fn rejection(errors: &str, stderr: &str, paths: &Paths) -> Error {
    let lines = errors.lines();
    let messages: Vec<Message> = lines.flat_map(serde_json::from_str).collect();
    let mut shown: Vec<&str> = Vec::new();
    for message in messages.iter().filter(|own| !is_summary(own)) {
        let text = message.rendered.as_deref().unwrap_or(&message.message);
        // A library is compiled twice, with its tests and without.
        if !shown.contains(&text) && shown.len() < SHOWN_ERRORS {
            shown.push(text);
        }
    }
    if shown.is_empty() {
        shown.push(&stderr[stderr.find("error").unwrap_or(0)..]);
    }
    let details = anstream::adapter::strip_str(&shown.concat()).to_string();
    let errors = messages.iter().filter(|own| !is_summary(own));
    let diagnostics = errors.map(|message| Diagnostic {
        places: places(message, paths),
    });
    Error::Rejected(
        format!("the tests don't build:\n\n{}", details.trim_end()),
        diagnostics.collect(),
    )
}

fn is_summary(message: &Message) -> bool {
    message.message.starts_with("aborting due to")
}

/// Where it points, the main place first, each followed by the macro calls that led there.
fn places(message: &Message, paths: &Paths) -> Vec<Place> {
    let mut spans: Vec<&DiagnosticSpan> = message.spans.iter().collect();
    spans.sort_by_key(|span| !span.is_primary);
    let mut places = Vec::new();
    for first in spans {
        let mut next = Some(first);
        while let Some(span) = next {
            places.push(Place {
                file: paths.relative(&span.file_name, Path::new("")),
                line: span.line_start as u32,
                bytes: Some(span.byte_start as usize..span.byte_end as usize),
            });
            next = span.expansion.as_ref().map(|expansion| &expansion.span);
        }
    }
    places
}
