//! The session of `faultloc isolate`: the edits since a good version that cause the failure.

use faultloc_core::{Run, Test, runner};
use faultloc_exec::Cancel;
use faultloc_versions::changes::Changes;
use faultloc_versions::isolate::{Isolated, isolate};
use faultloc_versions::regressions::Regressions;

use crate::config::Config;
use crate::disks;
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
        disks::guard(config, cancel, || Self::find_edits(config, events, cancel))
    }

    fn find_edits(config: &Config, events: &dyn Events, cancel: &Cancel) -> Result<Isolation> {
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
        let (regressions, found) = session
            .search(&changes)
            .map_err(|error| session.concealed(error))?;
        // Their ids may change when the session finishes.
        let position_of = |test: &Test| session.run.tests.iter().position(|own| own.id == test.id);
        let positions: Vec<usize> = regressions.tests.iter().filter_map(position_of).collect();
        let run = session.finish();
        Ok(Isolation {
            tests: positions
                .iter()
                .map(|&position| run.tests[position].clone())
                .collect(),
            run,
            changes,
            found,
        })
    }

    fn search(&mut self, changes: &Changes) -> runner::Result<(Regressions, Isolated)> {
        let events = self.events;
        let progress = |text: String| events.progress(&text);
        let public = self.public.clone();
        let options = self.search_options(&public, &progress);
        let runner = &mut *self.runner;
        let regressions = Regressions::find(runner, &mut self.run, changes, options)?;
        let found = isolate(runner, &self.run, changes, &regressions, options)?;
        Ok((regressions, found))
    }
}
