//! CMake: the user's build folder, its counterpart in a workspace, and its targets.

mod presets;
mod relocation;
mod targets;
mod tree;
pub mod unconfigured;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result};
use fs_err as fs;

pub use self::presets::folder_of_test_preset;
pub use self::targets::{Needs, Target, Targets};
pub use self::tree::BuildTree;

pub const CACHE: &str = "CMakeCache.txt";
/// CTest has written its verdicts as JUnit XML since this version.
const OLDEST: (u32, u32) = (3, 21);

/// A folder that the user has configured. It is only ever read.
pub struct BuildFolder {
    /// Absolute and without links.
    pub path: PathBuf,
    settings: BTreeMap<String, String>,
}

impl BuildFolder {
    /// The one that a place is in.
    pub fn around(place: &Path) -> Result<Self> {
        let Some(path) = place.ancestors().find(|above| above.join(CACHE).exists()) else {
            return Err(Error::CannotRun(
                "the tests are in no build folder of CMake's. Configure one with `cmake -B build`, and name it \
                 with --test-dir. Without CMake, use `faultloc run --each`"
                    .to_owned(),
            ));
        };
        let text = fs::read(path.join(CACHE))?;
        let mut settings = BTreeMap::new();
        for line in String::from_utf8_lossy(&text).lines() {
            if let Some((key, value)) = line.split_once('=')
                && let Some((name, _type)) = key.rsplit_once(':')
            {
                settings.insert(name.to_owned(), value.to_owned());
            }
        }
        let folder = Self {
            path: path.to_owned(),
            settings,
        };
        folder.check_version()?;
        Ok(folder)
    }

    /// The project's folder, as CMake spells it.
    pub fn source(&self) -> &Path {
        Path::new(self.setting("CMAKE_HOME_DIRECTORY"))
    }

    /// This folder as CMake spells it, which may be through a link.
    fn spelled(&self) -> &Path {
        Path::new(self.setting("CMAKE_CACHEFILE_DIR"))
    }

    fn setting(&self, name: &str) -> &str {
        self.settings.get(name).map_or("", String::as_str)
    }

    fn check_version(&self) -> Result<()> {
        let number = |name: &str| self.setting(name).parse::<u32>().ok();
        let version = number("CMAKE_CACHE_MAJOR_VERSION").zip(number("CMAKE_CACHE_MINOR_VERSION"));
        match version {
            Some((major, minor)) if (major, minor) < OLDEST => Err(Error::CannotRun(format!(
                "{} was configured by CMake {major}.{minor}, and faultloc needs {}.{} or later",
                self.path.display(),
                OLDEST.0,
                OLDEST.1
            ))),
            _ => Ok(()),
        }
    }
}

/// The first folder in a project that is configured with tests, if there is one.
pub fn name_of_build_folder(project: &Path) -> Option<String> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(project).into_iter().flatten().flatten() {
        let holds = |name: &str| entry.path().join(name).exists();
        if holds(CACHE) && holds(super::ctest::TEST_FILE) {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names.into_iter().min()
}
