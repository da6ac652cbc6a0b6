//! JUnit 3, 4 and 5, under Maven or Gradle. The user's command builds and runs the survey. After that, `javac` builds
//! the files that change, and a launcher of ours runs single tests on the class path that the survey had.

mod jdk;
mod reports;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use faultloc_core::runner::{Result, Runner, Version};
use faultloc_core::text::java_package;
use faultloc_core::{FileId, Program};
use faultloc_exec::Finished;
use faultloc_instrument::braces::{Spelling, java_tests};
use faultloc_syntax::languages::java::Java;
use faultloc_syntax::{Language, Source};
use rayon::prelude::*;

use self::jdk::Jdk;
use crate::invocation::{outermost, program_of, words};
use crate::staged::launch::Job;
use crate::staged::log::Record;
use crate::staged::stage::Stage;
use crate::staged::{Audience, Staged, Toolchain};
use crate::{Invocation, Kind};

const GRADLE_FILES: [&str; 4] = [
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];
/// Every module's tests run, once each. Checks of style and licence would refuse the probes.
const FOR_MAVEN: &str = "--batch-mode --fail-at-end -Dmaven.test.failure.ignore=true -Dsurefire.skipAfterFailureCount=0 \
    -Dsurefire.rerunFailingTestsCount=0 -Dparallel=none -Dmaven.compiler.failOnWarning=false -Drat.skip -Dcheckstyle.skip \
    -Dspotless.check.skip -Dlicense.skip -Dpmd.skip -Danimal.sniffer.skip -Djacoco.skip";
const FOR_GRADLE: &str = "--no-daemon --no-build-cache --continue --console=plain";

pub struct JUnit;

struct Tools {
    words: Vec<String>,
    jdk: Option<Jdk>,
    sites: AtomicUsize,
    /// Each source file as the survey's build had it, and those that differ now.
    surveyed: Version,
    latest: Mutex<Version>,
    /// Where the classes of those are.
    overlay: Option<PathBuf>,
}

impl Kind for JUnit {
    fn usual_command(&self) -> &'static str {
        "mvn test"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&Java]
    }

    fn recognizes(&self, words: &[String]) -> bool {
        matches!(program_of(words), "mvn" | "mvnw" | "gradle" | "gradlew")
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let has = |name: &str| folder.join(name).exists();
        let (wrapper, tool) = if has("pom.xml") {
            ("mvnw", "mvn")
        } else {
            GRADLE_FILES
                .into_iter()
                .any(has)
                .then_some(("gradlew", "gradle"))?
        };
        Some(words(&if has(wrapper) {
            format!("./{wrapper} test")
        } else {
            format!("{tool} test")
        }))
    }

    fn root(&self, _words: &[String], folder: &Path) -> Result<PathBuf> {
        Ok(outermost(
            folder,
            &[&GRADLE_FILES[..], &["pom.xml"]].concat(),
        ))
    }

    fn runner(&self, invocation: Invocation) -> Result<Box<dyn Runner>> {
        let own = if program_of(&invocation.words).starts_with("mvn") {
            FOR_MAVEN
        } else {
            FOR_GRADLE
        };
        let words = [invocation.words.clone(), words(own)].concat();
        let tools = Tools {
            words,
            jdk: None,
            sites: 0.into(),
            surveyed: Version::new(),
            latest: Mutex::default(),
            overlay: None,
        };
        Staged::runner(tools, &invocation)
    }
}

/// The source folder of a file, and the package that the probe's stub has there. Modules may not share a package.
fn home_of(path: &str, text: &str) -> (String, String) {
    let depth = 1 + java_package(text).map_or(0, |package| package.split('.').count());
    let folder = Path::new(path)
        .ancestors()
        .nth(depth)
        .unwrap_or(Path::new(""))
        .to_string_lossy()
        .into_owned();
    let package = format!(
        "faultloc{:x}",
        xxhash_rust::xxh3::xxh3_64(folder.as_bytes()) as u32
    );
    (folder, package)
}

impl Toolchain for Tools {
    fn name(&self) -> &'static str {
        if program_of(&self.words).starts_with("mvn") {
            "Maven"
        } else {
            "Gradle"
        }
    }

    fn spelling(&self, program: &Program, file: FileId) -> Option<Spelling> {
        let stub = format!(
            "{}.Stub",
            home_of(
                &program.file(file).path,
                program.file(file).text.as_deref()?
            )
            .1
        );
        let condition = [format!("{stub}.C($, "), ")".to_owned()];
        Some(Spelling {
            hit: format!("{stub}.H($)"),
            chosen: format!("{stub}.M($)"),
            condition,
            ..Spelling::default()
        })
    }

    fn equip(&self, program: &Program, sites: usize, texts: &mut Version) {
        self.sites.fetch_max(sites, Relaxed);
        let current = |file: &faultloc_core::SourceFile| match texts.get(&file.path) {
            Some(text) => Some(String::from_utf8_lossy(text.as_ref()?).into_owned()),
            None => file.text.clone(),
        };
        let equipped = |file: &faultloc_core::SourceFile| {
            let text = current(file).filter(|_| {
                !file.path.ends_with("-info.java") && !file.path.contains("/resources/")
            })?;
            let home = home_of(&file.path, &text);
            let text = if file.is_test {
                java_tests(&Source::parse(&Java, &text), &format!("{}.Stub", home.1))
            } else {
                text
            };
            Some((file.path.clone(), text, home))
        };
        for (path, text, (folder, package)) in program
            .files
            .par_iter()
            .filter_map(equipped)
            .collect::<Vec<_>>()
        {
            if text.contains(&package) {
                let stub = || {
                    Some(
                        include_str!("../probes/java/Stub.java")
                            .replace("package faultloc;", &format!("package {package};"))
                            .into(),
                    )
                };
                texts
                    .entry(
                        Path::new(&folder)
                            .join(&package)
                            .join("Stub.java")
                            .to_string_lossy()
                            .into_owned(),
                    )
                    .or_insert_with(stub);
            }
            // A file that is not UTF-8 would lose letters, so one that needs nothing stays as it is.
            if text.contains(&package) || !text.contains('\u{fffd}') {
                texts.insert(path, Some(text.replace('\u{fffd}', "\\ufffd").into()));
            }
        }
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = texts.clone();
    }

    fn build(&mut self, stage: &Stage, audience: Audience) -> Result<()> {
        let latest = std::mem::take(
            self.latest
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner),
        );
        let jdk = match &self.jdk {
            Some(jdk) => jdk,
            None => self.jdk.insert(Jdk::provide(stage)?),
        };
        let (Audience::Some(tests) | Audience::Added(tests, _)) = audience else {
            (self.surveyed, self.overlay) = (latest, None);
            return Ok(());
        };
        let changed = latest.iter().filter(|(path, text)| {
            path.ends_with(".java") && text.is_some() && self.surveyed.get(*path) != Some(text)
        });
        let homes = BTreeSet::from_iter(tests.iter().map(|test| &*test.home));
        self.overlay = Some(jdk.compile(
            stage,
            &Vec::from_iter(changed.map(|(path, _)| stage.root.join(path))),
            &homes,
        )?);
        Ok(())
    }

    fn jobs(&self, stage: &Stage, audience: Audience) -> Result<Vec<Job>> {
        let (jdk, sites) = (
            self.jdk.clone().expect("a build comes first"),
            self.sites.load(Relaxed).to_string(),
        );
        let (Audience::Some(tests) | Audience::Added(tests, _)) = audience else {
            let (first, root) = (stage.command(&self.words), stage.root.clone());
            let (program, arguments) = (
                first.get_program().to_owned(),
                Vec::from_iter(first.get_args().map(ToOwned::to_owned)),
            );
            let folder = stage.folder.clone();
            return Ok(vec![Job::new(move || {
                reports::clear(&root);
                let mut command = std::process::Command::new(&program);
                command
                    .args(&arguments)
                    .current_dir(&folder)
                    .env("JAVA_TOOL_OPTIONS", jdk.options())
                    .env("FAULTLOC_SITES", &sites);
                command
            })]);
        };
        let mut classes: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for test in tests.iter().filter(|test| !test.home.is_empty()) {
            classes
                .entry(&test.home)
                .or_default()
                .extend(test.test.id.split('#').next().map(str::to_owned));
        }
        let job = |(home, classes): (&str, BTreeSet<String>)| {
            let (jdk, sites, overlay, own) = (
                jdk.clone(),
                sites.clone(),
                self.overlay.clone(),
                home.to_owned(),
            );
            let command = move || {
                let mut command = jdk.launcher(&own, overlay.as_deref());
                command.args(&classes).env("FAULTLOC_SITES", &sites);
                command
            };
            Job {
                home: home.into(),
                ..Job::new(command)
            }
        };
        Ok(classes.into_iter().map(job).collect())
    }

    fn interpret(
        &self,
        stage: &Stage,
        job: &Job,
        finished: &Finished,
        records: &mut Vec<Record>,
    ) -> Result<()> {
        if job.home.is_empty() {
            reports::correct(&stage.root, records);
            let is_broken = ["COMPILATION ERROR", "Compilation failed"]
                .iter()
                .any(|it| finished.stdout.contains(it) || finished.stderr.contains(it));
            if is_broken || (records.is_empty() && !finished.status.success()) {
                return Err(stage.rejection(finished));
            }
        }
        Ok(())
    }

    fn start_cost(&self) -> u64 {
        15
    }

    fn screens(&self) -> bool {
        true
    }
}
