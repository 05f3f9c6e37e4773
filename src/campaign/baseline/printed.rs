//! Compares all that a passing run printed with what the baseline did, for signs of a failure in unknown words.

use crate::campaign::oracle::Transcript;
use crate::config::Patterns;
use crate::mutant::Judgement;
use crate::store::logs::Logs;
use crate::tools::text;

/// A survivor keeps at most this many of its new lines.
const MOST_NEW_LINES: usize = 5;

pub struct Printed {
    pub transcript: Transcript,
    /// The baseline's second run printed the same as its first.
    pub is_deterministic: bool,
}

/// Returns all that a run printed and logged, apart from its results files.
pub fn transcript(logs: &Logs, patterns: &Patterns) -> Transcript {
    let files = logs.readable_files().filter(|(name, _)| name.extension().is_none_or(|found| found != "xml"));
    let contents = [&logs.console].into_iter().chain(files.map(|(_, content)| content));
    Transcript::of(&contents.map(|bytes| text::plain(bytes)).collect::<Vec<_>>(), patterns)
}

impl Printed {
    pub fn of(first: &Logs, second: &Logs, patterns: &Patterns) -> Self {
        let (mut transcript, again) = (transcript(first, patterns), transcript(second, patterns));
        transcript.learn_varying_times(&again);
        Self { is_deterministic: transcript.difference(&again).is_none(), transcript }
    }

    /// Finds a line in `logs` that the baseline does not print. Numbers are compared too if it is deterministic.
    pub fn differing_line(&self, logs: &Logs, patterns: &Patterns) -> Option<String> {
        self.transcript.new_lines(&transcript(logs, patterns), !self.is_deterministic).next().map(text::excerpt)
    }

    /// Notes in a survivor's `judgement` how its `logs` differ.
    pub fn remark_on(&self, judgement: &mut Judgement, logs: &Logs, patterns: &Patterns) {
        let theirs = transcript(logs, patterns);
        let mut unfamiliar = self.transcript.new_lines(&theirs, true).take(MOST_NEW_LINES).map(text::excerpt);
        (judgement.new_output, judgement.more_new_output) = (unfamiliar.next(), unfamiliar.collect());
        judgement.output_differs = self.is_deterministic && self.transcript.new_lines(&theirs, false).next().is_some();
    }
}
