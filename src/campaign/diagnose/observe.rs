//! Follows a survivor through the simulation: whether it ever mattered, and how far its effect came.

use anyhow::Result;
use tokio::task::block_in_place;

use super::stage::{Stage, Windows};
use super::trace::{Differences, Position, Stream, Traces};
use super::{idle, waves};
use crate::mutant::{Diagnosis, Finding, Mutant, Waves, hexadecimal};
use crate::pool::Lease;
use crate::verilog::watch::{Direction, Place};

/// The samples of a window before the difference, and in all.
const LEAD: u64 = 32;
const WINDOW: u64 = 128;

/// `names` in a sentence, the first few of them.
fn listed(names: &[String]) -> String {
    let shown: Vec<_> = names.iter().take(5).map(|name| format!("`{name}`")).collect();
    if names.len() > shown.len() {
        format!("{} and {} more", shown.join(", "), names.len() - shown.len())
    } else {
        shown.join(", ")
    }
}

impl Stage<'_> {
    /// Whether the testbench sees the outputs of `instance`: it is the `design_top`, or no watched instance holds it.
    pub fn is_top(&self, module: usize, instance: &str) -> bool {
        let is_named =
            |module: usize| Some(&self.watch.modules[module].name) == self.lab.project.config.design_top.as_ref();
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
        let place = self.watch.places.get(&mutant.id).cloned().unwrap_or_default();
        let (mut diagnosis, waves) = self.follow(lease, mutant, &place).await?;
        if diagnosis.finding != Finding::NotDetected
            && let Some(off) = idle::switched_off(self, &place)
        {
            // No proof is needed, since none would count.
            return Ok((Diagnosis { proof: Some(String::new()), ..off }, None));
        }
        diagnosis.configuration = idle::deciding(self, &place);
        Ok((diagnosis, waves))
    }

    async fn follow(&self, lease: &Lease, mutant: &Mutant, place: &Place) -> Result<(Diagnosis, Option<Waves>)> {
        let probe = self.probes.members().find(|(_, member)| member.id == mutant.id);
        let is_idle = probe.is_some_and(|(site, member)| {
            !self.lab.tests().into_iter().any(|test| self.reach.may_matter(test, site, member))
        });
        if is_idle
            || place.module.is_some_and(|module| !self.instances.iter().any(|instance| instance.module == module))
        {
            return Ok((idle::not_activated(self, mutant, place), None));
        }
        let tops = self
            .instances
            .iter()
            .filter(|instance| self.is_top(instance.module, &instance.path))
            .map(|instance| instance.module);
        let near = (0..self.watch.modules.len())
            .filter(|&module| place.is_connection || place.module.is_none_or(|own| own == module));
        let watched: Windows = tops.chain(near).map(|module| (module, (0, 0))).collect();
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
            .filter_map(|(stream, found)| Some((*stream, found.outputs.telling()?, *found)));
        let at_output = at_output.min_by_key(|(stream, position, _)| (stream.test, *position));
        let inside = compared.iter().filter_map(|(stream, found)| Some((*stream, found.all.telling()?, *found)));
        let inside =
            inside.min_by_key(|(stream, position, _)| (Some(stream.module) != place.module, stream.test, *position));

        if at_output.is_none() {
            let unseen = streams
                .iter()
                .filter(|stream| is_top(stream))
                .find_map(|stream| Some((stream, self.watch.modules[stream.module].unseen_ports.first()?)));
            let is_sampled = |module| streams.iter().any(|stream| stream.module == module);
            if let Some((stream, port)) = unseen {
                return Ok((
                    Diagnosis::unknown(format!(
                        "the port `{port}` of {} cannot be watched",
                        self.watch.modules[stream.module].name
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
            let has_differed =
                probe.is_some_and(|(site, member)| member.is_told_by_value() && self.reach.has_hit(site, member));
            return Ok((
                if has_differed { idle::masked(mutant, place) } else { idle::without_effect(self, mutant, place) },
                None,
            ));
        };
        let first = position.1.saturating_sub(LEAD);
        let windows = Windows::from([(stream.module, (first, WINDOW))]);
        let mut sides = Vec::new();
        for side in [None, Some(mutant)] {
            match self.run(lease, side, &windows, Some(stream.test)).await? {
                Ok((traces, _)) => sides.push(traces),
                Err(cause) => return Ok((Diagnosis::unknown(cause), None)),
            }
        }
        self.explain(place, (stream, position, found), [&sides[0], &sides[1]], at_output.is_some())
    }

    fn explain(
        &self,
        place: &Place,
        (stream, position, found): (&Stream, Position, Differences),
        sides: [&Traces; 2],
        is_at_output: bool,
    ) -> Result<(Diagnosis, Option<Waves>)> {
        let (module, first) = (&self.watch.modules[stream.module], position.1.saturating_sub(LEAD));
        let (original, mutated) = (sides[0].window(stream, position.0)?, sides[1].window(stream, position.0)?);
        let columns = original
            .iter()
            .zip(&mutated)
            .take_while(|((_, ours), (_, theirs))| ours.len() == module.signals.len() && theirs.len() == ours.len())
            .count();
        let differing = (0..columns).flat_map(|column| (0..module.signals.len()).map(move |signal| (column, signal)));
        let differing: Vec<_> =
            differing.filter(|&(column, signal)| original[column].1[signal] != mutated[column].1[signal]).collect();
        let is_output =
            |&&(_, signal): &&(usize, usize)| is_at_output && module.signals[signal].direction == Direction::Output;
        // No check could expect a value of an output that is x in the original.
        let is_known = |&&(column, signal): &&(usize, usize)| {
            original[column].1[signal]
                .bytes()
                .zip(mutated[column].1[signal].bytes())
                .any(|(ours, theirs)| ours != theirs && ours != b'x')
        };
        let goes_on = found.outputs.last.is_some_and(|last| last >= (position.0, first + WINDOW));
        let output =
            differing.iter().filter(is_output).find(is_known).or(differing.iter().find(is_output).filter(|_| goes_on));
        let is_target = |&&(_, signal): &&(usize, usize)| place.targets.contains(&module.signals[signal].name);
        let Some(&(column, signal)) = output
            .or(differing.iter().filter(is_known).find(is_target))
            .or(differing.iter().find(is_known))
            .or(differing.first())
        else {
            let cause = format!("the clock of {} runs differently, and no output differs", module.name);
            let diagnosis = Diagnosis::new(Finding::NotPropagated, &cause, format!("In {}, {cause}.", stream.instance));
            return Ok((
                if is_at_output || module.clocks.is_empty() {
                    Diagnosis::unknown("a difference did not come again in a second run")
                } else {
                    diagnosis
                },
                None,
            ));
        };

        let reached: indexmap::IndexSet<_> = [signal]
            .into_iter()
            .chain(differing.iter().filter(is_output).chain(&differing).map(|&(_, signal)| signal))
            .collect();
        let waves =
            waves::of(module, stream, first, [&original[..columns], &mutated[..columns]], &reached, place, column);
        let (name, when) = (&module.signals[signal].name, waves.when(column));
        let test =
            self.lab.steps[stream.test].name.as_ref().map(|test| format!(" of the test `{test}`")).unwrap_or_default();
        let shown = |bits: &str| if bits.len() == 1 { bits.to_owned() } else { format!("'h{}", hexadecimal(bits)) };
        let values = match module.signals[signal].bounds {
            Some(_) => "differs".to_owned(),
            None => {
                format!("is {} instead of {}", shown(&mutated[column].1[signal]), shown(&original[column].1[signal]))
            }
        };
        let diagnosis = if output.is_some() {
            Diagnosis::new(
                Finding::NotDetected,
                format!("no test checks `{name}` when it differs"),
                format!("Output `{name}` {values} at {when}{test}, and no check noticed."),
            )
        } else {
            let others: Vec<_> = reached.iter().skip(1).map(|&signal| module.signals[signal].name.clone()).collect();
            let spread =
                if others.is_empty() { String::new() } else { format!(", and that reaches {}", listed(&others)) };
            let end =
                if is_at_output { "outputs differ only while they are x in the original" } else { "no output differs" };
            Diagnosis::new(
                Finding::NotPropagated,
                format!("a change of `{name}` in {} reaches no output", module.name),
                format!("`{name}` in {} {values} at {when}{test}{spread}, but {end}.", waves.instance),
            )
        };
        Ok((diagnosis, Some(waves)))
    }
}
