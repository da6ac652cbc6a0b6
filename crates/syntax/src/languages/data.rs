//! Formats that have a grammar and no functions.

use crate::Language;

pub struct Data {
    name: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
}

pub static JSON: Data = Data {
    name: "JSON",
    extensions: &["json"],
    grammar: || tree_sitter_json::LANGUAGE.into(),
};
pub static XML: Data = Data {
    name: "XML",
    extensions: &["xml", "svg", "xsd", "xsl"],
    grammar: || tree_sitter_xml::LANGUAGE_XML.into(),
};
pub static HTML: Data = Data {
    name: "HTML",
    extensions: &["html", "htm"],
    grammar: || tree_sitter_html::LANGUAGE.into(),
};
pub static CSS: Data = Data {
    name: "CSS",
    extensions: &["css"],
    grammar: || tree_sitter_css::LANGUAGE.into(),
};
pub static YAML: Data = Data {
    name: "YAML",
    extensions: &["yaml", "yml"],
    grammar: || tree_sitter_yaml::LANGUAGE.into(),
};
pub static TOML: Data = Data {
    name: "TOML",
    extensions: &["toml"],
    grammar: || tree_sitter_toml_ng::LANGUAGE.into(),
};
pub static SQL: Data = Data {
    name: "SQL",
    extensions: &["sql"],
    grammar: || tree_sitter_sequel::LANGUAGE.into(),
};

impl Language for Data {
    fn name(&self) -> &'static str {
        self.name
    }

    fn extensions(&self) -> &'static [&'static str] {
        self.extensions
    }

    fn grammar(&self) -> tree_sitter::Language {
        (self.grammar)()
    }
}
