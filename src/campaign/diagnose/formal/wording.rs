//! Puts into words what the comparison inside a formal task has found.

use crate::campaign::baseline::TestBench;
use crate::mutant::{Concern, Diagnosis, DiagnosisKind, Doubt, Mutant, Wave, Waves, shown_against};
use crate::prover::bench::{Bench, BenchDifference, BenchFinding};
use crate::tools::profiles::sby::Mode;
use crate::tools::text;

/// Returns the output that differs, and words such as "`full` is 1 instead of 0 in step 4".
fn what_and_when(BenchDifference { step, waves }: &BenchDifference) -> (&str, String) {
    let Wave { name, original, mutant } = &waves.signals[0];
    let (original, mutated) = (&original[waves.mark], &mutant[waves.mark]);
    (
        name,
        format!(
            "`{name}` is {} instead of {} in step {step}",
            shown_against(mutated, original),
            shown_against(original, mutated)
        ),
    )
}

/// Returns the assumption at a `line` of the file that the task knows by this `path`: its place, and that with its code.
fn assumption(bench: &Bench, (path, line): &(String, u32)) -> (String, String) {
    let Some(source) = bench.file(path).map(|file| &file.source) else { return (path.clone(), path.clone()) };
    let place = format!("{}:{line}", source.path());
    let all = source.decode(source.bytes());
    // Yosys may give the line on which the blank space before a statement starts.
    let code =
        all.lines().skip(line.saturating_sub(1) as usize).take(3).find_map(|line| Some(&line[line.find("assume")?..]));
    let code = code.map(|code| format!(" (`{}`)", text::excerpt(code.split(';').next().unwrap_or(code).trim())));
    (place.clone(), place + &code.unwrap_or_default())
}

/// How far some tasks with one model have checked their assertions on a mutant.
pub struct Checked<'c> {
    /// This task has checked to the greatest depth. There is none if some task has checked for all time, or none has
    /// an assertion to check.
    deepest: Option<(u32, &'c str)>,
    /// This task has given up at a depth that is not known.
    unfinished: Option<&'c str>,
}

impl<'c> Checked<'c> {
    /// The tests at some positions have ended with these `doubts`.
    pub fn by(tasks: &[&'c TestBench], doubts: &[(usize, Doubt)]) -> Self {
        let mut checked = Self { deepest: None, unfinished: None };
        for TestBench { position, bench, .. } in tasks.iter().filter(|task| task.passes) {
            match (bench.settings.mode, doubts.iter().find(|(at, _)| at == position).map(|(_, doubt)| doubt)) {
                (Mode::Cover | Mode::Preparation, _) => {}
                (Mode::Unbounded, None) => return Self { deepest: None, unfinished: None },
                (_, None | Some(Doubt::Unproved(Some(_)))) => {
                    checked.deepest = checked.deepest.max(Some((bench.settings.depth, &bench.task)))
                }
                (_, Some(_)) => checked.unfinished = Some(&bench.task),
            }
        }
        checked
    }
}

/// Diagnoses a `mutant` by this `finding` in the model of a task.
pub fn diagnosis(
    bench: &Bench,
    checked: Checked<'_>,
    mutant: &Mutant,
    finding: BenchFinding,
) -> (Diagnosis, Option<Waves>) {
    let task = &bench.task;
    let (diagnosis, waves) = match finding {
        BenchFinding::Differs(difference) => {
            let ((output, seen), needed) = (what_and_when(&difference), difference.step + 1);
            let is_checked = checked.deepest.is_some_and(|(depth, _)| needed <= depth as usize);
            let beyond = (checked.unfinished.filter(|_| !is_checked), checked.deepest.filter(|_| !is_checked));
            let diagnosis = match beyond {
                (Some(slow), _) => Diagnosis::new(
                    DiagnosisKind::Unknown,
                    format!("`{slow}` gives up before it has an answer"),
                    format!("Output {seen}, but `{slow}` gives up before it shows whether a property notices."),
                )
                .advising("raise `timeout`, or try another engine"),
                (None, None) => Diagnosis::new(
                    DiagnosisKind::NotDetected,
                    format!("no property checks `{output}` when it differs"),
                    format!("Output {seen} of `{task}`, and no property notices."),
                )
                .advising("add an assertion"),
                (None, Some((depth, task))) => Diagnosis::new(
                    DiagnosisKind::NotPropagated,
                    format!("outputs differ only beyond the depth of `{task}`, which is {depth}"),
                    format!("No output differs within the depth of `{task}`, which is {depth}. It takes depth {needed}: output {seen}."),
                )
                .advising("raise `depth`, or prove the assertions"),
            };
            (diagnosis, Some(difference.waves))
        }
        BenchFinding::Forbidden(places, difference) => {
            let (places, with_code): (Vec<_>, Vec<_>) = places.iter().map(|place| assumption(bench, place)).unzip();
            let (noun, verb, them) =
                if places.len() == 1 { ("assumption", "forbids", "it") } else { ("assumptions", "forbid", "them") };
            let cause = format!("the {noun} at {} {verb} what shows it", places.join(" and "));
            let explanation = format!(
                "Outputs differ only in runs that the {noun} at {} {verb}. Without {them}, {}.",
                with_code.join(" and "),
                what_and_when(&difference).1
            );
            let diagnosis = Diagnosis::new(DiagnosisKind::NotActivated, cause, explanation);
            (diagnosis.advising("loosen it, or waive these if the design can never meet that"), Some(difference.waves))
        }
        BenchFinding::OnlyAtStart => {
            let explanation =
                format!("Outputs differ only in step 0 of `{task}`, in which registers may hold anything.");
            let diagnosis =
                Diagnosis::new(DiagnosisKind::NotPropagated, "outputs differ only before any clock edge", explanation);
            (diagnosis.advising("waive it, unless the values at power-up count").concerning(Concern::Corner), None)
        }
        BenchFinding::Same => (unseen(task, mutant), None),
        BenchFinding::Undecided(cause) => (Diagnosis::unknown(cause), None),
    };
    (diagnosis.with_nothing_to_prove(), waves)
}

/// Diagnoses a `mutant` that makes no output differ in the model of a `task`.
fn unseen(task: &str, mutant: &Mutant) -> Diagnosis {
    let same = format!("No output differs in the model of `{task}`, even without its assumptions");
    let (cause, reason, advice) = match &*mutant.kind {
        "clock_edge" => {
            ("the model takes every clock edge for one step", true, "set `multiclock on`, or leave it to a simulation")
        }
        _ if mutant.is_race() => ("the model has no races", true, "leave it to lint, and waive it"),
        _ => (
            "no output differs as the formal tasks build and drive the design",
            false,
            "test another configuration, or waive it",
        ),
    };
    let explanation = if reason { format!("{same}: {cause}.") } else { format!("{same}.") };
    Diagnosis::new(DiagnosisKind::NotPropagated, cause, explanation).advising(advice).concerning(Concern::Corner)
}
