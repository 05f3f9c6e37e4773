//! Asks a model for a change to the testbench, tries it in a sandbox, and sends a failed try back with its log.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::json;
use tokio::task::block_in_place;

use super::conversation::{Conversation, fenced};
use super::python_safety;
use crate::campaign::baseline::FirstRun;
use crate::campaign::exec::{
    Attempt, Executor, Expectation, JobContext, Replacement, RunRequest, SandboxState, Slot, Slowdown, Workspace,
    limits,
};
use crate::campaign::inputs::watched_files;
use crate::campaign::mutants::snippet;
use crate::campaign::results::MutantStatus;
use crate::campaign::review::suggestion::Suggestion;
use crate::campaign::{Activity, Project};
use crate::error::bad_input;
use crate::llm::object_schema;
use crate::llm::{Prompt, partial_json};
use crate::mutant::{Mutant, Patch, Source, Span, Verdict};
use crate::pool::Priority;
use crate::tools::text::{self, excerpt};
use crate::verilog::sanitise::{CodeRole, forbidden_addition};
use crate::verilog::{self, has_extension};

const MAX_TRIES: usize = 3;
const MAX_TESTBENCHES: usize = 8;
/// A question quotes up to this much of the design, and as much again of the testbenches.
const MAX_QUOTED_BYTES: usize = 192 << 10;

/// A request for a test that is ready to be sent.
pub struct TestPlan {
    mutant: Arc<Mutant>,
    /// Why the mutant survives, if that is known.
    diagnosis: Option<String>,
    /// The design's files, starting with the mutant's.
    design: Vec<Arc<Source>>,
    testbenches: Vec<Arc<Source>>,
    seed: u64,
}

/// Reads the first of the files, and as many more as fit in a question.
fn read_within_limit(project: &Project, names: impl Iterator<Item = String>) -> Result<Vec<Arc<Source>>> {
    let (mut sources, mut size) = (Vec::new(), 0);
    for name in names.collect::<indexmap::IndexSet<_>>() {
        let source = project.source(&name)?;
        if sources.is_empty() || size + source.bytes().len() <= MAX_QUOTED_BYTES {
            size += source.bytes().len();
            sources.push(source);
        }
    }
    Ok(sources)
}

impl TestPlan {
    pub fn new(project: &Project, entry: &MutantStatus, seed: u64) -> Result<Self> {
        let (config, mutant) = (&project.config, Arc::clone(&entry.mutant));
        let found = if config.testbenches.is_empty() {
            project.testbenches_among(watched_files(project)?.iter())
        } else {
            Vec::new()
        };
        let names = config.testbenches.iter().cloned().chain(found.iter().filter_map(|path| config.name_of(path)));
        let names = names.filter(|name| verilog::is_source(name) || has_extension(name.as_ref(), &["py"]));
        let testbenches = read_within_limit(project, names.take(MAX_TESTBENCHES))?;
        if testbenches.is_empty() {
            return Err(bad_input!(
                "a model's test is tried only in Verilog or cocotb, and no such testbench is known; name it in `testbench_files`"
            ));
        }
        let names = [mutant.source.path().to_owned()].into_iter().chain(config.targets.iter().cloned());
        let design = read_within_limit(project, names)?;
        let diagnosis = entry.diagnosis().map(|diagnosis| diagnosis.explanation.clone());
        Ok(Self { mutant, diagnosis, design, testbenches, seed })
    }

    /// Lists everything that would be sent.
    pub fn files(&self) -> Vec<String> {
        let names = self.design.iter().chain(&self.testbenches).map(|source| source.path().to_owned());
        names.chain(["and the logs of its tries".to_owned()]).collect()
    }

    fn question(&self, project: &Project) -> Prompt {
        let quoted = |sources: &[Arc<Source>]| {
            sources.iter().map(|source| fenced(source.path(), &source.decode(source.bytes()))).collect::<String>()
        };
        let bug = fenced(&self.mutant.description, &self.mutant.source.decode(&self.mutant.unified_diff()));
        let notes = self.diagnosis.iter().chain(&project.config.additional_requirements);
        let notes: String = notes.flat_map(|note| [note, "\n"]).collect();
        let (design, tests, seed) = (quoted(&self.design), quoted(&self.testbenches), self.seed);
        let text = format!(
            "# The correct design\n\n{design}# The testbench\n\n{tests}# The bug\n\n{bug}{notes}This is draw {seed}."
        );
        let string = json!({"type": "string"});
        let schema = object_schema(json!({
            "explanation": string,
            "file": {"type": "string", "enum": self.testbenches.iter().map(|source| source.path()).collect::<Vec<_>>()},
            "edits": {"type": "array", "minItems": 1, "items": object_schema(json!({"original_code": string, "new_code": string}))},
        }));
        Prompt { system: include_str!("../../../assets/prompts/suggest.md"), turns: vec![text], schema }
    }

    /// Returns the change that `answer` makes, or what to tell the model. A change that is refused here never runs.
    fn parse_answer(&self, answer: &str) -> Result<Suggestion, String> {
        let answer = partial_json::object(answer).ok_or("the answer is not a whole JSON object")?;
        let is_implied = self.testbenches.len() == 1 && answer["file"].is_null();
        let named = self.testbenches.iter().find(|source| answer["file"] == source.path() || is_implied);
        let source = named.ok_or("`file` names none of the testbenches")?;
        let mut edits = Vec::new();
        for edit in answer["edits"].as_array().into_iter().flatten() {
            let code = edit["original_code"].as_str().zip(edit["new_code"].as_str());
            let (original, new) = code.ok_or("an edit lacks `original_code` or `new_code`")?;
            let places = snippet::find_ignoring_space(source, Span::new(0, source.bytes().len()), original);
            let [span] = places[..] else {
                return Err(format!("`{}` stands {} times in {}", excerpt(original), places.len(), source.path()));
            };
            edits.extend_from_slice(snippet::patch(source, vec![span], &snippet::reindent(source, span, new))?.edits());
        }
        edits.sort_by_key(|edit| edit.span);
        if edits.is_empty() {
            return Err("the answer has no edit".to_owned());
        }
        let patch = Patch::new(edits, source.bytes().len()).ok_or("two edits overlap")?;
        let changed = patch.apply(source.bytes());
        let (before, after) = (source.decode(source.bytes()), source.decode(&changed));
        let added = if verilog::is_source(source.path()) {
            forbidden_addition(&before, &after, CodeRole::Testbench)
        } else {
            let design: String = self.design.iter().map(|source| source.decode(source.bytes())).collect();
            python_safety::forbidden_addition(&before, &after, &design)
        };
        if let Some(added) = added {
            return Err(format!(
                "it was not run, since it adds {added}; only plain test code is run, which cannot start a command or use a file"
            ));
        }
        let explanation = excerpt(&text::plain(answer["explanation"].as_str().unwrap_or_default().as_bytes()));
        let (mutant, source) = (self.mutant.id, Arc::clone(source));
        Ok(Suggestion { mutant, source, patch, explanation, evidence: String::new() })
    }

    pub async fn run(&self, context: JobContext) -> Result<Suggestion> {
        let executor = block_in_place(|| Executor::open(context, "suggest", &[Arc::clone(&self.mutant.source)]))?;
        let mut conversation = Conversation::new(&executor.project, &self.files(), &executor.events)?;
        let result = self.ask_with_retries(&executor, &mut conversation).await;
        conversation.finish().await;
        result
    }

    async fn ask_with_retries(&self, executor: &Executor, conversation: &mut Conversation<'_>) -> Result<Suggestion> {
        let baseline = FirstRun::make(executor, &executor.pool.lease(Priority::Urgent).await).await?.attempt;
        let (mut question, mut last_problem) = (self.question(&executor.project), String::new());
        for tried in 1..=MAX_TRIES {
            let answer = conversation.ask(&question).await?;
            let result = match (self.parse_answer(&answer.text), answer.interruption) {
                (Ok(suggestion), _) => self.try_suggestion(executor, &baseline, suggestion).await?,
                (Err(problem), interruption) => {
                    Err(interruption.map_or(problem, |cause| format!("the answer is incomplete: {cause}")))
                }
            };
            let problem = match result {
                Ok(suggestion) => return Ok(suggestion),
                Err(problem) => problem,
            };
            last_problem = problem.lines().next().unwrap_or_default().to_owned();
            executor.events.note(format!("try {tried} of {MAX_TRIES} failed: {last_problem}")).await;
            let reply = Some(answer.text).filter(|text| !text.trim().is_empty()).unwrap_or("{}".to_owned());
            let request = "Give the whole change again, as edits to the testbench as it first was.";
            question.turns.extend([reply, format!("That did not work: {problem}\n\n{request}")]);
        }
        bail!(
            "none of the model's {MAX_TRIES} tries catches {}; the last: {last_problem}\nAnother --seed asks anew, but the mutant may be one that no test can catch.",
            self.mutant.id
        )
    }

    /// Checks that `suggestion` passes the correct design and catches the mutant. The inner error is sent to the model.
    async fn try_suggestion(
        &self,
        executor: &Executor,
        baseline: &Attempt,
        suggestion: Suggestion,
    ) -> Result<Result<Suggestion, String>> {
        let lease = executor.pool.lease(Priority::Urgent).await;
        let mut workspace = executor.workspaces.get(&lease, Slot::Plain).await?;
        let test = (suggestion.source.path().to_owned(), suggestion.patch.apply(suggestion.source.bytes()));
        let mutant = (self.mutant.source.path().to_owned(), self.mutant.apply());
        if test.0 == mutant.0 {
            return Ok(Err("the file with the bug cannot be changed".to_owned()));
        }
        let problem = |what: &str, attempt: &Attempt| {
            let reason = attempt.failure().map(|step| format!(": {}", step.reason())).unwrap_or_default();
            let log = attempt.log();
            let tail = text::tail(&log, 40);
            let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(8000))..];
            Ok(Err(format!("{what}{reason}\n\n{}", fenced("The log ends with", tail))))
        };
        // The changed test may print more and take longer, but has to show every sign of a pass that the old one does.
        let before = limits::relaxed(&expectations(executor, baseline), Slowdown::ChangedTestbench);
        let first = run(executor, &mut workspace, std::slice::from_ref(&test), &before).await?;
        if !first.has_passed() {
            return problem("it does not pass the correct design", &first);
        }
        let now = expectations(executor, &first);
        let again = run(executor, &mut workspace, std::slice::from_ref(&test), &now).await?;
        if !again.has_passed() {
            return problem("it passes the correct design only sometimes", &again);
        }
        let buggy = run(executor, &mut workspace, &[test, mutant], &now).await?;
        match buggy.failure() {
            Some(step) if step.outcome.verdict().is_caught() => {
                Ok(Ok(Suggestion { evidence: step.reason(), ..suggestion }))
            }
            Some(_) => problem("it cannot be run on the buggy design", &buggy),
            None => problem("it passes the buggy design too", &buggy),
        }
    }
}

/// Returns what later runs have to show, going by one that `passed`.
fn expectations(executor: &Executor, passed: &Attempt) -> Vec<Expectation> {
    let limits = |run| limits::measured(&executor.project.config, &[run]);
    let steps = passed.steps.iter();
    steps.map(|run| Expectation { baseline: run.clone(), limits: limits(run), edge_limit: None }).collect()
}

async fn run(
    executor: &Executor,
    workspace: &mut Workspace,
    changes: &[Replacement],
    expected: &[Expectation],
) -> Result<Attempt> {
    let attempt =
        executor.run(workspace, RunRequest::new(Activity::Check, SandboxState::Fresh(changes), expected)).await?;
    match attempt.failure() {
        Some(step) if step.outcome.verdict() == Verdict::Error => bail!("{}", step.reason()),
        _ => Ok(attempt),
    }
}
