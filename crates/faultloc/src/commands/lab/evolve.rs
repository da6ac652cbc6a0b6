//! `faultloc lab evolve`

use faultloc_core::Formula;
use faultloc_core::features::NAMES;
use faultloc_core::ranker::Ranker;
use faultloc_lab::Bug;
use faultloc_lab::evolve::{self, Fitness, Settings};
use faultloc_lab::folds::Fold;
use serde_json::json;

use super::held_out::HoldOut;
use super::output::{self, row};
use super::{data, terms};
use crate::options::{Common, Format};
use crate::outcome::Status;
use crate::terminal::{self, BOLD};

const BASELINES: [&str; 3] = ["Ochiai", "Op2", "GP13"];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  faultloc lab evolve bugs.json --seed 3
  faultloc lab evolve bugs.json --features all --level function --hold-out Lang")]
pub struct Arguments {
    #[command(flatten)]
    data: data::Source,
    /// Features that a formula may use beside the counts: names, families or `all`
    #[arg(long, value_name = "LIST")]
    features: Vec<String>,
    #[command(flatten)]
    hold_out: HoldOut,
    /// How many formulas live at a time
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(2..=100_000))]
    population: u32,
    /// How many times the population is judged
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    generations: u32,
    /// What to breed for
    #[arg(long, value_enum, ignore_case = true, default_value = "exam")]
    fitness: Goal,
    /// The share by which each node raises a formula's cost
    #[arg(long, value_name = "SHARE", default_value_t = 0.001, value_parser = super::non_negative)]
    size_penalty: f64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Goal {
    /// The least share of the program read before the fault
    Exam,
    /// The highest mean reciprocal rank
    Mrr,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    common.offer(&[])?;
    let features = terms::features(&terms::parse(&arguments.features)?);
    let data = arguments.data.load(&features, common)?;
    let mut trial = arguments.hold_out.trial(&data)?;
    let fitness = match arguments.fitness {
        Goal::Exam => Fitness::Exam,
        Goal::Mrr => Fitness::Mrr,
    };
    let (population, generations) = (
        arguments.population as usize,
        arguments.generations as usize,
    );
    let settings = Settings {
        population,
        generations,
        fitness,
        size_penalty: arguments.size_penalty,
        features: &features,
        seed: common.seed,
    };

    let progress = terminal::progress(common);
    let breed = |bugs: &[&Bug], stage: &str| {
        let stage = terminal::plain(stage);
        let watch = |generation, cost| {
            super::go_on(
                &progress,
                format!("{stage}: generation {generation} of {generations}, cost {cost:.4}"),
            )
        };
        let tree = evolve::evolve(bugs, settings, watch).ok_or_else(super::interrupted)?;
        // What is judged is the text that the user gets.
        anyhow::Ok(Formula::parse(&tree.print(NAMES), NAMES)?)
    };
    let without = |fold: &Fold| {
        breed(
            &data.pick(&fold.training),
            &format!("without {}", fold.projects.join(", ")),
        )
    };
    let bred: Vec<Formula> = trial.folds.iter().map(without).collect::<Result<_, _>>()?;
    let formula = if trial.is_chosen {
        bred[0].clone()
    } else {
        breed(&data.all(), "all projects")?
    };
    drop(progress);

    trial.enter(
        "evolved",
        &bred
            .iter()
            .cloned()
            .map(Ranker::Formula)
            .collect::<Vec<_>>(),
    );
    for name in BASELINES {
        trial.enter_fixed(name, &Ranker::parse(name)?);
    }
    let status = Status::Done("evolved");
    let folds = trial
        .folds
        .iter()
        .zip(&bred)
        .map(|(fold, formula)| (&fold.projects, formula.to_string()));
    if common.format == Format::Json {
        let folds: Vec<_> = folds
            .map(|(projects, formula)| json!({"held_out": projects, "formula": formula}))
            .collect();
        let fields = json!({"formula": formula.to_string(), "seed": common.seed, "folds": folds});
        return output::emit_json(common, status, trial.json(fields, common.seed)).map(|()| status);
    }
    let mut rows = vec![row(["held out", "formula bred on the other projects"])];
    rows.extend(folds.map(|(projects, formula)| vec![projects.join(", "), formula]));
    let table = if bred.is_empty() {
        String::new()
    } else {
        output::table(&rows, 2) + "\n"
    };
    let text = format!(
        "{BOLD}{formula}{BOLD:#}\n\n{}\n{table}{}",
        data.summary(),
        trial.text(common.seed)
    );
    terminal::emit(common, &text).map(|()| status)
}
