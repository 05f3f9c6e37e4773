//! Puts questions to ABC.

use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::encoding::Question;
use super::simulation::Stimulus;
use super::yosys::run;

/// Returns ABC's command. Debian has ABC under two names, and `yosys-abc` is the build that matches Yosys.
pub fn abc() -> Option<&'static str> {
    ["yosys-abc", "berkeley-abc"].into_iter().find(|name| which::which(name).is_ok())
}

#[derive(Debug, Clone, Copy)]
pub enum Method {
    /// This tries ever longer stimuli, up to this many cycles, and so finds the shortest.
    Bounded(usize),
    /// This finds a stimulus of any length, or shows that there is none.
    Unbounded,
    /// This is best at showing that two similar circuits are the same.
    Equivalence,
}

#[derive(Debug)]
pub enum Answer {
    Never,
    /// The stimulus is of use only if the question was a search.
    Sometimes(Option<Stimulus>),
    Undecided,
}

pub async fn ask(question: &Question, method: Method, limit: Duration, cancel: &CancellationToken) -> Result<Answer> {
    if question.is_hopeless {
        return Ok(Answer::Never);
    }
    let folder = crate::tools::scratch()?;
    std::fs::write(folder.path().join("question.aig"), &question.aiger)?;
    let commands = match method {
        Method::Bounded(cycles) => format!("bmc3 -F {cycles}; write_cex -a inputs.txt"),
        Method::Unbounded => "pdr; write_cex -a inputs.txt".to_owned(),
        Method::Equivalence => "dprove".to_owned(),
    };
    // `-s` keeps ABC from reading the user's own start-up file.
    let command = format!("{} -s -c 'read_aiger question.aig; {commands}'", abc().unwrap_or_default());
    let log = run(&command, folder.path(), limit, cancel).await?.1.to_lowercase();
    let stimulus =
        std::fs::read_to_string(folder.path().join("inputs.txt")).ok().and_then(|text| question.stimulus(&text));
    // ABC first tries with every register free, and that solver words its answer differently.
    let says = |usual: &str, other: &str| log.contains(usual) || log.lines().any(|line| line.starts_with(other));
    Ok(match method {
        _ if stimulus.is_some() => Answer::Sometimes(stimulus),
        Method::Equivalence if says("networks are not equivalent", "satisfiable") => Answer::Sometimes(None),
        Method::Equivalence if says("networks are equivalent", "unsatisfiable") => Answer::Never,
        Method::Unbounded if log.contains("property proved") => Answer::Never,
        _ => Answer::Undecided,
    })
}
