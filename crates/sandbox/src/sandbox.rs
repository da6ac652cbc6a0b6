//! One use of a workspace: what becomes of its writes, and whether it is confined.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use fs_err as fs;

use crate::confinement::{Confinement, real_paths};
use crate::setup::{ExtraOverlays, Overlay, Setup, Upper};
use crate::workspace::Storage;
use crate::{Workspace, tree};

/// How a command may use a workspace.
#[derive(Clone, Debug)]
pub struct Policy {
    pub writes: Writes,
    /// For changed code: the only folders outside the workspace that it may write to. Without them it is not confined.
    pub confined_to: Option<Vec<PathBuf>>,
}

/// What becomes of a command's writes to the repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// Later commands see them. Such sandboxes take turns.
    Kept,
    /// They end with the sandbox. In a copy, such sandboxes take turns.
    Discarded,
    /// They fail. Only a confined command is sure to be refused.
    Refused,
}

/// Starts one command in a workspace. Drop it only after that command has ended.
pub struct Sandbox {
    workspace: Arc<Workspace>,
    writes: Writes,
    setup: Setup,
    /// Holds what the kernel needs for this one mount.
    folder: Option<PathBuf>,
    has_turn: bool,
}

impl Workspace {
    /// For a process that is in this workspace already, and starts a command that may write only there and to
    /// `writable`. After these words come the command's folder and its own words. Without confinement there are none.
    pub fn words_that_confine(&self, writable: &[PathBuf]) -> io::Result<Vec<String>> {
        if !self.host.can_confine() {
            return Ok(Vec::new());
        }
        let writable = writable.iter().chain([&self.seen_at]).cloned();
        let setup = Setup {
            confinement: Some(Confinement {
                writable: real_paths(writable),
                shared: self.host.shared.clone(),
                memory: None,
            }),
            ..Setup::default()
        };
        setup.words()
    }
}

impl Policy {
    /// For the user's unchanged command, and for builds of their unchanged code.
    pub const AS_THE_USER: Self = Self {
        writes: Writes::Kept,
        confined_to: None,
    };

    /// The same, but a confined command may also write to these.
    pub fn allowing(&self, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut policy = self.clone();
        if let Some(writable) = &mut policy.confined_to {
            writable.extend(folders);
        }
        policy
    }
}

impl Sandbox {
    /// An error of the kind [`ErrorKind::Unsupported`] says why this system cannot confine.
    pub fn new(workspace: &Arc<Workspace>, policy: &Policy) -> io::Result<Self> {
        if let (Some(_), Some(why)) = (&policy.confined_to, &workspace.host.obstacle) {
            return Err(io::Error::new(ErrorKind::Unsupported, why.clone()));
        }
        let has_turn = match (&workspace.storage, policy.writes) {
            (Storage::InPlace, _) | (_, Writes::Refused) => false,
            (Storage::Layer(_), Writes::Discarded) => false,
            (Storage::Layer(_), Writes::Kept) | (Storage::Copy(_), _) => true,
        };
        if has_turn {
            workspace.take_turn();
        }
        let mut sandbox = Self {
            workspace: workspace.clone(),
            writes: policy.writes,
            setup: Setup::default(),
            folder: None,
            has_turn,
        };
        match (&workspace.storage, policy.writes) {
            (Storage::Layer(layer), _) => sandbox.plan_overlay(&layer.files)?,
            (Storage::Copy(replica), Writes::Kept) => replica.lock().drop_checkpoint(),
            (Storage::Copy(replica), Writes::Discarded) => replica.lock().make_checkpoint()?,
            (Storage::Copy(_), Writes::Refused) | (Storage::InPlace, _) => {}
        }
        if let Some(folders) = &policy.confined_to {
            sandbox.plan_confinement(folders)?;
        }
        Ok(sandbox)
    }

    fn plan_overlay(&mut self, layer: &Path) -> io::Result<()> {
        let host = &self.workspace.host;
        let folder = tempfile::tempdir_in(layer.with_file_name(""))?.keep();
        self.folder = Some(folder.clone());
        let work = folder.join("work");
        fs::create_dir(&work)?;
        let mut overlay = Overlay {
            top: host.top.clone(),
            lower: Some(layer.to_owned()),
            upper: None,
        };
        match self.writes {
            Writes::Kept => overlay.upper = overlay.lower.take().map(|files| Upper { files, work }),
            Writes::Discarded => {
                let files = folder.join("upper");
                tree::make_folder_like(&files, &host.top)?;
                overlay.upper = Some(Upper { files, work });
            }
            Writes::Refused => {}
        }
        self.setup.overlay = Some(overlay);
        self.setup.bind_mounts = host.own_folders.clone();
        Ok(())
    }

    fn plan_confinement(&mut self, folders: &[PathBuf]) -> io::Result<()> {
        let host = &self.workspace.host;
        let mut writable = real_paths(folders.iter().cloned());
        if let Some(folder) = &self.folder {
            let store = folder.join("extra");
            fs::create_dir(&store)?;
            self.setup.bind_mounts = writable.clone();
            self.setup.extra_overlays = Some(ExtraOverlays {
                store,
                folders: host.overlaid.clone(),
            });
        }
        let is_users_tree = matches!(self.workspace.storage, Storage::InPlace);
        if self.writes != Writes::Refused && !is_users_tree {
            writable.push(self.workspace.seen_at.clone());
        }
        self.setup.confinement = Some(Confinement {
            writable,
            shared: host.shared.clone(),
            memory: None,
        });
        Ok(())
    }

    /// Bounds what each process of a confined command may allocate, where the system can.
    pub fn limit_memory(&mut self, bytes: Option<u64>) {
        if let Some(confinement) = &mut self.setup.confinement {
            confinement.memory = bytes;
        }
    }

    /// The command as it must be started. Its paths must be the workspace's already.
    pub fn wrap(&self, mut command: Command) -> io::Result<Command> {
        if self.setup.confinement.is_some() {
            // ccache gives up if it cannot update its cache or its counters.
            command.envs([
                ("CCACHE_READONLY", "1"),
                ("CCACHE_NOSTATS", "1"),
                ("CCACHE_TEMPDIR", "/tmp"),
            ]);
        } else if self.setup.overlay.is_none() {
            return Ok(command);
        }
        self.setup.wrap(&command)
    }

    /// Whether [`Self::restore`] would have anything to undo.
    pub fn has_writes(&self) -> bool {
        match (&self.workspace.storage, &self.folder) {
            _ if self.writes != Writes::Discarded => false,
            (Storage::Layer(_), Some(folder)) => !tree::names(&folder.join("upper")).is_empty(),
            (Storage::Copy(replica), _) => replica.lock().has_changed(),
            _ => false,
        }
    }

    /// Discards the writes so far, for a command that lives on to run many trials. `process` is that command's id.
    pub fn restore(&self, process: u32) -> io::Result<()> {
        if self.writes != Writes::Discarded {
            return Ok(());
        }
        match (&self.workspace.storage, &self.folder) {
            (Storage::Layer(layer), Some(folder)) => {
                let upper = folder.join("upper");
                if tree::names(&upper).is_empty() {
                    return Ok(());
                }
                // A mounted overlay may be changed only through its mount, which that process alone can see.
                let mut mounted = PathBuf::from(format!("/proc/{process}/root"));
                mounted.extend(layer.top.iter().skip(1));
                if is_same_folder(&mounted, &layer.top) {
                    return Err(io::Error::other(format!(
                        "process {process} is not in the sandbox"
                    )));
                }
                layer.restore(Path::new(""), &upper, &mounted)
            }
            (Storage::Copy(replica), _) => replica.lock().restore(),
            _ => Ok(()),
        }
    }
}

/// True also where that cannot be told.
fn is_same_folder(first: &Path, second: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    match (first.metadata(), second.metadata()) {
        (Ok(first), Ok(second)) => first.dev() == second.dev() && first.ino() == second.ino(),
        _ => true,
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if let (Storage::Copy(replica), Writes::Discarded) = (&self.workspace.storage, self.writes)
            && let Err(error) = replica.lock().restore()
        {
            tracing::info!("The workspace could not be restored after a trial: {error}");
        }
        if let Some(folder) = self.folder.take() {
            self.workspace.removals.start(folder);
        }
        if self.has_turn {
            self.workspace.end_turn();
        }
    }
}
