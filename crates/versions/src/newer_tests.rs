//! Today's tests that an older version cannot compile, because they use what it lacks.
//!
//! One of them would stop every other test of its build, so they are blanked out of the versions
//! that are visited.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use faultloc_core::Program;
use faultloc_core::runner::{Diagnostic, Version};
use faultloc_syntax::{Node, Outline, Source, children, descendants, languages};

#[derive(Default)]
pub(crate) struct NewerTests {
    /// For each file, the text of the functions, imports and fields to blank out. Test code is the
    /// same in every version, but its place is not where it shares a file with product code.
    parts: BTreeMap<String, BTreeSet<String>>,
    /// The files of tests that go whole.
    files: BTreeSet<String>,
}

impl NewerTests {
    /// Notes the test code that a version's errors point at, and says whether any of it is new.
    pub fn add(&mut self, program: &Program, version: &Version, errors: &[Diagnostic]) -> bool {
        let mut has_grown = false;
        for place in errors.iter().filter_map(|error| error.places.first()) {
            let Some(file) = program.file_named(&place.file).map(|id| program.file(id)) else {
                continue;
            };
            let Some(language) = languages::of(&file.path) else {
                continue;
            };
            let text = text_in(program, version, &file.path);
            let source = Source::parse(language, &text);
            let row = (place.line as usize).saturating_sub(1);
            if let Some(part) = part_at(&source, file.is_test, row) {
                let parts = self.parts.entry(file.path.clone()).or_default();
                has_grown |= parts.insert(text[part].to_owned());
            } else if file.is_test {
                has_grown |= self.files.insert(file.path.clone());
            }
        }
        has_grown
    }

    /// A version without the newer tests. Every line keeps its number.
    pub fn remove_from(&self, mut version: Version, program: &Program) -> Version {
        for (path, parts) in &self.parts {
            let mut text = text_in(program, &version, path);
            for part in parts {
                let blank = part.replace(|character| character != '\n', " ");
                text = text.replace(part, &blank);
            }
            version.insert(path.clone(), Some(text.into_bytes()));
        }
        for path in &self.files {
            version.insert(path.clone(), None);
        }
        version
    }

    /// The files that lose some or all of their tests.
    pub fn paths(&self) -> BTreeSet<&str> {
        let paths = self.parts.keys().chain(&self.files);
        paths.map(String::as_str).collect()
    }
}

fn text_in(program: &Program, version: &Version, path: &str) -> String {
    if let Some(content) = version.get(path) {
        return String::from_utf8_lossy(content.as_deref().unwrap_or_default()).into_owned();
    }
    let file = program.file_named(path).map(|id| program.file(id));
    file.and_then(|file| file.text.clone()).unwrap_or_default()
}

/// The bytes of the test function on a row, or else of the import or field of test code there.
fn part_at(source: &Source, is_test_file: bool, row: usize) -> Option<Range<usize>> {
    let is_on_row = |node: Node| node.start_position().row <= row && row <= node.end_position().row;
    let outline = Outline::of(source, is_test_file);
    let mut functions = outline.functions.iter();
    if let Some(function) = functions.find(|function| is_on_row(function.node)) {
        return function.is_test.then(|| with_attributes(function.node));
    }
    let holds_function = |node: Node| {
        let mut starts = outline
            .functions
            .iter()
            .map(|function| function.node.start_byte());
        starts.any(|start| node.byte_range().contains(&start))
    };
    let is_test_code = |node: Node| {
        let mut around = std::iter::successors(Some(node), Node::parent);
        is_test_file || around.any(|outer| source.language.is_test_code(source, outer))
    };
    // A declaration is a member of the file, or of a body that also holds functions.
    let is_container = |node: Node| {
        node == source.root() || node.kind().ends_with("body") || node.kind().ends_with("_list")
    };
    for outer in descendants(source.root(), is_on_row) {
        if is_on_row(outer) && is_container(outer) && holds_function(outer) {
            for member in children(outer) {
                if is_on_row(member) && !holds_function(member) && is_test_code(member) {
                    return Some(with_attributes(member));
                }
            }
        }
    }
    None
}

/// Rust's attributes stand beside their item, and would pass to the next one.
fn with_attributes(node: Node) -> Range<usize> {
    let mut first = node;
    while let Some(before) = first.prev_named_sibling()
        && (before.kind() == "attribute_item" || before.is_extra())
    {
        first = before;
    }
    first.start_byte()..node.end_byte()
}

#[cfg(test)]
mod tests {
    use faultloc_core::SourceFile;
    use faultloc_core::runner::Place;

    use super::*;

    /// What is left of a file when the compiler rejects some lines, without its spacing.
    fn left_of(path: &str, text: &str, lines: &[u32]) -> Option<String> {
        let file = SourceFile {
            path: path.to_owned(),
            text: Some(text.to_owned()),
            is_test: languages::of(path).unwrap().is_test_file(path),
        };
        let (program, _) = faultloc_syntax::program(vec![file]);
        let error_at = |&line: &u32| Diagnostic {
            places: vec![Place {
                file: path.to_owned(),
                line,
                bytes: None,
            }],
        };
        let errors: Vec<_> = lines.iter().map(error_at).collect();
        let mut newer = NewerTests::default();
        newer.add(&program, &Version::new(), &errors);
        let version = newer.remove_from(Version::new(), &program);
        let left = String::from_utf8(version.get(path)?.clone()?).unwrap();
        assert_eq!(left.lines().count(), text.lines().count());
        Some(left.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn only_the_rejected_members_of_a_class_go() {
        let text = "import a.New;\nclass ATest {\n New field;\n @Test void a() {}\n @Test\n void b() { x(); }\n}\n";
        let left = left_of("src/test/ATest.java", text, &[1, 3, 6]);
        assert_eq!(left.unwrap(), "class ATest { @Test void a() {} }");
    }

    #[test]
    fn a_rust_test_goes_with_its_attributes_and_product_code_stays() {
        let text = "fn a() {}\n#[test]\n#[should_panic]\nfn b() { new(); }\n#[test]\nfn c() {}\n";
        let left = left_of("src/lib.rs", text, &[4]);
        assert_eq!(left.unwrap(), "fn a() {} #[test] fn c() {}");
        assert_eq!(left_of("src/lib.rs", text, &[1]), None);
    }
}
