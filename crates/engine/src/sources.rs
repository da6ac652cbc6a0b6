//! Reading a project's code into the program that is ranked.

use faultloc_core::program::MAX_ELEMENTS;
use faultloc_core::text::count;
use faultloc_core::{FileId, Program, SourceFile, Warning, WarningKind};
use faultloc_syntax::languages;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::project::Project;
use crate::selection::{Selection, read_source};
use crate::test_code;

#[derive(Default)]
pub(crate) struct Sources {
    pub program: Program,
    pub warnings: Vec<Warning>,
    /// The files that their grammar could not read whole.
    pub unparsed: Vec<FileId>,
}

impl Sources {
    /// Makes these files test code, unless the user has asked to rank them.
    pub(crate) fn mark_test_files(&mut self, paths: &[String], selection: &Selection) {
        let mut marked = Vec::new();
        for path in paths.iter().filter(|path| !selection.wants_test(path)) {
            let file = self.program.file_named(path);
            marked.extend(file.filter(|&file| !self.program.file(file).is_test));
        }
        if marked.is_empty() {
            return;
        }
        let mut files = self.program.files.clone();
        for &file in &marked {
            let file = &mut files[file as usize];
            tracing::info!(
                "{} is test code, as only tests are built from it",
                file.path
            );
            file.is_test = true;
        }
        self.program = faultloc_syntax::program(files).0;
        self.unparsed.retain(|file| !marked.contains(file));
    }
}

/// The program with those of these files that it lacks and that the user has not left out, if there is code in any.
/// They come last, so that all it has keeps its ids.
pub(crate) fn extended(
    program: &Program,
    paths: &[String],
    project: &Project,
    selection: &Selection,
) -> Option<Program> {
    let mut added = Vec::new();
    for path in paths {
        // These are tools' settings and caches.
        let is_hidden = path.split('/').any(|part| part.starts_with('.'));
        if !is_hidden
            && program.file_named(path).is_none()
            && selection.wants(path)
            && let Some(language) = languages::of(path)
            && let Ok(text) = read_source(&project.root().join(path))
        {
            added.push(SourceFile {
                path: path.clone(),
                text: Some(text),
                is_test: language.is_test_file(path),
            });
        }
    }
    if added.iter().all(|file| file.is_test) {
        return None;
    }
    let (extended, _) = faultloc_syntax::program([program.files.clone(), added].concat());
    (extended.elements.len() <= MAX_ELEMENTS).then_some(extended)
}

/// Test files are kept for their assertions, and have no elements.
pub(crate) fn read(project: &Project, selection: &Selection) -> Result<Sources> {
    let root = project.root();
    let (paths, mut warnings) = selection.walk(root, &project.invocation.cancel);
    let read_file = |path: String| {
        let language = languages::of(&path).filter(|language| project.measures(*language))?;
        let is_test = language.is_test_file(&path);
        if !is_test && !selection.wants(&path) {
            return None;
        }
        Some(match read_source(&root.join(&path)) {
            Ok(text) => Ok(SourceFile {
                path,
                text: Some(text),
                is_test,
            }),
            Err(error) => Err(format!("{path} is left out: {error}")),
        })
    };
    let results: Vec<_> = paths.into_par_iter().filter_map(read_file).collect();
    let mut files = Vec::new();
    for result in results {
        match result {
            Ok(file) => files.push(file),
            Err(text) => warnings.push(Warning::new(WarningKind::UnreadableFile, text)),
        }
    }

    test_code::classify(&mut files);
    for file in &mut files {
        file.is_test &= !selection.wants_test(&file.path);
    }
    files.retain(|file| file.is_test || selection.wants(&file.path));
    if selection.is_chosen() && files.iter().all(|file| file.is_test) {
        return Err(Error::Usage(format!(
            "--include matches no source file; its globs start from {}",
            root.display()
        )));
    }

    let (program, flaws) = faultloc_syntax::program(files);
    if program.elements.len() > MAX_ELEMENTS {
        return Err(Error::Failed(format!(
            "the code has more statements than the limit of {MAX_ELEMENTS}; choose some of it with --include"
        )));
    }
    tracing::debug!(
        "read {} with {}",
        count(program.files.len(), "file"),
        count(program.elements.len(), "statement")
    );
    Ok(Sources {
        program,
        warnings,
        unparsed: flaws.into_iter().map(|(file, _line)| file).collect(),
    })
}
