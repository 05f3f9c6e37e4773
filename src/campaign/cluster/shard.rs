//! Splits a campaign's mutants evenly, and in the same way on every machine.

use std::collections::HashSet;
use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::campaign::Project;
use crate::campaign::results::Status;
use crate::encoding::serialize_as_displayed;
use crate::mutant::{Digest, MutantId};

/// Part `number` of a campaign that is split into `count` parts. The numbers start at 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shard {
    pub number: usize,
    pub count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        let valid = numbers.filter(|(number, count)| (1..=*count).contains(number));
        valid.map(|(number, count)| Self { number, count }).ok_or("expected K/N with K from 1 to N, as in 2/8")
    }
}

serialize_as_displayed!(Shard);

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

/// Splits `ids` into at most `count` parts, none of them empty. The ids are taken in turn in sorted order, which has
/// nothing to do with their order in the design.
pub fn split_evenly(mut ids: Vec<MutantId>, count: usize) -> Vec<Vec<MutantId>> {
    ids.sort_unstable();
    (0..count.min(ids.len())).map(|part| ids.iter().copied().skip(part).step_by(count).collect()).collect()
}

/// The part of a campaign that one run judges.
#[derive(Debug, Clone)]
pub enum Share {
    Shard(Shard),
    /// A Slurm job has been assigned these mutants.
    Listed(HashSet<MutantId>),
}

impl Share {
    /// Returns the mutants in `scope` that belong to this share.
    pub fn select(&self, scope: Vec<MutantId>) -> HashSet<MutantId> {
        match self {
            Self::Shard(Shard { number, count }) => {
                HashSet::from_iter(split_evenly(scope, *count).into_iter().nth(number - 1).unwrap_or_default())
            }
            Self::Listed(ids) => scope.into_iter().filter(|id| ids.contains(id)).collect(),
        }
    }

    /// Stores a shard's [`Manifest`] in its results, and returns any warnings.
    pub fn write_manifest(&self, project: &Project, status: &Status, scope: &[MutantId]) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        if let Self::Shard(shard) = *self {
            let scope = (scope.len() < status.entries.len()).then(|| scope.to_vec());
            let manifest = Manifest { shard, mutants: mutants_digest(status), scope };
            project.database(&mut warnings)?.set_note(Manifest::NOTE, &manifest)?;
        }
        Ok(warnings)
    }
}

/// A note in a shard's database, which tells `merge` what the shard is a part of.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub shard: Shard,
    /// The [`mutants_digest`] of the whole campaign.
    pub mutants: Digest,
    /// The mutants that were split, if a filter left some out.
    pub scope: Option<Vec<MutantId>>,
}

impl Manifest {
    pub const NOTE: &str = "shard";
}

/// Returns a digest of a campaign's mutants that does not depend on their order.
pub fn mutants_digest(status: &Status) -> Digest {
    let mutants = status.entries.iter().map(|entry| entry.mutant.id.rank(0).and_digest(entry.mutant.patch.digest()));
    let mut mutants: Vec<_> = mutants.collect();
    mutants.sort_unstable();
    mutants.into_iter().fold(Digest::default(), Digest::and_digest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn shards_are_even_and_cover_each_mutant_once_in_any_order(total in 0..200u64, count in 1..40usize) {
            let ids: Vec<MutantId> = (0..total).map(|number| Digest::default().and_number(number).into()).collect();
            let reversed: Vec<_> = ids.iter().copied().rev().collect();
            let mut dealt = Vec::new();
            for share in (1..=count).map(|number| Share::Shard(Shard { number, count })) {
                let selected = share.select(ids.clone());
                prop_assert_eq!(&selected, &share.select(reversed.clone()));
                prop_assert!((ids.len() / count..=ids.len().div_ceil(count)).contains(&selected.len()));
                dealt.extend(selected);
            }
            prop_assert_eq!(dealt.len(), ids.len());
            prop_assert_eq!(HashSet::<_>::from_iter(dealt), HashSet::from_iter(ids));
        }
    }
}
