//! The edits between a good version and today's, without those to the tests.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use faultloc_core::runner::Version;
use faultloc_core::{ElementId, Program};
use faultloc_syntax::{MAX_SOURCE_BYTES, Source, descendants, languages};
use similar::{DiffTag, TextDiff};

use crate::snapshot::Snapshot;

pub struct Changes {
    pub files: Vec<File>,
    /// In the order of their files and lines.
    pub edits: Vec<Change>,
}

pub struct File {
    pub path: String,
    good: Option<Vec<u8>>,
    today: Option<Vec<u8>>,
}

/// The least that can be reversed: one line, or a whole file that was added, was removed or is not text.
#[derive(Clone, Debug)]
pub struct Change {
    pub file: usize,
    /// Edits with no unchanged line between them share a number.
    pub hunk: usize,
    /// A whole file has none.
    lines: Option<Lines>,
}

/// Counted from 0. One of the two may be empty.
#[derive(Clone, Debug)]
struct Lines {
    today: Range<usize>,
    good: Range<usize>,
}

impl Changes {
    /// `program` is today's, and says which source files are test code.
    pub fn between(good: &Snapshot, today: &Snapshot, program: &Program) -> io::Result<Self> {
        let is_test_source: HashMap<&str, bool> = program
            .files
            .iter()
            .map(|file| (file.path.as_str(), file.is_test))
            .collect();
        let mut this = Self {
            files: Vec::new(),
            edits: Vec::new(),
        };
        for path in good.files.union(&today.files) {
            let is_test = match is_test_source.get(path.as_str()) {
                Some(&is_test) => is_test,
                None => is_of_tests(path),
            };
            let good_file = good.folder.join(path);
            let today_file = today.folder.join(path);
            if is_test || !good.knows(path) || is_large(&good_file) || is_large(&today_file) {
                continue;
            }
            this.add(File {
                path: path.clone(),
                good: read_if_present(&good_file)?,
                today: read_if_present(&today_file)?,
            });
        }
        Ok(this)
    }

    fn add(&mut self, file: File) {
        if file.good == file.today {
            return;
        }
        match (as_text(&file.today), as_text(&file.good)) {
            (Some(today), Some(good)) => self.add_lines(&file.path, today, good),
            _ => self.edits.push(Change {
                file: self.files.len(),
                hunk: self.next_hunk(),
                lines: None,
            }),
        }
        self.files.push(file);
    }

    fn next_hunk(&self) -> usize {
        self.edits.last().map_or(0, |last| last.hunk + 1)
    }

    /// Adds an edit for each line of the next file that differs, unless it is test code.
    fn add_lines(&mut self, path: &str, today: &str, good: &str) {
        let today_tests = test_lines(path, today);
        let good_tests = test_lines(path, good);
        let today: Vec<&str> = today.split_inclusive('\n').collect();
        let good: Vec<&str> = good.split_inclusive('\n').collect();
        let diff = TextDiff::configure()
            .algorithm(similar::Algorithm::Patience)
            .timeout(Duration::from_secs(5))
            .diff_slices(&today, &good);
        let mut hunk = self.next_hunk();
        let mut today_lines = 0..0;
        for operation in diff.ops() {
            // An insertion's own position in the other text is not reliable, so it is counted.
            today_lines = today_lines.end..today_lines.end + operation.old_range().len();
            if operation.tag() == DiffTag::Equal {
                hunk += 1;
                continue;
            }
            let good_lines = operation.new_range();
            for offset in 0..today_lines.len().max(good_lines.len()) {
                let lines = Lines {
                    today: nth_line(&today_lines, offset),
                    good: nth_line(&good_lines, offset),
                };
                if !overlaps(&today_tests, &lines.today) && !overlaps(&good_tests, &lines.good) {
                    self.edits.push(Change {
                        file: self.files.len(),
                        hunk,
                        lines: Some(lines),
                    });
                }
            }
        }
    }

    /// Today's version with some edits reversed. Their positions are in order.
    pub fn reversed(&self, chosen: &[usize]) -> Version {
        let mut version = Version::new();
        for edits in chosen.chunk_by(|&a, &b| self.edits[a].file == self.edits[b].file) {
            let file = &self.files[self.edits[edits[0]].file];
            version.insert(file.path.clone(), self.reverse_in(file, edits));
        }
        version
    }

    fn reverse_in(&self, file: &File, edits: &[usize]) -> Option<Vec<u8>> {
        let mut today = split_lines(&file.today);
        let good = split_lines(&file.good);
        // From the end, so that the earlier edits keep their places.
        for &edit in edits.iter().rev() {
            let Some(lines) = self.edits[edit].lines.clone() else {
                return file.good.clone();
            };
            today.splice(lines.today, good[lines.good].iter().copied());
        }
        Some(today.concat())
    }

    /// The good version, with today's tests.
    pub fn good(&self) -> Version {
        self.reversed(&Vec::from_iter(0..self.edits.len()))
    }

    /// Today's lines of an edit, from 1. Where it only removed lines, those on both sides.
    pub fn lines(&self, edit: usize) -> (u32, u32) {
        let edit = &self.edits[edit];
        let last = split_lines(&self.files[edit.file].today).len().max(1) as u32;
        let Some(Lines { today, .. }) = &edit.lines else {
            return (1, last);
        };
        let start = today.start as u32;
        if today.is_empty() {
            (start.max(1), (start + 1).min(last))
        } else {
            (start + 1, today.end as u32)
        }
    }

    /// The statements that some edits touch.
    pub fn elements(&self, program: &Program, edits: &[usize]) -> Vec<ElementId> {
        let of_edit = |&edit: &usize| {
            let (file, (first, last)) = (
                program.file_named(&self.files[self.edits[edit].file].path),
                self.lines(edit),
            );
            let all = file.map_or(0..0, |file| program.elements_of(file));
            all.filter(move |&id| {
                program.element(id).line <= last && first <= program.element(id).end_line
            })
        };
        Vec::from_iter(BTreeSet::from_iter(edits.iter().flat_map(of_edit)))
    }

    /// The patch that makes these edits, as git writes one.
    pub fn patch(&self, chosen: &[usize]) -> String {
        let of_file = |(path, before): (&String, &Option<Vec<u8>>)| {
            let after = &self
                .files
                .iter()
                .find(|file| file.path == *path)
                .expect("the version is of these files")
                .today;
            let name = |side: &str, content: &Option<Vec<u8>>| {
                content
                    .as_ref()
                    .map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"))
            };
            let (old, new) = (name("a", before), name("b", after));
            match [before, after]
                .map(|content| str::from_utf8(content.as_deref().unwrap_or_default()))
            {
                [Ok(before), Ok(after)] => TextDiff::from_lines(before, after)
                    .unified_diff()
                    .header(&old, &new)
                    .to_string(),
                _ => format!("Binary files {old} and {new} differ\n"),
            }
        };
        self.reversed(chosen).iter().map(of_file).collect()
    }
}

fn as_text(content: &Option<Vec<u8>>) -> Option<&str> {
    let text = str::from_utf8(content.as_deref()?).ok()?;
    (!text.contains('\0')).then_some(text)
}

fn split_lines(content: &Option<Vec<u8>>) -> Vec<&[u8]> {
    let bytes = content.as_deref().unwrap_or_default();
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

/// One line of a range, or the empty range at its end if it has no such line.
fn nth_line(lines: &Range<usize>, offset: usize) -> Range<usize> {
    (lines.start + offset).min(lines.end)..(lines.start + offset + 1).min(lines.end)
}

fn overlaps(ranges: &[Range<usize>], lines: &Range<usize>) -> bool {
    ranges
        .iter()
        .any(|range| range.start < lines.end && lines.start < range.end)
}

fn is_large(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.len() > MAX_SOURCE_BYTES)
}

fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    path.is_file().then(|| fs_err::read(path)).transpose()
}

/// Tests' data is kept as it is today too. So is Cargo's lock file, which cargo fits to each version's manifests.
fn is_of_tests(path: &str) -> bool {
    languages::of(path).is_some_and(|language| language.is_test_file(path))
        || path
            .split('/')
            .any(|part| matches!(part, "test" | "tests" | "testdata" | "Cargo.lock"))
}

/// The lines of test code inside a file of ordinary code, with the attribute before each part.
fn test_lines(path: &str, text: &str) -> Vec<Range<usize>> {
    if path.rsplit('/').next() == Some("Cargo.toml") {
        return test_lines_of_manifest(text);
    }
    let Some(language) = languages::of(path) else {
        return Vec::new();
    };
    let source = Source::parse(language, text);
    let is_test = |node| language.is_test_code(&source, node);
    let parts = descendants(source.root(), |node| !is_test(node)).filter(|node| is_test(*node));
    parts
        .map(|node| node.start_position().row.saturating_sub(1)..node.end_position().row + 1)
        .collect()
}

/// The tables of a Cargo manifest that today's tests need in every version.
fn test_lines_of_manifest(text: &str) -> Vec<Range<usize>> {
    let marks = ["dev-dependencies", "[[test]]", "[[bench]]", "[[example]]"];
    let mut lines = Vec::new();
    let mut is_for_tests = false;
    for (row, line) in text.lines().enumerate() {
        if line.starts_with('[') {
            is_for_tests = marks.iter().any(|mark| line.contains(mark));
        }
        if is_for_tests {
            lines.push(row..row + 1);
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn between(path: &str, good: &str, today: &str) -> Changes {
        let mut changes = Changes {
            files: Vec::new(),
            edits: Vec::new(),
        };
        changes.add(File {
            path: path.to_owned(),
            good: Some(good.into()),
            today: Some(today.into()),
        });
        changes
    }

    #[test]
    fn tests_inside_a_source_file_stay_as_they_are_today() {
        let file = |value, test| {
            format!("const A: u8 = {value};\n\n#[cfg(test)]\nmod tests {{\n    {test}\n}}\n")
        };
        let changes = between(
            "src/lib.rs",
            &file(1, "fn old() {}"),
            &file(2, "fn new() {}"),
        );
        assert_eq!(
            changes.good()["src/lib.rs"],
            Some(file(1, "fn new() {}").into())
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn reversing_every_edit_gives_the_good_version(good in "([abc]\r?\n){0,12}a?", today in "([abc]\n){0,12}") {
            let version = between("a.txt", &good, &today).good();
            prop_assert_eq!(version.get("a.txt").cloned().unwrap_or(Some(today.into())), Some(good.into()));
        }
    }
}
