//! The one loop that rewrites, builds, and tries again without what the compiler rejects.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::PathBuf;

use faultloc_core::mutant::Edit;
use faultloc_core::runner::{Error, Isolation, Plan, Result, Version};
use faultloc_core::text::count;
use faultloc_core::{FileId, Program, Test};
use faultloc_exec::{Cache, write_atomically};
use faultloc_instrument::{Request, Rewriting, apply_edits};

use super::{Built, Driver, UNCHANGED};
use crate::{Build, BuildRequest, Policy, Purpose, Selection};

/// Errors in one part of a project often hide those in the next, so one build may not find them all.
const MOST_BUILDS: usize = 16;

/// What is to be built.
pub(super) struct Order<'a> {
    pub purpose: Purpose,
    pub selection: Selection<'a>,
    pub program: &'a Program,
    pub plan: Option<&'a Plan>,
    pub version: &'a Version,
    pub is_measured: bool,
    /// Whether the user has lifted the confinement of changed code.
    pub is_unconfined: bool,
    /// The tests whose own statements are to be followed.
    pub failing: Vec<&'a Test>,
}

impl<'a> Order<'a> {
    /// The user's own code, with a probe before each statement unless the purpose is a plain run.
    pub fn new(purpose: Purpose, selection: Selection<'a>, program: &'a Program) -> Self {
        Self {
            purpose,
            selection,
            program,
            plan: None,
            version: &UNCHANGED,
            is_measured: purpose != Purpose::Plain,
            is_unconfined: purpose == Purpose::Trials(Isolation::Unconfined),
            failing: Vec::new(),
        }
    }
}

impl Driver {
    /// Builds, and then does `work`. Some tools build only as they test, so a rejection may come from either.
    pub(super) fn build_and<T>(
        &mut self,
        order: &Order,
        work: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        let program = order.program;
        let mut rewriting = self.rewrite(order);
        let mut probed = probed_files(&mut rewriting, program);
        // The survey has shown that the user's own code builds.
        let mut own_code_builds = matches!(order.purpose, Purpose::Trials(_));
        let mut builds = 0;
        let known = self.withdrawn_before(&probed);
        if !known.is_empty() {
            rewriting.withdraw_known(&known);
            probed = probed_files(&mut rewriting, program);
        }
        loop {
            builds += 1;
            let sites = rewriting.sites().len().max(program.elements.len());
            let result = match self.ask_backend(order, &probed, sites) {
                Ok(build) => {
                    self.built = Some(Built {
                        sites: build.sites().map_or(sites, <[_]>::len),
                        build,
                        rewriting: std::mem::take(&mut rewriting),
                        purpose: order.purpose,
                        tests: order
                            .selection
                            .known()
                            .iter()
                            .map(|test| test.id.clone())
                            .collect(),
                    });
                    work(self)
                }
                Err(error) => Err(error),
            };
            let result = result.map_err(Error::blaming_full_disk);
            let Err(Error::Rejected(text, errors)) = result else {
                if order.purpose == Purpose::Survey && builds > 1 && result.is_ok() {
                    self.remember_withdrawn();
                }
                return result;
            };
            if let Some(built) = self.built.take() {
                rewriting = built.rewriting;
            }
            if probed.is_empty() || builds == MOST_BUILDS {
                return Err(Error::Rejected(text, errors));
            }
            if !own_code_builds && !rewriting.explains(program, &errors) {
                self.build_without_probes(order)?;
                own_code_builds = true;
            }
            if !rewriting.withdraw(program, &errors) {
                return Err(Error::Rejected(text, errors));
            }
            tracing::info!(
                "Building again, without what caused {}",
                count(errors.len(), "error")
            );
            tracing::debug!("{text}");
            probed = probed_files(&mut rewriting, program);
        }
    }

    fn rewrite(&self, order: &Order) -> Rewriting {
        if !order.is_measured {
            return Rewriting::default();
        }
        let original = |path: &str| match order.version.get(path) {
            Some(content) => content.clone(),
            None => std::fs::read(self.invocation.root.join(path)).ok(),
        };
        let stepped: Vec<&str> = order.failing.iter().map(|test| test.id.as_str()).collect();
        Rewriting::new(&Request {
            program: order.program,
            plan: order.plan.unwrap_or(&Plan::default()),
            stepped: &stepped,
            emitter: &|file| self.backend.emitter(order.program, file),
            original: &original,
        })
    }

    /// If this fails, the errors are the user's own, and no withdrawal would cure them.
    fn build_without_probes(&mut self, order: &Order) -> Result<()> {
        tracing::info!("Building without probes, to see whose errors these are");
        let purpose = if order.purpose == Purpose::Survey {
            Purpose::Plain
        } else {
            order.purpose
        };
        let plain = Order {
            version: order.version,
            is_measured: false,
            is_unconfined: order.is_unconfined,
            ..Order::new(purpose, order.selection, order.program)
        };
        self.ask_backend(&plain, &UNCHANGED, order.program.elements.len())
            .map(drop)
    }

    fn ask_backend(
        &mut self,
        order: &Order,
        probed: &Version,
        sites: usize,
    ) -> Result<Box<dyn Build>> {
        self.built = None;
        tracing::debug!(
            "Building for {:?}, with {} rewritten",
            order.purpose,
            count(probed.len(), "file")
        );
        let is_changed = !order.version.is_empty();
        let has_probes = !probed.is_empty() && self.workspaces.can_confine();
        let policy = |is_confined: bool| Policy {
            confined_to: (is_confined && !order.is_unconfined).then(|| {
                vec![
                    self.backend_folder.clone(),
                    self.job_folders.path().to_owned(),
                ]
            }),
            ..Policy::AS_THE_USER
        };
        self.backend.build(&BuildRequest {
            policy: policy(is_changed),
            policy_for_probes: policy(is_changed || has_probes),
            purpose: order.purpose,
            selection: order.selection,
            program: order.program,
            plan: order.plan,
            failing: &order.failing,
            version: order.version,
            probed,
            is_measured: order.is_measured,
            sites,
            invocation: &self.invocation,
            workspaces: &self.workspaces,
            scratch: &self.backend_folder,
            jobs_folder: self.job_folders.path(),
        })
    }

    /// The files of a plan's edits, with those in force.
    pub(super) fn edited_files(&self, program: &Program, plan: &Plan) -> Version {
        let mut by_file: BTreeMap<FileId, Vec<&Edit>> = BTreeMap::new();
        for edit in &plan.edits {
            by_file.entry(edit.file).or_default().push(edit);
        }
        let mut version = Version::new();
        for (file, edits) in by_file {
            let file = program.file(file);
            let original = std::fs::read(self.invocation.root.join(&file.path)).ok();
            let text = file.text.as_deref().unwrap_or_default();
            version.insert(
                file.path.clone(),
                Some(apply_edits(text, original.as_deref(), &edits)),
            );
        }
        version
    }

    /// The probes that an earlier survey had to do without. Finding them again would cost a build.
    fn withdrawn_before(&self, probed: &Version) -> BTreeSet<u64> {
        if probed.is_empty() {
            return BTreeSet::new();
        }
        let read = |(_cache, file): (Cache, PathBuf)| std::fs::read(file);
        let bytes = self.list_of_withdrawn().and_then(read).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn remember_withdrawn(&self) {
        let write = |(_cache, file): (Cache, PathBuf)| {
            write_atomically(
                &file,
                &serde_json::to_vec(&self.built().rewriting.withdrawn())?,
            )
        };
        if let Err(error) = self.list_of_withdrawn().and_then(write) {
            tracing::debug!("The withdrawn probes are not remembered: {error}");
        }
    }

    /// The file that lists them for this project, and the cache that it is in.
    fn list_of_withdrawn(&self) -> io::Result<(Cache, PathBuf)> {
        let cache = Cache::open("withdrawn", b"")?;
        let project = BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.invocation.root);
        let file = cache.path().join(format!("{project:016x}.json"));
        Ok((cache, file))
    }
}

fn probed_files(rewriting: &mut Rewriting, program: &Program) -> Version {
    let files = rewriting.files(program).into_iter();
    files.map(|(path, bytes)| (path, Some(bytes))).collect()
}
