//! Replays a sample of the stored verdicts the plain way, to show that none of bitmoth's shortcuts has changed one.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::task::block_in_place;

use crate::campaign::baseline::Baseline;
use crate::campaign::baseline::check_assumptions;
use crate::campaign::exec::{Attempt, Executor, JobContext, RunRequest, SandboxState, Slot, StepRecord};
use crate::campaign::results::{MutantStatus, Status, history, sources_of, stale};
use crate::campaign::{Activity, Event, Phase, Project};
use crate::error::bad_input;
use crate::mutant::{
    AuditResult, Doubt, ErrorCause, FullJudgement, InputsId, InvalidCause, Judgement, Mutant, Outcome, StepOutcome,
    Strategy, Verdict,
};
use crate::pool::Priority;
use crate::store::logs::{self, LogOwner, Logs};
use crate::tools::text::{self, counted};

pub const DEFAULT_COUNT: usize = 50;
/// This much of the end of each log is shown with a disagreement.
const LOG_LINES: usize = 20;
/// The stored log of a verdict that an audit has replaced is kept in this file of the mutant's folder.
const EARLIER_LOG: &str = "before-audit.log";

pub struct AuditJob {
    pub context: JobContext,
    pub count: usize,
    pub seed: u64,
}

#[derive(Debug)]
pub struct AuditReport {
    pub replayed: usize,
    pub disagreements: Vec<Disagreement>,
    /// Each of these says why a mutant's replay failed through the machine's fault, which leaves its verdict as it is.
    pub errors: Vec<String>,
}

#[derive(Debug)]
pub struct Disagreement {
    pub mutant: Arc<Mutant>,
    stored: Arc<Judgement>,
    stored_log: String,
    /// This is stored now.
    plain: Judgement,
    plain_log: String,
    log_folder: PathBuf,
}

/// What came of one mutant's replays.
enum Replay {
    Agreed,
    Disagreed(Box<FullJudgement>, Logs),
    Failed(String),
}

/// Both ways of being caught count alike: a shortcut may stop a hang just before the test's own watchdog would.
fn agree(one: Verdict, other: Verdict) -> bool {
    one == other || one.is_caught() && other.is_caught()
}

/// Takes turns among the verdicts and the strategies, so that a rare kind is tried as surely as a common one.
fn draw(status: &Status, count: usize, seed: u64) -> Vec<&MutantStatus> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for (entry, judgement) in status.entries.iter().filter_map(|entry| Some((entry, entry.judgement()?))) {
        // Only a probe could tell that such a mutant was never built.
        let needs_probe =
            judgement.deciding.iter().any(|step| step.outcome == Outcome::Invalid(InvalidCause::NeverSimulated));
        if !judgement.verdict().is_open() && entry.mutant.problem().is_none() && !needs_probe {
            kinds.entry((judgement.verdict(), judgement.strategy as u8)).or_default().push(entry);
        }
    }
    kinds.values_mut().for_each(|entries| entries.sort_by_key(|entry| entry.mutant.id.rank(seed)));
    let mut drawn: Vec<_> = kinds.values().flat_map(|entries| entries.iter().copied().enumerate()).collect();
    drawn.sort_by_key(|(turn, _)| *turn);
    drawn.into_iter().take(count).map(|(_, entry)| entry).collect()
}

/// Returns `project` with the seeds that the verdicts in `status` were had with. Fails if anything else differs here.
async fn as_it_was(project: &Project, status: &Status) -> Result<Project> {
    let (used, mut machine) = (status.inputs_in_use(), stale::Machine::default());
    let project = Project { stored_seeds: used.first().map(|inputs| inputs.seeds.0.clone()), ..project.clone() };
    for inputs in used {
        if let Some(change) = machine.changed_condition(&project, inputs).await {
            let remedy = "undo that, or judge the mutants again with `bitmoth run`";
            return Err(bad_input!("{change}, so a replay would not be of the same tests; {remedy}"));
        }
    }
    Ok(project)
}

impl AuditJob {
    pub async fn run(self) -> Result<AuditReport> {
        let Self { context, count, seed } = self;
        let status = block_in_place(|| Status::read(&context.project))?;
        let drawn = draw(&status, count, seed);
        if drawn.is_empty() {
            return Err(bad_input!("there is no current verdict to audit; `bitmoth run` gives them"));
        }
        let project = Arc::new(as_it_was(&context.project, &status).await?);
        let (sources, database) =
            (sources_of(drawn.iter().map(|entry| &*entry.mutant)), project.database(&mut Vec::new())?);
        context.events.send(Event::Remaining(drawn.len())).await;
        // Verdicts may be replaced, so no run may go on meanwhile.
        let executor = block_in_place(|| {
            Executor::open(JobContext { project: Arc::clone(&project), ..context }, "run", &sources)
        })?;
        let baseline = Baseline::measure(&executor, &sources).await?;
        executor.events.send(Event::Phase(Phase::Auditing)).await;
        let replays = try_join_all(drawn.iter().map(|entry| replay(&executor, &baseline, &status, entry))).await?;
        if replays.iter().any(|replay| matches!(replay, Replay::Disagreed(..))) {
            baseline.recheck(&executor, &executor.pool.lease(Priority::Queued).await, 0..baseline.tests.len()).await?;
        }

        let mut report = AuditReport { replayed: 0, disagreements: Vec::new(), errors: Vec::new() };
        let (mut agreed, mut replaced) = (Vec::new(), Vec::new());
        for ((entry, stored), replay) in
            drawn.iter().filter_map(|entry| Some((entry, entry.last.as_ref()?))).zip(replays)
        {
            let (id, results) = (entry.mutant.id, &project.results.path);
            match replay {
                Replay::Failed(reason) => report.errors.push(format!("{}  {id}  {reason}", entry.mutant.location())),
                Replay::Agreed => {
                    agreed.push((
                        id,
                        Judgement { audit: stored.audit.or(Some(AuditResult::Agreed)), ..(**stored).clone() },
                    ));
                }
                Replay::Disagreed(plain, mut logs) => {
                    let earlier = logs::read(results, LogOwner::Mutant(id)).unwrap_or_default().joined();
                    let (stored_log, plain_log) = (text::plain(&earlier), text::plain(&logs.joined()));
                    logs.files.push((EARLIER_LOG.into(), earlier));
                    logs::write(results, LogOwner::Mutant(id), &logs)?;
                    replaced.push((id, (*plain).clone()));
                    let (mutant, stored) = (Arc::clone(&entry.mutant), Arc::clone(stored));
                    let log_folder = logs::folder(results, LogOwner::Mutant(id));
                    report.disagreements.push(Disagreement {
                        mutant,
                        stored,
                        stored_log,
                        plain: plain.summary,
                        plain_log,
                        log_folder,
                    });
                }
            }
        }
        block_in_place(|| {
            database.store_summaries(&agreed)?;
            database.store_judgements(&replaced).and_then(|()| history::record(&project, &database))
        })?;
        Ok(AuditReport { replayed: agreed.len() + replaced.len(), ..report })
    }
}

/// Returns the step that gives the verdict of `attempt`. Any test's kill counts for more than another's failed build.
fn deciding(attempt: &Attempt) -> Option<&StepRecord> {
    attempt.steps.iter().find(|run| run.outcome.verdict().is_caught()).or(attempt.failure())
}

fn verdict_of(attempt: &Attempt) -> Verdict {
    deciding(attempt).map_or(Verdict::Survived, |run| run.outcome.verdict())
}

/// Returns the outcomes of a replay, under the inputs that the `stored` verdict had.
fn outcomes(attempt: &Attempt, baseline: &Baseline, status: &Status, stored: &Judgement) -> Vec<StepOutcome> {
    let id_of = |number: usize| status.regression.versions.get(number)?.first().copied();
    let of_test = |run: &StepRecord| {
        let (number, last) = (baseline.number_at(run.position)?, deciding(attempt).map(|run| run.position));
        let mut outcome = baseline.tests[number].outcome(run, id_of(number)?);
        // Without its hook, a runner may not have said which cases failed.
        outcome.record.iter_mut().for_each(|record| {
            record.cases.is_partial = last == Some(run.position) && baseline.tests[number].facts.cases.len() > 1
        });
        Some(outcome)
    };
    let builds_pass = attempt.failure().is_none_or(|run| !run.step.is_build());
    let each: Option<Vec<_>> = attempt.steps.iter().filter(|run| !run.step.is_build()).map(of_test).collect();
    each.filter(|_| builds_pass && !stored.row.is_empty()).unwrap_or_else(|| {
        let any = stored.deciding.as_ref().map(|step| step.inputs).or(id_of(0)).unwrap_or(InputsId(0));
        let (outcome, test) =
            deciding(attempt).map_or((Outcome::Passed, None), |run| (run.outcome.clone(), run.step.name.clone()));
        vec![StepOutcome { test, ..StepOutcome::of_whole_mutant(outcome, any) }]
    })
}

/// Replays one verdict, and once more if the replay disagrees.
async fn replay(executor: &Executor, baseline: &Baseline, status: &Status, entry: &MutantStatus) -> Result<Replay> {
    let (mutant, Some(stored)) = (&entry.mutant, entry.judgement()) else { return Ok(Replay::Agreed) };
    let (lease, activity) = (executor.pool.lease(Priority::Queued).await, Activity::Mutant(mutant.id));
    let (files, started) = ([(mutant.source.path().to_owned(), mutant.apply())], Instant::now());
    let plainly = async |exhaustive| -> Result<Attempt> {
        let mut workspace = executor.workspaces.get(&lease, Slot::Plain).await?;
        let request = RunRequest::new(activity, SandboxState::Fresh(&files), &baseline.expected);
        let work = executor.run(&mut workspace, RunRequest { is_plain: true, exhaustive, ..request });
        let mut attempt = executor.events.announced(&lease, activity, work).await?;
        for run in &mut attempt.steps {
            run.use_original_lines(mutant);
            check_assumptions(executor, &baseline.benches, Some(mutant), run).await?;
        }
        Ok(attempt)
    };
    let mut first = plainly(false).await?;
    let exhaustive = first.verdict() == Verdict::Invalid && baseline.tests.len() > 1;
    if exhaustive {
        first = plainly(true).await?;
    }
    let (verdict, millis) = (verdict_of(&first), started.elapsed().as_millis() as u64);
    // A solver that is slower this time says nothing against a counterexample.
    let unfinished = first.steps.iter().find(|run| {
        first.has_passed() && matches!(run.outcome, Outcome::Inconclusive(Doubt::OutOfTime | Doubt::OutOfSpace))
    });
    let replay = match deciding(&first).filter(|_| verdict == Verdict::Error).or(unfinished) {
        _ if agree(verdict, stored.verdict()) => Replay::Agreed,
        Some(failure) => Replay::Failed(failure.reason()),
        _ => {
            let (second, outcomes) =
                (verdict_of(&plainly(exhaustive).await?), outcomes(&first, baseline, status, stored));
            let mut plain = FullJudgement::new(outcomes, stored.patch, Strategy::Rebuild, stored.seed, millis);
            plain.summary.audit = Some(AuditResult::Disagreed);
            first.steps.iter().for_each(|run| run.add_programs_to(&mut plain.summary.programs));
            if !agree(verdict, second) {
                plain.overrule(Outcome::Error(ErrorCause::ReplaysDisagree(verdict, second)));
            } else if first.has_passed() {
                baseline.printed.remark_on(&mut plain.summary, &first.logs, &executor.project.config.patterns);
            }
            Replay::Disagreed(Box::new(plain), first.logs)
        }
    };
    executor.events.send(Event::Audited).await;
    Ok(replay)
}

impl AuditReport {
    pub fn summary(&self) -> String {
        let result = match self.disagreements.len() {
            0 => "all agree".to_owned(),
            count => format!("{count} disagreed, and the replays' verdicts are stored now"),
        };
        let failed =
            Some(self.errors.len()).filter(|&count| count > 0).map(|count| format!("; {count} could not be replayed"));
        format!("{} replayed the plain way: {result}{}", counted(self.replayed, "verdict"), failed.unwrap_or_default())
    }
}

impl fmt::Display for AuditReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Disagreement { mutant, stored, stored_log, plain, plain_log, log_folder } in &self.disagreements {
            writeln!(out, "{}  {}  {}", mutant.location(), mutant.id, mutant.summary())?;
            for (label, judgement, log) in [("Stored", &**stored, stored_log), ("Replayed", plain, plain_log)] {
                let tail = text::tail(log, LOG_LINES).replace('\n', "\n    | ");
                writeln!(out, "  {label}: {}: {}\n    | {tail}", judgement.verdict(), judgement.reason())?;
            }
            writeln!(out, "  Both logs are whole in {}\n", log_folder.display())?;
        }
        self.errors.iter().try_for_each(|error| writeln!(out, "Not replayed: {error}"))?;
        writeln!(out, "{}", self.summary())
    }
}
