//! What the user's command has shown of itself, which later builds need.

use std::collections::BTreeSet;
use std::sync::Arc;

use faultloc_harness::{Launch, Report, protocol};
use parking_lot::{Mutex, MutexGuard};

use super::Node;
use crate::Kind;

/// Shared by the back end and its builds.
#[derive(Clone, Default)]
pub struct Findings(Arc<Mutex<Found>>);

#[derive(Default)]
pub struct Found {
    /// The first that has run.
    pub framework: Option<&'static str>,
    /// One that we cannot attach to.
    pub other_framework: Option<String>,
    pub is_parallel: bool,
    pub hides_checks: bool,
    /// The steps that have written JavaScript, in order.
    steps: Vec<Arc<Launch>>,
    /// The scripts that tests have loaded as they are on disk, by their paths from the root.
    loaded: BTreeSet<String>,
}

impl Findings {
    pub fn lock(&self) -> MutexGuard<'_, Found> {
        self.0.lock()
    }
}

impl Found {
    pub fn learn_from(&mut self, report: &Report) {
        self.is_parallel |= report.is_parallel;
        for launch in &report.launches {
            if let Some(name) = launch.details.get("framework") {
                let mut known = Node.frameworks().iter().map(|framework| framework.name);
                self.framework = self.framework.or(known.find(|known| known == name));
            } else if !self.steps.iter().any(|step| is_same_step(step, launch)) {
                self.steps.push(launch.clone());
            }
        }
        let notes = std::fs::read_to_string(report.folder.join("notes")).unwrap_or_default();
        for line in notes.lines() {
            let Ok([name, value]) = <[String; 2]>::try_from(protocol::fields(line)) else {
                continue;
            };
            match name.as_str() {
                "hides-checks" => self.hides_checks = true,
                "other-framework" => self.other_framework = Some(value),
                "loaded" => drop(self.loaded.insert(value)),
                _ => tracing::debug!("The probe's note {name} is not understood"),
            }
        }
    }

    /// The last step whose output tests load, and all before it, since it may build on theirs.
    pub fn needed_steps(&self) -> Vec<Arc<Launch>> {
        let is_loaded = |step: &Arc<Launch>| outputs(step).any(|path| self.loaded.contains(path));
        let last = self.steps.iter().rposition(is_loaded);
        self.steps[..last.map_or(0, |last| last + 1)].to_vec()
    }

    /// The scripts that tests have loaded without probes, and that no step has made.
    pub fn unprobed_scripts(&self) -> Vec<String> {
        let built: BTreeSet<&str> = self.steps.iter().flat_map(|step| outputs(step)).collect();
        let loaded = self.loaded.iter();
        loaded
            .filter(|path| !built.contains(path.as_str()))
            .cloned()
            .collect()
    }
}

fn outputs(step: &Launch) -> impl Iterator<Item = &str> {
    step.details
        .get("outputs")
        .into_iter()
        .flat_map(|paths| paths.lines())
}

fn is_same_step(first: &Launch, second: &Launch) -> bool {
    first.command.words == second.command.words && first.command.folder == second.command.folder
}
