//! Decides whether a campaign passes `--fail-under`.

use super::measurement::Measurement;
use crate::campaign::mutants::changed_lines::ChangedLines;
use crate::mutant::Tally;
use crate::tools::text::counted;

#[derive(Debug, Clone, Copy)]
pub struct KillRateGate {
    pub min_percent: f64,
    /// A change in which there is nothing to judge passes.
    pub allow_empty: bool,
}

impl KillRateGate {
    /// Returns why the mutants that `tally` counts do not pass, or `None` if they do.
    pub fn failure_reason(
        self,
        tally: &Tally,
        measurement: &Measurement,
        change: Option<&ChangedLines>,
    ) -> Option<String> {
        let (open, judged) = (tally.pending + tally.error, tally.caught() + tally.missed());
        let fatal = measurement.parse_problems.iter().find(|problem| problem.is_fatal);
        // 100 * 161 falls short of 64.4 * 250 by a rounding error.
        let reaches = 100.0 * tally.caught() as f64 + 1e-6 >= self.min_percent * judged as f64;
        Some(match (change, fatal) {
            _ if open > 0 => format!("no verdict holds for {}; the next run gives them", counted(open, "mutant")),
            (_, Some(problem)) => format!("a target has no mutants, since it does not parse: {problem}"),
            _ if judged > 0 && reaches => return None,
            _ if judged > 0 => format!("the kill rate ({}) does not reach it", tally.percent()),
            (None, _) => "no mutant was caught or missed, so there is no kill rate".to_owned(),
            (Some(change), _) if change.file_count == 0 => {
                "the diff is empty; check the command that made it, and that its base was fetched".to_owned()
            }
            _ if measurement.missing > 0 => format!(
                "nothing was judged, and mutations.json lacks {} on the changed lines; run `bitmoth mutate --all`",
                counted(measurement.missing, "mutant")
            ),
            _ if self.allow_empty => return None,
            _ => "the change has no mutant to catch or miss; --allow-empty lets such a change pass".to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_that_just_reaches_the_bar_passes() {
        let passes = |min_percent, killed, survived| {
            let tally = Tally { total: killed + survived, killed, survived, ..Tally::default() };
            let gate = KillRateGate { min_percent, allow_empty: true };
            gate.failure_reason(&tally, &Measurement::default(), None).is_none()
        };
        assert!(passes(64.4, 161, 89) && passes(100.0, 1, 0) && passes(0.0, 0, 1));
        assert!(!passes(64.41, 161, 89) && !passes(100.0, 999_999, 1) && !passes(0.0, 0, 0));
    }
}
