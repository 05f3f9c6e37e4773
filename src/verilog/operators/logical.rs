//! `&&` and `||` change places.

use super::rewrite::{self, swaps};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::Site;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    rewrite::swap_binary(site, proposals, swaps!["&&" => "||", "||" => "&&"])
}
