//! A site is a node that the operators may mutate, with the role that the node plays in the code.

use super::symbols::{Scope, Shape};
use super::tree::Node;

pub struct Site<'s, 't> {
    pub node: Node<'t>,
    pub role: Role<'s, 't>,
    pub scope: &'s Scope<'t>,
}

#[derive(Clone, Copy)]
pub enum Role<'s, 't> {
    /// An expression that is read. `boolean` says that only its truth, or one bit of it, matters.
    Value {
        boolean: bool,
    },
    /// The condition of an `if` or a `?:`.
    Condition,
    /// An index or a part-select, read or written by a process.
    Selection,
    Assignment(Assignment<'t>),
    /// `i++` or `i--` as a statement.
    Step,
    /// An `if` statement as a whole.
    Branch,
    /// Any connection of an instance, at this position among the others.
    Port {
        position: usize,
    },
    /// One item of a case statement.
    Arm,
    /// The edge of a clock that a process waits for.
    Clock,
    /// A connection to an input of an instance. `.port` alone has no value.
    Connection {
        value: Option<Node<'t>>,
    },
    /// All the non-blocking assignments of one variable. The node is the first.
    Register {
        assignments: &'s [Node<'t>],
    },
}

#[derive(Clone, Copy)]
pub struct Assignment<'t> {
    pub value: Node<'t>,
    /// `=`, `<=`, `+=` and so on.
    pub operator: &'t str,
    pub shape: Shape,
    /// The statement that holds nothing but this assignment, if there is one.
    pub statement: Option<Node<'t>>,
    /// Whether the assignment gives a register its value at reset or at power-up.
    pub resets: bool,
    /// Whether the value is a state of a state machine.
    pub is_state: bool,
}

impl Assignment<'_> {
    /// Whether plain bits can stand in for the value.
    pub fn takes_bits(&self) -> bool {
        self.shape != Shape::Opaque && !self.is_state && matches!(self.operator, "=" | "<=")
    }
}

impl Site<'_, '_> {
    /// Returns a literal of all zeros or all ones for a target of `shape`, in the file's own language.
    pub fn fill_literal(&self, shape: Shape, ones: bool) -> &'static str {
        match (shape, self.scope.system_verilog, ones) {
            (Shape::Bit, _, false) => "1'b0",
            (Shape::Bit, _, true) => "1'b1",
            (_, true, false) => "'0",
            (_, true, true) => "'1",
            (_, false, false) => "0",
            (_, false, true) => "~0",
        }
    }
}
