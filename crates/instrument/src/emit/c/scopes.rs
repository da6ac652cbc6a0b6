//! Where each variable of a C or C++ file can be named.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;

use faultloc_syntax::languages::c::declarators;
use faultloc_syntax::{Source, descendants};

pub struct Scopes<'a> {
    source: &'a Source<'a>,
    /// For each name, from each of its declarations to the end of that one's block.
    /// Only a file with mutants needs them.
    by_name: OnceCell<HashMap<&'a str, Vec<Range<usize>>>>,
}

impl<'a> Scopes<'a> {
    pub fn new(source: &'a Source<'a>) -> Self {
        Self {
            source,
            by_name: OnceCell::new(),
        }
    }

    /// Whether a function declares a name, but no declaration of it reaches a byte.
    pub fn is_out_of_scope(&self, name: &str, at: usize, function: &Range<usize>) -> bool {
        let Some(scopes) = self.by_name.get_or_init(|| self.find()).get(name) else {
            return false;
        };
        scopes.iter().any(|scope| function.contains(&scope.start))
            && !scopes.iter().any(|scope| scope.contains(&at))
    }

    fn find(&self) -> HashMap<&'a str, Vec<Range<usize>>> {
        let source = self.source;
        let mut by_name: HashMap<&str, Vec<Range<usize>>> = HashMap::new();
        for node in descendants(source.code(), |_| true) {
            let block = match node.kind() {
                "declaration" => source.ancestors(node).find(|outer| {
                    !matches!(
                        outer.kind(),
                        "case_statement" | "labeled_statement" | "condition_clause"
                    )
                }),
                "parameter_declaration" | "optional_parameter_declaration" => {
                    source.enclosure(node)
                }
                _ => None,
            };
            let Some(block) = block else {
                continue;
            };
            for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
                let name = declarators(declarator).last().unwrap_or(declarator);
                by_name
                    .entry(source.text_of(name))
                    .or_default()
                    .push(name.end_byte()..block.end_byte());
            }
        }
        by_name
    }
}
