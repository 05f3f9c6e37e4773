//! Takes every suite that passes and tests something new, and writes the config with a list of all that it leaves out.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Error, Result};
use tokio_util::sync::CancellationToken;

use super::Proposal;
use super::suite::{self, Suite, SuiteKind};
use super::trial::{Checked, Seen, Trials, cause_of};
use crate::campaign::Events;
use crate::config::{Config, LeftOut, Settings};
use crate::error::{bad_input, is_interruption};
use crate::store::atomic;
use crate::verilog::has_extension;

/// A suite that is taken, by its position in the proposal.
type Taken = (usize, Seen);

const NOTHING_NEW: &str = "the tests that were taken have all its files and settings";

struct Choice<'c> {
    trials: Trials<'c>,
    /// Each suite that has been tried has what it was seen to do, or the reason why it is of no use.
    tried: HashMap<usize, Result<Seen, String>>,
}

/// Whether the file only says how to start tools, so that reading it makes no test a new one.
fn only_starts_tools(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extensions =
        ["sh", "bash", "mk", "cmake", "core", "conf", "f", "flist", "vc", "ini", "toml", "cfg", "tcl", "do"];
    name.contains("makefile") || name == "cmakelists.txt" || name.starts_with('.') || has_extension(path, &extensions)
}

impl Proposal {
    /// Tries the suites, and writes the config of those that work. If none does, the first is written for the user to
    /// correct, and its failure is returned.
    pub async fn try_and_write(&self, events: &Events, cancel: &CancellationToken) -> Result<()> {
        let Some(first) = self.open_suites().next() else {
            return Err(bad_input!(
                "found no testbench, Makefile, script, CMake project, FuseSoC core or formal task that runs tests; \
                 give the command with --sim-command"
            ));
        };
        let mut choice = Choice { trials: Trials { proposal: self, events, cancel }, tried: HashMap::new() };
        let error = match choice.settle().await {
            Ok((checked, taken)) => {
                let left_out = choice.left_out(&checked, &taken);
                let settings =
                    Settings { left_out: (!left_out.is_empty()).then(|| left_out.clone()), ..checked.settings };
                atomic::write_text(&self.path, &settings.to_json()?)?;
                events.warn_all(checked.warnings).await;
                events.warn_all(left_out.sentences().into_iter().map(|sentence| format!("left out {sentence}"))).await;
                if left_out.is_empty() {
                    events.note("the tests build every design file, and no test is left out".to_owned()).await;
                }
                return Ok(());
            }
            Err(error) if is_interruption(&error) => return Err(error),
            Err(error) => error,
        };
        Config::resolve(&first.ways[0].alone, &self.path)?;
        atomic::write_text(&self.path, &first.ways[0].alone.to_json()?)?;
        let (path, label) = (self.path.display(), &first.label);
        events.warn(format!("wrote {path} with `{label}`, which does not work yet; correct it there")).await;
        Err(error)
    }
}

impl Choice<'_> {
    fn suite(&self, position: usize) -> &Suite {
        &self.trials.proposal.suites[position]
    }

    /// Returns a config that has passed the whole baseline, with its suites.
    async fn settle(&mut self) -> Result<(Checked, Vec<Taken>)> {
        let (mut first_error, mut most) = (None::<Error>, usize::MAX);
        loop {
            let mut taken = self.select().await?;
            for (position, _) in taken.drain(most.min(taken.len())..) {
                self.tried.insert(position, Err("it passes alone, but not with the other tests".to_owned()));
            }
            let Some(settings) = self.combined(&taken) else {
                return match first_error {
                    Some(error) => Err(error),
                    None => self.last_resort().await,
                };
            };
            match self.trials.check(settings).await {
                Ok(checked) if checked.idle_tests.is_empty() || taken.len() == 1 => return Ok((checked, taken)),
                Ok(checked) => {
                    for &number in &checked.idle_tests {
                        let Some((position, _)) = taken.get(number) else { return Ok((checked, taken)) };
                        self.tried.insert(*position, Err("it simulates no module of the design".to_owned()));
                    }
                }
                Err(error) if is_interruption(&error) => return Err(error),
                Err(error) => {
                    if !self.blame(&taken, &error).await? {
                        most = 1;
                    }
                    first_error.get_or_insert(error);
                }
            }
        }
    }

    /// No suite was seen to test the design. Its simulator may be one that we do not know, so the baseline decides.
    async fn last_resort(&self) -> Result<(Checked, Vec<Taken>)> {
        let is_open = |&position: &usize| self.tried.contains_key(&position);
        let open = || (0..self.trials.proposal.suites.len()).filter(is_open);
        let passing = open().find_map(|position| Some((position, self.tried[&position].clone().ok()?)));
        let (position, seen) = passing.or(open().next().map(|first| (first, Seen::default()))).unwrap_or_default();
        let checked = self.trials.check(self.suite(position).ways[seen.way].alone.clone()).await?;
        Ok((checked, vec![(position, seen)]))
    }

    /// Finds the `taken` suites that fail the baseline alone, and moves each on to its next way. Returns whether there
    /// were any. Together they have failed with `error`.
    async fn blame(&mut self, taken: &[Taken], error: &Error) -> Result<bool> {
        let mut has_blamed = false;
        for (position, seen) in taken {
            let suite = self.suite(*position);
            let cause = match taken {
                [_] => cause_of(error),
                _ => match self.trials.check(suite.ways[seen.way].alone.clone()).await {
                    Ok(_) => continue,
                    Err(error) if is_interruption(&error) => return Err(error),
                    Err(error) => cause_of(&error),
                },
            };
            let next = self.trials.watch(suite, seen.way + 1).await?.map_err(|_| cause);
            self.record(*position, next).await;
            has_blamed = true;
        }
        Ok(has_blamed)
    }

    async fn record(&mut self, position: usize, result: Result<Seen, String>) {
        if let (Err(cause), Some(_)) = (&result, self.trials.proposal.open_suites().nth(1)) {
            self.trials.events.note(format!("`{}` did not work: {cause}", self.suite(position).label)).await;
        }
        self.tried.insert(position, result);
    }

    /// Returns the suites to take. Each is tried once, unless one that is taken before it has run it already.
    async fn select(&mut self) -> Result<Vec<Taken>> {
        let (proposal, mut taken) = (self.trials.proposal, Vec::new());
        let is_only_one = proposal.open_suites().nth(1).is_none();
        for (position, suite) in proposal.suites.iter().enumerate() {
            if suite.objection.is_some() || suite.ways.is_empty() || self.is_run_by(suite, &taken) {
                continue;
            }
            if is_only_one {
                // The baseline shows all that a trial would.
                self.tried.entry(position).or_insert(Ok(Seen { runs_test: true, ..Seen::default() }));
            } else if !self.tried.contains_key(&position) {
                self.trials.events.note(format!("trying `{}`", suite.label)).await;
                self.record(position, self.trials.watch(suite, 0).await?).await;
            }
            if let Ok(seen) = &self.tried[&position]
                && self.objection(suite, seen, &taken).is_none()
            {
                taken.push((position, seen.clone()));
            }
        }
        Ok(taken)
    }

    /// Whether whatever reads the file that defines `suite` can be taken to run it. That does not hold for one of a
    /// Makefile's several targets.
    fn is_run_if_read(&self, suite: &Suite) -> bool {
        match suite.kind {
            SuiteKind::FuseSocTarget => false,
            SuiteKind::Command => {
                self.trials.proposal.suites.iter().filter(|other| other.file == suite.file).count() == 1
            }
            SuiteKind::CocotbRunner | SuiteKind::Testbench | SuiteKind::Formal => true,
        }
    }

    /// Whether one of the project's own suites among those `taken` runs `suite`.
    fn is_run_by(&self, suite: &Suite, taken: &[Taken]) -> bool {
        taken.iter().any(|(position, seen)| {
            let other = self.suite(*position);
            let runs_others =
                !matches!(other.kind, SuiteKind::Testbench | SuiteKind::Formal) && other.file != suite.file;
            // Without watching, the first of the project's own commands is taken to run all that is of another kind.
            let unseen = other.kind != suite.kind && suite.kind != SuiteKind::Formal;
            let is_read = |files: &BTreeSet<_>| self.is_run_if_read(suite) && files.contains(&suite.file);
            runs_others && seen.files.as_ref().map_or(unseen, is_read)
        })
    }

    /// Says why a suite that passes adds nothing to those that are `taken`, if it adds nothing.
    fn objection(&self, suite: &Suite, seen: &Seen, taken: &[Taken]) -> Option<&'static str> {
        let files = seen.files.as_ref()?;
        let others = || taken.iter().map(|(_, other)| other);
        let is_new = |file: &Path| !others().any(|other| other.has_read(file));
        // One target of a Makefile may build every testbench, and yet run only its own.
        let siblings = Vec::from_iter(taken.iter().filter(|(position, other)| {
            self.suite(*position).file == suite.file || suite.kind == SuiteKind::Command && other.has_read(&suite.file)
        }));
        let is_new_start = |start| siblings.iter().all(|(_, other)| !other.starts.contains(start));
        let mut design = self.trials.proposal.design.iter();
        if !seen.runs_test {
            Some("it runs no simulation")
        } else if !self.trials.proposal.has_fixed_targets
            && !design.any(|name| files.contains(&self.trials.path_of(name)))
        {
            Some("it builds no design file")
        } else if matches!(suite.kind, SuiteKind::Testbench | SuiteKind::Formal)
            || files.iter().any(|file| !only_starts_tools(file) && is_new(file))
            || !siblings.is_empty() && seen.starts.iter().any(is_new_start)
            || seen.settings.iter().any(|setting| others().all(|other| !other.settings.contains(setting)))
        {
            None
        } else {
            Some(NOTHING_NEW)
        }
    }

    fn combined(&self, taken: &[Taken]) -> Option<Settings> {
        let Proposal { design, has_fixed_targets, .. } = self.trials.proposal;
        let is_read = |name: &&String| {
            let path = self.trials.path_of(name);
            *has_fixed_targets
                || taken.iter().any(|(_, seen)| seen.files.as_ref().is_none_or(|files| files.contains(&path)))
        };
        let ways = taken.iter().map(|(position, seen)| (self.suite(*position), &self.suite(*position).ways[seen.way]));
        suite::combined(&Vec::from_iter(ways), &Vec::from_iter(design.iter().filter(is_read).cloned()))
    }

    fn left_out(&self, checked: &Checked, taken: &[Taken]) -> LeftOut {
        let (proposal, mut left_out) = (self.trials.proposal, LeftOut::default());
        let unbuilt = checked.unbuilt.iter().map(|name| (name, "no test builds it"));
        let design = unbuilt.chain(proposal.other_design.iter().map(|(name, why)| (name, *why)));
        left_out.design_files.extend(design.map(|(name, why)| (name.clone(), why.to_owned())));
        for (position, suite) in proposal.suites.iter().enumerate() {
            let is_read = checked.files.as_ref().is_some_and(|files| files.contains(&suite.file));
            let is_started = |start| taken.iter().any(|(_, other)| other.starts.contains(start));
            let why = match self.tried.get(&position) {
                _ if taken.iter().any(|(other, _)| *other == position) => continue,
                Some(Err(cause)) => cause.clone(),
                Some(Ok(seen)) => match self.objection(suite, seen, taken) {
                    // The tests that were taken do all that it does, so nothing is lost.
                    Some(NOTHING_NEW) if !seen.starts.is_empty() && seen.starts.iter().all(is_started) => {
                        continue;
                    }
                    objection => objection.unwrap_or("another test runs it").to_owned(),
                },
                None if taken.iter().any(|(other, _)| self.suite(*other).label == suite.label) => continue,
                None if is_read && suite.kind == SuiteKind::CocotbRunner => {
                    "another test runs its cocotb tests, though not with its parameters".to_owned()
                }
                None if is_read && self.is_run_if_read(suite) => continue,
                None => {
                    let why = suite.objection.unwrap_or("not tried, since the tests cannot be watched");
                    format!("{why}{}", if is_read { "; a test that was taken may run it" } else { "" })
                }
            };
            left_out.tests.insert(suite.label.clone(), why);
        }
        left_out
    }
}
