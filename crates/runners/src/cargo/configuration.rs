//! The few settings of cargo's configuration that our shims take the place of. Stable cargo cannot be asked for them.

use std::path::{Path, PathBuf};

use cargo_metadata::cargo_platform::{Cfg, Platform};
use faultloc_core::runner::Result;
use toml::{Table, Value};

/// Files that include each other in a circle are cargo's to complain of.
const DEEPEST_INCLUDE: usize = 8;

pub struct Configuration {
    folder: PathBuf,
    /// Those of `--config`, which come before the environment. The first that has a setting decides it.
    given: Vec<Layer>,
    /// The files above the folder and in cargo's home, which come after the environment.
    found: Vec<Layer>,
}

struct Layer {
    table: Table,
    /// Where its relative paths start.
    base: PathBuf,
}

impl Configuration {
    /// `settings` are the values of `--config`. What cannot be read is left for cargo to report.
    pub fn read(folder: &Path, settings: &[String]) -> Self {
        let mut given = Vec::new();
        for setting in settings.iter().rev() {
            if folder.join(setting).is_file() {
                add_file(&folder.join(setting), &mut given, 0);
            } else if let Ok(table) = toml::from_str(setting) {
                let base = folder.to_owned();
                given.push(Layer { table, base });
            }
        }
        let home = match std::env::var_os("CARGO_HOME") {
            Some(home) => Some(folder.join(home)),
            None => std::env::home_dir().map(|home| home.join(".cargo")),
        };
        let mut found = Vec::new();
        for place in folder.ancestors().map(|up| up.join(".cargo")).chain(home) {
            let files = [place.join("config"), place.join("config.toml")];
            if let Some(file) = files.iter().find(|file| file.is_file()) {
                add_file(file, &mut found, 0);
            }
        }
        Self {
            folder: folder.to_owned(),
            given,
            found,
        }
    }

    /// One of the programs under `build`, such as `rustc-wrapper`. An empty name turns it off.
    pub fn program(&self, name: &str) -> Option<String> {
        let (value, base) = match std::env::var(variable_for(&[name])) {
            Ok(program) => (Value::String(program), self.folder.as_path()),
            Err(_) => self.get(&["build", name])?,
        };
        let program = value.as_str().filter(|program| !program.is_empty())?;
        Some(resolve(program, base))
    }

    pub fn targets(&self) -> Vec<String> {
        match self.get(&["build", "target"]) {
            Some((value, _)) => words_of(&value),
            None => Vec::new(),
        }
    }

    /// What starts a target's programs. `cfgs` asks the compiler about the target, which is seldom needed.
    pub fn runner(&self, target: &str, cfgs: impl Fn() -> Result<Vec<Cfg>>) -> Result<Vec<String>> {
        if let Some((value, base)) = self.get(&["target", target, "runner"]) {
            return Ok(command_of(&value, base));
        }
        for layer in self.given.iter().chain(&self.found) {
            let tables = layer.table.get("target").and_then(Value::as_table);
            for (key, table) in tables.into_iter().flatten() {
                if let Some(runner) = table.get("runner")
                    && let Ok(platform @ Platform::Cfg(_)) = key.parse()
                    && platform.matches(target, &cfgs()?)
                {
                    return Ok(command_of(runner, &layer.base));
                }
            }
        }
        Ok(Vec::new())
    }

    /// A setting, and where its relative paths start.
    fn get(&self, keys: &[&str]) -> Option<(Value, &Path)> {
        let from_environment = || {
            let text = std::env::var(format!("CARGO_{}", variable_for(keys))).ok()?;
            Some((Value::String(text), self.folder.as_path()))
        };
        first_of(&self.given, keys)
            .or_else(from_environment)
            .or_else(|| first_of(&self.found, keys))
    }
}

/// The variable that sets a target's runner.
pub fn runner_variable(target: &str) -> String {
    variable_for(&["cargo", "target", target, "runner"])
}

fn variable_for(keys: &[&str]) -> String {
    keys.join("_").to_uppercase().replace(['-', '.'], "_")
}

fn first_of<'a>(layers: &'a [Layer], keys: &[&str]) -> Option<(Value, &'a Path)> {
    layers.iter().find_map(|layer| {
        let mut value = layer.table.get(keys[0])?;
        for key in &keys[1..] {
            value = value.get(key)?;
        }
        Some((value.clone(), layer.base.as_path()))
    })
}

/// Adds a file, and after it those that it includes.
fn add_file(file: &Path, layers: &mut Vec<Layer>, depth: usize) {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let Ok(table) = toml::from_str::<Table>(&text) else {
        return;
    };
    let included = table.get("include").and_then(Value::as_array).cloned();
    let base = file.ancestors().nth(2).unwrap_or(file).to_owned();
    layers.push(Layer { table, base });
    for entry in included.iter().flatten().rev() {
        if let Some(path) = entry.get("path").unwrap_or(entry).as_str()
            && depth < DEEPEST_INCLUDE
        {
            add_file(&file.with_file_name("").join(path), layers, depth + 1);
        }
    }
}

fn words_of(value: &Value) -> Vec<String> {
    let words: Vec<&str> = match value {
        Value::String(text) => text.split_whitespace().collect(),
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    words.into_iter().map(str::to_owned).collect()
}

fn command_of(value: &Value, base: &Path) -> Vec<String> {
    let mut words = words_of(value);
    if let Some(program) = words.first_mut() {
        *program = resolve(program, base);
    }
    words
}

/// A name without a slash is looked for on the path.
fn resolve(program: &str, base: &Path) -> String {
    if program.contains('/') {
        base.join(program).to_string_lossy().into_owned()
    } else {
        program.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_setting_decides_and_paths_start_above_its_file() {
        let top = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = top.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        };
        write(
            ".cargo/config.toml",
            "target.a.runner = 'far'\ntarget.'cfg(odd)'.runner = ['bin/odd', 'x y']",
        );
        write("inner/.cargo/config.toml", "include = ['more.toml']");
        write("inner/.cargo/more.toml", "target.a.runner = 'near -v'");
        let runner = |target: &str, settings: &[String]| {
            let configuration = Configuration::read(&top.path().join("inner"), settings);
            let cfgs = || Ok(vec!["odd".parse().unwrap()]);
            configuration.runner(target, cfgs).unwrap()
        };

        assert_eq!(runner("a", &[]), ["near", "-v"]);
        assert_eq!(runner("a", &["target.a.runner='given'".into()]), ["given"]);
        let odd = top.path().join("bin/odd");
        assert_eq!(runner("b", &[]), [odd.to_str().unwrap(), "x y"]);
    }
}
