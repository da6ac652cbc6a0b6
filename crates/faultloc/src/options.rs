//! The options that mean the same in every command, and the state that all commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, ValueEnum};
use faultloc_exec::Cancel;
use indicatif::MultiProgress;

use crate::log::Log;
use crate::outcome::Status;

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// How to write the result; `run`, `rank`, `sharpen` and `merge` have those from text to tbar
    #[arg(long, global = true, value_enum, ignore_case = true, default_value_t)]
    pub format: Format,
    /// Write the result to a file instead of standard output
    #[arg(long, short, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Show only the first N entries [default: a few as text, otherwise all]
    #[arg(long, global = true, value_name = "N")]
    pub top: Option<NonZeroUsize>,
    /// How many things to do at once [default: the number of cores]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The same input and seed give the same output
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Start in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// When to use colour; NO_COLOR is honoured
    #[arg(long, global = true, value_enum, value_name = "WHEN", default_value_t)]
    color: clap::ColorChoice,
    /// Print no progress and no warnings
    #[arg(long, short, global = true, overrides_with = "verbose")]
    pub quiet: bool,
    /// Say more about what is being done
    #[arg(long, short, global = true, overrides_with = "quiet")]
    pub verbose: bool,
    /// A signal cancels it, once [`Common::cancel_on_signals`] has been called.
    #[arg(skip)]
    pub cancel: Cancel,
    #[arg(skip)]
    pub log: Log,
    /// Holds the progress bar, which must be hidden while a line is printed.
    #[arg(skip)]
    pub screen: MultiProgress,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Html,
    Markdown,
    Sarif,
    Github,
    Editor,
    Csv,
    Gzoltar,
    FlacocoCsv,
    FlacocoJson,
    Tbar,
    Dot,
    Svg,
}

impl Common {
    /// Sets the colours, the current folder and the number of threads.
    pub fn apply(&self) -> anyhow::Result<()> {
        match self.color {
            clap::ColorChoice::Auto => {}
            clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
        if let Some(folder) = &self.folder {
            std::env::set_current_dir(folder)
                .with_context(|| format!("cannot enter {}", folder.display()))?;
        }
        Ok(rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs())
            .build_global()?)
    }

    /// From now on a signal cancels this token, so that finished work can be saved.
    pub fn cancel_on_signals(&self) -> std::io::Result<&Cancel> {
        faultloc_exec::cancel_on_signals(&self.cancel)?;
        Ok(&self.cancel)
    }

    /// Refuses, before any work is done, a format other than text, JSON and `others`.
    pub fn offer(&self, others: &[Format]) -> anyhow::Result<()> {
        let offered = [&[Format::Text, Format::Json], others].concat();
        if offered.contains(&self.format) {
            return Ok(());
        }
        let values = offered.iter().filter_map(Format::to_possible_value);
        let names: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
        Err(Status::Usage.because(format!("this command's formats are {}", names.join(", "))))
    }

    pub fn jobs(&self) -> usize {
        self.jobs
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get)
    }
}
