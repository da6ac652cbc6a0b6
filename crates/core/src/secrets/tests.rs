use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::ids::conceal_ids;
use super::*;
use crate::Test;

const PRINTED: &str = "E   assert 'two\\nlines' == [1, 2, 3]\nE   KeyError: 'port'\n51234 \
    horse; correct; login; test; user";

fn public() -> PublicText {
    let mut public = PublicText::new(
        Variables::new(["correct horse".to_owned()]),
        &["expected left"],
    );
    public.add(|| vec![PRINTED.to_owned()]);
    public
}

#[test]
fn a_value_is_public_only_as_a_whole_and_as_whole_words() {
    let public = public();
    for text in ["two\nlines", "\"two\\nlines\"", "[1,2,3]", "51234", "7", ""] {
        assert_eq!(public.value(text), text);
    }
    for text in ["[3, 2, 1]", "horse port", "b'8d1f6c'", "lines two"] {
        assert!(public.value(text).starts_with("<text of length"), "{text}");
    }
    assert_eq!(public.value("1234"), "<number of length 4>");
}

#[test]
fn a_message_keeps_its_public_pieces() {
    for (message, expected) in [
        ("KeyError: 'port'", "KeyError: 'port'"),
        ("expected: <3> but was: <4>", "expected: <3> but was: <4>"),
        ("OSError: db://a:8d1f6c@b", "OSError: <text of length 15>"),
        ("left: [109, 97, 100]", "left: <text of length 14>"),
        ("got 'horse port' for it", "got <text of length 12> for it"),
        ("no correct horse", "no <text of length 13>"),
        ("cut: 'horse po", "cut: <text of length 9>"),
    ] {
        assert_eq!(public().message(message), expected);
    }
}

#[test]
fn a_warning_keeps_its_sentences() {
    let text = "a second start ended with status 1 in /tmp/a1b2c3. db://a:fish@b, `8d1f6c`";
    assert_eq!(
        public().prose(text),
        "a second start ended with status 1 in /tmp/a1b2c3. <text of length 13>, `<text of length 6>`"
    );
}

#[test]
fn ignored_source_keeps_its_code_and_its_public_strings() {
    assert_eq!(
        public().source("f({'port': \"fish é\"}) // 8d1f6c"),
        "f({'port': \"*******\"}) // ******"
    );
}

#[test]
fn hidden_ids_differ_and_another_run_restores_them() {
    let ids = [
        "test::login[user1]",
        "test::login[a-8d1f6c]",
        "test::login[b-77aa01]",
        "test::login[correct horse]",
        "test/login/8d1f6c",
    ];
    let real = ids.map(|id| Test {
        id: id.into(),
        ..Test::default()
    });
    let new_ids = conceal_ids(&real, &public());
    let mut saved = real.clone();
    for test in &mut saved[1..] {
        test.id = new_ids[&test.id].clone();
    }
    assert_eq!(new_ids.len(), 4);
    assert_eq!(saved[2].id, "test::login[<text of length 8, no. 2>]");
    assert_eq!(saved[4].id, "test/login/<text of length 6, no. 1>");
    restore_ids(&mut saved, &real);
    assert_eq!(saved, real);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_surrounding_lets_a_key_through(
        before in "[ab1é \n'\"`\\\\\\[\\]{}(),:.]{0,12}",
        after in "[ab1é \n'\"`\\\\\\[\\]{}(),:.]{0,12}",
    ) {
        let public = public();
        let text = format!("{before}8d1f6c{after}");
        let source = public.source(&text);
        prop_assert_eq!(source.len(), text.len());
        for shown in [public.value(&text), public.message(&text), public.prose(&text), source] {
            prop_assert!(!shown.contains("8d1f6c"), "{}", shown);
        }
    }

    #[test]
    fn what_was_printed_is_shown_as_it_is(text in "\\PC{0,40}") {
        let mut public = PublicText::new(Variables::default(), &[]);
        let printed = format!("before {text} after");
        public.add(move || vec![printed]);
        prop_assert_eq!(public.value(&text), text.clone());
        prop_assert_eq!(public.message(&text), text);
    }
}
