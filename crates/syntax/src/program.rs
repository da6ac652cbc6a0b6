//! From files' text to the program that is ranked.

use faultloc_core::{Element, ElementKind, FileId, Function, FunctionId, Program, SourceFile};
use rayon::prelude::*;

use crate::{Outline, Parts, Source, flaws, languages};

/// The program, and the first line of each file that its grammar could not read whole.
pub fn program(files: Vec<SourceFile>) -> (Program, Vec<(FileId, u32)>) {
    let described: Vec<_> = files
        .par_iter()
        .enumerate()
        .map(|(id, file)| describe(id as FileId, file))
        .collect();
    let (mut program, mut flawed) = (
        Program {
            files,
            ..Program::default()
        },
        Vec::new(),
    );
    for (id, found) in described.into_iter().enumerate() {
        let Some(Described {
            functions,
            elements,
            flaw,
        }) = found
        else {
            continue;
        };
        let first = program.functions.len() as FunctionId;
        program.functions.extend(functions);
        let numbered = |element: Element| Element {
            function: element.function.map(|own| first + own),
            ..element
        };
        program.elements.extend(elements.into_iter().map(numbered));
        flawed.extend(flaw.map(|line| (id as FileId, line)));
    }
    (program, flawed)
}

/// The syntax tree of one of a program's files, if it has text in a language that we know.
/// Where the extension leaves the language open, it is the one that reads the text best.
pub fn parse(file: &SourceFile) -> Option<Source<'_>> {
    let language = languages::of(&file.path)?;
    let text = file.text.as_deref()?;
    let mut best: Option<(usize, Source)> = None;
    for reading in language.readings(&file.path, text) {
        let source = Source::parse(*reading, text);
        let count = flaws(source.code()).count();
        if count == 0 {
            return Some(source);
        }
        if best.as_ref().is_none_or(|(fewest, _)| count < *fewest) {
            best = Some((count, source));
        }
    }
    Some(best.map_or_else(|| Source::parse(language, text), |(_, source)| source))
}

struct Described {
    functions: Vec<Function>,
    elements: Vec<Element>,
    flaw: Option<u32>,
}

fn describe(file: FileId, described: &SourceFile) -> Option<Described> {
    let source = parse(Some(described).filter(|file| !file.is_test)?)?;
    let outline = Outline::of(&source, false);
    let line = |row: usize| row as u32 + 1;
    let (mut functions, mut ids) = (Vec::new(), Vec::new());
    for definition in &outline.functions {
        ids.push((!definition.is_test).then_some(functions.len() as FunctionId));
        if !definition.is_test {
            functions.push(Function {
                file,
                name: definition.name.clone(),
                line: line(definition.node.start_position().row),
                end_line: line(definition.node.end_position().row),
                parameters: definition.signature.parameters.len() as u32,
                locals: 0,
            });
        }
    }
    let (mut elements, mut locals) = (Vec::new(), std::collections::HashSet::new());
    // Counted from the previous statement, so that one very long line costs no more than many short ones.
    let (mut previous, mut column) = (0, 1);
    for (position, statement) in outline.statements.iter().enumerate() {
        let (start, parts) = (
            statement.node.start_position(),
            Parts::of(&source, &outline, position),
        );
        let line_start = statement.node.start_byte() - start.column;
        if line_start > previous {
            (previous, column) = (line_start, 1);
        }
        column += source.text[previous..statement.node.start_byte()]
            .chars()
            .count() as u32;
        previous = statement.node.start_byte();
        let function = statement.function.and_then(|own| ids[own]);
        if let (Some(function), Some(parts), ElementKind::Assign) =
            (function, parts, statement.kind)
            && let Some(target) = parts.product().and_then(|product| product.target)
            && target.kind() == parts.grammar.variable
            && locals.insert((function, parts.text(target)))
        {
            functions[function as usize].locals += 1;
        }
        let breaks = source.text[statement.node.start_byte()..statement.span.end]
            .trim_end()
            .matches('\n')
            .count();
        elements.push(Element {
            file,
            function,
            line: line(start.row),
            end_line: line(start.row + breaks),
            column,
            kind: statement.kind,
            size: parts.map_or(0, |parts| parts.nodes().len().saturating_sub(1) as u32),
        });
    }
    let flaw = flaws(source.code()).next();
    Some(Described {
        functions,
        elements,
        flaw: flaw.map(|node| line(node.start_position().row)),
    })
}
