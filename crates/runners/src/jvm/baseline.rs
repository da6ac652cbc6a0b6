//! A version of the project as the build tool has built it. Side builds are compiled against its classes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faultloc_core::runner::{Error, Result, Version};
use faultloc_harness::protocol::{CONFIG_FILE, EVENTS_FILE, JOB};
use faultloc_harness::{BuildRequest, Launch, Output, Workspace, last_lines, rejection};
use faultloc_sandbox::Files;
use fs_err as fs;

use super::probe::Probe;
use super::side_build::{Extent, Layer, SideBuild, new_folder};

/// What Maven and Gradle print when javac has refused.
const COMPILER_FAILURES: [&str; 2] = ["COMPILATION ERROR", "Compilation failed"];

pub struct Baseline {
    pub workspace: Arc<Workspace>,
    /// The files in which it differs from the user's.
    version: Version,
    /// The folder in which the agent notes how each source set is compiled.
    pub compilations: PathBuf,
    /// The survey's classes, which later side builds need not compile again.
    pub probed: Option<Layer>,
    /// How its tests are started, if not as in the survey. A version may have other dependencies or options.
    pub launches: Vec<Arc<Launch>>,
}

impl Baseline {
    /// The user's command has yet to build it.
    pub fn of_users_files(request: &BuildRequest, workspace: Arc<Workspace>) -> Result<Self> {
        Ok(Self {
            workspace,
            version: Version::new(),
            compilations: new_folder(request)?,
            probed: None,
            launches: Vec::new(),
        })
    }

    /// The same, of the request's version.
    pub fn unbuilt(request: &BuildRequest, workspace: Arc<Workspace>) -> Result<Self> {
        let mut files = Files::new();
        for (path, content) in request.version {
            files.insert(request.invocation.root.join(path), content.clone());
        }
        workspace.show(&files)?;
        Ok(Self {
            version: request.version.clone(),
            ..Self::of_users_files(request, workspace)?
        })
    }

    /// Has the user's command build the request's version, up to where its tests would start.
    pub fn build(request: &BuildRequest, probe: &Probe) -> Result<Self> {
        let mut baseline = Self::unbuilt(request, request.workspaces.fresh()?)?;
        let side = SideBuild::lay_out(request, probe, &baseline, Extent::Launches)?;
        let job = new_folder(request)?;
        fs::write(job.join(CONFIG_FILE), "")?;
        fs::write(job.join(EVENTS_FILE), "")?;
        let output = side
            .attach_to_tool(request.invocation.command().inside(&baseline.workspace))
            .env(JOB, job.to_string_lossy())
            .run_in(
                &baseline.workspace,
                &request.policy,
                &request.invocation.cancel,
            )?;
        let root = baseline.workspace.path(&request.invocation.root);
        if let Some(error) = compile_error(&output, &root) {
            return Err(error);
        }
        baseline.launches = Launch::all_in(&fs::read_to_string(job.join(EVENTS_FILE))?);
        if baseline.launches.is_empty() {
            let text = format!("the tests don't build:\n\n{}", last_lines(&output.text()));
            return Err(Error::Rejected(text, Vec::new()));
        }
        Ok(baseline)
    }

    /// The files of the request's version that are not as they are here, with the contents that they are to have.
    pub fn edits(&self, request: &BuildRequest) -> Version {
        let paths: BTreeSet<&String> = request.version.keys().chain(self.version.keys()).collect();
        let mut edits = Version::new();
        for path in paths {
            let wanted = content(request.version, path, request);
            if wanted != content(&self.version, path, request) {
                edits.insert(path.clone(), wanted);
            }
        }
        edits
    }

    /// Whether javac alone can make the request's version of this one.
    pub fn differs_only_in_code(&self, request: &BuildRequest) -> bool {
        self.edits(request).iter().all(|(path, after)| {
            let (Some(before), Some(after)) = (content(&self.version, path, request), after) else {
                return false;
            };
            let file = request.program.file_named(path);
            let is_test = file.is_some_and(|file| request.program.file(file).is_test);
            // Processors generate code from annotations, and frameworks read them from the class files.
            let keeps_annotations = is_test || annotations(&before) == annotations(after);
            path.ends_with(".java") && !path.ends_with("-info.java") && keeps_annotations
        })
    }
}

fn content(version: &Version, path: &str, request: &BuildRequest) -> Option<Vec<u8>> {
    match version.get(path) {
        Some(content) => content.clone(),
        None => std::fs::read(request.invocation.root.join(path)).ok(),
    }
}

/// The lines that start with an annotation, but for those that only javac reads.
fn annotations(source: &[u8]) -> Vec<&[u8]> {
    let is_for_javac = |line: &[u8]| {
        let names = ["@Override", "@SuppressWarnings", "@Deprecated"];
        names.iter().any(|name| line.starts_with(name.as_bytes()))
    };
    let lines = source.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines
        .filter(|line| line.starts_with(b"@") && !is_for_javac(line))
        .collect()
}

/// The rejection, if the build tool's own compilation has failed. `root` is the project's as the tool sees it.
pub fn compile_error(output: &Output, root: &Path) -> Option<Error> {
    let text = output.text();
    let relative = |path: &Path| {
        path.strip_prefix(root)
            .unwrap_or(path)
            .display()
            .to_string()
    };
    let has_failed = COMPILER_FAILURES.iter().any(|words| text.contains(words));
    (has_failed && !output.status.success()).then(|| rejection(&text, &relative))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_annotations_that_outlast_javac_are_compared() {
        let source = b"/** @param a */\n  @Override\n  @Column(length = 3)\r\n  int a;\n";
        assert_eq!(annotations(source), [b"@Column(length = 3)"]);
    }
}
