//! Laying out the probe and its table of sites, and the variables that make Python load it.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use faultloc_core::{ElementKind, FileId, Program};
use faultloc_exec::{Cache, Scratch, write_atomically};

macro_rules! embed {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../probes/python/", $name)))),*] };
}

const FILES: [(&str, &str); 19] = embed![
    "sitecustomize.py",
    "faultloc_probe/__init__.py",
    "faultloc_probe/failures.py",
    "faultloc_probe/files.py",
    "faultloc_probe/journal.py",
    "faultloc_probe/server.py",
    "faultloc_probe/units.py",
    "faultloc_probe/inputs.py",
    "faultloc_probe/loading.py",
    "faultloc_probe/overrides.py",
    "faultloc_probe/recorder.py",
    "faultloc_probe/rewrite.py",
    "faultloc_probe/survey.py",
    "faultloc_probe/swap.py",
    "faultloc_probe/trial.py",
    "faultloc_probe/values.py",
    "faultloc_probe/verdicts.py",
    "faultloc_probe/watch.py",
    "faultloc_probe/worker.py",
];

pub struct Probe {
    pub scratch: Scratch,
    /// The probe's own modules, with their bytecode.
    modules: Cache,
    /// The project's code with probes, compiled.
    code: Cache,
    /// Without pytest, a second start repeats the arguments of the first.
    pub is_unittest: bool,
}

impl Probe {
    pub fn install(root: &Path, is_unittest: bool) -> io::Result<Self> {
        let version = FILES.map(|(_, text)| text).concat();
        let modules = Cache::open("python-probe", version.as_bytes())?;
        fs::create_dir_all(modules.path().join("faultloc_probe"))?;
        for (name, text) in FILES {
            if !modules.path().join(name).exists() {
                write_atomically(&modules.path().join(name), text.as_bytes())?;
            }
        }
        let code = Cache::open(
            "python",
            &[root.as_os_str().as_encoded_bytes(), version.as_bytes()].concat(),
        )?;
        Ok(Self {
            scratch: Scratch::new()?,
            modules,
            code,
            is_unittest,
        })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Fields end in NUL: the root, the number of sites, and for each file its path and a row of numbers. These are
    /// its first site and then, for each statement, the first line, the last, and whether it is a function's head.
    pub fn write_sites(&self, root: &Path, program: &Program) -> io::Result<()> {
        let mut table = format!("{}\0{}", root.display(), program.elements.len());
        for (id, file) in program
            .files
            .iter()
            .enumerate()
            .filter(|(_, file)| !file.is_test)
        {
            let elements = program.elements_of(id as FileId);
            let _ = write!(table, "\0{}\0{}", file.path, elements.start);
            for element in elements.map(|id| program.element(id)) {
                let _ = write!(
                    table,
                    " {} {} {}",
                    element.line,
                    element.end_line,
                    u8::from(element.kind == ElementKind::Head)
                );
            }
        }
        fs::write(self.file("sites"), table)
    }

    pub fn load_into(&self, command: &mut Command) {
        let mut path = OsString::from(self.modules.path());
        if let Some(own) = std::env::var_os("PYTHONPATH").filter(|own| !own.is_empty()) {
            path.extend([":".into(), own]);
        }
        let mut options = std::env::var_os("PYTEST_ADDOPTS").unwrap_or_default();
        options.push(" -p faultloc_probe.survey");
        command
            .env("PYTHONPATH", path)
            .env("PYTEST_ADDOPTS", options);
        command
            .env("FAULTLOC_PROBE", self.scratch.path())
            .env("FAULTLOC_CODE", self.code.path());
        // They are set if we run inside a test of another run.
        for name in [
            "FAULTLOC_HITS",
            "FAULTLOC_WORKER",
            "FAULTLOC_EDITS",
            "FAULTLOC_COPY",
        ] {
            command.env_remove(name);
        }
        command.envs(self.is_unittest.then_some(("FAULTLOC_UNITTEST", "1")));
        // Every process must collect the same tests in the same order.
        if std::env::var_os("PYTHONHASHSEED").is_none() {
            command.env("PYTHONHASHSEED", "0");
        }
    }
}
