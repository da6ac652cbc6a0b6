use faultloc_core::{Failure, Verdict};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn run(text: &str, covered: &[Vec<u32>]) -> Run {
    let element = |line| Element {
        function: Some(0),
        line,
        end_line: line,
        ..Element::default()
    };
    let test = |(number, covered): (usize, &Vec<u32>)| Test {
        id: format!("{text}{number}").into(),
        verdict: [Verdict::TimedOut, Verdict::Passed][number % 2],
        failure: (number % 2 == 0).then(|| Failure {
            message: text.to_owned(),
            ..Failure::default()
        }),
        duration: Duration::from_nanos(number as u64),
        covered: covered.iter().collect(),
    };
    let program = Program {
        files: vec![SourceFile {
            path: "a.py".to_owned(),
            text: Some(text.to_owned()),
            is_test: false,
        }],
        functions: vec![Function {
            name: text.to_owned(),
            line: 1,
            end_line: 50,
            ..Function::default()
        }],
        elements: (1..=50).map(element).collect(),
    };
    Run {
        program,
        tests: covered.iter().enumerate().map(test).collect(),
        ..Run::default()
    }
}

fn read_bytes(bytes: &[u8]) -> std::result::Result<Run, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path())
}

#[test]
fn coverage_of_an_element_that_is_not_there_is_damage() {
    let error = read_bytes(&to_bytes(&run("", &[vec![1], vec![50]])).unwrap()).unwrap_err();
    assert!(error.to_string().contains("row 1 of its tests"), "{error}");
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_run_comes_back_whole(
        text in any::<String>(),
        covered in prop::collection::vec(prop::collection::vec(0..50_u32, 0..30), 0..6),
    ) {
        let run = run(&text, &covered);
        prop_assert_eq!(read_bytes(&to_bytes(&run).unwrap()).unwrap(), run);
    }

    #[test]
    fn a_file_cut_short_is_never_taken_for_a_run(kept in 0.0..0.85) {
        let bytes = to_bytes(&run("text", &[vec![1, 2], vec![2]])).unwrap();
        prop_assert!(read_bytes(&bytes[..(kept * bytes.len() as f64) as usize]).is_err());
    }
}
