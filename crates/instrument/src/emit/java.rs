//! Java. Its compiler follows conditions to know which variables are assigned and which patterns
//! have matched, so a condition that tells it either stays as it is.

use faultloc_core::ElementKind;
use faultloc_core::mutant::Operator;
use faultloc_syntax::languages::java::is_value_of_arm;
use faultloc_syntax::parts::Condition;
use faultloc_syntax::{Node, Parts, Source, children, descendants};

use super::braces::{
    BracesEmitter, Brackets, Candidate, Frame, Hit, Host, Probe, body_of_head, is_in_list,
    is_test_of_do, with_wrappers,
};
use crate::piece::Reach;

/// `this(...)` or `super(...)`, which nothing may precede.
const CONSTRUCTOR_CALL: &str = "explicit_constructor_invocation";

pub struct Java;

impl BracesEmitter for Java {
    fn probe(&self, parts: Parts, hit: &Hit) -> Probe {
        let node = parts.statement.node;
        let call = &hit.call;
        if let Some(body) = body_of_head(parts) {
            return match children(body).first() {
                Some(first) if first.kind() == CONSTRUCTOR_CALL => {
                    hit.after_token(first.end_byte(), format!(" {call};"))
                }
                _ => hit.at_start_of(body),
            };
        }
        if is_field(node) {
            return Probe::Impossible;
        }
        if node.kind() == CONSTRUCTOR_CALL {
            return hit.around(node.byte_range(), "", format!(" {call};"));
        }
        if is_test_of_do(parts) {
            return hit.around(
                node.byte_range(),
                format!("({} || ", hit.call_as_false),
                ")",
            );
        }
        if is_value_of_arm(parts.source, node) {
            return hit.around(node.byte_range(), format!("{{ {call}; yield "), " }");
        }
        // `continue` needs its label right before the loop.
        let labelled = with_wrappers(parts, &["labeled_statement"]);
        if is_in_list(parts, labelled) {
            hit.before(labelled.byte_range())
        } else {
            hit.in_block(labelled.byte_range())
        }
    }

    fn watch(&self, parts: Parts, condition: Condition) -> Option<Brackets> {
        (!is_field(parts.statement.node) && !informs_compiler(condition)).then(Brackets::default)
    }

    fn host(&self, candidate: &Candidate) -> Option<Host> {
        let parts = candidate.parts;
        let node = parts.statement.node;
        // An initializer has run before the first mutant is switched on.
        let enclosure = parts.source.enclosure(node)?;
        if is_field(node) || enclosure.kind() == "class_body" {
            return None;
        }
        if candidate.is_insertion() {
            return (node.kind() != CONSTRUCTOR_CALL).then(|| candidate.insertion_host());
        }
        let mut around_edit = parts.conditions();
        around_edit.retain(|condition| candidate.is_inside(condition.node));
        if !around_edit.is_empty() {
            let test = around_edit
                .into_iter()
                .find(|condition| !informs_compiler(*condition))?;
            return Some(candidate.test_host(test.node));
        }
        if is_value_of_arm(parts.source, node) {
            return same_type_host(candidate, *children(node).first()?);
        }
        if let Some(statement) = candidate.simple_statement() {
            let mut host = candidate.statement_host(statement);
            // An arm takes an expression, a block or a `throw`, and no other statement.
            if parts.source.parent(statement)?.kind() == "switch_rule" {
                host.frame = Frame::before(host.copied.clone(), "{ ", "{ ", " } }");
            }
            return Some(host);
        }
        let (declarator, value) = candidate.declarator()?;
        declaration_host(candidate, declarator, value)
    }

    /// javac finds these only once a class has no other error, so each would cost a build.
    fn is_invalid(&self, candidate: &Candidate, _host: &Host) -> bool {
        let source = candidate.parts.source;
        let has_result = |function: Node| !matches!(source.field(function, "type"), "" | "void");
        candidate.deletes_last_statement(has_result) || leaves_final_field_unset(candidate)
    }

    fn reach(&self, candidate: &Candidate) -> Reach {
        if candidate.adds_path()
            || skipped_assignment(candidate).is_some()
            || skips_to_test_of_do(candidate)
        {
            Reach::Function
        } else {
            Reach::Local
        }
    }
}

/// The variable or field that is no longer assigned, if the mutant deletes `name = ...`.
fn skipped_assignment<'a>(candidate: &Candidate<'a>) -> Option<&'a str> {
    let parts = candidate.parts;
    if candidate.mutant.operator != Operator::DeleteStatement
        || parts.statement.kind != ElementKind::Assign
    {
        return None;
    }
    let target = parts.product()?.target?;
    let name = parts.text(target).trim_start_matches("this.");
    let operator = parts.source.siblings_after(target).next()?;
    (operator.kind() == "=" && !name.contains(['.', '['])).then_some(name)
}

/// Whether the mutant adds a `continue` to a `do` loop, whose test may read what the body assigns.
fn skips_to_test_of_do(candidate: &Candidate) -> bool {
    let parts = candidate.parts;
    if !candidate.is_insertion() || !candidate.mutant.edit.text.starts_with("continue") {
        return false;
    }
    let mut around = parts.source.ancestors(parts.statement.node);
    let nearest_loop = around.find(|outer| parts.grammar.loops.contains(&outer.kind()));
    nearest_loop.is_some_and(|outer| outer.kind() == "do_statement")
}

fn leaves_final_field_unset(candidate: &Candidate) -> bool {
    let source = candidate.parts.source;
    let constructor = source
        .enclosure(candidate.parts.statement.node)
        .filter(|function| function.kind() == "constructor_declaration");
    let Some(members) = constructor.and_then(|constructor| source.parent(constructor)) else {
        return false;
    };
    let returns_early =
        candidate.is_insertion() && candidate.mutant.edit.text.starts_with("return");
    let skipped = skipped_assignment(candidate);
    let final_fields = children(members)
        .into_iter()
        .filter(|member| is_field(*member) && is_final(source, *member));
    final_fields
        .flat_map(children)
        .filter(|part| {
            part.kind() == "variable_declarator" && part.child_by_field_name("value").is_none()
        })
        .any(|blank| returns_early || skipped == Some(source.field(blank, "name")))
}

fn is_final(source: &Source, declaration: Node) -> bool {
    let first = declaration.child(0);
    first
        .is_some_and(|first| first.kind() == "modifiers" && source.text_of(first).contains("final"))
}

fn is_field(node: Node) -> bool {
    matches!(node.kind(), "field_declaration" | "constant_declaration")
}

/// Whether a condition binds a pattern, or assigns a variable for only one of its outcomes.
fn informs_compiler(condition: Condition) -> bool {
    let own = |node: Node| !matches!(node.kind(), "lambda_expression" | "argument_list");
    let mut assigns = false;
    let mut branches = false;
    for node in descendants(condition.node, own) {
        match node.kind() {
            "instanceof_expression"
                if ["name", "pattern"]
                    .iter()
                    .any(|field| node.child_by_field_name(field).is_some()) =>
            {
                return true;
            }
            "assignment_expression" => assigns = true,
            "&&" | "||" => branches = true,
            _ => {}
        }
    }
    assigns && branches
}

/// `T x; if (chosen) { x = mutant; } else x = original;`
fn declaration_host(candidate: &Candidate, declarator: Node, value: Node) -> Option<Host> {
    let parts = candidate.parts;
    let statement = parts.statement.node;
    let may_be_constant = is_final(parts.source, statement)
        && descendants(value, |_| true)
            .all(|node| !matches!(node.kind(), "argument_list" | "array_access"));
    if may_be_constant || value.kind() == "array_initializer" {
        return None;
    }
    if parts.source.field(statement, "type") == "var"
        || children(statement).last() != Some(&declarator)
    {
        return same_type_host(candidate, value);
    }
    let name = parts.source.field(declarator, "name");
    let equals = parts.source.siblings_before(value).next()?;
    Some(Host {
        copied: candidate.range_of(value),
        before_copy: format!(" if ({}) {{ {name} = ", candidate.is_chosen),
        after_copy: "; } else".to_owned(),
        frame: Frame::before(
            equals.start_byte()..statement.end_byte(),
            ";",
            &format!("{name} "),
            "",
        ),
    })
}

/// The arms of `?:` promote and unbox each other, so it can hold only mutants of the original's type.
fn same_type_host(candidate: &Candidate, value: Node) -> Option<Host> {
    use Operator::{Arithmetic, Bitwise, Constant, EditString, Logical, OffByOne, Relational};
    let keeps_type = matches!(
        candidate.mutant.operator,
        Relational | Logical | Constant | Arithmetic | Bitwise | EditString | OffByOne
    );
    (keeps_type && candidate.is_inside(value)).then(|| candidate.value_host(value, ""))
}
