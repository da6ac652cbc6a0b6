//! Compilers' errors. Those of gcc, clang, go and javac get lines only, which is the least that a back end knows.

use faultloc_core::Program;
use faultloc_core::runner::{Diagnostic, Place};
use regex::Regex;
use serde_json::Value;

pub fn parse(output: &str, program: &Program) -> Vec<Diagnostic> {
    let pattern = Regex::new(r"^(?:\./|\.\./)*(\S+?):(\d+):(?:\d+:)? +(.*)").expect("it is valid");
    let mut errors: Vec<Diagnostic> = Vec::new();
    // gcc lists a template's users before the error.
    let mut users = Vec::new();
    let mut is_in_error = false;
    for line in output.lines() {
        if let Ok(message) = serde_json::from_str::<Value>(line) {
            errors.extend(rustc_error(
                message
                    .get("message")
                    .filter(|inner| inner.is_object())
                    .unwrap_or(&message),
            ));
            continue;
        }
        let Some((_, [path, number, message])) =
            pattern.captures(line).map(|found| found.extract())
        else {
            continue;
        };
        let place = Place {
            file: project_path(path, program),
            line: number.parse().unwrap_or(0),
            bytes: None,
        };
        if message.starts_with("required ") || message.starts_with("in ") && !path.ends_with(".go")
        {
            users.push(place);
        } else if message.starts_with("note:") {
            if let Some(error) = errors.last_mut().filter(|_| is_in_error) {
                error.places.push(place);
            }
        } else {
            is_in_error = !message.starts_with("warning:");
            let places = [vec![place], std::mem::take(&mut users)].concat();
            errors.extend(is_in_error.then_some(Diagnostic { places }));
        }
    }
    errors
}

fn project_path(path: &str, program: &Program) -> String {
    let is_same = |own: &&String| path == *own || path.ends_with(&format!("/{own}"));
    let own = program
        .files
        .iter()
        .map(|file| &file.path)
        .filter(is_same)
        .max_by_key(|own| own.len());
    own.map_or(path, String::as_str).to_owned()
}

fn rustc_error(message: &Value) -> Option<Diagnostic> {
    if message["level"] != "error" {
        return None;
    }
    let mut spans: Vec<&Value> = message["spans"].as_array()?.iter().collect();
    spans.sort_by_key(|span| span["is_primary"] != true);
    for note in message["children"].as_array()? {
        spans.extend(note["spans"].as_array()?);
    }
    let mut places = Vec::new();
    for mut span in spans {
        while span.is_object() {
            places.push(Place {
                file: span["file_name"].as_str()?.to_owned(),
                line: span["line_start"].as_u64()? as u32,
                bytes: Some(
                    span["byte_start"].as_u64()? as usize..span["byte_end"].as_u64()? as usize,
                ),
            });
            span = &span["expansion"]["span"];
        }
    }
    Some(Diagnostic { places })
}
