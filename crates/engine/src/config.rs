//! What a session is asked to do.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use faultloc_core::evidence::Kind;
use faultloc_core::ranker::Ranker;
use faultloc_search::Report;

use crate::selection::Globs;

pub struct Config {
    /// Where the session starts. It is absolute, and the other paths here may be relative to it.
    pub folder: PathBuf,
    pub command: TestCommand,
    pub globs: Globs,
    /// If not empty, only the failures that these name are explained.
    pub failing: Vec<String>,
    /// Files that list known failures, which are left out.
    pub ignore_failing: Vec<PathBuf>,
    /// Whether a command that runs no test gives a run, and not an error.
    pub accepts_no_tests: bool,
    /// The time for evidence beyond the first run of the tests.
    pub budget: Option<Duration>,
    /// The limit for one test.
    pub timeout: Option<Duration>,
    /// Whether changed code may write anywhere and open connections.
    pub unconfined: bool,
    /// Whether to show and save text that neither the tests' output nor the tracked files hold.
    pub shows_values: bool,
    pub jobs: usize,
    pub seed: u64,
    pub analysis: Analysis,
    /// Where the run is saved, if not in the project's own `.faultloc`.
    pub save: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum TestCommand {
    /// That of the nearest project.
    #[default]
    Detect,
    Given(Vec<String>),
    /// That of `faultloc.toml`, which runs in that file's folder.
    FromSettings {
        words: Vec<String>,
        folder: PathBuf,
    },
    /// A runner's own command, which has been found already.
    Settled {
        words: Vec<String>,
        folder: PathBuf,
    },
    /// A command that builds C or C++ and starts no runner that we know. All of it is one test.
    Whole {
        words: Vec<String>,
        folder: PathBuf,
    },
    /// A shell command to run for each of `tests`, which is a list or a folder of input files.
    Each {
        line: String,
        tests: PathBuf,
    },
}

/// Which evidence to gather.
#[derive(Default)]
pub struct Analysis {
    /// What it reads is gathered.
    pub ranker: Ranker,
    /// Its ranking decides which suspects get the costly evidence.
    pub guide: Ranker,
    /// Whether to record every condition, for a ranking of branches or predicates.
    pub every_condition: bool,
    pub report: Option<Report>,
    /// What has changed since the merge base with this revision is suspect.
    pub since: Option<String>,
    /// A version that worked: a folder, or else a revision.
    pub good: Option<String>,
    pub shards: Shards,
}

/// Whether the mutants are spread over machines, and this machine's part in that.
#[derive(Clone, Debug, Default)]
pub enum Shards {
    #[default]
    None,
    /// Plan the mutants, and try none.
    PlanOnly,
    /// Try one shard, or all, of a saved plan or of one made now.
    CarryOut {
        plan: Option<PathBuf>,
        shard: Option<faultloc_core::shard::Shard>,
    },
    /// Plan the mutants, and hand them to a Ray cluster that runs the `faultloc` at `program`.
    Ray { address: String, program: PathBuf },
}

impl Config {
    /// The defaults for the project in or above an absolute `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            command: TestCommand::Detect,
            globs: Globs::default(),
            failing: Vec::new(),
            ignore_failing: Vec::new(),
            accepts_no_tests: false,
            budget: None,
            timeout: None,
            unconfined: false,
            shows_values: false,
            jobs: std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            seed: 0,
            analysis: Analysis::default(),
            save: None,
        }
    }
}

impl Analysis {
    pub fn kinds(&self) -> BTreeSet<Kind> {
        let mut kinds = self.ranker.kinds();
        if self.every_condition {
            kinds.insert(Kind::Conditions);
        }
        kinds
    }

    /// Whether the mutants are planned for shards, and not chosen as the evidence comes in.
    pub(crate) fn is_planned(&self) -> bool {
        !matches!(self.shards, Shards::None)
    }
}
