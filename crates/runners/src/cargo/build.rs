//! Builds rewritten source with the user's command, and takes back what the compiler rejects.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use faultloc_core::runner::{Error, Result, Version};
use faultloc_core::{Program, Warning};
use faultloc_exec::{Cache, Launch, Scratch, Status, symlink};
use faultloc_instrument::rust::{Place, Rewriting};
use serde::Deserialize;

use super::command::CargoCommand;
use super::doctests::Doctests;
use super::failure::Paths;
use super::harness::Harness;
use super::mirror::{Mirror, write_if_changed};
use super::shim::{self, Call, Settings};
use super::suite::{Group, Suite};
use super::workspace::{Target, Workspace};
use super::{probe, seed};
use crate::Invocation;
use crate::tool::ask;

/// How many of the compiler's errors a broken build shows.
const SHOWN_ERRORS: usize = 5;

pub struct Builder {
    command: CargoCommand,
    pub invocation: Invocation,
    workspace: Workspace,
    cache: Cache,
    mirror: Mirror,
    host: String,
    target: String,
}

/// What is to be built.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    /// The options that choose targets, in place of the user's.
    pub selectors: Option<&'a BTreeSet<String>>,
    /// Where the tests will run, if not in the user's tree.
    pub copy: Option<&'a Path>,
    /// What stands in for the user's files.
    pub version: Option<&'a Version>,
}

struct Broken {
    errors: Vec<Diagnostic>,
    stderr: String,
}

#[derive(Deserialize)]
struct Message {
    executable: Option<PathBuf>,
    target: Option<Target>,
    message: Option<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    rendered: Option<String>,
    spans: Vec<Span>,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    byte_start: usize,
    byte_end: usize,
    line_start: u32,
    is_primary: bool,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

impl Builder {
    pub fn new(command: CargoCommand, invocation: Invocation) -> Result<Self> {
        let workspace = Workspace::of(&command, &invocation.folder)?;
        let rustc = || command.rustc(&invocation.folder);
        let mut version = rustc();
        version.arg("-vV");
        let compiler = ask(version, "the Rust compiler does not start")?;
        let host = compiler
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .unwrap_or_default()
            .to_owned();
        let target = command
            .value("--target")
            .map(str::to_owned)
            .or(std::env::var("CARGO_BUILD_TARGET").ok());
        let target = target.unwrap_or(host.clone());

        let key = [
            invocation.root.as_os_str().as_encoded_bytes(),
            probe::identity(&compiler).as_bytes(),
        ]
        .concat();
        let cache = Cache::open("cargo", &key)?;
        // Cargo keeps the compiler's answers only in a folder that is there.
        fs::create_dir_all(cache.path().join("target"))?;
        fs::create_dir_all(cache.path().join("bin"))?;
        for name in [
            shim::RUSTC,
            shim::DIRECT,
            shim::RUSTDOC,
            shim::TEST,
            shim::DOCTEST,
        ] {
            let link = cache.path().join("bin").join(name);
            let _ = fs::remove_file(&link);
            symlink(std::env::current_exe()?, link)?;
        }
        let members: Vec<&str> = workspace
            .packages
            .iter()
            .map(|package| package.name.as_str())
            .collect();
        let provide = |target: &str| {
            probe::provide(
                rustc,
                &compiler,
                target,
                &cache.path().join("probes").join(target),
            )
        };
        let seed = || {
            for folder in [
                Path::new(command.profile_folder()),
                &Path::new(&target).join(command.profile_folder()),
            ] {
                let (from, to) = (
                    workspace.builds().join(folder),
                    cache.path().join("target").join(folder),
                );
                // Cargo builds whatever could not be copied.
                let _ = seed::seed(&from, &to, &members);
            }
        };
        rayon::join(|| provide(&host).and_then(|()| provide(&target)), seed).0?;
        let mirror = Mirror::new(cache.path().join("mirror"), &invocation.root);
        Ok(Self {
            command,
            invocation,
            workspace,
            cache,
            mirror,
            host,
            target,
        })
    }

    /// What cargo offers tests as `CARGO_TARGET_TMPDIR`.
    pub fn temporary_folders(&self) -> Vec<PathBuf> {
        let target = self.cache.path().join("target");
        [target.join("tmp"), target.join(&self.target).join("tmp")]
            .into_iter()
            .filter(|it| it.exists())
            .collect()
    }

    pub fn build_wide(&self, program: &Program) -> Result<(Suite, Vec<Warning>)> {
        let mut rewriting = Rewriting::wide(program);
        let suite = self.build(program, &mut rewriting, Order::default())?;
        let unprobed = rewriting.unprobed();
        let warning = unprobed.first().map(|&first| {
            let (count, place) = (unprobed.len(), program.place(first));
            let text = format!(
                "{count} statements, from {place} on, don't compile with a probe and are not ranked"
            );
            Warning::new("unmeasured-code", text)
        });
        Ok((suite, warning.into_iter().collect()))
    }

    pub fn build(
        &self,
        program: &Program,
        rewriting: &mut Rewriting,
        order: Order,
    ) -> Result<Suite> {
        let paths = Paths::new(&self.invocation.root, &self.mirror.root());
        let mut original_builds = order.selectors.is_some() && order.version.is_none();
        loop {
            let texts = rewriting.texts(program);
            let broken = match self.attempt(program, &texts, order)? {
                Ok(suite) => return Ok(suite),
                Err(broken) => broken,
            };
            let places: Vec<Vec<Place>> = broken
                .errors
                .iter()
                .map(|error| error.places(program, &paths))
                .collect();
            if !original_builds && !places.is_empty() && !rewriting.explains(&places) {
                self.build_plain(program, order)?;
                original_builds = true;
            }
            if places.is_empty() || !rewriting.withdraw(&places) {
                return Err(broken.into_error(&paths));
            }
        }
    }

    /// Without probes.
    pub fn build_plain(&self, program: &Program, order: Order) -> Result<Suite> {
        let is_todays = |path: &String| {
            order
                .version
                .is_none_or(|version| !version.contains_key(path))
        };
        let texts = Vec::from_iter(
            program
                .files
                .iter()
                .map(|file| file.text.clone().filter(|_| is_todays(&file.path))),
        );
        let paths = Paths::new(&self.invocation.root, &self.mirror.root());
        self.attempt(program, &texts, order)?
            .map_err(|broken| broken.into_error(&paths))
    }

    /// `texts` has an entry for each of the program's files.
    fn attempt(
        &self,
        program: &Program,
        texts: &[Option<String>],
        order: Order,
    ) -> Result<std::result::Result<Suite, Broken>> {
        let named = program.files.iter().zip(texts);
        let named =
            named.filter_map(|(file, text)| Some((&*file.path, Some(text.as_ref()?.as_bytes()))));
        let others = order
            .version
            .into_iter()
            .flatten()
            .map(|(path, content)| (path.as_str(), content.as_deref()));
        self.mirror
            .update(&others.chain(named).collect::<Vec<_>>())?;
        let settings = Settings {
            root: self.invocation.root.clone(),
            mirror: self.mirror.root(),
            probes: self.cache.path().join("probes"),
            host: self.host.clone(),
            copy: order.copy.map(Path::to_owned),
            wrapper: std::env::var_os("RUSTC_WORKSPACE_WRAPPER")
                .filter(|it| !it.is_empty())
                .map(PathBuf::from),
        };
        let stamp = self.cache.path().join("settings.json");
        // A user who comes back to this cache is likely to come again, and CI never does.
        let is_only_build = self.invocation.builds_once && !stamp.exists();
        write_if_changed(
            &stamp,
            &serde_json::to_vec(&settings).map_err(std::io::Error::from)?,
        )?;

        let scratch = Scratch::new()?;
        let (log, calls) = (
            scratch.path().join("messages"),
            scratch.path().join("calls"),
        );
        let mut binaries = HashMap::new();
        for selectors in rounds(order.selectors) {
            let mut cargo = self
                .command
                .test(&self.invocation.folder, selectors.as_deref());
            self.redirect(cargo.env(shim::SETTINGS, &stamp).env(shim::CALLS, &calls));
            cargo.envs(is_only_build.then_some((shim::ONLY_BUILD, "1")));
            let finished = Launch::new(cargo).log(File::create(&log)?).run(None)?;
            let text = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
            let mut errors = Vec::new();
            for message in text
                .lines()
                .filter_map(|line| serde_json::from_str::<Message>(line).ok())
            {
                binaries.extend(message.executable.zip(message.target));
                errors.extend(
                    message
                        .message
                        .filter(|found| found.level.starts_with("error")),
                );
            }
            match finished.status {
                Status::Exited(0) => {}
                Status::Interrupted => return Err(Error::Interrupted),
                _ => {
                    return Ok(Err(Broken {
                        errors,
                        stderr: finished.stderr,
                    }));
                }
            }
        }
        let groups = Call::noted(&calls)
            .into_iter()
            .filter_map(|call| self.group(call, &binaries, &settings));
        let paths = Paths::new(&self.invocation.root, &settings.mirror);
        Ok(Ok(Suite {
            groups: groups.collect(),
            paths,
            jobs: self.invocation.jobs,
            scratch,
        }))
    }

    fn redirect(&self, cargo: &mut Command) {
        let (target, bin) = (
            self.cache.path().join("target"),
            self.cache.path().join("bin"),
        );
        cargo
            .env("CARGO_TARGET_DIR", &target)
            .env("CARGO_BUILD_BUILD_DIR", &target);
        cargo
            .env("RUSTC_WORKSPACE_WRAPPER", bin.join(shim::RUSTC))
            .env("RUSTDOC", bin.join(shim::RUSTDOC));
        cargo.env(self.runner_variable(), bin.join(shim::TEST));
        if std::env::var("RUSTC_WRAPPER").map_or(true, |wrapper| wrapper.contains("cache")) {
            // A compiler cache would look up the user's source, and answer with code that has no probes. An empty name
            // turns it off too, but then cargo forgets what it has asked the compiler.
            cargo.env("RUSTC_WRAPPER", bin.join(shim::DIRECT));
        }
        if bin.to_string_lossy().contains(char::is_whitespace) {
            // Cargo would split the runner's path into words.
            let mut search = bin.into_os_string();
            search.extend([":".into(), std::env::var_os("PATH").unwrap_or_default()]);
            cargo
                .env("PATH", search)
                .env(self.runner_variable(), shim::TEST);
        }
    }

    fn runner_variable(&self) -> String {
        format!(
            "CARGO_TARGET_{}_RUNNER",
            self.target.to_uppercase().replace(['-', '.'], "_")
        )
    }

    fn group(
        &self,
        mut call: Call,
        binaries: &HashMap<PathBuf, Target>,
        settings: &Settings,
    ) -> Option<(String, Group)> {
        // A test that runs cargo itself must not meet the shims that only take notes.
        let noting = [
            self.runner_variable(),
            "RUSTDOC".to_owned(),
            shim::CALLS.to_owned(),
        ];
        call.variables.retain(|(name, _)| !noting.contains(name));
        let package = call.variable("CARGO_PKG_NAME")?.to_owned();
        if call.role == shim::RUSTDOC {
            let target = call
                .words
                .iter()
                .any(|word| word == "--target")
                .then_some(self.target.as_str());
            call.words.extend(settings.linking(target));
            let doctests = Doctests::new(call, self.cache.path().join("bin").join(shim::DOCTEST));
            return Some((format!("{package}::doc"), Group::Doctests(doctests)));
        }
        let target = binaries.get(&call.folder.join(call.words.first()?))?;
        let runner = std::env::var(self.runner_variable()).unwrap_or_default();
        let harness = Harness::new(call, target.selector(), &runner);
        Some((
            format!("{package}::{}", self.workspace.label(&package, target)),
            Group::Harness(harness),
        ))
    }
}

/// The targets of each call of cargo, which takes `--doc` only by itself.
fn rounds(selectors: Option<&BTreeSet<String>>) -> Vec<Option<Vec<String>>> {
    let Some(selectors) = selectors else {
        return vec![None];
    };
    let (doc, others): (Vec<_>, Vec<_>) = selectors
        .iter()
        .cloned()
        .partition(|selector| selector == "--doc");
    [others, doc]
        .into_iter()
        .filter(|round| !round.is_empty())
        .map(Some)
        .collect()
}

impl Diagnostic {
    /// Where it points, the main place first, and then the macro calls that led to each.
    fn spans(&self) -> impl Iterator<Item = &Span> {
        let (main, others): (Vec<&Span>, Vec<&Span>) =
            self.spans.iter().partition(|span| span.is_primary);
        let calls = |span| {
            std::iter::successors(Some(span), |span: &&Span| {
                span.expansion.as_ref().map(|it| &it.span)
            })
        };
        main.into_iter().chain(others).flat_map(calls)
    }

    fn places(&self, program: &Program, paths: &Paths) -> Vec<Place> {
        let place = |span: &Span| {
            let file = program.file_named(&paths.relative(&span.file_name, Path::new("")))?;
            Some(Place {
                file,
                range: span.byte_start..span.byte_end,
            })
        };
        self.spans().filter_map(place).collect()
    }
}

impl Broken {
    fn into_error(self, paths: &Paths) -> Error {
        let mut shown: Vec<&str> = Vec::new();
        for text in self
            .errors
            .iter()
            .filter_map(|error| error.rendered.as_deref())
        {
            // A library is compiled twice, with its tests and without.
            if !shown.contains(&text) && shown.len() < SHOWN_ERRORS {
                shown.push(text);
            }
        }
        let from_cargo = self
            .stderr
            .find("error")
            .map_or(&*self.stderr, |at| &self.stderr[at..]);
        let details = if shown.is_empty() {
            from_cargo.to_owned()
        } else {
            shown.concat()
        };
        let spans = self.errors.iter().flat_map(Diagnostic::spans);
        let lines = spans.map(|span| {
            (
                paths.relative(&span.file_name, Path::new("")),
                span.line_start,
            )
        });
        Error::Rejected(
            format!("the tests don't build:\n\n{}", details.trim_end()),
            lines.collect(),
        )
    }
}
