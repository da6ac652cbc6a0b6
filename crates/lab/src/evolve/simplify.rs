//! Shortens a tree without changing any of its values by a single bit, so that no tie is made or broken.
//!
//! That rules out most of algebra: floating-point sums can't be regrouped.

use faultloc_core::Counts;
use faultloc_core::formula::tree::{Binary, Count, Node, Tree, Unary};

const ZERO: Node = Node::Number(0.0);
const ONE: Node = Node::Number(1.0);

pub fn simplify(tree: &Tree) -> Tree {
    let mut done: Vec<Vec<Node>> = Vec::new();
    for &node in tree.nodes() {
        let operands = done.split_off(done.len() - node.arity());
        let whole = [operands.concat(), vec![node]].concat();
        let operands: Vec<&[Node]> = operands.iter().map(Vec::as_slice).collect();
        done.push(
            constant(&whole)
                .or_else(|| rewrite(node, &operands))
                .unwrap_or(whole),
        );
    }
    Tree::new(done.concat())
}

/// The value of a subtree of numbers alone, unless it is longer to write than they are.
fn constant(nodes: &[Node]) -> Option<Vec<Node>> {
    if nodes
        .iter()
        .any(|node| matches!(node, Node::Count(_) | Node::Feature(_)))
    {
        return None;
    }
    let value = Tree::new(nodes.to_vec()).evaluate(Counts::default(), &[]);
    (value.is_finite() && value.to_string().len() <= 6).then(|| vec![Node::Number(value)])
}

fn rewrite(node: Node, operands: &[&[Node]]) -> Option<Vec<Node>> {
    use Binary::{Add, Equal, Less, Multiply, ProtectedDivide, Subtract};
    use Count::{Ef, Ep, Failing, Nf, Np, Passing};
    Some(match (node, operands) {
        (Node::Conditional, &[_, [ZERO], b]) => b.to_vec(),
        (Node::Conditional, &[a, [Node::Number(_)], _]) => a.to_vec(),
        (Node::Conditional, &[a, _, b]) if a == b => a.to_vec(),
        (Node::Unary(Unary::ProtectedSqrt), &[a]) if is_never_negative(a) => {
            [a, &[Node::Unary(Unary::Sqrt)]].concat()
        }
        (Node::Binary(operator), &[a, b]) => match (operator, a, b) {
            (Add | Subtract, kept, [ZERO]) | (Add, [ZERO], kept) => kept.to_vec(),
            (Multiply | ProtectedDivide, kept, [ONE]) | (Multiply, [ONE], kept) => kept.to_vec(),
            (Multiply, [ZERO], _) | (Multiply, _, [ZERO]) => vec![ZERO],
            (ProtectedDivide, _, [ZERO]) => vec![ONE],
            (ProtectedDivide, _, [Node::Number(_)]) => {
                [a, b, &[Node::Binary(Binary::Divide)]].concat()
            }
            // Anything larger than a leaf may be infinite, and infinity over itself is 0.
            (ProtectedDivide, [_], _) if a == b => vec![ONE],
            (Subtract, [ZERO], _) => [b, &[Node::Unary(Unary::Negate)]].concat(),
            (Subtract | Less, ..) if a == b => vec![ZERO],
            (Less, _, [ZERO]) if is_never_negative(a) => vec![ZERO],
            (Equal, ..) if a == b => vec![ONE],
            (Add, ..) if a == b => [&[Node::Number(2.0)], a, &[Node::Binary(Multiply)]].concat(),
            (Add, [Node::Count(a)], [Node::Count(b)]) => match (a, b) {
                (Ef, Nf) | (Nf, Ef) => vec![Node::Count(Failing)],
                (Ep, Np) | (Np, Ep) => vec![Node::Count(Passing)],
                _ => return None,
            },
            _ => return None,
        },
        _ => return None,
    })
}

fn is_never_negative(nodes: &[Node]) -> bool {
    let mut known: Vec<bool> = Vec::new();
    for &node in nodes {
        let operands = known.split_off(known.len() - node.arity());
        known.push(match node {
            Node::Number(number) => number >= 0.0,
            Node::Feature(_)
            | Node::Unary(Unary::Negate | Unary::Log)
            | Node::Binary(Binary::Subtract) => false,
            Node::Unary(_) => true,
            _ => !operands.contains(&false),
        });
    }
    known[0]
}

#[cfg(test)]
mod tests {
    use faultloc_core::Formula;

    use super::*;

    #[test]
    fn what_has_no_effect_is_dropped() {
        let cases = [
            ("ef*pdiv(np, np) + (ep - ep)*nf", "ef"),
            ("pdiv(ef + ef, 1 + 1 + 1) if ep == ep else np", "2*ef/3"),
            (
                "psqrt(nf + ef) + psqrt(ef - ep) + psqrt(1 + 1)",
                "sqrt(F) + psqrt(ef - ep) + sqrt(2)",
            ),
            ("ef + ep - ep", "ef + ep - ep"),
        ];
        for (text, expected) in cases {
            assert_eq!(
                simplify(Formula::parse(text, &[]).unwrap().tree()).print(&[]),
                expected
            );
        }
    }
}
