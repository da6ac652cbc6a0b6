//! What the emitters of the languages with C's braces share.
//!
//! Their compilers agree on no more than a file and a line. So each mutant gets lines of its own,
//! while probes and watches add no line.

use std::collections::BTreeMap;
use std::ops::Range;

use faultloc_core::mutant::{Mutant, Operator};
use faultloc_core::{ElementId, ElementKind};
use faultloc_syntax::parts::Condition;
use faultloc_syntax::{Node, Outline, Parts, Source};

use super::{Task, condition_site};
use crate::file::File;
use crate::piece::{Alternative, MutantSort, Piece, Purpose, Reach, Standing, Switch};
use crate::splice::Side;
use crate::{ProbeCalls, Table};

/// Each mutant copies its host, so a larger one costs more than it is likely to tell.
const MAX_HOST_BYTES: usize = 3000;

/// Where one language can take each sort of piece.
pub trait BracesEmitter {
    /// The probe that reports a statement or a function's head.
    fn probe(&self, parts: Parts, hit: &Hit) -> Probe;

    /// What a condition needs around it, beyond the call that reports it. Nothing, if it can't be watched.
    fn watch(&self, parts: Parts, condition: Condition) -> Option<Brackets>;

    /// The code that a mutant's switch goes around. Nothing, if the mutant needs a build of its own.
    fn host(&self, candidate: &Candidate) -> Option<Host>;

    /// Whether a mutant's copy of its host is known to be invalid, before any compiler has seen it.
    fn is_invalid(&self, _candidate: &Candidate, _host: &Host) -> bool {
        false
    }

    /// Where the compiler may complain of a mutant.
    fn reach(&self, _candidate: &Candidate) -> Reach {
        Reach::Local
    }

    /// Where the back end's prologue goes.
    fn prologue_start(&self, _source: &Source, _prologue: &str) -> usize {
        0
    }

    /// Pieces that stop directives from making the compiler report other files and lines.
    fn line_directives(&self) -> Vec<Piece> {
        Vec::new()
    }
}

/// The call that reports one statement.
pub struct Hit {
    pub element: ElementId,
    /// Its position among the statements of its file.
    pub position: usize,
    pub call: String,
    /// For Java: the same, as an expression that is false.
    pub call_as_false: String,
}

pub enum Probe {
    At(Vec<Piece>),
    /// The statement runs, but a probe might change what it means.
    Unsafe,
    /// It is a declaration outside all functions, or a member of a class.
    Impossible,
}

/// Text around a watched condition.
#[derive(Default)]
pub struct Brackets {
    /// Before the call that reports it.
    pub before_call: &'static str,
    pub open: &'static str,
    pub close: &'static str,
}

/// A mutant that is to get a switch.
pub struct Candidate<'a> {
    pub parts: Parts<'a>,
    pub mutant: &'a Mutant,
    /// The expression that tells whether it is switched on.
    pub is_chosen: String,
}

/// The code that a mutant copies, and the text of the switch between the copies and the original.
pub struct Host {
    pub copied: Range<usize>,
    /// Before and after one mutant's copy, on its lines.
    pub before_copy: String,
    pub after_copy: String,
    pub frame: Frame,
}

/// The part of a switch that its mutants share. See [`Switch`] for where each text goes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    pub start: usize,
    pub end: usize,
    pub side: Side,
    pub lead: String,
    pub before: String,
    pub after: String,
}

/// One file, and how its calls to the probe are spelt.
pub struct Context<'a> {
    pub task: &'a Task<'a>,
    pub source: &'a Source<'a>,
    pub outline: &'a Outline<'a>,
    pub calls: &'a ProbeCalls,
}

impl Context<'_> {
    pub fn emit(&self, emitter: &dyn BracesEmitter, table: &mut Table, file: &mut File) {
        self.add_setup(emitter, file);
        self.add_probes(emitter, file);
        self.add_switches(emitter, file);
        self.add_watches(emitter, table, file);
    }

    fn add_setup(&self, emitter: &dyn BracesEmitter, file: &mut File) {
        let ProbeCalls {
            prologue, epilogue, ..
        } = self.calls;
        let text = self.source.text;
        // The file may end in a comment with no line break.
        let line_break = if epilogue.is_empty() || text.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        let range = emitter.prologue_start(self.source, prologue)..text.len();
        file.pieces.push(Piece::new(
            Purpose::Setup,
            range,
            prologue,
            format!("{line_break}{epilogue}"),
        ));
        file.pieces.extend(emitter.line_directives());
    }

    fn add_probes(&self, emitter: &dyn BracesEmitter, file: &mut File) {
        let file_number = self.task.file_number.to_string();
        let template = self.calls.hit.replace("{file}", &file_number);
        for position in 0..self.outline.statements.len() {
            let Some(parts) = Parts::of(self.source, self.outline, position) else {
                continue;
            };
            let element = self.task.element(position);
            let hit = Hit {
                element,
                position,
                call: fill(&template, element).replace("{statement}", &position.to_string()),
                call_as_false: fill(&self.calls.hit_as_false, element),
            };
            match emitter.probe(parts, &hit) {
                Probe::At(pieces) => file.pieces.extend(pieces),
                Probe::Unsafe => file.unsafe_to_probe.push(element),
                Probe::Impossible => {}
            }
        }
    }

    fn add_watches(&self, emitter: &dyn BracesEmitter, table: &mut Table, file: &mut File) {
        for &position in &self.task.watched {
            let parts = Parts::of(self.source, self.outline, position);
            let Some(parts) = parts.filter(|parts| parts.statement.kind != ElementKind::Head)
            else {
                continue;
            };
            for condition in parts.conditions() {
                if is_constant(parts, condition.node) || condition.node.has_error() {
                    continue;
                }
                let Some(brackets) = emitter.watch(parts, condition) else {
                    continue;
                };
                let site = condition_site(table, parts, self.task.element(position), condition);
                let call = fill(&self.calls.before_condition, site);
                let before = [brackets.before_call, &call, brackets.open].concat();
                let after = [brackets.close, &fill(&self.calls.after_condition, site)].concat();
                file.pieces.push(Piece::new(
                    Purpose::Watch,
                    self.source.code_range(condition.node),
                    before,
                    after,
                ));
            }
        }
    }

    fn add_switches(&self, emitter: &dyn BracesEmitter, file: &mut File) {
        // Mutants that precede a statement sort first, and so stay outside a switch that replaces it.
        let mut switches: BTreeMap<(bool, Frame), Vec<Alternative>> = BTreeMap::new();
        for &(position, mutant) in &self.task.mutants {
            let statement = (mutant.element - self.task.first_element) as usize;
            let parts = Parts::of(self.source, self.outline, statement);
            let Some(parts) = parts.filter(|parts| parts.statement.kind != ElementKind::Head)
            else {
                continue;
            };
            let candidate = Candidate {
                parts,
                mutant,
                is_chosen: fill(&self.calls.is_chosen, position),
            };
            if candidate.is_hopeless() {
                file.invalid_mutants.push(position);
                continue;
            }
            let Some(host) = emitter.host(&candidate) else {
                continue;
            };
            if host.copied.len() > MAX_HOST_BYTES || emitter.is_invalid(&candidate, &host) {
                file.invalid_mutants.push(position);
                continue;
            }
            let edit = &mutant.edit;
            let code = [
                host.before_copy.as_bytes(),
                file.original.slice(host.copied.start..edit.range.start),
                edit.text.as_bytes(),
                file.original.slice(edit.range.end..host.copied.end),
                host.after_copy.as_bytes(),
                b"\n",
            ];
            switches
                .entry((!host.copied.is_empty(), host.frame))
                .or_default()
                .push(Alternative {
                    mutant: position,
                    code: code.concat(),
                    start: edit.range.start,
                    sort: MutantSort::of(mutant),
                    reach: emitter.reach(&candidate),
                    standing: Standing::Live,
                });
        }
        for ((replaces, frame), alternatives) in switches {
            let switch = Switch {
                side: frame.side,
                lead: frame.lead + "\n",
                alternatives,
                replaces,
            };
            file.pieces.push(Piece::new(
                Purpose::Switch(switch),
                frame.start..frame.end,
                frame.before,
                frame.after,
            ));
        }
    }
}

impl Hit {
    /// A probe of one piece.
    pub fn around(
        &self,
        range: Range<usize>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) -> Probe {
        Probe::At(vec![Piece::new(
            Purpose::Probe(self.element),
            range,
            before,
            after,
        )])
    }

    /// `hit; statement`, for a statement in a list.
    pub fn before(&self, statement: Range<usize>) -> Probe {
        self.around(statement, format!("{}; ", self.call), "")
    }

    /// `{ hit; statement }`, for the only body of another statement.
    pub fn in_block(&self, statement: Range<usize>) -> Probe {
        self.around(statement, format!("{{ {}; ", self.call), " }")
    }

    /// `(hit, expression)`.
    pub fn with_comma(&self, expression: Range<usize>) -> Probe {
        self.around(expression, format!("({}, ", self.call), ")")
    }

    /// `text` right after the token that ends at a byte.
    pub fn after_token(&self, end: usize, text: String) -> Probe {
        Probe::At(vec![Piece::after_token(
            Purpose::Probe(self.element),
            end,
            text,
        )])
    }

    /// `{ hit;`
    pub fn at_start_of(&self, block: Node) -> Probe {
        self.after_token(block.start_byte() + 1, format!(" {};", self.call))
    }
}

impl<'a> Candidate<'a> {
    /// Whether the mutant adds a statement before its own.
    pub fn is_insertion(&self) -> bool {
        self.mutant.edit.range.is_empty()
    }

    pub fn is_inside(&self, node: Node) -> bool {
        let edited = &self.mutant.edit.range;
        node.start_byte() <= edited.start && edited.end <= self.range_of(node).end
    }

    pub fn range_of(&self, node: Node) -> Range<usize> {
        self.parts.source.code_range(node)
    }

    /// The whole test of a decision that holds the edit.
    pub fn test(&self) -> Option<Node<'a>> {
        let mut conditions = self.parts.conditions().into_iter();
        Some(
            conditions
                .find(|condition| condition.decides && self.is_inside(condition.node))?
                .node,
        )
    }

    /// The statement, if it holds the edit, declares nothing, and is no branch or loop.
    pub fn simple_statement(&self) -> Option<Node<'a>> {
        let statement = self.parts.statement;
        let is_simple = !matches!(statement.kind, ElementKind::Branch | ElementKind::Loop)
            && !self.parts.is_declaration()
            && statement.node.kind().ends_with("_statement")
            && body_of_head(self.parts).is_none();
        (is_simple && self.is_inside(statement.node)).then_some(statement.node)
    }

    /// The part of a declaration whose value holds the edit, and that value.
    pub fn declarator(&self) -> Option<(Node<'a>, Node<'a>)> {
        if !self.parts.is_declaration() {
            return None;
        }
        faultloc_syntax::children(self.parts.statement.node)
            .into_iter()
            .find_map(|declarator| {
                let value = declarator.child_by_field_name("value")?;
                self.is_inside(value).then_some((declarator, value))
            })
    }

    /// A range of the text, which holds the edit, with the edit made.
    pub fn changed(&self, range: &Range<usize>) -> String {
        let text = self.parts.source.text;
        let edit = &self.mutant.edit;
        [
            &text[range.start..edit.range.start],
            &edit.text,
            &text[edit.range.end..range.end],
        ]
        .concat()
    }

    /// Whether the mutant lets its function go on where the original leaves it, or stays in a loop.
    pub fn adds_path(&self) -> bool {
        match self.mutant.operator {
            Operator::DeleteStatement => {
                matches!(
                    self.parts.statement.kind,
                    ElementKind::Return | ElementKind::Raise | ElementKind::Jump
                )
            }
            Operator::EarlyExit => self.mutant.edit.text.starts_with("break"),
            _ => false,
        }
    }

    /// Whether the mutant deletes a statement after which its function, which has a result, would simply end.
    pub fn deletes_last_statement(&self, has_result: impl Fn(Node) -> bool) -> bool {
        let source = self.parts.source;
        let mut inner = self.parts.statement.node;
        if self.mutant.operator != Operator::DeleteStatement {
            return false;
        }
        let function = source.enclosure(inner);
        for outer in source.ancestors(inner) {
            if Some(outer) == function {
                return has_result(outer);
            }
            let is_followed = self.parts.grammar.lists.contains(&outer.kind())
                && source.siblings_after(inner).any(|next| next.is_named());
            if is_followed || self.parts.grammar.loops.contains(&outer.kind()) {
                return false;
            }
            inner = outer;
        }
        false
    }

    /// Whether no build could run the mutant as it is meant.
    fn is_hopeless(&self) -> bool {
        let edit = &self.mutant.edit;
        let next = &self.parts.source.text[edit.range.end..];
        let opens_comment = edit.text.ends_with('/') && next.starts_with(['*', '/']);
        // It was copied from bytes that are not UTF-8.
        let is_garbled = edit.text.contains(char::REPLACEMENT_CHARACTER);
        let changes_constant_test = self
            .test()
            .is_some_and(|test| is_constant(self.parts, test));
        opens_comment || is_garbled || changes_constant_test
    }

    /// `if (chosen) { exit } statement`
    pub fn insertion_host(&self) -> Host {
        let statement = self.range_of(self.parts.statement.node);
        Host {
            copied: self.mutant.edit.range.clone(),
            before_copy: format!("if ({}) {{ ", self.is_chosen),
            after_copy: "}".to_owned(),
            frame: Frame::before(statement, "", "", ""),
        }
    }

    /// `if (chosen) { mutant } else { statement }`
    pub fn statement_host(&self, statement: Node) -> Host {
        Host {
            copied: self.range_of(statement),
            before_copy: format!("if ({}) {{ ", self.is_chosen),
            after_copy: " } else".to_owned(),
            frame: Frame::before(self.range_of(statement), "", "{ ", " }"),
        }
    }

    /// `(chosen ? !!(mutant) : !!(test))`
    pub fn test_host(&self, test: Node) -> Host {
        Host {
            copied: self.range_of(test),
            before_copy: format!("{} ? !!(", self.is_chosen),
            after_copy: ") :".to_owned(),
            frame: Frame::before(self.range_of(test), "(", "!!(", "))"),
        }
    }

    /// `(chosen ? (mutant) : (value))`, with `cast` before the mutant's bracket.
    pub fn value_host(&self, value: Node, cast: &str) -> Host {
        Host {
            copied: self.range_of(value),
            before_copy: format!("{} ? {cast}(", self.is_chosen),
            after_copy: ") :".to_owned(),
            frame: Frame::before(self.range_of(value), "(", "(", "))"),
        }
    }
}

impl Frame {
    /// A switch whose mutants come before the original.
    pub fn before(range: Range<usize>, lead: &str, before: &str, after: &str) -> Self {
        Self {
            start: range.start,
            end: range.end,
            side: Side::Before,
            lead: lead.to_owned(),
            before: before.to_owned(),
            after: after.to_owned(),
        }
    }
}

/// The body of the function whose head a statement is.
pub fn body_of_head<'a>(parts: Parts<'a>) -> Option<Node<'a>> {
    let function = &parts.outline.functions[parts.statement.function?];
    (function.node == parts.statement.node).then_some(function.signature.body)
}

/// Whether a statement is the test of a `do` loop.
pub fn is_test_of_do(parts: Parts) -> bool {
    parts.statement.node.kind() == parts.grammar.parenthesized
}

/// A statement with the labels, or other such wrappers, that must stay right before it.
pub fn with_wrappers<'a>(parts: Parts<'a>, wrappers: &[&str]) -> Node<'a> {
    let node = parts.statement.node;
    let around = parts
        .source
        .ancestors(node)
        .take_while(|outer| wrappers.contains(&outer.kind()));
    around.last().unwrap_or(node)
}

/// Whether a node is one of a list of statements.
pub fn is_in_list(parts: Parts, node: Node) -> bool {
    parts
        .source
        .parent(node)
        .is_some_and(|parent| parts.grammar.lists.contains(&parent.kind()))
}

/// A constant test tells the compiler that what follows a loop is never reached.
fn is_constant(parts: Parts, test: Node) -> bool {
    matches!(parts.text(test), "true" | "1")
}

fn fill(template: &str, number: impl ToString) -> String {
    template.replace('$', &number.to_string())
}
