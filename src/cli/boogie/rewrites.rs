//! Makes the rewrites of one program or of a folder's, and reports the proofs that they change.

use std::cell::RefCell;
use std::io::Write;

use anyhow::Result;

use super::progress::{CountingProgress, StudyProgress};
use super::{Arguments, exit_for};
use crate::boogie::{self, Variant};
use crate::cli::exit::Exit;
use crate::cli::{print, say, warn};
use crate::error::bad_input;
use crate::report::robustness::wording;
use crate::robustness::{self, MugieConfig, ProgramResult, StudiedProgram, Study, Survey};
use crate::store::mugie_folders::NumberedFolders;
use crate::tools::text::counted;

pub async fn of_program(arguments: &Arguments, config: &MugieConfig) -> Result<Exit> {
    if config.to_files && config.prefix.contains(['/', '\0']) {
        let prefix = &config.prefix;
        return Err(bad_input!("the prefix `{prefix}` has to be a plain name; the folders go under the current one"));
    }
    let (source, original) = robustness::read_program(&config.program, &arguments.options().all_preludes())?;
    let generated = boogie::generate(original, &config.recipe)?;
    generated.notes.iter().for_each(warn);
    let texts = &generated.variants[..generated.variants.len() - config.recipe.solver_seeds as usize];
    // Under --verify, standard output is the report's.
    write_programs(config, texts, !arguments.verify && (config.verbose || !config.to_files))?;
    if !arguments.verify {
        return Ok(Exit::Done);
    }

    let (study, mut progress) = (Study::new(source, generated.variants), StudyProgress::default());
    let survey = arguments.with_boogie(async |session, cancel| {
        let show = |study: &Study, event: &_| progress.show(study, event);
        let program = StudiedProgram::verify(study, session, arguments.follow_up(), cancel, show).await?;
        Ok(Survey::new(None, vec![Ok(program)], config.recipe.seed, session))
    });
    let survey = survey.await;
    progress.bar.clear();
    report(arguments, config, &survey?)
}

pub async fn of_folder(arguments: &Arguments, config: &MugieConfig) -> Result<Exit> {
    let files = robustness::programs_under(&config.program, &arguments.options().all_preludes())?;
    let progress = RefCell::new(CountingProgress::new(files.len(), "program"));
    let survey = arguments.with_boogie(async |session, cancel| {
        let show = |study: &Study, event: &_| progress.borrow_mut().show(study.source.path(), event);
        let done = |result: &ProgramResult| {
            progress.borrow_mut().count(Some(match result {
                Ok(StudiedProgram { study, figures }) => {
                    format!("{}: {}", study.source.path(), wording::summary(study, figures))
                }
                Err(skipped) => format!("left out: {skipped}"),
            }));
        };
        let results =
            robustness::study_all(files, (config.recipe, arguments.follow_up()), session, cancel, show, done).await?;
        Ok(Survey::new(Some(&config.program), results, config.recipe.seed, session))
    });
    let survey = survey.await;
    progress.borrow().bar.clear();
    report(arguments, config, &survey?)
}

fn report(arguments: &Arguments, config: &MugieConfig, survey: &Survey) -> Result<Exit> {
    arguments.write_report(|mut out| arguments.format.write(survey, &mut out))?;
    let studies = || survey.programs.iter().map(|program| &program.study);
    if studies().next().is_some() && studies().all(|study| study.mutants().is_empty()) && config.recipe.count > 0 {
        return Err(bad_input!("no mutant of {} could be made; choose other --operators", survey.name()));
    }
    let incomplete = studies().any(Study::is_incomplete).then_some(Exit::Failed);
    let finding = survey.brittle().next().map(|_| Exit::Finding);
    Ok(incomplete.or(exit_for(&survey.skipped, !survey.programs.is_empty())).or(finding).unwrap_or(Exit::Done))
}

/// Writes the programs to μgie's folders, to standard output, or to both.
fn write_programs(config: &MugieConfig, variants: &[Variant], to_output: bool) -> Result<()> {
    let mut made = format!("made {}", counted(variants.len() - 1, "mutant"));
    if config.to_files {
        let folders = NumberedFolders::claim(&config.prefix, variants.len(), &config.program)?;
        for (variant, number) in variants.iter().zip(1..) {
            folders.write(number, config.header(variant).as_bytes(), &variant.program.files())?;
        }
        made += &format!("; the original is in {}/", folders.stem(1));
        if variants.len() > 1 {
            made += &format!(", and the last mutant in {}/", folders.stem(variants.len()));
        }
    }
    print(|out| {
        for variant in variants.iter().filter(|_| to_output) {
            for text in variant.program.files() {
                let end = if text.ends_with(b"\n") { "" } else { variant.program.newline() };
                out.write_all(&[config.header(variant).as_bytes(), &text, end.as_bytes()].concat())?;
            }
        }
        Ok(())
    })?;
    say(made);
    Ok(())
}
