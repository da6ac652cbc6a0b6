//! The session of `faultloc sharpen`: generate tests, and keep those that tell the suspects apart.

use std::path::{Path, PathBuf};

use faultloc_core::evidence::Kind;
use faultloc_core::{Run, runner};
use faultloc_exec::Cancel;
use faultloc_syntax::languages;
use faultloc_versions::changes::Changes;
use faultloc_versions::regressions::Regressions;
use faultloc_versions::sharpen::{Emitted, Sharpener, Strategy, TestFile};

use crate::config::Config;
use crate::disks;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::locate::add_report;
use crate::project::Project;
use crate::selection::read_source;
use crate::session::{Session, save};
use crate::store;

pub struct Sharpening {
    pub strategy: Strategy,
    /// A file or a folder of the user's tests, in place of generated ones.
    pub candidates: Option<PathBuf>,
}

pub struct Sharpened {
    /// With the selected tests among its own.
    pub run: Run,
    /// The source of the generated tests that were selected.
    pub emitted: Emitted,
}

impl Session<'_> {
    /// Like [`Session::run`], with more tests. Their expected values come from `config.analysis.good`.
    pub fn sharpen(
        config: &Config,
        sharpening: &Sharpening,
        events: &dyn Events,
        cancel: &Cancel,
    ) -> Result<Sharpened> {
        let (mut sharpened, root) = disks::guard(config, cancel, || {
            let project = Project::find(config, events, cancel)?;
            let root = project.root().to_owned();
            Ok((
                Self::sharpen_project(project, config, sharpening, events, cancel)?,
                root,
            ))
        })?;
        save(&mut sharpened.run, &root, config)?;
        Ok(sharpened)
    }

    fn sharpen_project(
        project: Project,
        config: &Config,
        sharpening: &Sharpening,
        events: &dyn Events,
        cancel: &Cancel,
    ) -> Result<Sharpened> {
        let analysis = &config.analysis;
        let given = match &sharpening.candidates {
            Some(path) => read_candidates(&config.folder.join(path))?,
            None => Vec::new(),
        };
        let mut session = Session::open(project, config, events, cancel)?;
        let since = session.since()?;
        let changes = session.changes()?;
        session.survey()?;

        let mut emitted = Emitted::default();
        if session.has_suspects() {
            if let Some(report) = &analysis.report {
                add_report(&mut session.run, report);
            }
            let mut kinds = analysis.kinds();
            for kind in analysis.guide.kinds() {
                // Direct calls start from the values that were seen, and splitting needs to know
                // which suspects matter.
                let guides = sharpening.strategy == Strategy::Splitting && kind != Kind::History;
                if kind == Kind::Values || guides {
                    kinds.insert(kind);
                }
            }
            session.gather(kinds, since.as_ref())?;
            match session.add_tests(changes.as_ref(), &given, sharpening.strategy) {
                Ok(selected) => emitted = selected,
                Err(runner::Error::Interrupted) => {}
                Err(error) => return Err(session.concealed(error)),
            }
        }
        let run = session.finish();
        Ok(Sharpened { run, emitted })
    }

    fn add_tests(
        &mut self,
        changes: Option<&Changes>,
        given: &[TestFile],
        strategy: Strategy,
    ) -> runner::Result<Emitted> {
        let events = self.events;
        let progress = |text: String| events.progress(&text);
        let public = self.public.clone();
        let options = self.search_options(&public, &progress);
        let runner = &mut *self.runner;
        let good = match changes {
            Some(changes) => Some(Regressions::find(runner, &mut self.run, changes, options)?.good),
            None => None,
        };
        let sharpener = Sharpener {
            good: good.as_ref(),
            given,
            strategy,
            guide: &self.config.analysis.guide,
            options,
        };
        sharpener.sharpen(runner, &mut self.run)
    }
}

fn read_candidates(path: &Path) -> Result<Vec<TestFile>> {
    let mut files = Vec::new();
    let mut walk = ignore::WalkBuilder::new(path);
    for entry in walk.sort_by_file_path(Path::cmp).build() {
        let entry =
            entry.map_err(|error| Error::Failed(format!("cannot read --candidates: {error}")))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let can_be_added = languages::of(&name).is_some_and(|found| found.dialect().is_some());
        if can_be_added && entry.path().is_file() {
            let text = read_source(entry.path()).map_err(|error| {
                Error::Failed(format!("cannot read {}: {error}", entry.path().display()))
            })?;
            files.push(TestFile { name, text });
        }
    }
    if files.is_empty() {
        let text = format!("{} holds no source file of tests", path.display());
        return Err(Error::Failed(text));
    }
    Ok(files)
}

impl Sharpened {
    /// Writes the selected tests into a folder. A file of an earlier run may have been edited since,
    /// so it is kept, and the new one gets a number.
    pub fn write_tests(&self, folder: &Path) -> std::io::Result<()> {
        fs_err::create_dir_all(folder)?;
        for file in &self.emitted.files {
            let mut name = file.name.clone();
            let mut number = 1;
            while fs_err::read_to_string(folder.join(&name)).is_ok_and(|old| old != file.text) {
                number += 1;
                name = file
                    .name
                    .replace("_generated.", &format!("_generated{number}."))
                    .replace("Generated.", &format!("Generated{number}."));
            }
            // A Java class must be named for its file.
            let text = file.text.replace(stem(&file.name), stem(&name));
            store::prepare_file(&self.run, &folder.join(&name))?;
            fs_err::write(folder.join(&name), text)?;
        }
        Ok(())
    }
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}
