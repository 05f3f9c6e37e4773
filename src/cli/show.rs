//! `bitmoth show`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::exit::Exit;
use super::{open_project, print, read_status};
use crate::campaign::review::replay;
use crate::campaign::{MutantStatus, Project, Status, TestNames};
use crate::error::bad_input;
use crate::mutant::Waves;
use crate::report::{mutant_text, wave};
use crate::store::counterexample;
use crate::store::logs::LogOwner;
use crate::store::{attachments, logs};
use crate::tools::text::{first_few, plain};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The mutant's id, or the start of it
    id: String,
    /// Print only a diff, for `patch -p1` in the design root
    #[arg(long)]
    patch: bool,
    /// Copy the design, with the mutant in it, into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "patch")]
    export: Option<PathBuf>,
    /// Write the waveforms around its first difference to this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["patch", "export"])]
    vcd: Option<PathBuf>,
}

pub fn main(Arguments { id, patch, export, vcd }: &Arguments, project_path: &Path) -> Result<Exit> {
    let project = open_project(project_path)?;
    let status = read_status(&project)?;
    let entry = status.find(id)?;
    if let Some(file) = vcd {
        if let Some(run) =
            counterexample::path(&project.results.path, entry.mutant.id).filter(|_| entry.verdict().is_caught())
        {
            let whole = std::fs::read(run)?;
            return super::output::write(file, |out| out.write_all(&whole)).map(|()| Exit::Done);
        }
        let remedy = "`bitmoth diagnose` makes them for a survivor that makes some signal differ";
        let waves =
            waves(&project, entry)?.ok_or_else(|| bad_input!("{} has no waveforms; {remedy}", entry.mutant.id))?;
        super::output::write(file, |out| out.write_all(wave::vcd(&waves).as_bytes()))?;
        return Ok(Exit::Done);
    }
    match (export, patch, entry.mutant.problem()) {
        (Some(_), _, Some(problem)) | (_, true, Some(problem)) => {
            return Err(bad_input!("{} has no patch: {problem}", entry.mutant.id));
        }
        (Some(folder), ..) => {
            let root = replay::export(&project, &entry.mutant, folder)?;
            super::say(format_args!("the design with the mutant is in {}", root.display()));
        }
        (None, true, None) => print(|out| out.write_all(&entry.mutant.unified_diff()))?,
        (None, false, _) => {
            let text = describe(&project, &status, entry)?;
            print(|out| out.write_all(plain(text.as_bytes()).as_bytes()))?;
        }
    }
    Ok(Exit::Done)
}

fn waves(project: &Project, entry: &MutantStatus) -> Result<Option<Waves>> {
    let evidence = entry.diagnosis().map(|_| attachments::read(&project.results.path, entry.mutant.id));
    let of_kill =
        || counterexample::waves(&project.results.path, entry.mutant.id).filter(|_| entry.verdict().is_caught());
    Ok(evidence.transpose()?.and_then(|evidence| evidence.waves).or_else(of_kill))
}

fn describe(project: &Project, status: &Status, entry: &MutantStatus) -> Result<String> {
    let mutant = &entry.mutant;
    let module = mutant.module.as_ref().map(|module| format!(" in {module}")).unwrap_or_default();
    let description = if mutant.description.is_empty() { String::new() } else { format!(": {}", mutant.description) };
    let mut lines = vec![
        format!("Mutant   {} at {}{module}", mutant.id, mutant.location()),
        format!("Type     {}{description}", mutant.kind),
    ];
    lines.extend(mutant_text::remarks(entry).iter().map(|(label, text)| format!("{label:8} {text}")));
    lines.extend(status.why_open(entry).filter(|_| entry.stale).map(|reason| format!("Since    {reason}")));
    let names = TestNames::of(&status.regression);
    if let Some(killers) = entry.judgement().map(|last| names.killers(last)).filter(|_| names.columns.len() > 1) {
        let killers = first_few(names.names(&killers).into_iter().map(str::to_owned), 20, ", ");
        lines.extend((!killers.is_empty()).then(|| format!("Killers  {killers}")));
    }
    let logs = logs::folder(&project.results.path, LogOwner::Mutant(mutant.id));
    lines.extend(logs.is_dir().then(|| format!("Logs     {}", logs.display())));
    lines.push(String::new());
    lines.extend(waves(project, entry)?.map(|waves| wave::text(&waves, wave::WaveView::default(), 100)));
    match mutant.problem() {
        Some(problem) => lines.push(format!("{}\n\nThe patch does not apply: {problem}.\n", mutant.summary())),
        None => {
            lines.push(mutant.source.decode(&mutant.unified_diff()).into_owned());
            let script = replay::script(project, entry)?;
            lines.push(format!("To reproduce it by hand, paste this into a shell:\n\n{script}"));
        }
    }
    Ok(lines.join("\n"))
}
