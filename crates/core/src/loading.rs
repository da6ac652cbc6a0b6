//! Code that runs while a program is loaded runs once, for no test in particular. Here it is credited to the tests
//! that depend on it: those that execute a statement which names what it defines.

use roaring::RoaringBitmap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::{Lines, identifiers};
use crate::{ElementId, ElementKind, FileId, Program, Test};

/// `loaded` is what ran at load time. If it is empty, the language has worked out its constants at build time.
pub fn credit(program: &Program, loaded: &RoaringBitmap, tests: &mut [Test]) {
    let names = Names::new(program, loaded);
    let mut needs: FxHashMap<ElementId, RoaringBitmap> = FxHashMap::default();
    let mut executed = RoaringBitmap::new();
    tests.iter().for_each(|test| executed |= &test.covered);
    let users: RoaringBitmap = executed
        .iter()
        .filter(|&id| !names.used_by(id).is_empty())
        .collect();
    for test in tests {
        for user in &(&test.covered & &users) {
            test.covered |= &*needs
                .entry(user)
                .or_insert_with(|| names.closure(names.used_by(user)));
        }
        if let Some(failure) = &test.failure {
            let named = failure.assertion.iter().flat_map(|text| identifiers(text));
            let only = |name| {
                names
                    .constants
                    .get(name)
                    .filter(|defined| defined.len() == 1)
                    .map(|defined| defined[0])
            };
            test.covered |= names.closure(named.filter_map(only).collect());
            // A trace proves that its lines ran, also where no probe could: in a file that doesn't compile, say.
            for frame in &failure.frames {
                let at = program
                    .file_named(&frame.file)
                    .map(|file| program.elements_at(file, frame.line));
                let at = at.unwrap_or_default();
                if !at.iter().any(|&id| test.covered.contains(id)) {
                    test.covered.extend(at.first());
                }
            }
        }
    }
}

struct Names<'a> {
    program: &'a Program,
    lines: Lines<'a>,
    /// The statements outside any function that assign each name.
    constants: FxHashMap<&'a str, Vec<ElementId>>,
    /// What ran at load time in each function, by its file and own name.
    builders: FxHashMap<(FileId, &'a str), Vec<ElementId>>,
    imported: FxHashSet<(FileId, &'a str)>,
}

impl<'a> Names<'a> {
    fn new(program: &'a Program, loaded: &RoaringBitmap) -> Self {
        let lines = Lines::new(program);
        let mut constants: FxHashMap<&str, Vec<ElementId>> = FxHashMap::default();
        let mut builders: FxHashMap<(FileId, &str), Vec<ElementId>> = FxHashMap::default();
        let mut imported = FxHashSet::default();
        for (id, element) in (0..).zip(&program.elements) {
            match (element.function, element.kind) {
                (None, ElementKind::Assign) if loaded.is_empty() || loaded.contains(id) => {
                    if let Some(name) = lines.of(id).first().and_then(|line| assigned_name(line)) {
                        constants.entry(name).or_default().push(id);
                    }
                }
                (None, ElementKind::Declaration) => {
                    imported.extend(
                        lines
                            .of(id)
                            .iter()
                            .flat_map(|line| identifiers(line))
                            .map(|name| (element.file, name)),
                    );
                }
                (Some(function), _) if loaded.contains(id) => {
                    let name = identifiers(&program.function(function).name)
                        .last()
                        .unwrap_or_default();
                    builders.entry((element.file, name)).or_default().push(id);
                }
                _ => {}
            }
        }
        Self {
            program,
            lines,
            constants,
            builders,
            imported,
        }
    }

    /// The definitions that a statement names. One in another file counts only where no other could be meant.
    fn used_by(&self, id: ElementId) -> Vec<ElementId> {
        let element = self.program.element(id);
        let mut used = Vec::new();
        for name in self.lines.of(id).iter().flat_map(|line| identifiers(line)) {
            let defined = self.constants.get(name).map_or(&[][..], Vec::as_slice);
            let visible =
                !name.contains(char::is_lowercase) || self.imported.contains(&(element.file, name));
            let meant = |other: &&ElementId| {
                self.program.element(**other).file == element.file
                    || (visible && defined.len() == 1)
            };
            used.extend(defined.iter().filter(meant));
            if element.function.is_none() {
                used.extend(
                    self.builders
                        .get(&(element.file, name))
                        .into_iter()
                        .flatten(),
                );
            }
        }
        used
    }

    fn closure(&self, mut open: Vec<ElementId>) -> RoaringBitmap {
        let mut closure = RoaringBitmap::new();
        while let Some(id) = open.pop() {
            if closure.insert(id) {
                open.extend(self.used_by(id));
            }
        }
        closure
    }
}

/// The last name before an assignment's sign or annotation that is not an index.
fn assigned_name(line: &str) -> Option<&str> {
    let target = line.split([':', '=']).next()?;
    let outside_brackets = target.split(']').filter_map(|part| part.split('[').next());
    outside_brackets.flat_map(identifiers).last()
}
