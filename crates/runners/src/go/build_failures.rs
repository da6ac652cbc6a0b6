//! The packages that `go test` could not build, or that vet has rejected, as its output tells.

use faultloc_harness::Output;
use serde::Deserialize;

#[derive(Debug, Default, PartialEq)]
pub struct BuildFailures {
    /// A package that imports a broken one is among them.
    pub packages: Vec<String>,
    /// What the compiler and vet have said, under a heading for each package.
    pub errors: String,
}

/// A line of `go test -json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    output: String,
}

impl BuildFailures {
    pub fn read(output: &Output) -> Self {
        let mut failures = Self {
            packages: Vec::new(),
            errors: output.stderr.clone(),
        };
        // Other lines are many, and not worth parsing.
        let is_about_build =
            |line: &&str| line.contains(" failed]") || line.contains("\"build-output\"");
        for line in output.stdout.lines().filter(is_about_build) {
            match serde_json::from_str::<Event>(line) {
                Ok(event) if event.action == "build-output" => failures.errors += &event.output,
                Ok(event) => failures.packages.extend(failed_package(&event.output)),
                Err(_) => failures.packages.extend(failed_package(line)),
            }
        }
        // Without errors, such a line is only a test's own output.
        if failures.errors.trim().is_empty() {
            failures.packages.clear();
        }
        failures
    }

    /// The errors in the package itself, or else all of them.
    pub fn errors_of(&self, package: &str) -> String {
        let mut own = Vec::new();
        let mut is_own = false;
        for line in self.errors.lines() {
            match line.strip_prefix("# ") {
                Some(heading) => {
                    let name = heading
                        .split(' ')
                        .next()
                        .unwrap_or(heading)
                        .trim_matches(['[', ']']);
                    is_own = name == package || name.strip_suffix("_test") == Some(package);
                }
                None if is_own => own.push(line),
                None => {}
            }
        }
        if own.is_empty() {
            own.extend(self.errors.lines().filter(|line| !line.starts_with("# ")));
        }
        own.join("\n")
    }
}

fn failed_package(line: &str) -> Option<String> {
    let (package, why) = line.trim_end().strip_prefix("FAIL\t")?.split_once(' ')?;
    matches!(why, "[build failed]" | "[setup failed]").then(|| package.to_owned())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use faultloc_exec::Status;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    fn read(stdout: String, stderr: String) -> BuildFailures {
        BuildFailures::read(&Output {
            status: Status::Exited(1),
            stdout,
            stderr,
            duration: Duration::ZERO,
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn text_and_json_say_the_same(packages in prop::collection::btree_set("m/[a-z]{1,4}", 1..4)) {
            let mut errors = String::new();
            let mut text = "FAIL\tm 0.01s\n".to_owned();
            let mut events = String::new();
            for package in &packages {
                let error = format!("# {package} [{package}.test]\n{package}/a.go:1:1: bad\n");
                let verdict = format!("FAIL\t{package} [build failed]\n");
                events += &format!("{}\n", json!({"Action": "build-output", "Output": error}));
                events += &format!("{}\n", json!({"Action": "output", "Output": verdict}));
                errors += &error;
                text += &verdict;
            }
            let failures = read(text, errors);
            prop_assert_eq!(&failures, &read(events, String::new()));
            prop_assert_eq!(&failures.packages, &Vec::from_iter(packages.clone()));
            for package in packages {
                prop_assert_eq!(failures.errors_of(&package), format!("{package}/a.go:1:1: bad"));
            }
        }
    }
}
