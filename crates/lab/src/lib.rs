//! Evaluating, comparing, evolving and training rankers on bugs whose faulty lines are known.

mod bug;
pub mod compare;
pub mod evaluate;
pub mod evolve;
pub mod folds;
pub mod plot;
pub mod rank;
pub mod statistics;
pub mod train;

pub use bug::{Bug, Level};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
