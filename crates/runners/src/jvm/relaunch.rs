//! Starts our launcher as the build tool started a JVM for tests. `LaunchRecord.java` has noted how that was.

use std::path::{Path, PathBuf};

use faultloc_harness::{CommandLine, Launch};
use faultloc_sandbox::replace_path;

use super::side_build::TOOL_OPTIONS;

/// The JVM lists the options from these among its own, and would get them twice.
const OPTION_VARIABLES: [&str; 3] = [TOOL_OPTIONS, "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
/// Options that serve the build tool, a debugger or a coverage report, and not the tests.
const NOT_FOR_TESTS: [&str; 6] = [
    "-Djava.security.manager=worker.org.gradle",
    "-Djdk.module.main",
    "-agentlib:jdwp",
    "-Xrunjdwp",
    "jacoco",
    "-Djava.class.path=",
];
const MODULE_PATH: &str = "--module-path";

/// One recorded launch, with the paths of the workspace that it is to run in.
pub struct Relaunch<'a> {
    launch: &'a Launch,
    /// The project's root in that workspace.
    root: &'a Path,
}

/// Whose code a JVM runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Code {
    Users,
    /// Mutants, or another version.
    Changed,
}

impl<'a> Relaunch<'a> {
    pub fn new(launch: &'a Launch, root: &'a Path) -> Self {
        Self { launch, root }
    }

    fn moved(&self, text: &str) -> String {
        match self.launch.details.get("root") {
            Some(recorded) => replace_path(text, Path::new(recorded), self.root),
            None => text.to_owned(),
        }
    }

    pub fn folder(&self) -> PathBuf {
        self.moved(&self.launch.command.folder.to_string_lossy())
            .into()
    }

    pub fn class_path(&self) -> Vec<String> {
        let path = self
            .launch
            .details
            .get("class-path")
            .map_or("", String::as_str);
        let entries = path
            .split(':')
            .filter(|entry| !entry.is_empty() && !entry.contains("surefirebooter"));
        entries.map(|entry| self.moved(entry)).collect()
    }

    pub fn has_modules(&self) -> bool {
        self.launch
            .command
            .words
            .iter()
            .any(|word| word.starts_with(MODULE_PATH))
    }

    /// The locators of the tests must follow, each after the word `test`.
    pub fn command(&self, code: Code, added_classes: String) -> CommandLine {
        let recorded = &self.launch.command;
        let mut class_path = self.class_path();
        class_path.push(added_classes);
        let options = self.options();
        let mut command = CommandLine::new(recorded.words.first(), &self.folder())
            .args(defaults(&options, code))
            .args(options);
        if self.has_modules() {
            command = command.arg("--add-modules=ALL-MODULE-PATH");
        }
        // Mockito would start a second JVM to attach this, through a socket that confinement may refuse.
        let is_mockitos_agent = |entry: &&String| entry.contains("/byte-buddy-agent-");
        if let Some(agent) = class_path.iter().find(is_mockitos_agent) {
            command = command.arg(format!("-javaagent:{agent}"));
        }
        command = command.args(["-cp", &class_path.join(":"), "faultloc.Launcher"]);
        for entry in &class_path {
            if !entry.ends_with(".jar") || Path::new(entry).starts_with(self.root) {
                command = command.args(["own", entry]);
            }
        }
        for (key, value) in &self.launch.details {
            let is_setting = key.starts_with("property:") || key.starts_with("parameter:");
            if is_setting && key != "property:java.class.path" {
                command = command.args([key.clone(), self.moved(value)]);
            }
        }
        for (name, value) in &recorded.variables {
            let value = value.as_deref().map(|value| self.moved(value));
            command.variables.insert(name.clone(), value);
        }
        command
    }

    /// The JVM's options that were on its command line.
    fn options(&self) -> Vec<String> {
        let recorded = &self.launch.command;
        let mut options: Vec<&String> = recorded.words.iter().skip(1).collect();
        for name in OPTION_VARIABLES {
            let value = recorded
                .variables
                .get(name)
                .cloned()
                .flatten()
                .unwrap_or_default();
            for option in shlex::split(&value).unwrap_or_default() {
                if let Some(position) = options.iter().position(|other| **other == option) {
                    options.remove(position);
                }
            }
        }
        options.retain(|option| is_for_tests(option));
        options
            .into_iter()
            .map(|option| self.moved(option))
            .collect()
    }
}

fn is_for_tests(option: &str) -> bool {
    let agent = option
        .strip_prefix("-javaagent:")
        .and_then(|agent| agent.split('=').next());
    let agent_name = agent
        .and_then(|jar| jar.rsplit('/').next())
        .unwrap_or_default();
    !NOT_FOR_TESTS
        .iter()
        .any(|text| option.starts_with(text) || agent_name.contains(text))
}

/// Options that make a short run cheaper. They go first, so that the build's own hold.
fn defaults(options: &[String], code: Code) -> Vec<&'static str> {
    let mut defaults = vec!["-XX:-OmitStackTraceInFastThrow"];
    if code == Code::Users {
        return defaults;
    }
    defaults.extend(["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]);
    // These would clash with the build's own, wherever that sets them.
    let inherited = OPTION_VARIABLES.map(|name| std::env::var(name).unwrap_or_default());
    let is_set = |text: &str| {
        options
            .iter()
            .chain(&inherited)
            .any(|option| option.contains(text))
    };
    if !is_set("GC") {
        defaults.push("-XX:+UseSerialGC");
    }
    if !is_set("-Xm") && !is_set("RAM") {
        defaults.push("-Xmx2g");
    }
    defaults
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_builds_own_options_are_kept_once_and_moved() {
        let words = [
            "java",
            "-Dfrom=variable",
            "-javaagent:/m2/org.jacoco.agent.jar=destfile=/old/x",
            "-Ddata=/old/jacoco",
            "-XX:+UseG1GC",
        ];
        let launch = Launch {
            command: CommandLine::new(words, Path::new("/old/lib"))
                .env(TOOL_OPTIONS, "'-Dfrom=variable'"),
            details: [("root".to_owned(), "/old".to_owned())].into(),
        };
        let relaunch = Relaunch::new(&launch, Path::new("/new"));
        assert_eq!(relaunch.folder(), Path::new("/new/lib"));
        assert_eq!(relaunch.options(), ["-Ddata=/new/jacoco", "-XX:+UseG1GC"]);
        assert!(!defaults(&relaunch.options(), Code::Changed).contains(&"-XX:+UseSerialGC"));
    }
}
