//! What the baseline is seen to run and to read decides the mutants, the verdicts, and when those go stale.

use serde_json::json;

use crate::support::{BROKEN, CAUGHT, CHECK, ICARUS, MISSED, Project};

const CURRENT: &str = "every mutant has a current verdict";

fn without_strace(mut project: Project) -> Project {
    project.write("../bin/strace", "#!/bin/sh\necho 'ptrace: Operation not permitted' >&2; exit 1\n");
    project.shell("chmod +x ../bin/strace").exits(0);
    project.variables[0].1.insert_str(0, &format!("{}/bin:", project.outside.path().display()));
    project
}

#[test]
fn each_test_s_defines_and_include_folders_reach_the_parser() {
    let tests = json!([{"name": "fast", "command": "sh run.sh FAST"}, {"name": "slow", "command": "sh run.sh SLOW"}]);
    let project = Project::adder(CHECK, json!({"sim_command": null, "tests": tests}));
    project.write("run.sh", &ICARUS.replace("-g2012", "-g2012 -D$1 -I lib/inc"));
    project.write("lib/inc/sum.vh", "`define HAS_SUM\n");
    let branches = "`include \"sum.vh\"\n`ifndef HAS_SUM\n`elsif FAST\nassign sum = a + b;\n`elsif SLOW\nassign sum = b + a;\n\
                    `else\nassign sum = a + a;\n`endif";
    project.edit("rtl/adder.v", "assign sum = a + b;", branches);
    project.shell("rm mutations.json; bitmoth mutate --type arithmetic,relational && bitmoth run").exits(0);
    assert_eq!([project.field("a - b", "test"), project.field("b - a", "test")], ["fast", "slow"]);
    assert!(project.mutants().iter().all(|mutant| mutant["mutated_code"] != "a - a"));
    let build = &project.report()["measured"]["conditions"][0]["builds"][0];
    assert_eq!((&build["defines"], &build["include_dirs"]), (&json!(["FAST"]), &json!(["lib/inc"])));
    project.bitmoth(&["run"]).exits(0).says(CURRENT);
}

#[test]
fn only_a_compiler_s_own_end_makes_a_mutant_invalid() {
    let body = r#"if (sum !== 5) $display("tb.sv:7: error: out of memory, and no license"); $display("done");"#;
    // The script hides the compiler's words and its status.
    let project = Project::adder(
        body,
        json!({"sim_command": "iverilog -g2012 -o tb.vvp tb.sv rtl/adder.v 2>/dev/null; vvp -n tb.vvp"}),
    );
    project.import(&[CAUGHT, MISSED, BROKEN]);
    project.judges_rightly();
    assert_eq!(project.verdict(BROKEN.1), "invalid");
    let ended = |name, role| json!({"name": name, "role": role, "exit": {"status": 0}, "count": 1});
    assert_eq!(project.mutant(CAUGHT.1)["programs"], json!([ended("iverilog", "compiler"), ended("vvp", "simulator")]));
}

#[test]
fn a_simulator_that_is_told_to_stop_from_outside_gives_no_verdict() {
    // `vvp` answers SIGTERM by finishing with status 0, and so would seem to have lost its PASS.
    let project = Project::adder(&format!("while (same === 1) #1; {CHECK}"), json!({"timeout": 600}));
    let stop = r#"bitmoth run -j 1 & while kill -0 $!; do for process in $(grep -lsx vvp /proc/*/comm | xargs -r dirname); do
        [[ $(readlink $process/cwd) == $PWD/* ]] && grep -qs 'a != b' $process/cwd/rtl/adder.v && kill ${process#/proc/}
        done; sleep 0.1; done 2>/dev/null; wait $!"#;
    project.shell(stop).exits(1).says("`vvp` got SIGTERM from outside");
    assert_eq!([project.verdict(CAUGHT.1), project.verdict(MISSED.1)], ["killed", "error"]);

    project.configure(json!({"timeout": 600, "sim_command": ICARUS.replace("vvp -n", "timeout -s KILL 5 vvp -n")}));
    project.bitmoth(&["run"]).exits(0).says("1 timeout");
}

#[test]
fn a_baseline_that_cannot_write_its_waveforms_has_checked_nothing() {
    let body = format!(r#"$dumpfile("waves/tb.vcd"); $dumpvars; #1 {CHECK}"#);
    let project = Project::adder(&body, json!({"sim_command": format!("{ICARUS} && echo finished")}));
    project.bitmoth(&["run"]).exits(4).says("waves/tb.vcd");
}

#[test]
fn a_new_file_counts_only_if_the_tests_go_on_to_use_it() {
    let command = format!("for file in checks/*; do case $file in *.off) ;; *) sh $file;; esac; done; {ICARUS}");
    let project = Project::adder(CHECK, json!({"sim_command": command}));
    project.write("checks/first.sh", "");
    project.judges_rightly();
    project.write("checks/second.off", "");
    assert_eq!(project.report()["summary"]["pending"], 0);
    project.bitmoth(&["run"]).exits(0).says("checks/second.off is new").says(CURRENT);
    assert!(!project.bitmoth(&["run"]).exits(0).err.contains("baseline"));

    // One of these looks like a test, and the other does not.
    for (name, pending) in [("checks/third.sh", 2), ("checks/fourth", 0)] {
        project.write(name, "grep -q 'a != b' rtl/adder.v && echo FAIL");
        assert_eq!(project.report()["summary"]["pending"], pending);
        project.bitmoth(&["run"]).exits(0).says("2 killed");
        project.shell(&format!("rm {name}")).exits(0);
        project.judges_rightly();
    }
}

#[test]
fn a_file_that_is_only_asked_for_counts_when_it_comes_or_goes() {
    let strict = "test -f strict && grep -q 'a != b' rtl/adder.v && echo FAIL";
    let project = Project::adder(CHECK, json!({"sim_command": format!("{strict}; {ICARUS}")}));
    project.judges_rightly();
    project.shell("touch strict; bitmoth run").exits(0).says("2 killed");
    project.shell("rm strict").exits(0);
    project.judges_rightly();
}

#[test]
fn a_python_module_outside_counts_though_only_its_compiled_copy_is_read() {
    let check = "PYTHONPATH=@OUTSIDE@/vip python3 -c 'import checks'";
    let project = Project::adder(CHECK, json!({"sim_command": format!("{check} && {ICARUS}")}));
    let by_hand = "cd ../vip && python3 -m compileall -q checks.py";
    project.write("../vip/checks.py", "");
    project.shell(by_hand).exits(0);
    project.judges_rightly();
    project.write("../vip/checks.py", "assert 'a != b' not in open('rtl/adder.v').read()\n");
    project.shell(by_hand).exits(0);
    project.bitmoth(&["run"]).exits(0).says("2 killed");
}

#[test]
fn a_variable_that_a_script_mentions_counts_for_a_run_and_not_for_a_report() {
    let project = Project::adder(CHECK, json!({"sim_command": "make -s"}));
    project.write("Makefile", &format!("SUITE ?= smoke\nall:\n\ttest $(SUITE) != broken && {ICARUS}\n"));
    project
        .shell("SUITE=secret-value bitmoth run && UNRELATED=1 SUITE=secret-value bitmoth run")
        .exits(0)
        .says(CURRENT);
    project.shell("grep -rq secret-value results").exits(1);
    assert_eq!(project.report()["summary"]["pending"], 0);

    // A run in the wrong environment loses nothing.
    project.shell("SUITE=broken bitmoth run").exits(4).says("the variable SUITE has changed");
    project.shell("SUITE=secret-value bitmoth run").exits(0).says(CURRENT);
    project.judges_rightly().says("judging 2 mutants");
}

#[test]
fn a_file_outside_the_design_counts_where_it_exists() {
    let command = ICARUS.replace("-g2012", "-g2012 -I$VIP");
    for is_watched in [true, false] {
        let mut project = Project::adder("`include \"checks.vh\"", json!({"sim_command": command}));
        project.variables.push(("VIP".to_owned(), project.outside.path().join("vip").display().to_string()));
        project.write("../vip/checks.vh", &format!("{CHECK}\n"));
        let project = if is_watched { project } else { without_strace(project) };
        project.shell("touch -d '1 minute ago' ../vip ../vip/checks.vh").exits(0);
        project.judges_rightly();
        project.shell("mv ../vip ../away && bitmoth report && mv ../away ../vip").exits(0).says("0 pending");
        project.write("../vip/checks.vh", "$display(\"PASS\");\n");
        project.bitmoth(&["run"]).exits(0).says("2 survived");
    }
}

#[test]
fn without_watching_it_says_so_once_and_takes_every_file_to_matter() {
    let project = without_strace(Project::adder(CHECK, json!({})));
    project.import(&[CAUGHT, MISSED, BROKEN]);
    project.write("unread.dat", "1");
    let said = project.judges_rightly().says("Operation not permitted").err;
    assert_eq!((said.matches("cannot be watched").count(), project.verdict(BROKEN.1).as_str()), (1, "invalid"));
    project.shell("bitmoth report > report.log; bitmoth run").exits(0).says(CURRENT);
    for change in ["echo 2 > unread.dat", "touch new.vec"] {
        project.shell(change).exits(0);
        project.judges_rightly().says("judging 3 mutants");
    }
}

#[test]
fn tests_that_fail_under_a_tracer_run_without_one() {
    let command = format!("grep -q 'TracerPid:.0' /proc/self/status && {ICARUS}");
    Project::adder(CHECK, json!({"sim_command": command})).judges_rightly().says("they fail under `strace`");
}
