//! The wrapper of the compiler. It has the workspace's own crates compiled from the mirror, with the probe linked in.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use faultloc_exec::Status;
use faultloc_harness::{CommandLine, protocol};
use fs_err as fs;

use super::process::status_of;
use super::{MIRROR, folder_named_by, name_of, value_after};
use crate::cargo::probe;
use crate::cargo::project::listed_sources;
use crate::cargo::settings::{ERRORS_FILE, NOTES, Settings, append_line};

/// Backtraces need no more than this.
const LINES_ONLY: &str = "debuginfo=line-tables-only";

/// `words` start with the workspace wrapper if there is one, and then the compiler.
pub fn run(settings: &Settings, words: &[String]) -> io::Result<Status> {
    let is_mirrored = words.first().is_some_and(|first| name_of(first) == MIRROR);
    let words = &words[usize::from(is_mirrored)..];
    let users = &settings.users;
    let inner_wrapper = users.workspace_wrapper.iter().filter(|_| is_mirrored);
    let wrappers = users.wrapper.iter().chain(inner_wrapper);
    let folder = std::env::current_dir()?;
    // A probed macro runs inside the compiler, and for no test.
    let mut command = CommandLine::new(wrappers.chain(words), &folder).env_remove(protocol::JOB);

    // Cargo compiles the project's own crates from its root, and names their sources from there.
    let is_local = folder == settings.cargos_root;
    let Some(list) = list_of_sources(words).filter(|_| is_local) else {
        return Err(command.to_command().exec());
    };
    lighten(&mut command.words, settings);
    let target = value_after(words, "--target");
    if is_mirrored {
        command = in_mirror(command, settings, target);
    }
    let status = compile(&command)?;
    if !status.success() {
        return Ok(status);
    }

    let mut stamps = Vec::new();
    let is_build_script =
        value_after(words, "--crate-name").is_some_and(|name| name.starts_with("build_script_"));
    if settings.is_other_version && (is_build_script || !is_mirrored) {
        stamps.push(settings.cache.version_stamp());
    }
    if is_mirrored {
        stamps.push(settings.cache.place_stamp());
        // A crate outside the workspace that depends on this one looks for the probe here.
        let library = settings.cache.probe(target.unwrap_or(&settings.host));
        let link = list.with_file_name(probe::LIBRARY);
        let _ = faultloc_exec::symlink(library.join(probe::LIBRARY), link);
    }
    let mirror = is_mirrored.then_some(settings.paths.mirror.as_path());
    add_sources(&list, mirror, stamps)?;
    Ok(status)
}

/// Where the compiler will list the files that it read. It lists none when it is only asked a question.
fn list_of_sources(words: &[String]) -> Option<PathBuf> {
    let name = value_after(words, "--crate-name")?;
    let folder = Path::new(value_after(words, "--out-dir")?);
    let mut suffixes = words
        .iter()
        .filter_map(|word| word.strip_prefix("extra-filename="));
    Some(folder.join(format!("{name}{}.d", suffixes.next().unwrap_or(""))))
}

/// Leaves out work that changes nothing that a test does.
fn lighten(words: &mut Vec<String>, settings: &Settings) {
    let is_incremental = |pair: &[String]| pair[0] == "-C" && pair[1].starts_with("incremental=");
    if let Some(start) = words.windows(2).position(is_incremental)
        && !settings.is_incremental
    {
        words.drain(start..start + 2);
    }
    for word in words.iter_mut().filter(|word| *word == "debuginfo=2") {
        *word = LINES_ONLY.to_owned();
    }
}

fn in_mirror(command: CommandLine, settings: &Settings, target: Option<&str>) -> CommandLine {
    // Probes would break lints.
    let mut command = command.args(settings.linking(target)).args([
        "--cap-lints=allow",
        "-Cstrip=none",
        "-C",
        LINES_ONLY,
    ]);
    command.folder = settings.paths.mirror.clone();
    // Tests have these compiled in, to find their files by.
    for name in ["CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH"] {
        if let Some(path) = command.variable(name) {
            let (from, to) = (&settings.cargos_root, &settings.tests_root);
            command = command.env(name, faultloc_sandbox::replace_path(&path, from, to));
        }
    }
    command
}

/// Passes on each of the compiler's messages at once, since cargo waits for some, and notes the errors.
fn compile(command: &CommandLine) -> io::Result<Status> {
    let notes = folder_named_by(NOTES);
    let mut compiler = command.to_command().stderr(Stdio::piped()).spawn()?;
    let messages = compiler.stderr.take().map(BufReader::new);
    for line in messages.into_iter().flat_map(|pipe| pipe.split(b'\n')) {
        let line = String::from_utf8_lossy(&line?).into_owned() + "\n";
        io::stderr().write_all(line.as_bytes())?;
        if let Some(notes) = notes.as_ref().filter(|_| is_error(&line)) {
            append_line(&notes.join(ERRORS_FILE), &line)?;
        }
    }
    Ok(status_of(compiler.wait()?))
}

fn is_error(line: &str) -> bool {
    // Inside a string of JSON these quotes would be escaped.
    line.contains(r#""level":"error"#)
}

/// Cargo takes the compiler's sources for the user's files. This adds their images in the mirror, and `others`.
fn add_sources(list: &Path, mirror: Option<&Path>, mut others: Vec<PathBuf>) -> io::Result<()> {
    let Ok(text) = fs::read_to_string(list) else {
        return Ok(());
    };
    let (rule, rest) = text.split_once('\n').unwrap_or((&text, ""));
    if let Some(mirror) = mirror {
        others.extend(listed_sources(rule).iter().map(|path| mirror.join(path)));
    }
    let mut rule = rule.to_owned();
    for path in others {
        rule += &format!(" {}", path.to_string_lossy().replace(' ', "\\ "));
    }
    fs::write(list, format!("{rule}\n{rest}"))
}
