//! The agent's jar. We ship only its source, which the user's JDK compiles on first use.

use std::path::{Path, PathBuf};

use faultloc_core::runner::Result;
use faultloc_exec::{Cache, Cancel};
use faultloc_harness::{BuildRequest, CommandLine};
use fs_err as fs;

macro_rules! sources {
    ($($class:literal,)*) => {
        [$((concat!($class, ".java"), include_str!(concat!("../../probes/java/", $class, ".java")))),*]
    };
}

const SOURCES: &[(&str, &str)] = &sources![
    "Agent",
    "Call",
    "ClassFile",
    "Compilation",
    "Config",
    "Events",
    "Failures",
    "Framework",
    "Gradle",
    "Initializers",
    "Interceptor",
    "JUnit3",
    "JUnit4",
    "JUnitPlatform",
    "Javac",
    "LaunchRecord",
    "Launcher",
    "Locator",
    "Maven",
    "Patches",
    "Probe",
    "Processes",
    "Protocol",
    "Recorder",
    "Reflect",
    "Replacements",
    "Scope",
    "Selection",
    "SideBuild",
    "SideCompiler",
    "StackMap",
    "Strand",
    "TestNg",
    "TestNgListener",
    "Trace",
];
const GRADLE_SCRIPT: &str = include_str!("../../probes/java/init.gradle");
const JAR: &str = "faultloc-probe.jar";
const NEEDS_JDK: &str = "cannot build faultloc's probe, which needs a JDK of version 8 or later";

/// The probe's files, where confined tests can read them.
#[derive(Clone)]
pub struct Probe {
    pub jar: PathBuf,
    pub gradle_script: PathBuf,
}

impl Probe {
    pub fn provide(request: &BuildRequest) -> Result<Self> {
        let key: String = SOURCES.iter().map(|(_, text)| *text).collect();
        let cache = Cache::open("java-probe", key.as_bytes())?;
        let cached = cache.path().join(JAR);
        if !cached.exists() {
            build_jar(cache.path(), &request.invocation.cancel)?;
        }
        let probe = Self {
            jar: request.scratch.join(JAR),
            gradle_script: request.scratch.join("init.gradle"),
        };
        fs::copy(cached, &probe.jar)?;
        fs::write(&probe.gradle_script, GRADLE_SCRIPT)?;
        Ok(probe)
    }
}

/// One of the JDK's programs, from where Maven and Gradle take theirs.
pub fn jdk_tool(name: &str, folder: &Path) -> CommandLine {
    let in_home = std::env::var("JAVA_HOME").map(|home| format!("{home}/bin/{name}"));
    let program = in_home.ok().filter(|path| Path::new(path).exists());
    CommandLine::new([program.unwrap_or_else(|| name.to_owned())], folder)
}

fn build_jar(folder: &Path, cancel: &Cancel) -> Result<()> {
    for (name, text) in SOURCES {
        fs::write(folder.join(name), text)?;
    }
    fs::write(folder.join("manifest"), "Premain-Class: faultloc.Agent\n")?;
    // The tests may run on an older Java than this one.
    jdk_tool("javac", folder)
        .args([
            "-J-XX:TieredStopAtLevel=1",
            "-source",
            "8",
            "-target",
            "8",
            "-nowarn",
            "-d",
            ".",
        ])
        .args(SOURCES.iter().map(|(name, _)| *name))
        .ask(NEEDS_JDK, cancel)?;
    jdk_tool("jar", folder)
        .args(["cfm0", "draft.jar", "manifest", "faultloc"])
        .ask(NEEDS_JDK, cancel)?;
    Ok(fs::rename(folder.join("draft.jar"), folder.join(JAR))?)
}
