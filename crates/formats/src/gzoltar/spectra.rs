//! The list of a matrix's columns.

use std::path::Path;

use faultloc_core::program::MAX_ELEMENTS;
use faultloc_core::{Element, ElementId, Function, FunctionId, Program, SourceFile};
use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;

use crate::lines::{self, ReadError};

/// What stands before the line number in an element's name.
struct Owner {
    path: String,
    function: Option<Function>,
}

/// The program, and the element of each column.
pub fn read(path: &Path) -> Result<(Program, Vec<ElementId>), ReadError> {
    let mut owners: Vec<Owner> = Vec::new();
    let mut known: FxHashMap<String, usize> = FxHashMap::default();
    let mut columns: Vec<(usize, u32)> = Vec::new();
    lines::each(path, |text| {
        let text = String::from_utf8_lossy(text);
        let text = text.trim_matches('"');
        if columns.is_empty() && text.eq_ignore_ascii_case("name") {
            return Ok(());
        }
        if columns.len() == MAX_ELEMENTS {
            return Err(format!(
                "there are more elements than the limit of {MAX_ELEMENTS}"
            ));
        }
        let malformed = || {
            format!(
                "expected package$Class#method():line or package.Class#line but found {}",
                lines::excerpt(text)
            )
        };
        let (name, line) = text.rsplit_once([':', '#']).ok_or_else(malformed)?;
        let line = line.parse().map_err(|_| malformed())?;
        if !known.contains_key(name) {
            known.insert(name.to_owned(), owners.len());
            owners.push(owner(name).ok_or_else(malformed)?);
        }
        columns.push((known[name], line));
        Ok(())
    })?;
    if columns.is_empty() {
        return Err(ReadError::new(
            path,
            "it lists no elements; check which classes GZoltar was told to measure",
        ));
    }
    Ok(arrange(&owners, &columns))
}

/// Reads `a.b$Outer$Inner#method(int)`, or `a.b.Outer$Inner` in the older layout. For other languages we write a file's
/// name in place of the class.
fn owner(name: &str) -> Option<Owner> {
    let (class, method) = name
        .split_once('#')
        .map_or((name, None), |(class, method)| (class, Some(method)));
    let start = match method {
        Some(_) => class.find('$').map(|dollar| dollar + 1)?,
        None => class.rfind('.').map_or(0, |dot| dot + 1),
    };
    let (package, class) = (&class[..start.saturating_sub(1)], &class[start..]);
    // Anonymous classes are numbered, and have no name in the source.
    let is_named =
        |part: &&str| !class.contains('.') && part.starts_with(|c: char| !c.is_numeric());
    let mut names: Vec<&str> = class.split('$').filter(is_named).collect();
    let file = if class.contains('.') {
        class.to_owned()
    } else {
        format!("{}.java", names.first()?)
    };
    let decoded = |parts: Vec<&str>, joint| {
        percent_decode_str(&parts.join(joint))
            .decode_utf8_lossy()
            .into_owned()
    };
    let path = decoded(
        package
            .split('.')
            .filter(|folder| !folder.is_empty())
            .chain([&*file])
            .collect(),
        "/",
    );
    let Some(method) = method else {
        return Some(Owner {
            path,
            function: None,
        });
    };
    let (method, parameters) = method.strip_suffix(')')?.split_once('(')?;
    names.push(match method.strip_prefix("lambda$") {
        Some(enclosing) => enclosing.split('$').next()?,
        None if method == class => names.last()?,
        None => method,
    });
    let parameters = parameters.split_terminator(',').count() as u32;
    Some(Owner {
        path,
        function: Some(Function {
            name: decoded(names, "."),
            parameters,
            ..Function::default()
        }),
    })
}

/// Sorts the columns by file and line. Overloads of a method share a name, but are different functions.
fn arrange(owners: &[Owner], columns: &[(usize, u32)]) -> (Program, Vec<ElementId>) {
    let mut paths: Vec<&str> = owners.iter().map(|owner| owner.path.as_str()).collect();
    paths.sort_unstable();
    paths.dedup();
    let files: Vec<u32> = owners
        .iter()
        .map(|owner| paths.partition_point(|&path| *path < *owner.path) as u32)
        .collect();
    let mut order: Vec<usize> = (0..columns.len()).collect();
    order.sort_by_key(|&column| (files[columns[column].0], columns[column].1));

    let sources = paths.iter().map(|&path| SourceFile {
        path: path.to_owned(),
        ..SourceFile::default()
    });
    let mut program = Program {
        files: sources.collect(),
        ..Program::default()
    };
    let mut functions: Vec<Option<FunctionId>> = vec![None; owners.len()];
    let mut ids = vec![0; columns.len()];
    for column in order {
        let (owner, line) = columns[column];
        let file = files[owner];
        if let Some(function) = &owners[owner].function {
            let id = *functions[owner].get_or_insert_with(|| {
                program.functions.push(Function {
                    file,
                    line,
                    ..function.clone()
                });
                program.functions.len() as FunctionId - 1
            });
            program.functions[id as usize].end_line = line;
        }
        ids[column] = program.elements.len() as ElementId;
        let function = functions[owner];
        program.elements.push(Element {
            file,
            function,
            line,
            end_line: line,
            column: 1,
            ..Element::default()
        });
    }
    (program, ids)
}
