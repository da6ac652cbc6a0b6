//! Jest, Vitest, Mocha and `node --test`, under whatever starts them.
//!
//! The user's command runs unchanged. A preload reaches each of its Node processes, and attaches to the framework
//! there. So nothing here reads a script, and nothing here knows one framework from another.

mod backend;
mod build;
mod compilers;
mod findings;
mod probe;
mod replay;

use std::path::{Path, PathBuf};

use faultloc_core::runner::{Capabilities, Capacity, Result};
use faultloc_exec::Cancel;
use faultloc_harness::{Backend, Invocation};
use faultloc_syntax::Language;
use faultloc_syntax::languages::javascript::{JAVASCRIPT, TSX, TYPESCRIPT};
use serde_json::Value;

use self::backend::NodeBackend;
use crate::kind::{program_of, words};
use crate::{Framework, Kind};

/// Programs that may start any of the frameworks.
const STARTERS: [&str; 8] = [
    "npm", "npx", "pnpm", "pnpx", "yarn", "corepack", "node", "tsx",
];
/// How the paths of the frameworks' own scripts end.
const ENTRIES: [&str; 6] = [
    "/.bin/mocha",
    "/bin/mocha.js",
    "/.bin/jest",
    "/bin/jest.js",
    "/.bin/vitest",
    "/vitest.mjs",
];
/// A script that runs one of the frameworks holds one of these.
const SIGNS_OF_TESTS: [&str; 5] = ["jest", "vitest", "mocha", "--test", "react-scripts test"];

const CAPABILITIES: Capabilities = Capabilities {
    trials: true,
    values: false,
    capacity: Capacity::REWRITTEN,
};

pub struct Node;

impl Kind for Node {
    fn usual_command(&self) -> &'static str {
        "npm test"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        static ALL: [&dyn Language; 3] = [&JAVASCRIPT, &TYPESCRIPT, &TSX];
        &ALL
    }

    fn frameworks(&self) -> &'static [Framework] {
        &[
            Framework {
                name: "Jest",
                oldest: "22",
            },
            Framework {
                name: "Vitest",
                oldest: "1.0",
            },
            Framework {
                name: "Mocha",
                oldest: "8",
            },
            Framework {
                name: "node --test",
                oldest: "20",
            },
        ]
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn recognizes(&self, words: &[String]) -> bool {
        let is_framework =
            |at: usize| matches!(program_of(&words[at..]), "jest" | "vitest" | "mocha");
        // Only variables and programs that set them may come before the framework.
        let is_prefix = |word: &&String| word.contains('=') || word.ends_with("env");
        let start = words.iter().take_while(is_prefix).count();
        STARTERS.contains(&program_of(&words[start..])) || is_framework(start)
    }

    /// A script of another name may publish. If it runs tests, their framework is seen as it starts.
    fn is_only_testing(&self, words: &[String]) -> bool {
        let mut operands = words.iter().skip(1).filter(|word| !word.starts_with('-'));
        match program_of(words) {
            "npm" | "pnpm" | "yarn" => {
                let script = operands.find(|word| *word != "run");
                script.is_some_and(|script| script == "t" || script.starts_with("test"))
            }
            "node" | "tsx" => {
                let is_framework = |entry: &String| ENTRIES.iter().any(|own| entry.ends_with(own));
                words.iter().any(|word| word == "--test") || operands.any(is_framework)
            }
            "jest" | "vitest" | "mocha" => true,
            _ => false,
        }
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let manifest = manifest_in(folder)?;
        let scripts = manifest["scripts"].as_object()?;
        let runs_tests = |script: &str| SIGNS_OF_TESTS.iter().any(|sign| script.contains(sign));
        if !scripts.contains_key("test")
            || !scripts.values().filter_map(Value::as_str).any(runs_tests)
        {
            return None;
        }
        // Without `node_modules`, only Yarn can find the packages.
        let has_plug_and_play = folder
            .ancestors()
            .any(|above| above.join(".pnp.cjs").exists());
        Some(words(if has_plug_and_play {
            "yarn test"
        } else {
            self.usual_command()
        }))
    }

    /// A package of a workspace may be tested together with its siblings' code.
    fn root(&self, _words: &[String], folder: &Path, _cancel: &Cancel) -> Result<PathBuf> {
        let is_workspace = |above: &&Path| {
            above.join("pnpm-workspace.yaml").exists()
                || manifest_in(above).is_some_and(|manifest| !manifest["workspaces"].is_null())
        };
        let is_package = |above: &&Path| above.join("package.json").exists();
        let workspace = folder.ancestors().find(is_workspace);
        let package = folder.ancestors().find(is_package);
        Ok(workspace.or(package).unwrap_or(folder).to_owned())
    }

    fn backend(&self, _invocation: &Invocation) -> Result<Box<dyn Backend>> {
        Ok(Box::new(NodeBackend::default()))
    }
}

fn manifest_in(folder: &Path) -> Option<Value> {
    let text = std::fs::read_to_string(folder.join("package.json")).ok()?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_known_by_its_program_and_not_by_its_arguments() {
        for line in [
            "pnpm -r test",
            "node_modules/.bin/jest",
            "cross-env TZ=UTC vitest run",
        ] {
            assert!(Node.recognizes(&words(line)), "{line}");
        }
        for line in ["cargo test jest", "pytest -k node", "env A=1"] {
            assert!(!Node.recognizes(&words(line)), "{line}");
        }
    }
}
