//! This program as `-toolexec`. Unlike flags for the tools, it leaves the keys of Go's build cache as they are.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::attachment::Attachment;

/// Goes on as the tool, and so returns only an error.
pub fn run(folder: &Path, mut words: Vec<OsString>) -> io::Result<i32> {
    let attachment = Attachment::at(folder);
    let asks_for_version = words.iter().any(|word| word == "-V=full");
    let tool = words
        .first()
        .and_then(|tool| Path::new(tool).file_name()?.to_str());
    match tool {
        // All errors and not the first ten, so that one more build can do without every rejected probe.
        Some("compile") if !asks_for_version => words.insert(1, "-e".into()),
        // `go` gives this tool the files that the overlay should hide.
        Some("cover") => {
            let overlay = attachment.overlay()?;
            for word in &mut words {
                if let Some(replacement) = overlay.replacements.get(Path::new(word)) {
                    *word = replacement.into();
                }
            }
        }
        _ => {}
    }
    Err(wrapped(attachment.wrappers()?.toolexec, words).exec())
}

/// A command, started through the user's own wrapper if there is one.
pub fn wrapped(wrapper: Vec<String>, words: Vec<OsString>) -> Command {
    let mut words = wrapper.into_iter().map(OsString::from).chain(words);
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}
