//! Writes the monitors, which follow the [`protocol`].
//!
//! Each signal has a process of its own that writes its changes, so a monitor costs nothing while nothing changes.
//! Each instance also reports the values of its switches and parameters, and each macro that is not what the parser
//! took it for.

use std::path::Path;
use std::sync::Arc;

use super::signals::{Clock, Signal, SignalDirection};
use super::{MonitoredModule, MonitoredParameter, Monitors, inline_cpp};
use crate::mutant::Source;
use crate::verilog::instrument::protocol;
use crate::verilog::tree::{MacroAssumption, MacroValue};

/// An array within a module is watched only if it has at most this many words. A larger one shows where it is read.
const MOST_WORDS: u32 = 32;
/// Icarus has 1,024 handles for files, and the testbench needs some too.
const MOST_OPEN_FILES: u32 = 900;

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

impl MonitoredModule {
    fn declarations(&self) -> String {
        let counters: String =
            self.clocks.iter().map(|clock| format!(", {}", self.signals[clock.counter].name)).collect();
        format!(
            " integer _bitmoth_trace, _bitmoth_told, _bitmoth_k, _bitmoth_lines, _bitmoth_stops{counters}; integer _bitmoth_left [0:{0}]; \
             reg [{0}:0] _bitmoth_always; reg [63:0] _bitmoth_tick, _bitmoth_from, _bitmoth_until; reg _bitmoth_go, _bitmoth_never; \
             reg [4095:0] _bitmoth_name; genvar _bitmoth_word; ",
            self.signals.len()
        )
    }

    /// Returns statements that give each signal this many more `lines`, but for those that are always written.
    fn allow(&self, lines: &str) -> String {
        format!(
            "for (_bitmoth_k = 0; _bitmoth_k < {}; _bitmoth_k = _bitmoth_k + 1) \
             _bitmoth_left[_bitmoth_k] = _bitmoth_always[_bitmoth_k] ? -1 : {lines};",
            self.signals.len()
        )
    }

    /// Returns the events at which the module's tick goes on. They are empty if nothing drives the module.
    fn ticks(&self) -> String {
        let clocks =
            self.clocks.iter().map(|clock| format!("posedge {0} or negedge {0}", self.signals[clock.signal].name));
        let inputs = self.signals_with(SignalDirection::Input).map(|at| &self.signals[at]);
        let inputs = inputs.filter(|signal| self.clocks.is_empty() && signal.bounds.is_none() && !signal.is_member);
        Vec::from_iter(clocks.chain(inputs.map(|signal| signal.name.clone()))).join(" or ")
    }
}

impl Monitors {
    /// Returns each piece of the monitors' text, with the file and the offset that it goes in.
    pub fn monitors(&self, folder: &Path) -> impl Iterator<Item = (&Arc<Source>, u32, String)> {
        self.modules.iter().enumerate().flat_map(move |(number, module)| {
            let conditions = module.terms.compare_when.iter();
            let wires = conditions.map(|(output, when)| {
                format!(" wire {} = {}; ", module.signals[module.conditions[output]].name, when.code)
            });
            let for_cpp = if self.simulator.has_inline_cpp { inline_cpp::DECLARATIONS } else { "" };
            let mut pieces = vec![(module.start, module.declarations() + for_cpp), (module.end, wires.collect())];
            pieces.extend(module.signals.iter().enumerate().map(|(at, signal)| {
                (signal.block.as_ref().map_or(module.end, |block| block.end), self.writer(signal, at))
            }));
            let rest = [self.opening(module, number, folder), self.pace(module), self.checks(module, number, folder)];
            pieces.push((module.end, rest.concat()));
            // The pieces at one offset have to stay in their order.
            pieces.sort_by_key(|(offset, _)| *offset);
            let joined = pieces.chunk_by(|one, other| one.0 == other.0);
            Vec::from_iter(
                joined.map(|same| (&module.source, same[0].0, same.iter().map(|(_, text)| &**text).collect())),
            )
        })
    }

    /// Icarus merges event lists that are the same, which changes the order in which the user's processes wake, and so
    /// who wins a race. This makes `events` unlike any of theirs.
    fn own(&self, events: &str) -> String {
        format!("{events}{}", if self.simulator.is_event_driven { " or posedge _bitmoth_never" } else { "" })
    }

    fn active_edge(&self, module: &MonitoredModule, clock: &Clock) -> String {
        self.own(&format!(
            "{} {}",
            if clock.is_rising { "posedge" } else { "negedge" },
            module.signals[clock.signal].name
        ))
    }

    /// Returns the process that writes the changes of the signal with this `number`.
    fn writer(&self, signal: &Signal, number: usize) -> String {
        let counters = signal.block.iter().flat_map(|block| &block.path).filter_map(|(_, counter)| counter.as_deref());
        let word = signal.bounds.as_ref().map(|_| "_bitmoth_word");
        let indices = Vec::from_iter(counters.chain(word));
        let value = format!("{}{}", signal.name, word.map(|word| format!("[{word}]")).unwrap_or_default());
        let process = if self.simulator.has_inline_cpp {
            inline_cpp::writer(&value, number, &indices)
        } else {
            let (format, indices): (String, String) =
                indices.iter().map(|index| (".%0d", format!(", {index}"))).unzip();
            let (left, now) = (format!("_bitmoth_left[{number}]"), self.simulator.time_now);
            format!(
                " always @({value} or _bitmoth_go) if ({left} != 0) begin {left} = {left} - 1; \
                 $fdisplay(_bitmoth_trace, \"%0d %0d {number}{format} %b\", {now}, _bitmoth_tick{indices}, {{{value}}}); end "
            )
        };
        let Some((one, other)) = &signal.bounds else { return process };
        let low = format!("(({one}) < ({other}) ? ({one}) : ({other}))");
        let high = format!("(({one}) < ({other}) ? ({other}) : ({one}))");
        let is_small = match signal.direction {
            SignalDirection::Output => String::new(),
            _ => format!(" && {high} - {low} < {MOST_WORDS}"),
        };
        let (open, close) = if signal.block.is_some() { ("", "") } else { ("generate", "endgenerate") };
        format!(
            " {open} for (_bitmoth_word = {low}; _bitmoth_word <= {high}{is_small}; _bitmoth_word = _bitmoth_word + 1) \
             begin : _bitmoth_words{number} {process} end {close} "
        )
    }

    /// Returns the process that reports the instance, and opens its trace if it is asked for one.
    fn opening(&self, module: &MonitoredModule, number: usize, folder: &Path) -> String {
        let write = |arguments: String| format!("$fwrite(_bitmoth_told, {arguments});");
        let switches = module.switches.iter().map(|switch| write(format!("\" %b\", !(!({}))", switch.code)));
        // A parameter without a type is real if it is given a real value, and only then is its 1 / 2 more than 0.
        let parameters = module.parameters.iter().map(|MonitoredParameter { name, .. }| {
            let bits = write(format!("\" %b:%b\", {name} - {name} - 1 < 0, {name}"));
            format!("if (({name} - {name} + 1) / 2 != 0) {} else {bits}", write("\" real\"".to_owned()))
        });
        let (first, last) = (write(format!("\"instance {number} %m\"")), write("\"\\n\"".to_owned()));
        let values = String::from_iter(switches.chain(parameters));
        let instance = protocol::report_in_parts(folder, "_bitmoth_told", &format!("{first} {values} {last}"));
        let macros: String = module.assumptions.iter().map(|assumption| macro_check(assumption, folder)).collect();

        let sampling = protocol::file(folder, &format!("{}{number}", protocol::MONITOR));
        let escaped_folder = folder.to_string_lossy().replace('%', "%%");
        let name = protocol::literal(&format!("{escaped_folder}/{}{number}-%m", protocol::TRACE));
        let counters: String =
            module.clocks.iter().map(|clock| format!("{} = 0; ", module.signals[clock.counter].name)).collect();
        // If there are too few handles for all instances, the outermost get theirs first.
        let turn = if self.simulator.is_event_driven && !module.is_outermost { "#0;" } else { "" };
        let (allow, go) = (
            module.allow("(_bitmoth_from == 0 ? _bitmoth_lines : 0)"),
            if self.simulator.is_event_driven { "<=" } else { "=" },
        );
        let for_cpp = if self.simulator.has_inline_cpp { inline_cpp::opening() } else { String::new() };
        format!(
            " initial begin {instance} {macros} {turn} _bitmoth_trace = 0; _bitmoth_tick = 0; _bitmoth_always = 0; {counters} \
             _bitmoth_from = 1; _bitmoth_told = $fopen({sampling}, \"r\"); if (_bitmoth_told != 0) begin \
             if ($fscanf(_bitmoth_told, \"%d %d %d %d %d\", _bitmoth_from, _bitmoth_until, _bitmoth_lines, _bitmoth_stops, _bitmoth_k) != 5) _bitmoth_k = -1; \
             while (_bitmoth_k >= 0) begin _bitmoth_always[_bitmoth_k] = 1; if ($fscanf(_bitmoth_told, \"%d\", _bitmoth_k) != 1) _bitmoth_k = -1; end \
             $fclose(_bitmoth_told); if (_bitmoth_told[30:0] < {MOST_OPEN_FILES}) begin \
             $sformat(_bitmoth_name, {name}); _bitmoth_trace = $fopen(_bitmoth_name, \"a\"); end end \
             if (_bitmoth_trace != 0) begin {for_cpp} $fdisplay(_bitmoth_trace, \"start\"); end else begin _bitmoth_always = 0; _bitmoth_from = 1; end \
             {allow} _bitmoth_go {go} 1; end "
        )
    }

    /// Returns the processes that count ticks and edges, and that open and close the window.
    fn pace(&self, module: &MonitoredModule) -> String {
        let (ticks, now) = (module.ticks(), self.simulator.time_now);
        let mark = |word| format!("$fdisplay(_bitmoth_trace, \"%0d %0d {word}\", {now}, _bitmoth_tick);");
        let mut text = format!(
            " always @({}) if (_bitmoth_trace != 0) begin _bitmoth_tick <= _bitmoth_tick + 1; \
             if (_bitmoth_tick == _bitmoth_from && _bitmoth_from != 0) begin {} {} _bitmoth_go <= !_bitmoth_go; end \
             if (_bitmoth_tick == _bitmoth_until) begin {} {} if (_bitmoth_stops == 1) $finish; end end ",
            self.own(&ticks),
            mark("from"),
            module.allow("_bitmoth_lines"),
            mark("until"),
            module.allow("0"),
        );
        // A clock that only gets its first value has had no edge.
        let has_begun = if self.simulator.is_event_driven { format!(" && {now} != 0") } else { String::new() };
        for clock in &module.clocks {
            let (edge, counter) = (self.active_edge(module, clock), &module.signals[clock.counter].name);
            text += &format!(" always @({edge}) if (_bitmoth_trace != 0{has_begun}) {counter} <= {counter} + 1; ");
        }
        if ticks.is_empty() { String::new() } else { text }
    }

    /// Returns the processes that check the user's terms, and report how the tests start the module.
    fn checks(&self, module: &MonitoredModule, number: usize, folder: &Path) -> String {
        let is_event_driven = self.simulator.is_event_driven;
        let unset = if is_event_driven { "" } else { " = 0" };
        let (mut text, terms) = module.term_checks(folder, unset);
        // In Icarus, `#0` lets what the testbench drives on this edge arrive first, as it does in Verilator.
        let settle = if is_event_driven { "#0;" } else { "" };
        for (at, clock) in module.clocks.iter().enumerate() {
            let (flag, start) = module.start_check(number, at, folder, unset);
            if !start.is_empty() || !terms.is_empty() {
                text += &format!(
                    "{flag} always @({}) begin {start} {settle} {terms} end ",
                    self.active_edge(module, clock)
                );
            }
        }
        if module.clocks.is_empty() && !terms.is_empty() && !module.ticks().is_empty() {
            // Two rounds of non-blocking assignments let the logic settle.
            let first = if is_event_driven { "initial _bitmoth_a <= 1;" } else { "" };
            text += &format!(
                "reg _bitmoth_a = 0, _bitmoth_b = 0; {first} always @({}) _bitmoth_a <= !_bitmoth_b; \
                 always @(posedge _bitmoth_a or negedge _bitmoth_a) _bitmoth_b <= _bitmoth_a; \
                 always @(posedge _bitmoth_b or negedge _bitmoth_b) begin {terms} end ",
                self.own(&module.ticks())
            );
        }
        text
    }
}
