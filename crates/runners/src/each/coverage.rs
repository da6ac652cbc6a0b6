//! Turns the files that one test leaves into the statements that it has run.

use std::collections::HashMap;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use faultloc_core::runner::Result;
use faultloc_core::{ElementId, Program, Warning, WarningKind};
use faultloc_formats::coverage::{Lines, ReportError};
use faultloc_formats::trace::PathMatcher;
use faultloc_harness::Invocation;
use flate2::read::MultiGzDecoder;
use fs_err as fs;
use roaring::RoaringBitmap;

use crate::gcov::{self, Counters, Gcov};

/// How the names of reports end, before any `.gz`.
const ENDINGS: [&str; 4] = [".info", ".lcov", ".xml", ".json"];
/// So many tests whose coverage is lost are named.
const MOST_WARNINGS: usize = 10;

pub struct CoverageReader {
    /// The program's files, by their paths from the root.
    paths: Vec<String>,
    /// For each of those, its statements and their lines.
    statements: Vec<Vec<(ElementId, RangeInclusive<u32>)>>,
    /// The position in `paths` for each path that a report has named.
    known_paths: HashMap<PathBuf, Option<usize>>,
    folder: PathBuf,
    root: PathBuf,
    gcov: Gcov,
    /// How many tests are still to come before it is clear that none leaves coverage.
    unread: usize,
    has_found_any: bool,
    warnings: usize,
}

impl CoverageReader {
    pub fn new(program: &Program, invocation: &Invocation) -> Self {
        let mut statements = vec![Vec::new(); program.files.len()];
        for (id, element) in (0..).zip(&program.elements) {
            statements[element.file as usize].push((id, element.line..=element.end_line));
        }
        Self {
            paths: program.files.iter().map(|file| file.path.clone()).collect(),
            statements,
            known_paths: HashMap::new(),
            folder: invocation.folder.clone(),
            root: invocation.root.clone(),
            gcov: Gcov::default(),
            unread: 0,
            has_found_any: false,
            warnings: 0,
        }
    }

    /// So many tests are about to run.
    pub fn expect(&mut self, tests: usize) {
        self.unread = tests;
    }

    /// A file that cannot be read costs only its own test's coverage, with a warning.
    pub fn read(
        &mut self,
        test: &str,
        folder: &Path,
        warnings: &mut Vec<Warning>,
    ) -> Result<RoaringBitmap> {
        let mut lines = Lines::default();
        let mut damaged = None;
        let mut foreign = None;
        for path in gcov::files(folder) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.ends_with(".gcda") {
                // The counters are laid out as the build is, where their notes are.
                let built = Path::new("/").join(path.strip_prefix(folder).unwrap_or(&path));
                if self.gcov.add(&path, &built, &mut lines)? == Counters::Torn {
                    damaged = Some(format!("{name} is cut short"));
                }
            } else if ENDINGS
                .iter()
                .any(|ending| name.trim_end_matches(".gz").ends_with(ending))
            {
                let is_file = |path: &Path| self.folder.join(path).is_file();
                match text_of(&path).and_then(|report| lines.add(&report, &is_file)) {
                    Ok(()) => {}
                    Err(error @ ReportError::Damaged(_)) => {
                        damaged = Some(format!("{name} {error}"))
                    }
                    Err(error @ ReportError::OtherFormat) => {
                        foreign = Some(format!("{name} {error}"))
                    }
                }
            }
        }
        // Tools write several reports at once, and one that we can read is enough.
        let problem = damaged.or(foreign.filter(|_| lines.0.is_empty()));
        if let Some(problem) = problem.filter(|_| self.warnings < MOST_WARNINGS) {
            self.warnings += 1;
            let text = format!("coverage of the test {test} is lost: {problem}");
            warnings.push(Warning::new(WarningKind::CoverageLost, text));
        }

        let covered = self.statements_in(&lines);
        self.has_found_any |= !covered.is_empty();
        self.unread = self.unread.saturating_sub(1);
        if self.unread == 0 && !self.has_found_any {
            let text = "no test left coverage; write LCOV (.info), Cobertura (.xml) or gcov's JSON into \
                        $FAULTLOC_COVERAGE, or build with --coverage";
            warnings.push(Warning::new(WarningKind::CoverageLost, text));
        }
        Ok(covered)
    }

    fn statements_in(&mut self, lines: &Lines) -> RoaringBitmap {
        let mut covered = RoaringBitmap::new();
        for (path, has_run) in &lines.0 {
            if !self.known_paths.contains_key(path) {
                self.known_paths.insert(path.clone(), self.find(path));
            }
            let Some(file) = self.known_paths[path] else {
                continue;
            };
            for (id, lines) in &self.statements[file] {
                if has_run.range(lines.clone()).any(|(_, has_run)| *has_run) {
                    covered.insert(*id);
                }
            }
        }
        covered
    }

    /// A relative path that names no file from the command's folder is taken for the last parts of one.
    fn find(&self, reported: &Path) -> Option<usize> {
        if let Ok(whole) = self.folder.join(reported).canonicalize() {
            let inside = whole.strip_prefix(&self.root).ok()?;
            return self.paths.iter().position(|path| Path::new(path) == inside);
        }
        let relative = reported.to_str().filter(|_| reported.is_relative())?;
        let exact = self.paths.iter().position(|path| path == relative);
        exact.or_else(|| {
            let matcher = PathMatcher::new(self.paths.iter().map(String::as_str));
            matcher.candidates(relative).first().copied()
        })
    }
}

fn text_of(path: &Path) -> std::result::Result<String, ReportError> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|mut file| {
        if path.extension().is_some_and(|extension| extension == "gz") {
            MultiGzDecoder::new(file).read_to_end(&mut bytes)
        } else {
            file.read_to_end(&mut bytes)
        }
    });
    read.map_err(|error| ReportError::Damaged(error.to_string()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
