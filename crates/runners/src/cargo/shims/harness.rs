//! Runs a test binary as cargo would, with all its tests in one process, and reports them as its output tells.
//!
//! libtest does not say when a test starts. But it starts them in the order that it lists them, as threads come
//! free, so its results tell which are running.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::path::Path;

use faultloc_core::Verdict;
use faultloc_exec::Status;
use faultloc_harness::Output;

use super::binary::Binary;
use super::mentions;
use super::process::Echo;
use super::reporter::{Reporter, Scope};
use crate::cargo::failure::{Ending, Origin, last_panic_of};
use crate::cargo::libtest;

/// The name of the one test that a binary is, if it lists none.
const MAIN: &str = "main";
/// A `main` that ignores its arguments would run its tests when asked for a list, so one is asked only if it has
/// one of these in it. Parsers of arguments keep an option's name without its dashes.
const SIGNS_OF_LISTING: [&str; 2] = ["--list", "terse"];
/// So many names fit on any command line.
const MOST_NAMES: usize = 2000;
/// How the shim ends after a hang: as libtest does after a failure.
const HUNG: Status = Status::Exited(101);

/// Tests that are to share a process.
type Batch<'a> = Vec<&'a str>;

/// How far one process has got with its batch.
struct Progress<'a> {
    group: &'a str,
    reporter: &'a mut Reporter,
    threads: usize,
    has_started: bool,
    /// In order. It may still hold tests that have run out of turn.
    queue: VecDeque<&'a str>,
    waiting: HashSet<&'a str>,
    running: HashMap<&'a str, Scope>,
    /// Their output comes only at the end of the run.
    failed: HashMap<&'a str, Scope>,
    /// A test that has been announced, whose result is on a later line.
    announced: Option<&'a str>,
}

/// The tests that a process has not given a verdict and a description.
struct Unsettled {
    has_started: bool,
    waiting: HashSet<String>,
    running: HashMap<String, Scope>,
    failed: HashMap<String, Scope>,
}

pub fn run(mut binary: Binary) -> io::Result<Status> {
    if binary.choice.is_open() && !binary.choice.wants(&binary.call.id) {
        return Ok(Status::Exited(0));
    }
    let group = binary.reporter.open_group(&binary.call.id)?;
    let listing = list(&binary)?;
    let names: Vec<&str> = listing.lines().filter_map(libtest::listed).collect();
    let status = if binary.processes.is_aborted() {
        HUNG
    } else if names.is_empty() {
        run_as_one_test(&mut binary)?
    } else {
        run_listed(&mut binary, names)?
    };
    binary.reporter.end(group, Verdict::Passed, None)?;
    Ok(status)
}

fn list(binary: &Binary) -> io::Result<String> {
    if !mentions(Path::new(&binary.call.words[0]), &SIGNS_OF_LISTING)? {
        return Ok(String::new());
    }
    let command = binary.command(&binary.options.for_listing());
    let output = binary.processes.run(&command, Echo::Off, &mut |_| ())?;
    let is_a_list = output.status.success();
    Ok(if is_a_list {
        output.stdout
    } else {
        String::new()
    })
}

fn run_as_one_test(binary: &mut Binary) -> io::Result<Status> {
    let id = binary.id(MAIN);
    if !binary.choice.wants(&id) {
        return Ok(Status::Exited(0));
    }
    let test = binary.reporter.open_whole_binary(&id)?;
    let output = binary.run_alone(binary.own_arguments())?;
    let count = output.stdout.lines().find_map(libtest::started);
    if count == Some(0) && output.status.success() {
        binary.reporter.forget(test)?;
    } else {
        let verdict = libtest::verdict_by_status(output.status);
        let failure = binary.failure(MAIN, verdict, &output);
        binary.reporter.end(test, verdict, failure)?;
    }
    Ok(output.status)
}

/// Gives the status of the first process, which is the one that cargo would have started.
fn run_listed(binary: &mut Binary, mut names: Vec<&str>) -> io::Result<Status> {
    let listed = names.len();
    names.retain(|name| binary.choice.wants(&binary.id(name)));
    let mut batches: VecDeque<Batch> = if names.len() == listed {
        [names].into()
    } else {
        names.chunks(MOST_NAMES).map(Vec::from).collect()
    };
    let mut first_status = None;
    while let Some(batch) = batches.pop_front() {
        let mut arguments = if batch.len() == listed {
            binary.options.for_chosen()
        } else {
            binary.options.for_named(&batch)
        };
        arguments.extend(binary.options.threads_argument());
        let status = match batch[..] {
            [name] => run_single(binary, name, &arguments)?,
            _ => run_together(binary, &batch, &arguments, &mut batches)?,
        };
        first_status.get_or_insert(status);
        if binary.processes.is_aborted() {
            return Ok(HUNG);
        }
    }
    Ok(first_status.unwrap_or(Status::Exited(0)))
}

fn run_single(binary: &mut Binary, name: &str, arguments: &[String]) -> io::Result<Status> {
    let test = binary.reporter.open_test(&binary.id(name))?;
    let output = binary.run_alone(arguments)?;
    let verdict = libtest::verdict(output.status, &output.stdout);
    let failure = binary.failure(name, verdict, &output);
    binary.reporter.end(test, verdict, failure)?;
    Ok(output.status)
}

/// What a crash keeps from running is added to `later`.
fn run_together<'a>(
    binary: &mut Binary,
    batch: &[&'a str],
    arguments: &[String],
    later: &mut VecDeque<Batch<'a>>,
) -> io::Result<Status> {
    let (output, unsettled) = follow(binary, batch, arguments)?;
    if binary.processes.is_aborted() {
        return Ok(output.status);
    }
    let has_reached_all = unsettled.has_started && unsettled.waiting.is_empty();
    let has_exited = matches!(output.status, Status::Exited(_));
    match libtest::failures(&output.stdout) {
        Some(failures) if has_reached_all && has_exited => {
            settle(binary, unsettled, &failures, &output)?;
        }
        _ if unsettled.has_started => later.extend(recover(binary, batch, unsettled, &output)?),
        // This harness has an output of its own, so only its status speaks for its tests.
        _ if output.status.success() => {
            for name in batch {
                let test = binary.reporter.open_test(&binary.id(name))?;
                binary.reporter.end(test, Verdict::Passed, None)?;
            }
        }
        _ => later.extend(batch.iter().map(|name| vec![*name])),
    }
    Ok(output.status)
}

fn follow(
    binary: &mut Binary,
    batch: &[&str],
    arguments: &[String],
) -> io::Result<(Output, Unsettled)> {
    let command = binary.command(arguments);
    let variable = command.variable("RUST_TEST_THREADS");
    let threads = binary.options.threads(variable.as_deref());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut progress = Progress {
        group: &binary.call.id,
        reporter: &mut binary.reporter,
        threads: threads.unwrap_or(cores),
        has_started: false,
        queue: batch.iter().copied().collect(),
        waiting: batch.iter().copied().collect(),
        running: HashMap::new(),
        failed: HashMap::new(),
        announced: None,
    };
    let mut heard = Ok(());
    let mut listener = |line: &str| {
        if heard.is_ok() {
            heard = progress.hear(line);
        }
    };
    let output = binary.processes.run(&command, Echo::On, &mut listener)?;
    heard?;
    Ok((output, progress.into_unsettled()))
}

/// The harness's own list of failures decides, since tests may print anything between its other lines.
fn settle(
    binary: &mut Binary,
    unsettled: Unsettled,
    failures: &[&str],
    output: &Output,
) -> io::Result<()> {
    let mut open = unsettled.running;
    open.extend(unsettled.failed);
    for name in failures {
        let test = match open.remove(*name) {
            Some(test) => test,
            None => binary.reporter.open_test(&binary.id(name))?,
        };
        let captured = libtest::captured(&output.stdout, name);
        let ending = Ending {
            verdict: Verdict::Failed,
            status: output.status,
            captured,
            stderr: last_panic_of(&output.stderr, name, captured),
            origin: Origin::Binary(&binary.call.folder),
        };
        let failure = ending.failure(&binary.settings.paths);
        binary.reporter.end(test, Verdict::Failed, failure)?;
    }
    for test in open.into_values() {
        binary.reporter.end(test, Verdict::Passed, None)?;
    }
    Ok(())
}

/// Gives the batches that follow a crash. If several tests were running, each runs alone to show whose it was.
fn recover<'a>(
    binary: &mut Binary,
    batch: &[&'a str],
    mut unsettled: Unsettled,
    output: &Output,
) -> io::Result<Vec<Batch<'a>>> {
    let is_cause_known = unsettled.running.len() == 1;
    let mut batches = Vec::new();
    let mut rest = Vec::new();
    for &name in batch {
        if let Some(test) = unsettled.running.remove(name) {
            if is_cause_known {
                let failure = binary.failure(name, Verdict::Crashed, output);
                binary.reporter.end(test, Verdict::Crashed, failure)?;
            } else {
                binary.reporter.forget(test)?;
                batches.push(vec![name]);
            }
        } else if let Some(test) = unsettled.failed.remove(name) {
            binary.reporter.forget(test)?;
            batches.push(vec![name]);
        } else if unsettled.waiting.contains(name) {
            rest.push(name);
        }
    }
    batches.extend(rest.chunks(MOST_NAMES).map(Vec::from));
    Ok(batches)
}

impl<'a> Progress<'a> {
    fn hear(&mut self, line: &str) -> io::Result<()> {
        if !self.has_started {
            self.has_started = libtest::started(line).is_some();
            return self.fill_threads();
        }
        let mut rest = line;
        if let Some((name, after)) =
            libtest::announced(line, |name| self.unfinished(name).is_some())
        {
            self.announced = self.unfinished(name);
            rest = after;
        }
        if let Some(verdict) = libtest::result(rest)
            && let Some(name) = self.announced.take()
        {
            self.start(name)?;
            self.finish(name, verdict)?;
            self.fill_threads()?;
        }
        Ok(())
    }

    fn unfinished(&self, name: &str) -> Option<&'a str> {
        let running = self.running.get_key_value(name).map(|(own, _)| own);
        running.or(self.waiting.get(name)).copied()
    }

    fn fill_threads(&mut self) -> io::Result<()> {
        while self.has_started
            && self.running.len() < self.threads
            && let Some(name) = self.queue.pop_front()
        {
            self.start(name)?;
        }
        Ok(())
    }

    fn start(&mut self, name: &'a str) -> io::Result<()> {
        if self.waiting.remove(name) {
            let test = self
                .reporter
                .open_test(&format!("{}::{name}", self.group))?;
            self.running.insert(name, test);
        }
        Ok(())
    }

    fn finish(&mut self, name: &'a str, verdict: Verdict) -> io::Result<()> {
        let Some(mut test) = self.running.remove(name) else {
            return Ok(());
        };
        if !verdict.fails() {
            return self.reporter.end(test, verdict, None);
        }
        self.reporter.pause(&mut test)?;
        self.failed.insert(name, test);
        Ok(())
    }

    fn into_unsettled(self) -> Unsettled {
        let owned = |(name, test): (&str, Scope)| (name.to_owned(), test);
        Unsettled {
            has_started: self.has_started,
            waiting: self.waiting.into_iter().map(str::to_owned).collect(),
            running: self.running.into_iter().map(owned).collect(),
            failed: self.failed.into_iter().map(owned).collect(),
        }
    }
}
