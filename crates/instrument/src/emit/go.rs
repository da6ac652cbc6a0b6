//! Go.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use faultloc_core::mutant::Operator;
use faultloc_syntax::parts::Condition;
use faultloc_syntax::{Node, Parts, Source, children, descendants};

use super::braces::{
    BracesEmitter, Brackets, Candidate, Frame, Hit, Host, Probe, body_of_head, is_in_list,
    with_wrappers,
};
use crate::piece::{Piece, Purpose, Reach};
use crate::splice::Side;

/// The functions that change nothing, so that calling one of them again does no harm.
const PURE_FUNCTIONS: [&str; 23] = [
    "len",
    "cap",
    "min",
    "max",
    "make",
    "new",
    "string",
    "byte",
    "rune",
    "int",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float32",
    "float64",
    "fmt.Sprintf",
    "errors.New",
];
const PURE_PACKAGES: [&str; 8] = [
    "strings", "bytes", "strconv", "math", "bits", "unicode", "utf8", "path",
];

pub struct Go<'a> {
    /// The `goto` statements that go to each label.
    gotos: HashMap<Label<'a>, Vec<Range<usize>>>,
    /// The labels that a `break` or a `continue` names, which must stay right before their statement.
    attached_labels: HashSet<Label<'a>>,
    /// Where each `//line` and `/*line` comment starts.
    line_directives: Vec<usize>,
}

#[derive(PartialEq, Eq, Hash)]
struct Label<'a> {
    /// Where its function starts.
    function: Option<usize>,
    name: &'a str,
}

impl<'a> Label<'a> {
    /// The label that a labelled statement declares, or that a jump names.
    fn of(source: &'a Source, statement: Node) -> Option<Self> {
        let name = statement
            .named_child(0)
            .filter(|name| name.kind() == "label_name")?;
        Some(Self {
            function: source
                .enclosure(statement)
                .map(|function| function.start_byte()),
            name: source.text_of(name),
        })
    }
}

impl<'a> Go<'a> {
    pub fn new(source: &'a Source) -> Self {
        let mut go = Self {
            gotos: HashMap::new(),
            attached_labels: HashSet::new(),
            line_directives: Vec::new(),
        };
        for node in descendants(source.code(), |_| true) {
            match node.kind() {
                "goto_statement" => {
                    if let Some(label) = Label::of(source, node) {
                        go.gotos.entry(label).or_default().push(node.byte_range());
                    }
                }
                "break_statement" | "continue_statement" => {
                    go.attached_labels.extend(Label::of(source, node))
                }
                "comment" if source.text_of(node)[2..].starts_with("line ") => {
                    go.line_directives.push(node.start_byte())
                }
                _ => {}
            }
        }
        go
    }
}

impl BracesEmitter for Go<'_> {
    fn probe(&self, parts: Parts, hit: &Hit) -> Probe {
        let source = parts.source;
        let node = parts.statement.node;
        if let Some(body) = body_of_head(parts) {
            return hit.at_start_of(body);
        }
        if source.enclosure(node).is_none() {
            return Probe::Impossible;
        }
        let labelled = with_wrappers(parts, &["labeled_statement"]);
        if !is_in_list(parts, labelled) {
            return hit.in_block(source.code_range(node));
        }
        let wrappers = source
            .ancestors(node)
            .take_while(|outer| outer.kind() == "labeled_statement");
        let labels: Vec<Label> = wrappers
            .filter_map(|wrapper| Label::of(source, wrapper))
            .collect();
        if !labels
            .iter()
            .any(|label| self.attached_labels.contains(label))
        {
            return hit.before(node.byte_range());
        }
        // The probe must precede the label, so each `goto`, which skips it, gets a copy.
        let mut places = vec![labelled.byte_range()];
        places.extend(
            labels
                .iter()
                .filter_map(|label| self.gotos.get(label))
                .flatten()
                .cloned(),
        );
        // A place one byte long is inside the `goto`'s own probe, whichever statement comes first.
        let piece = |place: Range<usize>| {
            let range = if place == labelled.byte_range() {
                place
            } else {
                place.start..place.start + 1
            };
            Piece::new(
                Purpose::Probe(hit.element),
                range,
                format!("{}; ", hit.call),
                "",
            )
        };
        Probe::At(places.into_iter().map(piece).collect())
    }

    /// The condition may be of a named type.
    fn watch(&self, _parts: Parts, _condition: Condition) -> Option<Brackets> {
        Some(Brackets {
            open: "bool(",
            close: ")",
            ..Brackets::default()
        })
    }

    fn host(&self, candidate: &Candidate) -> Option<Host> {
        let parts = candidate.parts;
        parts.source.enclosure(parts.statement.node)?;
        if candidate.is_insertion() {
            return Some(candidate.insertion_host());
        }
        if let Some(test) = candidate.test() {
            return closure_host(candidate, test, "bool", "bool");
        }
        if let Some(statement) = candidate.simple_statement() {
            return Some(candidate.statement_host(statement));
        }
        if let Some(index) = index_around_edit(candidate) {
            return closure_host(candidate, index, "int", "");
        }
        reassignment_host(candidate)
    }

    fn is_invalid(&self, candidate: &Candidate, _host: &Host) -> bool {
        candidate
            .deletes_last_statement(|function| function.child_by_field_name("result").is_some())
    }

    fn reach(&self, candidate: &Candidate) -> Reach {
        let is_panic = candidate
            .parts
            .text(candidate.parts.statement.node)
            .starts_with("panic(");
        let deletes_panic = is_panic && candidate.mutant.operator == Operator::DeleteStatement;
        if candidate.adds_path() || deletes_panic {
            Reach::Function
        } else {
            Reach::Local
        }
    }

    fn prologue_start(&self, source: &Source, _prologue: &str) -> usize {
        let clause = children(source.code())
            .into_iter()
            .find(|node| node.kind() == "package_clause");
        clause.map_or(0, |clause| clause.end_byte())
    }

    /// With a space before `line`, a directive is an ordinary comment.
    fn line_directives(&self) -> Vec<Piece> {
        let starts = self.line_directives.iter();
        starts
            .map(|start| Piece::after_token(Purpose::Setup, start + "//".len(), " "))
            .collect()
    }
}

/// Go has no conditional expression, so this is `func() T { if chosen { return mutant }; return original }()`.
fn closure_host(
    candidate: &Candidate,
    value: Node,
    result: &str,
    conversion: &str,
) -> Option<Host> {
    // It would recover nothing one call deeper.
    if candidate.parts.text(value).contains("recover(") {
        return None;
    }
    let range = candidate.range_of(value);
    Some(Host {
        copied: range.clone(),
        before_copy: format!("if {} {{ return {conversion}(", candidate.is_chosen),
        after_copy: ") }".to_owned(),
        frame: Frame::before(
            range,
            &format!("func() {result} {{ "),
            &format!("return {conversion}("),
            ") }()",
        ),
    })
}

/// The index or the bound of a slice that holds the edit, if it is most likely an `int`.
/// Switching there lets a mutant run where the original would panic.
fn index_around_edit<'a>(candidate: &Candidate<'a>) -> Option<Node<'a>> {
    let is_numeric = matches!(
        candidate.mutant.operator,
        Operator::OffByOne | Operator::Constant | Operator::Arithmetic
    );
    let mut indices = Vec::new();
    for node in candidate.parts.nodes() {
        let fields: &[&str] = match node.kind() {
            "index_expression" if is_numeric => &["index"],
            "slice_expression" => &["start", "end"],
            _ => &[],
        };
        indices.extend(
            fields
                .iter()
                .filter_map(|field| node.child_by_field_name(field)),
        );
    }
    indices
        .into_iter()
        .rfind(|index| candidate.is_inside(*index))
}

/// `x := original; if chosen { x = mutant }`, since only the original can give `x` its type.
/// That is sound only if computing the original changes nothing that the mutant reads.
fn reassignment_host(candidate: &Candidate) -> Option<Host> {
    let parts = candidate.parts;
    let statement = parts.statement.node;
    let (targets, value) = match statement.kind() {
        "short_var_declaration" => (
            parts.source.field(statement, "left"),
            statement.child_by_field_name("right")?,
        ),
        "var_declaration" => {
            let (specification, value) = candidate.declarator()?;
            let is_single = children(value).len() == 1
                && specification
                    .children_by_field_name("name", &mut specification.walk())
                    .count()
                    == 1;
            is_single.then(|| (parts.source.field(specification, "name"), value))?
        }
        _ => return None,
    };
    if !candidate.is_inside(value) || !is_pure(parts.source, value) {
        return None;
    }
    let copied = candidate.range_of(value);
    let mutated = candidate.changed(&copied);
    let names: Vec<&str> = targets.split(',').map(str::trim).collect();
    let mut words =
        mutated.split(|letter: char| !letter.is_alphanumeric() && letter != '_' && letter != '.');
    if words.any(|word| names.contains(&word.split('.').next().unwrap_or(word))) {
        return None;
    }
    Some(Host {
        copied,
        before_copy: format!("if {} {{ {targets} = ", candidate.is_chosen),
        after_copy: " }".to_owned(),
        frame: Frame {
            side: Side::After,
            ..Frame::before(candidate.range_of(statement), "; ", "", "")
        },
    })
}

fn is_pure(source: &Source, value: Node) -> bool {
    descendants(value, |node| node.kind() != "func_literal").all(|node| match node.kind() {
        "call_expression" => {
            let callee = source.field(node, "function");
            let package = callee.split_once('.').map_or("", |(package, _)| package);
            PURE_FUNCTIONS.contains(&callee) || PURE_PACKAGES.contains(&package)
        }
        "unary_expression" => source.field(node, "operator") != "<-",
        _ => true,
    })
}
