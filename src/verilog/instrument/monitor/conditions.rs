//! The conditions that a monitor follows at a module's ports: the user's terms, and how the tests start the module.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{MonitoredModule, Monitors, Signal, SignalDirection};
use crate::verilog::formal::terms::{Condition, Terms};
use crate::verilog::instrument::protocol;
use crate::verilog::symbols::reset;

/// Returns the outputs that look like data, each with the output that looks like its `valid` flag.
pub fn guessed(signals: &[Signal]) -> BTreeMap<String, usize> {
    static VALID: LazyLock<Regex> = crate::pattern!(r"(?i)^(?:o_)?([\w.]*?)(?:valid|vld)(?:_o|_out)?$");
    static HANDSHAKE: LazyLock<Regex> = crate::pattern!(r"(?i)valid|vld|ready|rdy|busy|full|empty|stall");
    let is_output =
        |(_, signal): &(usize, &Signal)| signal.direction == SignalDirection::Output && signal.bounds.is_none();
    let outputs = || signals.iter().enumerate().filter(is_output);
    let flags: Vec<_> =
        outputs().filter_map(|(at, flag)| Some((VALID.captures(&flag.name)?.get(1)?.as_str(), at))).collect();
    let flag_for = |data: &Signal| {
        let fitting = flags
            .iter()
            .filter(|(prefix, _)| data.name.trim_start_matches("o_").starts_with(prefix.trim_end_matches('_')));
        Some((data.name.clone(), fitting.max_by_key(|(prefix, _)| prefix.len())?.1))
    };
    outputs().map(|(_, data)| data).filter(|data| !HANDSHAKE.is_match(&data.name)).filter_map(flag_for).collect()
}

impl Monitors {
    /// Has the monitor of the design's top follow the `terms`. The error says what is wrong with them.
    pub fn follow(&mut self, terms: &Terms, design_top: Option<&str>) -> Result<(), String> {
        if terms.is_empty() {
            return Ok(());
        }
        let is_top = |module: &&mut MonitoredModule| design_top.map_or(module.is_outermost, |name| module.name == name);
        let mut tops: Vec<_> = self.modules.iter_mut().filter(is_top).collect();
        let problem = |module: &MonitoredModule| {
            let port = |name: &str| {
                module.signals.iter().find(|signal| {
                    (signal.name == name || signal.variable == name) && signal.direction != SignalDirection::Internal
                })
            };
            let is_output = |name: &&String| {
                port(name).is_some_and(|port| port.direction == SignalDirection::Output && port.bounds.is_none())
            };
            if let Some(name) = terms.compare_when.keys().find(|name| !is_output(name)) {
                return Some(format!(
                    "`compare_when` names `{name}`, which is no output of {} or is an array",
                    module.name
                ));
            }
            terms.compare_when.values().chain(&terms.assume).find_map(|Condition { text, names, .. }| {
                let name = names.iter().find(|name| port(name).is_none() && !self.constants.contains(*name))?;
                Some(format!("`{text}` reads `{name}`, which is no port of {}", module.name))
            })
        };
        let first_problem = tops.first().and_then(|module| problem(module));
        tops.retain(|module| problem(module).is_none());
        match (&mut tops[..], first_problem) {
            ([only], _) => {
                only.terms = terms.clone();
                for output in terms.compare_when.keys() {
                    only.conditions.insert(output.clone(), only.signals.len());
                    only.signals.push(Signal::added(format!("_bitmoth_when{}", only.signals.len())));
                }
            }
            ([], Some(problem)) => return Err(format!("{problem}; correct it, or set `design_top` to the module that is meant")),
            _ => return Err("`compare_when` and `assume` speak of one module's ports; set `design_top` to it, and have its file among the targets".to_owned()),
        }
        Ok(())
    }
}

impl MonitoredModule {
    /// Returns declarations, and the statements that check the terms in one cycle. Each reports only once.
    pub(super) fn term_checks(&self, folder: &Path, initial_flag: &str) -> (String, String) {
        let conditions =
            self.terms.compare_when.iter().map(|(output, when)| (when, 1, format!("\"counted {output}\"")));
        let assumptions = self.terms.assume.iter().enumerate().map(|(at, rule)| {
            let ports = rule
                .names
                .iter()
                .filter(|name| self.signals.iter().any(|signal| signal.name == **name && signal.bounds.is_none()));
            let (format, values): (String, String) =
                ports.map(|name| (format!(" {name}=%0h"), format!(", {name}"))).unzip();
            (rule, 0, format!("\"broken {at} %m{format} @ %0t\"{values}, $realtime"))
        });
        let check = |(at, (condition, level, line)): (usize, (&Condition, u8, String))| {
            let (flag, report) = (format!("_bitmoth_term{at}"), protocol::report(folder, "_bitmoth_told", &line));
            let statement =
                format!("if ({flag} !== 1'b1 && {} === 1'b{level}) begin {flag} = 1; {report} end ", condition.code);
            (format!("reg {flag}{initial_flag}; "), statement)
        };
        conditions.chain(assumptions).enumerate().map(check).unzip()
    }

    /// Returns the same for the statements that report whether each reset is active at the first edge of a clock.
    pub(super) fn start_check(
        &self,
        number: usize,
        clock: usize,
        folder: &Path,
        initial_flag: &str,
    ) -> (String, String) {
        let inputs =
            self.signals.iter().filter(|signal| signal.direction == SignalDirection::Input && signal.bounds.is_none());
        let resets: Vec<_> =
            inputs.filter_map(|signal| Some((&signal.name, u8::from(reset::level_by_name(&signal.name)?)))).collect();
        let (flag, edge) = (format!("_bitmoth_started{clock}"), u8::from(self.clocks[clock].is_rising));
        let report = |(name, level): &(&String, u8)| {
            let line = format!(
                "\"starts {number} {} {edge} {name} %b\", {name} === 1'b{level}",
                self.signals[self.clocks[clock].signal].name.trim()
            );
            protocol::report(folder, "_bitmoth_told", &line) + " "
        };
        // A clock may have an edge at the very start, before the testbench has set anything.
        let are_set: String =
            resets.iter().map(|(name, _)| format!(" && ($realtime != 0 || ^{name} !== 1'bx)")).collect();
        let statement = format!(
            "if ({flag} !== 1'b1{are_set}) begin {flag} = 1; {} end ",
            String::from_iter(resets.iter().map(report))
        );
        if resets.is_empty() { Default::default() } else { (format!("reg {flag}{initial_flag}; "), statement) }
    }
}
