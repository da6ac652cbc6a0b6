//! What git knows of the suspects: what is not yet committed or has changed since a revision, and age and churn.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use faultloc_core::evidence::{Age, History, Kind};
use faultloc_core::ranking::Ranking;
use faultloc_core::{ElementId, FileId, Program, Run, Warning, WarningKind};
use faultloc_exec::{Cancel, Launch, Scratch, map_in_order};

/// Blame and log are slow in a long history, so only the leading suspects get them.
const BLAMED_FILES: usize = 8;
const LOGGED_FUNCTIONS: usize = 8;
const LIMIT: Duration = Duration::from_secs(5);

/// A repository, seen from a project's root.
pub struct Git<'a> {
    root: &'a Path,
    scratch: Scratch,
    cancel: Cancel,
}

impl<'a> Git<'a> {
    /// None unless the project has committed files.
    pub fn open(root: &'a Path, cancel: &Cancel) -> Option<Self> {
        faultloc_exec::repository_of(root)?;
        let git = Self {
            root,
            scratch: Scratch::new().ok()?,
            cancel: cancel.clone(),
        };
        git.ask(&["ls-tree", "--name-only", "HEAD", "."])
            .filter(|files| !files.is_empty())
            .map(|_| git)
    }

    /// The commit from which the work since `revision` starts.
    pub fn merge_base(&self, revision: &str) -> Option<String> {
        self.ask(&["merge-base", "--end-of-options", revision, "HEAD"])
            .map(|commit| commit.trim().to_owned())
    }

    /// The project's files as they were in a revision, in a scratch folder. It uses an index of its own.
    pub fn export(&self, revision: &str) -> Option<std::path::PathBuf> {
        let tree = self.ask(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{revision}:./"),
        ])?;
        let (index, folder) = (
            self.scratch.path().join("index"),
            self.scratch.folder("good").ok()?,
        );
        let home = self.ask(&["rev-parse", "--absolute-git-dir"])?;
        for words in [
            &["read-tree", tree.trim()][..],
            &["checkout-index", "--all"],
        ] {
            let mut command = Command::new("git");
            command
                .args([
                    "-c",
                    "core.sparseCheckout=false",
                    "-c",
                    "core.splitIndex=false",
                ])
                .args(words)
                .current_dir(&folder);
            command
                .env("GIT_DIR", home.trim())
                .env("GIT_WORK_TREE", &folder)
                .env("GIT_INDEX_FILE", &index);
            Launch::new(command, &self.cancel)
                .run(None)
                .ok()
                .filter(|finished| finished.status.success())?;
        }
        Some(folder)
    }

    /// Its whole output, if it succeeds in time. It takes no lock, so the user's index stays as it is.
    fn ask(&self, words: &[&str]) -> Option<String> {
        let mut command = Command::new("git");
        command
            .args([
                "--no-optional-locks",
                "--literal-pathspecs",
                "-c",
                "core.quotePath=false",
            ])
            .args(words)
            .current_dir(self.root);
        let log = self
            .scratch
            .path()
            .join(format!("{:?}", std::thread::current().id()));
        let finished = Launch::new(command, &self.cancel)
            .log(File::create(&log).ok()?)
            .run(Some(LIMIT))
            .ok()?;
        finished
            .status
            .success()
            .then(|| String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()).into_owned())
    }

    /// The statements on lines that differ from a commit's, those beside a deletion, and those of new files.
    fn changed(&self, program: &Program, commit: &str) -> Vec<ElementId> {
        let options = [
            "diff-index",
            "-p",
            "-U0",
            "-M",
            "-b",
            "--relative",
            "--no-prefix",
            "--no-ext-diff",
            commit,
            "--",
        ];
        let mut changes = changed_lines(&self.ask(&options).unwrap_or_default());
        let untracked = self
            .ask(&["ls-files", "-z", "--others", "--exclude-standard"])
            .unwrap_or_default();
        changes.extend(
            untracked
                .split('\0')
                .map(|path| (path.to_owned(), vec![1..=u32::MAX])),
        );
        let touches = |id: &ElementId| {
            let element = program.element(*id);
            let ranges = changes
                .get(&program.file(element.file).path)
                .into_iter()
                .flatten();
            ranges
                .into_iter()
                .any(|lines| *lines.start() <= element.end_line && element.line <= *lines.end())
        };
        (0..program.elements.len() as ElementId)
            .filter(touches)
            .collect()
    }

    fn ages(
        &self,
        program: &Program,
        file: FileId,
        suspects: &[ElementId],
        newest: f64,
    ) -> Vec<Age> {
        let text = self
            .ask(&[
                "blame",
                "--incremental",
                "-w",
                "--",
                &program.file(file).path,
            ])
            .unwrap_or_default();
        let blame = Blame::parse(&text);
        let age = |&element: &ElementId| {
            let lines = program.element(element).line..=program.element(element).end_line;
            let commits = blame
                .lines
                .range(lines)
                .filter_map(|(_, commit)| Some((*commit, blame.commits.get(commit)?)));
            let (commit, (time, subject)) = commits.max_by_key(|(_, (time, _))| *time)?;
            let days = ((newest - *time as f64) / 86_400.0).max(0.0);
            Some(Age {
                element,
                days,
                commit: commit.chars().take(8).collect(),
                subject: (*subject).to_owned(),
            })
        };
        suspects
            .iter()
            .filter(|&&id| program.element(id).file == file)
            .filter_map(age)
            .collect()
    }
}

/// Adds the history to the run. `since` is the user's revision and its merge base.
pub fn collect(
    git: &Git,
    run: &mut Run,
    ranking: &Ranking,
    since: Option<(&str, &str)>,
    jobs: usize,
) {
    let (program, suspects) = (&run.program, &ranking.all.table.elements);
    let suspect = |ids: Vec<ElementId>| {
        Vec::from_iter(
            ids.into_iter()
                .filter(|id| suspects.binary_search(id).is_ok()),
        )
    };
    let mut history = History {
        uncommitted: suspect(git.changed(program, "HEAD")),
        since: since
            .map(|(revision, base)| (revision.to_owned(), suspect(git.changed(program, base)))),
        ..std::mem::take(&mut run.evidence.history)
    };
    if git
        .ask(&["rev-parse", "--is-shallow-repository"])
        .is_some_and(|answer| answer.trim() == "true")
    {
        let text = "this clone is shallow, so the code's age and churn are unknown; `git fetch --unshallow` brings them";
        run.warnings
            .push(Warning::new(WarningKind::ShallowHistory, text));
    } else if let Some(newest) = git
        .ask(&["log", "-1", "--format=%ct"])
        .and_then(|time| time.trim().parse().ok())
    {
        let files: Vec<FileId> = ranking
            .all
            .files(program)
            .into_iter()
            .map(|(file, _)| file)
            .take(BLAMED_FILES)
            .collect();
        history.ages = map_in_order(&files, jobs, |&file| {
            git.ages(program, file, suspects, newest)
        })
        .concat();
        let functions = Vec::from_iter(
            ranking
                .all
                .functions(program)
                .into_iter()
                .map(|(id, _)| id)
                .take(LOGGED_FUNCTIONS),
        );
        let churn = map_in_order(&functions, jobs, |&id| {
            let function = program.function(id);
            let lines = format!(
                "-L{},{}:{}",
                function.line,
                function.end_line,
                program.file(function.file).path
            );
            let log = git.ask(&[
                "log",
                "-s",
                "-n50",
                "--since=3.years",
                "--format=commit %H",
                &lines,
            ])?;
            Some((
                id,
                log.lines()
                    .filter(|line| line.starts_with("commit "))
                    .collect::<BTreeSet<_>>()
                    .len() as u32,
            ))
        });
        history.churn = churn.into_iter().flatten().collect();
    }
    run.evidence.history = history;
    run.evidence.collected.insert(Kind::History);
}

/// For each file of a diff without context, the lines of its new version that a hunk holds or lies between.
fn changed_lines(diff: &str) -> HashMap<String, Vec<RangeInclusive<u32>>> {
    let mut changes: HashMap<String, Vec<RangeInclusive<u32>>> = HashMap::new();
    let (mut file, mut in_header) = ("", false);
    for line in diff.lines() {
        in_header = line.starts_with("diff --git ") || (in_header && !line.starts_with("@@"));
        if let Some(path) = line.strip_prefix("+++ ").filter(|_| in_header) {
            file = path.trim_end_matches('\t');
        } else if let Some(new) = line
            .strip_prefix("@@ ")
            .and_then(|hunk| hunk.split(' ').nth(1)?.strip_prefix('+'))
        {
            let (start, length) = new.split_once(',').unwrap_or((new, "1"));
            if let (Ok(start), Ok(length)) = (start.parse::<u32>(), length.parse::<u32>()) {
                let end = start.saturating_add(if length == 0 { 1 } else { length - 1 });
                changes
                    .entry(file.to_owned())
                    .or_default()
                    .push(start..=end);
            }
        }
    }
    changes
}

#[derive(Default)]
struct Blame<'a> {
    lines: BTreeMap<u32, &'a str>,
    /// Each commit's time and subject.
    commits: HashMap<&'a str, (i64, &'a str)>,
}

impl<'a> Blame<'a> {
    /// Lines that are not committed are left out.
    fn parse(text: &'a str) -> Self {
        let (mut blame, mut commit) = (Self::default(), "");
        for (key, rest) in text.lines().filter_map(|line| line.split_once(' ')) {
            match key {
                "committer-time" => {
                    blame.commits.entry(commit).or_default().0 = rest.parse().unwrap_or(0)
                }
                "summary" => blame.commits.entry(commit).or_default().1 = rest,
                _ if key.len() >= 40 && key.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                    commit = key;
                    let numbers: Vec<u32> = rest
                        .split(' ')
                        .filter_map(|number| number.parse().ok())
                        .collect();
                    if let ([_, start, length], true) =
                        (&numbers[..], key.contains(|digit| digit != '0'))
                    {
                        blame.lines.extend(
                            (*start..start.saturating_add(*length)).map(|line| (line, key)),
                        );
                    }
                }
                _ => {}
            }
        }
        blame
    }
}
