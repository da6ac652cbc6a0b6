//! The nearest `faultloc.toml`, for what the caller leaves open.

use std::path::Path;
use std::time::Duration;

use faultloc_formats::settings::{self, NAME, Settings};

use crate::config::{Config, TestCommand};
use crate::error::{Error, Result};
use crate::project::upward;
use crate::selection::Globs;

/// Longer times would overflow the clock's arithmetic, and mean the same.
const LONGEST_TIME: Duration = Duration::from_secs(365 * 24 * 3600);

/// Fills in a configuration from the file in or above its folder, if there is one.
pub fn apply(config: &mut Config) -> Result<()> {
    let here = fs_err::canonicalize(&config.folder)?;
    let Some(folder) = upward(&here).find(|folder| folder.join(NAME).exists()) else {
        return Ok(());
    };
    let file = folder.join(NAME);
    let settings = settings::read(&file)?;
    tracing::debug!("using the settings of {}", file.display());
    add_globs(&mut config.globs, &settings);
    if let Some(text) = &settings.budget {
        let budget = parse_duration(text).map_err(|problem| {
            Error::Failed(format!("{}: for `budget`, {problem}", file.display()))
        })?;
        config.budget.get_or_insert(budget);
    }
    if config.command == TestCommand::Detect && !settings.command.is_empty() {
        config.command = TestCommand::FromSettings {
            words: settings.command,
            folder: folder.to_owned(),
        };
    }
    Ok(())
}

/// Fills in globs that start from `folder`. Those of a file further up would not fit, so only the
/// folder's own file is read.
pub fn apply_to_globs(globs: &mut Globs, folder: &Path) -> Result<()> {
    let file = folder.join(NAME);
    if file.exists() {
        add_globs(globs, &settings::read(&file)?);
    }
    Ok(())
}

/// The user's `--include` replaces the team's, and their `--exclude` adds to it.
fn add_globs(globs: &mut Globs, settings: &Settings) {
    if globs.include.is_empty() {
        globs.include = settings.include.clone();
    }
    globs.exclude.splice(0..0, settings.exclude.iter().cloned());
}

/// Reads `90`, `1.5s` or `2m 30s`. A bare number is seconds.
pub fn parse_duration(text: &str) -> std::result::Result<Duration, String> {
    let parsed = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    match parsed {
        Some(time) => Ok(time.min(LONGEST_TIME)),
        None => Err("expected a time such as 30s, 2m or 1h".to_owned()),
    }
}
