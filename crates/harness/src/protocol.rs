//! What probes and faultloc say to each other, in every language.
//!
//! The variable [`JOB`] names a folder. Without it a probe does nothing. A probe reads the file `config` there once,
//! as its process starts: see [`ProbeConfig`](crate::ProbeConfig). Every process appends to the one file `events`,
//! which it opens with `O_APPEND`. Each write holds whole lines, so the file has one order for all processes. What a
//! crash must not lose is written at once: the starts and ends of scopes, first hits, and `reached`.
//!
//! In both files a line has fields with tabs between them. In a field, a backslash, a tab, a line feed and a carriage
//! return are written `\\`, `\t`, `\n` and `\r`. An event is
//!
//! ```text
//! WRITER  SCOPE  NAME  FIELD...
//! ```
//!
//! `WRITER` is any word that is unique to one instance of the probe, such as its process's id. `SCOPE` says whom the
//! event is about:
//!
//! | Scope | Meaning |
//! | --- | --- |
//! | A number from 1 | A test or a group that this writer has opened under that number |
//! | `*` | Whichever of this writer's innermost scopes are running now, or else `0`. It is exact while one test runs at a time |
//! | `0` | The process itself. All its tests are credited with what it runs |
//! | `load` | The top level of a module as it is imported. A test is credited with the definitions that it names |
//!
//! A **group** is a file, a class, a suite or a shared fixture. When a test ends, it is credited with all that the
//! groups and tests around it have run so far. A group, or a test with tests inside it, becomes a test of the run only
//! if it fails by itself. A process should open a group as soon as it starts to load tests, since only open scopes
//! have a limit on time. A probe may report each statement once, but must forget what it has reported whenever the
//! scope that it would report to changes.
//!
//! | Name | Fields | Meaning |
//! | --- | --- | --- |
//! | `process` | id, role, other writer | Comes first. The role is `runner`; `worker`, of the runner whose launch it shares; or `child`, of the writer whose running tests started it, which is `*` if unknown. A child's events go to those tests, and its own scopes are ignored. A writer that never says this is a child of `*` |
//! | `launch` | folder, word... | How to start this runner again |
//! | `variables` | `NAME=VALUE`... | Its environment |
//! | `detail` | key, value | Anything else that its back end needs for that |
//! | `expect` | count | How many tests the job will run, for the progress line |
//! | `parallel` | | The user's command runs tests side by side |
//! | `done` | | This runner's tests are over, so it ought to exit |
//! | `warning` | kind, text | For the user |
//! | `unsupported` | text | The framework cannot be served, and the text says which version can |
//! | `group` | parent, name, locator | Opens a group inside the scope `parent`, which may be 0. Its name is its id if it fails |
//! | `test` | parent, id, locator | Opens a test. The locator comes back in `config`, to find it by. Ids are unique: one that comes again is another run of that test. See [`Build::is_retry`](crate::Build::is_retry) |
//! | `uses` | group | The test is also credited with this group, which may have ended |
//! | `pause`, `resume` | | The scope waits for its turn, and then goes on |
//! | `hit` | site... | Statements or steps are about to run. `A-B` stands for A to B, without B |
//! | `condition` | site, 0 or 1, evaluation | A condition came out so |
//! | `value` | site, kind, number, length, text | See [`Value`]. The text's field is left out where there is none |
//! | `reached` | | The mutant or the flip took effect |
//! | `steps` | count | So many statements have run |
//! | `progress` | number | How far the test got in its own code. By default, the line of its outermost frame there |
//! | `runaway` | | It has passed its limit of steps |
//! | `cut` | | Its trace stops here, though it runs on |
//! | `last` | site | The statement that began last, if that is known exactly |
//! | `error` | text | Its failure's message. Frames are taken from the text unless they are given |
//! | `frame` | file, line, function | One frame of that failure, the innermost first |
//! | `compared` | left, right | The values that the failed check compared |
//! | `assertion`, `call` | source | See [`Failure`](faultloc_core::Failure) |
//! | `input` | name, source | A parameter of the test |
//! | `end` | verdict, seconds | Closes the scope with the framework's verdict: `passed`, `failed`, `skipped`, `crashed` or `timed-out`. With `unwanted` it is forgotten. The seconds may be left out |
//!
//! Only the last [`MAX_EVENTS`](faultloc_core::runner::MAX_EVENTS) of a trace are kept. So a probe that has written
//! that many should hold later ones in a ring, after saying `cut`, and write the ring before the scope ends, after
//! saying `uncut`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use faultloc_core::runner::Event as Observation;
use faultloc_core::site::SiteId;
use faultloc_core::value::Value;
use faultloc_core::{Frame, Verdict};

/// The variable that names the job's folder.
pub const JOB: &str = "FAULTLOC_JOB";
/// A runner or a worker that can set variables puts its own word here, so that its children know whose they are.
/// Every job starts without it.
pub const OWNER: &str = "FAULTLOC_OWNER";
pub const CONFIG_FILE: &str = "config";
pub const EVENTS_FILE: &str = "events";

/// One line of the file of events.
#[derive(Debug, PartialEq)]
pub(crate) struct Line<'a> {
    pub writer: &'a str,
    pub target: Target,
    pub event: Event,
}

/// The scope that an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Numbered(u64),
    Running,
    Load,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Event {
    Process(ProcessEvent),
    Open(Opening),
    Uses(u64),
    Pause,
    Resume,
    /// What the code did.
    Measure(Measure),
    /// A part of a failure's description.
    Describe(Description),
    /// Without a verdict, the scope was not wanted.
    End {
        verdict: Option<Verdict>,
        duration: Option<Duration>,
    },
}

#[derive(Debug, PartialEq)]
pub(crate) enum ProcessEvent {
    Started { id: u32, role: Role },
    Launch { folder: String, words: Vec<String> },
    Variables(Vec<String>),
    Detail { key: String, value: String },
    Expect(usize),
    Parallel,
    Done,
    Warning { kind: String, text: String },
    Unsupported(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Runner,
    WorkerOf(String),
    ChildOf(String),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Opening {
    pub is_group: bool,
    pub parent: u64,
    pub name: String,
    pub locator: String,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Measure {
    Hits(Vec<Range<SiteId>>),
    Observed(Observation),
    Reached,
    Steps(u64),
    Progress(u64),
    Runaway,
    Cut,
    Uncut,
    Last(SiteId),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Description {
    Message(String),
    Frame(Frame),
    Compared { left: String, right: String },
    Assertion(String),
    Call(String),
    Input { name: String, source: String },
}

/// The fields of a line that have not been read yet.
struct Fields<'a>(std::str::Split<'a, char>);

impl<'a> Line<'a> {
    /// Gives nothing for a damaged line. A mutant may write anything.
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut fields = Fields(line.split('\t'));
        let writer = fields.0.next()?;
        let target = match fields.0.next()? {
            "*" => Target::Running,
            "load" => Target::Load,
            number => Target::Numbered(number.parse().ok()?),
        };
        let name = fields.0.next()?;
        Some(Self {
            writer,
            target,
            event: Event::parse(name, &mut fields)?,
        })
    }
}

impl Event {
    fn parse(name: &str, fields: &mut Fields) -> Option<Self> {
        Some(match name {
            "group" | "test" => Self::Open(Opening {
                is_group: name == "group",
                parent: fields.number()?,
                name: fields.text()?,
                locator: fields.text().unwrap_or_default(),
            }),
            "uses" => Self::Uses(fields.number()?),
            "pause" => Self::Pause,
            "resume" => Self::Resume,
            "end" => Self::End {
                verdict: match fields.0.next()? {
                    "passed" => Some(Verdict::Passed),
                    "failed" => Some(Verdict::Failed),
                    "skipped" => Some(Verdict::Skipped),
                    "crashed" => Some(Verdict::Crashed),
                    "timed-out" => Some(Verdict::TimedOut),
                    "unwanted" => None,
                    _ => return None,
                },
                duration: fields
                    .number()
                    .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            },
            // Each of these reads no field unless the name is its own.
            _ => Measure::parse(name, fields)
                .map(Self::Measure)
                .or_else(|| Description::parse(name, fields).map(Self::Describe))
                .or_else(|| ProcessEvent::parse(name, fields).map(Self::Process))?,
        })
    }
}

impl Measure {
    fn parse(name: &str, fields: &mut Fields) -> Option<Self> {
        Some(match name {
            "hit" => Self::Hits(fields.0.by_ref().map(parse_sites).collect::<Option<_>>()?),
            "condition" => Self::Observed(Observation::Condition {
                site: fields.number()?,
                outcome: fields.0.next()? == "1",
                evaluation: fields.number()?,
            }),
            "value" => {
                let site = fields.number()?;
                let value = Value {
                    kind: fields.text()?,
                    number: fields.number().filter(|number: &f64| number.is_finite()),
                    length: fields.number(),
                    text: fields.text(),
                };
                Self::Observed(Observation::Value(site, value))
            }
            "reached" => Self::Reached,
            "steps" => Self::Steps(fields.number()?),
            "progress" => Self::Progress(fields.number()?),
            "runaway" => Self::Runaway,
            "cut" => Self::Cut,
            "uncut" => Self::Uncut,
            "last" => Self::Last(fields.number()?),
            _ => return None,
        })
    }
}

fn parse_sites(field: &str) -> Option<Range<SiteId>> {
    if let Some((start, end)) = field.split_once('-') {
        return Some(start.parse().ok()?..end.parse().ok()?);
    }
    let site: SiteId = field.parse().ok()?;
    Some(site..site.checked_add(1)?)
}

impl Description {
    fn parse(name: &str, fields: &mut Fields) -> Option<Self> {
        Some(match name {
            "error" => Self::Message(fields.text()?),
            "frame" => Self::Frame(Frame {
                file: fields.text()?,
                line: fields.number()?,
                function: fields.text().unwrap_or_default(),
            }),
            "compared" => Self::Compared {
                left: fields.text()?,
                right: fields.text()?,
            },
            "assertion" => Self::Assertion(fields.text()?),
            "call" => Self::Call(fields.text()?),
            "input" => Self::Input {
                name: fields.text()?,
                source: fields.text()?,
            },
            _ => return None,
        })
    }
}

impl ProcessEvent {
    fn parse(name: &str, fields: &mut Fields) -> Option<Self> {
        Some(match name {
            "process" => Self::Started {
                id: fields.number()?,
                role: match fields.0.next()? {
                    "runner" => Role::Runner,
                    "worker" => Role::WorkerOf(fields.text()?),
                    "child" => Role::ChildOf(fields.text()?),
                    _ => return None,
                },
            },
            "launch" => Self::Launch {
                folder: fields.text()?,
                words: fields.rest(),
            },
            "variables" => Self::Variables(fields.rest()),
            "detail" => Self::Detail {
                key: fields.text()?,
                value: fields.text()?,
            },
            "expect" => Self::Expect(fields.number()?),
            "parallel" => Self::Parallel,
            "done" => Self::Done,
            "warning" => Self::Warning {
                kind: fields.text()?,
                text: fields.text()?,
            },
            "unsupported" => Self::Unsupported(fields.text()?),
            _ => return None,
        })
    }
}

impl Fields<'_> {
    fn text(&mut self) -> Option<String> {
        self.0.next().map(|field| unescape(field).into_owned())
    }

    fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.0.next()?.parse().ok()
    }

    fn rest(&mut self) -> Vec<String> {
        std::iter::from_fn(|| self.text()).collect()
    }
}

/// One line of either file, with its line break.
pub fn line<S: AsRef<str>>(fields: impl IntoIterator<Item = S>) -> String {
    let escaped: Vec<String> = fields
        .into_iter()
        .map(|field| escape(field.as_ref()))
        .collect();
    escaped.join("\t") + "\n"
}

/// The fields of one line of either file.
pub fn fields(line: &str) -> Vec<String> {
    Fields(line.split('\t')).rest()
}

/// Adds whole lines to one of a job's files, in one write.
pub fn append(file: &Path, lines: &str) -> io::Result<()> {
    let mut file = fs_err::OpenOptions::new().append(true).open(file)?;
    file.write_all(lines.as_bytes())
}

fn escape(field: &str) -> String {
    field
        .replace('\\', "\\\\")
        .replace('\t', "\\t")
        .replace('\n', "\\n")
        .replace('\r', "\\r")
}

fn unescape(field: &str) -> Cow<'_, str> {
    if !field.contains('\\') {
        return field.into();
    }
    let mut text = String::with_capacity(field.len());
    let mut letters = field.chars();
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            text.push(letter);
            continue;
        }
        text.push(match letters.next() {
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            other => other.unwrap_or('\\'),
        });
    }
    text.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_comes_back_from_one_line(texts in prop::collection::vec("[\\\\\t\n\rtné ]*", 1..5)) {
            let written = line(&texts);
            prop_assert_eq!(written.matches(['\n', '\r']).count(), 1);
            prop_assert_eq!(fields(written.trim_end_matches('\n')), texts);
        }
    }
}
