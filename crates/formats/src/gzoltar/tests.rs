use std::fs;

use faultloc_core::Frame;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SPECTRA: &str = "name
a.b$Shop#total(int,a.b.Item[]):21
a.b$Cart$Row#Cart$Row():9
a.b$Shop#total():12
a.b$Shop#total(int,a.b.Item[]):20
a.b$Shop$1#run():20
";
const MATRIX: &str = "1 0 0 1 0 +\n1 1 0 0 1 -\n";
const TESTS: &str = "name,outcome,runtime,stacktrace
a.b.ShopTest#adds[1,2],PASS,2000,
a.b.ShopTest#sums,FAIL,10,a.Oops: at 1,2 expected:<1> but was:<2> at a.b.Shop.total(Shop.java:21) \
at a.b.ShopTest.sums(ShopTest.java:5) Caused by: java.lang.Error at a.b.Cart$Row.<init>(Shop.java:9) ... 2 more
";

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn modern(matrix: &str, spectra: &str, tests: &str) -> Result<Run, ReadError> {
    read(
        folder(&[
            ("matrix.txt", matrix),
            ("spectra.csv", spectra),
            ("tests.csv", tests),
        ])
        .path(),
    )
}

fn places(run: &Run, test: usize) -> Vec<String> {
    run.tests[test]
        .covered
        .iter()
        .map(|id| run.program.place(id))
        .collect()
}

fn with_traces(mut run: Run, traces: &str) -> Result<Run, ReadError> {
    traces::attach(
        &mut run,
        &folder(&[("traces", traces)]).path().join("traces"),
    )
    .map(|()| run)
}

#[test]
fn columns_become_sorted_elements_of_named_functions() {
    let run = modern(MATRIX, SPECTRA, TESTS).unwrap();
    assert_eq!(places(&run, 0), ["a/b/Shop.java:20", "a/b/Shop.java:21"]);
    assert_eq!(
        places(&run, 1),
        ["a/b/Cart.java:9", "a/b/Shop.java:20", "a/b/Shop.java:21"]
    );
    assert_eq!(run.program.elements.len(), 5);
    let functions = run
        .program
        .functions
        .iter()
        .map(|f| (f.name.as_str(), f.line, f.end_line, f.parameters));
    assert_eq!(
        functions.collect::<Vec<_>>(),
        [
            ("Cart.Row.Row", 9, 9, 0),
            ("Shop.total", 12, 12, 0),
            ("Shop.total", 20, 21, 2),
            ("Shop.run", 20, 20, 0)
        ]
    );
}

#[test]
fn a_failure_has_its_message_and_its_first_cause_innermost() {
    let run = modern(MATRIX, SPECTRA, TESTS).unwrap();
    assert_eq!(run.tests[0].id, "a.b.ShopTest#adds[1,2]");
    let failure = run.tests[1].failure.as_ref().unwrap();
    assert_eq!(failure.message, "a.Oops: at 1,2 expected:<1> but was:<2>");
    assert_eq!(failure.compared, Some(("1".into(), "2".into())));
    let frames: Vec<_> = failure
        .frames
        .iter()
        .map(|Frame { file, line, .. }| format!("{file}:{line}"))
        .collect();
    assert_eq!(
        frames,
        ["a/b/Cart.java:9", "a/b/Shop.java:21", "a/b/ShopTest.java:5"]
    );
}

#[test]
fn gzoltars_own_output_folder_saved_on_windows_reads_the_same() {
    let [matrix, spectra, tests] =
        [MATRIX, SPECTRA, TESTS].map(|text| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")));
    let files = [
        ("sfl/txt/matrix.txt", &*matrix),
        ("sfl/txt/spectra.csv", &spectra),
        ("sfl/txt/tests.csv", &tests),
    ];
    assert_eq!(
        read(folder(&files).path()).unwrap(),
        modern(MATRIX, SPECTRA, TESTS).unwrap()
    );
}

#[test]
fn files_that_disagree_are_refused_at_the_place() {
    let cases = [
        (
            "1 0 0 1 0 +\n1 1 0",
            SPECTRA,
            TESTS,
            "matrix.txt:2: the row ends without + or -, after 3 of 5",
        ),
        (
            "1 0 0 1 0 +\n",
            SPECTRA,
            TESTS,
            "tests.csv: it lists 2 tests but the matrix has 1 rows",
        ),
        (
            "1 0 0 1 0 1 +\n",
            SPECTRA,
            TESTS,
            "matrix.txt:1: the row has 6 columns but the spectra list 5",
        ),
        (
            "1 0 2 1 0 +\n",
            SPECTRA,
            TESTS,
            "matrix.txt:1: expected 0 or 1 in column 3",
        ),
        (
            "1 0 0 1 0 -\n1 1 0 0 1 -\n",
            SPECTRA,
            TESTS,
            "tests.csv:2: the outcome differs",
        ),
        ("", SPECTRA, TESTS, "matrix.txt: the matrix has no rows"),
        (
            MATRIX,
            "name\na.b$Shop#tot",
            TESTS,
            "spectra.csv:2: expected",
        ),
        (MATRIX, SPECTRA, "a;PASS;1;", "tests.csv:1: expected"),
    ];
    for (matrix, spectra, tests, expected) in cases {
        let error = modern(matrix, spectra, tests).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn traces_go_to_the_tests_that_they_name() {
    let traces = "--- a.b.ShopTest::sums\nx.Y: two\nlines\n\tat a.b.Shop.total(Shop.java:20)\n--- a.Other::test\nx.Z\n";
    let run = with_traces(modern(MATRIX, SPECTRA, TESTS).unwrap(), traces).unwrap();
    let failure = run.tests[1].failure.as_ref().unwrap();
    assert_eq!(
        (failure.message.as_str(), failure.frames[0].line),
        ("x.Y: two\nlines", 20)
    );
    assert_eq!(
        run.warnings[0].kind,
        faultloc_core::WarningKind::TracesUnmatched
    );
    assert!(
        with_traces(run, "x.Y\n")
            .unwrap_err()
            .to_string()
            .contains("no test is named")
    );
}

#[test]
fn unnamed_rows_take_traces_in_order_with_a_warning_if_that_is_a_guess() {
    let legacy = |matrix| {
        read(folder(&[("matrix", matrix), ("spectra", "a.Shop$1#4\nTop#2\n")]).path()).unwrap()
    };
    let sure = with_traces(legacy("0 1 +\n1 1 -\n"), "--- a.T::one\nx.Y\n").unwrap();
    assert_eq!(places(&sure, 1), ["Top.java:2", "a/Shop.java:4"]);
    assert_eq!([&sure.tests[0].id, &sure.tests[1].id], ["row 1", "a.T#one"]);
    assert_eq!(sure.warnings, []);
    let guessed = with_traces(
        legacy("0 1 -\n1 1 -\n"),
        "--- a.T::one\nx.Y\n--- a.T::two\nx.Z\n",
    )
    .unwrap();
    assert_eq!(guessed.tests[1].failure.as_ref().unwrap().message, "x.Z");
    assert_eq!(
        guessed.warnings[0].kind,
        faultloc_core::WarningKind::TracesGuessed
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_row_covers_exactly_the_lines_of_its_ones(
        lines in Just((1..=70).collect::<Vec<u32>>()).prop_shuffle(),
        cells in prop::collection::vec(prop::bool::weighted(0.1), 70),
    ) {
        let spectra: String = lines.iter().map(|line| format!("A#{line}\n")).collect();
        let matrix = cells.iter().map(|&cell| if cell { "1 " } else { "0 " }).collect::<String>() + "-";
        let run = read(folder(&[("matrix", &matrix), ("spectra", &spectra)]).path()).unwrap();
        let mut expected: Vec<u32> = lines.iter().zip(&cells).filter(|(_, cell)| **cell).map(|(line, _)| *line).collect();
        expected.sort_unstable();
        prop_assert_eq!(run.tests[0].covered.iter().map(|id| run.program.element(id).line).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_matrix_cut_anywhere_is_refused(length in 0..MATRIX.len() - 1) {
        prop_assert!(modern(&MATRIX[..length], SPECTRA, TESTS).is_err());
    }

    #[test]
    fn any_element_name_is_read_or_refused(name in "[aé.$#():1]{0,10}[:#]1") {
        if let Ok(run) = modern("1 -", &name, "t,FAIL,1,") {
            prop_assert!(run.program.files[0].path.ends_with(".java"));
        }
    }
}
