//! The commands that a front end sends to the campaign's engine, and the events that it gets back.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::campaign::model::mutants;
use crate::campaign::prep::{Answers, Proposal};
use crate::campaign::review::audit::AuditReport;
use crate::campaign::review::inspect::Inspection;
use crate::campaign::review::suggestion::Suggestion;
use crate::campaign::{self, Filter, MutantStatus, Project, Status};
use crate::mutant::{MutantId, Source, Waivers, Waves};
use crate::store::logs::{LogOwner, Logs};
use crate::tools::Inspector;

#[derive(Debug, Clone)]
pub enum Command {
    /// Reads the project, and from now on follows changes to its files.
    Watch,
    /// Generates the operators' mutants again.
    Mutate,
    /// Judges the mutants that have no current verdict. It generates mutants first if there are none.
    Run(Filter),
    /// Does the same, and has each mutant meet every test that reaches it.
    Matrix(Filter),
    /// Judges these mutants again, ahead of all others.
    Rerun(Vec<MutantId>),
    /// Replays a sample of the verdicts the plain way.
    Audit,
    Pause(bool),
    /// Stops the run or the diagnosis.
    Cancel,
    CancelModelJob,
    /// Names the mutant that the user is looking at, which is judged first after a save, and diagnosed first.
    Focus(MutantId),
    /// Diagnoses the survivors so far. An interrupted run resumes afterwards, and stays paused if it was paused.
    Diagnose,
    ReadEvidence(MutantId),
    /// Writes a survivor's waveforms as VCD, and opens the user's viewer.
    ViewWaves(MutantId),
    /// Waives these survivors as the front end knows them, since the engine's own status lags behind a run.
    Waive {
        entries: Vec<MutantStatus>,
        reason: String,
    },
    Unwaive(Vec<MutantId>),
    AddRule {
        filter: Filter,
        reason: String,
    },
    RemoveRule(Filter),
    /// Makes a mutant in which the line reads `text`, and judges it.
    AddMutant {
        source: Arc<Source>,
        line: u32,
        text: String,
    },
    /// Asks a model for mutants, and judges them.
    Ask(mutants::MutantsRequest),
    /// Asks a model for a test that catches this survivor.
    Suggest(MutantId),
    /// Wraps an `Ask` or a `Suggest` whose files the user has agreed to send.
    Approved(Box<Command>),
    /// Reloads the mutants, and judges these new ones first.
    JudgeNew(Vec<MutantId>),
    Accept(Arc<Suggestion>),
    Inspect(Inspector, MutantId),
    ReadLogs(LogOwner),
    /// Reads a file that a log names.
    ReadSource {
        name: String,
        line: u32,
    },
    /// Asks for the shell commands that reproduce a verdict.
    Replay(MutantId),
    /// Scans a folder that has no config, and proposes one.
    Propose(Answers),
    /// Tries a proposal, writes its config, and opens the project.
    Prep(Box<Proposal>),
    /// Unpacks the demo, and opens it.
    Demo,
}

impl Command {
    /// Returns the constructor of the event that reports this command's failure.
    pub(super) fn failure_event(&self) -> fn(SharedError) -> Event {
        match self {
            Self::Watch
            | Self::Mutate
            | Self::Run(_)
            | Self::Matrix(_)
            | Self::Rerun(_)
            | Self::Propose(_)
            | Self::Prep(_)
            | Self::Demo => Event::Failed,
            _ => Event::Refused,
        }
    }
}

pub type SharedError = Arc<anyhow::Error>;

#[derive(Debug, Clone)]
pub enum Event {
    Loaded(Loaded),
    /// The folder has no config.
    Unconfigured(PathBuf),
    Proposed(Box<Proposal>),
    Note(String),
    /// A minor command has failed, and nothing else is affected.
    Refused(SharedError),
    /// The project cannot be read, mutated or run.
    Failed(SharedError),
    /// A run, or the trial of a proposal, has begun.
    Started,
    Campaign(campaign::Event),
    /// After a save, the former survivors have all run again.
    Retested {
        caught: usize,
        of: usize,
    },
    Finished(Result<(), SharedError>),
    /// This follows the `Finished` of an audit that has come to its end.
    Audited(Arc<AuditReport>),
    /// Says whether the mutants are a sample. `part` is `None` if some of them are not from the operators.
    Measured(Box<campaign::Measurement>),
    DiagnosisFinished(Result<(), SharedError>),
    Evidence {
        id: MutantId,
        waves: Option<Arc<Waves>>,
        test: Option<Arc<Suggestion>>,
    },
    Waivers(Waivers),
    Added(MutantId),
    /// The suggested test has been written to its file.
    Accepted(Arc<Suggestion>),
    /// The front end must show `notice`, and send `command` back if the user agrees. Until then no model is asked.
    Consent {
        notice: String,
        command: Box<Command>,
    },
    /// A model is being asked. The job ends with `Asked` or `Suggested`.
    ModelJobStarted,
    Asked(Result<mutants::RequestSummary, SharedError>),
    Suggested {
        id: MutantId,
        result: Result<Arc<Suggestion>, SharedError>,
    },
    Inspected {
        inspector: Inspector,
        id: MutantId,
        result: Result<Arc<Inspection>, SharedError>,
    },
    Logs {
        subject: LogOwner,
        logs: Option<Arc<Logs>>,
    },
    Source {
        source: Arc<Source>,
        line: u32,
    },
    Replay(String),
}

#[derive(Debug, Clone)]
pub struct Loaded {
    pub project: Arc<Project>,
    pub status: Arc<Status>,
    pub workers: usize,
    /// The files besides the targets that the tests read, likeliest testbench first. This is empty without a watcher.
    pub testbenches: Vec<PathBuf>,
}
