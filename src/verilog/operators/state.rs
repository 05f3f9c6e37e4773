//! A state machine is sent to the state declared before or after the right one.

use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::{Kind, Node};

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let Role::Assignment(assignment) = site.role else { return None };
    redirect(assignment.value, site, proposals)
}

fn redirect<'t>(value: Node<'t>, site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let value = value.without_parens();
    match value.kind() {
        Kind::Ternary => value.children().skip(1).for_each(|arm| _ = redirect(arm, site, proposals)),
        Kind::Identifier | Kind::Scoped => {
            let (name, span) = (value.last_word(), value.word_span(value.word_count() - 1)?);
            let states = site.scope.states_with(name)?;
            let position = states.iter().position(|state| *state == name)?;
            for step in [1, states.len() - 1] {
                let wrong = states[(position + step) % states.len()];
                proposals.replace_span(span, &[wrong.as_bytes()], "the next state is wrong");
            }
        }
        _ => {}
    }
    Some(())
}
