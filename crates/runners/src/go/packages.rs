//! Packages, and the ids of their tests: `import/path::TestName/subtest`.

use std::path::Path;

use fs_err as fs;

/// The id under which a package's `init` functions and its `TestMain` fail.
pub fn group_id(package: &str) -> String {
    format!("{package}::TestMain")
}

/// The id under which a package fails that does not build, or that vet rejects.
pub fn build_id(package: &str) -> String {
    format!("{package}::build")
}

pub fn package_of(id: &str) -> &str {
    id.split_once("::").map_or(id, |(package, _)| package)
}

/// The import path of the package in a folder.
pub fn import_path(folder: &Path) -> String {
    for root in folder.ancestors() {
        let manifest = fs::read_to_string(root.join("go.mod")).unwrap_or_default();
        if let (Some(module), Ok(inside)) = (module_path(&manifest), folder.strip_prefix(root)) {
            return format!("{module}/{}", inside.display())
                .trim_end_matches('/')
                .to_owned();
        }
    }
    folder.to_string_lossy().into_owned()
}

fn module_path(manifest: &str) -> Option<&str> {
    let lines = manifest.trim_start_matches('\u{feff}').lines();
    let code = lines.map(|line| line.split("//").next().unwrap_or(line).trim());
    let mut words = code
        .skip_while(|line| !line.starts_with("module"))
        .flat_map(str::split_whitespace);
    let path = words.find(|word| !matches!(*word, "module" | "(" | "module("))?;
    Some(path.trim_matches(['"', '`']))
}

/// Whether the package in `folder` may have a test that `--failing` means by `name`.
pub fn may_have_test(package: &str, folder: &Path, name: &str) -> bool {
    if let Some((named, _)) = name.split_once("::") {
        return package.ends_with(named);
    }
    let function = format!("func {}(", name.split('/').next().unwrap_or(name));
    let has_function = |entry: fs::DirEntry| {
        entry.file_name().to_string_lossy().ends_with("_test.go")
            && fs::read_to_string(entry.path()).is_ok_and(|text| text.contains(&function))
    };
    package.contains(name)
        || fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .any(has_function)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_modules_path_is_found_however_it_is_written() {
        for manifest in [
            "module example.com/m\n\ngo 1.22\n",
            "\u{feff}// The module of old.\r\ngo 1.22\r\nmodule \"example.com/m\" // so\r\n",
            "module (\n\texample.com/m\n)\n",
        ] {
            assert_eq!(module_path(manifest), Some("example.com/m"));
        }
        assert_eq!(module_path("go 1.22\n"), None);
    }
}
