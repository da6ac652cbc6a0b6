//! Stands in front of a test's command. It opens the test's scope, notes how the test starts, and ends as the test does.
//!
//! The test's processes report under the launcher's word, so tests that run side by side stay apart.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use faultloc_exec::{Status, exit_as, run_in_foreground};
use faultloc_harness::Launch;
use faultloc_harness::protocol::{self, EVENTS_FILE, JOB, OWNER};
use serde::{Deserialize, Serialize};

pub const ROLE: &str = "--as-native-test";
/// How many words the launcher puts before a command: its own path, its role and its order.
pub const OWN_WORDS: usize = 3;
/// The keys of a launch's details.
const TEST: &str = "test";
const ENDING: &str = "ending";
/// Tells a listener to report its cases, and holds what stands before their names.
const CASES: &str = "FAULTLOC_CASES";
/// Where CTest looks for a program that has no absolute path, before it tries `PATH`.
const PROGRAM_FOLDERS: [&str; 5] = [".", "Release", "Debug", "MinSizeRel", "RelWithDebInfo"];
/// A case, its suite and the program may all be open when the program ends.
const DEEPEST_SCOPE: usize = 3;

/// What the launcher is to do for one test.
#[derive(Default, Serialize, Deserialize)]
pub struct Order {
    pub name: String,
    /// If the program's cases are to be tests, what stands before their names.
    pub prefix: Option<String>,
    /// They follow the command's own, and are no part of its record.
    pub arguments: Vec<String>,
}

/// The job's file of events, and the launcher's word in it.
struct Reporter {
    folder: PathBuf,
    word: String,
    lines: String,
}

impl Order {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it holds only text")
    }

    /// The words that go before the test's command.
    pub fn words(&self) -> io::Result<[String; OWN_WORDS]> {
        let program = std::env::current_exe()?.to_string_lossy().into_owned();
        Ok([program, ROLE.to_owned(), format!("={}", self.to_json())])
    }
}

/// The name of the test that was started so.
pub fn test_of(launch: &Launch) -> Option<&str> {
    launch.details.get(TEST).map(String::as_str)
}

/// How it ended, such as "signal SIGSEGV". Nothing, if the launcher was killed first.
pub fn ending_of(launch: &Launch) -> Option<&str> {
    launch.details.get(ENDING).map(String::as_str)
}

/// `words` are `=ORDER`, and then the test's command. A test without an order is only passed on.
pub fn stand_in(words: &[OsString]) -> ! {
    let [order, program, arguments @ ..] = words else {
        exit_as(Status::Exited(2));
    };
    let order = order.to_string_lossy();
    let order: Option<Order> = serde_json::from_str(order.trim_start_matches('=')).ok();
    let mut command = Command::new(find_program(Path::new(program)));
    command.args(arguments);
    let result = match (order, std::env::var_os(JOB)) {
        (Some(order), Some(job)) => run_reported(&mut command, &order, job.into()),
        _ => run_in_foreground(&mut command),
    };
    exit_as(result.unwrap_or_else(|error| {
        eprintln!("cannot start {}: {error}", program.display());
        // An exit status would be a success for a test with WILL_FAIL.
        Status::Interrupted
    }))
}

fn find_program(given: &Path) -> PathBuf {
    let mut candidates = PROGRAM_FOLDERS
        .iter()
        .map(|folder| Path::new(folder).join(given));
    let found = candidates.find(|candidate| candidate.is_file());
    found.unwrap_or_else(|| given.to_owned())
}

fn run_reported(command: &mut Command, order: &Order, job: PathBuf) -> io::Result<Status> {
    let mut reporter = Reporter::new(job);
    reporter.note_launch(command, &order.name)?;
    reporter.add("1", ["test", "0", &order.name]);
    reporter.send()?;

    command.args(&order.arguments).env(OWNER, &reporter.word);
    if let Some(prefix) = &order.prefix {
        command.env(CASES, prefix);
    }
    let result = run_in_foreground(command);
    let status = *result.as_ref().unwrap_or(&Status::Exited(127));

    let verdict = match status {
        Status::Exited(0) => "passed",
        Status::Exited(_) => "failed",
        _ => "crashed",
    };
    reporter.add("0", ["detail", ENDING, &status.to_string()]);
    // If the program ends in the middle of a case, that case has this verdict, and the scopes around it have none.
    reporter.add("*", ["end", verdict]);
    for _ in 1..DEEPEST_SCOPE {
        reporter.add("*", ["end", "unwanted"]);
    }
    reporter.send()?;
    let _ = std::fs::remove_file(reporter.folder.join(format!("counters-{}", reporter.word)));
    result
}

impl Reporter {
    fn new(folder: PathBuf) -> Self {
        // In a long suite, the ids of processes come round again.
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let word = format!(
            "{}.{:x}",
            std::process::id(),
            now.unwrap_or_default().subsec_micros()
        );
        Self {
            folder,
            word,
            lines: String::new(),
        }
    }

    fn note_launch(&mut self, command: &Command, test: &str) -> io::Result<()> {
        self.add("0", ["process", &std::process::id().to_string(), "runner"]);
        let mut launch = vec!["launch".into(), std::env::current_dir()?.into_os_string()];
        launch.push(command.get_program().to_owned());
        launch.extend(command.get_args().map(ToOwned::to_owned));
        self.add("0", launch.iter().map(|word| word.to_string_lossy()));

        let mut variables = vec!["variables".to_owned()];
        for (name, value) in std::env::vars_os() {
            variables.push(format!("{}={}", name.display(), value.display()));
        }
        self.add("0", variables);
        self.add("0", ["detail", TEST, test]);
        Ok(())
    }

    fn add<S: AsRef<str>>(&mut self, scope: &str, event: impl IntoIterator<Item = S>) {
        self.lines += &format!("{}\t{scope}\t{}", self.word, protocol::line(event));
    }

    fn send(&mut self) -> io::Result<()> {
        let lines = std::mem::take(&mut self.lines);
        protocol::append(&self.folder.join(EVENTS_FILE), &lines)
    }
}
