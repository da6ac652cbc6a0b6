//! `faultloc lab train`

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Context;
use faultloc_core::evidence::Kind;
use faultloc_core::learn::{Learner, Settings};
use faultloc_core::model::Model;
use faultloc_core::ranker::Ranker;
use faultloc_core::text;
use faultloc_lab::train::Trainer;
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::data::{self, Data};
use super::held_out::{HoldOut, Trial};
use super::output::{self, row};
use super::terms;
use crate::options::{Common, Format};
use crate::outcome::Status;
use crate::{ranking, terminal};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  faultloc lab train bugs.json --from default --to ours.json && faultloc run --by ours.json
  faultloc lab train bugs.json --features coverage,failure,size --ablate
  faultloc lab train bugs.json --features multric --learner pairwise --level function")]
pub struct Arguments {
    #[command(flatten)]
    data: data::Source,
    /// Write the model to this file, for --by
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
    /// The terms to weigh: features, their families, formulas, a built-in model's name or `all` [default: those of
    /// --from, or else of the default model]
    #[arg(long, value_name = "LIST")]
    features: Vec<String>,
    /// Leave out a kind of evidence
    #[arg(long, value_name = "KIND", value_delimiter = ',', ignore_case = true, value_parser = ranking::kinds())]
    without: Vec<Kind>,
    /// Draw the weights toward those of this model, such as `default`, and not toward 0
    #[arg(long, value_name = "MODEL")]
    from: Option<String>,
    /// How strongly the weights are drawn there: the L2 penalty, against one bug's loss
    #[arg(long, value_name = "N", default_value_t = 1.0, value_parser = super::non_negative)]
    penalty: f64,
    /// Let no weight fall below 0, or rise above it if it is negative in --from
    #[arg(long)]
    keep_signs: bool,
    /// What the fit minimizes
    #[arg(long, value_enum, ignore_case = true, default_value = "softmax")]
    learner: Loss,
    #[command(flatten)]
    hold_out: HoldOut,
    /// Also fit without each kind of evidence in turn, to show what it adds
    #[arg(long)]
    ablate: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Loss {
    /// The surprise at which entry is faulty, which favours the very top of the list
    Softmax,
    /// A ranking SVM's, over pairs of a faulty and an innocent entry
    Pairwise,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    common.offer(&[])?;
    let from = arguments.from.as_deref().map(model).transpose()?;
    let start = arguments.start(from.as_ref())?;
    let mut baselines = vec![("Ochiai".to_owned(), Ranker::parse("ochiai")?)];
    baselines.extend(
        arguments
            .from
            .clone()
            .zip(from.map(|from| Ranker::Model(from).without(&arguments.without))),
    );
    let mut features = terms::features(start.terms.iter().map(|(term, _)| term));
    features.extend(baselines.iter().flat_map(|(_, ranker)| ranker.features()));
    let data = arguments.data.load(&features, common)?;
    let mut trial = arguments.hold_out.trial(&data)?;

    let progress = terminal::progress(common);
    let trainer = Trainer::new(&data.bugs, &start, arguments.settings());
    judge(&mut trial, "trained", &trainer, &progress)?;
    baselines
        .iter()
        .for_each(|(name, ranker)| trial.enter_fixed(name, ranker));
    for kind in Kind::ALL.into_iter().filter(|_| arguments.ablate) {
        let rest = start.clone().without(&[kind]);
        if rest.terms.len() < start.terms.len() {
            let trainer = Trainer::new(&data.bugs, &rest, arguments.settings());
            judge(
                &mut trial,
                &format!("trained without {}", kind.name()),
                &trainer,
                &progress,
            )?;
        }
    }
    let training = if trial.is_chosen {
        trial.folds[0].training.clone()
    } else {
        (0..data.bugs.len()).collect()
    };
    let unlearned = trainer.unlearned();
    let model = Model {
        about: arguments.about(&data, &training, &unlearned),
        ..trainer.fit(&training)
    };
    drop(progress);

    if let Some(path) = &arguments.to {
        faultloc_exec::write_atomically(path, model.to_json().as_bytes())
            .with_context(|| format!("cannot write the model to {}", path.display()))?;
    }
    let status = Status::Done("trained");
    if common.format == Format::Json {
        let fields = json!({"model": serde_json::from_str::<Value>(&model.to_json())?, "unlearned": unlearned});
        return output::emit_json(common, status, trial.json(fields, common.seed)).map(|()| status);
    }
    let mut text = format!(
        "{}\n{}\n{}",
        data.summary(),
        weights(&model, &unlearned),
        trial.text(common.seed)
    );
    _ = match arguments
        .to
        .map(|path| terminal::plain(&path.to_string_lossy()).into_owned())
    {
        Some(path) => writeln!(
            text,
            "\nThe model is in {path}. Rank with it by `faultloc run --by {path}`."
        ),
        None => writeln!(text, "\nNothing was saved; --to FILE writes the model."),
    };
    terminal::emit(common, &text).map(|()| status)
}

impl Arguments {
    /// The terms, each with the weight that it is drawn toward.
    fn start(&self, from: Option<&Model>) -> anyhow::Result<Model> {
        let mut chosen = terms::parse(&self.features)?;
        if self.features.is_empty() {
            chosen = from
                .cloned()
                .unwrap_or_else(Model::built_in)
                .terms
                .into_iter()
                .map(|(term, _)| term)
                .collect();
        }
        let stated = || from.iter().flat_map(|from| &from.terms);
        let weighted = chosen.into_iter().map(|term| {
            let weight = stated()
                .find(|(known, _)| known.tree() == term.tree())
                .map_or(0.0, |(_, weight)| *weight);
            (term, weight)
        });
        let start = Model {
            about: String::new(),
            terms: weighted.collect(),
        }
        .without(&self.without);
        if start.terms.is_empty() {
            return Err(
                Status::Usage.because("no term is left to weigh; check --features and --without")
            );
        }
        Ok(start)
    }

    fn settings(&self) -> Settings {
        let learner = match self.learner {
            Loss::Softmax => Learner::Softmax,
            Loss::Pairwise => Learner::Pairwise,
        };
        Settings {
            learner,
            l2: self.penalty,
            keep_signs: self.keep_signs,
        }
    }

    fn about(&self, data: &Data, training: &[usize], unlearned: &[String]) -> String {
        let bugs = text::count(
            data.pick(training)
                .iter()
                .filter(|bug| bug.is_findable())
                .count(),
            "bug",
        );
        let (level, learner) = (
            output::word(data.level),
            output::word(self.settings().learner),
        );
        let mut text = format!(
            "Fitted by {level} to {bugs}, with the {learner} loss and a penalty of {}",
            self.penalty
        );
        if let Some(name) = self
            .from
            .as_deref()
            .and_then(|from| std::path::Path::new(from).file_name())
        {
            _ = write!(text, " toward {}", name.display());
        }
        if !unlearned.is_empty() {
            _ = write!(
                text,
                ". Not learned, since they vary in no bug: {}",
                unlearned.join(", ")
            );
        }
        text + "."
    }
}

fn model(name: &str) -> anyhow::Result<Model> {
    match ranking::ranker(name)? {
        Ranker::Model(model) => Ok(model),
        Ranker::Formula(_) => Err(Status::Usage
            .because("--from takes a model, such as `default` or a file, not a formula")),
    }
}

fn judge(
    trial: &mut Trial,
    name: &str,
    trainer: &Trainer,
    progress: &ProgressBar,
) -> anyhow::Result<()> {
    let mut rankers = Vec::new();
    for fold in &trial.folds {
        let message = format!(
            "{name}: holding out {}",
            terminal::plain(&fold.projects.join(", "))
        );
        super::go_on(progress, message)
            .continue_value()
            .ok_or_else(super::interrupted)?;
        rankers.push(Ranker::Model(trainer.fit(&fold.training)));
    }
    trial.enter(name, &rankers);
    Ok(())
}

/// The heaviest first.
fn weights(model: &Model, unlearned: &[String]) -> String {
    let mut terms: Vec<(String, f64)> = model
        .terms
        .iter()
        .map(|(term, weight)| (term.to_string(), *weight))
        .collect();
    terms.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let mut rows = vec![row(["term", "weight", ""])];
    rows.extend(terms.iter().map(|(term, weight)| {
        let note = if unlearned.contains(term) {
            "not learned: it varies in no bug"
        } else {
            ""
        };
        row([term, &weight.to_string(), note])
    }));
    output::table(&rows, 3)
}
