//! Follows a survivor through the simulation: whether it ever mattered, and how far its effect came.

use anyhow::Result;
use tokio::task::block_in_place;

use super::first_difference::FirstDifference;
use super::hierarchy::Hierarchy;
use super::monitored_design::{MonitoredDesign, Samplings};
use super::no_difference;
use super::trace::{Differences, TraceKey};
use crate::mutant::{Diagnosis, DiagnosisKind, Mutant, Waves};
use crate::pool::Lease;
use crate::verilog::instrument::monitor::MutantPlace;
use crate::verilog::instrument::protocol::Sampling;

/// A diagnosis, with the waves around the first difference if there is one.
type Observation = (Diagnosis, Option<Waves>);

pub async fn diagnose(monitored: &MonitoredDesign<'_>, lease: &Lease, mutant: &Mutant) -> Result<Observation> {
    let place = monitored.monitors.places.get(&mutant.id).cloned().unwrap_or_default();
    let (mut diagnosis, waves) = follow(monitored, lease, mutant, &place).await?;
    if diagnosis.finding != DiagnosisKind::NotDetected
        && let Some(disabled) = no_difference::disabled_by_parameters(&monitored.hierarchy, &place)
    {
        // A proof would hold only for the tests' parameters, and so would not count.
        return Ok((disabled.with_nothing_to_prove(), None));
    }
    diagnosis.configuration = no_difference::deciding_settings(&monitored.hierarchy, &place);
    Ok((diagnosis, waves))
}

/// Says why the traces `keys` cannot show that no output differs, if they cannot.
fn blind_spot(hierarchy: &Hierarchy, keys: &[&TraceKey], place: &MutantPlace) -> Option<String> {
    let tops = keys.iter().filter(|key| hierarchy.is_top(key.module, &key.instance));
    let tops: Vec<_> = tops.map(|key| &hierarchy.monitors.modules[key.module]).collect();
    if let Some((top, port)) = tops.iter().find_map(|top| Some((top, top.unreadable_ports.first()?))) {
        return Some(format!("the port `{port}` of {} cannot be watched", top.name));
    }
    let lacks_samples = tops.is_empty() || place.module.is_some_and(|own| keys.iter().all(|key| key.module != own));
    lacks_samples
        .then(|| "the design's clock and inputs never change, or it has too many instances to watch".to_owned())
}

/// Compares the mutant's digests with the original's, and then runs both again for the values around a difference.
async fn follow(
    monitored: &MonitoredDesign<'_>,
    lease: &Lease,
    mutant: &Mutant,
    place: &MutantPlace,
) -> Result<Observation> {
    let MonitoredDesign { monitors, hierarchy, reference, .. } = monitored;
    if monitored.never_matters(mutant.id) || place.module.is_some_and(|module| !hierarchy.is_instantiated(module)) {
        return Ok((no_difference::not_activated(monitored, mutant, place), None));
    }
    let is_near = |module: &usize| place.is_connection || place.module.is_none_or(|own| own == *module);
    let modules = hierarchy.tops().map(|top| top.module).chain((0..monitors.modules.len()).filter(is_near));
    let samplings: Samplings = modules.map(|module| (module, Sampling::Digests)).collect();
    let traces = match monitored.run(lease, Some(mutant), &samplings, None).await? {
        Ok((traces, _)) => traces,
        Err(cause) => return Ok((Diagnosis::unknown(cause), None)),
    };
    let keys: Vec<_> = reference.files.keys().filter(|key| samplings.contains_key(&key.module)).collect();
    let compared = keys.iter().map(|&key| Ok((key, reference.differences(&traces, key)?)));
    let compared = block_in_place(|| compared.collect::<Result<Vec<_>>>())?;
    let at_output = compared
        .iter()
        .filter(|(key, _)| hierarchy.is_top(key.module, &key.instance))
        .filter_map(|&(key, found)| Some((key, found.outputs.best_to_show(place.is_race)?, found)))
        .min_by_key(|&(key, position, _)| (key.test, position));
    let inside = compared
        .iter()
        .filter_map(|&(key, found)| Some((key, found.all.best_to_show(place.is_race)?, found)))
        .min_by_key(|&(key, position, _)| (Some(key.module) != place.module, key.test, position));

    if at_output.is_none()
        && let Some(cause) = blind_spot(hierarchy, &keys, place)
    {
        return Ok((Diagnosis::unknown(cause), None));
    }
    let Some((key, position, found)) = at_output.or(inside) else {
        let probe = monitored.probes.find(mutant.id);
        let diagnosis = if compared.iter().any(|(_, found)| found.all.first.is_some()) {
            no_difference::raced(place)
        } else if probe.is_some_and(|(site, member)| member.compares_values() && monitored.reach.has_hit(site, member))
        {
            no_difference::masked(monitored, mutant, place)
        } else {
            no_difference::without_effect(monitored, mutant, place)
        };
        return Ok((diagnosis, None));
    };
    let is_seen_while_valid =
        compared.iter().any(|(key, found)| found.is_seen_while_valid && hierarchy.is_top(key.module, &key.instance));
    let found = Differences { is_seen_while_valid, ..found };
    let difference = FirstDifference { key, position, found, is_at_output: at_output.is_some() };
    let (windows, mut sides) = (Samplings::from([(key.module, difference.sampling())]), Vec::new());
    for side in [None, Some(mutant)] {
        match monitored.run(lease, side, &windows, Some(key.test)).await? {
            Ok((traces, _)) => sides.push(traces),
            Err(cause) => return Ok((Diagnosis::unknown(cause), None)),
        }
    }
    difference.explain(monitored, place, [&sides[0], &sides[1]])
}
