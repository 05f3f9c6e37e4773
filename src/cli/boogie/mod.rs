//! `bitmoth boogie` rewrites Boogie programs or puts faults into them, and can verify the mutants.

mod faults;
mod progress;
mod rewrites;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::exit::Exit;
use super::{FilterArguments, gate, print, warn};
use crate::boogie::{OPERATORS, Weights};
use crate::error::{KnownError, bad_input};
use crate::pool::Pool;
use crate::report::robustness::BoogieFormat;
use crate::robustness::{self, BoogieSession, MugieConfig, RunnerOptions, SkipCause, SkippedProgram, example};
use crate::tools::process::signals::StopSignals;

/// Either of `--verify` and `--faults` makes the command start Boogie.
const VERIFYING: &str = "verifying";

#[derive(Debug, clap::Args)]
#[command(after_help = operator_table())]
#[command(group = clap::ArgGroup::new(VERIFYING).args(["verify", "faults"]).multiple(true))]
#[command(mut_arg("boogie", |flag| flag.requires(VERIFYING)), mut_arg("timeout", |flag| flag.requires(VERIFYING)))]
#[command(mut_arg("files", |flag| flag.requires("faults").help("Only faults in files that match")))]
#[command(mut_arg("modules", |flag| flag.requires("faults").visible_alias("procedure").help("Only faults in this procedure")))]
#[command(mut_arg("types", |flag| flag.requires("faults").help("Only faults of this type, such as `condition` or `statement`")))]
pub struct Arguments {
    /// A Boogie program, a folder of them, or a μgie config
    #[arg(value_name = "FILE.bpl|FOLDER|CONFIG.json", required_unless_present = "example")]
    input: Option<PathBuf>,
    /// Write the bundled brittle.bpl into the current folder, and work on that
    #[arg(long, conflicts_with = "input")]
    example: bool,
    /// How many mutants to make of each program [default: 100]; with --faults, the size of a sample [default: all]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// The same seed gives the same mutants [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The operators, as S1,L8 or `all`, or with weights, as S1=3,L8=1 [default: all but R1, with the same weight]
    #[arg(long, value_name = "LIST", value_parser = robustness::read_weights, conflicts_with = "faults")]
    operators: Option<Weights>,
    /// What the folders are called: NAME_1 has the original, NAME_2 the first mutant [default: the program's name]
    #[arg(long, value_name = "NAME", conflicts_with = "faults")]
    prefix: Option<String>,
    /// Run Boogie on the original and the mutants, and report the outcomes that change
    #[arg(long)]
    verify: bool,
    /// Also verify the unchanged text under this many other seeds of the solver
    #[arg(long, value_name = "N", requires = "verify", conflicts_with = "faults", value_parser = clap::value_parser!(u32).range(..=10_000))]
    solver_seeds: Option<u32>,
    /// Put bugs into the bodies in place of rewriting them, and report those that still verify
    #[arg(long)]
    faults: bool,
    /// Exit with status 3 if the kill rate of the faults is lower, or if none was judged
    #[arg(long, value_name = "PERCENT", value_parser = gate::percent, requires = "faults")]
    fail_under: Option<f64>,
    #[command(flatten)]
    filter: FilterArguments,
    #[command(flatten)]
    verifier: VerifierArguments,
    /// How many Boogie processes run at once [default: every core]
    #[arg(long, short, value_name = "N", requires = VERIFYING)]
    jobs: Option<NonZeroUsize>,
    /// How many mutants share a process; 1 gives each its own [default: 25 for a small program, else 1]
    #[arg(long, value_name = "N", requires = VERIFYING)]
    batch: Option<NonZeroUsize>,
    /// Report each finding with its whole chain
    #[arg(long, requires = "verify", conflicts_with = "faults")]
    no_shrink: bool,
    /// Do not look for rewrites that make a failing proof verify, or an expensive one cheap
    #[arg(long, requires = "verify", conflicts_with = "faults")]
    no_cures: bool,
    /// Ignore the stored results, and verify everything again
    #[arg(long, requires = VERIFYING)]
    fresh: bool,
    /// What kind of report
    #[arg(long, value_enum, default_value_t, requires = VERIFYING)]
    format: BoogieFormat,
    /// Write the report to this file in place of standard output
    #[arg(long, short, value_name = "FILE", requires = VERIFYING)]
    output: Option<PathBuf>,
}

#[derive(Debug, Default, Clone, clap::Args)]
pub struct VerifierArguments {
    /// The command that starts Boogie, with any flags; or only the flags [default: boogie]
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    boogie: Option<String>,
    /// A file that Boogie reads before each program, and that is never mutated; may be given several times
    #[arg(long = "prelude", value_name = "FILE.bpl")]
    preludes: Vec<PathBuf>,
    /// Boogie's time limit for each procedure; 0 for none [default: the command's /timeLimit, or 20]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

impl From<VerifierArguments> for RunnerOptions {
    fn from(VerifierArguments { boogie, preludes, timeout }: VerifierArguments) -> Self {
        Self { boogie: boogie.unwrap_or_default(), preludes, timeout: timeout.map(u64::from), ..Self::default() }
    }
}

fn operator_table() -> String {
    let rows = OPERATORS.map(|operator| format!("  {:22} {}\n", operator.both_names(), operator.summary));
    format!("Operators, under μgie's names:\n{}", rows.concat())
}

pub async fn main(mut arguments: Arguments) -> Result<Exit> {
    let input = arguments.input.take().map_or_else(|| example::unpack(Path::new("")), Ok)?;
    let mut config = MugieConfig::read(&input)?;
    config.warnings.iter().for_each(warn);
    config.recipe.count = arguments.count.unwrap_or(config.recipe.count);
    config.recipe.seed = arguments.seed.unwrap_or(config.recipe.seed);
    config.recipe.weights = arguments.operators.unwrap_or(config.recipe.weights);
    config.recipe.solver_seeds = arguments.solver_seeds.unwrap_or(0);
    config.prefix = arguments.prefix.clone().unwrap_or(config.prefix);
    if arguments.faults {
        faults::main(arguments, &config).await
    } else if !config.program.is_dir() {
        rewrites::of_program(&arguments, &config).await
    } else if arguments.verify && arguments.prefix.is_none() {
        rewrites::of_folder(&arguments, &config).await
    } else {
        Err(bad_input!(
            "a folder gets no numbered folders; give it --verify or --faults and no --prefix, or name one program"
        ))
    }
}

impl Arguments {
    fn options(&self) -> RunnerOptions {
        RunnerOptions { batch: self.batch.map(usize::from), fresh: self.fresh, ..self.verifier.clone().into() }
    }

    fn follow_up(&self) -> robustness::FollowUp {
        robustness::FollowUp { shrink: !self.no_shrink, find_cures: !self.no_cures }
    }

    /// Finds Boogie, and does `work` with it. A stop signal drops the work, which ends its processes.
    async fn with_boogie<T>(
        &self,
        work: impl AsyncFnOnce(&Arc<BoogieSession>, &CancellationToken) -> Result<T>,
    ) -> Result<T> {
        let (mut signals, cancel) = (StopSignals::listen()?, CancellationToken::new());
        let working = async {
            let session = BoogieSession::open(self.options(), Pool::new(self.jobs.map(usize::from)), &cancel).await?;
            session.warnings.iter().for_each(warn);
            work(&Arc::new(session), &cancel).await
        };
        tokio::select! {
            biased;
            () = signals.next() => Err(KnownError::Interrupted.into()),
            result = working => result,
        }
    }

    fn write_report(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match &self.output {
            Some(path) => super::output::write(path, fill),
            None => print(|out| fill(out)),
        }
    }
}

/// Returns the exit status for the files of a folder that were not verified, if it is not success.
fn exit_for(skipped: &[SkippedProgram], has_verified_some: bool) -> Option<Exit> {
    match skipped.iter().map(|program| program.cause).max()? {
        SkipCause::Error => Some(Exit::Failed),
        SkipCause::NothingToVerify if has_verified_some => None,
        SkipCause::Rejected | SkipCause::NothingToVerify => Some(Exit::BadInput),
    }
}
