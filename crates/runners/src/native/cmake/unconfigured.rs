//! A project that has no build folder yet gets one in our cache.

use std::path::Path;
use std::sync::Arc;

use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Cache, project_around};
use faultloc_harness::{CommandLine, Invocation, Policy, Workspace, last_lines};
use faultloc_sandbox::Host;

use super::CACHE;

/// Whether this is a plain `ctest` in a project's source, where it would find no test.
pub fn is_meant(words: &[String], folder: &Path) -> bool {
    words == ["ctest"]
        && folder.join("CMakeLists.txt").exists()
        && !folder.ancestors().any(|above| above.join(CACHE).exists())
}

/// Gives the command for the new build folder, and the cache that holds it.
pub fn configure(invocation: &Invocation) -> Result<(Invocation, Cache)> {
    let source = &invocation.folder;
    let cache = Cache::open("cmake-folder", source.as_os_str().as_encoded_bytes())?;
    let build = cache.path().join("build").to_string_lossy().into_owned();
    // Some projects write to their source as they are configured. A copy would not do, as CMake keeps its path.
    let host = Host::detect(project_around(source), &invocation.cancel)?;
    let workspace = match host.has_overlays() {
        true => Workspace::new(&host)?,
        false => Workspace::in_place(&host),
    };
    let cmake = CommandLine::new(["cmake", "-S", ".", "-B", &build], source);
    let output = cmake.run_in(
        &Arc::new(workspace),
        &Policy::AS_THE_USER,
        &invocation.cancel,
    )?;
    if !output.status.success() {
        return Err(Error::CannotRun(format!(
            "CMake cannot configure the project with its defaults:\n\n{}\n\nConfigure it with `cmake -B build` and \
             the options that it needs",
            last_lines(&output.stderr)
        )));
    }
    let mut configured = invocation.clone();
    configured.words.extend(["--test-dir".to_owned(), build]);
    Ok((configured, cache))
}
