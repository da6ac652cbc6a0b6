//! SARIF 2.1.0, for code scanning and for editors.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Report, Suspect};

const RULE: &str = "suspect";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');
/// Suspects up to this rank are warnings, and the rest are notes.
const WARNINGS: usize = 5;
/// GitHub keeps this many results of a run, and refuses a file with five times as many.
const MOST_RESULTS: usize = 5_000;

pub fn write(report: Report, out: &mut dyn Write) -> io::Result<()> {
    let notification = |warning: &faultloc_core::Warning| json!({"level": "warning", "message": message(&warning.text)});
    let suspects = report.all(MOST_RESULTS).take(MOST_RESULTS);
    let log = json!({
        "version": "2.1.0",
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "runs": [{
            "tool": {"driver": {
                "name": "faultloc",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": [{
                    "id": RULE,
                    "shortDescription": {"text": "This code may be why tests fail"},
                    "fullDescription": {"text": "Failing tests execute this code, and the evidence points to it."},
                    "help": {"text": "`faultloc explain FILE:LINE` tells all that is known of a line."},
                }],
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": Vec::from_iter(report.run.warnings.iter().map(notification)),
            }],
            "results": Vec::from_iter(suspects.map(|suspect| result(report, &suspect))),
        }],
    });
    serde_json::to_writer(&mut *out, &log)?;
    writeln!(out)
}

fn result(report: Report, suspect: &Suspect) -> Value {
    let uri = utf8_percent_encode(&report.hosted(suspect.file), ESCAPED).to_string();
    let names = suspect
        .function
        .map(|name| json!({"fullyQualifiedName": name, "kind": "function"}));
    json!({
        "ruleId": RULE,
        "ruleIndex": 0,
        "level": if suspect.rank.0 <= WARNINGS { "warning" } else { "note" },
        "message": message(&format!("{}.\n{}", report.title(suspect), suspect.why_in_full())),
        "locations": [{
            "physicalLocation": {
                "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
                "region": {"startLine": suspect.line.max(1), "endLine": suspect.end_line.max(1), "startColumn": suspect.column.max(1)},
            },
            "logicalLocations": Vec::from_iter(names),
        }],
        "properties": {"score": suspect.score, "rank": suspect.rank.0, "lastRank": suspect.rank.1},
    })
}

/// Brackets would make a link (section 3.11.6 of the standard), and braces a placeholder (3.11.5).
fn message(text: &str) -> Value {
    let text = text
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}
