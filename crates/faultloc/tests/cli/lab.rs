use serde_json::{Value, json};

use crate::support::{Answer, Project};

/// Six bugs of three projects. Line 3 is faulty, and Ochiai puts line 1 above it and line 2 beside it.
fn data_set() -> Project {
    let project = Project::new();
    project.write(
        "data/run/spectra.csv",
        "name\np$A#f():1\np$A#g():2\np$A#g():3\np$A#g():4\np$A#h():5\n",
    );
    project.write(
        "data/run/matrix.txt",
        "1 1 1 1 0 -\n0 1 1 1 1 +\n0 0 0 1 0 +\n",
    );
    project.write(
        "data/run/tests.csv",
        "name,outcome,runtime,stacktrace\nT#a,FAIL,1,\nT#b,PASS,1,\nT#c,PASS,1,\n",
    );
    let bugs = (0..6).map(|bug| {
        row(
            &format!("bug-{bug}"),
            &format!("p{}", bug % 3),
            "run",
            "p/A.java:3",
        )
    });
    project.write(
        "data/bugs.json",
        json!({"version": 1, "bugs": bugs.collect::<Vec<_>>()}).to_string(),
    );
    project
}

fn row(name: &str, project: &str, run: &str, fault: &str) -> Value {
    json!({"name": name, "project": project, "run": run, "faults": [fault]})
}

fn lab(project: &Project, line: &str) -> Answer {
    project.run(
        &["lab"]
            .into_iter()
            .chain(line.split(' '))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn formulas_are_listed_with_other_names_and_sources() {
    let project = Project::new();
    lab(&project, "formulas")
        .exits(0)
        .prints("ef / sqrt(F * (ef + ep))")
        .prints("Naish2");
    lab(&project, "formulas --format csv")
        .prints("Op2,Naish2 ER1b,\"Yoo, SSBSE 2012\",ef - ep/(P + 1)\n");
    assert_eq!(
        lab(&project, "formulas --format json").json()["formulas"]
            .as_array()
            .unwrap()
            .len(),
        68
    );
    lab(&project, "formulas --format svg")
        .exits(2)
        .complains("text, json, csv");
}

#[test]
fn compare_gives_a_verdict_its_bound_and_counterexamples() {
    let project = Project::new();
    lab(&project, "compare ochiai op2 --tests 9")
        .exits(0)
        .prints("Op2 dominates Ochiai")
        .prints("up to 9 tests");
    let answer = lab(&project, "compare op2 wong1 --format json").json();
    assert_eq!(answer["relation"], "neither");
    assert_eq!(
        answer["counterexamples"][0]["faulty"],
        json!({"ef": 1, "ep": 1, "nf": 0, "np": 0})
    );
    assert_eq!(answer["counterexamples"][1]["worse"], "Wong1");
    lab(&project, "compare ochiai op1 op2 --format dot")
        .prints("g0 [label=\"Op1\\nOp2\"]")
        .prints("g0 -> g1");
    lab(&project, "compare --tests 16")
        .prints("Scott = Rogot1")
        .prints("not a proof");
    lab(&project, "compare ochai op2")
        .exits(2)
        .complains("did you mean `Ochiai`");
}

#[test]
fn eval_scores_each_level_and_tie_rule() {
    let project = data_set();
    let median = |options: &str| {
        let answer = lab(
            &project,
            &format!("eval data/bugs.json --by ochiai --format json {options}"),
        )
        .exits(0)
        .json();
        answer["scores"][0]["median_rank"].as_f64().unwrap()
    };
    let options = [
        "--ties worst",
        "--ties expected",
        "--ties best",
        "--level function",
        "--level file",
    ];
    assert_eq!(options.map(median), [3.0, 2.5, 2.0, 2.0, 1.0]);
}

#[test]
fn eval_contrasts_rankers_in_every_format() {
    let project = data_set();
    let eval = |options: &str| {
        lab(
            &project,
            &format!("eval data/bugs.json --by ochiai --by=-abs(ep-1) {options}"),
        )
        .exits(0)
    };
    let contrast = &eval("--format json").json()["scores"][1]["against_first"];
    assert_eq!(
        [&contrast["better"], &contrast["same"], &contrast["worse"]],
        [6, 0, 0]
    );
    assert!((contrast["p"].as_f64().unwrap() - 2.0 / 64.0).abs() < 1e-12);
    eval("--ties worst")
        .prints("6 bugs of 3 projects")
        .prints("95% interval")
        .prints("against Ochiai");
    eval("--format csv").prints("\n'-abs(ep-1),worst,6,0,6,6,6,2,");
    eval("--format csv --per-bug").prints("\nbug-4,p1,expected,2.5,1.5\n");
    eval("--format svg").prints("<svg").prints(">lines read<");
}

#[test]
fn bugs_that_cannot_be_found_are_reported_and_counted() {
    let project = data_set();
    let bugs = [
        ("fine", "run", 3),
        ("lost", "gone.db", 3),
        ("cold", "run", 5),
        ("blank", "run", 9),
    ];
    let bugs = bugs.map(|(name, run, line)| row(name, "p", run, &format!("p/A.java:{line}")));
    project.write(
        "data/mixed.json",
        json!({"version": 1, "bugs": bugs}).to_string(),
    );
    let answer = lab(&project, "eval data/mixed.json --by ochiai --format json")
        .exits(0)
        .complains("lost counts as a miss")
        .complains("cold counts as a miss: no failing test executed p/A.java:5")
        .complains("blank counts as a miss: the run has no statement at p/A.java:9")
        .json();
    assert_eq!(
        [
            &answer["data"]["bugs"],
            &answer["data"]["unreadable"],
            &answer["data"]["not_ranked"]
        ],
        [4, 1, 2]
    );
    assert_eq!(answer["scores"][0]["top"][1]["share"]["mean"], 0.25);

    project.write(
        "data/none.json",
        json!({"version": 1, "bugs": [bugs[1]]}).to_string(),
    );
    lab(&project, "eval data/none.json")
        .exits(1)
        .complains("no run could be read");
    lab(&project, "eval data/run/matrix.txt")
        .exits(1)
        .complains("matrix.txt");
}

#[test]
fn an_evolved_formula_is_repeatable_and_ranks_as_reported() {
    let project = data_set();
    let evolve = |options: &str| {
        lab(
            &project,
            &format!("evolve data/bugs.json --generations 15 --format json {options}"),
        )
    };
    let answer = evolve("--hold-out p1 --jobs 1").exits(0).json();
    assert_eq!(answer, evolve("--hold-out p1 --jobs 3").json());
    let [evolved, ochiai] = [0, 1].map(|at| &answer["held_out"][at]);
    assert_eq!(
        [
            &evolved["bugs"],
            &evolved["median_rank"],
            &ochiai["median_rank"]
        ],
        [&json!(2), &json!(2.0), &json!(3.0)]
    );

    let by = format!("--by={}", answer["formula"].as_str().unwrap());
    let scores = project
        .run(&["lab", "eval", "data/bugs.json", &by, "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(scores["scores"][0]["median_rank"], 2.0);
    assert_eq!(
        evolve("--seed 1").json()["folds"].as_array().unwrap().len(),
        3
    );
    evolve("--hold-out q").exits(2).complains("`q`");
}

/// The rank that `faultloc rank` gives a line, with ties counted against it.
fn rank_of(project: &Project, run: &str, ranker: &str, line: u32) -> u64 {
    let answer = project
        .run(&["rank", run, "--by", ranker, "--format", "json"])
        .exits(0)
        .json();
    let lines = answer["lines"].as_array().unwrap();
    let own = lines.iter().find(|entry| entry["line"] == line).unwrap()["score"].as_f64();
    lines
        .iter()
        .filter(|entry| entry["score"].as_f64() >= own)
        .count() as u64
}

#[test]
fn eval_ranks_a_saved_run_with_two_causes_as_rank_does() {
    let project = data_set();
    project.write(
        "data/run/matrix.txt",
        "1 1 0 0 1 -\n1 1 0 0 1 -\n1 1 0 0 1 -\n0 0 1 1 0 -\n0 1 0 1 1 +\n0 0 0 0 1 +\n",
    );
    std::fs::remove_file(project.root().join("data/run/tests.csv")).unwrap();
    let run = faultloc_formats::gzoltar::read(&project.root().join("data/run")).unwrap();
    project.write(
        "data/run.db",
        faultloc_formats::saved::to_bytes(&run).unwrap(),
    );
    let bugs = (1..=5).map(|line| {
        row(
            &line.to_string(),
            "p",
            "run.db",
            &format!("p/A.java:{line}"),
        )
    });
    project.write(
        "data/bugs.json",
        json!({"version": 1, "bugs": bugs.collect::<Vec<_>>()}).to_string(),
    );
    let answer = project
        .run(&["rank", "data/run.db", "--format", "json"])
        .json();
    assert_eq!(answer["groups"].as_array().unwrap().len(), 2);
    for ranker in ["default", "multric", "fluccs", "dstar", "standing-ep"] {
        let answer = lab(
            &project,
            &format!("eval data/bugs.json --by {ranker} --format json"),
        )
        .exits(0)
        .json();
        for (line, bug) in (1..).zip(answer["bugs"].as_array().unwrap()) {
            let [above, tied] =
                ["above", "tied"].map(|field| bug["places"][0][field].as_u64().unwrap());
            assert_eq!(
                above + tied,
                rank_of(&project, "data/run.db", ranker, line),
                "{ranker}, line {line}"
            );
        }
    }
    lab(&project, "eval data/bugs.json --ablate")
        .prints("default without mutants")
        .complains("mutants in 5");
}

#[test]
fn a_trained_model_ranks_what_it_was_taught_first() {
    let project = data_set();
    let train = "train data/bugs.json --features ochiai,max(ep,1),ep==1,mutants --without mutants --to m.json --format json";
    project.write(
        "data/run/matrix.txt",
        "1 0 1 1 0 -\n0 1 1 1 1 +\n0 0 0 1 0 +\n",
    );
    for learner in ["softmax", "pairwise"] {
        let answer = lab(&project, &format!("{train} --learner {learner} --jobs 1"))
            .exits(0)
            .json();
        assert_eq!(
            answer,
            lab(&project, &format!("{train} --learner {learner} --jobs 3")).json()
        );
        assert_eq!(
            answer["model"],
            serde_json::from_str::<Value>(&project.read("m.json")).unwrap()
        );
        assert_eq!(answer["model"]["weights"].as_object().unwrap().len(), 3);
        assert_eq!(
            [0, 1].map(|at| answer["held_out"][at]["median_rank"].as_f64().unwrap()),
            [1.0, 2.0]
        );
        assert_eq!(rank_of(&project, "data/run", "m.json", 3), 1);
    }
}

#[test]
fn a_held_out_project_teaches_nothing() {
    let project = data_set();
    let bugs = [
        row("a", "p", "run", "p/A.java:1"),
        row("b", "q", "run", "p/A.java:4"),
    ];
    project.write(
        "data/bugs.json",
        json!({"version": 1, "bugs": bugs}).to_string(),
    );
    let answer = lab(&project, "train data/bugs.json --features ep --format json")
        .exits(0)
        .json();
    assert_eq!(answer["held_out"][0]["median_rank"], 4.0);
    let answer = lab(
        &project,
        "train data/bugs.json --features ep --hold-out q --format json",
    )
    .json();
    assert!(
        answer["model"]["weights"]["ep"].as_f64().unwrap() < -0.1,
        "{answer}"
    );
    lab(&project, "train data/bugs.json --hold-out p --hold-out q")
        .exits(2)
        .complains("no bug is left");
}

#[test]
fn weights_that_the_bugs_say_nothing_about_stay_as_stated() {
    let project = data_set();
    let stated = r#"{"format": "faultloc-model", "version": 1, "weights": {"spectrum": 1, "age": 2, "fix": -4}}"#;
    project.write("stated.json", stated);
    let answer = lab(
        &project,
        "train data/bugs.json --from stated.json --format json",
    )
    .exits(0)
    .json();
    let weight = |name: &str| answer["model"]["weights"][name].as_f64().unwrap();
    assert!(
        weight("age") > 0.0 && (weight("fix") / weight("age") + 2.0).abs() < 0.02,
        "{answer}"
    );
    assert_eq!(answer["unlearned"], json!(["age", "fix"]));
    lab(&project, "train data/bugs.json --from stated.json --ablate")
        .prints("trained without history")
        .prints("not learned")
        .prints("--to FILE");
    lab(&project, "train data/bugs.json --from ochiai")
        .exits(2)
        .complains("takes a model");
    lab(&project, "train data/bugs.json --features sise")
        .exits(2)
        .complains("`size`");
    lab(
        &project,
        "train data/bugs.json --features fix --without mutants",
    )
    .exits(2)
    .complains("no term is left");
    lab(&project, "train data/bugs.json --to no/where.json")
        .exits(1)
        .complains("cannot write the model");
}

#[test]
fn a_formula_is_bred_from_features_too() {
    let project = data_set();
    project.write(
        "data/run/matrix.txt",
        "1 1 1 1 1 -\n0 0 0 0 0 +\n0 0 0 0 0 +\n",
    );
    project.write(
        "data/traces.txt",
        "--- T::a\njava.lang.Error\n\tat p.A.g(A.java:3)\n",
    );
    let manifest = project
        .read("data/bugs.json")
        .replace(r#""run":"run""#, r#""run":"run","traces":"traces.txt""#);
    project.write("data/bugs.json", manifest);
    let answer = lab(
        &project,
        "evolve data/bugs.json --features all --generations 9 --format json",
    )
    .exits(0)
    .json();
    assert!(
        answer["formula"].as_str().unwrap().contains("frame"),
        "{answer}"
    );
    assert_eq!(
        [0, 1].map(|at| answer["held_out"][at]["median_rank"].as_f64().unwrap()),
        [1.0, 5.0]
    );
}
