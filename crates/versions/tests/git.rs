//! The history and the edits of real repositories.

use std::path::Path;
use std::process::Command;

use faultloc_core::ranker::Ranker;
use faultloc_core::ranking::Ranking;
use faultloc_core::{Run, SourceFile, Test, Verdict};
use faultloc_exec::Cancel;
use faultloc_versions::changes::Changes;
use faultloc_versions::git::Git;
use faultloc_versions::history;
use faultloc_versions::snapshot::Snapshot;

fn git(folder: &Path, line: &str) {
    let mut command = Command::new("git");
    command
        .args(["-c", "user.name=a", "-c", "user.email=a@example.com"])
        .args(["-c", "protocol.file.allow=always"])
        .args(line.split(' '))
        .current_dir(folder);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn write(folder: &Path, path: &str, text: &str) {
    let file = folder.join(path);
    fs_err::create_dir_all(file.parent().unwrap()).unwrap();
    fs_err::write(file, text).unwrap();
}

fn commit(folder: &Path, path: &str, text: &str) {
    write(folder, path, text);
    for line in ["init -q", "add -Af", "commit -qm Change"] {
        git(folder, line);
    }
}

/// A run with history, in which a failing test executes all of one file.
fn with_history(root: &Path, path: &str) -> Run {
    let (program, _) = faultloc_syntax::program(vec![SourceFile {
        path: path.to_owned(),
        text: Some(fs_err::read_to_string(root.join(path)).unwrap()),
        is_test: false,
    }]);
    let test = Test {
        verdict: Verdict::Failed,
        covered: program.elements_of(0).collect(),
        ..Test::default()
    };
    let mut run = Run {
        program,
        tests: vec![test],
        ..Run::default()
    };
    let ranking = Ranking::new(&run, &Ranker::default());
    let git = Git::open(root, &Cancel::new()).unwrap();
    history::collect(&git, &mut run, &ranking, None, 1);
    run
}

fn uncommitted_lines(run: &Run) -> Vec<u32> {
    let elements = run.evidence.history.uncommitted.iter();
    elements.map(|&id| run.program.element(id).line).collect()
}

fn changed_since_head(root: &Path) -> Vec<String> {
    let cancel = Cancel::new();
    let good = Snapshot::of_revision(root, "HEAD", &cancel)
        .unwrap()
        .unwrap();
    let today = Snapshot::of_folder(root, &cancel).unwrap();
    let changes = Changes::between(&good, &today, &Default::default()).unwrap();
    changes.good().into_keys().collect()
}

#[test]
fn an_edit_is_found_in_a_renamed_file_whose_name_git_quotes() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let text = "def f():\n    first = 1\n    second = 2\n    third = 3\n    return 4\n";
    commit(root, "shop/old.py", text);
    git(root, "mv shop/old.py shop/say\"é\".py");
    write(root, "shop/say\"é\".py", &text.replace('2', "5"));
    let run = with_history(&root.join("shop"), "say\"é\".py");
    assert_eq!(uncommitted_lines(&run), [3]);
    assert_eq!(run.evidence.history.churn, [(0, 1)]);
}

#[test]
fn churn_follows_a_function_that_uncommitted_lines_have_moved() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let text = |value| format!("def busy():\n    return {value}\ndef calm():\n    return 0\n");
    for value in 1..=3 {
        commit(root, "a.py", &text(value));
    }
    write(root, "a.py", &format!("# one\n# two\n{}", text(3)));
    let mut churn = with_history(root, "a.py").evidence.history.churn;
    churn.sort();
    assert_eq!(churn, [(0, 3), (1, 1)]);
}

#[test]
fn a_submodule_is_compared_with_its_own_old_content() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("project");
    commit(&folder.path().join("helper"), "base.py", "LOW = 5\n");
    commit(&root, "a.py", "A = 1\n");
    git(&root, "submodule -q add ../helper helper");
    commit(&root, "a.py", "A = 2\n");
    write(&root, "a.py", "A = 3\n");
    assert_eq!(changed_since_head(&root), ["a.py"]);
    write(&root, "helper/base.py", "LOW = 6\n");
    assert_eq!(changed_since_head(&root), ["a.py", "helper/base.py"]);
}

#[test]
fn an_edit_to_a_tracked_file_that_git_ignores_can_be_reversed() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    write(root, ".gitignore", "lib/\n");
    commit(root, "lib/a.py", "A = 1\n");
    write(root, "lib/a.py", "A = 2\n");
    write(root, "lib/built.py", "");
    assert_eq!(changed_since_head(root), ["lib/a.py"]);
}
