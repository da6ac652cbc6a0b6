//! Tests through the real binary and the real toolchains. They share one executable, to be linked only once.

mod cargo;
mod ctest;
mod debloat;
mod each;
mod evidence;
mod go;
mod good;
mod harm;
mod jvm;
mod lab;
mod log;
mod manual;
mod node;
mod page;
mod pytest;
mod python_project;
mod rank;
mod reduce;
mod reports;
mod sample;
mod scenarios;
mod schema;
mod search;
mod settings;
mod shards;
mod support;
