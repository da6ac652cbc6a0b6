//! An expression as a list of nodes, each operator after its operands.
//!
//! A flat list can be evaluated, printed and dropped without recursion, and any subtree is a slice of it.

use std::ops::Range;

use crate::Counts;

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    nodes: Vec<Node>,
    /// The most values that evaluating it holds at once.
    height: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    Number(f64),
    Count(Count),
    /// A position in the list of features.
    Feature(usize),
    Unary(Unary),
    Binary(Binary),
    /// `a if condition else b`, with its operands in that order.
    Conditional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Count {
    Ef,
    Ep,
    Nf,
    Np,
    Failing,
    Passing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    ProtectedSqrt,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    ProtectedDivide,
    Power,
    Min,
    Max,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
}

impl Tree {
    /// # Panics
    /// If `nodes` is not exactly one expression.
    pub fn new(nodes: Vec<Node>) -> Self {
        let (mut held, mut height) = (0_usize, 0);
        for node in &nodes {
            held = held
                .checked_sub(node.arity())
                .expect("an operator follows its operands")
                + 1;
            height = height.max(held);
        }
        assert_eq!(held, 1, "the nodes are one expression");
        Self { nodes, height }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The nodes of the subtree whose root is at `root`.
    pub fn subtree(&self, root: usize) -> Range<usize> {
        let (mut start, mut missing) = (root + 1, 1);
        while missing > 0 {
            start -= 1;
            missing = missing + self.nodes[start].arity() - 1;
        }
        start..root + 1
    }

    /// The value before rounding. It may be infinite.
    pub fn evaluate(&self, counts: Counts, features: &[f64]) -> f64 {
        let (mut small, mut large) = ([0.0; 16], Vec::new());
        let stack: &mut [f64] = if self.height <= small.len() {
            &mut small
        } else {
            large.resize(self.height, 0.0);
            &mut large
        };
        let mut held = 0;
        for &node in &self.nodes {
            held -= node.arity();
            stack[held] = match node {
                Node::Number(number) => number,
                Node::Count(count) => count.of(counts),
                Node::Feature(position) => features[position],
                Node::Unary(operator) => operator.apply(stack[held]),
                Node::Binary(operator) => operator.apply(stack[held], stack[held + 1]),
                Node::Conditional => {
                    stack[if stack[held + 1] == 0.0 {
                        held + 2
                    } else {
                        held
                    }]
                }
            };
            held += 1;
        }
        stack[0]
    }
}

impl Node {
    pub fn arity(self) -> usize {
        match self {
            Self::Number(_) | Self::Count(_) | Self::Feature(_) => 0,
            Self::Unary(_) => 1,
            Self::Binary(_) => 2,
            Self::Conditional => 3,
        }
    }
}

impl Count {
    pub const ALL: [Self; 6] = [
        Self::Ef,
        Self::Ep,
        Self::Nf,
        Self::Np,
        Self::Failing,
        Self::Passing,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ef => "ef",
            Self::Ep => "ep",
            Self::Nf => "nf",
            Self::Np => "np",
            Self::Failing => "F",
            Self::Passing => "P",
        }
    }

    #[inline]
    pub fn of(self, counts: Counts) -> f64 {
        f64::from(match self {
            Self::Ef => counts.ef,
            Self::Ep => counts.ep,
            Self::Nf => counts.nf,
            Self::Np => counts.np,
            Self::Failing => counts.failing(),
            Self::Passing => counts.passing(),
        })
    }
}

impl Unary {
    pub fn name(self) -> &'static str {
        match self {
            Self::Negate => "-",
            Self::Abs => "abs",
            Self::Sqrt => "sqrt",
            Self::ProtectedSqrt => "psqrt",
            Self::Log => "log",
        }
    }

    #[inline]
    pub fn apply(self, a: f64) -> f64 {
        defined(match self {
            Self::Negate => -a,
            Self::Abs => a.abs(),
            Self::Sqrt => a.sqrt(),
            Self::ProtectedSqrt => a.abs().sqrt(),
            Self::Log => a.ln(),
        })
    }
}

impl Binary {
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::ProtectedDivide => "pdiv",
            Self::Power => "^",
            Self::Min => "min",
            Self::Max => "max",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::Equal => "==",
            Self::Unequal => "!=",
        }
    }

    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        defined(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::ProtectedDivide if b == 0.0 => 1.0,
            Self::Divide | Self::ProtectedDivide => a / b,
            Self::Power => a.powf(b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Less => f64::from(a < b),
            Self::AtMost => f64::from(a <= b),
            Self::Greater => f64::from(a > b),
            Self::AtLeast => f64::from(a >= b),
            Self::Equal => f64::from(a == b),
            Self::Unequal => f64::from(a != b),
        })
    }
}

/// What has no value, such as `0/0`, is 0. Adding 0 turns -0 into 0, so that `x/0` takes its sign from `x` alone.
#[inline]
fn defined(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value + 0.0 }
}
