//! One module for each test runner, with the probe that it loads into the tests' process.

pub mod cargo;
mod ctest;
pub mod each;
pub mod gcov;
mod go;
mod invocation;
mod junit;
mod node;
pub mod pytest;
mod replica;
mod staged;
mod tool;

pub use invocation::{Invocation, Kind};

/// The runners that we know.
pub static KINDS: &[&dyn Kind] = &[
    &pytest::Pytest,
    &cargo::Cargo,
    &junit::JUnit,
    &node::Node,
    &go::GoTest,
    &ctest::CTest,
];
