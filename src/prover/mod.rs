//! Decides with Yosys and ABC whether any input can tell two versions of a module apart.
//!
//! Yosys turns each version into gates by the same steps. We join the two circuits ourselves, by the names of their
//! ports and registers. The usual ways to join them start every register at 0 and forget the clocks, and so prove
//! what is false.

mod circuit;
mod miter;
pub mod rehearsal;
pub mod testbench;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
pub use circuit::Circuit;
use miter::InitialState;
pub use miter::{CircuitPair, Stimulus};
use tokio_util::sync::CancellationToken;

use crate::tools::process::{End, Invocation, Limits};
use crate::tools::{Inspector, text};
use crate::verilog::formal::X_WIRE_PREFIX;

/// Yosys may take this many times as long to read a design as ABC may take for a proof.
const YOSYS_TIME_FACTOR: u32 = 12;

pub enum Comparison {
    Same,
    /// The circuits differ. The stimulus, if one was found, shows the difference when every register starts at 0.
    Different(Option<Stimulus>),
    Undecided,
}

pub struct Prover<'p> {
    /// The time limit of a proof. Each search for a stimulus gets a fraction of it.
    pub limit: Duration,
    /// Whether to search for a long stimulus when the bounded search has found no short one.
    pub searches_unbounded: bool,
    pub cancel: &'p CancellationToken,
}

/// Returns ABC's command. Debian has ABC under two names, and `yosys-abc` is the build that matches Yosys.
fn abc() -> Option<&'static str> {
    ["yosys-abc", "berkeley-abc"].into_iter().find(|name| which::which(name).is_ok())
}

/// Returns why nothing can be proved on this machine, if there is a reason.
pub fn missing_tools() -> Option<String> {
    let yosys = Inspector::Synthesis.tool();
    (yosys.path().is_none() || abc().is_none())
        .then(|| format!("Yosys and its ABC are not on the PATH; {}", yosys.how_to_install()))
}

impl Prover<'_> {
    /// Runs `command` and returns its output, or `None` if the time ran out.
    async fn run(&self, command: &str, folder: &Path, limit: Duration) -> Result<Option<String>> {
        let environment = [("TMPDIR".into(), Some(folder.into()))];
        let job = Invocation { command, folder, environment: &environment, limits: Limits::flat(limit) };
        let ran = job.run(self.cancel, |_| {}).await?;
        Ok(matches!(ran.end, End::Exited(_)).then(|| text::plain(&ran.output)))
    }

    /// Has Yosys turn the module `top` of `verilog` into gates. The inner error says why that has failed.
    pub async fn circuit(&self, verilog: &str, top: &str) -> Result<Result<Circuit, String>> {
        let scratch = crate::tools::scratch()?;
        let folder = scratch.path();
        std::fs::write(folder.join("design.sv"), verilog)?;
        std::fs::write(folder.join("unknowns.v"), include_str!("../../assets/unknowns.v"))?;
        // No step may choose a value for an x, or remove a register's own name before it is marked.
        let script = format!(
            "read_verilog -sv -nosynthesis design.sv; hierarchy -check -top {top}; proc -noopt; flatten; \
             techmap -max_iter 1 -map unknowns.v; memory_collect; memory_map; \
             setattr -set {} 1 t:$*dff* %co:+[Q] w:* %i; setattr -set keep 1 w:*{X_WIRE_PREFIX}*; opt_expr -keepdc; opt_clean; techmap; opt_expr -keepdc; opt_clean; write_json gates.json",
            circuit::STATE_ATTRIBUTE
        );
        std::fs::write(folder.join("script.ys"), script.replace("; ", "\n"))?;
        let limit = YOSYS_TIME_FACTOR * self.limit.max(Duration::from_secs(5));
        let Some(log) = self.run("yosys -q -s script.ys", folder, limit).await? else {
            return Ok(Err("Yosys takes too long to read it".to_owned()));
        };
        let error = log.split_once("ERROR: ").map_or(log.as_str(), |(_, error)| error);
        Ok(match std::fs::read(folder.join("gates.json")) {
            Ok(json) => tokio::task::block_in_place(|| Circuit::read(&json, top)),
            Err(_) => Err(format!("Yosys cannot read it ({})", text::excerpt(error))),
        })
    }

    /// Compares the two circuits. With `may_prove` false, it only looks for a difference.
    pub async fn compare(&self, pair: &CircuitPair<'_>, may_prove: bool) -> Result<Comparison> {
        // The change lies in logic that reaches no output.
        if pair.original.is_identical_to(pair.mutant) {
            return Ok(if may_prove { Comparison::Same } else { Comparison::Undecided });
        }
        let folder = crate::tools::scratch()?;
        let run_abc = async |start, commands: &str, limit| {
            std::fs::write(folder.path().join("miter.blif"), pair.miter(start))?;
            let command = format!("{} -c 'read_blif miter.blif; strash; {commands}'", abc().unwrap_or_default());
            self.run(&command, folder.path(), limit).await
        };
        // A bounded search finds most differences at once, and with the shortest stimulus.
        // The unbounded search comes only after the proof has failed.
        let search = async |commands: &str, limit| {
            run_abc(InitialState::Zero, &format!("{commands}; write_cex -n inputs.txt"), limit).await?;
            let inputs = std::fs::read_to_string(folder.path().join("inputs.txt")).ok();
            anyhow::Ok(inputs.and_then(|text| pair.stimulus(&text)))
        };
        if let Some(stimulus) = search("bmc3 -F 24", self.limit / 5).await? {
            return Ok(Comparison::Different(Some(stimulus)));
        }
        let mut is_different = false;
        if may_prove {
            let Some(log) = run_abc(InitialState::Free, "dprove", self.limit).await? else {
                return Ok(Comparison::Undecided);
            };
            let log = log.to_lowercase();
            // ABC first tries with every register free, and that solver words its answer differently.
            let says =
                |usual: &str, other: &str| log.contains(usual) || log.lines().any(|line| line.starts_with(other));
            is_different = says("networks are not equivalent", "satisfiable");
            if !is_different {
                let is_same = says("networks are equivalent", "unsatisfiable");
                return Ok(if is_same { Comparison::Same } else { Comparison::Undecided });
            }
        }
        let stimulus = if self.searches_unbounded { search("pdr", self.limit / 2).await? } else { None };
        Ok(match stimulus {
            None if !is_different => Comparison::Undecided,
            stimulus => Comparison::Different(stimulus),
        })
    }
}
