//! Runs again the steps of the user's command that compile what its tests load. `steps.cjs` has found them.

use std::sync::Arc;

use faultloc_core::runner::{Error, Result};
use faultloc_harness::{BuildRequest, Launch, Purpose, last_lines, protocol};
use fs_err as fs;

use super::probe::Attachment;

/// Leaves their output for this build in the main workspace.
pub fn run(steps: &[Arc<Launch>], request: &BuildRequest, attachment: &Attachment) -> Result<()> {
    if steps.is_empty() {
        return Ok(());
    }
    // No linter runs now, so the probes may stay on disk.
    let workspace = request.main_with(&[request.version, request.probed])?;
    // A step may be a whole script. The preload, which needs a job, ends it when its tests would begin.
    let job = tempfile::tempdir_in(request.jobs_folder)?;
    fs::write(job.path().join(protocol::CONFIG_FILE), "")?;
    for step in steps {
        let mut command = attachment
            .to_launch(step)
            .env(protocol::JOB, job.path().to_string_lossy())
            .env("FAULTLOC_NODE_REBUILDING", "1");
        let is_checked = request.purpose == Purpose::Version && !request.is_measured;
        if !is_checked {
            command = command.args(step.details.get("skips-checks"));
        }
        let output = command.run_in(
            &workspace,
            &request.policy_for_probes,
            &request.invocation.cancel,
        )?;
        let has_reached_tests = fs::remove_file(job.path().join("reached-tests")).is_ok();
        // A compiler's checks may object to probes, and it writes its output all the same.
        if !output.status.success() && !has_reached_tests && !request.is_measured {
            let text = format!("the tests don't build:\n\n{}", last_lines(&output.text()));
            return Err(Error::Rejected(text, Vec::new()));
        }
    }
    Ok(())
}
