//! JUnit has a case for each procedure, which fails if it is brittle. SARIF has a result for each brittle proof.

use std::io::{self, Write};

use serde_json::json;

use super::{json, wording};
use crate::report::current_folder;
use crate::report::facts::fact;
use crate::report::for_tools::junit::{self, Case, Problem, Suite};
use crate::report::for_tools::sarif::{Log, Rule};
use crate::robustness::{ProcedureFigures, SkipCause, StudiedProgram, Survey};

pub fn write_junit(survey: &Survey, out: &mut impl Write) -> io::Result<()> {
    let whole = |problem, text: String| Case {
        name: "the whole program".to_owned(),
        line: None,
        seconds: 0.0,
        problem: Some((problem, text.lines().next().unwrap_or_default().to_owned(), text)),
    };
    let studied = survey.programs.iter().map(|program @ StudiedProgram { study, figures }| {
        let gaps = study.is_incomplete().then(|| whole(Problem::Error, wording::gaps(study).join("\n")));
        Suite {
            name: study.source.path().to_owned(),
            properties: vec![fact("Result", wording::summary(study, figures))],
            cases: figures.procedures.iter().map(|procedure| case(program, procedure)).chain(gaps).collect(),
        }
    });
    let skipped = survey.skipped.iter().map(|program| {
        let problem = if program.cause == SkipCause::NothingToVerify { Problem::Skipped } else { Problem::Error };
        Suite {
            name: program.file.clone(),
            properties: Vec::new(),
            cases: vec![whole(problem, program.reason.clone())],
        }
    });
    junit::write_suites(wording::measured(survey), studied.chain(skipped), out)
}

fn case(StudiedProgram { study, figures }: &StudiedProgram, procedure: &ProcedureFigures) -> Case {
    let brittle: Vec<_> = figures.brittle.iter().filter(|brittle| brittle.proof.procedure == procedure.name).collect();
    let texts = brittle.iter().map(|brittle| format!("{}\n{}", brittle.proof, wording::remarks_text(study, brittle)));
    let problem = brittle.first().map(|first| {
        (
            Problem::Failure,
            format!("brittle at {}", wording::location(study, first)),
            Vec::from_iter(texts).join("\n\n"),
        )
    });
    let (name, seconds) = (procedure.name.clone(), procedure.seconds.map_or(0.0, |seconds| seconds.median));
    Case { name, line: brittle.first().and_then(|first| first.line(study)), seconds, problem }
}

pub fn write_sarif(survey: &Survey, out: &mut impl Write) -> io::Result<()> {
    let mut log = Log::new(current_folder());
    for program @ StudiedProgram { study, figures } in &survey.programs {
        for (brittle, id) in figures.brittle.iter().zip(wording::ids(program)) {
            let rule = Rule {
                id: "brittle_proof",
                summary: "A proof depends on how the program is worded".to_owned(),
                description: "A change that keeps the program's meaning changes whether Boogie can prove this.",
                help: "Add a trigger, or an assertion that names the missing step. `bitmoth boogie FILE --verify` shows the change.",
            };
            let text = format!("The proof is brittle: {}\n{}", brittle.proof, wording::remarks_text(study, brittle));
            log.add_result(rule, id, text, (&study.source, brittle.span), json::brittle(study, brittle));
        }
        wording::gaps(study).into_iter().for_each(|gap| log.add_error(gap, Some((&study.source, None))));
    }
    let failed = survey.skipped.iter().filter(|program| program.cause != SkipCause::NothingToVerify);
    failed.for_each(|program| log.add_error(program.to_string(), None));
    log.write(json!({"summary": json::summary(survey), "boogie": json::boogie(survey)}), out)
}
