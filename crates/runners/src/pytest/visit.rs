//! Another version's tests: a survey of only those, confined to a replica.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use faultloc_core::Test;
use faultloc_core::runner::{Error, Result, Scope, Visit};
use faultloc_exec::interrupted;

use super::server::moved;
use super::survey::Surveyor;
use super::{Session, Suite};
use crate::replica::{Lodging, confine};

pub fn run(session: &mut Session, visit: &Visit) -> Result<Vec<Test>> {
    let Session {
        invocation,
        probe,
        suite,
        lodging,
        ..
    } = session;
    let origin = suite
        .origin
        .as_ref()
        .ok_or_else(|| Error::CannotRun("pytest has not been started".to_owned()))?;
    let lodging = Lodging::of(lodging, &invocation.root, visit.version)?;
    let (copy, edits) = (&lodging.replica.path, lodging.scratch.path().join("edits"));
    // An editable install leads to the user's tree whatever the path says, so the probe reads these in its place.
    let _ = fs::remove_dir_all(&edits);
    for (path, content) in visit.version.iter().filter(|_| !visit.measured) {
        let path = edits.join("files").join(path);
        fs::create_dir_all(path.parent().unwrap_or(&edits))?;
        fs::write(path, content.as_deref().unwrap_or_default())?;
    }
    let moved = |path: &String| moved(path, &invocation.root, copy);
    let path = Vec::from_iter(origin.path.iter().map(moved));
    let command = || {
        let mut command = Command::new(&origin.command[0]);
        command.args(&origin.command[1..]);
        command.args(
            ["-c", "from faultloc_probe import visit; visit()"]
                .iter()
                .filter(|_| !probe.is_unittest),
        );
        command
            .args(origin.arguments.iter().map(moved))
            .current_dir(moved(&origin.folder))
            .envs(&origin.environment);
        command
            .env("PYTHONPATH", path.join(":"))
            .env("TMPDIR", &lodging.temporary)
            .env("FAULTLOC_COPY", copy);
        // Two versions of a file can have the same size and time, by which bytecode is known.
        command
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env_remove("FAULTLOC_HITS");
        command.envs((!visit.measured).then_some(("FAULTLOC_EDITS", &edits)));
        command
    };
    let ids = Vec::from_iter(
        visit
            .tests
            .iter()
            .map(|it| suite.places.get(&it.id).map_or(&it.id, |(id, _)| id)),
    );
    let files = BTreeSet::from_iter(ids.iter().filter_map(|id| id.split("::").next()));
    let is_module = |id: &&&String| !id.contains("::");
    let modules = Vec::from_iter(ids.iter().filter(is_module));
    let orders = serde_json::json!({"first": [], "only": {"ids": ids, "added": visit.added, "files": files}});
    let confinement = confine(
        visit.unconfined,
        [
            lodging.scratch.path().to_owned(),
            probe.scratch.path().to_owned(),
        ],
    )?;
    let scope = Scope {
        timeout: Some(visit.limit),
        ..Scope::default()
    };
    let (program, confinement) = (visit.program, confinement.as_ref());
    let surveyor = Surveyor {
        invocation,
        probe,
        program,
        scope: &scope,
        command: &command,
        orders,
        confinement,
    };
    let mut tests = surveyor
        .run(&mut Suite::default(), &|_| (), &mut |_| ())?
        .tests;
    // A module that could not be imported stands as a test, and has passed once it can be.
    let mended = Vec::from_iter(
        modules
            .into_iter()
            .filter(|id| tests.iter().all(|test| test.id != ***id)),
    );
    tests.extend(mended.into_iter().map(|id| Test {
        id: (*id).clone(),
        ..Test::default()
    }));
    interrupted().map_or(Ok(tests), |_| Err(Error::Interrupted))
}
