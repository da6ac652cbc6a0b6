//! Writes a tree as text that parses back to the same values, bit for bit.

use super::tree::{Binary, Node, Tree, Unary};

/// How tightly a piece of text holds together, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Conditional,
    Comparison,
    Sum,
    Product,
    Sign,
    Atom,
}

type Piece = (String, Binding);

impl Tree {
    /// `features` names the positions that the tree refers to.
    pub fn print(&self, features: &[&str]) -> String {
        let mut pieces: Vec<Piece> = Vec::new();
        for &node in self.nodes() {
            let operands = pieces.split_off(pieces.len() - node.arity());
            pieces.push(piece(node, &operands, features));
        }
        pieces.swap_remove(0).0
    }
}

fn piece(node: Node, operands: &[Piece], features: &[&str]) -> Piece {
    use Binding::{Atom, Comparison, Conditional, Product, Sign, Sum};
    let at = |position: usize, least: Binding| match &operands[position] {
        (text, binding) if *binding < least => format!("({text})"),
        (text, _) => text.clone(),
    };
    match node {
        Node::Number(number) => (
            number.to_string(),
            if number.is_sign_negative() {
                Sign
            } else {
                Atom
            },
        ),
        Node::Count(count) => (count.name().to_owned(), Atom),
        Node::Feature(position) => (features[position].to_owned(), Atom),
        Node::Unary(Unary::Negate) => (format!("-{}", at(0, Atom)), Sign),
        Node::Unary(function) => (format!("{}({})", function.name(), operands[0].0), Atom),
        Node::Conditional => (
            format!(
                "{} if {} else {}",
                at(0, Comparison),
                at(1, Comparison),
                operands[2].0
            ),
            Conditional,
        ),
        // Floating-point arithmetic is not associative, so a right operand keeps its brackets.
        Node::Binary(operator) => match (operator, operator.name()) {
            (Binary::Add | Binary::Subtract, sign) => {
                (format!("{} {sign} {}", at(0, Sum), at(1, Product)), Sum)
            }
            (Binary::Multiply | Binary::Divide, sign) => {
                (format!("{}{sign}{}", at(0, Product), at(1, Sign)), Product)
            }
            (Binary::Power, _) => (format!("{}^{}", at(0, Atom), at(1, Atom)), Sign),
            (Binary::ProtectedDivide | Binary::Min | Binary::Max, name) => (
                format!("{name}({}, {})", operands[0].0, operands[1].0),
                Atom,
            ),
            (_, sign) => (format!("{} {sign} {}", at(0, Sum), at(1, Sum)), Comparison),
        },
    }
}
