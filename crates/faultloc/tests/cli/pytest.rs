//! Finding and running pytest's tests, and what each one executes.

use std::path::Path;

use serde_json::{Value, json};

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject, has_hint};
use crate::support::{Answer, Project, kinds, line_of};

/// Probes in the code, and `sys.monitoring`.
fn on_both_recorders(code: &str, tests: &str, check: impl Fn(Value)) {
    for project in ["python", "python-monitoring"]
        .iter()
        .filter_map(|environment| PythonProject::on(environment, code, tests))
    {
        check(project.covered(&[]));
    }
}

fn counts(answer: &Value, line: u64) -> Option<(u64, u64)> {
    line_of(answer, line).and_then(|entry| {
        entry["evidence"]["ef"]
            .as_u64()
            .zip(entry["evidence"]["ep"].as_u64())
    })
}

#[test]
fn a_shared_line_counts_for_each_test_and_a_throw_ends_the_block() {
    let code = "def f(x):\n    a = 1\n    b = a // x\n    return b\n";
    on_both_recorders(
        code,
        "def test_a(): f(1)\ndef test_b(): f(2)\ndef test_c(): f(0)\n",
        |answer| {
            assert_eq!(
                [2, 3, 4].map(|line| counts(&answer, line)),
                [Some((1, 2)), Some((1, 2)), None]
            );
        },
    );
}

#[test]
fn describing_a_failure_is_not_coverage() {
    let code =
        "class A:\n    def __repr__(self):\n        return 'a'\ndef make():\n    return A()\n";
    on_both_recorders(code, "def test_a():\n    assert make() == 1\n", |answer| {
        assert!(
            counts(&answer, 5).is_some() && counts(&answer, 3).is_none(),
            "{answer}"
        );
    });
}

#[test]
fn children_and_threads_count_for_their_test() {
    let code = "def a():\n    return 1\ndef b():\n    return 2\ndef c():\n    return 3\n";
    let tests = "import subprocess, threading, multiprocessing
def test_all():
    subprocess.run([sys.executable, '-c', 'import lib; lib.a()'], check=True)
    for job in (threading.Thread(target=b), multiprocessing.Process(target=c)):
        job.start(); job.join()
    threading.Thread(target=time.sleep, args=(30,), daemon=True).start()
    assert False
def test_other(): pass
";
    on_both_recorders(code, tests, |answer| {
        assert_eq!(
            [2, 4, 6].map(|line| counts(&answer, line)),
            [Some((1, 0)); 3]
        );
        assert_eq!(kinds(&answer["warnings"]), ["thread-outlives-test"]);
    });
}

#[test]
fn import_time_code_and_shared_fixtures_count_for_the_tests_that_need_them() {
    let code = "LIMIT = 3\nOTHER = 4\ndef limit():\n    return LIMIT\ndef build():\n    return 1\n";
    let tests =
        "@pytest.fixture(scope='module')\ndef thing(): return build()\ndef test_a(thing): pass
def test_b(thing): assert limit() == 4\ndef test_c(): pass\n";
    on_both_recorders(code, tests, |answer| {
        assert_eq!(
            [1, 2, 6].map(|line| counts(&answer, line)),
            [Some((1, 0)), None, Some((1, 1))]
        );
    });
}

#[test]
fn unittest_doctests_and_expected_failures_have_their_verdicts() {
    let code = format!("{DOUBLE}def other():\n    '''\n    >>> double(6)\n    12\n    '''\n");
    let tests = "import unittest
class Base(unittest.TestCase):
    n = 1
    def test_n(self): self.assertEqual(double(self.n), 2 * self.n)
class Large(Base): n = 9
@pytest.mark.xfail
def test_known(): assert double(8) == 16
@pytest.fixture
def broken(): assert double(9) == 18
def test_set_up(broken): pass
";
    let Some(project) = PythonProject::new(&code, tests) else {
        return;
    };
    let answer = project.covered(&["--doctest-modules"]);
    assert_eq!(
        answer["failing"],
        json!([
            "lib.py::lib.other",
            "test_lib.py::Large::test_n",
            "test_lib.py::test_set_up"
        ])
    );
    assert!(
        answer["tests"]["skipped"] == 1 && answer["lines"][0]["line"] == 3,
        "{answer}"
    );
}

#[test]
fn ids_with_random_values_are_followed_by_position() {
    let tests = "@pytest.mark.parametrize('x', [7], ids=[str(os.getpid())])\ndef test_x(x): assert double(x) == 14\n";
    let Some(project) = PythonProject::new(DOUBLE, tests) else {
        return;
    };
    assert!(kinds(&project.ranked(&[])["lines"][0]["reasons"]).contains(&"hint"));
}

#[test]
fn it_works_beside_xdist_and_cov_and_says_what_it_turned_off() {
    let Some(project) = PythonProject::new(
        DOUBLE,
        &format!("{DOUBLE_TESTS}def test_last(): assert double(8) == 16\n"),
    ) else {
        return;
    };
    for own in [&["-n2"][..], &["--cov=lib", "-x"]] {
        let answer = project.covered(own);
        assert_eq!(
            [2, 3].map(|line| counts(&answer, line)),
            [Some((2, 1)), Some((2, 0))],
            "{own:?}"
        );
        assert_eq!(
            kinds(&answer["warnings"]) == ["options-overridden"],
            own.len() == 2
        );
    }
}

#[test]
fn it_works_through_each_way_to_start_pytest() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    let bin = Path::new(&project.python).parent().unwrap();
    project.write("pyproject.toml", "[tool.poetry]\npackage-mode = false\n");
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    for words in [
        &["pytest"][..],
        &["uv", "run", "--no-project", "--offline", "pytest"],
        &["poetry", "run", "pytest"],
    ] {
        let mut command = project.command(&[&["run", "--by=ochiai", "--"], words].concat());
        Answer::of(
            command
                .env("PATH", &path)
                .env("VIRTUAL_ENV", bin.parent().unwrap()),
        )
        .exits(0)
        .prints("1. lib.py:3");
    }
}

#[test]
fn with_no_command_it_finds_the_projects_environment_and_says_so() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    faultloc_exec::symlink(
        Path::new(&project.python).ancestors().nth(2).unwrap(),
        project.root().join(".venv"),
    )
    .unwrap();
    let answer = Answer::of(project.command(&["run"]).env_remove("VIRTUAL_ENV")).exits(0);
    answer
        .complains(".venv/bin/python -m pytest")
        .prints("1 of 2 tests fails")
        .prints("1. lib.py:3 in double");
}

#[test]
fn an_error_on_importing_the_project_is_located_and_any_other_is_not() {
    let Some(project) = PythonProject::new("a = 0\nb = 1 // a\n", DOUBLE_TESTS) else {
        return;
    };
    assert_eq!(project.ranked(&[])["lines"][0]["line"], 2);
    project.write("test_lib.py", "import not_installed\n");
    assert_eq!(
        project
            .attempt(&[], &[])
            .exits(4)
            .complains("not_installed")
            .json()["status"],
        "cannot-run"
    );
}

#[test]
fn no_tests_no_coverage_and_no_project_each_say_so() {
    let Some(project) = PythonProject::new(DOUBLE, "def test_a(): assert 1 == 2\n") else {
        return;
    };
    assert_eq!(
        project
            .attempt(&[], &[])
            .exits(3)
            .complains("--include")
            .json()["status"],
        "no-coverage"
    );
    assert_eq!(
        project.attempt(&[], &["-k", "none"]).exits(4).json()["status"],
        "no-tests"
    );
    Project::new()
        .run(&["run"])
        .exits(4)
        .complains("no tests were found");
}

#[test]
fn a_test_that_needs_an_earlier_one_in_order_to_fail_is_not_called_flaky() {
    let code = "seen = []\ndef note(x):\n    seen.append(x)\n    return len(seen)\n";
    let Some(project) = PythonProject::new(
        code,
        "def test_a(): note(1)\ndef test_b(): assert note(2) == 1\n",
    ) else {
        return;
    };
    let answer = project.covered(&[]);
    assert!(
        answer["tests"]["failed"] == 1 && kinds(&answer["warnings"]) == ["order-dependent-test"],
        "{answer}"
    );
}

#[test]
fn exits_reads_and_floods_inside_tests_spoil_no_other_test() {
    let tests = "def test_exit(): double(6); pytest.exit('now')
def test_abort(): double(6); os.abort()
def test_read(): assert os.read(0, 1) == b''
def test_flood(): os.write(1, b'x' * 20_000_000)
def test_last(): double(1)
";
    let Some(project) = PythonProject::new(DOUBLE, tests) else {
        return;
    };
    let answer = project.covered(&["-s"]);
    assert!(
        answer["tests"]["passed"] == 3 && counts(&answer, 3) == Some((2, 0)),
        "{answer}"
    );
}

#[test]
fn failing_and_ignore_failing_choose_the_failures() {
    let tests = format!(
        "{DOUBLE_TESTS}def test_old(): assert double(1) == 0\ndef test_slow(): time.sleep(20 * ('SLOW' in os.environ))\n"
    );
    let Some(project) = PythonProject::new(DOUBLE, &tests) else {
        return;
    };
    project.write("known.txt", "\u{feff}test_lib.py::test_old\r\n\r\n");
    let answer = project.ranked(&["--by=ochiai", "--ignore-failing=known.txt"]);
    assert!(
        answer["failing"] == json!(["test_lib.py::test_large"]) && answer["tests"]["ignored"] == 1
    );

    let mut command = project.pytest(
        &[
            "run",
            "--format=json",
            "--by=ochiai",
            "--failing=test_large",
            "--budget=1",
        ],
        &[],
    );
    let answer = Answer::of(command.env("SLOW", "1")).exits(0).json();
    assert!(
        answer["failing"] == json!(["test_lib.py::test_large"]) && answer["complete"] == false,
        "{answer}"
    );
    project
        .attempt(&["--failing=test_none"], &[])
        .exits(2)
        .complains("no test called test_none");
}

#[test]
fn it_can_stand_in_for_the_test_step() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    project
        .attempt(&["--exit-like-tests", "--by=ochiai"], &[])
        .exits(1)
        .complains("1 failed, 1 passed");
    project
        .attempt(&["--exit-like-tests"], &["-k", "small"])
        .exits(0);
}

#[test]
fn a_source_file_with_crlf_and_a_byte_order_mark_ranks_as_a_clean_one() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    let clean = project.ranked(&[]);
    project.write(
        "lib.py",
        format!("\u{feff}{}", DOUBLE.replace('\n', "\r\n")),
    );
    assert_eq!(project.ranked(&[])["lines"], clean["lines"]);
}

#[test]
fn a_memoized_result_counts_for_the_failing_test_that_uses_it() {
    let by_decorator = "import functools\n@functools.lru_cache\ndef rate():\n    return 12\n";
    let by_hand = "RATES = {}\ndef rate():\n    if not RATES:\n        RATES['high'] = 12\n    return RATES['high']\n";
    let tests = "def test_a(): assert rate() > 0\ndef test_b(): assert rate() == 21\n";
    for code in [by_decorator, by_hand] {
        let Some(project) = PythonProject::new(code, tests) else {
            return;
        };
        assert_eq!(counts(&project.covered(&[]), 4), Some((1, 1)), "{code}");
    }
}

#[test]
fn without_a_sign_of_memoization_pytest_starts_only_for_the_survey_and_the_server() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    let answer = project.attempt(&["--verbose"], &[]).exits(0);
    assert_eq!(answer.stderr.matches("Starting a fork server").count(), 1);
    let log = project.read(".faultloc/debug.log");
    let starts = log
        .lines()
        .filter(|line| line.contains(", starting `") && line.contains("-m pytest"));
    assert_eq!(starts.count(), 2, "{log}");
}

#[test]
fn what_a_file_of_tests_works_out_as_it_loads_counts_for_the_tests_that_read_it() {
    let code = "def build():\n    return {'high': 12}\n";
    let tests = "TABLE = build()\ndef test_a(): assert TABLE\ndef test_b(): assert TABLE['high'] == 21\ndef test_c(): pass\n";
    on_both_recorders(code, tests, |answer| {
        assert_eq!(counts(&answer, 2), Some((1, 1)));
    });
}

#[test]
fn a_mutant_is_in_force_in_the_processes_that_a_test_starts() {
    let tests = "import subprocess
def test_large():
    printed = subprocess.check_output([sys.executable, '-c', 'import lib; print(lib.double(7))'])
    assert printed == b'14\\n'
";
    let Some(project) = PythonProject::new(DOUBLE, tests) else {
        return;
    };
    assert!(has_hint(&project.ranked(&[]), 3));
}

#[test]
fn a_thread_that_starts_on_import_costs_time_and_no_evidence() {
    let tests = format!(
        "import threading\nthreading.Thread(target=time.sleep, args=(99,), daemon=True).start()\n{DOUBLE_TESTS}"
    );
    let Some(project) = PythonProject::new("def double(x):\n    return x * 3\n", &tests) else {
        return;
    };
    assert!(has_hint(&project.ranked(&["--by=muse"]), 2));
}

#[test]
fn tests_that_ran_in_xdists_workers_get_mutants() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    let answer = project.attempt(&[], &["-n2"]).exits(0).json();
    assert!(
        has_hint(&answer, 3) && answer["warnings"] == json!([]),
        "{answer}"
    );
}

#[test]
fn a_worker_of_xdist_that_dies_or_hangs_costs_only_its_test() {
    let tests = "def test_a(): double(1)
def test_dies(): double(6); os.abort()
def test_hangs(): double(7); time.sleep(99)
def test_z(): double(2)
";
    let Some(project) = PythonProject::new(DOUBLE, tests) else {
        return;
    };
    let answer = project.attempt(&["--by=ochiai", "--timeout=2"], &["-n2"]);
    let answer = answer.exits(0).json();
    assert_eq!(
        answer["failing"],
        json!(["test_lib.py::test_dies", "test_lib.py::test_hangs"])
    );
    assert_eq!(
        [2, 3].map(|line| counts(&answer, line)),
        [Some((2, 2)), Some((2, 0))]
    );
}

#[test]
fn a_threshold_of_coverage_in_a_file_of_settings_still_decides() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    for (threshold, code) in [(99, 1), (10, 0)] {
        project.write(
            ".coveragerc",
            format!("[report]\nfail_under = {threshold}\n"),
        );
        project
            .attempt(&["--exit-like-tests"], &["--cov=lib", "-k", "small"])
            .exits(code);
    }
}

#[test]
fn a_broken_conftest_is_located_and_gets_mutants() {
    let code = "def share(people):\n    return 6 // (people - 1)\n";
    let Some(project) = PythonProject::new(code, "def test_a(): pass\n") else {
        return;
    };
    project.write("conftest.py", "import lib\nlib.share(1)\n");
    assert_eq!(project.ranked(&[])["failing"], json!(["conftest.py"]));
    project
        .write("conftest.py", "")
        .write("test_lib.py", "import lib\nlib.share(1)\n");
    let answer = project.ranked(&[]);
    assert!(
        answer["failing"] == json!(["test_lib.py"]) && has_hint(&answer, 2),
        "{answer}"
    );
}

#[test]
fn failing_collects_only_the_files_that_it_needs() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    project
        .write("test_slow.py", "import time\ntime.sleep(99)\n")
        .write(
            "base.py",
            "import lib\nclass Base:\n    def test_inherited(self): assert lib.double(8) == 16\n",
        )
        .write(
            "heirs/test_heir.py",
            "from base import Base\nclass TestHeir(Base): pass\n",
        );
    for name in ["test_lib.py::test_large", "test_large"] {
        let answer = project.ranked(&["--failing", name, "--budget=2s"]);
        assert_eq!(counts(&answer, 2), Some((1, 1)), "{name}");
    }
    let inherited = project.attempt(&["--by=ochiai", "--failing=test_inherited"], &["heirs"]);
    assert_eq!(
        inherited.exits(0).json()["failing"],
        json!(["heirs/test_heir.py::TestHeir::test_inherited"])
    );
}

#[test]
fn unittests_fixtures_are_credited_to_their_tests_and_fail_by_themselves() {
    let Some(project) = PythonProject::new(DOUBLE, "") else {
        return;
    };
    let run = |fixture: &str| {
        let tests = format!(
            "import unittest\nfrom lib import double\nclass A(unittest.TestCase):\n    def test_a(self): double(1)\n\
             class B(unittest.TestCase):\n    def test_b(self): pass\n    def test_c(self): pass\n{fixture}\n"
        );
        project.write("test_lib.py", tests);
        let words = [
            "run",
            "--format=json",
            "--",
            &project.python,
            "-m",
            "unittest",
        ];
        project.run(&words).exits(0).json()
    };
    for (fixture, id, passed) in [
        (
            "    @classmethod\n    def setUpClass(cls): assert double(7) == 14",
            "test_lib.py::B",
            1,
        ),
        (
            "    @classmethod\n    def tearDownClass(cls): assert double(7) == 14",
            "test_lib.py::B::tearDownClass",
            3,
        ),
        (
            "def setUpModule(): assert double(7) == 14",
            "test_lib.py",
            0,
        ),
        (
            "def tearDownModule(): assert double(7) == 14",
            "test_lib.py::tearDownModule",
            3,
        ),
    ] {
        let answer = run(fixture);
        assert!(
            answer["failing"] == json!([id])
                && answer["tests"]["passed"] == passed
                && has_hint(&answer, 3),
            "{answer}"
        );
    }
    let shared = "    @classmethod\n    def setUpClass(cls): cls.n = double(7)\n    def test_d(self): self.assertEqual(self.n, 14)";
    let answer = run(shared);
    assert!(
        counts(&answer, 3) == Some((1, 2)) && has_hint(&answer, 3),
        "{answer}"
    );
}
