//! A plan of mutants carried out in parts, and the parts joined.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::mutant::Mutant;
use crate::{Run, Warning, WarningKind};

pub const MAX_SHARDS: u32 = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Planned {
    pub mutants: Vec<Mutant>,
    /// Each meets every test that executes it.
    pub every_test: bool,
    /// The part that this run has carried out.
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub number: u32,
    pub of: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, of: 1 };

    /// Mutants are dealt out in turn, since neighbours cost about the same.
    pub fn part(self, mutants: &[Mutant]) -> Vec<Mutant> {
        mutants
            .iter()
            .skip(self.number as usize - 1)
            .step_by(self.of as usize)
            .cloned()
            .collect()
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(k, n)| k.trim().parse().ok().zip(n.trim().parse().ok()));
        match numbers {
            Some((number, of)) if (1..=of).contains(&number) && of <= MAX_SHARDS => {
                Ok(Self { number, of })
            }
            _ => Err(format!(
                "expected K/N, such as 2/4, with K from 1 to N and N at most {MAX_SHARDS}"
            )),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}

/// The shards so far. They are added one at a time, since each holds all of the coverage.
pub struct Merger {
    run: Run,
    plan: Planned,
    of: u32,
    names: BTreeMap<u32, String>,
}

impl Merger {
    pub fn new(name: &str, mut run: Run) -> Result<Self, String> {
        let (plan, shard) = take_plan(name, &mut run)?;
        Ok(Self {
            run,
            plan,
            of: shard.of,
            names: BTreeMap::from([(shard.number, name.to_owned())]),
        })
    }

    pub fn add(&mut self, name: &str, mut part: Run) -> Result<(), String> {
        let (plan, shard) = take_plan(name, &mut part)?;
        let verdicts = |run: &Run| {
            Vec::from_iter(run.tests.iter().map(|test| (test.id.clone(), test.verdict)))
        };
        let differences = [
            (part.program != self.run.program, "source"),
            (
                verdicts(&part) != verdicts(&self.run),
                "list of tests and verdicts",
            ),
            (
                (&plan.mutants, plan.every_test) != (&self.plan.mutants, self.plan.every_test),
                "plan of mutants",
            ),
            (shard.of != self.of, "number of shards"),
        ];
        if let Some((_, what)) = differences.into_iter().find(|(differs, _)| *differs) {
            let other = self.names.values().next().map_or("", String::as_str);
            return Err(format!(
                "{name} is a shard of another run: its {what} differs from that of {other}; give all shards one --plan \
                 and one N"
            ));
        }
        if let Some(earlier) = self.names.insert(shard.number, name.to_owned()) {
            return Err(format!(
                "shard {shard} is given twice, as {earlier} and as {name}; leave one out"
            ));
        }
        let run = &mut self.run;
        run.evidence.mutants.extend(part.evidence.mutants);
        run.evidence.set_aside.extend(part.evidence.set_aside);
        run.about.is_private |= part.about.is_private;
        part.warnings
            .retain(|warning| !run.warnings.contains(warning));
        run.warnings.extend(part.warnings);
        run.about.cut_short |= part.about.cut_short;
        run.about.evidence_seconds = run.about.evidence_seconds.max(part.about.evidence_seconds);
        Ok(())
    }

    pub fn finish(self) -> Result<Run, String> {
        let Self {
            mut run,
            plan,
            of,
            names,
        } = self;
        let missing = (1..=of)
            .filter(|number| !names.contains_key(number))
            .map(|number| Shard { number, of });
        let missing = Vec::from_iter(missing.map(|shard| shard.to_string()));
        if let Some(first) = missing.first() {
            let listed = missing[..missing.len().min(20)].join(", ");
            let verb = if missing.len() == 1 {
                "shard is"
            } else {
                "shards are"
            };
            return Err(format!(
                "{} {verb} missing: {listed}; `faultloc run --shard {first}` makes one",
                missing.len()
            ));
        }
        let places: FxHashMap<_, usize> = plan
            .mutants
            .iter()
            .map(|mutant| (mutant.element, &mutant.edit))
            .zip(0..)
            .collect();
        run.evidence.mutants.sort_by_cached_key(|tried| {
            places
                .get(&(tried.mutant.element, &tried.mutant.edit))
                .copied()
        });
        Ok(run)
    }
}

fn take_plan(name: &str, run: &mut Run) -> Result<(Planned, Shard), String> {
    let plan = run.evidence.plan.take().unwrap_or_default();
    let shard = plan
        .shard
        .ok_or_else(|| format!("{name} is not a shard; `faultloc run --shard K/N` makes those"))?;
    run.warnings
        .retain(|warning| warning.kind != WarningKind::PlanUnfinished);
    if run.about.cut_short {
        run.warnings.push(Warning::new(
            WarningKind::ShardCutShort,
            format!("shard {shard} was cut short"),
        ));
    }
    Ok((plan, shard))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::evidence::Tried;
    use crate::mutant::{Edit, Operator};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn shards_joined_in_any_order_hold_each_mutant_once_in_the_plans_order(
            size in 0..40_u32,
            order in (1..9_u32).prop_flat_map(|of| Just(Vec::from_iter(1..=of)).prop_shuffle()),
        ) {
            let edit = Edit { file: 0, range: 0..0, text: String::new() };
            let mutants = Vec::from_iter((0..size).map(|element| Mutant { element, operator: Operator::Constant, edit: edit.clone() }));
            let mut parts = order.iter().map(|&number| {
                let (shard, mut run) = (Shard { number, of: order.len() as u32 }, Run::default());
                let tried = |mutant| Tried { mutant, effects: Vec::new(), checked_on_all: false };
                run.evidence.mutants = shard.part(&mutants).into_iter().map(tried).collect();
                run.evidence.plan = Some(Planned { mutants: mutants.clone(), every_test: false, shard: Some(shard) });
                run
            });
            let mut merger = Merger::new("first", parts.next().unwrap()).unwrap();
            parts.for_each(|part| merger.add("next", part).unwrap());
            let merged = merger.finish().unwrap().evidence.mutants;
            prop_assert_eq!(Vec::from_iter(merged.into_iter().map(|tried| tried.mutant)), mutants);
        }

        #[test]
        fn what_reads_as_a_shard_is_one(text in "[0-9/ -]{0,7}") {
            if let Ok(shard) = text.parse::<Shard>() {
                prop_assert!((1..=shard.of).contains(&shard.number));
                prop_assert_eq!(shard.to_string().parse(), Ok(shard));
            }
        }
    }
}
