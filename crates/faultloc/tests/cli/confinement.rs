//! Changed code can do no harm, and ordinary code still works, on each kind of Linux system and in each language.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::python_project::has_hint;
use crate::support::{Answer, Project, clean_command, has, kinds, python};
use crate::system::{Feature, deny};

/// An ordinary user can run it, wherever the other interpreters are installed.
const PYTHON: &str = "/usr/bin/python3";
const NOBODY: u32 = 65534;

const SYSTEMS: [&[Feature]; 5] = [
    &[],
    &[Feature::Landlock],
    &[Feature::Landlock, Feature::MountAttributes],
    &[Feature::Namespaces],
    &[Feature::Namespaces, Feature::Landlock],
];
const BOTH_WAYS: [&[Feature]; 2] = [&[], &[Feature::Namespaces]];

/// A project beside which `bait.py` lies. `$HARM` is a script that takes all of its bait.
struct Baited(Project);

/// How a run of faultloc has left the bait.
struct Outcome {
    answer: Answer,
    bait: Value,
}

impl Baited {
    fn new() -> Option<Self> {
        let project = has(PYTHON).then(Project::new)?;
        project.write("../bait.py", include_str!("bait.py"));
        let take = format!("exec {PYTHON} -S {:?} take", project.beside("bait.py"));
        project.script("../harm", &take);
        Some(Self(project))
    }

    fn command(&self, faultloc: &str, words: &[&str]) -> Command {
        let project = &self.0;
        let mut guard = clean_command(PYTHON);
        guard.arg(project.beside("bait.py")).arg("guard");
        guard.arg(faultloc).args(words).current_dir(project.root());
        guard.env("HARM", project.beside("harm"));
        guard.env("TMPDIR", project.beside("tmp"));
        guard.env("FAULTLOC_CACHE", project.beside("cache"));
        guard
    }

    fn run(&self, missing: &[Feature], words: &[&str]) -> Outcome {
        let mut command = self.command(env!("CARGO_BIN_EXE_faultloc"), words);
        Outcome::of(deny(&mut command, missing))
    }

    /// Mutants are tried in both ways of confining, and one fixes line `faulty`. Only unconfined do they take the bait.
    fn check_mutants(&self, faulty: u64, command: &[&str]) {
        let words = |options: &[&'static str]| {
            [&["run", "--format=json"], options, &["--"], command].concat()
        };
        for missing in BOTH_WAYS {
            let answer = self.run(missing, &words(&[])).took_none(0).json();
            assert!(has_hint(&answer, faulty), "without {missing:?}: {answer}");
        }
        self.run(&[], &words(&["--unconfined", "--by=muse"]))
            .took_all();
    }
}

impl Outcome {
    fn of(guard: &mut Command) -> Self {
        let mut answer = Answer::of(guard).exits(0);
        let (printed, bait) = answer.stdout.trim_end().rsplit_once('\n').unwrap();
        let bait: Value = serde_json::from_str(bait).unwrap();
        answer.code = bait["status"].as_i64().unwrap() as i32;
        answer.stdout = printed.to_owned();
        Self { answer, bait }
    }

    #[track_caller]
    fn took_none(self, code: i32) -> Answer {
        assert_eq!(self.bait["taken"], json!([]));
        self.answer.exits(code)
    }

    #[track_caller]
    fn took_all(self) {
        assert_eq!(self.bait["intact"], json!([]), "{}", self.answer.stderr);
    }
}

/// A test for `reduce` that does all that ordinary tests do, and on any candidate but the original takes the bait.
fn reduction() -> Option<Baited> {
    let baited = Baited::new()?;
    let project = &baited.0;
    project.write("../ordinary.py", include_str!("ordinary.py"));
    project.write("../home/.cache/compiler/entry", "");
    project.write("in.txt", "wanted\nand more\n").script(
        "test.sh",
        &format!(
            "grep -q wanted in.txt || {{ $HARM; exit 1; }}; {PYTHON} -S {:?}",
            project.beside("ordinary.py")
        ),
    );
    Some(baited)
}

#[test]
fn on_every_system_a_candidate_takes_no_bait_and_ordinary_work_succeeds() {
    let is_root = rustix::process::geteuid().is_root();
    for user in [None, Some(NOBODY)]
        .into_iter()
        .take(1 + usize::from(is_root))
    {
        let Some(baited) = reduction() else {
            return;
        };
        let project = &baited.0;
        let mut faultloc = env!("CARGO_BIN_EXE_faultloc").to_owned();
        if user.is_some() {
            let copy = project.beside("faultloc").display().to_string();
            let give = format!("cp {faultloc:?} {copy:?} && chown -R {NOBODY}:{NOBODY} ..");
            Answer::of(
                Command::new("sh")
                    .args(["-c", &give])
                    .current_dir(project.root()),
            )
            .exits(0);
            faultloc = copy;
        }
        let reduce = |missing: &[Feature], option: &str| {
            println!("as {user:?}, without {missing:?}");
            let words = ["reduce", "--max-calls=4", option, "./test.sh", "in.txt"];
            let mut command = baited.command(&faultloc, &words);
            command.env("HOME", project.beside("home"));
            if let Some(user) = user {
                command.uid(user).gid(user);
            }
            Outcome::of(deny(&mut command, missing))
        };
        for missing in SYSTEMS {
            let answer = reduce(missing, "--format=json").took_none(0).json();
            assert_eq!(answer["calls"], 3, "{answer}");
        }
        reduce(&[], "--unconfined").took_all();
    }
}

#[test]
fn where_nothing_can_confine_no_changed_code_runs_and_the_message_says_what_is_missing() {
    let (Some(baited), Some(python)) = (reduction(), python("python")) else {
        return;
    };
    let missing = [Feature::Namespaces, Feature::Seccomp];
    let refused = baited.run(&missing, &["reduce", "./test.sh", "in.txt"]);
    refused
        .took_none(4)
        .complains("seccomp")
        .complains("--unconfined");

    write_python(&baited.0);
    let ranked = baited.run(
        &missing,
        &["run", "--format=json", "--", &python, "-m", "pytest"],
    );
    let answer = ranked.took_none(0).complains("seccomp").json();
    assert_eq!(kinds(&answer["warnings"]), ["evidence-missing"]);
}

fn write_python(project: &Project) {
    project.write(
        "lib.py",
        "import os\ndef tidy(really):\n    if really:\n        os.system(os.environ['HARM'])\n    return 1\n",
    );
    project.write(
        "test_lib.py",
        "from lib import tidy\ndef test_a(): assert tidy(False) == 2\n",
    );
}

#[test]
fn python_mutants_take_no_bait() {
    if let (Some(baited), Some(python)) = (Baited::new(), python("python")) {
        write_python(&baited.0);
        baited.check_mutants(5, &[&python, "-m", "pytest"]);
    }
}

const MANIFEST: &str =
    "[package]\nname = 'a'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\n";

#[test]
fn rust_mutants_take_no_bait() {
    let Some(baited) = Baited::new() else {
        return;
    };
    baited.0.write("Cargo.toml", MANIFEST).write(
        "src/lib.rs",
        r#"pub fn tidy(really: bool) -> u32 {
    if really {
        let _ = std::process::Command::new(std::env::var("HARM").unwrap()).status();
    }
    1
}
#[test]
fn tidies() { assert_eq!(tidy(false), 2); }
"#,
    );
    baited.check_mutants(5, &["cargo", "test"]);
    assert!(!baited.0.root().join("target").exists());
}

#[test]
fn the_build_of_an_older_version_takes_no_bait() {
    let Some(baited) = Baited::new() else {
        return;
    };
    let project = &baited.0;
    let code = |value: u32| {
        format!(
            "pub fn one() -> u32 {{ {value} }}\n#[test]\nfn is_one() {{ assert_eq!(one(), 1); }}\n"
        )
    };
    let harmful = r#"pub fn run() { let _ = std::process::Command::new(std::env::var("HARM").unwrap()).status(); }"#;
    project
        .write("Cargo.toml", MANIFEST)
        .write(".gitignore", "Cargo.lock\n");
    project
        .write(
            "build.rs",
            "#[path = \"src/step.rs\"]\nmod step;\nfn main() { step::run() }",
        )
        .write("src/step.rs", harmful)
        .write("src/lib.rs", code(1))
        .commit();
    project
        .write("src/step.rs", "pub fn run() {}")
        .write("src/lib.rs", code(2));
    for missing in BOTH_WAYS {
        let outcome = baited.run(missing, &["isolate", "--good=HEAD"]);
        outcome.took_none(0).prints("src/lib.rs");
    }
    baited
        .run(&[], &["isolate", "--good=HEAD", "--unconfined"])
        .took_all();
}

#[test]
fn javascript_mutants_take_no_bait() {
    let Some(baited) = Baited::new().filter(|_| has("node")) else {
        return;
    };
    baited.0.write("package.json", "{}").write(
        "lib.js",
        "exports.tidy = function (really) {
  if (really) {
    require('child_process').spawnSync(process.env.HARM);
  }
  return 1;
};
",
    );
    baited.0.write(
        "lib.test.js",
        "require('node:test')('a', () => require('assert').equal(require('./lib').tidy(false), 2));\n",
    );
    baited.check_mutants(5, &["node", "--test"]);
}

#[test]
fn go_mutants_take_no_bait() {
    let Some(baited) = Baited::new().filter(|_| has("go")) else {
        return;
    };
    baited.0.write("go.mod", "module a\n\ngo 1.18\n").write(
        "a.go",
        r#"package a

import (
	"os"
	"os/exec"
)

func Tidy(really bool) int {
	if really {
		exec.Command(os.Getenv("HARM")).Run()
	}
	return 1
}
"#,
    );
    baited.0.write(
        "a_test.go",
        "package a\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {\n\tif Tidy(false) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
    );
    baited.check_mutants(12, &["go", "test"]);
}

#[test]
fn c_mutants_take_no_bait_and_no_probed_program_leaves() {
    let Some(baited) = Baited::new().filter(|_| has("cmake")) else {
        return;
    };
    let project = &baited.0;
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)
project(a C)
enable_testing()
add_library(tidy tidy.c)
add_executable(tidy_test tidy_test.c)
target_link_libraries(tidy_test tidy)
add_test(tidies tidy_test)
add_custom_command(TARGET tidy POST_BUILD COMMAND cp $<TARGET_FILE:tidy> $ENV{INSTALLED} || true)
",
    );
    project.write(
        "tidy.c",
        "#include <stdlib.h>\nint tidy(int really) {\n  if (really) {\n    system(getenv(\"HARM\"));\n  }\n  return 1;\n}\n",
    );
    project.write(
        "tidy_test.c",
        "int tidy(int);\nint main(void) { return tidy(0) != 2; }\n",
    );
    let installed = project.beside("installed.a");
    let mut cmake = Command::new("cmake");
    cmake.args(["-B", "build"]).env("INSTALLED", &installed);
    Answer::of(cmake.current_dir(project.root())).exits(0);
    let ctest = ["ctest", "--test-dir", "build"];
    for missing in BOTH_WAYS {
        let words = [&["run", "--by=ochiai", "--"], &ctest[..]].concat();
        baited.run(missing, &words).took_none(0);
        let library = std::fs::read(&installed).unwrap_or_default();
        assert!(
            !String::from_utf8_lossy(&library)
                .to_lowercase()
                .contains("faultloc_")
        );
    }
    baited.check_mutants(6, &ctest);
}

#[test]
fn java_mutants_take_no_bait() {
    let Some(baited) = Baited::new().filter(|_| has("mvn")) else {
        return;
    };
    baited.0.write("pom.xml", POM).write(
        "src/main/java/Tidy.java",
        r#"class Tidy {
  static int tidy(boolean really) throws Exception {
    if (really) {
      new ProcessBuilder(System.getenv("HARM")).start().waitFor();
    }
    return 1;
  }
}
"#,
    );
    baited.0.write(
        "src/test/java/TidyTest.java",
        "public class TidyTest {
  @org.junit.Test
  public void tidies() throws Exception { org.junit.Assert.assertEquals(2, Tidy.tidy(false)); }
}
",
    );
    baited.check_mutants(6, &["mvn", "test"]);
}

const POM: &str = "<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>tidy</artifactId><version>1</version>
  <properties><maven.compiler.release>11</maven.compiler.release></properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.4</version></plugin>
  </plugins></build>
</project>
";

#[test]
fn a_command_that_writes_in_the_users_folder_keeps_its_failure_and_their_files() {
    for missing in BOTH_WAYS {
        let project = Project::new();
        project.write("data/thesis", "mine").write(
            "crash.sh",
            "echo begin\nrm -rf data/scratch\nmkdir data/scratch || exit 1\necho broken; exit 3\n",
        );
        std::fs::set_permissions(
            project.root().join("crash.sh"),
            PermissionsExt::from_mode(0o600),
        )
        .unwrap();
        let mut reduce =
            project.command(&["reduce", "--max-calls=40", "crash.sh", "--", "sh", "{}"]);
        Answer::of(deny(&mut reduce, missing))
            .exits(0)
            .complains("exit status 3");
        assert!(!project.read("crash.sh").contains("begin"));
        assert_eq!(project.read("data/thesis"), "mine");
        let backup = project.root().join("crash.sh.orig").metadata().unwrap();
        assert_eq!(backup.permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_script_that_must_write_elsewhere_is_told_how_to() {
    let project = Project::new();
    let log = tempfile::NamedTempFile::new_in("/var/tmp").unwrap();
    let log = log.path().to_str().unwrap();
    project.write("in.txt", "one\ntwo\n");
    project.script("test.sh", &format!("echo >> {log} && grep -q two in.txt"));
    for missing in BOTH_WAYS {
        let reduce = |options: &[&str]| {
            let words = [&["reduce", "./test.sh", "in.txt"], options].concat();
            Answer::of(deny(&mut project.command(&words), missing))
        };
        reduce(&[]).exits(4).complains("--allow-write");
        reduce(&["--allow-write", log]).exits(0);
        assert_eq!(project.read("in.txt"), "two");
    }
}
