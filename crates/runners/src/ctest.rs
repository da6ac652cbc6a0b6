//! CTest, and GoogleTest's programs, in projects that CMake builds. The stage gets a build folder with the settings of
//! the user's, and each test can run in a process of its own.

mod cases;
mod listener;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use faultloc_core::runner::{Error, Result, Runner, Version};
use faultloc_core::{FileId, Program};
use faultloc_exec::Finished;
use faultloc_instrument::braces::Spelling;
use faultloc_syntax::Language;
use faultloc_syntax::languages::c::{C, Cpp};

use self::cases::Case;
use crate::invocation::{program_of, words};
use crate::staged::launch::Job;
use crate::staged::log::Record;
use crate::staged::stage::Stage;
use crate::staged::{Audience, Staged, Toolchain};
use crate::{Invocation, Kind};

const CACHE: &str = "CMakeCache.txt";
const HEADER: &str = "faultloc_probe.h";

pub struct CTest;

struct Tools {
    words: Vec<String>,
    folder: PathBuf,
    root: PathBuf,
    /// The user's build folder, and its settings by name and type.
    build: PathBuf,
    settings: BTreeMap<String, String>,
    jobs: usize,
    cases: Vec<Case>,
}

impl Kind for CTest {
    fn usual_command(&self) -> &'static str {
        "ctest --test-dir build"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&C, &Cpp]
    }

    fn recognizes(&self, words: &[String]) -> bool {
        program_of(words) == "ctest" || cases::is_google_test(Path::new(&words[0]))
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let builds = fs::read_dir(folder)
            .ok()?
            .flatten()
            .filter(|entry| entry.path().join("CTestTestfile.cmake").exists());
        let build = builds
            .filter(|it| it.path().join(CACHE).exists())
            .map(|it| it.file_name().to_string_lossy().into_owned())
            .min();
        let is_project =
            folder.join("CMakeLists.txt").exists() && !folder.join("../CMakeLists.txt").exists();
        is_project.then(|| {
            [
                words("ctest --test-dir"),
                vec![build.unwrap_or("build".to_owned())],
            ]
            .concat()
        })
    }

    fn root(&self, words: &[String], folder: &Path) -> Result<PathBuf> {
        let home = settings(&build_folder(words, folder)?)?.remove("CMAKE_HOME_DIRECTORY:INTERNAL");
        Ok(Path::new(&home.unwrap_or_default()).canonicalize()?)
    }

    fn runner(&self, invocation: Invocation) -> Result<Box<dyn Runner>> {
        let (
            Invocation {
                words,
                folder,
                root,
                jobs,
                ..
            },
            build,
        ) = (
            invocation.clone(),
            build_folder(&invocation.words, &invocation.folder)?,
        );
        Staged::runner(
            Tools {
                words,
                folder,
                root,
                settings: settings(&build)?,
                build,
                jobs,
                cases: Vec::new(),
            },
            &invocation,
        )
    }
}

fn build_folder(words: &[String], folder: &Path) -> Result<PathBuf> {
    let named = words
        .windows(2)
        .find(|pair| pair[0] == "--test-dir")
        .map_or(".", |pair| &pair[1]);
    let start = folder
        .join(if program_of(words) == "ctest" {
            named
        } else {
            &words[0]
        })
        .canonicalize()
        .unwrap_or_default();
    start.ancestors().find(|above| above.join(CACHE).exists()).map(Path::to_owned).ok_or_else(|| {
        let advice = "Configure one with `cmake -B build`, and name it with --test-dir. Without CMake, use `faultloc run --each`";
        Error::CannotRun(format!("the tests are in no build folder of CMake's. {advice}"))
    })
}

fn settings(build: &Path) -> Result<BTreeMap<String, String>> {
    let text = fs::read_to_string(build.join(CACHE))?;
    let entries = text
        .lines()
        .filter(|line| !line.starts_with(['#', '/']))
        .filter_map(|line| line.split_once('='));
    Ok(entries
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}

impl Tools {
    fn is_sanitized(&self) -> bool {
        self.settings.iter().any(|(name, value)| {
            value.contains("sanitize") || (name.contains("SAN") && value == "ON")
        })
    }

    fn configure(&self, stage: &Stage, own: &Path) -> Result<()> {
        let mut command = Command::new("cmake");
        command
            .arg("-S")
            .arg(&stage.root)
            .arg("-B")
            .arg(own)
            .arg("--no-warn-unused-cli");
        command.args(
            self.settings
                .get("CMAKE_GENERATOR:INTERNAL")
                .map(|generator| format!("-G{generator}")),
        );
        for (name, value) in self
            .settings
            .iter()
            .filter(|(name, _)| !name.ends_with(":INTERNAL") && !name.ends_with(":STATIC"))
        {
            // Probes would break the project's warnings.
            let more = if matches!(
                name.as_str(),
                "CMAKE_C_FLAGS:STRING" | "CMAKE_CXX_FLAGS:STRING"
            ) {
                format!(" -w '-I{}'", stage.root.join(".faultloc-probe").display())
            } else {
                String::new()
            };
            let value = value.replace(&*self.build.to_string_lossy(), &own.to_string_lossy());
            command.arg(format!("-D{name}={}{more}", stage.moved(&value)));
        }
        let (mark, line) = (own.join("faultloc-settings"), format!("{command:?}"));
        if fs::read_to_string(&mark).ok().as_ref() != Some(&line) {
            let _ = fs::remove_file(own.join(CACHE));
            stage.compile(command)?;
            fs::write(mark, line)?;
        }
        Ok(())
    }
}

impl Toolchain for Tools {
    fn name(&self) -> &'static str {
        if program_of(&self.words) == "ctest" {
            "CTest"
        } else {
            "GoogleTest"
        }
    }

    fn spelling(&self, _program: &Program, _file: FileId) -> Option<Spelling> {
        let (condition, opening) = (
            ["FAULTLOC_C($, ".to_owned(), ")".to_owned()],
            format!("#include <{HEADER}>\n"),
        );
        Some(Spelling {
            hit: "FAULTLOC_H($)".to_owned(),
            chosen: "FAULTLOC_M($)".to_owned(),
            condition,
            opening,
            closing: String::new(),
        })
    }

    fn equip(&self, program: &Program, sites: usize, texts: &mut Version) {
        // A round number stays the same from one build to the next, and with it the compiler's work.
        let count = (program.elements.len() + 4096)
            .max(sites)
            .next_multiple_of(8192);
        let header = format!(
            "#define FAULTLOC_SITES {count}\n{}",
            include_str!("../probes/c/faultloc_probe.h")
        );
        texts.insert(format!(".faultloc-probe/{HEADER}"), Some(header.into()));
        listener::equip(program, &self.root, texts);
    }

    fn build(&mut self, stage: &Stage, audience: Audience) -> Result<()> {
        let own = stage.beside("build")?;
        self.configure(stage, &own)?;
        let goes_on = if own.join("build.ninja").exists() {
            "-k0"
        } else {
            "-k"
        };
        let mut command = Command::new("cmake");
        command
            .arg("--build")
            .arg(&own)
            .arg(format!("-j{}", self.jobs))
            .args(["--", goes_on]);
        stage.compile(command)?;
        if matches!(audience, Audience::All) {
            let moved = |path: &str| {
                own.join(
                    self.folder
                        .join(path)
                        .canonicalize()
                        .unwrap_or_default()
                        .strip_prefix(&self.build)
                        .unwrap_or(Path::new("")),
                )
            };
            self.cases = cases::list(&self.words, &moved, stage)?;
        }
        Ok(())
    }

    fn jobs(&self, _stage: &Stage, audience: Audience) -> Result<Vec<Job>> {
        let is_wanted = |case: &Case| match audience {
            Audience::All => true,
            Audience::Some(tests) | Audience::Added(tests, _) => {
                tests.iter().any(|it| it.test.id == case.id)
            }
        };
        let is_sanitized = self.is_sanitized();
        let job = |(at, case): (usize, &Case)| {
            let own = case.clone();
            Job {
                test: Some(case.id.clone()),
                home: at.to_string().into(),
                is_bounded: !is_sanitized,
                ..Job::new(move || own.command())
            }
        };
        Ok(self
            .cases
            .iter()
            .enumerate()
            .filter(|(_, case)| is_wanted(case))
            .map(job)
            .collect())
    }

    /// A sanitizer reports leaks as the process ends, and so needs one for each test.
    fn batches(&self, stage: &Stage) -> Vec<Job> {
        let job = |case: Case| Job {
            prefix: case.prefix(),
            home: format!("all of {}", case.id).into(),
            is_batch: true,
            ..Job::new(move || {
                let mut command = case.command();
                command.env("FAULTLOC_BATCH", "1");
                command
            })
        };
        let programs = cases::programs(&self.cases);
        let is_heard = || {
            stage
                .beside("build")
                .is_ok_and(|own| listener::reaches_every_probe(&[&own, &stage.root]))
        };
        if programs.is_empty() || self.is_sanitized() || !is_heard() {
            return Vec::new();
        }
        programs.into_iter().map(job).collect()
    }

    fn interpret(
        &self,
        _stage: &Stage,
        job: &Job,
        finished: &Finished,
        records: &mut Vec<Record>,
    ) -> Result<()> {
        // Where a batch's verdicts don't explain its exit status, each of its tests must run alone.
        if job.is_batch
            && finished.status.success() == records.iter().any(|it| it.test.verdict.fails())
        {
            records.clear();
        }
        let case = job
            .home
            .parse()
            .ok()
            .and_then(|at: usize| self.cases.get(at));
        case.zip(records.last_mut())
            .into_iter()
            .for_each(|(case, record)| case.judge(finished, &mut record.test));
        Ok(())
    }

    fn start_cost(&self) -> u64 {
        1
    }

    fn headers(&self) -> &'static [&'static str] {
        &[".h", ".hh", ".hpp", ".hxx"]
    }

    fn is_parallel(&self) -> bool {
        self.words
            .iter()
            .any(|word| word.starts_with("-j") || word == "--parallel")
    }
}
