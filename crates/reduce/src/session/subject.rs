//! The user's files: reading them, laying out a candidate, and replacing them safely.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use faultloc_exec::{STAGED, remove_tree, staged_file, staged_folder, symlink};

use super::error::{Error, Result, cannot};
use crate::{Input, MAX_INPUT_BYTES};

/// Every call writes them all.
const MOST_FILES: usize = 10_000;
/// The mode of a folder that others cannot enter.
pub(super) const OWNER_ONLY: u32 = 0o700;

pub struct Subject {
    operands: Vec<Operand>,
    /// In the order of an input's files.
    files: Vec<File>,
    /// The links in the folders, each with its target. Every candidate has them as they are.
    links: Vec<(PathBuf, PathBuf)>,
    pub original: Input,
    /// What the destination holds, once we have written to it.
    saved: Option<Input>,
    to: Option<PathBuf>,
    pub backups: Vec<PathBuf>,
}

pub(super) enum Saved {
    AsPlanned,
    /// The file `edited` was changed by someone else, so from now on the result goes to `to`.
    Elsewhere {
        edited: PathBuf,
        to: PathBuf,
    },
}

struct Operand {
    given: PathBuf,
    real: PathBuf,
    /// Its place in a candidate's folder.
    name: PathBuf,
    is_folder: bool,
}

struct File {
    operand: usize,
    name: PathBuf,
    destination: PathBuf,
    permissions: Permissions,
}

impl Subject {
    /// `test` is left out of a folder that holds it.
    pub fn read(paths: &[PathBuf], to: Option<&Path>, test: &Path) -> Result<Self> {
        let operands = paths
            .iter()
            .map(|path| Operand::new(path))
            .collect::<Result<Vec<_>>>()?;
        let (mut files, mut links, mut contents, mut total) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        let (mut names, mut sources, test) =
            (HashSet::new(), HashSet::new(), test.canonicalize().ok());
        for (index, operand) in operands.iter().enumerate() {
            for path in operand.paths() {
                let path = path?;
                let metadata = fs_err::symlink_metadata(&path)?;
                let name = match operand.is_folder {
                    true => operand
                        .name
                        .join(path.strip_prefix(&operand.real).unwrap_or(&path)),
                    false => operand.name.clone(),
                };
                if metadata.is_symlink() {
                    links.push((name, fs_err::read_link(&path)?));
                } else if metadata.is_file()
                    && Some(&path) != test.as_ref()
                    && sources.insert(path.clone())
                {
                    total += metadata.len();
                    if total > MAX_INPUT_BYTES {
                        let text = "the input is larger than the limit of 256 MiB";
                        return Err(Error::Failed(text.to_owned()));
                    }
                    if files.len() == MOST_FILES {
                        let text =
                            format!("the input has more files than the limit of {MOST_FILES}");
                        return Err(Error::Failed(text));
                    }
                    if !names.insert(name.clone()) {
                        let advice = "start in a folder that holds both, and give relative paths";
                        return Err(Error::Usage(format!(
                            "two inputs are named {}; {advice}",
                            name.display()
                        )));
                    }
                    let bytes = fs::read(&path).map_err(cannot("read", &path))?;
                    contents.push((name.to_string_lossy().into_owned(), bytes));
                    files.push(File {
                        operand: index,
                        name,
                        destination: path,
                        permissions: metadata.permissions(),
                    });
                }
            }
        }
        if total == 0 {
            return Err(Error::EmptyInput);
        }
        let original = Input::new(contents);
        let mut this = Self {
            operands,
            files,
            links,
            original,
            saved: None,
            to: None,
            backups: Vec::new(),
        };
        to.map_or(Ok(()), |to| this.send_to(to))?;
        Ok(this)
    }

    fn send_to(&mut self, to: &Path) -> Result<()> {
        let destination = |file: &File| match &self.operands[..] {
            [only] if only.is_folder => {
                to.join(file.name.strip_prefix(&only.name).unwrap_or(&file.name))
            }
            [only] if to.is_dir() => to.join(only.name.file_name().unwrap_or_default()),
            [_] => to.to_owned(),
            _ => to.join(&file.name),
        };
        let destinations: Vec<_> = self.files.iter().map(destination).collect();
        let sources: HashSet<_> = self.files.iter().map(|file| &file.destination).collect();
        if destinations.iter().any(|path| {
            path.canonicalize()
                .is_ok_and(|real| sources.contains(&real))
        }) {
            return Err(Error::Usage(
                "--to names the input itself; leave it out to reduce in place".to_owned(),
            ));
        }
        // An empty file holds nothing to lose, and is what `mktemp` makes.
        let is_taken = |path: &&PathBuf| {
            let existing = path.symlink_metadata();
            existing.is_ok_and(|entry| !entry.is_file() || entry.len() > 0)
        };
        if let Some(path) = destinations.iter().find(is_taken) {
            return Err(Error::Usage(format!(
                "--to would replace {}; remove it, or name another place",
                path.display()
            )));
        }
        self.to = Some(if self.single().is_some() {
            destinations[0].clone()
        } else {
            to.to_owned()
        });
        self.files
            .iter_mut()
            .zip(destinations)
            .for_each(|(file, path)| file.destination = path);
        Ok(())
    }

    /// The name of the input, if it is one file.
    pub fn single(&self) -> Option<&Path> {
        matches!(&self.operands[..], [only] if !only.is_folder)
            .then(|| self.operands[0].name.as_path())
    }

    /// The operands, as they are named in a candidate's folder.
    pub fn names(&self) -> impl Iterator<Item = &Path> {
        self.operands.iter().map(|operand| operand.name.as_path())
    }

    /// Where the result is, as the user would name it.
    pub fn results(&self) -> Vec<&Path> {
        self.to.as_deref().map_or_else(
            || {
                self.operands
                    .iter()
                    .map(|own| own.given.as_path())
                    .collect()
            },
            |to| vec![to],
        )
    }

    /// A file of a folder may go altogether, unlike one that the user named.
    pub fn is_removable(&self, file: usize) -> bool {
        self.operands[self.files[file].operand].is_folder
    }

    /// Writes a candidate into an empty folder.
    pub fn lay_out(&self, input: &Input, folder: &Path) -> io::Result<()> {
        let mut made = folder.to_owned();
        for (index, bytes) in input.present() {
            let (file, path) = (&self.files[index], folder.join(&self.files[index].name));
            if let Some(parent) = path.parent().filter(|parent| *parent != made) {
                fs::create_dir_all(parent)?;
                made = parent.to_owned();
            }
            let mut written = fs::File::create(&path)?;
            written.write_all(bytes)?;
            written.set_permissions(file.permissions.clone())?;
        }
        for operand in self.operands.iter().filter(|operand| operand.is_folder) {
            fs::create_dir_all(folder.join(&operand.name))?;
        }
        for (name, target) in &self.links {
            fs::create_dir_all(folder.join(name).parent().unwrap_or(folder))?;
            symlink(target, folder.join(name))?;
        }
        // C-Reduce's scripts expect `a.c` where the user wrote `src/a.c`, and C-Vise's expect the latter.
        for name in self.names().filter(|name| name.components().count() > 1) {
            let alias = folder.join(name.file_name().unwrap_or_default());
            if !alias.exists() {
                symlink(name, alias)?;
            }
        }
        Ok(())
    }

    /// Replaces the result. If someone else has changed it, theirs stays and ours goes beside it.
    pub(super) fn save(&mut self, input: &Input) -> Result<Saved> {
        let mut saved = Saved::AsPlanned;
        if let Some(edited) = self.edited_file() {
            let to = free_path(&self.operands[0].stem(), "reduced");
            self.saved = None;
            self.send_to(&to)?;
            saved = Saved::Elsewhere { edited, to };
        }
        self.replace(input)?;
        Ok(saved)
    }

    /// What the destination should hold. Nothing before the first write to a new place.
    fn expected(&self) -> Option<&Input> {
        self.saved
            .as_ref()
            .or(self.to.is_none().then_some(&self.original))
    }

    /// A file of the destination that is no longer as we read it or left it.
    fn edited_file(&self) -> Option<PathBuf> {
        let expected = self.expected()?;
        for (index, file) in self.files.iter().enumerate() {
            if fs::read(&file.destination).ok().as_deref() != expected.file(index) {
                return Some(file.destination.clone());
            }
        }
        None
    }

    /// All that changed is written aside first, so that only the renames remain.
    fn replace(&mut self, input: &Input) -> Result<()> {
        if self.saved.is_none() && self.to.is_none() {
            if *input == self.original {
                return Ok(());
            }
            self.backups = (0..self.operands.len())
                .map(|index| self.back_up(index))
                .collect::<Result<_>>()?;
        }
        let before = self.expected();
        let mut staged = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            if before.map(|before| before.file(index)) != Some(input.file(index)) {
                let written = input
                    .file(index)
                    .map(|bytes| file.stage(bytes, &file.destination))
                    .transpose();
                staged.push((written.map_err(cannot("write", &file.destination))?, file));
            }
        }
        for (written, file) in staged {
            let done = match written {
                Some(written) => written
                    .persist(&file.destination)
                    .map_err(|failure| failure.error),
                None => fs::remove_file(&file.destination),
            };
            done.map_err(cannot("replace", &file.destination))?;
        }
        self.saved = Some(input.clone());
        Ok(())
    }

    /// An earlier backup may be of another input, so it is neither replaced nor relied on.
    fn back_up(&self, index: usize) -> Result<PathBuf> {
        let operand = &self.operands[index];
        let mut own = self
            .original
            .present()
            .filter(|(file, _)| self.files[*file].operand == index);
        let path = free_path(&operand.stem(), "orig");
        let mut write = || {
            if !operand.is_folder {
                let (file, bytes) = own.next().expect("an operand that is no folder is a file");
                return Ok(self.files[file].stage(bytes, &path)?.persist(&path)?);
            }
            let aside = staged_folder(&path)?;
            let copy = aside.join("copy").join(&operand.name);
            let done = self
                .lay_out(&self.original, &aside.join("copy"))
                .and_then(|()| close_like(&copy, &operand.real))
                .and_then(|()| fs::rename(&copy, &path));
            remove_tree(&aside);
            done
        };
        let advice = "--to writes the result elsewhere";
        write().map_err(|error| {
            Error::Failed(format!(
                "cannot keep the original as {} ({advice}): {error}",
                path.display()
            ))
        })?;
        Ok(path)
    }
}

impl Operand {
    fn new(given: &Path) -> Result<Self> {
        let real = given.canonicalize().map_err(cannot("read", given))?;
        if !real.is_dir() && !real.is_file() {
            return Err(Error::Failed(format!(
                "{} is neither a file nor a folder; save the input to a file first",
                given.display()
            )));
        }
        let parts = given.components().filter(|part| *part != Component::CurDir);
        let name = match parts
            .clone()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            true => parts.collect(),
            false => given
                .file_name()
                .or(real.file_name())
                .unwrap_or_default()
                .into(),
        };
        Ok(Self {
            given: given.to_owned(),
            is_folder: real.is_dir(),
            real,
            name,
        })
    }

    /// The path that the names of its backup and its other copies start with.
    fn stem(&self) -> PathBuf {
        match self.given.file_name() {
            Some(_) => self.given.components().collect(),
            None => self.real.clone(),
        }
    }

    /// Itself, or what it holds that git would not ignore.
    fn paths(&self) -> impl Iterator<Item = Result<PathBuf>> {
        let is_input = |entry: &ignore::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            name != ".git" && name != ".faultloc" && !name.starts_with(STAGED)
        };
        let mut walk = ignore::WalkBuilder::new(&self.real);
        walk.hidden(false)
            .parents(false)
            .git_global(false)
            .require_git(false)
            .filter_entry(is_input);
        walk.sort_by_file_path(Path::cmp)
            .build()
            .map(|entry| Ok(entry.map_err(io::Error::other)?.into_path()))
    }
}

impl File {
    /// Writes a version of it beside the place that it is for. Nobody can read that who cannot read the original.
    fn stage(&self, bytes: &[u8], place: &Path) -> io::Result<tempfile::TempPath> {
        fs::create_dir_all(place.with_file_name(""))?;
        let mut file = staged_file(place, 0o600)?;
        file.write_all(bytes)?;
        file.as_file().set_permissions(self.permissions.clone())?;
        Ok(file.into_temp_path())
    }
}

/// Closes each folder of a copy to those who cannot enter the original's.
fn close_like(copy: &Path, original: &Path) -> io::Result<()> {
    let mode = fs::metadata(original).map_or(0, |metadata| metadata.permissions().mode());
    fs::set_permissions(copy, Permissions::from_mode(mode | OWNER_ONLY))?;
    for entry in fs::read_dir(copy)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            close_like(&entry.path(), &original.join(entry.file_name()))?;
        }
    }
    Ok(())
}

/// `STEM.EXTENSION`, with a number after it if that is taken.
fn free_path(stem: &Path, extension: &str) -> PathBuf {
    let mut path = stem.with_added_extension(extension);
    let mut number = 0;
    while path.symlink_metadata().is_ok() {
        number += 1;
        path = stem.with_added_extension(format!("{extension}.{number}"));
    }
    path
}
