//! A folder beside the project, with changed sources and their classes. The agent is told of it by its file
//! `settings`, which `SideBuild.java` reads. `SideCompiler.java` compiles it, and leaves its findings there.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use faultloc_core::runner::{Error, Result, Version};
use faultloc_core::{Program, Warning, WarningKind};
use faultloc_harness::protocol::line;
use faultloc_harness::{BuildRequest, CommandLine, Purpose, Selection, last_lines, rejection};
use fs_err as fs;
use regex::Regex;

use super::baseline::Baseline;
use super::probe::{Probe, jdk_tool};

/// Every JVM reads this.
pub const TOOL_OPTIONS: &str = "JAVA_TOOL_OPTIONS";
/// The part of it that is ours.
pub const OUR_OPTIONS: &str = "FAULTLOC_JAVA_OPTIONS";
const SOURCES: &str = "sources";
/// The folder of the classes that replace none of the project's.
const ADDED: &str = "added";

pub struct SideBuild {
    folder: PathBuf,
    /// The folder of the side build whose classes it reuses.
    below: Option<PathBuf>,
    jar: PathBuf,
    /// The project's, as commands see it.
    root: PathBuf,
    has_work: bool,
}

/// A side build that others lie on.
pub struct Layer {
    folder: PathBuf,
    sources: Version,
}

/// How much of the user's command is to run.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Extent {
    Whole,
    /// Nothing that installs or publishes.
    Tests,
    /// As `Tests`, but each JVM for tests only says how it was started.
    Launches,
}

/// How a source differs from the one that the build tool has compiled.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
enum Change {
    Probed,
    /// It has probes, and the side build below has compiled it.
    Reused,
    Edited,
}

#[derive(PartialEq, Eq)]
pub enum Compiled {
    All,
    /// An edited file is one that the build tool does not give to javac as it is.
    NeedsBuildTool,
}

/// A new folder that lasts for the session.
pub fn new_folder(request: &BuildRequest) -> Result<PathBuf> {
    // Another version's whole command is confined, and may write nowhere else.
    let is_confined =
        request.purpose == Purpose::Version && matches!(request.selection, Selection::All);
    let parent = if is_confined {
        request.jobs_folder
    } else {
        request.scratch
    };
    Ok(tempfile::tempdir_in(parent)?.keep())
}

impl SideBuild {
    /// Writes the sources that are to be compiled.
    pub fn lay_out(
        request: &BuildRequest,
        probe: &Probe,
        baseline: &Baseline,
        extent: Extent,
    ) -> Result<Self> {
        let below = baseline.probed.as_ref().filter(|_| request.is_measured);
        let mut side = Self {
            folder: new_folder(request)?,
            below: below.map(|layer| layer.folder.clone()),
            jar: probe.jar.clone(),
            root: baseline.workspace.path(&request.invocation.root),
            has_work: false,
        };
        let mut settings = line(["extent", &extent.to_string()]);
        let gradle_history = baseline.compilations.with_extension("gradle");
        let paths = [
            ("root", Some(&side.root)),
            ("jar", Some(&probe.jar)),
            ("gradle-script", Some(&probe.gradle_script)),
            ("compilations", Some(&baseline.compilations)),
            ("below", side.below.as_ref()),
            // A copied history names the user's own files, as outputs that Gradle may remove.
            (
                "gradle-history",
                baseline.workspace.is_moved().then_some(&gradle_history),
            ),
        ];
        for (name, path) in paths {
            if let Some(path) = path {
                settings += &line([name, &path.to_string_lossy()]);
            }
        }
        if extent != Extent::Launches {
            settings += &side.write_sources(request, baseline, below)?;
        }
        fs::create_dir(side.folder.join(ADDED))?;
        fs::write(side.folder.join("settings"), settings)?;
        Ok(side)
    }

    /// Gives their lines for the settings.
    fn write_sources(
        &mut self,
        request: &BuildRequest,
        baseline: &Baseline,
        below: Option<&Layer>,
    ) -> Result<String> {
        let edits = baseline.edits(request);
        let sites = sites_by_file(request.program);
        let mut paths: BTreeSet<&String> = request.probed.keys().chain(edits.keys()).collect();
        // A file that has lost its probes must hide the classes that have them.
        paths.extend(below.iter().flat_map(|layer| layer.sources.keys()));
        let mut lines = String::new();
        for path in paths {
            let text = match request.probed.get(path).or(edits.get(path)) {
                Some(Some(text)) => text.clone(),
                _ => fs::read(request.invocation.root.join(path))?,
            };
            let has_it =
                |layer: &&Layer| layer.sources.get(path).and_then(Option::as_ref) == Some(&text);
            let (change, folder) = match below.filter(has_it) {
                _ if edits.contains_key(path) => (Change::Edited, &self.folder),
                Some(layer) => (Change::Reused, &layer.folder),
                None => (Change::Probed, &self.folder),
            };
            let file = folder.join(SOURCES).join(path);
            if change != Change::Reused {
                self.has_work = true;
                self.write_source(path, &text, &request.invocation.root)?;
            }
            let sites = sites.get(path.as_str()).cloned().unwrap_or_default();
            lines += &line([
                "source",
                &self.root.join(path).to_string_lossy(),
                &file.to_string_lossy(),
                &change.to_string(),
                &class_name(path, &text),
                &sites.start.to_string(),
                &sites.end.to_string(),
            ]);
        }
        Ok(lines)
    }

    fn write_source(&self, path: &str, text: &[u8], users_root: &Path) -> Result<()> {
        let sources = self.folder.join(SOURCES);
        let folder = Path::new(path).with_file_name("");
        if !sources.join(&folder).exists() {
            fs::create_dir_all(sources.join(&folder))?;
            // Lombok looks for its settings in the folders above each source.
            for settings in folder.ancestors().map(|above| above.join("lombok.config")) {
                if users_root.join(&settings).exists() {
                    fs::write(
                        sources.join(&settings),
                        fs::read(users_root.join(&settings))?,
                    )?;
                }
            }
        }
        Ok(fs::write(sources.join(path), text)?)
    }

    pub fn as_layer(&self, request: &BuildRequest) -> Layer {
        Layer {
            folder: self.folder.clone(),
            sources: request.probed.clone(),
        }
    }

    /// Compiles it without the build tool, by what the agent has noted of that.
    pub fn compile(&self, request: &BuildRequest, baseline: &Baseline) -> Result<Compiled> {
        if !self.has_work {
            return Ok(Compiled::All);
        }
        let output = jdk_tool("java", &self.root)
            .args([
                "-XX:TieredStopAtLevel=1",
                "-Xss8m",
                "-cp",
                &self.jar.to_string_lossy(),
            ])
            .args(["faultloc.SideCompiler", &self.folder.to_string_lossy()])
            .run_in(
                &baseline.workspace,
                &request.policy,
                &request.invocation.cancel,
            )?;
        if !output.status.success() {
            return Err(Error::CannotRun(format!(
                "javac cannot be run:\n{}",
                last_lines(&output.text())
            )));
        }
        self.check_for_rejection()?;
        if self.folder.join("unclaimed").exists() {
            return Ok(Compiled::NeedsBuildTool);
        }
        Ok(Compiled::All)
    }

    pub fn check_for_rejection(&self) -> Result<()> {
        let Ok(errors) = std::fs::read(self.folder.join("rejected")) else {
            return Ok(());
        };
        let relative = |path: &Path| {
            let folders = self.layers().map(|layer| layer.join(SOURCES));
            let mut folders = folders.chain([self.root.clone()]);
            let inside = folders.find_map(|folder| path.strip_prefix(folder).ok());
            inside.unwrap_or(path).display().to_string()
        };
        Err(rejection(&String::from_utf8_lossy(&errors), &relative))
    }

    /// About the code that has had to do without probes.
    pub fn warnings(&self) -> Vec<Warning> {
        let text = std::fs::read_to_string(self.folder.join("warnings")).unwrap_or_default();
        let text = text.replace(&format!("{}/", self.root.display()), "");
        let warning = |text: &str| Warning::new(WarningKind::UnmeasuredCode, text);
        text.lines().map(warning).collect()
    }

    fn layers(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.folder].into_iter().chain(&self.below)
    }

    /// What must be added to the class path.
    pub fn added_classes(&self) -> String {
        self.folder.join(ADDED).to_string_lossy().into_owned()
    }

    /// Has every JVM under a command start the agent.
    pub fn attach(&self, command: CommandLine) -> CommandLine {
        let jar = self.jar.display();
        let folder = self.folder.display();
        let ours = format!("\"-Xbootclasspath/a:{jar}\" \"-javaagent:{jar}={folder}\"");
        let users = users_options(&command);
        // Ours comes first, to see each class before another agent has changed it.
        let all = format!("{ours} {users}");
        command.env(TOOL_OPTIONS, all.trim()).env(OUR_OPTIONS, ours)
    }

    /// A JVM's errors, without the line in which it says that it has found our options.
    pub fn without_notices(&self, stderr: &str) -> String {
        let jar = self.jar.to_string_lossy();
        let is_notice = |line: &&str| line.contains("Picked up ") && line.contains(&*jar);
        stderr
            .split_inclusive('\n')
            .filter(|line| !is_notice(line))
            .collect()
    }

    /// Attaches to the user's command.
    pub fn attach_to_tool(&self, command: CommandLine) -> CommandLine {
        // The agent also says so. A daemon from outside the workspace would write to the user's tree.
        let users = command.variable("GRADLE_OPTS").unwrap_or_default();
        let options = format!("{users} -Dorg.gradle.daemon=false");
        self.attach(command.env("GRADLE_OPTS", options.trim()))
    }
}

/// The part of [`TOOL_OPTIONS`] that is not ours.
fn users_options(command: &CommandLine) -> String {
    let all = command.variable(TOOL_OPTIONS).unwrap_or_default();
    match command.variable(OUR_OPTIONS) {
        Some(ours) => all.replace(&ours, "").trim().to_owned(),
        None => all,
    }
}

/// The class that is named after a file, with slashes.
fn class_name(path: &str, text: &[u8]) -> String {
    static PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(?:^|\*/)\s*package\s+([\w.$]+)\s*;").expect("the pattern is valid")
    });
    let stem = Path::new(path)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    match PACKAGE.captures(&String::from_utf8_lossy(text)) {
        Some(found) => format!("{}/{stem}", found[1].replace('.', "/")),
        None => stem.into_owned(),
    }
}

/// A statement's site has the number of its element, and a file's elements follow one another.
fn sites_by_file(program: &Program) -> HashMap<&str, Range<usize>> {
    let mut sites: HashMap<&str, Range<usize>> = HashMap::new();
    for (site, element) in program.elements.iter().enumerate() {
        let path = program.file(element.file).path.as_str();
        sites.entry(path).or_insert(site..site).end = site + 1;
    }
    sites
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_is_named_by_its_package_and_not_by_its_folder() {
        let source = b"/*\n * package old;\n */ package shop.till ;\nclass Sums {}";
        assert_eq!(class_name("src/Sums.java", source), "shop/till/Sums");
        assert_eq!(class_name("src/Sums.java", b"class Sums {}"), "Sums");
    }
}
