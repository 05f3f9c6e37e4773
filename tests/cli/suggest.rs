//! A model's test for a survivor.

use serde_json::json;

use crate::mock::{Mock, editing, offering};
use crate::support::{CAUGHT, CHECK, MISSED, Project};
use crate::terminal::Terminal;

const WAIT: &str = "#1;";
const GOOD: &str = "#1;\n    if (same !== 0) $display(\"FAIL: same\");";

fn judged(settings: serde_json::Value) -> (Project, Mock, String) {
    let mut project = Project::adder(CHECK, settings);
    let mock = Mock::serving(&mut project);
    project.judges_rightly();
    let id = project.field(MISSED.1, "id");
    (project, mock, id)
}

#[test]
fn a_failed_try_goes_back_with_its_log_and_only_a_checked_change_is_offered() {
    let (project, mock, id) = judged(json!({"llm": {}}));
    let before = project.read("tb.sv");
    mock.will([
        editing("tb.sv", WAIT, "#1; if (same !== 1) $display(\"FAIL: wrong way\");"),
        editing("tb.sv", WAIT, "#2;"),
        editing("tb.sv", WAIT, GOOD),
    ]);
    let ran = project.bitmoth(&["suggest", &id]).exits(0).says("sending rtl/adder.v, tb.sv").says("FAIL: same");
    let requests = mock.heard();
    assert!(requests[0].prompt().contains("+  assign same = a != b;") && requests[0].prompt().contains("module tb"));
    assert!(
        requests[1].prompt().contains("does not pass the correct design")
            && requests[1].prompt().contains("\nFAIL: wrong way\n")
    );
    assert!(
        requests[2].prompt().contains("passes the buggy design too")
            && requests[2].body["contents"][3]["role"] == "model"
    );
    assert_eq!(project.read("tb.sv"), before);

    project.write("offered.patch", &ran.out);
    project.shell("patch -o patched -p1 < offered.patch").exits(0);
    project.bitmoth(&["suggest", &id, "--apply"]).exits(0).says("3 from the cache");
    assert_eq!(project.read("tb.sv"), project.read("patched"));
    project.bitmoth(&["run"]).exits(0).says("2 killed");
    project.bitmoth(&["suggest", &project.field(CAUGHT.1, "id")]).exits(2).says("only a survivor");
}

#[test]
fn code_that_reaches_out_is_not_run_and_the_tries_are_bounded() {
    let (project, mock, id) = judged(json!({"llm": {}}));
    let made = project.outside.path().join("made");
    let silenced = editing("tb.sv", CHECK, "if (same) $display(\"FAIL\");");
    mock.will([
        editing("tb.sv", WAIT, &format!("{GOOD} $fclose($fopen({made:?}, \"w\"));")),
        editing("rtl/adder.v", "a == b", "0"),
        silenced,
    ]);
    let ran = project
        .bitmoth(&["suggest", &id, "--apply"])
        .exits(1)
        .says("it was not run")
        .says("names none of the testbenches")
        .says("does not pass the correct design");
    assert!(
        ran.out.is_empty() && !made.exists() && mock.heard().len() == 3 && !project.read("tb.sv").contains("if (same")
    );
}

#[test]
fn both_keys_lead_to_their_results() {
    let (project, mock, _) = judged(json!({"llm": {}}));
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal
        .shows("survivors 1/2")
        .shows("idle")
        .press("a")
        .shows("what kind of bug?")
        .press("off by one\r")
        .shows("sending rtl/adder.v to")
        .press("\r");
    terminal.press("a").shows("what kind of bug?");
    assert!(mock.heard().is_empty());
    mock.will([
        offering(&[("a + b", "a + b + 1"), ("a == b", "a + 1 == b")]),
        offering(&[("a + b", "a + 1")]),
        offering(&[("nowhere", "x")]),
    ]);
    terminal
        .press("off by one\r")
        .shows("Ask the model?")
        .press("y")
        .shows("2 survived")
        .shows("3 killed")
        .shows("now it is a + b + 1")
        .shows("369 tokens")
        .shows("- `nowhere`: it is not in the code");
    assert!(mock.heard()[0].prompt().contains("off by one"));

    mock.will([editing("tb.sv", WAIT, GOOD)]);
    terminal
        .shows("idle")
        .press("/!=\r")
        .shows("1/5 !=")
        .press("T")
        .shows("tb.sv, and the logs")
        .press("j\r")
        .shows("A accepts")
        .press("\t\tz")
        .shows("+    if (same !== 0)");
    assert!(!project.read("tb.sv").contains("FAIL: same"));
    terminal.press("zA").shows("1 of 2 survivors died").shows("idle").press("q").ends_with(0);
    assert_eq!(project.verdict(MISSED.1), "killed");
}
