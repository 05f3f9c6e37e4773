//! `bitmoth boogie` rewrites a Boogie program, and can verify the mutants.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::bar::Bar;
use super::exit::Exit;
use super::progress::run_with_events;
use super::{print, say, warn};
use crate::boogie::{self, OPERATORS, Variant, Weights};
use crate::campaign::Throughput;
use crate::error::bad_input;
use crate::pool::{Pool, Priority};
use crate::report::robustness::StudyFormat;
use crate::robustness::{self, BoogieRunner, Event, MugieConfig, Study, StudyJob, StudyPhase, StudyVerdict, example};
use crate::store::mugie_folders::NumberedFolders;
use crate::tools::text::counted;

#[derive(Debug, clap::Args)]
#[command(after_help = operator_table())]
#[command(mut_arg("boogie", |flag| flag.requires("verify")), mut_arg("timeout", |flag| flag.requires("verify")))]
pub struct Arguments {
    /// A Boogie program, or a μgie config
    #[arg(value_name = "FILE.bpl|CONFIG.json", required_unless_present = "example")]
    input: Option<PathBuf>,
    /// Write the bundled brittle.bpl into the current folder, and work on that
    #[arg(long, conflicts_with = "input")]
    example: bool,
    /// How many mutants to make [default: 100]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// The same seed gives the same mutants [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The operators, as S1,L8, or with weights, as S1=3,L8=1 [default: all, with the same weight]
    #[arg(long, value_name = "LIST", value_parser = robustness::read_weights)]
    operators: Option<Weights>,
    /// What the folders are called: NAME_1 has the original, NAME_2 the first mutant [default: the program's name]
    #[arg(long, value_name = "NAME")]
    prefix: Option<String>,
    /// Run Boogie on the original and the mutants, and report the outcomes that change
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    verifier: VerifierArguments,
    /// How many Boogie processes run at once [default: every core]
    #[arg(long, short, value_name = "N", requires = "verify")]
    jobs: Option<NonZeroUsize>,
    /// How many mutants share a process; 1 gives each its own [default: 25 for a small program, else 1]
    #[arg(long, value_name = "N", requires = "verify")]
    batch: Option<NonZeroUsize>,
    /// Report each finding with its whole chain
    #[arg(long, requires = "verify")]
    no_shrink: bool,
    /// Ignore the stored results, and verify everything again
    #[arg(long, requires = "verify")]
    fresh: bool,
    #[arg(long, value_enum, default_value_t, requires = "verify")]
    format: StudyFormat,
}

#[derive(Debug, Default, clap::Args)]
pub struct VerifierArguments {
    /// The command that starts Boogie, with any flags; or only the flags [default: boogie]
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    boogie: Option<String>,
    /// Boogie's time limit for each procedure; 0 for none [default: the command's /timeLimit, or 20]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

impl From<VerifierArguments> for robustness::RunnerOptions {
    fn from(VerifierArguments { boogie, timeout }: VerifierArguments) -> Self {
        Self { boogie: boogie.unwrap_or_default(), timeout: timeout.map(u64::from), ..Self::default() }
    }
}

fn operator_table() -> String {
    let rows = OPERATORS.map(|operator| format!("  {:22} {}\n", operator.both_names(), operator.summary));
    format!("Operators, under μgie's names:\n{}", rows.concat())
}

pub async fn main(arguments: Arguments) -> Result<Exit> {
    let input = arguments.input.map_or_else(|| example::unpack(Path::new("")), Ok)?;
    let mut config = MugieConfig::read(&input)?;
    config.warnings.iter().for_each(warn);
    config.recipe.count = arguments.count.unwrap_or(config.recipe.count);
    config.recipe.seed = arguments.seed.unwrap_or(config.recipe.seed);
    config.recipe.weights = arguments.operators.unwrap_or(config.recipe.weights);
    config.prefix = arguments.prefix.unwrap_or(config.prefix);
    if config.to_files && config.prefix.contains(['/', '\0']) {
        let prefix = &config.prefix;
        return Err(bad_input!("the prefix `{prefix}` has to be a plain name; the folders go under the current one"));
    }
    let (source, original) = robustness::read_program(&config.program)?;
    let generated = boogie::generate(original, &config.recipe)?;
    generated.notes.iter().for_each(warn);
    // Under --verify, standard output is the report's.
    write_programs(&config, &generated.variants, !arguments.verify && (config.verbose || !config.to_files))?;
    if !arguments.verify {
        return Ok(Exit::Done);
    }

    let batch = arguments.batch.map(usize::from);
    let options = robustness::RunnerOptions { batch, fresh: arguments.fresh, ..arguments.verifier.into() };
    let mut study = Study::new(source, generated.variants);
    verify(&mut study, options, Pool::new(arguments.jobs.map(usize::from)), !arguments.no_shrink).await?;
    print(|out| arguments.format.write(&study, config.recipe.seed, out))?;
    if study.mutants().is_empty() && config.recipe.count > 0 {
        return Err(bad_input!("no mutant of {} could be made; choose other --operators", study.source.path()));
    }
    let is_incomplete = study.mutants().iter().any(|trial| trial.failure.is_some()) || !study.left_out().is_empty();
    Ok(match study.count(StudyVerdict::Changed) {
        _ if is_incomplete => Exit::Failed,
        0 => Exit::Done,
        _ => Exit::Finding,
    })
}

/// Writes the programs to μgie's folders, to standard output, or to both.
fn write_programs(config: &MugieConfig, variants: &[Variant], to_output: bool) -> Result<()> {
    let mut made = format!("made {}", counted(variants.len() - 1, "mutant"));
    if config.to_files {
        let folders = NumberedFolders::claim(&config.prefix, variants.len(), &config.program)?;
        for (variant, number) in variants.iter().zip(1..) {
            folders.write(number, config.header(variant).as_bytes(), &variant.program.files())?;
        }
        made += &format!("; the original is in {}/", folders.stem(1));
        if variants.len() > 1 {
            made += &format!(", and the last mutant in {}/", folders.stem(variants.len()));
        }
    }
    print(|out| {
        for variant in variants.iter().filter(|_| to_output) {
            for text in variant.program.files() {
                let end = if text.ends_with(b"\n") { "" } else { variant.program.newline() };
                out.write_all(&[config.header(variant).as_bytes(), &text, end.as_bytes()].concat())?;
            }
        }
        Ok(())
    })?;
    say(made);
    Ok(())
}

/// Fills in the `study`, and shows the progress meanwhile.
async fn verify(study: &mut Study, options: robustness::RunnerOptions, pool: Pool, shrink: bool) -> Result<()> {
    let (cancel, (sender, events)) = (CancellationToken::new(), mpsc::channel(256));
    let (source, original) = (Arc::clone(&study.source), Arc::clone(&study.original().variant));
    let mutants: Vec<_> = study.mutants().iter().map(|trial| Arc::clone(&trial.variant)).collect();
    let work = async {
        let runner = Arc::new(BoogieRunner::open(source, original, options, pool, sender, &cancel).await?);
        let job = StudyJob { runner, priority: Priority::Queued, cancel: cancel.child_token() };
        job.verify(&mutants, shrink).await
    };
    let mut progress = StudyProgress::default();
    let result = run_with_events(work, events, |event| progress.show(study, &event)).await;
    progress.bar.clear();
    result
}

#[derive(Default)]
struct StudyProgress {
    bar: Bar,
    throughput: Throughput,
    phase: Option<StudyPhase>,
}

impl StudyProgress {
    fn show(&mut self, study: &mut Study, event: &Event) {
        study.apply(event);
        match *event {
            Event::Warning(ref warning) => self.bar.line(&format!("warning: {warning}")),
            Event::Phase(phase) => {
                (self.phase, self.throughput) = (Some(phase), Throughput::default());
                self.throughput.start(Instant::now());
                self.bar.announce(phase.describe());
            }
            Event::Remaining(remaining) => {
                self.throughput.reach(remaining, Instant::now());
                let (phase, done) = (self.phase.map_or("", StudyPhase::describe), self.throughput.done);
                let text = format!("{phase}: {done}/{} · {}", done + remaining, self.throughput.describe());
                self.bar.advance(&self.throughput, text);
            }
            Event::Settled(id) => {
                let Some(position) = study.position(id) else { return };
                let trial = &study.trials[position];
                for witness in &trial.witnesses {
                    let lost_trigger = witness.variant.drops_trigger();
                    let word = if lost_trigger { StudyVerdict::Trigger } else { StudyVerdict::Changed }.word();
                    let chain = trial.variant.operators().join(",");
                    self.bar.line(&format!("{word}  mutant {} [{chain}]  {}", position + 1, witness.difference));
                }
            }
            _ => {}
        }
    }
}
