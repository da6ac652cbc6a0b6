//! The values of environment variables, which is where most secrets come from.

use std::cmp::Reverse;

use super::hidden;

/// Shorter values turn up in any text by chance.
const SHORTEST: usize = 6;

/// The longest first, so that one value inside another leaves nothing of that one.
#[derive(Clone, Default)]
pub struct Variables(Vec<String>);

impl Variables {
    /// Paths are left out, and so are their parts, such as the user's name.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let (paths, mut others): (Vec<String>, Vec<String>) =
            values.into_iter().partition(|value| value.starts_with('/'));
        others.retain(|value| {
            value.len() >= SHORTEST && !paths.iter().any(|path| path.contains(value.as_str()))
        });
        others.sort_by_key(|value| Reverse(value.len()));
        Self(others)
    }

    /// Those that `text` holds.
    pub fn within<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let values = self.0.iter().map(String::as_str);
        values.filter(move |value| text.contains(value))
    }

    pub fn conceal(&self, text: &str) -> String {
        let mut concealed = text.to_owned();
        for value in self.within(text) {
            concealed = concealed.replace(value, &hidden(value));
        }
        concealed
    }
}
