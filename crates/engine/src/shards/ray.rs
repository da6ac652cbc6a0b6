//! Hands a plan's shards to a Ray cluster, through a driver that runs in the Python that has Ray.

use std::path::PathBuf;
use std::process::Command;

use faultloc_core::Run;
use faultloc_core::text::last_lines;
use faultloc_exec::{Cancel, Launch, Scratch, Status};
use faultloc_runners::Invocation;

use crate::config::{Config, Shards};
use crate::error::{Error, Result};
use crate::events::Events;
use crate::store;

const DRIVER: &str = include_str!("ray_driver.py");

pub(crate) struct Cluster {
    address: String,
    python: PathBuf,
    /// The `faultloc` that the cluster runs.
    program: PathBuf,
    folder: PathBuf,
    /// What follows the options that name a shard.
    arguments: Vec<String>,
}

impl Cluster {
    /// The cluster that the configuration names, if it names one.
    pub fn of(config: &Config, invocation: &Invocation) -> Result<Option<Self>> {
        let Shards::Ray { address, program } = &config.analysis.shards else {
            return Ok(None);
        };
        let Some(python) = python_with_ray() else {
            let text =
                "--ray needs the `ray` command on the PATH; install the cluster's version of Ray";
            return Err(Error::Usage(text.to_owned()));
        };
        let mut arguments = Vec::new();
        for (name, time) in [("budget", config.budget), ("timeout", config.timeout)] {
            if let Some(time) = time {
                arguments.push(format!("--{name}={}", time.as_secs_f64()));
            }
        }
        if config.unconfined {
            arguments.push("--unconfined".to_owned());
        }
        arguments.push("--".to_owned());
        arguments.extend_from_slice(&invocation.words);
        Ok(Some(Self {
            address: address.clone(),
            python,
            program: program.clone(),
            folder: invocation.folder.clone(),
            arguments,
        }))
    }

    /// The merged run. There is none if it is cancelled.
    pub fn carry_out(
        &self,
        plan: &Run,
        events: &dyn Events,
        cancel: &Cancel,
    ) -> Result<Option<Run>> {
        events.progress(&format!("Waiting for Ray at {}", self.address));
        let scratch = Scratch::new()?;
        let plan_file = scratch.path().join("plan.db");
        store::save(plan, scratch.path(), Some(&plan_file))?;
        let driver = scratch.path().join("faultloc_driver.py");
        fs_err::write(&driver, DRIVER)?;
        let shards = scratch.folder("shards")?;

        let mut command = Command::new(&self.python);
        command
            .arg(driver)
            .arg(&self.address)
            .args([&plan_file, &shards, &self.folder, &self.program])
            .args(&self.arguments)
            .current_dir(&self.folder);
        let finished = Launch::new(command, cancel).run(None).map_err(|error| {
            Error::Failed(format!("cannot start {}: {error}", self.python.display()))
        })?;
        tracing::info!("Ray's driver printed:\n{}", finished.stderr.trim_end());
        if finished.status == Status::Interrupted {
            return Ok(None);
        }
        if !finished.status.success() {
            return Err(Error::Failed(format!(
                "Ray did not carry out the plan, which is saved for `faultloc run --plan`:\n{}",
                last_lines(&finished.stderr, 8)
            )));
        }
        let mut paths = Vec::new();
        for entry in fs_err::read_dir(shards)? {
            paths.push(entry?.path());
        }
        paths.sort();
        super::merge(&paths).map(Some)
    }
}

fn python_with_ray() -> Option<PathBuf> {
    let ray = which::which("ray").ok()?;
    let python = ray.canonicalize().unwrap_or(ray).with_file_name("python3");
    python.exists().then_some(python)
}
