//! The panes as snapshots, and the state under keys and events.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{MouseButton, MouseEventKind};
use proptest::prelude::*;
use ratatui::layout::Size;
use ratatui::style::{Color, Modifier};

use super::State;
use super::table::Mark;
use crate::campaign::review::inspect::Inspection;
use crate::campaign::{self, Activity, Phase, Project, Selection, Status};
use crate::engine::{Command, Event, Loaded};
use crate::mutant::{FullJudgement, InputsId, MutantId, Outcome, StepOutcome, Strategy as How, Tally, Verdict};
use crate::store::PastRun;
use crate::store::logs::{LogOwner, Logs};
use crate::tools::Inspector;
use crate::tui::colour_depth::ColourDepth;
use crate::tui::theme::Themes;
use crate::tui::ui::layout::Pane;

const SIZES: [(u16, u16); 2] = [(80, 24), (200, 60)];

/// The demo's mutants, all pending.
fn demo() -> Loaded {
    static DEMO: std::sync::LazyLock<Loaded> = std::sync::LazyLock::new(|| {
        let folder = tempfile::tempdir().unwrap();
        campaign::prep::demo::unpack(folder.path()).unwrap();
        let project = Project::open(folder.path()).unwrap();
        campaign::mutate(&project, &Selection::default()).unwrap();
        let mut status = Status::read(&project).unwrap();
        status.past_runs = [60, 72, 70, 85]
            .map(|killed| PastRun {
                finished: 0,
                tally: Tally { total: 100, killed, survived: 100 - killed, ..Tally::default() },
            })
            .to_vec();
        Loaded {
            testbenches: vec![folder.path().join("tb/uart_tb.sv")],
            project: Arc::new(project),
            status: Arc::new(status),
            workers: 2,
        }
    });
    DEMO.clone()
}

type Screen = crate::tui::test_screen::Screen<State>;

impl Screen {
    fn new(size: (u16, u16)) -> Self {
        let mut screen = Self::of(size, |ui| State::new(ui, false));
        screen.on_event(Event::Loaded(demo()));
        screen
    }

    /// Three quarters through a run, in which the verdicts follow from the ids.
    fn midway(size: (u16, u16)) -> Self {
        let mut screen = Self::new(size);
        screen.on_event(Event::Started);
        screen.follow(campaign::Event::Phase(Phase::Judging));
        let ids = screen.ids();
        for (number, &id) in ids.iter().enumerate().filter(|(number, _)| number % 4 != 3) {
            let verdict = [(13, Verdict::Survived), (29, Verdict::Timeout), (71, Verdict::Invalid)]
                .into_iter()
                .find(|(step, _)| number % step == 5);
            screen.now += Duration::from_millis(20);
            screen.judge(id, verdict.map_or(Verdict::Killed, |(_, verdict)| verdict));
        }
        screen.follow(campaign::Event::Remaining(ids.len() / 4));
        screen.follow(campaign::Event::Worker { worker: 0, activity: Some(Activity::Mutant(ids[3])) });
        screen.refresh();
        screen
    }

    fn ids(&self) -> Vec<MutantId> {
        self.state.table.status.entries.iter().map(|entry| entry.mutant.id).collect()
    }

    fn selected(&self) -> MutantId {
        self.state.list.selected().unwrap()
    }

    fn follow(&mut self, event: campaign::Event) {
        self.on_event(Event::Campaign(event));
    }

    fn judge(&mut self, id: MutantId, verdict: Verdict) {
        let reason = if verdict == Verdict::Survived { "every test passed" } else { "the test failed" }.to_owned();
        let outcomes = vec![StepOutcome::of_whole_mutant(Outcome::VerdictOnly { verdict, reason }, InputsId(1))];
        let judgement = FullJudgement::new(outcomes, Default::default(), How::Rebuild, 1, 20).summary;
        self.follow(campaign::Event::Judged { id, judgement });
    }

    fn store_log(&mut self, subject: LogOwner, console: &[u8]) {
        self.refresh();
        self.on_event(Event::Logs {
            subject,
            logs: Some(Arc::new(Logs { console: console.to_vec(), files: Vec::new() })),
        });
    }
}

#[test]
fn each_pane_at_two_sizes() {
    for size in SIZES {
        let mut screen = Screen::midway(size);
        screen.press("n");
        screen.store_log(
            LogOwner::Mutant(screen.selected()),
            b"$ vvp -N bitmoth.vvp\ntransmit,\tparity off\n\x1b[32mPASS\x1b[0m: 1043 checks\n",
        );
        for pane in Pane::ALL {
            insta::assert_snapshot!(format!("{pane:?}_{}x{}", size.0, size.1).to_lowercase(), screen.pane(pane));
        }
        insta::assert_snapshot!(format!("help_{}x{}", size.0, size.1), screen.press("?").text());
    }
}

#[test]
fn the_selection_stays_put_while_results_stream_in() {
    let mut screen = Screen::new(SIZES[0]);
    screen.press("jjjjjj");
    let (chosen, row) = (screen.selected(), screen.state.list.scroll.cursor - screen.state.list.scroll.top);
    for id in screen.ids().into_iter().skip(20).take(30) {
        screen.judge(id, Verdict::Survived);
        screen.refresh();
        assert_eq!((screen.selected(), screen.state.list.scroll.cursor - screen.state.list.scroll.top), (chosen, row));
    }
}

#[test]
fn a_survivor_that_dies_under_a_filter_stays_and_has_a_next_one() {
    let mut screen = Screen::midway(SIZES[0]);
    let order = [screen.press("vn").selected(), screen.press("n").selected()];
    assert_eq!(screen.press("N").selected(), order[0]);
    screen.judge(order[0], Verdict::Killed);
    assert!(screen.pane(Pane::Logs).contains("✓ killed"));
    assert_eq!(screen.press("n").selected(), order[1]);
}

#[test]
fn the_filter_takes_verdicts_types_files_and_text() {
    let mut screen = Screen::midway(SIZES[1]);
    let timeouts = screen.state.table.tally.timeout;
    let mut shown = |filter: &str| {
        screen.press(&format!("\x1b/{filter}\n"));
        let positions = screen.state.list.rows.iter().filter_map(|row| {
            if let super::list::ListRow::Mutant(position) = row { Some(*position as usize) } else { None }
        });
        positions.map(|position| screen.state.table.status.entries[position].clone()).collect::<Vec<_>>()
    };
    let resets = shown("type:reset file:fifo");
    assert!(
        resets.len() == 6
            && resets.iter().all(|entry| entry.mutant.kind == "reset" && entry.mutant.source.path() == "rtl/fifo.sv")
    );
    assert!(shown("verdict:timeout").iter().map(|entry| entry.verdict()).eq(vec![Verdict::Timeout; timeouts]));
    let is_of_first_set = |kind: &str| crate::verilog::first_set_with(kind) == crate::mutant::OperatorSet::FIRST;
    let busy = shown("tx_busy");
    let lines = busy.iter().filter(|entry| is_of_first_set(&entry.mutant.kind)).map(|entry| entry.mutant.line());
    assert!(shown("TX_BUSY").is_empty() && lines.eq([Some(54); 8]));
}

#[test]
fn the_diff_marks_only_the_changed_tokens_and_the_source_is_highlighted() {
    let mut screen = Screen::midway(SIZES[1]);
    screen.press("/type:arithmetic tail\n");
    let theme = screen.state.ui.theme.clone();
    assert_eq!(screen.styled(|cell| Some(cell.bg) == theme.removed_word.bg), "+");
    assert_eq!(screen.styled(|cell| Some(cell.bg) == theme.added_word.bg), "-");
    assert!(screen.styled(|cell| Some(cell.fg) == theme.keyword.fg).contains("always_ff"));
}

#[test]
fn search_and_go_to_line_lead_to_a_line_s_mutants() {
    let mut screen = Screen::midway(SIZES[0]);
    assert_eq!(screen.press("\t/head\n").state.ui.source.line(), 24);
    assert_eq!((screen.press("f").state.ui.source.line(), screen.press("F").state.ui.source.line()), (32, 24));
    let (first, second) = (screen.press(":27\n\n").selected(), screen.press("\n").selected());
    assert!(
        first != second
            && [first, second].iter().all(|&id| screen.state.table.entry(id).unwrap().mutant.line() == Some(27))
    );
}

#[test]
fn a_log_leads_to_its_first_error_and_on_to_the_source() {
    let mut screen = Screen::midway(SIZES[0]);
    screen.store_log(
        LogOwner::Mutant(screen.selected()),
        format!("errors: 0\nERROR: tb/uart_tb.sv:26: bad\n{}", "more\n".repeat(99)).as_bytes(),
    );
    assert!(!screen.pane(Pane::Logs).contains("ERROR") && screen.press("x").pane(Pane::Logs).contains("▌ERROR"));
    assert!(
        matches!(screen.press("\n").commands.last(), Some(Command::ReadSource { name, line: 26 }) if name == "tb/uart_tb.sv")
    );
}

#[test]
fn a_log_opens_above_its_xml() {
    let mut screen = Screen::midway(SIZES[0]);
    let console = format!("{}** TESTS=2 PASS=2 **\n", "before\n".repeat(99)).into_bytes();
    let logs = Logs { console, files: vec![("results.xml".into(), "<testcase/>\n".repeat(99).into_bytes())] };
    screen.on_event(Event::Logs { subject: LogOwner::Mutant(screen.selected()), logs: Some(Arc::new(logs)) });
    assert!(
        screen.pane(Pane::Logs).contains("TESTS=2") && screen.press("\t\tG").pane(Pane::Logs).contains("<testcase")
    );
}

#[test]
fn the_key_bar_leads_to_why_and_back() {
    let mut screen = Screen::midway((150, 40));
    assert!(screen.text().contains("W why") && screen.text().contains("D explain now"));
    assert!(screen.press("W").text().contains("W log"));
}

#[test]
fn what_is_typed_is_kept_until_the_engine_has_taken_it() {
    let mut screen = Screen::midway(SIZES[1]);
    screen.press("i typed\n");
    screen.on_event(Event::Refused(Arc::new(anyhow::anyhow!("no"))));
    assert!(screen.press("i").text().contains(" typed"));
    let id = screen.press("\n").selected();
    screen.on_event(Event::Added(id));
    assert!(!screen.press("i").text().contains(" typed"));
}

#[test]
fn a_log_is_compared_with_the_baseline_s() {
    let mut screen = Screen::midway(SIZES[1]);
    screen.store_log(LogOwner::Baseline, b"same\nPASS\n");
    screen.store_log(LogOwner::Mutant(screen.selected()), b"same\nFAIL\n");
    let pane = screen.press("d").pane(Pane::Logs);
    assert!(pane.contains("-PASS") && pane.contains("+FAIL"), "{pane}");
}

#[test]
fn lint_streams_and_then_says_what_is_new() {
    let mut screen = Screen::midway(SIZES[0]);
    let (inspector, id) = (Inspector::Lint, screen.press("L").selected());
    screen.follow(campaign::Event::Output {
        activity: Activity::Inspection(inspector, id),
        bytes: b"\x1b[35mso far".to_vec(),
    });
    assert_eq!(screen.styled(|cell| cell.fg == Color::Magenta), "so far");
    let found = Inspection { new: vec!["%Warning-UNUSED".to_owned()], ..Inspection::default() };
    screen.on_event(Event::Inspected { inspector, id, result: Ok(Arc::new(found)) });
    assert!(screen.pane(Pane::Logs).contains("+ %Warning-UNUSED"));
}

#[test]
fn after_a_save_the_last_kill_rate_shows_as_stale() {
    let mut screen = Screen::midway(SIZES[1]);
    let rate = screen.state.table.tally.percent();
    let mut status = screen.state.table.status.clone();
    status.entries.iter_mut().for_each(|entry| entry.stale = entry.last.is_some());
    screen.on_event(Event::Loaded(Loaded { status: Arc::new(status), ..demo() }));
    screen.judge(screen.selected(), Verdict::Killed);
    assert!(screen.pane(Pane::Dashboard).contains(&format!("kill rate {rate} stale")));
}

#[test]
fn the_mouse_selects_switches_and_scrolls() {
    let mut screen = Screen::midway(SIZES[0]);
    let click = MouseEventKind::Down(MouseButton::Left);
    screen.mouse(click, 5, 6);
    assert_eq!(screen.state.list.scroll.cursor - screen.state.list.scroll.top, 4);
    let logs = screen.state.ui.areas.pane(Pane::Logs);
    screen.mouse(click, logs.x + 22, logs.y);
    assert!(screen.state.ui.focus == Pane::Logs && screen.pane(Pane::Logs).contains("Press L"));
    let top = screen.state.ui.source.scroll.top;
    screen.mouse(MouseEventKind::ScrollUp, 60, 5);
    assert_eq!(screen.state.ui.source.scroll.top, top - 3);
}

#[test]
fn no_verdict_and_no_selection_rests_on_colour() {
    assert_eq!(Mark::ALL.map(Mark::sign).iter().collect::<std::collections::HashSet<_>>().len(), Mark::ALL.len());
    for depth in [ColourDepth::None, ColourDepth::Sixteen] {
        let mut screen = Screen::midway(SIZES[0]);
        screen.state.ui.theme = Themes::bundled(depth).unwrap().current().clone();
        let mut buffer = screen.buffer();
        depth.reduce(&mut buffer);
        let fits =
            |colour| colour == Color::Reset || depth == ColourDepth::Sixteen && matches!(colour, Color::Indexed(..16));
        assert!(buffer.content.iter().all(|cell| fits(cell.fg) && fits(cell.bg)));
        assert!(screen.styled(|cell| cell.modifier.contains(Modifier::REVERSED)).contains("▌✗"));
    }
}

#[test]
fn hostile_output_stays_inside_its_pane() {
    let mut screen = Screen::midway(SIZES[0]);
    let before = screen.pane(Pane::Mutants);
    let wide = "漢".repeat(60);
    let log = format!(
        "\x1b[2J\x1b]0;title\x07bell\x07\x08\u{9b}1m\u{202e}\n10%\r100%\n{wide}\nx{wide}\n{}\n",
        "long\t".repeat(50_000)
    );
    screen.store_log(LogOwner::Mutant(screen.selected()), &[log.as_bytes(), b"\xff"].concat());
    let pane = screen.press("\t\tg").pane(Pane::Logs);
    assert!(
        pane.contains("bell1m") && pane.contains("100%") && !pane.contains("10% ") && !pane.contains("title"),
        "{pane}"
    );
    assert!(
        pane.lines().skip(1).all(|line| line.ends_with(['┃', '┛']))
            && !pane.replace('\n', "").contains(char::is_control),
        "{pane}"
    );
    assert_eq!(screen.press("\x1b").pane(Pane::Mutants), before);
}

#[test]
fn the_manual_lists_every_key_of_a_review() {
    let readme = include_str!("../../../docs/workbench.md");
    for binding in super::keys::KEYS[..5].iter().flat_map(|(_, bindings)| *bindings) {
        assert!(readme.contains(&format!("`{}`", binding.keys)), "{}", binding.keys);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_keys_are_safe_at_any_size(sizes in prop::collection::vec((0..90u16, 0..26u16), 3), keys in "[a-zA-Z/:?\\[\\]1\t\n\x1b]{30}", place in (0..90u16, 0..26u16)) {
        let mut screen = Screen::midway(sizes[0]);
        screen.store_log(LogOwner::Baseline, b"one\nFAIL two\n");
        for (number, key) in keys.chars().enumerate() {
            let (width, height) = sizes[number / 10];
            screen.state.ui.size = Size { width, height };
            screen.press(&key.to_string()).mouse([MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollDown, MouseEventKind::Moved][number % 3], place.0, place.1);
            prop_assert!(!screen.buffer().content.iter().any(|cell| cell.symbol().contains(char::is_control)));
        }
    }
}

#[test]
fn stale_results_show_one_rate() {
    let mut screen = Screen::new(SIZES[1]);
    for (number, id) in screen.ids().into_iter().enumerate() {
        screen.judge(id, if number % 10 == 0 { Verdict::Survived } else { Verdict::Killed });
    }
    let rates = |screen: &mut Screen| {
        let text = screen.pane(Pane::Dashboard);
        Vec::from_iter(
            text.split_whitespace().filter(|word| word.contains('.') && word.ends_with('%')).map(str::to_owned),
        )
    };
    let (before, mut status) = (rates(&mut screen), screen.state.table.status.clone());
    status.entries.iter_mut().for_each(|entry| entry.stale = true);
    screen.on_event(Event::Loaded(Loaded { status: Arc::new(status), ..demo() }));
    screen.judge(screen.ids()[0], Verdict::Survived);
    assert!(before.len() > 4 && screen.pane(Pane::Dashboard).contains("stale"));
    assert_eq!(rates(&mut screen), before);
}

#[test]
fn the_why_page_zooms_and_the_dashboard_keeps_its_place() {
    let mut screen = Screen::midway(SIZES[0]);
    assert_eq!(Vec::from_iter(screen.press("nWz").state.ui.areas.visible()), [Pane::Logs]);
    let place = screen.press("z\tjjj").pane(Pane::Dashboard);
    assert!(!place.contains("kill rate") && screen.press("z").text().contains("kill rate"));
    assert_eq!(screen.press("jz").pane(Pane::Dashboard), place);
}

#[test]
fn y_agrees_to_ask_the_model() {
    for (key, is_sent) in [("y", true), ("n", false), ("\n", false)] {
        let mut screen = Screen::new(SIZES[0]);
        screen.on_event(Event::Consent { notice: "sending a file".to_owned(), command: Box::new(Command::Audit) });
        assert_eq!(screen.press(key).commands.iter().any(|command| matches!(command, Command::Audit)), is_sent);
    }
}

#[test]
fn a_log_with_a_results_file_opens_at_its_failure() {
    let mut screen = Screen::midway(SIZES[1]);
    screen.press("n");
    let console =
        format!("{0}  9ns WARNING cocotb.regression test_fifo.fills failed\n{0}", "running\n".repeat(50)).into_bytes();
    let logs = Logs { console, files: vec![("results.xml".into(), b"<testsuites/>".to_vec())] };
    screen.on_event(Event::Logs { subject: LogOwner::Mutant(screen.selected()), logs: Some(Arc::new(logs)) });
    assert!(screen.pane(Pane::Logs).contains("fills failed"));
}
