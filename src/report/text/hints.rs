//! Points out survivors that may have failed in words which bitmoth does not know, and says how to catch them.

use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};

use crate::campaign::{MutantStatus, pattern_for};
use crate::config::{Config, Oracle};
use crate::mutant::{Failure, Outcome};
use crate::report::Report;
use crate::tools::text::{counted, plain};

/// A testbench that prints every transaction in words can have any number of new lines.
const MOST_LINES: usize = 20;

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let Some(config) = report.project().map(|project| &project.config) else { return Ok(()) };
    let missed = report.entries_where(MutantStatus::is_missed);
    let missed = || missed.iter().filter_map(|entry| Some((entry.mutant.id, entry.judgement()?)));
    // For each pattern, this has the first line that it stands for, and the survivors that print such a line.
    let mut lines = IndexMap::<_, (_, Vec<_>)>::new();
    for (id, judgement) in missed() {
        for line in judgement.new_output.iter().chain(&judgement.more_new_output) {
            lines.entry(pattern_for(line)).or_insert((line, Vec::new())).1.push(id);
        }
    }
    lines.sort_by_cached_key(|_, (_, ids)| std::cmp::Reverse(ids.len()));
    if !lines.is_empty() {
        let survivors = counted(missed().filter(|(_, judgement)| judgement.new_output.is_some()).count(), "survivor");
        writeln!(
            out,
            "{survivors} printed a line that the baseline does not. If it reports a failure, paste its pattern"
        )?;
        writeln!(out, "into the config, and join several with `|`. The next run then judges the stored logs again.")?;
        writeln!(out, "A pattern takes the place of the usual words, so each has the lines that kill today too.")?;
        let kept = patterns_that_kill(report, config);
        for (pattern, (line, ids)) in lines.iter().take(MOST_LINES) {
            let others = if ids.len() > 1 { format!(" and {} more", ids.len() - 1) } else { String::new() };
            let pattern = serde_json::Value::from(Vec::from_iter(kept.iter().chain([pattern]).cloned()).join("|"));
            let text = format!("  {}{others} printed `{line}`\n      \"fail_pattern\": {pattern}", ids[0]);
            writeln!(out, "{}", plain(text.as_bytes()))?;
        }
        if let Some(rest @ 1..) = lines.len().checked_sub(MOST_LINES) {
            writeln!(out, "  … and {}; `bitmoth show ID` prints a survivor's.", counted(rest, "rarer line"))?;
        }
        writeln!(out)?;
    }
    let differing = missed().filter(|(_, judgement)| judgement.output_differs).count();
    if differing > 0 && report.status.tally().killed == 0 && config.oracle == Oracle::Checks {
        let survivors = counted(differing, "survivor");
        writeln!(
            out,
            "No test failed, yet {survivors} printed something else than the baseline. If the tests only print,"
        )?;
        writeln!(out, "set \"oracle\": \"output\" in the config, and any such difference is a kill.\n")?;
    }
    Ok(())
}

/// A `fail_pattern` takes the place of the usual words, so a new one has to match the lines that kill today too.
fn patterns_that_kill(report: &Report<'_>, config: &Config) -> IndexSet<String> {
    if let Some(pattern) = &config.patterns.fail {
        return IndexSet::from([pattern.as_str().to_owned()]);
    }
    let outcomes = report.status.entries.iter().filter_map(MutantStatus::judgement).flat_map(|last| &last.deciding);
    let lines = outcomes.filter_map(|step| match &step.outcome {
        Outcome::Failed(Failure::Printed(line)) => Some(line),
        _ => None,
    });
    lines.map(|line| pattern_for(line)).collect()
}
