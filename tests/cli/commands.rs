//! `demo`, `mutate`, `report`, `show` and `doctor`, and bad input.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{BINARY, CAUGHT, CHECK, MISSED, Project};

fn ids(project: &Project) -> Vec<String> {
    project.mutants().iter().map(|mutant| mutant["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_demo_has_survivors_and_every_mutant_of_it_builds() {
    let mut project = Project::empty();
    project
        .bitmoth(&["demo"])
        .exits(0)
        .says(" left")
        .says("0 invalid, 0 error, 0 pending")
        .says("parity_error <= 1'b1; → (dropped)");
    project.folder = project.root.join("bitmoth-demo");
    let types: HashSet<_> = project.mutants().iter().map(|mutant| mutant["mutation_type"].to_string()).collect();
    assert!(types.len() >= 20, "{types:?}");
    project.bitmoth(&["run", "--fail-under", "80"]).exits(0);
    project.bitmoth(&["run", "--fail-under", "99"]).exits(3);
    project.bitmoth(&["demo", "rtl"]).exits(2).says("not empty");
}

#[test]
fn after_mutate_alone_every_mutant_is_pending_and_in_its_place() {
    let project = Project::copy_of("assets/demo");
    project.bitmoth(&["mutate"]).exits(0);
    let report = project.report();
    assert_eq!((&report["format"], &report["summary"]["kill_rate"]), (&json!(1), &Value::Null));
    assert_eq!(report["summary"]["pending"], report["summary"]["total"]);
    for mutant in project.mutants() {
        let (text, at) =
            (project.read(mutant["file"].as_str().unwrap()), |key: &str| mutant[key].as_u64().unwrap() as usize);
        assert_eq!(mutant["original_code"], text[at("start")..at("end")]);
        // The line of a late value is that of the value, and not of the register before it.
        let place = if mutant["mutation_type"] == "late" { at("start")..at("end") } else { at("start")..at("start") };
        let line_at = |offset: usize| text[..offset].matches('\n').count() + 1;
        assert!((line_at(place.start)..=line_at(place.end)).contains(&at("line")), "{mutant}");
    }
    project.bitmoth(&["report"]).exits(0).says("Pending (").says(&ids(&project)[0]);
    project.shell("set -o pipefail; bitmoth report --format json | head -1").exits(0);
}

#[test]
fn a_sample_is_the_same_for_the_same_seed_and_is_uniform() {
    let project = Project::copy_of("assets/demo");
    let draw = |seed: &str| {
        project.bitmoth(&["mutate", "--count", "200", "--seed", seed]).exits(0);
        ids(&project)
    };
    let sample = draw("1");
    assert_eq!((sample.len(), &draw("1")), (200, &sample));
    assert_ne!(draw("2"), sample);
    project.bitmoth(&["mutate"]).exits(0);
    let all = ids(&project);
    for quarter in all.chunks(all.len().div_ceil(4)) {
        let drawn = quarter.iter().filter(|id| sample.contains(id)).count();
        assert!((35..=65).contains(&drawn), "{drawn}");
    }
}

#[test]
fn filters_pick_by_file_module_and_type() {
    let project = Project::copy_of("assets/demo");
    project.bitmoth(&["mutate", "--file", "uart_*.sv", "--type", "state", "--type", "reset"]).exits(0);
    project.bitmoth(&["run", "--module", "uart_tx", "--type", "reset"]).exits(0);
    for mutant in project.mutants() {
        assert!(mutant["file"].as_str().unwrap().starts_with("rtl/uart_"));
        assert_eq!(mutant["verdict"] != "pending", mutant["module"] == "uart_tx" && mutant["mutation_type"] == "reset");
    }
    project.bitmoth(&["mutate", "--type", "arith"]).exits(2).says("arithmetic");
    project.bitmoth(&["run", "--module", "none"]).exits(2).says("no mutant matches");
}

#[test]
fn a_file_that_does_not_parse_is_named_and_the_others_go_on() {
    let project = Project::adder(CHECK, json!({"target_files": ["rtl/*.v"]}));
    project.write("rtl/a_bad.v", "module bad;\n  assign = ;\nendmodule\n");
    project.bitmoth(&["mutate"]).exits(0).says("rtl/a_bad.v:2: syntax error");
    assert!(project.mutants().len() > 2);
}

#[test]
fn show_s_commands_and_patches_reproduce_the_verdict() {
    let project = Project::adder(&format!("{CHECK} if (sum !== 5) $fatal;"), json!({}));
    project.judges_rightly();
    for (code, status) in [(CAUGHT.1, 1), (MISSED.1, 0)] {
        let shown =
            project.bitmoth(&["show", &project.field(code, "id")]).exits(0).says(&project.verdict(code)).says(code).out;
        project.shell(shown.split_once("into a shell:").unwrap().1).exits(status);
    }
    project.bitmoth(&["show", "zz"]).exits(2).says("no mutant has the id");
}

#[test]
fn every_patch_applies_with_patch() {
    let project = Project::copy_of("assets/demo");
    // One line without an end, so that the last hunks have none either.
    project.write(
        "rtl/fifo.sv",
        &project.read("rtl/fifo.sv").replace("\n    end\n  end\nendmodule\n", " end end endmodule"),
    );
    project.shell("mv rtl/fifo.sv 'rtl/a fifo.sv' && sed -i 's|rtl/fifo|rtl/a fifo|' config.json").exits(0);
    project.bitmoth(&["mutate", "--module", "fifo", "--type", "blocking,assignment"]).exits(0);
    let original = project.read("rtl/a fifo.sv");
    for mutant in project.mutants() {
        let patched =
            project.shell(&format!("bitmoth show {} --patch | patch -s -p1 -F0 -o -", mutant["id"])).exits(0).out;
        let at = |key: &str| mutant[key].as_u64().unwrap() as usize;
        assert_eq!(
            patched,
            [&original[..at("start")], mutant["mutated_code"].as_str().unwrap(), &original[at("end")..]].concat()
        );
    }
}

#[test]
fn doctor_names_what_it_found_and_how_to_get_the_rest() {
    let project = Project::empty();
    project.bitmoth(&["doctor"]).exits(0).says("Icarus Verilog version").says("Verilator 5").says("Yosys 0.");
    project.shell(&format!("PATH=/nowhere {BINARY} doctor")).exits(0).says("apt-get install iverilog");
    project.shell(&format!("PATH=/nowhere {BINARY} demo")).exits(1).says("apt-get install iverilog");
}

#[test]
fn bad_input_names_its_cause() {
    Project::empty().bitmoth(&["run"]).exits(2).says("bitmoth prep");
    Project::empty().bitmoth(&[]).exits(2).says("needs a terminal");
    let cases = [
        (json!({"target_files": ["rtl/none.v"]}), "rtl/none.v"),
        (json!({"target_files": "rtl/adder.v"}), "`target_files`"),
        (json!({"num_mutations": "many"}), "`num_mutations`"),
        (json!({"fail_pattern": "("}), "`fail_pattern`"),
        (json!({"sim_command": ""}), "no test to run"),
        (json!({"timeout": -1}), "`timeout`"),
        (json!({"design_root_path": "rtl", "clean_path": "."}), "outside the design root"),
    ];
    for (settings, message) in cases {
        Project::adder(CHECK, settings).bitmoth(&["run"]).exits(2).says(message);
    }
    let project = Project::adder(CHECK, json!({"time_out": 5}));
    project.bitmoth(&["report"]).exits(0).says("did you mean `timeout`");
    project.write("mutations.json", "{\n\"rtl/adder.v\": [");
    project.bitmoth(&["mutate"]).exits(2).says("line 2");
    assert_eq!(project.read("mutations.json"), "{\n\"rtl/adder.v\": [");
}

#[test]
fn a_mutant_of_a_file_outside_the_design_is_invalid() {
    let project = Project::adder(CHECK, json!({}));
    project.write("../other.v", "a + b");
    project.edit("mutations.json", "rtl/adder.v", "../other.v");
    project.bitmoth(&["run"]).exits(0).says("2 invalid");
    assert_eq!(project.read("../other.v"), "a + b");
}
