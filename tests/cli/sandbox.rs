//! The commands must build the sandbox's copy, and must leave the user's files alone.

use serde_json::json;

use crate::support::{CAUGHT, CHECK, ICARUS, Project, files_under};

fn building(source: &str) -> serde_json::Value {
    json!({"sim_command": ICARUS.replace("rtl/adder.v", source)})
}

#[test]
fn absolute_paths_are_redirected_wherever_they_stand() {
    Project::adder(CHECK, building("@ROOT@/rtl/adder.v")).judges_rightly();

    let listed = Project::adder(CHECK, building("-f files.f"));
    listed.write("files.f", "@ROOT@/rtl/adder.v\n");
    listed.judges_rightly();

    let mut by_variable = Project::adder(CHECK, building("$DESIGN/adder.v"));
    by_variable.variables.push(("DESIGN".to_owned(), by_variable.root.join("rtl").display().to_string()));
    by_variable.judges_rightly();

    let linked = Project::adder(CHECK, building("sources/adder.v"));
    std::os::unix::fs::symlink(linked.root.join("rtl"), linked.root.join("sources")).unwrap();
    linked.judges_rightly();
}

#[test]
fn git_finds_the_sandbox_and_cannot_clean_the_user_s_files() {
    let mut settings = building("$(git rev-parse --show-toplevel)/rtl/adder.v");
    settings["clean_commands"] = json!(["git clean -fdx"]);
    let project = Project::adder(CHECK, settings);
    project.shell("git init -q && git add . && git -c user.name=t -c user.email=t@example.org commit -qm design && echo mine > notes").exits(0);
    project.judges_rightly();
    assert_eq!(project.shell("git status --porcelain").out, "?? notes\n");
}

#[test]
fn a_route_to_the_original_that_cannot_be_redirected_stops_the_run() {
    let project = Project::adder(CHECK, building("$(cat @OUTSIDE@/where)/rtl/adder.v"));
    project.write("../where", "@ROOT@");
    project.bitmoth(&["run"]).exits(2).says("sandbox's copy of rtl/adder.v");
    assert_eq!(project.report()["summary"]["pending"], 2);
}

#[test]
fn a_makefile_that_knows_no_dependencies_still_builds_each_mutant() {
    let project = Project::adder(CHECK, json!({"sim_command": "make", "num_jobs": 1}));
    project.write(
        "Makefile",
        "passed: tb.vvp\n\tvvp tb.vvp\n\ttouch passed\ntb.vvp:\n\tiverilog -g2012 -o tb.vvp tb.sv rtl/adder.v\n",
    );
    project.judges_rightly();

    // The user's own build is copied with the design, and nothing would ever replace it.
    project.shell("make tb.vvp && rm -r results").exits(0);
    project.bitmoth(&["run"]).exits(2).says("rtl/adder.v").says("`exclude`");
    project.configure(json!({"sim_command": "make", "exclude": ["*.vvp"]}));
    project.judges_rightly();
}

#[test]
fn a_test_that_runs_an_old_build_stops_the_run() {
    let project = Project::adder(
        CHECK,
        json!({"build_command": "iverilog -g2012 -o new.vvp tb.sv rtl/adder.v", "sim_command": "vvp old.vvp"}),
    );
    project.shell("iverilog -g2012 -o old.vvp tb.sv rtl/adder.v").exits(0);
    project.bitmoth(&["run"]).exits(4).says("rtl/adder.v: it is built, but none of its modules is simulated");
}

#[test]
fn a_build_kept_outside_the_project_is_renewed_and_never_shared() {
    let project = Project::adder(CHECK, json!({"sim_command": "make"}));
    project.write(
        "Makefile",
        "OUT = @OUTSIDE@/tb.vvp\nrun: $(OUT)\n\t@vvp $<\n$(OUT): tb.sv rtl/adder.v\n\t@iverilog -g2012 -o $@ $^\n",
    );
    project.judges_rightly().says("one at a time");
}

#[test]
fn a_shared_file_is_noticed_behind_a_variable_and_when_it_is_removed_again() {
    for end in ["", "; rm $SCRATCH/log"] {
        let command = format!("{ICARUS} > $SCRATCH/log; cat $SCRATCH/log{end}");
        let mut project = Project::adder(CHECK, json!({"sim_command": command, "num_jobs": 2}));
        project.variables.push(("SCRATCH".to_owned(), project.outside.path().display().to_string()));
        project.judges_rightly().says("one at a time");
        project.bitmoth(&["diagnose", "--proof-time", "0"]).exits(0).says("not_detected");
    }
}

#[test]
fn a_test_that_runs_an_old_build_beside_a_sound_one_is_pointed_out() {
    let tests = json!([{"name": "sound", "command": ICARUS}, {"name": "stale", "command": "vvp old.vvp"}]);
    let project = Project::adder(CHECK, json!({"sim_command": null, "tests": tests}));
    project.shell("iverilog -g2012 -o old.vvp tb.sv rtl/adder.v").exits(0);
    project.judges_rightly().says("`stale` simulates no module");
}

#[test]
fn ignored_firmware_is_copied_and_environments_are_not() {
    let command = format!(
        "test -f firmware/rom.hex && test -L .venv && test -L big && test ! -e obj_dir && test ! -e docs && {ICARUS}"
    );
    let project = Project::adder(CHECK, json!({"sim_command": command, "link": ["big"], "exclude": ["docs/**"]}));
    for name in ["firmware/rom.hex", ".venv/pyvenv.cfg", "obj_dir/Vtb", "docs/manual.txt", "big/data"] {
        project.write(name, "");
    }
    project.write(".gitignore", "firmware\n");
    project.shell("git init -q").exits(0);
    project.judges_rightly();
}

#[test]
fn the_user_s_own_tools_see_no_sandbox() {
    // The test itself looks at the project from outside, while its sandbox exists.
    let look = "cd \"$(cat @OUTSIDE@/where)\" && test -f sim/FUSESOC_IGNORE && pytest -q --collect-only -p no:cacheprovider | grep -q '^1 test'";
    let mut project = Project::adder(CHECK, json!({"sim_command": format!("{ICARUS} && {look}")}));
    project.variables.push(("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned()));
    project.write("../where", "@ROOT@");
    project.write("test_adder.py", "def test_adder():\n    pass\n");
    project.judges_rightly();
    assert_eq!(project.shell("find . -name '*.v'").out, "./rtl/adder.v\n");
}

#[test]
fn folders_of_the_user_s_own_stay_untouched() {
    let project = Project::adder(CHECK, json!({"clean_commands": ["rm -rf @ROOT@/results @ROOT@/sim"]}));
    project.write("sim/wave.do", "mine");
    project.write("results/last.csv", "mine");
    let before = [files_under(&project.root.join("sim")), files_under(&project.root.join("results"))];
    project.judges_rightly().says("bitmoth-sim/").says("bitmoth-results/");
    assert_eq!([files_under(&project.root.join("sim")), files_under(&project.root.join("results"))], before);

    project.configure(json!({"work_dir": "rtl"}));
    project.bitmoth(&["run"]).exits(2).says("files that bitmoth did not make");
}

#[test]
fn a_target_is_never_written_through_a_link() {
    let project = Project::adder(CHECK, json!({}));
    project.shell("mv rtl ../elsewhere && ln -s ../elsewhere rtl && chmod a-w rtl/adder.v").exits(0);
    let before = project.root.join("rtl/adder.v").metadata().unwrap().modified().unwrap();
    project.judges_rightly();
    assert_eq!(project.root.join("rtl/adder.v").metadata().unwrap().modified().unwrap(), before);
}

#[test]
fn a_file_name_never_becomes_shell_syntax() {
    let project = Project::named("my dé'sign $(x)");
    project.add_adder(CHECK, json!({"sim_command": null, "simulator": "icarus", "testbench_files": ["it's; a tb.sv"]}));
    project.shell("mv tb.sv \"it's; a tb.sv\"").exits(0);
    project.judges_rightly();
    let shown = project.bitmoth(&["show", &project.field("a - b", "id")]).out;
    project.shell(shown.split_once("into a shell:").unwrap().1).says("FAIL: 1");
}

#[test]
fn commands_that_clean_and_write_reach_no_file_through_a_link() {
    let project = Project::adder(
        CHECK,
        json!({
            "design_root_path": ".", "clean_commands": ["rm -rf build/* inner/* ../beside"],
            "sim_command": format!("echo new | tee build/log hard soft inner/log; {ICARUS}"),
        }),
    );
    ["../elsewhere/log", "../elsewhere/deep/file", "../note", "../beside", "out/log", "hard"]
        .iter()
        .for_each(|name| project.write(name, "mine"));
    project.shell("ln -s ../elsewhere build; ln -s ../note soft; ln -s \"$PWD/out\" inner; ln -s . ../elsewhere/loop; ln hard rtl/adder.v ..").exits(0);
    let before = files_under(project.outside.path());
    project.judges_rightly();
    let after = files_under(project.outside.path());
    before.iter().for_each(|(name, content)| assert_eq!(after.get(name), Some(content), "{name}"));
    project.shell("test \"$(ls ../elsewhere | wc -l)\" = 3").exits(0);
}

#[test]
fn a_sandbox_takes_only_what_the_tests_ask_for_of_a_large_repository() {
    let mut project = Project::empty();
    project.shell("git init -q; mkdir -p ip/other/rtl soft; cd ip/other/rtl; touch {1..4100}.v").exits(0);
    project.write("ip/adder/rtl/adder.v", crate::support::ADDER);
    project.write("ip/adder/tb.sv", &crate::support::testbench(CHECK));
    project.write(
        "ip/adder/mutations.json",
        &json!({"rtl/adder.v": crate::support::snippets(&[crate::support::CAUGHT, crate::support::MISSED])})
            .to_string(),
    );
    project.write("ip/adder/Makefile", "include ../../flow/rules.mk\n");
    // The vectors are found by a wildcard, which would find none without complaint.
    let looks = "cat ../../data/rom.hex; for file in ../common/*.txt; do cat $$file; done 2>&1";
    project.write("flow/rules.mk", &format!("all:\n\t{looks}; {ICARUS}\n"));
    project.write("ip/common/vectors.txt", "the vectors\n");
    project.write("data/rom.hex", "the firmware\n");
    project.write("ip/adder/config.json", r#"{"target_files": ["rtl/adder.v"], "sim_command": "make -s"}"#);
    project.folder = project.root.join("ip/adder");
    project.judges_rightly();
    let id = project.field(CAUGHT.1, "id");
    project.shell(&format!("cat results/{id}/bitmoth.log")).says("the vectors").says("the firmware");
    let export = format!("bitmoth show {id} --export $TMPDIR/copy; cd $TMPDIR/copy/design");
    project.shell(&format!("{export}; test -f data/rom.hex && test ! -e ip/other/rtl")).exits(0);
}

#[test]
fn nothing_that_a_test_uses_is_left_out_for_its_name() {
    let body = format!(r#"$dumpfile("obj_dir/waves/tb.vcd"); $dumpvars; {CHECK}"#);
    let reads =
        "cat sim_build/vectors golden/results.xml; test ! -f sim_build/old.vvp || exit; touch sim_build/old.vvp";
    let project = Project::adder(&body, json!({"sim_command": format!("mkdir -p sim_build; {reads}; {ICARUS}")}));
    project.shell("mkdir -p obj_dir/waves sim_build golden; touch sim_build/old.vvp").exits(0);
    project.write("sim_build/vectors", "the vectors\n");
    project.write("golden/results.xml", "the golden results\n");
    project.judges_rightly();
    project.shell("cat results/*/bitmoth.log").says("the vectors").says("the golden results");
}

#[test]
fn the_tests_files_in_tmpdir_never_meet_bitmoth_s_own() {
    let names = "trace-0-tb monitor-0 instructions record";
    let write = format!("{ICARUS} > out; for name in {names}; do grep -c PASS out > $TMPDIR/$name; done; echo done");
    let check = format!("cd $TMPDIR; test \"$(cat {names} | tr -d '\\n')\" = 1111 && echo PASS");
    let tests = json!([{"name": "write", "command": write}, {"name": "check", "command": check}]);
    let project = Project::adder(CHECK, json!({"sim_command": "", "tests": tests}));
    project.judges_rightly();
    assert_eq!(project.field(CAUGHT.1, "test"), "check");
}
