//! What is particular to C and C++, CMake, CTest and GoogleTest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::sample::Sample;
use crate::support::{Answer, has, kinds, line_of};

const CTEST: [&str; 3] = ["ctest", "--test-dir", "build"];
const QUICK: [&str; 1] = ["--by=ochiai"];

/// Its first argument is what `clamp` gets, and its second what it should give.
const CHECK: &str = r#"#include <stdlib.h>
int clamp(int, int, int);
int main(int count, char **words) { return count < 3 || clamp(atoi(words[1]), 0, 10) != atoi(words[2]); }
"#;

/// The sample's `sums.c` with a plain C program for its tests, and these lines in `CMakeLists.txt`. It is not configured.
fn plain_c(lines: &str) -> Option<Sample> {
    if !has("cmake") || !has("gcc") {
        return None;
    }
    let sample = Sample::new("ctest", "sums.c", &CTEST);
    let start = "cmake_minimum_required(VERSION 3.21)\nproject(sums C)\nenable_testing()\n\
                 add_executable(check sums.c tests/check.c)\n";
    sample.project.write("tests/check.c", CHECK);
    sample
        .project
        .write("CMakeLists.txt", [start, lines].concat());
    Some(sample)
}

fn cmake(sample: &Sample, words: &[&str]) {
    let mut command = Command::new("cmake");
    Answer::of(command.args(words).current_dir(sample.project.root())).exits(0);
}

fn build(sample: &Sample, folder: &str, options: &[&str]) {
    cmake(sample, &[&["-B", folder], options].concat());
    cmake(sample, &["--build", folder]);
}

/// With a launcher that notes faultloc's compilations in its cache, where a confined build may write.
fn build_noting_compilations(sample: &Sample) {
    let body = r#"for cache in "$FAULTLOC_CACHE"/cmake-*/; do
  [ -d "$cache" ] && echo "$@" >> "$cache/compiled"
done
exec "$@""#;
    let script = sample.project.script("note", body).root().join("note");
    let [c, cpp] = ["C", "CXX"]
        .map(|language| format!("-DCMAKE_{language}_COMPILER_LAUNCHER={}", script.display()));
    build(sample, "build", &[&c, &cpp]);
}

/// The compiler's commands that have been noted since the last call.
fn take_compilations(sample: &Sample) -> String {
    let mut commands = String::new();
    for folder in std::fs::read_dir(sample.project.beside("cache")).unwrap() {
        let log = folder.unwrap().path().join("compiled");
        commands += &std::fs::read_to_string(&log).unwrap_or_default();
        let _ = std::fs::remove_file(log);
    }
    commands
}

/// GoogleTest's sample, with other tests.
fn with_cases(cases: &str) -> Option<Sample> {
    let sample = Sample::cmake("gcc", &CTEST)?;
    let text = format!("#include <gtest/gtest.h>\n{cases}");
    sample.project.write("tests/sums_test.cpp", text);
    Some(sample)
}

fn append(sample: &Sample, file: &str, text: &str) {
    sample.project.write(file, sample.project.read(file) + text);
}

/// How many passing tests have executed a line.
fn passing_at(answer: &Value, line: u64) -> u64 {
    let entry = line_of(answer, line).unwrap_or_else(|| panic!("no line {line} in {answer}"));
    entry["evidence"]["ep"].as_u64().unwrap()
}

fn is_on_the_stack(answer: &Value, line: u64) -> bool {
    line_of(answer, line).is_some_and(|entry| entry["evidence"]["frame"].as_f64() > Some(0.0))
}

fn times_of_files(folder: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let mut times = BTreeMap::new();
    for entry in std::fs::read_dir(folder).unwrap().flatten() {
        times.insert(entry.path(), entry.metadata().unwrap().modified().unwrap());
        if entry.file_type().unwrap().is_dir() {
            times.extend(times_of_files(&entry.path()));
        }
    }
    times
}

#[test]
fn cases_share_a_process_and_are_still_credited_with_the_statics_they_use() {
    let Some(sample) = with_cases(
        r#"#include <fstream>
int table();
static bool counted = (std::ofstream(getenv("MARK"), std::ios::app) << '.').good();
struct Rows : testing::TestWithParam<int> {};
TEST(Table, First) { EXPECT_GT(table(), 0); }
TEST(Table, Second) { EXPECT_GT(table(), 1); }
TEST(Table, Exact) { EXPECT_EQ(table(), 3); }
TEST_P(Rows, Other) {}
INSTANTIATE_TEST_SUITE_P(All, Rows, testing::Range(0, 50));
"#,
    ) else {
        return;
    };
    sample.project.write(
        "table.cpp",
        "static int early() {\n    return 1;\n}\nint base = early();\n\
         static int late() {\n    return 2;\n}\nint table() {\n    static int value = late();\n    return value;\n}\n",
    );
    // The library has an instance of the probe that the program's listener cannot see.
    let library = "add_library(table SHARED table.cpp)\ntarget_link_libraries(sums_test table)\n\
                   target_link_options(table PRIVATE -Wl,-Bsymbolic)\n";
    append(&sample, "CMakeLists.txt", library);
    let answer = sample.run("", &QUICK).exits(0).json();
    assert_eq!(answer["failing"], json!(["sums::Table.Exact"]));
    assert_eq!([2, 6, 10].map(|line| passing_at(&answer, line)), [52, 2, 2]);
    assert!(std::fs::read(sample.project.beside("mark")).unwrap().len() < 10);
}

#[test]
fn a_failure_that_needs_an_earlier_case_is_reported_and_a_death_test_is_no_crash() {
    let Some(sample) = with_cases(
        r#"extern "C" int clamp(int, int, int), settle(int);
static int value = 5;
TEST(Order, First) { value = 11; }
TEST(Order, Second) { EXPECT_GT(clamp(value, 0, 10), 0); }
TEST(Debt, Dies) { EXPECT_DEATH(clamp(11, 0, 10) + settle(101), ""); }
"#,
    ) else {
        return;
    };
    let answer = sample.run("", &QUICK).exits(0).json();
    assert_eq!(answer["failing"], json!(["sums::Order.Second"]));
    assert_eq!(answer["tests"]["passed"], 2);
    assert_eq!(kinds(&answer["warnings"]), ["order-dependent-test"]);
    assert_eq!(
        passing_at(&answer, 8),
        1,
        "the fork's statements are its test's"
    );
}

#[test]
fn discovered_cases_keep_their_names_before_their_program_is_built() {
    let Some(sample) = Sample::cmake("gcc", &CTEST) else {
        return;
    };
    let lists = sample.project.read("CMakeLists.txt").replace(
        "add_test(NAME sums COMMAND sums_test)",
        "include(GoogleTest)\ngtest_discover_tests(sums_test)",
    );
    sample.project.write("CMakeLists.txt", lists);
    assert_eq!(sample.hints()["failing"], json!(["Sums.Bound"]));
}

#[test]
fn a_leak_is_blamed_on_the_case_that_leaks() {
    let Some(sample) = with_cases(
        r#"extern "C" void keep(int);
TEST(Memory, Small) { keep(1); }
TEST(Memory, Large) { keep(100); }
TEST(Memory, None) {}
"#,
    ) else {
        return;
    };
    sample.project.write(
        "sums.c",
        "#include <stdlib.h>\nvoid keep(int size) {\n    char *memory = malloc(size);\n    if (size > 9) {\n        \
         memory = NULL;\n    }\n    free(memory);\n}\n",
    );
    let flags = [
        "-DCMAKE_C_FLAGS=-fsanitize=address",
        "-DCMAKE_EXE_LINKER_FLAGS=-fsanitize=address",
    ];
    cmake(&sample, &[&["-B", "build"], &flags[..]].concat());
    let answer = sample.run("", &QUICK).exits(0).json();
    assert_eq!(answer["failing"], json!(["sums::Memory.Large"]));
    assert_eq!(answer["tests"]["passed"], 2);
    assert_eq!(answer["lines"][0]["line"], 5);
}

#[test]
fn a_minor_suspect_in_a_header_gets_mutants_only_with_a_budget() {
    let Some(sample) = plain_c(
        "foreach(value RANGE -20 4)\n  math(EXPR twice \"2 * ${value}\")\n  \
         add_test(NAME small${value} COMMAND check ${value} ${twice})\nendforeach()\n\
         add_test(NAME large COMMAND check 5 15)\n",
    ) else {
        return;
    };
    let steps = "        x += 1;\n".repeat(6);
    let project = &sample.project;
    project.write(
        "twice.h",
        "static int twice(int x) {\n    return x * 2;\n}\n",
    );
    project.write(
        "sums.c",
        format!(
            "#include \"twice.h\"\nint clamp(int x, int low, int high) {{\n    x = twice(x);\n    \
             if (x > 9) {{\n{steps}    }}\n    return x;\n}}\n"
        ),
    );
    build(&sample, "build", &[]);
    let is_mutated = |options: &[&str]| {
        sample.run("", options).exits(0);
        ["sums.c:5", "twice.h:2"].map(|place| {
            let explained = project.run(&["explain", place]).exits(0);
            explained.stdout.contains("Mutants (")
        })
    };
    assert_eq!(is_mutated(&[]), [true, false]);
    assert_eq!(is_mutated(&["--budget=5m"]), [true, true]);
}

#[test]
fn a_second_run_compiles_nothing_even_where_a_probe_was_rejected() {
    let Some(sample) = plain_c(
        "enable_language(CXX)\nadd_library(old old.cpp)\nset_target_properties(old PROPERTIES CXX_STANDARD 11)\n\
         target_link_libraries(check old)\nadd_test(NAME above COMMAND check 11 10)\n",
    ) else {
        return;
    };
    let project = &sample.project;
    // In C++11, such a function may hold nothing but its `return`.
    project.write("old.cpp", "constexpr int one() {\n    return 1;\n}\n");
    build_noting_compilations(&sample);
    for way in ["overlay", "copy"] {
        let [first, second] = [(); 2].map(|()| {
            let mut run = sample.faultloc("", &["run", "--by=ochiai"]);
            let answer = Answer::of(run.env("FAULTLOC_WORKSPACE", way))
                .exits(0)
                .json();
            assert_eq!(answer["failing"], json!(["above"]));
            take_compilations(&sample).len()
        });
        assert!(first > 0 && second == 0, "{way}: {first}, {second}");
    }
}

#[test]
fn a_new_statement_has_only_its_own_file_compiled_again() {
    let Some(sample) = plain_c(
        "target_sources(check PRIVATE early.c)\nadd_test(NAME above COMMAND check 11 10)\n",
    ) else {
        return;
    };
    sample.project.write("early.c", "");
    build_noting_compilations(&sample);
    let [(before, _), (after, compiled)] = ["", "x++;"].map(|statement| {
        let text = format!("int early(int x) {{ {statement} return x; }}\n");
        sample.project.write("early.c", text);
        cmake(&sample, &["--build", "build"]);
        let answer = sample.run("", &QUICK).exits(0).json();
        (answer, take_compilations(&sample))
    });
    assert!(line_of(&after, 8).is_some());
    assert_eq!(before["lines"], after["lines"]);
    assert!(compiled.contains("early.c") && !compiled.contains("sums.c"));
}

#[test]
fn a_test_programs_main_is_test_code_but_a_tested_tools_is_not() {
    let Some(sample) = plain_c(
        "add_library(sums sums.c)\nlink_libraries(sums)\n\
         add_executable(verify verify.c twice.c)\nadd_test(NAME verify COMMAND verify)\n\
         add_executable(tool tool.c)\nadd_test(NAME tool COMMAND tool 11 10)\n",
    ) else {
        return;
    };
    let project = &sample.project;
    project.write("tool.c", CHECK);
    project.write("twice.c", "int twice(int x) { return 2 * x; }\n");
    project.write(
        "verify.c",
        "int clamp(int, int, int), twice(int);\nint main(void) { return clamp(twice(6), 0, 10) != 10; }\n",
    );
    build(&sample, "build", &[]);
    let answer = sample.run("", &QUICK).exits(0).json();
    assert_eq!(answer["failing"], json!(["verify", "tool"]));
    let lines = answer["lines"].as_array().unwrap();
    let files: BTreeSet<_> = lines
        .iter()
        .filter_map(|line| line["file"].as_str())
        .collect();
    assert_eq!(files, ["sums.c", "tool.c", "twice.c"].into());
}

#[test]
fn a_changed_header_is_never_served_from_the_cache() {
    let Some(sample) = plain_c("add_test(NAME most COMMAND check 11 10)\n") else {
        return;
    };
    let source =
        "#include \"most.h\"\nint clamp(int value, int low, int high) {\n    return MOST;\n}\n";
    sample.project.write("sums.c", source);
    sample.project.write("most.h", "#define MOST 9\n");
    build(&sample, "build", &[]);
    sample.run("", &QUICK).exits(0);
    sample.project.write("most.h", "#define MOST 10\n");
    let answer = sample.run("", &QUICK).exits(3).json();
    assert_eq!(answer["warnings"], json!([]));
}

#[test]
fn no_build_folder_is_ever_written_to() {
    let Some(mut sample) = plain_c(
        "add_test(NAME inside COMMAND check 5 5)\nadd_test(NAME below COMMAND check -1 0)\n\
         add_test(NAME above COMMAND sh -c \"touch '${CMAKE_BINARY_DIR}/left' && '$<TARGET_FILE:check>' 11 10\")\n\
         set_tests_properties(above PROPERTIES TIMEOUT 60)\n",
    ) else {
        return;
    };
    let outside = sample.project.beside("out side");
    let inside = sample.project.root().join("in side");
    for folder in [outside, inside] {
        let name = folder.to_str().unwrap();
        build(&sample, name, &[]);
        let before = times_of_files(&folder);
        sample.command[2] = name.to_owned();
        for way in ["overlay", "copy"] {
            let mut run = sample.faultloc("", &["run"]);
            sample.assert_hint(
                &Answer::of(run.env("FAULTLOC_WORKSPACE", way))
                    .exits(0)
                    .json(),
            );
            assert_eq!(times_of_files(&folder), before, "{way}");
        }
    }
}

#[test]
fn tests_side_by_side_keep_their_own_coverage_and_their_arguments() {
    let Some(mut sample) = plain_c(
        r#"foreach(value RANGE 1 6)
  add_test(NAME inside${value} COMMAND sh -c "sleep 0.1; ./check ${value} ${value}; sleep 0.1")
endforeach()
add_test(NAME "above \"${b}\" $c" COMMAND sh -c "sleep 0.1; ./check 11 10")
add_test(NAME words COMMAND sh -c "test $# = 2 -a \"$1/$2\" = '/a;b'" sh "" "a;b")
add_test(old_style check 3 3)
"#,
    ) else {
        return;
    };
    sample.command.push("-j9".to_owned());
    build(&sample, "build", &["-GNinja"][..usize::from(has("ninja"))]);
    let answer = sample.run("", &QUICK).exits(0).json();
    assert_eq!(answer["failing"], json!(["above \"\" $c"]));
    assert_eq!(answer["tests"]["passed"], 8);
    assert_eq!([7, 8].map(|line| passing_at(&answer, line)), [7, 0]);
}

#[test]
fn ctests_own_limit_and_a_failed_fixture_fail_their_tests() {
    let Some(sample) = plain_c(
        "add_test(NAME slow COMMAND sleep 5)\nset_tests_properties(slow PROPERTIES TIMEOUT 0.3)\n\
         add_test(NAME prepare COMMAND check 11 10)\nset_tests_properties(prepare PROPERTIES FIXTURES_SETUP data)\n\
         add_test(NAME use COMMAND check 1 1)\nset_tests_properties(use PROPERTIES FIXTURES_REQUIRED data)\n\
         add_test(NAME off COMMAND check)\nset_tests_properties(off PROPERTIES DISABLED ON)\n\
         add_test(NAME inside COMMAND check 1 1)\n",
    ) else {
        return;
    };
    build(&sample, "build", &[]);
    let answer = sample.run("", &QUICK).exits(0).json();
    assert_eq!(answer["failing"], json!(["slow", "prepare", "use"]));
    assert_eq!(
        [&answer["tests"]["passed"], &answer["tests"]["skipped"]],
        [1, 1]
    );
    assert_eq!(line_of(&answer, 8).unwrap()["evidence"]["ef"], 2);
}

#[test]
fn a_hang_inside_a_script_and_an_overflowing_stack_have_their_frames() {
    let Some(sample) = plain_c(
        "add_test(NAME deep COMMAND check 1 1)\nadd_test(NAME endless COMMAND sh -c \"./check 2 2; exit $?\")\n\
         add_test(NAME fine COMMAND check 3 3)\n",
    ) else {
        return;
    };
    sample.project.write(
        "sums.c",
        "static int spin(void) {\n    for (;;) {}\n}\nint clamp(int value, int low, int high) {\n    \
         if (value == 1)\n        return 1 + clamp(value, low, high);\n    if (value == 2)\n        \
         return spin();\n    return value;\n}\n",
    );
    build(&sample, "build", &[]);
    let answer = sample
        .run("", &["--by=ochiai + frame", "--timeout=2"])
        .exits(0)
        .json();
    assert_eq!(answer["failing"], json!(["deep", "endless"]));
    assert!(
        is_on_the_stack(&answer, 6) && is_on_the_stack(&answer, 8),
        "{answer}"
    );
}

#[test]
fn strict_c89_with_threads_and_a_launcher_of_the_projects_own_keeps_its_meaning() {
    for compiler in ["gcc", "clang"]
        .into_iter()
        .filter(|compiler| has(compiler))
    {
        let Some(sample) = plain_c(
            "set_target_properties(check PROPERTIES C_COMPILER_LAUNCHER env)\n\
             target_compile_options(check PRIVATE -std=c89 -pedantic-errors -Wall -Wextra -Werror -O2)\n\
             target_link_libraries(check pthread)\ntarget_sources(check PRIVATE line.c)\n\
             add_test(NAME inside COMMAND check 5 5)\nadd_test(NAME above COMMAND check 11 10)\n",
        ) else {
            return;
        };
        let tests = r#"#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
int clamp(int, int, int), line(void);
static void *work(void *value) { *(int *)value = clamp(*(int *)value, 0, 10); return 0; }
int main(int count, char **words) {
    pthread_t thread;
    int value = atoi(words[count - 2]);
    pthread_create(&thread, 0, work, &value);
    pthread_join(thread, 0);
    errno = 7;
    return line() != 1 || errno != 7 || value != atoi(words[2]);
}
"#;
        sample.project.write("tests/check.c", tests);
        let line = "static const int first = __LINE__;\nstatic int write(int number) { return number; }\n\
                    int line(void) { return write(first); }\n";
        sample.project.write("line.c", line);
        build(
            &sample,
            "build",
            &[&format!("-DCMAKE_C_COMPILER={compiler}")],
        );
        let answer = sample.run("", &[]).exits(0).json();
        assert_eq!(answer["failing"], json!(["above"]), "{compiler}");
        sample.assert_hint(&answer);
    }
}

#[test]
fn a_broken_target_costs_nothing_before_the_first_build() {
    let Some(sample) = plain_c(
        "add_executable(tool tool.c)\nadd_executable(extra EXCLUDE_FROM_ALL sums.c tests/check.c)\n\
         add_test(NAME inside COMMAND check 5 5)\nadd_test(NAME above COMMAND extra 11 10)\n",
    ) else {
        return;
    };
    sample
        .project
        .write("tool.c", "int main(void) {\n    return undeclared;\n}\n");
    cmake(&sample, &["-B", "build"]);
    sample.assert_hint(&sample.run("", &[]).exits(0).json());
}
