//! What a process that died in a test has left in its job's folder: its map of hits, and its stack.

use std::path::Path;

use faultloc_core::{Frame, Verdict};
use faultloc_exec::Status;
use faultloc_formats::trace;
use faultloc_harness::{Record, Report};

/// `SIGPROF`, with which a trial ends when it has used up its processor time.
const OUT_OF_TIME: Status = Status::Signalled(27);

/// `root` is the project's, as the tests saw it.
pub fn complete(report: &mut Report, root: &Path) {
    for record in report.records.iter_mut().filter(|record| record.was_cut) {
        if report.output.status == OUT_OF_TIME {
            record.test.verdict = Verdict::TimedOut;
        }
        // A fork reports this only as a test ends. Without the switch, the test did end.
        record.reached = true;
        add_hits(record, &report.folder);
        add_stack(record, &report.folder, root);
    }
}

/// The map has a byte for each statement, which is set if that has run since the probe last reported.
fn add_hits(record: &mut Record, folder: &Path) {
    let map = std::fs::read(folder.join(format!("hits-{}", record.writer))).unwrap_or_default();
    for (site, byte) in (0..).zip(map) {
        if byte != 0 {
            record.test.covered.insert(site);
        }
    }
}

fn add_stack(record: &mut Record, folder: &Path, root: &Path) {
    let dump = std::fs::read(folder.join(format!("stack-{}", record.writer))).unwrap_or_default();
    let stacks = trace::parse(&String::from_utf8_lossy(&dump));
    // There is one for each thread, and the main thread's comes last.
    let name = record.test.id.name();
    let own = stacks
        .iter()
        .rfind(|stack| stack.frames.iter().any(|frame| frame.function == name));
    let Some(stack) = own.or(stacks.last()) else {
        return;
    };
    let is_in_project = |frame: &&Frame| {
        let real = Path::new(&frame.file).canonicalize();
        let is_inside = real.is_ok_and(|real| real.starts_with(root));
        is_inside && !frame.file.contains("site-packages") && !frame.file.contains("faultloc_probe")
    };
    let failure = record.test.failure.get_or_insert_default();
    failure.frames = stack.frames.iter().filter(is_in_project).cloned().collect();
    // After a hang, the signal that the dump names is ours.
    if record.test.verdict == Verdict::Crashed {
        failure.message = stacks[0].message.clone();
    }
}
