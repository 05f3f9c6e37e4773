//! Writes the brittle proofs as Markdown, short enough for a comment on a pull request.

use std::io::{self, Write};

use super::wording;
use crate::report::markdown::{MAX_SECTION_BYTES, MAX_SURVIVORS_BYTES, code, escaped, write_measured, write_truncated};
use crate::robustness::{StudiedProgram, Survey};

pub fn write(survey: &Survey, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "## bitmoth: {}\n\n{}.\n", escaped(survey.name()), escaped(&wording::conclusion(survey)))?;
    writeln!(out, "| {} |\n|---|--:|--:|--:|---|", wording::PROGRAM_HEADINGS.join(" | "))?;
    let row = |program| format!("| {} |\n", wording::program_row(program).map(|cell| escaped(&cell)).join(" | "));
    write_truncated(out, survey.programs.iter().map(row), 2 * MAX_SECTION_BYTES)?;

    let (mut proofs, mut cures) = (Vec::new(), Vec::new());
    for StudiedProgram { study, figures } in &survey.programs {
        proofs.extend(figures.brittle.iter().map(|brittle| {
            let remarks = wording::remarks(study, brittle).into_iter().map(|(label, text)| {
                let is_code = matches!(label, "Code" | "Reproduce" | "Cure");
                format!("  - {label}: {}\n", if is_code { code(&text) } else { escaped(&text) })
            });
            let (place, name) = (code(&wording::location(study, brittle)), escaped(&brittle.proof.to_string()));
            format!("- {place} {name}\n{}", String::from_iter(remarks))
        }));
        cures.extend(study.cures.iter().map(|cure| {
            format!("- {} {}<br>{}\n", code(study.source.path()), escaped(&wording::gain(cure)), code(&cure.command))
        }));
    }
    for (title, items, room) in [("Brittle proofs", proofs, MAX_SURVIVORS_BYTES), ("Cures", cures, MAX_SECTION_BYTES)] {
        if !items.is_empty() {
            writeln!(out, "### {title} ({})\n", items.len())?;
            write_truncated(out, items.into_iter(), room)?;
        }
    }
    write_measured(out, wording::measured(survey))
}
