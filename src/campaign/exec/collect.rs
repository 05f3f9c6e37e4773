//! Gathers what a command has printed and written, as evidence and as logs.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::attempt::{Expectation, StepRecord};
use super::executor::Workspace;
use super::steps::Step;
use crate::campaign::baseline::sandbox_check;
use crate::campaign::oracle::{Cases, Evidence, Reading, Transcript};
use crate::config::{Config, Oracle};
use crate::store::logs::{Logs, shortened};
use crate::tools::process::{End, Limits, ProcessResult};
use crate::tools::profiles::Message;
use crate::tools::text;
use crate::verilog::instrument::hang_counter::HUNG;
use crate::verilog::instrument::protocol::Recording;

/// Of a larger log, the start and the end are judged.
const LARGEST_LOG: u64 = 64 << 20;

/// `text` without the sandbox's paths. Every sandbox then prints the same, and a path in a log leads to the user's own file.
pub fn relocate(config: &Config, workspace: &Workspace, text: String) -> String {
    let places =
        [(workspace.sandbox.root.as_path(), config.root.as_path()), (workspace.scratch.path(), Path::new("$TMPDIR"))];
    places.into_iter().fold(text, |text, (ours, theirs)| {
        let ours = ours.to_string_lossy();
        if text.contains(&*ours) { text.replace(&*ours, &theirs.to_string_lossy()) } else { text }
    })
}

/// Reads the output and the files of a command that has just ended, and adds them to `logs`.
pub fn gather(
    config: &Config,
    workspace: &mut Workspace,
    (position, step): (usize, &Step),
    (ran, limits): (ProcessResult, Limits),
    expected: Option<&Expectation>,
    logs: &mut Logs,
) -> StepRecord {
    let written = workspace.sandbox.newly_written();
    let record = Recording::take(workspace.scratch.path());
    let relocated = |bytes: Vec<u8>| relocate(config, workspace, text::owned(bytes));
    let ProcessResult { end, mut output, unprompted, usage, elapsed } = ran;
    let end = if record.hung { End::TickedTooLong } else { end };
    let (exited, output_length) = (matches!(end, End::Exited(_)), output.len());
    logs.console.extend(relocated(shortened(&output).into_owned()).bytes());
    // SIGTERM brings out buffered output, but cocotb and pytest also answer it by failing the test.
    let late = String::from_utf8_lossy(&output[unprompted..]);
    if !late.is_empty() && Message::Interrupted.is_in(&late) {
        output.truncate(unprompted);
    }
    // Nor does it count what a testbench makes of being stopped as hung.
    let before_hang = |mut text: String| {
        text.truncate(record.hung.then(|| text.find(HUNG)).flatten().unwrap_or(text.len()));
        text
    };
    let mut texts = vec![before_hang(text::into_plain(relocated(output)))];

    let mut cases = Cases::default();
    let results =
        written.iter().filter(|(path, _)| exited && path.extension().is_some_and(|extension| extension == "xml"));
    let results: Vec<_> =
        results.map(|(path, _)| path).filter(|path| cases.add(&String::from_utf8_lossy(&read_log(path)))).collect();
    let cases = (!results.is_empty()).then_some(cases);

    let nothing_listed = config.output_file.is_none() && config.logs.is_empty();
    let reads_unlisted_logs = match expected {
        Some(expected) => expected.baseline.reads_unlisted_logs,
        None => nothing_listed && !Reading::of(&texts, cases.clone(), &config.patterns).says_passed(),
    };
    for (path, _) in &written {
        let Ok(relative) = path.strip_prefix(&workspace.sandbox.root) else { continue };
        let is_result = results.contains(&path);
        let name = listed_name(config, relative).or_else(|| {
            (is_result || reads_unlisted_logs && looks_like_log(relative))
                .then(|| relative.file_name().map(PathBuf::from))?
        });
        if let Some(name) = name {
            let content = relocated(read_log(path));
            let folder = step
                .name
                .as_deref()
                .unwrap_or_default()
                .replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_");
            logs.files.push((Path::new(&folder).join(name), shortened(content.as_bytes()).into_owned()));
            texts.extend((!is_result).then(|| before_hang(text::into_plain(content))));
        }
    }
    let evidence = Evidence {
        end,
        limits,
        largest_file: written.iter().map(|(_, size)| *size).max().unwrap_or(0),
        reading: Reading::of(&texts, cases, &config.patterns),
        transcript: (config.oracle == Oracle::Output && !step.builds).then(|| Transcript::of(&texts, &config.patterns)),
    };
    StepRecord {
        position,
        elapsed,
        record,
        evidence,
        usage,
        output_length,
        reads_unlisted_logs,
        probes: sandbox_check::take_sightings(workspace.scratch.path(), &texts),
    }
}

/// The name in the results of a file that `output_file` or `log_glob` asks for.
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

/// A text file's content, or its two ends. A compiled simulation or other binary file counts as empty.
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
