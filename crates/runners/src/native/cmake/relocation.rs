//! Makes a build folder at another path out of the user's.
//!
//! A plain copy still holds the user's absolute paths, and building it would write to their tree. So those paths are
//! replaced in every text, and the objects are left out. What else is there stays: a toolchain file, what the project
//! has downloaded, the results of its checks.

use std::io;
use std::path::{Path, PathBuf};

use faultloc_exec::symlink;
use faultloc_sandbox::replace_path;
use fs_err as fs;

/// What the compiler wrote, and Ninja's notes on that.
const COMPILED: [&str; 5] = [".o", ".obj", ".gch", ".pch", ".ninja_deps"];
/// How Make and Ninja write a space in a path.
const SPACES: [&str; 2] = ["\\ ", "$ "];

/// Folders of the user's, each with the path that takes its place. The first that fits is used.
#[derive(Default)]
pub struct Moves(Vec<(PathBuf, PathBuf)>);

impl Moves {
    pub fn add(&mut self, from: &Path, to: &Path) {
        self.0.push((from.to_owned(), to.to_owned()));
        if from.to_string_lossy().contains(' ') {
            for space in SPACES {
                let escape = |path: &Path| path.to_string_lossy().replace(' ', space).into();
                self.0.push((escape(from), escape(to)));
            }
        }
    }

    pub fn apply(&self, text: &str) -> String {
        // A new path may lie in an old folder, so marks stand for them until all are found.
        let mark = |position: usize| format!("\0{position}\0");
        let mut text = text.to_owned();
        for (position, (from, _)) in self.0.iter().enumerate() {
            text = replace_path(&text, from, Path::new(&mark(position)));
        }
        for (position, (_, to)) in self.0.iter().enumerate() {
            text = text.replace(&mark(position), &to.to_string_lossy());
        }
        text
    }

    /// Nothing, if the file is no text or holds none of the paths.
    fn apply_to_file(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        if memchr::memchr(0, bytes).is_some() {
            return None;
        }
        let mut moved = Vec::new();
        for chunk in bytes.utf8_chunks() {
            moved.extend(self.apply(chunk.valid()).bytes());
            moved.extend(chunk.invalid());
        }
        (moved != bytes).then_some(moved)
    }
}

/// Fills the folder `to` from `from`. They are the same where that is a copy already.
pub fn relocate(from: &Path, to: &Path, moves: &Moves) -> io::Result<()> {
    let is_in_place = from == to;
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let source = entry.path();
        let target = to.join(entry.file_name());
        let kind = entry.file_type()?;
        if kind.is_dir() {
            relocate(&source, &target, moves)?;
        } else if kind.is_symlink() {
            let link = moves.apply(&fs::read_link(&source)?.to_string_lossy());
            let _ = fs::remove_file(&target);
            symlink(link, &target)?;
        } else if is_compiled(&source) && is_in_place {
            fs::remove_file(&source)?;
        } else if kind.is_file() && !is_compiled(&source) {
            let bytes = fs::read(&source)?;
            let moved = moves.apply_to_file(&bytes);
            if moved.is_some() || !is_in_place {
                write_like(&target, &moved.unwrap_or(bytes), &entry.metadata()?)?;
            }
        }
    }
    Ok(())
}

fn is_compiled(file: &Path) -> bool {
    let name = file.to_string_lossy();
    let is_cmakes = name.contains("/CMakeFiles/") || name.contains("/.ninja");
    is_cmakes && COMPILED.iter().any(|ending| name.ends_with(ending))
}

/// The file keeps its time, so that nothing is downloaded again on its account.
fn write_like(path: &Path, bytes: &[u8], original: &std::fs::Metadata) -> io::Result<()> {
    let _ = fs::remove_file(path);
    fs::write(path, bytes)?;
    fs::File::open(path)?
        .file()
        .set_modified(original.modified()?)?;
    fs::set_permissions(path, original.permissions())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_moved_once_however_it_is_written() {
        let mut moves = Moves::default();
        moves.add(Path::new("/my p/build"), Path::new("/my p/.cache/b"));
        moves.add(Path::new("/my p"), Path::new("/copy"));
        assert_eq!(
            moves.apply("\"/my p/build/a\" -I/my\\ p/x /my$ p/y /my pie"),
            "\"/my p/.cache/b/a\" -I/copy/x /copy/y /my pie"
        );
    }
}
