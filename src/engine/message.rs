//! What a front end can ask of the engine, and what it hears back.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::campaign;
use crate::campaign::model::mutants;
use crate::campaign::prep::{Answers, Proposal};
use crate::campaign::review::inspect::Inspection;
use crate::campaign::review::suggestion::Suggestion;
use crate::campaign::{Filter, Project, Status};
use crate::mutant::{MutantId, Source, Waiver, Waves};
use crate::store::logs::{LogOwner, Logs};
use crate::tools::Inspector;

#[derive(Debug, Clone)]
pub enum Command {
    /// Reads the project, and from now on follows changes to its files.
    Watch,
    /// Makes the operators' mutants anew.
    Mutate,
    /// Judges those that have no current verdict, mutating first if there are no mutants.
    Run(Filter),
    /// Judges these again, ahead of all others.
    Rerun(Vec<MutantId>),
    Pause(bool),
    /// Ends the run, or the explaining.
    Cancel,
    CancelModelJob,
    /// The mutant that the user is looking at, which goes first after a save, and is explained first.
    Focus(MutantId),
    /// Explains the survivors so far. A run goes on afterwards, with what it had left and paused if it was.
    Diagnose,
    ReadEvidence(MutantId),
    /// Writes a survivor's waveforms as VCD, and opens the user's viewer.
    ViewWaves(MutantId),
    Waive {
        id: MutantId,
        reason: String,
    },
    Unwaive(MutantId),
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
    /// One of those two, which the user has agreed to.
    Approved(Box<Command>),
    /// Reads the mutants again, and judges these new ones first.
    JudgeNew(Vec<MutantId>),
    Accept(Arc<Suggestion>),
    Inspect(Inspector, MutantId),
    ReadLogs(LogOwner),
    /// Reads a file that a log names.
    ReadSource {
        name: String,
        line: u32,
    },
    /// Asks for the commands that reproduce a verdict.
    Replay(MutantId),
    /// Looks through a folder that has no config.
    Propose(Answers),
    /// Tries a proposal, writes its config, and opens the project.
    Prep(Box<Proposal>),
    /// Unpacks the demo, and opens it.
    Demo,
}

impl Command {
    /// The event that reports this command's failure.
    pub(super) fn failure_event(&self) -> fn(Failure) -> Event {
        match self {
            Self::Watch
            | Self::Mutate
            | Self::Run(_)
            | Self::Rerun(_)
            | Self::Propose(_)
            | Self::Prep(_)
            | Self::Demo => Event::Failed,
            _ => Event::Refused,
        }
    }
}

pub type Failure = Arc<anyhow::Error>;

#[derive(Debug, Clone)]
pub enum Event {
    Loaded(Loaded),
    /// The folder has no config.
    Unconfigured(PathBuf),
    Proposed(Box<Proposal>),
    Note(String),
    /// A small request could not be carried out, and nothing else is affected.
    Refused(Failure),
    /// The project cannot be read, mutated or run.
    Failed(Failure),
    /// A run, or the trial of a proposal, has begun.
    Started,
    Campaign(campaign::Event),
    /// After a save, the former survivors have all run again.
    Retested {
        died: usize,
        of: usize,
    },
    Finished(Result<(), Failure>),
    /// Which of the possible mutants these are. It has no `part` if others are among them.
    Measured(Box<campaign::Measurement>),
    /// The explaining of survivors is over.
    DiagnosisFinished(Result<(), Failure>),
    Evidence {
        id: MutantId,
        waves: Option<Arc<Waves>>,
        test: Option<Arc<Suggestion>>,
    },
    Waivers(Vec<Waiver>),
    Added(MutantId),
    /// This test has been written.
    Accepted(Arc<Suggestion>),
    /// Nothing is sent to a model until the user has seen `notice`, and `command` has come back.
    Consent {
        notice: String,
        command: Box<Command>,
    },
    /// A model is being asked, until one of the next two.
    ModelJobStarted,
    Asked(Result<mutants::Asked, Failure>),
    Suggested {
        id: MutantId,
        result: Result<Arc<Suggestion>, Failure>,
    },
    Inspected {
        inspector: Inspector,
        id: MutantId,
        result: Result<Arc<Inspection>, Failure>,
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
    /// The files besides the targets that the tests read, likeliest testbench first. Known only while watching.
    pub testbenches: Vec<PathBuf>,
}
