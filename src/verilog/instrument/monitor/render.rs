//! Writes the monitors, which follow the [`protocol`].
//!
//! Besides its samples, each instance reports the values of its switches and parameters, and each macro that is not
//! what the parser took it for.

use std::path::Path;
use std::sync::Arc;

use super::signals::{Signal, SignalDirection};
use super::{MonitoredModule, Monitors};
use crate::mutant::Source;
use crate::verilog::instrument::protocol;
use crate::verilog::tree::{MacroAssumption, MacroValue};

/// A monitor reads only this many words at the start of a larger memory.
const MAX_MEMORY_WORDS: u32 = 256;

/// Returns statements that report the macro if the simulator has another meaning for it.
fn macro_check(MacroAssumption { name, meaning, .. }: &MacroAssumption, folder: &Path) -> String {
    let report = protocol::report(folder, "_bitmoth_told", &format!("\"macro {name}\""));
    match meaning {
        MacroValue::Undefined => format!(" `ifdef {name} {report} `endif "),
        MacroValue::Defined => format!(" `ifndef {name} {report} `endif "),
        MacroValue::Number(value) => {
            format!(" `ifndef {name} {report} `else if ((`{name} ) !== ({value})) begin {report} end `endif ")
        }
        MacroValue::Several => format!(" {report} "),
    }
}

impl Monitors {
    /// Returns the text of each monitor, with the file and the offset that it goes in.
    pub fn monitors(&self, folder: &Path) -> impl Iterator<Item = (&Arc<Source>, u32, String)> {
        let numbered = self.modules.iter().enumerate();
        numbered.map(move |(number, module)| (&module.source, module.end, self.monitor(module, number, folder)))
    }

    /// Returns statements that fold `value`, of any width, into `_bitmoth_h`.
    fn mix(&self, value: &str) -> String {
        // An x would spread through the arithmetic, so its digits are folded in its place.
        let known = match self.simulator.is_four_state {
            true => {
                "if (^_bitmoth_w === 1'bx) begin $sformat(_bitmoth_t, \"%b\", _bitmoth_w); _bitmoth_w = _bitmoth_t % 64'd18446744073709551557; end"
            }
            false => "",
        };
        format!(
            "for (_bitmoth_k = 0; _bitmoth_k < $bits({{{value}}}); _bitmoth_k = _bitmoth_k + 64) begin _bitmoth_w = {{{value}}} >> _bitmoth_k; {known} \
             _bitmoth_h = ({{_bitmoth_h[31:0], _bitmoth_h[63:32]}} ^ _bitmoth_w) * 64'h9e3779b97f4a7c15; end "
        )
    }

    /// Returns statements that leave a digest of `signals` in the top of `_bitmoth_h`. Each vector goes in as the
    /// `value` for its name.
    fn digest<'s>(&self, signals: impl Iterator<Item = &'s Signal>, value: impl Fn(&str) -> String) -> String {
        let (vectors, memories): (Vec<_>, Vec<_>) = signals.partition(|signal| signal.bounds.is_none());
        let groups = vectors.chunks(self.simulator.signals_per_hash);
        let vectors = groups
            .map(|group| self.mix(&group.iter().map(|signal| value(&signal.name)).collect::<Vec<_>>().join(", ")));
        let memories = memories.into_iter().filter_map(|Signal { name, bounds, .. }| {
            let (left, right) = bounds.as_ref()?;
            let low = format!("(({left}) < ({right}) ? ({left}) : ({right}))");
            let high = format!("(({left}) < ({right}) ? ({right}) : ({left}))");
            let mix = self.mix(&format!("{name}[_bitmoth_i]"));
            Some(format!("for (_bitmoth_i = {low}; _bitmoth_i <= {high} && _bitmoth_i < {low} + {MAX_MEMORY_WORDS}; _bitmoth_i = _bitmoth_i + 1) {mix}"))
        });
        let mixes: String = vectors.chain(memories).collect();
        format!("_bitmoth_h = 1; {mixes} _bitmoth_h = (_bitmoth_h ^ _bitmoth_h >> 32) * 64'h9e3779b97f4a7c15; ")
    }

    fn monitor(&self, module: &MonitoredModule, number: usize, folder: &Path) -> String {
        let monitored = || module.signals.iter().filter(|signal| !module.clocks.contains(&signal.name));
        let is_output = |signal: &&Signal| signal.direction == SignalDirection::Output;
        let outputs = |guesses| self.digest(monitored().filter(is_output), |name| module.counted_value(name, guesses));
        let has_condition = |signal: &Signal| module.terms.compare_when.contains_key(&signal.name);
        let others =
            self.digest(monitored().filter(|signal| !is_output(signal) || has_condition(signal)), str::to_owned);
        let write_value = |signal: &Signal| match &signal.name {
            _ if signal.bounds.is_some() => {
                format!(
                    "{} $fwrite(_bitmoth_trace, \" %b\", _bitmoth_h[63:48]); ",
                    self.digest([signal].into_iter(), str::to_owned)
                )
            }
            // A sample is taken as its clock changes, so what it shows belongs to the level before.
            clock if module.clocks.contains(clock) => format!("$fwrite(_bitmoth_trace, \" %b\", {{~{clock}}}); "),
            name => format!("$fwrite(_bitmoth_trace, \" %b\", {{{name}}}); "),
        };
        let conditions = module.terms.compare_when.values();
        let conditions = conditions.map(|when| format!("$fwrite(_bitmoth_trace, \" %b\", {}); ", when.code));
        let values: String = module.signals.iter().map(write_value).chain(conditions).collect();
        let escaped_folder = folder.to_string_lossy().replace('%', "%%");
        let name = protocol::literal(&format!("{escaped_folder}/{}{number}-%m", protocol::TRACE));
        let open = format!(
            "if (_bitmoth_begun !== 1'b1) begin _bitmoth_begun = 1; _bitmoth_n = 0; _bitmoth_trace = $fopen({}, \"r\"); if (_bitmoth_trace != 0) begin \
             if ($fscanf(_bitmoth_trace, \"%d %d\", _bitmoth_from, _bitmoth_count) != 2) _bitmoth_count = 0; $fclose(_bitmoth_trace); \
             $sformat(_bitmoth_name, {name}); _bitmoth_trace = $fopen(_bitmoth_name, \"a\"); if (_bitmoth_trace != 0) $fdisplay(_bitmoth_trace, \"start\"); end end",
            protocol::file(folder, &format!("{}{number}", protocol::MONITOR)),
        );
        let digests = format!(
            "{} _bitmoth_o[31:16] = _bitmoth_h[63:48]; {} _bitmoth_o[15:0] = _bitmoth_h[63:48]; {others}",
            outputs(false),
            if module.guessed_flags.is_empty() { String::new() } else { outputs(true) }
        );
        let begun = if self.simulator.is_event_driven { "" } else { " = 0" };
        let (mut flags, term_checks) = module.term_checks(folder, begun);
        let write = format!(
            "if (_bitmoth_count == 0) $fdisplay(_bitmoth_trace, \"%h\", {{_bitmoth_o, _bitmoth_h[63:48]}}); \
             else if (_bitmoth_n >= _bitmoth_from && _bitmoth_n < _bitmoth_from + _bitmoth_count) begin \
             $fwrite(_bitmoth_trace, \"%0t\", $realtime); {values} $fwrite(_bitmoth_trace, \"\\n\"); end _bitmoth_n = _bitmoth_n + 1;"
        );
        let process = if module.clocks.is_empty() {
            // Two rounds of non-blocking assignments let the logic settle. A glitch that changes nothing is no sample.
            let inputs: Vec<_> = monitored()
                .filter(|signal| signal.direction == SignalDirection::Input && signal.bounds.is_none())
                .map(|signal| signal.name.as_str())
                .collect();
            let start = if self.simulator.is_event_driven { "initial _bitmoth_a <= 1;" } else { "" };
            let trigger = if inputs.is_empty() {
                String::new()
            } else {
                format!("always @({}) _bitmoth_a <= !_bitmoth_b;", inputs.join(" or "))
            };
            format!(
                "reg _bitmoth_a = 0, _bitmoth_b = 0; reg [95:0] _bitmoth_last = 0; {start} {trigger} always @(posedge _bitmoth_a or negedge _bitmoth_a) _bitmoth_b <= _bitmoth_a; \
                 always @(posedge _bitmoth_b or negedge _bitmoth_b) begin {term_checks} {open} if (_bitmoth_trace != 0) begin {digests} \
                 if (_bitmoth_last !== {{_bitmoth_o, _bitmoth_h}}) begin _bitmoth_last = {{_bitmoth_o, _bitmoth_h}}; {write} end end end"
            )
        } else {
            let edges: Vec<_> =
                module.clocks.iter().map(|clock| format!("posedge {clock} or negedge {clock}")).collect();
            // In Icarus, `#0` lets what the testbench drives on this edge arrive first, as it does in Verilator.
            let settle = if self.simulator.is_event_driven { "#0;" } else { "" };
            let mut checks = String::new();
            for (at, clock) in module.clocks.iter().enumerate() {
                let (flag, start_check) = module.start_check(number, at, folder, begun);
                flags += &flag;
                if !start_check.is_empty() || !term_checks.is_empty() {
                    let edge = if module.rises(clock) { "posedge" } else { "negedge" };
                    checks += &format!("always @({edge} {clock}) begin {start_check} {settle} {term_checks} end ");
                }
            }
            format!(
                "{checks} always @({}) begin {settle} {open} if (_bitmoth_trace != 0) begin if (_bitmoth_count == 0) begin {digests} end {write} end end",
                edges.join(" or ")
            )
        };
        let switches = module.switches.iter().map(|switch| (" %b", format!(", !(!({}))", switch.code)));
        // A parameter without a type is real if it is given a real value, and only then is its 1 / 2 more than 0.
        let parameters = module
            .parameters
            .iter()
            .map(|name| (" %b:%b:%b", format!(", ({name} - {name} + 1) / 2 != 0, {name} - {name} - 1 < 0, {name}")));
        let (format, arguments): (String, String) = switches.chain(parameters).unzip();
        let instance =
            protocol::report(folder, "_bitmoth_told", &format!("\"instance {number} %m{format}\"{arguments}"));
        let checks: String = module.assumptions.iter().map(|assumption| macro_check(assumption, folder)).collect();
        format!(
            " {flags} reg _bitmoth_begun{begun}; integer _bitmoth_trace, _bitmoth_told, _bitmoth_k, _bitmoth_i; reg [31:0] _bitmoth_o; reg [511:0] _bitmoth_t; \
             reg [2047:0] _bitmoth_name; reg [63:0] _bitmoth_n, _bitmoth_from, _bitmoth_count, _bitmoth_h, _bitmoth_w; initial begin {instance} {checks} end {process} "
        )
    }
}
