//! Which framework a command runs, also through a package's script.

use std::path::{Path, PathBuf};

use crate::invocation::program_of;
use crate::staged::stage::Stage;

/// A script may start another, but not for ever.
const SCRIPTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framework {
    Vitest,
    Jest,
    Node,
}

#[derive(Debug, PartialEq)]
pub struct TestCommand {
    pub framework: Framework,
    /// Without `npx` or a script around it.
    words: Vec<String>,
}

impl Framework {
    pub fn name(self) -> &'static str {
        ["Vitest", "Jest", "node --test"][self as usize]
    }

    pub fn hooks(self) -> &'static str {
        ["vitest.mjs", "jest.cjs", "node.cjs"][self as usize]
    }
}

impl TestCommand {
    pub fn direct(words: &[String]) -> Option<Self> {
        let named = |at: usize| match program_of(&words[at..])
            .trim_end_matches(".js")
            .trim_end_matches(".mjs")
        {
            "vitest" => Some(Framework::Vitest),
            "jest" => Some(Framework::Jest),
            "node" | "tsx" if words[at..].iter().any(|word| word == "--test") => {
                Some(Framework::Node)
            }
            _ => None,
        };
        let (at, framework) = (0..words.len()).find_map(|at| Some((at, named(at)?)))?;
        // Variables and Node's own options go with it.
        let variables = words[..at]
            .iter()
            .filter(|word| word.contains('=') && !word.starts_with('-'));
        let start = words[..at]
            .iter()
            .position(|word| word == "node")
            .unwrap_or(at);
        Some(Self {
            framework,
            words: ["env".to_owned()]
                .iter()
                .chain(variables)
                .chain(&words[start..])
                .cloned()
                .collect(),
        })
    }

    pub fn of(words: &[String], folder: &Path) -> Option<Self> {
        let manifest = folder
            .ancestors()
            .find_map(|above| std::fs::read_to_string(above.join("package.json")).ok())
            .unwrap_or_default();
        let manifest: serde_json::Value =
            serde_json::from_str(manifest.trim_start_matches('\u{feff}')).unwrap_or_default();
        Self::through(words, &manifest["scripts"], SCRIPTS)
    }

    fn through(words: &[String], scripts: &serde_json::Value, depth: usize) -> Option<Self> {
        let (own, more) = words.split_at(
            words
                .iter()
                .position(|word| word == "--")
                .unwrap_or(words.len()),
        );
        let name = own
            .iter()
            .skip(1)
            .find(|word| *word != "run" && !word.starts_with('-'))
            .map(|it| if it == "t" { "test" } else { it });
        match name
            .and_then(|name| scripts[name].as_str())
            .filter(|_| matches!(program_of(words), "npm" | "pnpm" | "yarn"))
        {
            Some(script) => script.split("&&").find_map(|part| {
                Self::through(
                    &[&shlex::split(part)?, more.get(1..).unwrap_or_default()].concat(),
                    scripts,
                    depth.checked_sub(1)?,
                )
            }),
            None => Self::direct(words),
        }
    }

    /// The command with its options, for these files in place of its own.
    pub fn for_files(&self, stage: &Stage, files: impl Iterator<Item = PathBuf>) -> Vec<String> {
        let is_path = |word: &String| {
            word.contains('*')
                || (stage.folder.join(word).exists() && !word.contains("node_modules"))
        };
        let takes_path = |word: &String| {
            [
                "-c",
                "--config",
                "--root",
                "--dir",
                "--import",
                "-r",
                "--require",
                "--loader",
            ]
            .contains(&word.as_str())
        };
        let is_kept = |(before, word): &(&String, &String)| {
            (!is_path(word) || takes_path(before) || word.starts_with('-'))
                && !word.contains("coverage")
                && !word.starts_with("--watch")
        };
        let kept = self
            .words
            .iter()
            .zip(&self.words[1..])
            .filter(is_kept)
            .map(|(_, word)| word.clone());
        let own: &[&str] = match self.framework {
            Framework::Vitest => &["--run", "--coverage.enabled=false", "--no-cache"],
            Framework::Jest => &[
                "--coverage=false",
                "--runInBand",
                "--watchman=false",
                "--forceExit",
                "--runTestsByPath",
            ],
            Framework::Node => &[],
        };
        let files = files.map(|file| file.to_string_lossy().into_owned());
        [self.words[0].clone()]
            .into_iter()
            .chain(kept)
            .chain(own.iter().map(|word| (*word).to_owned()))
            .chain(files)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::invocation::words;

    #[test]
    fn a_script_is_followed_to_its_framework() {
        let scripts = serde_json::json!({"test": "tsc && npm run unit", "unit": "cross-env TZ=UTC jest --ci", "loop": "npm run loop"});
        let found = TestCommand::through(&words("npm test"), &scripts, SCRIPTS);
        assert_eq!(
            found,
            Some(TestCommand {
                framework: Framework::Jest,
                words: words("env TZ=UTC jest --ci")
            })
        );
        assert_eq!(
            TestCommand::through(&words("npm run loop"), &scripts, SCRIPTS),
            None
        );
    }
}
