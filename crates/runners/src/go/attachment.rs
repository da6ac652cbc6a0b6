//! A folder with all that attaches faultloc to a `go` command: the overlay, the stand-ins, and the binaries they keep.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result, Version};
use faultloc_exec::{remove_tree, symlink};
use faultloc_harness::{CommandLine, Workspace};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Tool, testing};

/// The names of the links to this program, by which it knows its role.
pub const EXEC: &str = "faultloc-go-exec";
pub const TOOLEXEC: &str = "faultloc-go-toolexec";

const OVERLAY: &str = "overlay.json";
const WRAPPERS: &str = "wrappers.json";
/// The probed files, laid out as the project is.
const SOURCES: &str = "sources";
const TESTING: &str = "testing";
const GOROOT: &str = "goroot";

pub struct Attachment {
    folder: PathBuf,
}

/// The file that `-overlay` names.
#[derive(Default, Serialize, Deserialize)]
pub struct Overlay {
    #[serde(rename = "Replace", default)]
    pub replacements: BTreeMap<PathBuf, PathBuf>,
}

/// The user's own `-exec` and `-toolexec`, which our stand-ins go on to.
#[derive(Serialize, Deserialize)]
pub struct Wrappers {
    pub exec: Vec<String>,
    pub toolexec: Vec<String>,
}

impl Attachment {
    pub fn at(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
        }
    }

    /// Fills the folder anew. Go's build cache goes by the files' contents, so it does not mind where they are.
    pub fn write(
        &self,
        tool: &Tool,
        root: &Path,
        workspace: &Workspace,
        probed: &Version,
    ) -> Result<()> {
        remove_tree(&self.folder);
        fs::create_dir_all(&self.folder)?;
        let program = std::env::current_exe()?;
        for role in [EXEC, TOOLEXEC] {
            symlink(&program, self.folder.join(role))?;
        }
        let words = |flag| tool.command.value(flag).and_then(shlex::split);
        let wrappers = Wrappers {
            exec: words("exec").unwrap_or_else(|| Vec::from_iter(tool.toolchain.default_exec())),
            toolexec: words("toolexec").unwrap_or_default(),
        };
        self.put(Path::new(WRAPPERS), &to_json(&wrappers)?)?;

        let mut goroot = tool.toolchain.goroot.clone();
        if tool.toolchain.is_in_module_cache() {
            // `go` refuses an overlay on the module cache, but tells that only by the path.
            symlink(&goroot, self.folder.join(GOROOT))?;
            goroot = self.folder.join(GOROOT);
        }
        let mut overlay = Overlay::default();
        for (name, text) in testing::with_probe(&tool.toolchain)? {
            let file = self.put(&Path::new(TESTING).join(name), text.as_bytes())?;
            overlay
                .replacements
                .insert(workspace.path(&goroot).join("src/testing").join(name), file);
        }
        for (path, content) in probed {
            let file = self.put(
                &Path::new(SOURCES).join(path),
                content.as_deref().unwrap_or_default(),
            )?;
            // An absolute path in go.mod or go.work leads from a copy back to the user's tree.
            overlay.replacements.insert(root.join(path), file.clone());
            overlay
                .replacements
                .insert(workspace.path(&root.join(path)), file);
        }
        let folder = &tool.command.folder;
        for (replaced, file) in users_overlay(tool)?.replacements {
            overlay
                .replacements
                .insert(workspace.path(&folder.join(replaced)), file);
        }
        self.put(Path::new(OVERLAY), &to_json(&overlay)?)?;
        Ok(())
    }

    fn put(&self, path: &Path, content: &[u8]) -> io::Result<PathBuf> {
        let file = self.folder.join(path);
        fs::create_dir_all(file.with_file_name(""))?;
        fs::write(&file, content)?;
        Ok(file)
    }

    /// A `go` command with the workspace's paths, and with our flags after the user's own in `GOFLAGS`.
    pub fn attach(&self, tool: &Tool, command: CommandLine, workspace: &Workspace) -> CommandLine {
        let mut flags = tool.toolchain.flags.clone();
        for (flag, name) in [("overlay", OVERLAY), ("exec", EXEC), ("toolexec", TOOLEXEC)] {
            let path = self.folder.join(name).to_string_lossy().into_owned();
            flags += &match path.contains(char::is_whitespace) {
                false => format!(" -{flag}={path}"),
                true if name == OVERLAY => format!(" '-{flag}={path}'"),
                // `go` splits a program's words once more.
                true => format!(" '-{flag}=\"{path}\"'"),
            };
        }
        let mut command = command.env("GOFLAGS", flags.trim_start());
        if tool.toolchain.is_in_module_cache() {
            let goroot = self.folder.join(GOROOT).to_string_lossy().into_owned();
            command.words[0] = format!("{goroot}/bin/go");
            command = command.env("GOROOT", goroot);
        }
        command.inside(workspace)
    }

    pub fn exec(&self) -> PathBuf {
        self.folder.join(EXEC)
    }

    pub fn overlay(&self) -> io::Result<Overlay> {
        Ok(serde_json::from_slice(&fs::read(
            self.folder.join(OVERLAY),
        )?)?)
    }

    pub fn wrappers(&self) -> io::Result<Wrappers> {
        Ok(serde_json::from_slice(&fs::read(
            self.folder.join(WRAPPERS),
        )?)?)
    }

    /// The folder that holds a package's test binary, once that is kept.
    pub fn binary_folder(&self, package: &str) -> PathBuf {
        self.folder
            .join(format!("binaries/{:016x}", xxh3_64(package.as_bytes())))
    }

    pub fn binary(&self, package: &str) -> Option<PathBuf> {
        let mut entries = fs::read_dir(self.binary_folder(package)).ok()?;
        Some(entries.next()?.ok()?.path())
    }

    /// The path from the project's root, if this is one of the probed files.
    pub fn source<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(self.folder.join(SOURCES)).ok()
    }

    /// What `go` has printed, with the probed files named from the project's root.
    pub fn with_users_paths(&self, output: &str) -> String {
        output.replace(&format!("{}/", self.folder.join(SOURCES).display()), "")
    }
}

fn users_overlay(tool: &Tool) -> Result<Overlay> {
    let Some(path) = tool
        .command
        .value("overlay")
        .filter(|path| !path.is_empty())
    else {
        return Ok(Overlay::default());
    };
    serde_json::from_slice(&fs::read(tool.command.folder.join(path))?)
        .map_err(|error| Error::CannotRun(format!("the overlay {path} cannot be read: {error}")))
}

fn to_json(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok(serde_json::to_vec(value)?)
}
