//! Lints or synthesises one mutant, and finds what is new against the unchanged design.

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::campaign::exec::limits;
use crate::campaign::inputs::design_files;
use crate::campaign::{Activity, Events, Project};
use crate::error::bad_input;
use crate::mutant::Mutant;
use crate::pool::lock;
use crate::tools::process::{End, Invocation};
use crate::tools::profiles::yosys;
use crate::tools::{Compilation, Inspector, text};

#[derive(Debug, Clone, Default)]
pub struct Inspection {
    pub log: Vec<u8>,
    /// The findings that only the mutant has.
    pub new: Vec<String>,
    /// The findings that only the unchanged design has.
    pub gone: Vec<String>,
    /// The tool stops on the unchanged design too, so the comparison says little.
    pub baseline_fails: bool,
}

/// Caches, for each command, what the tool found in the unchanged design and whether it failed.
/// The cache is good until a file changes.
#[derive(Default)]
pub struct OriginalFindings(Mutex<HashMap<String, (Vec<String>, bool)>>);

pub struct InspectionJob<'r> {
    pub project: &'r Project,
    pub mutant: &'r Mutant,
    pub inspector: Inspector,
    pub originals: &'r OriginalFindings,
}

impl InspectionJob<'_> {
    pub async fn run(self, events: &Events, cancel: &CancellationToken) -> Result<Inspection> {
        let Self { project, mutant, inspector, originals } = self;
        inspector.tool().require()?;
        if let Some(problem) = mutant.problem() {
            return Err(bad_input!("the patch does not apply: {problem}"));
        }
        let folder = crate::tools::scratch()?;
        let command = inspector.command(&block_in_place(|| link_sources(project, mutant, folder.path()))?);
        let run = async |content: &[u8], activity: Option<Activity>| {
            std::fs::write(folder.path().join(mutant.source.path()), content)?;
            let header = format!("$ {command}\n");
            let stream = |bytes: &[u8]| activity.into_iter().for_each(|activity| events.output(activity, bytes));
            stream(header.as_bytes());
            let environment = [("TMPDIR".into(), Some(folder.path().into()))];
            let limits = limits::for_inspection();
            let job = Invocation { command: &command, folder: folder.path(), environment: &environment, limits };
            let ran = job.run(cancel, stream).await?;
            let program = inspector.tool().program;
            anyhow::ensure!(matches!(ran.end, End::Exited(_)), "{program} did not finish within its limits");
            let output = text::plain(&ran.output);
            let size = yosys::cell_count(&output).map(|cells| format!("Size: {cells} cells"));
            let findings: Vec<_> = inspector.findings(&output).into_iter().chain(size).collect();
            anyhow::Ok((findings, ran.end != End::Exited(0), [header.as_bytes(), &ran.output].concat()))
        };
        let (found, _, log) = run(&mutant.apply(), Some(Activity::Inspection(inspector, mutant.id))).await?;
        let cache = || lock(&originals.0);
        let cached = cache().get(&command).cloned();
        let (known, baseline_fails) = match cached {
            Some(cached) => cached,
            None => run(mutant.source.bytes(), None).await.map(|(known, failed, _)| (known, failed))?,
        };
        cache().insert(command.clone(), (known.clone(), baseline_fails));
        let (new, gone) = (text::new_findings(&found, &known), text::new_findings(&known, &found));
        Ok(Inspection { log, new, gone, baseline_fails })
    }
}

/// Links the design's sources into `folder`, all but the mutant's own, and says what the tool is to read.
/// Both tools only read, so links are safe.
fn link_sources(project: &Project, mutant: &Mutant, folder: &Path) -> Result<Compilation> {
    let (config, own) = (&project.config, mutant.source.path());
    let names: indexmap::IndexSet<_> = design_files(project)?.into_iter().chain([own.to_owned()]).collect();
    for name in names.iter().filter(|name| Path::new(name).is_relative()) {
        let link = folder.join(name);
        std::fs::create_dir_all(link.parent().unwrap_or(folder))?;
        if name != own {
            symlink(config.root.join(name), link)?;
        }
    }
    let outlines = project.parse(&Vec::from_iter(names))?.outlines();
    let declares = |name: &str| outlines.iter().find(|file| file.modules.iter().any(|module| module.name == name));
    // Below `design_top` a module has the parameters that the design gives it; alone it has its defaults.
    let tops = [config.design_top.as_deref(), mutant.module.as_deref()].into_iter().flatten();
    let mut candidates = tops.filter_map(|top| Some((top, declares(top)?.with_dependencies(&outlines))));
    let targets = outlines.iter().filter(|file| config.targets.iter().any(|target| target == file.source.path()));
    let (top, files) = match candidates.find(|(_, files)| files.iter().any(|file| file.source.path() == own)) {
        Some((top, files)) => (Some(top.to_owned()), files),
        None => (None, targets.collect()),
    };
    let names: Vec<_> = files.iter().map(|file| file.source.path().to_owned()).collect();
    let needs_2005 = files.iter().any(|file| file.needs_2005);
    Ok(Compilation { top, needs_2005, ..project.compilation(&names, Path::new("")) })
}
