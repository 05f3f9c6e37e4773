//! Reports on the robustness of a Boogie program.

mod json;
mod text;

use std::io::{self, Write};

use crate::robustness::{Figures, Study};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum StudyFormat {
    #[default]
    Text,
    Json,
}

impl StudyFormat {
    pub fn write(self, study: &Study, seed: u64, out: &mut impl Write) -> io::Result<()> {
        let figures = Figures::of(study);
        match self {
            Self::Text => text::write(study, &figures, out),
            Self::Json => json::write(study, &figures, seed, out),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::boogie::Variant;
    use crate::mutant::Source;
    use crate::robustness::Event;

    #[test]
    fn the_procedures_after_a_stopped_prover_are_named() {
        let source = Source::new("p.bpl", b"procedure Hard() {} procedure Later() {}".to_vec());
        let original = Variant::original(&source).unwrap();
        let (id, mut study) = (original.id, Study::new(Arc::new(source), vec![original]));
        let proof = json!({"procedure": "Hard", "outcome": "out_of_time", "seconds": 55.0});
        let run = json!({"proofs": [proof], "alone": true, "seconds": 55.0, "was_stopped": true, "log": ""});
        study.apply(&Event::Ran { id, runs: vec![serde_json::from_value(run).unwrap()] });
        assert_eq!(study.left_out(), ["Later"]);
        for format in [StudyFormat::Text, StudyFormat::Json] {
            let mut out = Vec::new();
            format.write(&study, 1, &mut out).unwrap();
            assert!(String::from_utf8(out).unwrap().contains("Later"));
        }
    }
}
