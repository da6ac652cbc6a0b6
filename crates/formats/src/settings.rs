//! `faultloc.toml`: a team's defaults.

use std::path::Path;

use toml::{Table, Value};

use crate::lines::{ReadError, excerpt};

pub const NAME: &str = "faultloc.toml";
const KEYS: [&str; 4] = ["command", "include", "exclude", "budget"];
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, PartialEq)]
pub struct Settings {
    pub command: Vec<String>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// As `--budget` takes it.
    pub budget: Option<String>,
}

pub fn read(path: &Path) -> Result<Settings, ReadError> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(ReadError::new(path, "it passes the limit of 1 MiB"));
    }
    let text = std::fs::read_to_string(path).map_err(|error| ReadError::new(path, error))?;
    parse(&text).map_err(|problem| ReadError::new(path, problem))
}

fn parse(text: &str) -> Result<Settings, String> {
    let mut settings = Settings::default();
    for (key, value) in text
        .parse::<Table>()
        .map_err(|error| error.to_string().trim_end().to_owned())?
    {
        match (key.to_lowercase().as_str(), value) {
            ("command", Value::String(line)) => {
                settings.command =
                    shlex::split(&line).ok_or("a quote in `command` is not closed")?;
            }
            ("command", value) => settings.command = strings(&key, value)?,
            ("include", value) => settings.include.extend(strings(&key, value)?),
            ("exclude", value) => settings.exclude.extend(strings(&key, value)?),
            ("budget", Value::String(time)) => settings.budget = Some(time),
            ("budget", Value::Integer(seconds)) => settings.budget = Some(seconds.to_string()),
            ("budget", Value::Float(seconds)) => settings.budget = Some(seconds.to_string()),
            ("budget", _) => return Err("`budget` must be a time, such as \"30s\"".to_owned()),
            (_, Value::Table(_)) => {
                return Err(format!(
                    "the keys stand in no table; remove the heading {}",
                    excerpt(&key)
                ));
            }
            (unknown, _) => {
                return Err(format!(
                    "{} is not a key; {}",
                    excerpt(&key),
                    suggestion(unknown)
                ));
            }
        }
    }
    Ok(settings)
}

fn strings(key: &str, value: Value) -> Result<Vec<String>, String> {
    let values = if let Value::Array(values) = value {
        values
    } else {
        vec![value]
    };
    let strings = values.iter().map(|value| value.as_str().map(str::to_owned));
    strings
        .collect::<Option<_>>()
        .ok_or_else(|| format!("`{key}` must be a string in quotes, or a list of them"))
}

fn suggestion(unknown: &str) -> String {
    let unknown: String = unknown.chars().take(40).collect();
    let likeness = |key: &str| {
        if unknown.contains(key) {
            1.0
        } else {
            strsim::jaro(&unknown, key)
        }
    };
    match KEYS
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .filter(|key| likeness(key) > 0.7)
    {
        Some(key) => format!("did you mean `{key}`?"),
        None => format!("the keys are {}", KEYS.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_as_people_save_them_mean_the_same() {
        let clean =
            parse("command = ['pytest', '-k', 'a b']\ninclude = ['src']\nbudget = '30'\n").unwrap();
        let saved =
            "\u{feff}# ours\r\n\r\nCommand = \"pytest -k 'a b'\"\r\nINCLUDE = 'src'\r\nbudget = 30";
        assert_eq!((parse(saved).unwrap(), clean.command.len()), (clean, 3));
    }

    #[test]
    fn a_slip_is_named() {
        for (text, advice) in [
            ("exlude = 'a'", "did you mean `exclude`?"),
            ("test-command = 'a'", "did you mean `command`?"),
            ("zzz = 1", "the keys are"),
            ("[faultloc]\nbudget = 1", "remove the heading"),
            ("include = 3", "in quotes"),
            ("\nbudget = 30s", "line 2"),
        ] {
            assert!(
                parse(text).unwrap_err().contains(advice),
                "{text}: {:?}",
                parse(text)
            );
        }
    }
}
