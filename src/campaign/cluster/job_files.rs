//! The files through which a Slurm job gets its mutants and gives its verdicts.
//!
//! Each submission has a new folder, so a job that was given up for lost cannot disturb its successor.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use walkdir::WalkDir;

use crate::campaign::Project;
use crate::campaign::exec::lock;
use crate::campaign::sandbox::remove_tree;
use crate::error::KnownError;
use crate::mutant::MutantId;
use crate::store::logs::LogOwner;
use crate::store::{atomic, json, logs};
use crate::tools::{quote, text};

const SCRIPT: &str = "job.sh";

/// Returns the folder that has the submissions, and keeps the logs of failed jobs after the run.
pub fn slurm_folder(project: &Project) -> PathBuf {
    project.results.path.join(".slurm")
}

pub fn submissions_folder(project: &Project) -> PathBuf {
    slurm_folder(project).join("jobs")
}

/// Whether jobs were submitted, and have neither ended nor been cancelled as far as we know.
pub fn has_stray_jobs(project: &Project) -> bool {
    !JobFiles::find_all(project).is_empty()
}

/// Writes the files for a job array with one job for each of the `assignments`, and returns the path of its script.
pub fn write_submission<'i>(
    project: &Project,
    assignments: impl Iterator<Item = &'i Vec<MutantId>>,
    flags: &str,
) -> Result<PathBuf> {
    let script = submissions_folder(project).join(uuid::Uuid::new_v4().simple().to_string()).join(SCRIPT);
    let folder = script.parent().unwrap_or(&script);
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for (number, ids) in (1..).zip(assignments) {
        atomic::write_text(&JobFiles::new(&script, number).path("json"), &serde_json::to_string(ids)?)?;
    }
    let word = |path: &Path| quote(&path.to_string_lossy());
    let program = std::env::current_exe().context("cannot find the bitmoth program for the jobs")?;
    // The user's scripts may spell the design's folder as the shell names the current folder, so the job starts there.
    let here = std::env::var_os("PWD").map(PathBuf::from).filter(|here| here.is_dir());
    let text = format!(
        r#"#!/bin/bash
own={folder}/$SLURM_ARRAY_TASK_ID
rm -f "$own.status"
# Slurm ends a job by signalling all of it. bitmoth gets the time to tidy up, and its status then means nothing.
trap 'ended=130' TERM
cd {here}
{program} --config {config} run --results "$own" --listed-in "$own.json" {flags} >>"$own.log" 2>&1
status=$?
echo "${{ended:-$status}}" >"$own.status"
exit $status
"#,
        folder = word(folder),
        here = word(here.as_deref().unwrap_or(&project.config.folder)),
        program = word(&program),
        config = word(&project.config.path),
    );
    atomic::write_text(&script, &text)?;
    Ok(script)
}

/// Returns the pattern for `sbatch --output`, which names the file that gets Slurm's own messages.
pub fn output_pattern(script: &Path) -> String {
    format!("{}/%a.out", script.parent().unwrap_or(script).to_string_lossy().replace('%', "%%"))
}

/// How `bitmoth run` ended in a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobExit {
    Done,
    Failed,
    BadInput,
    BaselineFailed,
    Signalled,
    Other,
}

impl JobExit {
    /// Reads an exit status, as `cli::exit` defines them.
    fn from_status(status: u8) -> Self {
        match status {
            0 => Self::Done,
            1 => Self::Failed,
            2 => Self::BadInput,
            4 => Self::BaselineFailed,
            128.. => Self::Signalled,
            _ => Self::Other,
        }
    }

    /// Whether the job's results are final. After any other exit, Slurm may start the job again by itself.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Done | Self::Failed)
    }

    pub fn blames_project(self) -> bool {
        matches!(self, Self::BadInput | Self::BaselineFailed)
    }
}

/// The files of one job in an array.
pub struct JobFiles {
    /// The job's results folder, after which its other files are named.
    pub results: PathBuf,
}

impl JobFiles {
    pub fn new(script: &Path, number: usize) -> Self {
        Self { results: script.with_file_name(number.to_string()) }
    }

    /// Returns the files of every job that has been submitted and not yet cleaned up.
    pub fn find_all(project: &Project) -> Vec<Self> {
        let entries = WalkDir::new(submissions_folder(project)).min_depth(2).max_depth(2).into_iter().flatten();
        let lists = entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "json"));
        lists.map(|entry| Self { results: entry.path().with_extension("") }).collect()
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.results.with_extension(extension)
    }

    pub fn ids(&self) -> Result<Vec<MutantId>> {
        let path = self.path("json");
        json::parse(&path, &json::read_text(&path)?)
    }

    /// Returns how bitmoth exited in the job, or `None` if the job's script has not recorded that.
    pub fn exit(&self) -> Option<JobExit> {
        fs::read_to_string(self.path("status")).ok()?.strip_suffix('\n')?.parse().ok().map(JobExit::from_status)
    }

    /// Returns how the job has ended, as [`Self::exit`] does. On NFS its files may appear some time after it has left
    /// the queue, so a job that has been gone for less than the `grace` period and shows no end has not ended yet.
    pub fn end(&self, gone_for: Option<Duration>, grace: Duration) -> Option<Option<JobExit>> {
        // Opening the folder makes an NFS client look again for files that it has found missing.
        let _ = gone_for.and(self.results.parent()).map(fs::read_dir);
        let exit = self.exit();
        let is_settled = |gone_for| exit.is_some() || gone_for >= grace || self.has_message_from_slurm();
        (exit.is_some_and(JobExit::is_final) || gone_for.is_some_and(is_settled)).then_some(exit)
    }

    /// Returns what bitmoth has printed, followed by what Slurm has printed.
    pub fn log(&self) -> String {
        text::plain(&["log", "out"].map(|extension| fs::read(self.path(extension)).unwrap_or_default()).concat())
    }

    /// Only Slurm and the job's shell write to this file. How Slurm's lines start depends on its version.
    fn has_message_from_slurm(&self) -> bool {
        text::plain(&fs::read(self.path("out")).unwrap_or_default()).contains("error: ")
    }

    /// Explains why the job, which ended with `exit` and printed `log`, did not finish.
    pub fn failure(&self, exit: Option<JobExit>, log: &str) -> Error {
        let message = log.rsplit_once("\nerror: ").map(|(_, rest)| rest).or(log.strip_prefix("error: "));
        match (exit, message.map(|message| message.trim().to_owned())) {
            (Some(JobExit::BadInput), Some(message)) => KnownError::Input(message).into(),
            (Some(JobExit::BaselineFailed), Some(message)) => {
                let log = logs::read(&self.results, LogOwner::Baseline).map(|logs| text::plain(&logs.joined()));
                KnownError::Baseline { message, log: log.unwrap_or_default() }.into()
            }
            (Some(JobExit::Failed), Some(message)) => anyhow!(message),
            (Some(JobExit::Done), _) => {
                anyhow!("its mutants were not those of this run; leave the design and mutations.json alone")
            }
            _ if log.is_empty() => {
                anyhow!("it was cancelled before it began, or its machine cannot see the project's folder")
            }
            (None | Some(JobExit::Signalled), _) if !self.has_message_from_slurm() => {
                anyhow!("it was killed, or its machine was lost")
            }
            _ => anyhow!(text::tail(log, 1).to_owned()),
        }
    }

    /// Removes the results, and the sandboxes that a killed job leaves. The rest goes with the submissions folder.
    pub fn remove(&self, project: &Project) {
        if let Ok(separate_run) = project.with_results(&self.results) {
            lock::remove_sandboxes(&separate_run, "run");
        }
        let _ = remove_tree(&self.results);
        let _ = fs::remove_file(self.path("json"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_s_files_may_come_after_it_has_left_the_queue() {
        let folder = tempfile::tempdir().unwrap();
        let (job, seconds) = (JobFiles::new(&folder.path().join(SCRIPT), 1), Duration::from_secs);
        assert_eq!([None, Some(seconds(59))].map(|gone_for| job.end(gone_for, seconds(60))), [None, None]);
        assert_eq!(job.end(Some(seconds(60)), seconds(60)), Some(None));
        fs::write(job.path("status"), "130\n").unwrap();
        assert_eq!(job.end(None, seconds(60)), None);
        assert_eq!(job.end(Some(seconds(1)), seconds(60)), Some(Some(JobExit::Signalled)));
        fs::write(job.path("status"), "0\n").unwrap();
        assert_eq!(job.end(None, seconds(60)), Some(Some(JobExit::Done)));
    }

    #[test]
    fn slurm_s_reason_is_passed_on_however_its_lines_start() {
        let folder = tempfile::tempdir().unwrap();
        let job = JobFiles::new(&folder.path().join(SCRIPT), 1);
        fs::write(job.path("log"), "judging\n").unwrap();
        let cause = || job.failure(Some(JobExit::Signalled), &job.log()).to_string();
        assert_eq!(cause(), "it was killed, or its machine was lost");
        for start in ["slurmstepd: ", "[2025-06-01T10:00:00.123] "] {
            fs::write(job.path("out"), format!("{start}error: *** JOB 7 ON n1 CANCELLED DUE TO TIME LIMIT ***\n"))
                .unwrap();
            assert!(cause().contains("DUE TO TIME LIMIT"), "{}", cause());
        }
    }
}
