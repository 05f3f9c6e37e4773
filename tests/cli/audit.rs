//! An audit replays stored verdicts the plain way, and corrects those that a shortcut has got wrong.

use serde_json::json;

use crate::support::{BROKEN, CAUGHT, CHECK, ICARUS, MISSED, Project};

/// Stores the survivor as killed, as a faulty shortcut might.
fn falsify(project: &Project) -> String {
    let id = project.field(MISSED.1, "id");
    let updates = [
        r#"UPDATE outcomes SET outcome = '{"failed":{"exit_status":1}}' WHERE mutant = ?"#,
        r#"UPDATE judgements SET details = replace(details, '["passed",', '["killed",') WHERE mutant = ?"#,
    ];
    updates.iter().for_each(|update| assert_eq!(project.database().execute(update, [&id]), Ok(1)));
    id
}

#[test]
fn right_verdicts_agree_and_every_report_counts_them() {
    let project = Project::adder(CHECK, json!({}));
    project.import(&[CAUGHT, MISSED, BROKEN, ("a + b", "a & b"), ("a + b", "a * b")]);
    project.bitmoth(&["audit"]).exits(2).says("no current verdict");
    project.judges_rightly();
    assert_eq!(project.report()["measured"]["audit"], json!(null));

    // Three draws take one of each verdict, though most mutants are killed.
    project
        .bitmoth(&["audit", "--count", "3", "--seed", "4"])
        .exits(0)
        .says("3 verdicts replayed the plain way: all agree");
    for code in [MISSED.1, BROKEN.1] {
        project.bitmoth(&["show", &project.field(code, "id")]).says("a plain replay agrees");
    }
    assert_eq!(project.report()["measured"]["audit"], json!({"replayed": 3, "disagreed": []}));
    for format in ["text", "markdown", "html", "junit"] {
        project.bitmoth(&["report", "--format", format]).says("3 verdicts replayed the plain way");
    }
    project.edit("tb.sv", "#1;", "#2;");
    assert_eq!(project.report()["measured"]["audit"], json!(null));
}

#[test]
fn a_wrong_verdict_is_shown_with_both_logs_and_replaced() {
    let project = Project::adder(CHECK, json!({}));
    project.judges_rightly();
    let id = falsify(&project);
    project.write(&format!("results/{id}/bitmoth.log"), "the stored log\n");
    project
        .bitmoth(&["audit"])
        .exits(3)
        .says("Stored: killed")
        .says("| the stored log")
        .says("Replayed: survived")
        .says("| PASS");
    assert_eq!(project.verdict(MISSED.1), "survived");
    assert_eq!(project.read(&format!("results/{id}/before-audit.log")), "the stored log\n");
    project.bitmoth(&["audit"]).exits(0);
    assert_eq!(project.report()["measured"]["audit"], json!({"replayed": 2, "disagreed": [id]}));
}

#[test]
fn replays_that_differ_give_an_error() {
    // The survivor passes in the run and in its first replay, and fails from then on.
    let third_time = "grep -q 'a != b' rtl/adder.v && ! mkdir @OUTSIDE@/1 && ! mkdir @OUTSIDE@/2 && echo FAIL";
    let project = Project::adder(CHECK, json!({"sim_command": format!("{third_time}; {ICARUS}")}));
    project.judges_rightly();
    falsify(&project);
    project.bitmoth(&["audit"]).exits(3).says("one plain replay says `survived` and another `killed`");
    assert_eq!(project.verdict(MISSED.1), "error");
}

#[test]
fn a_replay_has_the_stored_seed_and_no_guard() {
    let is_plain = "grep -q _bitmoth rtl/adder.v || echo seed $BITMOTH_SEED >&2";
    let settings = json!({"build_command": "iverilog -g2012 -o tb.vvp tb.sv rtl/adder.v", "sim_command": format!("{is_plain}; vvp -n tb.vvp $MODE")});
    let project = Project::adder(CHECK, settings);
    project.shell("rm mutations.json; BITMOTH_SEED=77 bitmoth run --strategy once").exits(0);
    assert_eq!(project.field(MISSED.1, "strategy"), "once");
    let id = falsify(&project);
    project.shell("MODE=+other bitmoth audit").exits(2).says("the variable MODE has changed");
    project.bitmoth(&["audit"]).exits(3).says(&id).says("| seed 77");
}
