//! The code that can be ranked: files, their functions and their statements.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A position in [`Program::files`].
pub type FileId = u32;
/// A position in [`Program::functions`].
pub type FunctionId = u32;
/// A position in [`Program::elements`].
pub type ElementId = u32;

/// The most elements that one run may hold.
pub const MAX_ELEMENTS: usize = 10_000_000;

/// Elements are sorted by file and then by place, so those of one file are neighbours.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub files: Vec<SourceFile>,
    pub functions: Vec<Function>,
    pub elements: Vec<Element>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Relative to the project's root, with `/`.
    pub path: String,
    /// Absent for imported coverage.
    pub text: Option<String>,
    /// The whole file is test code, and has no elements.
    pub is_test: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub file: FileId,
    /// Qualified inside its file, as the language writes it.
    pub name: String,
    pub line: u32,
    pub end_line: u32,
    pub parameters: u32,
    pub locals: u32,
}

/// One statement. Of a compound statement it is only the head.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Element {
    pub file: FileId,
    pub function: Option<FunctionId>,
    pub line: u32,
    pub end_line: u32,
    /// In characters, from 1.
    pub column: u32,
    pub kind: ElementKind,
    /// How many expression nodes it holds.
    pub size: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ElementKind {
    /// A function's signature, executed when the function is entered.
    Head,
    /// `if`, `elif` or `match`.
    Branch,
    /// The pattern and guard of one case of a `match`.
    Arm,
    Loop,
    /// Binds or changes a variable, a field or a constant.
    Assign,
    /// `return`, `yield`, or the expression that gives a block its value.
    Return,
    /// Raises, panics or asserts.
    Raise,
    /// `break` or `continue`.
    Jump,
    /// An expression evaluated for its effect.
    Call,
    /// Computes nothing of its own: an import, a class's head, `pass`.
    Declaration,
    #[default]
    Other,
}

impl Program {
    pub fn element(&self, id: ElementId) -> &Element {
        &self.elements[id as usize]
    }

    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id as usize]
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id as usize]
    }

    pub fn file_named(&self, path: &str) -> Option<FileId> {
        self.files
            .iter()
            .position(|file| file.path == path)
            .map(|id| id as FileId)
    }

    pub fn elements_of(&self, file: FileId) -> Range<ElementId> {
        let start = self.elements.partition_point(|element| element.file < file);
        let end = self
            .elements
            .partition_point(|element| element.file <= file);
        start as ElementId..end as ElementId
    }

    /// The smallest elements that hold a line: several where they share it.
    pub fn elements_at(&self, file: FileId, line: u32) -> Vec<ElementId> {
        let span = |id: &ElementId| self.element(*id).end_line - self.element(*id).line;
        let mut around: Vec<ElementId> = self
            .elements_of(file)
            .filter(|&id| (self.element(id).line..=self.element(id).end_line).contains(&line))
            .collect();
        let smallest = around.iter().map(span).min();
        around.retain(|id| Some(span(id)) == smallest);
        around
    }

    /// A statement as a frame of a trace.
    pub fn frame(&self, id: ElementId) -> crate::Frame {
        let element = self.element(id);
        let function = element
            .function
            .map(|id| self.function(id).name.clone())
            .unwrap_or_default();
        crate::Frame {
            file: self.file(element.file).path.clone(),
            line: element.line,
            function,
        }
    }

    /// `FILE:LINE`, as editors open it.
    pub fn place(&self, id: ElementId) -> String {
        let element = self.element(id);
        format!("{}:{}", self.file(element.file).path, element.line)
    }
}
