//! What this machine lets us do with one repository.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use faultloc_exec::{Cache, Cancel, Launch, Scratch};

use crate::mounts;
use crate::setup::{Overlay, Setup, Upper};

/// Set to `copy`, this variable makes every workspace a copy, as on a machine without namespaces.
const WAY: &str = "FAULTLOC_WORKSPACE";
const TRIAL_TIME: Duration = Duration::from_secs(10);

/// The repository, and which way its workspaces are made.
#[derive(Clone, Debug)]
pub struct Host {
    pub(crate) top: PathBuf,
    pub(crate) has_overlays: bool,
    /// Whether an overlay can hide `/tmp` without hiding another file system below it.
    pub(crate) can_cover_temp: bool,
    /// Our own folders, which must stay real where they lie inside the repository.
    pub(crate) own_folders: Vec<PathBuf>,
}

impl Host {
    /// Tries an overlay on `top`, since too much can forbid one to tell by looking.
    pub fn detect(top: &Path, cancel: &Cancel) -> io::Result<Self> {
        let own_folders = [Cache::home(), std::env::temp_dir()];
        let own_folders = own_folders
            .iter()
            .filter_map(|folder| folder.canonicalize().ok())
            .filter(|folder| folder.starts_with(top) && folder != top)
            .collect();
        let obstacle = if std::env::var(WAY).is_ok_and(|way| way == "copy") {
            Some(format!("{WAY} asks for a copy"))
        } else if !cfg!(target_os = "linux") {
            Some("this system has no namespaces".to_owned())
        } else if mounts::has_mounts_below(top) {
            Some("another file system is mounted inside the repository".to_owned())
        } else {
            try_overlay(top, cancel)?
        };
        match &obstacle {
            Some(why) => tracing::info!("Workspaces are copies of {}: {why}", top.display()),
            None => tracing::debug!("Workspaces are overlays on {}", top.display()),
        }
        Ok(Self {
            top: top.to_owned(),
            has_overlays: obstacle.is_none(),
            can_cover_temp: !mounts::has_mounts_below(Path::new("/tmp")),
            own_folders,
        })
    }

    /// Whether a workspace costs nothing to make, and each sandbox can have files of its own.
    pub fn has_overlays(&self) -> bool {
        self.has_overlays
    }
}

/// Says what went wrong, if anything did.
fn try_overlay(top: &Path, cancel: &Cancel) -> io::Result<Option<String>> {
    let scratch = Scratch::new()?;
    let upper = Upper {
        files: scratch.folder("upper")?,
        work: scratch.folder("work")?,
    };
    let overlay = Overlay {
        top: top.to_owned(),
        lower: None,
        upper: Some(upper),
    };
    let setup = Setup {
        overlay: Some(overlay),
        has_own_network: true,
        ..Setup::default()
    };
    let finished = Launch::new(setup.wrap(&Command::new("true"))?, cancel).run(Some(TRIAL_TIME))?;
    Ok((!finished.status.success()).then(|| finished.stderr.trim().to_owned()))
}
