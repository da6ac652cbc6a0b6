//! Where a mutant's switch goes: around a whole condition, a simple statement, or the value of a declaration.

use faultloc_core::ElementKind;
use faultloc_core::mutant::Edit;
use faultloc_core::runner::Support;
use faultloc_syntax::braces::is_declaration;
use faultloc_syntax::{Node, Outline, Parts, Source};

use super::{Piece, Purpose, Spelling, fill, lines, probes};

/// Each mutant copies its host, so a larger one costs more than it is likely to tell.
const MAX_HOST_BYTES: usize = 3000;

/// The error says what can be done with the mutant instead.
pub fn switch(
    source: &Source,
    outline: &Outline,
    position: usize,
    edit: &Edit,
    purpose: Purpose,
    spelling: &Spelling,
) -> Result<Piece, Support> {
    let (Purpose::Mutant(mutant) | Purpose::Deletion(mutant)) = purpose else {
        return Err(Support::Rejected);
    };
    let parts = Parts::of(source, outline, position).ok_or(Support::Rejected)?;
    let (statement, chosen, is_go) = (
        parts.statement,
        fill(&spelling.is_chosen, mutant),
        source.language.name() == "Go",
    );
    if statement.kind == ElementKind::Head
        || !probes::is_reachable(statement.function.is_some(), statement.node)
    {
        return Err(Support::EditOnly);
    }
    let holds =
        |node: &Node| node.start_byte() <= edit.range.start && edit.range.end <= node.end_byte();
    let changed = |node: Node| {
        let code = [
            &source.text[node.start_byte()..edit.range.start],
            &edit.text,
            &source.text[edit.range.end..node.end_byte()],
        ]
        .concat();
        Some(code)
            .filter(|code| code.len() <= MAX_HOST_BYTES && !node.has_error())
            .ok_or(Support::Rejected)
    };
    // The original goes on a line of its own again, so that an error in it is not laid to the mutant.
    let own = |start: &str, code: String, rest: &str| {
        lines::added(Some(mutant), &format!("{start}\n{code}"))
            + &lines::added(None, &format!("{rest}\n"))
    };
    let piece = |node, before, after| Ok(Piece::around(node, before, after, purpose));
    let test = parts
        .conditions()
        .into_iter()
        .find(|test| test.decides && holds(&test.node))
        .map(|test| test.node);
    let value = parts.product().filter(|product| holds(&product.node));
    let is_simple = !is_declaration(statement.node)
        && statement.span.end == statement.node.end_byte()
        && statement.node.kind().ends_with("statement");
    match (test, value) {
        _ if edit.range.is_empty() => piece(
            statement.node,
            own(&format!("if ({chosen}) {{"), edit.text.clone(), " }"),
            "",
        ),
        (Some(test), _) if matches!(parts.text(test), "true" | "1") => Err(Support::Rejected),
        (Some(test), _) if is_go => piece(
            test,
            own(
                &format!("({chosen} && ("),
                changed(test)?,
                &format!(") || !{chosen} && ("),
            ),
            "))",
        ),
        (Some(test), _) => piece(
            test,
            own(&format!("({chosen} ? !!("), changed(test)?, ") : !!("),
            "))",
        ),
        _ if is_simple && holds(&statement.node) => piece(
            statement.node,
            own(
                &format!("if ({chosen}) {{"),
                changed(statement.node)?,
                " } else {",
            ),
            " }",
        ),
        // Go has no conditional expression, so the variable is given its value again.
        (_, Some(value)) if is_go => {
            let again = format!(
                "{} = {}",
                parts.text(value.target.ok_or(Support::EditOnly)?),
                changed(value.node)?
            );
            Ok(Piece::around(
                statement.node,
                String::new(),
                &own(&format!("; if {chosen} {{"), again, " }"),
                purpose,
            ))
        }
        (_, Some(value))
            if !value.node.kind().contains("initializer")
                && value.node.kind() != "argument_list" =>
        {
            piece(
                value.node,
                own(&format!("({chosen} ? ("), changed(value.node)?, ") : ("),
                "))",
            )
        }
        _ => Err(Support::EditOnly),
    }
}
