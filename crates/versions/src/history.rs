//! What git knows of the suspects: what is not yet committed or has changed since a revision, and
//! the code's age and churn.

mod blame;
mod line_map;

use std::collections::{BTreeSet, HashMap};

use faultloc_core::evidence::{Age, Kind};
use faultloc_core::ranking::Ranking;
use faultloc_core::{ElementId, FileId, FunctionId, Program, Run, Warning, WarningKind};
use faultloc_exec::map_in_order;

use self::blame::Blame;
use self::line_map::LineMap;
use crate::git::{BRIEF_LIMIT, Git};

/// Blame and log are slow in a long history, so only the leading suspects get them.
const BLAMED_FILES: usize = 8;
const LOGGED_FUNCTIONS: usize = 8;
const SECONDS_PER_DAY: f64 = 86_400.0;

/// The revision that the user named, and the commit from which their work since then starts.
pub struct Since {
    pub revision: String,
    pub merge_base: String,
}

/// How a file differs from its version in a commit.
enum Difference {
    New,
    Edited {
        committed_path: String,
        lines: LineMap,
    },
}

/// A file that is absent is as it was in the commit.
type Differences = HashMap<FileId, Difference>;

/// Adds the history of the ranking's suspects to the run.
pub fn collect(git: &Git, run: &mut Run, ranking: &Ranking, since: Option<&Since>, jobs: usize) {
    let suspects = Suspects {
        git,
        program: &run.program,
        elements: &ranking.all.table.elements,
    };
    let history = &mut run.evidence.history;
    let uncommitted = suspects.differences("HEAD");
    history.uncommitted = suspects.changed(&uncommitted);
    history.since = since.map(|since| {
        let differences = suspects.differences(&since.merge_base);
        (since.revision.clone(), suspects.changed(&differences))
    });

    let shallow = git.ask(&["rev-parse", "--is-shallow-repository"]);
    if shallow.is_some_and(|answer| answer.trim() == "true") {
        let text = "this clone is shallow, so the code's age and churn are unknown; `git fetch --unshallow` brings them";
        run.warnings
            .push(Warning::new(WarningKind::ShallowHistory, text));
    } else if let Some(time) = git.ask(&["log", "-1", "--format=%ct"])
        && let Ok(newest) = time.trim().parse()
    {
        let mut files = ranking.all.files(&run.program);
        files.truncate(BLAMED_FILES);
        let files: Vec<FileId> = files.iter().map(|(file, _)| *file).collect();
        history.ages = map_in_order(&files, jobs, |&file| suspects.ages(file, newest)).concat();

        let mut functions = ranking.all.functions(&run.program);
        functions.truncate(LOGGED_FUNCTIONS);
        let functions: Vec<FunctionId> = functions.iter().map(|(id, _)| *id).collect();
        let churn = map_in_order(&functions, jobs, |&function| {
            Some((function, suspects.churn(function, &uncommitted)?))
        });
        history.churn = churn.into_iter().flatten().collect();
    }
    if git.was_too_slow() {
        let text = format!(
            "git took more than {BRIEF_LIMIT:?} to answer, so some of the history is left out; `git commit-graph write --changed-paths` speeds it up"
        );
        run.warnings
            .push(Warning::new(WarningKind::SlowHistory, text));
    }
    run.evidence.collected.insert(Kind::History);
}

struct Suspects<'a> {
    git: &'a Git,
    program: &'a Program,
    /// In order.
    elements: &'a [ElementId],
}

impl Suspects<'_> {
    /// How the suspects' files differ from a commit's.
    fn differences(&self, commit: &str) -> Differences {
        let mut files = HashMap::new();
        for &id in self.elements {
            let file = self.program.element(id).file;
            files.insert(self.program.file(file).path.as_str(), file);
        }
        let mut differences = Differences::new();
        let mut edited = Vec::new();
        for modified in self.git.modified_since(commit) {
            let Some(&file) = files.get(modified.path.as_str()) else {
                continue;
            };
            match modified.committed {
                Some(committed) => edited.push((file, committed)),
                None => _ = differences.insert(file, Difference::New),
            }
        }
        let blobs: Vec<&str> = edited.iter().map(|(_, old)| old.blob.as_str()).collect();
        let texts = self.git.read_blobs(&blobs).unwrap_or_default();
        for ((file, committed), text) in edited.into_iter().zip(texts) {
            let today = self.program.file(file);
            let difference = Difference::Edited {
                committed_path: committed.path,
                lines: LineMap::new(&today.path, &text, today.text.as_deref().unwrap_or("")),
            };
            differences.insert(file, difference);
        }
        differences
    }

    /// The suspects on changed lines, beside a deletion, or in a new file.
    fn changed(&self, differences: &Differences) -> Vec<ElementId> {
        let mut changed_lines = HashMap::new();
        for (file, difference) in differences {
            let ranges = match difference {
                Difference::New => vec![1..=u32::MAX],
                Difference::Edited { lines, .. } => lines.changed(),
            };
            changed_lines.insert(*file, ranges);
        }
        let is_changed = |id: &ElementId| {
            let element = self.program.element(*id);
            let mut ranges = changed_lines.get(&element.file).into_iter().flatten();
            ranges.any(|lines| *lines.start() <= element.end_line && element.line <= *lines.end())
        };
        self.elements.iter().copied().filter(is_changed).collect()
    }

    /// How long before the time `newest` each suspect of a file last changed.
    fn ages(&self, file: FileId, newest: i64) -> Vec<Age> {
        let path = &self.program.file(file).path;
        let text = self
            .git
            .ask_briefly(&["blame", "--incremental", "-w", "--", path]);
        let blame = Blame::parse(text.as_deref().unwrap_or(""));
        let mut ages = Vec::new();
        for &id in self.elements {
            let element = self.program.element(id);
            if element.file == file
                && let Some(commit) = blame.newest(element.line..=element.end_line)
            {
                ages.push(Age {
                    element: id,
                    days: (newest.saturating_sub(commit.time) as f64 / SECONDS_PER_DAY).max(0.0),
                    commit: commit.hash.chars().take(8).collect(),
                    subject: commit.subject.to_owned(),
                });
            }
        }
        ages
    }

    /// How many recent commits changed a function. None if it is not committed.
    fn churn(&self, id: FunctionId, uncommitted: &Differences) -> Option<u32> {
        let function = self.program.function(id);
        let today = function.line..=function.end_line;
        // `git log -L` counts lines in the last commit, and not in the working tree.
        let (path, lines) = match uncommitted.get(&function.file) {
            None => (&self.program.file(function.file).path, today),
            Some(Difference::New) => return None,
            Some(Difference::Edited {
                committed_path,
                lines,
            }) => (committed_path, lines.committed_lines(today)?),
        };
        let range = format!("-L{},{}:{path}", lines.start(), lines.end());
        let words = [
            "log",
            "-s",
            "-n50",
            "--since=3.years",
            "--format=commit %H",
            &range,
        ];
        let log = self.git.ask_briefly(&words)?;
        let commits: BTreeSet<&str> = log
            .lines()
            .filter(|line| line.starts_with("commit "))
            .collect();
        Some(commits.len() as u32)
    }
}
