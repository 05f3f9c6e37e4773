//! Verifies every program of a folder for the Boogie tab, and sums each one up.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::boogie::DrawRecipe;
use crate::campaign::MutantStatus;
use crate::mutant::Source;
use crate::report::robustness::wording;
use crate::robustness::faults::{FaultResults, FaultStudy};
use crate::robustness::{self, BoogieSession, ProgramResult, SkipCause, SkippedProgram, StudiedProgram, StudyVerdict};

/// What the list of a folder shows of one program.
#[derive(Debug, Clone)]
pub struct ProgramSummary {
    pub file: PathBuf,
    /// `Changed` stands for any finding.
    pub verdict: StudyVerdict,
    /// This is the share of the mutants that change an outcome, or of the faults that are missed.
    pub share: f64,
    pub headline: String,
    pub details: Vec<String>,
    pub source: Option<Arc<Source>>,
    /// The findings are on these lines, the first on the first.
    pub lines: Vec<u32>,
}

impl ProgramSummary {
    pub fn pending(file: PathBuf) -> Self {
        let (headline, details, source, lines) = Default::default();
        Self { file, verdict: StudyVerdict::Pending, share: 0.0, headline, details, source, lines }
    }

    fn of_skipped(skipped: &SkippedProgram) -> Self {
        let (verdict, headline) = match skipped.cause {
            SkipCause::NothingToVerify => (StudyVerdict::Same, "nothing to verify"),
            SkipCause::Rejected => (StudyVerdict::Error, "rejected"),
            SkipCause::Error => (StudyVerdict::Error, "error"),
        };
        let details = skipped.reason.lines().map(str::to_owned).collect();
        Self { verdict, headline: headline.to_owned(), details, ..Self::pending(skipped.file.as_str().into()) }
    }

    fn of_source(source: &Arc<Source>, lines: Vec<u32>, is_incomplete: bool) -> Self {
        let verdict = if is_incomplete { StudyVerdict::Error } else { StudyVerdict::Same };
        let verdict = if lines.is_empty() { verdict } else { StudyVerdict::Changed };
        Self { verdict, source: Some(Arc::clone(source)), lines, ..Self::pending(source.path().into()) }
    }

    fn of_rewrites(program @ StudiedProgram { study, figures }: &StudiedProgram) -> Self {
        let [_, _, percent, _, result] = wording::program_row(program);
        let proofs = figures
            .brittle
            .iter()
            .map(|brittle| format!("{}\n{}\n", brittle.proof, wording::remarks_text(study, brittle)));
        let lines = figures.brittle.iter().map(|brittle| brittle.line(study).unwrap_or(1)).collect();
        Self {
            share: program.brittleness(),
            headline: if figures.brittle.is_empty() { result } else { format!("{percent} {result}") },
            details: [wording::summary(study, figures)].into_iter().chain(proofs).chain(wording::gaps(study)).collect(),
            ..Self::of_source(&study.source, lines, study.is_incomplete())
        }
    }

    fn of_faults(study: &FaultStudy) -> Result<Self> {
        let status = FaultResults::new(vec![study.clone()], Vec::new()).status()?;
        let (tally, missed) = (status.tally(), Vec::from_iter(status.entries.iter().filter(|entry| entry.is_missed())));
        let describe = |entry: &&MutantStatus| format!("{}  {}", entry.mutant.location(), entry.mutant.summary());
        let left_out = study.left_out.iter().map(|procedure| format!("left out: {procedure}"));
        let lines = missed.iter().filter_map(|entry| entry.mutant.line()).collect();
        Ok(Self {
            share: tally.kill_rate().map_or(0.0, |rate| 1.0 - rate),
            headline: format!("kill rate {}, {}", tally.percent(), tally.missed_text()),
            details: [tally.to_string()].into_iter().chain(left_out).chain(missed.iter().map(describe)).collect(),
            ..Self::of_source(&study.source, lines, tally.error > 0 || !study.left_out.is_empty())
        })
    }
}

/// Verifies the rewrites of the `files`, or without a `recipe` their faults, and passes on each one's summary.
pub async fn verify(
    files: Vec<PathBuf>,
    recipe: Option<DrawRecipe>,
    session: &Arc<BoogieSession>,
    cancel: &CancellationToken,
    pass_on: impl Fn(Result<ProgramSummary>),
) -> Result<()> {
    if let Some(recipe) = recipe {
        let done = |result: &ProgramResult| {
            pass_on(Ok(result.as_ref().map_or_else(ProgramSummary::of_skipped, ProgramSummary::of_rewrites)))
        };
        return robustness::study_all(
            files,
            (recipe, robustness::FollowUp::default()),
            session,
            cancel,
            |_, _| {},
            done,
        )
        .await
        .map(drop);
    }
    let mut results = block_in_place(|| FaultResults::of_files(&files))?;
    results.skipped.iter().for_each(|skipped| pass_on(Ok(ProgramSummary::of_skipped(skipped))));
    let done = |result: &Result<FaultStudy, SkippedProgram>| {
        pass_on(
            result.as_ref().map_or_else(|skipped| Ok(ProgramSummary::of_skipped(skipped)), ProgramSummary::of_faults),
        )
    };
    results.judge(session, true, cancel, |_, _| {}, done).await
}
