//! What may be shown or saved of the text that is seen at run time. `docs/privacy.md` has the rule.

mod command;
mod ids;
mod index;
mod pieces;
mod public;
mod run;
#[cfg(test)]
mod tests;
mod variables;

pub use command::conceal_command;
pub use ids::restore_ids;
pub use public::PublicText;
pub use run::conceal;
pub use variables::Variables;

/// What stands in the place of a hidden value: `<tuple of length 2>`.
pub fn placeholder(kind: &str, length: usize) -> String {
    format!("<{kind} of length {length}>")
}

/// Whether a text has a placeholder in it.
pub fn is_concealed(text: &str) -> bool {
    text.contains(" of length ")
}

/// The placeholder of a text whose type is not known.
pub fn hidden(text: &str) -> String {
    let is_number = text.parse::<f64>().is_ok();
    let kind = if is_number { "number" } else { "text" };
    placeholder(kind, text.chars().count())
}
