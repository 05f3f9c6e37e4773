//! Counts verdicts, and computes the kill rate from them.

use serde::{Deserialize, Serialize};

use super::verdict::Verdict;

/// Says why a survivor does not count as missed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exemption {
    Waived,
    Equivalent,
}

/// The six verdicts add up to `total`; `waived` and `equivalent` count survivors, none of them twice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub total: usize,
    pub killed: usize,
    pub timeout: usize,
    pub survived: usize,
    pub invalid: usize,
    pub error: usize,
    pub pending: usize,
    pub waived: usize,
    #[serde(default)]
    pub equivalent: usize,
    /// A formal test has had no answer for this many of the missed survivors.
    #[serde(default)]
    pub inconclusive: usize,
}

/// Holds the bounds of a rate, each from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Returns Wilson's 95% interval for a `rate` that was seen in this many independent `trials`.
    pub fn wilson(rate: f64, trials: f64) -> Self {
        const Z: f64 = 1.959_964;
        let weight = Z * Z / trials;
        let margin = (weight * (rate * (1.0 - rate) + weight / 4.0)).sqrt();
        let bound = |margin: f64| ((rate + weight / 2.0 + margin) / (1.0 + weight)).clamp(0.0, 1.0);
        Self { low: bound(-margin).min(rate), high: bound(margin).max(rate) }
    }
}

/// Shows the bounds in percent, rounded outwards.
impl std::fmt::Display for Interval {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:.1}% to {:.1}%", (1000.0 * self.low).floor() / 10.0, (1000.0 * self.high).ceil() / 10.0)
    }
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict, exemption: Option<Exemption>) {
        self.total += 1;
        match verdict {
            Verdict::Killed => self.killed += 1,
            Verdict::Timeout => self.timeout += 1,
            Verdict::Survived => self.survived += 1,
            Verdict::Invalid => self.invalid += 1,
            Verdict::Error => self.error += 1,
            Verdict::Pending => self.pending += 1,
        }
        match exemption.filter(|_| verdict == Verdict::Survived) {
            Some(Exemption::Waived) => self.waived += 1,
            Some(Exemption::Equivalent) => self.equivalent += 1,
            None => {}
        }
    }

    /// Returns words such as `5 missed, 2 of them inconclusive`.
    pub fn missed_text(&self) -> String {
        let apart = (self.inconclusive > 0).then(|| format!(", {} of them inconclusive", self.inconclusive));
        format!("{} missed{}", self.missed(), apart.unwrap_or_default())
    }

    pub fn caught(&self) -> usize {
        self.killed + self.timeout
    }

    pub fn missed(&self) -> usize {
        self.survived - self.waived - self.equivalent
    }

    pub fn left_out(&self) -> usize {
        self.total - self.caught() - self.missed()
    }

    /// Returns `caught / (caught + missed)`, or `None` if no mutant is either.
    pub fn kill_rate(&self) -> Option<f64> {
        let judged = self.caught() + self.missed();
        (judged > 0).then(|| self.caught() as f64 / judged as f64)
    }

    /// Returns the kill rate in percent, rounded down so that 100% always means that nothing was missed.
    pub fn percent(&self) -> String {
        match (1000 * self.caught()).checked_div(self.caught() + self.missed()) {
            Some(permille) => format!("{}.{}%", permille / 10, permille % 10),
            None => "n/a".to_owned(),
        }
    }

    /// Returns Wilson's 95% interval for the kill rate of the population, if the mutants are a uniform sample of it.
    pub fn interval(&self) -> Option<Interval> {
        Some(Interval::wilson(self.kill_rate()?, (self.caught() + self.missed()) as f64))
    }

    /// Describes what the kill rate leaves out, as in `3 left out: 2 invalid, 1 waived`.
    pub fn left_out_text(&self) -> String {
        let parts = [
            (self.invalid, "invalid"),
            (self.error, "error"),
            (self.pending, "pending"),
            (self.waived, "waived"),
            (self.equivalent, "equivalent"),
        ];
        let parts: Vec<_> =
            parts.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}")).collect();
        if parts.is_empty() {
            "0 left out".to_owned()
        } else {
            format!("{} left out: {}", self.left_out(), parts.join(", "))
        }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { total, killed, timeout, survived, invalid, error, pending, .. } = self;
        let plural = if *total == 1 { "" } else { "s" };
        write!(
            out,
            "{total} mutant{plural}: {killed} killed, {timeout} timeout, {survived} survived, {invalid} invalid, {error} error, {pending} pending"
        )
    }
}

impl FromIterator<(Verdict, Option<Exemption>)> for Tally {
    fn from_iter<I: IntoIterator<Item = (Verdict, Option<Exemption>)>>(verdicts: I) -> Self {
        let mut tally = Self::default();
        verdicts.into_iter().for_each(|(verdict, exemption)| tally.add(verdict, exemption));
        tally
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        let interval = |killed, survived| Tally { killed, survived, ..Tally::default() }.interval();
        assert_eq!(interval(81, 182).unwrap().to_string(), "25.5% to 36.7%");
        assert_eq!(interval(0, 20).unwrap().to_string(), "0.0% to 16.2%");
        assert_eq!(interval(20, 0).unwrap().to_string(), "83.8% to 100.0%");
        assert_eq!(interval(0, 0), None);
    }

    #[test]
    fn the_rate_leaves_out_what_was_not_judged_or_is_excused() {
        use Verdict::*;
        let verdicts = [
            (Killed, Some(Exemption::Waived)),
            (Timeout, None),
            (Survived, None),
            (Survived, Some(Exemption::Waived)),
            (Survived, Some(Exemption::Equivalent)),
            (Invalid, None),
            (Pending, Some(Exemption::Waived)),
        ];
        let tally: Tally = verdicts.into_iter().collect();
        assert_eq!(tally.percent(), "66.6%");
        assert_eq!(tally.left_out_text(), "4 left out: 1 invalid, 1 pending, 1 waived, 1 equivalent");
        assert_eq!(Tally::default().kill_rate(), None);
    }
}
