//! Counts of verdicts, and the kill rate that follows from them.

use serde::{Deserialize, Serialize};

use super::Verdict;

/// Why a survivor does not count as missed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Excuse {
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
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict, excuse: Option<Excuse>) {
        self.total += 1;
        *self.count_of(verdict) += 1;
        match excuse.filter(|_| verdict == Verdict::Survived) {
            Some(Excuse::Waived) => self.waived += 1,
            Some(Excuse::Equivalent) => self.equivalent += 1,
            None => {}
        }
    }

    fn count_of(&mut self, verdict: Verdict) -> &mut usize {
        match verdict {
            Verdict::Killed => &mut self.killed,
            Verdict::Timeout => &mut self.timeout,
            Verdict::Survived => &mut self.survived,
            Verdict::Invalid => &mut self.invalid,
            Verdict::Error => &mut self.error,
            Verdict::Pending => &mut self.pending,
        }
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

    /// Caught over caught and missed; `None` when there are neither.
    pub fn kill_rate(&self) -> Option<f64> {
        let judged = self.caught() + self.missed();
        (judged > 0).then(|| self.caught() as f64 / judged as f64)
    }

    /// The kill rate in percent, rounded down so that 100% always means that nothing was missed.
    pub fn percent(&self) -> String {
        match (1000 * self.caught()).checked_div(self.caught() + self.missed()) {
            Some(permille) => format!("{}.{}%", permille / 10, permille % 10),
            None => "n/a".to_owned(),
        }
    }

    /// What the kill rate leaves out, as `3 left out: 2 invalid, 1 waived`.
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

impl FromIterator<(Verdict, Option<Excuse>)> for Tally {
    fn from_iter<I: IntoIterator<Item = (Verdict, Option<Excuse>)>>(verdicts: I) -> Self {
        let mut tally = Self::default();
        verdicts.into_iter().for_each(|(verdict, excuse)| tally.add(verdict, excuse));
        tally
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_leaves_out_what_was_not_judged_or_is_excused() {
        use Verdict::*;
        let verdicts = [
            (Killed, Some(Excuse::Waived)),
            (Timeout, None),
            (Survived, None),
            (Survived, Some(Excuse::Waived)),
            (Survived, Some(Excuse::Equivalent)),
            (Invalid, None),
            (Pending, Some(Excuse::Waived)),
        ];
        let tally: Tally = verdicts.into_iter().collect();
        assert_eq!(tally.percent(), "66.6%");
        assert_eq!(tally.left_out_text(), "4 left out: 1 invalid, 1 pending, 1 waived, 1 equivalent");
        assert_eq!(Tally::default().kill_rate(), None);
    }
}
