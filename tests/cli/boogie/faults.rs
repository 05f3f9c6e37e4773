//! `--faults`.

use serde_json::{Value, json};

use super::{all, with_program};
use crate::support::Project;
use crate::terminal::Terminal;

const WEAK: &str = "\
procedure Larger(a: int, b: int) returns (m: int)
  ensures m >= a;
{
  if (a > b) { m := a; } else { m := b; }
}
";

/// Returns the verdict, or for a survivor the diagnosis, of the fault in `procedure` that writes `code`.
#[track_caller]
fn judged<'r>(report: &'r Value, procedure: &str, code: &str) -> &'r str {
    let mut mutants = report["mutants"].as_array().unwrap().iter();
    let fault = mutants.find(|fault| fault["module"] == procedure && fault["mutated_code"] == code).unwrap();
    fault["diagnosis"].as_str().or(fault["verdict"].as_str()).unwrap()
}

fn faults(project: &Project, arguments: &str, status: i32) -> Value {
    serde_json::from_str(&project.boogie(&format!("--faults --format json {arguments}")).exits(status).out).unwrap()
}

#[test]
fn each_verdict_is_boogies_and_a_survivor_is_waived_or_killed() {
    let project = with_program(WEAK);
    let report = faults(&project, "p.bpl --fail-under 100", 3);
    for fault in report["mutants"].as_array().unwrap() {
        let [start, end] = ["start", "end"].map(|field| fault[field].as_u64().unwrap() as usize);
        project.write("by_hand.bpl", &[&WEAK[..start], fault["mutated_code"].as_str().unwrap(), &WEAK[end..]].concat());
        let verifies = project.shell("boogie by_hand.bpl").out.contains("1 verified, 0 errors");
        assert_eq!(fault["verdict"], if verifies { "survived" } else { "killed" }, "{fault}");
    }
    assert_eq!([judged(&report, "Larger", ">="), judged(&report, "Larger", "true")], ["equivalent", "not_detected"]);
    assert_eq!([&report["summary"]["killed"], &report["summary"]["survived"]], [5, 2]);
    assert!(
        all(&report["mutants"], "reason")
            .contains(&&json!("in `Larger`, Boogie cannot prove the postcondition at line 2"))
    );
    for (format, text) in [
        ("markdown", "kill rate 83.3%"),
        ("junit", r#"failures="1""#),
        ("sarif", "The contracts miss"),
        ("html", "Why the contracts"),
    ] {
        project.boogie(&format!("p.bpl --faults --format {format}")).exits(0).says(text);
    }

    // A waiver outlasts an edit of the contract, and another spelling of the path.
    let id = report["groups"][0]["mutants"][0].as_str().unwrap();
    project.bitmoth(&["waive", id, "--reason", "either will do"]).exits(0).says("p.bpl:4");
    project.edit("p.bpl", "  ensures", "  requires true;\n  ensures");
    project.boogie("$PWD/p.bpl --faults --fail-under 100").exits(0).says("either will do");
    project.bitmoth(&["waive", id, "--undo"]).exits(0);
    project.edit("p.bpl", "m >= a;", "m >= a && m >= b;");
    project.boogie("p.bpl --faults --fail-under 100").exits(0).says("6 caught, 0 missed (1 left out: 1 equivalent)");
}

#[test]
fn a_fault_is_called_equivalent_only_where_that_is_sound() {
    let project = with_program(
        "var g: int; procedure Set(); modifies g;\n\
         procedure Required(x: int) returns (r: int) requires x != 0; { if (x > 0) { r := x; } }\n\
         procedure Writes() modifies g; { g := old(g) + g; }\n\
         procedure Unset() returns (r: int) { r := r; r := 7; }\n\
         procedure Assumes(x: int) returns (r: int) { r := 7; assume r == 7; }\n\
         procedure Loops() returns (r: int) { r := 7; while (*) { } }\n\
         procedure Calls() modifies g; { g := 7; call Set(); }\n\
         procedure Jumps() returns (r: int) { goto A, B; A: r := 7; return; B: }\n",
    );
    let report = faults(&project, "p.bpl --type relational,arithmetic,constant", 0);
    assert_eq!([judged(&report, "Required", ">="), judged(&report, "Required", "<")], ["equivalent", "not_detected"]);
    assert_eq!([judged(&report, "Writes", "-"), judged(&report, "Unset", "8")], ["not_detected"; 2]);
    assert_eq!(["Assumes", "Loops", "Calls", "Jumps"].map(|procedure| judged(&report, procedure, "8")), ["unknown"; 4]);
    let dropped = faults(&project, "p.bpl --type statement --procedure Unset", 0);
    assert_eq!(all(&dropped["mutants"], "diagnosis"), ["equivalent", "not_detected"]);
}

#[test]
fn what_cannot_judge_a_fault_is_left_out_and_time_is_no_catch() {
    let project = with_program(
        "procedure Wrong() returns (r: int) ensures r > 5; { r := 1; }\n\
         procedure Vacuous(x: int) returns (r: int) requires x > 0; requires x < 0; ensures r > 5; { r := 1; }\n\
         procedure {:inline 1} Unused() returns (r: int) { r := 1; }\n\
         procedure {:inline 1} One() returns (r: int) { r := 1; }\n\
         procedure Caller() returns (r: int) ensures r > 0; { call r := One(); }\n\
         procedure Hard(x, y, z: int) requires x > 0 && y > 0 && z > 0; { if (false) { assert x*x*x + y*y*y != z*z*z; } }\n",
    );
    let report = faults(&project, "p.bpl --type constant --timeout 1 --fail-under 50", 3);
    let left_out = &report["measured"]["procedures_left_out"];
    assert_eq!(all(left_out, "procedure"), ["Wrong", "Vacuous", "Unused"]);
    assert_eq!(all(left_out, "reason"), ["fails", "contradictory", "not_verified"]);
    assert_eq!([judged(&report, "One", "0"), judged(&report, "One", "2")], ["killed", "not_detected"]);
    assert_eq!([judged(&report, "Hard", "true")], ["survived"]);
    assert_eq!([&report["summary"]["inconclusive"], &report["summary"]["total"]], [1, 3]);
}

#[test]
fn the_tab_goes_from_a_folder_to_a_survivor_and_a_stronger_contract_kills_it() {
    let project = Project::empty();
    project.write("proofs/weak.bpl", WEAK);
    project.write("proofs/fine.bpl", "procedure P() returns (r: bool) ensures r; { r := true; }");
    let mut terminal = Terminal::bitmoth(&project, &["open", "proofs", "--faults"]);
    terminal.shows("done: findings in 1 of 2 programs").shows("✗ weak.bpl kill rate 83.3%").press("\r");
    terminal.shows("done: kill rate 83.3%").shows("The fault may change `m`").shows("+   if (true)");
    terminal.press("wfine\r").shows("Waiver: fine").shows("kill rate 100.0%").press("u").shows("kill rate 83.3%");
    project.edit("proofs/weak.bpl", "m >= a;", "m >= a && m >= b;");
    terminal.shows("1 of 1 survivor died").shows("killed: in `Larger`").press("\x1b");
    terminal.shows("done: findings in 0 of 2 programs").press("q").ends_with(0);
    assert_eq!(project.processes(), [""; 0]);
}
