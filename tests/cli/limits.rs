//! Past each stated limit comes a refusal that names it.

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
