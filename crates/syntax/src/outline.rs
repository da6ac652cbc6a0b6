//! The functions, statements and test steps of one file, in source order.

use std::ops::Range;

use faultloc_core::ElementKind;

use crate::{Node, Source};

#[derive(Default)]
pub struct Outline<'t> {
    pub functions: Vec<Definition<'t>>,
    /// The file's elements, in the order of their ids.
    pub statements: Vec<Statement<'t>>,
    pub steps: Vec<Step<'t>>,
}

/// A function as its language describes it.
pub struct Signature<'t> {
    pub name: String,
    /// The plain names that the parameters bind, without the receiver.
    pub parameters: Vec<Node<'t>>,
    pub body: Node<'t>,
}

pub struct Definition<'t> {
    pub node: Node<'t>,
    /// Qualified inside the file.
    pub name: String,
    pub signature: Signature<'t>,
    /// The function around it, as a position in the outline.
    pub parent: Option<usize>,
    pub is_test: bool,
}

#[derive(Clone)]
pub struct Statement<'t> {
    pub node: Node<'t>,
    pub kind: ElementKind,
    /// All of a simple statement, or the head of a compound one.
    pub span: Range<usize>,
    /// The innermost function around it, as a position in the outline. A head belongs to its own function.
    pub function: Option<usize>,
}

/// A statement of test code.
#[derive(Clone, Copy)]
pub struct Step<'t> {
    pub node: Node<'t>,
    /// It asserts something.
    pub check: bool,
}

impl<'t> Statement<'t> {
    pub fn simple(node: Node<'t>, kind: ElementKind) -> Self {
        Self::compound(node, kind, node.end_byte())
    }

    pub fn compound(node: Node<'t>, kind: ElementKind, head_end: usize) -> Self {
        Self {
            node,
            kind,
            span: node.start_byte()..head_end,
            function: None,
        }
    }
}

/// What the nodes around the current one make of it.
#[derive(Clone, Default)]
struct Context {
    end: usize,
    prefix: String,
    function: Option<usize>,
    is_test: bool,
}

impl<'t> Outline<'t> {
    /// With `is_test`, the whole file is test code.
    pub fn of(source: &'t Source, is_test: bool) -> Self {
        let language = source.language;
        let mut outline = Self::default();
        let mut around = vec![Context {
            end: usize::MAX,
            is_test,
            ..Context::default()
        }];
        for node in crate::descendants(source.code(), |_| true)
            .filter(|node| node.is_named() && !node.is_extra())
        {
            while around
                .pop_if(|context| context.end <= node.start_byte())
                .is_some()
            {}
            let outer = around.last().expect("the file's own context never ends");
            let starts_test = !outer.is_test && language.is_test_code(source, node);
            let signature = language.function(source, node);
            let name = signature
                .as_ref()
                .map(|found| found.name.clone())
                .or_else(|| language.scope(source, node));
            if starts_test || name.is_some() {
                let mut inner = Context {
                    end: node.end_byte(),
                    is_test: outer.is_test || starts_test,
                    ..outer.clone()
                };
                if let Some(name) = name {
                    let name = format!("{}{name}", outer.prefix);
                    inner.prefix = format!("{name}{}", language.separator());
                    if let Some(signature) = signature {
                        let (parent, is_test) = (
                            inner.function.replace(outline.functions.len()),
                            inner.is_test,
                        );
                        outline.functions.push(Definition {
                            node,
                            name,
                            signature,
                            parent,
                            is_test,
                        });
                    }
                }
                around.push(inner);
            }
            let Context {
                function, is_test, ..
            } = around[around.len() - 1];
            if !is_test {
                outline.statements.extend(
                    language
                        .statement(source, node)
                        .map(|found| Statement { function, ..found }),
                );
            } else if function.is_some() {
                outline.steps.extend(language.step(source, node));
            }
        }
        outline
    }

    pub fn is_statement(&self, node: Node) -> bool {
        let first = self
            .statements
            .partition_point(|statement| statement.node.start_byte() < node.start_byte());
        let same_start = |statement: &&Statement| statement.node.start_byte() == node.start_byte();
        self.statements[first..]
            .iter()
            .take_while(same_start)
            .any(|statement| statement.node == node)
    }
}
