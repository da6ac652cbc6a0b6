//! Objects that were compiled before, found by their command and by the contents of all that the compiler read.
//!
//! The compiler's own list of dependencies says what it read, so nothing is preprocessed twice.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use faultloc_exec::write_atomically;
use xxhash_rust::xxh3::Xxh3;

use crate::native::HEADERS;

/// Of one project. Those that were used longest ago go first.
const MOST_BYTES: u64 = 2 << 30;
/// With an argument that holds one of these, the compiler reads or writes files that it does not list.
const UNCACHEABLE: [&str; 11] = [
    "coverage",
    "-fprofile",
    "-gsplit-dwarf",
    "-fmodule",
    "-fplugin",
    "-fstack-usage",
    "-ftime-trace",
    "-save-temps",
    "list=",
    "pch",
    "-MMD",
];
const INCLUDE_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// The place in the cache of one compiler's command.
pub struct Entry {
    folder: PathBuf,
    /// The hash of all that is known before the compiler runs.
    key: u128,
    object: PathBuf,
    dependencies: PathBuf,
}

impl Entry {
    /// Nothing, if the command's result cannot be cached.
    pub fn of(command: &Command, folder: PathBuf) -> Option<Self> {
        let words = command.get_args().map(|word| word.to_str());
        let words: Vec<&str> = words.collect::<Option<_>>()?;
        if words.iter().any(|word| is_uncacheable(word)) {
            return None;
        }
        let value_of = |option: &str| {
            let pair = words.windows(2).find(|pair| pair[0] == option)?;
            Some(Path::new(pair[1]))
        };
        let source = value_of("-c")?;
        let mut identity = Vec::new();
        for program in super::programs_of(command) {
            let file = program.metadata().ok()?;
            identity.push((file.modified().ok()?, file.len()));
        }
        let variables = INCLUDE_VARIABLES.map(std::env::var_os);
        let headers = header_names(&words, source.parent()?);

        let mut hash = Xxh3::new();
        hash.update(command.get_program().as_encoded_bytes());
        hash.update(format!("{identity:?}{words:?}{variables:?}{headers:?}").as_bytes());
        hash.update(&fs::read(source).ok()?);
        Some(Self {
            folder,
            key: hash.digest128(),
            object: value_of("-o")?.to_owned(),
            dependencies: value_of("-MF")?.to_owned(),
        })
    }

    /// Writes what the compiler would, and says whether it could.
    pub fn restore(&self) -> bool {
        let restore = || {
            let dependencies = read_and_touch(&self.cached_dependencies())?;
            let object = read_and_touch(&self.cached_object(&dependencies)?)?;
            fs::write(&self.dependencies, dependencies).ok()?;
            fs::write(&self.object, object).ok()
        };
        restore().is_some()
    }

    /// Keeps what the compiler has written. A cache that cannot be written only costs time.
    pub fn store(&self) -> Option<()> {
        let dependencies = fs::read(&self.dependencies).ok()?;
        let object = fs::read(&self.object).ok()?;
        write_atomically(&self.cached_object(&dependencies)?, &object).ok()?;
        write_atomically(&self.cached_dependencies(), &dependencies).ok()
    }

    fn cached_dependencies(&self) -> PathBuf {
        self.folder.join(format!("{:032x}.d", self.key))
    }

    fn cached_object(&self, dependencies: &[u8]) -> Option<PathBuf> {
        let mut hash = Xxh3::new();
        hash.update(&self.key.to_le_bytes());
        hash.update(dependencies);
        for path in prerequisites(str::from_utf8(dependencies).ok()?) {
            let content = fs::read(path).ok()?;
            hash.update(&content.len().to_le_bytes());
            hash.update(&content);
        }
        Some(self.folder.join(format!("{:032x}.o", hash.digest128())))
    }
}

/// Keeps the cache within its bound.
pub fn prune(folder: &Path) {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if let Ok(metadata) = entry.metadata() {
            files.push((metadata.modified().ok(), metadata.len(), entry.path()));
        }
    }
    files.sort();
    let mut bytes = 0;
    for (_, size, path) in files.into_iter().rev() {
        bytes += size;
        if bytes > MOST_BYTES {
            let _ = fs::remove_file(path);
        }
    }
}

fn is_uncacheable(word: &str) -> bool {
    let is_option = word.starts_with('-') && !word.starts_with("-I") && !word.starts_with("-D");
    word.starts_with('@') || (is_option && UNCACHEABLE.iter().any(|sign| word.contains(sign)))
}

/// The headers in the project's include folders. A new one may hide one that the compiler read before.
fn header_names(words: &[&str], beside_source: &Path) -> BTreeSet<PathBuf> {
    let folders = words.iter().filter_map(|word| word.strip_prefix("-I"));
    let mut names = BTreeSet::new();
    for folder in folders.map(Path::new).chain([beside_source]) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if HEADERS.iter().any(|ending| name.ends_with(ending)) {
                names.insert(entry.path());
            }
        }
    }
    names
}

fn read_and_touch(path: &Path) -> Option<Vec<u8>> {
    let _ = File::open(path).ok()?.set_modified(SystemTime::now());
    fs::read(path).ok()
}

/// The files that a list of dependencies names, which is in the syntax of Make.
fn prerequisites(rules: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut letters = rules.chars().peekable();
    while let Some(letter) = letters.next() {
        let escaped = match letter {
            '\\' => letters.next_if(|next| matches!(next, ' ' | '#' | '\n')),
            '$' => letters.next_if_eq(&'$'),
            _ => None,
        };
        match (letter, escaped) {
            (' ' | '\n', _) | (_, Some('\n')) => words.push(String::new()),
            _ => {
                let last = words.len() - 1;
                words[last].push(escaped.unwrap_or(letter));
            }
        }
    }
    words.retain(|word| !word.is_empty() && !word.ends_with(':'));
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_dependency_is_read_back(paths in prop::collection::vec("/[a-c #$é.]{1,8}", 1..6)) {
            let escape = |path: &String| path.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$");
            let rule = format!("a.o: {}\n", Vec::from_iter(paths.iter().map(escape)).join(" \\\n "));
            prop_assert_eq!(prerequisites(&rule), paths);
        }
    }
}
