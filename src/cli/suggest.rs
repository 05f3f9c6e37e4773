//! `bitmoth suggest`.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::exit::Exit;
use super::{diagnose, open_project, print, progress, read_status, say};
use crate::campaign::model::{conversation, test_request};
use crate::campaign::review::suggestion::Suggestion;
use crate::campaign::{JobContext, MutantStatus, Project};
use crate::error::bad_input;
use crate::mutant::{DiagnosisKind, Verdict};
use crate::pool::Pool;
use crate::store::attachments;
use crate::tools::text::plain;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The survivor's id, or the start of it
    id: String,
    /// Who writes it [default: the model if this project has chosen one, and else the prover]
    #[arg(long, value_enum)]
    from: Option<Author>,
    /// Make the change, and do not only print it
    #[arg(long)]
    apply: bool,
    /// Another seed asks the model anew
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Author {
    /// A standalone testbench, made on this machine
    Prover,
    /// A change to your testbench; the design and the testbench are sent
    Model,
}

async fn from_prover(project: &Arc<Project>, entry: &MutantStatus) -> Result<Suggestion> {
    let (id, status) = (entry.mutant.id, diagnose::ensure_diagnosed(project, entry).await?);
    let diagnosis = status.find(&id.to_string())?.diagnosis();
    let test = attachments::read(&project.results.path, id)?.test;
    if let Some(test) = test.filter(|_| diagnosis.is_some_and(|diagnosis| diagnosis.has_test)) {
        return Ok(Suggestion::standalone(project, id, test));
    }
    let why = diagnosis.map(|known| format!("{} {}", known.explanation, known.proof.as_deref().unwrap_or_default()));
    let remedy = "`--from model` asks a model, which is sent the design and the testbench.";
    bail!("the prover has no test for {id}. {}\n{remedy}", why.unwrap_or_default().trim())
}

pub async fn main(Arguments { id, from, apply, seed }: Arguments, project_path: &Path) -> Result<Exit> {
    let project = Arc::new(open_project(project_path)?);
    let status = read_status(&project)?;
    let entry = status.find(&id)?;
    let (id, verdict) = (entry.mutant.id, entry.verdict());
    if verdict != Verdict::Survived {
        return Err(bad_input!(
            "the verdict on {id} is `{verdict}`, and only a survivor needs a test; `bitmoth run` lists them"
        ));
    }
    if let Some(proved) = entry.diagnosis().filter(|diagnosis| diagnosis.finding == DiagnosisKind::Equivalent) {
        return Err(bad_input!("no test can catch {id}. {}", proved.explanation));
    }
    let uses_model = from.map_or_else(|| conversation::is_chosen(&project, &status), |author| author == Author::Model);
    let suggestion = if uses_model {
        let plan = test_request::TestPlan::new(&project, entry, seed)?;
        let (project, pool) = (Arc::clone(&project), Pool::new(Some(1)));
        progress::run_job(|events, cancel| plan.run(JobContext { project, pool, events, cancel })).await?
    } else {
        from_prover(&project, entry).await?
    };
    let Suggestion { explanation, evidence, .. } = &suggestion;
    let summary = format!("{explanation}\nChecked: it passes the design, and with the mutant {evidence}");
    say(plain(summary.trim().as_bytes()));
    print(|out| out.write_all(&suggestion.text()))?;
    if apply {
        suggestion.accept(&project)?;
        say(format_args!("wrote {}", suggestion.source.path()));
    } else {
        say(format_args!("--apply writes this to {}", suggestion.source.path()));
    }
    Ok(Exit::Done)
}
