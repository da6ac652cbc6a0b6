//! Makes, crosses and mutates typed trees. A condition can only stand where a condition is expected.

use faultloc_core::formula::tree::{Binary, Node, Tree, Unary};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

/// A larger child is replaced by its parent. This also keeps every tree within the parser's limits.
const MAX_NODES: usize = 60;

const OPERATORS: [Node; 6] = [
    Node::Binary(Binary::Add),
    Node::Binary(Binary::Subtract),
    Node::Binary(Binary::Multiply),
    Node::Binary(Binary::ProtectedDivide),
    Node::Unary(Unary::ProtectedSqrt),
    Node::Conditional,
];
const CONDITIONS: [Node; 2] = [Node::Binary(Binary::Less), Node::Binary(Binary::Equal)];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Type {
    Number,
    Condition,
}

fn type_of(node: Node) -> Type {
    if CONDITIONS.contains(&node) {
        Type::Condition
    } else {
        Type::Number
    }
}

pub struct Breeder {
    pub leaves: Vec<Node>,
    pub random: ChaCha8Rng,
}

impl Breeder {
    /// Ramped half and half: two to four levels of operators, either full or grown at random.
    pub fn founder(&mut self) -> Tree {
        let (depth, stop) = (
            self.random.random_range(2..=4),
            if self.random.random() { 0.0 } else { 0.3 },
        );
        let mut nodes = Vec::new();
        self.grow(Type::Number, depth, stop, &mut nodes);
        if nodes.len() > MAX_NODES {
            self.founder()
        } else {
            Tree::new(nodes)
        }
    }

    /// `mother`, with one subtree replaced by one of `father`'s of the same type.
    pub fn cross(&mut self, mother: &Tree, father: &Tree) -> Tree {
        let root = self.random.random_range(0..mother.nodes().len());
        let wanted = type_of(mother.nodes()[root]);
        let fitting: Vec<usize> = (0..father.nodes().len())
            .filter(|&at| type_of(father.nodes()[at]) == wanted)
            .collect();
        match fitting.choose(&mut self.random) {
            Some(&gift) => graft(mother, root, &father.nodes()[father.subtree(gift)]),
            None => mother.clone(),
        }
    }

    /// `parent`, with one subtree replaced by a new one.
    pub fn mutate(&mut self, parent: &Tree) -> Tree {
        let root = self.random.random_range(0..parent.nodes().len());
        let mut nodes = Vec::new();
        self.grow(type_of(parent.nodes()[root]), 2, 0.3, &mut nodes);
        graft(parent, root, &nodes)
    }

    /// Above the last level, a number is a leaf with the chance `stop`.
    fn grow(&mut self, wanted: Type, depth: u32, stop: f64, nodes: &mut Vec<Node>) {
        let choices = match wanted {
            Type::Condition => &CONDITIONS[..],
            Type::Number if depth == 0 || self.random.random_bool(stop) => &self.leaves,
            Type::Number => &OPERATORS,
        };
        let node = *choices.choose(&mut self.random).expect("there are leaves");
        for operand in 0..node.arity() {
            let wanted = if (node, operand) == (Node::Conditional, 1) {
                Type::Condition
            } else {
                Type::Number
            };
            self.grow(wanted, depth.saturating_sub(1), stop, nodes);
        }
        nodes.push(node);
    }
}

fn graft(tree: &Tree, root: usize, replacement: &[Node]) -> Tree {
    let mut nodes = tree.nodes().to_vec();
    nodes.splice(tree.subtree(root), replacement.iter().copied());
    if nodes.len() > MAX_NODES {
        tree.clone()
    } else {
        Tree::new(nodes)
    }
}

#[cfg(test)]
mod tests {
    use faultloc_core::formula::round;
    use faultloc_core::formula::tree::Count;
    use faultloc_core::{Counts, Formula};
    use proptest::prelude::*;
    use rand::SeedableRng;

    use super::super::simplify::simplify;
    use super::*;

    /// A founder and its descendants.
    fn lineage(seed: u64) -> Vec<Tree> {
        let leaves = Count::ALL[..4]
            .iter()
            .copied()
            .map(Node::Count)
            .chain([Node::Number(1.0), Node::Feature(0)]);
        let mut breeder = Breeder {
            leaves: leaves.collect(),
            random: ChaCha8Rng::seed_from_u64(seed),
        };
        let mut trees = vec![breeder.founder()];
        for parent in 0..20 {
            let father = breeder.founder();
            let child = breeder.cross(&trees[parent], &father);
            trees.push(breeder.mutate(&child));
        }
        trees
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn offspring_are_well_typed_and_bounded(seed: u64) {
            for tree in lineage(seed) {
                prop_assert!(tree.nodes().len() <= MAX_NODES);
                let mut types = Vec::new();
                for &node in tree.nodes() {
                    let expected = match node {
                        Node::Conditional => vec![Type::Number, Type::Condition, Type::Number],
                        _ => vec![Type::Number; node.arity()],
                    };
                    prop_assert_eq!(types.split_off(types.len() - node.arity()), expected);
                    types.push(type_of(node));
                }
                prop_assert_eq!(types, [Type::Number]);
            }
        }

        #[test]
        fn the_simplified_text_scores_exactly_as_the_tree(
            seed: u64,
            [ef, ep, nf, np] in [0..4_u32, 0..4, 0..3, 0..5000],
            feature in prop::sample::select(&[0.0, 0.1, -2.5, f64::MAX]),
        ) {
            let counts = Counts { ef, ep, nf, np };
            for tree in lineage(seed) {
                let printed = Formula::parse(&simplify(&tree).print(&["x"]), &["x"]).unwrap();
                prop_assert_eq!(printed.score(counts, &[feature]), round(tree.evaluate(counts, &[feature])));
            }
        }
    }
}
