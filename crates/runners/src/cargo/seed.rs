//! Spares us builds, by copying the user's into our own target folder. Cargo still checks each one.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs_err as fs;
use rayon::prelude::*;

/// Old builds pile up in a `target` folder, so only the newest are copied.
const MAX_BYTES: u64 = 3 << 30;
/// Cargo sets these to paths in the target folder. A test that has the user's compiled in would use what is there.
const TARGET_PATHS: [&str; 2] = ["env-dep:CARGO_TARGET_TMPDIR", "env-dep:CARGO_BIN_EXE_"];

/// One compilation, as the folder `.fingerprint/PACKAGE-HASH` records it.
pub struct Unit {
    pub package: String,
    hash: String,
    /// Such as `lib-NAME` or `test-integration-test-NAME`.
    role: String,
    built: SystemTime,
    compiler: Option<u64>,
}

impl Unit {
    fn read(folder: &Path) -> Option<Self> {
        let record = entries(folder).find(|path| has_extension(path, "json"))?;
        let fields: serde_json::Value = serde_json::from_slice(&fs::read(&record).ok()?).ok()?;
        let (package, hash) = folder.file_name()?.to_str()?.rsplit_once('-')?;
        Some(Self {
            package: package.to_owned(),
            hash: hash.to_owned(),
            role: record.file_stem()?.to_str()?.to_owned(),
            built: record.metadata().ok()?.modified().ok()?,
            compiler: fields["rustc"].as_u64(),
        })
    }

    pub fn is_test(&self) -> bool {
        self.role.starts_with("test-")
    }

    pub fn is_called(&self, target: &str) -> bool {
        let rest = self.role.strip_suffix(target);
        rest.is_some_and(|rest| rest.ends_with('-'))
    }

    fn record(&self, profile: &Path) -> PathBuf {
        let name = format!("{}-{}", self.package, self.hash);
        profile.join(".fingerprint").join(name)
    }
}

/// Copies the wanted units that are newer than ours. `from` and `to` are the folders of one profile.
pub fn seed(from: &Path, to: &Path, is_wanted: &dyn Fn(&Unit) -> bool) -> io::Result<()> {
    let records = entries(&from.join(".fingerprint"));
    let mut units: Vec<Unit> = records.filter_map(|path| Unit::read(&path)).collect();
    units.sort_by_key(|unit| std::cmp::Reverse(unit.built));
    let compiler = units.first().and_then(|unit| unit.compiler);
    let outputs = outputs_by_hash(from);
    let mut tests = HashSet::new();
    let mut bytes = 0;
    for unit in &units {
        let files = outputs.get(&unit.hash).map_or(&[][..], Vec::as_slice);
        let is_only_checked = files
            .iter()
            .all(|path| has_extension(path, "d") || has_extension(path, "rmeta"));
        if unit.compiler != compiler || is_only_checked || !is_wanted(unit) {
            continue;
        }
        // Test binaries are large, so only the latest build of each is worth a copy.
        let is_superseded = unit.is_test() && !tests.insert((&unit.package, &unit.role));
        let is_here = Unit::read(&unit.record(to)).is_some_and(|own| own.built >= unit.built);
        if is_superseded || is_here || names_target_folder(files) {
            continue;
        }
        // The record goes first and comes last, so that cargo never trusts half of a unit.
        faultloc_exec::remove_tree(&unit.record(to));
        let bring = |path: &PathBuf| {
            let inside = path.strip_prefix(from).map_err(io::Error::other)?;
            copy(path, &to.join(inside))
        };
        bytes += files.par_iter().map(bring).sum::<io::Result<u64>>()?;
        copy(&unit.record(from), &unit.record(to))?;
        if bytes > MAX_BYTES {
            break;
        }
    }
    Ok(())
}

fn outputs_by_hash(profile: &Path) -> HashMap<String, Vec<PathBuf>> {
    let mut outputs: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for path in entries(&profile.join("deps")).chain(entries(&profile.join("build"))) {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        if let Some((_, hash)) = stem.rsplit_once('-') {
            outputs.entry(hash.to_owned()).or_default().push(path);
        }
    }
    outputs
}

fn names_target_folder(outputs: &[PathBuf]) -> bool {
    let lists = outputs.iter().filter(|path| has_extension(path, "d"));
    let mut texts = lists.filter_map(|path| fs::read_to_string(path).ok());
    texts.any(|text| TARGET_PATHS.iter().any(|variable| text.contains(variable)))
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|own| own == wanted)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let found = std::fs::read_dir(folder).into_iter().flatten().flatten();
    found.map(|entry| entry.path())
}

/// Keeps the times, which cargo compares, and gives the size.
fn copy(from: &Path, to: &Path) -> io::Result<u64> {
    let metadata = fs::symlink_metadata(from)?;
    if metadata.is_dir() {
        fs::create_dir_all(to)?;
        let copy_inner =
            |path: PathBuf| copy(&path, &to.join(path.file_name().unwrap_or_default()));
        return entries(from).map(copy_inner).sum();
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    let _ = fs::remove_file(to);
    if metadata.is_symlink() {
        return faultloc_exec::symlink(fs::read_link(from)?, to).map(|()| 0);
    }
    let bytes = fs::copy(from, to)?;
    fs::File::open(to)?
        .file()
        .set_modified(metadata.modified()?)?;
    Ok(bytes)
}
