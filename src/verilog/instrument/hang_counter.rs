//! Counts a module's clock edges, and stops the simulation as hung when they pass a limit.

use std::path::Path;

use super::protocol::{self, HUNG, INSTRUCTIONS, report};

/// Returns module items that end the simulation after as many edges of `clock` as the instructions allow.
/// Where those set no limit, the items report how many there are, to within a sixteenth.
pub fn counter(clock: &str, folder: &Path) -> String {
    let limit = protocol::file(folder, INSTRUCTIONS);
    let (count, hung) =
        (report(folder, "_bitmoth_out", "\"edges %0d\", _bitmoth_next"), report(folder, "_bitmoth_out", "\"hung\""));
    format!(
        " reg [63:0] _bitmoth_edges = 0, _bitmoth_next = 0, _bitmoth_mutant, _bitmoth_most; integer _bitmoth_out; \
         always @({clock}) begin _bitmoth_edges = _bitmoth_edges + 1; if (_bitmoth_edges > _bitmoth_next) begin \
         _bitmoth_most = 0; _bitmoth_out = $fopen({limit}, \"r\"); \
         if (_bitmoth_out != 0) begin if ($fscanf(_bitmoth_out, \"%d %d\", _bitmoth_mutant, _bitmoth_most) != 2) _bitmoth_most = 0; $fclose(_bitmoth_out); end \
         if (_bitmoth_most == 0) begin _bitmoth_next = _bitmoth_next + _bitmoth_next / 16 + 64; {count} end \
         else if (_bitmoth_edges <= _bitmoth_most) _bitmoth_next = _bitmoth_most; \
         else begin _bitmoth_next = ~64'd0; {hung} $display(\"{HUNG}\"); $finish; end end end "
    )
}

/// Returns items that count the rising edges of each of the `inputs`, as [`counter`] does those of a clock.
///
/// A mutant may take the gate off a clock, and so give a module many more edges in the same simulated time. The
/// baseline therefore counts at the design's inputs too, one of which is the clock before its gate.
pub fn input_counters(inputs: &[String], folder: &Path) -> String {
    let report = report(folder, "_bitmoth_in_file", "\"edges %0d\", _bitmoth_in_next");
    let counter = |(number, input): (usize, &String)| {
        let items = format!(
            " reg [63:0] _bitmoth_in_edges = 0, _bitmoth_in_next = 0; integer _bitmoth_in_file; \
             always @(posedge {input} ) begin _bitmoth_in_edges = _bitmoth_in_edges + 1; \
             if (_bitmoth_in_edges > _bitmoth_in_next) begin \
             _bitmoth_in_next = _bitmoth_in_next + _bitmoth_in_next / 16 + 64; {report} end end "
        );
        items.replace("_bitmoth_in_", &format!("_bitmoth_in{number}_"))
    };
    inputs.iter().enumerate().map(counter).collect()
}
