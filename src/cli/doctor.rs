//! `bitmoth doctor`.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::exit::Exit;
use super::{print, progress};
use crate::campaign::Events;
use crate::config::ModelSettings;
use crate::llm::{Model, Prompt, object_schema, partial_json};
use crate::prover::yosys::{HOW_TO_GET_SLANG, WHAT_SLANG_ADDS, Yosys};
use crate::tools;
use crate::tools::process::watch;
use crate::tools::profiles::sby;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Also put one small question to the model, with your key. Nothing of a design is sent
    #[arg(long, alias = "llm")]
    model: bool,
}

/// Asks the project's model a trivial question. Outside a project it asks Gemini.
async fn check_model(project_path: &Path) -> Result<()> {
    let model = Model::new(&ModelSettings { retries: Some(1), ..super::configured_model(project_path)? }, None)?;
    let schema = object_schema(json!({"sum": {"type": "integer"}}));
    let question =
        Prompt { system: "Answer with JSON alone.", turns: vec!["What is the sum of 2 and 3?".to_owned()], schema };
    let ask = async |events: Events, _| model.ask(&question, &|seconds, cause| events.count_down(seconds, cause)).await;
    let answer = progress::run_job(ask).await?;
    let cause = answer.interruption.unwrap_or("it does not follow a JSON schema".to_owned());
    let is_usable = partial_json::object(&answer.text).is_some_and(|answer| answer["sum"].is_number());
    ensure!(is_usable, "{} gives no usable answer: {cause}", model.endpoint.describe());
    print(|out| writeln!(out, "answers  {}, for {}", model.endpoint.describe(), answer.usage))
}

/// A missing tool is not a failure here, since the tools that a user needs depend on their tests.
pub async fn main(Arguments { model }: Arguments, project_path: &Path) -> Result<Exit> {
    let versions = futures_util::future::join_all(tools::all().into_iter().map(tools::version_of)).await;
    let prover = match Yosys::find().await {
        Some(Yosys { command, version, has_slang: true }) => {
            format!("found    {:10} in {version} (`{command}`)", "slang")
        }
        _ => format!("missing  {:10} reads the design for Yosys; {WHAT_SLANG_ADDS}; {HOW_TO_GET_SLANG}", "slang"),
    };
    print(|out| {
        for (tool, version) in tools::all().into_iter().zip(versions) {
            let version = version.as_deref().unwrap_or("no version");
            match tool.path() {
                Some(path) => writeln!(out, "found    {:10} {version} ({})", tool.program, path.display())?,
                None => writeln!(out, "missing  {:10} {}; {}", tool.program, tool.purpose, tool.how_to_install())?,
            }
        }
        match sby::command() {
            Some(command) => writeln!(out, "found    {:10} as `{command}`", sby::TOOL.program),
            None => {
                writeln!(out, "missing  {:10} {}; {}", sby::TOOL.program, sby::TOOL.purpose, sby::TOOL.how_to_install())
            }
        }?;
        writeln!(out, "{prover}")?;
        watch::obstacle().map_or(Ok(()), |cause| writeln!(out, "no test can be watched here: {cause}"))
    })?;
    if model {
        check_model(project_path).await?;
    }
    Ok(Exit::Done)
}
