//! Asks a model for mutants, checks each one that it offers, and adds the good ones to `mutations.json`.

mod batch;
mod offer;
mod prompt;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use batch::Batch;
use indexmap::IndexSet;
use offer::OfferChecker;
use prompt::Round;
use tokio::task::block_in_place;

use super::conversation::Conversation;
use crate::campaign::mutants::add;
use crate::campaign::mutants::filter::Filter;
use crate::campaign::mutants::generate::Selection;
use crate::campaign::results::Status;
use crate::campaign::{Events, Project};
use crate::config::MutationEngine;
use crate::error::bad_input;
use crate::llm::partial_json;
use crate::mutant::{Mutant, MutantId, Origin};
use crate::tools::text::{counted, first_few};

const DEFAULT_CATEGORY: &str = "FAULT_INJECTION";
pub const CATEGORIES: [&str; 4] = ["FSM_CORRUPTION_MULTILINE", "PIPELINE_HAZARD", "TIMING_VIOLATION", DEFAULT_CATEGORY];
const DEFAULT_COUNT: usize = 20;
const MAX_MUTANTS_PER_PROMPT: usize = 20;
/// If a model gives too few good mutants, it is asked this many more times.
const EXTRA_ROUNDS: usize = 2;

#[derive(Debug, Clone, Default)]
pub struct MutantsRequest {
    pub count: Option<usize>,
    pub seed: u64,
    pub filter: Filter,
    /// Whether to ask for bugs near the survivors.
    pub aim: bool,
    /// Limits the request to the block around this line of this file.
    pub block: Option<(String, u32)>,
    /// What the user wants, in their own words.
    pub wish: Option<String>,
}

impl MutantsRequest {
    fn is_targeted(&self) -> bool {
        self.aim || self.block.is_some()
    }
}

/// Divides a `selection` into what the operators are to make, and what a model is to be asked for.
/// Under `both`, each gets half of a count, and its own types.
pub fn split_between_engines(
    selection: Selection,
    project: &Project,
    engine: MutationEngine,
) -> (Option<Selection>, Option<MutantsRequest>) {
    let request = |Selection { count, seed, filter, .. }| MutantsRequest { count, seed, filter, ..Default::default() };
    match engine {
        MutationEngine::Operators => (Some(selection), None),
        MutationEngine::Llm => (None, Some(request(selection))),
        MutationEngine::Both => {
            let Selection { count, seed, filter, operator_set } = selection;
            let is_category = |kind: &String| CATEGORIES.iter().any(|category| category.eq_ignore_ascii_case(kind));
            let (model_types, operator_types) = filter.types.iter().cloned().partition(is_category);
            let total = count.or(project.config.num_mutations);
            let half = |count: Option<usize>, types: Vec<String>| {
                let is_wanted = count != Some(0) && types.is_empty() == filter.types.is_empty();
                is_wanted.then(|| Selection { count, seed, operator_set, filter: Filter { types, ..filter.clone() } })
            };
            let for_operators = half(total.map(|total| total / 2), operator_types);
            (for_operators, half(total.map(|total| total.div_ceil(2)), model_types).map(request))
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct RequestSummary {
    pub wanted: usize,
    pub accepted: Vec<MutantId>,
    /// How many offers were refused, by cause.
    pub refused: BTreeMap<&'static str, usize>,
    /// Each of these quotes an offer that was refused, and says why.
    pub refusals: Vec<String>,
}

impl RequestSummary {
    /// Returns the first few refusals, each after a newline.
    pub fn refusal_lines(&self) -> String {
        let lines: IndexSet<_> = self.refusals.iter().map(|refusal| format!("\n- {refusal}")).collect();
        first_few(lines.into_iter(), 6, "")
    }
}

impl std::fmt::Display for RequestSummary {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "the model gave {} of the {} asked for", self.accepted.len(), counted(self.wanted, "mutant"))?;
        let causes: Vec<_> = self.refused.iter().map(|(cause, count)| format!("{count} {cause}")).collect();
        let total: usize = self.refused.values().sum();
        if causes.is_empty() { Ok(()) } else { write!(out, "; {total} refused: {}", causes.join(", ")) }
    }
}

/// A request for mutants that is ready to be sent.
pub struct MutantsPlan {
    request: MutantsRequest,
    status: Status,
    categories: Vec<&'static str>,
    batches: Vec<Batch>,
    /// Every file of which some part would be sent.
    pub files: Vec<String>,
}

impl MutantsPlan {
    pub fn new(project: &Project, request: MutantsRequest) -> Result<Self> {
        let status = Status::read(project)?;
        let is_named = |category: &&str| request.filter.types.iter().any(|kind| kind.eq_ignore_ascii_case(category));
        let categories: Vec<_> =
            CATEGORIES.into_iter().filter(|category| request.filter.types.is_empty() || is_named(category)).collect();
        if categories.is_empty() {
            return Err(bad_input!("--type names none of the model's types, which are {}", CATEGORIES.join(", ")));
        }
        let survivors: Vec<_> =
            status.entries.iter().filter(|entry| entry.is_missed()).map(|entry| Arc::clone(&entry.mutant)).collect();
        if request.aim && survivors.is_empty() {
            return Err(bad_input!("there is no survivor to aim at; `bitmoth run` finds them"));
        }
        let count = request.count.or(project.config.num_mutations).unwrap_or(DEFAULT_COUNT);
        let batches = batch::batches(project, &request, &survivors, count)?;
        let files: IndexSet<_> = batches.iter().flat_map(Batch::files).collect();
        let files = files.into_iter().map(str::to_owned).collect();
        Ok(Self { request, status, categories, batches, files })
    }

    /// Asks for the mutants, and stores them after each answer, so that a failure loses none.
    pub async fn run(&self, project: &Project, events: &Events) -> Result<RequestSummary> {
        let mut conversation = Conversation::new(project, &self.files, events)?;
        let mut summary =
            RequestSummary { wanted: self.batches.iter().map(|batch| batch.count).sum(), ..RequestSummary::default() };
        let result = self.ask_all(project, &mut conversation, &mut summary, events).await;
        conversation.finish().await;
        match result {
            Err(error) if !summary.accepted.is_empty() => {
                let kept = counted(summary.accepted.len(), "mutant");
                Err(error.context(format!("{kept} kept, and running this again asks only for the rest")))
            }
            Err(error) => Err(error),
            Ok(()) if summary.accepted.is_empty() => {
                bail!("{summary}; try another --seed, or a stronger `llm.model`{}", summary.refusal_lines())
            }
            Ok(()) => Ok(summary),
        }
    }

    async fn ask_all(
        &self,
        project: &Project,
        conversation: &mut Conversation<'_>,
        summary: &mut RequestSummary,
        events: &Events,
    ) -> Result<()> {
        // A plain request gets the same answers each time, from the cache. A targeted one wants only new mutants.
        let wants_new = self.request.is_targeted();
        let mut checker = OfferChecker::new(project, self.status.entries.iter().map(|entry| &entry.mutant), wants_new);
        for batch in &self.batches {
            let (mut made, mut refusals) = (Vec::<Mutant>::new(), Vec::new());
            for number in 0..batch.count.div_ceil(MAX_MUTANTS_PER_PROMPT) + EXTRA_ROUNDS {
                let (count, before) = ((batch.count - made.len()).min(MAX_MUTANTS_PER_PROMPT), made.len());
                if count == 0 {
                    break;
                }
                let known = self.status.mutants().filter(|mutant| wants_new && mutant.origin == Origin::Model);
                let existing = known.filter(|mutant| batch.contains_mutant(mutant)).chain(&made).collect();
                let round = Round { count, number, categories: &self.categories, existing, refusals: &refusals };
                let answer = conversation.ask(&prompt::question(project, &self.request, batch, &round)).await?;
                let offers = partial_json::items(&answer.text);
                let problem = answer.interruption.or(offers.is_empty().then(|| "it holds no mutant".to_owned()));
                if let Some(cause) = problem {
                    events.note(format!("an answer is incomplete: {cause}")).await;
                }
                refusals.clear();
                for offer in offers {
                    if made.len() == batch.count {
                        break;
                    }
                    match block_in_place(|| checker.check(batch, &offer))? {
                        Ok(mutant) => made.push(mutant),
                        Err(refusal) => {
                            *summary.refused.entry(refusal.cause).or_default() += 1;
                            summary.refusals.push(refusal.detail.clone());
                            refusals.push(refusal.detail);
                        }
                    }
                }
                block_in_place(|| add::add_mutants(project, &made[before..]))?;
                summary.accepted.extend(made[before..].iter().map(|mutant| mutant.id));
            }
        }
        Ok(())
    }
}
