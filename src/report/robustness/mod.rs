//! Reports on the robustness of Boogie programs. The formats for CI fill the same writers as a campaign's.

mod for_ci;
mod html;
mod json;
mod markdown;
mod text;
pub mod wording;

use std::io::{self, Write};

use super::Format;
use crate::robustness::Survey;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum BoogieFormat {
    #[default]
    Text,
    Json,
    Html,
    Markdown,
    Junit,
    Sarif,
}

impl BoogieFormat {
    pub fn write(self, survey: &Survey, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Text => text::write(survey, out),
            Self::Json => json::write(survey, out),
            Self::Html => html::write(survey, out),
            Self::Markdown => markdown::write(survey, out),
            Self::Junit => for_ci::write_junit(survey, out),
            Self::Sarif => for_ci::write_sarif(survey, out),
        }
    }

    /// Returns the campaign's format of the same name, in which faults are reported.
    pub fn for_faults(self) -> Format {
        [Format::Text, Format::Json, Format::Html, Format::Markdown, Format::Junit, Format::Sarif][self as usize]
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use clap::ValueEnum;
    use serde_json::json;

    use super::*;
    use crate::boogie::Variant;
    use crate::mutant::Source;
    use crate::robustness::{Event, Figures, StudiedProgram, Study};

    #[test]
    fn the_procedures_after_a_stopped_prover_are_named() {
        let source = Source::new("p.bpl", b"procedure Hard() {} procedure Later() {}".to_vec());
        let original = Variant::original(&source).unwrap();
        let (id, mut study) = (original.id, Study::new(Arc::new(source), vec![original]));
        let proof = json!({"procedure": "Hard", "outcome": "out_of_time", "seconds": 55.0});
        let run = json!({"proofs": [proof], "alone": true, "seconds": 55.0, "was_stopped": true, "log": ""});
        study.apply(&Event::Ran { id, runs: vec![serde_json::from_value(run).unwrap()] });
        assert_eq!(study.left_out(), ["Later"]);
        let survey =
            Survey { programs: vec![StudiedProgram { figures: Figures::of(&study), study }], ..Survey::default() };
        for format in BoogieFormat::value_variants() {
            let mut out = Vec::new();
            format.write(&survey, &mut out).unwrap();
            assert!(String::from_utf8(out).unwrap().contains("Later"), "{format:?}");
        }
    }
}
