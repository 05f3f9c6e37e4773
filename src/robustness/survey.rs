//! Studies one program, or every program of a folder, and ranks them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::event::Event;
use super::figures::Figures;
use super::job::{FollowUp, StudyJob};
use super::programs::{self, SkippedProgram};
use super::session::BoogieSession;
use super::study::Study;
use crate::boogie::{self, DrawRecipe};

/// A program whose study has ended.
#[derive(Debug, Clone)]
pub struct StudiedProgram {
    pub study: Study,
    pub figures: Figures,
}

impl StudiedProgram {
    /// Verifies the mutants of `study`. `show` sees each event once the study has recorded it.
    pub async fn verify(
        mut study: Study,
        session: &Arc<BoogieSession>,
        follow_up: FollowUp,
        cancel: &CancellationToken,
        mut show: impl FnMut(&Study, &Event),
    ) -> Result<Self> {
        let program = (Arc::clone(&study.source), Arc::clone(&study.original().variant));
        let mutants: Vec<_> = study.mutants().iter().map(|trial| Arc::clone(&trial.variant)).collect();
        let work = |job: StudyJob| async move { job.verify(&mutants, follow_up).await };
        let follow = |event| {
            study.apply(&event);
            show(&study, &event);
        };
        programs::with_job(session, program, cancel, work, follow).await?;
        Ok(Self { figures: Figures::of(&study), study })
    }

    /// Returns the share of the mutants that change an outcome, by which programs are ranked.
    pub fn brittleness(&self) -> f64 {
        self.figures.overall.fraction().unwrap_or(0.0)
    }
}

/// The results for one program, or for those of a folder.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    pub folder: Option<String>,
    /// The most brittle program comes first.
    pub programs: Vec<StudiedProgram>,
    pub skipped: Vec<SkippedProgram>,
    pub seed: u64,
    pub boogie_version: String,
    pub boogie_command: String,
}

pub type ProgramResult = Result<StudiedProgram, SkippedProgram>;

impl Survey {
    /// Returns the folder, or the one program.
    pub fn name(&self) -> &str {
        self.folder.as_deref().or(self.programs.first().map(|program| program.study.source.path())).unwrap_or_default()
    }

    pub fn brittle(&self) -> impl Iterator<Item = &StudiedProgram> {
        self.programs.iter().filter(|program| !program.figures.brittle.is_empty())
    }

    pub fn new(folder: Option<&Path>, results: Vec<ProgramResult>, seed: u64, session: &BoogieSession) -> Self {
        let (mut programs, mut skipped) = (Vec::new(), Vec::new());
        for result in results {
            result.map_or_else(|other| skipped.push(other), |program| programs.push(program));
        }
        programs.sort_by(|left, right| {
            let by_count = right.figures.brittle.len().cmp(&left.figures.brittle.len());
            right.brittleness().total_cmp(&left.brittleness()).then(by_count)
        });
        let (boogie_version, boogie_command) = (session.verifier.version.clone(), session.verifier.command.clone());
        let folder = folder.map(|folder| folder.display().to_string());
        Self { folder, programs, skipped, seed, boogie_version, boogie_command }
    }
}

/// Studies each of the `files`. `show` gets the events, and `done` each file's result as soon as there is one.
pub async fn study_all(
    files: Vec<PathBuf>,
    (recipe, follow_up): (DrawRecipe, FollowUp),
    session: &Arc<BoogieSession>,
    cancel: &CancellationToken,
    show: impl Fn(&Study, &Event),
    done: impl Fn(&ProgramResult),
) -> Result<Vec<ProgramResult>> {
    let (preludes, show, done) = (&session.options.all_preludes(), &show, &done);
    let study_one = |path: PathBuf| async move {
        let studied = async {
            let study = block_in_place(|| {
                let (source, original) = programs::read_member(&path, preludes)?;
                anyhow::Ok(Study::new(source, boogie::generate(original, &recipe)?.variants))
            });
            StudiedProgram::verify(study?, session, follow_up, cancel, show).await
        };
        let result = match studied.await {
            Ok(program) => Ok(program),
            Err(error) => Err(SkippedProgram::of(&path, error)?),
        };
        done(&result);
        Ok(result)
    };
    programs::for_each(session, files, study_one).await
}
