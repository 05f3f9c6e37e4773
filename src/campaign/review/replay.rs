//! Reproduces a verdict by hand, outside bitmoth.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::campaign::Project;
use crate::campaign::exec::steps;
use crate::campaign::results::MutantStatus;
use crate::campaign::sandbox::{Redirect, Sandbox, Snapshot, remove_tree};
use crate::error::bad_input;
use crate::mutant::{Mutant, Verdict};
use crate::store::MARK;
use crate::tools::quote;

/// The file [`MARK`] holds this text in a folder that an export has made.
const EXPORT_MARK: &str = "export\n";

/// Returns the one folder that an export may replace. In any other, the user may have been at work.
fn default_folder(mutant: &Mutant) -> PathBuf {
    std::env::temp_dir().join(format!("bitmoth-{}-{}", nix::unistd::getuid(), mutant.id))
}

/// Returns shell commands that copy the design with the mutant in it, and run its tests as bitmoth did.
pub fn script(project: &Project, entry: &MutantStatus) -> Result<String> {
    let (config, mutant) = (&project.config, &entry.mutant);
    let home = default_folder(mutant);
    let twin = Sandbox::root_in(config, &home);
    let redirect = Redirect::new(config)?;
    let path = |path: &Path| quote(&crate::config::normalise(path).to_string_lossy());
    let on_path = which::which("bitmoth").ok().and_then(|found| found.canonicalize().ok());
    let program = std::env::current_exe().ok().filter(|ours| on_path.as_ref() != Some(ours));
    let (program, config_file) = (path(&program.unwrap_or("bitmoth".into())), path(&config.path));

    let mut lines =
        vec![format!("{program} --config {config_file} show {} --export {} || exit", mutant.id, path(&home))];
    let assignment = |name: &str, value: &str| format!("{name}={}", quote(value));
    let mut variables: Vec<_> =
        steps::variables(project).into_iter().map(|(name, value)| assignment(&name, &value)).collect();
    for (name, value) in redirect.variables(&twin) {
        variables.push(assignment(&name.to_string_lossy(), &value.to_string_lossy()));
    }
    lines.push(format!("export {}", variables.join(" ")));
    let clean_dir = path(&twin.join(&config.clean_dir));
    for command in &config.clean_commands {
        lines.push(format!("(cd {clean_dir} && bash -c {})", quote(&redirect.command(command, &twin))));
    }
    lines.push(format!("cd {} || exit", path(&twin.join(&config.run_dir))));
    let judgement = entry.last.as_deref();
    for step in steps::of(project)? {
        let withheld = project.observed.own_seeds.get(&step.command).into_iter().flatten();
        let unset: String =
            withheld.filter(|name| std::env::var_os(name).is_none()).map(|name| format!("unset {name}; ")).collect();
        let command = quote(&(unset + &redirect.command(&step.command, &twin)));
        let decides = judgement
            .is_some_and(|judgement| judgement.verdict().is_caught() && judgement.step_name() == step.name.as_deref())
            && !step.is_build();
        // A test that has failed may go on to hang, so a slow kill gets a limit too.
        let limit = judgement
            .filter(|judgement| decides && (judgement.verdict() == Verdict::Timeout || judgement.millis >= 2000))
            .map(|judgement| judgement.millis / 500 + 1);
        lines.push(match (limit, step.is_build()) {
            (Some(seconds), _) => format!("timeout {seconds} bash -c {command}"),
            (None, true) => format!("bash -c {command} || exit"),
            (None, false) => format!("bash -c {command}"),
        });
        if let Some(output) = config.output_file.as_ref().filter(|_| !step.is_build()) {
            lines.push(format!("status=$?; cat {}; (exit $status)", path(&twin.join(output))));
        }
        if decides {
            break;
        }
    }
    Ok(format!("(\n  {}\n)\n", lines.join("\n  ")))
}

/// Copies the design with `mutant` in it into `home`, as a sandbox has it. Returns the copy of the design root.
pub fn export(project: &Project, mutant: &Mutant, home: &Path) -> Result<PathBuf> {
    let home = std::path::absolute(home)?;
    if project.config.name_of(&home).is_some() {
        return Err(bad_input!(
            "{} lies inside the design, where its own tools would find the mutant; choose a folder outside",
            home.display()
        ));
    }
    if home == default_folder(mutant) && std::fs::read_to_string(home.join(MARK)).is_ok_and(|mark| mark == EXPORT_MARK)
    {
        remove_tree(&home)?;
    } else if std::fs::read_dir(&home).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(bad_input!("{} is not empty; choose a new folder", home.display()));
    }
    let snapshot = Snapshot::take(project, &[mutant.source.path()], &project.config.root)?;
    let copy = || {
        let mut sandbox = Sandbox::create(&project.config, Arc::new(snapshot), home.clone())?;
        sandbox.reset()?;
        std::fs::write(home.join(MARK), EXPORT_MARK)?;
        sandbox.write(mutant.source.path(), &mutant.apply()).map(|()| sandbox.root)
    };
    copy().with_context(|| format!("cannot copy the design to {}", home.display()))
}
