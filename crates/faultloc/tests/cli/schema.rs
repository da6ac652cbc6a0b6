//! What `--format json` prints, against `docs/schema.json`.

use std::process::Command;

use serde_json::{Value, json};

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject};
use crate::support::{Answer, Project, python, repository};

fn check(schema: &str, objects: &[Value]) -> Option<Answer> {
    let program = "import json, sys, jsonschema
schema = json.load(open(sys.argv[1]))
for it in json.load(open('objects.json')):
    jsonschema.validate(it, schema)";
    let project = Project::new();
    project.write("objects.json", json!(objects).to_string());
    Some(Answer::of(
        Command::new(python("python-peers")?)
            .args(["-c", program, schema])
            .current_dir(project.root()),
    ))
}

pub fn validate(schema: &str, objects: &[Value]) {
    check(schema, objects).map(|answer| answer.exits(0));
}

#[test]
fn every_commands_object_fits_the_schema_and_a_wrong_one_does_not() {
    let Some(project) = PythonProject::new(&DOUBLE.replace("* 3", "* 2"), DOUBLE_TESTS) else {
        return;
    };
    let mut objects = vec![project.attempt(&[], &[]).exits(3).json()];
    project
        .commit()
        .write("lib.py", DOUBLE)
        .write("report.md", "`double` in lib.py is wrong")
        .write("input.txt", "a\nb\n");
    project
        .write(
            "tool.c",
            "void unused(void) {}\nint main(void) { return 0; }\n",
        )
        .script("wanted", "grep -q main tool.c");
    project.script("has-b", "grep -qx b input.txt");
    for command in ["isolate", "sharpen"] {
        objects.push(
            Answer::of(&mut project.pytest(&[command, "--good=HEAD", "--format=json"], &[]))
                .exits(0)
                .json(),
        );
    }
    objects.push(project.ranked(&["--level=branch"]));
    for (code, line) in [
        (0, "explain lib.py:3"),
        (0, "explain lib.py:4"),
        (0, "search report.md"),
        (0, "reduce ./has-b input.txt"),
        (0, "debloat ./wanted tool.c"),
        (0, "lab compare op2 ochiai"),
        (1, "rank nowhere.db"),
    ] {
        objects.push(
            project
                .run(&Vec::from_iter(
                    ["--format=json"].into_iter().chain(line.split(' ')),
                ))
                .exits(code)
                .json(),
        );
    }
    let schema = repository().join("docs/schema.json").display().to_string();
    validate(&schema, &objects);
    objects[3]["lines"][0]["line"] = "3".into();
    check(&schema, &objects).map(|answer| answer.exits(1).complains("integer"));
}
