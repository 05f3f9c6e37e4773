//! Tries one test on one mutant: chooses the cases to run, and has a kill repeat where that is due.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::Judge;
use super::confirmation::FlakyFound;
use super::selections::{Original, Selection};
use super::session::{Plan, Session, StepRun};
use crate::campaign::baseline::{BaselineTest, check_assumptions};
use crate::campaign::results::flaky::FlakyTest;
use crate::mutant::{Hang, Mutant, Outcome, ProgramEnd, StepOutcome};
use crate::pool::Lease;
use crate::store::logs::Logs;
use crate::tools::case_hook::CaseState;

/// The chance that a case which has caught a mutant before an edit still does.
const CHANCE_OF_LAST_KILLER: f64 = 0.9;

/// What one test has shown.
pub struct TestResult {
    pub outcome: StepOutcome,
    pub logs: Logs,
    /// Some cases were left out, so the logs cannot be compared with the baseline's.
    pub is_selection: bool,
}

pub struct Trial<'t, 's> {
    pub judge: &'t Judge,
    pub lease: &'t Lease,
    pub mutant: &'t Mutant,
    pub session: &'t mut Session<'s>,
    pub test: &'t BaselineTest,
    /// This case of the test caught the mutant before the last edit.
    pub last_killer: Option<usize>,
    pub programs: &'t mut Vec<ProgramEnd>,
}

impl Trial<'_, '_> {
    pub async fn run(mut self) -> Result<TestResult> {
        let (needed, not_reached) = self.needed_cases();
        let stops = !self.judge.wants_matrix && !self.test.is_needed;
        if let Some(alone) = self.likeliest_case(&needed).await? {
            let run = self.confirmed(Plan { selection: Some(&alone), stops }).await?;
            if run.record.outcome.verdict().is_caught() {
                return Ok(self.result(run, true, not_reached));
            }
        }
        let mut selection =
            self.selection(&needed, self.millis((0..self.count()).filter(|case| !needed.contains(case)))).await?;
        // Checking the selection may have shown that the cases were chosen on a wrong assumption.
        let (chosen, (needed, not_reached)) = (needed, self.needed_cases());
        selection.take_if(|_| chosen != needed);
        let plan = Plan { selection: selection.as_deref(), stops };
        let mut run = self.confirmed(plan).await?;
        // The command has let the failure of a case pass, so the cases after it count too.
        if stops && run.record.outcome.is_pass() && run.record.cases.unpassed().next().is_some() {
            run = self.confirmed(Plan { stops: false, ..plan }).await?;
        }
        check_assumptions(&self.judge.executor, &self.judge.baseline.benches, Some(self.mutant), &mut run.record)
            .await?;
        let mut later_failures = Vec::new();
        if self.judge.wants_matrix {
            later_failures = self.remaining_items(&needed, &mut run).await?;
            later_failures.extend(self.judge.all_failing_properties(self.session, self.test, &run).await?);
        }
        let mut result = self.result(run, selection.is_some(), not_reached);
        result.outcome.record.iter_mut().for_each(|record| {
            later_failures.retain(|case| !record.cases.failed.contains(case));
            record.cases.failed.extend(&later_failures)
        });
        Ok(result)
    }

    fn count(&self) -> usize {
        self.test.facts.cases.len()
    }

    fn millis(&self, cases: impl Iterator<Item = usize>) -> u64 {
        cases.map(|case| self.test.facts.cases[case].millis).sum()
    }

    /// Returns the cases that a survivor has to pass, and those that the mutant is known not to reach.
    ///
    /// A mutant may spoil state that only a later case checks. So once it is reached, the rest of that simulation is
    /// needed, or the rest of the test where pytest's items depend on each other.
    fn needed_cases(&self) -> (BTreeSet<usize>, Vec<usize>) {
        let (Self { judge, test, .. }, all) = (self, 0..self.count());
        // What a test takes from an earlier one may reach any of its cases.
        let has_own_simulations = test.needs.iter().all(|&need| judge.executor.steps[need].is_build());
        let shared = judge.shared_builds.as_ref().filter(|_| has_own_simulations);
        let Some(first) = shared.and_then(|shared| shared.first_cases(self.mutant.id, test.position)) else {
            return (all.collect(), Vec::new());
        };
        let (independent, mut needed) =
            (judge.selections.may_have_independent_items(test.facts.number), BTreeSet::new());
        for case in all.clone() {
            let goes_on =
                case > 0 && needed.contains(&(case - 1)) && (test.facts.continues_simulation(case) || !independent);
            needed.extend((goes_on || first.contains(&case)).then_some(case));
        }
        let not_reached = all.clone().filter(|case| !needed.contains(case)).collect();
        // The matrix says which cases fail in the user's order, and so starts each simulation at its beginning.
        if judge.wants_matrix || !judge.selections.can_skip_start_of_simulation() {
            for case in all.rev().filter(|&case| test.facts.continues_simulation(case)) {
                needed.extend(needed.contains(&case).then_some(case - 1));
            }
        }
        (needed, not_reached)
    }

    /// Returns the selection of these `cases`, if it is faithful and if `saving` this many milliseconds pays for it.
    async fn selection(&mut self, cases: &BTreeSet<usize>, saving: u64) -> Result<Option<Arc<Selection>>> {
        let is_part = !cases.is_empty() && cases.len() < self.count();
        if !is_part || !self.judge.always_selects && !self.judge.selections.pays(self.test, cases, saving) {
            return Ok(None);
        }
        self.checked_selection(cases).await
    }

    async fn checked_selection(&mut self, cases: &BTreeSet<usize>) -> Result<Option<Arc<Selection>>> {
        let Judge { executor, baseline, selections, .. } = self.judge;
        self.session.step_aside();
        let selection = selections.get(Original { executor, baseline, lease: self.lease }, self.test, cases).await?;
        Ok(selection.filter(|selection| selection.is_faithful))
    }

    /// Returns one of the `needed` cases, if running it alone first is likely to save time.
    async fn likeliest_case(&mut self, needed: &BTreeSet<usize>) -> Result<Option<Arc<Selection>>> {
        let (Self { judge, mutant, test, .. }, facts) = (&*self, &self.test.facts);
        // What a broken reset leaves in a register depends on the earlier cases, so it is judged only after them.
        let may_start_at = |case: &usize| {
            !facts.continues_simulation(*case)
                || judge.selections.can_skip_start_of_simulation() && mutant.kind != "reset"
        };
        let overhead = facts.millis.saturating_sub(self.millis(0..self.count()));
        let gain = |case: usize| {
            let chance = judge.likelihood.chance(mutant, (facts.number, Some(case)));
            let chance = if self.last_killer == Some(case) { CHANCE_OF_LAST_KILLER } else { chance };
            let (earlier, own) = (self.millis(needed.range(..case).copied()), overhead + facts.cases[case].millis);
            (chance * earlier as f64 - (1.0 - chance) * own as f64) as u64
        };
        let can_choose = !judge.wants_matrix && judge.selections.can_choose(test.facts.number);
        let candidates = needed.iter().copied().filter(|case| can_choose && may_start_at(case));
        match candidates.map(|case| (gain(case), case)).max() {
            Some((gain @ 1.., case)) => self.selection(&BTreeSet::from([case]), gain).await,
            _ => Ok(None),
        }
    }

    /// Runs the test, and again as often as a kill has to repeat. Returns the first run, or else one that passes.
    async fn confirmed(&mut self, plan: Plan<'_>) -> Result<StepRun> {
        let (Judge { confirmations, executor, .. }, facts) = (self.judge, &self.test.facts);
        let first = self.session.run(self.test, plan).await?;
        for _ in 0..confirmations.repeats(facts.number, &first.record.outcome) {
            let again = self.session.run(self.test, plan).await?;
            let was_close = |limit| again.record.usage.running > limit / 2;
            if !again.record.outcome.is_pass() || matches!(again.record.outcome, Outcome::Inconclusive(_)) {
                continue;
            } else if confirmations.suspects(facts.number)
                || matches!(first.record.outcome, Outcome::Hung(Hang::Time(limit)) if was_close(limit))
            {
                return Ok(again);
            }
            let case = self.test.failed_cases(&first.record).first().map(|&case| facts.case_name(case));
            let (name, logs) = (case.unwrap_or(facts.name.clone()), [&again.logs, &first.logs]);
            let flaky = FlakyTest::with_logs(&executor.project, facts.key, name, logs)?;
            return Err(FlakyFound(FlakyTest { work: Some(self.test.inputs.work()), ..flaky }).into());
        }
        Ok(first)
    }

    /// A hang or a flag may end pytest before its later items, which the matrix wants too. Runs those among the
    /// `needed` cases, adds their output to `run`, and returns the ones that fail.
    async fn remaining_items(&mut self, needed: &BTreeSet<usize>, run: &mut StepRun) -> Result<Vec<usize>> {
        let (cases, mut failed, mut last) = (&self.test.facts.cases, Vec::new(), run.record.clone());
        while last.outcome.verdict().is_caught() {
            let item = last.cases.list.last().and_then(|case| case.name.item.as_ref());
            let Some(end) = cases.iter().rposition(|case| item.is_some() && case.name.item.as_ref() == item) else {
                break;
            };
            let rest = BTreeSet::from_iter(needed.range(end + 1..).copied());
            let Some(rest) = (if rest.is_empty() { None } else { self.checked_selection(&rest).await? }) else { break };
            let next = self.confirmed(Plan { selection: Some(&rest), stops: false }).await?;
            failed.extend(self.test.failed_cases(&next.record));
            run.logs.console.extend(next.logs.console);
            (run.record.logs.block.end, last) = (run.logs.console.len(), next.record);
        }
        Ok(failed)
    }

    fn result(&mut self, StepRun { record, logs }: StepRun, is_selection: bool, not_reached: Vec<usize>) -> TestResult {
        let mut outcome = self.test.outcome(&record, self.judge.test_ids[self.test.facts.number]);
        let in_results = if record.cases.runner.is_none() { record.cases.failed_in_results.len() } else { 0 };
        let ended = in_results + record.cases.list.iter().filter(|case| case.state != CaseState::Running).count();
        let is_cut_short = !self.judge.wants_matrix && self.count() > 1 && ended < self.count();
        for stored in outcome.record.iter_mut().filter(|_| !record.step.is_build()) {
            stored.cases.is_partial = is_cut_short && record.outcome.verdict().is_caught();
            stored.cases.not_reached.clone_from(&not_reached);
        }
        if !record.step.is_build() {
            record.add_programs_to(self.programs);
        }
        TestResult { outcome, logs, is_selection }
    }
}
