//! What may be shown or saved of the text that is seen at run time. `docs/privacy.md` has the rule.

mod command;
mod variables;

pub use command::conceal_command;
pub use variables::Variables;

/// What stands in the place of a hidden value: `<tuple of length 2>`.
pub fn placeholder(kind: &str, length: usize) -> String {
    format!("<{kind} of length {length}>")
}

/// The placeholder of a text whose type is not known.
pub fn hidden(text: &str) -> String {
    let is_number = text.parse::<f64>().is_ok();
    let kind = if is_number { "number" } else { "text" };
    placeholder(kind, text.chars().count())
}
