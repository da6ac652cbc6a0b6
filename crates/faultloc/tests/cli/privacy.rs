//! A password that the tests never print is in nothing that faultloc shows or leaves behind.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject, has_hint};
use crate::support::{Answer, Project, eventually, has, kinds, line_of};

const PASSWORD: &str = "made-up-8d1f6c";
const CARD: &str = "4929173355018842";
/// The password as text, as bytes and letter by letter, and the card's number.
const TRACES: [&str; 4] = ["8d1f6c", "56, 100, 49, 102", "'8', 'd', '1'", "49291733550"];
const FORMATS: [&str; 7] = ["text", "json", "markdown", "github", "sarif", "html", "csv"];

const CLIENT: &str = r#"def address(port, key):
    password, card = open(".env").read().split()
    card = int(card)
    raw = list(password.encode())
    letters = list(password)
    url = "db://app:" + password + "@db"
    return url, port + 1
def port(number, key):
    return address(number, key)[1]
"#;
const CLIENT_TESTS: &str = r#"KEY = open(".env").read().split()[0]
def test_port():
    assert port(5432, KEY) == 5432
def test_address():
    assert address(80, KEY) == ("db://" + KEY, 80), "cannot use " + KEY
@pytest.mark.parametrize("key", [KEY])
def test_any_key(key):
    assert port(1, key) > 0
"#;
/// With these, pytest prints no message.
const TERSE: [&str; 2] = ["--tb=no", "-rN"];

fn plant(project: &Project) {
    project.write(".env", format!("{PASSWORD} {CARD}\n"));
    project.write(".gitignore", ".env\nlocal.js\ntarget\n");
}

fn leaks(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    TRACES.iter().any(|trace| text.contains(trace))
}

fn leaking_files(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build();
    let files = walk
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let paths = files.map(ignore::DirEntry::into_path);
    paths
        .filter(|path| leaks(&std::fs::read(path).unwrap()))
        .collect()
}

#[track_caller]
fn assert_nothing_leaks(project: &Project, answer: &Answer) {
    let mut shown = format!("{}{}", answer.stdout, answer.stderr);
    for format in FORMATS {
        shown += &project.run(&["rank", "--format", format]).exits(0).stdout;
    }
    assert!(!leaks(shown.as_bytes()), "{shown}");
    for folder in [project.root().join(".faultloc"), project.beside("cache")] {
        assert_eq!(leaking_files(&folder), [] as [PathBuf; 0]);
    }
}

fn mode(path: PathBuf) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn pythons_values_messages_and_ids_are_hidden_and_rank_as_they_would_if_shown() {
    let Some(project) = PythonProject::new(CLIENT, CLIENT_TESTS) else {
        return;
    };
    plant(&project);
    let argument = format!("--junit-prefix={PASSWORD}");
    let own = [TERSE[0], TERSE[1], &argument];
    let hidden = project.attempt(&[], &own).exits(0);
    assert_nothing_leaks(&project, &hidden);
    assert!(hidden.stdout.contains("<tuple of length 2>"));
    let explained = project.run(&["explain", "lib.py:7"]).exits(0);
    explained.prints("test_any_key[<text of length 14, no. 1>]");

    let shown = project.attempt(&["--show-values"], &own).exits(0);
    assert!(leaks(shown.stdout.as_bytes()));
    let evidence = |answer: &Answer| line_of(&answer.json(), 7).unwrap()["evidence"].clone();
    assert!(evidence(&shown)["origin"].is_number());
    assert_eq!(evidence(&hidden)["origin"], evidence(&shown)["origin"]);
    assert_eq!(hidden.json()["lines"][0]["line"], 7);
}

#[test]
fn a_shard_runs_the_tests_whose_ids_its_plan_hides() {
    let tests = format!(
        "{DOUBLE_TESTS}@pytest.mark.parametrize('key', open('.env').read().split())\n\
         def test_key(key):\n    assert double(9) > 9\n"
    );
    let Some(project) = PythonProject::new(DOUBLE, &tests) else {
        return;
    };
    plant(&project);
    project.ranked(&["--plan-only", "--save=../plan.db"]);
    let answer = project.attempt(&["--plan=../plan.db"], &[]).exits(0);
    assert!(has_hint(&answer.json(), 3), "{}", answer.stdout);
    assert!(!leaks(&std::fs::read(project.beside("plan.db")).unwrap()));
    assert_nothing_leaks(&project, &answer);
}

#[test]
fn generated_tests_are_written_only_without_secrets() {
    let code = "def login(n):\n    key = open('.env').read()\n    if n > 5:\n        return key + 'a'\n    return 'no'\n";
    let tests = "def test_login():\n    assert login(7)[-1] == 'a'\ndef test_no():\n    assert login(1) == 'no'\n";
    let Some(project) = PythonProject::new(code, tests) else {
        return;
    };
    plant(&project);
    project.commit().write("lib.py", code.replace("'a'", "'b'"));
    let words = [
        "sharpen",
        "--good=HEAD",
        "--strategy=all",
        "--emit=../emitted",
    ];
    let answer = Answer::of(&mut project.pytest(&words, &TERSE)).exits(0);
    let answer = answer
        .complains("--show-values writes all")
        .complains("Wrote 1 file");
    assert_eq!(
        leaking_files(&project.beside("emitted")),
        [] as [PathBuf; 0]
    );
    assert_nothing_leaks(&project, &answer);
}

#[test]
fn rusts_values_are_hidden() {
    let project = Project::new();
    plant(&project);
    let code = r#"pub fn address(port: u32) -> String {
    let settings = std::fs::read_to_string(".env").unwrap();
    let (password, card) = settings.trim().split_once(' ').unwrap();
    let card: u64 = card.parse().unwrap();
    let raw = password.as_bytes().to_vec();
    format!("{password}{card}{}:{}", raw.len(), port + 1)
}
pub fn port(number: u32) -> String {
    address(number).rsplit(':').next().unwrap().to_owned()
}
#[test]
fn keeps_the_port() {
    assert_eq!(port(5432), "5432");
}
"#;
    let manifest = "[package]\nname = 'a'\nedition = '2021'\n[workspace]\n";
    project
        .write("Cargo.toml", manifest)
        .write("src/lib.rs", code);
    let answer = project
        .run(&["run", "--format=json", "--without=mutants"])
        .exits(0);
    let json = answer.json();
    assert!(kinds(&line_of(&json, 6).unwrap()["reasons"]).contains(&"origin"));
    assert_nothing_leaks(&project, &answer);
}

#[test]
fn ignored_code_that_is_ranked_loses_its_secrets() {
    if !has("node") {
        return;
    }
    let project = Project::new();
    plant(&project);
    let local = format!(
        "exports.port = function (n) {{\n  const key = '{PASSWORD}';\n  return key ? n + 1 : 0;\n}};\n"
    );
    let test = "require('node:test')('port', () => require('node:assert').equal(require('./local').port(1), 1));\n";
    project
        .write("local.js", local)
        .write("port.test.js", test)
        .write("package.json", "{}")
        .commit();
    let answer = project
        .run(&["run", "--", "node", "--test"])
        .exits(0)
        .prints("local.js:3");
    assert_nothing_leaks(&project, &answer);
}

#[test]
fn the_run_and_the_reports_of_private_source_are_private() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    let source = project.root().join("lib.py");
    std::fs::set_permissions(source, Permissions::from_mode(0o600)).unwrap();
    project.write("report.html", "An earlier report");
    project.covered(&[]);
    project
        .run(&["rank", "--format=html", "--output=report.html"])
        .exits(0);
    for file in [".faultloc/run.db", "report.html"] {
        assert_eq!(mode(project.root().join(file)), 0o600, "{file}");
    }
    for folder in project.beside("cache").read_dir().unwrap() {
        assert_eq!(mode(folder.unwrap().path()), 0o700);
    }
}

#[test]
fn a_run_that_is_killed_leaves_its_log() {
    let Some(project) = PythonProject::new(DOUBLE, "def test_hangs():\n    time.sleep(60)\n")
    else {
        return;
    };
    project.write(".faultloc/debug.log", "");
    let mut run = project.pytest(&["run"], &[]).spawn().unwrap();
    let has_log = || project.read(".faultloc/debug.log").contains("Running");
    eventually("the log names the command", has_log);
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(has_log());
}
