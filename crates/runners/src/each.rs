//! Any other kind of test: a command runs once for each, its exit status is the verdict, and it leaves line coverage.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use faultloc_core::runner::{
    Error, Outcome, Plan, Progress, Result, Runner, Scope, Survey, Visit, Worker,
};
use faultloc_core::trace::{self, PathMatcher};
use faultloc_core::{Failure, Frame, Program, Test, Verdict, Warning};
use faultloc_exec::{Confinement, Launch, Scratch, Status};
use faultloc_formats::coverage::Lines;
use roaring::RoaringBitmap;
use tempfile::TempDir;

use crate::Invocation;
use crate::gcov::{self, Gcov};
use crate::replica::{Lodging, confine};
use crate::staged::is_named;

struct Each {
    /// Its one word is a line for the shell.
    invocation: Invocation,
    tests: Vec<String>,
    scratch: Scratch,
    /// The library that has a crashing program write its counters.
    preload: Option<PathBuf>,
    lodging: Option<Lodging>,
    scope: Scope,
}

pub fn runner(invocation: Invocation, tests: Vec<String>) -> Result<Box<dyn Runner>> {
    let scratch = Scratch::new()?;
    let (source, library) = (
        scratch.path().join("crash.c"),
        scratch.path().join("crash.so"),
    );
    fs::write(&source, include_str!("../probes/c/crash.c"))?;
    let mut compile = Command::new("cc");
    compile
        .args(["-shared", "-fPIC", "-o"])
        .args([&library, &source]);
    // Without a C compiler there is no C program to help.
    let preload = Launch::new(compile)
        .run(None)
        .is_ok_and(|finished| finished.status.success())
        .then_some(library);
    Ok(Box::new(Each {
        invocation,
        tests,
        scratch,
        preload,
        lodging: None,
        scope: Scope::default(),
    }))
}

impl Each {
    /// Also gives the folder in which the test left its coverage.
    fn run(
        &self,
        id: &str,
        folder: &Path,
        limit: Duration,
        preload: Option<&Path>,
        confinement: Option<&Confinement>,
    ) -> Result<(Test, TempDir)> {
        let coverage = tempfile::tempdir_in(self.scratch.path())?;
        // The test is an argument of the shell's, so nothing in its name can be taken for a command.
        let line = self.invocation.words[0]
            .replace("\"{}\"", "{}")
            .replace("'{}'", "{}")
            .replace("{}", "\"$1\"");
        let mut command = Command::new("sh");
        command
            .args(["-c", &line, "sh", id])
            .current_dir(folder)
            .env("FAULTLOC_COVERAGE", coverage.path())
            .env("GCOV_PREFIX", coverage.path());
        command.envs(confinement.map(|_| ("TMPDIR", coverage.path())));
        if let Some(library) = preload {
            let options = format!(
                "{}:verify_asan_link_order=0:abort_on_error=1",
                std::env::var("ASAN_OPTIONS").unwrap_or_default()
            );
            command
                .env("LD_PRELOAD", library)
                .env("ASAN_OPTIONS", options);
        }
        let finished = Launch::new(command)
            .confined(confinement)
            .run(Some(limit))?;
        let verdict = match finished.status {
            Status::Exited(0) => Verdict::Passed,
            Status::Exited(126 | 127) => {
                return Err(Error::CannotRun(format!(
                    "the command of --each does not start: {}",
                    finished.stderr.trim()
                )));
            }
            Status::Exited(..=128) => Verdict::Failed,
            Status::TimedOut => Verdict::TimedOut,
            Status::Interrupted => return Err(Error::Interrupted),
            _ => Verdict::Crashed,
        };
        let found = trace::parse(&format!("{}{}", finished.stderr, finished.stdout))
            .into_iter()
            .next()
            .unwrap_or_default();
        let message = Some(found.message)
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| {
                format!(
                    "It ended with {}\n{}",
                    finished.status,
                    finished.stderr.lines().last().unwrap_or("")
                )
            });
        let frames = found
            .frames
            .into_iter()
            .map(|frame| Frame {
                file: self.relative(Path::new(&frame.file)),
                ..frame
            })
            .collect();
        let failure = verdict.fails().then(|| Failure {
            message,
            frames,
            ..Failure::default()
        });
        let covered = RoaringBitmap::new();
        Ok((
            Test {
                id: id.to_owned(),
                verdict,
                failure,
                duration: finished.duration,
                covered,
            },
            coverage,
        ))
    }

    /// Runs the tests in order, until the budget ends or nobody takes their results.
    fn run_all(&self, program: &Program, results: mpsc::SyncSender<Result<(Test, TempDir)>>) {
        let (scope, preload) = (
            &self.scope,
            self.preload.as_deref().filter(|_| is_native(program)),
        );
        let (mut slowest, mut spent) = (Duration::ZERO, Duration::ZERO);
        for id in &self.tests {
            let result = self.run(
                id,
                &self.invocation.folder,
                scope.limit(slowest),
                preload,
                None,
            );
            if let Ok((test, _)) = &result {
                slowest = slowest.max(if test.verdict == Verdict::TimedOut {
                    Duration::ZERO
                } else {
                    test.duration
                });
                spent += if is_named(scope, id) {
                    Duration::ZERO
                } else {
                    test.duration
                };
            }
            let is_last = result.is_err() || (!scope.first.is_empty() && spent > scope.budget);
            if results.send(result).is_err() || is_last {
                break;
            }
        }
    }

    fn relative(&self, path: &Path) -> String {
        let whole = self
            .invocation
            .folder
            .join(path)
            .canonicalize()
            .unwrap_or(path.to_owned());
        whole
            .strip_prefix(&self.invocation.root)
            .unwrap_or(path)
            .to_string_lossy()
            .into_owned()
    }

    fn covered(&self, program: &Program, folder: &Path, gcov: &mut Gcov) -> Result<RoaringBitmap> {
        let mut lines = Lines::default();
        for path in gcov::files(folder) {
            match path.extension().and_then(|extension| extension.to_str()) {
                // The counters are laid out as the build is, where their notes are.
                Some("gcda") => {
                    let built = Path::new("/").join(path.strip_prefix(folder).unwrap_or(&path));
                    gcov.add(&path, &built, &mut lines)?;
                }
                Some("info" | "lcov" | "xml" | "json") => {
                    let name = path.file_name().unwrap_or_default().to_string_lossy();
                    lines.add(&fs::read_to_string(&path)?).map_err(|why| {
                        Error::CannotRun(format!("cannot read the coverage in {name}: {why}"))
                    })?;
                }
                _ => {}
            }
        }
        let (matcher, mut covered) = (
            PathMatcher::new(program.files.iter().map(|file| file.path.as_str())),
            RoaringBitmap::new(),
        );
        for (path, ran) in &lines.0 {
            let path = self.relative(path);
            let file = program.file_named(&path).or_else(|| {
                matcher
                    .candidates(&path)
                    .first()
                    .filter(|_| !path.starts_with('/'))
                    .map(|&it| it as u32)
            });
            let has_run = |id: &u32| {
                ran.range(program.element(*id).line..=program.element(*id).end_line)
                    .any(|(_, ran)| *ran)
            };
            covered.extend(
                file.into_iter()
                    .flat_map(|file| program.elements_of(file))
                    .filter(has_run),
            );
        }
        Ok(covered)
    }
}

fn is_native(program: &Program) -> bool {
    program.files.iter().any(|file| {
        faultloc_syntax::languages::of(&file.path)
            .is_some_and(|it| matches!(it.name(), "C" | "C++"))
    })
}

impl Runner for Each {
    fn name(&self) -> &'static str {
        "the command"
    }

    fn is_deep(&self) -> bool {
        false
    }

    fn survey(
        &mut self,
        program: &Program,
        scope: &Scope,
        progress: &dyn Fn(Progress),
    ) -> Result<Survey> {
        self.scope = scope.clone();
        self.tests.sort_by_key(|id| !is_named(scope, id));
        let (this, mut survey, mut gcov, mut failed) =
            (&*self, Survey::default(), Gcov::default(), 0);
        // Reading a test's coverage can take as long as the test, so the next one runs meanwhile.
        std::thread::scope(|threads| -> Result<()> {
            let (sender, results) = mpsc::sync_channel(4);
            threads.spawn(move || this.run_all(program, sender));
            for result in results
                .into_iter()
                .take_while(|result| !matches!(result, Err(Error::Interrupted)))
            {
                let (test, coverage) = result?;
                failed += usize::from(test.verdict.fails());
                survey.tests.push(Test {
                    covered: this.covered(program, coverage.path(), &mut gcov)?,
                    ..test
                });
                progress(Progress::Testing {
                    done: survey.tests.len(),
                    total: this.tests.len(),
                    failed,
                });
            }
            Ok(())
        })?;
        if survey.tests.iter().all(|test| test.covered.is_empty()) {
            let text = "no test left coverage; write LCOV (.info), Cobertura (.xml) or gcov's JSON into $FAULTLOC_COVERAGE, or build with --coverage";
            survey.warnings.push(Warning::new("coverage-lost", text));
        }
        Ok(Survey {
            unrun: self.tests.len() - survey.tests.len(),
            ..survey
        })
    }

    fn repeat(&mut self, _program: &Program, tests: &[&Test]) -> Result<Vec<Outcome>> {
        let again = |test: &&Test| {
            self.run(
                &test.id,
                &self.invocation.folder,
                self.scope.limit(test.duration),
                None,
                None,
            )
        };
        tests
            .iter()
            .map(|test| {
                again(test).map(|(it, _)| Outcome {
                    verdict: it.verdict,
                    failure: it.failure,
                    ..Outcome::default()
                })
            })
            .collect()
    }

    fn prepare<'a>(
        &'a mut self,
        _program: &'a Program,
        _plan: &Plan,
        _tests: &[&Test],
    ) -> Result<Box<dyn Worker + 'a>> {
        Err(Error::CannotRun("--each gives only coverage".to_owned()))
    }

    fn visit(&mut self, visit: &Visit) -> Result<Vec<Test>> {
        let lodging = Lodging::of(&mut self.lodging, &self.invocation.root, visit.version)?;
        let folder = lodging.replica.path.join(
            self.invocation
                .folder
                .strip_prefix(&self.invocation.root)
                .unwrap_or(Path::new("")),
        );
        let confinement = confine(
            visit.unconfined,
            [lodging.scratch.path(), self.scratch.path()].map(Path::to_owned),
        )?;
        visit
            .tests
            .iter()
            .map(|test| {
                Ok(self
                    .run(&test.id, &folder, visit.limit, None, confinement.as_ref())?
                    .0)
            })
            .collect()
    }
}
