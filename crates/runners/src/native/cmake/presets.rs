//! Finds the build folder of a test preset. ctest could tell, but would write there as it did so.

use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result};
use serde_json::Value;

const FILES: [&str; 2] = ["CMakeUserPresets.json", "CMakePresets.json"];
/// Presets that inherit or expand deeper than this go round in a circle.
const DEEPEST: usize = 16;

/// All the files of presets of one project.
struct Presets<'a> {
    source: &'a Path,
    files: Vec<(PathBuf, Value)>,
}

/// A field of a preset, and the file that sets it.
struct Field<'a> {
    text: &'a str,
    file: &'a Path,
}

/// `source` is the folder that ctest runs in.
pub fn folder_of_test_preset(name: &str, source: &Path) -> Result<PathBuf> {
    let mut presets = Presets {
        source,
        files: Vec::new(),
    };
    for file in FILES {
        presets.load(&source.join(file));
    }
    presets.build_folder(name).ok_or_else(|| {
        let advice = "Check its name with `ctest --list-presets`, or add --test-dir";
        Error::CannotRun(format!(
            "no build folder is known for the test preset `{name}`. {advice}"
        ))
    })
}

impl Presets<'_> {
    fn load(&mut self, path: &Path) -> Option<()> {
        let path = path.canonicalize().ok()?;
        if self.files.iter().any(|(known, _)| *known == path) {
            return None;
        }
        let content: Value = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
        self.files.push((path.clone(), content.clone()));
        for text in texts(&content["include"]) {
            let included = self.expand(&Field { text, file: &path }, "", 0);
            self.load(&path.with_file_name("").join(included));
        }
        Some(())
    }

    fn build_folder(&self, test_preset: &str) -> Option<PathBuf> {
        let preset = self.field("testPresets", test_preset, "/configurePreset", 0)?;
        let folder = self.field("configurePresets", preset.text, "/binaryDir", 0)?;
        Some(self.source.join(self.expand(&folder, preset.text, 0)))
    }

    /// A preset's own value, or that of the first which it inherits one from.
    fn field(&self, list: &str, preset: &str, pointer: &str, depth: usize) -> Option<Field<'_>> {
        let (file, own) = self.files.iter().find_map(|(file, content)| {
            let mut presets = content[list].as_array()?.iter();
            Some((file, presets.find(|own| own["name"] == preset)?))
        })?;
        if let Some(text) = own.pointer(pointer).and_then(Value::as_str) {
            return Some(Field { text, file });
        }
        let mut parents = texts(&own["inherits"])
            .into_iter()
            .filter(|_| depth < DEEPEST);
        parents.find_map(|parent| self.field(list, parent, pointer, depth + 1))
    }

    /// Replaces each `$SPACE{NAME}` in a field of a configure preset.
    fn expand(&self, field: &Field, preset: &str, depth: usize) -> String {
        let mut expanded = String::new();
        let mut rest = field.text;
        while let Some((before, after)) = rest.split_once('$')
            && let Some((space, after)) = after.split_once('{')
            && let Some((name, after)) = after.split_once('}')
        {
            let own = |pointer: &str| {
                let found = self.field("configurePresets", preset, pointer, 0)?;
                (depth < DEEPEST).then(|| self.expand(&found, preset, depth + 1))
            };
            let text = |path: Option<&Path>| path.map(|path| path.display().to_string());
            let value = match (space, name) {
                ("", "sourceDir") => text(Some(self.source)),
                ("", "sourceParentDir") => text(self.source.parent()),
                ("", "sourceDirName") => text(self.source.file_name().map(Path::new)),
                ("", "fileDir") => text(field.file.parent()),
                ("", "presetName") => Some(preset.to_owned()),
                ("", "generator") => own("/generator"),
                ("", "hostSystemName") => Some(system_name().to_owned()),
                ("", "dollar") => Some("$".to_owned()),
                ("env", _) => own(&format!("/environment/{name}")).or(std::env::var(name).ok()),
                ("penv", _) => std::env::var(name).ok(),
                _ => None,
            };
            expanded += before;
            expanded += &value.unwrap_or_default();
            rest = after;
        }
        expanded + rest
    }
}

fn system_name() -> &'static str {
    if cfg!(target_os = "macos") {
        "Darwin"
    } else {
        "Linux"
    }
}

/// A value that may be one text or a list of them.
fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(values) => values.iter().filter_map(Value::as_str).collect(),
        other => Vec::from_iter(other.as_str()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_folder_is_found_through_includes_parents_and_macros() {
        let scratch = tempfile::tempdir().unwrap();
        let write =
            |name: &str, text: &str| std::fs::write(scratch.path().join(name), text).unwrap();
        write(
            "base.json",
            r#"{"configurePresets": [{"name": "base", "binaryDir": "out/$env{KIND}-${presetName}"}]}"#,
        );
        write(
            "CMakePresets.json",
            r#"{"include": ["base.json"],
                "configurePresets": [{"name": "debug", "inherits": ["base"], "environment": {"KIND": "x"}}],
                "testPresets": [{"name": "all", "configurePreset": "debug"}, {"name": "quick", "inherits": "all"},
                                {"name": "circle", "inherits": "circle"}]}"#,
        );
        let folder = |name: &str| folder_of_test_preset(name, scratch.path()).ok();
        assert_eq!(folder("quick"), Some(scratch.path().join("out/x-debug")));
        assert_eq!(folder("circle"), None);
    }
}
