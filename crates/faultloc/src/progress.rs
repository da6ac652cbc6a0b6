//! Shows what a session reports while it works.

use std::path::Path;

use faultloc_core::text::as_typed;
use indicatif::ProgressBar;

use crate::options::Common;
use crate::terminal;

/// A live line on standard error, which is cleared when this is dropped.
pub struct Progress<'a> {
    common: &'a Common,
    bar: ProgressBar,
    /// Whether to pass on what the test command printed.
    pub shows_test_output: bool,
}

impl<'a> Progress<'a> {
    pub fn new(common: &'a Common) -> Self {
        Self {
            common,
            bar: terminal::progress(common),
            shows_test_output: common.verbose,
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn show(&self, text: &str) {
        self.bar.set_message(terminal::plain(text).into_owned());
    }
}

impl faultloc_engine::Events for Progress<'_> {
    fn command_chosen(&self, words: &[String], folder: &Path) {
        let mut text = format!("Running `{}`", as_typed(words));
        if std::env::current_dir().is_ok_and(|here| here != folder) {
            text += &format!(" in {}", folder.display());
        }
        self.bar.suspend(|| terminal::note(self.common, &text));
    }

    fn runner_found(&self, command: &str) {
        let text = format!("Found the tests: `{command}`");
        self.bar.suspend(|| terminal::note(self.common, &text));
    }

    fn project_found(&self, root: &Path) {
        self.common.log.belongs_to(root);
    }

    fn progress(&self, text: &str) {
        self.show(text);
    }

    fn test_output(&self, output: &str) {
        // The user's command has ended, so it can no longer see the log appear.
        _ = self.common.log.save();
        if self.shows_test_output {
            self.bar.suspend(|| terminal::relay(output));
        }
    }
}

impl faultloc_reduce::session::Events for Progress<'_> {
    fn progress(&self, text: &str) {
        self.show(text);
    }

    fn note(&self, text: &str) {
        self.bar.suspend(|| terminal::note(self.common, text));
    }

    fn warning(&self, text: &str) {
        self.bar.suspend(|| terminal::warn(self.common, text));
    }

    fn original_rejected(&self, output: &str) {
        if !self.common.quiet {
            self.bar.suspend(|| terminal::relay(output));
        }
    }
}
