//! What every runner must get right, on its project in `samples/`.

use serde_json::{Value, json};

use crate::support::{Answer, Project, has, provided, python};

struct Sample {
    project: Project,
    command: Vec<String>,
    /// The file with the faults.
    source: &'static str,
}

impl Sample {
    fn new(folder: &str, source: &'static str, command: &[&str]) -> Self {
        let command = command.iter().map(|word| (*word).to_owned()).collect();
        Self {
            project: Project::copy_of(&format!("samples/{folder}")),
            command,
            source,
        }
    }

    fn run(&self, scenario: &str, options: &[&str]) -> Answer {
        let mut command = self
            .project
            .command(&[&["run", "--format=json"], options, &["--"]].concat());
        Answer::of(
            command
                .args(&self.command)
                .env("SCENARIO", scenario)
                .env("MARK", self.project.beside("mark")),
        )
    }

    /// One test fails, the others keep their verdicts, and the first line is in `function`.
    #[track_caller]
    fn blames(&self, scenario: &str, function: &str, options: &[&str]) -> Value {
        let answer = self.run(scenario, options).exits(0).json();
        let (tests, first) = (&answer["tests"], &answer["lines"][0]);
        assert!(
            tests["failed"] == 1 && tests["skipped"] == 1 && tests["passed"].as_u64() >= Some(7),
            "{tests}"
        );
        let name = first["function"]
            .as_str()
            .unwrap_or_default()
            .to_lowercase();
        assert!(
            name.ends_with(function) && first["file"] == self.source,
            "{scenario}: {first}"
        );
        answer
    }

    /// The default ranking puts the wrong value first, with the mutant that mends it.
    fn hints(&self) {
        let wrong = self.blames("wrong", "clamp", &[]);
        assert!(
            self.first_lines(&wrong).contains("value > high") && wrong["warnings"] == json!([]),
            "{wrong}"
        );
        let reasons = wrong["lines"][0]["reasons"].as_array().unwrap();
        assert!(
            reasons.iter().any(|it| it["diff"]
                .as_str()
                .is_some_and(|diff| diff.contains("+ return high"))),
            "{wrong}"
        );
    }

    /// The line of the first entry, and the one before it.
    fn first_lines(&self, answer: &Value) -> String {
        let line = answer["lines"][0]["line"].as_u64().unwrap() as usize;
        self.project
            .read(self.source)
            .lines()
            .skip(line - 2)
            .take(2)
            .collect()
    }
}

/// They share one project, since its first build is most of the cost.
fn all_scenarios(sample: Sample) {
    let (quick, before) = (["--by", "ochiai"], sample.project.read(sample.source));
    sample.hints();
    let thrown = sample.blames(
        "throw",
        "share",
        &["--by", "ef / (1 + ep) + frame + size / 9"],
    );
    assert!(sample.first_lines(&thrown).contains('/'), "{thrown}");
    sample.blames("crash", "settle", &quick);
    let hung = sample.blames("hang", "halve", &["--by", "ochiai", "--timeout", "3"]);
    assert_eq!(hung["warnings"][0]["kind"], "test-timed-out");
    sample.blames("odd", "clamp", &quick);

    let flaky = sample.run("flaky", &quick).exits(3).json();
    assert!(
        flaky["tests"]["flaky"] == 1 && flaky["warnings"][0]["kind"] == "flaky-test",
        "{flaky}"
    );
    assert_eq!(
        sample.run("", &quick).exits(3).json()["status"],
        "no-failures"
    );
    assert_eq!(sample.project.read(sample.source), before);

    let mended = before
        .replacen("return low", "return LOW", 1)
        .replacen("return low", "return high", 1)
        .replace("LOW", "low");
    sample
        .project
        .write(sample.source, mended)
        .write(".gitignore", "build\nnode_modules\n")
        .commit()
        .write(sample.source, &before);
    let mut isolate = sample.project.command(&["isolate", "--good=HEAD", "--"]);
    Answer::of(isolate.args(&sample.command).env("SCENARIO", "wrong"))
        .exits(0)
        .prints("return high");

    // In Python this is an error on import, and so a failure to locate.
    sample.project.write(sample.source, before + "\n)(\n");
    let broken = sample.run("", &quick);
    if !sample.source.ends_with(".py") {
        assert_eq!(broken.exits(4).json()["status"], "cannot-run");
    }
}

fn pytest_in(environment: &str) {
    if let Some(python) = python(environment) {
        all_scenarios(Sample::new("pytest", "sums.py", &[&python, "-m", "pytest"]));
    }
}

#[test]
fn pytest() {
    pytest_in("python");
}

#[test]
fn pytest_on_the_oldest_python() {
    pytest_in("python-oldest");
}

#[test]
fn pytest_with_sys_monitoring() {
    pytest_in("python-monitoring");
}

#[test]
fn cargo() {
    all_scenarios(Sample::new("cargo", "src/lib.rs", &["cargo", "test"]));
}

#[test]
fn unittest() {
    if let Some(python) = python("python") {
        all_scenarios(Sample::new(
            "unittest",
            "sums.py",
            &[&python, "-m", "unittest"],
        ));
    }
}

#[test]
fn django() {
    if let Some(python) = python("python") {
        Sample::new("unittest", "sums.py", &[&python, "manage.py", "test"]).hints();
    }
}

#[test]
fn nextest() {
    Sample::new("cargo", "src/lib.rs", &["cargo", "nextest", "run"]).blames(
        "wrong",
        "clamp",
        &["--by=ochiai"],
    );
}

#[test]
fn go() {
    if has("go") {
        all_scenarios(Sample::new("go", "sums.go", &["go", "test", "./..."]));
    }
}

#[test]
fn go_examples_and_fuzz_seeds_are_tests() {
    if has("go") {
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
}

fn cmake(compiler: &str, command: &[&str]) -> Option<Sample> {
    let sample =
        (has("cmake") && has(compiler)).then(|| Sample::new("ctest", "sums.c", command))?;
    for words in [&["-B", "build"][..], &["--build", "build"]]
        .into_iter()
        .take(1 + usize::from(command[0] != "ctest"))
    {
        Answer::of(
            std::process::Command::new("cmake")
                .args(words)
                .env("CC", compiler)
                .current_dir(sample.project.root()),
        )
        .exits(0);
    }
    Some(sample)
}

#[test]
fn ctest_with_gcc() {
    cmake("gcc", &["ctest", "--test-dir", "build"])
        .into_iter()
        .for_each(all_scenarios);
}

#[test]
fn googletest_with_clang() {
    cmake("clang", &["build/sums_test"])
        .iter()
        .for_each(Sample::hints);
}

#[test]
fn googletests_share_a_process_and_are_still_credited_with_the_statics_they_use() {
    let Some(sample) = cmake("gcc", &["ctest", "--test-dir", "build"]) else {
        return;
    };
    let (project, starts) = (&sample.project, sample.project.beside("mark"));
    project.write(
        "CMakeLists.txt",
        project
            .read("CMakeLists.txt")
            .replace("sums_test.cpp", "table_test.cpp table.cpp"),
    );
    project.write(
        "table.cpp",
        "static int early() {\n    return 1;\n}\nint base = early();\n\
         static int late() {\n    return 2;\n}\nint table() {\n    static int value = late();\n    return value;\n}\n",
    );
    project.write(
        "tests/table_test.cpp",
        r#"#include <gtest/gtest.h>
#include <fstream>
int table();
static bool counted = (std::ofstream(getenv("MARK"), std::ios::app) << '.').good();
struct Rows : testing::TestWithParam<int> {};
TEST(Table, First) { EXPECT_GT(table(), 0); }
TEST(Table, Second) { EXPECT_GT(table(), 1); }
TEST(Table, Exact) { EXPECT_EQ(table(), 3); }
TEST_P(Rows, Other) {}
INSTANTIATE_TEST_SUITE_P(All, Rows, testing::Range(0, 50));
"#,
    );
    let passing = |answer: Value| {
        assert_eq!(answer["failing"], json!(["sums::Table.Exact"]));
        let of = |line: u32| {
            answer["lines"]
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["line"] == line)
                .unwrap()
        };
        [2, 6].map(|line| of(line)["evidence"]["ep"].as_u64().unwrap())
    };
    assert_eq!(
        passing(sample.run("", &["--by=ochiai"]).exits(0).json()),
        [52, 2]
    );
    assert!(std::fs::read(&starts).unwrap().len() < 10);

    let hidden = "add_library(table SHARED table.cpp)\ntarget_link_libraries(sums_test table)\n\
                  target_link_options(table PRIVATE -Wl,-Bsymbolic)\n";
    project.write(
        "CMakeLists.txt",
        project.read("CMakeLists.txt").replace(" table.cpp", "") + hidden,
    );
    assert_eq!(
        passing(sample.run("", &["--by=ochiai"]).exits(0).json()),
        [52, 2]
    );
}

#[test]
fn a_hang_between_googletests_ends_and_a_failure_that_needs_an_earlier_test_is_reported() {
    let Some(sample) = cmake("gcc", &["ctest", "--test-dir", "build"]) else {
        return;
    };
    sample.project.write(
        "tests/sums_test.cpp",
        r#"#include <gtest/gtest.h>
extern "C" int halve(unsigned);
static bool is_spoilt;
TEST(Order, First) { is_spoilt = true; }
TEST(Order, Second) { EXPECT_FALSE(is_spoilt); }
struct Stuck : testing::Test {
    static void SetUpTestSuite() { halve(3); }
};
TEST_F(Stuck, Never) {}
"#,
    );
    let answer = sample
        .run("", &["--by=ochiai", "--timeout=2"])
        .exits(0)
        .json();
    assert_eq!(answer["failing"], json!(["sums::Stuck.Never"]));
    assert!(
        answer["tests"]["passed"] == 1 && answer["tests"]["flaky"] == 1,
        "{answer}"
    );
}

#[test]
fn a_minor_suspect_in_a_header_gets_mutants_only_with_a_budget() {
    let Some(sample) = cmake("gcc", &["ctest", "--test-dir", "build"]) else {
        return;
    };
    let project = &sample.project;
    project.write(
        "twice.h",
        "static int twice(int x) {\n    return x * 2;\n}\n",
    );
    let steps = "        x += 1;\n".repeat(6);
    project.write("sums.c", format!("#include \"twice.h\"\nint grow(int x) {{\n    x = twice(x);\n    if (x > 9) {{\n{steps}    }}\n    return x;\n}}\n"));
    project.write(
        "tests/sums_test.cpp",
        r#"#include <gtest/gtest.h>
extern "C" int grow(int);
struct Rows : testing::TestWithParam<int> {};
TEST_P(Rows, Small) { EXPECT_EQ(grow(GetParam()), 2 * GetParam()); }
INSTANTIATE_TEST_SUITE_P(All, Rows, testing::Range(-20, 5));
TEST(Sums, Large) { EXPECT_EQ(grow(5), 15); }
"#,
    );
    let is_mutated = |options: &[&str]| {
        let answer = sample.run("", options).exits(0).json();
        ["sums.c", "twice.h"].map(|file| {
            answer["lines"]
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["file"] == file && it["evidence"]["impact"].is_number())
        })
    };
    assert_eq!(
        [is_mutated(&[]), is_mutated(&["--budget=5m"])],
        [[true, false], [true, true]]
    );
}

#[test]
fn a_probe_that_the_compiler_rejects_costs_a_build_only_once() {
    let Some(sample) = cmake("gcc", &["ctest", "--test-dir", "build"]) else {
        return;
    };
    let (project, log) = (&sample.project, sample.project.beside("builds"));
    // In C++11, such a function may hold nothing but its `return`.
    project.write("old.cpp", "constexpr int one() {\n    return 1;\n}\n");
    let more = format!(
        "add_library(old old.cpp)\nset_target_properties(old PROPERTIES CXX_STANDARD 11)\n\
         add_custom_target(count ALL sh -c \"echo >> '{}'\" VERBATIM)\n",
        log.display()
    );
    project.write("CMakeLists.txt", project.read("CMakeLists.txt") + &more);
    let builds = [(); 2].map(|()| {
        assert_eq!(
            sample.blames("wrong", "clamp", &["--by=ochiai"])["warnings"][0]["kind"],
            "unmeasured-code"
        );
        std::fs::read(&log).unwrap().len()
    });
    assert!(builds[0] > 1 && builds[1] == builds[0] + 1, "{builds:?}");
}

fn npm_test(folder: &str, source: &'static str) {
    if let Some(packages) = provided("node/node_modules") {
        let sample = Sample::new(folder, source, &["npm", "test"]);
        faultloc_exec::symlink(packages, sample.project.root().join("node_modules")).unwrap();
        all_scenarios(sample);
    }
}

#[test]
fn vitest() {
    npm_test("vitest", "src/sums.ts");
}

#[test]
fn jest() {
    npm_test("jest", "sums.js");
}

#[test]
fn node() {
    npm_test("node", "sums.mjs");
}

const JAVA: &str = "lib/src/main/java/shop/Sums.java";

#[test]
fn maven() {
    if has("mvn") {
        all_scenarios(Sample::new("junit", JAVA, &["mvn", "test"]));
    }
}

#[test]
fn a_test_that_junit_gives_up_on_does_not_swallow_the_later_ones() {
    let sample = Sample::new("junit", JAVA, &["mvn", "test"]);
    let tests = "package till;\npublic class ALateTest {\n  @org.junit.Test(timeout = 300) public void a() { shop.Sums.halve(-1); }\n  \
                 @org.junit.Test public void b() { shop.Sums.settle(1); }\n}\n";
    sample
        .project
        .write("old/src/test/java/till/ALateTest.java", tests);
    if has("mvn") {
        assert_eq!(
            sample.blames("", "halve", &["--by=ochiai"])["failing"],
            json!(["till.ALateTest#a"])
        );
    }
}

#[test]
fn gradle() {
    if let Some(gradle) = provided("conda/bin/gradle") {
        Sample::new("junit", JAVA, &[&gradle, "test"]).hints();
    }
}
