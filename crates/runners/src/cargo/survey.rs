//! The wide pass: every test once, in a process of its own.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use faultloc_core::runner::{Error, Outcome, Progress, Result, Scope, Survey, names};
use faultloc_core::{Failure, Program, Test, Verdict, Warning};
use faultloc_exec::{interrupted, map_in_order};

use super::harness;
use super::suite::{Case, Conditions, Group, Suite};
use super::tape::{self, Tape, layout};
use crate::tool::ask;

/// Later failures have only the place of their panic.
const MAX_BACKTRACES: usize = 50;

struct Surveyor<'a> {
    suite: &'a Suite,
    program: &'a Program,
    scope: &'a Scope,
    jobs: usize,
    slowest_micros: AtomicU64,
    failed: AtomicUsize,
}

/// Each case, with its test once it has run.
type Roster = Vec<(Case, Option<Test>)>;

pub fn survey(
    suite: &Suite,
    program: &Program,
    scope: &Scope,
    progress: &dyn Fn(Progress),
) -> Result<(Survey, HashMap<String, Case>)> {
    let parallel = suite.is_parallel();
    let jobs = if parallel { suite.jobs } else { 1 };
    let surveyor = Surveyor {
        suite,
        program,
        scope,
        jobs,
        slowest_micros: 0.into(),
        failed: 0.into(),
    };
    let (mut roster, mut warnings) = (Roster::new(), Vec::new());
    match surveyor.run_all(&mut roster, &mut warnings, progress) {
        Ok(()) | Err(Error::Interrupted) => {}
        Err(error) => return Err(error),
    }
    let unrun = roster.iter().filter(|(_, test)| test.is_none()).count();
    let (cases, tests): (HashMap<_, _>, Vec<_>) = roster
        .into_iter()
        .filter_map(|(case, test)| Some(((case.id(), case), test?)))
        .unzip();
    Ok((
        Survey {
            tests,
            unrun,
            parallel,
            warnings,
            ..Survey::default()
        },
        cases,
    ))
}

impl Surveyor<'_> {
    fn run_all(
        &self,
        roster: &mut Roster,
        warnings: &mut Vec<Warning>,
        progress: &dyn Fn(Progress),
    ) -> Result<()> {
        for listed in map_in_order(&self.suite.groups, self.jobs, |(name, group)| {
            list(name, group)
        }) {
            roster.extend(listed?.into_iter().map(|case| (case, None)));
        }
        let is_first = |case: &Case| self.scope.first.iter().any(|name| names(name, &case.id()));
        // Doctests are slow to build, so they wait unless one may be among the first.
        let doctests_first = self
            .scope
            .first
            .iter()
            .any(|name| !roster.iter().any(|it| names(name, &it.0.id())));
        if doctests_first {
            self.add_doctests(roster, warnings)?;
        }
        let first: Vec<usize> = (0..roster.len())
            .filter(|&at| is_first(&roster[at].0))
            .collect();
        self.run_some(roster, &first, None, progress)?;

        let deadline = (!self.scope.first.is_empty()).then(|| Instant::now() + self.scope.budget);
        let ids: Vec<String> = first.iter().map(|&at| roster[at].0.id()).collect();
        let run_rest = |roster: &mut Roster| {
            let mut rest: Vec<usize> = (0..roster.len())
                .filter(|&at| roster[at].1.is_none())
                .collect();
            rest.sort_by_cached_key(|&at| {
                let own = roster[at].0.id();
                Reverse(
                    ids.iter()
                        .map(|id| {
                            id.bytes()
                                .zip(own.bytes())
                                .take_while(|(a, b)| a == b)
                                .count()
                        })
                        .max(),
                )
            });
            self.run_some(roster, &rest, deadline, progress)
        };
        run_rest(roster)?;
        if !doctests_first && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            self.add_doctests(roster, warnings)?;
            run_rest(roster)?;
        }
        let mut asked_about = roster
            .iter()
            .filter(|(case, _)| self.scope.first.is_empty() || is_first(case));
        if !asked_about.any(|(_, test)| test.as_ref().is_some_and(|test| test.verdict.fails())) {
            self.run_in_company(roster, warnings)?;
        }
        Ok(())
    }

    fn add_doctests(&self, roster: &mut Roster, warnings: &mut Vec<Warning>) -> Result<()> {
        for (group, doctests) in &self.suite.groups {
            let Group::Doctests(doctests) = doctests else {
                continue;
            };
            let case = |name| Case {
                group: group.clone(),
                selector: "--doc".to_owned(),
                name,
                in_company: false,
            };
            match doctests.build(self.suite.scratch.path(), self.suite.jobs) {
                Ok(names) => roster.extend(names.into_iter().map(|name| (case(name), None))),
                Err(Error::CannotRun(why)) => {
                    warnings.push(Warning::new(
                        "doctests-left-out",
                        format!("the tests of {group} are left out: {why}"),
                    ));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn run_some(
        &self,
        roster: &mut Roster,
        chosen: &[usize],
        deadline: Option<Instant>,
        progress: &dyn Fn(Progress),
    ) -> Result<()> {
        let (before, total) = (
            roster.iter().filter(|(_, test)| test.is_some()).count(),
            roster.len(),
        );
        let (ended, endings) = std::sync::mpsc::channel();
        let cases = &*roster;
        let run = move |at: &usize| {
            let has_time = interrupted().is_none()
                && deadline.is_none_or(|deadline| Instant::now() < deadline);
            has_time
                .then(|| self.run_one(&cases[*at].0).inspect(|_| _ = ended.send(())))
                .transpose()
        };
        let results = std::thread::scope(|threads| {
            let pool = threads.spawn(move || map_in_order(chosen, self.jobs, run));
            for (done, ()) in (before + 1..).zip(endings) {
                progress(Progress::Testing {
                    done,
                    total,
                    failed: self.failed.load(Relaxed),
                });
            }
            pool.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        for (&at, result) in chosen.iter().zip(results) {
            roster[at].1 = result.or_else(|error| {
                if matches!(error, Error::Interrupted) {
                    Ok(None)
                } else {
                    Err(error)
                }
            })?;
        }
        interrupted().map_or(Ok(()), |_| Err(Error::Interrupted))
    }

    fn run_one(&self, case: &Case) -> Result<Test> {
        let conditions = Conditions {
            backtrace: self.failed.load(Relaxed) < MAX_BACKTRACES,
            ..Conditions::within(
                self.scope
                    .limit(Duration::from_micros(self.slowest_micros.load(Relaxed))),
            )
        };
        let test = run_covered(self.suite, self.program, case, conditions)?;
        if test.verdict != Verdict::TimedOut {
            self.slowest_micros
                .fetch_max(test.duration.as_micros() as u64, Relaxed);
        }
        self.failed
            .fetch_add(usize::from(test.verdict.fails()), Relaxed);
        Ok(test)
    }

    /// Looks for failures that need the state which other tests leave in their process.
    fn run_in_company(&self, roster: &mut Roster, warnings: &mut Vec<Warning>) -> Result<()> {
        for (group, harness) in &self.suite.groups {
            let mut members: Vec<_> = roster
                .iter_mut()
                .filter(|(case, _)| case.group == *group)
                .collect();
            let is_named =
                |case: &Case| self.scope.first.iter().any(|name| names(name, &case.id()));
            let matters =
                self.scope.first.is_empty() || members.iter().any(|(case, _)| is_named(case));
            let (Group::Harness(harness), true) = (harness, matters && members.len() > 1) else {
                continue;
            };
            let alone: Duration = members
                .iter()
                .filter_map(|(_, test)| test.as_ref())
                .map(|test| test.duration)
                .sum();
            let conditions = Conditions {
                backtrace: true,
                ..Conditions::within(self.scope.limit(alone) + alone)
            };
            let (whole, folder) = self.suite.launch(harness.whole(), &conditions)?;
            let Some(failed) = harness::failures(&whole.stdout) else {
                let text = format!(
                    "the tests of {group} pass one by one, but together they end with {}",
                    whole.status
                );
                warnings.push(Warning::new("order-dependent", text));
                continue;
            };
            for (case, test) in members
                .iter_mut()
                .filter(|(case, _)| failed.contains(&case.name.as_str()))
            {
                let Some(test) = test.as_mut().filter(|test| test.verdict.passes()) else {
                    continue;
                };
                let outcome = self.suite.part_of(&whole, &folder, &case.name);
                (test.verdict, test.failure, test.duration) =
                    (outcome.verdict, outcome.failure, outcome.duration);
                case.in_company = true;
                let text = format!(
                    "{} passes by itself, so the fault may be in what another test leaves behind",
                    test.id
                );
                warnings.push(Warning::new("order-dependent", text));
            }
        }
        Ok(())
    }
}

pub fn run_covered(
    suite: &Suite,
    program: &Program,
    case: &Case,
    conditions: Conditions,
) -> Result<Test> {
    let count = program.elements.len();
    let tape = Tape::new(
        suite.scratch.path(),
        tape::header(layout::COVER, count, count),
    )?;
    let Outcome {
        verdict,
        mut failure,
        duration,
        ..
    } = suite.run(
        case,
        &Conditions {
            tape: Some(&tape),
            ..conditions
        },
    )?;
    if let (Verdict::Crashed | Verdict::TimedOut, Some(Failure { frames, .. })) =
        (verdict, &mut failure)
        && frames.is_empty()
    {
        // Where it was when it ended without a trace.
        let last = tape.header()?[layout::LAST]
            .checked_sub(1)
            .filter(|&last| last < count as u64);
        frames.extend(last.map(|last| program.frame(last as u32)));
    }
    let mut covered = tape.covered()?;
    covered.remove_range(count as u32..);
    Ok(Test {
        id: case.id(),
        verdict,
        failure,
        duration,
        covered,
    })
}

pub fn list(name: &str, group: &Group) -> Result<Vec<Case>> {
    let Group::Harness(harness) = group else {
        return Ok(Vec::new());
    };
    let names = match harness.custom {
        true => vec!["main".to_owned()],
        false => harness::listed(&ask(
            harness.list(),
            &format!("cannot list the tests of {name}"),
        )?),
    };
    let case = |own| Case {
        group: name.to_owned(),
        selector: harness.selector.clone(),
        name: own,
        in_company: false,
    };
    Ok(names.into_iter().map(case).collect())
}
