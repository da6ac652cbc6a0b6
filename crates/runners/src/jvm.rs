//! Java's tests under Maven or Gradle.
//!
//! The user's command builds and tests the user's own text. Changed sources are compiled on the side, and an agent
//! swaps their classes in as they load, so no probed class is ever in the project to be packaged or installed.

mod baseline;
mod build;
mod probe;
mod relaunch;
mod side_build;

use std::path::{Path, PathBuf};

use faultloc_core::runner::{Capabilities, Capacity, Result};
use faultloc_core::{FileId, Program};
use faultloc_exec::{Cancel, upward};
use faultloc_harness::{
    Backend, Build, BuildRequest, Emitter, Invocation, ProbeCalls, Purpose, Selection,
};
use faultloc_syntax::Language;
use faultloc_syntax::languages::java::Java;

use self::baseline::Baseline;
use self::build::JvmBuild;
use self::probe::Probe;
use self::side_build::{Compiled, Extent, SideBuild};
use crate::kind::{Framework, Kind, program_of, words};

const MAVEN_FILE: &str = "pom.xml";
const GRADLE_FILES: [&str; 4] = [
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];

pub struct Jvm;

struct JvmBackend {
    name: &'static str,
    probe: Option<Probe>,
    /// What the survey's command has built.
    surveyed: Option<Baseline>,
    /// The latest other version that the build tool has had to build.
    rebuilt: Option<Baseline>,
}

impl Kind for Jvm {
    fn usual_command(&self) -> &'static str {
        "mvn test"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&Java]
    }

    fn frameworks(&self) -> &'static [Framework] {
        &[
            Framework {
                name: "JUnit",
                oldest: "3.8",
            },
            Framework {
                name: "TestNG",
                oldest: "7.0",
            },
        ]
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            trials: true,
            values: false,
            capacity: Capacity::REWRITTEN,
        }
    }

    fn recognizes(&self, words: &[String]) -> bool {
        matches!(program_of(words), "mvn" | "mvnw" | "gradle" | "gradlew")
    }

    fn is_only_testing(&self, words: &[String]) -> bool {
        let goals = words.iter().skip(1).filter(|word| !word.starts_with('-'));
        let goals: Vec<String> = goals.map(|goal| goal.to_lowercase()).collect();
        let names = |parts: &[&str]| {
            let mut goals = goals.iter();
            goals.any(|goal| parts.iter().any(|part| goal.contains(part)))
        };
        self.recognizes(words)
            && names(&["test", "verify", "check", "package", "install", "build"])
            && !names(&[
                "deploy", "docker", "image", "jib", "publish", "push", "release", "upload",
            ])
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let has = |name: &str| folder.join(name).exists();
        let tool = if has(MAVEN_FILE) {
            "mvn"
        } else if GRADLE_FILES.into_iter().any(has) {
            "gradle"
        } else {
            return None;
        };
        let wrapper = format!("./{tool}w");
        let program = if has(&wrapper) {
            wrapper.as_str()
        } else {
            tool
        };
        Some(words(&format!("{program} test")))
    }

    /// The outermost of the builds that lie directly inside one another, or the one whose settings Gradle would find.
    fn root(&self, words: &[String], folder: &Path, _cancel: &Cancel) -> Result<PathBuf> {
        let has_build = |folder: &&Path| {
            let mut names = GRADLE_FILES.iter().chain([&MAVEN_FILE]);
            names.any(|name| folder.join(name).exists())
        };
        let has_settings = |folder: &&Path| {
            let mut names = GRADLE_FILES
                .iter()
                .filter(|name| name.starts_with("settings"));
            names.any(|name| folder.join(name).exists())
        };
        let nearest = upward(folder).skip_while(|folder| !has_build(folder));
        let outermost = nearest.take_while(has_build).last().unwrap_or(folder);
        let settings = upward(folder)
            .find(has_settings)
            .filter(|_| !is_maven(words));
        let above = settings.filter(|settings| outermost.starts_with(settings));
        Ok(above.unwrap_or(outermost).to_owned())
    }

    fn backend(&self, invocation: &Invocation) -> Result<Box<dyn Backend>> {
        Ok(Box::new(JvmBackend {
            name: if is_maven(&invocation.words) {
                "Maven"
            } else {
                "Gradle"
            },
            probe: None,
            surveyed: None,
            rebuilt: None,
        }))
    }
}

fn is_maven(words: &[String]) -> bool {
    program_of(words).starts_with("mvn")
}

impl Backend for JvmBackend {
    fn name(&self) -> &'static str {
        self.name
    }

    fn capabilities(&self) -> Capabilities {
        Jvm.capabilities()
    }

    fn emitter(&self, program: &Program, file: FileId) -> Option<Emitter> {
        let file = program.file(file);
        let is_class = file.path.ends_with(".java") && !file.path.ends_with("-info.java");
        is_class.then(|| {
            Emitter::Braces(ProbeCalls {
                hit: "faultloc.Probe.hit($)".to_owned(),
                hit_as_false: "faultloc.Probe.hitAsFalse($)".to_owned(),
                is_chosen: "faultloc.Probe.isChosen($)".to_owned(),
                before_condition: "faultloc.Probe.condition($, ".to_owned(),
                after_condition: ")".to_owned(),
                ..ProbeCalls::default()
            })
        })
    }

    fn build(&mut self, request: &BuildRequest) -> Result<Box<dyn Build>> {
        let probe = match &self.probe {
            Some(probe) => probe.clone(),
            None => self.probe.insert(Probe::provide(request)?).clone(),
        };
        let build = match request.selection {
            Selection::All | Selection::Named(_) => self.build_for_command(request, &probe)?,
            _ => self.build_for_tests(request, &probe)?,
        };
        Ok(Box::new(build))
    }
}

impl JvmBackend {
    /// Nothing is compiled yet: the agent does that inside the command, once the build tool has done its part.
    fn build_for_command(&mut self, request: &BuildRequest, probe: &Probe) -> Result<JvmBuild> {
        if request.purpose == Purpose::Survey {
            let baseline = self.surveyed(request)?;
            baseline.probed = None;
            let side = SideBuild::lay_out(request, probe, baseline, Extent::Whole)?;
            baseline.probed = Some(side.as_layer(request));
            return Ok(JvmBuild::new(request, baseline, side));
        }
        let extent = match request.purpose {
            Purpose::Plain => Extent::Whole,
            _ => Extent::Tests,
        };
        let baseline = Baseline::unbuilt(request, request.workspaces.fresh()?)?;
        let side = SideBuild::lay_out(request, probe, &baseline, extent)?;
        Ok(JvmBuild::new(request, &baseline, side))
    }

    /// javac alone does it where that is enough, since the build tool takes many times as long.
    fn build_for_tests(&mut self, request: &BuildRequest, probe: &Probe) -> Result<JvmBuild> {
        self.surveyed(request)?;
        for baseline in self.surveyed.iter().chain(&self.rebuilt) {
            if baseline.differs_only_in_code(request) {
                let side = SideBuild::lay_out(request, probe, baseline, Extent::Tests)?;
                if side.compile(request, baseline)? == Compiled::All {
                    return Ok(JvmBuild::new(request, baseline, side));
                }
            }
        }
        self.rebuilt = None;
        let baseline = self.rebuilt.insert(Baseline::build(request, probe)?);
        let side = SideBuild::lay_out(request, probe, baseline, Extent::Tests)?;
        side.compile(request, baseline)?;
        Ok(JvmBuild::new(request, baseline, side))
    }

    fn surveyed(&mut self, request: &BuildRequest) -> Result<&mut Baseline> {
        let baseline = match self.surveyed.take() {
            Some(baseline) => baseline,
            None => Baseline::of_users_files(request, request.workspaces.main()?)?,
        };
        Ok(self.surveyed.insert(baseline))
    }
}
