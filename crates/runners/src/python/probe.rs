//! Laying out the probe and its table of sites, and the variables that make Python load it.

use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};

use faultloc_core::runner::Version;
use faultloc_core::{ElementKind, Program};
use faultloc_exec::{Cache, write_atomically};
use faultloc_harness::{BuildRequest, CommandLine, Workspace};
use fs_err as fs;
use xxhash_rust::xxh3::xxh3_64;

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../probes/python/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "sitecustomize.py",
    "faultloc_probe/__init__.py",
    "faultloc_probe/django_hooks.py",
    "faultloc_probe/failures.py",
    "faultloc_probe/files.py",
    "faultloc_probe/inputs.py",
    "faultloc_probe/isolation.py",
    "faultloc_probe/job.py",
    "faultloc_probe/loading.py",
    "faultloc_probe/meters.py",
    "faultloc_probe/moving.py",
    "faultloc_probe/process.py",
    "faultloc_probe/protocol.py",
    "faultloc_probe/pytest_hooks.py",
    "faultloc_probe/pytest_options.py",
    "faultloc_probe/pytest_plugin.py",
    "faultloc_probe/pytest_verdicts.py",
    "faultloc_probe/recorder.py",
    "faultloc_probe/reporter.py",
    "faultloc_probe/rewrite.py",
    "faultloc_probe/selection.py",
    "faultloc_probe/server.py",
    "faultloc_probe/session.py",
    "faultloc_probe/swap.py",
    "faultloc_probe/trial.py",
    "faultloc_probe/unittest_hooks.py",
    "faultloc_probe/unittest_runner.py",
    "faultloc_probe/unittest_verdicts.py",
    "faultloc_probe/values.py",
    "faultloc_probe/watch.py",
];

/// The probe's files, which last from one run to the next.
pub struct Probe {
    /// The probe's own modules, with their bytecode.
    modules: Cache,
    /// The project's code with probes, compiled.
    code: Cache,
}

/// What the probe is told of one build's code.
pub struct Sources {
    root: PathBuf,
    /// The table of sites.
    sites: PathBuf,
    /// A folder of the files that differ from the user's.
    changed: Option<PathBuf>,
}

impl Probe {
    pub fn install(root: &Path) -> io::Result<Self> {
        let version: String = FILES.iter().map(|(_, text)| *text).collect();
        let modules = Cache::open("python-probe", version.as_bytes())?;
        fs::create_dir_all(modules.path().join("faultloc_probe"))?;
        for (name, text) in FILES {
            let path = modules.path().join(name);
            if !path.exists() {
                write_atomically(&path, text.as_bytes())?;
            }
        }
        let key = [root.as_os_str().as_encoded_bytes(), version.as_bytes()].concat();
        let code = Cache::open("python", &key)?;
        Ok(Self { modules, code })
    }

    /// Moves a command with the user's paths into a workspace, and makes each Python that it starts load the probe.
    pub fn attach(
        &self,
        command: CommandLine,
        sources: &Sources,
        workspace: &Workspace,
    ) -> CommandLine {
        let modules = text(self.modules.path());
        let path = command.variable("PYTHONPATH").unwrap_or_default();
        let mut entries = vec![modules.clone()];
        if !path.is_empty() {
            let users = path.split(':').filter(|entry| *entry != modules);
            entries.extend(users.map(|entry| workspace.translate(entry)));
        }
        // Every process must collect the same tests in the same order.
        let seed = command.variable("PYTHONHASHSEED");
        let mut command = command
            .inside(workspace)
            .env("PYTHONPATH", entries.join(":"))
            .env("PYTHONHASHSEED", seed.unwrap_or("0".to_owned()))
            .env("FAULTLOC_SITES", text(&sources.sites))
            .env("FAULTLOC_CODE", text(self.code.path()))
            // These are set if we run inside a test of another run.
            .env_remove("FAULTLOC_CHANGED")
            .env_remove("FAULTLOC_COPY")
            .env_remove("FAULTLOC_MUTANT");
        if let Some(changed) = &sources.changed {
            command = command.env("FAULTLOC_CHANGED", text(changed));
        }
        if workspace.is_moved() {
            command = command.env("FAULTLOC_COPY", text(&workspace.path(&sources.root)));
        }
        command
    }
}

impl Sources {
    /// `folder` is the build's own.
    pub fn write(request: &BuildRequest, folder: &Path) -> io::Result<Self> {
        let root = request.invocation.root.clone();
        let table = table_of_sites(&root, request.program);
        // Builds of one program share the file, and so can share a server.
        let name = format!("sites-{:016x}", xxh3_64(table.as_bytes()));
        let sites = request.scratch.join(name);
        if !sites.exists() {
            fs::write(&sites, table)?;
        }
        let changed = (!request.version.is_empty()).then(|| folder.join("changed"));
        if let Some(changed) = &changed {
            write_changed(request.version, &root, changed)?;
        }
        Ok(Self {
            root,
            sites,
            changed,
        })
    }
}

/// NUL separates the fields: the root, the number of sites, and for each file its path and a row of numbers. These are
/// its first site and then, for each statement, the first line, the last, and whether it is a function's signature.
fn table_of_sites(root: &Path, program: &Program) -> String {
    let mut table = format!("{}\0{}", root.display(), program.elements.len());
    for (id, file) in (0..).zip(&program.files) {
        if file.is_test {
            continue;
        }
        let elements = program.elements_of(id);
        let _ = write!(table, "\0{}\0{}", file.path, elements.start);
        for element in elements.map(|id| program.element(id)) {
            let is_signature = u8::from(element.kind == ElementKind::Head);
            let _ = write!(
                table,
                " {} {} {is_signature}",
                element.line, element.end_line
            );
        }
    }
    table
}

/// The probe loads these in place of the project's modules, which serves also where the tests import an installed copy.
/// It knows such a copy by the user's text.
fn write_changed(version: &Version, root: &Path, folder: &Path) -> io::Result<()> {
    let write = |path: PathBuf, content: &[u8]| {
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, content)
    };
    for (path, content) in version.iter().filter(|(path, _)| path.ends_with(".py")) {
        let content = content.as_deref().unwrap_or_default();
        write(folder.join("new").join(path), content)?;
        if let Ok(users) = fs::read(root.join(path)) {
            write(folder.join("old").join(path), &users)?;
        }
    }
    Ok(())
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
