//! Signing off: waivers for groups, rules, who gave them and when, and waivers that their mutants outgrow.

use serde_json::{Value, json};

use crate::support::{Project, snippets};
use crate::terminal::Terminal;

const DEAD: [(&str, &str); 2] = [("hot && !rst", "hot || !rst"), ("tripped <= hot", "tripped <= !hot")];
const UNCHECKED: (&str, &str) = ("warm = hot", "warm = ~hot");

/// Nothing reads `tripped`, and no test checks an output.
fn alarm() -> Project {
    let project = Project::empty();
    let design = "module dut (input clk, rst, hot, output alarm, warm);\n  reg tripped;\n  \
                  always @(posedge clk) tripped <= hot && !rst;\n  assign alarm = 1'b0;\n  assign warm = hot;\nendmodule\n";
    project.write("dut.v", design);
    let test = "module tb; reg clk = 0; wire warm; dut u (clk, 1'b0, 1'b0, , warm);\n\
                initial begin repeat (4) #5 clk = !clk; $display(\"PASS\"); end\nendmodule\n";
    project.write("tb.v", test);
    let config =
        json!({"target_files": ["dut.v"], "simulator": "icarus", "testbench_files": ["tb.v"], "proof_time": 0});
    project.write("config.json", &config.to_string());
    project.write("mutations.json", &json!({"dut.v": snippets(&[DEAD[0], DEAD[1], UNCHECKED])}).to_string());
    project.shell("git init -q && git config user.name 'A <Reviewer>' && bitmoth run && bitmoth diagnose").exits(0);
    project
}

fn waived(project: &Project) -> Value {
    project.report()["summary"]["waived"].clone()
}

fn connect_it(project: &Project) {
    project.edit("dut.v", "alarm = 1'b0", "alarm = tripped");
    project.shell("bitmoth run && bitmoth diagnose").exits(0);
}

#[test]
fn a_group_s_waivers_are_signed_and_count_as_missed_once_they_are_outgrown() {
    let project = alarm();
    project.bitmoth(&["waive", "--group", "no", "--reason", "x"]).exits(2).says("2 groups have the words");
    project.bitmoth(&["waive", "--group", "clock", "--reason", "x"]).exits(2).says("no group's cause");
    project
        .bitmoth(&["waive", "--group", "reaches no output", "--reason", "for debugging"])
        .exits(0)
        .says("waived 2 survivors");
    assert_eq!(project.field(DEAD[0].1, "waiver_author"), "A <Reviewer>");
    assert!(project.field(DEAD[0].1, "waiver_date").starts_with("20"));
    assert_eq!(waived(&project), 2);

    connect_it(&project);
    assert_eq!((waived(&project), project.mutant(DEAD[0].1)["waiver_outgrown"].clone()), (json!(0), json!(true)));
    project
        .bitmoth(&["report"])
        .says("It was waived while it was not_propagated, and is not_detected now: for debugging");
    project
        .bitmoth(&["report", "--format", "html"])
        .says("outgrown</span> not_propagated, now not_detected<td>for debugging<td>A &lt;Reviewer&gt;<td>20");
    project.bitmoth(&["waive", "--group", "checks alarm", "--reason", "unused here", "--author", "lead"]).exits(0);
    assert_eq!((waived(&project), project.field(DEAD[0].1, "waiver_author")), (json!(2), "lead".to_owned()));
    project.bitmoth(&["waive", "--group", "checks alarm", "--undo"]).exits(0).says("removed 2 waivers");
    assert_eq!(waived(&project), 0);
}

#[test]
fn a_rule_and_a_waiver_without_a_diagnosis_stay_in_force() {
    let project = alarm();
    let old = json!({"id": project.field(DEAD[0].1, "id"), "reason": "old", "author": ["a", "b"], "diagnosis": "not_activated"});
    project.write("waivers.json", &json!({"format": 1, "waivers": [old]}).to_string());
    connect_it(&project);
    assert_eq!(waived(&project), 1);

    project.bitmoth(&["waive", "--module", "other", "--reason", "x"]).exits(2).says("no mutant matches");
    project
        .bitmoth(&["waive", "--file", "*.v", "--reason", "bought in"])
        .exits(0)
        .says("covers 3 survivors among 3 mutants");
    assert_eq!((waived(&project), project.field(UNCHECKED.1, "waiver")), (json!(3), "bought in".to_owned()));
    assert_eq!(project.report()["waiver_rules"][0]["covers"], json!({"survivors": 3, "mutants": 3}));
    project
        .bitmoth(&["report", "--format", "markdown"])
        .says("3 survivors among 3 mutants, by the rule --file \\*.v: bought in");
    project.bitmoth(&["waive", "--file", "dut.v", "--undo"]).exits(2).says("there is no rule --file dut.v");
    project.bitmoth(&["waive", "--file", "*.v", "--undo"]).exits(0);
    let stored: Value = serde_json::from_str(&project.read("waivers.json")).unwrap();
    assert_eq!((&stored["format"], &stored["waivers"][0]["author"]), (&json!(1), &json!(["a", "b"])));

    project.write("waivers.json", r#"{"format": 2, "rules": [{"module": ["dut"], "reason": "a typo"}]}"#);
    project.bitmoth(&["report"]).exits(2).says("a rule would waive every mutant");
}

#[test]
fn the_page_has_the_commit_the_modules_and_what_has_changed() {
    let project = alarm();
    project.shell("git add *.v && git -c user.email=a@example.org commit -qm first").exits(0);
    project.edit("tb.v", "$display", "if (warm) $display(\"FAIL\"); $display");
    project.bitmoth(&["run"]).exits(0);
    project.bitmoth(&["diagnose"]).exits(0);
    project
        .shell("bitmoth report --format html | grep \"commit <code>$(git rev-parse HEAD)</code>, with changes\"")
        .exits(0);
    let page =
        project.bitmoth(&["report", "--format", "html"]).says("0 new survivors; of the earlier ones, 1 now caught.");
    page.says(r#"Nothing that depends on ","tripped""#);
    project.shell("bitmoth mutate && bitmoth report --format html").says(r#"<button name="module" value="dut">"#);
}

#[test]
fn the_workbench_waives_a_group_writes_a_rule_and_shows_what_is_outgrown() {
    let project = alarm();
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows("watching for saves").press("/dut.v:3\r").shows("2/3 dut.v:3");
    terminal.press("O").shows("its group of 2: some logic in dut").press("\rfor debugging\r").shows("2 waived");
    terminal.press("u").shows("2 waivers are undone").shows("0 left out");
    terminal
        .press("O")
        .shows("a rule --file dut.v: 3 survivors among 3 mutants")
        .press("j\rbought in\r")
        .shows("3 waived");
    terminal.press("u").shows("the rule --file dut.v is removed").shows("0 left out");
    terminal.press("O").shows("its group of 2").press("\rfor debugging\r").shows("2 waived");
    project.edit("dut.v", "alarm = 1'b0", "alarm = tripped");
    terminal.shows("2 waivers outgrown").press("W").shows("w renews it");
    terminal.press("w").shows("› for debugging").press("\r").shows("1 waiver outgrown").press("q").ends_with(0);
}
