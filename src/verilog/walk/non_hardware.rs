//! Finds statements that only print or check, which are no part of the hardware.

use std::collections::HashSet;

use crate::verilog::tree::{Kind, Node};

pub struct Inert<'t> {
    /// The names of the tasks that only print or check.
    tasks: HashSet<&'t str>,
}

impl<'t> Inert<'t> {
    pub fn of(unit: Node<'t>) -> Self {
        let mut inert = Self { tasks: HashSet::new() };
        for task in unit.all(Kind::Task) {
            if task.all(Kind::Block).all(|body| inert.is_inert(body)) {
                inert.tasks.extend(task.name());
            }
        }
        inert
    }

    /// Whether `statement` holds nothing but system tasks, assertions and the control flow around them.
    pub fn is_inert(&self, statement: Node<'t>) -> bool {
        match statement.kind() {
            Kind::Inert => true,
            Kind::Simple => {
                let is_call =
                    statement.child(0).is_some_and(|call| matches!(call.kind(), Kind::Call | Kind::Identifier));
                is_call && (statement.word(0).starts_with('$') || self.tasks.contains(statement.word(0)))
            }
            Kind::Block | Kind::If | Kind::Else | Kind::Case | Kind::Arm | Kind::Loop | Kind::Timed => {
                let mut bodies = statement
                    .children()
                    .filter(|part| part.kind().is_statement() || matches!(part.kind(), Kind::Else | Kind::Arm));
                bodies.all(|body| self.is_inert(body))
            }
            _ => false,
        }
    }
}
