//! A plan made ready, and its trials put into the probe's terms and back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use faultloc_core::mutant::Mutant;
use faultloc_core::runner::{
    Event, Limit, MAX_EVENTS, Outcome, Plan, Result, SAMPLES_PER_SITE, Support, Switch, Trial,
    Watch, Worker,
};
use faultloc_core::site::{Site, SiteId};
use faultloc_core::value::Value;
use faultloc_core::{ElementKind, FileId, Program, Test, Verdict};
use faultloc_instrument::{Table, python};
use serde_json::{Value as Json, json};

use super::server::{Reply, Servers};
use super::{Session, Suite};

pub struct Prepared<'a> {
    session: &'a Session,
    /// Without servers of its own it uses the session's.
    own: Option<Servers>,
    program: &'a Program,
    mutants: Vec<Mutant>,
    has_edits: bool,
    sites: Vec<Site>,
    file: PathBuf,
}

impl<'a> Prepared<'a> {
    pub(super) fn new(
        session: &'a Session,
        own: Option<Servers>,
        program: &'a Program,
        plan: &Plan,
        tests: &[&Test],
    ) -> Result<Self> {
        static PLANS: AtomicUsize = AtomicUsize::new(0);
        let mut table = Table::new(program);
        let path = |file: FileId| &program.file(file).path;
        let mut watched = BTreeMap::new();
        for file in BTreeSet::from_iter(
            plan.watched
                .iter()
                .map(|&function| program.function(function).file),
        ) {
            if let Some(found) = python::watch(program, file, &plan.watched, &mut table) {
                watched.insert(
                    path(file),
                    json!({"text": found.text, "arguments": found.arguments}),
                );
            }
        }
        let failing = || {
            tests
                .iter()
                .filter(|test| test.verdict.fails() && !plan.watched.is_empty())
        };
        let traced: BTreeSet<_> = failing()
            .flat_map(|test| &test.covered)
            .map(|id| program.element(id).file)
            .collect();
        let frames =
            failing().flat_map(|test| test.failure.iter().flat_map(|failure| &failure.frames));
        let test_files = frames
            .filter_map(|frame| program.file_named(&frame.file))
            .filter(|&id| program.file(id).is_test);
        let steps: BTreeMap<_, _> = BTreeSet::from_iter(test_files)
            .into_iter()
            .map(|id| (path(id), python::steps(program, id, &mut table)))
            .collect();
        let sources: BTreeMap<_, _> = plan
            .mutants
            .iter()
            .map(|mutant| (path(mutant.edit.file), &program.file(mutant.edit.file).text))
            .collect();
        let described = json!({
            "watched": watched, "traced": Vec::from_iter(traced.into_iter().map(path)), "steps": steps, "sources": sources,
            "max_events": MAX_EVENTS, "samples": SAMPLES_PER_SITE,
        });
        let file = session
            .probe
            .file(&format!("plan-{}", PLANS.fetch_add(1, Ordering::Relaxed)));
        std::fs::write(&file, described.to_string())?;
        let (mutants, has_edits) = (plan.mutants.clone(), !plan.edits.is_empty());
        Ok(Self {
            session,
            own,
            program,
            mutants,
            has_edits,
            sites: table.into_sites(),
            file,
        })
    }

    fn described(&self, mutant: usize) -> Json {
        let Mutant { element, edit, .. } = &self.mutants[mutant];
        json!({
            "file": self.program.file(edit.file).path, "line": self.program.element(*element).line,
            "start": edit.range.start, "end": edit.range.end, "text": edit.text,
        })
    }

    fn send(&self, mut request: Json, tests: &[(&Test, Limit)]) -> Result<Vec<Outcome>> {
        let servers = self
            .own
            .as_ref()
            .or(self.session.in_place.as_ref())
            .expect("the session starts one before a plan");
        request["plan"] = json!(self.file);
        let mut outcomes = exchange(servers, &request, tests)?;
        for (outcome, (test, _)) in outcomes.iter_mut().zip(tests) {
            outcome.reached |=
                self.has_edits && servers.scratch.path().join("edits/loaded").exists();
            // The outermost frame of the first error is the test's own function.
            let own = test.id.split("::").next().unwrap_or_default();
            let frames = outcome.failure.iter().flat_map(|failure| &failure.frames);
            let name = test
                .id
                .rsplit("::")
                .next()
                .and_then(|name| name.split('[').next())
                .unwrap_or_default();
            let mut in_test =
                frames.filter(|frame| frame.function == name && frame.file.ends_with(own));
            outcome.progress = in_test.next().map_or(0, |frame| frame.line.into());
        }
        Ok(outcomes)
    }
}

impl Worker for Prepared<'_> {
    fn sites(&self) -> &[Site] {
        &self.sites
    }

    /// What runs at import, a function's defaults included, has run before the fork.
    fn support(&self, mutant: usize) -> Support {
        let element = self.program.element(self.mutants[mutant].element);
        if element.function.is_none() || element.kind == ElementKind::Head {
            Support::EditOnly
        } else {
            Support::Switched
        }
    }

    fn run(&self, trial: &Trial) -> Result<Vec<Outcome>> {
        let mut request = request(&self.session.suite, trial);
        if let Switch::Mutant(position) = trial.switch {
            request["mutant"] = self.described(position);
        }
        self.send(request, &trial.tests)
    }

    fn screen(&self, test: &Test, limit: Limit, mutants: &[usize]) -> Result<Vec<Outcome>> {
        let trial = Trial {
            tests: vec![(test, limit)],
            switch: Switch::None,
            watch: Watch::Nothing,
            stop_at_failure: false,
        };
        let mut request = request(&self.session.suite, &trial);
        request["screened"] = mutants
            .iter()
            .map(|&position| self.described(position))
            .chain([Json::Null])
            .collect();
        self.send(request, &vec![(test, limit); mutants.len() + 1])
    }
}

/// Runs unchanged tests in order, and carries on in a new fork after one that ends its process.
pub(super) fn run_all(
    servers: &Servers,
    suite: &Suite,
    tests: &[(&Test, Limit)],
) -> Result<Vec<Outcome>> {
    let mut outcomes: Vec<Outcome> = Vec::new();
    while outcomes.len() < tests.len() {
        let rest = tests[outcomes.len()..].to_vec();
        let trial = Trial {
            tests: rest,
            switch: Switch::None,
            watch: Watch::Nothing,
            stop_at_failure: false,
        };
        let more = exchange(servers, &request(suite, &trial), &trial.tests)?;
        let lost = more.is_empty().then(|| Outcome {
            verdict: Verdict::Crashed,
            ..Outcome::default()
        });
        outcomes.extend(more.into_iter().chain(lost));
    }
    Ok(outcomes)
}

fn request(suite: &Suite, trial: &Trial) -> Json {
    let tests = trial.tests.iter().map(|(test, limit)| {
        let place = suite.places.get(&test.id);
        let (id, position) = (place.map_or(&test.id, |(id, _)| id), place.map(|(_, position)| position));
        json!({"id": id, "position": position, "seconds": limit.time.as_secs_f64(), "steps": limit.steps})
    });
    let watch = match trial.watch {
        Watch::Nothing => "nothing",
        Watch::Samples => "samples",
        Watch::Trace => "trace",
    };
    let flip = match trial.switch {
        Switch::Flip { site, evaluation } => json!([site, evaluation]),
        _ => Json::Null,
    };
    json!({
        "tests": Vec::from_iter(tests), "watch": watch, "flip": flip, "mutant": null, "plan": null,
        "stop_at_failure": trial.stop_at_failure,
    })
}

/// A limit is on processor time. The clock gets more, for a busy machine, and catches tests that wait for ever.
fn exchange(servers: &Servers, request: &Json, tests: &[(&Test, Limit)]) -> Result<Vec<Outcome>> {
    let limits: Vec<Duration> = tests
        .iter()
        .map(|(_, limit)| limit.time.saturating_mul(3) + Duration::from_secs(1))
        .collect();
    let outcome = |Reply {
                       verdict,
                       failure,
                       reached,
                       steps,
                       seconds,
                       events,
                   }| Outcome {
        verdict,
        failure,
        reached,
        progress: 0,
        steps,
        duration: Duration::try_from_secs_f64(seconds).unwrap_or_default(),
        events: events.into_iter().filter_map(event).collect(),
    };
    Ok(servers
        .exchange(request, &limits)?
        .into_iter()
        .map(outcome)
        .collect())
}

fn event(raw: Json) -> Option<Event> {
    let site = |raw: &Json| raw.as_u64().map(|site| site as SiteId);
    let Json::Array(fields) = &raw else {
        return site(&raw).map(Event::Hit);
    };
    Some(match &fields[..] {
        [at, outcome, count] => Event::Condition {
            site: site(at)?,
            outcome: outcome.as_bool()?,
            evaluation: count.as_u64()?,
        },
        [at, kind, text, number, length] => {
            let (kind, text) = (kind.as_str()?.to_owned(), text.as_str().map(str::to_owned));
            Event::Value(
                site(at)?,
                Value {
                    kind,
                    text,
                    number: number.as_f64(),
                    length: length.as_u64(),
                },
            )
        }
        _ => return None,
    })
}
