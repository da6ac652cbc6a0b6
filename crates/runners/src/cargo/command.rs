//! The user's command, taken apart as far as we need. Every other word is passed on as it is.

use std::path::{Path, PathBuf};

use faultloc_exec::Status;
use faultloc_harness::CommandLine;

use crate::kind::program_of;

/// It may be started without cargo, with the same arguments.
const NEXTEST: &str = "cargo-nextest";
const NEXTEST_FOUND_NO_TEST: Status = Status::Exited(4);
const TARGET_FLAGS: [&str; 7] = [
    "--lib",
    "--bins",
    "--tests",
    "--examples",
    "--benches",
    "--all-targets",
    "--doc",
];
const TARGET_OPTIONS: [&str; 4] = ["--bin", "--test", "--example", "--bench"];
/// Cargo's own options that take a value.
const LEADING_OPTIONS: [&str; 4] = ["--config", "--color", "-Z", "-C"];
/// The options that say whether to go on after a failure.
const STOPPING_OPTIONS: [&str; 5] = [
    "--no-fail-fast",
    "--nff",
    "--fail-fast",
    "--ff",
    "--max-fail",
];

/// What runs the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Tool {
    Test,
    Nextest,
}

#[derive(Clone, Debug)]
pub struct CargoCommand {
    pub tool: Tool,
    /// `cargo`, its toolchain and its own options.
    cargo: Vec<String>,
    /// The subcommand's options that don't choose targets, with its filters.
    options: Vec<String>,
    targets: Vec<String>,
    /// From `--` on.
    harness: Vec<String>,
    /// The values of `--config`, in order.
    pub settings: Vec<String>,
    /// The values of `--target-dir`, which we replace.
    target_folders: Vec<String>,
}

impl CargoCommand {
    pub fn parse(words: &[String]) -> Option<Self> {
        if !["cargo", NEXTEST].contains(&program_of(words)) {
            return None;
        }
        let is_subcommand = |position: &usize| {
            !words[*position].starts_with(['-', '+'])
                && !LEADING_OPTIONS.contains(&words[position - 1].as_str())
        };
        let position = (1..words.len()).find(is_subcommand)?;
        let mut options = words[position + 1..].to_vec();
        let dashes = options.iter().position(|word| word == "--");
        let harness = options.split_off(dashes.unwrap_or(options.len()));
        let tool = match words[position].as_str() {
            "test" | "t" => Tool::Test,
            "nextest" => {
                let run = options.iter().position(|word| word == "run" || word == "r");
                options.remove(run?);
                Tool::Nextest
            }
            _ => return None,
        };

        let mut cargo = words[..position].to_vec();
        let mut settings = take_values(&mut cargo, "--config");
        settings.extend(take_values(&mut options, "--config"));
        let target_folders = take_values(&mut options, "--target-dir");
        let is_flag = |word: &mut String| TARGET_FLAGS.contains(&word.as_str());
        let mut targets: Vec<String> = options.extract_if(.., is_flag).collect();
        for option in TARGET_OPTIONS {
            for value in take_values(&mut options, option) {
                targets.push(format!("{option}={value}"));
            }
        }
        Some(Self {
            tool,
            cargo,
            options,
            targets,
            harness,
            settings,
            target_folders,
        })
    }

    /// Another of cargo's commands, with the same toolchain and configuration.
    pub fn sibling(&self, name: &str, folder: &Path) -> CommandLine {
        let mut command = CommandLine::new(&self.cargo, folder).arg(name);
        if program_of(&self.cargo) == NEXTEST {
            command.words[0] = "cargo".to_owned();
        }
        command.args(self.passed_settings())
    }

    /// The command itself, for other targets if any are given. It goes on after a failure unless the user says not.
    pub fn test(&self, folder: &Path, targets: Option<&[String]>) -> CommandLine {
        let subcommand: &[&str] = match self.tool {
            Tool::Test => &["test"],
            Tool::Nextest => &["nextest", "run"],
        };
        let is_decided = STOPPING_OPTIONS.iter().any(|option| self.has(option));
        CommandLine::new(&self.cargo, folder)
            .args(subcommand.iter().copied())
            .args(self.passed_settings())
            .args((!is_decided).then_some("--no-fail-fast"))
            .args(targets.unwrap_or(&self.targets))
            .args(&self.options)
            .args(&self.harness)
    }

    /// The same, for a build in which the shims run no test. nextest's empty reports go where `tool_config` says.
    pub fn build(
        &self,
        folder: &Path,
        targets: Option<&[String]>,
        tool_config: &Path,
    ) -> CommandLine {
        let mut command = self.test(folder, targets);
        if self.tool == Tool::Nextest {
            let option = format!("--tool-config-file=faultloc:{}", tool_config.display());
            command.words.insert(self.cargo.len() + 2, option);
        }
        command
    }

    /// For another version of the manifests, which today's lock file may not fit.
    pub fn unlocked(&self) -> Self {
        let mut command = self.clone();
        for words in [&mut command.cargo, &mut command.options] {
            words.retain(|word| word != "--locked");
            for word in words.iter_mut().filter(|word| *word == "--frozen") {
                *word = "--offline".to_owned();
            }
        }
        command
    }

    /// Whether such a build has succeeded.
    pub fn has_built(&self, status: Status) -> bool {
        status.success() || (self.tool == Tool::Nextest && status == NEXTEST_FOUND_NO_TEST)
    }

    /// A runner that is set here would take the place of our shim, so the shim starts it instead.
    fn passed_settings(&self) -> impl Iterator<Item = String> {
        let sets_runner = |setting: &str| {
            let sets = |(key, _): (&str, &str)| key.trim_end().ends_with(".runner");
            setting.split_once('=').is_some_and(sets)
        };
        let passed = self
            .settings
            .iter()
            .filter(move |setting| !sets_runner(setting));
        passed.map(|setting| format!("--config={setting}"))
    }

    /// The command that starts one of the toolchain's programs, such as `rustc`.
    pub fn toolchain_program(&self, name: &str) -> Vec<String> {
        let beside = Path::new(&self.cargo[0]).with_file_name(name);
        let program = if beside.is_absolute() && beside.exists() {
            beside.to_string_lossy().into_owned()
        } else {
            name.to_owned()
        };
        let toolchain = self.cargo.iter().filter(|word| word.starts_with('+'));
        [program].into_iter().chain(toolchain.cloned()).collect()
    }

    pub fn has(&self, option: &str) -> bool {
        let mut names = self
            .options
            .iter()
            .filter_map(|word| word.split('=').next());
        names.any(|name| name == option)
    }

    pub fn values(&self, option: &str) -> Vec<String> {
        take_values(&mut self.options.clone(), option)
    }

    pub fn value(&self, option: &str) -> Option<String> {
        self.values(option).pop()
    }

    /// Where the user has told it to build.
    pub fn target_folder(&self, folder: &Path) -> Option<PathBuf> {
        self.target_folders.last().map(|path| folder.join(path))
    }

    /// The folder of `target` that its profile builds in.
    pub fn profile_folder(&self) -> String {
        let option = match self.tool {
            Tool::Test => "--profile",
            Tool::Nextest => "--cargo-profile",
        };
        let profile = self.value(option);
        let name = match profile.as_deref() {
            Some("dev" | "test") => "debug",
            Some("bench") => "release",
            Some(other) => other,
            None if self.has("--release") || self.has("-r") => "release",
            None => "debug",
        };
        name.to_owned()
    }

    /// Whether nextest is told to run one test at a time.
    pub fn is_serial_nextest(&self) -> bool {
        let options = ["--test-threads", "--jobs", "-j"];
        let given = options.iter().find_map(|option| self.value(option));
        let threads = given.or_else(|| std::env::var("NEXTEST_TEST_THREADS").ok());
        let flags = ["-j1", "--no-capture", "--nocapture"];
        self.tool == Tool::Nextest
            && (threads.as_deref() == Some("1") || flags.iter().any(|flag| self.has(flag)))
    }
}

/// Removes each `OPTION VALUE` and `OPTION=VALUE` from `words`, and gives the values.
pub fn take_values(words: &mut Vec<String>, option: &str) -> Vec<String> {
    let mut values = Vec::new();
    let mut rest = std::mem::take(words).into_iter();
    while let Some(word) = rest.next() {
        match word.split_once('=') {
            Some((name, value)) if name == option => values.push(value.to_owned()),
            None if word == option => values.extend(rest.next()),
            _ => words.push(word),
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::kind::words;

    fn parse(line: &str) -> Option<CargoCommand> {
        CargoCommand::parse(&words(line))
    }

    fn passed_on(line: &str, targets: Option<&[String]>) -> String {
        let command = parse(line).unwrap().test(Path::new("."), targets);
        command.words.join(" ")
    }

    #[test]
    fn only_commands_that_run_tests_are_ours() {
        for ours in ["/bin/cargo +beta --config test t", "cargo test pytest"] {
            assert!(parse(ours).is_some(), "{ours}");
        }
        let others = [
            "cargo",
            "cargo build test",
            "cargo --config test",
            "cargo nextest list",
            "go test",
        ];
        for other in others {
            assert!(parse(other).is_none(), "{other}");
        }
    }

    #[test]
    fn nextest_keeps_its_own_options() {
        let line = "cargo nextest -P ci run -E test(a) --max-fail=2 --profile x";
        assert_eq!(
            passed_on(line, None),
            "cargo nextest run -P ci -E test(a) --max-fail=2 --profile x"
        );
        assert_eq!(parse(line).unwrap().profile_folder(), "debug");
    }

    #[test]
    fn targets_can_be_replaced_and_the_rest_is_kept() {
        let line = "cargo test -p a --test b --target-dir c --lib name --profile=ci -- --test";
        assert_eq!(
            passed_on(line, Some(&words("--doc"))),
            "cargo test --no-fail-fast --doc -p a name --profile=ci -- --test"
        );
        assert!(passed_on(line, None).contains("--lib --test=b"));
        assert_eq!(parse(line).unwrap().profile_folder(), "ci");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_users_build_folder_is_never_passed_on(line in "( --target-dir[ =]x| --lib| -p a| --bin=b| name){0,6}") {
            let passed = passed_on(&format!("cargo test{line}"), None);
            prop_assert!(!passed.contains('x'));
            prop_assert_eq!(passed.matches("name").count(), line.matches("name").count());
        }
    }
}
