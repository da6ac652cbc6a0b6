//! This program as `-exec`: it starts one package's test binary, and says what the probe inside cannot.
//!
//! That is how the binary was started and how it ended. It also writes the hits that the probe was holding when the
//! binary crashed or hung. With `-exec`, `go` never takes a result from its cache.

use std::ffi::OsString;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use faultloc_exec::abort_process;
use faultloc_harness::last_lines;
use faultloc_harness::protocol::{self, CONFIG_FILE, EVENTS_FILE, JOB, OWNER};
use fs_err as fs;
use signal_hook::consts::{SIGABRT, SIGQUIT};

use super::attachment::Attachment;
use super::packages::{self, group_id};
use super::shared::SharedFile;
use super::toolexec::wrapped;

/// If this variable is set, binaries are kept and not started.
pub const ONLY_KEEP: &str = "FAULTLOC_GO_ONLY_KEEP";
/// If this is set, a test's panic does not end the process.
pub const RECOVER: &str = "FAULTLOC_GO_RECOVER";
const PACKAGE: &str = "FAULTLOC_GO_PACKAGE";

/// The keys of a launch's details.
pub mod detail {
    pub const PACKAGE: &str = "package";
    /// Only given if the binary was not cut short in a test.
    pub const FINISHED: &str = "finished";
    /// Only given if it failed, as [`LAST_WORDS`] is.
    pub const STATUS: &str = "status";
    /// The runtime's report of a crash, or else the end of the output.
    pub const LAST_WORDS: &str = "last-words";
}

const POLL: Duration = Duration::from_millis(100);
/// The report of a crash is looked for in so much of the output's end, and so much of it is kept.
const SEARCHED_OUTPUT: u64 = 4 << 20;
const LONGEST_REPORT: usize = 64 << 10;

/// One run of one test binary.
struct Run {
    job: PathBuf,
    package: String,
    /// The word that the probe and we both write under.
    writer: String,
}

/// Gives the exit code.
pub fn run(folder: &Path, words: Vec<OsString>) -> io::Result<i32> {
    let attachment = Attachment::at(folder);
    let mut command = wrapped(attachment.wrappers()?.exec, words.clone());
    // `GOFLAGS` also reaches `go run`, and a `go test` that a test starts.
    let is_test = words.iter().any(|word| word == "-test.paniconexit0");
    if !is_test || std::env::var_os(OWNER).is_some() {
        return Err(command.exec());
    }
    let package = packages::import_path(&std::env::current_dir()?);
    let binary = Path::new(&words[0]);
    if std::env::var_os(ONLY_KEEP).is_some() {
        keep(binary, &attachment.binary_folder(&package))?;
        return Ok(0);
    }
    let Some(job) = std::env::var_os(JOB) else {
        return Err(command.exec());
    };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let run = Run {
        job: job.into(),
        package,
        writer: format!("{}-{:x}", std::process::id(), now.subsec_micros()),
    };
    let status = run.start(command, &words)?;
    if !status.success() {
        // Its failures will run again. Any other binary is seldom needed, and large.
        keep(binary, &attachment.binary_folder(&run.package))?;
    }
    Ok(status.code().unwrap_or(2))
}

/// `go` deletes a binary once it has run.
fn keep(binary: &Path, folder: &Path) -> io::Result<()> {
    if folder.exists() {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    let kept = folder.join(binary.file_name().unwrap_or_default());
    fs::hard_link(binary, &kept).or_else(|_| fs::copy(binary, &kept).map(drop))
}

impl Run {
    fn start(&self, mut command: Command, words: &[OsString]) -> io::Result<ExitStatus> {
        let group = group_id(&self.package);
        let config = fs::read_to_string(self.job.join(CONFIG_FILE))?;
        if config.contains(&protocol::line(["skip", &group])) {
            return Ok(ExitStatus::default());
        }
        let must_abort = Arc::new(AtomicBool::new(false));
        for signal in [SIGABRT, SIGQUIT] {
            signal_hook::flag::register(signal, must_abort.clone())?;
        }
        let shared = SharedFile::create(&self.job, &self.writer)?;
        // `go` too gives a binary one file for both streams.
        let mut output = tempfile::Builder::new()
            .append(true)
            .tempfile_in(&self.job)?
            .into_file();
        command
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        command.env(OWNER, &self.writer).env(PACKAGE, &self.package);

        self.write(&self.opening(words)?)?;
        let status = self.wait(command, &shared, &must_abort)?;

        let state = shared.read()?;
        let mut events = state.held_hits;
        let mut has_crashed = false;
        if !status.success() {
            let end = end_of(&mut output)?;
            let report = crash_report(&end);
            has_crashed = report.is_some();
            let last_words = report.map_or_else(|| last_lines(&end), str::to_owned);
            events += &self.event("0", &["detail", detail::STATUS, &status.to_string()]);
            events += &self.event("0", &["detail", detail::LAST_WORDS, &last_words]);
        }
        if state.has_panicked {
            events += &self.event("1", &["end", "unwanted"]);
        } else if state.open_tests == 0 {
            // Where tests fail too, it cannot be told whether the group's own failure is gone.
            let is_in_question = config.contains(&format!("only-group\t{group}\t"));
            let is_own = state.failed_tests == 0 || has_crashed || is_in_question;
            let verdict = if !status.success() && is_own {
                "failed"
            } else {
                "passed"
            };
            events += &self.event("0", &["detail", detail::FINISHED, ""]);
            events += &self.event("1", &["end", verdict]);
        }
        self.write(&events)?;

        output.rewind()?;
        io::copy(&mut output, &mut io::stdout())?;
        Ok(status)
    }

    /// How the binary is started, and the group for its `init` functions and its `TestMain`.
    fn opening(&self, words: &[OsString]) -> io::Result<String> {
        let mut launch = vec![
            "launch".to_owned(),
            std::env::current_dir()?.to_string_lossy().into_owned(),
        ];
        launch.extend(words.iter().map(|word| word.to_string_lossy().into_owned()));
        let mut variables = vec!["variables".to_owned()];
        for (name, value) in std::env::vars_os().filter(|(name, _)| name != JOB && name != RECOVER)
        {
            variables.push(format!("{}={}", name.display(), value.display()));
        }
        let events = [
            self.event("0", &["process", &std::process::id().to_string(), "runner"]),
            self.event("0", &launch),
            self.event("0", &variables),
            self.event("0", &["detail", detail::PACKAGE, &self.package]),
            self.event("1", &["group", "0", &group_id(&self.package)]),
        ];
        Ok(events.concat())
    }

    /// The driver judges a test that hangs before it ends the process, so hits that are held for long are written here.
    fn wait(
        &self,
        mut command: Command,
        shared: &SharedFile,
        must_abort: &AtomicBool,
    ) -> io::Result<ExitStatus> {
        let cannot_start =
            |error: io::Error| io::Error::other(format!("the tests cannot be started: {error}"));
        let mut child = command.spawn().map_err(cannot_start)?;
        let process = child.id();
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait()));
        let mut held_before = String::new();
        let mut written = String::new();
        let mut aborts = 0;
        loop {
            if let Ok(status) = ended.recv_timeout(POLL) {
                return status;
            }
            if must_abort.load(Ordering::Relaxed) {
                // It gets a second to print its goroutines.
                if aborts % 10 == 0 {
                    abort_process(process, aborts > 0);
                }
                aborts += 1;
            }
            let held = shared.read()?.held_hits;
            if held == held_before && held != written {
                self.write(&held)?;
                written.clone_from(&held);
            }
            held_before = held;
        }
    }

    fn event(&self, scope: &str, fields: &[impl AsRef<str>]) -> String {
        let fields = fields.iter().map(AsRef::as_ref);
        protocol::line([self.writer.as_str(), scope].into_iter().chain(fields))
    }

    fn write(&self, events: &str) -> io::Result<()> {
        protocol::append(&self.job.join(EVENTS_FILE), events)
    }
}

fn end_of(output: &mut std::fs::File) -> io::Result<String> {
    let start = output.metadata()?.len().saturating_sub(SEARCHED_OUTPUT);
    output.seek(SeekFrom::Start(start))?;
    let mut end = Vec::new();
    output.take(SEARCHED_OUTPUT).read_to_end(&mut end)?;
    Ok(String::from_utf8_lossy(&end).into_owned())
}

/// What the runtime has printed as it ended the process: the cause, and then the goroutines.
fn crash_report(output: &str) -> Option<&str> {
    let last_goroutine = output.rfind("\ngoroutine ")?;
    let starts_line = |&start: &usize| start == 0 || output[..start].ends_with('\n');
    let causes = ["panic: ", "fatal error: ", "SIG"].into_iter();
    let starts = causes.flat_map(|cause| output[..last_goroutine].match_indices(cause));
    let report = &output[starts.map(|(start, _)| start).filter(starts_line).max()?..];
    // A binary that goes on to print its verdict has only logged a crash, such as a helper process's.
    let has_gone_on = report.lines().any(|line| line == "FAIL" || line == "PASS");
    (!has_gone_on).then(|| &report[..report.floor_char_boundary(LONGEST_REPORT)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_crash_that_ended_the_binary_is_its_report() {
        let crash = "panic: no room\n\ngoroutine 7 [running]:\nm.F()\n\t/p/a.go:3 +0x1d\n";
        assert_eq!(
            crash_report(&format!("{crash}said panic: so\n{crash}")),
            Some(crash)
        );
        assert_eq!(
            crash_report(&format!("{crash}--- FAIL: TestA\nFAIL\n")),
            None
        );
        assert_eq!(crash_report("panic: only words\n"), None);
    }
}
