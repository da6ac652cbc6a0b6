//! Statements named as the tools for Java name them: by package, class and method.

use std::borrow::Cow;

use faultloc_core::{ElementId, Program, SourceFile};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// What separates the parts of a name in one of the formats, or starts a spreadsheet's formula.
const ESCAPED: &AsciiSet = &CONTROLS
    .add(b'%')
    .add(b'$')
    .add(b'#')
    .add(b'(')
    .add(b')')
    .add(b',')
    .add(b';')
    .add(b'@')
    .add(b'"')
    .add(b'=');
const ESCAPED_IN_FOLDER: &AsciiSet = &ESCAPED.add(b'.').add(b'+').add(b'-').add(b' ');

pub struct Names<'a> {
    program: &'a Program,
    /// Each file's package and outermost class. In another language, they are its folders and its whole name.
    files: Vec<(String, String)>,
}

impl<'a> Names<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            files: program.files.iter().map(package_and_class).collect(),
        }
    }

    /// `a.b.Outer`, which leads to the file.
    pub fn outer_class(&self, id: ElementId) -> String {
        let (package, class) = &self.files[self.program.element(id).file as usize];
        qualified(package, class)
    }

    /// `a.b.Outer$Inner`.
    pub fn class(&self, id: ElementId) -> String {
        qualified(
            &self.files[self.program.element(id).file as usize].0,
            &self.class_and_method(id).0,
        )
    }

    /// `a.b$Outer$Inner#method(?,?):12`. The types of the parameters are not known.
    pub fn element(&self, id: ElementId) -> String {
        let (element, (class, method)) = (self.program.element(id), self.class_and_method(id));
        let parameters = vec![
            "?";
            element
                .function
                .map_or(0, |id| self.program.function(id).parameters.min(255))
                as usize
        ];
        format!(
            "{}${class}#{method}({}):{}",
            self.files[element.file as usize].0,
            parameters.join(","),
            element.line
        )
    }

    fn class_and_method(&self, id: ElementId) -> (String, String) {
        let element = self.program.element(id);
        let own = &self.files[element.file as usize].1;
        let name = escaped(
            element
                .function
                .map_or("<clinit>", |id| &self.program.function(id).name),
        );
        match name.rsplit_once('.').filter(|_| !own.contains('.')) {
            Some((classes, method)) => (classes.replace('.', "$"), method.to_owned()),
            None => (own.clone(), name.into_owned()),
        }
    }
}

fn escaped(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, ESCAPED).into()
}

fn qualified(package: &str, class: &str) -> String {
    if package.is_empty() {
        class.to_owned()
    } else {
        format!("{package}.{class}")
    }
}

fn package_and_class(file: &SourceFile) -> (String, String) {
    let (folder, name) = file.path.rsplit_once('/').unwrap_or(("", &file.path));
    let folders = || {
        Vec::from_iter(
            folder
                .split('/')
                .map(|folder| utf8_percent_encode(folder, ESCAPED_IN_FOLDER).to_string()),
        )
    };
    match (name.strip_suffix(".java"), &file.text) {
        (Some(class), Some(text)) => (
            escaped(java_package(text).unwrap_or_default()).into_owned(),
            escaped(class).into_owned(),
        ),
        (class, _) => (
            folders().join("."),
            escaped(class.unwrap_or(name)).into_owned(),
        ),
    }
}

/// The package that Java source declares.
fn java_package(source: &str) -> Option<&str> {
    source.lines().find_map(|line| {
        Some(
            line.trim()
                .strip_prefix("package ")?
                .split(';')
                .next()?
                .trim(),
        )
    })
}
