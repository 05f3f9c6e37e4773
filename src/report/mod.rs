//! Reports from stored results. A format is one file, and one arm of [`Format::write`].

mod json;
pub mod robustness;
pub mod text;
pub mod wave;

use std::io::{self, Write};

use crate::campaign::Standing;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Format {
    pub fn write(self, standing: &Standing, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Text => text::write(standing, out),
            Self::Json => json::write(standing, out),
        }
    }
}
