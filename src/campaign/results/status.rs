//! Reads the status of a campaign: each mutant with its verdict and its waiver.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::regression::Regression;
use crate::campaign::Project;
use crate::campaign::inputs::Inputs;
use crate::campaign::mutants::filter::Filter;
use crate::campaign::mutants::generate;
use crate::campaign::mutants::load::{self, LoadedMutants};
use crate::config::Config;
use crate::error::bad_input;
use crate::mutant::{
    Decision, Diagnosis, DiagnosisKind, Exemption, InputsId, Judgement, Mutant, OperatorSet, Source, Tally, Verdict,
    Waiver, WaiverRule, Waivers,
};
use crate::store::{Database, PastRun, waivers};
use crate::tools::text::counted;

#[derive(Debug, Clone)]
pub struct MutantStatus {
    pub mutant: Arc<Mutant>,
    /// The last judgement is kept even when it is stale.
    pub last: Option<Arc<Judgement>>,
    /// The design, the tests or the config have changed since `last`.
    pub stale: bool,
    pub waiver: Option<Arc<Waiver>>,
    /// This is the first rule that covers the mutant.
    pub rule: Option<Arc<WaiverRule>>,
}

impl MutantStatus {
    /// Whether the mutant counts as missed, although a formal test has had no answer for it.
    pub fn is_inconclusive(&self) -> bool {
        self.judgement().is_some_and(Judgement::is_inconclusive) && self.is_missed()
    }

    /// Returns the last judgement, unless it is stale.
    pub fn judgement(&self) -> Option<&Judgement> {
        self.last.as_deref().filter(|_| !self.stale)
    }

    pub fn verdict(&self) -> Verdict {
        self.judgement().map_or(Verdict::Pending, |judgement| judgement.verdict())
    }

    /// Returns the last verdict, even if it is stale.
    pub fn last_verdict(&self) -> Verdict {
        self.last.as_ref().map_or(Verdict::Pending, |judgement| judgement.verdict())
    }

    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        self.judgement()?.diagnosis.as_deref()
    }

    /// Returns why the mutant does not count as missed if it survives. A stale proof counts, as in `last_verdict`.
    pub fn exemption(&self) -> Option<Exemption> {
        let diagnosis = self.last.as_ref().and_then(|last| last.diagnosis.as_ref());
        let is_proved = diagnosis.is_some_and(|diagnosis| diagnosis.finding == DiagnosisKind::Equivalent);
        self.decision().map(|_| Exemption::Waived).or(is_proved.then_some(Exemption::Equivalent))
    }

    /// Whether the survivor has a waiver that was given for another diagnosis than it has now, and no rule covers it.
    pub fn is_waiver_outgrown(&self) -> bool {
        let given_for = self.waiver.as_ref().and_then(|waiver| waiver.decision.given_for());
        let finding = self.last.as_ref().and_then(|last| last.diagnosis.as_ref()).map(|diagnosis| diagnosis.finding);
        let finding = finding.filter(|finding| !matches!(finding, DiagnosisKind::Unknown | DiagnosisKind::Equivalent));
        self.rule.is_none() && given_for.zip(finding).is_some_and(|(before, now)| before != now)
    }

    /// Returns the decision of its waiver, or else of its rule, if one of them is in force.
    pub fn decision(&self) -> Option<&Decision> {
        let own = self.waiver.as_ref().filter(|_| !self.is_waiver_outgrown()).map(|waiver| &waiver.decision);
        own.or(self.rule.as_ref().map(|rule| &rule.decision))
    }

    /// Says in one sentence what has become of a waiver that is outgrown.
    pub fn outgrown_waiver(&self) -> Option<String> {
        let decision = &self.waiver.as_ref().filter(|_| self.is_waiver_outgrown())?.decision;
        Some(format!(
            "It was waived while it was {}, and is {} now: {decision}",
            decision.given_for()?,
            self.diagnosis()?.finding
        ))
    }

    /// Whether the mutant has survived, and is neither waived nor proved equivalent.
    pub fn is_missed(&self) -> bool {
        self.verdict() == Verdict::Survived && self.exemption().is_none()
    }
}

/// How much a rule covers.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Coverage {
    pub survivors: usize,
    pub mutants: usize,
}

impl std::fmt::Display for Coverage {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} among {}", counted(self.survivors, "survivor"), counted(self.mutants, "mutant"))
    }
}

/// Holds the missed survivors that share a cause.
#[derive(Debug, Clone)]
pub struct SurvivorGroup<'s> {
    /// The group that is most worth an engineer's time has the rank 1.
    pub rank: usize,
    /// Most of them have this. One signal that never changes may keep some from running, and others from being seen.
    pub finding: DiagnosisKind,
    pub cause: &'s str,
    pub advice: &'s str,
    pub entries: Vec<&'s MutantStatus>,
}

impl SurvivorGroup<'_> {
    /// Returns a key that puts the largest group first, and unknown causes last.
    pub fn by_size(&self) -> impl Ord + use<> {
        (self.finding == DiagnosisKind::Unknown, std::cmp::Reverse(self.entries.len()), self.finding as u8)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Status {
    /// The entries are sorted by file, and then by position.
    pub entries: Vec<MutantStatus>,
    /// This set made the operators' mutants, if there are any.
    pub operator_set: Option<OperatorSet>,
    /// These waivers match no mutant that the operators can make of the design.
    pub orphans: Vec<Waiver>,
    /// These waivers are of mutants that the sample, the filter or the set of operators leaves out.
    pub unlisted_waivers: Vec<Waiver>,
    pub rules: Vec<Arc<WaiverRule>>,
    pub past_runs: Vec<PastRun>,
    pub regression: Arc<Regression>,
    /// These inputs are stale, and no outcome has them.
    pub unused_inputs: Vec<InputsId>,
    pub warnings: Vec<String>,
    /// A file that had mutants before it was edited now has this syntax error.
    pub syntax_error: Option<String>,
}

impl Status {
    /// Reads the status, and writes nothing.
    pub fn read(project: &Project) -> Result<Self> {
        Self::load(project, false)
    }

    /// Reads the status, and brings `mutations.json` up to date with the design.
    pub fn refresh(project: &Project) -> Result<Self> {
        Self::load(project, true)
    }

    fn load(project: &Project, persist: bool) -> Result<Self> {
        let database = Database::existing(&project.results.path)?;
        let LoadedMutants { mutants, operator_set, warnings, syntax_error } =
            load::load(project, database.as_ref(), persist)?;
        let regression = Arc::new(Regression::of(project, database.as_ref())?);
        let current = &regression.current;
        let (mut judgements, past_runs) = match &database {
            Some(database) => (database.judgements(current)?, database.past_runs()?),
            None => Default::default(),
        };
        let is_used = |id: &InputsId| {
            judgements
                .values()
                .any(|last| last.row.has_met(*id) || last.deciding.as_ref().is_some_and(|step| step.inputs == *id))
        };
        let unused_inputs = regression.stale.keys().copied().filter(|id| persist && !is_used(id)).collect();
        let terms = project.config.terms_digest();
        let entries = mutants.into_iter().map(|mutant| {
            let mut last = judgements.remove(&mutant.id);
            let stale = last.as_ref().is_some_and(|last| last.patch != mutant.patch.digest() || !last.holds(current));
            if let Some(Judgement { diagnosis, row, .. }) = &mut last {
                // A survivor stays one when a test is taken away, but its explanation may have rested on that test.
                diagnosis.take_if(|diagnosis| !diagnosis.holds_under(terms) || !stale && row.has_stale(current));
            }
            MutantStatus { mutant: Arc::new(mutant), last: last.map(Arc::new), stale, waiver: None, rule: None }
        });
        let entries = entries.collect();
        let mut status = Self {
            entries,
            operator_set,
            past_runs,
            regression,
            unused_inputs,
            warnings,
            syntax_error,
            ..Self::default()
        };
        status.set_waivers(Some(&project.config), waivers::read(&project.waivers_path())?)?;
        if !status.orphans.is_empty() {
            let possible =
                HashSet::<_>::from_iter(generate::all_mutants(project)?.mutants.iter().map(|mutant| mutant.id));
            status.unlisted_waivers = status.orphans.extract_if(.., |waiver| possible.contains(&waiver.id)).collect();
        }
        Ok(status)
    }

    /// Without a `config`, the mutants are faults in Boogie programs. Both kinds keep their waivers in one file.
    pub fn set_waivers(&mut self, config: Option<&Config>, Waivers { mut single, rules }: Waivers) -> Result<()> {
        single.retain(|waiver| waiver.file.is_empty() || crate::boogie::is_source(&waiver.file) == config.is_none());
        let filters: Vec<_> = rules.iter().map(Filter::of_rule).collect();
        let covers = filters.iter().map(|filter| filter.compile(config)).collect::<Result<Vec<_>>>();
        let covers = covers.with_context(|| format!("a rule in {} is wrong", waivers::FILE_NAME))?;
        self.rules = rules.into_iter().map(Arc::new).collect();
        let mut by_id: HashMap<_, _> = single.iter().map(|waiver| (waiver.id, waiver)).collect();
        for entry in &mut self.entries {
            entry.waiver = by_id.remove(&entry.mutant.id).cloned().map(Arc::new);
            entry.rule = covers.iter().position(|covers| covers(&entry.mutant)).map(|at| Arc::clone(&self.rules[at]));
        }
        self.unlisted_waivers.retain(|waiver| by_id.remove(&waiver.id).is_some());
        self.orphans = single.iter().filter(|waiver| by_id.contains_key(&waiver.id)).cloned().collect();
        Ok(())
    }

    pub fn coverage(&self, config: Option<&Config>, filter: &Filter) -> Result<Coverage> {
        let is_covered = filter.compile(config)?;
        let covered: Vec<_> = self.entries.iter().filter(|entry| is_covered(&entry.mutant)).collect();
        let survivors = covered.iter().filter(|entry| entry.last_verdict() == Verdict::Survived).count();
        Ok(Coverage { survivors, mutants: covered.len() })
    }

    /// Whether `entry` is caught, and some test or case has yet to meet it.
    pub fn lacks_outcomes(&self, entry: &MutantStatus) -> bool {
        entry.judgement().is_some_and(|last| last.verdict().is_caught() && !last.row.is_whole(&self.regression.current))
    }

    /// Says why a run has to judge `entry`, unless it never has been judged or has only been asked for.
    pub fn why_open(&self, entry: &MutantStatus) -> Option<String> {
        let last = entry.last.as_deref()?;
        if !entry.stale {
            return (last.verdict() == Verdict::Error).then(|| "the last run had errors".to_owned());
        }
        let is_same_patch = last.patch == entry.mutant.patch.digest();
        Some(if is_same_patch {
            self.regression.why_stale(last)
        } else {
            format!("{} changed", entry.mutant.source.path())
        })
    }

    /// Returns the current inputs that some verdict may rest on.
    pub fn inputs_in_use(&self) -> Vec<&Inputs> {
        let judgements = || self.entries.iter().filter_map(MutantStatus::judgement);
        let of_whole: HashSet<_> = judgements().filter_map(|last| Some(last.deciding.as_ref()?.inputs)).collect();
        let has_rows = judgements().any(|last| !last.row.is_empty());
        let is_used = |(id, inputs): &(_, &Inputs)| of_whole.contains(*id) || has_rows && inputs.test.is_some();
        let mut used: Vec<_> = self.regression.inputs.iter().filter(is_used).map(|(_, inputs)| inputs).collect();
        used.sort_by_key(|inputs| inputs.test.as_ref().map(|test| test.number));
        used
    }

    pub fn mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.entries.iter().map(|entry| &*entry.mutant)
    }

    pub fn tally(&self) -> Tally {
        let inconclusive = self.entries.iter().filter(|entry| entry.is_inconclusive()).count();
        Tally { inconclusive, ..self.entries.iter().map(|entry| (entry.verdict(), entry.exemption())).collect() }
    }

    /// Groups the missed survivors by cause, in the order of their ranks: likely holes in the tests come before what no
    /// test builds or could show, and then the larger before the smaller.
    pub fn groups(&self) -> Vec<SurvivorGroup<'_>> {
        let mut groups = indexmap::IndexMap::new();
        for entry in self.entries.iter().filter(|entry| entry.is_missed()) {
            let Some(diagnosis) = entry.diagnosis() else { continue };
            let (finding, cause, advice) = (diagnosis.finding, diagnosis.cause.as_str(), diagnosis.advice());
            let empty = SurvivorGroup { rank: 0, finding, cause, advice, entries: Vec::new() };
            groups.entry((cause, advice)).or_insert((diagnosis.concern, empty)).1.entries.push(entry);
        }
        for (_, SurvivorGroup { finding, entries, .. }) in groups.values_mut() {
            let findings = || entries.iter().filter_map(|entry| Some(entry.diagnosis()?.finding));
            let others: Vec<_> = findings().filter(|other| other != finding).collect();
            *finding = others.first().copied().filter(|_| 2 * others.len() > entries.len()).unwrap_or(*finding);
        }
        groups.sort_by_key(|_, (concern, group)| (group.finding == DiagnosisKind::Unknown, *concern, group.by_size()));
        groups.into_values().zip(1..).map(|((_, group), rank)| SurvivorGroup { rank, ..group }).collect()
    }

    /// Finds the one mutant whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<&MutantStatus> {
        let prefix = prefix.to_ascii_lowercase();
        let mut found = self.entries.iter().filter(|entry| entry.mutant.id.to_string().starts_with(&prefix));
        match (found.next(), found.next()) {
            (Some(entry), None) => Ok(entry),
            (Some(_), Some(_)) => {
                Err(bad_input!("several mutants have an id that starts with `{prefix}`; give more of it"))
            }
            (None, _) => Err(bad_input!("no mutant has the id `{prefix}`; `bitmoth report` lists the ids")),
        }
    }
}

/// Returns the files that `mutants` change, each once.
pub fn sources_of<'m>(mutants: impl Iterator<Item = &'m Mutant>) -> Vec<Arc<Source>> {
    let mut seen = HashSet::new();
    let first_of_file = mutants.filter(|mutant| mutant.problem().is_none() && seen.insert(mutant.source.path()));
    first_of_file.map(|mutant| Arc::clone(&mutant.source)).collect()
}
