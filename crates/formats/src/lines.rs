//! Text files read a line at a time, with errors that name the file and the line.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}{}: {problem}", path.display(), line.map_or(String::new(), |line| format!(":{line}")))]
pub struct ReadError {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub problem: String,
}

impl ReadError {
    pub(crate) fn new(path: &Path, problem: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            line: None,
            problem: problem.to_string(),
        }
    }
}

/// A row of a matrix at the limit of elements takes 20 MB.
const MAX_LINE: u64 = 64 << 20;

/// Calls `read` with each line that is not blank, without the white space around it or a byte order mark.
pub(crate) fn each(
    path: &Path,
    mut read: impl FnMut(&[u8]) -> Result<(), String>,
) -> Result<(), ReadError> {
    let file = File::open(path).map_err(|error| ReadError::new(path, error))?;
    let mut file = BufReader::with_capacity(1 << 16, file);
    let mut buffer = Vec::new();
    for number in 1.. {
        let here = |problem| ReadError {
            path: path.to_owned(),
            line: Some(number),
            problem,
        };
        buffer.clear();
        match file.by_ref().take(MAX_LINE).read_until(b'\n', &mut buffer) {
            Ok(0) => break,
            Ok(length) if length as u64 == MAX_LINE => {
                return Err(here("the line passes the limit of 64 MiB".into()));
            }
            Ok(_) => {}
            Err(error) => return Err(ReadError::new(path, error)),
        }
        let line = buffer
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&buffer)
            .trim_ascii();
        if !line.is_empty() {
            read(line).map_err(here)?;
        }
    }
    Ok(())
}

/// The start of a text, quoted for a message.
pub(crate) fn excerpt(text: &str) -> String {
    format!(
        "`{}`",
        text.chars()
            .take(60)
            .flat_map(char::escape_debug)
            .collect::<String>()
    )
}
