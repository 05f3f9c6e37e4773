//! Says why a mutant made no signal differ: what never happened, or which parameter has its code switched off.

use indexmap::IndexSet;

use super::hierarchy::Hierarchy;
use super::monitored_design::MonitoredDesign;
use crate::mutant::{Diagnosis, DiagnosisKind, Mutant, Span};
use crate::tools::text::first_few;
use crate::verilog::Place;
use crate::verilog::instrument::guard::Branch;
use crate::verilog::instrument::monitor::MutantPlace;
use crate::verilog::instrument::protocol::Instance;

pub fn untested_configuration(settings: &str) -> Diagnosis {
    let explanation = format!("It cannot matter while {settings}, and no test uses another configuration.");
    Diagnosis::new(DiagnosisKind::NotActivated, format!("every test has {settings}"), explanation)
        .advising("test another configuration")
}

/// Diagnoses a mutant in `module` that concerns `code` which no tested configuration has.
pub fn never_elaborated(hierarchy: &Hierarchy, module: Option<usize>, code: &Place) -> Diagnosis {
    let settings =
        module.map(|module| hierarchy.settings(module, &hierarchy.monitors.modules[module].logic_parameters));
    let cause = format!("no tested configuration has the code at {code}");
    let settings =
        settings.filter(|settings| !settings.is_empty()).map(|settings| format!(": every test has {settings}"));
    let explanation = format!("It cannot matter here, since {cause}{}.", settings.unwrap_or_default());
    Diagnosis::new(DiagnosisKind::NotActivated, cause, explanation).advising("test another configuration")
}

/// Diagnoses a mutant whose code the tests' parameters switch off. Returns `None` for any other mutant.
pub fn disabled_by_parameters(hierarchy: &Hierarchy, place: &MutantPlace) -> Option<Diagnosis> {
    // A module that the testbench itself instantiates is in use, whatever becomes of its other instances.
    let is_used = place.module.is_some_and(|module| hierarchy.is_instantiated(module));
    let gates = [Some(&place.own_gate), (!is_used).then_some(&place.instances_gate), Some(&place.readers_gate)];
    let settings = gates.into_iter().flatten().find_map(|gate| hierarchy.disabling_settings(gate))?;
    Some(untested_configuration(&settings))
}

/// Describes the settings that decide whether the mutant changes anything. It may be harmless only under those.
pub fn deciding_settings(hierarchy: &Hierarchy, place: &MutantPlace) -> Option<String> {
    Some(hierarchy.settings(place.module?, &place.parameters)).filter(|settings| !settings.is_empty())
}

/// Describes the settings that may be all that keeps a mutant from the ports of `top`. The parameters of the mutant's
/// own module count only if its variables `are_dead`, which means that they reach no output of the synthesised circuit.
pub fn masking_settings(hierarchy: &Hierarchy, place: &MutantPlace, top: usize, are_dead: bool) -> Option<String> {
    const MAX_NAMED_SETTINGS: usize = 4;
    let is_under = |inner: &&Instance| hierarchy.instances_of(top).any(|outer| outer.holds(&inner.path));
    let modules: IndexSet<_> = hierarchy.instances.iter().filter(is_under).map(|inner| inner.module).collect();
    let parameters = |module: usize| match place.module {
        Some(own) if own == module => place.downstream_parameters.iter().filter(|_| are_dead).collect(),
        Some(own) if own == top && !(are_dead && place.enters_instance) => Vec::new(),
        _ => hierarchy.monitors.modules[module].logic_parameters.iter().collect(),
    };
    let mut settings = IndexSet::new();
    for module in modules {
        settings
            .extend(parameters(module).into_iter().map(|name| hierarchy.settings(module, std::slice::from_ref(name))));
    }
    (!settings.is_empty()).then(|| first_few(settings.into_iter(), MAX_NAMED_SETTINGS, ", "))
}

/// Names the variable that the mutated statement assigns or, if there is not exactly one, the mutant's location.
fn subject(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> String {
    let [target] = &place.targets[..] else { return format!("the code at {}", mutant.location()) };
    let owner = place.module.map_or(mutant.source.file_name(), |module| &monitored.monitors.modules[module].name);
    format!("`{target}` in {owner}")
}

fn is_within(place: &MutantPlace, span: Span) -> bool {
    place.spans.iter().all(|own| span.contains(*own) && own.start < span.end)
}

/// Returns the wanted branches of the mutant's file that no test has taken.
fn untaken_branches<'m>(
    monitored: &'m MonitoredDesign<'_>,
    mutant: &Mutant,
    is_wanted: impl Fn(&Branch) -> bool,
) -> impl Iterator<Item = &'m Branch> {
    let in_file = monitored.probes.branches.iter().filter(|branch| branch.file == mutant.source.path());
    in_file.filter(move |branch| is_wanted(branch) && monitored.never_matters(branch.id))
}

fn blame_branch(branch: &Branch, effect: &str) -> Diagnosis {
    let cause = format!("{} at {}:{}", branch.never, branch.file, branch.line);
    Diagnosis::new(DiagnosisKind::NotActivated, &cause, format!("In these tests {cause}, {effect}."))
}

/// Diagnoses a mutant within a branch that never ran, and blames the outermost such branch.
fn never_run(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> Option<Diagnosis> {
    let around = untaken_branches(monitored, mutant, |branch| is_within(place, branch.span));
    Some(blame_branch(around.min_by_key(|branch| branch.span.start)?, "so this code never runs"))
}

/// Diagnoses a mutant that is known never to have given another value.
pub fn not_activated(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    if let Some(module) = place.module.filter(|&module| !monitored.hierarchy.is_instantiated(module)) {
        let cause = format!("no test instantiates {}", monitored.monitors.modules[module].name);
        // There are no parameters to prove it under.
        return Diagnosis::new(DiagnosisKind::NotActivated, &cause, format!("It never runs: {cause}."))
            .with_nothing_to_prove();
    }
    let is_chosen_by_mutant = |branch: &Branch| branch.condition.is_some_and(|span| is_within(place, span));
    never_run(monitored, mutant, place).unwrap_or_else(|| {
        match untaken_branches(monitored, mutant, is_chosen_by_mutant).next() {
            Some(branch) => blame_branch(branch, "and the changed condition never says otherwise"),
            None => never_another_value(monitored, mutant, place),
        }
    })
}

fn never_another_value(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    let (original, mutated) = mutant.change();
    let never = match mutated.as_str() {
        "1'b0" => format!("`{original}` is never true where it counts"),
        "1'b1" => format!("`{original}` is never false where it counts"),
        "" => format!("`{original}` never changes a value"),
        _ => format!("`{mutated}` never gives another value than `{original}`"),
    };
    let cause = format!("no test makes {} get another value", subject(monitored, mutant, place));
    Diagnosis::new(DiagnosisKind::NotActivated, cause, format!("In these tests {never}."))
}

/// Returns a variable that the mutated statement assigns, and that no monitor reads.
fn unmonitored_target<'p>(monitored: &MonitoredDesign<'_>, place: &'p MutantPlace) -> Option<&'p String> {
    let signals = &monitored.monitors.modules[place.module?].signals;
    place.targets.iter().find(|target| !signals.iter().any(|signal| signal.name == **target))
}

/// Diagnoses a mutant that made no monitored signal differ, and of which no probe tells more.
pub fn without_effect(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    match (never_run(monitored, mutant, place), unmonitored_target(monitored, place)) {
        (Some(diagnosis), _) => diagnosis,
        (None, Some(target)) => Diagnosis::unknown(format!(
            "no output differs, and monitors cannot tell whether `{target}` does, since it is declared in an inner block or is no plain vector"
        )),
        (None, None) => never_another_value(monitored, mutant, place),
    }
}

/// Diagnoses a mutant that gave another value, which no signal kept.
pub fn masked(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    let cause = format!("a change of {} reaches no output", subject(monitored, mutant, place));
    let end = match unmonitored_target(monitored, place) {
        Some(_) => "no output of the design differs",
        None => "that is overwritten or makes no difference before any signal of its module keeps it",
    };
    let explanation = format!("The mutant does give another value than `{}`, but {end}.", mutant.change().0);
    Diagnosis::new(DiagnosisKind::NotPropagated, cause, explanation)
}

/// Diagnoses a blocking assignment whose value only comes earlier within its clock edge.
pub fn raced(place: &MutantPlace) -> Diagnosis {
    let explanation = format!(
        "`{}` changes earlier within the clock edge, but no signal differs once the edge is over. That is a race, which lint finds more surely than a test.",
        place.targets.join("`, `")
    );
    Diagnosis::new(DiagnosisKind::NotPropagated, "a blocking assignment only races with its clock edge", explanation)
        .advising("leave it to lint, and waive it")
}
