//! Tells whether a mutant changes anything that the properties and assumptions of a task depend on.
//!
//! If it does not, the solver would be asked the very same question as for the original, and need not be.

use std::collections::VecDeque;
use std::fmt::Write;

use anyhow::Result;
use indexmap::IndexSet;

use super::model::{Bench, lines, top_of};
use crate::mutant::{Digest, Mutant};
use crate::prover::Prover;
use crate::tools::profiles::yosys::{YosysCell, YosysModule, source_of};

const PROPERTIES: [&str; 6] = ["$assert", "$assume", "$cover", "$live", "$fair", "$check"];

/// Returns a digest of the properties, and of all the cells behind them. Cells and free signals are numbered as they
/// are met, so no name counts, and two models with the same digest are wired alike.
fn cone(top: &YosysModule) -> Option<Digest> {
    let (drivers, initial) = (top.drivers(), top.initial_values());
    let mut roots: Vec<_> = top.cells.values().filter(|cell| PROPERTIES.contains(&cell.r#type.as_str())).collect();
    roots.sort_by_key(|cell| source_of(&cell.attributes));
    let driven_bits: usize = top.cells.values().flat_map(|cell| cell.ports(true)).map(|(_, bits)| bits.len()).sum();
    // What a net with two drivers carries, or what such a cell does, could depend on anything.
    if driven_bits != drivers.len()
        || top.cells.values().any(|cell| {
            !cell.r#type.starts_with('$') || cell.r#type.starts_with("$paramod") || cell.r#type.starts_with("$all")
        })
    {
        return None;
    }
    let address = |cell: &YosysCell| std::ptr::from_ref(cell);
    let (mut cells, mut free) = (IndexSet::<_>::from_iter(roots.iter().map(|cell| address(cell))), IndexSet::new());
    let (mut waiting, mut text) = (VecDeque::from(roots), String::new());
    while let Some(cell) = waiting.pop_front() {
        text += &cell.r#type;
        for (name, value) in cell.parameters.iter().filter(|(name, _)| *name != "MEMID") {
            write!(text, " {name}={value}").ok()?;
        }
        for (port, bits) in cell.ports(true) {
            let starts = bits.iter().map(|bit| bit.as_u64().and_then(|net| initial.get(&net)));
            write!(text, " {port}{:?}", Vec::from_iter(starts)).ok()?;
        }
        for (port, bits) in cell.ports(false) {
            write!(text, " {port}:").ok()?;
            for bit in bits {
                match bit.as_u64().map(|net| (net, drivers.get(&net))) {
                    None => write!(text, "{bit},"),
                    Some((net, None)) => write!(text, "free {},", free.insert_full(net).0),
                    Some((_, Some(&(driver, port, at)))) => {
                        let (number, is_new) = cells.insert_full(address(driver));
                        waiting.extend(is_new.then_some(driver));
                        write!(text, "{number}.{port}.{at},")
                    }
                }
                .ok()?;
            }
        }
        text.push('\n');
    }
    Some(Digest::of(text))
}

impl Bench {
    /// Each of the task's own scripts runs too, since a mutant that one of them refuses is invalid.
    async fn cone_with(&self, mutant: Option<&Mutant>, prover: &Prover<'_>) -> Result<Option<Digest>> {
        let mut commands = [&self.reading[..], &self.preparing, &lines("design -save bitmoth")].concat();
        self.writing.iter().for_each(|script| commands.extend([&script[..], &lines("design -load bitmoth")].concat()));
        commands.extend(lines("formalff -assume; flatten; memory_collect; opt_clean"));
        let modules = self.build(mutant, &commands, prover).await?.ok();
        Ok(tokio::task::block_in_place(|| cone(top_of(modules.as_ref()?)?)))
    }

    /// Whether the task is certain to give the same answer with the `mutant` as without it.
    pub async fn is_blind_to(&self, mutant: &Mutant, prover: &Prover<'_>) -> Result<bool> {
        if !self.originals().any(|name| name == mutant.source.path()) {
            return Ok(true);
        }
        if self.settings.has_constraint_file {
            return Ok(false);
        }
        let original = *self.original_cone.get_or_try_init(|| self.cone_with(None, prover)).await?;
        Ok(original.is_some() && self.cone_with(Some(mutant), prover).await? == original)
    }
}
