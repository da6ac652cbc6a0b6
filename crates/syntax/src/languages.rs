//! The registry of languages.

pub mod c;
pub mod data;
pub mod go;
pub mod java;
pub mod javascript;
pub mod python;
pub mod rust;

use crate::Language;

pub static ALL: &[&dyn Language] = &[
    &python::Python,
    &rust::Rust,
    &java::Java,
    &javascript::JAVASCRIPT,
    &javascript::TYPESCRIPT,
    &javascript::TSX,
    &go::Go,
    &c::C,
    &c::Cpp,
    &data::JSON,
    &data::XML,
    &data::HTML,
    &data::CSS,
    &data::YAML,
    &data::TOML,
    &data::SQL,
];

/// The language of a file, by its extension.
pub fn of(path: &str) -> Option<&'static dyn Language> {
    let (_, extension) = path.rsplit_once('.')?;
    ALL.iter().copied().find(|language| {
        language
            .extensions()
            .iter()
            .any(|own| own.eq_ignore_ascii_case(extension))
    })
}
