//! The nearest `faultloc.toml`, for what the command line leaves open.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use faultloc_formats::settings::{self, NAME, Settings};

use crate::options::duration;
use crate::project::upward;
use crate::selection::Globs;
use crate::testing::Testing;

pub fn apply(testing: &mut Testing, globs: &mut Globs) -> anyhow::Result<()> {
    let Some((
        folder,
        Settings {
            command,
            include,
            exclude,
            budget,
        },
    )) = find()?
    else {
        return Ok(());
    };
    let budget = budget.as_deref().map(duration).transpose();
    let budget = budget
        .map_err(|problem| anyhow!("{}: for `budget`, {problem}", folder.join(NAME).display()))?;
    globs.default_to(include, exclude);
    testing.budget = testing.budget.or(budget);
    testing.usual = (!command.is_empty()).then_some((command, folder));
    Ok(())
}

/// For a command whose globs start from the current folder, where those of a file further up would not fit.
pub fn apply_here(globs: &mut Globs) -> anyhow::Result<()> {
    if Path::new(NAME).exists() {
        let Settings {
            include, exclude, ..
        } = settings::read(Path::new(NAME))?;
        globs.default_to(include, exclude);
    }
    Ok(())
}

fn find() -> anyhow::Result<Option<(PathBuf, Settings)>> {
    let here = Path::new(".").canonicalize()?;
    let Some(folder) = upward(&here).find(|folder| folder.join(NAME).exists()) else {
        return Ok(None);
    };
    Ok(Some((
        folder.to_owned(),
        settings::read(&folder.join(NAME))?,
    )))
}
