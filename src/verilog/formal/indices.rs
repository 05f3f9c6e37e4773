//! Keeps an array's index from wrapping around. Yosys drops the high bits of an index that is out of range, where a
//! simulator reads x or writes nothing.

use std::collections::{HashMap, HashSet};

use super::Wrapping;
use crate::verilog::tree::{Kind, Node};

/// A Verilog function that turns an index that is out of range into x. The prover may then pick any word of the array,
/// and pick another one in the mutant than in the original.
pub const CHECK_FUNCTION: &str = "function automatic integer _bitmoth_index \
    ( input [63:0] at , input is_negative , input integer left , input integer right ) ;\n\
    _bitmoth_index = is_negative || left < 0 || right < 0 || at < left && at < right || at > left && at > right ? 32'bx : at ;\n\
    endfunction\n";

/// Returns the two bounds of an unpacked dimension, with a comma between them.
fn ends(dimension: Node<'_>) -> Option<String> {
    match &Vec::from_iter(dimension.children().map(Node::spaced))[..] {
        [size] => Some(format!("0 , ( {size} ) - 1")),
        [left, right] => Some(format!("{left} , {right}")),
        _ => None,
    }
}

/// Makes `index` an x unless it lies between the two `ends`.
pub fn range_check<'t>(index: Node<'t>, ends: &str) -> Wrapping<'t> {
    (index, "_bitmoth_index ( $unsigned (".to_owned(), format!(") , ( {} ) < 0 , {ends} )", index.spaced()))
}

/// Returns a range check for each variable index into an array of `unit`.
pub fn range_checks<'t>(unit: Node<'t>, constants: &HashSet<&str>) -> Result<Vec<Wrapping<'t>>, String> {
    let mut arrays = HashMap::<_, Vec<_>>::new();
    for declarator in unit.subtree().filter(|node| node.is(Kind::Declarator) && node.find(Kind::Dimension).is_some()) {
        arrays.entry(declarator.name().unwrap_or_default()).or_default().push(declarator);
    }
    let mut found = Vec::new();
    for name in unit.descendants(Kind::Identifier) {
        let Some(declarators) = arrays.get(name.spelling()) else { continue };
        // The name refers to the declaration in the nearest block that holds both the name and a declaration of it.
        let declared = name.upwards().find_map(|scope| {
            declarators.iter().find(|declarator| declarator.upwards().skip(1).any(|above| above == scope))
        });
        let mut selected = name;
        for dimension in declared.into_iter().flat_map(|declarator| declarator.all(Kind::Dimension)) {
            let select = selected.parent();
            let Some(index) = select.child(1).filter(|_| select.is(Kind::Select) && select.child(0) == Some(selected))
            else {
                break;
            };
            if index.subtree().any(|part| part.is(Kind::Identifier) && !constants.contains(part.spelling())) {
                let ends = ends(dimension).ok_or_else(|| format!("the size of `{}` is not fixed", name.spelling()))?;
                found.push(range_check(index, &ends));
            }
            selected = select;
        }
    }
    Ok(found)
}
