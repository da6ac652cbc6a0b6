//! This program as `-toolexec`. Unlike flags for the tools, it leaves the keys of Go's build cache as they are.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use fs_err as fs;
use serde_json::Value;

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
        Some("vet") => {
            if let Some(config) = words
                .last()
                .map(Path::new)
                .filter(|path| path.ends_with("vet.cfg"))
            {
                hide_probe_from_vet(config)?;
            }
        }
        _ => {}
    }
    Err(wrapped(attachment.wrappers()?.toolexec, words).exec())
}

/// An older `go` has vet read the files that the overlay hides, and look for the probe's own where they are not.
fn hide_probe_from_vet(path: &Path) -> io::Result<()> {
    let mut config: Value = serde_json::from_slice(&fs::read(path)?)?;
    if config["ImportPath"] != "testing" {
        return Ok(());
    }
    if let Some(files) = config["GoFiles"].as_array_mut() {
        files.retain(|file| file.as_str().is_some_and(|file| Path::new(file).exists()));
    }
    fs::write(path, serde_json::to_vec(&config)?)
}

/// A command, started through the user's own wrapper if there is one.
pub fn wrapped(wrapper: Vec<String>, words: Vec<OsString>) -> Command {
    let mut words = wrapper.into_iter().map(OsString::from).chain(words);
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}
