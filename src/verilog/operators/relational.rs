//! A comparison is inverted, or its boundary moves by one.

use super::rewrite::{self, swaps};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::Site;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let swaps = swaps![
        "==" => "!=", "!=" => "==", "===" => "!==", "!==" => "===", "==?" => "!=?", "!=?" => "==?",
        "<" => "<=", "<" => ">=", "<=" => "<", "<=" => ">",
        ">" => ">=", ">" => "<=", ">=" => ">", ">=" => "<",
    ];
    rewrite::swap_binary(site, proposals, swaps)
}
