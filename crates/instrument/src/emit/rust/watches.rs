//! The calls that report a watched function's conditions and values.

use faultloc_core::site::{Observed, Role, Site};
use faultloc_core::{ElementId, ElementKind};
use faultloc_syntax::languages::rust::bindings;
use faultloc_syntax::languages::rust::position::{consumer, diverges, has_semicolon, is_compound};
use faultloc_syntax::parts::Condition;
use faultloc_syntax::{Node, Parts, descendants};

use super::probe_at;
use super::probes::{at_start, with_attributes};
use crate::Table;
use crate::emit::condition_site;
use crate::piece::{Piece, Purpose};

struct Watcher<'t, 'a> {
    parts: Parts<'t>,
    element: ElementId,
    probe: &'static str,
    table: &'a mut Table,
    pieces: Vec<Piece>,
}

pub fn of(parts: Parts, element: ElementId, table: &mut Table) -> Vec<Piece> {
    let node = parts.statement.node;
    let is_head = parts.statement.kind == ElementKind::Head;
    // A macro's repetition may stand for any number of statements.
    if (node.kind().ends_with("_item") && !is_head)
        || parts.source.text[parts.statement.span.clone()].contains("$(")
    {
        return Vec::new();
    }
    let probe = probe_at(
        parts.source,
        node.child_by_field_name("body").unwrap_or(node),
    );
    let mut watcher = Watcher {
        parts,
        element,
        probe,
        table,
        pieces: Vec::new(),
    };
    if is_head {
        watcher.arguments();
    } else {
        watcher.product();
        watcher.conditions();
        for node in parts.nodes() {
            watcher.pattern_test(node);
        }
    }
    watcher.pieces
}

impl Watcher<'_, '_> {
    fn value_site(&mut self, role: Role, name: &str) -> u32 {
        self.table.add(Site::Value(Observed {
            element: self.element,
            role,
            name: name.to_owned(),
        }))
    }

    fn condition_site(&mut self, condition: Condition) -> u32 {
        condition_site(self.table, self.parts, self.element, condition)
    }

    fn reading(&mut self, role: Role, place: Node) -> String {
        let name = self.parts.text(place);
        let site = self.value_site(role, name);
        format!("{}::value({site}, &{name});", self.probe)
    }

    fn arguments(&mut self) {
        let Some(function) = self.parts.statement.function else {
            return;
        };
        let signature = &self.parts.outline.functions[function].signature;
        let readings: String = signature
            .parameters
            .iter()
            .map(|name| self.reading(Role::Argument, *name))
            .collect();
        // With the closing brace it is wider than any statement, so it comes between the head's probe and theirs.
        let start = at_start(signature.body, Purpose::Watch, String::new())
            .range
            .end;
        self.pieces.push(Piece::new(
            Purpose::Watch,
            start..signature.body.end_byte(),
            readings,
            "",
        ));
    }

    fn product(&mut self) {
        let statement = self.parts.statement.node;
        let Some(product) = self.parts.product() else {
            return;
        };
        let places = match product
            .target
            .filter(|_| self.parts.statement.kind == ElementKind::Assign)
        {
            Some(pattern) if statement.kind() == "let_declaration" => {
                bindings(self.parts.source, pattern)
            }
            Some(place) if has_semicolon(statement) && self.is_plain(place) => vec![place],
            _ => Vec::new(),
        };
        if !places.is_empty() {
            let conditions = with_attributes(self.parts.source, statement).1;
            let readings = places
                .into_iter()
                .map(|place| format!(" {conditions}{}", self.reading(Role::Assigned, place)));
            let readings: String = readings.collect();
            return self.pieces.push(Piece::new(
                Purpose::Watch,
                statement.byte_range(),
                "",
                readings,
            ));
        }
        let value = product.node;
        let has_no_value = is_compound(value)
            || diverges(self.parts.source, value)
            || value.kind() == "closure_expression";
        // A borrowed temporary would not outlive our call.
        let may_extend = descendants(value, |inner| inner.kind() != "arguments")
            .any(|inner| inner.kind() == "reference_expression");
        let taker = consumer(self.parts.source, value);
        let is_result = taker
            .is_some_and(|taker| matches!(taker.kind(), "function_item" | "return_expression"));
        if has_no_value || statement.kind() == "let_declaration" || (may_extend && !is_result) {
            return;
        }
        let target = product
            .target
            .or_else(|| taker?.child_by_field_name("pattern"));
        let name = target
            .map_or("", |target| self.parts.text(target))
            .lines()
            .next()
            .unwrap_or_default();
        let site = self.value_site(
            if is_result {
                Role::Result
            } else {
                Role::Assigned
            },
            name,
        );
        self.pieces.push(Piece::new(
            Purpose::Watch,
            value.byte_range(),
            format!("{}::result({site}, ", self.probe),
            ")",
        ));
    }

    /// Whether a place can be named again without running anything, a `Deref` aside.
    fn is_plain(&self, place: Node) -> bool {
        let text = self.parts.text(place);
        text != "_"
            && text
                .chars()
                .all(|letter| letter.is_alphanumeric() || "_.".contains(letter))
    }

    fn conditions(&mut self) {
        for condition in self.parts.conditions() {
            let site = self.condition_site(condition);
            let before = format!("{}::condition({site}, ", self.probe);
            self.pieces.push(Piece::new(
                Purpose::Watch,
                condition.node.byte_range(),
                before,
                ")",
            ));
        }
    }

    /// The outcome of an `if let` is told by the branch that it takes.
    fn pattern_test(&mut self, node: Node) -> Option<()> {
        let test = node
            .child_by_field_name("condition")
            .filter(|test| test.kind().starts_with("let_"))?;
        let consequence = node.child_by_field_name("consequence")?;
        let site = self.condition_site(Condition {
            node: test,
            decides: true,
            atomic: test.kind() == "let_condition",
        });
        let probe = self.probe;
        let call = |outcome: bool| format!("{probe}::matched({site}, {outcome});");
        self.pieces
            .push(at_start(consequence, Purpose::Watch, call(true)));
        self.pieces
            .push(match node.child_by_field_name("alternative") {
                Some(clause) => {
                    let range = clause.start_byte() + "else".len()..clause.end_byte();
                    Piece::new(Purpose::Watch, range, format!(" {{ {}", call(false)), " }")
                }
                None => Piece::new(
                    Purpose::Watch,
                    consequence.byte_range(),
                    "",
                    format!(" else {{ {} }}", call(false)),
                ),
            });
        Some(())
    }
}
