//! The debug log's file, which keeps the start and the end of a long log.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Write as _};
use std::path::PathBuf;

use faultloc_engine::store;

const NAME: &str = "debug.log";
/// How many bytes are kept of the log's start, and as many of its end.
const KEPT_BYTES: usize = 1 << 20;
const LONGEST_ENTRY: usize = 16 << 10;

#[derive(Default)]
pub struct LogFile {
    /// The project whose folder gets the file.
    pub root: Option<PathBuf>,
    first: String,
    last: VecDeque<String>,
    last_bytes: usize,
    left_out: usize,
    /// Once the log has been saved, new entries are appended to this.
    open: Option<File>,
    appended_bytes: usize,
}

impl LogFile {
    pub fn push(&mut self, mut entry: String) {
        if entry.len() > LONGEST_ENTRY {
            entry.truncate(entry.floor_char_boundary(LONGEST_ENTRY));
            entry.push('…');
        }
        entry.push('\n');
        // A log that cannot be written must not end the run.
        if let Some(file) = &mut self.open {
            _ = file.write_all(entry.as_bytes());
            self.appended_bytes += entry.len();
        }
        self.keep(entry);
        if self.appended_bytes > KEPT_BYTES {
            _ = self.save();
        }
    }

    fn keep(&mut self, entry: String) {
        if self.first.len() < KEPT_BYTES {
            self.first += &entry;
            return;
        }
        self.last_bytes += entry.len();
        self.last.push_back(entry);
        while self.last_bytes > KEPT_BYTES
            && let Some(oldest) = self.last.pop_front()
        {
            self.last_bytes -= oldest.len();
            self.left_out += 1;
        }
    }

    /// Writes the file anew, if there is a project, and gives its path.
    pub fn save(&mut self) -> io::Result<Option<PathBuf>> {
        let Some(root) = &self.root else {
            return Ok(None);
        };
        self.appended_bytes = 0;
        let folder = store::own_folder(root)?;
        // A temporary file is private to its owner, and renaming it follows no link.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(self.text().as_bytes())?;
        self.open = Some(file.persist(folder.join(NAME))?);
        Ok(Some(folder.join(NAME)))
    }

    fn text(&self) -> String {
        let mut text = self.first.clone();
        if self.left_out > 0 {
            _ = writeln!(text, "[{} entries left out]", self.left_out);
        }
        text.extend(self.last.iter().map(String::as_str));
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_follows_the_log_and_a_flood_keeps_its_two_ends() {
        let root = tempfile::tempdir().unwrap();
        let mut log = LogFile {
            root: Some(root.path().to_owned()),
            ..LogFile::default()
        };
        log.push("first".to_owned());
        let path = log.save().unwrap().unwrap();
        for _ in 0..300 {
            log.push("é".repeat(LONGEST_ENTRY));
        }
        log.push("last".to_owned());
        let text = std::fs::read_to_string(path).unwrap();
        assert!(text.starts_with("first\n") && text.ends_with("last\n"));
        assert!(text.contains("entries left out"));
        assert!(text.len() < 3 * (KEPT_BYTES + LONGEST_ENTRY));
    }
}
