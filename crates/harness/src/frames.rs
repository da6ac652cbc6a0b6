//! Gives a failure the paths and lines that the user knows, whatever language its trace is in.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use faultloc_core::{FileId, Frame, Program};
use faultloc_formats::trace::{self, PathMatcher};
use faultloc_instrument::Rewriting;

use crate::{Build, Invocation, Record};

const MAX_MESSAGE: usize = 8000;
/// A stack that has overflowed has thousands, which are all alike.
const MAX_FRAMES: usize = 300;
/// How a frame's line starts in the traces of Java, JavaScript, the sanitizers and Go.
const FRAME_STARTS: [&str; 3] = ["at ", "#0 ", "goroutine "];

pub(crate) struct FrameMapper<'a> {
    program: &'a Program,
    invocation: &'a Invocation,
    build: &'a dyn Build,
    rewriting: &'a Rewriting,
    files: HashMap<&'a str, FileId>,
    matcher: PathMatcher<'a>,
}

impl<'a> FrameMapper<'a> {
    pub fn new(
        program: &'a Program,
        invocation: &'a Invocation,
        build: &'a dyn Build,
        rewriting: &'a Rewriting,
    ) -> Self {
        let paths = || program.files.iter().map(|file| file.path.as_str());
        Self {
            program,
            invocation,
            build,
            rewriting,
            files: paths().zip(0..).collect(),
            matcher: PathMatcher::new(paths()),
        }
    }

    pub fn map(&self, record: &mut Record) {
        let Some(failure) = &mut record.test.failure else {
            return;
        };
        let mut message = anstream::adapter::strip_str(&failure.message).to_string();
        if failure.frames.is_empty() {
            // Text may hold anything, so only frames in the project are believed.
            let found = trace::parse(&message)
                .into_iter()
                .flat_map(|trace| trace.frames);
            failure.frames = found
                .filter_map(|frame| self.in_project(&frame, &record.test.id))
                .collect();
            message = without_frames(&message);
        } else {
            for frame in &mut failure.frames {
                match self.in_project(frame, &record.test.id) {
                    Some(mapped) => *frame = mapped,
                    None => frame.file = self.relative(&frame.file),
                }
            }
        }
        let excess = failure.frames.len().saturating_sub(MAX_FRAMES);
        if excess > 0 {
            failure
                .frames
                .drain(MAX_FRAMES / 2..MAX_FRAMES / 2 + excess);
        }
        let last = record
            .last_statement
            .filter(|&last| (last as usize) < self.program.elements.len());
        if let Some(last) = last.filter(|_| failure.frames.is_empty()) {
            failure.frames.push(self.program.frame(last));
        }
        let root = self.build.workspace().path(&self.invocation.root);
        let message = message.trim().replace(&format!("{}/", root.display()), "");
        failure.message = message.chars().take(MAX_MESSAGE).collect();
    }

    fn in_project(&self, frame: &Frame, test: &str) -> Option<Frame> {
        let known = self.files.get(self.relative(&frame.file).as_str()).copied();
        let file = known.or_else(|| self.by_last_parts(&frame.file, test))?;
        Some(Frame {
            file: self.program.file(file).path.clone(),
            line: self.rewriting.original_line(file, frame.line),
            function: frame.function.clone(),
        })
    }

    /// Java and Go name a file by its last parts. Of several, the one nearest to the test is meant.
    fn by_last_parts(&self, path: &str, test: &str) -> Option<FileId> {
        if path.starts_with('/') || path.contains([':', '<']) || path.contains("node_modules") {
            return None;
        }
        let nearness = |&file: &usize| {
            let folder = self.program.files[file].path.rsplit_once('/');
            folder.map_or(0, |(folder, _)| {
                if test.contains(folder) {
                    folder.len() + 1
                } else {
                    0
                }
            })
        };
        let candidates = self.matcher.candidates(path);
        candidates
            .into_iter()
            .rev()
            .max_by_key(nearness)
            .map(|file| file as FileId)
    }

    /// From the project's root if it is inside, and otherwise as it is given.
    fn relative(&self, given: &str) -> String {
        let path = Path::new(given.trim_start_matches("file://"));
        if self.files.contains_key(given) || path.is_relative() && !given.starts_with('.') {
            return given.to_owned();
        }
        let users = match self.build.source_path(path) {
            Some(users) => users,
            None => self.build.workspace().original(path),
        };
        let users = without_dots(&self.invocation.folder.join(users));
        let real = users.canonicalize().ok();
        let mut candidates = real.iter().chain([&users]);
        match candidates.find_map(|path| path.strip_prefix(&self.invocation.root).ok()) {
            Some(inside) => inside.to_string_lossy().into_owned(),
            None => given.to_owned(),
        }
    }
}

/// The path with `.` and `..` resolved by their spelling alone, since its file may be gone.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => plain.push(part),
        }
    }
    plain
}

/// The lines before the first frame.
fn without_frames(message: &str) -> String {
    let is_frame = |line: &str| {
        FRAME_STARTS
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    let mut lines = message.trim().lines();
    let first = lines.next();
    let kept: Vec<&str> = first
        .into_iter()
        .chain(lines.take_while(|line| !is_frame(line)))
        .collect();
    kept.join("\n")
}
