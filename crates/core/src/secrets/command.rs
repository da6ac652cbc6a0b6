//! A command line without the arguments that may be secret.

use super::hidden;

/// Shorter values, such as the `4` of `-j 4`, can be no secret.
const SHORTEST_SECRET: usize = 4;

/// Keeps the program, its subcommand, the names of options, and the values that `is_harmless` accepts.
pub fn conceal_command(words: &[String], is_harmless: impl Fn(&str) -> bool) -> Vec<String> {
    let value = |text: &str| {
        if text.len() < SHORTEST_SECRET || is_harmless(text) {
            text.to_owned()
        } else {
            hidden(text)
        }
    };
    let mut concealed = Vec::new();
    let mut previous = "";
    // Whether only the program and its subcommands have come so far.
    let mut is_at_start = true;
    for (position, word) in words.iter().enumerate() {
        is_at_start &= position == 0 || is_name(word);
        let is_module = previous == "-m" && is_name(word);
        let is_option = word.starts_with('-') && is_name(word.trim_start_matches('-'));
        let is_program = position == 0 && !word.contains([' ', '=']);
        concealed.push(match word.split_once('=') {
            _ if is_program || is_module || is_option => word.clone(),
            _ if is_at_start && is_name(word) => word.clone(),
            Some((name, text)) if is_name(name.trim_start_matches('-')) && !text.is_empty() => {
                format!("{name}={}", value(text))
            }
            _ => value(word),
        });
        previous = word;
    }
    concealed
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word
            .chars()
            .all(|letter| letter.is_ascii_alphabetic() || "-_.".contains(letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_hidden_and_the_commands_shape_stays() {
        for (line, expected) in [
            ("cargo nextest run -j 4", "cargo nextest run -j 4"),
            (
                "python3 -m pytest tests/unit --password swordfish",
                "python3 -m pytest tests/unit --password <text of length 9>",
            ),
            (
                "mvn -Ddb.key=8d1f6c -p8d1f6c db://a:b@c",
                "mvn -Ddb.key=<text of length 6> <text of length 8> <text of length 10>",
            ),
        ] {
            let words = shlex::split(line).unwrap();
            let concealed = conceal_command(&words, |word| word == "tests/unit");
            assert_eq!(concealed.join(" "), expected);
        }
    }
}
