//! Puts faults into the bodies of Boogie procedures. One that still verifies shows that a specification is too weak.
//!
//! A fault is a campaign's mutant with Boogie as its test, so verdicts, waivers and reports are the campaign's.

mod judge;
mod results;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
pub use results::{FaultResults, last_status};
use serde::Serialize;

use super::event::{Event, LeftOutReason};
use super::programs;
use crate::boogie::{self, Variant};
use crate::campaign::MutantStatus;
use crate::mutant::{Judgement, Mutant, Outcome, Source};

#[derive(Debug, Clone)]
pub struct Fault {
    /// The index of the declaration that has the fault.
    slot: usize,
    pub mutant: Arc<Mutant>,
    pub judgement: Option<Arc<Judgement>>,
    pub log: Arc<str>,
}

impl Fault {
    pub fn status(&self) -> MutantStatus {
        MutantStatus {
            mutant: Arc::clone(&self.mutant),
            last: self.judgement.clone(),
            stale: false,
            waiver: None,
            rule: None,
        }
    }
}

/// A procedure whose faults would say nothing about its specification.
#[derive(Debug, Clone, Serialize)]
pub struct LeftOut {
    pub file: String,
    pub line: u32,
    pub procedure: String,
    pub reason: LeftOutReason,
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} at {}:{}, since {}", self.procedure, self.file, self.line, self.reason.describe())
    }
}

/// A program, its faults, and what is known of them so far.
#[derive(Debug, Clone)]
pub struct FaultStudy {
    pub source: Arc<Source>,
    pub original: Arc<Variant>,
    pub faults: Vec<Fault>,
    pub left_out: Vec<LeftOut>,
}

/// Returns `path` from the current folder. The ids of faults rest on it, however the user has spelled it.
pub fn from_here(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).map(|path| crate::config::normalise(&path));
    let relative =
        absolute.ok().zip(std::env::current_dir().ok()).and_then(|(path, here)| pathdiff::diff_paths(path, here));
    relative.map_or_else(|| path.to_owned(), |path| Path::new(".").join(path))
}

impl FaultStudy {
    pub fn read(path: &Path) -> Result<Self> {
        programs::read_program(&from_here(path), &[]).map(Self::of)
    }

    /// Returns how many faults the declaration in `slot` has.
    pub fn count_in(&self, slot: usize) -> usize {
        self.faults.iter().filter(|fault| fault.slot == slot).count()
    }

    fn of((source, original): (Arc<Source>, Variant)) -> Self {
        let faults = boogie::faults::all(&source, &original.program).into_iter();
        let faults =
            faults.map(|(slot, mutant)| Fault { slot, mutant: Arc::new(mutant), judgement: None, log: "".into() });
        Self { faults: faults.collect(), source, original: Arc::new(original), left_out: Vec::new() }
    }

    pub fn apply(&mut self, event: &Event) {
        match *event {
            Event::LeftOut { slot, reason } => {
                self.faults.retain(|fault| fault.slot != slot);
                let Some((start, body)) = self.original.program.placed().nth(slot) else { return };
                let (file, line) = (self.source.path().to_owned(), self.source.line_of(start));
                let procedure = self.source.decode(body.name()).into_owned();
                self.left_out.retain(|known| (known.line, &known.procedure) != (line, &procedure));
                self.left_out.push(LeftOut { file, line, procedure, reason });
            }
            Event::Judged { id, ref judgement, ref log } => {
                if let Some(fault) = self.faults.iter_mut().find(|fault| fault.mutant.id == id) {
                    (fault.judgement, fault.log) = (Some(Arc::clone(judgement)), log.as_str().into());
                }
            }
            _ => {}
        }
    }
}

/// Returns the judgement of a fault that has had this one `outcome`.
fn judgement_of(fault: &Mutant, outcome: Outcome, seconds: f64) -> Judgement {
    use crate::mutant::{FullJudgement, InputsId, StepOutcome, Strategy};
    let outcomes = vec![StepOutcome::of_whole_mutant(outcome, InputsId(0))];
    FullJudgement::new(outcomes, fault.patch.digest(), Strategy::Rebuild, 0, (1000.0 * seconds) as u64).summary
}
