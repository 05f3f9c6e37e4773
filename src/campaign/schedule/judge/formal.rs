//! What a formal test needs beyond being run: it may be spared, and it may have to be asked for more.

use anyhow::Result;

use super::Judge;
use super::session::{Session, StepRun};
use super::trial::TestResult;
use crate::campaign::baseline::{BaselineTest, TestBench};
use crate::campaign::exec::{Replacement, limits};
use crate::mutant::{Failure, Mutant, Outcome, StepOutcome};
use crate::prover::Prover;
use crate::store::logs::Logs;
use crate::tools::profiles::sby;

impl Judge {
    fn benches_of(&self, test: &BaselineTest) -> impl Iterator<Item = &TestBench> {
        self.baseline.benches.iter().filter(move |own| own.position == test.position)
    }

    /// Returns the baseline's result, if the solvers of `test` would be asked just the same with the `mutant`.
    pub(super) async fn infer_proof(&self, mutant: &Mutant, test: &BaselineTest) -> Result<Option<TestResult>> {
        let (original, file) = (&self.baseline.expected[test.position].baseline, mutant.source.path());
        let is_known = matches!(original.outcome, Outcome::Held(_))
            && self.may_infer
            && !test.is_needed
            && test.needs.is_empty()
            && self.benches_of(test).count() == original.evidence.parsed.tasks.len()
            && self.benches_of(test).any(|own| own.only_copied.iter().any(|name| name == file));
        if !is_known {
            return Ok(None);
        }
        let prover = Prover { limit: limits::for_sparing_proof(original), cancel: &self.executor.cancel };
        for TestBench { bench, .. } in self.benches_of(test) {
            if !bench.is_blind_to(mutant, &prover).await? {
                return Ok(None);
            }
        }
        let (test_name, id) = (original.step.name.clone(), self.test_ids[test.facts.number]);
        let outcome =
            StepOutcome { test: test_name, outcome: original.outcome.clone(), ..StepOutcome::not_reached(id) };
        Ok(Some(TestResult { outcome, logs: Logs::default(), is_selection: false }))
    }

    /// An engine stops at the first assertion that fails, and the matrix wants them all. So this runs `test` once
    /// more with engines that go on, and returns the cases that then fail.
    pub(super) async fn all_failing_properties(
        &self,
        session: &mut Session<'_>,
        test: &BaselineTest,
        run: &StepRun,
    ) -> Result<Vec<usize>> {
        let has_more = matches!(&run.record.outcome, Outcome::Failed(Failure::Property(first, _)) if !first.is_cover);
        let snapshot = self.executor.workspaces.snapshot();
        let names =
            test.inputs.files.keys().filter(|name| has_more && test.facts.cases.len() > 1 && name.ends_with(".sby"));
        let changed = |name: &String| {
            let text = std::fs::read_to_string(snapshot.folder.join(name)).ok().filter(|_| !name.starts_with('/'))?;
            Some((name.clone(), sby::keeping_going(&text).into_bytes()))
        };
        let files: Vec<Replacement> = names.filter_map(changed).collect();
        if files.is_empty() {
            return Ok(Vec::new());
        }
        Ok(test.failed_cases(&session.run_with(test, &files).await?.record))
    }
}
