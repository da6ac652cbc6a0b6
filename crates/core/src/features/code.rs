//! What a statement and its function look like. The more it computes, the more there is to get wrong.

use super::{Basis, Feature, Table};
use crate::{ElementId, ElementKind, Function};

pub fn fill(basis: &Basis, table: &mut Table) {
    let program = &basis.run.program;
    let scaled = |count: u32, top: f64| (f64::from(count).ln_1p() / top.ln()).min(1.0);
    let function = |id: ElementId| {
        program
            .element(id)
            .function
            .map(|function| program.function(function))
    };
    table.set_each(Feature::Size, |id, _| {
        scaled(program.element(id).size, 30.0)
    });
    table.set_each(Feature::Inert, |id, _| {
        let element = program.element(id);
        let computes_nothing = matches!(
            element.kind,
            ElementKind::Head | ElementKind::Declaration | ElementKind::Jump
        );
        // Imported coverage may name no functions at all.
        f64::from(computes_nothing || (element.function.is_none() && !program.functions.is_empty()))
    });
    table.set_each(Feature::Decides, |id, _| {
        f64::from(matches!(
            program.element(id).kind,
            ElementKind::Branch | ElementKind::Loop
        ))
    });
    type Measure = fn(&Function) -> u32;
    let measures: [(Feature, Measure, f64); 3] = [
        (Feature::Parameters, |function| function.parameters, 10.0),
        (Feature::Locals, |function| function.locals, 30.0),
        (
            Feature::Length,
            |function| function.end_line - function.line + 1,
            300.0,
        ),
    ];
    for (feature, measure, top) in measures {
        table.set_each(feature, |id, _| {
            function(id).map_or(0.0, |function| scaled(measure(function), top))
        });
    }
}
