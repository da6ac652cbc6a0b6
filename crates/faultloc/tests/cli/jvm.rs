//! What is particular to JUnit under Maven and Gradle.

use serde_json::{Value, json};

use crate::sample::Sample;
use crate::support::{Answer, has, provided};

const QUICK: [&str; 1] = ["--by=ochiai"];

fn maven() -> Option<Sample> {
    has("mvn").then(|| Sample::java(&["mvn", "test"]))
}

fn write_junit4_test(sample: &Sample, class: &str, members: &str) {
    let source =
        format!("package till;\nimport org.junit.*;\npublic class {class} {{\n{members}\n}}\n");
    sample
        .project
        .write(&format!("old/src/test/java/till/{class}.java"), source);
}

/// The patch that `isolate` finds between the last commit and the files as they are.
fn isolated_patch(sample: &Sample) -> String {
    let answer = Answer::of(&mut sample.faultloc("", &["isolate", "--good=HEAD"]))
        .exits(0)
        .json();
    assert_eq!(answer["changes"].as_array().unwrap().len(), 1, "{answer}");
    answer["patch"].as_str().unwrap().to_owned()
}

fn failing(answer: &Value) -> Vec<&str> {
    let ids = answer["failing"].as_array().unwrap().iter();
    let mut ids: Vec<&str> = ids.filter_map(Value::as_str).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn a_test_that_junit_gives_up_on_does_not_swallow_the_later_ones() {
    let Some(sample) = maven() else { return };
    write_junit4_test(
        &sample,
        "ALateTest",
        "@Test(timeout = 300) public void a() { shop.Sums.halve(-1); }\n\
         @Test public void b() { shop.Sums.settle(1); }",
    );
    let answer = sample.blames("", "halve", &QUICK);
    assert_eq!(answer["failing"], json!(["till.ALateTest#a"]));
}

#[test]
fn a_row_and_a_set_up_fail_under_their_own_names() {
    let Some(sample) = maven() else { return };
    write_junit4_test(
        &sample,
        "SetUpTest",
        "@BeforeClass public static void setUp() { shop.Sums.share(1, 1); }\n\
         @Test public void never() {}",
    );
    let answer = sample.run("odd", &QUICK).exits(0).json();
    assert_eq!(
        failing(&answer),
        ["shop.SumsTest#rows[2]", "till.SetUpTest"]
    );
    assert_eq!(answer["warnings"], json!([]));
}

#[test]
fn isolate_reverses_an_inlined_constant_and_a_resource() {
    let Some(sample) = maven() else { return };
    let project = &sample.project;
    let limits = "lib/src/main/java/shop/Limits.java";
    let with_limit = |most: u32| {
        format!(
            "package shop;\npublic class Limits {{\n  public static final int MOST = {most};\n}}\n"
        )
    };
    let resource = "lib/src/main/resources/grade.txt";
    write_junit4_test(
        &sample,
        "LimitsTest",
        "@Test public void most() { Assert.assertEquals(5, shop.Limits.MOST); }\n\
         @Test public void grade() throws Exception {\n\
           Assert.assertEquals('A', getClass().getResourceAsStream(\"/grade.txt\").read());\n\
         }",
    );
    project
        .write(limits, with_limit(5))
        .write(resource, "A\n")
        .commit();

    project.write(limits, with_limit(6));
    assert!(isolated_patch(&sample).contains("MOST = 5"));

    project.write(limits, with_limit(5)).write(resource, "B\n");
    assert!(isolated_patch(&sample).contains("grade.txt"));
}

#[test]
fn leaving_the_failing_test_out_does_not_let_maven_install() {
    if !has("mvn") {
        return;
    }
    let sample = Sample::java(&["mvn", "install"]);
    let project = &sample.project;
    // In place of the local repository, which the test must not touch whatever happens.
    let installed = project.beside("installed");
    let plugins = format!(
        "<plugins>\
         <plugin><artifactId>maven-install-plugin</artifactId><version>3.1.3</version><configuration><skip>true</skip></configuration></plugin>\
         <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version><executions><execution>\
           <id>install</id><phase>install</phase><goals><goal>copy-resources</goal></goals><configuration>\
             <outputDirectory>{}</outputDirectory><resources><resource><directory>src/main/java</directory></resource></resources>\
           </configuration></execution></executions></plugin>",
        installed.display()
    );
    let pom = project.read("lib/pom.xml");
    project.write(
        "lib/pom.xml",
        pom.replace(
            "</project>",
            &format!("<build>{plugins}</plugins></build></project>"),
        ),
    );

    let options = [
        "--by=ochiai",
        "--failing=shop.SumsTest#bound",
        "--budget=5m",
    ];
    sample.blames("wrong", "clamp", &options);
    assert!(!installed.exists());

    sample.run("", &QUICK).exits(3);
    assert!(installed.join("shop/Sums.java").exists());
}

#[test]
fn gradle_goes_on_after_a_crash_and_leaves_the_tree_alone_from_a_copy() {
    let Some(gradle) = provided("conda/bin/gradle") else {
        return;
    };
    let sample = Sample::java(&[&gradle, "test"]);
    let mut run = sample.faultloc("crash", &["run", "--by=ochiai"]);
    let answer = Answer::of(run.env("FAULTLOC_WORKSPACE", "copy"))
        .exits(0)
        .json();
    assert_eq!(failing(&answer), ["shop.SumsTest#debt"]);
    assert_eq!(answer["tests"]["passed"], 8, "{answer}");
    for output in [".gradle", "lib/build"] {
        assert!(!sample.project.root().join(output).exists(), "{output}");
    }
}
