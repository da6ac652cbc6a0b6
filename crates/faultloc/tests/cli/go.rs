//! What is particular to `go test`.

use std::collections::BTreeMap;
use std::process::Command;

use faultloc_core::{Run, Test, Verdict};
use serde_json::json;

use crate::sample::Sample;
use crate::support::{Answer, Project, has, kinds, provided};

/// Line 5 runs for "low", and line 7 for anything else.
const RATES: &str = r#"package m

func Rate(name string) int {
	if name == "low" {
		return 5
	}
	return 12
}
"#;
const LOW: u32 = 5;
const HIGH: u32 = 7;
const LOW_AND_HIGH: &str = r#"
func TestLow(t *testing.T) { if Rate("low") != 5 { t.Fatal("low") } }
func TestHigh(t *testing.T) { if Rate("high") != 21 { t.Fatal("high") } }
"#;

/// A module `m` with [`RATES`], and with tests that import these packages besides `testing`.
fn module(imports: &[&str], tests: &str) -> Option<Project> {
    let imports: String = imports
        .iter()
        .map(|path| format!("import {path:?}\n"))
        .collect();
    let project = has("go").then(Project::new)?;
    project
        .write("go.mod", "module m\n\ngo 1.18\n")
        .write("m.go", RATES);
    project.write(
        "m_test.go",
        format!("package m\nimport \"testing\"\n{imports}{tests}"),
    );
    Some(project)
}

fn faultloc(project: &Project, flags: &[&str]) -> Command {
    project.command(
        &[
            &["run", "--by=ochiai", "--format=json", "--", "go", "test"],
            flags,
        ]
        .concat(),
    )
}

/// The saved run of a command that finds failures, and has nothing to warn of.
#[track_caller]
fn run_of(project: &Project, command: &mut Command) -> Run {
    let answer = Answer::of(command).exits(0).json();
    assert_eq!(answer["warnings"], json!([]));
    faultloc_formats::saved::read(&project.root().join(".faultloc/run.db")).unwrap()
}

#[track_caller]
fn run(project: &Project, flags: &[&str]) -> Run {
    run_of(project, &mut faultloc(project, flags))
}

#[track_caller]
fn assert_verdicts(run: &Run, expected: &[(&str, Verdict)]) {
    let tests = run
        .tests
        .iter()
        .map(|test| (test.id.trim_start_matches("m::"), test.verdict));
    assert_eq!(
        BTreeMap::from_iter(tests),
        BTreeMap::from_iter(expected.iter().copied())
    );
}

#[track_caller]
fn test<'a>(run: &'a Run, name: &str) -> &'a Test {
    run.tests
        .iter()
        .find(|test| test.id.ends_with(name))
        .expect("the test has run")
}

/// Which of the two returns a test has run.
#[track_caller]
fn returns(run: &Run, name: &str) -> Vec<u32> {
    let statements = test(run, name)
        .covered
        .iter()
        .map(|id| run.program.element(id));
    let own = statements.filter(|statement| run.program.file(statement.file).path == "m.go");
    own.map(|statement| statement.line)
        .filter(|line| [LOW, HIGH].contains(line))
        .collect()
}

#[track_caller]
fn assert_low_and_high(run: &Run) {
    assert_verdicts(
        run,
        &[("TestLow", Verdict::Passed), ("TestHigh", Verdict::Failed)],
    );
    assert_eq!(
        [returns(run, "TestLow"), returns(run, "TestHigh")],
        [[LOW], [HIGH]]
    );
}

#[test]
fn examples_and_fuzz_seeds_are_tests() {
    if !has("go") {
        return;
    }
    let sample = Sample::new("go", "sums.go", &["go", "test", "./..."]);
    for (scenario, name) in [("example", "Example_clamp"), ("seed", "FuzzClamp/seed#1")] {
        let answer = sample.blames(scenario, "clamp", &[]);
        assert_eq!(
            answer["failing"],
            json!([format!("example.com/sums::{name}")])
        );
        assert_eq!(answer["lines"][0]["reasons"][1]["kind"], "hint");
    }
}

#[test]
fn the_oldest_go_is_served() {
    if let Some(go) = provided("go-oldest/bin/go") {
        Sample::new("go", "sums.go", &[&go, "test", "./..."]).hints();
    }
}

#[test]
fn parallel_tests_and_their_goroutines_are_kept_apart() {
    let tests = r#"
func TestRates(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	for name, want := range map[string]int{"low": 5, "high": 21} {
		name, want := name, want
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			both.Done()
			both.Wait()
			got := make(chan int)
			go func() { got <- Rate(name) }()
			time.Sleep(50 * time.Millisecond)
			if <-got != want { t.Fail() }
		})
	}
}"#;
    let Some(project) = module(&["sync", "time"], tests) else {
        return;
    };
    let answer = Answer::of(&mut faultloc(&project, &["-parallel=2", "-timeout=2s"]))
        .exits(0)
        .json();
    let run = faultloc_formats::saved::read(&project.root().join(".faultloc/run.db")).unwrap();
    assert_eq!(
        [returns(&run, "/low"), returns(&run, "/high")],
        [[LOW], [HIGH]],
        "{answer}"
    );
}

#[test]
fn a_server_that_outlives_a_test_works_for_each_in_turn() {
    let tests = r#"
var ask io.Writer
var answers io.Reader

func TestMain(m *testing.M) {
	var name string
	for len(os.Args) == 1 {
		if _, err := fmt.Scan(&name); err != nil { return }
		fmt.Println(Rate(name))
	}
	server := exec.Command(os.Args[0])
	server.Env = []string{}
	ask, _ = server.StdinPipe()
	answers, _ = server.StdoutPipe()
	server.Start()
	m.Run()
}

func check(t *testing.T, name string, want int) {
	var got int
	fmt.Fprintln(ask, name)
	if fmt.Fscan(answers, &got); got != want { t.Fail() }
}

func TestLow(t *testing.T) { check(t, "low", 5) }
func TestHigh(t *testing.T) { check(t, "high", 21) }
func TestLowAgain(t *testing.T) { check(t, "low", 5) }"#;
    let Some(project) =
        module(&["fmt", "io", "os", "os/exec"], tests).filter(|_| cfg!(target_os = "linux"))
    else {
        return;
    };
    let run = run(&project, &[]);
    let lines = ["TestLow", "TestHigh", "TestLowAgain"].map(|name| returns(&run, name));
    assert_eq!(lines, [[LOW], [HIGH], [LOW]]);
}

#[test]
fn a_panic_with_a_lock_held_fails_only_its_own_test() {
    let tests = r#"
var lock sync.Mutex

func TestRows(t *testing.T) {
	for _, name := range []string{"high", "low"} {
		t.Run(name, func(t *testing.T) {
			lock.Lock()
			_ = make([]int, 10)[Rate(name)]
			lock.Unlock()
		})
	}
}"#;
    let Some(project) = module(&["sync"], tests) else {
        return;
    };
    let run = run(&project, &[]);
    assert_verdicts(
        &run,
        &[
            ("TestRows/high", Verdict::Failed),
            ("TestRows/low", Verdict::Passed),
        ],
    );
    let failure = test(&run, "/high").failure.as_ref().unwrap();
    assert!(
        failure
            .message
            .starts_with("panic: runtime error: index out of range"),
        "{failure:?}"
    );
}

#[test]
fn many_panics_all_count() {
    let tests = r#"
func TestRows(t *testing.T) {
	for row := 0; row < 60; row++ {
		t.Run("", func(t *testing.T) { _ = make([]int, 10)[Rate([]string{"high", "low"}[row%2])] })
	}
}"#;
    let Some(project) = module(&[], tests) else {
        return;
    };
    let run = run(&project, &[]);
    assert_eq!([run.failing().len(), run.tests.len()], [30, 60]);
}

#[test]
fn a_crash_among_parallel_tests_is_traced_to_its_own() {
    let tests = r#"
func check(t *testing.T, name string) {
	t.Parallel()
	go func() {
		time.Sleep(20 * time.Millisecond)
		_ = make([]int, 10)[Rate(name)]
	}()
	time.Sleep(300 * time.Millisecond)
}

func TestLow(t *testing.T) { check(t, "low") }
func TestHigh(t *testing.T) { check(t, "high") }"#;
    let Some(project) = module(&["time"], tests) else {
        return;
    };
    let run = run(&project, &["-parallel=2"]);
    assert_verdicts(
        &run,
        &[("TestLow", Verdict::Passed), ("TestHigh", Verdict::Crashed)],
    );
    assert_eq!(returns(&run, "TestHigh"), [HIGH]);
    assert_eq!(
        test(&run, "TestHigh").failure.as_ref().unwrap().frames[0].file,
        "m_test.go"
    );
}

#[test]
fn the_race_detector_does_not_see_the_probe() {
    let tests = r#"
func TestBusy(t *testing.T) {
	for row := 0; row < 20; row++ {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			done := make(chan bool)
			go func() { t.Log(Rate("low")); close(done) }()
			t.Run("inner", func(t *testing.T) { t.Log(Rate("high")) })
			<-done
		})
	}
}

var last int

func TestRace(t *testing.T) {
	go func() { last = 1; Rate("low") }()
	time.Sleep(50 * time.Millisecond)
	Rate("high")
	t.Log(last)
}"#;
    let Some(project) = module(&["time"], tests).filter(|_| has("gcc")) else {
        return;
    };
    let run = run(&project, &["-race", "-parallel=8"]);
    assert_eq!([run.failing().len(), run.tests.len()], [1, 21]);
    assert!(test(&run, "TestRace").verdict.fails());
}

#[test]
fn code_that_only_describes_a_failure_gets_no_credit() {
    let tests = r#"
type lazy struct{}

func (lazy) String() string { return fmt.Sprint(Rate("low")) }
func TestHigh(t *testing.T) { if Rate("high") != 21 { t.Errorf("got %v", lazy{}) } }"#;
    let Some(project) = module(&["fmt"], tests) else {
        return;
    };
    let run = run(&project, &[]);
    assert_eq!(returns(&run, "TestHigh"), [HIGH]);
    assert_eq!(
        test(&run, "TestHigh").failure.as_ref().unwrap().message,
        "got 5"
    );
}

#[test]
fn a_test_that_fails_in_one_round_of_several_fails() {
    let tests = r#"
var rounds int

func TestSecond(t *testing.T) { if rounds++; rounds == 2 { t.Error(Rate("high")) } }"#;
    let Some(project) = module(&[], tests) else {
        return;
    };
    assert_verdicts(
        &run(&project, &["-count", "3"]),
        &[("TestSecond", Verdict::Failed)],
    );
}

#[test]
fn the_commands_own_flags_keep_their_meaning() {
    let later = "func TestLater(t *testing.T) {}\nfunc TestUnchosen(t *testing.T) { t.Fail() }";
    let Some(project) = module(&[], &format!("{LOW_AND_HIGH}{later}")) else {
        return;
    };
    assert_low_and_high(&run(
        &project,
        &[
            "-json",
            "-run",
            "Low|High",
            "-coverprofile=cover.out",
            "./...",
        ],
    ));
    assert_low_and_high(&run(&project, &["-failfast"]));
    assert!(!project.root().join("cover.out").exists());
}

#[test]
fn the_users_own_wrappers_and_overlay_are_kept() {
    let check = r#"func init() { if os.Getenv("WRAPPED") != overlaid { panic("not wrapped") } }"#;
    let Some(project) = module(&["os"], &format!("{LOW_AND_HIGH}{check}")) else {
        return;
    };
    let log = project.beside("tools");
    project.script("wrap", r#"export WRAPPED=$1; shift; exec "$@""#);
    project.script(
        "tool",
        &format!(r#"echo "$1" >>{}; exec "$@""#, log.display()),
    );
    project.write("more.txt", "package m\nconst overlaid = \"yes\"\n");
    project.write(
        "overlay.json",
        r#"{"Replace": {"more_test.go": "more.txt"}}"#,
    );
    let mut command = faultloc(
        &project,
        &["-vet=off", "-exec", "./wrap yes", "-overlay=overlay.json"],
    );
    command.env(
        "GOFLAGS",
        format!("-toolexec={}/tool", project.root().display()),
    );
    assert_low_and_high(&run_of(&project, &mut command));
    assert!(std::fs::read_to_string(log).unwrap().contains("/link"));
}

#[test]
fn a_toolchain_in_the_module_cache_takes_the_probe() {
    let Some(project) = module(&[], LOW_AND_HIGH) else {
        return;
    };
    let goroot = Answer::of(Command::new("go").args(["env", "GOROOT"])).stdout;
    let cache = project.beside("modules");
    std::fs::create_dir(&cache).unwrap();
    faultloc_exec::symlink(goroot.trim(), cache.join("toolchain")).unwrap();
    let mut command = faultloc(&project, &[]);
    command
        .env("GOMODCACHE", &cache)
        .env("GOROOT", cache.join("toolchain"));
    assert_low_and_high(&run_of(&project, &mut command));
}

#[test]
fn a_package_that_does_not_build_is_a_failure_of_its_own() {
    let Some(project) = module(&[], LOW_AND_HIGH) else {
        return;
    };
    project.write(
        "wip/a.go",
        "package wip\n\nfunc Later() int { return missing }\n",
    );
    project.write("wip/a_test.go", "package wip\n");
    for flags in [&["./..."][..], &["-json", "./..."]] {
        let answer = Answer::of(&mut faultloc(&project, flags)).exits(0).json();
        assert_eq!(
            answer["failing"],
            json!(["m/wip::build", "m::TestHigh"]),
            "{answer}"
        );
        assert!(
            !kinds(&answer["warnings"]).contains(&"probe-interference"),
            "{answer}"
        );
        let run = faultloc_formats::saved::read(&project.root().join(".faultloc/run.db")).unwrap();
        let failure = test(&run, "::build").failure.as_ref().unwrap();
        assert_eq!(failure.message, "wip/a.go:3:27: undefined: missing");
    }
}

#[test]
fn a_named_test_is_found_without_building_other_packages() {
    let Some(project) = module(&[], LOW_AND_HIGH) else {
        return;
    };
    project.write(
        "other/a_test.go",
        "package other\nfunc init() { panic(0) }\n",
    );
    let named = [
        "run",
        "--by=ochiai",
        "--format=json",
        "--failing=TestLow",
        "--",
        "go",
        "test",
        "./...",
    ];
    let answer = project.run(&named).json();
    assert!(
        answer["tests"]["passed"] == 1 && answer["tests"]["failed"] == 0,
        "{answer}"
    );
}

#[test]
fn mutants_that_do_not_compile_are_withdrawn_when_go_names_them_by_a_relative_path() {
    let Some(project) = module(&[], LOW_AND_HIGH) else {
        return;
    };
    // Its mutants subtract one string from another.
    let joining = "package m\n\nfunc Rate(name string) int {\n\tname = name + name\n\treturn len(name) - 1\n}\n";
    project.write("m.go", joining);
    let mut run = project.command(&["run", "--format=json"]);
    let answer = Answer::of(run.env("TMPDIR", project.beside("")))
        .exits(0)
        .json();
    assert_eq!(answer["warnings"], json!([]));
}
