//! Follows a survivor through the simulation: whether it ever mattered, and how far its effect came.

use anyhow::Result;
use tokio::task::block_in_place;

use super::first_difference::FirstDifference;
use super::monitored_design::{MonitoredDesign, Samplings};
use super::no_difference;
use super::trace::TraceKey;
use crate::mutant::{Diagnosis, DiagnosisKind, Mutant, Waves};
use crate::pool::Lease;
use crate::verilog::instrument::monitor::MutantPlace;
use crate::verilog::instrument::protocol::Sampling;

impl MonitoredDesign<'_> {
    /// Whether the testbench sees the outputs of `instance`: it is the `design_top`, or no watched instance holds it.
    pub fn is_top(&self, module: usize, instance: &str) -> bool {
        let is_named = |module: usize| {
            Some(&self.monitors.modules[module].name) == self.executor.project.config.design_top.as_ref()
        };
        let mut above = self
            .instances
            .iter()
            .filter(|other| instance.strip_prefix(&other.path).is_some_and(|rest| rest.starts_with('.')));
        let holds_named = || {
            self.instances.iter().any(|other| {
                is_named(other.module) && other.path.strip_prefix(instance).is_some_and(|rest| rest.starts_with('.'))
            })
        };
        is_named(module) && !above.clone().any(|other| is_named(other.module))
            || above.next().is_none() && !holds_named()
    }

    pub async fn observe(&self, lease: &Lease, mutant: &Mutant) -> Result<(Diagnosis, Option<Waves>)> {
        let place = self.monitors.places.get(&mutant.id).cloned().unwrap_or_default();
        let (mut diagnosis, waves) = self.follow(lease, mutant, &place).await?;
        if diagnosis.finding != DiagnosisKind::NotDetected
            && let Some(off) = no_difference::disabled_by_parameters(self, &place)
        {
            // No proof is needed, since none would count.
            return Ok((Diagnosis { proof: Some(String::new()), ..off }, None));
        }
        diagnosis.configuration = no_difference::deciding_settings(self, &place);
        Ok((diagnosis, waves))
    }

    async fn follow(&self, lease: &Lease, mutant: &Mutant, place: &MutantPlace) -> Result<(Diagnosis, Option<Waves>)> {
        let probe = self.probes.find(mutant.id);
        let is_idle = probe.is_some_and(|(site, member)| {
            !self.executor.tests().into_iter().any(|test| self.reach.may_matter(test, site, member))
        });
        if is_idle
            || place.module.is_some_and(|module| !self.instances.iter().any(|instance| instance.module == module))
        {
            return Ok((no_difference::not_activated(self, mutant, place), None));
        }
        let tops = self
            .instances
            .iter()
            .filter(|instance| self.is_top(instance.module, &instance.path))
            .map(|instance| instance.module);
        let near = (0..self.monitors.modules.len())
            .filter(|&module| place.is_connection || place.module.is_none_or(|own| own == module));
        let samplings: Samplings = tops.chain(near).map(|module| (module, Sampling::Digests)).collect();
        let traces = match self.run(lease, Some(mutant), &samplings, None).await? {
            Ok((traces, _)) => traces,
            Err(cause) => return Ok((Diagnosis::unknown(cause), None)),
        };
        let keys: Vec<_> = self.reference.files.keys().filter(|key| samplings.contains_key(&key.module)).collect();
        let compared = block_in_place(|| {
            keys.iter()
                .map(|key| Ok((*key, self.reference.differences(&traces, key)?)))
                .collect::<std::io::Result<Vec<_>>>()
        })?;
        let is_top = |key: &TraceKey| self.is_top(key.module, &key.instance);
        let at_output = compared
            .iter()
            .filter(|(key, _)| is_top(key))
            .filter_map(|(key, found)| Some((*key, found.outputs.best_to_show(place.is_race)?, *found)));
        let at_output = at_output.min_by_key(|(key, position, _)| (key.test, *position));
        let inside =
            compared.iter().filter_map(|(key, found)| Some((*key, found.all.best_to_show(place.is_race)?, *found)));
        let inside = inside.min_by_key(|(key, position, _)| (Some(key.module) != place.module, key.test, *position));

        if at_output.is_none() {
            let unseen = keys
                .iter()
                .filter(|key| is_top(key))
                .find_map(|key| Some((key, self.monitors.modules[key.module].unreadable_ports.first()?)));
            let is_sampled = |module| keys.iter().any(|key| key.module == module);
            if let Some((key, port)) = unseen {
                return Ok((
                    Diagnosis::unknown(format!(
                        "the port `{port}` of {} cannot be watched",
                        self.monitors.modules[key.module].name
                    )),
                    None,
                ));
            } else if !keys.iter().any(|key| is_top(key)) || place.module.is_some_and(|module| !is_sampled(module)) {
                return Ok((
                    Diagnosis::unknown(
                        "the design's clock and inputs never change, or it has too many instances to watch",
                    ),
                    None,
                ));
            }
        }
        let Some((key, position, found)) = at_output.or(inside) else {
            if compared.iter().any(|(_, found)| found.all.first.is_some()) {
                return Ok((no_difference::raced(place), None));
            }
            let has_differed =
                probe.is_some_and(|(site, member)| member.compares_values() && self.reach.has_hit(site, member));
            return Ok((
                if has_differed {
                    no_difference::masked(self, mutant, place)
                } else {
                    no_difference::without_effect(self, mutant, place)
                },
                None,
            ));
        };
        let difference = FirstDifference { key, position, found, is_at_output: at_output.is_some() };
        let (windows, mut sides) = (Samplings::from([(key.module, difference.sampling())]), Vec::new());
        for side in [None, Some(mutant)] {
            match self.run(lease, side, &windows, Some(key.test)).await? {
                Ok((traces, _)) => sides.push(traces),
                Err(cause) => return Ok((Diagnosis::unknown(cause), None)),
            }
        }
        difference.explain(self, place, [&sides[0], &sides[1]])
    }
}
