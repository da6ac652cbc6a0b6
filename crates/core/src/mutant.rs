//! A small change to one statement.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{ElementId, FileId};

/// Replaces bytes of a file's text. An empty range puts a statement before the one that starts there.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edit {
    pub file: FileId,
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn apply(&self, source: &str) -> String {
        [
            &source[..self.range.start],
            &self.text,
            &source[self.range.end..],
        ]
        .concat()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mutant {
    pub element: ElementId,
    pub operator: Operator,
    pub edit: Edit,
}

/// The kinds of change, those that most often mend a real fault first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operator {
    ForceCondition,
    NegateCondition,
    Unwrap,
    Relational,
    DeleteStatement,
    DropOperand,
    Logical,
    ReturnValue,
    Constant,
    Arithmetic,
    Bitwise,
    SwapCall,
    OffByOne,
    NullCheck,
    EditString,
    PassArgument,
    EarlyExit,
    Convert,
    SwapVariable,
    AssignConstant,
    SwapArguments,
}
