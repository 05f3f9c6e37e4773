//! Records and removes waivers, and the rules that stand for many of them. `folder` is where `waivers.json` is.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use crate::campaign::Filter;
use crate::campaign::results::MutantStatus;
use crate::error::bad_input;
use crate::mutant::{Decision, MutantId, Verdict, Waiver, WaiverRule, Waivers};
use crate::store::waivers;
use crate::tools::{git, text};

/// Who waives, and why.
pub struct Signer {
    reason: String,
    author: String,
    date: String,
}

impl Signer {
    /// Without an `author`, it is the user as git knows them.
    pub fn new(folder: &Path, reason: &str, author: Option<&str>) -> Result<Self> {
        if reason.trim().is_empty() {
            return Err(bad_input!("a waiver needs a reason; say why no test is needed"));
        }
        let author = author.map_or_else(|| git::user_name(folder), str::to_owned);
        Ok(Self { reason: reason.to_owned(), author, date: text::date(text::seconds_now()) })
    }
}

/// Records that the `entries` need no test, or renews their waivers. Returns all waivers.
pub fn waive(folder: &Path, entries: &[MutantStatus], signer: &Signer) -> Result<Waivers> {
    let is_open =
        |entry: &&MutantStatus| matches!(entry.verdict(), Verdict::Survived | Verdict::Pending | Verdict::Error);
    if let Some(entry) = entries.iter().find(|entry| !is_open(entry)) {
        let (id, verdict) = (entry.mutant.id, entry.verdict());
        return Err(bad_input!("the verdict on {id} is `{verdict}`, and only a survivor can be waived"));
    }
    waivers::update(&folder.join(waivers::FILE_NAME), |all| {
        let mut known: HashMap<_, _> = all.single.iter().enumerate().map(|(at, waiver)| (waiver.id, at)).collect();
        for entry in entries {
            let at = *known.entry(entry.mutant.id).or_insert_with(|| {
                all.single.push(Waiver::of(&entry.mutant));
                all.single.len() - 1
            });
            let finding = entry.diagnosis().map(|diagnosis| diagnosis.finding);
            all.single[at].decision.sign(&signer.reason, &signer.author, &signer.date, finding);
        }
    })
}

/// Removes waivers, whether or not their mutants still exist, and returns all that remain.
pub fn unwaive(folder: &Path, ids: &[MutantId]) -> Result<Waivers> {
    let ids: HashSet<_> = ids.iter().collect();
    waivers::update(&folder.join(waivers::FILE_NAME), |all| all.single.retain(|waiver| !ids.contains(&waiver.id)))
}

/// Records that no mutant that `filter` accepts needs a test, now or later. Returns all waivers.
pub fn add_rule(folder: &Path, filter: &Filter, signer: &Signer) -> Result<Waivers> {
    waivers::update(&folder.join(waivers::FILE_NAME), |all| {
        let at = all.rules.iter().position(|rule| Filter::of_rule(rule) == *filter).unwrap_or_else(|| {
            let Filter { files, modules, types, .. } = filter.clone();
            all.rules.push(WaiverRule { files, modules, types, decision: Decision::default() });
            all.rules.len() - 1
        });
        all.rules[at].decision.sign(&signer.reason, &signer.author, &signer.date, None);
    })
}

pub fn remove_rule(folder: &Path, filter: &Filter) -> Result<Waivers> {
    waivers::update(&folder.join(waivers::FILE_NAME), |all| all.rules.retain(|rule| Filter::of_rule(rule) != *filter))
}
