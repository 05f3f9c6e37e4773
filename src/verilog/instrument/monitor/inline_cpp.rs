//! Writes the part of a monitor that is C++ under Verilator.
//!
//! A process that waits for a signal costs Verilator a check in every round of its scheduler, and `$fdisplay` is slow.
//! So each signal's writer is combinational logic instead, which runs only with the logic that drives the signal. It
//! keeps its last value in C++, since a variable that such logic both reads and writes would make a loop.

use crate::verilog::instrument::protocol::literal;

pub const DECLARATIONS: &str = " reg [63:0] _bitmoth_file, _bitmoth_write; ";

const PARAMETERS: &str = "QData memory, const void* now, size_t size, IData width, int window, \
    QData file, QData tick, std::initializer_list<int> column";

/// This writes one line of a trace and returns 1, unless the value and the window are those in the writer's `memory`.
/// The line is put together from its end. The multiplication spreads eight bits over eight bytes.
const WRITE: &str = "
    QData *last = (QData*)memory, *bits = last + 1;
    const QData low = size == 1 ? *(CData*)now : size == 2 ? *(SData*)now : size == 4 ? *(IData*)now : *(QData*)now;
    if (*last == window + 1U && *bits == low && (size <= 8 || !memcmp(bits, now, size))) return 0;
    *last = window + 1;
    *bits = low;
    if (size > 8) memcpy(bits, now, size);
    const size_t room = 64 + 12 * column.size() + width;
    char *end = (char*)alloca(room) + room, *at = end;
    const auto put = [&](QData number, char after) {
        *--at = after;
        do *--at = '0' + number % 10; while (number /= 10);
    };
    *--at = 10;
    for (IData bit = 0; bit < width; bit += 8) {
        const QData digits = (((CData*)bits)[bit / 8] * 0x8040201008040201 >> 7 & 0x0101010101010101) | 0x3030303030303030;
        memcpy(at - bit - 8, &digits, 8);
    }
    at -= width;
    for (auto part = column.end(); part != column.begin(); part--) {
        put(std::abs(part[-1]), part == column.end() ? ' ' : '.');
        if (part[-1] < 0) *--at = '-';
    }
    put(tick, ' ');
    put(VL_TIME_Q(), ' ');
    fwrite(at, 1, end - at, (FILE*)file);
    return 1;
";

const BUFFER: &str = r#"$c("setvbuf((FILE*)", _bitmoth_file, ", (char*)malloc(1 << 16), _IOFBF, 1 << 16);");"#;

/// Returns statements that make the writers ready, once the trace has been opened and before it is written to.
pub fn opening() -> String {
    let body = Vec::from_iter(WRITE.split_whitespace()).join(" ");
    let function = literal(&format!("(QData)+[]({PARAMETERS}) {{ {body} }}"));
    format!(
        r#"_bitmoth_write = $c64({function}); _bitmoth_file = $c64("(QData)VL_CVT_I_FP(", _bitmoth_trace, ")"); {BUFFER}"#
    )
}

/// Returns the items that write the changes of `value`. Its column is its signal's `number`, and then these `indices`.
pub fn writer(value: &str, number: usize, indices: &[&str]) -> String {
    let (last, left) = (format!("_bitmoth_last{number}"), format!("_bitmoth_left[{number}]"));
    let indices = String::from_iter(indices.iter().map(|index| format!(r#", (int)", {index}, ""#)));
    let memory = format!(r#"$c64("(QData)calloc(2 + ", $bits({value}), " / 64, 8)")"#);
    let function = format!(r#"((int (*)({PARAMETERS}))", _bitmoth_write, ")"#);
    let change = format!(r#"", {last}, ", &now, sizeof now, ", $bits({value}), ", ", _bitmoth_go, ""#);
    let place = format!(r#"", _bitmoth_file, ", ", _bitmoth_tick, ", {{{number}{indices}}}"#);
    let write = format!(r#"const auto now = ", {{{value}}}, "; ", {left}, " -= {function}({change}, {place});"#);
    format!(
        r#" reg [63:0] {last}; initial {last} = {memory}; always @* $c("if (VL_UNLIKELY(", {left}, ")) {{ {write} }}"); "#
    )
}
