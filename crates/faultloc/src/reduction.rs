//! The options that `reduce` and `debloat` share, and starting their session.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use faultloc_engine::settings::parse_duration;
use faultloc_reduce::session::{Config, Judge, Session, Subject, TestRights};

use crate::options::Common;
use crate::progress::Progress;

#[derive(Args)]
pub struct Options {
    /// Write the result to this new file or folder, and leave the original alone
    #[arg(long, value_name = "PATH")]
    pub to: Option<PathBuf>,
    /// The limit for one call [default: ten times the first call's time, plus 2s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Stop after this many calls of the test
    #[arg(long, value_name = "N")]
    max_calls: Option<NonZeroUsize>,
    /// Stop after this long
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    budget: Option<Duration>,
    /// Keep the last candidates, in DIR/interesting and DIR/uninteresting
    #[arg(long, value_name = "DIR")]
    save_trials: Option<PathBuf>,
    /// Let the test write to this file or folder, such as its log. It must exist
    #[arg(long, value_name = "PATH", conflicts_with = "unconfined")]
    allow_write: Vec<PathBuf>,
    /// Let the test change any file and reach other programs, whatever the candidate makes it do
    #[arg(long)]
    unconfined: bool,
}

impl Options {
    pub fn start<'a>(
        &self,
        subject: Subject,
        judge: Judge,
        progress: &'a Progress,
        common: &Common,
    ) -> anyhow::Result<Session<'a>> {
        let config = Config {
            timeout: self.timeout,
            max_calls: self.max_calls,
            budget: self.budget,
            save_trials: self.save_trials.clone(),
            jobs: common.jobs(),
            rights: match self.unconfined {
                true => TestRights::Unconfined,
                false => TestRights::MayWrite(self.allow_write.clone()),
            },
        };
        let cancel = common.cancel_on_signals()?;
        Ok(Session::start(subject, judge, &config, progress, cancel)?)
    }
}
