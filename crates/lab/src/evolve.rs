//! Breeds formulas by genetic programming, after Yoo (SSBSE 2012).

mod breed;
mod fitness;
mod simplify;

use std::ops::ControlFlow;

use faultloc_core::formula::tree::{Count, Node, Tree};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::Bug;
use breed::Breeder;
use fitness::Trial;

const TOURNAMENT: usize = 4;
const CROSSOVER: f64 = 0.9;
const MUTATION: f64 = 0.2;
/// One in so many goes on to the next generation unchanged.
const ELITE: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fitness {
    /// The mean share of the program that is read up to the fault.
    Exam,
    /// The mean reciprocal rank.
    Mrr,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    pub population: usize,
    pub generations: usize,
    pub fitness: Fitness,
    /// The share by which each node raises a tree's cost.
    pub size_penalty: f64,
    /// The features that a tree may use beside the counts, as positions in a bug's rows.
    pub features: &'a [usize],
    pub seed: u64,
}

/// The fittest tree for `bugs`, simplified. Ties count against a tree, or a constant would be perfect.
///
/// `watch` is told each generation's number and lowest cost, and may end the search, which then has no result.
pub fn evolve(
    bugs: &[&Bug],
    settings: Settings,
    watch: impl Fn(usize, f64) -> ControlFlow<()>,
) -> Option<Tree> {
    let trials: Vec<Trial> = bugs
        .par_iter()
        .map(|bug| Trial::new(bug, settings.features))
        .collect();
    let judge = |tree: Tree| {
        let cost = fitness::cost(&tree, &trials, settings.fitness);
        // The addend lets size decide between perfect trees too.
        (
            (cost + 1e-9) * (1.0 + settings.size_penalty * tree.nodes().len() as f64),
            tree,
        )
    };
    let counts = [Count::Ef, Count::Ep, Count::Nf, Count::Np].map(Node::Count);
    let features = settings
        .features
        .iter()
        .map(|&position| Node::Feature(position));
    let leaves = counts
        .into_iter()
        .chain([Node::Number(1.0)])
        .chain(features)
        .collect();
    let mut breeder = Breeder {
        leaves,
        random: ChaCha8Rng::seed_from_u64(settings.seed),
    };

    let mut population: Vec<(f64, Tree)> = Vec::new();
    let mut newborn: Vec<Tree> = (0..settings.population)
        .map(|_| breeder.founder())
        .collect();
    for generation in 1..=settings.generations {
        population.truncate(settings.population.div_ceil(ELITE));
        population.par_extend(newborn.into_par_iter().map(judge));
        population.sort_by(|a, b| a.0.total_cmp(&b.0));
        watch(generation, population[0].0).continue_value()?;
        let places = settings.population - settings.population.div_ceil(ELITE);
        newborn = (0..places)
            .map(|_| child(&mut breeder, &population))
            .collect();
    }
    population
        .first()
        .map(|(_, fittest)| simplify::simplify(fittest))
}

/// `population` is sorted, so a tournament is won by its lowest position.
fn child(breeder: &mut Breeder, population: &[(f64, Tree)]) -> Tree {
    let [mother, father] = [(); 2].map(|()| {
        let entrants = (0..TOURNAMENT).map(|_| breeder.random.random_range(0..population.len()));
        &population[entrants.min().unwrap_or(0)].1
    });
    let child = if breeder.random.random_bool(CROSSOVER) {
        breeder.cross(mother, father)
    } else {
        mother.clone()
    };
    if child == *mother || breeder.random.random_bool(MUTATION) {
        breeder.mutate(&child)
    } else {
        child
    }
}
