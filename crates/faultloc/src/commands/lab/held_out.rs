//! Judges what was bred or fitted on the projects that it never saw.

use faultloc_core::ranker::Ranker;
use faultloc_core::text;
use faultloc_lab::Bug;
use faultloc_lab::folds::{self, Fold};
use faultloc_lab::rank::Ties;
use serde_json::{Value, json};

use super::data::Data;
use super::scores::{self, Ranked, Score};
use crate::outcome::Status;

#[derive(clap::Args)]
pub struct HoldOut {
    /// Learn once without these projects, and judge on them [default: each project in turn, then learn from all]
    #[arg(long, value_name = "PROJECT")]
    hold_out: Vec<String>,
}

pub struct Trial<'a> {
    data: &'a Data,
    pub folds: Vec<Fold>,
    /// The user named the one fold, so what is learned for it is the result.
    pub is_chosen: bool,
    ranked: Vec<Ranked>,
}

impl HoldOut {
    pub fn trial<'a>(&self, data: &'a Data) -> anyhow::Result<Trial<'a>> {
        let trial = |folds| Trial {
            data,
            folds,
            is_chosen: !self.hold_out.is_empty(),
            ranked: Vec::new(),
        };
        if self.hold_out.is_empty() {
            return Ok(trial(folds::by_project(&data.bugs)));
        }
        if let Some(stray) = self
            .hold_out
            .iter()
            .find(|&project| data.bugs.iter().all(|bug| bug.project != *project))
        {
            let example = &data.bugs[0].project;
            let message =
                format!("no bug is of the project `{stray}`; name one such as `{example}`");
            return Err(Status::Usage.because(message));
        }
        let fold = Fold::holding_out(self.hold_out.clone(), &data.bugs);
        if !data.pick(&fold.training).into_iter().any(Bug::is_findable) {
            return Err(
                Status::Usage.because("no bug is left to learn from; hold out fewer projects")
            );
        }
        Ok(trial(vec![fold]))
    }
}

impl Trial<'_> {
    /// Enters a learner, with its ranker for each fold. The others are set against the first one entered.
    pub fn enter<'r>(&mut self, name: &str, rankers: impl IntoIterator<Item = &'r Ranker>) {
        let of_fold = |(fold, ranker): (&Fold, &Ranker)| {
            Vec::from_iter(
                fold.held_out
                    .iter()
                    .map(|&at| self.data.bugs[at].place(ranker)),
            )
        };
        let placements = self.folds.iter().zip(rankers).flat_map(of_fold).collect();
        self.ranked.push((name.to_owned(), placements));
    }

    /// Enters a ranker that learns nothing.
    pub fn enter_fixed(&mut self, name: &str, ranker: &Ranker) {
        self.enter(name, std::iter::repeat(ranker));
    }

    fn bugs(&self) -> Vec<&Bug> {
        self.folds
            .iter()
            .flat_map(|fold| self.data.pick(&fold.held_out))
            .collect()
    }

    fn scores(&self, seed: u64) -> Vec<Score> {
        if self.folds.is_empty() {
            Vec::new()
        } else {
            scores::measure(&self.bugs(), &self.ranked, Ties::Worst, seed)
        }
    }

    pub fn text(&self, seed: u64) -> String {
        if self.folds.is_empty() {
            return "No accuracy is given: with bugs of one project, there is no other to judge on.\n".to_owned();
        }
        let bugs = text::count(self.bugs().len(), "held-out bug");
        format!(
            "On the {bugs}, with worst-case ties:\n{}",
            scores::text(&self.scores(seed))
        )
    }

    /// `fields`, with the figures, each held-out bug's places and what was loaded.
    pub fn json(&self, mut fields: Value, seed: u64) -> Value {
        fields["held_out"] = json!(self.scores(seed));
        fields["bugs"] = scores::bugs_json(&self.bugs(), &self.ranked);
        self.data.json(fields)
    }
}
