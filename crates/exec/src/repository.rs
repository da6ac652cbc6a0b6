//! Where a folder stands in its git repository.

use std::path::Path;

/// The top of the repository that holds an absolute `folder`.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// A folder and those above it, as far as the top of its repository.
pub fn upward(folder: &Path) -> impl Iterator<Item = &Path> {
    let top = repository_of(folder);
    folder
        .ancestors()
        .take_while(move |above| top.is_none_or(|top| above.starts_with(top)))
}

/// The repository that holds a folder, or else that folder. One of the whole home folder is of settings, and no project's.
pub fn project_around(folder: &Path) -> &Path {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let is_project = |top: &&Path| top.parent().is_some() && home.as_deref() != Some(*top);
    repository_of(folder).filter(is_project).unwrap_or(folder)
}
