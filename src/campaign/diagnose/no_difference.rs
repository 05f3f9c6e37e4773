//! Says why a mutant made no signal differ: what never happened, or which parameter has its code switched off.

use super::monitored_design::MonitoredDesign;
use crate::mutant::{Diagnosis, DiagnosisKind, Mutant};
use crate::verilog::instrument::guard::Branch;
use crate::verilog::instrument::monitor::{MutantPlace, ParameterGate};
use crate::verilog::instrument::protocol::Instance;

impl MonitoredDesign<'_> {
    pub fn instances_of(&self, module: usize) -> impl Iterator<Item = &Instance> + Clone {
        self.instances.iter().filter(move |instance| instance.module == module)
    }

    /// The parameters of `instance`, each with its value as a literal.
    pub fn parameters_of(&self, instance: &Instance) -> Option<Vec<(String, String)>> {
        let module = &self.monitors.modules[instance.module];
        let literal = |value: &String| {
            let (sign, bits) = value.split_once(':')?;
            Some(match (sign == "1", u64::from_str_radix(bits, 2)) {
                (true, Ok(value)) if bits.len() == 32 && value < 1 << 31 => value.to_string(),
                (false, Ok(value)) => format!("{}'d{value}", bits.len()),
                (is_signed, _) => format!("{}'{}b{bits}", bits.len(), if is_signed { "s" } else { "" }),
            })
        };
        let values = instance
            .values
            .get(module.switches.len()..)
            .filter(|values| Some(values.len()) == module.parameters.as_ref().map(Vec::len))?;
        module
            .parameters
            .iter()
            .flatten()
            .zip(values)
            .map(|(name, value)| Some((name.clone(), literal(value)?)))
            .collect()
    }

    /// Such as `` `DEPTH` = 4 ``, for those `names` in the first instance of `module`.
    fn settings(&self, module: usize, names: &[String]) -> String {
        let values =
            self.instances_of(module).next().and_then(|instance| self.parameters_of(instance)).unwrap_or_default();
        let value = |name: &String| {
            values
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, value)| format!(" = {}", value.split_once("'d").map_or(value.as_str(), |(_, digits)| digits)))
        };
        names
            .iter()
            .map(|name| format!("`{name}`{}", value(name).unwrap_or_default()))
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The settings that close `gate`, if they do in every instance.
    fn disabling_settings(&self, gate: &ParameterGate) -> Option<String> {
        let mut cause = None;
        for need in gate {
            for instance in self.instances_of(need.module) {
                let (switch, _) = need.switches.iter().find(|&&(switch, wanted)| {
                    instance.values.get(switch).is_some_and(|value| value == if wanted { "0" } else { "1" })
                })?;
                cause.get_or_insert_with(|| {
                    self.settings(need.module, &self.monitors.modules[need.module].switches[*switch].parameters)
                });
            }
        }
        cause
    }

    fn has_never_run(&self, branch: &Branch) -> bool {
        let probe = self.probes.find(branch.id);
        probe.is_some_and(|(site, member)| {
            !self.executor.tests().into_iter().any(|test| self.reach.may_matter(test, site, member))
        })
    }
}

pub fn untested_configuration(settings: &str) -> Diagnosis {
    let explanation = format!("It cannot matter while {settings}, and no test uses another configuration.");
    Diagnosis::new(DiagnosisKind::NotActivated, format!("every test has {settings}"), explanation)
        .advising("test another configuration")
}

/// For a mutant in code that the tests' parameters switch off.
pub fn disabled_by_parameters(monitored: &MonitoredDesign<'_>, place: &MutantPlace) -> Option<Diagnosis> {
    let is_used = place.module.is_some_and(|module| monitored.instances_of(module).next().is_some());
    // A module that the testbench itself instantiates is in use, whatever becomes of its other instances.
    let mut gates = place.gates.iter().enumerate().filter(|(kind, _)| *kind != 1 || !is_used);
    gates.find_map(|(_, gate)| monitored.disabling_settings(gate)).map(|settings| untested_configuration(&settings))
}

/// The settings under which alone the mutant may be harmless.
pub fn deciding_settings(monitored: &MonitoredDesign<'_>, place: &MutantPlace) -> Option<String> {
    Some(monitored.settings(place.module?, &place.parameters)).filter(|settings| !settings.is_empty())
}

/// The settings that may be all that keeps a mutant from the ports of `top`.
/// Within its own module, that can be so only if its variables `are_dead` in the gates.
pub fn masking_settings(
    monitored: &MonitoredDesign<'_>,
    place: &MutantPlace,
    top: usize,
    are_dead: bool,
) -> Option<String> {
    const MAX_NAMED_SETTINGS: usize = 4;
    let is_under = |inner: &&Instance| monitored.instances_of(top).any(|outer| outer.holds(&inner.path));
    let modules: indexmap::IndexSet<_> =
        monitored.instances.iter().filter(is_under).map(|inner| inner.module).collect();
    let parameters = |module: usize| match place.module {
        Some(own) if own == module => place.downstream_parameters.iter().filter(|_| are_dead).collect(),
        Some(own) if own == top && !(are_dead && place.enters_instance) => Vec::new(),
        _ => monitored.monitors.modules[module].logic_parameters.iter().collect(),
    };
    let settings: indexmap::IndexSet<_> = modules
        .into_iter()
        .flat_map(|module| {
            parameters(module).into_iter().map(move |name| monitored.settings(module, std::slice::from_ref(name)))
        })
        .collect();
    let more = if settings.len() > MAX_NAMED_SETTINGS {
        format!(" and {} more", settings.len() - MAX_NAMED_SETTINGS)
    } else {
        String::new()
    };
    (!settings.is_empty()).then(|| settings.into_iter().take(MAX_NAMED_SETTINGS).collect::<Vec<_>>().join(", ") + &more)
}

fn subject(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> String {
    place.targets.first().filter(|_| place.targets.len() == 1).map_or_else(
        || format!("the code at {}", mutant.location()),
        |target| {
            format!(
                "`{target}` in {}",
                place.module.map_or(mutant.source.file_name(), |module| &monitored.monitors.modules[module].name)
            )
        },
    )
}

/// The outermost branch that holds the mutant and never ran, or the one that its condition never chose; and whether it is the first.
fn untaken_branch(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> Option<(Diagnosis, bool)> {
    let holds = |span: crate::mutant::Span| {
        place.spans.iter().all(|own| span.start <= own.start && own.end <= span.end && own.start < span.end)
    };
    let idle = || {
        monitored.probes.branches.iter().filter(|branch| {
            branch.file == mutant.source.path()
                && (holds(branch.span) || branch.condition.is_some_and(holds))
                && monitored.has_never_run(branch)
        })
    };
    let branch =
        idle().filter(|branch| holds(branch.span)).min_by_key(|branch| branch.span.start).or_else(|| idle().next())?;
    let cause = format!("{} at {}:{}", branch.never, branch.file, branch.line);
    let effect =
        if holds(branch.span) { "so this code never runs" } else { "and the changed condition never says otherwise" };
    Some((
        Diagnosis::new(DiagnosisKind::NotActivated, &cause, format!("In these tests {cause}, {effect}.")),
        holds(branch.span),
    ))
}

/// For a mutant that is known never to have given another value.
pub fn not_activated(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    if let Some(module) = place.module.filter(|&module| monitored.instances_of(module).next().is_none()) {
        let cause = format!("no test instantiates {}", monitored.monitors.modules[module].name);
        // There are no parameters to prove it under.
        return Diagnosis {
            proof: Some(String::new()),
            ..Diagnosis::new(DiagnosisKind::NotActivated, &cause, format!("It never runs: {cause}."))
        };
    }
    untaken_branch(monitored, mutant, place).map(|(found, _)| found).unwrap_or_else(|| {
        let (original, mutated) = mutant.change();
        let never = match mutated.as_str() {
            "1'b0" => format!("`{original}` is never true where it counts"),
            "1'b1" => format!("`{original}` is never false where it counts"),
            "" => format!("`{original}` never changes a value"),
            _ => format!("`{mutated}` never gives another value than `{original}`"),
        };
        let cause = format!("no test makes {} get another value", subject(monitored, mutant, place));
        Diagnosis::new(DiagnosisKind::NotActivated, cause, format!("In these tests {never}."))
    })
}

/// A variable that the mutated statement assigns, and that no monitor reads.
fn unmonitored_target<'p>(monitored: &MonitoredDesign<'_>, place: &'p MutantPlace) -> Option<&'p String> {
    let signals = &monitored.monitors.modules[place.module?].signals;
    place.targets.iter().find(|target| !signals.iter().any(|signal| signal.name == **target))
}

/// For a mutant that made no watched signal differ, and of which no probe tells more.
pub fn without_effect(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    match (untaken_branch(monitored, mutant, place), unmonitored_target(monitored, place)) {
        (Some((never_run, true)), _) => never_run,
        (_, Some(target)) => Diagnosis::unknown(format!(
            "no output differs, and monitors cannot tell whether `{target}` does, since it is declared in an inner block or is no plain vector"
        )),
        (_, None) => not_activated(
            monitored,
            mutant,
            &MutantPlace { spans: vec![crate::mutant::Span::new(0, u32::MAX as usize)], ..place.clone() },
        ),
    }
}

/// For a mutant that gave another value, which no signal kept.
pub fn masked(monitored: &MonitoredDesign<'_>, mutant: &Mutant, place: &MutantPlace) -> Diagnosis {
    let cause = format!("a change of {} reaches no output", subject(monitored, mutant, place));
    let end = match unmonitored_target(monitored, place) {
        Some(_) => "no output of the design differs",
        None => "that is overwritten or makes no difference before any signal of its module keeps it",
    };
    let explanation = format!("The mutant does give another value than `{}`, but {end}.", mutant.change().0);
    Diagnosis::new(DiagnosisKind::NotPropagated, cause, explanation)
}

/// For a blocking assignment whose value only comes earlier within its clock edge.
pub fn raced(place: &MutantPlace) -> Diagnosis {
    let explanation = format!(
        "`{}` changes earlier within the clock edge, but no signal differs once the edge is over. That is a race, which lint finds more surely than a test.",
        place.targets.join("`, `")
    );
    Diagnosis::new(DiagnosisKind::NotPropagated, "a blocking assignment only races with its clock edge", explanation)
        .advising("leave it to lint, and waive it")
}
