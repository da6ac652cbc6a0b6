use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Reads events that have `;` between them and spaces between their fields. Every process is then lost.
fn read(events: &str) -> Vec<String> {
    let mut log = Log::new(&ProbeConfig {
        sites: 100,
        ..ProbeConfig::default()
    });
    log.read(&events.replace("; ", "\n").replace(' ', "\t"));
    for writer in 0..log.writers.len() {
        log.cut(writer, Verdict::Crashed);
    }
    let describe = |Record { test, .. }: &Record| {
        format!(
            "{} {:?} {:?}",
            test.id,
            test.verdict,
            Vec::from_iter(&test.covered)
        )
    };
    log.records.iter().map(describe).collect()
}

#[test]
fn shared_set_up_is_credited_to_all_who_share_it_and_to_no_other() {
    let events = "p 0 process 1 runner; p * hit 1; p 1 group 0 G; p * hit 2; \
                  p 2 test 1 a; p * hit 3; p 2 end passed; p 3 test 1 b; p 3 end failed; p 1 end passed; \
                  p 4 test 0 c; p 4 end passed; p 5 test 0 d; p 5 uses 1; p 5 end passed";
    assert_eq!(
        read(events),
        [
            "a Passed [1, 2, 3]",
            "b Failed [1, 2]",
            "c Passed [1]",
            "d Passed [1, 2]"
        ]
    );
}

#[test]
fn tests_that_run_side_by_side_stay_apart() {
    let events = "p 0 process 1 runner; p 1 test 0 a; p 1 pause; p 2 test 0 b; p * hit 1; \
                  p 1 resume; p 1 hit 2; p 2 hit 3-5; p * hit 9; p 1 end passed; p 2 end passed";
    assert_eq!(read(events), ["a Passed [2, 9]", "b Passed [1, 3, 4, 9]"]);
}

#[test]
fn a_child_process_belongs_to_the_test_that_started_it() {
    let events = "p 0 process 1 runner; q 0 process 2 runner; p 1 test 0 a; q 1 test 0 b; \
                  c 0 process 3 child q; c 1 test 0 inner; c 1 hit 7; c 1 end failed; \
                  p 1 end passed; q 1 end passed";
    assert_eq!(read(events), ["a Passed []", "b Passed [7]"]);
}

#[test]
fn a_container_is_a_test_only_if_it_fails_by_itself() {
    let events = "p 0 process 1 runner; p 1 test 0 a; p 2 test 1 a/b; p 2 end failed; p 1 end failed; \
                  p 3 group 0 G; p 4 test 3 c; p * hit 1; p 4 end passed; p 3 end failed";
    assert_eq!(
        read(events),
        ["a/b Failed []", "c Passed [1]", "G Failed [1]"]
    );
}

#[test]
fn a_container_that_fails_is_credited_with_the_tests_before_its_error() {
    let events = "p 0 process 1 runner; p 1 group 0 G; p * hit 1; p 2 test 1 a; p * hit 2; p 2 end passed; \
                  p 1 error leak; p 3 test 1 b; p * hit 3; p 3 end passed; p 1 end failed";
    assert_eq!(read(events)[2], "G Failed [1, 2]");
}

#[test]
fn only_what_was_running_crashes_with_its_process() {
    let events =
        "p 0 process 1 runner; p 1 group 0 G; p 2 test 1 waits; p 2 pause; p 3 test 1 a; p * hit 4";
    assert_eq!(read(events), ["a Crashed [4]"]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_a_mutant_writes_no_test_is_made_up(
        events in "([pq] [012*] (process 1 (runner|child [pq])|(test|group) [012] a|end (failed|passed)|pause|resume|uses 1|hit [0-9-]{1,4}); ){0,40}",
    ) {
        let opened = events.matches("test").count() + events.matches("group").count();
        prop_assert!(read(&events).len() <= opened);
    }
}
