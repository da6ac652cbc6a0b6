//! Builds what the wanted tests need, with probes or without.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faultloc_core::runner::{Capabilities, Diagnostic, Error, Result, Version};
use faultloc_core::{FileId, Program, Warning, WarningKind};
use faultloc_exec::Cache;
use faultloc_harness::{
    Backend, Build, BuildRequest, Emitter, Invocation, Output, Policy, Purpose, Selection,
    Workspaces, rejection,
};
use faultloc_sandbox::Files;

use super::cmake::{BuildFolder, BuildTree, Needs, Targets};
use super::ctest::{self, ListedTest};
use super::jobs::{Starter, TestBuild, name_in_ctest};
use super::probes::{self, Listener, Probes};
use super::{CAPABILITIES, HEADERS, compiler, frameworks, is_ctest, place_of_tests, test_code};

const UNITS: [&str; 5] = [".c", ".cc", ".cpp", ".cxx", ".c++"];

pub struct CMakeBackend {
    name: &'static str,
    invocation: Invocation,
    users: Arc<BuildFolder>,
    /// The folder whose tests ctest runs, or the test program, in the user's build folder.
    place: PathBuf,
    probes: Probes,
    /// The tree in the main workspace, once it is configured. `targets` and `tests` are its.
    main: Option<Arc<BuildTree>>,
    targets: Targets,
    tests: Arc<Vec<ListedTest>>,
    listeners: Vec<Listener>,
    /// Whether the main tree was last configured with another version of the project.
    is_reconfigured: bool,
    /// What is wrong with the user's own default target, once that has mattered.
    own_errors: Option<OwnErrors>,
    warnings: Vec<Warning>,
    /// For configuring and listing the tests, in the present build.
    policy: Policy,
    /// For compiling and linking there. A project may have its programs put outside the build folder.
    policy_for_probes: Policy,
    /// Holds the headers, the objects and the links to workspaces.
    cache: Cache,
    /// Holds the build folder, if the user has none.
    _own_folder: Option<Cache>,
}

enum OwnErrors {
    None,
    /// The files that the compiler points at.
    In(BTreeSet<String>),
}

impl CMakeBackend {
    pub fn new(invocation: &Invocation, own_folder: Option<Cache>) -> Result<Self> {
        let place = place_of_tests(&invocation.words, &invocation.folder)?;
        let users = BuildFolder::around(&place)?;
        let cache = Cache::open("cmake", users.path.as_os_str().as_encoded_bytes())?;
        fs_err::create_dir_all(cache.path().join("objects"))?;
        compiler::prune(&cache.path().join("objects"));
        Ok(Self {
            name: frameworks::of_program(&place)
                .map_or(ctest::CTEST.name, |framework| framework.name()),
            invocation: invocation.clone(),
            users: Arc::new(users),
            place,
            probes: Probes::install(cache.path().join("include"))?,
            main: None,
            targets: Targets::default(),
            tests: Arc::default(),
            listeners: Vec::new(),
            is_reconfigured: false,
            own_errors: None,
            warnings: Vec::new(),
            policy: Policy::AS_THE_USER,
            policy_for_probes: Policy::AS_THE_USER,
            cache,
            _own_folder: own_folder,
        })
    }

    fn main_tree(&mut self, workspaces: &Workspaces) -> Result<Arc<BuildTree>> {
        if let Some(tree) = &self.main {
            return Ok(tree.clone());
        }
        let link = self.cache.path().join("main");
        let workspace = workspaces.main()?;
        let tree = BuildTree::open(workspace, &self.users, &link, &self.invocation.cancel)?;
        self.targets = self.configure_anew(&tree)?;
        self.tests = self.list(&tree)?;
        self.listeners = self.choose_listeners();
        Ok(self.main.insert(Arc::new(tree)).clone())
    }

    /// A tree that has never held a probe.
    fn fresh_tree(&self, request: &BuildRequest, needs: &Needs) -> Result<Arc<BuildTree>> {
        let link = self.cache.path().join("plain");
        let workspace = request.workspaces.fresh()?;
        let tree = BuildTree::open(workspace, &self.users, &link, &self.invocation.cancel)?;
        if tree.is_relocated() || !self.targets.is_warm(needs) {
            self.configure_anew(&tree)?;
        }
        Ok(Arc::new(tree))
    }

    fn configure(&self, tree: &BuildTree) -> Result<Targets> {
        tree.configure(
            &compiler::launcher(&self.cache.path().join("objects"))?,
            &self.policy,
        )
    }

    fn configure_anew(&self, tree: &BuildTree) -> Result<Targets> {
        let targets = self.configure(tree)?;
        if tree.is_relocated() {
            // These have the user's paths in them, so they must never run here.
            for target in targets.runnable() {
                tree.workspace.put(&target.artifact, None)?;
            }
        }
        Ok(targets)
    }

    fn choose_listeners(&self) -> Vec<Listener> {
        let root = &self.invocation.root;
        let mut listeners: Vec<Listener> = Vec::new();
        for target in &self.targets.0 {
            let sources = target.sources.iter();
            let sources: Vec<&str> = sources
                .filter_map(|source| source.strip_prefix(root).unwrap_or(source).to_str())
                .filter(|source| !source.starts_with('/') && !source.ends_with(".c"))
                .collect();
            if !listeners
                .iter()
                .any(|listener| sources.contains(&listener.file.as_str()))
            {
                listeners.extend(probes::choose_listener(&sources, root));
            }
        }
        listeners
    }

    fn starter(&self, tree: &BuildTree) -> Starter {
        let place = tree.counterpart(&self.place);
        if is_ctest(&self.invocation.words) {
            return Starter::Ctest(ctest::command(&self.invocation, tree, &place));
        }
        let mut command = tree.move_command(self.invocation.command());
        command.words[0] = tree.seen(&place).to_string_lossy().into_owned();
        Starter::Program(command)
    }

    fn list(&self, tree: &BuildTree) -> Result<Arc<Vec<ListedTest>>> {
        let command = match self.starter(tree) {
            Starter::Ctest(command) => command,
            Starter::Program(command) => {
                let framework = frameworks::of_program(&self.place);
                return Ok(Arc::new(vec![ListedTest::of_program(
                    &command.words,
                    framework,
                )]));
            }
        };
        ctest::install_hook(tree, &tree.counterpart(&self.place))?;
        let mut tests = ctest::list(command, tree, &self.policy, &self.invocation.cancel)?;
        let mut known = HashMap::new();
        for test in &mut tests {
            let Some(program) = test.program_with_cases() else {
                continue;
            };
            test.framework = *known.entry(program).or_insert_with_key(|program| {
                frameworks::of_program(&tree.workspace.find(&tree.original(program))?)
            });
        }
        Ok(Arc::new(tests))
    }

    fn needs(&self, selection: Selection) -> Needs {
        let tests = match selection {
            Selection::Tests(known) => {
                ctest::with_fixtures(&self.tests, &known.iter().map(name_in_ctest).collect())
            }
            _ => self.tests.iter().collect(),
        };
        self.targets
            .needed_by(&Vec::from_iter(tests.iter().map(|test| test.mentions())))
    }

    fn show(&self, tree: &BuildTree, request: &BuildRequest, listeners: &[Listener]) -> Result<()> {
        let root = &self.invocation.root;
        let mut version = request.version.clone();
        version.extend(self.probes.included_in(request.probed));
        self.probes.add_listeners(listeners, &mut version, root);
        let files = version
            .into_iter()
            .map(|(path, content)| (root.join(path), content));
        Ok(tree.workspace.show(&Files::from_iter(files))?)
    }

    /// Shows the request's files in the tree that suits it.
    fn prepare_tree(&mut self, request: &BuildRequest) -> Result<Arc<BuildTree>> {
        let cache = [self.cache.path().to_owned()];
        self.policy = request.policy.allowing(cache.clone());
        self.policy_for_probes = request.policy_for_probes.allowing(cache);
        let main = self.main_tree(request.workspaces)?;
        let needs = self.needs(request.selection);
        let is_single = matches!(request.selection, Selection::Tests(_));
        // Without the user's own binaries, the main tree is the one with least to build.
        let is_warm = !main.is_relocated() && self.targets.is_warm(&needs);
        if request.purpose == Purpose::Plain && (is_warm || !is_single) {
            let tree = self.fresh_tree(request, &needs)?;
            // A case that runs by itself is judged by its exit status, so it needs no listener.
            self.show(
                &tree,
                request,
                if is_single { &[] } else { &self.listeners },
            )?;
            return Ok(tree);
        }
        self.show(&main, request, &self.listeners)?;
        let is_other_project = self.changes_more_than_code(request.version);
        if is_other_project || self.is_reconfigured {
            self.is_reconfigured = true;
            self.targets = self.configure(&main)?;
            self.tests = self.list(&main)?;
            self.is_reconfigured = is_other_project;
        }
        Ok(main)
    }

    fn changes_more_than_code(&self, version: &Version) -> bool {
        version.iter().any(|(path, content)| {
            let is_code = UNITS
                .iter()
                .chain(&HEADERS)
                .any(|ending| path.ends_with(ending));
            !is_code || content.is_none() || !self.invocation.root.join(path).exists()
        })
    }

    fn build_targets(&mut self, tree: &BuildTree, request: &BuildRequest) -> Result<()> {
        let needs = self.needs(request.selection);
        let mut optional = Vec::new();
        if needs.wants_all || self.is_reconfigured {
            let output = self.run_build(tree, &["all"], &needs)?;
            if output.status.success() {
                self.own_errors.get_or_insert(OwnErrors::None);
            } else if matches!(self.own_errors, Some(OwnErrors::None)) {
                return Err(self.rejection(&output, tree));
            }
            optional.push(output);
        }
        let certain = not_built_by(&optional, &needs.certain);
        if !certain.is_empty() {
            let output = self.run_build(tree, &certain, &needs)?;
            if !output.status.success() {
                return Err(self.rejection(&output, tree));
            }
        }
        let mentioned = self.targets.mentioned_by(&needs.certain, tree);
        let mentioned = not_built_by(&optional, &mentioned);
        if !mentioned.is_empty() {
            optional.push(self.run_build(tree, &mentioned, &needs)?);
        }
        for output in optional.iter().filter(|output| !output.status.success()) {
            let error = self.rejection(output, tree);
            self.tolerate_own_errors(error, request, &needs)?;
        }
        Ok(())
    }

    fn run_build(&self, tree: &BuildTree, targets: &[&str], needs: &Needs) -> Result<Output> {
        tree.build(
            targets,
            needs.configuration.as_deref(),
            self.invocation.jobs,
            &self.policy_for_probes,
        )
    }

    /// A target that the tests may not need costs nothing if it is broken without us too.
    fn tolerate_own_errors(
        &mut self,
        error: Error,
        request: &BuildRequest,
        needs: &Needs,
    ) -> Result<()> {
        let Error::Rejected(text, mut errors) = error else {
            return Err(error);
        };
        if request.purpose == Purpose::Plain {
            return Ok(());
        }
        let own = match self.own_errors.take() {
            Some(own) => own,
            None => self.find_own_errors(request, needs)?,
        };
        if let OwnErrors::In(files) = self.own_errors.insert(own) {
            errors.retain(|error| !files.contains(file_of(error)));
            if errors.is_empty() {
                tracing::info!("Going on, although not all targets build. {text}");
                return Ok(());
            }
        }
        Err(Error::Rejected(text, errors))
    }

    fn find_own_errors(&self, request: &BuildRequest, needs: &Needs) -> Result<OwnErrors> {
        let tree = self.fresh_tree(request, needs)?;
        let mentioned = self.targets.mentioned_by(&needs.certain, &tree);
        let mut targets = vec!["all"];
        targets.extend(mentioned.iter().map(String::as_str));
        let output = self.run_build(&tree, &targets, needs)?;
        match self.rejection(&output, &tree) {
            Error::Rejected(_, errors) if !output.status.success() => Ok(OwnErrors::In(
                errors.iter().map(file_of).map(str::to_owned).collect(),
            )),
            _ => Ok(OwnErrors::None),
        }
    }

    fn rejection(&self, output: &Output, tree: &BuildTree) -> Error {
        rejection(&output.text(), &|path: &Path| {
            let users = tree.path.join(tree.original(path));
            let real = users.canonicalize().unwrap_or(users);
            let inside = real.strip_prefix(&self.invocation.root).unwrap_or(path);
            inside.to_string_lossy().into_owned()
        })
    }
}

/// The targets that Make has not reported as built. It takes its time over each one that it is asked for.
fn not_built_by<'a>(builds: &[Output], names: &'a BTreeSet<String>) -> Vec<&'a str> {
    let mut left: BTreeSet<&str> = names.iter().map(String::as_str).collect();
    for line in builds.iter().flat_map(|build| build.stdout.lines()) {
        if let Some((_, name)) = line.split_once("] Built target ") {
            left.remove(name);
        }
    }
    left.into_iter().collect()
}

fn file_of(error: &Diagnostic) -> &str {
    error.places.first().map_or("", |place| &place.file)
}

impl Backend for CMakeBackend {
    fn name(&self) -> &'static str {
        self.name
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn test_files(&mut self, workspaces: &Workspaces) -> Result<Vec<String>> {
        self.main_tree(workspaces)?;
        Ok(test_code::find(
            &self.targets,
            &self.tests,
            &self.invocation.root,
        ))
    }

    fn emitter(&self, _program: &Program, _file: FileId) -> Option<Emitter> {
        Some(probes::emitter())
    }

    fn build(&mut self, request: &BuildRequest) -> Result<Box<dyn Build>> {
        let tree = self.prepare_tree(request)?;
        match self.build_targets(&tree, request) {
            Err(Error::Rejected(why, _))
                if !self.listeners.is_empty() && self.probes.is_listener_named_in(&why) =>
            {
                tracing::info!("Building again, without listeners. {why}");
                let text = "the compiler rejects faultloc's listener, so each test program counts as one test";
                self.warnings
                    .push(Warning::new(WarningKind::ProbeInterference, text));
                self.listeners.clear();
                return self.build(request);
            }
            other => other?,
        }
        let mut tests = self.tests.clone();
        if !matches!(request.selection, Selection::Tests(_)) {
            // Building a program may have discovered its tests.
            tests = self.list(&tree)?;
            self.tests = tests.clone();
        } else if is_ctest(&self.invocation.words) {
            ctest::install_hook(&tree, &tree.counterpart(&self.place))?;
        }
        let mut build = TestBuild::new(self.starter(&tree), tree, tests, request);
        build.is_sanitized = self.targets.0.iter().any(|target| target.is_sanitized);
        build.table_of_files = request.scratch.join(probes::TABLE_FILE);
        fs_err::write(
            &build.table_of_files,
            probes::table_of_files(request.program),
        )?;
        build.probe_folder = self.probes.folder.clone();
        build.warnings = self.warnings.clone();
        Ok(Box::new(build))
    }
}
