//! Numbers the sets of operators, so that a project keeps its mutants, and its kill rate, when bitmoth changes them.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OperatorSet(u8);

impl OperatorSet {
    /// What was stored without a number was made by this set.
    pub const FIRST: Self = Self(1);
    /// This set leaves out the `blocking` mutants that only race with a clock edge, and the logic that only
    /// properties read.
    pub const SECOND: Self = Self(2);
    /// This set adds six types of the bugs that people make, and mutants in the arguments of macros.
    pub const THIRD: Self = Self(3);
    pub const LATEST: Self = Self::THIRD;
    pub const ALL: RangeInclusive<Self> = Self::FIRST..=Self::LATEST;
}

impl std::fmt::Display for OperatorSet {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl std::str::FromStr for OperatorSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let set = if text == "latest" { Some(Self::LATEST) } else { text.parse().ok().map(Self) };
        let known = || format!("the sets are {} to {}, and `latest`", Self::FIRST, Self::LATEST);
        set.filter(|set| Self::ALL.contains(set)).ok_or_else(known)
    }
}
