//! `--fail-under` and `--in-diff`, with diffs from a real git.

use serde_json::{Value, json};

use crate::support::{ADDER, CHECK, Project, Ran, testbench};

const SUM: &str = "assign sum = a + b;";
const SAME: &str = "assign same = a == b;";

/// The adder with the operators' mutants, committed, in `folder` of a repository. Its tests check only the sum.
fn repository(folder: &str, settings: Value) -> Project {
    let mut project = Project::empty();
    let top = project.root.clone();
    project.write(".gitignore", "results\nsim\nmutations.json\n*.diff\n");
    project.write("README.md", "An adder.\n");
    project.root = top.join(folder);
    project.folder = project.root.clone();
    project.add_adder(CHECK, settings);
    std::fs::remove_file(project.root.join("mutations.json")).unwrap();
    for (name, value) in [("CONFIG_GLOBAL", "/dev/null"), ("AUTHOR_NAME", "test"), ("COMMITTER_NAME", "test")] {
        project.variables.push((format!("GIT_{name}"), value.to_owned()));
    }
    project.variables.push(("EMAIL".to_owned(), "test@localhost".to_owned()));
    project
        .shell(&format!("cd '{}' && git init -qb main && git add . && git commit -qm start", top.display()))
        .exits(0);
    project
}

/// The places of the mutants that the output of `diff` picks.
#[track_caller]
fn touched(project: &Project, diff: &str) -> Vec<String> {
    let ran = project.shell(&format!("set -o pipefail; {diff} | bitmoth report --format json --in-diff -")).exits(0);
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    let place = |mutant: &Value| format!("{}:{}", mutant["file"].as_str().unwrap(), mutant["line"]);
    let mut places: Vec<_> = report["mutants"].as_array().unwrap().iter().map(place).collect();
    places.dedup();
    places
}

fn gate(project: &Project, command: &str, flags: &str) -> Ran {
    project.shell(&format!("git diff HEAD | bitmoth {command} --in-diff - {flags}"))
}

#[test]
fn only_the_changed_lines_are_judged_and_gated() {
    let project = repository("", json!({}));
    // A larger sum shows a lost top bit too.
    project.shell("sed -i \"s/4'd3, 4'd2/4'd7, 4'd2/; s/!== 5/!== 9/\" tb.sv && git commit -qam larger").exits(0);
    project.edit("rtl/adder.v", SUM, "assign sum = b + a;");
    gate(&project, "run", "--fail-under 100").exits(0).says("Kill rate 100.0%");
    for mutant in project.mutants() {
        assert_eq!(mutant["verdict"], if mutant["line"] == 2 { "killed" } else { "pending" }, "{mutant}");
    }
    gate(&project, "report", "--fail-under 100").exits(0).says("1 changed line in the target files");
    project.bitmoth(&["report", "--fail-under", "0"]).exits(3).says("no verdict holds");

    project.edit("rtl/adder.v", SAME, "assign same = b == a;");
    gate(&project, "report", "--fail-under 0 --allow-empty").exits(3).says("no verdict holds");
    gate(&project, "run", "--fail-under 100 --allow-empty").exits(3).says("does not reach");
    project.bitmoth(&["report", "--type", "arithmetic", "--module", "adder", "--fail-under", "100"]).exits(0);
    project.bitmoth(&["report", "--type", "relational", "--fail-under", "1", "-o", "kept.txt"]).exits(3);
    let added = project.shell("echo earlier > ../sum; bitmoth report -o /dev/stdout >> ../sum; cat ../sum");
    added.says("earlier").says("Kill rate");
    assert!(project.read("kept.txt").contains("--type relational"));
    project.bitmoth(&["report", "--file", "ader.v"]).exits(2).says("no mutant matches");
}

#[test]
fn a_run_that_judged_nothing_passes_only_on_purpose() {
    let project = repository("", json!({"target_files": ["rtl/*.v"]}));
    gate(&project, "run", "").exits(0).says("the diff is empty");
    gate(&project, "run", "--fail-under 0 --allow-empty").exits(3).says("the diff is empty");

    project.write("README.md", "A small adder.\n");
    project.edit("rtl/adder.v", "endmodule", "  // The end.\nendmodule");
    gate(&project, "run", "--fail-under 0").exits(3).says("--allow-empty");
    gate(&project, "run", "--fail-under 80 --allow-empty").exits(0);
    gate(&project, "run", "--fail-under 80 --allow-empty --module ader").exits(2).says("no mutant matches");
    project.bitmoth(&["run", "--fail-under", "80", "--allow-empty"]).exits(2);

    project.edit("rtl/adder.v", SAME, "assign same = b == a;");
    project.bitmoth(&["mutate", "--type", "arithmetic"]).exits(0);
    gate(&project, "run", "").exits(0).says("mutations.json lacks");
    gate(&project, "report", "--fail-under 0 --allow-empty").exits(3).says("bitmoth mutate --all");

    project.write("rtl/adder.v", ADDER);
    project.write("rtl/new.v", "module broken (input a; assign = ;\n");
    project.shell("git add . && bitmoth mutate").exits(0);
    gate(&project, "report", "--fail-under 0 --allow-empty").exits(3).says("does not parse");
    project.bitmoth(&["run", "--fail-under", "0"]).exits(3).says("a target has no mutants");
}

#[test]
fn an_error_fails_the_gate_as_our_own_failure() {
    let project = Project::adder(
        &format!(r#"if (!same) begin {CHECK} end else $display("no seat");"#),
        json!({"error_pattern": "no seat"}),
    );
    project.bitmoth(&["run", "--fail-under", "0"]).exits(1);
    project.bitmoth(&["report", "--fail-under", "0"]).exits(1).says("no verdict holds for 1 mutant");
    project.bitmoth(&["report"]).exits(0);
}

#[test]
fn gits_diffs_are_read_in_all_their_shapes() {
    let project = repository("ip/my adder", json!({"design_root_path": ".", "target_files": ["rtl/*.v"]}));
    project.bitmoth(&["mutate"]).exits(0);
    // A namesake at the top of the repository is another file.
    project.write("../../rtl/adder.v", ADDER);
    project.shell("git add -A ../..").exits(0);
    assert_eq!(touched(&project, "git diff HEAD"), [""; 0]);
    gate(&project, "report", "").says("not in `target_files`");

    project.edit("rtl/adder.v", SAME, "assign same = b == a;");
    for flags in ["", "-U0", "-w", "--no-prefix", "--relative", "--stat -p", "| sed 's/$/\\r/'"] {
        assert_eq!(touched(&project, &format!("git diff HEAD {flags}")), ["rtl/adder.v:3"], "{flags}");
    }
    assert_eq!(touched(&project, "(diff -u ../../rtl/adder.v rtl/adder.v; true)"), ["rtl/adder.v:3"]);
    project.shell("git commit -qam swap").exits(0);
    assert_eq!(touched(&project, "git format-patch -1 --stdout"), ["rtl/adder.v:3"]);

    project.shell("git mv rtl/adder.v 'rtl/añadir \"2\".v' && chmod +x tb.sv && bitmoth mutate").exits(0);
    assert_eq!(touched(&project, "git diff HEAD"), [""; 0]);
    project.edit("rtl/añadir \"2\".v", SUM, "assign sum = b + a;");
    let new = b"// caf\xe9\r\nmodule both (input a, b, c, output y, z);\r\n  assign y = a &\r\n    c &\r\n    b;\r\n  assign z = !a;\r\nendmodule";
    std::fs::write(project.root.join("rtl/new one.v"), new).unwrap();
    std::fs::write(project.root.join("image.bin"), [0, 1, 2]).unwrap();
    project.shell("git rm -q ../../README.md && git add -A").exits(0);
    let places = touched(&project, "git diff HEAD --binary");
    assert_eq!(places[..2], ["rtl/añadir \"2\".v:2", "rtl/new one.v:3"]);
    assert_eq!(places.last().unwrap(), "rtl/new one.v:6");

    project.shell("git commit -qm more && sed -i 6d 'rtl/new one.v'").exits(0);
    assert_eq!(touched(&project, "git diff"), [""; 0]);
    project.shell("sed -i 4d 'rtl/new one.v'").exits(0);
    assert_eq!(touched(&project, "git diff -U0"), ["rtl/new one.v:3"]);
}

#[test]
fn a_diff_that_could_pick_the_wrong_lines_is_refused() {
    let project = repository("", json!({}));
    let refused = |diff: &str, cause| project.shell(&format!("{diff} | bitmoth run --in-diff -")).exits(2).says(cause);
    project.edit("rtl/adder.v", SUM, "assign sum = b + a;");
    refused("git diff --color=always", "--no-color");
    refused("git diff --stat", "--no-color");
    refused("git diff | head -7", "--in-diff -");
    project.write("../a/rtl/adder.v", ADDER);
    refused("git diff -R", "rtl/adder.v:2 is not as the diff has it");
    refused("git diff | sed s,rtl/,hdl/,g", "there is no file b/hdl/adder.v");
    refused("git diff -U0 | sed 's/+2 @@/+18446744073709551615 @@/'", "--in-diff -");
    project.bitmoth(&["run", "--in-diff", "none.diff"]).exits(2).says("--in-diff none.diff");
    project.write(".gitattributes", "*.v -diff\n");
    refused("git diff", "--text");
    project
        .shell("rm .gitattributes; git checkout -qb other && git commit -qam other && git checkout -q main")
        .exits(0);
    project.edit("rtl/adder.v", SUM, "assign sum = (a + b);");
    project.shell("git commit -qam main && git merge other").exits(1);
    refused("git diff", "combined diff");
}

#[test]
fn a_design_in_a_submodule_needs_its_own_lines() {
    let project = repository("", json!({}));
    project.shell("bitmoth mutate && cd .. && git init -q && git add design && git commit -qm top").exits(0);
    project.edit("rtl/adder.v", SUM, "assign sum = b + a;");
    project.shell("git commit -qam swap; git -C .. diff | bitmoth run --in-diff -").exits(2).says("--submodule=diff");
    assert_eq!(touched(&project, "git -C .. diff --submodule=diff"), ["rtl/adder.v:2"]);

    // With `diff.submodule=log` there is only a line about it, which another file's patch must not hide.
    let gated = "git -C .. -c diff.submodule=log diff HEAD | bitmoth run --in-diff - --fail-under 100 --allow-empty";
    project.shell(gated).exits(2).says("--submodule=diff");
    project.shell(&format!("echo new > ../a.txt && git -C .. add a.txt && {gated}")).exits(2).says("--submodule=diff");
    project.shell("git -C .. commit -qam moved").exits(0);
    project.edit("rtl/adder.v", SAME, "assign same = b == a;");
    project.shell(gated).exits(2).says("--submodule=diff");
    assert_eq!(touched(&project, "git -C .. diff --submodule=diff"), ["rtl/adder.v:3"]);
}

#[test]
fn a_series_of_commits_may_change_a_file_again_and_again() {
    let project = repository("", json!({"target_files": ["rtl/*.v"]}));
    let series = |count: usize| touched(&project, &format!("bitmoth mutate >&2; git format-patch -{count} --stdout"));
    project.edit("rtl/adder.v", SAME, "assign same = b == a;");
    project.shell("git commit -qam swap && sed -i '1i // A note.' rtl/adder.v && git commit -qam note").exits(0);
    assert_eq!(series(2), ["rtl/adder.v:4"]);
    project.shell("git mv rtl/adder.v rtl/sum.v && git commit -qm move").exits(0);
    project.edit("rtl/sum.v", SUM, "assign sum = b + a;");
    project.shell("git commit -qam again").exits(0);
    assert_eq!(series(4), ["rtl/sum.v:3", "rtl/sum.v:4"]);
    assert_eq!(series(3), ["rtl/sum.v:3"]);
    project.shell("git format-patch -4 --stdout > old.diff && sed -i 's/b == a/a == b/' rtl/sum.v").exits(0);
    project.bitmoth(&["run", "--in-diff", "old.diff"]).exits(2).says("rtl/sum.v:4 is not as the diff has it");
}

#[test]
fn the_manuals_pipelines_work() {
    let manual = include_str!("../../docs/ci.md");
    let examples = manual.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let services = [
        (r#"(step["run"] for step in file["jobs"]["mutants"]["steps"][2:] if "run" in step)"#, "mutants.sarif"),
        (r#"file["mutants"]["script"]"#, "mutants.xml"),
    ];
    assert_eq!(examples.clone().count(), services.len());
    for (example, (commands, product)) in examples.zip(services) {
        let project = repository("", json!({"num_mutations": 1, "proof_time": 0}));
        project.write("../pipeline.yml", example);
        let extract = format!("import sys, yaml; file = yaml.safe_load(sys.stdin); print(*{commands}, sep=chr(10))");
        let script = project.shell(&format!("python -c '{extract}' < ../pipeline.yml")).exits(0).out;
        let variables = "GITHUB_BASE_REF=main GITHUB_STEP_SUMMARY=../summary.md CI_MERGE_REQUEST_DIFF_BASE_SHA=main";
        let push = || project.shell(&format!("set -e; git commit -qam change; export {variables}\n{script}"));
        project.shell("git remote add origin . && git fetch -q && git checkout -qb topic").exits(0);

        project.write("README.md", "A small adder.\n");
        push().exits(0).says("Kill rate n/a");
        project.edit("rtl/adder.v", SAME, "assign same = b == a;");
        push().exits(3).says("does not reach");
        assert!(
            project.read(product).contains("not_detected") && project.read("mutants.html").contains("not_detected")
        );
        project.write("tb.sv", &testbench("if (same !== 0) $fatal; force dut.b = 3; #1 if (same !== 1) $fatal;"));
        push().exits(0).says("Kill rate 100.0%");
    }
}
