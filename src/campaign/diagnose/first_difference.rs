//! Puts into words a difference that has been seen.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde_json::json;

use super::difference::Difference;
use super::monitored_design::MonitoredDesign;
use crate::mutant::{Concern, Diagnosis, DiagnosisKind, Waves, shown_against};
use crate::tools::text::first_few;
use crate::verilog::instrument::monitor::MonitoredModule;

const MOST_NAMED_SIGNALS: usize = 5;

fn module_of<'m>(monitored: &'m MonitoredDesign<'_>, difference: &Difference) -> &'m MonitoredModule {
    &monitored.design.monitors.modules[difference.key.module]
}

fn name_of(monitored: &MonitoredDesign<'_>, difference: &Difference) -> String {
    module_of(monitored, difference).signals[difference.signal].name_at(difference.column.split('.').skip(1))
}

/// Returns words such as `is 1 instead of 0 at cycle 4 of clk (time 45)`.
fn what_and_when(monitored: &MonitoredDesign<'_>, difference: &Difference, waves: Option<&Waves>) -> String {
    let Difference { key, moment, original, mutated, .. } = difference;
    let when = match waves {
        Some(waves) => waves.when(waves.mark),
        None if monitored.has_time(key.test) => format!("time {}", moment.at),
        None => format!("change {} of its clocks or inputs", moment.at),
    };
    let has_several = monitored.reference.all[key].windows.len() > 1;
    let simulation = if has_several { format!(" in simulation {}", moment.simulation + 1) } else { String::new() };
    let test = monitored.design.executor.steps[key.test].name.as_ref().map(|name| format!(" of the test `{name}`"));
    format!(
        "is {} instead of {} at {when}{simulation}{}",
        shown_against(mutated, original),
        shown_against(original, mutated),
        test.unwrap_or_default()
    )
}

fn earlier_unknown(difference: &Difference) -> &'static str {
    if difference.follows_unknown { " Before that it differs only in bits that are x in the original." } else { "" }
}

/// Diagnoses a mutant whose first difference at an output is this one. If it `is_idle`, no output differs but for
/// data whose `valid` flag is low.
pub fn at_output(
    monitored: &MonitoredDesign<'_>,
    difference: &Difference,
    waves: Option<&Waves>,
    is_idle: bool,
) -> Diagnosis {
    let (module, key) = (module_of(monitored, difference), &difference.key);
    let tops = || {
        monitored.reference.all.keys().filter(|other| monitored.design.hierarchy.is_top(other.module, &other.instance))
    };
    let has_sibling = tops().any(|other| other.test == key.test && other != key);
    let instance = if has_sibling { format!(" of {}", key.instance.trim_start_matches("TOP.")) } else { String::new() };
    let (name, seen) = (name_of(monitored, difference), what_and_when(monitored, difference, waves));
    let explanation = format!("Output `{name}`{instance} {seen}, and no check noticed.{}", earlier_unknown(difference));

    let output = &module.signals[difference.signal].name;
    let is_one_design = tops().all(|other| other.module == key.module);
    let owner = if is_one_design { String::new() } else { format!(" of {}", module.name) };
    let Some(&flag) = module.guessed_flags.get(output).filter(|_| is_idle) else {
        let cause = format!("no test checks `{}`{owner} when it differs", output.trim_end());
        return Diagnosis::new(DiagnosisKind::NotDetected, cause, explanation);
    };
    let flag_name = &module.signals[flag].name;
    let known = module.terms.compare_when.iter().map(|(output, when)| (output, &when.text));
    let guessed =
        module.guessed_flags.iter().filter(|(_, other)| **other == flag).map(|(output, _)| (output, flag_name));
    let conditions: BTreeMap<_, _> = guessed.chain(known).collect();
    let pairs = conditions.into_iter().map(|(output, when)| format!("{}: {}", json!(output), json!(when)));
    let line = format!("\"compare_when\": {{{}}}", Vec::from_iter(pairs).join(", "));
    let cause = format!("data{owner} differs only while `{flag_name}` is low");
    Diagnosis::new(
        DiagnosisKind::NotDetected,
        cause,
        format!("{explanation} It differs only while `{flag_name}` is low."),
    )
    .advising(&format!("add a check, or if it does not count then, put {line} in the config"))
    .concerning(Concern::Corner)
}

/// Diagnoses a mutant that has these `differences` within the design, the most telling first. The `ending` says why no
/// check could see them.
pub fn inside(
    monitored: &MonitoredDesign<'_>,
    differences: &[Difference],
    waves: Option<&Waves>,
    ending: &str,
) -> Diagnosis {
    let first = &differences[0];
    let (name, module) = (name_of(monitored, first), module_of(monitored, first));
    let later = differences.iter().filter(|other| other.key == first.key && other.signal != first.signal);
    let others: IndexSet<_> =
        later.map(|other| format!("`{}`", module.signals[other.signal].name.trim_end())).collect();
    let spread = match others.len() {
        0 => String::new(),
        1 => format!(", and {} differs too", others[0]),
        _ => format!(", and {} differ too", first_few(others.into_iter(), MOST_NAMED_SIGNALS, ", ")),
    };
    let (instance, seen) = (first.key.instance.trim_start_matches("TOP."), what_and_when(monitored, first, waves));
    let explanation = format!("`{name}` in {instance} {seen}{spread}, but {ending}.{}", earlier_unknown(first));
    let cause =
        format!("a change of `{}` in {} reaches no output", module.signals[first.signal].name.trim_end(), module.name);
    Diagnosis::new(DiagnosisKind::NotPropagated, cause, explanation).concerning(Concern::Corner)
}
