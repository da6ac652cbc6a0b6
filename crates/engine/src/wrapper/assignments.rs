//! The variables that a command sets before its program, as in `PYTHONPATH=src pytest` or `env CI=1 npm test`.

use faultloc_sandbox::Variables;

/// The variables and the rest. `env` with options is left whole, as a wrapper like any other.
pub fn split(words: &[String]) -> (Variables, &[String]) {
    let mut rest = match words {
        [env, rest @ ..] if env == "env" || env.ends_with("/env") => rest,
        _ => words,
    };
    let mut variables = Variables::new();
    while let [first, later @ ..] = rest
        && let Some((name, value)) = first.split_once('=')
        && is_name(name)
    {
        variables.insert(name.into(), value.into());
        rest = later;
    }
    match rest.first() {
        Some(program) if !program.starts_with('-') => (variables, rest),
        _ => (Variables::new(), words),
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn env_with_options_or_without_a_program_stays_whole() {
        for line in ["env -u A pytest", "env A=1 -i pytest", "env A=1", "./a=b x"] {
            let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(split(&words), (Variables::new(), &words[..]));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn only_what_comes_before_the_program_is_assigned(
            has_env: bool,
            assigned in prop::collection::btree_map("[A-Z_][A-Z0-9]{0,3}", "[a-z= ]{0,4}", 0..3),
            arguments in prop::collection::vec("[A-Z=-]{1,4}", 0..3),
        ) {
            let command = [vec!["make".to_owned()], arguments].concat();
            let mut words = Vec::from_iter(has_env.then(|| "env".to_owned()));
            words.extend(assigned.iter().map(|(name, value)| format!("{name}={value}")));
            words.extend(command.clone());
            let expected = assigned.into_iter().map(|(name, value)| (name.into(), value.into()));
            prop_assert_eq!(split(&words), (expected.collect(), &command[..]));
        }
    }
}
