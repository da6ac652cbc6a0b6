//! The probe's files, and the variables through which it reaches a command's processes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use faultloc_core::runner::Result;
use faultloc_exec::write_script;
use faultloc_harness::{BuildRequest, CommandLine, Launch, Purpose, Workspace};
use faultloc_sandbox::replace_path;
use fs_err as fs;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

macro_rules! probe_files {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../probes/node/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = probe_files![
    "built.cjs",
    "children.cjs",
    "failures.cjs",
    "frameworks/jest.cjs",
    "frameworks/jest_circus.cjs",
    "frameworks/jest_jasmine.cjs",
    "frameworks/mocha.cjs",
    "frameworks/mocha_runner.cjs",
    "frameworks/node_test.cjs",
    "frameworks/vitest.cjs",
    "frameworks/vitest_cache.cjs",
    "frameworks/vitest_reporter.mjs",
    "frameworks/vitest_runner.mjs",
    "frameworks/vitest_worker.cjs",
    "hooks.cjs",
    "job.cjs",
    "preload.cjs",
    "rebuild.cjs",
    "recorder.cjs",
    "scopes.cjs",
    "session.cjs",
    "sources.cjs",
    "steps.cjs",
    "variables.cjs",
];

/// The probe in the session's scratch folder.
pub struct Probe {
    /// What `NODE_OPTIONS` must hold.
    option: String,
    /// Holds a `node` that puts the option back where a script has set `NODE_OPTIONS` to something else.
    stand_ins: PathBuf,
    /// Holds files that are named by their contents, so that each build writes only what is new.
    store: PathBuf,
}

/// The probe as it serves one build.
pub struct Attachment {
    option: String,
    stand_ins: PathBuf,
    /// The file of its [`Description`].
    description: PathBuf,
    /// The project's root in the build's workspace.
    root: PathBuf,
    /// A folder that all of the session's jobs may write to.
    cache: PathBuf,
}

/// What `job.cjs` reads of a build.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Description<'a> {
    root: &'a Path,
    cache: &'a Path,
    confining: Vec<String>,
    keeps_checks: bool,
    files: BTreeMap<&'a str, Texts>,
}

#[derive(Serialize)]
struct Texts {
    original: PathBuf,
    probed: PathBuf,
}

impl Probe {
    pub fn install(request: &BuildRequest) -> Result<Self> {
        // Node names a module by its real path.
        let scratch = fs::canonicalize(request.scratch)?;
        let preload = scratch.join("probe/preload.cjs");
        let probe = Self {
            option: format!("--require {}", serde_json::json!(preload)),
            stand_ins: scratch.join("bin"),
            store: scratch.join("store"),
        };
        for folder in ["probe/frameworks", "bin", "store"] {
            fs::create_dir_all(scratch.join(folder))?;
        }
        for (name, text) in FILES {
            fs::write(scratch.join("probe").join(name), text)?;
        }
        write_script(&probe.stand_ins.join("node"), &probe.stand_in())?;
        Ok(probe)
    }

    /// It takes itself off the path, since the next `node` may be a version manager's, which searches again.
    fn stand_in(&self) -> String {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let option = quoted(&self.option);
        let own = quoted(&format!("{}:", self.stand_ins.display()));
        format!(
            r#"option={option} own={own}
case $NODE_OPTIONS in *"$option"*) ;; *) export NODE_OPTIONS="$option $NODE_OPTIONS" ;; esac
case $PATH in *"$own"*) PATH=${{PATH%%"$own"*}}${{PATH#*"$own"}} ;; esac
exec node "$@""#
        )
    }

    pub fn attach(&self, request: &BuildRequest, workspace: &Workspace) -> Result<Attachment> {
        let root = workspace.path(&request.invocation.root);
        let mut files = BTreeMap::new();
        for (path, probed) in request.probed {
            let original = workspace.read(&request.invocation.root.join(path));
            if let (Some(original), Some(probed)) = (original, probed) {
                let texts = Texts {
                    original: self.keep(&original)?,
                    probed: self.keep(probed)?,
                };
                files.insert(path.as_str(), texts);
            }
        }
        let cache = request.jobs_folder.join("node-cache");
        let description = Description {
            root: &root,
            cache: &cache,
            confining: request.words_that_confine(workspace)?,
            keeps_checks: request.purpose == Purpose::Plain,
            files,
        };
        let description = serde_json::to_vec(&description).map_err(std::io::Error::from)?;
        Ok(Attachment {
            option: self.option.clone(),
            stand_ins: self.stand_ins.clone(),
            description: self.keep(&description)?,
            root,
            cache,
        })
    }

    fn keep(&self, content: &[u8]) -> Result<PathBuf> {
        let path = self.store.join(format!("{:032x}", xxh3_128(content)));
        if !path.exists() {
            fs::write(&path, content)?;
        }
        Ok(path)
    }
}

impl Attachment {
    /// The user's command, with the workspace's paths already, and the probe in its environment.
    pub fn to_command(&self, command: CommandLine) -> CommandLine {
        let options = command.variable("NODE_OPTIONS").unwrap_or_default();
        let mut path = self.stand_ins.display().to_string();
        path.extend(command.variable("PATH").map(|own| format!(":{own}")));
        // So a bare `jest` is found, as it would be in a script.
        for above in command.folder.ancestors() {
            if above.starts_with(&self.root) {
                path += &format!(":{}", above.join("node_modules/.bin").display());
            }
        }
        self.with_description(command)
            .env("NODE_OPTIONS", format!("{} {options}", self.option))
            .env("PATH", path)
            .env("npm_config_update_notifier", "false")
            // The cache of `@babel/register` goes by a file's time, and would mix the two texts up.
            .env("BABEL_DISABLE_CACHE", "1")
    }

    /// The command that starts a recorded process again, in this build.
    pub fn to_launch(&self, launch: &Launch) -> CommandLine {
        let mut command = launch.command.clone();
        let recorded = launch.details.get("root").map_or(&*self.root, Path::new);
        if recorded != self.root {
            let moved = |text: &str| replace_path(text, recorded, &self.root);
            command.folder = moved(&command.folder.to_string_lossy()).into();
            let values = command.variables.values_mut().flatten();
            for text in command.words.iter_mut().chain(values) {
                *text = moved(text);
            }
        }
        // From Node 22 on, this spares each start the compiling of the framework's own code.
        let compiled = self.cache.join("compiled");
        self.with_description(command)
            .env("NODE_COMPILE_CACHE", compiled.to_string_lossy())
            .env_remove("FAULTLOC_NODE_STEPS")
    }

    fn with_description(&self, command: CommandLine) -> CommandLine {
        command.env("FAULTLOC_NODE_BUILD", self.description.to_string_lossy())
    }
}
