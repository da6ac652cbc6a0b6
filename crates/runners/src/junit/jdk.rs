//! The user's JDK: it builds the probe on first use, builds changed files, and runs single tests.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use faultloc_core::runner::Result;

use crate::staged::stage::Stage;
use crate::tool::ask;

const SOURCES: [(&str, &str); 2] = [
    ("Probe.java", include_str!("../../probes/java/Probe.java")),
    (
        "Launcher.java",
        include_str!("../../probes/java/Launcher.java"),
    ),
];

#[derive(Clone)]
pub struct Jdk {
    /// The probe's classes.
    probe: PathBuf,
    temporary: PathBuf,
}

fn tool(name: &str) -> Command {
    Command::new(
        std::env::var_os("JAVA_HOME")
            .map_or(name.into(), |home| Path::new(&home).join("bin").join(name)),
    )
}

/// A home is the folder that a module's tests ran in, and on the next line their class path.
fn entries(home: &str) -> impl Iterator<Item = &str> {
    home.lines()
        .skip(1)
        .flat_map(|path| path.split(':'))
        .filter(|entry| !entry.is_empty() && !entry.contains("surefirebooter"))
}

impl Jdk {
    pub fn provide(stage: &Stage) -> Result<Self> {
        let probe = stage.beside(&format!(
            "probe-{:x}",
            xxhash_rust::xxh3::xxh3_64(SOURCES.map(|(_, text)| text).concat().as_bytes())
        ))?;
        if !probe.join("built").exists() {
            SOURCES
                .iter()
                .try_for_each(|(name, text)| fs::write(probe.join(name), text))?;
            let mut javac = tool("javac");
            // The tests may run on an older Java than this one.
            javac
                .args(["-source", "8", "-target", "8", "-nowarn", "-d", "."])
                .args(SOURCES.map(|(name, _)| name))
                .current_dir(&probe);
            ask(
                javac,
                "javac cannot build faultloc's probe, which needs a JDK of version 8 or later",
            )?;
            fs::write(probe.join("built"), "")?;
        }
        Ok(Self {
            probe,
            temporary: stage.scratch.folder("java")?,
        })
    }

    /// For every virtual machine of the user's command.
    pub fn options(&self) -> String {
        let own = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
        format!(
            "{own} '-Xbootclasspath/a:{}' -Djunit.jupiter.execution.parallel.enabled=false",
            self.probe.display()
        )
    }

    /// Gives the folder of their classes.
    pub fn compile(
        &self,
        stage: &Stage,
        files: &[PathBuf],
        homes: &BTreeSet<&str>,
    ) -> Result<PathBuf> {
        let _ = fs::remove_dir_all(stage.scratch.path().join("classes"));
        let (classes, path) = (
            stage.scratch.folder("classes")?,
            BTreeSet::from_iter(homes.iter().flat_map(|home| entries(home))),
        );
        let mut javac = tool("javac");
        javac.args([
            "-J-XX:TieredStopAtLevel=1",
            "-g",
            "-nowarn",
            "-encoding",
            "UTF-8",
            "-Xmaxerrs",
            "1000",
            "-XDshould-stop.ifError=FLOW",
            "-implicit:none",
        ]);
        javac
            .arg("-d")
            .arg(&classes)
            .arg("-cp")
            .arg(Vec::from_iter(path).join(":"))
            .args(files);
        if !files.is_empty() {
            stage.compile(javac)?;
        }
        Ok(classes)
    }

    /// The names of the classes of tests must follow.
    pub fn launcher(&self, home: &str, overlay: Option<&Path>) -> Command {
        let (folders, jars): (Vec<&str>, Vec<&str>) =
            entries(home).partition(|entry| Path::new(entry).is_dir());
        let folders = Vec::from_iter(overlay.and_then(Path::to_str).into_iter().chain(folders));
        let mut java = tool("java");
        java.args([
            "-ea",
            "-Xmx1g",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-XX:-OmitStackTraceInFastThrow",
        ]);
        java.arg(format!("-Xbootclasspath/a:{}", self.probe.display()))
            .arg(format!("-Djava.io.tmpdir={}", self.temporary.display()));
        java.args([
            "-cp",
            &jars.join(":"),
            "faultloc.Launcher",
            &folders.join(":"),
        ])
        .current_dir(home.lines().next().unwrap_or("."));
        java
    }
}
