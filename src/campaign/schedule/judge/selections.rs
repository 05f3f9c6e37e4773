//! Runs the original on some of a test's cases, to show that the others may be left out for a mutant too.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::sync::OnceCell;

use crate::campaign::baseline::{Baseline, BaselineTest};
use crate::campaign::exec::{
    Executor, Expectation, KeptBuild, RunRequest, SandboxState, SeenCases, Slot, Slowdown, StepRecord, limits,
};
use crate::campaign::{Activity, oracle};
use crate::config::Oracle;
use crate::pool::{Lease, lock};
use crate::tools::case_hook::{CaseName, CaseOrders};
use crate::verilog::instrument::protocol::Instructions;

/// Some cases of one test, on which the original passes.
pub struct Selection {
    pub left_out: Vec<CaseName>,
    pub expected: Expectation,
    /// The probes report these modules. There are none if the original has no probes.
    pub modules: BTreeSet<usize>,
    /// Each case gets the same stimulus as in the whole test, and comes to all the same code.
    pub is_faithful: bool,
}

/// The whole test, run as the selections are.
struct Reference {
    cases: SeenCases,
    /// pytest's items do just the same when they run backwards, so none depends on another.
    has_independent_items: bool,
}

#[derive(Default)]
struct Candidate {
    /// Using the selection would have saved this many milliseconds so far.
    forgone: u64,
    checked: Arc<OnceCell<Option<Arc<Selection>>>>,
}

#[derive(Default)]
struct TestSelections {
    reference: OnceCell<Option<Reference>>,
    candidates: Mutex<HashMap<BTreeSet<usize>, Candidate>>,
}

pub struct Selections {
    /// A test has none if its cases cannot be chosen.
    tests: Vec<Option<TestSelections>>,
    /// The simulator's own generator runs on from case to case, so a simulation has to start with its first.
    has_random_hardware: bool,
}

/// Where the original runs.
#[derive(Clone, Copy)]
pub struct Original<'o> {
    pub executor: &'o Executor,
    pub baseline: &'o Baseline,
    pub lease: &'o Lease,
}

/// Whether each case of `run` has done what it does in the `whole` test.
fn agrees(run: &SeenCases, whole: &SeenCases) -> bool {
    let known: HashMap<_, _> = whole.list.iter().map(|case| (&case.name, case)).collect();
    run.list.iter().all(|case| {
        known
            .get(&case.name)
            .is_some_and(|known| known.stimulus == case.stimulus && known.contacts.is_subset(&case.contacts))
    })
}

impl Selections {
    pub fn new(executor: &Executor, baseline: &Baseline) -> Self {
        let can_choose = |test: &BaselineTest| {
            let cases = &baseline.expected[test.position].baseline.cases;
            let compares_output = executor.project.config.oracle == Oracle::Output;
            cases.runner.is_some() && cases.list.len() > 1 && !cases.is_muddled && !test.is_needed && !compares_output
        };
        let is_random = |text: &[u8]| {
            ["$random", "$urandom", "$dist_", "randomize"]
                .iter()
                .any(|word| memchr::memmem::find(text, word.as_bytes()).is_some())
        };
        let mut files = baseline.compiled.iter().flat_map(|compiled| &compiled.files);
        Self {
            tests: baseline.tests.iter().map(|test| can_choose(test).then(TestSelections::default)).collect(),
            has_random_hardware: baseline.compiled.is_empty() || files.any(|file| is_random(file.source.bytes())),
        }
    }

    pub fn can_choose(&self, test: usize) -> bool {
        self.tests[test].is_some()
    }

    pub fn can_skip_start_of_simulation(&self) -> bool {
        !self.has_random_hardware
    }

    /// This is true until a run has shown that one of pytest's items depends on another.
    pub fn may_have_independent_items(&self, test: usize) -> bool {
        let reference = self.tests[test].as_ref().and_then(|own| own.reference.get()?.as_ref());
        reference.is_none_or(|reference| reference.has_independent_items)
    }

    /// Notes that running only these `cases` would save this many `millis`. Returns whether such savings have come to
    /// outweigh the runs that check the selection.
    pub fn pays(&self, test: &BaselineTest, cases: &BTreeSet<usize>, millis: u64) -> bool {
        let Some(own) = &self.tests[test.facts.number] else { return false };
        let mut candidates = lock(&own.candidates);
        let candidate = candidates.entry(cases.clone()).or_default();
        candidate.forgone += millis;
        let references = if own.reference.initialized() { 0 } else { 2 * test.facts.millis };
        candidate.checked.initialized() || candidate.forgone > references + test.facts.millis.saturating_sub(millis)
    }

    /// Returns the selection of these `cases`, if the original passes on it.
    pub async fn get(
        &self,
        original: Original<'_>,
        test: &BaselineTest,
        cases: &BTreeSet<usize>,
    ) -> Result<Option<Arc<Selection>>> {
        let Some(own) = &self.tests[test.facts.number] else { return Ok(None) };
        let Some(reference) = own.reference.get_or_try_init(|| original.reference(test)).await? else {
            return Ok(None);
        };
        let checked = Arc::clone(&lock(&own.candidates).entry(cases.clone()).or_default().checked);
        checked.get_or_try_init(|| original.check(test, cases, reference)).await.cloned()
    }
}

impl Original<'_> {
    /// Returns the run of `test` under these `orders`, if it has passed by itself and run exactly the `wanted` cases.
    async fn run(
        self,
        test: &BaselineTest,
        orders: CaseOrders,
        wanted: &BTreeSet<usize>,
    ) -> Result<Option<StepRecord>> {
        let Self { executor, baseline, lease } = self;
        let mut workspace = executor.workspaces.get(lease, Slot::Original).await?;
        let has_probes = workspace.kept_build == Some(KeptBuild::Probes);
        let start = if has_probes { SandboxState::Built } else { SandboxState::Fresh(&[]) };
        let needs =
            Vec::from_iter(test.needs.iter().copied().filter(|&at| !has_probes || !executor.steps[at].is_build()));
        let (expected, own) = (limits::relaxed(&baseline.expected, Slowdown::Guards), [test.position]);
        executor.run(&mut workspace, RunRequest::new(Activity::Check, start, &expected).only(&needs)).await?;
        let instructions = Instructions { cases: CaseOrders { digests: true, ..orders }, ..Instructions::default() };
        let request = RunRequest::new(Activity::Check, SandboxState::Unchanged, &expected).only(&own);
        let run = executor.run(&mut workspace, RunRequest { instructions, ..request }).await?.steps.pop();
        Ok(run.filter(|run| {
            let ran = HashSet::<_>::from_iter(run.cases.list.iter().map(|case| &case.name));
            oracle::judge_baseline(&run.evidence, &executor.project.config.patterns).is_pass()
                && run.cases.unpassed().next().is_none()
                && ran == wanted.iter().map(|&case| &test.facts.cases[case].name).collect()
        }))
    }

    async fn reference(self, test: &BaselineTest) -> Result<Option<Reference>> {
        let all = (0..test.facts.cases.len()).collect();
        let Some(StepRecord { cases, .. }) = self.run(test, CaseOrders::default(), &all).await? else {
            return Ok(None);
        };
        let has_independent_items = test.facts.has_several_items()
            && self
                .run(test, CaseOrders { reverses: true, ..CaseOrders::default() }, &all)
                .await?
                .is_some_and(|backwards| agrees(&backwards.cases, &cases));
        Ok(Some(Reference { cases, has_independent_items }))
    }

    async fn check(
        self,
        test: &BaselineTest,
        cases: &BTreeSet<usize>,
        whole: &Reference,
    ) -> Result<Option<Arc<Selection>>> {
        let names = test.facts.cases.iter().map(|case| &case.name).enumerate();
        let items = HashSet::<_>::from_iter(cases.iter().map(|&case| &test.facts.cases[case].name.item));
        let left_out = names.filter(|(number, _)| !cases.contains(number)).map(|(_, name)| CaseName {
            test: name.test.clone().filter(|_| items.contains(&name.item)),
            ..name.clone()
        });
        let orders = CaseOrders { left_out: left_out.collect(), ..CaseOrders::default() };
        let Some(run) = self.run(test, orders.clone(), cases).await? else { return Ok(None) };
        // A mutant may print all that the whole test does, such as a compiler's warnings, but needs only these passes.
        let (mut expected, parsed) = (self.baseline.expected[test.position].clone(), run.evidence.parsed);
        let known = &mut expected.baseline.evidence.parsed;
        known.failure_lines.extend(parsed.failure_lines);
        (known.cases, known.pass_lines) = (parsed.cases, parsed.pass_lines);
        let (modules, is_faithful) = (run.recording.modules, agrees(&run.cases, &whole.cases));
        Ok(Some(Arc::new(Selection { left_out: orders.left_out, expected, modules, is_faithful })))
    }
}
