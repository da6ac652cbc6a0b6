//! Asking git about a project. Nothing here changes the user's repository or takes its locks.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use faultloc_exec::{Cancel, Launch, Scratch, Status, repository_of};

/// The limit for a question that the ranking can do without, such as a blame.
pub(crate) const BRIEF_LIMIT: Duration = Duration::from_secs(5);
/// The mode of a tree's entry that is a submodule.
const SUBMODULE: &str = "160000";

/// A repository, seen from a folder in it.
pub struct Git {
    folder: PathBuf,
    scratch: Scratch,
    cancel: Cancel,
    /// Numbers the scratch files, as several threads may ask at once.
    files_made: AtomicUsize,
    was_too_slow: AtomicBool,
}

/// A file that may differ from its version in a commit.
pub(crate) struct Modified {
    pub path: String,
    /// Absent if the file is new.
    pub committed: Option<Committed>,
}

pub(crate) struct Committed {
    /// It differs from today's if the file was renamed.
    pub path: String,
    pub blob: String,
}

/// The files below a folder that git tracks, those of submodules too. None without git.
pub fn tracked_files(folder: &Path, cancel: &Cancel) -> Vec<String> {
    let git = Git::new(folder, cancel);
    let list = git.and_then(|git| git.ask(&["ls-files", "-z", "--recurse-submodules"]));
    let list = list.unwrap_or_default();
    list.split_terminator('\0').map(str::to_owned).collect()
}

impl Git {
    /// None unless the folder holds committed files.
    pub fn open(folder: &Path, cancel: &Cancel) -> Option<Self> {
        let git = Self::new(folder, cancel)?;
        let files = git.ask(&["ls-tree", "--name-only", "HEAD", "."])?;
        (!files.is_empty()).then_some(git)
    }

    fn new(folder: &Path, cancel: &Cancel) -> Option<Self> {
        repository_of(folder)?;
        Some(Self {
            folder: folder.to_owned(),
            scratch: Scratch::new().ok()?,
            cancel: cancel.clone(),
            files_made: AtomicUsize::new(0),
            was_too_slow: AtomicBool::new(false),
        })
    }

    /// The commit from which the work since `revision` starts.
    pub fn merge_base(&self, revision: &str) -> Option<String> {
        let commit = self.ask(&["merge-base", "--end-of-options", revision, "HEAD"])?;
        Some(commit.trim().to_owned())
    }

    /// Writes the folder's files as they were in a revision into `target`, with its submodules.
    ///
    /// Gives the paths of the submodules whose old content this clone does not have, or nothing if
    /// there is no such revision.
    pub(crate) fn export(&self, revision: &str, target: &Path) -> Option<Vec<String>> {
        let spec = format!("{revision}:./");
        let tree = self.ask(&["rev-parse", "--verify", "--end-of-options", &spec])?;
        let tree = tree.trim();
        let git_folder = self.ask(&["rev-parse", "--absolute-git-dir"])?;
        let index = self.scratch_file();
        for words in [["read-tree", tree], ["checkout-index", "--all"]] {
            let mut command = self.command(&["-c", "core.sparseCheckout=false"]);
            command
                .args(["-c", "core.splitIndex=false"])
                .args(["-c", "submodule.recurse=false"])
                .args(words)
                .current_dir(target)
                .env("GIT_DIR", git_folder.trim_end_matches('\n'))
                .env("GIT_WORK_TREE", target)
                .env("GIT_INDEX_FILE", &index);
            self.output(Launch::new(command, &self.cancel), None)?;
        }

        let mut missing = Vec::new();
        let entries = self.ask(&["ls-tree", "-r", "-z", "--full-tree", tree])?;
        for entry in entries.split_terminator('\0') {
            let (description, path) = entry.split_once('\t')?;
            let [SUBMODULE, _, commit] = description.split(' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            match self.export_submodule(path, commit, target) {
                Some(inner) => missing.extend(inner.iter().map(|name| format!("{path}/{name}"))),
                None => missing.push(path.to_owned()),
            }
        }
        Some(missing)
    }

    fn export_submodule(&self, path: &str, commit: &str, target: &Path) -> Option<Vec<String>> {
        let folder = self.folder.join(path);
        if !folder.join(".git").exists() {
            return None;
        }
        Self::new(&folder, &self.cancel)?.export(commit, &target.join(path))
    }

    /// The tracked files that may differ from a commit's, and the untracked ones.
    pub(crate) fn modified_since(&self, commit: &str) -> Vec<Modified> {
        let words = [
            "diff-index",
            "--raw",
            "-z",
            "-M",
            "--relative",
            commit,
            "--",
        ];
        let mut modified = parse_raw_diff(&self.ask_briefly(&words).unwrap_or_default());
        let untracked = self.ask_briefly(&["ls-files", "-z", "--others", "--exclude-standard"]);
        for path in untracked.unwrap_or_default().split_terminator('\0') {
            modified.push(Modified {
                path: path.to_owned(),
                committed: None,
            });
        }
        modified
    }

    /// The text of each blob, in order.
    pub(crate) fn read_blobs(&self, blobs: &[&str]) -> Option<Vec<String>> {
        if blobs.is_empty() {
            return Some(Vec::new());
        }
        let list = self.input_file(&(blobs.join("\n") + "\n")).ok()?;
        let launch = Launch::new(self.command(&["cat-file", "--batch"]), &self.cancel);
        let output = self.output(launch.input(list), Some(BRIEF_LIMIT))?;
        let mut rest = &output[..];
        let mut texts = Vec::new();
        // Each comes as `HASH blob SIZE`, a newline, its bytes and another newline.
        for _ in blobs {
            let end = rest.iter().position(|&byte| byte == b'\n')?;
            let header = str::from_utf8(&rest[..end]).ok()?;
            let size = header.rsplit(' ').next()?.parse().ok()?;
            let (content, after) = rest[end + 1..].split_at_checked(size)?;
            texts.push(String::from_utf8_lossy(content).into_owned());
            rest = after.get(1..)?;
        }
        Some(texts)
    }

    /// Whether a question went unanswered because it passed [`BRIEF_LIMIT`].
    pub(crate) fn was_too_slow(&self) -> bool {
        self.was_too_slow.load(Ordering::Relaxed)
    }

    /// The whole output of a command, if it succeeds.
    pub(crate) fn ask(&self, words: &[&str]) -> Option<String> {
        self.ask_within(words, None)
    }

    /// The same, if it ends within [`BRIEF_LIMIT`].
    pub(crate) fn ask_briefly(&self, words: &[&str]) -> Option<String> {
        self.ask_within(words, Some(BRIEF_LIMIT))
    }

    fn ask_within(&self, words: &[&str], limit: Option<Duration>) -> Option<String> {
        let output = self.output(Launch::new(self.command(words), &self.cancel), limit)?;
        Some(String::from_utf8_lossy(&output).into_owned())
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .args(["--no-optional-locks", "--literal-pathspecs"])
            .args(["-c", "core.fsmonitor=false"])
            .args(words)
            .current_dir(&self.folder);
        command
    }

    fn output(&self, launch: Launch, limit: Option<Duration>) -> Option<Vec<u8>> {
        let path = self.scratch_file();
        let finished = std::fs::File::create(&path)
            .and_then(|file| launch.log(file).run(limit))
            .inspect_err(|error| tracing::debug!("git could not be run: {error}"))
            .ok()?;
        if finished.status == Status::TimedOut {
            self.was_too_slow.store(true, Ordering::Relaxed);
        }
        if !finished.status.success() {
            let complaint = finished.stderr.trim_end();
            tracing::debug!("git ended with {}: {complaint}", finished.status);
            return None;
        }
        fs_err::read(&path).ok()
    }

    fn input_file(&self, text: &str) -> io::Result<std::fs::File> {
        let mut file = std::fs::File::create_new(self.scratch_file())?;
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        Ok(file)
    }

    fn scratch_file(&self) -> PathBuf {
        let number = self.files_made.fetch_add(1, Ordering::Relaxed);
        self.scratch.path().join(number.to_string())
    }
}

/// Reads `:MODE MODE BLOB BLOB STATUS`, a path, and for a rename another path, each ended by a zero.
fn parse_raw_diff(output: &str) -> Vec<Modified> {
    let mut modified = Vec::new();
    let mut fields = output.split_terminator('\0');
    while let (Some(description), Some(old_path)) = (fields.next(), fields.next()) {
        let [_, _, blob, _, status] = description.split(' ').collect::<Vec<_>>()[..] else {
            break;
        };
        let path = if status.starts_with(['R', 'C']) {
            fields.next().unwrap_or(old_path)
        } else {
            old_path
        };
        let is_new = blob.bytes().all(|digit| digit == b'0');
        modified.push(Modified {
            path: path.to_owned(),
            committed: (!is_new).then(|| Committed {
                path: old_path.to_owned(),
                blob: blob.to_owned(),
            }),
        });
    }
    modified
}
