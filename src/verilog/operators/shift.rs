//! A shift goes the other way, or loses its sign.

use super::rewrite::{self, swaps};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let swaps = swaps!["<<" => ">>", ">>" => "<<", "<<<" => ">>>", ">>>" => ">>", ">>>" => "<<<"];
    match site.role {
        Role::Assignment(_) => {
            rewrite::swap(site.node, proposals, swaps!["<<=" => ">>=", ">>=" => "<<=", ">>>=" => ">>="])
        }
        _ => rewrite::swap_binary(site, proposals, swaps),
    }
}
