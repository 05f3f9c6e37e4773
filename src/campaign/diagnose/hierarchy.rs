//! The instances of the monitored modules and the values of their parameters, as the tests elaborate them.

use std::sync::Arc;

use indexmap::IndexSet;

use crate::verilog::formal::ParameterValues;
use crate::verilog::instrument::monitor::{Monitors, ParameterGate};
use crate::verilog::instrument::protocol::Instance;

pub struct Hierarchy {
    pub monitors: Arc<Monitors>,
    pub instances: Vec<Instance>,
    pub design_top: Option<String>,
}

fn is_below(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
}

/// Turns a parameter's value from the monitor's form, `IS_REAL:IS_SIGNED:BITS`, into a Verilog literal.
/// Returns `None` for a real value, whose bits say nothing.
fn literal(value: &str) -> Option<String> {
    let (sign, bits) = value.strip_prefix("0:")?.split_once(':')?;
    Some(match (sign == "1", u64::from_str_radix(bits, 2)) {
        (true, Ok(value)) if bits.len() == 32 && value < 1 << 31 => value.to_string(),
        (false, Ok(value)) => format!("{}'d{value}", bits.len()),
        (is_signed, _) => format!("{}'{}b{bits}", bits.len(), if is_signed { "s" } else { "" }),
    })
}

impl Hierarchy {
    pub fn instances_of(&self, module: usize) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(move |instance| instance.module == module)
    }

    pub fn is_instantiated(&self, module: usize) -> bool {
        self.instances_of(module).next().is_some()
    }

    /// Whether the testbench sees the outputs of the instance at `path`. It sees the outermost instances of
    /// `design_top`, and any other outermost instance that has no `design_top` below it.
    pub fn is_top(&self, module: usize, path: &str) -> bool {
        let is_design_top = |module: usize| Some(&self.monitors.modules[module].name) == self.design_top.as_ref();
        let mut above = self.instances.iter().filter(|other| is_below(path, &other.path));
        let mut below = self.instances.iter().filter(|other| is_below(&other.path, path));
        if is_design_top(module) {
            !above.any(|other| is_design_top(other.module))
        } else {
            above.next().is_none() && !below.any(|other| is_design_top(other.module))
        }
    }

    pub fn tops(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|instance| self.is_top(instance.module, &instance.path))
    }

    /// Returns the parameters whose values the instance has reported.
    pub fn parameters_of(&self, instance: &Instance) -> ParameterValues {
        let module = &self.monitors.modules[instance.module];
        let values =
            instance.values.get(module.switches.len()..).filter(|values| values.len() == module.parameters.len());
        let pairs = module.parameters.iter().zip(values.unwrap_or_default());
        pairs.filter_map(|(name, value)| Some((name.clone(), literal(value)?))).collect()
    }

    /// Describes the parameters with these `names` in the first instance of `module`, as in `` `DEPTH` = 4 ``.
    pub fn settings(&self, module: usize, names: &[String]) -> String {
        let values = self.instances_of(module).next().map(|instance| self.parameters_of(instance));
        let setting = |name: &String| match values.iter().flatten().find(|(known, _)| known == name) {
            Some((_, value)) => format!("`{name}` = {}", value.split_once("'d").map_or(&**value, |(_, digits)| digits)),
            None => format!("`{name}`"),
        };
        Vec::from_iter(names.iter().map(setting).collect::<IndexSet<_>>()).join(", ")
    }

    /// Describes the settings that disable the code behind `gate`, if all of that code is disabled in every instance.
    pub fn disabling_settings(&self, gate: &ParameterGate) -> Option<String> {
        let mut cause = None;
        for code in gate {
            let switches = &self.monitors.modules[code.module].switches;
            for instance in self.instances_of(code.module) {
                let (switch, _) = code.switches.iter().find(|&&(switch, wanted)| {
                    instance.values.get(switch).is_some_and(|value| value == if wanted { "0" } else { "1" })
                })?;
                cause.get_or_insert_with(|| self.settings(code.module, &switches[*switch].parameters));
            }
        }
        cause
    }
}
