//! The instances of the monitored modules and the values of their parameters, as the tests elaborate them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::tools::text::first_few;
use crate::verilog::formal::ParameterValues;
use crate::verilog::instrument::monitor::{Flow, MonitoredParameter, Monitors, Need};
use crate::verilog::instrument::protocol::Instance;

pub struct Hierarchy {
    pub monitors: Arc<Monitors>,
    pub instances: Vec<Instance>,
    /// These are the modules and paths of the instances whose outputs the testbench sees.
    tops: HashSet<(usize, String)>,
}

/// Turns a parameter's value from the monitor's form, `IS_SIGNED:BITS`, into a Verilog literal.
/// Returns `None` for a real value, whose bits say nothing.
fn literal(value: &str) -> Option<String> {
    let (sign, bits) = value.split_once(':')?;
    Some(match (sign == "1", u64::from_str_radix(bits, 2)) {
        (true, Ok(value)) if bits.len() == 32 && value < 1 << 31 => value.to_string(),
        (false, Ok(value)) => format!("{}'d{value}", bits.len()),
        (is_signed, _) => format!("{}'{}b{bits}", bits.len(), if is_signed { "s" } else { "" }),
    })
}

/// Turns a parameter's value from the monitor's form into the string that it spells, if it spells one.
fn text(value: &str) -> Option<String> {
    let bits = value.strip_prefix("0:").filter(|bits| bits.len().is_multiple_of(8))?;
    let bytes = (0..bits.len()).step_by(8).map(|at| u8::from_str_radix(&bits[at..at + 8], 2).ok());
    let letters: String =
        bytes.skip_while(|byte| *byte == Some(0)).map(|byte| byte.map(char::from)).collect::<Option<_>>()?;
    letters.chars().all(|letter| letter == ' ' || letter.is_ascii_graphic()).then(|| format!("{letters:?}"))
}

impl Hierarchy {
    /// Each list has the instances of one test. A testbench sees the outermost instances of `design_top`, and any
    /// other outermost instance that has no `design_top` below it.
    pub fn of(monitors: Arc<Monitors>, tests: Vec<BTreeSet<Instance>>, design_top: Option<&str>) -> Self {
        let is_design_top = |instance: &Instance| Some(monitors.modules[instance.module].name.as_str()) == design_top;
        let mut tops = HashSet::new();
        for instances in &tests {
            let by_path: HashMap<_, _> = instances.iter().map(|instance| (instance.path.as_str(), instance)).collect();
            for instance in instances {
                let path = &instance.path;
                let mut above = path.match_indices('.').filter_map(|(end, _)| by_path.get(&path[..end]));
                let is_top = match is_design_top(instance) {
                    true => !above.any(|other| is_design_top(other)),
                    false => {
                        above.next().is_none()
                            && !instances.iter().any(|other| instance.holds(&other.path) && is_design_top(other))
                    }
                };
                tops.extend(is_top.then(|| (instance.module, path.clone())));
            }
        }
        Self { instances: tests.into_iter().flatten().collect::<IndexSet<_>>().into_iter().collect(), monitors, tops }
    }

    pub fn instances_of(&self, module: usize) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(move |instance| instance.module == module)
    }

    pub fn is_instantiated(&self, module: usize) -> bool {
        self.instances_of(module).next().is_some()
    }

    /// Whether `module` has a monitor, and no test instantiates it.
    pub fn is_absent(&self, module: usize) -> bool {
        module < self.monitors.modules.len() && !self.is_instantiated(module)
    }

    pub fn is_top(&self, module: usize, path: &str) -> bool {
        self.tops.contains(&(module, path.to_owned()))
    }

    pub fn tops(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|instance| self.is_top(instance.module, &instance.path))
    }

    /// Returns each parameter that the instance has reported, with its value in the monitor's form.
    pub fn reported<'r>(
        &'r self,
        instance: &'r Instance,
    ) -> impl Iterator<Item = (&'r MonitoredParameter, &'r String)> {
        let module = &self.monitors.modules[instance.module];
        let values =
            instance.values.get(module.switches.len()..).filter(|values| values.len() == module.parameters.len());
        module.parameters.iter().zip(values.unwrap_or_default())
    }

    /// Returns the parameters whose values the instance has reported.
    pub fn parameters_of(&self, instance: &Instance) -> ParameterValues {
        self.reported(instance)
            .filter_map(|(parameter, value)| Some((parameter.name.clone(), literal(value)?)))
            .collect()
    }

    /// Describes the values that the instances of `module` give the parameters with these `names`, as in `` `DEPTH` = 4 ``.
    pub fn settings(&self, module: usize, names: &[String]) -> String {
        const MOST_VALUES: usize = 3;
        let shown = |(parameter, value): (&MonitoredParameter, &String)| {
            let number = || {
                literal(value).map(|code| code.split_once("'d").map_or(code.clone(), |(_, digits)| digits.to_owned()))
            };
            text(value).filter(|_| parameter.is_text).or_else(number)
        };
        let setting = |name: &String| {
            let all = self.instances_of(module).flat_map(|instance| self.reported(instance));
            let values: IndexSet<_> = all.filter(|(parameter, _)| parameter.name == *name).filter_map(shown).collect();
            match values.is_empty() {
                true => format!("`{name}` as it is"),
                false => format!("`{name}` = {}", first_few(values.into_iter(), MOST_VALUES, " or ")),
            }
        };
        Vec::from_iter(names.iter().map(setting).collect::<IndexSet<_>>()).join(", ")
    }

    /// Describes each parameter whose value the logic reads in one of the wanted flows.
    pub fn logic_settings(&self, is_wanted: impl Fn(&Flow) -> bool) -> Vec<String> {
        let dataflow = &self.monitors.dataflow;
        let flows = dataflow.flows.iter().filter(|flow| flow.is_logic && is_wanted(flow));
        let lists = flows.filter_map(|flow| Some((flow.code.module, dataflow.constants.get(&flow.from)?)));
        let names: IndexSet<_> =
            lists.flat_map(|(module, names)| names.iter().map(move |name| (module, name))).collect();
        let settings = names.into_iter().map(|(module, name)| self.settings(module, std::slice::from_ref(name)));
        Vec::from_iter(settings.collect::<IndexSet<_>>())
    }

    /// Describes the settings that fail the `needs` of some code in `module`, if they do so in every instance. A change
    /// of the first may do.
    pub fn disabling_settings(&self, module: usize, needs: &[Need]) -> Option<Vec<String>> {
        let failed = self.instances_of(module).map(|instance| failed_switches(instance, needs));
        let (failed, all) = (failed.collect::<Option<Vec<_>>>()?, &self.monitors.modules.get(module)?.switches);
        let settings: IndexSet<_> =
            failed.concat().into_iter().map(|switch| self.settings(module, &all[switch].parameters)).collect();
        (!settings.is_empty()).then(|| Vec::from_iter(settings))
    }
}

/// Returns switches whose values in `instance` are enough to fail the `needs`, if there are such.
fn failed_switches(instance: &Instance, needs: &[Need]) -> Option<Vec<usize>> {
    needs.iter().find_map(|need| match need {
        Need::Switch(switch, wanted) => {
            (instance.values.get(*switch)? == if *wanted { "0" } else { "1" }).then(|| vec![*switch])
        }
        Need::AnyOf(ways) => {
            Some(ways.iter().map(|way| failed_switches(instance, way)).collect::<Option<Vec<_>>>()?.concat())
        }
        Need::Level(_) => None,
    })
}
