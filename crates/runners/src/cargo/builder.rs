//! Builds the tests with the user's command, in our own target folder.
//!
//! Builds from the mirror and plain builds share the dependencies there. They keep the workspace's own crates apart,
//! since cargo names those after the workspace wrapper, and only a build from the mirror has ours.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Cache, Scratch, symlink};
use faultloc_harness::{
    BuildRequest, CommandLine, Invocation, Output, Policy, Purpose, Selection, Workspace,
};
use fs_err as fs;

use super::command::CargoCommand;
use super::configuration::{Configuration, runner_variable};
use super::failure::Paths;
use super::mirror::{Mirror, Text, write_if_changed};
use super::probe::Compiler;
use super::project::{Project, split_id};
use super::seed::{Unit, seed};
use super::settings::{CacheFolder, Call, ERRORS_FILE, NOTES, SETTINGS, Settings, UsersTools};
use super::{diagnostics, shims};

/// From this release on, rustdoc has `--test-runtool`.
const MINOR_VERSION_WITH_RUNTOOL: u32 = 88;
pub const WORKSPACE_WRAPPER: &str = "RUSTC_WORKSPACE_WRAPPER";

pub struct Builder {
    pub command: CargoCommand,
    pub invocation: Invocation,
    project: Project,
    mirror: Mirror,
    /// For a build of the user's own tree. Other builds change a few.
    settings: Settings,
    /// Whether no earlier run has used the cache. A user who comes back is likely to come again, and CI never does.
    is_new: bool,
    scratch: Scratch,
    _cache: Cache,
}

/// What is to be built.
#[derive(Clone)]
pub struct Order {
    pub purpose: Purpose,
    pub is_measured: bool,
    /// The groups whose tests will run. Without them, all that the user's command builds.
    groups: Option<BTreeSet<String>>,
    /// Where the tests will find the project's root.
    tests_root: PathBuf,
    version: Option<OtherVersion>,
    /// It confines the build of changed code, which may run in a build script or a macro.
    pub policy: Policy,
    /// Where cargo runs unless it must see another version.
    users_tree: Arc<Workspace>,
}

/// A version whose manifests and resources cargo must see.
#[derive(Clone)]
struct OtherVersion {
    workspace: Arc<Workspace>,
    hash: u64,
}

/// What a build has made.
pub struct Compiled {
    pub order: Order,
    pub settings: Settings,
    /// The user's whole command, with our shims.
    pub command: CommandLine,
    /// One for each group, in the order that the command would run them.
    pub calls: Vec<Call>,
}

impl Builder {
    pub fn new(command: CargoCommand, invocation: &Invocation) -> Result<Self> {
        let (folder, cancel) = (&invocation.folder, &invocation.cancel);
        let configuration = Configuration::read(folder, &command.settings);
        let rustc = match configuration.program("rustc") {
            Some(program) => vec![program],
            None => command.toolchain_program("rustc"),
        };
        let (project, compiler) = rayon::join(
            || Project::read(&command, folder, cancel),
            || Compiler::new(CommandLine::new(rustc, folder), cancel),
        );
        let (project, compiler) = (project?, compiler?);
        let key = format!("{}{}", project.root.display(), compiler.probe_identity());
        let cache = Cache::open("cargo", key.as_bytes())?;
        let cache_folder = CacheFolder(cache.path().to_owned());
        let mirror = Mirror::new(cache.path().join("mirror"), &project.root);
        let minor_version = compiler.minor_version();
        let settings = Settings {
            tool: command.tool,
            paths: Paths {
                root: project.root.clone(),
                mirror: mirror.root(),
            },
            host: compiler.host().to_owned(),
            users: users_tools(&command, &configuration, &compiler, invocation)?,
            targets: project.targets.clone(),
            jobs: invocation.jobs,
            has_runtool: minor_version.is_none_or(|minor| minor >= MINOR_VERSION_WITH_RUNTOOL),
            cargos_root: project.root.clone(),
            tests_root: project.root.clone(),
            is_other_version: false,
            is_incremental: true,
            cache: cache_folder,
        };
        let builder = Self {
            command,
            invocation: invocation.clone(),
            project,
            mirror,
            is_new: !settings.cache.target().exists(),
            settings,
            scratch: Scratch::new()?,
            _cache: cache,
        };
        builder.prepare_cache(&compiler)?;
        Ok(builder)
    }

    fn prepare_cache(&self, compiler: &Compiler) -> Result<()> {
        let cache = &self.settings.cache;
        // Cargo keeps the compiler's answers only in a folder that is there.
        fs::create_dir_all(cache.target())?;
        fs::create_dir_all(cache.shims())?;
        for name in shims::NAMES {
            let _ = fs::remove_file(cache.shim(name));
            symlink(std::env::current_exe()?, cache.shim(name))?;
        }
        let provide_probes = || {
            let cancel = &self.invocation.cancel;
            let mut targets = self.settings.users.runners.keys();
            targets.try_for_each(|own| compiler.provide_probe(own, &cache.probe(own), cancel))
        };
        let is_dependency = |unit: &Unit| !self.project.members.contains(&unit.package);
        let (provided, ()) = rayon::join(provide_probes, || self.seed(&is_dependency));
        provided
    }

    fn seed(&self, is_wanted: &dyn Fn(&Unit) -> bool) {
        let profile = self.command.profile_folder();
        let targets = self.settings.users.runners.keys().map(String::as_str);
        for target in [""].into_iter().chain(targets) {
            let inside = Path::new(target).join(&profile);
            let ours = self.settings.cache.target().join(&inside);
            if let Err(error) = seed(&self.project.builds.join(inside), &ours, is_wanted) {
                tracing::debug!("Cargo must build what could not be copied: {error}");
            }
        }
    }

    /// `workspace` is where the tests will run.
    pub fn build(&self, request: &BuildRequest, workspace: &Arc<Workspace>) -> Result<Compiled> {
        if request.purpose != Purpose::Plain {
            self.mirror.update(&texts(request))?;
        }
        let groups = match request.selection {
            Selection::All | Selection::Named(_) | Selection::Near(_) => None,
            Selection::Tests(tests) | Selection::Added { hosts: tests, .. } => {
                let groups = tests.iter().map(|test| split_id(&test.id).0.to_owned());
                Some(groups.collect())
            }
        };
        // In a copy, cargo would not find a dependency outside the repository, so it goes there only if it must.
        let has_other_files = request.version.keys().any(|path| !path.ends_with(".rs"));
        let is_seen_by_cargo =
            request.purpose == Purpose::Version && (has_other_files || !workspace.is_moved());
        let version = is_seen_by_cargo.then(|| OtherVersion {
            workspace: workspace.clone(),
            hash: hash_of(request.version),
        });
        self.compile(Order {
            purpose: request.purpose,
            is_measured: request.is_measured,
            groups,
            tests_root: workspace.path(&self.project.root),
            version,
            policy: request.policy.clone(),
            users_tree: request.workspaces.in_place(),
        })
    }

    /// Probes break lints, so the mirror is compiled without any. This finds the errors that the user would get.
    pub fn check_without_probes(&self, order: &Order) -> Result<()> {
        let plain = Order {
            purpose: Purpose::Plain,
            ..order.clone()
        };
        match self.compile(plain) {
            Err(Error::Rejected(text, _)) => Err(Error::CannotRun(text)),
            Err(error) => Err(error),
            // Nothing is compiled, but cargo puts the probed programs back where tests look for them.
            Ok(_) => self.compile(order.clone()).map(drop),
        }
    }

    fn compile(&self, order: Order) -> Result<Compiled> {
        let settings = self.write_settings(&order)?;
        self.choose_compilers_answers(order.purpose)?;
        if order.purpose == Purpose::Plain {
            self.seed(&|unit| self.is_needed_member(unit, &order));
        }
        let (folder, cancel) = (&self.invocation.folder, &self.invocation.cancel);
        let notes = Scratch::new()?;
        let tool_config = notes.path().join("nextest.toml");
        let store = serde_json::Value::from(notes.path().to_string_lossy());
        fs::write(&tool_config, format!("store.dir = {store}\n"))?;
        let command = match order.version {
            Some(_) => self.command.unlocked(),
            None => self.command.clone(),
        };
        let own_folders = [settings.cache.0.clone(), notes.path().to_owned()];
        let policy = order.policy.allowing(own_folders);
        for targets in self.rounds(&order) {
            let cargo = command.build(folder, targets.as_deref(), &tool_config);
            let cargo = self.with_shims(cargo, &order);
            let cargo = cargo.env(NOTES, notes.path().to_string_lossy());
            let output = match &order.version {
                Some(OtherVersion { workspace, .. }) => {
                    cargo.inside(workspace).run_in(workspace, &policy, cancel)?
                }
                None => cargo.run_in(&order.users_tree, &policy, cancel)?,
            };
            if !self.command.has_built(output.status) {
                let errors = fs::read_to_string(notes.path().join(ERRORS_FILE)).unwrap_or_default();
                let paths = &settings.paths;
                return Err(diagnostics::rejection(&errors, &output.stderr, paths));
            }
        }
        Ok(Compiled {
            command: self.with_shims(self.command.test(folder, None), &order),
            calls: Call::noted(notes.path()),
            order,
            settings,
        })
    }

    /// Cargo forgets what it has asked the compiler whenever the wrappers change, so each set of them has its own file.
    fn choose_compilers_answers(&self, purpose: Purpose) -> Result<()> {
        let own = match purpose {
            Purpose::Plain => "plain-answers.json",
            _ => "mirror-answers.json",
        };
        let link = self.settings.cache.target().join(".rustc_info.json");
        let _ = fs::remove_file(&link);
        Ok(symlink(own, link)?)
    }

    /// The user has most likely just built the failing tests, which makes a plain build free.
    fn is_needed_member(&self, unit: &Unit, order: &Order) -> bool {
        let is_needed = |group: &String| {
            let mut targets = self.project.targets.iter();
            targets.any(|target| target.group == *group && unit.is_called(&target.name))
        };
        let groups = order.groups.as_ref().filter(|_| unit.is_test());
        self.project.members.contains(&unit.package)
            && groups.is_none_or(|groups| groups.iter().any(is_needed))
    }

    fn write_settings(&self, order: &Order) -> Result<Settings> {
        let mut settings = self.settings.clone();
        let is_last_of_its_kind = self.invocation.builds_once || order.purpose == Purpose::Plain;
        settings.is_incremental = !(self.is_new && is_last_of_its_kind);
        settings.tests_root = order.tests_root.clone();
        let mut version_stamp = String::new();
        if let Some(version) = &order.version {
            settings.cargos_root = version.workspace.path(&self.project.root);
            settings.is_other_version = true;
            version_stamp = version.hash.to_string();
        }
        write_if_changed(&settings.cache.version_stamp(), version_stamp.as_bytes())?;
        if order.purpose != Purpose::Plain {
            let place = order.tests_root.as_os_str().as_encoded_bytes();
            write_if_changed(&settings.cache.place_stamp(), place)?;
        }
        let text = serde_json::to_vec(&settings).map_err(std::io::Error::from)?;
        fs::write(self.settings_file(), text)?;
        Ok(settings)
    }

    fn settings_file(&self) -> PathBuf {
        self.scratch.path().join("settings.json")
    }

    /// The targets of each call of cargo, which takes `--doc` only by itself. Without any, they are the user's.
    fn rounds(&self, order: &Order) -> Vec<Option<Vec<String>>> {
        let Some(groups) = &order.groups else {
            return vec![None];
        };
        let selectors = groups.iter().map(|group| self.project.selector(group));
        let Some(selectors) = selectors.collect::<Option<BTreeSet<&str>>>() else {
            return vec![None];
        };
        let selectors = selectors.into_iter().map(str::to_owned);
        let (doctests, binaries): (Vec<_>, Vec<_>) = selectors.partition(|own| own == "--doc");
        let rounds = [binaries, doctests].into_iter();
        rounds.filter(|round| !round.is_empty()).map(Some).collect()
    }

    fn with_shims(&self, cargo: CommandLine, order: &Order) -> CommandLine {
        let cache = &self.settings.cache;
        let target = cache.target().to_string_lossy().into_owned();
        let mut cargo = cargo
            .env(SETTINGS, self.settings_file().to_string_lossy())
            .env("CARGO_TARGET_DIR", &target)
            .env("CARGO_BUILD_BUILD_DIR", &target)
            .env("RUSTC_WRAPPER", cache.shim(shims::RUSTC))
            .env("RUSTDOC", cache.shim(shims::RUSTDOC));
        if order.purpose != Purpose::Plain {
            cargo = cargo.env(WORKSPACE_WRAPPER, cache.shim(shims::MIRROR));
        }
        let mut runner = cache.shim(shims::RUNNER);
        if runner.contains(char::is_whitespace) {
            // Cargo would split the runner's path into words.
            let search = cargo.variable("PATH").unwrap_or_default();
            cargo = cargo.env("PATH", format!("{}:{search}", cache.shims().display()));
            runner = shims::RUNNER.to_owned();
        }
        for target in self.settings.users.runners.keys() {
            cargo = cargo.env(&runner_variable(target), &runner);
        }
        cargo
    }

    /// Runs a later step of a build in the user's tree. If the build is confined, it may also write to `folder`.
    pub fn run_step(&self, step: &CommandLine, order: &Order, folder: &Path) -> Result<Output> {
        let own_folders = [self.settings.cache.0.clone(), folder.to_owned()];
        let policy = order.policy.allowing(own_folders);
        step.run_in(&order.users_tree, &policy, &self.invocation.cancel)
    }

    /// A new folder, which lasts as long as this does.
    pub fn new_folder(&self) -> Result<PathBuf> {
        Ok(tempfile::tempdir_in(self.scratch.path())?.keep())
    }
}

fn users_tools(
    command: &CargoCommand,
    configuration: &Configuration,
    compiler: &Compiler,
    invocation: &Invocation,
) -> Result<UsersTools> {
    let mut targets = command.values("--target");
    if targets.is_empty() {
        targets = configuration.targets();
    }
    targets.retain(|target| target != "host-tuple");
    targets.push(compiler.host().to_owned());

    let mut runners = BTreeMap::new();
    let mut names = vec!["RUSTDOC".to_owned()];
    for target in targets {
        let cfgs = || {
            let flags = std::env::var("RUSTFLAGS").unwrap_or_default();
            let question = compiler.command.clone().args(flags.split_whitespace());
            let question = question.args(["--print=cfg", "--target", &target]);
            let answer = question.ask("cannot ask about the target", &invocation.cancel)?;
            Ok(answer.lines().flat_map(str::parse).collect())
        };
        let runner = configuration.runner(&target, cfgs)?;
        names.push(runner_variable(&target));
        runners.insert(target, runner);
    }
    let with_value = |name: String| {
        let value = std::env::var(&name).ok();
        (name, value)
    };
    // A test of another faultloc's may have started this one, and its shims would lead back to ours.
    let program = |name| {
        configuration
            .program(name)
            .filter(|own| !shims::is_shim(own))
    };
    Ok(UsersTools {
        wrapper: program("rustc-wrapper"),
        workspace_wrapper: program("rustc-workspace-wrapper"),
        rustdoc: program("rustdoc"),
        runners,
        variables: names.into_iter().map(with_value).collect(),
    })
}

/// Every source file is real in the mirror, so that a `#[path]` in one leads to another there.
fn texts<'a>(request: &BuildRequest<'a>) -> Vec<Text<'a>> {
    let mut texts = Vec::new();
    for file in &request.program.files {
        // Text that was not UTF-8 is no longer the file's own.
        if let Some(text) = file.text.as_ref().filter(|text| !text.contains('\u{fffd}')) {
            texts.push((file.path.as_str(), Some(text.as_bytes())));
        }
    }
    for (path, content) in request.version.iter().chain(request.probed) {
        texts.push((path.as_str(), content.as_deref()));
    }
    texts
}

fn hash_of(value: &impl std::hash::Hash) -> u64 {
    use std::hash::BuildHasher;
    xxhash_rust::xxh3::Xxh3DefaultBuilder::new().hash_one(value)
}
