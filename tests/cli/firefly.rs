//! A project written for Firefly runs unchanged.

use serde_json::Value;

use crate::support::{Project, files_under};

const VERDICTS: [(&str, &str); 7] = [
    ("count - 4'd2", "killed"),
    ("i <= 3'd7", "timeout"),
    ("count <= preset", "invalid"),
    ("count <= 0;", "invalid"),
    ("count <= 4'd9;", "survived"),
    ("ones - count[i]", "survived"),
    ("count < 4'd1", "survived"),
];

fn gives_the_known_verdicts(line_end: &str) {
    let project = Project::copy_of("tests/projects/firefly");
    project.edit("rtl/timer.v", "\n", line_end);
    let before = files_under(&project.root);
    project.bitmoth(&["run"]).exits(0).says("using bitmoth-sim/").says("Kill rate 40.0%").says("rtl/timer.v:18");
    assert_eq!(
        VERDICTS.map(|(code, _)| (code, project.verdict(code))),
        VERDICTS.map(|(code, verdict)| (code, verdict.to_owned()))
    );

    let mut after = files_under(&project.root);
    after.retain(|name, _| !name.starts_with("results/") && !name.starts_with("bitmoth-sim/"));
    assert_eq!(after, before);

    let index: serde_json::Map<String, Value> = serde_json::from_str(&project.read("results/ids.json")).unwrap();
    assert_eq!(index.len(), 7);
    assert!(
        index
            .iter()
            .all(|(id, entry)| entry["target_file"] == "timer.v" && project.root.join("results").join(id).is_dir())
    );
    let killed = project.mutant("count - 4'd2");
    let id = killed["id"].as_str().unwrap();
    assert_eq!(index[id]["original_code"], "    else if (!done)\n      count <= count - 4'd1;");
    assert!(project.read(&format!("results/{id}/out.txt")).starts_with("FAIL: count is 3"));
    assert_eq!(killed["start"], project.read("rtl/timer.v").find("    else if (!done)").unwrap());
    assert_eq!(project.mutant("count <= 0;")["start"], Value::Null);

    let shown = project.bitmoth(&["show", id]).exits(0).out;
    project.shell(shown.split_once("into a shell:").unwrap().1).says("FAIL: count is 3");
    let patched = project.shell(&format!(
        "bitmoth show {id} --patch | patch -p1 && cd sim && iverilog tb.v ../rtl/timer.v && vvp a.out"
    ));
    patched.exits(0).says("FAIL: count is 3");
}

#[test]
fn with_unix_line_ends() {
    gives_the_known_verdicts("\n");
}

#[test]
fn with_dos_line_ends() {
    gives_the_known_verdicts("\r\n");
}

#[test]
fn the_config_may_lie_outside_the_design() {
    let mut project = Project::copy_of("tests/projects/firefly");
    project.shell("mkdir ../tool && mv config.json mutations.json ../tool").exits(0);
    project.folder = project.outside.path().join("tool");
    project.bitmoth(&["run", "--type", "PIPELINE_HAZARD"]).exits(0).says("1 survived");
    assert!(project.folder.join("results/ids.json").is_file() && !project.root.join("results").exists());
}

#[test]
fn mutate_keeps_imported_mutants_as_written() {
    let project = Project::copy_of("tests/projects/firefly");
    project.edit(
        "mutations.json",
        r#""mutation_type": "PIPELINE_HAZARD","#,
        r#""mutation_type": "PIPELINE_HAZARD", "ticket": 41,"#,
    );
    for _ in 0..2 {
        project.bitmoth(&["mutate"]).exits(0).says("wrote 7 mutants").says("kept 7");
    }
    assert_eq!(project.mutants().len(), 14);
    assert!(project.read("mutations.json").contains(r#""ticket": 41"#));
}

#[test]
fn every_occurrence_of_a_snippet_is_replaced() {
    let project = Project::copy_of("tests/projects/firefly");
    project.edit("mutations.json", r#""count == 4'd0""#, r#""4'd0""#);
    let patch = project.bitmoth(&["show", &project.field("count < 4'd1", "id"), "--patch"]).exits(0).out;
    assert_eq!(patch.lines().filter(|line| line.starts_with("+ ")).count(), 2, "{patch}");
}
