//! Spares us building the dependencies, by copying the user's builds of them. Cargo still checks each one.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

/// Old builds pile up in a `target` folder, so only the newest are copied.
const MAX_BYTES: u64 = 3 << 30;

/// One compilation, as `.fingerprint/NAME-HASH` records it.
struct Unit {
    name: String,
    built: SystemTime,
    compiler: Option<u64>,
}

/// `from` and `to` are the folders of one profile. The workspace's own `members` are left out.
pub fn seed(from: &Path, to: &Path, members: &[&str]) -> io::Result<()> {
    let mut units: Vec<Unit> = entries(&from.join(".fingerprint"))
        .filter_map(|path| unit(&path))
        .collect();
    units.sort_by_key(|unit| std::cmp::Reverse(unit.built));
    let current = units.first().and_then(|unit| unit.compiler);
    let mut outputs: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for path in entries(&from.join("deps")).chain(entries(&from.join("build"))) {
        if let Some((_, hash)) = path
            .file_stem()
            .and_then(|stem| stem.to_str()?.rsplit_once('-'))
        {
            outputs.entry(hash.to_owned()).or_default().push(path);
        }
    }
    let mut bytes = 0;
    for unit in units.iter().filter(|unit| unit.compiler == current) {
        let Some((package, hash)) = unit.name.rsplit_once('-') else {
            continue;
        };
        let files = outputs.get(hash).map_or(&[][..], Vec::as_slice);
        let only_checked = files.iter().all(|path| {
            path.extension()
                .is_some_and(|it| it == "d" || it == "rmeta")
        });
        let record = Path::new(".fingerprint").join(&unit.name);
        if members.contains(&package)
            || only_checked
            || to.join(&record).exists()
            || bytes > MAX_BYTES
        {
            continue;
        }
        let bring = |path: &PathBuf| {
            copy(
                path,
                &to.join(path.strip_prefix(from).map_err(io::Error::other)?),
            )
        };
        bytes += files.par_iter().map(bring).sum::<io::Result<u64>>()?;
        // The record comes last, so that cargo never trusts half of a unit.
        copy(&from.join(&record), &to.join(&record))?;
    }
    Ok(())
}

fn unit(folder: &Path) -> Option<Unit> {
    let record = entries(folder).find(|path| path.extension().is_some_and(|it| it == "json"))?;
    let fields: serde_json::Value = serde_json::from_slice(&fs::read(&record).ok()?).ok()?;
    let name = folder.file_name()?.to_str()?.to_owned();
    Some(Unit {
        name,
        built: record.metadata().ok()?.modified().ok()?,
        compiler: fields["rustc"].as_u64(),
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// Keeps the times, which cargo compares, and gives the size.
fn copy(from: &Path, to: &Path) -> io::Result<u64> {
    let metadata = from.symlink_metadata()?;
    if metadata.is_dir() {
        fs::create_dir_all(to)?;
        return entries(from)
            .map(|inner| copy(&inner, &to.join(inner.file_name().unwrap_or_default())))
            .sum();
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    let _ = fs::remove_file(to);
    if metadata.is_symlink() {
        return faultloc_exec::symlink(fs::read_link(from)?, to).map(|()| 0);
    }
    let bytes = fs::copy(from, to)?;
    File::open(to)?.set_modified(metadata.modified()?)?;
    Ok(bytes)
}
