//! Follows a survivor through the simulation: whether it ever mattered, and how far its effect came.

use anyhow::Result;
use tokio::task::block_in_place;

use super::first_difference::FirstDifference;
use super::monitored_design::{MonitoredDesign, Samplings};
use super::no_difference;
use super::trace::Stream;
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
            && let Some(off) = no_difference::switched_off(self, &place)
        {
            // No proof is needed, since none would count.
            return Ok((Diagnosis { proof: Some(String::new()), ..off }, None));
        }
        diagnosis.configuration = no_difference::deciding(self, &place);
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
        let watched: Samplings = tops.chain(near).map(|module| (module, Sampling::Digests)).collect();
        let traces = match self.run(lease, Some(mutant), &watched, None).await? {
            Ok((traces, _)) => traces,
            Err(cause) => return Ok((Diagnosis::unknown(cause), None)),
        };
        let streams: Vec<_> =
            self.reference.files.keys().filter(|stream| watched.contains_key(&stream.module)).collect();
        let compared = block_in_place(|| {
            streams
                .iter()
                .map(|stream| Ok((*stream, self.reference.differences(&traces, stream)?)))
                .collect::<std::io::Result<Vec<_>>>()
        })?;
        let is_top = |stream: &Stream| self.is_top(stream.module, &stream.instance);
        let at_output = compared
            .iter()
            .filter(|(stream, _)| is_top(stream))
            .filter_map(|(stream, found)| Some((*stream, found.outputs.telling(place.is_race)?, *found)));
        let at_output = at_output.min_by_key(|(stream, position, _)| (stream.test, *position));
        let inside =
            compared.iter().filter_map(|(stream, found)| Some((*stream, found.all.telling(place.is_race)?, *found)));
        let inside =
            inside.min_by_key(|(stream, position, _)| (Some(stream.module) != place.module, stream.test, *position));

        if at_output.is_none() {
            let unseen = streams
                .iter()
                .filter(|stream| is_top(stream))
                .find_map(|stream| Some((stream, self.monitors.modules[stream.module].unseen_ports.first()?)));
            let is_sampled = |module| streams.iter().any(|stream| stream.module == module);
            if let Some((stream, port)) = unseen {
                return Ok((
                    Diagnosis::unknown(format!(
                        "the port `{port}` of {} cannot be watched",
                        self.monitors.modules[stream.module].name
                    )),
                    None,
                ));
            } else if !streams.iter().any(|stream| is_top(stream))
                || place.module.is_some_and(|module| !is_sampled(module))
            {
                return Ok((
                    Diagnosis::unknown(
                        "the design's clock and inputs never change, or it has too many instances to watch",
                    ),
                    None,
                ));
            }
        }
        let Some((stream, position, found)) = at_output.or(inside) else {
            if compared.iter().any(|(_, found)| found.all.first.is_some()) {
                return Ok((no_difference::raced(place), None));
            }
            let has_differed =
                probe.is_some_and(|(site, member)| member.is_told_by_value() && self.reach.has_hit(site, member));
            return Ok((
                if has_differed {
                    no_difference::masked(self, mutant, place)
                } else {
                    no_difference::without_effect(self, mutant, place)
                },
                None,
            ));
        };
        let sighting = FirstDifference { stream, position, found, is_at_output: at_output.is_some() };
        let (windows, mut sides) = (Samplings::from([(stream.module, sighting.sampling())]), Vec::new());
        for side in [None, Some(mutant)] {
            match self.run(lease, side, &windows, Some(stream.test)).await? {
                Ok((traces, _)) => sides.push(traces),
                Err(cause) => return Ok((Diagnosis::unknown(cause), None)),
            }
        }
        sighting.explain(self, place, [&sides[0], &sides[1]])
    }
}
