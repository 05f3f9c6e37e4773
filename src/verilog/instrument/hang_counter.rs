//! Counts a module's clock edges, so that a hang can be told where simulated time stands still.

use std::path::Path;

/// What a simulation prints when it stops itself as hung.
pub const HUNG: &str = "bitmoth: hung";

/// `text` as a string of Verilog or of C.
pub fn literal(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

pub fn quoted(path: &Path) -> String {
    literal(&path.to_string_lossy())
}

/// Statements that add a line, given as the arguments of `$fdisplay`, to the file `record` in `folder`.
///
/// It is closed at once, since a harness may never run a `final` block, and other instances write to it too.
pub fn append(folder: &Path, handle: &str, line: &str) -> String {
    let record = quoted(&folder.join("record"));
    format!(
        "{handle} = $fopen({record}, \"a\"); if ({handle} != 0) begin $fdisplay({handle}, {line}); $fclose({handle}); end"
    )
}

/// Module items that end the simulation after as many edges of `clock` as the file `edges` in `folder` allows.
/// Where that says 0, they record how many there are, to within a sixteenth.
pub fn counter(clock: &str, folder: &Path) -> String {
    let limit = quoted(&folder.join("edges"));
    let (count, hung) =
        (append(folder, "_bitmoth_out", "\"edges %0d\", _bitmoth_next"), append(folder, "_bitmoth_out", "\"hung\""));
    format!(
        " reg [63:0] _bitmoth_edges = 0, _bitmoth_next = 0, _bitmoth_most; integer _bitmoth_out; \
         always @({clock}) begin _bitmoth_edges = _bitmoth_edges + 1; if (_bitmoth_edges > _bitmoth_next) begin \
         _bitmoth_most = 0; _bitmoth_out = $fopen({limit}, \"r\"); \
         if (_bitmoth_out != 0) begin if ($fscanf(_bitmoth_out, \"%d\", _bitmoth_most) != 1) _bitmoth_most = 0; $fclose(_bitmoth_out); end \
         if (_bitmoth_most == 0) begin _bitmoth_next = _bitmoth_next + _bitmoth_next / 16 + 64; {count} end \
         else if (_bitmoth_edges <= _bitmoth_most) _bitmoth_next = _bitmoth_most; \
         else begin _bitmoth_next = ~64'd0; {hung} $display(\"{HUNG}\"); $finish; end end end "
    )
}
