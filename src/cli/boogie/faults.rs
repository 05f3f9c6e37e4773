//! `bitmoth boogie --faults` judges the faults of one program or of a folder's.

use std::cell::RefCell;

use anyhow::Result;

use super::progress::CountingProgress;
use super::{Arguments, exit_for};
use crate::campaign::Filter;
use crate::cli::exit::Exit;
use crate::cli::gate::GateArguments;
use crate::report::Report;
use crate::robustness::faults::{FaultResults, FaultStudy};
use crate::robustness::{self, Event, MugieConfig, SkippedProgram};

pub async fn main(mut arguments: Arguments, config: &MugieConfig) -> Result<Exit> {
    let (filter, is_folder) = (Filter::from(std::mem::take(&mut arguments.filter)), config.program.is_dir());
    let mut results = if is_folder {
        FaultResults::of_files(&robustness::programs_under(&config.program, &arguments.options().all_preludes())?)?
    } else {
        FaultResults::new(vec![FaultStudy::read(&config.program)?], Vec::new())
    };
    results.choose(&filter, arguments.count, config.recipe.seed)?;
    // A damaged file of waivers should not show only after the work.
    results.status()?;

    let progress = RefCell::new(CountingProgress::new(results.faults().count(), "fault"));
    results.skipped.iter().for_each(|skipped| progress.borrow().bar.line(&format!("left out: {skipped}")));
    let show = |study: &FaultStudy, event: &Event| match *event {
        Event::Judged { .. } => progress.borrow_mut().count(None),
        Event::LeftOut { slot, .. } => progress.borrow_mut().leave_out(study.count_in(slot)),
        _ => progress.borrow_mut().show(study.source.path(), event),
    };
    let done = |result: &Result<FaultStudy, SkippedProgram>| {
        let bar = &progress.borrow().bar;
        match result {
            Ok(study) => study.left_out.iter().for_each(|procedure| bar.line(&format!("left out: {procedure}"))),
            Err(skipped) => bar.line(&format!("left out: {skipped}")),
        }
    };
    let judged = arguments
        .with_boogie(async |session, cancel| results.judge(session, is_folder, cancel, show, done).await)
        .await;
    progress.borrow().bar.clear();
    judged?;

    let report = Report::of_faults(&results, filter)?;
    arguments.write_report(|mut out| arguments.format.for_faults().write(&report, &mut out))?;
    let gate = GateArguments::failing_under(arguments.fail_under).check(&report);
    let errors = (report.status.tally().error > 0).then_some(Exit::Failed);
    Ok(errors.or(exit_for(&results.skipped, !results.studies.is_empty())).unwrap_or(gate))
}
