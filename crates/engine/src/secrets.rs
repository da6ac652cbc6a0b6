//! Which of a project's text is public, and whether other users may read its source.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use faultloc_core::secrets::{PublicText, Variables};
use faultloc_core::{Program, Run};
use faultloc_exec::Cancel;
use faultloc_formats::phrases;
use faultloc_versions::git::tracked_files;

use crate::config::Config;
use crate::project::Project;

/// Tracked files that are not code count as public up to these sizes, of one and of all.
const LARGEST_DATA_FILE: u64 = 1 << 20;
const MOST_DATA: u64 = 16 << 20;

/// `output` is what the user's command has printed.
pub(crate) fn public_text(
    config: &Config,
    project: &Project,
    run: &Run,
    output: &str,
) -> PublicText {
    if config.shows_values {
        return PublicText::everything();
    }
    let values = std::env::vars_os().filter_map(|(_, value)| value.into_string().ok());
    let mut public = PublicText::new(Variables::new(values), &phrases::OF_FAILURES);
    let output = anstream::adapter::strip_str(output).to_string();
    public.add(|| vec![output]);

    let mut code = project.listed_tests().to_vec();
    let mut paths = HashSet::new();
    for file in &run.program.files {
        code.push(file.path.clone());
        paths.insert(file.path.clone());
        if !run.about.ignored_files.contains(&file.path) {
            code.extend(file.text.clone());
        }
    }
    public.add(|| code);
    let root = project.root().to_owned();
    public.add(move || other_tracked_text(&root, &paths));
    public
}

/// The names and the text of tracked files, such as tables of test cases.
fn other_tracked_text(root: &Path, known: &HashSet<String>) -> Vec<String> {
    let mut texts = Vec::new();
    let mut room = MOST_DATA;
    // An interrupted run is saved too, so the session's token must not stop this.
    for path in tracked_files(root, &Cancel::new()) {
        let file = root.join(&path);
        // A tracked link may lead to a file that is not.
        if let Ok(metadata) = file.symlink_metadata()
            && metadata.is_file()
            && metadata.len() <= LARGEST_DATA_FILE.min(room)
            && !known.contains(&path)
            && let Ok(text) = fs_err::read_to_string(file)
        {
            room -= metadata.len();
            texts.push(text);
        }
        texts.push(path);
    }
    texts
}

/// Whether other users cannot read some file of a program, by its own mode or by a folder's.
pub(crate) fn is_private(root: &Path, program: &Program) -> bool {
    const OTHERS_READ: u32 = 0o004;
    const OTHERS_ENTER: u32 = 0o001;
    let lacks = |path: &Path, bit: u32| {
        path.metadata()
            .is_ok_and(|metadata| metadata.permissions().mode() & bit == 0)
    };
    let paths = program.files.iter().map(|file| root.join(&file.path));
    let files: Vec<PathBuf> = paths.collect();
    let above = files.iter().flat_map(|file| file.ancestors().skip(1));
    let folders: HashSet<&Path> = above.chain(root.ancestors()).collect();
    folders.iter().any(|folder| lacks(folder, OTHERS_ENTER))
        || files.iter().any(|file| lacks(file, OTHERS_READ))
}
