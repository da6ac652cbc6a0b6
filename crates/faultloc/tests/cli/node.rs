//! What is particular to Jest, Vitest and `node --test`. `scenarios.rs` has what every runner must do.

use serde_json::{Value, json};

use crate::support::{Answer, Project, clean_command, kinds, provided};

/// `half` is wrong, on line 2. `twice` is on line 5.
const NUMBERS: &str = "exports.half = (n) => {\n  return n / 3;\n};\n\
                       exports.twice = (n) => {\n  return n * 2;\n};\n";
const NODE_TEST: &str = r#"const assert = require("node:assert");
const { before, describe, test } = require("node:test");
"#;
const PAUSE: &str = "const pause = () => new Promise((done) => setTimeout(done, 20));\n";

/// A package with this `test` script, and the packages that `scripts/provision` installs.
fn package(script: &str) -> Option<Project> {
    let packages = provided("node/node_modules")?;
    let project = Project::new();
    faultloc_exec::symlink(packages, project.root().join("node_modules")).unwrap();
    let manifest = json!({"scripts": {"test": script}});
    project
        .write("package.json", manifest.to_string())
        .write(".gitignore", "dist\nnode_modules\n")
        .write("numbers.js", NUMBERS);
    Some(project)
}

fn run(project: &Project, options: &[&str]) -> Answer {
    project.run(&[&["run", "--format=json"], options, &["--", "npm", "test"]].concat())
}

fn survey(project: &Project) -> Value {
    run(project, &["--by=ochiai"]).exits(0).json()
}

/// How many failing and passing tests are credited with a line. One that no failing test runs is not listed.
fn credit(answer: &Value, file: &str, line: u64) -> Option<[u64; 2]> {
    let mut lines = answer["lines"].as_array().unwrap().iter();
    let found = lines.find(|entry| entry["file"] == file && entry["line"] == line)?;
    let counts = ["ef", "ep"].map(|name| found["evidence"][name].as_u64().unwrap());
    (counts[0] > 0).then_some(counts)
}

/// Only the failing test has run `half`, and it has not run `twice`.
#[track_caller]
fn assert_kept_apart(answer: &Value) {
    assert_eq!(credit(answer, "numbers.js", 2), Some([1, 0]), "{answer}");
    assert_eq!(credit(answer, "numbers.js", 5), None, "{answer}");
    assert_eq!(answer["warnings"], json!([]));
}

#[test]
fn concurrent_tests_stay_apart_in_each_of_vitests_pools() {
    let tests = r#"import { expect, test } from "vitest";
import { half, twice } from "./numbers.js";
test.concurrent("twice", async () => { await pause(); expect(twice(4)).toBe(8); await pause(); });
test.concurrent("half", async () => { await pause(); expect(half(4)).toBe(2); });
test("skips itself", (context) => context.skip());
"#;
    for pool in ["forks", "threads", "vmThreads"] {
        let Some(project) = package(&format!("vitest --pool={pool}")) else {
            return;
        };
        project
            .write("numbers.js", NUMBERS.replace("exports.", "export const "))
            .write("a.test.js", format!("{PAUSE}{tests}"));
        let answer = survey(&project);
        assert_kept_apart(&answer);
        assert_eq!(answer["tests"]["skipped"], 1, "{pool}");
    }
}

#[test]
fn concurrent_subtests_stay_apart_and_all_share_a_slow_hook() {
    let Some(project) = package("node --test") else {
        return;
    };
    let tests = r#"const { half, twice } = require("./numbers");
before(async () => { await pause(); require("./shared").fill(); });
test("first", () => {});
test("outer", { concurrency: true }, (t) => Promise.all([
  t.test("twice", async () => { await pause(); assert.equal(twice(4), 8); await pause(); }),
  t.test("half", async () => { await pause(); assert.equal(half(4), 2); }),
]));
"#;
    project
        .write(
            "shared.js",
            "exports.fill = () => {\n  exports.size = 1;\n};\n",
        )
        .write("a.test.js", format!("{NODE_TEST}{PAUSE}{tests}"));
    let answer = survey(&project);
    assert_eq!(answer["failing"], json!(["a.test.js::outer > half"]));
    assert_kept_apart(&answer);
    assert_eq!(credit(&answer, "shared.js", 2), Some([1, 2]));
}

#[test]
fn a_child_with_an_environment_of_its_own_belongs_to_its_test() {
    let Some(project) = package("jest") else {
        return;
    };
    let tests = r#"const { execFileSync } = require("child_process");
const ask = (call) => String(execFileSync(process.execPath, ["-p", `require("./numbers").${call}`], { env: {} }));
test("twice", () => expect(ask("twice(4)")).toBe("8\n"));
test("half", () => expect(ask("half(4)")).toBe("2\n"));
"#;
    project.write("a.test.js", tests);
    assert_kept_apart(&survey(&project));
}

#[test]
fn probes_survive_mocks_fake_timers_and_being_turned_into_text() {
    let Some(project) = package("jest --setupFilesAfterEnv ./prepare.js") else {
        return;
    };
    let tests = r#"const { half, twice } = require("./numbers");
jest.useFakeTimers();
jest.spyOn(require("fs"), "writeSync").mockImplementation(() => { throw new Error("mocked"); });
afterAll(() => jest.restoreAllMocks());
test("twice", () => expect(require("vm").runInNewContext(`(${twice})(4)`)).toBe(8));
test("half", () => expect(half(require("os").four)).toBe(2));
"#;
    project
        .write(
            "prepare.js",
            "jest.mock('os', () => {\n  return { four: 4 };\n});\n",
        )
        .write("a.test.js", tests);
    let answer = survey(&project);
    assert_eq!(answer["failing"], json!(["a.test.js::half"]));
    assert_eq!(credit(&answer, "numbers.js", 2), Some([1, 0]));
}

#[test]
fn a_killed_worker_costs_one_test_and_global_set_up_is_shared() {
    let Some(project) = package("jest --maxWorkers=2 --globalSetup ./prepare.js") else {
        return;
    };
    let tests = r#"const { half, twice } = require("./numbers");
test("before", () => {});
test("dies", () => { half(4); process.kill(process.pid, "SIGKILL"); });
test("after", () => expect(twice(4)).toBe(8));
"#;
    project
        .write(
            "prepare.js",
            "module.exports = () => {\n  process.env.READY = 1;\n};\n",
        )
        .write("a.test.js", tests)
        .write("b.test.js", "test('other', () => {});\n");
    let answer = survey(&project);
    assert_eq!(answer["failing"], json!(["a.test.js::dies"]));
    assert_eq!(answer["tests"]["passed"], 3);
    assert_kept_apart(&answer);
    assert_eq!(credit(&answer, "prepare.js", 2), Some([1, 3]));
}

#[test]
fn what_the_settings_import_is_no_suspect() {
    for (script, settings) in [
        ("vitest --globals", "vitest.config.mjs"),
        ("jest", "jest.config.mjs"),
    ] {
        let Some(project) = package(script) else {
            return;
        };
        project
            .write(settings, "export { default } from './shared.mjs';\n")
            .write("shared.mjs", "const all = {};\nexport default all;\n")
            .write(
                "a.test.js",
                "test('half', () => expect(require('./numbers').half(4)).toBe(2));",
            );
        let answer = survey(&project);
        assert_eq!(credit(&answer, "numbers.js", 2), Some([1, 0]), "{answer}");
        assert_eq!(credit(&answer, "shared.mjs", 1), None, "{answer}");
    }
}

#[test]
fn a_file_that_a_script_runs_twice_keeps_both_verdicts() {
    let Some(project) = package("WANT=2 node --test; WANT=1 node --test && exit 1") else {
        return;
    };
    let tests = "test('half', () => assert.equal(require('./numbers').half(3), process.env.WANT));";
    project.write("a.test.js", format!("{NODE_TEST}{tests}"));
    let answer = survey(&project);
    assert_eq!(answer["failing"], json!(["a.test.js::half"]));
    assert_eq!(credit(&answer, "numbers.js", 2), Some([1, 1]));
}

#[test]
fn a_native_compiler_builds_the_probes_and_a_linter_never_sees_them() {
    let build = "esbuild numbers.js --bundle --minify --platform=node --outdir=dist";
    let Some(project) = package(&format!(
        "{build} && ! grep -q Faultloc numbers.js && node --test"
    )) else {
        return;
    };
    let tests = "const { half, twice } = require('./dist/numbers');\n\
                 test('twice', () => assert.equal(twice(4), 8));\n\
                 test('half', () => assert.equal(half(4), 2));\n";
    project.write("a.test.js", format!("{NODE_TEST}{tests}"));
    let answer = run(&project, &[]).exits(0).json();
    assert_kept_apart(&answer);
    assert!(
        kinds(&answer["lines"][0]["reasons"]).contains(&"hint"),
        "{answer}"
    );
    assert!(!project.root().join("dist").exists());
}

#[test]
fn what_a_script_ships_after_its_tests_has_no_probes() {
    let build = "node build.js && esbuild dist/index.js --bundle --platform=node --sourcemap --outdir=dist/all";
    let Some(project) = package(&format!(
        "{build} && node --test; status=$?; cp -r dist \"$SHIPPED\"; exit $status"
    )) else {
        return;
    };
    // It names a chunk by its content, and also writes outside the project.
    let bundler = r#"const fs = require("fs");
const text = fs.readFileSync("numbers.js");
fs.rmSync("dist", { recursive: true, force: true });
fs.mkdirSync("dist");
fs.writeFileSync(`dist/${text.length}.js`, text);
fs.writeFileSync("dist/index.js", `module.exports = require("./${text.length}.js");`);
try { fs.writeFileSync(`${process.env.SHIPPED}/direct.js`, text); } catch {}
"#;
    let tests = "test('twice', () => assert.equal(require('./dist').twice(4), 8));\n\
                 test('half', () => assert.equal(require('./dist/all').half(4), 2));\n";
    project
        .write("build.js", bundler)
        .write("a.test.js", format!("{NODE_TEST}{tests}"));
    let shipped = project.beside("shipped");
    std::fs::create_dir(&shipped).unwrap();
    let mut command = project.command(&["run", "--format=json", "--by=ochiai"]);
    command.args(["--", "npm", "test"]).env("SHIPPED", &shipped);
    assert_kept_apart(&Answer::of(&mut command).exits(0).json());

    let read = |name: &str| std::fs::read_to_string(shipped.join(name)).unwrap();
    assert_eq!(read("direct.js"), NUMBERS);
    assert_eq!(read(&format!("dist/{}.js", NUMBERS.len())), NUMBERS);
    assert!(read("dist/all/index.js").contains("n / 3"));
    let mut search = std::process::Command::new("grep");
    let found = search.args(["-rl", "Faultloc"]).arg(&shipped).output();
    assert_eq!(String::from_utf8_lossy(&found.unwrap().stdout), "");
}

#[test]
fn an_incremental_compiler_that_is_up_to_date_ships_no_probes() {
    let build = "tsc half.ts --incremental --tsBuildInfoFile dist/state --outDir dist --lib es5 --typeRoots none --skipLibCheck";
    let Some(project) = package(&format!(
        "{build} && ! grep -q Faultloc dist/half.js && grep -q 3 dist/half.js && node --test"
    )) else {
        return;
    };
    let tests = "test('half', () => assert.equal(require('./dist/half').half(4), 2));";
    project
        .write(
            "half.ts",
            "export function half(n: number) {\n  return n / 3;\n}\n",
        )
        .write("a.test.js", format!("{NODE_TEST}{tests}"));
    let mut earlier = clean_command("npm");
    let earlier = earlier.arg("test").current_dir(project.root());
    Answer::of(earlier).exits(1);
    assert_eq!(credit(&survey(&project), "half.ts", 2), Some([1, 0]));
}

#[test]
fn a_type_error_stays_red_although_probes_would_hide_it() {
    let script = "tsc wrong.ts --outDir dist --lib es5 --typeRoots none && node --test";
    let Some(project) = package(script) else {
        return;
    };
    project
        .write(
            "wrong.ts",
            "export function one(): string {\n  return 1;\n}\n",
        )
        .write(
            "a.test.js",
            format!("{NODE_TEST}test('passes', () => {{}});"),
        );
    let answer = run(&project, &[]).exits(4).json();
    assert!(
        answer["error"].as_str().unwrap().contains("TS2322"),
        "{answer}"
    );
}

#[test]
fn a_command_that_runs_no_known_framework_is_refused() {
    let Some(project) = package("node numbers.js") else {
        return;
    };
    let answer = run(&project, &[]).exits(4).json();
    assert!(
        answer["error"].as_str().unwrap().contains("--each"),
        "{answer}"
    );
}
