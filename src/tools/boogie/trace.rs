//! Parses what Boogie prints under `/trace`. Boogie nearly always exits with 0, so a result counts only when the
//! procedures, the messages and the summary all agree.
//!
//! Boogie's `/xml` is no alternative. Its procedures write to that file without a lock, which crashes Boogie.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::errors::{self, ErrorList};
use super::{BoogieInput, BoogieOutput, Verifier};
use crate::boogie::Body;
use crate::tools::text::{excerpt, tail};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoogieOutcome {
    Verified,
    Failed,
    /// The prover ran out of time, resources or memory.
    OutOfTime,
}

impl std::fmt::Display for BoogieOutcome {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(["verified", "failed", "out of time"][*self as usize])
    }
}

/// The result of verifying one procedure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProcedureResult {
    /// A second body of `P` is `P (2)`.
    pub procedure: String,
    pub outcome: BoogieOutcome,
    pub seconds: f64,
    /// Boogie 2 reports no resource count.
    pub resources: Option<u64>,
    pub time_limit: Option<u64>,
    pub resource_limit: Option<u64>,
    /// Only a procedure that has failed has errors, and not if the first release stored its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub errors: Option<ErrorList>,
}

/// Why a run says nothing about the proofs.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BoogieError {
    /// The program does not parse, resolve or type-check.
    #[error("{0}")]
    Rejected(String),
    /// Boogie or its prover is missing, or has crashed.
    #[error("{0}")]
    Broken(String),
}

#[derive(Debug, Clone, Copy)]
pub enum BoogieExit {
    Exited(i32),
    /// We stopped Boogie after a silence of this length, during which the prover was busy.
    Overran(Duration),
    /// We stopped Boogie after a silence of this length, during which its processes were idle.
    Stalled(Duration),
    Stopped,
}

/// Boogie 2.4 sets an option that z3 has dropped, and z3 answers with a list of all that it knows.
pub fn without_noise(output: &str) -> String {
    static NOISE: LazyLock<Regex> = crate::pattern!(
        r"(?m)^(?:Prover error: .*unknown parameter 'model_compress'|Legal parameters are:|  [a-z_0-9.]+ \((?:bool|unsigned int|double|string|symbol)\).*)\n"
    );
    NOISE.replace_all(output, "").into_owned()
}

static CRASH: LazyLock<Regex> = crate::pattern!(
    r"(?m)^(?:Advisory: .* SKIPPED (?:due to I/O exception|because of internal error: .*(?:Write fault|[Pp]ipe|died)).*|Prover error: .*(?:died|Segmentation fault).*|.*FATAL UNHANDLED EXCEPTION.*|Unhandled [Ee]xception.*|Fatal Error: .*|Cannot find (?:specified )?prover.*)"
);

pub fn reports_crash(output: &str) -> bool {
    CRASH.is_match(output)
}

/// Splits the output of one process, and returns the results for each of the `inputs`.
pub fn read(verifier: &Verifier, inputs: &[BoogieInput], output: &str, ending: BoogieExit) -> Vec<BoogieOutput> {
    // A summary names no file, but each part of the output opens with one.
    let start_of = |input: &BoogieInput| match inputs.len() {
        1 => Some(0),
        _ => output.find(&format!("Parsing {}\n", input.files[0].0)),
    };
    let starts: Vec<_> = inputs.iter().map(start_of).collect();
    let read_one = |(number, input): (usize, &BoogieInput)| {
        let end = starts[number + 1..].iter().flatten().next().copied().unwrap_or(output.len());
        let log = starts[number].and_then(|start| output.get(start..end)).unwrap_or_default();
        // In a batch, a program that was cut short gets a process of its own.
        let ending = if inputs.len() == 1 { ending } else { BoogieExit::Exited(0) };
        let mut bodies = HashMap::<_, Vec<_>>::new();
        for body in &input.bodies {
            for name in &body.names {
                bodies.entry(name.as_str()).or_default().extend(body.is_checked.then_some(body));
            }
        }
        let reader = TraceReader { verifier, input, bodies };
        let was_stopped = matches!(ending, BoogieExit::Overran(_));
        BoogieOutput { proofs: reader.proofs(log, ending), was_stopped, log: log.to_owned() }
    };
    inputs.iter().enumerate().map(read_one).collect()
}

struct TraceReader<'r> {
    verifier: &'r Verifier,
    input: &'r BoogieInput,
    /// Each checked body is listed under every one of its names.
    bodies: HashMap<&'r str, Vec<&'r Body>>,
}

/// One procedure's part of the output.
#[derive(Default)]
struct TraceEntry<'l> {
    name: &'l str,
    word: Option<&'l str>,
    seconds: f64,
    resources: Option<u64>,
    obligations: Option<u64>,
    /// If Boogie split the proof, this is what the prover answered for each part.
    split_answers: Vec<&'l str>,
    /// The errors that the prover reported while it worked on this procedure.
    prover_errors: Vec<&'l str>,
    /// Boogie went on to say in these lines what it could not prove.
    messages: Vec<&'l str>,
}

fn entries(log: &str) -> Vec<TraceEntry<'_>> {
    static RESULT: LazyLock<Regex> = crate::pattern!(
        r"^ *\[([0-9.,E+-]+) s, (?:solver resource count: (\d+), )?(?:(\d+) proof obligations?)?\] +([a-z ]+)$"
    );
    let (mut entries, mut prover_errors) = (Vec::<TraceEntry<'_>>::new(), Vec::new());
    for line in log.lines().map(str::trim_end) {
        let name = line.strip_prefix("Verifying ").and_then(|rest| rest.strip_suffix(" ..."));
        match (name, RESULT.captures(line), entries.last_mut()) {
            (Some(name), ..) => entries.push(TraceEntry { name, ..TraceEntry::default() }),
            (_, Some(found), Some(entry)) if entry.word.is_none() => {
                entry.seconds = found[1].replace(',', ".").parse().unwrap_or(0.0);
                entry.resources = found.get(2).and_then(|count| count.as_str().parse().ok());
                entry.obligations = found.get(3).and_then(|count| count.as_str().parse().ok());
                entry.word = found.get(4).map(|word| word.as_str());
                entry.prover_errors = std::mem::take(&mut prover_errors);
            }
            (.., Some(entry)) if line.trim_start().starts_with("--> split #") => {
                entry.split_answers.extend(line.rsplit(' ').next());
            }
            _ if line.starts_with("Prover error") || line.starts_with("Advisory: ") => prover_errors.push(line),
            _ if line.is_empty() || line.starts_with("[TRACE]") || line.contains(" finished with ") => {}
            (.., Some(entry)) if entry.word.is_some() => entry.messages.push(line),
            _ => {}
        }
    }
    entries
}

impl TraceReader<'_> {
    fn proofs(&self, log: &str, ending: BoogieExit) -> Result<Vec<ProcedureResult>, BoogieError> {
        static REJECTED: LazyLock<Regex> =
            crate::pattern!(r"(?m)^\d+ (?:parse|name resolution|type checking) errors? detected.*");
        static SUMMARY: LazyLock<Regex> = crate::pattern!(r"(?m) finished with (?:(\d+) verified, )?(\d+) errors?");
        let broken = |cause: String| Err(BoogieError::Broken(cause));
        if let Some(crash) = CRASH.find(log) {
            return broken(format!("Boogie or its prover is missing or has crashed: {}", excerpt(crash.as_str())));
        }
        if let Some(count) = REJECTED.find(log) {
            let errors = log[..count.start()].lines().filter(|line| line.to_lowercase().contains("error")).take(5);
            return Err(BoogieError::Rejected(errors.chain([count.as_str()]).collect::<Vec<_>>().join("\n")));
        }
        let (mut entries, summary) = (entries(log), SUMMARY.captures(log));
        match (ending, &summary) {
            (BoogieExit::Overran(max_silence), None) => {
                // Boogie 2 names a procedure only once it is done, so the one that overran is the next in the text.
                if entries.last().is_none_or(|last| last.word.is_some()) {
                    let is_next =
                        |body: &&Body| !entries.iter().any(|done| body.names.iter().any(|name| name == done.name));
                    let next = self.input.bodies.iter().filter(|body| body.is_checked).find(is_next);
                    entries.extend(next.map(|body| TraceEntry { name: &body.names[0], ..TraceEntry::default() }));
                }
                let Some(last) = entries.last_mut().filter(|last| last.word.is_none()) else {
                    return broken(format!("Boogie did not end within {} s of its last proof", max_silence.as_secs()));
                };
                (last.word, last.seconds) = (Some("timed out"), max_silence.as_secs_f64());
            }
            (BoogieExit::Stalled(max_silence), None) => {
                let seconds = max_silence.as_secs();
                return broken(format!("Boogie was idle for {seconds} s, so its prover has probably died"));
            }
            // Some checks, such as that for a cycle of inlined functions, end the run without a count.
            (BoogieExit::Exited(0), None) if entries.is_empty() && log.contains("): Error: ") => {
                return Err(BoogieError::Rejected(tail(log, 1).to_owned()));
            }
            (BoogieExit::Exited(status), None) => {
                return broken(format!("Boogie ended with status {status} and no result: {}", excerpt(tail(log, 3))));
            }
            (_, None) => return broken(format!("Boogie gave no result: {}", excerpt(tail(log, 3)))),
            (_, Some(_)) => {}
        }

        let mut seen = HashMap::<_, usize>::new();
        let proof = |entry: &TraceEntry<'_>| {
            let earlier = *seen.entry(entry.name.to_owned()).and_modify(|count| *count += 1).or_default();
            self.proof(entry, earlier)
        };
        let proofs = entries.iter().map(proof).collect::<Result<Vec<_>, _>>()?;
        if let Some(summary) = summary {
            let number = |group| summary.get(group).and_then(|digits| digits.as_str().parse::<usize>().ok());
            let count = |outcome| proofs.iter().filter(|proof| proof.outcome == outcome).count();
            if number(1).is_some_and(|verified| verified != count(BoogieOutcome::Verified))
                || number(2) < Some(count(BoogieOutcome::Failed))
                || number(2) > Some(0) && count(BoogieOutcome::Verified) == proofs.len()
            {
                return broken(format!("Boogie's summary does not match its trace: {}", summary[0].trim()));
            }
        }
        Ok(merge_instances(proofs))
    }

    /// Returns the name under which a procedure is compared. Boogie 3 verifies each instance of a polymorphic procedure
    /// by itself, under a name with numbers that differ from one variant to the next.
    fn stable_name<'n>(&self, name: &'n str) -> Cow<'n, str> {
        static NUMBER: LazyLock<Regex> = crate::pattern!(r"_\d+");
        let shorter =
            |name: &&'n str| name.rsplit_once('_').filter(|(_, end)| end.parse::<u64>().is_ok()).map(|(rest, _)| rest);
        let mut stems = std::iter::successors(Some(name), shorter);
        stems.find(|stem| self.bodies.contains_key(stem)).map_or_else(|| NUMBER.replace_all(name, ""), Cow::Borrowed)
    }

    /// `earlier` is how many bodies of the same name came before.
    fn proof(&self, entry: &TraceEntry<'_>, earlier: usize) -> Result<ProcedureResult, BoogieError> {
        static LIMIT: LazyLock<Regex> = crate::pattern!(r"canceled|timeout|resource limit|out of memory");
        let TraceEntry { name, word, seconds, resources, .. } = *entry;
        let stable = self.stable_name(name);
        let bodies = self.bodies.get(&*stable).map_or(&[][..], Vec::as_slice);
        let (time_limit, resource_limit) = self.verifier.limits(bodies.get(earlier).or(bodies.first()).copied());
        let has_used_up = |limit: u64| resources.map(|used| used / self.verifier.resource_unit >= limit);
        // Boogie 3 reports an error where the prover gave up on a proof, or a part of one, that has a single assertion.
        let has_given_up = match entry.split_answers.as_slice() {
            [] => entry.obligations == Some(1) && resource_limit.and_then(has_used_up) == Some(true),
            answers => {
                !answers.contains(&"Invalid")
                    && answers.iter().any(|answer| matches!(*answer, "TimeOut" | "OutOfResource" | "OutOfMemory"))
            }
        };
        // With some provers Boogie takes "unknown, for lack of time" for a counterexample.
        let has_hit_a_limit = time_limit.is_some_and(|limit| seconds >= limit as f64)
            || has_given_up
            || entry.prover_errors.iter().any(|line| LIMIT.is_match(line));
        let outcome = match (word.unwrap_or("no result"), entry.prover_errors.first()) {
            ("verified", None) => BoogieOutcome::Verified,
            ("timed out" | "out of resource" | "out of memory", _) => BoogieOutcome::OutOfTime,
            ("error" | "errors" | "inconclusive", _) if has_hit_a_limit => BoogieOutcome::OutOfTime,
            ("error" | "errors", None) if !entry.messages.is_empty() => BoogieOutcome::Failed,
            // Boogie 2 reports a prover that ran out of resources in this way, and also one that crashed.
            ("errors", None) if resource_limit.is_some() => BoogieOutcome::OutOfTime,
            (word, prover_error) => {
                let cause =
                    prover_error.map_or(format!("Boogie says `{word}`, and names no assertion"), |line| excerpt(line));
                return Err(BoogieError::Broken(format!("the prover failed on {name}: {cause}")));
            }
        };
        let procedure = if earlier == 0 { stable.into_owned() } else { format!("{stable} ({})", earlier + 1) };
        let errors = (outcome == BoogieOutcome::Failed).then(|| {
            let unproved = errors::read(&entry.messages, self.input);
            // Boogie stops looking for more errors without a word when the resources run out.
            let had_resources = resource_limit.is_none_or(|limit| has_used_up(limit) == Some(false));
            let is_complete = had_resources && (1..self.verifier.error_limit).contains(&(unproved.len() as u64));
            ErrorList { unproved, is_complete }
        });
        Ok(ProcedureResult { procedure, outcome, seconds, resources, time_limit, resource_limit, errors })
    }
}

/// The instances of one procedure count as one, with the worst outcome and the highest cost.
fn merge_instances(proofs: Vec<ProcedureResult>) -> Vec<ProcedureResult> {
    let mut merged = IndexMap::<_, ProcedureResult>::new();
    for proof in proofs {
        let Some(kept) = merged.get_mut(&proof.procedure) else {
            merged.insert(proof.procedure.clone(), proof);
            continue;
        };
        let has_run_out = [kept.outcome, proof.outcome].contains(&BoogieOutcome::OutOfTime);
        kept.errors = kept.errors.take().into_iter().chain(proof.errors).reduce(|one, other| ErrorList {
            is_complete: one.is_complete && other.is_complete,
            unproved: [one.unproved, other.unproved].concat(),
        });
        kept.errors.iter_mut().for_each(|errors| errors.is_complete &= !has_run_out);
        if kept.outcome == BoogieOutcome::Verified || proof.outcome == BoogieOutcome::Failed {
            kept.outcome = proof.outcome;
        }
        (kept.seconds, kept.resources) = (kept.seconds.max(proof.seconds), kept.resources.max(proof.resources));
    }
    merged.into_values().collect()
}
