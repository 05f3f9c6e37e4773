//! Says why a mutant made no output differ: what is never built, what leads nowhere, or what never happens.

use indexmap::IndexSet;

use super::elaborated::Elaborated;
use super::hierarchy::Hierarchy;
use super::structure::{Obstacle, Root};
use crate::mutant::{Concern, Diagnosis, DiagnosisKind, Mutant};
use crate::tools::text::first_few;
use crate::verilog::Place;
use crate::verilog::instrument::monitor::MutantPlace;
use crate::verilog::instrument::protocol::Instance;

const MOST_NAMED_SETTINGS: usize = 4;
const OTHER_CONFIGURATION: &str = "test another configuration";

/// Diagnoses a mutant that cannot matter while all these `settings` hold. A change of the first may do.
pub fn untested_configuration(settings: &[String]) -> Diagnosis {
    let all = first_few(settings.iter().cloned(), MOST_NAMED_SETTINGS, ", ");
    let explanation = format!("It cannot matter while {all}, and no test uses another configuration.");
    Diagnosis::new(DiagnosisKind::NotActivated, format!("every test has {}", settings[0]), explanation)
        .advising(OTHER_CONFIGURATION)
        .concerning(Concern::Configuration)
}

/// Diagnoses a mutant in `module` that concerns `code` which no tested configuration has.
pub fn never_elaborated(hierarchy: &Hierarchy, module: Option<usize>, code: &Place) -> Diagnosis {
    let settings = hierarchy.logic_settings(|flow| Some(flow.code.module) == module);
    let cause = format!("no tested configuration has the code at {code}");
    let settings = (!settings.is_empty()).then(|| format!(": every test has {}", settings.join(", ")));
    let explanation = format!("It cannot matter here, since {cause}{}.", settings.unwrap_or_default());
    Diagnosis::new(DiagnosisKind::NotActivated, cause, explanation)
        .advising(OTHER_CONFIGURATION)
        .concerning(Concern::Configuration)
}

/// Diagnoses a mutant in a module that no test instantiates, or in a subroutine that nothing calls.
pub fn never_used(design: &Elaborated<'_>, place: &MutantPlace) -> Option<Diagnosis> {
    let Elaborated { monitors, hierarchy, .. } = design;
    if let Some(module) = place.module.filter(|&module| !hierarchy.is_instantiated(module)) {
        let name = &monitors.modules[module].name;
        let made = monitors.dataflow.instantiations.get(&module).into_iter().flatten();
        let mut settings = made.filter_map(|code| hierarchy.disabling_settings(code.module, &code.needs));
        let cause = format!("no test instantiates {name}");
        let diagnosis = match settings.next() {
            Some(settings) => Diagnosis {
                explanation: format!(
                    "It never runs: {cause} while {}, and no test uses another configuration.",
                    settings.join(", ")
                ),
                ..untested_configuration(&settings)
            },
            None => Diagnosis::new(DiagnosisKind::NotActivated, &cause, format!("It never runs: {cause}."))
                .advising("give it a test, or take its file out of the targets")
                .concerning(Concern::Configuration),
        };
        // There are no parameters to prove it under.
        return Some(diagnosis.with_nothing_to_prove());
    }
    let cause = format!("nothing calls `{}`", place.uncalled.as_ref()?);
    let explanation = format!("It never runs, and no stimulus can change that: {cause}.");
    let diagnosis = Diagnosis::new(DiagnosisKind::NotActivated, cause, explanation);
    Some(diagnosis.advising("remove it, or waive it").concerning(Concern::Unused).with_nothing_to_prove())
}

fn settings_in<'o>(obstacles: impl IntoIterator<Item = &'o Obstacle>) -> Vec<String> {
    let settings = obstacles.into_iter().filter_map(|obstacle| match &obstacle.root {
        Root::Parameters(settings) => Some(settings.clone()),
        _ => None,
    });
    Vec::from_iter(settings.flatten().collect::<IndexSet<_>>())
}

/// Diagnoses a mutant from the design's structure alone, with no run.
pub fn by_structure(design: &Elaborated<'_>, mutant: &Mutant, place: &MutantPlace) -> Option<Diagnosis> {
    never_used(design, place).or_else(|| out_of_reach(design, mutant, place))
}

/// Diagnoses a mutant that no stimulus could show: parameters switch it off, or it leads to no output and no check.
pub fn out_of_reach(design: &Elaborated<'_>, mutant: &Mutant, place: &MutantPlace) -> Option<Diagnosis> {
    let Elaborated { hierarchy, structure, .. } = design;
    place.code.first()?;
    let own = place.code.iter().map(|code| hierarchy.disabling_settings(code.module, &code.needs));
    let settings = match own.collect::<Option<IndexSet<_>>>() {
        Some(settings) => settings.into_iter().flatten().collect(),
        None if structure.can_be_seen(&place.starts) => settings_in(structure.barrier(hierarchy, &place.starts, true)),
        None => {
            let cause = format!("some logic in {} reaches no output and no check", owner(design, mutant, place));
            let explanation = format!(
                "Nothing that depends on {} reaches an output or a check, so no stimulus can show it.",
                subject(design, mutant, place)
            );
            let advice = "if it is only for debugging, waive it; or else connect it, or check it by its path";
            return Some(
                Diagnosis::new(DiagnosisKind::NotPropagated, cause, explanation)
                    .advising(advice)
                    .concerning(Concern::Unused),
            );
        }
    };
    // A proof would hold only for the tests' parameters, and so would not count.
    (!settings.is_empty()).then(|| untested_configuration(&settings).with_nothing_to_prove())
}

/// Describes the settings that decide whether the mutant changes anything. It may be harmless only under those.
pub fn deciding_settings(hierarchy: &Hierarchy, place: &MutantPlace) -> Option<String> {
    Some(hierarchy.settings(place.module?, &place.parameters)).filter(|settings| !settings.is_empty())
}

/// Describes the settings that may be all that keeps a mutant from the ports of `top`: those of the parameters that
/// are read on its way. Where its own module is concerned, they count only if its variables `are_dead`, which means
/// that they reach no output of the gates.
pub fn masking_settings(hierarchy: &Hierarchy, place: &MutantPlace, top: usize, are_dead: bool) -> Vec<String> {
    let is_under = |inner: &&Instance| hierarchy.instances_of(top).any(|outer| outer.holds(&inner.path));
    let mut modules: IndexSet<_> = hierarchy.instances.iter().filter(is_under).map(|inner| inner.module).collect();
    modules.retain(|&module| are_dead || place.module != Some(module) && place.module != Some(top));
    let reached = hierarchy.monitors.dataflow.downstream(&place.starts, |_| true);
    hierarchy.logic_settings(|flow| {
        modules.contains(&flow.code.module) && (place.code.is_empty() || flow.to.iter().any(|to| reached.contains(to)))
    })
}

fn owner<'o>(design: &'o Elaborated<'_>, mutant: &'o Mutant, place: &MutantPlace) -> &'o str {
    place.module.map_or(mutant.source.file_name(), |module| &design.monitors.modules[module].name)
}

/// Names the variable that the mutated statement assigns or, if there is not exactly one, the mutant's location.
fn subject(design: &Elaborated<'_>, mutant: &Mutant, place: &MutantPlace) -> String {
    let [target] = &place.targets[..] else { return format!("the code at {}", mutant.location()) };
    format!("`{target}` in {}", owner(design, mutant, place))
}

/// Puts `diagnosis` in the group of those that the root of `obstacle` holds back. The explanation has named the
/// obstacle itself.
fn caused_by(obstacle: &Obstacle, diagnosis: Diagnosis) -> Diagnosis {
    let plain = Diagnosis::new(diagnosis.finding, "", diagnosis.explanation);
    let mut diagnosis = match &obstacle.root {
        Root::Input(cause) => Diagnosis { cause: cause.clone(), ..plain.advising("drive this input") },
        Root::Stimulus(cause) => Diagnosis { cause: cause.clone(), ..plain.advising("add stimulus") },
        Root::TiedOff(cause) => Diagnosis {
            cause: cause.clone(),
            ..plain.advising("test that module by itself, or waive it").concerning(Concern::Configuration)
        },
        Root::Parameters(settings) => Diagnosis {
            explanation: plain.explanation,
            configuration: Some(settings.join(", ")),
            ..untested_configuration(settings)
        },
    };
    if obstacle.never.as_ref().is_none_or(|never| !diagnosis.cause.starts_with(never)) {
        diagnosis.explanation += &format!(" Behind that, {}.", diagnosis.cause);
    }
    diagnosis
}

/// Puts the `diagnosis` of a mutant in a wider group, if it only concerns a reset, or if the tests close every path
/// from it to an output.
pub fn held_back(design: &Elaborated<'_>, place: &MutantPlace, mut diagnosis: Diagnosis) -> Diagnosis {
    let barrier = design.structure.barrier(&design.hierarchy, &place.starts, false);
    match barrier.into_iter().find_map(|found| Some((found, found.never.as_ref()?))) {
        Some((obstacle, never)) => {
            diagnosis.explanation += &format!(" The tests open no path from it to an output: {never}.");
            caused_by(obstacle, diagnosis)
        }
        None if place.is_in_reset && diagnosis.finding == DiagnosisKind::NotPropagated => Diagnosis {
            cause: "no output shows what a reset gives these registers".to_owned(),
            ..diagnosis.advising("waive those that are always written before they are read")
        },
        None if place.drops_reset => Diagnosis {
            cause: "no test needs a reset to undo anything".to_owned(),
            ..diagnosis.advising("reset the design while it is busy, and go on testing").concerning(Concern::Hole)
        },
        None => diagnosis,
    }
}

/// Diagnoses a mutant in code that never runs, or whose value never counts.
fn never_run(design: &Elaborated<'_>, mutant: &Mutant, place: &MutantPlace) -> Option<Diagnosis> {
    let Elaborated { hierarchy, structure, .. } = design;
    let obstacles = place.code.iter().map(|code| structure.obstacle(hierarchy, code));
    let obstacle = obstacles.collect::<Option<Vec<_>>>()?.into_iter().next()?;
    let explanation = match structure.untaken_around(mutant.source.path(), place.spans[0]).zip(place.module) {
        Some((branch, module)) => {
            format!("In these tests {}, so this code never runs.", structure.blame(hierarchy, module, branch).never?)
        }
        None => format!("In these tests {}, so this code never counts.", obstacle.never.as_ref()?),
    };
    Some(caused_by(&obstacle, Diagnosis::new(DiagnosisKind::NotActivated, "", explanation)))
}

/// Diagnoses a mutant that has never given another value.
pub fn not_activated(design: &Elaborated<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    let Elaborated { hierarchy, structure, .. } = design;
    if let Some(diagnosis) = never_run(design, mutant, place) {
        return diagnosis;
    }
    let (original, mutated) = &place.change;
    let is_number =
        original.starts_with(|letter: char| letter.is_ascii_digit() || letter == '\'') && !original.contains(' ');
    let never = match mutated.as_str() {
        _ if original.starts_with("posedge") || original.starts_with("negedge") => {
            format!("`{mutated}` in place of `{original}` changes no signal that it clocks")
        }
        _ if place.is_late => format!("`{original}` has always had the same value a cycle before, where it counts"),
        _ if is_number => format!("it never makes a difference that `{original}` becomes `{mutated}`"),
        "1'b0" => format!("`{original}` is never true where it counts"),
        "1'b1" => format!("`{original}` is never false where it counts"),
        "" => format!("`{original}` never changes a value"),
        _ => format!("`{mutated}` never gives another value than `{original}`"),
    };
    let with =
        |ending: &str| Diagnosis::new(DiagnosisKind::NotActivated, "", format!("In these tests {never}{ending}."));
    let constant = place.operands.iter().find_map(|&signal| structure.constant(hierarchy, place.module?, signal));
    let untaken = || {
        Some(structure.blame(
            hierarchy,
            place.module?,
            structure.untaken_by(mutant.source.path(), *place.spans.first()?)?,
        ))
    };
    if let Some(settings) = deciding_settings(hierarchy, place).filter(|_| place.only_drops_parameters) {
        return Diagnosis {
            explanation: with(&format!(", with {settings}")).explanation,
            ..untested_configuration(&[settings])
        };
    }
    if let Some(obstacle) = untaken() {
        let never = obstacle.never.as_deref().unwrap_or_default();
        let explanation = format!("In these tests {never}, and the changed condition never says otherwise.");
        return caused_by(&obstacle, Diagnosis { explanation, ..with("") });
    }
    if let Some(obstacle) = constant.or_else(|| constant_target(design, place)) {
        let fact = obstacle.never.as_ref().filter(|fact| !never.starts_with(*fact)).map(|fact| format!(", and {fact}"));
        return caused_by(obstacle, with(&fact.unwrap_or_default()));
    }
    let cause = format!("no test makes {} get another value", subject(design, mutant, place));
    held_back(design, place, Diagnosis { cause, ..with("").concerning(Concern::Corner) })
}

/// Diagnoses a mutant that gave another value, which no watched signal kept.
pub fn masked(design: &Elaborated<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    let cause = format!("a change of {} reaches no output", subject(design, mutant, place));
    let explanation = format!(
        "The mutant does give another value than `{}`, but no signal that it feeds was seen to keep that, and no output differs.",
        place.change.0
    );
    let diagnosis = Diagnosis::new(DiagnosisKind::NotPropagated, cause, explanation).concerning(Concern::Corner);
    never_run(design, mutant, place).unwrap_or_else(|| match constant_target(design, place) {
        Some(obstacle) => {
            let explanation =
                format!("{} Here {}.", diagnosis.explanation, obstacle.never.as_deref().unwrap_or_default());
            caused_by(obstacle, Diagnosis { explanation, ..diagnosis })
        }
        None => held_back(design, place, diagnosis),
    })
}

/// Returns why the signals that a mutant feeds keep one value, if they all do. It can show only once one changes.
fn constant_target<'m>(design: &'m Elaborated<'_>, place: &MutantPlace) -> Option<&'m Obstacle> {
    let fed = design.monitors.first_signals(place).into_iter();
    let constants = fed.map(|(module, signal)| design.structure.constant(&design.hierarchy, module, signal));
    constants
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .min_by_key(|obstacle| matches!(obstacle.root, Root::Parameters(_) | Root::TiedOff(_)))
}

/// Diagnoses a blocking assignment that makes no output differ.
pub fn raced(design: &Elaborated<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    let explanation = format!(
        "`{}` changes earlier within the clock edge, but no output differs. That is a race, which lint finds more surely than a test.",
        place.targets.join("`, `")
    );
    let cause = "a blocking assignment only races with its clock edge";
    let diagnosis = Diagnosis::new(DiagnosisKind::NotPropagated, cause, explanation);
    never_run(design, mutant, place)
        .unwrap_or(diagnosis.advising("leave it to lint, and waive it").concerning(Concern::Unused))
}
