//! A program's files with probes and switches in them.

use std::collections::BTreeSet;

use faultloc_core::runner::{Diagnostic, Plan, Support};
use faultloc_core::site::Site;
use faultloc_core::{ElementId, FileId, Program};

use crate::{braces, rust};

/// How rewritten code calls the probe. In each template, `$` is a site's number or a mutant's position.
#[derive(Clone, Default)]
pub struct ProbeCalls {
    /// An expression which reports that a statement is about to run.
    pub hit: String,
    /// For Java: the same, as a boolean expression that is false.
    pub hit_as_false: String,
    /// Whether a mutant is switched on.
    pub is_chosen: String,
    pub before_condition: String,
    pub after_condition: String,
    /// Goes at the top of the file, or in Go after the package clause. It may hold line breaks.
    pub prologue: String,
    pub epilogue: String,
}

/// How one file is rewritten.
pub enum Emitter {
    Rust,
    /// C, C++, Go, Java, JavaScript or TypeScript.
    Braces(ProbeCalls),
}

/// What to rewrite, and how.
pub struct Request<'a> {
    pub program: &'a Program,
    /// The default plan asks for statement probes only. A plan's edits are ignored here.
    pub plan: &'a Plan,
    /// The ids of the failing tests, whose bodies get steps in Rust.
    pub stepped: &'a [&'a str],
    /// A file without an emitter stays as it is.
    pub emitter: &'a (dyn Fn(FileId) -> Option<Emitter> + Sync),
    /// A file's real bytes, by its path from the root. Without them, the program's text is used.
    pub original: &'a (dyn Fn(&str) -> Option<Vec<u8>> + Sync),
}

#[derive(Default)]
pub struct Rewriting {
    rust: Option<rust::Rewriting>,
    braces: braces::Rewriting,
}

impl Rewriting {
    pub fn new(request: &Request) -> Self {
        let program = request.program;
        let plan = Plan {
            edits: Vec::new(),
            ..request.plan.clone()
        };
        let mut files = 0..program.files.len() as FileId;
        if files.any(|file| matches!((request.emitter)(file), Some(Emitter::Rust))) {
            let rust = Some(rust::Rewriting::deep(program, &plan, request.stepped));
            return Self {
                rust,
                ..Self::default()
            };
        }
        let calls = |file| match (request.emitter)(file)? {
            Emitter::Braces(calls) => Some(calls),
            Emitter::Rust => None,
        };
        Self {
            rust: None,
            braces: braces::Rewriting::new(program, &plan, &calls),
        }
    }

    /// The files that differ from the original, by their paths from the root.
    pub fn files(&mut self, program: &Program) -> Vec<(String, Vec<u8>)> {
        let Some(rust) = &mut self.rust else {
            let texts = self.braces.texts(program).into_iter();
            return texts
                .map(|(path, text)| (path, text.into_bytes()))
                .collect();
        };
        let texts = program.files.iter().zip(rust.texts(program));
        texts
            .filter(|(file, text)| file.text != *text)
            .filter_map(|(file, text)| Some((file.path.clone(), text?.into_bytes())))
            .collect()
    }

    pub fn sites(&self) -> &[Site] {
        self.rust
            .as_ref()
            .map_or(self.braces.sites(), |rust| rust.sites())
    }

    pub fn support(&self, mutant: usize) -> Support {
        match &self.rust {
            Some(rust) => rust.support(mutant),
            None => self.braces.support(mutant),
        }
    }

    /// In Rust, the switch that holds a mutant, and the choice that runs it.
    pub fn switch_of(&self, mutant: usize) -> Option<(u32, u32)> {
        self.rust.as_ref()?.switch_of(mutant)
    }

    /// Whether every error lies in text that we added.
    pub fn explains(&self, program: &Program, errors: &[Diagnostic]) -> bool {
        match &self.rust {
            Some(rust) => rust.explains(&spans(program, errors)),
            None => {
                let lines = lines(program, errors);
                !lines.is_empty()
                    && lines
                        .iter()
                        .all(|&(file, line)| self.braces.is_added(file, line))
            }
        }
    }

    /// Withdraws as little as may cure the errors, and says whether there was anything to withdraw.
    pub fn withdraw(&mut self, program: &Program, errors: &[Diagnostic]) -> bool {
        match &mut self.rust {
            Some(rust) => rust.withdraw(&spans(program, errors)),
            None => self.braces.withdraw(program, &lines(program, errors)),
        }
    }

    /// The statements whose probes were withdrawn.
    pub fn unprobed(&self) -> Vec<ElementId> {
        match &self.rust {
            Some(rust) => rust.unprobed(),
            None => self.braces.unprobed.clone(),
        }
    }

    pub fn withdrawn(&self) -> BTreeSet<u64> {
        self.braces.withdrawn.clone()
    }

    pub fn withdraw_known(&mut self, known: &BTreeSet<u64>) {
        self.braces.forgo(known);
    }

    pub fn original_line(&self, file: FileId, line: u32) -> u32 {
        self.braces.original_line(file, line)
    }
}

fn spans(program: &Program, errors: &[Diagnostic]) -> Vec<Vec<rust::Place>> {
    let span = |place: &faultloc_core::runner::Place| {
        Some(rust::Place {
            file: program.file_named(&place.file)?,
            range: place.bytes.clone()?,
        })
    };
    errors
        .iter()
        .map(|error| error.places.iter().filter_map(span).collect())
        .collect()
}

fn lines(program: &Program, errors: &[Diagnostic]) -> Vec<(FileId, u32)> {
    let places = errors.iter().flat_map(|error| &error.places);
    places
        .filter_map(|place| Some((program.file_named(&place.file)?, place.line)))
        .collect()
}
