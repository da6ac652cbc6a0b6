//! Whether some texts hold another, as whole words and however it is spaced, quoted or escaped.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Index {
    numbers: FxHashMap<Box<str>, u32>,
    /// The texts, as the numbers of their tokens.
    tokens: Vec<u32>,
    /// For each number, its positions in `tokens`.
    positions: Vec<Vec<u32>>,
}

/// Stands between two texts, so that nothing is found across them.
const GAP: u32 = u32::MAX;

impl Index {
    pub fn add(&mut self, text: &str) {
        for token in tokens(text) {
            let number = match self.numbers.get(token) {
                Some(&known) => known,
                None => {
                    let new = self.positions.len() as u32;
                    self.numbers.insert(token.into(), new);
                    self.positions.push(Vec::new());
                    new
                }
            };
            self.positions[number as usize].push(self.tokens.len() as u32);
            self.tokens.push(number);
        }
        self.tokens.push(GAP);
    }

    pub fn holds(&self, text: &str) -> bool {
        let numbers = tokens(text).map(|token| self.numbers.get(token).copied());
        let Some(wanted) = numbers.collect::<Option<Vec<u32>>>() else {
            return false;
        };
        let positions_of = |offset: usize| &self.positions[wanted[offset] as usize];
        let Some(rarest) = (0..wanted.len()).min_by_key(|&offset| positions_of(offset).len())
        else {
            return true;
        };
        positions_of(rarest).iter().any(|&position| {
            let start = (position as usize).checked_sub(rarest);
            start.is_some_and(|start| self.tokens[start..].starts_with(&wanted))
        })
    }
}

/// Each run of letters and digits, and each other character but spaces, quotes and escapes.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "'\"".contains(c));
            if !rest.starts_with('\\') {
                break;
            }
            rest = rest.trim_start_matches('\\');
            rest = rest.strip_prefix(['n', 't', 'r']).unwrap_or(rest);
        }
        let first = rest.chars().next()?;
        let word = rest.find(|c: char| !c.is_alphanumeric());
        let length = word.unwrap_or(rest.len()).max(first.len_utf8());
        let (token, after) = rest.split_at(length);
        rest = after;
        Some(token)
    })
}
