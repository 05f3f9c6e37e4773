//! Past each stated limit comes a refusal that names it.

use serde_json::json;

use crate::support::{CHECK, Project};

#[test]
fn verilog_past_a_limit_is_refused_by_name() {
    let module = |before: &str, value: &str| {
        format!("{before}module adder (input a, output y, z);\n  assign y = !a;\n  assign z = {value};\nendmodule\n")
    };
    let doubling: String = (0..40).map(|level| format!("`define M{} `M{level} `M{level}\n", level + 1)).collect();
    let project = Project::adder(CHECK, serde_json::json!({}));
    for (text, status, words) in [
        (module("", &"(".repeat(60_000)), 2, "rtl/adder.v:3: this is nested more than 50000 levels deep"),
        (module(&format!("`define M0 a +\n{doubling}"), "`M40 a"), 2, "expands to more than 16 MB"),
        (module("`include \"adder.v\"\n", "a"), 2, "includes are nested more than 16 levels deep"),
        (
            module("", &("a + ".repeat(20_000) + "a")),
            0,
            "rtl/adder.v:3: an expression of more than 10000 tokens gets no mutants",
        ),
    ] {
        project.write("rtl/adder.v", &text);
        project.bitmoth(&["mutate"]).exits(status).says(words);
    }
    project.shell("truncate -s 257M rtl/adder.v; bitmoth mutate").exits(2).says("larger than 256 MB");
    project.shell("truncate -s 5G config.json; bitmoth --config config.json mutate").exits(2).says("larger than 2 GB");
}

#[test]
fn an_include_beyond_a_limit_is_refused_only_if_it_is_reached() {
    let project = Project::adder(CHECK, json!({}));
    let mutate = |start: &str| {
        project.write("rtl/adder.v", &format!("{start}\n{}", crate::support::ADDER));
        project.shell("ulimit -v 3000000; timeout 60 bitmoth mutate")
    };
    project.shell("mkfifo rtl/pipe.vh && truncate -s 2G rtl/big.vh && ln -s /dev/zero rtl/zero.vh").exits(0);
    let others = "`include \"a.vh\"\n`include \"b.vh\"\n`include \"c.vh\"\n";
    let write_all = |text: &dyn Fn(&str) -> String| {
        ["a", "b", "c"].map(|name| project.write(&format!("rtl/{name}.vh"), &text(name)))
    };
    mutate("`include \"pipe.vh\"").exits(2).says("pipe.vh is a pipe or a device");
    mutate("`define NAME \"zero.vh\"\n`include `NAME").exits(2).says("zero.vh is a pipe or a device");
    mutate("`include \"big.vh\"").exits(2).says("big.vh is larger than 256 MB");
    write_all(&|name| format!("`ifndef {name}\n`define MISSPELT\n{others}`endif\n"));
    mutate(others).exits(2).says("go round in a loop");
    mutate("`ifdef NEVER\n`include \"pipe.vh\"\n`include \"a.vh\"\n`endif").exits(0);
    write_all(&|name| format!("\u{feff}`ifndef {name}\n`define {name}\n{others}`endif\n"));
    mutate(others).exits(0);
}
