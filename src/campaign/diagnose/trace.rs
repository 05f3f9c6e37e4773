//! The files that the monitors write. They grow with the simulation, and so are only ever read a line at a time.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;

use crate::verilog::instrument::protocol::Recording;

/// Identifies the trace of one instance in one test.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TraceKey {
    pub test: usize,
    pub module: usize,
    pub instance: String,
}

/// The number of a simulation within its test, and the number of a sample within that simulation.
pub type SamplePosition = (usize, u64);

/// The time of a sample, and the value of each of the module's signals.
pub type SampledValues = (u64, Vec<String>);

/// The files that the monitors wrote in one run. They are removed when this is dropped.
#[derive(Debug)]
pub struct Traces {
    pub files: BTreeMap<TraceKey, PathBuf>,
    folder: tempfile::TempDir,
}

/// The samples in which two runs differ in one group of signals.
#[derive(Debug, Clone, Copy, Default)]
pub struct DifferingSamples {
    pub first: Option<SamplePosition>,
    /// The first difference after the start of the simulation, where much is still x.
    settled: Option<SamplePosition>,
    /// The first difference that is still there in the next sample.
    lasting: Option<SamplePosition>,
    pub last: Option<SamplePosition>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Differences {
    pub outputs: DifferingSamples,
    /// Some output differs other than data whose `valid` flag is low.
    pub is_seen_while_valid: bool,
    /// The differences in any signal, outputs included.
    pub all: DifferingSamples,
}

impl DifferingSamples {
    const STARTUP_SAMPLES: u64 = 8;

    fn add(&mut self, position: SamplePosition) {
        self.first.get_or_insert(position);
        self.settled = self.settled.or((position.1 >= Self::STARTUP_SAMPLES).then_some(position));
        let before = self.last.replace(position).filter(|last| (last.0, last.1 + 1) == position);
        self.lasting = self.lasting.or(before);
    }

    /// A blocking assignment that races shows at its very clock edge, which is no difference unless it lasts.
    pub fn best_to_show(&self, is_race: bool) -> Option<SamplePosition> {
        if is_race { self.lasting } else { self.settled.or(self.first) }
    }
}

impl Traces {
    pub fn new() -> io::Result<Self> {
        Ok(Self { files: BTreeMap::new(), folder: crate::tools::scratch()? })
    }

    /// Moves the files that the monitors wrote during `test` out of the workspace.
    pub fn take(&mut self, test: usize, recording: &Recording) -> io::Result<()> {
        for ((module, instance), path) in &recording.traces {
            let kept = self.folder.path().join(self.files.len().to_string());
            fs::rename(path, &kept)?;
            self.files.insert(TraceKey { test, module: *module, instance: instance.clone() }, kept);
        }
        Ok(())
    }

    fn reader(&self, key: &TraceKey) -> io::Result<Box<dyn BufRead>> {
        Ok(match self.files.get(key) {
            Some(path) => Box::new(BufReader::with_capacity(1 << 16, File::open(path)?)),
            None => Box::new(io::empty()),
        })
    }

    /// Finds where the digests of the trace `key` differ from those in `other`. The comparison ends at a simulation
    /// that has more samples in one run than in the other.
    pub fn differences(&self, other: &Self, key: &TraceKey) -> io::Result<Differences> {
        let (mut ours, mut theirs, mut found) = (self.reader(key)?, other.reader(key)?, Differences::default());
        let (mut left, mut right, mut position) = (Vec::new(), Vec::new(), (0usize, 0));
        for line in 0.. {
            left.clear();
            right.clear();
            if ours.read_until(b'\n', &mut left)? + theirs.read_until(b'\n', &mut right)? == 0 {
                break;
            }
            // A sample is three digests of four hexadecimal digits each, and a newline.
            match [&left, &right].map(|line| line.len() == 13) {
                [false, false] if left == right => position = (position.0 + usize::from(line > 0), 0),
                [true, true] => {
                    if left[..4] != right[..4] {
                        found.outputs.add(position);
                    }
                    found.is_seen_while_valid |= left[4..8] != right[4..8];
                    if left != right {
                        found.all.add(position);
                    }
                    position.1 += 1;
                }
                _ => {
                    found.all.add(position);
                    break;
                }
            }
        }
        Ok(found)
    }

    /// Returns the samples that one `simulation` wrote to the trace `key`, which holds a window of values.
    pub fn window(&self, key: &TraceKey, simulation: usize) -> io::Result<Vec<SampledValues>> {
        let (mut seen, mut samples) = (0, Vec::new());
        for line in self.reader(key)?.lines() {
            let line = line?;
            seen += usize::from(line == "start");
            if line != "start" && seen == simulation + 1 {
                // `$timeformat` may have given the time a fraction and a unit.
                let digits = line.trim_start().split(|letter: char| !letter.is_ascii_digit()).next();
                let time = digits.and_then(|digits| digits.parse().ok());
                let values =
                    line.split_whitespace().skip(1).filter(|word| word.bytes().all(|digit| b"01xz".contains(&digit)));
                samples.push((time.unwrap_or(0), values.map(str::to_owned).collect()));
            }
        }
        Ok(samples)
    }
}
