//! Tests through the real binary and the real toolchains. They share one executable, to be linked only once.

mod cargo;
#[cfg(target_os = "linux")]
mod confinement;
mod ctest;
mod debloat;
mod disks;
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
mod privacy;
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
#[cfg(target_os = "linux")]
mod system;
#[cfg(target_os = "linux")]
mod wrappers;
