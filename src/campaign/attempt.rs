//! Runs the build and the tests once in a sandbox, and gathers what they left.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::task::block_in_place;

use super::judge::{Cases, Evidence, Finding, Reading, Transcript};
use super::lab::{Bench, Lab};
use super::plan::Step;
use super::{Task, proof};
use crate::config::{Config, Oracle};
use crate::fault::Fault;
use crate::mutant::Verdict;
use crate::store::logs::{Logs, shortened};
use crate::tools::process::{self, End, Job, Limits, Ran, Usage};
use crate::tools::text;

/// How long the baseline may take when `timeout` is not set.
const BASELINE_TIME: Duration = Duration::from_secs(3600);
/// Of a larger log, the start and the end are judged.
const LARGEST_LOG: u64 = 64 << 20;

/// A file's name from the design root, and the content that it is to have.
pub type Change = (String, Vec<u8>);

/// One command of an attempt.
#[derive(Debug, Clone)]
pub struct StepRun {
    pub evidence: Evidence,
    pub usage: Usage,
    pub output_length: usize,
    /// Its output said nothing of a pass, so the logs that it wrote were read too.
    pub reads_unlisted_logs: bool,
    pub probes: proof::Sightings,
}

#[derive(Debug, Default)]
pub struct Attempt {
    pub steps: Vec<StepRun>,
    /// The first step that did not pass, and why.
    pub finding: Option<(usize, Finding)>,
    pub logs: Logs,
}

impl Attempt {
    pub fn verdict(&self) -> Verdict {
        self.finding.as_ref().map_or(Verdict::Survived, |(_, finding)| finding.verdict)
    }
}

/// What a step has to show, and how long it may take.
#[derive(Debug, Clone)]
pub struct Expected {
    pub baseline: StepRun,
    pub limits: Limits,
}

pub struct Setup<'s> {
    pub task: Task,
    pub changes: &'s [Change],
    /// One for each step; empty for a run that is judged alone.
    pub expected: &'s [Expected],
    /// Later tests run even after one has failed.
    pub exhaustive: bool,
}

/// The limits for a run with no baseline to go by.
pub fn first_limits(config: &Config) -> Limits {
    Limits { running: config.timeout.unwrap_or(BASELINE_TIME), ..Limits::flat(BASELINE_TIME) }
}

impl Lab {
    pub async fn attempt(&self, bench: &mut Bench, setup: Setup<'_>) -> Result<Attempt> {
        let config = &self.project.config;
        block_in_place(|| bench.sandbox.reset()).context("cannot reset the sandbox")?;
        for command in &config.clean_commands {
            // Cleaning what is not there often fails, and harms nothing.
            fs::create_dir_all(bench.sandbox.root.join(&config.clean_dir))?;
            self.shell(bench, command, &config.clean_dir, Limits::flat(BASELINE_TIME), |_| {}).await?;
        }
        for (name, content) in setup.changes {
            bench.sandbox.write(name, content).with_context(|| format!("cannot write {name} in the sandbox"))?;
        }
        let mut attempt = Attempt::default();
        for (position, step) in self.steps.iter().enumerate() {
            let expected = setup.expected.get(position);
            let limits = expected.map_or_else(|| first_limits(config), |expected| expected.limits);
            let header = format!("$ {}\n", step.command);
            self.events.output(setup.task, header.as_bytes());
            let ran = self
                .shell(bench, &step.command, &config.run_dir, limits, |bytes| self.events.output(setup.task, bytes))
                .await?;
            attempt.logs.console.extend(header.bytes());
            let run = block_in_place(|| gather(config, bench, step, (ran, limits), expected, &mut attempt.logs));
            let finding = match expected {
                Some(expected) => run.evidence.against(&expected.baseline.evidence, step, &config.patterns),
                None => run.evidence.alone(step, &config.patterns),
            };
            attempt.steps.push(run);
            attempt.finding = attempt.finding.or(finding.map(|finding| (position, finding)));
            if attempt.finding.is_some() && (step.builds || !setup.exhaustive) {
                break;
            }
        }
        Ok(attempt)
    }

    async fn shell(
        &self,
        bench: &Bench,
        command: &str,
        folder: &Path,
        limits: Limits,
        stream: impl FnMut(&[u8]),
    ) -> Result<Ran> {
        let (command, folder) = (bench.sandbox.command(command), bench.sandbox.root.join(folder));
        let job = Job { command: &command, folder: &folder, environment: &bench.environment, limits };
        let ran = process::run(job, &self.cancel, stream).await.context("cannot start bash")?;
        if ran.end == End::Cancelled { Err(Fault::Interrupted.into()) } else { Ok(ran) }
    }
}

/// Reads the output and the files of a command that has just ended, and adds them to `logs`.
fn gather(
    config: &Config,
    bench: &mut Bench,
    step: &Step,
    (ran, limits): (Ran, Limits),
    expected: Option<&Expected>,
    logs: &mut Logs,
) -> StepRun {
    let written = bench.sandbox.newly_written();
    let (root, scratch) = (bench.sandbox.root.to_string_lossy(), bench.scratch.path().to_string_lossy());
    // Every sandbox then prints the same, and a path in a log leads to the user's own file.
    let relocated = |bytes: Vec<u8>| {
        let text =
            String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        let places = [(&*root, &*config.root.to_string_lossy()), (&*scratch, "$TMPDIR")];
        places
            .into_iter()
            .fold(text, |text, (ours, theirs)| if text.contains(ours) { text.replace(ours, theirs) } else { text })
    };
    let Ran { end, mut output, unprompted, usage } = ran;
    let (exited, output_length) = (matches!(end, End::Exited(_)), output.len());
    logs.console.extend(relocated(shortened(&output).into_owned()).bytes());
    // SIGTERM brings out buffered output, but cocotb and pytest also answer it by failing the test.
    let late = String::from_utf8_lossy(&output[unprompted..]);
    if ["prematurely", "SimFailure", "Traceback", "Interrupt"].iter().any(|word| late.contains(word)) {
        output.truncate(unprompted);
    }
    let mut texts = vec![text::into_plain(relocated(output))];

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
        let Ok(relative) = path.strip_prefix(&bench.sandbox.root) else { continue };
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
            texts.extend((!is_result).then(|| text::into_plain(content)));
        }
    }
    let evidence = Evidence {
        end,
        limits,
        largest_file: written.iter().map(|(_, size)| *size).max().unwrap_or(0),
        reading: Reading::of(&texts, cases, &config.patterns),
        transcript: (config.oracle == Oracle::Output && !step.builds).then(|| Transcript::of(&texts, &config.patterns)),
    };
    StepRun {
        evidence,
        usage,
        output_length,
        reads_unlisted_logs,
        probes: proof::take_sightings(bench.scratch.path(), &texts),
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
