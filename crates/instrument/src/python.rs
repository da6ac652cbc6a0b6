//! Python's part of a plan. Conditions and values are wrapped here, in the text. Statements get their probes inside
//! the interpreter, by line, since Python's text has no room before a compound statement.

use faultloc_core::site::{Condition, Observed, Role, Site, SiteId};
use faultloc_core::{ElementId, ElementKind, FileId, FunctionId, Program};
use faultloc_syntax::{Outline, Parts};

use crate::{Splices, Table};

pub struct Watched {
    pub text: String,
    /// For each function's head, the site and the name of each parameter.
    pub arguments: Vec<(SiteId, Vec<(SiteId, String)>)>,
}

/// A file in which the conditions and values of `functions` are sites. Every line keeps its number.
pub fn watch(
    program: &Program,
    file: FileId,
    functions: &[FunctionId],
    table: &mut Table,
) -> Option<Watched> {
    let source = faultloc_syntax::parse(program.file(file))?;
    let outline = Outline::of(&source, false);
    let (mut splices, mut arguments) = (Splices::default(), Vec::new());
    for (position, element) in program.elements_of(file).enumerate() {
        if !program
            .element(element)
            .function
            .is_some_and(|function| functions.contains(&function))
        {
            continue;
        }
        let parts = Parts::of(&source, &outline, position)?;
        if parts.statement.kind == ElementKind::Head {
            let signature = &outline.functions[parts.statement.function?].signature;
            let names = signature.parameters.iter().map(|name| parts.text(*name));
            let sites = names.map(|name| {
                (
                    table.add(value(element, Role::Argument, name)),
                    name.to_owned(),
                )
            });
            arguments.push((element, sites.collect()));
            continue;
        }
        // The inner assignment of `a = b = 1` is no expression.
        if let Some(product) = parts
            .product()
            .filter(|product| product.node.kind() != "assignment")
        {
            let site = table.add(value(
                element,
                product.role,
                product.target.map_or("", |target| parts.text(target)),
            ));
            splices.wrap(
                product.node.byte_range(),
                format!(" _faultloc_value({site}, ("),
                "))",
            );
        }
        for found in parts.conditions() {
            let text = parts.text(found.node).to_owned();
            let site = table.add(Site::Condition(Condition {
                element,
                text,
                decides: found.decides,
                atomic: found.atomic,
            }));
            splices.wrap(
                found.node.byte_range(),
                format!(" _faultloc_condition({site}, ("),
                "))",
            );
        }
    }
    Some(Watched {
        text: splices.apply(source.text),
        arguments,
    })
}

/// The site of the step that starts on each line of a test file.
pub fn steps(program: &Program, file: FileId, table: &mut Table) -> Vec<(u32, SiteId)> {
    let Some(source) = faultloc_syntax::parse(program.file(file)) else {
        return Vec::new();
    };
    let numbered = |step: &faultloc_syntax::outline::Step| {
        let line = step.node.start_position().row as u32 + 1;
        (
            line,
            table.add(Site::Step {
                file,
                line,
                check: step.check,
            }),
        )
    };
    Outline::of(&source, true)
        .steps
        .iter()
        .map(numbered)
        .collect()
}

fn value(element: ElementId, role: Role, name: &str) -> Site {
    Site::Value(Observed {
        element,
        role,
        name: name.to_owned(),
    })
}
