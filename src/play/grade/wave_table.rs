//! Writes waves as a table, which an agent reads more easily than a drawing.

use crate::mutant::{Waves, hexadecimal};

/// Returns a row for each column of the `waves`. An output that is ever wrong has its expected values beside it.
pub fn wave_table(waves: &Waves) -> String {
    let column = |title: &str, values: &[String]| {
        Vec::from_iter([title.to_owned()].into_iter().chain(values.iter().map(|bits| hexadecimal(bits))))
    };
    let mut columns =
        vec![Vec::from_iter(["time".to_owned()].into_iter().chain(waves.times.iter().map(u64::to_string)))];
    for wave in &waves.signals {
        if wave.mutant.is_empty() {
            columns.push(column(&wave.name, &wave.original));
        } else {
            columns.extend([column(&wave.name, &wave.mutant), column("(expected)", &wave.original)]);
        }
    }
    let widths = Vec::from_iter(columns.iter().map(|cells| cells.iter().map(String::len).max().unwrap_or(0)));
    let differs = waves.differ();
    let row = |row: usize| {
        let cells =
            Vec::from_iter(columns.iter().zip(&widths).map(|(cells, &width)| format!("{:>width$}", cells[row])));
        format!("{}{}\n", cells.join(" "), if differs && row == waves.mark + 1 { "  <- wrong" } else { "" })
    };
    String::from_iter((0..=waves.times.len()).map(row))
        + "Values are hexadecimal. Where x is expected, any value will do.\n"
}
