//! Records and removes waivers.

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::results::MutantStatus;
use crate::error::bad_input;
use crate::mutant::{MutantId, Verdict, Waiver};
use crate::store::waivers;

/// Records that `entry` needs no test, and returns all waivers.
pub fn waive(project: &Project, entry: &MutantStatus, reason: &str) -> Result<Vec<Waiver>> {
    let id = entry.mutant.id;
    if reason.trim().is_empty() {
        return Err(bad_input!("a waiver needs a reason; say why {id} needs no test"));
    }
    if !matches!(entry.verdict(), Verdict::Survived | Verdict::Pending | Verdict::Error) {
        return Err(bad_input!("the verdict on {id} is `{}`, and only a survivor can be waived", entry.verdict()));
    }
    waivers::update(&project.waivers_path(), |waivers| match waivers.iter_mut().find(|waiver| waiver.id == id) {
        Some(waiver) => reason.trim().clone_into(&mut waiver.reason),
        None => waivers.push(Waiver::new(&entry.mutant, reason)),
    })
}

/// Removes a waiver, whether or not its mutant still exists, and returns all that remain.
pub fn unwaive(project: &Project, id: MutantId) -> Result<Vec<Waiver>> {
    waivers::update(&project.waivers_path(), |waivers| waivers.retain(|waiver| waiver.id != id))
}
