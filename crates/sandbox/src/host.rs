//! What this machine lets us do with one repository.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use faultloc_exec::{Cache, Cancel, Finished, Launch, Scratch, Status};

use crate::confinement::{Confinement, SharedFolders, real_paths};
use crate::mounts;
use crate::setup::{CANNOT_CONFINE, ExtraOverlays, Overlay, Setup, Upper};

/// Set to `copy`, this variable makes every workspace a copy, as on a machine without namespaces.
const WAY: &str = "FAULTLOC_WORKSPACE";
const TRIAL_TIME: Duration = Duration::from_secs(10);

/// The repository, and which way its workspaces are made.
#[derive(Clone, Debug)]
pub struct Host {
    pub(crate) top: PathBuf,
    pub(crate) has_overlays: bool,
    /// Why changed code cannot be confined, if it cannot.
    pub(crate) obstacle: Option<String>,
    pub(crate) shared: SharedFolders,
    /// The folders outside the repository that get an overlay too, so that ordinary tests can write there.
    pub(crate) overlaid: Vec<PathBuf>,
    /// Our own folders, which must stay real where they lie inside the repository.
    pub(crate) own_folders: Vec<PathBuf>,
}

impl Host {
    /// Tries an overlay on `top`, and confinement, since too much can forbid either to tell by looking.
    pub fn detect(top: &Path, cancel: &Cancel) -> io::Result<Self> {
        let mut own_folders = real_paths([Cache::home(), std::env::temp_dir()]);
        own_folders.retain(|folder| folder.starts_with(top) && folder != top);
        let shared = SharedFolders::find(top.to_owned());
        let mut overlaid = real_paths(["/tmp".into()].into_iter().chain(std::env::home_dir()));
        overlaid.extend_from_slice(&shared.caches);
        overlaid.retain(|folder| !mounts::has_mounts_below(folder));

        let with_overlay = try_overlay(top, &overlaid, cancel)?;
        match &with_overlay {
            Ok(_) => tracing::debug!("Workspaces are overlays on {}", top.display()),
            Err(why) => tracing::info!("Workspaces are copies of {}: {why}", top.display()),
        }
        let has_overlays = with_overlay.is_ok();
        let trial = match with_overlay {
            Ok(trial) => trial,
            Err(_) => try_confinement(Setup::default(), cancel)?,
        };
        Ok(Self {
            top: top.to_owned(),
            has_overlays,
            obstacle: (!trial.status.success()).then(|| trial.stderr.trim().to_owned()),
            shared,
            overlaid,
            own_folders,
        })
    }

    pub fn can_confine(&self) -> bool {
        self.obstacle.is_none()
    }

    /// Whether a workspace costs nothing to make, and each sandbox can have files of its own.
    pub fn has_overlays(&self) -> bool {
        self.has_overlays
    }
}

/// Gives the trial if its overlay was mounted, and otherwise says why not.
fn try_overlay(
    top: &Path,
    overlaid: &[PathBuf],
    cancel: &Cancel,
) -> io::Result<Result<Finished, String>> {
    if std::env::var(WAY).is_ok_and(|way| way == "copy") {
        return Ok(Err(format!("{WAY} asks for a copy")));
    } else if !cfg!(target_os = "linux") {
        return Ok(Err("this system has no namespaces".to_owned()));
    } else if mounts::has_mounts_below(top) {
        return Ok(Err(
            "another file system is mounted inside the repository".to_owned()
        ));
    }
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
    let extra_overlays = ExtraOverlays {
        store: scratch.folder("extra")?,
        folders: overlaid.to_vec(),
    };
    let setup = Setup {
        extra_overlays: Some(extra_overlays),
        overlay: Some(overlay),
        ..Setup::default()
    };
    let trial = try_confinement(setup, cancel)?;
    Ok(match trial.status {
        Status::Exited(0 | CANNOT_CONFINE) => Ok(trial),
        _ => Err(trial.stderr.trim().to_owned()),
    })
}

fn try_confinement(mut setup: Setup, cancel: &Cancel) -> io::Result<Finished> {
    setup.confinement = Some(Confinement::default());
    Launch::new(setup.wrap(&Command::new("true"))?, cancel).run(Some(TRIAL_TIME))
}
