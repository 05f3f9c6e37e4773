//! `run --shard` and `merge`.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{CAUGHT, CHECK, ICARUS, MISSED, Project, files_under};

/// The adder with the operators' mutants still to make, in a folder of another name each time.
pub fn machine(name: &str, settings: Value) -> Project {
    let project = Project::named(name);
    project.add_adder(CHECK, settings);
    project.shell("rm mutations.json").exits(0);
    project.edit("rtl/adder.v", "endmodule", "  wire [3:0] spare = a > b ? a & b : a - 4'd1;\nendmodule");
    project
}

/// The report without what depends on the clock.
pub fn findings(project: &Project) -> Value {
    let mut report = project.report();
    for mutant in report["mutants"].as_array_mut().unwrap() {
        mutant["seconds"].take();
        mutant["strategy"].take();
    }
    report["tests"].as_array_mut().unwrap().iter_mut().for_each(|test| drop(test["seconds"].take()));
    report
}

fn results(project: &Project) -> String {
    project.root.join("results").display().to_string()
}

/// A copy of the adder that has judged `shard` of its two mutants.
fn judged(shard: &str, change: impl FnOnce(&mut Project)) -> Project {
    let mut project = Project::adder(CHECK, json!({}));
    change(&mut project);
    project.bitmoth(&["run", "--shard", shard]).exits(0);
    project
}

#[test]
fn shards_of_other_machines_merge_into_what_one_run_gives() {
    let sample = ["mutate", "--count", "8", "--seed", "3"];
    let whole = machine("whole", json!({}));
    whole.bitmoth(&sample).exits(0);
    whole.bitmoth(&["run"]).exits(0);
    let shards = [("1/3", "3 mutants:"), ("2/3", "3 mutants:"), ("3/3", "2 mutants:")].map(|(shard, size)| {
        let project = machine(&shard.replace('/', " of "), json!({}));
        project.bitmoth(&sample).exits(0);
        project.bitmoth(&["run", "--shard", shard]).exits(0).says(size);
        project
    });

    let home = machine("home", json!({}));
    home.bitmoth(&["merge", &results(&shards[1])]).exits(0).says("missing shards: 1/3, 3/3");
    home.bitmoth(&["merge", &results(&shards[2]), &results(&shards[2])]).exits(0).says("missing shard: 1/3");
    let ran = home.bitmoth(&["merge", shards[0].root.to_str().unwrap(), &results(&shards[1])]).exits(0).says("3 new");
    assert!(!ran.err.contains("missing"), "{}", ran.err);
    assert_eq!(findings(&home), findings(&whole));
    assert!(home.report()["summary"]["killed"] != 0 && home.report()["summary"]["survived"] != 0);
    assert_eq!(home.read("results/ids.json"), whole.read("results/ids.json"));
    let logs = |project: &Project| Vec::from_iter(files_under(&project.root.join("results")).into_keys());
    assert_eq!(logs(&home), logs(&whole));
    home.bitmoth(&["run"]).exits(0).says("every mutant has a current verdict");
    home.edit("tb.sv", "#1;", "#2;");
    assert_eq!(home.report()["summary"]["pending"], 8);
}

#[test]
fn shards_run_side_by_side_in_one_project() {
    let project = Project::adder(CHECK, json!({}));
    let together = "for k in 1 2 3; do bitmoth run --shard $k/3 --results shards/$k & ids+=($!); done
        for id in ${ids[@]}; do wait $id || exit; done";
    project.shell(together).exits(0);
    assert_eq!(project.report()["summary"]["pending"], 2);
    project.shell("bitmoth merge shards/*").exits(0).says("1 killed, 0 timeout, 1 survived");

    project.configure(json!({"sim_command": ICARUS.replace("tb.vvp", "@OUTSIDE@/tb.vvp")}));
    project.bitmoth(&["run", "--shard", "1/2", "--results", "shards/1"]).exits(2).says("spoil each other");
}

#[test]
fn results_of_other_sources_seeds_or_simulators_are_refused_whole() {
    let (home, good) = (Project::adder(CHECK, json!({})), judged("1/2", |_| {}));
    let refuses = |change: fn(&mut Project), cause: &str| {
        home.bitmoth(&["merge", &results(&good), &results(&judged("2/2", change))]).exits(2).says(cause);
        assert_eq!(home.report()["summary"]["pending"], 2);
    };
    refuses(|other| other.edit("tb.sv", "#1;", "#2;"), "tb.sv changed");
    refuses(|other| other.configure(json!({"sim_seed": 5})), "the config changed");
    refuses(|other| other.variables.push(("RANDOM_SEED".into(), "5".into())), "RANDOM_SEED=5");
    refuses(|other| other.import(&[CAUGHT, ("a == b", "a < b")]), "other mutants");
    let with_another_icarus = |other: &mut Project| {
        let real = other.shell("command -v iverilog").out;
        let script = format!("#!/bin/sh\n[ \"$1\" = -V ] && echo 'Icarus 99' && exit\nexec {} \"$@\"\n", real.trim());
        other.write("../bin/iverilog", &script);
        other.shell("chmod +x ../bin/iverilog").exits(0);
        other.variables[0].1.insert_str(0, &format!("{}/bin:", other.outside.path().display()));
    };
    refuses(with_another_icarus, "was run with Icarus 99");

    home.bitmoth(&["merge", "nowhere"]).exits(2).says("nowhere has no bitmoth.db");
    home.write("../cut/bitmoth.db", "SQLite format 3");
    home.bitmoth(&["merge", "../cut"]).exits(2).says("Nothing is merged");
    for shard in ["0/2", "3/2", "2", "1/0"] {
        home.bitmoth(&["run", "--shard", shard]).exits(2).says("K from 1 to N");
    }
}

#[test]
fn runs_that_disagree_give_no_verdict() {
    let command = json!({"sim_command": format!("{ICARUS} && ! grep -q \"${{FLAKE:-none}}\" rtl/adder.v")});
    let (home, other) = (Project::adder(CHECK, command.clone()), Project::adder(CHECK, command));
    home.judges_rightly();
    other.shell("FLAKE='a != b' bitmoth run --shard 1/1").exits(0).says("2 killed");
    home.bitmoth(&["merge", &results(&other)]).exits(1).says("runs disagree on 1 mutant");
    assert_eq!([home.verdict(CAUGHT.1), home.verdict(MISSED.1)], ["killed", "error"]);
}

#[test]
fn a_shard_brings_its_diagnoses_and_nothing_that_leads_outside() {
    let shard = judged("1/1", |_| {});
    shard.bitmoth(&["diagnose", "--proof-time", "0"]).exits(0);
    let [caught, missed] = [CAUGHT.1, MISSED.1].map(|code| shard.field(code, "id"));
    let (from, private) = (shard.root.join("results"), shard.outside.path().join("private"));
    shard.write("../private/bitmoth.log", "private");
    std::fs::remove_dir_all(from.join(&caught)).unwrap();
    symlink(&private, from.join(&caught)).unwrap();
    symlink(private.join("bitmoth.log"), from.join(&missed).join("waves.vcd")).unwrap();
    symlink("../..", from.join(&missed).join("up")).unwrap();
    let before = files_under(shard.outside.path());

    let home = Project::adder(CHECK, json!({}));
    home.bitmoth(&["merge", &results(&shard)]).exits(0);
    assert_eq!(home.field(MISSED.1, "diagnosis"), "not_detected");
    let evidence = format!("results/{missed}/.evidence.json");
    assert_eq!(home.read(&evidence), shard.read(&evidence));
    assert_eq!(home.shell("find . -type l; grep -rl private .").out, "");
    assert_eq!(files_under(shard.outside.path()), before);

    let test = json!({"name": "../../escaped", "text": "", "module": "adder", "failure": ""});
    home.write(&evidence, &json!({"format": 1, "test": test}).to_string());
    home.bitmoth(&["suggest", &missed, "--apply"]).exits(2).says("names its test by a path");

    shard.database().execute("UPDATE judgements SET mutant = '../../escape' WHERE mutant = ?", [&caught]).unwrap();
    home.bitmoth(&["merge", &results(&shard)]).exits(2).says("hexadecimal digits");
    assert!(from.join("bitmoth.db").exists());
    std::fs::rename(from.join("bitmoth.db"), private.join("real.db")).unwrap();
    symlink(private.join("real.db"), from.join("bitmoth.db")).unwrap();
    home.bitmoth(&["merge", &results(&shard)]).exits(2).says("is no plain file");
}

/// A scheduler signals the simulator and bitmoth alike, and the simulator may be first.
#[test]
fn a_simulator_that_dies_with_its_job_kills_no_mutant() {
    // The first mutant dies as if by that signal, and the second's test interrupts bitmoth.
    let dies = r#"if grep -q 'a - b\|a != b' rtl/adder.v; then mkdir "$ONCE" || kill -INT $PPID; exit 143; fi"#;
    let project = Project::adder(CHECK, json!({"sim_command": format!("{dies}; {ICARUS}")}));
    project.shell("LSB_JOBID=7 ONCE=$TMPDIR/once bitmoth run --shard 1/1 --jobs 1 --strategy rebuild").exits(130);
    assert_eq!(project.report()["summary"]["pending"], 2);
}

#[test]
fn slurm_s_flags_are_checked_before_anything_is_submitted() {
    let project = Project::adder(CHECK, json!({}));
    project.bitmoth(&["run", "--slurm", "2", "--sbatch-args", "--array=1-9"]).exits(2).says("leave out --array");
    project.bitmoth(&["run", "--slurm", "2", "--shard", "1/2"]).exits(2);
    project.shell("PATH=${PATH%%:*} bitmoth run --slurm 2").exits(1).says("`sbatch` is not on the PATH");
}
