//! Stands in for rustdoc, when it runs doctests.
//!
//! Stable rustdoc does not tell a runner which test a binary is. So it runs with one thread, and the runner reads the
//! name that it has printed last. Several rustdocs share the tests out, to be as quick as one with many threads.

use std::io::{self, Write};
use std::path::Path;

use faultloc_exec::Status;
use faultloc_harness::{CommandLine, protocol};
use fs_err as fs;

use super::choice::Choice;
use super::doctest::{ORDERS, Orders};
use super::process::status_of;
use super::{DOCTEST, folder_named_by, job_folder, value_after};
use crate::cargo::command::take_values;
use crate::cargo::doctests::logs_folder;
use crate::cargo::libtest::Options;
use crate::cargo::project::doctests_of;
use crate::cargo::settings::{Call, NOTES, Settings};

/// Set where the doctests' binaries are to be kept in the job's folder, and not run.
pub const KEEP: &str = "FAULTLOC_CARGO_KEEP";
/// A doctest's name ends with its line's number, whose last digit shares the tests out.
const DIGITS: usize = 10;

pub fn run(settings: &Settings, arguments: &[String]) -> io::Result<Status> {
    let group = doctests_of(&std::env::var("CARGO_PKG_NAME").unwrap_or_default());
    if let Some(notes) = folder_named_by(NOTES) {
        Call::here(&group, arguments, settings)?.note(&notes)?;
        return Ok(Status::Exited(0));
    }
    let job = job_folder()?;
    let logs = logs_folder(&job).join(&group);
    fs::create_dir_all(&logs)?;
    let options = harness_options(arguments);
    let mut running = Vec::new();
    let shares = shares(settings, arguments, &options, &Choice::read(&job)?, &group);
    for (number, filters) in shares.into_iter().enumerate() {
        let orders = Orders {
            log: logs.join(number.to_string()),
            job: job.clone(),
            group: group.clone(),
            target: value_after(arguments, "--target").map(str::to_owned),
            keeps: std::env::var_os(KEEP).is_some(),
        };
        let rustdoc = command(settings, arguments, &orders, filters)?;
        let log = fs::File::create(&orders.log)?.into_file();
        running.push((rustdoc.to_command().stdout(log).spawn()?, orders.log));
    }
    let mut status = Status::Exited(0);
    for (mut rustdoc, log) in running {
        let own = status_of(rustdoc.wait()?);
        io::stdout().write_all(&fs::read(log)?)?;
        if status.success() {
            status = own;
        }
    }
    Ok(status)
}

/// What rustdoc's arguments ask of its harness.
pub fn harness_options(arguments: &[String]) -> Options {
    let given = take_values(&mut arguments.to_vec(), "--test-args").join(" ");
    Options::parse(&Vec::from_iter(given.split_whitespace()))
}

fn command(
    settings: &Settings,
    arguments: &[String],
    orders: &Orders,
    mut harness: Vec<String>,
) -> io::Result<CommandLine> {
    let mut words = arguments.to_vec();
    for ours in ["--test-args", "--test-runtool", "--test-runtool-arg"] {
        take_values(&mut words, ours);
    }
    // What a test prints must not come between its name and its result.
    harness.retain(|word| word != "--nocapture" && word != "--no-capture");
    harness.push("--test-threads=1".to_owned());
    for word in harness {
        words.extend(["--test-args".to_owned(), word]);
    }
    if settings.has_runtool {
        words.extend(["--test-runtool".to_owned(), settings.cache.shim(DOCTEST)]);
    }
    let program = settings.users.rustdoc.as_deref().unwrap_or("rustdoc");
    let mut rustdoc = CommandLine::new([program], Path::new("."));
    rustdoc.variables = settings.users_variables();
    Ok(rustdoc
        .args(words)
        .args(settings.linking(orders.target.as_deref()))
        .env(ORDERS, serde_json::to_string(orders)?)
        .env_remove(protocol::JOB)
        .env_remove(KEEP)
        .env_remove("RUST_TEST_NOCAPTURE"))
}

/// The harness's arguments for each rustdoc that is to run. They may choose more tests than are wanted.
fn shares(
    settings: &Settings,
    arguments: &[String],
    options: &Options,
    choice: &Choice,
    group: &str,
) -> Vec<Vec<String>> {
    // Since edition 2024 most doctests are compiled into one binary, whichever of them are to run.
    let mut editions = arguments
        .iter()
        .filter_map(|word| word.strip_prefix("--edition="));
    let is_merged = editions.any(|year| year >= "2024");
    if !choice.only.is_empty() {
        let filters = if is_merged {
            Vec::new()
        } else {
            by_line(&choice.only)
        };
        return vec![[filters, options.running.clone()].concat()];
    }
    let mut chosen = options.for_chosen();
    if let Some(filters) = by_text(&choice.matching, group) {
        // A harness runs what any filter matches, so ours would add to the user's.
        if options.filters.is_empty() {
            chosen.extend(filters);
        }
        return vec![chosen];
    }
    let variable = std::env::var("RUST_TEST_THREADS").ok();
    let threads = options
        .threads(variable.as_deref())
        .unwrap_or(settings.jobs);
    if is_merged || chosen.iter().any(|word| word == "--exact") {
        return vec![chosen];
    }
    let count = threads.clamp(1, DIGITS);
    let share = |own: usize| {
        let others = (0..DIGITS).filter(|digit| digit % count != own);
        let skips = others.map(|digit| format!("--skip={digit})"));
        chosen.iter().cloned().chain(skips).collect()
    };
    (0..count).map(share).collect()
}

/// rustdoc splits filters at spaces, so a test is picked by the end of its name, such as `12)`.
fn by_line(ids: &[String]) -> Vec<String> {
    let ends: Vec<&str> = ids.iter().filter_map(|id| id.rsplit(' ').next()).collect();
    let mut filters = Vec::new();
    for end in &ends {
        filters.push(end.to_string());
        for longer in (0..DIGITS).map(|digit| format!("{digit}{end}")) {
            if !ends.iter().any(|other| other.ends_with(&longer)) {
                filters.push(format!("--skip={longer}"));
            }
        }
    }
    filters
}

/// Filters for the tests whose ids hold one of these texts, unless all may.
fn by_text(texts: &[String], group: &str) -> Option<Vec<String>> {
    let prefix = format!("{group}::");
    if texts.is_empty() || texts.iter().any(|text| prefix.contains(text)) {
        return None;
    }
    let mut filters = Vec::new();
    for text in texts {
        let name = match text.split_once("doc::") {
            Some((start, name)) if prefix.contains(start) => name,
            _ => text,
        };
        let last = name.split_whitespace().rfind(|word| !word.starts_with('-'));
        filters.push(last?.to_owned());
    }
    Some(filters)
}
