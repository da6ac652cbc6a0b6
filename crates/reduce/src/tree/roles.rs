//! What a kind of node is for. The grammars name their kinds much alike, so one table serves them all.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A sequence of statements, members or elements.
    Block,
    Statement,
    Expression,
    Type,
    Name,
    /// A string, or free text.
    Text,
    Comment,
    Other,
}

impl Role {
    pub(super) fn of(language: &str, kind: &str) -> Self {
        let ends = |endings: &[&str]| endings.iter().any(|ending| kind.ends_with(ending));
        match (language, kind) {
            ("XML", "content" | "prolog")
            | ("HTML", "element")
            | ("YAML", "document" | "block_mapping") => Self::Block,
            ("YAML", "block_sequence") | ("TOML", "table" | "table_array_element") => Self::Block,
            ("XML", "element") | ("CSS", "rule_set") | ("SQL", "statement") => Self::Statement,
            ("YAML", "block_node" | "flow_node") | ("Python", "attribute") => Self::Expression,
            ("SQL", "literal" | "field" | "invocation" | "subquery" | "case" | "cast") => {
                Self::Expression
            }
            (
                _,
                "CharData" | "AttValue" | "text" | "raw_text" | "quoted_attribute_value" | "regex",
            ) => Self::Text,
            (
                _,
                "string" | "template_string" | "char_literal" | "character_literal"
                | "system_lib_string",
            ) => Self::Text,
            (_, "qualified_identifier" | "scoped_identifier" | "template_function") => {
                Self::Expression
            }
            (
                _,
                "scoped_type_identifier" | "type_descriptor" | "sized_type_specifier" | "decltype",
            ) => Self::Type,
            (
                _,
                "preproc_if" | "preproc_ifdef" | "preproc_else" | "preproc_elif" | "token_tree",
            ) => Self::Block,
            (
                _,
                "case_statement"
                | "switch_case"
                | "switch_default"
                | "switch_block_statement_group",
            ) => Self::Block,
            (_, "compound_statement" | "statement_list") => Self::Block,
            (
                _,
                "parameter_declaration"
                | "type_parameter_declaration"
                | "optional_parameter_declaration",
            ) => Self::Other,
            (
                _,
                "call" | "subscript" | "list" | "tuple" | "set" | "dictionary" | "lambda" | "await",
            ) => Self::Expression,
            (
                _,
                "object" | "array" | "number" | "integer" | "float" | "true" | "false" | "null",
            ) => Self::Expression,
            (
                _,
                "none" | "boolean" | "this" | "arrow_function" | "initializer_list"
                | "inline_table",
            ) => Self::Expression,
            (_, "field_access" | "array_access" | "concatenated_string") => Self::Expression,
            _ if ends(&["comment", "Comment"]) => Self::Comment,
            _ if ends(&["string_literal"]) => Self::Text,
            _ if ends(&["identifier"]) => Self::Name,
            _ if ends(&["block", "_body", "declaration_list"]) => Self::Block,
            _ if ends(&["statement", "declaration", "definition", "_item"]) => Self::Statement,
            _ if ends(&[
                "expression",
                "_operator",
                "_literal",
                "comprehension",
                "_invocation",
            ]) =>
            {
                Self::Expression
            }
            _ if kind == "type" || ends(&["_type"]) => Self::Type,
            _ => Self::Other,
        }
    }

    pub fn is_value(self) -> bool {
        matches!(self, Self::Expression | Self::Name | Self::Text)
    }
}
