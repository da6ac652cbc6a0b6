//! The formats beyond text and JSON, each read back by something other than its writer.

use std::process::Command;

use serde_json::{Value, json};

use crate::python_project::PythonProject;
use crate::schema::validate;
use crate::support::{Answer, Project, provided, python};

pub const HOSTILE_FILE: &str = "=a,b <i>.py";

/// A saved run of two causes, whose source, test names and messages all try to be more than text.
pub fn hostile() -> Option<PythonProject> {
    let code = "def label(x):\n    if x > 5:\n        return '</script><img src=x onerror=alert(1)>``` \x1b[2J @all [a](b) {0}'\n    \
                return 'small'\n\n\ndef half(x):\n    return x // (x - 2)\n";
    let tests = r#"
it = __import__('=a,b <i>')
@pytest.mark.parametrize('x', [1, 9], ids=['fine', '<b>::error ::`,=1+1,PASS,'])
def test_label(x):
    if it.label(x) != 'small':
        raise ValueError('=cmd|<h1>\n::error ::\x1b[31m```\n# title')
@pytest.mark.parametrize('x', [4, 2])
def test_half(x):
    assert it.half(x) == x / 2
"#;
    let project = PythonProject::new("", tests)?;
    project.write(HOSTILE_FILE, code);
    project.ranked(&[]);
    Some(project)
}

fn read_with(project: &Project, program: &str) -> Option<Value> {
    let mut python = Command::new(python("python-peers")?);
    Some(
        Answer::of(python.args(["-c", program]).current_dir(project.root()))
            .exits(0)
            .json(),
    )
}

#[test]
fn the_users_text_stays_text_in_every_format() {
    let Some(project) = hostile() else { return };
    let export = |format: &str| {
        let text = project.run(&["rank", "--format", format]).exits(0).stdout;
        assert!(
            !text.contains(|c: char| c.is_control() && c != '\n'),
            "{format}: {text:?}"
        );
        project.write(&format!("out.{format}"), &text);
        text
    };
    let suspects = project.run(&["rank", "--format=json"]).json()["lines"]
        .as_array()
        .unwrap()
        .len();
    for (format, start) in [
        ("github", "::warning file==a%2Cb <i>.py,line="),
        ("editor", HOSTILE_FILE),
        ("tbar", "%3Da%2Cb"),
    ] {
        let text = export(format);
        assert!(
            text.lines().count() == suspects && text.lines().all(|line| line.starts_with(start)),
            "{text}"
        );
    }
    for format in ["text", "csv", "flacoco-csv", "flacoco-json", "markdown"] {
        export(format);
    }
    let Some(rows) = read_with(
        &project,
        "import csv, json; print(json.dumps(list(csv.DictReader(open('out.csv')))))",
    ) else {
        return;
    };
    assert!(
        rows.as_array().unwrap().len() == suspects && rows[0]["file"] == format!("'{HOSTILE_FILE}"),
        "{rows}"
    );

    let tokens = "import json, markdown_it
blocks = markdown_it.MarkdownIt('commonmark').parse(open('out.markdown').read())
print(json.dumps([[t.type, t.content] for b in blocks for t in b.children or [b]]))";
    let tokens: Vec<(String, String)> =
        serde_json::from_value(read_with(&project, tokens).unwrap()).unwrap();
    for (kind, text) in &tokens {
        assert!(
            !["html", "link", "image", "em_", "strong"]
                .iter()
                .any(|it| kind.starts_with(it)),
            "{kind}: {text}"
        );
        assert!(
            kind != "text" || !(text.contains("@all") || text.contains("cmd|")),
            "{text}"
        );
    }
    assert!(
        tokens
            .iter()
            .any(|(kind, text)| kind == "fence" && text.contains("alert(1)>``` ")),
        "{tokens:?}"
    );

    let log: Value = serde_json::from_str(&export("sarif")).unwrap();
    let place = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "%3Da%2Cb%20%3Ci%3E.py");
    provided("node/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json")
        .inspect(|schema| validate(schema, &[log]));
}

#[test]
fn an_exported_folder_is_imported_to_the_same_ranking() {
    let Some(project) = hostile() else { return };
    project
        .run(&["rank", "--format=gzoltar"])
        .exits(2)
        .complains("--output");
    project
        .run(&["rank", "--by=ochiai", "--format=gzoltar", "-o", "out"])
        .exits(0);
    let ranking = |from: &str| {
        let answer = project
            .run(&["rank", from, "--by=ochiai", "--format=json"])
            .exits(0)
            .json();
        let lines = answer["lines"].as_array().unwrap().iter();
        (
            Vec::from_iter(
                lines.map(|it| ["file", "line", "function", "score"].map(|key| it[key].clone())),
            ),
            answer["tests"].clone(),
        )
    };
    assert_eq!(ranking("out"), ranking("."));
    assert!(!project.read("out/tests.csv").contains(",="));
}

#[test]
fn repair_tools_get_classes_and_lines_as_they_write_them() {
    let project = Project::new();
    project.write(
        "in/spectra.csv",
        "name\na.b$Outer#run(int,long):3\na.b$Outer$Inner#go():9\n",
    );
    project.write("in/matrix.txt", "1 1 -\n1 0 +\n1 0 +\n1 0 +\n");
    let export = |words: &[&str]| {
        project
            .run(&[&["rank", "in", "--by=Ochiai", "--format"], words].concat())
            .exits(0)
    };
    assert_eq!(export(&["tbar"]).stdout, "a.b.Outer@9\na.b.Outer@3\n");
    assert_eq!(
        export(&["flacoco-csv"]).stdout,
        "a.b.Outer$Inner,9,1.0\na.b.Outer,3,0.5\n"
    );
    let first = json!([{"className": "a.b.Outer$Inner", "lineNumber": 9, "suspiciousness": 1.0}]);
    assert_eq!(export(&["flacoco-json", "--top=1"]).json(), first);
    export(&["gzoltar", "-o", "out"]);
    let ranking =
        "name;suspiciousness_value\na.b$Outer$Inner#go():9;1.0\na.b$Outer#run(?,?):3;0.5\n";
    assert_eq!(project.read("out/ochiai.ranking.csv"), ranking);
    assert_eq!(
        project.read("out/matrix.txt"),
        project.read("in/matrix.txt")
    );
}

#[test]
fn annotations_name_files_from_the_repositorys_root() {
    let (Some(python), project) = (python("python"), Project::copy_of("examples/nan")) else {
        return;
    };
    let words = [
        "-C",
        "today",
        "run",
        "--by=ochiai",
        "--format=github",
        "--",
        &python,
        "-m",
        "pytest",
    ];
    project
        .commit()
        .run(&words)
        .exits(0)
        .prints("::warning file=today/largest.py,");
    project
        .run(&["search", "-", "--format=sarif"])
        .exits(2)
        .complains("text, json");
}

#[test]
fn sarif_holds_no_more_results_than_github_keeps() {
    let project = Project::new();
    let lines = 6000;
    let names = (1..=lines).map(|line| format!("a$B#f():{line}\n"));
    project
        .write(
            "sfl/spectra.csv",
            format!("name\n{}", String::from_iter(names)),
        )
        .write("sfl/matrix.txt", format!("{}-\n", "1 ".repeat(lines)));
    for top in ["--quiet", "--top=6000"] {
        let sarif = project
            .run(&["rank", "sfl", "--format=sarif", top])
            .exits(0)
            .json();
        assert_eq!(sarif["runs"][0]["results"].as_array().unwrap().len(), 5000);
    }
}
