//! Finds the design within a formal task, whose top module may be only a wrapper with properties.

use std::collections::BTreeMap;

use anyhow::Result;

use super::model::{Bench, Modules, lines};
use crate::prover::Prover;
use crate::tools::profiles::yosys::YosysModule;

/// An instance of a module in a task's model.
#[derive(Debug, Clone)]
pub struct BenchInstance {
    /// This is empty for the task's top. Any other path ends in a dot, as the names of its signals start.
    pub path: String,
    pub module: String,
    /// Each parameter has its bits, or the text that they spell.
    pub parameters: BTreeMap<String, String>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

fn add_instances(modules: &Modules, (name, module): (&str, &YosysModule), path: String, all: &mut Vec<BenchInstance>) {
    let ports = |direction: &str| {
        module.ports.iter().filter(|(_, port)| port.direction == direction).map(|(name, _)| name.clone()).collect()
    };
    let parameters = module.parameter_default_values.iter();
    all.push(BenchInstance {
        path: path.clone(),
        module: module
            .attributes
            .get("hdlname")
            .and_then(|name| name.as_str())
            .unwrap_or(name)
            .trim_start_matches('\\')
            .to_owned(),
        parameters: parameters.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect(),
        inputs: ports("input"),
        outputs: [ports("output"), ports("inout")].concat(),
    });
    for (name, cell) in &module.cells {
        if let Some(inner) = modules.get(&cell.r#type) {
            add_instances(modules, (&cell.r#type, inner), format!("{path}{name}."), all);
        }
    }
}

impl Bench {
    /// Returns every instance in the original's model, each before those within it.
    pub async fn instances(&self, prover: &Prover<'_>) -> Result<Result<Vec<BenchInstance>, String>> {
        let modules = self.build(None, &[self.reading_unflattened(), lines("proc")].concat(), prover).await?;
        Ok(modules.map(|modules| {
            let (tops, mut all) =
                (modules.iter().filter(|(_, module)| module.attributes.contains_key("top")), Vec::new());
            tops.for_each(|(name, top)| add_instances(&modules, (name, top), String::new(), &mut all));
            all
        }))
    }
}
