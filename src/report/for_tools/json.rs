//! The JSON report, for scripts.

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::campaign::{Coverage, Status, SurvivorGroup, TestNames};
use crate::mutant::{
    Decision, DiagnosisKind, Judgement, MutantId, Origin, ProgramEnd, Strategy, Verdict, Waiver, WaiverRule,
};
use crate::report::rate::Rate;
use crate::report::worth::JsonWorth;
use crate::report::{Report, facts};

#[derive(Serialize)]
struct JsonReport<'s> {
    format: u32,
    summary: Rate,
    measured: serde_json::Value,
    #[serde(flatten)]
    tests: JsonWorth<'s>,
    #[serde(serialize_with = "rows")]
    mutants: &'s Status,
    groups: Vec<JsonGroup<'s>>,
    orphaned_waivers: &'s [Waiver],
    waiver_rules: Vec<JsonRule<'s>>,
}

#[derive(Serialize)]
struct JsonRule<'s> {
    #[serde(flatten)]
    rule: &'s WaiverRule,
    covers: &'s Coverage,
}

#[derive(Serialize)]
struct JsonGroup<'s> {
    rank: usize,
    advice: &'s str,
    diagnosis: DiagnosisKind,
    cause: &'s str,
    mutants: Vec<MutantId>,
}

#[derive(Serialize)]
struct JsonMutant<'s> {
    id: MutantId,
    file: &'s str,
    line: Option<u32>,
    start: Option<u32>,
    end: Option<u32>,
    module: Option<&'s str>,
    origin: Origin,
    mutation_type: &'s str,
    description: &'s str,
    original_code: Cow<'s, str>,
    mutated_code: Cow<'s, str>,
    verdict: Verdict,
    inconclusive: bool,
    reason: Option<String>,
    test: Option<&'s str>,
    killed_by: Vec<&'s str>,
    new_output: Option<&'s str>,
    programs: &'s [ProgramEnd],
    strategy: Option<Strategy>,
    seed: Option<u64>,
    seconds: Option<f64>,
    diagnosis: Option<DiagnosisKind>,
    explanation: Option<&'s str>,
    cause: Option<&'s str>,
    proof: Option<&'s str>,
    has_test: bool,
    /// The reason of its waiver, or of the rule that covers it.
    waiver: Option<&'s str>,
    waiver_author: Option<&'s str>,
    waiver_date: Option<&'s str>,
    waiver_outgrown: bool,
}

/// Streams the rows, so that a large campaign is never held twice.
fn rows<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    let names = TestNames::of(&status.regression);
    serializer.collect_seq(status.entries.iter().map(|entry| {
        let (mutant, judgement) = (&entry.mutant, entry.judgement());
        let decision = entry.decision().or(entry.waiver.as_ref().map(|waiver| &waiver.decision));
        JsonMutant {
            id: mutant.id,
            file: mutant.source.path(),
            line: mutant.line(),
            start: mutant.span().map(|span| span.start),
            end: mutant.span().map(|span| span.end),
            module: mutant.module.as_deref(),
            origin: mutant.origin,
            mutation_type: &mutant.kind,
            description: &mutant.description,
            original_code: mutant.original_code(),
            mutated_code: mutant.mutated_code(),
            verdict: entry.verdict(),
            inconclusive: judgement.is_some_and(Judgement::is_inconclusive),
            reason: judgement.map(Judgement::reason),
            test: judgement.and_then(Judgement::test),
            killed_by: judgement.map(|judgement| names.names(&names.killers(judgement))).unwrap_or_default(),
            new_output: judgement.and_then(|judgement| judgement.new_output.as_deref()),
            programs: judgement.map_or(&[], |judgement| &judgement.programs),
            strategy: judgement.map(|judgement| judgement.strategy),
            seed: judgement.map(|judgement| judgement.seed),
            seconds: judgement.map(|judgement| judgement.millis as f64 / 1000.0),
            diagnosis: entry.diagnosis().map(|diagnosis| diagnosis.finding),
            explanation: entry.diagnosis().map(|diagnosis| diagnosis.explanation.as_str()),
            cause: entry.diagnosis().map(|diagnosis| diagnosis.cause.as_str()),
            proof: entry.diagnosis().and_then(|diagnosis| diagnosis.proof.as_deref()).filter(|proof| !proof.is_empty()),
            has_test: entry.diagnosis().is_some_and(|diagnosis| diagnosis.has_test),
            waiver: decision.map(|decision| decision.reason.as_str()),
            waiver_author: decision.and_then(Decision::author),
            waiver_date: decision.and_then(Decision::date),
            waiver_outgrown: entry.is_waiver_outgrown(),
        }
    }))
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let (status, summary, measured) = (&report.status, report.rate(), facts::json(report));
    let mut groups = status.groups();
    groups.sort_by_key(SurvivorGroup::by_size);
    let groups = groups.into_iter().map(|group| JsonGroup {
        rank: group.rank,
        advice: group.advice,
        diagnosis: group.finding,
        cause: group.cause,
        mutants: group.entries.iter().map(|entry| entry.mutant.id).collect(),
    });
    let (mutants, orphaned_waivers) = (status, &status.orphans);
    let waiver_rules = report.rules.iter().map(|(rule, covers)| JsonRule { rule, covers }).collect();
    let (groups, worth) = (groups.collect(), report.worth());
    let tests = JsonWorth::of(&worth);
    let document = JsonReport { format: 1, summary, measured, tests, mutants, groups, orphaned_waivers, waiver_rules };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
