//! The user's `cargo test` command, taken apart.

use std::path::Path;
use std::process::Command;

/// We choose where the build goes and how it is reported.
const REPLACED: [&str; 2] = ["--target-dir", "--message-format"];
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

#[derive(Clone, Debug, PartialEq)]
pub struct CargoCommand {
    /// `cargo`, its toolchain and its own options.
    before: Vec<String>,
    /// Those of `test` that don't choose targets, with the filter.
    options: Vec<String>,
    targets: Vec<String>,
    /// From `--` on.
    harness: Vec<String>,
}

impl CargoCommand {
    pub fn parse(words: &[String]) -> Option<Self> {
        Path::new(words.first()?)
            .file_name()
            .filter(|name| *name == "cargo")?;
        let takes_value =
            |at: usize| matches!(words[at].as_str(), "--config" | "--color" | "-Z" | "-C");
        let at = (1..words.len())
            .find(|&at| !words[at].starts_with(['-', '+']) && !takes_value(at - 1))?;
        if words[at] == "nextest"
            && words
                .get(at + 1)
                .is_some_and(|word| word == "run" || word == "r")
        {
            return Self::parse(&[&words[..at], &from_nextest(&words[at + 2..])?].concat());
        } else if !matches!(words[at].as_str(), "test" | "t") {
            return None;
        }
        let rest = &words[at + 1..];
        let (own, harness) = rest.split_at(
            rest.iter()
                .position(|word| word == "--")
                .unwrap_or(rest.len()),
        );
        let (mut options, mut targets, mut own) = (Vec::new(), Vec::new(), own.iter().cloned());
        while let Some(word) = own.next() {
            let name = word.split('=').next().unwrap_or_default();
            let value = (name == word
                && (REPLACED.contains(&name) || TARGET_OPTIONS.contains(&name)))
            .then(|| own.next())
            .flatten();
            if TARGET_FLAGS.contains(&name) || TARGET_OPTIONS.contains(&name) {
                targets.extend([word].into_iter().chain(value));
            } else if !REPLACED.contains(&name) {
                options.push(word);
            }
        }
        Some(Self {
            before: words[..at].to_vec(),
            options,
            targets,
            harness: harness.to_vec(),
        })
    }

    /// Another of cargo's commands, with the same toolchain and configuration.
    pub fn sibling(&self, name: &str, folder: &Path) -> Command {
        let mut command = Command::new(&self.before[0]);
        command
            .args(&self.before[1..])
            .arg(name)
            .current_dir(folder);
        command
    }

    /// The command itself, for other targets if any are given. What it builds is reported as JSON.
    pub fn test(&self, folder: &Path, targets: Option<&[String]>) -> Command {
        let mut command = self.sibling("test", folder);
        command
            .arg("--message-format=json")
            .args(targets.unwrap_or(&self.targets));
        command.args(&self.options).args(&self.harness);
        command
    }

    /// The compiler that it will use.
    pub fn rustc(&self, folder: &Path) -> Command {
        let chosen = std::env::var_os("RUSTC").or_else(|| std::env::var_os("CARGO_BUILD_RUSTC"));
        let toolchain = self
            .before
            .iter()
            .filter(|word| word.starts_with('+') && chosen.is_none());
        let beside = Path::new(&self.before[0]).with_file_name("rustc");
        let usual = if beside.is_absolute() && beside.exists() {
            beside.into()
        } else {
            "rustc".into()
        };
        let mut command = Command::new(chosen.clone().unwrap_or(usual));
        command.args(toolchain).current_dir(folder);
        command
    }

    pub fn value(&self, option: &str) -> Option<&str> {
        self.options
            .iter()
            .enumerate()
            .find_map(|(at, word)| match word.strip_prefix(option)? {
                "" => self.options.get(at + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            })
    }

    /// The folder of `target` that its profile builds in.
    pub fn profile_folder(&self) -> &str {
        match self.value("--profile") {
            Some("dev" | "test") => "debug",
            Some("bench") => "release",
            Some(other) => other,
            None if self
                .options
                .iter()
                .any(|word| word == "--release" || word == "-r") =>
            {
                "release"
            }
            None => "debug",
        }
    }
}

/// nextest runs each test in a process of its own, as we do, and no doctests. Its expressions are not understood.
fn from_nextest(words: &[String]) -> Option<Vec<String>> {
    let (own, rest) = words.split_at(
        words
            .iter()
            .position(|word| word == "--")
            .unwrap_or(words.len()),
    );
    let (mut options, mut harness, mut own) = (
        vec!["test".to_owned()],
        rest.get(1..).unwrap_or_default().to_vec(),
        own.iter(),
    );
    while let Some(word) = own.next() {
        let (name, attached) = word
            .split_once('=')
            .map_or((&word[..], None), |(name, value)| (name, Some(value)));
        let mut value = || attached.or_else(|| own.next().map(String::as_str));
        match name {
            "-E" | "--filterset" | "--filter-expr" | "--partition" | "--archive-file" => {
                return None;
            }
            "--cargo-profile" => options.push(format!("--profile={}", value()?)),
            "-j" | "--jobs" | "--test-threads" => {
                harness.push(format!("--test-threads={}", value()?))
            }
            "--run-ignored" => harness.push(
                if value()? == "all" {
                    "--include-ignored"
                } else {
                    "--ignored"
                }
                .to_owned(),
            ),
            "-P"
            | "--profile"
            | "--retries"
            | "--max-fail"
            | "--no-tests"
            | "--failure-output"
            | "--success-output"
            | "--status-level"
            | "--final-status-level" => _ = value(),
            "--fail-fast" | "--no-capture" | "--nocapture" | "--hide-progress-bar" => {}
            _ => options.push(word.clone()),
        }
    }
    let chooses = options
        .iter()
        .filter_map(|word| word.split('=').next())
        .any(|it| TARGET_FLAGS.contains(&it) || TARGET_OPTIONS.contains(&it));
    Some(
        [
            options,
            Vec::from_iter((!chooses).then(|| "--tests".to_owned())),
            vec!["--".to_owned()],
            harness,
        ]
        .concat(),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn parse(line: &str) -> Option<CargoCommand> {
        CargoCommand::parse(
            &line
                .split_whitespace()
                .map(str::to_owned)
                .collect::<Vec<_>>(),
        )
    }

    fn arguments(command: &Command) -> String {
        command
            .get_args()
            .map(|word| word.to_string_lossy())
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn only_the_test_command_is_ours() {
        assert!(parse("/bin/cargo +beta --config test t").is_some());
        assert!(
            [
                "cargo",
                "cargo build test",
                "cargo --config test",
                "go test"
            ]
            .iter()
            .all(|it| parse(it).is_none())
        );
    }

    #[test]
    fn nextests_options_become_cargos() {
        let command = parse("cargo nextest run -P ci --retries=2 --workspace -j 1 name").unwrap();
        assert_eq!(
            arguments(&command.test(Path::new("."), None)),
            "test --message-format=json --tests --workspace name -- --test-threads=1"
        );
    }

    #[test]
    fn targets_can_be_replaced_and_the_rest_is_kept() {
        let command =
            parse("cargo test -p a --test b --target-dir c --lib name --profile=ci -- --test")
                .unwrap();
        let narrowed = command.test(Path::new("."), Some(&["--doc".to_owned()]));
        assert_eq!(
            arguments(&narrowed),
            "test --message-format=json --doc -p a name --profile=ci -- --test"
        );
        assert!(arguments(&command.test(Path::new("."), None)).contains("--test b --lib"));
        assert_eq!(command.profile_folder(), "ci");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_users_build_folder_is_never_passed_on(line in "(--target-dir[ =]x |--lib |-p a |--bin=b |name ){0,6}") {
            let passed = arguments(&parse(&format!("cargo test {line}")).unwrap().test(Path::new("."), None));
            prop_assert!(!passed.contains('x'));
            prop_assert_eq!(passed.matches("name").count(), line.matches("name").count());
        }
    }
}
