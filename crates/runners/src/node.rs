//! Vitest, Jest and `node --test`. Each file of tests imports its framework's hooks before anything else.

mod command;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result, Runner, Version};
use faultloc_core::{FileId, Program, Verdict};
use faultloc_exec::Finished;
use faultloc_instrument::braces::Spelling;
use faultloc_syntax::Language;
use faultloc_syntax::languages::javascript::{JAVASCRIPT, TSX, TYPESCRIPT};

use self::command::{Framework, TestCommand};
use crate::invocation::{program_of, words};
use crate::staged::launch::Job;
use crate::staged::log::Record;
use crate::staged::stage::Stage;
use crate::staged::{Audience, Staged, Toolchain};
use crate::{Invocation, Kind};

const PROBES: &str = "faultloc-probe";
const FILES: [(&str, &str); 4] = [
    ("probe.cjs", include_str!("../probes/node/probe.cjs")),
    ("jest.cjs", include_str!("../probes/node/jest.cjs")),
    ("node.cjs", include_str!("../probes/node/node.cjs")),
    ("vitest.mjs", include_str!("../probes/node/vitest.mjs")),
];
/// Probes hide from TypeScript what a test says of a type.
const UNCHECKED: &str = "// @ts-nocheck\n";

pub struct Node;

struct Tools {
    words: Vec<String>,
    command: TestCommand,
    root: PathBuf,
    sites: std::sync::atomic::AtomicUsize,
}

impl Kind for Node {
    fn usual_command(&self) -> &'static str {
        "npm test"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        static ALL: [&dyn Language; 3] = [&JAVASCRIPT, &TYPESCRIPT, &TSX];
        &ALL
    }

    fn recognizes(&self, words: &[String]) -> bool {
        matches!(program_of(words), "npm" | "pnpm" | "yarn") || TestCommand::direct(words).is_some()
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let words = words(self.usual_command());
        folder
            .join("package.json")
            .exists()
            .then_some(words)
            .filter(|words| TestCommand::of(words, folder).is_some())
    }

    /// A package of a workspace has its dependencies at the workspace's root.
    fn root(&self, _words: &[String], folder: &Path) -> Result<PathBuf> {
        let packages = || {
            folder
                .ancestors()
                .filter(|above| above.join("package.json").exists())
        };
        let is_workspace = |above: &&Path| {
            above.join("pnpm-workspace.yaml").exists()
                || std::fs::read_to_string(above.join("package.json"))
                    .is_ok_and(|it| it.contains("\"workspaces\""))
        };
        Ok(packages()
            .find(is_workspace)
            .or(packages().next())
            .unwrap_or(folder)
            .to_owned())
    }

    fn runner(&self, invocation: Invocation) -> Result<Box<dyn Runner>> {
        let command = TestCommand::of(&invocation.words, &invocation.folder).ok_or_else(|| {
            let advice = "Give that tool's own command after `--`, or use `faultloc run --each`";
            Error::CannotRun(format!(
                "`{}` runs none of Vitest, Jest and `node --test`. {advice}",
                invocation.words.join(" ")
            ))
        })?;
        Staged::runner(
            Tools {
                words: invocation.words.clone(),
                command,
                root: invocation.root.clone(),
                sites: 0.into(),
            },
            &invocation,
        )
    }
}

impl Tools {
    fn is_module(&self, path: &str, text: &str) -> bool {
        let package = self
            .root
            .join(path)
            .ancestors()
            .find_map(|folder| std::fs::read_to_string(folder.join("package.json")).ok());
        let is_declared = package
            .and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok())
            .is_some_and(|it| it["type"] == "module");
        self.command.framework == Framework::Vitest
            || path.ends_with(".mjs")
            || text.lines().any(|line| line.starts_with("import "))
            || (is_declared && !path.ends_with(".cjs"))
    }
}

impl Toolchain for Tools {
    fn name(&self) -> &'static str {
        self.command.framework.name()
    }

    fn spelling(&self, program: &Program, file: FileId) -> Option<Spelling> {
        let path = &program.file(file).path;
        let condition = [
            "(globalThis.__fl?.C ?? ((_, it) => it))($, !!(".to_owned(),
            "))".to_owned(),
        ];
        let opening = if path.ends_with("ts") || path.ends_with("tsx") {
            UNCHECKED
        } else {
            ""
        }
        .to_owned();
        let (hit, chosen) = (
            "globalThis.__fl?.H($)".to_owned(),
            "globalThis.__fl?.M($)".to_owned(),
        );
        (!path.contains(".config.") && !path.ends_with(".d.ts")).then_some(Spelling {
            hit,
            chosen,
            condition,
            opening,
            closing: String::new(),
        })
    }

    /// No line is added to a test, so that its frames and its inline snapshots stay where they are.
    fn equip(&self, program: &Program, sites: usize, texts: &mut Version) {
        self.sites
            .store(sites, std::sync::atomic::Ordering::Relaxed);
        texts.extend(FILES.map(|(name, text)| (format!("{PROBES}/{name}"), Some(text.into()))));
        for (path, text) in program
            .files
            .iter()
            .filter(|file| file.is_test)
            .filter_map(|file| Some((&file.path, file.text.as_ref()?)))
        {
            let has_tests = ["test", "it", "describe"].iter().any(|name| {
                text.contains(&format!("{name}(")) || text.contains(&format!("{name}.each"))
            });
            let hooks = format!(
                "./{}{PROBES}/{}",
                "../".repeat(path.matches('/').count()),
                self.command.framework.hooks()
            );
            let import = if self.is_module(path, text) {
                format!("import \"{hooks}\"; ")
            } else {
                format!("require(\"{hooks}\"); ")
            };
            // Jest reads its settings from a comment that must come first, and a directive must come before any code.
            let source = faultloc_syntax::Source::parse(
                faultloc_syntax::languages::of(path).unwrap_or(&JAVASCRIPT),
                text,
            );
            let is_code = |node: &faultloc_syntax::Node| {
                node.kind() != "hash_bang_line" && !source.text_of(*node).starts_with(['"', '\''])
            };
            if let Some(first) = faultloc_syntax::children(source.root())
                .into_iter()
                .find(is_code)
                .filter(|_| has_tests)
            {
                let (before, after) = text.split_at(first.start_byte());
                let end = format!("\n;Reflect.get(globalThis, \"__fl\")?.loaded({path:?});\n");
                texts.insert(
                    path.clone(),
                    Some([before, &import, after, &end].concat().into()),
                );
            }
        }
    }

    fn build(&mut self, _stage: &Stage, _audience: Audience) -> Result<()> {
        Ok(())
    }

    fn jobs(&self, stage: &Stage, audience: Audience) -> Result<Vec<Job>> {
        let words = match audience {
            Audience::All => self.words.clone(),
            Audience::Some(tests) | Audience::Added(tests, _) => {
                let files = BTreeSet::from_iter(
                    tests.iter().filter_map(|it| it.test.id.split("::").next()),
                );
                self.command
                    .for_files(stage, files.iter().map(|file| stage.root.join(file)))
            }
        };
        let first = stage.command(&words);
        let (program, arguments) = (
            first.get_program().to_owned(),
            Vec::from_iter(first.get_args().map(ToOwned::to_owned)),
        );
        let options = format!(
            "{} --require {:?}",
            std::env::var("NODE_OPTIONS").unwrap_or_default(),
            stage.root.join(PROBES).join(FILES[0].0)
        );
        let bins = stage
            .folder
            .ancestors()
            .take_while(|it| it.starts_with(&stage.root))
            .map(|it| it.join("node_modules/.bin"));
        let path = std::env::join_paths(bins.chain(std::env::split_paths(
            &std::env::var_os("PATH").unwrap_or_default(),
        )));
        let (path, folder, root) = (
            path.unwrap_or_default(),
            stage.folder.clone(),
            stage.root.clone(),
        );
        let sites = self
            .sites
            .load(std::sync::atomic::Ordering::Relaxed)
            .to_string();
        Ok(vec![Job::new(move || {
            let mut command = std::process::Command::new(&program);
            command
                .args(&arguments)
                .current_dir(&folder)
                .env("PWD", &folder)
                .env("PATH", &path)
                .env("NODE_OPTIONS", &options);
            command
                .env("FAULTLOC_ROOT", &root)
                .env("FAULTLOC_SITES", &sites)
                .env("npm_config_update_notifier", "false");
            command
        })])
    }

    fn interpret(
        &self,
        _stage: &Stage,
        _job: &Job,
        finished: &Finished,
        records: &mut Vec<Record>,
    ) -> Result<()> {
        // Files run side by side, in any order.
        records.sort_by(|a, b| {
            a.test
                .id
                .split("::")
                .next()
                .cmp(&b.test.id.split("::").next())
        });
        let output = format!("{}{}", finished.stdout, finished.stderr);
        if self.command.framework == Framework::Node {
            // Its hooks don't run for a test that is declared skipped.
            let skipped = output.lines().filter_map(|line| {
                Some(
                    line.trim()
                        .strip_prefix("ok ")?
                        .split_once(" - ")?
                        .1
                        .split_once(" # SKIP")?
                        .0,
                )
            });
            let unseen = Vec::from_iter(
                skipped.filter(|name| !records.iter().any(|it| it.test.id.ends_with(name))),
            );
            records.extend(
                unseen
                    .into_iter()
                    .map(|name| Record::new(name.to_owned(), Verdict::Skipped, "")),
            );
        }
        if !finished.status.success()
            && records
                .iter()
                .all(|it| it.is_file && it.test.covered.is_empty())
        {
            let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty()));
            return Err(Error::CannotRun(format!(
                "no test could be loaded:\n{}",
                lines[..lines.len().min(30)].join("\n")
            )));
        }
        Ok(())
    }

    fn runs_top_level(&self) -> bool {
        true
    }

    fn start_cost(&self) -> u64 {
        if self.command.framework == Framework::Node {
            4
        } else {
            25
        }
    }

    fn screens(&self) -> bool {
        self.command.framework != Framework::Node
    }
}
