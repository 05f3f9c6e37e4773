//! `bitmoth waive`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;

use super::exit::Exit;
use super::{FilterArguments, open_project, print, read_status};
use crate::campaign::review::{self, Signer};
use crate::campaign::{Filter, MutantStatus, Status};
use crate::config::Config;
use crate::error::bad_input;
use crate::robustness::faults;
use crate::tools::text::{counted, first_few};

const RULE_FLAGS: [&str; 3] = ["files", "modules", "types"];

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The mutant's id, or the start of it
    #[arg(required_unless_present_any = ["group", "files", "modules", "types"], conflicts_with_all = RULE_FLAGS)]
    id: Option<String>,
    /// The survivors of the group whose cause has these words
    #[arg(long, value_name = "TEXT", conflicts_with = "id", conflicts_with_all = RULE_FLAGS)]
    group: Option<String>,
    #[command(flatten)]
    rule: FilterArguments,
    /// Why no test is needed
    #[arg(long, value_name = "TEXT", required_unless_present = "undo")]
    reason: Option<String>,
    /// Who decides that, if not git's user.name
    #[arg(long, value_name = "NAME", conflicts_with = "undo")]
    author: Option<String>,
    /// Remove the waivers or the rule, also if the mutant is gone
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
}

/// The mutants of a campaign, or the faults of Boogie programs, which have no config.
struct Mutants<'c> {
    status: Status,
    config: Option<&'c Config>,
}

impl Mutants<'_> {
    /// Returns the folder that has the waivers.
    fn folder(&self) -> &Path {
        self.config.map_or(Path::new("."), |config| &config.folder)
    }
}

pub fn main(Arguments { id, group, rule, reason, author, .. }: Arguments, project_path: &Path) -> Result<Exit> {
    let rule = rule.into();
    let waive = |mutants: &Mutants<'_>| {
        let signer =
            reason.as_ref().map(|reason| Signer::new(mutants.folder(), reason, author.as_deref())).transpose()?;
        match (&id, &group) {
            (Some(id), _) => one(mutants, id, signer.as_ref()),
            (_, Some(words)) => a_group(mutants, words, signer.as_ref()),
            _ => a_rule(mutants, &rule, signer.as_ref()),
        }
    };
    let in_campaign = open_project(project_path)
        .and_then(|project| waive(&Mutants { status: read_status(&project)?, config: Some(&project.config) }));
    let done = in_campaign.or_else(|error| {
        let Some(status) = faults::last_status()? else { return Err(error) };
        waive(&Mutants { status, config: None })
            .map_err(|own| if super::has_project(project_path) { error } else { own })
    })?;
    print(|out| writeln!(out, "{done}"))?;
    Ok(Exit::Done)
}

fn one(mutants @ Mutants { status, .. }: &Mutants<'_>, id: &str, signer: Option<&Signer>) -> Result<String> {
    if let Some(signer) = signer {
        let entry = status.find(id)?;
        review::waive(mutants.folder(), std::slice::from_ref(entry), signer)?;
        return Ok(format!("waived {} at {}", entry.mutant.id, entry.mutant.location()));
    }
    let waivers = status
        .entries
        .iter()
        .filter_map(|entry| entry.waiver.as_deref())
        .chain(&status.orphans)
        .chain(&status.unlisted_waivers);
    let matching: Vec<_> = waivers.filter(|waiver| waiver.id.to_string().starts_with(id)).collect();
    let [waiver] = matching.as_slice() else {
        let count = matching.len();
        return Err(bad_input!("{count} waivers have an id that starts with `{id}`; `bitmoth report` lists them"));
    };
    review::unwaive(mutants.folder(), &[waiver.id])?;
    Ok(format!("removed the waiver of {}", waiver.id))
}

/// Returns the one cause that has these `words`, and those of the `entries` that have it. A shell would run what
/// stands between backticks, so they may be left out.
fn with_cause<'s>(entries: &[&'s MutantStatus], words: &str) -> Result<(&'s str, Vec<MutantStatus>)> {
    let plain = |text: &str| text.replace('`', "").trim().to_lowercase();
    let cause_of = |entry: &&'s MutantStatus| entry.diagnosis().map(|diagnosis| diagnosis.cause.as_str());
    let mut causes: IndexSet<_> =
        entries.iter().filter_map(cause_of).filter(|cause| plain(cause).contains(&plain(words))).collect();
    if causes.iter().any(|cause| plain(cause) == plain(words)) {
        causes.retain(|cause| plain(cause) == plain(words));
    }
    match Vec::from_iter(causes)[..] {
        [] => Err(bad_input!("no group's cause has the words `{words}`; `bitmoth diagnose` lists the groups")),
        [cause] => Ok((
            cause,
            entries.iter().filter(|entry| cause_of(entry) == Some(cause)).map(|entry| (*entry).clone()).collect(),
        )),
        ref several => {
            let listed = first_few(several.iter().map(|cause| (*cause).to_owned()), 8, "\n  ");
            Err(bad_input!("{} groups have the words `{words}`; give more of one:\n  {listed}", several.len()))
        }
    }
}

fn a_group(mutants @ Mutants { status, .. }: &Mutants<'_>, words: &str, signer: Option<&Signer>) -> Result<String> {
    let is_open = |entry: &&MutantStatus| if signer.is_some() { entry.is_missed() } else { entry.waiver.is_some() };
    let (cause, entries) = with_cause(&Vec::from_iter(status.entries.iter().filter(is_open)), words)?;
    let Some(signer) = signer else {
        review::unwaive(mutants.folder(), &Vec::from_iter(entries.iter().map(|entry| entry.mutant.id)))?;
        return Ok(format!("removed {}: {cause}", counted(entries.len(), "waiver")));
    };
    review::waive(mutants.folder(), &entries, signer)?;
    Ok(format!("waived {}: {cause}", counted(entries.len(), "survivor")))
}

fn a_rule(mutants @ Mutants { status, .. }: &Mutants<'_>, filter: &Filter, signer: Option<&Signer>) -> Result<String> {
    let (flags, coverage) = (filter.flags().join(" "), status.coverage(mutants.config, filter)?);
    if let Some(signer) = signer {
        filter.require_match(mutants.config, status.mutants())?;
        review::add_rule(mutants.folder(), filter, signer)?;
        return Ok(format!("the rule {flags} covers {coverage}"));
    }
    if !status.rules.iter().any(|rule| Filter::of_rule(rule) == *filter) {
        return Err(bad_input!("there is no rule {flags}; `bitmoth report` lists the rules"));
    }
    review::remove_rule(mutants.folder(), filter)?;
    Ok(format!("removed the rule {flags}, which covered {coverage}"))
}
