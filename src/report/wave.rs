//! Renders waveforms as text and as VCD.

use std::fmt::Write;

use crate::mutant::{Waves, hexadecimal};

/// The part of the waves that is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WaveView {
    /// How many characters wide each column is.
    pub zoom: usize,
    /// How many columns the view is scrolled to the right. At 0, the marked column is a third of the way in.
    pub shift: isize,
}

impl Default for WaveView {
    fn default() -> Self {
        Self { zoom: 2, shift: 0 }
    }
}

/// Beside its name, each signal has its value in the marked column, of at most this many digits.
const MOST_DIGITS: usize = 16;

/// Returns the width of the values beside the names, with the space before them. Single digits show in the waves.
fn value_width(waves: &Waves) -> usize {
    let widths =
        waves.signals.iter().filter_map(|wave| wave.original.get(waves.mark)).map(|bits| bits.len().div_ceil(4));
    widths.max().filter(|digits| *digits > 1).map_or(0, |digits| digits.min(MOST_DIGITS) + 1)
}

impl WaveView {
    /// Returns the view in which a cycle has room for the values of the first signal that differs.
    pub fn fitting(waves: &Waves) -> Self {
        let bits = waves.signals.iter().find(|wave| !wave.mutant.is_empty()).and_then(|wave| wave.original.first());
        let room = bits.map_or(0, |bits| bits.len().div_ceil(4).min(8)) + 1;
        Self { zoom: room.div_ceil(if waves.has_clock { 2 } else { 1 }).max(Self::default().zoom), shift: 0 }
    }

    /// Lays out `width` characters. Returns the names' width, the number of columns, and the first one before
    /// scrolling.
    fn frame(self, waves: &Waves, width: usize) -> (usize, usize, isize) {
        let names = waves.signals.iter().map(|wave| wave.name.chars().count()).max().unwrap_or(0).min(width / 3);
        let columns = (width.saturating_sub(names + value_width(waves) + 3) / self.zoom).max(1);
        (names, columns, waves.mark as isize - (columns / 3) as isize)
    }

    /// Returns this view, scrolled no further than the ends of the `waves`.
    pub fn kept_within(self, waves: &Waves, width: usize) -> Self {
        let (_, columns, start) = self.frame(waves, width);
        let last_start = waves.times.len().saturating_sub(columns) as isize;
        Self { shift: (start + self.shift).clamp(0, last_start) - start, ..self }
    }
}

/// Draws a bit as a high or low line, and a vector as its values between crossings.
fn trace(values: &[String], zoom: usize) -> String {
    let run = |same: &[String]| {
        let (value, room) = (&same[0], same.len() * zoom);
        match value.as_str() {
            "1" => "▔".repeat(room),
            "0" => "▁".repeat(room),
            _ if value.len() == 1 => value.repeat(room),
            _ => {
                let digits = hexadecimal(value);
                let digits =
                    &digits[digits.bytes().take(digits.len() - 1).take_while(|&digit| digit == b'0').count()..];
                let label = if digits.len() < room { digits } else { "…" };
                format!("╳{label:═<0$}", room - 1).chars().take(room).collect()
            }
        }
    };
    values.chunk_by(|earlier, later| earlier == later).map(run).collect()
}

/// Draws rows of at most `width` characters. A signal that differs gets two: `-` is the original, and `+` the mutant.
pub fn text(waves: &Waves, view: WaveView, width: usize) -> String {
    let (names, columns, start) = view.frame(waves, width);
    let first = (start + view.kept_within(waves, width).shift) as usize;
    let shown = first..waves.times.len().min(first + columns);
    let ruler = match waves.mark.checked_sub(first).filter(|_| shown.contains(&waves.mark)) {
        Some(offset) => format!("{}▼ {}", " ".repeat(offset * view.zoom), waves.when(waves.mark)),
        None => format!("from {}", waves.when(first)),
    };
    let (digits, indent) = (value_width(waves), names + value_width(waves));
    let mut text = format!("  {:indent$} {ruler}\n", "");
    for wave in &waves.signals {
        let rows = if wave.mutant.is_empty() {
            vec![(' ', &wave.original)]
        } else {
            vec![('-', &wave.original), ('+', &wave.mutant)]
        };
        for (sign, values) in rows {
            let trace = trace(values.get(shown.clone()).unwrap_or_default(), view.zoom);
            let value = values.get(waves.mark).filter(|_| digits > 0).map(|bits| hexadecimal(bits)).unwrap_or_default();
            let value = if value.len() > MOST_DIGITS {
                format!("…{}", &value[value.len() + 1 - MOST_DIGITS..])
            } else {
                value
            };
            let _ = writeln!(text, "{sign} {:names$.names$}{value:>digits$} {trace}", wave.name);
        }
    }
    text
}

/// Returns a VCD file with the scopes `original` and `mutant`.
pub fn vcd(waves: &Waves) -> String {
    // If simulated time does not advance with every sample, the sample's number serves as its time.
    let has_times = waves.times.windows(2).skip(1).all(|pair| pair[0] < pair[1]) && waves.times.last() > Some(&0);
    let (instance, when) = (&waves.instance, waves.when(waves.mark));
    let mut text =
        format!("$comment {instance}: the difference is at {when}. Times are in the simulator's own unit. $end\n");
    let mut variables = Vec::new();
    for (side, (scope, is_mutant)) in [("original", false), ("mutant", true)].into_iter().enumerate() {
        let _ = writeln!(text, "$scope module {scope} $end");
        for (at, wave) in waves.signals.iter().enumerate() {
            let (code, bits) = (format!("s{side}_{at}"), wave.original.first().map_or(1, String::len));
            let _ = writeln!(text, "$var wire {bits} {code} {} $end", wave.name.trim());
            variables.push((code, if is_mutant && !wave.mutant.is_empty() { &wave.mutant } else { &wave.original }));
        }
        text += "$upscope $end\n";
    }
    text += "$enddefinitions $end\n";
    for (column, &time) in waves.times.iter().enumerate() {
        let _ = writeln!(text, "#{}", if has_times { time } else { waves.skipped + column as u64 });
        let changed =
            variables.iter().filter(|(_, values)| column == 0 || values.get(column) != values.get(column - 1));
        for (code, values) in changed {
            let _ = writeln!(text, "b{} {code}", values.get(column).map_or("x", String::as_str));
        }
    }
    text
}
