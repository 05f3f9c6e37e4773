//! What the prover proves, and what it must not.

mod language;
mod misleading;
mod order;
mod terms;
mod view;
mod weakened;

use serde_json::{Value, json};

use crate::support::{Project, snippets};

const RUN: &str = "iverilog -g2012 -o tb.vvp *.sv tb.v && vvp tb.vvp";

/// A module `top` with this `body`, and with these `changes` as its mutants. Its test does next to nothing, apart
/// from the module items `in_bench`.
fn design(body: &str, in_bench: &str, changes: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    project
        .write("a.sv", &format!("module top (input clk, rst, input [3:0] a, b, output [3:0] y);\n{body}\nendmodule\n"));
    let test = r#"initial begin repeat (4) #1 clk = !clk; $display("PASS"); end"#;
    let bench = format!("module tb; reg clk = 0; top dut (clk, 1'b1, 4'd1, 4'd1, );\n{in_bench}\n{test}\nendmodule\n");
    project.write("tb.v", &bench);
    configure(&project, json!({}));
    project.write("mutations.json", &json!({"a.sv": snippets(changes)}).to_string());
    project
}

fn configure(project: &Project, mut settings: Value) {
    (settings["target_files"], settings["sim_command"]) = (json!(["a.sv"]), json!(RUN));
    project.write("config.json", &settings.to_string());
}

/// Diagnoses the project, and returns for each of the `changes` whether it is proved. All have to survive.
#[track_caller]
fn are_proved(project: &Project, changes: &[(&str, &str)]) -> Vec<bool> {
    project.shell("bitmoth run && bitmoth diagnose").exits(0);
    let mutants = changes.iter().map(|(_, code)| project.mutant(code));
    let mutants =
        mutants.inspect(|mutant| println!("{}: {} {}", mutant["mutated_code"], mutant["explanation"], mutant["proof"]));
    mutants
        .inspect(|mutant| assert_eq!(mutant["verdict"], "survived"))
        .map(|mutant| mutant["diagnosis"] == "equivalent")
        .collect()
}

#[track_caller]
fn proved(body: &str, changes: &[(&str, &str)]) -> Vec<bool> {
    are_proved(&design(body, "", changes), changes)
}

/// Has the project use Debian's Yosys, which has no slang.
fn without_slang(mut project: Project) -> Project {
    project.variables.push(("BITMOTH_YOSYS".to_owned(), "/usr/bin/yosys".to_owned()));
    project
}

#[track_caller]
fn proved_without_slang(body: &str, changes: &[(&str, &str)]) -> Vec<bool> {
    are_proved(&without_slang(design(body, "", changes)), changes)
}

/// Requires these `words` in what the prover has said of the mutant with this `code`.
#[track_caller]
fn remarks(project: &Project, code: &str, words: &str) {
    let said = format!("{} {}", project.field(code, "explanation"), project.field(code, "proof"));
    assert!(said.contains(words), "no `{words}` in {said}");
}
