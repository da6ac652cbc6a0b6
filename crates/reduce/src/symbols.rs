//! Which names are declared where, and what mentions them.
//!
//! Names are resolved by spelling and by the function around them, not by type. So overloads, and members that share
//! a name, are one symbol.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::tokens::{is_word, tokens};
use crate::tree::{Role, Tree};

/// How far up a name's declaration is looked for, so that deep nesting takes linear time.
const REACH: usize = 64;

#[derive(Default)]
pub struct Symbols {
    pub symbols: Vec<Symbol>,
    /// In source order.
    pub declarations: Vec<Declaration>,
    /// In source order.
    pub mentions: Vec<Mention>,
}

#[derive(Default)]
pub struct Symbol {
    /// The nodes of the names that declare it.
    pub binders: Vec<usize>,
    pub declarations: Vec<usize>,
    pub mentions: Vec<usize>,
}

/// A statement or a member that declares something.
pub struct Declaration {
    pub node: usize,
    /// The declaration around it.
    pub parent: Option<usize>,
    pub symbols: Vec<usize>,
}

pub struct Mention {
    pub range: Range<usize>,
    pub node: usize,
    pub symbol: usize,
    /// The innermost declaration around it.
    pub within: Option<usize>,
}

impl Symbols {
    pub fn of(tree: &Tree, text: &[u8]) -> Self {
        let mut this = Self::default();
        let mut ids: FxHashMap<(&[u8], usize), usize> = FxHashMap::default();
        let mut owned: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        let (mut binds, mut is_scope) = (vec![false; tree.ids().end], vec![false; tree.ids().end]);
        for name in tree.ids() {
            let Some((owner, scope)) = binding(tree, name) else {
                continue;
            };
            let symbol = *ids
                .entry((&text[tree[name].range()], scope))
                .or_insert_with(|| {
                    this.symbols.push(Symbol::default());
                    this.symbols.len() - 1
                });
            this.symbols[symbol].binders.push(name);
            (binds[name], is_scope[scope]) = (true, true);
            owner
                .into_iter()
                .for_each(|owner| owned.entry(owner).or_default().push(symbol));
        }
        let (mut scopes, mut open): (Vec<usize>, Vec<usize>) = (vec![0], Vec::new());
        for id in tree.ids() {
            while scopes
                .pop_if(|scope| !tree.below(*scope).contains(&id))
                .is_some()
            {}
            while open
                .pop_if(|outer| !tree.below(this.declarations[*outer].node).contains(&id))
                .is_some()
            {}
            if is_scope[id] {
                scopes.push(id);
            }
            if let Some(symbols) = owned.remove(&id) {
                symbols.iter().for_each(|&symbol| {
                    this.symbols[symbol]
                        .declarations
                        .push(this.declarations.len())
                });
                this.declarations.push(Declaration {
                    node: id,
                    parent: open.last().copied(),
                    symbols,
                });
                open.push(this.declarations.len() - 1);
            }
            let node = &tree[id];
            let is_prose = matches!(node.role, Role::Comment | Role::Text)
                || tree[node.parent()].role == Role::Text;
            if binds[id] || is_prose || !node.named || !tree.is_leaf(id) || ids.is_empty() {
                continue;
            }
            let is_member = matches!(node.field, "field" | "property" | "attribute");
            let visible = if is_member { &scopes[..1] } else { &scopes[..] };
            for range in tokens(text, node.range(), true).filter(|token| is_word(text[token.start]))
            {
                let mut scopes = visible.iter().rev().take(REACH).chain([&0]);
                if let Some(&symbol) =
                    scopes.find_map(|&scope| ids.get(&(&text[range.clone()], scope)))
                {
                    this.symbols[symbol].mentions.push(this.mentions.len());
                    this.mentions.push(Mention {
                        range,
                        node: id,
                        symbol,
                        within: open.last().copied(),
                    });
                }
            }
        }
        this
    }

    /// The mentions of a symbol that are not in a range.
    pub fn outside(&self, symbol: usize, range: Range<usize>) -> impl Iterator<Item = &Mention> {
        let mentions = self.symbols[symbol]
            .mentions
            .iter()
            .map(|&mention| &self.mentions[mention]);
        mentions.filter(move |mention| !range.contains(&mention.range.start))
    }

    /// The mentions in a range.
    pub fn inside(&self, range: Range<usize>) -> &[Mention] {
        let from = |position| {
            self.mentions
                .partition_point(|mention| mention.range.start < position)
        };
        &self.mentions[from(range.start)..from(range.end)]
    }
}

/// If a node is a name that is being declared: its declaration, unless it is a parameter, and its scope.
fn binding(tree: &Tree, name: usize) -> Option<(Option<usize>, usize)> {
    let is_name = match tree[name].kind {
        "operator_name" => true,
        "word" | "statement_identifier" => false,
        _ => tree[name].role == Role::Name && tree.is_leaf(name),
    };
    let wrapped = wrapped_name(tree, name).filter(|_| is_name);
    if !is_name || wrapped.map_or_else(|| !declares(tree, name), |own| own != name) {
        return None;
    }
    let is_item = |&node: &usize| tree[tree[node].parent()].role == Role::Block;
    let owner = tree.ancestors(name).take(REACH).find(is_item)?;
    let mut between = tree.ancestors(name).take_while(|&node| node != owner);
    if wrapped.is_none() && between.any(|node| tree[node].kind.contains("parameter")) {
        return Some((None, owner));
    }
    let is_class = |kind: &str| {
        kind.contains("class") || kind == "field_declaration_list" || kind == "impl_item"
    };
    let mut around = tree
        .ancestors(owner)
        .take(REACH)
        .take_while(|&node| !is_class(tree[node].kind));
    let scope = around
        .find(|&node| is_function(tree[node].kind))
        .unwrap_or(0);
    // A loop's variable is no reason for the loop to stay or go.
    Some((
        Some(owner).filter(|&owner| !tree[owner].kind.starts_with("for_")),
        scope,
    ))
}

/// For either name in C's `API(name)(int x)`, the function's own. No function can return a function, so one is a macro.
fn wrapped_name(tree: &Tree, name: usize) -> Option<usize> {
    let is_declarator = |node: usize| tree[node].kind == "function_declarator";
    let call = tree
        .ancestors(name)
        .take(3)
        .find(|&node| is_declarator(node) && is_declarator(tree[node].parent()))?;
    tree.below(call)
        .rfind(|&node| tree[node].role == Role::Name)
}

pub fn is_function(kind: &str) -> bool {
    matches!(
        kind,
        "function_definition" | "function_item" | "function_declaration" | "function_expression"
    ) || matches!(
        kind,
        "method_declaration" | "method_definition" | "constructor_declaration" | "arrow_function"
    )
}

/// Climbs from a name through declarators and qualifiers, to see whether a declaration is at the top.
fn declares(tree: &Tree, name: usize) -> bool {
    let mut child = name;
    for parent in tree.ancestors(name).take(REACH) {
        let (kind, field) = (tree[parent].kind, tree[child].field);
        let is_first = || tree.parts(parent).next() == Some(child);
        let names = matches!(field, "name" | "declarator" | "pattern" | "alias");
        match kind {
            "qualified_identifier" | "template_type" | "template_function" if field == "name" => {}
            "generic_type" if is_first() => {}
            "dotted_name" | "destructor_name" | "pattern_list" | "tuple_pattern"
            | "expression_list" => {}
            "namespace_definition" | "mod_item" | "package_declaration" => return false,
            "impl_item" => return field == "type",
            "aliased_import" => return field == "alias",
            "assignment" | "short_var_declaration" => return field == "left",
            "parameters" | "formal_parameters" | "lambda_parameters" => {
                return tree[child].role == Role::Name;
            }
            "type_parameter_declaration"
            | "variadic_type_parameter_declaration"
            | "typed_parameter" => {
                return is_first();
            }
            "optional_type_parameter_declaration"
            | "enumerator"
            | "preproc_def"
            | "preproc_function_def" => {
                return names;
            }
            "import_specifier" | "enum_variant" | "enum_constant" => return names,
            "scoped_identifier" if field == "name" => {
                return matches!(
                    tree[tree[parent].parent()].kind,
                    "use_declaration" | "import_declaration"
                );
            }
            _ if kind.ends_with("declarator") => return names || (field.is_empty() && is_first()),
            _ if kind.ends_with("_specifier") => {
                // `struct s x;` only mentions `s`, and `struct s;` declares it.
                let alone = tree[parent].field.is_empty()
                    && tree[tree[parent].parent()].kind != "friend_declaration";
                return names && (alone || tree.field(parent, "body").is_some());
            }
            _ => {
                let endings = ["declaration", "definition", "_item", "_spec", "parameter"];
                return names
                    && (kind.starts_with("import")
                        || endings.iter().any(|ending| kind.ends_with(ending)));
            }
        }
        child = parent;
    }
    false
}
