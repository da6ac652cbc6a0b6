//! `faultloc lab eval`

use faultloc_core::evidence::Kind;
use faultloc_core::formula::catalogue::ENTRIES;
use faultloc_core::ranker::Ranker;
use faultloc_core::text;
use faultloc_lab::rank::Ties;
use faultloc_lab::{evaluate, plot};
use rayon::prelude::*;
use serde_json::json;

use super::data::{self, Data};
use super::output::{self, row};
use super::scores::{self, Ranked};
use crate::options::{Common, Format};
use crate::outcome::Status;
use crate::ranking;
use crate::terminal::{self, BOLD};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  faultloc lab eval bugs.json --by ochiai --by model.json
  faultloc lab eval bugs.json --by all --level function --format csv
  faultloc lab eval bugs.json --by ochiai --by op2 --format svg -o found.svg")]
pub struct Arguments {
    #[command(flatten)]
    data: data::Source,
    /// A ranker, or `all` for every named formula. Repeat it to set others against the first [default: ochiai and
    /// the built-in model]
    #[arg(long, value_name = "RANKER", allow_hyphen_values = true)]
    by: Vec<String>,
    /// Where a fault stands among equal scores. A plot follows the first rule
    #[arg(
        long,
        value_name = "RULE",
        ignore_case = true,
        value_delimiter = ',',
        default_value = "worst,expected,best"
    )]
    ties: Vec<Rule>,
    /// As text or CSV, give each bug's rank in place of the figures
    #[arg(long)]
    per_bug: bool,
    /// Also score each model without each kind of evidence in turn, to show what it adds
    #[arg(long)]
    ablate: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rule {
    /// After the innocent entries
    Worst,
    /// At its mean place over all orders
    Expected,
    /// Before the innocent entries
    Best,
    /// In the middle of the tie
    Middle,
    /// At the end of the tie, even after other faulty entries
    Last,
}

impl Rule {
    fn ties(self) -> Ties {
        match self {
            Self::Worst => Ties::Worst,
            Self::Expected => Ties::Expected,
            Self::Best => Ties::Best,
            Self::Middle => Ties::Middle,
            Self::Last => Ties::Last,
        }
    }
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    common.offer(&[Format::Csv, Format::Svg])?;
    let rankers = arguments.rankers()?;
    let features: Vec<usize> = rankers
        .iter()
        .flat_map(|(_, ranker)| ranker.features())
        .collect();
    let data = arguments.data.load(&features, common)?;
    let place = |(name, ranker): &(String, Ranker)| {
        (
            name.clone(),
            data.bugs.iter().map(|bug| bug.place(ranker)).collect(),
        )
    };
    let ranked: Vec<Ranked> = rankers.par_iter().map(place).collect();

    let rules: Vec<Ties> = arguments.ties.iter().map(|rule| rule.ties()).collect();
    let measure = |&ties: &Ties| scores::measure(&data.all(), &ranked, ties, common.seed);
    let all_scores = || rules.iter().flat_map(measure).collect::<Vec<_>>();
    let status = Status::Done("evaluated");
    match (common.format, arguments.per_bug) {
        (Format::Json, _) => {
            let fields =
                json!({"scores": all_scores(), "bugs": scores::bugs_json(&data.all(), &ranked)});
            output::emit_json(common, status, data.json(fields))?;
        }
        (Format::Svg, _) => terminal::emit(common, &svg(&data, &ranked, rules[0]))?,
        (Format::Csv, false) => output::emit_csv(common, &scores::csv(&all_scores()))?,
        (Format::Csv, true) => output::emit_csv(common, &per_bug(&data, &ranked, &rules))?,
        (_, true) => terminal::emit(common, &output::table(&per_bug(&data, &ranked, &rules), 3))?,
        (_, false) => {
            let section = |ties| {
                format!(
                    "\n{BOLD}Ties: {}{BOLD:#}\n{}",
                    output::word(ties),
                    scores::text(&measure(ties))
                )
            };
            terminal::emit(
                common,
                &(data.summary() + &rules.iter().map(section).collect::<String>()),
            )?;
        }
    }
    Ok(status)
}

impl Arguments {
    fn rankers(&self) -> anyhow::Result<Vec<(String, Ranker)>> {
        let texts = self
            .by
            .iter()
            .flat_map(|text| match text.eq_ignore_ascii_case("all") {
                true => ENTRIES.iter().map(|entry| entry.name).collect(),
                false => vec![text.as_str()],
            });
        let mut rankers = Vec::new();
        for text in texts.chain(
            ["ochiai", "default"]
                .into_iter()
                .filter(|_| self.by.is_empty()),
        ) {
            let ranker = ranking::ranker(text)?;
            let name = if let Ranker::Formula(formula) = &ranker {
                formula.to_string()
            } else {
                text.to_owned()
            };
            rankers.push((name.clone(), ranker.clone()));
            if self.ablate && matches!(ranker, Ranker::Model(_)) {
                let without = |kind: Kind| {
                    (
                        format!("{name} without {}", kind.name()),
                        ranker.clone().without(&[kind]),
                    )
                };
                rankers.extend(ranker.kinds().into_iter().map(without));
            }
        }
        Ok(rankers)
    }
}

fn per_bug(data: &Data, ranked: &[Ranked], rules: &[Ties]) -> Vec<Vec<String>> {
    let mut rows = vec![
        [
            row(["bug", "project", "ties"]),
            ranked.iter().map(|(name, _)| name.clone()).collect(),
        ]
        .concat(),
    ];
    for &ties in rules {
        for (at, bug) in data.bugs.iter().enumerate() {
            let ranks = ranked
                .iter()
                .map(|(_, placements)| scores::rank(placements[at].rank(ties)));
            rows.push(
                [
                    row([&bug.name, &bug.project, &output::word(ties)]),
                    ranks.collect(),
                ]
                .concat(),
            );
        }
    }
    rows
}

fn svg(data: &Data, ranked: &[Ranked], ties: Ties) -> String {
    let curves: Vec<_> = ranked
        .iter()
        .map(|(name, placements)| (name.as_str(), evaluate::ranks(placements, ties)))
        .collect();
    let title = format!(
        "{}, ties: {}",
        text::count(data.bugs.len(), "bug"),
        output::word(ties)
    );
    plot::svg(&title, &format!("{}s", output::word(data.level)), &curves)
}
