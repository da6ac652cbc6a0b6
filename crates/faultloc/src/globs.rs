//! `--include` and `--exclude`.

use clap::Args;
use faultloc_engine::selection;

#[derive(Args)]
pub struct Globs {
    /// Rank only the files that match, written as in .gitignore [default: the project's own code]
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the files that match
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl From<&Globs> for selection::Globs {
    fn from(globs: &Globs) -> Self {
        Self {
            include: globs.include.clone(),
            exclude: globs.exclude.clone(),
        }
    }
}
