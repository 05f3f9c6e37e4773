//! Reports on the robustness of a Boogie program.

mod json;
mod text;

use std::io::{self, Write};

use crate::robustness::{Figures, Study};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Format {
    pub fn write(self, study: &Study, seed: u64, out: &mut impl Write) -> io::Result<()> {
        let figures = Figures::of(study);
        match self {
            Self::Text => text::write(study, &figures, out),
            Self::Json => json::write(study, &figures, seed, out),
        }
    }
}
