//! What a session tells its caller while it works.

use std::path::Path;

/// Any of the session's threads may call these. Finer detail goes to `tracing`.
pub trait Events: Sync {
    /// No command was given, so the session chose this one, to run in `folder`.
    fn command_chosen(&self, _words: &[String], _folder: &Path) {}

    /// The command is a wrapper, and is about to start this runner.
    fn runner_found(&self, _command: &str) {}

    fn project_found(&self, _root: &Path) {}

    /// What is being done now. It replaces the text before it.
    fn progress(&self, _text: &str) {}

    /// What the test command printed in its first run.
    fn test_output(&self, _output: &str) {}
}

/// For a caller that wants only the result.
impl Events for () {}
