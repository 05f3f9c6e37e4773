//! Play by hand, in a pseudo-terminal.

use crate::support::Project;
use crate::terminal::Terminal;

const ESC: &str = "\x1b";

#[test]
fn the_six_steps_earn_their_reward_and_the_score_outlasts_a_restart() {
    let project = Project::empty();
    let mut terminal = Terminal::bitmoth(&project, &["play", "task_easy_syntax"]);
    terminal.shows("20 steps left").press("H").shows("Hint: Run the simulation").press("v").shows("19 steps left");
    terminal.press("s").shows("18 steps left").shows("✗ error").shows("13 ✗").press("n").shows("design.v:13 ");
    terminal.press("e").shows("finish the edit").press("\x0bassign sum = x1 ^ cin;").shows("x1 ^ cin;").press(ESC);
    terminal.shows("Changed line 13").shows("17 steps left").shows("simulation not_run");
    terminal
        .press("s")
        .shows("simulation ✓ pass")
        .shows("a=1 b=1 cin=1 | sum=1 cout=1")
        .press("Y")
        .shows("synthesis  ✓ pass");
    terminal.press("U").shows("reward 0.94 in 6 steps").shows("+    assign sum = x1 ^ cin;").shows("Past episodes");
    terminal.press("s").shows("this episode is over").press("q").ends_with(0);

    Terminal::bitmoth(&project, &["play"]).shows("1 of 22 solved").shows("easy   0.94").press("q").ends_with(0);
    project.bitmoth(&["tasks", "list"]).exits(0).says("best 0.94");
}

#[test]
fn an_unfinished_episode_and_a_half_typed_edit_outlast_a_signal() {
    let project = Project::empty();
    let mut terminal = Terminal::bitmoth(&project, &["play", "--simulator", "icarus"]);
    terminal
        .shows("0 of 22 solved")
        .press("j\r")
        .shows("20 steps left")
        .press("b")
        .shows("module testbench")
        .shows("19 steps left");
    terminal.press("bbL").shows("18 steps left").press("e// half typed").shows("// half typed");
    terminal.signal(nix::sys::signal::Signal::SIGTERM);
    terminal.ends_with(130);

    let mut terminal = Terminal::bitmoth(&project, &["open"]);
    terminal
        .shows("3 Play")
        .press("3")
        .shows("// half typed")
        .shows("18 steps left")
        .shows("✓ clean")
        .shows("finish the edit");
    terminal
        .press(ESC)
        .shows("17 steps left")
        .press("R")
        .shows("Give up")
        .press("j\r")
        .shows("20 steps left")
        .press("q")
        .ends_with(0);
}

#[test]
fn the_menu_reaches_every_action_and_a_running_step_can_be_cancelled() {
    let project = Project::empty();
    let mut terminal = Terminal::bitmoth(&project, &["play", "task_medium_logic_bug", "--simulator", "icarus"]);
    terminal.shows("20 steps left").press("a").shows("view_synthesis_log").press("jjjjjjj\r").shows("19 steps left");
    terminal.press("ajjjjjjjjjjjj\r// last").shows("// last").press(ESC).shows("Added 1 line at line 19");
    terminal.press("e").shows("finish the edit").press(ESC).shows("no step").shows("18 steps left");
    terminal.press("b").shows("17 steps left").press("ajjjjjjjjjjjjj\r");
    terminal
        .press("\x1b[200~module t;\rinitial begin $display(\"wai%s\", \"ting\"); forever #1; end\rendmodule\x1b[201~")
        .shows("forever")
        .press(ESC);
    terminal
        .shows("16 steps left")
        .press("s")
        .shows("waiting")
        .press("c")
        .shows("cancelled")
        .shows("16 steps left")
        .press("w")
        .shows("+ sum")
        .press("q")
        .ends_with(0);
}

#[test]
fn scores_that_cannot_be_read_are_left_as_they_are() {
    let project = Project::empty();
    let file = project.outside.path().join("data/bitmoth/play.json");
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, r#"{"format": 2}"#).unwrap();
    let mut terminal = Terminal::bitmoth(&project, &["play", "task_easy_syntax", "--simulator", "icarus"]);
    terminal
        .shows("20 steps left")
        .press("U")
        .shows("reward 0.00")
        .shows("scores are not being kept")
        .press("q")
        .ends_with(0);
    assert_eq!(std::fs::read_to_string(file).unwrap(), r#"{"format": 2}"#);
    project.bitmoth(&["play", "task_easy_sintax"]).exits(2).says("task_easy_syntax");
    project.bitmoth(&["play"]).exits(2).says("bitmoth serve");
}
