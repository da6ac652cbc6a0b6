//! The session of `faultloc isolate`: the edits since a good version that cause the failure.

use faultloc_core::{Run, Test};
use faultloc_exec::Cancel;
use faultloc_versions::changes::Changes;
use faultloc_versions::isolate::{Isolated, isolate};
use faultloc_versions::regressions::Regressions;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::project::Project;
use crate::session::Session;

pub struct Isolation {
    /// The survey. It is not saved.
    pub run: Run,
    /// All edits since the good version.
    pub changes: Changes,
    /// The failing tests that pass when the edits of `found` are reversed.
    pub tests: Vec<Test>,
    pub found: Isolated,
}

impl Session<'_> {
    /// Finds a smallest set of the edits since `config.analysis.good` whose reversal fixes the tests.
    pub fn isolate(config: &Config, events: &dyn Events, cancel: &Cancel) -> Result<Isolation> {
        let project = Project::find(config, events, cancel)?;
        let mut session = Session::open(project, config, events, cancel)?;
        let Some(changes) = session.changes()? else {
            return Err(Error::Usage("name a good version with --good".to_owned()));
        };
        session.survey()?;
        if cancel.is_cancelled() {
            return Err(Error::Interrupted);
        }
        if session.run.failing().is_empty() {
            return Err(Error::NothingToIsolate);
        }
        let progress = |text: String| events.progress(&text);
        let options = session.search_options(&progress);
        let mut run = session.run;
        let runner = &mut *session.runner;
        let regressions = Regressions::find(runner, &mut run, &changes, options)?;
        let found = isolate(runner, &run, &changes, &regressions, options)?;
        Ok(Isolation {
            run,
            changes,
            tests: regressions.tests,
            found,
        })
    }
}
