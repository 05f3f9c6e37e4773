//! The sign and the style with which a list shows a mutant's verdict.

use ratatui::style::Style;

use crate::campaign::MutantStatus;
use crate::mutant::{Exemption, Verdict};
use crate::tui::theme::Theme;

/// A verdict as it is shown, in the order of the list. Each mark has its own sign, so none depends on colour.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Survived,
    Error,
    Waived,
    Equivalent,
    Pending,
    Timeout,
    Killed,
    Invalid,
}

impl Mark {
    pub const ALL: [Self; 8] = [
        Self::Survived,
        Self::Error,
        Self::Waived,
        Self::Equivalent,
        Self::Pending,
        Self::Timeout,
        Self::Killed,
        Self::Invalid,
    ];

    /// A stale verdict keeps its mark, so that a save does not shuffle the list.
    pub fn of(entry: &MutantStatus) -> Self {
        match entry.last_verdict() {
            Verdict::Survived => match entry.exemption() {
                Some(Exemption::Waived) => Self::Waived,
                Some(Exemption::Equivalent) => Self::Equivalent,
                None => Self::Survived,
            },
            Verdict::Error => Self::Error,
            Verdict::Pending => Self::Pending,
            Verdict::Timeout => Self::Timeout,
            Verdict::Killed => Self::Killed,
            Verdict::Invalid => Self::Invalid,
        }
    }

    pub fn exemption(self) -> Option<Exemption> {
        match self {
            Self::Waived => Some(Exemption::Waived),
            Self::Equivalent => Some(Exemption::Equivalent),
            _ => None,
        }
    }

    pub fn sign(self) -> &'static str {
        ["✗", "!", "~", "≡", "·", "∞", "✓", "ø"][self as usize]
    }

    pub fn word(self) -> &'static str {
        ["survived", "error", "waived", "equivalent", "pending", "timeout", "killed", "invalid"][self as usize]
    }

    pub fn style(self, theme: &Theme) -> Style {
        match self {
            Self::Survived => theme.missed,
            Self::Error => theme.warning,
            Self::Timeout | Self::Killed => theme.caught,
            Self::Waived | Self::Equivalent | Self::Pending | Self::Invalid => theme.faint,
        }
    }
}
