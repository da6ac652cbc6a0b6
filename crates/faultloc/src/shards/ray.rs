//! Hands a plan's shards to a Ray cluster, through a driver that runs in the Python that has Ray.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, bail};
use faultloc_core::Run;
use faultloc_exec::{Launch, Scratch, Status};
use faultloc_runners::Invocation;

use crate::options::Common;
use crate::testing::Testing;
use crate::{outcome, store, terminal};

const DRIVER: &str = include_str!("ray_driver.py");

pub struct Cluster {
    address: String,
    python: PathBuf,
    folder: PathBuf,
    /// What follows the options that name a shard.
    arguments: Vec<String>,
}

impl Cluster {
    pub fn new(address: &str, invocation: &Invocation, testing: &Testing) -> anyhow::Result<Self> {
        let python = which::which("ray")
            .map(|ray| ray.canonicalize().unwrap_or(ray).with_file_name("python3"));
        let python = python.ok().filter(|python| python.exists()).ok_or_else(|| {
            outcome::Status::Usage
                .because("--ray needs the `ray` command on the PATH; install the cluster's version of Ray")
        })?;
        let times = [("budget", testing.budget), ("timeout", testing.timeout)];
        let mut arguments = Vec::from_iter(
            times
                .iter()
                .filter_map(|(name, time)| Some(format!("--{name}={}", (*time)?.as_secs_f64()))),
        );
        arguments.extend(testing.unconfined.then(|| "--unconfined".to_owned()));
        arguments.push("--".to_owned());
        arguments.extend_from_slice(&invocation.words);
        Ok(Self {
            address: address.to_owned(),
            python,
            folder: invocation.folder.clone(),
            arguments,
        })
    }

    /// The merged run. There is none after an interrupt.
    pub fn carry_out(&self, plan: &Run, common: &Common) -> anyhow::Result<Option<Run>> {
        let (scratch, bar) = (Scratch::new()?, terminal::progress(common));
        bar.set_message(format!("Waiting for Ray at {}", self.address));
        let (file, parts) = (scratch.path().join("plan.db"), scratch.folder("shards")?);
        store::save(plan, scratch.path(), Some(&file))?;
        let driver = scratch.path().join("faultloc_driver.py");
        std::fs::write(&driver, DRIVER)?;
        let mut command = Command::new(&self.python);
        command.arg(driver).arg(&self.address).args([
            &file,
            &parts,
            &self.folder,
            &std::env::current_exe()?,
        ]);
        command.args(&self.arguments);
        let finished = Launch::new(command)
            .run(None)
            .with_context(|| format!("cannot start {}", self.python.display()))?;
        if common.verbose {
            bar.suspend(|| terminal::relay(&finished.stderr));
        }
        match finished.status {
            Status::Interrupted => return Ok(None),
            status if status.success() => {}
            _ => {
                let lines: Vec<&str> = finished.stderr.lines().collect();
                bail!(
                    "Ray did not carry out the plan, which is saved for `faultloc run --plan`:\n{}",
                    lines[lines.len().saturating_sub(8)..].join("\n")
                );
            }
        }
        let mut paths = parts
            .read_dir()?
            .map(|entry| Ok(entry?.path()))
            .collect::<std::io::Result<Vec<_>>>()?;
        paths.sort();
        super::merge(&paths).map(Some)
    }
}
