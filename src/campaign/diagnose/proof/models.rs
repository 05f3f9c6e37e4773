//! The prover's models of the unchanged design: one for each way in which the tests have built and set up a module.
//! Each is made when a mutant first needs it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use super::builds::ParsedBuild;
use crate::campaign::diagnose::elaborated::Elaborated;
use crate::mutant::Digest;
use crate::pool::lock;
use crate::prover::rehearsal::{Outputs, Rehearsal};
use crate::prover::yosys::Yosys;
use crate::prover::{Circuit, Start};
use crate::verilog::Design;
use crate::verilog::formal::{FormalDesign, Refusal, Setting, Subject};

/// A model leaves out at most this many modules that Yosys cannot be given.
const MOST_LEFT_OUT: usize = 8;

/// What the simulator has shown for some stimuli, or why that does not bear the model out.
type Rehearsed = OnceCell<Result<Outputs, String>>;

/// The ways in which a module is instantiated, or why it can have no model.
type Settings = Result<Vec<Arc<Instantiated>>, String>;

/// One module under one setting.
pub struct Instantiated {
    pub module: usize,
    /// This is a position among the builds.
    pub build: usize,
    pub setting: Setting,
    model: OnceCell<Result<Model, Refusal>>,
}

pub struct Model {
    pub formal: FormalDesign,
    pub circuit: Circuit,
    /// Each of these has had its module left out.
    pub refusals: Vec<Refusal>,
    /// This is the circuit with markers, and the stimuli that every check of the model starts with.
    pub marked: OnceCell<Result<(Circuit, Rehearsal), Refusal>>,
    /// The key is the digest of a list of stimuli.
    pub rehearsed: Mutex<HashMap<Digest, Arc<Rehearsed>>>,
}

pub struct Models<'m> {
    pub elaborated: &'m Elaborated<'m>,
    pub builds: Vec<ParsedBuild>,
    pub yosys: &'static Yosys,
    /// This limits all the work on one mutant that is no search.
    pub time_limit: Duration,
    pub settings: Mutex<HashMap<usize, Settings>>,
}

fn left_out(refusals: &[Refusal]) -> Vec<String> {
    refusals.iter().filter_map(|refusal| refusal.module.clone()).collect()
}

impl Models<'_> {
    /// Returns each different way in which the tests have instantiated `module`.
    pub fn settings_of(&self, module: usize) -> Settings {
        block_in_place(|| lock(&self.settings).entry(module).or_insert_with(|| self.find_settings(module)).clone())
    }

    fn find_settings(&self, module: usize) -> Settings {
        let (hierarchy, name) = (&self.elaborated.hierarchy, &self.elaborated.monitors.modules[module].name);
        let instances =
            hierarchy.instances_of(module).map(|instance| (instance.path.as_str(), hierarchy.parameters_of(instance)));
        let instances = Vec::from_iter(instances.collect::<IndexSet<_>>());
        let (mut found, mut is_placed) = (IndexMap::new(), vec![false; instances.len()]);
        for (build, ParsedBuild { compiled, design, doubt }) in self.builds.iter().enumerate() {
            let settings = design.settings(name, &instances, &compiled.parameters);
            // A file that cannot be read may be the very one that instantiates the module.
            if let Some(doubt) =
                doubt.as_ref().filter(|_| compiled.doubt.is_some() || compiled.first_mention(name).is_some())
            {
                return Err(doubt.clone());
            }
            is_placed.iter_mut().zip(&settings).for_each(|(is_placed, setting)| *is_placed |= setting.is_some());
            for setting in settings.into_iter().flatten().collect::<IndexSet<_>>() {
                let setting = setting.map_err(|refusal| refusal.to_string())?;
                // Builds that differ only in their testbenches often give the same model.
                let digest = match self.formal(design, module, &setting, &[]) {
                    Ok(formal) => formal.digest(),
                    Err(refusal) => Digest::of(format!("{build} {setting:?} {refusal}")),
                };
                found
                    .entry(digest)
                    .or_insert_with(|| Arc::new(Instantiated { module, build, setting, model: OnceCell::new() }));
            }
        }
        match is_placed.iter().position(|is_placed| !is_placed) {
            Some(lost) => Err(format!("no compiler was seen to read the code above {}", instances[lost].0)),
            None => Ok(found.into_values().collect()),
        }
    }

    fn formal(
        &self,
        design: &Design,
        module: usize,
        setting: &Setting,
        left_out: &[String],
    ) -> Result<FormalDesign, Refusal> {
        let terms = &self.elaborated.monitors.modules[module].terms;
        design.formal(&Subject {
            setting,
            harness: &self.elaborated.harness,
            terms,
            left_out,
            has_slang: self.yosys.has_slang,
        })
    }

    /// Writes the `mutated` design in the same way as the `model`.
    pub fn formal_like(
        &self,
        mutated: &Design,
        subject: &Instantiated,
        model: &Model,
    ) -> Result<FormalDesign, Refusal> {
        block_in_place(|| self.formal(mutated, subject.module, &subject.setting, &left_out(&model.refusals)))
    }

    /// Returns the model of `subject`. A module below it that stands in the way is left out.
    pub async fn model<'s>(&self, subject: &'s Instantiated) -> Result<&'s Result<Model, Refusal>> {
        let make = async || {
            let (design, cancel, mut refusals) =
                (&self.builds[subject.build].design, &self.elaborated.executor.cancel, Vec::new());
            loop {
                let refusal = match block_in_place(|| {
                    self.formal(design, subject.module, &subject.setting, &left_out(&refusals))
                }) {
                    Err(refusal) => refusal,
                    Ok(formal) => {
                        match self.yosys.circuit(&formal, &formal.for_yosys, self.time_limit, cancel).await? {
                            Err(refusal) => refusal,
                            Ok(circuit) => {
                                return Ok(Ok(Model {
                                    formal,
                                    circuit,
                                    refusals,
                                    marked: OnceCell::new(),
                                    rehearsed: Mutex::default(),
                                }));
                            }
                        }
                    }
                };
                let is_below = |name: &String| *name != subject.setting.module && !left_out(&refusals).contains(name);
                if !refusal.module.as_ref().is_some_and(is_below) || refusals.len() == MOST_LEFT_OUT {
                    return Ok(Err(refusal));
                }
                refusals.push(refusal);
            }
        };
        subject.model.get_or_try_init(make).await
    }

    /// Returns the resets that are active at the first edge of every clock, in every instance of `module`.
    pub fn start(&self, module: usize, formal: &FormalDesign) -> Start {
        let seen = || self.elaborated.starts.iter().filter(|start| start.module == module);
        let is_active = |(name, _): &&(String, bool)| {
            let mut levels = seen().filter(|start| start.reset == *name).peekable();
            levels.peek().is_some() && levels.all(|start| start.is_active)
        };
        let edges = seen().map(|start| (start.clock.clone(), start.is_rising)).collect();
        Start { resets: formal.resets.iter().filter(is_active).cloned().collect(), edges }
    }
}
