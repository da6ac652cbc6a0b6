//! Reads an expression. Its grammar and precedence are Python's, with `^` also meaning a power.

use super::tree::{Binary, Count, Node, Tree, Unary};
use super::{Error, MAX_DEPTH, MAX_NODES, catalogue};

const FUNCTIONS: [(&str, Node); 7] = [
    ("abs", Node::Unary(Unary::Abs)),
    ("sqrt", Node::Unary(Unary::Sqrt)),
    ("psqrt", Node::Unary(Unary::ProtectedSqrt)),
    ("log", Node::Unary(Unary::Log)),
    ("pdiv", Node::Binary(Binary::ProtectedDivide)),
    ("min", Node::Binary(Binary::Min)),
    ("max", Node::Binary(Binary::Max)),
];

/// A longer sign stands before the sign that it starts with.
const COMPARISONS: [Binary; 6] = [
    Binary::AtMost,
    Binary::AtLeast,
    Binary::Equal,
    Binary::Unequal,
    Binary::Less,
    Binary::Greater,
];

pub fn expression(text: &str, features: &[&str]) -> Result<Tree, Error> {
    let mut parser = Parser {
        text,
        rest: text.trim_start(),
        features,
        nodes: Vec::new(),
        depth: 0,
    };
    parser.conditional()?;
    if !parser.rest.is_empty() {
        return Err(parser.expected("an operator or the end"));
    }
    Ok(Tree::new(parser.nodes))
}

struct Parser<'a> {
    text: &'a str,
    /// What is still to read. It never starts with white space.
    rest: &'a str,
    features: &'a [&'a str],
    nodes: Vec<Node>,
    depth: usize,
}

type Step = Result<(), Error>;

impl<'a> Parser<'a> {
    fn conditional(&mut self) -> Step {
        self.comparison()?;
        if self.take_word("if") {
            self.comparison()?;
            if !self.take_word("else") {
                return Err(self.expected("`else`"));
            }
            self.nested(Self::conditional)?;
            self.push(Node::Conditional)?;
        }
        Ok(())
    }

    fn comparison(&mut self) -> Step {
        self.sum()?;
        if let Some(operator) = self.take_operator(&COMPARISONS) {
            self.sum()?;
            self.push(operator)?;
        }
        Ok(())
    }

    fn sum(&mut self) -> Step {
        self.chain(&[Binary::Add, Binary::Subtract], Self::product)
    }

    fn product(&mut self) -> Step {
        self.chain(&[Binary::Multiply, Binary::Divide], Self::signed)
    }

    fn chain(&mut self, operators: &[Binary], operand: fn(&mut Self) -> Step) -> Step {
        operand(self)?;
        while let Some(operator) = self.take_operator(operators) {
            operand(self)?;
            self.push(operator)?;
        }
        Ok(())
    }

    fn signed(&mut self) -> Step {
        if self.take("-") {
            self.nested(Self::signed)?;
            return self.push(Node::Unary(Unary::Negate));
        }
        self.atom()?;
        if self.take("^") || self.take("**") {
            self.nested(Self::signed)?;
            self.push(Node::Binary(Binary::Power))?;
        }
        Ok(())
    }

    fn atom(&mut self) -> Step {
        if self.take("(") {
            self.nested(Self::conditional)?;
            return self.close();
        }
        if self
            .rest
            .starts_with(|c: char| c.is_ascii_digit() || c == '.')
        {
            return self.number();
        }
        match self.word() {
            "" | "if" | "else" => Err(self.expected("a number, a name or `(`")),
            name => match FUNCTIONS.iter().find(|(known, _)| *known == name) {
                Some(&(_, function)) => self.call(name, function),
                None => self.name(name),
            },
        }
    }

    fn number(&mut self) -> Step {
        let mut previous = ' ';
        let end = self.rest.find(|c: char| {
            let exponent_sign = matches!((previous, c), ('e' | 'E', '+' | '-'));
            previous = c;
            !(c.is_ascii_alphanumeric() || c == '.' || exponent_sign)
        });
        let digits = &self.rest[..end.unwrap_or(self.rest.len())];
        let Some(number) = digits
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
        else {
            return Err(self.error("this is not a number (write a product as `2*ef`)".to_owned()));
        };
        self.take(digits);
        self.push(Node::Number(number))
    }

    fn call(&mut self, name: &str, function: Node) -> Step {
        self.take(name);
        if !self.take("(") {
            return Err(self.expected(&format!("`(` after `{name}`")));
        }
        self.nested(Self::conditional)?;
        if function.arity() == 1 {
            self.push(function)?;
            return self.close();
        }
        if !self.rest.starts_with(',') {
            return Err(self.expected(&format!("`,` and a second argument of `{name}`")));
        }
        while self.take(",") {
            self.nested(Self::conditional)?;
            self.push(function)?;
            if function == Node::Binary(Binary::ProtectedDivide) {
                break;
            }
        }
        self.close()
    }

    fn name(&mut self, name: &str) -> Step {
        if let Some(&count) = Count::ALL.iter().find(|count| count.name() == name) {
            self.push(Node::Count(count))?;
        } else if let Some(position) = self.features.iter().position(|&feature| feature == name) {
            self.push(Node::Feature(position))?;
        } else if let Some((_, tree)) = catalogue::find(name) {
            tree.nodes().iter().try_for_each(|&node| self.push(node))?;
        } else {
            return Err(self.unknown(name));
        }
        self.take(name);
        Ok(())
    }

    fn unknown(&self, name: &str) -> Error {
        let name: String = name.chars().take(60).collect();
        let known = (Count::ALL.iter().map(|count| count.name()))
            .chain(self.features.iter().copied())
            .chain(FUNCTIONS.iter().map(|(name, _)| *name))
            .chain(catalogue::ENTRIES.iter().flat_map(catalogue::Entry::names));
        let distance =
            |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
        let nearest = known
            .min_by_key(|other| distance(other))
            .filter(|other| distance(other) <= name.len().div_ceil(3));
        self.error(match nearest {
            Some(nearest) => format!("unknown name `{name}` (did you mean `{nearest}`?)"),
            None => format!("unknown name `{name}` (`faultloc lab formulas` lists the names)"),
        })
    }

    fn nested(&mut self, part: fn(&mut Self) -> Step) -> Step {
        if self.depth == MAX_DEPTH {
            return Err(self.error(format!("nesting passes the limit of {MAX_DEPTH} levels")));
        }
        self.depth += 1;
        part(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn push(&mut self, node: Node) -> Step {
        if self.nodes.len() == MAX_NODES {
            return Err(self.error(format!(
                "the size passes the limit of {MAX_NODES} numbers, names and operators"
            )));
        }
        self.nodes.push(node);
        Ok(())
    }

    fn close(&mut self) -> Step {
        if self.take(")") {
            Ok(())
        } else {
            Err(self.expected("`)`"))
        }
    }

    fn word(&self) -> &'a str {
        let end = self
            .rest
            .find(|c: char| !(c.is_alphanumeric() || c == '_' || c == '.'));
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest
            .strip_prefix(token)
            .inspect(|rest| self.rest = rest.trim_start())
            .is_some()
    }

    fn take_word(&mut self, word: &str) -> bool {
        self.word() == word && self.take(word)
    }

    fn take_operator(&mut self, operators: &[Binary]) -> Option<Node> {
        operators
            .iter()
            .find(|operator| self.take(operator.name()))
            .map(|&operator| Node::Binary(operator))
    }

    fn expected(&self, what: &str) -> Error {
        self.error(format!("expected {what}"))
    }

    fn error(&self, problem: String) -> Error {
        const CONTEXT: usize = 40;
        let before = self.text[..self.text.len() - self.rest.len()]
            .chars()
            .count();
        let shown = before.min(CONTEXT);
        let around = self.text.chars().skip(before - shown).take(shown + CONTEXT);
        let around: String = around
            .map(|c| if c.is_control() { ' ' } else { c })
            .collect();
        Error {
            problem,
            column: before + 1,
            excerpt: format!("  {around}\n  {}^", " ".repeat(shown)),
        }
    }
}
