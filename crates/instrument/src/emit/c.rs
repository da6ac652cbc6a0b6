//! C and C++.
//!
//! A macro may stand for any number of statements, and `#if` may cut through one. So we put no
//! braces around a statement. Where `hit;` is not safe, the probe is `if (hit, 0) {} else`, which
//! leaves the statement in its place whatever comes before and after it.

mod scopes;

use std::ops::Range;

use faultloc_core::ElementKind;
use faultloc_syntax::languages::c::is_macro_name;
use faultloc_syntax::languages::c::preprocessor::{Predecessor, Preprocessing};
use faultloc_syntax::parts::Condition;
use faultloc_syntax::{Node, Parts, Source, children};

use self::scopes::Scopes;
use super::braces::{
    BracesEmitter, Brackets, Candidate, Frame, Hit, Host, Probe, body_of_head, is_test_of_do,
};
use crate::piece::{Piece, Purpose};

pub struct C<'a> {
    scopes: Scopes<'a>,
    dialect: Dialect,
    preprocessing: Preprocessing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    C,
    Cpp,
}

impl<'a> C<'a> {
    pub fn new(source: &'a Source, dialect: Dialect) -> Self {
        Self {
            scopes: Scopes::new(source),
            dialect,
            preprocessing: Preprocessing::of(source.text),
        }
    }

    fn predecessor(&self, parts: Parts) -> Predecessor {
        self.preprocessing
            .predecessor(parts.statement.node.start_byte())
    }

    /// Whether a statement is one of a block's, however the preprocessor's conditions come out.
    fn is_in_block(&self, parts: Parts) -> bool {
        let mut around = parts.source.ancestors(parts.statement.node);
        let holder =
            around.find(|outer| !matches!(outer.kind(), "labeled_statement" | "case_statement"));
        holder.is_some_and(|holder| holder.kind() == "compound_statement")
            && self.predecessor(parts) == Predecessor::Boundary
    }

    /// The probe as a statement that a declaration may follow. In C89 that must be a declaration too.
    fn as_declaration(&self, hit: &Hit) -> String {
        match self.dialect {
            Dialect::C => format!(
                "char faultloc_at_{} __attribute__((unused)) = ({}, 0);",
                hit.position, hit.call
            ),
            Dialect::Cpp => format!("{};", hit.call),
        }
    }

    fn probe_head(&self, body: Node, hit: &Hit) -> Probe {
        let first = children(body).first().map_or("", Node::kind);
        if first.ends_with("_statement") || first.is_empty() {
            return hit.at_start_of(body);
        }
        hit.after_token(
            body.start_byte() + 1,
            format!(" {}", self.as_declaration(hit)),
        )
    }

    fn probe_declaration(&self, parts: Parts, hit: &Hit) -> Probe {
        let node = parts.statement.node;
        let probe = self.as_declaration(hit);
        if self.predecessor(parts) == Predecessor::Boundary {
            hit.around(node.byte_range(), format!("{probe} "), "")
        } else if self.preprocessing.has_directive_in(&node.byte_range()) || node.has_error() {
            Probe::Unsafe
        } else {
            // What precedes it may be a part of it, such as a macro for `static`.
            hit.after_token(node.end_byte(), format!(" {probe}"))
        }
    }

    /// Whether nothing in a statement's head may be changed or watched.
    fn is_fixed(&self, parts: Parts) -> bool {
        let node = parts.statement.node;
        let is_constant = |word: Node| {
            matches!(
                parts.text(word),
                "static" | "constexpr" | "constinit" | "consteval"
            )
        };
        !runs(parts)
            || self.preprocessing.has_directive_in(&parts.statement.span)
            || self.predecessor(parts) == Predecessor::Pragma
            || node.children(&mut node.walk()).any(is_constant)
    }

    /// Whether a function uses a name only under an `#if` that the byte at `at` is not under.
    fn is_only_in_other_branches(
        &self,
        source: &Source,
        name: &str,
        at: usize,
        function: &Range<usize>,
    ) -> bool {
        if !self.preprocessing.has_directive_in(function) {
            return false;
        }
        let mut uses = source.text[function.clone()].match_indices(name).peekable();
        uses.peek().is_some()
            && !uses.any(|(start, _)| {
                self.preprocessing
                    .is_compiled_with(function.start + start, at)
            })
    }

    fn insertion_host(&self, candidate: &Candidate) -> Host {
        let mut host = candidate.insertion_host();
        if self.dialect == Dialect::C && candidate.parts.is_declaration() {
            // In C89 only a declaration may precede a declaration.
            let name = format!("faultloc_before_{}", host.frame.start);
            host.frame.lead = format!("char {name} __attribute__((unused)) = __extension__ ({{ ");
            host.frame.before = "0; }); ".to_owned();
        }
        host
    }

    fn statement_host(&self, candidate: &Candidate, statement: Node) -> Option<Host> {
        let parts = candidate.parts;
        let range = candidate.range_of(statement);
        // With no semicolon it is a macro that may be the head of a loop.
        let is_whole = parts.source.text[range.clone()].ends_with(';') && !statement.has_error();
        if !is_whole || self.preprocessing.has_directive_in(&range) || gives_value_of_block(parts) {
            return None;
        }
        let mut host = candidate.statement_host(statement);
        if !is_macro_call(parts, statement) {
            host.frame = Frame::before(range, "", "", "");
        } else if self.is_in_block(parts) {
            // The macro may declare something, whose scope must not end early.
            let label = format!("faultloc_after_{}", range.start);
            host.after_copy = format!(" goto {label}; }}");
            host.frame = Frame::before(range, "", "", &format!(" {label}:;"));
        } else if parts.is_in_list() {
            return None;
        } else {
            host.frame = Frame::before(range, "", "", "");
        }
        Some(host)
    }
}

impl BracesEmitter for C<'_> {
    fn probe(&self, parts: Parts, hit: &Hit) -> Probe {
        let node = parts.statement.node;
        let head_body = body_of_head(parts);
        if head_body.is_none() && !runs(parts) {
            return Probe::Impossible;
        }
        if let Some(result) = sole_constexpr_result(parts) {
            return hit.around(result.byte_range(), format!(" {}, ", hit.call), "");
        }
        if let Some(body) = head_body {
            return self.probe_head(body, hit);
        }
        if is_test_of_do(parts) {
            return hit.after_token(node.start_byte() + 1, format!("{}, ", hit.call));
        }
        if first_word(parts, node) == "else" {
            return Probe::Unsafe;
        }
        if parts.is_declaration() {
            return self.probe_declaration(parts, hit);
        }
        if self.is_in_block(parts) {
            return hit.before(node.byte_range());
        }
        if self.predecessor(parts) == Predecessor::Pragma
            && parts.statement.kind == ElementKind::Loop
        {
            let block = node
                .child_by_field_name("body")
                .filter(|body| body.kind() == "compound_statement");
            return block.map_or(Probe::Unsafe, |block| self.probe_head(block, hit));
        }
        // After a macro with no semicolon, another may declare an object whose scope we would end.
        if self.dialect == Dialect::Cpp && parts.is_in_list() && is_macro_call(parts, node) {
            return Probe::Unsafe;
        }
        hit.around(
            node.byte_range(),
            format!("if ({}, 0) {{}} else ", hit.call),
            "",
        )
    }

    fn watch(&self, parts: Parts, condition: Condition) -> Option<Brackets> {
        // Brackets around a macro would bind an `||` in it more tightly.
        let may_rebind = !condition.decides && is_macro_call(parts, condition.node);
        (!self.is_fixed(parts) && !may_rebind && !is_also_value(parts, condition.node))
            .then(Brackets::default)
    }

    fn host(&self, candidate: &Candidate) -> Option<Host> {
        let parts = candidate.parts;
        if self.is_fixed(parts) || first_word(parts, parts.statement.node) == "else" {
            return None;
        }
        if candidate.is_insertion() {
            return self
                .is_in_block(parts)
                .then(|| self.insertion_host(candidate));
        }
        if let Some(test) = candidate
            .test()
            .filter(|test| !is_also_value(parts, *test) && !test.has_error())
        {
            return Some(candidate.test_host(test));
        }
        if let Some(result) =
            sole_constexpr_result(parts).filter(|result| candidate.is_inside(*result))
        {
            return Some(candidate.value_host(result, &cast_to_type_of(parts, result)?));
        }
        if let Some(statement) = candidate.simple_statement() {
            return self.statement_host(candidate, statement);
        }
        let (declarator, value) = candidate.declarator()?;
        if self.preprocessing.has_directive_in(&value.byte_range())
            || parts.statement.node.has_error()
        {
            return None;
        }
        Some(candidate.value_host(value, &cast_for_initializer(parts, declarator, value)?))
    }

    /// gcc reports an unknown name once in a function, so each further use would cost a build.
    /// An unknown function is left to the linker, whose errors have no place at all.
    fn is_invalid(&self, candidate: &Candidate, host: &Host) -> bool {
        let parts = candidate.parts;
        let Some(function) = parts.statement.function else {
            return false;
        };
        let function = parts.outline.functions[function].node.byte_range();
        let original = &parts.source.text[host.copied.clone()];
        let at = host.copied.start;
        let is_new = |word: &&str| {
            word.starts_with(|first: char| !first.is_ascii_digit())
                && !matches!(*word, "return" | "break" | "continue" | "true" | "false")
                && !words(original).any(|known| known == *word)
        };
        words(&candidate.mutant.edit.text)
            .filter(is_new)
            .any(|name| {
                self.scopes.is_out_of_scope(name, at, &function)
                    || self.is_only_in_other_branches(parts.source, name, at, &function)
            })
    }

    fn line_directives(&self) -> Vec<Piece> {
        let directives = self.preprocessing.line_directives.iter();
        directives
            .map(|range| Piece::new(Purpose::Setup, range.clone(), "/* ", " */"))
            .collect()
    }
}

/// Whether a statement is in the body of a function.
fn runs(parts: Parts) -> bool {
    let node = parts.statement.node;
    match parts.source.enclosure(node) {
        Some(enclosure) => enclosure.kind() != "field_declaration_list",
        // A macro has hidden the function's head from the grammar. The compiler will say if there is none.
        None => {
            let is_at_top = parts.source.parent(node).is_none_or(|parent| {
                matches!(parent.kind(), "translation_unit" | "declaration_list")
            });
            !is_at_top && !parts.is_declaration()
        }
    }
}

/// For a statement or the head of a `constexpr` function that is one `return`, the result.
/// C++11 allows nothing else in such a function, so its probes and switches go into the result.
fn sole_constexpr_result<'a>(parts: Parts<'a>) -> Option<Node<'a>> {
    let function = &parts.outline.functions[parts.statement.function?];
    let body = function.signature.body;
    let is_own = body_of_head(parts).is_some()
        || (parts.statement.kind == ElementKind::Return
            && parts.source.parent(parts.statement.node) == Some(body));
    if !is_own {
        return None;
    }
    // A macro for the keyword may be outside the node, so the head is taken from the start of its line.
    let text = parts.source.text;
    let before_node = text[..function.node.start_byte()].rfind(['\n', ';', '{', '}']);
    let head = &text[before_node.map_or(0, |at| at + 1)..body.start_byte()];
    if !head.to_lowercase().contains("constexpr") {
        return None;
    }
    let mut statements = children(body);
    statements.retain(|inner| {
        !matches!(
            inner.kind(),
            "static_assert_declaration"
                | "alias_declaration"
                | "using_declaration"
                | "type_definition"
        )
    });
    let [only] = statements[..] else {
        return None;
    };
    let result = children(only)
        .pop()
        .filter(|_| only.kind() == "return_statement")?;
    (result.kind() != "initializer_list").then_some(result)
}

/// The cast that keeps a mutant's type from converting the original, as the arms of `?:` convert each other.
fn cast_for_initializer(parts: Parts, declarator: Node, value: Node) -> Option<String> {
    if matches!(
        value.kind(),
        "initializer_list" | "argument_list" | "lambda_expression"
    ) {
        return None;
    }
    let mut name = declarator.child_by_field_name("declarator")?;
    while name.kind() == "pointer_declarator" {
        name = name.child_by_field_name("declarator")?;
    }
    let declared_type = parts.source.field(parts.statement.node, "type");
    match name.kind() {
        "identifier" if !declared_type.contains("auto") => {
            Some(format!("(__typeof__({}))", parts.text(name)))
        }
        "identifier" if declared_type == "auto" => Some(format!(
            "static_cast<__typeof__({})>",
            on_one_line(parts, value)?
        )),
        "reference_declarator" => cast_to_type_of(parts, value),
        _ => None,
    }
}

/// A C++ cast to an expression's type, which also keeps an lvalue one.
fn cast_to_type_of(parts: Parts, value: Node) -> Option<String> {
    Some(format!(
        "static_cast<decltype(({}))>",
        on_one_line(parts, value)?
    ))
}

fn on_one_line(parts: Parts, node: Node) -> Option<String> {
    let text = parts.text(node);
    (!text.contains("//")).then(|| text.replace(['\r', '\n'], " "))
}

/// Whether a condition is the `test` in `test ?: other`, which is also the result.
fn is_also_value(parts: Parts, condition: Node) -> bool {
    let parent = parts.source.parent(condition);
    parent.is_some_and(|choice| {
        choice.kind() == "conditional_expression"
            && choice.child_by_field_name("consequence").is_none()
    })
}

/// Whether a statement is the last of `({ ... })`.
fn gives_value_of_block(parts: Parts) -> bool {
    let node = parts.statement.node;
    let is_last = parts
        .source
        .siblings_after(node)
        .next()
        .is_some_and(|next| next.kind() == "}");
    is_last
        && parts
            .source
            .ancestors(node)
            .nth(1)
            .is_some_and(|outer| outer.kind() == "parenthesized_expression")
}

/// Whether a statement or an expression is nothing but the use of a macro.
fn is_macro_call(parts: Parts, node: Node) -> bool {
    let expression = match node.kind() {
        "expression_statement" => node.named_child(0).unwrap_or(node),
        _ => node,
    };
    matches!(expression.kind(), "identifier" | "call_expression")
        && is_macro_name(first_word(parts, expression))
}

fn first_word<'a>(parts: Parts<'a>, node: Node) -> &'a str {
    words(parts.text(node)).next().unwrap_or_default()
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}
