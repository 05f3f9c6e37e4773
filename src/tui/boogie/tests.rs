//! The Boogie tab as snapshots, and its state under keys and events.

use std::path::Path;
use std::sync::Arc;

use crossterm::event::{MouseButton, MouseEventKind};
use proptest::prelude::*;
use ratatui::layout::Size;

use super::State;
use crate::boogie::DrawRecipe;
use crate::engine::robustness::{Command, Event, UrgentAction};
use crate::robustness::{BoogieRun, Confirmation, Difference, Minimality, Proof, Study, Witness, example};
use crate::tools::boogie::{BoogieOutcome, ProcedureResult};
use crate::tui::ui::layout::Pane;
use crate::{boogie, robustness};

type Screen = crate::tui::test_screen::Screen<State>;

fn runs(outcome: BoogieOutcome, seconds: f64, count: usize) -> Vec<Arc<BoogieRun>> {
    let proof = |name: &str, outcome, seconds| ProcedureResult {
        procedure: name.to_owned(),
        outcome,
        seconds,
        resources: None,
        time_limit: Some(20),
        resource_limit: None,
        errors: None,
    };
    let proofs = vec![proof("Outbid", outcome, 0.1), proof("Buy", BoogieOutcome::Verified, seconds)];
    let log = "Verifying Outbid ...\nbrittle.bpl(17,1): Error: a postcondition could not be proved\n".to_owned();
    let run = Arc::new(BoogieRun { proofs, alone: true, seconds: 1.0, was_stopped: false, log });
    vec![run; count]
}

impl Screen {
    /// The example, three quarters through a run in which every chain that starts with S1 fails.
    fn midway_in_boogie(size: (u16, u16)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (source, original) = robustness::read_program(&example::unpack(folder.path()).unwrap(), &[]).unwrap();
        let source = Arc::new(crate::mutant::Source::new(example::NAME, source.bytes().to_vec()));
        let recipe = DrawRecipe { count: 12, ..DrawRecipe::default() };
        let study = Study::new(source, boogie::generate(original, &recipe).unwrap().variants);
        let mut screen = Self::of(size, |ui| State::new(ui, None, false, true, 2));
        screen.on_event(Event::Opened {
            file: example::NAME.into(),
            recipe,
            study: Box::new(study.clone()),
            notes: Vec::new(),
        });
        screen.on_event(Event::Started);
        let mut work = |event| screen.on_event(Event::Work(event));
        work(robustness::Event::Ran { id: study.original().variant.id, runs: runs(BoogieOutcome::Verified, 1.0, 8) });
        for (trial, number) in study.mutants().iter().zip(1..10) {
            let (id, fails) = (trial.variant.id, trial.variant.operators()[0] == "S1");
            let to = if fails { BoogieOutcome::Failed } else { BoogieOutcome::Verified };
            work(robustness::Event::Ran { id, runs: runs(to, 1.5 * f64::from(number), 2) });
            if fails {
                let difference = Difference {
                    proof: Proof { procedure: "Outbid".to_owned(), assertion: None },
                    from: BoogieOutcome::Verified,
                    to,
                    confirmation: Confirmation::Confirmed,
                };
                let (variant, command) = (Arc::clone(&trial.variant), "boogie brittle.bpl".to_owned());
                work(robustness::Event::Witnessed {
                    id,
                    witness: Witness { difference, variant, minimality: Minimality::NotShrunk, command },
                });
            }
            work(robustness::Event::Settled(id));
        }
        screen.refresh();
        screen
    }
}

#[test]
fn the_whole_tab() {
    insta::assert_snapshot!("small", Screen::midway_in_boogie((80, 24)).text());
    insta::assert_snapshot!("large", Screen::midway_in_boogie((200, 60)).text());
    insta::assert_snapshot!("help", Screen::midway_in_boogie((150, 44)).press("?").text());
}

#[test]
fn the_source_is_highlighted() {
    let mut screen = Screen::midway_in_boogie((200, 60));
    let theme = screen.state.ui.theme.clone();
    assert!(screen.styled(|cell| Some(cell.fg) == theme.keyword.fg).contains("procedurereturnsrequiresensures"));
    assert!(screen.styled(|cell| Some(cell.fg) == theme.comment.fg).contains("// Prices rise."));
}

#[test]
fn an_operator_that_takes_two_things_asks_for_the_second() {
    let mut screen = Screen::midway_in_boogie((120, 36));
    assert!(screen.press("g:7\na\n").text().contains("10  axiom (forall day: int"));
    let Some(Command::Urgent { action: UrgentAction::Apply(step), .. }) = screen.press("j\n").commands.pop() else {
        panic!()
    };
    assert_eq!(step.describe(&screen.state.study.as_ref().unwrap().source), "S1 swap two declarations, lines 7 and 10");
    assert!(screen.press(":2\na").text().contains("no operator applies at line 2"));
}

#[test]
fn the_weights_are_checked_and_then_used() {
    let mut screen = Screen::midway_in_boogie((120, 36));
    assert!(screen.press("w S2=1\n").text().contains("S2 is the paper's name; use μgie's, S5"));
    let Some(Command::Open { file, recipe, .. }) = screen.press("w S1=4\n").commands.pop() else { panic!() };
    assert_eq!((file.as_deref(), &recipe.weights[..2]), (Some(Path::new(example::NAME)), &[5, 1][..]));
}

#[test]
fn a_worker_s_output_shows_as_it_comes() {
    let mut screen = Screen::midway_in_boogie((120, 36));
    let id = screen.press("/pending\n").state.selected().unwrap().variant.id;
    screen.on_event(Event::Work(robustness::Event::Worker { worker: 1, programs: vec![id] }));
    screen.on_event(Event::Work(robustness::Event::Output { worker: 1, lines: "Inlining...\n".to_owned() }));
    let pane = screen.pane(Pane::Logs);
    assert!(pane.contains("» running") && pane.contains("Inlining..."), "{pane}");
}

#[test]
fn an_error_in_the_log_leads_to_its_line() {
    let mut screen = Screen::midway_in_boogie((120, 36));
    assert_eq!(screen.press("\t\t\n").state.ui.source.line(), 17);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_keys_are_safe_at_any_size(size in (0..90u16, 0..26u16), keys in "[aAjjkgGnNxbwyYz#/:?19\t\n\n\x1b]{30}", place in (0..90u16, 0..26u16)) {
        let mut screen = Screen::midway_in_boogie((80, 24));
        screen.state.ui.size = Size { width: size.0, height: size.1 };
        for key in keys.chars() {
            screen.press(&key.to_string()).mouse(MouseEventKind::Down(MouseButton::Left), place.0, place.1);
            prop_assert!(!screen.buffer().content.iter().any(|cell| cell.symbol().contains(char::is_control)));
        }
    }
}
