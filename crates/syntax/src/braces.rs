//! What the languages with C's braces share: how statements are found, and the operators of their table.
//! Each language names its own node kinds.

use faultloc_core::ElementKind;
use faultloc_core::mutant::Operator::{Arithmetic, Bitwise, Logical, Relational};

use crate::grammar::Grammar;
use crate::outline::{Statement, Step};
use crate::{Node, Source, children, descendants};

/// The node kinds by which a language's statements are found, beside those in its [`Grammar`].
pub struct StatementKinds {
    /// The statements that are elements, but for expression statements and declarations.
    pub statements: &'static [(&'static str, ElementKind)],
    /// The expressions that make an expression statement an assignment.
    pub assignments: &'static [&'static str],
    /// The nodes, other than lists, whose children may be statements or declarations.
    pub holders: &'static [&'static str],
    /// The nodes, other than lists, at which the head of a statement ends.
    pub bodies: &'static [&'static str],
}

/// A named function's head, or a statement that stands by itself and not in the head of another.
pub fn statement<'t>(
    source: &'t Source,
    node: Node<'t>,
    kinds: &StatementKinds,
) -> Option<Statement<'t>> {
    let grammar = source.language.table()?;
    if let Some(signature) = source.language.function(source, node) {
        if !grammar.lists.contains(&signature.body.kind()) {
            return Some(Statement::simple(node, ElementKind::Return));
        }
        let end = end_before(source, node, signature.body);
        return Some(Statement::compound(node, ElementKind::Head, end));
    }
    if node.kind() == grammar.parenthesized {
        return test_of_do_loop(source, node);
    }
    let kind = element_kind(node, grammar, kinds)?;
    let is_function = |inner: &Node| source.language.function(source, *inner).is_some();
    if !stands_alone(source, node, kinds) || children(node).iter().any(is_function) {
        return None;
    }
    // A function that is passed as an argument has statements of its own.
    let branches = ["consequence", "body"].map(|field| node.child_by_field_name(field));
    let is_body = |inner: Node| {
        branches.contains(&Some(inner))
            || grammar.lists.contains(&inner.kind())
            || kinds.bodies.contains(&inner.kind())
    };
    let end = match descendants(node, |_| true)
        .skip(1)
        .find(|inner| is_body(*inner))
    {
        Some(body) => end_before(source, node, body),
        None => source.code_range(node).end,
    };
    Some(Statement::compound(node, kind, end))
}

fn end_before(source: &Source, node: Node, body: Node) -> usize {
    let head = &source.text[node.start_byte()..body.start_byte()];
    node.start_byte() + head.trim_end().len()
}

/// The test of a `do` loop is an element of its own, unless it is a constant and so computes nothing.
fn test_of_do_loop<'t>(source: &'t Source, node: Node<'t>) -> Option<Statement<'t>> {
    if source.parent(node)?.kind() != "do_statement" {
        return None;
    }
    let test = source.text_of(children(node).pop()?);
    let is_constant = matches!(test, "true" | "false" | "0" | "1");
    (!is_constant).then(|| Statement::simple(node, ElementKind::Loop))
}

fn element_kind(node: Node, grammar: &Grammar, kinds: &StatementKinds) -> Option<ElementKind> {
    let name = node.kind();
    if let Some((_, kind)) = kinds.statements.iter().find(|(own, _)| *own == name) {
        return Some(*kind);
    }
    if grammar.declarations.contains(&name) {
        return has_value(node).then_some(ElementKind::Assign);
    }
    if name != "expression_statement" {
        return None;
    }
    let assigns = kinds.assignments.contains(&children(node).first()?.kind());
    Some(if assigns {
        ElementKind::Assign
    } else {
        ElementKind::Call
    })
}

fn has_value(declaration: Node) -> bool {
    let holds_declarators = |inner: Node| inner == declaration || inner.kind().ends_with("_list");
    descendants(declaration, holds_declarators)
        .any(|part| part.child_by_field_name("value").is_some())
}

/// Whether a node is in a statement's place, and not in the head of a `for` or inside an expression.
pub fn stands_alone(source: &Source, node: Node, kinds: &StatementKinds) -> bool {
    let (Some(parent), Some(grammar)) = (source.parent(node), source.language.table()) else {
        return false;
    };
    let is = |field| parent.child_by_field_name(field) == Some(node);
    if grammar.lists.contains(&parent.kind()) || kinds.holders.contains(&parent.kind()) {
        return true;
    }
    let takes_statements =
        parent.kind().ends_with("statement") || grammar.loops.contains(&parent.kind());
    takes_statements && ["consequence", "alternative", "body"].into_iter().any(is)
}

pub fn step<'t>(source: &Source, statement: Statement<'t>) -> Option<Step<'t>> {
    const CHECKS: [&str; 7] = [
        "assert", "expect", "require", "check", "verify", "t.error", "t.fatal",
    ];
    if statement.kind == ElementKind::Head {
        return None;
    }
    let callee = source.text[statement.span]
        .split('(')
        .next()?
        .to_lowercase();
    let checks = CHECKS.iter().any(|word| callee.contains(word));
    Some(Step {
        node: statement.node,
        check: checks && statement.kind != ElementKind::Assign,
    })
}

/// The operators that these languages share, and the few node kinds that most of their grammars name alike.
pub const GRAMMAR: Grammar = Grammar {
    decisions: &[],
    test_brackets: &["parenthesized_expression"],
    lists: &[],
    declarations: &[],
    binding_tests: &[],
    binary: &["binary_expression", "assignment_expression"],
    unary: &["unary_expression"],
    logical: ["&&", "||"],
    swaps: &[
        ("<", Relational, &["<=", ">", ">="]),
        ("<=", Relational, &["<", ">=", ">"]),
        (">", Relational, &[">=", "<", "<="]),
        (">=", Relational, &[">", "<=", "<"]),
        ("==", Relational, &["!="]),
        ("!=", Relational, &["=="]),
        ("===", Relational, &["!=="]),
        ("!==", Relational, &["==="]),
        ("&&", Logical, &["||"]),
        ("||", Logical, &["&&"]),
        ("+", Arithmetic, &["-"]),
        ("-", Arithmetic, &["+"]),
        ("*", Arithmetic, &["/", "+"]),
        ("/", Arithmetic, &["*", "%"]),
        ("%", Arithmetic, &["/"]),
        ("+=", Arithmetic, &["-=", "="]),
        ("-=", Arithmetic, &["+=", "="]),
        ("*=", Arithmetic, &["/=", "="]),
        ("/=", Arithmetic, &["*="]),
        ("&", Bitwise, &["|"]),
        ("|", Bitwise, &["&"]),
        ("^", Bitwise, &["|", "&"]),
        ("<<", Bitwise, &[">>"]),
        (">>", Bitwise, &["<<"]),
        ("|=", Bitwise, &["&=", "="]),
        ("&=", Bitwise, &["|=", "="]),
    ],
    truth: ["false", "true"],
    negation: "!$",
    nothing: "{}",
    terminator: "; ",
    parenthesized: "parenthesized_expression",
    atoms: &[],
    call: "call_expression",
    spreads: &[],
    member: ["", "", ""],
    index: "subscript_expression",
    bounds: &[],
    assignments: &[],
    returns: &["return_statement"],
    loops: &[],
    variable: "identifier",
    integer: "",
    string_content: "",
    opaque: &[],
    siblings: &[
        &["min", "max"],
        &["floor", "ceil", "round"],
        &["startsWith", "endsWith"],
        &["indexOf", "lastIndexOf"],
        &["toLowerCase", "toUpperCase"],
    ],
    stock_values: &[],
    conversions: &[],
    null_tests: None,
    named_argument: None,
};
