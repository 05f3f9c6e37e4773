//! Explains a survivor of the formal tests, without any testbench.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use tokio::task::block_in_place;

use super::elaboration::{self, PlainDesign};
use super::wording::{self, Checked};
use crate::campaign::Activity;
use crate::campaign::baseline::{Baseline, TestBench, read_bench};
use crate::campaign::diagnose::no_difference;
use crate::campaign::diagnose::proof::{Models, ProofSearch, builds};
use crate::campaign::exec::{Executor, RunRequest, SandboxState, Slot};
use crate::mutant::{Concern, Diagnosis, DiagnosisKind, Doubt, Mutant, Waves};
use crate::pool::Lease;
use crate::prover::Prover;
use crate::prover::bench::{BenchFinding, BenchInstance, BenchModel};
use crate::prover::yosys::Yosys;
use crate::tools::profiles::sby::Mode;
use crate::verilog::{Compiled, ParseContext};

/// The tasks that have one model.
pub struct Setup<'s> {
    /// The first stands for all of them.
    tasks: Vec<&'s TestBench>,
    /// The error says why the task cannot be looked into.
    model: Result<BenchModel, String>,
    /// The task has instances of the modules with these names.
    modules: Vec<String>,
    /// The error says why nothing can be proved of this design.
    plain: Result<PlainDesign<'s>, String>,
}

/// What the formal tests have to say of one survivor.
pub struct Explanation {
    pub diagnosis: Diagnosis,
    pub waves: Option<Waves>,
    /// Some task has the mutant's module.
    pub is_modelled: bool,
    /// Some run of a task makes an output differ.
    pub differs: bool,
    /// That run satisfies the assumptions.
    differs_legally: bool,
}

pub struct FormalSearch<'f> {
    executor: &'f Executor,
    baseline: &'f Baseline,
    setups: Vec<(&'f Setup<'f>, Option<ProofSearch<'f>>)>,
    proof_time: Duration,
    model_time: Duration,
}

/// Returns the outermost of the `instances` that are the design and have outputs. What lies around the targets may be
/// a wrapper that hides their outputs or ties their inputs off, so only the user can say that it is the design.
fn design_tops(executor: &Executor, compiled: &Compiled, instances: &[BenchInstance]) -> Result<Vec<BenchInstance>> {
    let (config, outlines) = (&executor.project.config, block_in_place(|| compiled.parse(None))?.outlines());
    let has_design_top = instances.iter().any(|instance| config.design_top.as_ref() == Some(&instance.module));
    let targets =
        Vec::from_iter(outlines.iter().filter(|file| config.targets.iter().any(|name| name == file.source.path())));
    let is_design = |instance: &&BenchInstance| match has_design_top {
        true => config.design_top.as_ref() == Some(&instance.module),
        // If the task has no target as it is, its files are made from them.
        false => {
            targets.is_empty()
                || targets.iter().flat_map(|file| &file.modules).any(|module| module.name == instance.module)
        }
    };
    let mut tops = Vec::<BenchInstance>::new();
    for instance in instances.iter().filter(|instance| !instance.outputs.is_empty()).filter(is_design) {
        if !tops.iter().any(|outer| instance.path.starts_with(&outer.path)) {
            tops.push(instance.clone());
        }
    }
    Ok(tops)
}

impl<'s> Setup<'s> {
    /// Returns a setup for each way in which the formal tests read the design. It is elaborated if it `may_prove`.
    pub async fn all(
        executor: &'s Executor,
        baseline: &'s Baseline,
        survivors: &[Arc<Mutant>],
        (model_time, may_prove): (Duration, bool),
    ) -> Result<Vec<Self>> {
        let mut distinct = IndexMap::<_, Vec<_>>::new();
        baseline.benches.iter().for_each(|task| distinct.entry(task.bench.digest()).or_default().push(task));
        let (prover, mut all) = (Prover { limit: model_time, cancel: &executor.cancel }, Vec::new());
        for mut tasks in distinct.into_values() {
            tasks.sort_by_key(|task| task.bench.settings.mode == Mode::Cover);
            let (bench, mut plain) = (&tasks[0].bench, Err(String::new()));
            let (compiled, instances) =
                (elaboration::compiled(bench, &executor.project.config.root), bench.instances(&prover).await?);
            let modules = instances.iter().flatten().map(|instance| instance.module.clone()).collect();
            let model = match instances {
                Ok(instances) => match design_tops(executor, &compiled, &instances)? {
                    tops if tops.is_empty() => {
                        Err(format!("no module of the design has an output in `{}`", bench.task))
                    }
                    tops => bench.model(tops, &prover).await?,
                },
                Err(cause) => Err(cause),
            };
            if let Some(model) = model.as_ref().ok().filter(|_| may_prove && !compiled.files.is_empty()) {
                plain = elaboration::elaborate(executor, compiled, &model.tops, survivors).await?;
            }
            all.push(Self { tasks, model, modules, plain });
        }
        Ok(all)
    }
}

impl<'f> FormalSearch<'f> {
    pub fn new(
        executor: &'f Executor,
        baseline: &'f Baseline,
        setups: &'f [Setup<'f>],
        yosys: &'static Yosys,
        (proof_time, model_time): (Duration, Duration),
    ) -> Result<Self> {
        let search = |PlainDesign { design, compiled, simulator }: &'f PlainDesign<'f>| {
            let builds = builds::parse(vec![compiled.clone()], design, &[], &ParseContext::default())?;
            let outlines = builds[0].design.outlines();
            let models =
                Models { elaborated: design, builds, yosys, time_limit: model_time, settings: Mutex::default() };
            anyhow::Ok(ProofSearch {
                models,
                outlines,
                simulator,
                time_limit: proof_time,
                writes_tests: false,
                cocotb: None,
            })
        };
        let setups = setups.iter().map(|setup| Ok((setup, setup.plain.as_ref().ok().map(search).transpose()?)));
        Ok(Self {
            executor,
            baseline,
            setups: block_in_place(|| setups.collect::<Result<_>>())?,
            proof_time,
            model_time,
        })
    }

    /// Compares the `mutant` with the original inside the task of one `setup`.
    async fn compare(&self, lease: &Lease, setup: &Setup<'_>, mutant: &Mutant) -> Result<BenchFinding> {
        let (Self { executor, baseline, .. }, TestBench { position, bench, .. }) = (self, setup.tasks[0]);
        let [builder, prover] =
            [self.model_time, self.proof_time].map(|limit| Prover { limit, cancel: &executor.cancel });
        let model = match &setup.model {
            Ok(model) => model,
            Err(cause) => return Ok(BenchFinding::Undecided(cause.clone())),
        };
        if bench.originals().any(|name| name == mutant.source.path()) {
            return bench.compare(model, mutant, (&builder, &prover)).await;
        }
        // The test makes the task's files from the design's, as with sv2v. So it has to run to make the mutant's.
        let mut workspace = executor.workspaces.get(lease, Slot::Plain).await?;
        let (files, steps) = (
            [(mutant.source.path().to_owned(), mutant.apply())],
            baseline.steps_for(baseline.number_at(*position).into_iter()),
        );
        let request = RunRequest::new(Activity::Check, SandboxState::Fresh(&files), &baseline.expected).only(&steps);
        let attempt = executor.run(&mut workspace, request).await?;
        let mutated = attempt.step(*position).and_then(|run| {
            let task = run.evidence.parsed.tasks.iter().find(|task| task.name == bench.task)?;
            read_bench(run, task, &workspace.places(&executor.project), |_| false)
        });
        match mutated {
            Some(mutated) => mutated.with_yosys_of(bench).compare(model, mutant, (&builder, &prover)).await,
            None => Ok(BenchFinding::Undecided(format!("`{}` has left no model of the mutant", bench.task))),
        }
    }

    /// Asks the prover whether `mutant` is the same as the original, whatever any task assumes or ties off.
    async fn prove(
        &self,
        lease: &Lease,
        (setup, search): &(&Setup<'_>, Option<ProofSearch<'_>>),
        mutant: &Mutant,
        before: Diagnosis,
    ) -> Result<Diagnosis> {
        let (Ok(PlainDesign { design, .. }), Some(search)) = (&setup.plain, search) else {
            let cause = setup.plain.as_ref().err().filter(|cause| !cause.is_empty());
            return Ok(Diagnosis {
                proof: Some(cause.map(|cause| format!("There is no proof: {cause}.")).unwrap_or_default()),
                ..before
            });
        };
        let place = &design.monitors.places.get(&mutant.id).cloned().unwrap_or_default();
        let by_structure = no_difference::by_structure(design, mutant, place);
        let mut diagnosis = by_structure.unwrap_or(Diagnosis { proof: None, ..before });
        diagnosis.configuration =
            diagnosis.configuration.or(no_difference::deciding_settings(&design.hierarchy, place));
        Ok(if diagnosis.proof.is_some() { diagnosis } else { search.prove(lease, mutant, diagnosis).await?.0 })
    }

    /// Explains `mutant`. The tests at some positions have had no answer for it, each with its own kind of `doubts`.
    pub async fn explain(&self, lease: &Lease, mutant: &Mutant, doubts: &[(usize, Doubt)]) -> Result<Explanation> {
        let reads = |setup: &Setup<'_>| {
            self.baseline
                .number_at(setup.tasks[0].position)
                .is_some_and(|number| self.baseline.tests[number].may_read(mutant))
        };
        let has_module = |setup: &Setup<'_>| {
            setup.modules.is_empty()
                || mutant.module.as_ref().is_none_or(|name| setup.modules.iter().any(|own| **own == **name))
        };
        let (has_terms, mut all) = (self.executor.project.config.terms_digest().is_some(), Vec::new());
        for own @ (setup, _) in self.setups.iter().filter(|(setup, _)| reads(setup) && has_module(setup)) {
            let (bench, finding) = (&setup.tasks[0].bench, self.compare(lease, setup, mutant).await?);
            let differs_legally = matches!(finding, BenchFinding::Differs(_));
            let differs = differs_legally || matches!(finding, BenchFinding::Forbidden(..) | BenchFinding::OnlyAtStart);
            let (mut diagnosis, mut waves) =
                wording::diagnosis(bench, Checked::by(&setup.tasks, doubts), mutant, finding);
            // The user's `assume` and `compare_when` may excuse what the task has seen.
            if !differs || has_terms {
                let unproved = Diagnosis { finding: DiagnosisKind::NotPropagated, ..diagnosis.clone() };
                let proved = self.prove(lease, own, mutant, if differs { unproved } else { diagnosis.clone() }).await?;
                if !differs || proved.finding == DiagnosisKind::Equivalent {
                    (diagnosis, waves) = (proved, None);
                }
            }
            all.push(Explanation { diagnosis, waves, is_modelled: true, differs, differs_legally });
        }
        // A proof counts only if it holds for every task, so any other finding goes before it.
        let rank = |found: &Explanation| {
            let Diagnosis { finding, concern, .. } = found.diagnosis;
            (
                finding == DiagnosisKind::Equivalent,
                finding != DiagnosisKind::NotDetected,
                !found.differs_legally,
                !found.differs,
                concern,
            )
        };
        let best = all.into_iter().min_by_key(rank).unwrap_or_else(|| {
            let diagnosis = self.without_model(mutant).with_nothing_to_prove();
            Explanation { diagnosis, waves: None, is_modelled: false, differs: false, differs_legally: false }
        });
        Ok(match self.unseen_task(mutant).filter(|_| best.diagnosis.finding == DiagnosisKind::Equivalent) {
            Some(cause) => Explanation { diagnosis: Diagnosis::unknown(cause).with_nothing_to_prove(), ..best },
            None => best,
        })
    }

    /// Says so if some formal test that reads the `mutant` has left no model to look into.
    fn unseen_task(&self, mutant: &Mutant) -> Option<&'static str> {
        let mut tests = self.baseline.tests.iter().filter(|test| test.may_read(mutant));
        let is_unseen = tests.any(|test| {
            let tasks = &self.baseline.expected[test.position].baseline.evidence.parsed.tasks;
            tasks.len() > self.baseline.benches.iter().filter(|own| own.position == test.position).count()
        });
        is_unseen.then_some("a formal task leaves no folder of its own, in which bitmoth could read its model")
    }

    fn without_model(&self, mutant: &Mutant) -> Diagnosis {
        let cause = format!("no test instantiates {}", mutant.module.as_deref().unwrap_or(mutant.source.file_name()));
        let unused = Diagnosis::new(DiagnosisKind::NotActivated, &cause, format!("It is in no model: {cause}."));
        let unused =
            unused.advising("give it a test, or take its file out of the targets").concerning(Concern::Configuration);
        self.unseen_task(mutant).map_or(unused, Diagnosis::unknown)
    }
}
