//! Writes the ranked programs as a page, on which each brittle proof and each cure is shown in its source.

use std::io::{self, Write};

use super::wording;
use crate::mutant::Mutant;
use crate::report::current_folder;
use crate::report::html::data::{PageFile, PageMutant};
use crate::report::html::{self, overview};
use crate::report::markup::Escaped;
use crate::robustness::{StudiedProgram, Survey};

pub fn write(survey: &Survey, out: &mut impl Write) -> io::Result<()> {
    let has_entries = |program: &StudiedProgram| !program.figures.brittle.is_empty() || !program.study.cures.is_empty();
    html::write_head(survey.name(), "brittle proofs", &current_folder(), out)?;
    let count: usize = survey.programs.iter().map(|program| program.figures.brittle.len()).sum();
    let conclusion = Escaped(wording::conclusion(survey));
    writeln!(
        out,
        r#"<header class="card"><p id="rate"><b>{count}</b> brittle</p><div><p>{conclusion}.</p></div></header>"#
    )?;
    writeln!(out, r#"<section class="card" id="programs"><h2>Programs</h2><div class="scroll"><table>"#)?;
    writeln!(out, "<thead><tr><th>{}<tbody>", wording::PROGRAM_HEADINGS.join("<th>"))?;
    for program in &survey.programs {
        let mut cells = wording::program_row(program).map(|cell| Escaped(cell).to_string());
        if has_entries(program) {
            cells[0] = format!(r#"<button name="file" value="{0}">{0}</button>"#, cells[0]);
        }
        writeln!(out, "<tr><td>{}", cells.join("<td>"))?;
    }
    writeln!(out, "</table></div></section>{}", html::EXPLORER)?;
    overview::measured(wording::measured(survey), out)?;
    html::write_foot(&Vec::from_iter(survey.programs.iter().filter(|program| has_entries(program)).map(file)), out)
}

fn file(program @ StudiedProgram { study, figures }: &StudiedProgram) -> PageFile {
    let proofs = figures.brittle.iter().zip(wording::ids(program)).map(|(brittle, id)| {
        let module = Some(brittle.proof.procedure.as_str().into());
        let mutant = Mutant { id, module, ..brittle.witness.variant.mutant(&study.source) };
        let (line, remarks) = (brittle.line(study).unwrap_or(0), wording::remarks(study, brittle));
        PageMutant::new(&mutant, line, "brittle".to_owned(), brittle.proof.to_string(), remarks)
    });
    let cures = study.cures.iter().map(|cure| {
        let mutant = cure.variant.mutant(&study.source);
        let remarks = vec![("Cure", wording::gain(cure)), ("Apply", cure.command.clone())];
        PageMutant::new(&mutant, mutant.line().unwrap_or(0), "cure".to_owned(), mutant.description.to_string(), remarks)
    });
    PageFile::new(&study.source, proofs.chain(cures).collect())
}
