//! Collects what a step has printed, written and recorded, as evidence for the oracle and as logs.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::attempt::StepRecord;
use super::workspace::Workspace;
use crate::campaign::oracle::{self, Evidence, JunitCases, ParsedOutput, Transcript};
use crate::config::{Config, Oracle};
use crate::mutant::Step;
use crate::store::logs::{Logs, shortened};
use crate::tools::process::{End, Limits, ProcessResult};
use crate::tools::profiles::Message;
use crate::tools::text;
use crate::verilog::instrument::protocol::{HUNG, Recording};

/// Only the start and the end of a log that is larger than this are judged.
const LARGEST_LOG: u64 = 64 << 20;

/// Returns the record of a step that has just ended, and adds its output and its files to `logs`.
pub fn collect(
    config: &Config,
    workspace: &mut Workspace,
    (position, step): (usize, &Step),
    (result, limits): (ProcessResult, Limits),
    baseline: Option<&StepRecord>,
    logs: &mut Logs,
) -> StepRecord {
    let (written, mut recording) = (workspace.sandbox.newly_written(), Recording::take(&workspace.protocol_folder));
    let relocated = |bytes: Vec<u8>| workspace.relocate(config, text::owned(bytes));
    let ProcessResult { end, mut output, bytes_before_stop, usage, elapsed } = result;
    let (end, output_length) = (if recording.hung { End::TickedTooLong } else { end }, output.len());
    logs.console.extend(relocated(shortened(&output).into_owned()).bytes());
    // SIGTERM brings out buffered output, but cocotb and pytest also answer it by failing the test.
    if bytes_before_stop < output.len()
        && Message::Interrupted.is_in(&String::from_utf8_lossy(&output[bytes_before_stop..]))
    {
        output.truncate(bytes_before_stop);
    }
    // What a testbench prints after we have stopped it as hung does not count either.
    let judged_part = |text: String| {
        let mut text = text::into_plain(text);
        text.truncate(recording.hung.then(|| text.find(HUNG)).flatten().unwrap_or(text.len()));
        text
    };
    let mut texts = vec![judged_part(relocated(output))];

    let (mut cases, paths) = (JunitCases::default(), written.iter().map(|(path, _)| path));
    let mut junit_files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == "xml")).collect();
    junit_files.retain(|path| matches!(end, End::Exited(_)) && cases.add(&text::owned(read_log(path))));
    let cases = (!junit_files.is_empty()).then_some(cases);

    let lists_no_log = config.output_file.is_none() && config.logs.is_empty();
    let reads_unlisted_logs = match baseline {
        Some(baseline) => baseline.reads_unlisted_logs,
        None => lists_no_log && !ParsedOutput::of(&texts, cases.clone(), &config.patterns).says_passed(),
    };
    let is_odd = |letter: char| !letter.is_alphanumeric() && letter != '-';
    let log_folder = PathBuf::from(step.name.as_deref().unwrap_or_default().replace(is_odd, "_"));
    for (path, _) in &written {
        let Ok(relative) = path.strip_prefix(&workspace.sandbox.root) else { continue };
        let is_junit = junit_files.contains(&path);
        let unlisted = relative.file_name().filter(|_| is_junit || reads_unlisted_logs && looks_like_log(relative));
        if let Some(name) = listed_name(config, relative).or(unlisted.map(PathBuf::from)) {
            let content = relocated(read_log(path));
            logs.files.push((log_folder.join(name), shortened(content.as_bytes()).into_owned()));
            texts.extend((!is_junit).then(|| judged_part(content)));
        }
    }
    texts.iter().for_each(|text| recording.add_printed(text));

    let compares_output = config.oracle == Oracle::Output && !step.is_build();
    let evidence = Evidence {
        kind: step.kind,
        end,
        limits,
        largest_file: written.iter().map(|(_, size)| *size).max().unwrap_or(0),
        parsed: ParsedOutput::of(&texts, cases, &config.patterns),
        transcript: compares_output.then(|| Transcript::of(&texts, &config.patterns)),
    };
    let outcome = match baseline {
        Some(baseline) => oracle::judge(&evidence, &baseline.evidence, &config.patterns),
        None => oracle::judge_baseline(&evidence, &config.patterns),
    };
    let step = step.clone();
    StepRecord { position, step, outcome, evidence, recording, elapsed, usage, output_length, reads_unlisted_logs }
}

/// Returns the name under which a file is stored, if `output_file` or `log_glob` asks for it.
fn listed_name(config: &Config, path: &Path) -> Option<PathBuf> {
    if config.output_file.as_deref() == Some(path) {
        return path.file_name().map(PathBuf::from);
    }
    path.strip_prefix(&config.result_dir).ok().filter(|rest| config.logs.is_match(rest)).map(Path::to_owned)
}

fn looks_like_log(path: &Path) -> bool {
    path.ends_with("transcript")
        || path
            .extension()
            .is_some_and(|extension| ["log", "txt", "rpt", "out"].iter().any(|known| extension == *known))
            && !path.ends_with("a.out")
}

/// Returns a text file's content, or its two ends. A compiled simulation or other binary file counts as empty.
fn read_log(path: &Path) -> Vec<u8> {
    let read = || {
        let (mut file, mut content) = (File::open(path)?, Vec::new());
        if file.metadata()?.len() > LARGEST_LOG {
            (&mut file).take(LARGEST_LOG / 2).read_to_end(&mut content)?;
            file.seek(SeekFrom::End(-(LARGEST_LOG as i64) / 2))?;
        }
        file.take(LARGEST_LOG).read_to_end(&mut content).map(|_| content)
    };
    read().ok().filter(|content| !content.starts_with(b"#!") && !content.starts_with(b"\x7fELF")).unwrap_or_default()
}
