//! Follows a survivor through the simulation: whether it ever mattered, and how far its effect came.

use anyhow::Result;
use tokio::task::block_in_place;

use super::difference::{Difference, Runs};
use super::elaborated::Elaborated;
use super::monitored_design::{MonitoredDesign, Samplings};
use super::trace::{TraceKey, Traces};
use super::{first_difference, no_difference, waves};
use crate::mutant::{Diagnosis, Mutant, Waves};
use crate::pool::Lease;
use crate::verilog::instrument::monitor::{MutantPlace, SignalDirection};
use crate::verilog::instrument::protocol::Sampling;

/// A diagnosis, with the waves around the first difference if there is one.
type Observation = (Diagnosis, Option<Waves>);

struct Survivor<'s> {
    monitored: &'s MonitoredDesign<'s>,
    lease: &'s Lease,
    mutant: &'s Mutant,
    place: &'s MutantPlace,
}

pub async fn diagnose(monitored: &MonitoredDesign<'_>, lease: &Lease, mutant: &Mutant) -> Result<Observation> {
    let place = &monitored.design.monitors.places.get(&mutant.id).cloned().unwrap_or_default();
    if let Some(unused) = no_difference::never_used(&monitored.design, place) {
        return Ok((unused, None));
    }
    let (mut diagnosis, waves) = Survivor { monitored, lease, mutant, place }.follow().await?;
    diagnosis.configuration =
        diagnosis.configuration.or(no_difference::deciding_settings(&monitored.design.hierarchy, place));
    Ok((diagnosis, waves))
}

/// Whether some simulation has the mutant's code, as far as the design's structure tells.
pub fn is_simulated(MonitoredDesign { design, .. }: &MonitoredDesign<'_>, mutant: &Mutant) -> bool {
    design.monitors.places.get(&mutant.id).is_none_or(|place| {
        no_difference::by_structure(design, mutant, place).is_none_or(|diagnosis| diagnosis.proof.is_none())
    })
}

fn upset_race() -> Diagnosis {
    Diagnosis::unknown("a blocking assignment races, and monitors change which process wins")
        .advising("leave it to lint, and waive it")
}

impl Survivor<'_> {
    async fn follow(&self) -> Result<Observation> {
        let Self { monitored, lease, mutant, place } = *self;
        let out_of_reach = no_difference::out_of_reach(&monitored.design, mutant, place);
        if monitored.never_matters(mutant.id) {
            return Ok((
                out_of_reach.unwrap_or_else(|| no_difference::not_activated(&monitored.design, mutant, place)),
                None,
            ));
        }
        // The design's structure is believed only once a simulation has shown no output to differ.
        if let Some(diagnosis) = &out_of_reach {
            let Ok(mutated) = monitored.run(lease, Some(mutant), &monitored.samplings([])).await? else {
                return Ok((if place.is_race { upset_race() } else { diagnosis.clone() }, None));
            };
            if self.output_differences(&mutated)?.is_empty() {
                return Ok((diagnosis.clone(), None));
            }
        }
        let samplings = monitored.samplings([place]);
        let mutated = match monitored.run(lease, Some(mutant), &samplings).await? {
            Ok(traces) => traces,
            Err(cause) => return Ok((if place.is_race { upset_race() } else { Diagnosis::unknown(cause) }, None)),
        };
        let runs = Runs { original: &monitored.reference, mutated: &mutated };
        let outputs = self.output_differences(&mutated)?;
        if let Some(first) = outputs.first().filter(|first| first.is_known) {
            let has_flag = monitored.design.monitors.modules[first.key.module].has_guessed_flag(first.signal);
            let is_idle = has_flag
                && !block_in_place(|| monitored.output_differences(runs, true))?.iter().any(|found| found.is_known);
            let waves = self.waves(&mutated, &outputs).await?;
            return Ok((first_difference::at_output(monitored, first, waves.as_ref(), is_idle), waves));
        }
        if let Some(cause) = self.blind_spot(&mutated) {
            return Ok((Diagnosis::unknown(cause), None));
        }
        let inside = block_in_place(|| self.differences_inside(runs, &samplings))?;
        let Some(first) = inside.first().filter(|_| !place.is_race) else {
            return Ok((self.without_difference(), None));
        };
        let module = &monitored.design.monitors.modules[first.key.module];
        let ending = match module.conditions.contains_key(&module.signals[first.signal].name) {
            _ if !outputs.is_empty() => "outputs differ only while they are x in the original",
            true => "only while `compare_when` says that it does not count",
            false => "no output of the design differs",
        };
        let waves = self.waves(&mutated, &inside).await?;
        let diagnosis = first_difference::inside(monitored, &inside, waves.as_ref(), ending);
        Ok((no_difference::held_back(&monitored.design, place, diagnosis), waves))
    }

    fn output_differences(&self, mutated: &Traces) -> Result<Vec<Difference>> {
        let runs = Runs { original: &self.monitored.reference, mutated };
        let found = block_in_place(|| self.monitored.output_differences(runs, false))?;
        if found.is_empty() {
            self.monitored.keep_as_usual(mutated);
        }
        Ok(found)
    }

    fn without_difference(&self) -> Diagnosis {
        let Self { monitored, mutant, place, .. } = *self;
        let probe = monitored.probes.find(mutant.id);
        if place.is_race {
            no_difference::raced(&monitored.design, mutant, place)
        } else if probe.is_some_and(|(site, member)| member.compares_values() && monitored.reach.has_hit(site, member))
        {
            no_difference::masked(&monitored.design, mutant, place)
        } else {
            no_difference::not_activated(&monitored.design, mutant, place)
        }
    }

    /// Says why the `mutated` run cannot show that no output differs, if it cannot.
    fn blind_spot(&self, mutated: &Traces) -> Option<String> {
        let MonitoredDesign { design: Elaborated { monitors, hierarchy, .. }, reference, .. } = self.monitored;
        let is_traced = |key: &TraceKey| mutated.all.contains_key(key);
        hierarchy.tops().find_map(|top| {
            let module = &monitors.modules[top.module];
            let mut keys =
                reference.all.keys().filter(|key| (key.module, &key.instance) == (top.module, &top.path)).peekable();
            match module.unreadable_ports.first() {
                Some(port) => Some(format!("the port `{port}` of {} cannot be watched", module.name)),
                None if keys.peek().is_none() || !keys.all(is_traced) => {
                    Some(format!("{} left no trace of its signals", top.path))
                }
                None => None,
            }
        })
    }

    /// Returns the first difference of each signal that was written. Those that the mutant feeds directly come first.
    fn differences_inside(&self, runs: Runs<'_>, samplings: &Samplings) -> Result<Vec<Difference>> {
        let (monitors, mut found) = (&self.monitored.design.monitors, Vec::new());
        for (key, trace) in &runs.mutated.all {
            let Some(Sampling { always, .. }) = samplings.get(&key.module) else { continue };
            for (name, column) in &trace.columns {
                if monitors.modules[key.module].signals[column.signal].direction != SignalDirection::Added {
                    found.extend(runs.first_difference(key, name, None, always.contains(&column.signal))?);
                }
            }
        }
        let fed = monitors.first_signals(self.place);
        found.sort_by_key(|found| (!found.is_known, !fed.contains(&(found.key.module, found.signal)), found.order()));
        Ok(found)
    }

    /// Returns the waves around the first of the `differences`. If it comes late, both designs run once more for them.
    async fn waves(&self, mutated: &Traces, differences: &[Difference]) -> Result<Option<Waves>> {
        let Self { monitored, lease, mutant, place } = *self;
        let (first, key) = (&differences[0], &differences[0].key);
        let (module, has_time) = (&monitored.design.monitors.modules[key.module], monitored.has_time(key.test));
        let differing: Vec<_> =
            differences.iter().filter(|other| other.key == *key).map(|other| &*other.column).collect();
        let names = if place.module == Some(key.module) { &place.names[..] } else { &[] };
        let draw = |original: &Traces, mutated: &Traces| {
            block_in_place(|| waves::of(module, Runs { original, mutated }, first, &differing, names, has_time))
        };
        if let Some(waves) = draw(&monitored.reference, mutated)? {
            return Ok(Some(waves));
        }
        let run = |mutant| monitored.run_window(lease, mutant, key, waves::ticks_around(first));
        let Some(mutated) = run(Some(mutant)).await? else { return Ok(None) };
        let Some(original) = run(None).await? else { return Ok(None) };
        Ok(draw(&original, &mutated)?)
    }
}
