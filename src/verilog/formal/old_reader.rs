//! Keeps a Yosys without slang from misreading legal code. Such code is refused, but for the indices of arrays, which
//! nearly every design has.

use std::collections::HashMap;

use super::Refusal;
use super::hardware::Unit;
use super::index::Index;
use super::text::{Edits, one_line};
use super::unmodelled::promised;
use crate::verilog::tree::{Kind, Node};

/// Yosys drops the high bits of an index that is out of range, where a simulator reads x or writes nothing. This
/// function turns such an index into x, for which the prover may pick any word of the array.
pub const CHECK_FUNCTION: &str = "function automatic integer _bitmoth_index \
    ( input [63:0] at , input is_negative , input integer left , input integer right ) ;\n\
    _bitmoth_index = is_negative || left < 0 || right < 0 || at < left && at < right || at > left && at > right ? 32'bx : at ;\n\
    endfunction\n";

fn misread(node: Node<'_>) -> Option<&'static str> {
    let has = |wanted: &str| node.words().any(|word| word == wanted);
    let is_written = || node.parent().is_assignment() && node.parent().child(0) == Some(node);
    let is_variable_part = |mark: &str| node.child(1).is_some_and(|base| base.word_after() == mark);
    let may_be_signed =
        || node.enclosing(Kind::Module).is_some_and(|module| module.words().any(|word| word.ends_with("signed")));
    match node.kind() {
        Kind::Task | Kind::Function if has("inout") || has("ref") => Some("an `inout` argument"),
        Kind::Call if matches!(node.word(0), "$countones" | "$countbits") => Some("the sign of a count of bits"),
        Kind::Select if is_variable_part("-:") && is_written() => Some("an assignment to a `-:` part"),
        Kind::Select if is_variable_part("+:") && is_written() && may_be_signed() => {
            Some("a signed value for a `+:` part")
        }
        Kind::If | Kind::Case if !promised(node).is_empty() => Some("`unique` and `priority`"),
        Kind::Literal if node.spelling() == "'1" => {
            let owner = node.upwards().find(|above| matches!(above.kind(), Kind::Instance | Kind::Instantiation))?;
            owner.is(Kind::Instantiation).then_some("`'1` as a parameter's value")
        }
        _ => None,
    }
}

/// Returns the two bounds of an unpacked dimension, with a comma between them.
fn ends(dimension: Node<'_>) -> Option<String> {
    match &Vec::from_iter(dimension.children().map(|bound| one_line(bound, &Edits::default())))[..] {
        [size] => Some(format!("0, ({size}) - 1")),
        [left, right] => Some(format!("{left}, {right}")),
        _ => None,
    }
}

/// Adds a range check to each variable index into an array of `unit`.
pub fn reword<'t>(index: &Index<'t>, unit: &Unit<'t>, edits: &mut Edits) -> Result<(), Refusal> {
    if let Some((node, code)) = unit.kept().find_map(|node| Some((node, misread(node)?))) {
        return Err(Refusal::of(node, format!("only a Yosys with slang reads {code} rightly")));
    }
    let mut arrays = HashMap::<_, Vec<_>>::new();
    for declarator in unit.node.descendants(Kind::Declarator).filter(|node| node.find(Kind::Dimension).is_some()) {
        arrays.entry(declarator.name().unwrap_or_default()).or_default().push(declarator);
    }
    let is_variable = |name: Node<'t>| {
        let counts = |above: Node<'t>| above.is(Kind::Generate) && (2..4).any(|at| above.word(at) == name.spelling());
        index.meanings(name.spelling(), name.enclosing(Kind::Module)).next().is_none() && !name.upwards().any(counts)
    };
    for name in unit.kept().filter(|node| node.is(Kind::Identifier)) {
        let Some(declarators) = arrays.get(name.spelling()) else { continue };
        // The name refers to the declaration in the nearest block that holds both the name and a declaration of it.
        let declared = name.upwards().find_map(|scope| {
            declarators.iter().find(|declarator| declarator.upwards().skip(1).any(|above| above == scope))
        });
        let mut selected = name;
        for dimension in declared.into_iter().flat_map(|declarator| declarator.all(Kind::Dimension)) {
            let select = selected.parent();
            let Some(at) = select.child(1).filter(|_| select.is(Kind::Select) && select.child(0) == Some(selected))
            else {
                break;
            };
            if at.descendants(Kind::Identifier).any(is_variable) && !super::hardware::is_initial(at) {
                let unsized_array =
                    || Refusal::of(dimension, format!("the size of `{}` is not fixed", name.spelling()));
                let (code, ends) = (one_line(at, &Edits::default()), ends(dimension).ok_or_else(unsized_array)?);
                edits.wrap(at, "_bitmoth_index($unsigned(", &format!("), ({code}) < 0, {ends})"));
            }
            selected = select;
        }
    }
    Ok(())
}
