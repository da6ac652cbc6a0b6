//! The build folder in a workspace.
//!
//! In an overlay that is the user's own, warm and at its own path. A build folder outside the repository, and any in
//! a copy, is relocated first.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Cancel, symlink};
use faultloc_harness::{CommandLine, Output, Policy, Workspace, last_lines};
use faultloc_sandbox::replace_path;
use fs_err as fs;

use super::relocation::{Moves, relocate};
use super::targets::{self, Targets};
use super::{BuildFolder, CACHE};

/// Where a build folder from outside the repository goes, at the repository's top.
const GUEST: &str = ".faultloc-build";
const LAUNCHER_FILE: &str = "faultloc-launcher.cmake";
const PROJECT_INCLUDE: &str = "CMAKE_PROJECT_INCLUDE";

pub struct BuildTree {
    pub workspace: Arc<Workspace>,
    users: Arc<BuildFolder>,
    /// As a path of the user's, which the workspace's functions take.
    pub path: PathBuf,
    /// Where CMake finds the top of the repository.
    ///
    /// A copy has a new path in each run, which would get into every object. So CMake is given a link to it.
    view: PathBuf,
    moves: Moves,
    cancel: Cancel,
}

impl BuildTree {
    /// `link` is a path that is the same in every run, and that no other tree uses.
    pub fn open(
        workspace: Arc<Workspace>,
        users: &Arc<BuildFolder>,
        link: &Path,
        cancel: &Cancel,
    ) -> Result<Self> {
        let top = workspace.top().to_owned();
        let mut view = top.clone();
        if workspace.is_moved() {
            fs::create_dir_all(link)?;
            // Some builds name the project after its folder.
            view = link.join(top.file_name().unwrap_or("root".as_ref()));
            let _ = fs::remove_file(&view);
            symlink(workspace.path(&top), &view)?;
        }
        // A folder with CACHEDIR.TAG is left out of a copy.
        let is_inside =
            users.path.starts_with(&top) && workspace.find(&users.path.join(CACHE)).is_some();
        // One that was itself copied or moved names another, which a build would write to.
        let is_at_home = users
            .spelled()
            .canonicalize()
            .is_ok_and(|real| real == users.path);
        let mut tree = Self {
            path: if is_inside && is_at_home {
                users.path.clone()
            } else {
                top.join(GUEST)
            },
            workspace,
            users: users.clone(),
            view,
            moves: Moves::default(),
            cancel: cancel.clone(),
        };
        if tree.is_relocated() {
            tree.relocate()?;
        }
        Ok(tree)
    }

    /// Whether it starts without the user's objects.
    pub fn is_relocated(&self) -> bool {
        self.workspace.is_moved() || self.path != self.users.path
    }

    fn relocate(&mut self) -> Result<()> {
        let users = self.users.clone();
        let build = self.seen(&self.path);
        let source = self.seen(&fs::canonicalize(users.source())?);
        self.moves.add(users.spelled(), &build);
        self.moves.add(&users.path, &build);
        self.moves.add(users.source(), &source);
        self.moves.add(self.workspace.top(), &self.view);

        let is_guest = self.path != users.path;
        if is_guest {
            // This makes the folder.
            self.workspace.put(&self.path.join(CACHE), Some(b""))?;
        }
        let stored = self.workspace.find(&self.path);
        let stored =
            stored.ok_or_else(|| Error::CannotRun("the build folder has gone".to_owned()))?;
        let from = if is_guest { &users.path } else { &stored };
        Ok(relocate(from, &stored, &self.moves)?)
    }

    /// The path by which CMake knows a path of the user's.
    pub fn seen(&self, users: &Path) -> PathBuf {
        match users.strip_prefix(self.workspace.top()) {
            Ok(inside) => self.view.components().chain(inside.components()).collect(),
            Err(_) => users.to_owned(),
        }
    }

    /// The path of the user's for one that CMake or a compiler has named.
    pub fn original(&self, seen: &Path) -> PathBuf {
        match seen.strip_prefix(&self.view) {
            Ok(inside) => self.workspace.top().join(inside),
            Err(_) => self.workspace.original(seen),
        }
    }

    /// A message with the workspace's own paths in it, in place of those through the link.
    pub fn without_link(&self, text: &str) -> String {
        replace_path(text, &self.view, &self.workspace.path(self.workspace.top()))
    }

    /// The counterpart of a path in the user's build folder. Any other path stays as it is.
    pub fn counterpart(&self, users: &Path) -> PathBuf {
        match users.strip_prefix(&self.users.path) {
            Ok(inside) => self.path.components().chain(inside.components()).collect(),
            Err(_) => users.to_owned(),
        }
    }

    /// A command of the user's, with this tree in place of their build folder.
    pub fn move_command(&self, mut command: CommandLine) -> CommandLine {
        command.folder = self.counterpart(&command.folder);
        for word in &mut command.words {
            *word = replace_path(word, &self.users.path, &self.path);
        }
        command.inside(&self.workspace)
    }

    /// Whether the user has built their counterpart of a file in this tree.
    pub fn has_user_built(&self, file: &Path) -> bool {
        match file.strip_prefix(&self.path) {
            Ok(inside) => self.users.path.join(inside).exists(),
            Err(_) => file.exists(),
        }
    }

    /// Generates the build system again, with `launcher` before every compiler.
    pub fn configure(&self, launcher: &[String], policy: &Policy) -> Result<Targets> {
        self.workspace
            .put(&self.path.join(targets::QUERY), Some(b""))?;
        let script = self.path.join(LAUNCHER_FILE);
        let text = include_bytes!("../../../probes/c/launcher.cmake");
        self.workspace.put(&script, Some(text))?;
        let users_script = self.moves.apply(self.users.setting(PROJECT_INCLUDE));
        let mut command = self.cmake().args([
            "--no-warn-unused-cli".to_owned(),
            format!("-D{PROJECT_INCLUDE}={}", self.seen(&script).display()),
            format!("-DFAULTLOC_PROJECT_INCLUDE={users_script}"),
            format!("-DFAULTLOC_LAUNCHER={}", launcher.join(";")),
        ]);
        if self.is_relocated() && self.users.path.join("_deps").exists() {
            command = command.arg("-DFETCHCONTENT_FULLY_DISCONNECTED=ON");
        }
        let output = self.run(&command.arg(self.folder()), policy)?;
        if !output.status.success() {
            let why = last_lines(&self.without_link(&output.stderr));
            let text = format!("CMake cannot configure the project:\n\n{why}");
            return Err(Error::Rejected(text, Vec::new()));
        }
        Targets::read(self)
    }

    /// Builds as much of some targets as can be built.
    pub fn build(
        &self,
        targets: &[&str],
        configuration: Option<&str>,
        jobs: usize,
        policy: &Policy,
    ) -> Result<Output> {
        let mut command = self.cmake().args(["--build".to_owned(), self.folder()]);
        command = command.arg(format!("-j{jobs}"));
        if let Some(configuration) = configuration {
            command = command.args(["--config", configuration]);
        }
        command = command.arg("--target").args(targets.iter().copied());
        let generator = self.users.setting("CMAKE_GENERATOR");
        if generator.contains("Ninja") {
            command = command.args(["--", "-k0"]);
        } else if generator.contains("Makefiles") {
            command = command.args(["--", "-k"]);
        }
        // The compiler's errors are read, so they must be in English.
        self.run(&command.env("LANGUAGE", "en"), policy)
    }

    fn folder(&self) -> String {
        if self.is_relocated() {
            self.seen(&self.path).to_string_lossy().into_owned()
        } else {
            // With another spelling, every command would change and all would be built again.
            self.users.spelled().to_string_lossy().into_owned()
        }
    }

    /// The CMake that configured the folder, if it is still there.
    fn cmake(&self) -> CommandLine {
        let own = self.users.setting("CMAKE_COMMAND");
        let program = if Path::new(own).is_file() {
            own
        } else {
            "cmake"
        };
        CommandLine::new([program], &self.path).inside(&self.workspace)
    }

    fn run(&self, command: &CommandLine, policy: &Policy) -> Result<Output> {
        command.run_in(&self.workspace, policy, &self.cancel)
    }
}
