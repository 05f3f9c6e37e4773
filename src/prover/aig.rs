//! An and-inverter graph, which is the form that ABC reads. Equal gates are made only once.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Not;

/// Twice a node's position, plus one if it is inverted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal(u32);

pub const FALSE: Literal = Literal(0);
pub const TRUE: Literal = Literal(1);

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl Literal {
    pub fn of(value: bool) -> Self {
        Self(value.into())
    }

    /// Takes the `values` of the nodes.
    pub fn value_in(self, values: &[bool]) -> bool {
        values[self.node()] != (self.0 & 1 == 1)
    }

    pub fn node(self) -> usize {
        (self.0 / 2) as usize
    }
}

#[derive(Debug, Clone, Copy)]
enum AigNode {
    False,
    Input,
    /// It starts at 0, and takes this value in each step.
    Latch(Literal),
    And(Literal, Literal),
}

pub struct Aig {
    nodes: Vec<AigNode>,
    known: HashMap<(Literal, Literal), Literal>,
}

impl Aig {
    pub fn new() -> Self {
        Self { nodes: vec![AigNode::False], known: HashMap::new() }
    }

    fn add(&mut self, node: AigNode) -> Literal {
        self.nodes.push(node);
        Literal(2 * (self.nodes.len() as u32 - 1))
    }

    pub fn input(&mut self) -> Literal {
        self.add(AigNode::Input)
    }

    /// Returns the value of a new latch, which starts at `initial`.
    pub fn latch(&mut self, initial: bool) -> Literal {
        Literal(self.add(AigNode::Latch(FALSE)).0 + u32::from(initial))
    }

    /// Has a `latch` take `next` in each step.
    pub fn drive(&mut self, latch: Literal, next: Literal) {
        self.nodes[latch.node()] = AigNode::Latch(Literal(next.0 ^ (latch.0 & 1)));
    }

    pub fn and(&mut self, a: Literal, b: Literal) -> Literal {
        match (a.min(b), a.max(b)) {
            (FALSE, _) => FALSE,
            (TRUE, other) => other,
            (a, b) if a == b => a,
            (a, b) if a == !b => FALSE,
            pair => self.known.get(&pair).copied().unwrap_or_else(|| {
                let made = self.add(AigNode::And(pair.0, pair.1));
                self.known.insert(pair, made);
                made
            }),
        }
    }

    pub fn or(&mut self, a: Literal, b: Literal) -> Literal {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Literal, b: Literal) -> Literal {
        self.mux(a.min(b), a.max(b), !a.max(b))
    }

    pub fn mux(&mut self, select: Literal, low: Literal, high: Literal) -> Literal {
        if low == high {
            return low;
        }
        let (low, high) = (self.and(!select, low), self.and(select, high));
        self.or(low, high)
    }

    /// Returns the value of each node in each step, in which the inputs have the values of one row of the `stimulus`.
    pub fn simulate(&self, stimulus: &[Vec<bool>]) -> Vec<Vec<bool>> {
        let mut steps = Vec::<Vec<bool>>::new();
        for inputs in stimulus {
            let (mut values, mut inputs) = (Vec::with_capacity(self.nodes.len()), inputs.iter());
            for node in &self.nodes {
                values.push(match *node {
                    AigNode::False => false,
                    AigNode::Input => inputs.next() == Some(&true),
                    AigNode::Latch(next) => steps.last().is_some_and(|before| next.value_in(before)),
                    AigNode::And(a, b) => a.value_in(&values) && b.value_in(&values),
                });
            }
            steps.push(values);
        }
        steps
    }

    /// Returns for each node whether it depends on one of the `sources`, in this step or in an earlier one.
    pub fn reached_from(&self, sources: impl Iterator<Item = Literal>) -> Vec<bool> {
        let mut readers = vec![Vec::new(); self.nodes.len()];
        (0..self.nodes.len()).for_each(|at| self.operands(at).for_each(|operand| readers[operand].push(at)));
        self.closure(sources, |at| readers[at].clone())
    }

    fn operands(&self, at: usize) -> impl Iterator<Item = usize> {
        let operands = match self.nodes[at] {
            AigNode::Latch(next) => [Some(next), None],
            AigNode::And(a, b) => [Some(a), Some(b)],
            _ => [None; 2],
        };
        operands.into_iter().flatten().map(Literal::node)
    }

    fn closure<I: IntoIterator<Item = usize>>(
        &self,
        start: impl Iterator<Item = Literal>,
        next: impl Fn(usize) -> I,
    ) -> Vec<bool> {
        let (mut is_found, mut stack) = (vec![false; self.nodes.len()], Vec::from_iter(start.map(Literal::node)));
        while let Some(at) = stack.pop() {
            if !std::mem::replace(&mut is_found[at], true) {
                stack.extend(next(at));
            }
        }
        is_found
    }

    /// Writes the logic behind `output` and behind the `kept` nodes in binary AIGER. The inputs keep their order.
    pub fn aiger(&self, output: Literal, kept: &[Literal]) -> Vec<u8> {
        let is_needed = self.closure(kept.iter().copied().chain([output]), |at| self.operands(at));
        let of_kind = |is_it: fn(&AigNode) -> bool| {
            Vec::from_iter((0..self.nodes.len()).filter(|&at| is_needed[at] && is_it(&self.nodes[at])))
        };
        let inputs = of_kind(|node| matches!(node, AigNode::Input));
        let latches = of_kind(|node| matches!(node, AigNode::Latch(_)));
        let ands = of_kind(|node| matches!(node, AigNode::And(..)));
        let mut numbers = vec![0; self.nodes.len()];
        inputs.iter().chain(&latches).chain(&ands).zip(1..).for_each(|(&at, number)| numbers[at] = 2 * number);
        let number = |literal: Literal| numbers[literal.node()] + (literal.0 & 1);
        let (mut bytes, counts) = (Vec::new(), [inputs.len(), latches.len(), ands.len()]);
        let _ = writeln!(bytes, "aig {} {} {} 1 {}", counts.iter().sum::<usize>(), counts[0], counts[1], counts[2]);
        let nexts =
            latches.iter().filter_map(|&at| if let AigNode::Latch(next) = self.nodes[at] { Some(next) } else { None });
        nexts.chain([output]).for_each(|literal| _ = writeln!(bytes, "{}", number(literal)));
        for at in ands {
            let AigNode::And(a, b) = self.nodes[at] else { continue };
            let (low, high) = (number(a).min(number(b)), number(a).max(number(b)));
            for mut delta in [numbers[at] - high, high - low] {
                while delta >= 0x80 {
                    bytes.push(delta as u8 | 0x80);
                    delta >>= 7;
                }
                bytes.push(delta as u8);
            }
        }
        bytes
    }
}
