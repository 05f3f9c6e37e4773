//! What users have stored: it opens in every later release, and is never silently replaced.

use serde_json::{Value, json};

use crate::support::{BINARY, CAUGHT, CHECK, MISSED, Project, files_under, testbench};

#[test]
fn a_damaged_database_is_set_aside_and_reported() {
    let project = Project::adder(CHECK, json!({}));
    let damages = [
        "echo nonsense nonsense nonsense > results/bitmoth.db",
        ": > results/bitmoth.db",
        "truncate -s 5000 results/bitmoth.db",
        "LC_ALL=C sed -i 's/\"passed\"/\"pa!sed\"/g' results/bitmoth.db",
        "python3 -c \"import sqlite3; sqlite3.connect('results/bitmoth.db').executescript('DELETE FROM outcomes')\"",
    ];
    for (count, damage) in damages.iter().enumerate() {
        project.judges_rightly().says("judging 2 mutants");
        project.shell(&format!("{damage}; cp results/bitmoth.db ../damaged")).exits(0);
        let aside = format!("results/bitmoth.db.damaged-{}", count + 1);
        project.bitmoth(&[["report", "run"][count % 2]]).exits(1).says("is damaged").says(&aside);
        project.shell(&format!("cmp ../damaged {aside}")).exits(0);
    }
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let project = Project::adder(CHECK, json!({"format": 1}));
    project.shell("rm mutations.json && bitmoth run && bitmoth diagnose").exits(0);
    let id = project.field(MISSED.1, "id");
    project.bitmoth(&["waive", &id, "--reason", "unused"]).exits(0);
    let refuses = |arguments: &[&str], format: u32| {
        let before = files_under(&project.root);
        project.bitmoth(arguments).exits(2).says(&format!("has format {format}")).says("upgrade bitmoth");
        assert!(files_under(&project.root) == before, "{arguments:?}");
    };
    let evidence = format!("results/{id}/.evidence.json");
    for (file, field, arguments) in [
        ("config.json", "\"format\":1", &["run"][..]),
        ("mutations.json", "\"format\":1", &["mutate"]),
        ("waivers.json", "\"format\": 1", &["waive", &id, "--undo"]),
        (&evidence, "\"format\":1", &["show", &id]),
    ] {
        let before = project.read(file);
        project.edit(file, field, "\"format\":3");
        refuses(arguments, 3);
        project.write(file, &before);
    }
    project.database().pragma_update(None, "user_version", 3).unwrap();
    refuses(&["run"], 3);

    project.write("../data/bitmoth/play.json", r#"{"format": 2, "scores": "in another shape"}"#);
    project.bitmoth(&["tasks", "list"]).says("play.json has format 2");
}

/// Fields may be added, and none may go or change.
#[track_caller]
fn keeps(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(then), _) => then.iter().for_each(|(name, value)| {
            keeps(value, now.get(name).unwrap_or(&json!("(missing)")), &format!("{place}.{name}"))
        }),
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| keeps(then, now, place))
        }
        _ => assert_eq!(then, now, "{place}"),
    }
}

/// The files of a folder under `released/` are never edited: a new format gets a new folder.
fn format_1() -> Project {
    let mut project = Project::copy_of("tests/projects/released/1");
    project.folder = project.root.join("project");
    project.variables.push(("XDG_DATA_HOME".to_owned(), project.root.join("home").display().to_string()));
    project
}

#[track_caller]
fn reports_as_released(project: &Project) {
    keeps(&serde_json::from_str(&project.read("report.json")).unwrap(), &project.report(), "report");
}

fn format_of(project: &Project) -> u32 {
    project.database().pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

/// Drawing the same mutants again opens the database for writing, and changes no verdict.
const MIGRATE: [&str; 3] = ["mutate", "--seed", "3"];

#[test]
fn what_format_1_stored_opens_whole() {
    let project = format_1();
    let before = files_under(&project.root);
    reports_as_released(&project);
    assert!(files_under(&project.root) == before);
    project.bitmoth(&MIGRATE).exits(0);
    assert_eq!(format_of(&project), 2);
    reports_as_released(&project);
    project.bitmoth(&["show", "90aa"]).exits(0).says("No test is meant to look at the phase").says("+ phase");
    project.bitmoth(&["tasks", "list"]).exits(0).says("best 0.69").says("find_64935555e415");
    project.bitmoth(&["tasks", "check", "--simulator", "icarus", "find_64935555e415"]).exits(0);

    // The mutants are still known to be ours, and so follow the design.
    project.edit("project/meter.v", "// Counts", "\n// Counts");
    project.bitmoth(&["run"]).exits(0).says("7 mutants: 5 killed, 0 timeout, 2 survived").says("1 waived");
}

#[test]
fn verdicts_of_format_1_can_be_audited_and_the_next_run_judges_them_again() {
    let project = format_1();
    // The simulator here need not be the one that they were had with.
    project.database().execute("UPDATE bases SET inputs = json_set(inputs, '$.simulators', json('[]'))", []).unwrap();
    project.bitmoth(&["audit"]).exits(0).says("7 verdicts replayed the plain way: all agree");
    project.bitmoth(&["run"]).exits(0).says("judges by better rules").says("judging 7 mutants");
    project.bitmoth(&["run"]).exits(0).says("every mutant has a current verdict");
}

#[test]
fn a_shard_of_format_1_is_merged_and_left_as_it_is() {
    let (home, shard) = (format_1(), format_1());
    let before = files_under(&shard.root);
    home.shell("rm -r results").exits(0);
    home.bitmoth(&["merge", shard.folder.to_str().unwrap()]).exits(0).says("7 new");
    assert_eq!(home.mutants(), shard.mutants());
    assert!(files_under(&shard.root) == before);
}

#[test]
fn a_survivor_of_format_1_takes_a_new_diagnosis() {
    let project = format_1();
    project.database().execute("UPDATE verdicts SET outcome = json_remove(outcome, '$.diagnosis')", []).unwrap();
    project.bitmoth(&["diagnose", "--proof-time", "0"]).exits(0);
    project.bitmoth(&["show", "90aa"]).exits(0).says("Output `phase`");
}

#[test]
fn a_proof_of_format_1_counts_until_the_next_diagnosis_checks_it_again() {
    let project = format_1();
    let counts = || {
        let report = project.report();
        [report["summary"]["equivalent"].clone(), report["measured"]["unchecked_proofs"].clone()]
    };
    assert_eq!(counts(), [1, 1]);
    project.bitmoth(&["report"]).exits(0).says("1 proof from an earlier release, not checked again");
    project.bitmoth(&["diagnose"]).exits(0);
    assert_eq!(counts(), [1, 0]);
}

#[test]
fn a_migration_that_is_killed_halfway_loses_nothing() {
    const COPIES: i64 = 100_000;
    let project = format_1();
    // The verdicts of mutants that are gone make the migration large enough to be caught while it writes the file.
    let pad = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
        INSERT INTO verdicts SELECT printf('%012x', n), basis, patch, outcome FROM numbers, verdicts WHERE id = 'e66d74289966'";
    project.database().execute(pad, [COPIES]).unwrap();
    let size = |name: &str| project.folder.join("results").join(name).metadata().map_or(0, |file| file.len());
    let (whole, mut child) = (size("bitmoth.db"), project.command(BINARY).args(MIGRATE).spawn().unwrap());
    while size("bitmoth.db") == whole && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(size("bitmoth.db") > whole && size("bitmoth.db-journal") > 0, "the migration was not caught halfway");

    reports_as_released(&project);
    assert_eq!(format_of(&project), 1);
    project.bitmoth(&MIGRATE).exits(0);
    reports_as_released(&project);
    let stored: i64 = project.database().query_row("SELECT count(*) FROM outcomes", [], |row| row.get(0)).unwrap();
    assert_eq!(stored, COPIES + 7);
}

#[test]
fn damage_in_format_1_is_set_aside_whether_it_is_read_or_migrated() {
    for is_migrated in [false, true] {
        let project = format_1();
        project.database().execute("UPDATE verdicts SET outcome = '{\"verd' WHERE id = 'e66d74289966'", []).unwrap();
        if is_migrated {
            project.bitmoth(&MIGRATE).exits(0);
        }
        project.bitmoth(&["report"]).exits(1).says("is damaged").says("bitmoth.db.damaged-1");
    }
}

#[test]
fn each_step_s_outcome_is_stored_with_its_cause() {
    let test = |name: &str| {
        let command = format!("iverilog -g2012 -o {name}.vvp {name}.sv rtl/adder.v && vvp -n {name}.vvp");
        json!({"name": name, "command": command})
    };
    let tests = [test("smoke"), test("tb"), test("last")];
    let project = Project::adder(CHECK, json!({"sim_command": "", "build_command": "true", "tests": tests}));
    for name in ["smoke.sv", "last.sv"] {
        project.write(name, &testbench(r#"$display("PASS");"#));
    }
    project.judges_rightly();
    let outcomes = |code: &str| {
        let select = "SELECT group_concat(concat_ws(' ', kind, test, outcome), '; ' ORDER BY turn) FROM outcomes WHERE mutant = ?";
        project.database().query_row(select, [project.field(code, "id")], |row| row.get::<_, String>(0)).unwrap()
    };
    let start = r#"simulate smoke "passed"; simulate tb"#;
    assert_eq!(outcomes(CAUGHT.1), format!(r#"{start} {{"failed":{{"printed":"FAIL: 1"}}}}"#));
    assert_eq!(outcomes(MISSED.1), format!(r#"{start} "passed"; simulate last "passed""#));
    assert_eq!(project.field(CAUGHT.1, "reason"), "the test `tb` printed `FAIL: 1`");

    // Each outcome has its own inputs, and a survivor needs them all.
    project.edit("last.sv", "PASS", "PASSED");
    assert_eq!([project.verdict(CAUGHT.1), project.verdict(MISSED.1)], ["killed", "pending"]);
}

/// The names are the stored format, and the sentences are what reports give as `reason`.
#[test]
fn every_stored_cause_is_read_and_worded() {
    let (megabyte, time) = (1 << 20, json!({"secs": 2, "nanos": 500_000_000}));
    let differs = json!({"number": 2, "line": "b", "baseline": null});
    let later = json!({"verdict": "killed", "reason": "it failed"});
    let causes = [
        ("failed", json!({"case_failed": {"case": "add", "message": ""}}), "add failed"),
        ("failed", json!({"case_missing": "add"}), "add passes in the baseline, and did not here"),
        ("failed", json!({"printed": "FAIL"}), "the test printed `FAIL`"),
        ("failed", json!({"line_missing": "PASS"}), "the test ended without the baseline's `PASS`"),
        ("failed", json!({"exit_status": 3}), "the test exited with status 3"),
        ("failed", json!("pass_pattern_missing"), "the test printed nothing that matches `pass_pattern`"),
        ("failed", json!({"output_differs": differs}), "line 2 of the output is `b`, where the baseline has nothing"),
        ("hung", json!({"time": time}), "the test was still running after 2.5 s"),
        ("hung", json!("clock_edges"), "the test ran for too many more clock cycles than the baseline"),
        ("hung", json!({"output_size": megabyte}), "the test printed more than 1 MB"),
        ("hung", json!({"file_size": megabyte}), "the test wrote a file of more than 1 MB"),
        ("hung", json!({"memory": megabyte}), "the test took more than 1 MB of memory"),
        ("hung", json!("own_timeout"), "the test was ended by its own time limit"),
        ("invalid", json!({"patch_does_not_apply": "it is gone"}), "the patch does not apply: it is gone"),
        ("invalid", json!({"compiler_error": "a.v:1: oops"}), "it does not build: a.v:1: oops"),
        ("invalid", json!({"build_exit_status": 2}), "it does not build: exit status 2"),
        ("invalid", json!({"build_too_slow": {"secs": 300, "nanos": 0}}), "it does not build within 300s"),
        ("invalid", json!("build_does_not_end"), "the build does not end"),
        ("invalid", json!("never_simulated"), "it does not build: no simulation of it started"),
        ("error", json!({"machine": "no space"}), "the machine failed: no space"),
        ("error", json!({"cannot_start": 127}), "the test could not start a program (exit status 127)"),
        ("error", json!("killed_from_outside"), "the test was killed from outside, perhaps for its memory"),
        ("error", json!("ended_from_outside"), "the test was ended from outside"),
        (
            "error",
            json!("closed_pipe"),
            "the test wrote to a closed pipe, as a program may before `| head` under `pipefail`",
        ),
        ("error", json!("starved"), "the test got too little of the machine to finish"),
        ("error", json!({"internal": "cannot start bash"}), "cannot start bash"),
        (
            "error",
            json!({"baseline_failed_later": later}),
            "the baseline failed afterwards, so `killed` cannot be trusted (it failed)",
        ),
        ("error", json!({"runs_disagree": ["killed", "survived"]}), "one run says `killed` and another `survived`"),
    ];
    let (project, verdicts) = (Project::adder(CHECK, json!({})), json!({"failed": "killed", "hung": "timeout"}));
    project.judges_rightly();
    for (kind, cause, reason) in causes {
        project.database().execute("UPDATE outcomes SET outcome = ?", [json!({kind: cause}).to_string()]).unwrap();
        let (mutant, verdict) = (project.mutant(CAUGHT.1), verdicts[kind].as_str().unwrap_or(kind));
        assert_eq!([&mutant["verdict"], &mutant["reason"]], [verdict, reason]);
    }
}

#[test]
fn a_report_goes_on_while_another_bitmoth_migrates_its_database() {
    let (project, migrated) = (format_1(), format_1());
    migrated.bitmoth(&MIGRATE).exits(0);
    // The report opens the database, and then waits for mutations.json while the database's content is replaced.
    let backup = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect('results/bitmoth.db'))";
    let script = format!(
        "mv mutations.json saved; mkfifo mutations.json; bitmoth report & exec 3> mutations.json
        python3 -c \"{backup}\" {}/results/bitmoth.db; cat saved >&3; mv saved mutations.json; exec 3>&-; wait $!",
        migrated.folder.display()
    );
    project.shell(&script).exits(0).says("7 mutants: 5 killed");
    assert_eq!(format_of(&project), 2);
}

#[test]
fn what_format_2_stored_opens_whole() {
    let mut project = Project::copy_of("tests/projects/released/2");
    project.folder = project.root.join("project");
    let before = files_under(&project.root);
    reports_as_released(&project);
    assert!(files_under(&project.root) == before);
    project.bitmoth(&["tasks", "check", "--simulator", "icarus", "--no-bundled"]).exits(0).says("find_");
    project.edit("project/meter.v", "// Counts", "\n// Counts");
    project.bitmoth(&["run"]).exits(0).says("12 mutants:").says("waived");
}
