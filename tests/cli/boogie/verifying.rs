//! `--verify`.

use serde_json::json;

use super::{SMALL, all, spy, with_example, with_program};
use crate::support::{BINARY, Project, eventually};

#[test]
fn no_mutant_of_the_traps_changes_an_outcome() {
    let project = Project::copy_of("tests/projects/boogie");
    let is_recent = project.has_boogie_3();
    for name in crate::support::files_under(&project.root).into_keys() {
        // Boogie 2 does not know `{:always_assume}`, so there that program fails, as all its mutants must.
        let fails = name == "order_matters.bpl" || name == "l6_always_assume.bpl" && !is_recent;
        let report = project.verify(&format!("{name} --count 20 --batch 20 --operators all"), 0);
        assert_eq!(report["summary"]["same"], 20, "{name}");
        assert_eq!(
            all(&report["procedures"], "original").iter().any(|&outcome| outcome != "verified"),
            fails,
            "{name}"
        );
    }
}

#[test]
fn the_example_is_found_brittle_shrunk_reproduced_and_remembered() {
    let project = Project::empty();
    let (calls, arguments) = (spy(&project), "--example --count 6 --boogie './spy /errorLimit:1'");
    let report = project.verify(arguments, 3);
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["procedure"], &finding["from"], &finding["to"], &finding["chain"], &finding["shrunk"]],
        [&json!("Outbid"), &json!("verified"), &json!("failed"), &json!(["S1"]), &json!("fewest")]
    );
    let changed: Vec<_> =
        report["mutants"].as_array().unwrap().iter().filter(|one| one["verdict"] == "changed").collect();
    assert!(changed.iter().any(|mutant| mutant["chain"].as_array().unwrap().len() > 1));
    assert!(
        changed.iter().all(|mutant| mutant["runs"] == 2)
            && finding["mutants"].as_array().unwrap().len() == changed.len()
    );
    assert_eq!(all(&report["procedures"], "changed"), [changed.len(), 0]);
    assert_eq!(report["operators"][0]["changed"], changed.len());
    assert!(report["procedures"][1]["seconds"]["max"].as_f64() > Some(0.0));
    assert_eq!(report["procedures"][1]["resources"].is_object(), project.has_boogie_3());
    assert!(
        calls().iter().all(|call| call.contains("/errorLimit:1"))
            && calls().iter().any(|call| call.contains("/verifySeparately"))
    );

    let before = calls().len();
    assert_eq!(project.verify(arguments, 3), report);
    let text =
        project.boogie(&format!("--verify {arguments}")).exits(3).says("shrunk to 1 rewrite").says("By operator");
    assert!(text.out.contains(finding["diff"].as_str().unwrap()) && calls().len() == before);
    project.shell(finding["command"].as_str().unwrap()).says("1 verified, 1 error");

    // The other way round: an original that fails, and a rewrite that makes it verify.
    project.write("fix.diff", finding["diff"].as_str().unwrap());
    project.shell("patch -p1 < fix.diff").exits(0);
    let report = project.verify("brittle.bpl --count 1 --operators S1 --seed 6 --no-shrink", 3);
    assert_eq!([&report["findings"][0]["from"], &report["findings"][0]["to"]], ["failed", "verified"]);
}

#[test]
fn runs_that_format_1_stored_are_not_made_again() {
    let project = with_program(SMALL);
    let (calls, arguments) = (spy(&project), "p.bpl --count 3 --boogie ./spy");
    let (report, before) = (project.verify(arguments, 0), calls());
    // A run's key depends on the installed Boogie, so no stored file could serve. These runs are laid out as it had them.
    let database = rusqlite::Connection::open(project.root.join("results/boogie/bitmoth.db")).unwrap();
    let as_format_1 = "
        INSERT INTO notes SELECT 'runs ' || program, json_group_array(json(run) ORDER BY turn) FROM boogie_runs GROUP BY program;
        INSERT INTO notes VALUES ('boogie format', '1');
        CREATE TABLE verdicts (id TEXT PRIMARY KEY, basis INTEGER NOT NULL, patch TEXT NOT NULL, outcome TEXT NOT NULL);
        DROP TABLE boogie_runs; DROP TABLE outcomes; DROP TABLE judgements; ALTER TABLE inputs RENAME TO bases;
        PRAGMA user_version = 1;";
    database.execute_batch(as_format_1).unwrap();
    assert_eq!((project.verify(arguments, 0), calls()), (report, before));
    assert!(!database.prepare("SELECT 1 FROM notes").unwrap().exists([]).unwrap());
}

#[test]
fn a_lost_trigger_stands_apart() {
    let project = with_program(
        "function f(int): int; function hint(int): bool;\n\
         axiom (forall x: int :: {hint(x)} f(x + 1) > x);\n\
         procedure P() { assume hint(2); assert f(3) > 2; }\n",
    );
    let report = project.verify("p.bpl --operators G2", 0);
    assert_eq!([&report["summary"]["trigger"], &report["summary"]["changed"]], [1, 0]);
    assert!(report["findings"] == json!([]) && report["trigger_findings"][0]["chain"] == json!(["G2"]));
}

#[test]
fn an_original_that_varies_by_itself_is_no_finding() {
    let project = with_program(SMALL);
    // Every other run gets a postcondition that does not hold.
    project.script("moody", "case ${!#} in *.bpl) rm turn 2>/dev/null && sed -i 's/r > x/r < x/' \"${!#}\" || touch turn;; esac\nexec boogie \"$@\"");
    let report = project.verify("p.bpl --count 1 --jobs 1 --boogie ./moody", 0);
    assert_eq!(all(&report["mutants"], "verdict"), ["original_varies"]);
    assert!(report["procedures"][0]["original_varies"] == true && report["findings"] == json!([]));
}

#[test]
fn running_out_of_time_is_told_from_failing() {
    let project = with_program(
        "procedure Hard(x: int, y: int, z: int) requires x > 0 && y > 0 && z > 0; { assert x*x*x + y*y*y != z*z*z; }\n\
         procedure Wrong() { assert false; }\n",
    );
    for limit in ["--timeout 1", "--boogie /rlimit:3000"] {
        let report = project.verify(&format!("p.bpl --count 0 {limit}"), 0);
        assert_eq!(all(&report["procedures"], "original"), ["out_of_time", "failed"], "{limit}");
    }
}

#[test]
fn a_proof_that_fails_before_its_resources_run_out_has_failed() {
    let (formals, hard) =
        ("(x: int, y: int, z: int) requires x > 0 && y > 0 && z > 0;", "assert x*x*x + y*y*y != z*z*z;");
    let project = with_program(&format!(
        "procedure WrongThenHard{formals} {{ assert x > 1; {hard} }}\n\
         procedure {{:vcs_split_on_every_assert}} RightThenHard{formals} {{ assert x > 0; {hard} }}\n\
         procedure {{:vcs_split_on_every_assert}} HardThenWrong{formals} {{ {hard} assert x > 1; }}\n"
    ));
    let report = project.verify("p.bpl --count 0 --boogie /rlimit:3000", 0);
    let outcomes = all(&report["procedures"], "original");
    assert_eq!(outcomes[1], "out_of_time");
    // Boogie 2 splits no proof here, and so may meet the hard assertion before the wrong one.
    if project.has_boogie_3() {
        assert_eq!([outcomes[0], outcomes[2]], ["failed", "failed"]);
    }
}

#[test]
fn procedures_may_fail_at_the_same_time() {
    let procedure = |number| format!("procedure P{number}(x: int) {{ assert x > {number}; assert x < 0; }}\n");
    let project = with_program(&(0..200).map(procedure).collect::<String>());
    let report = project.verify("p.bpl --count 0 --boogie /vcsCores:4", 0);
    assert_eq!(all(&report["procedures"], "original"), ["failed"; 200]);
}

#[test]
fn a_missing_or_crashed_prover_is_an_error_and_never_a_finding() {
    let project = with_program(SMALL);
    let flag = if project.has_boogie_3() { "/proverOpt:PROVER_PATH=" } else { "/z3exe:" };
    project.boogie(&format!("p.bpl --verify --boogie {flag}$PWD/none")).exits(1).says("missing or has crashed");
    project.boogie("p.bpl --verify --boogie ./none").exits(1).says("cannot start `./none`");
    project.boogie("p.bpl --verify --boogie true").exits(1).says("no result");

    // A prover that dies under every mutant, and under the original does not.
    project.script("dying", "case \"$*\" in *version*) ;; *) [ -e crash ] && exit 3;; esac; exec z3 \"$@\"");
    let arguments = |count| format!("p.bpl --count {count} --operators L6,L8 --boogie {flag}$PWD/dying");
    project.verify(&arguments(0), 0);
    project.write("crash", "");
    let report = project.verify(&arguments(2), 1);
    assert!(all(&report["mutants"], "verdict") == ["error"; 2] && report["findings"] == json!([]));
    project.shell("rm crash").exits(0);
    assert_eq!(project.verify(&arguments(2), 0)["summary"]["same"], 2);
}

#[test]
fn a_program_that_boogie_rejects_is_bad_input() {
    with_program("procedure P() { assert 1; }")
        .boogie("p.bpl --verify --count 1")
        .exits(2)
        .says("Boogie rejects p.bpl")
        .says("p.bpl(1,");
    with_program(SMALL).boogie("p.bpl --verify --operators G2").exits(2).says("no mutant of p.bpl");
    for flag in ["--boogie x", "--timeout 1", "--jobs 1", "--config c.json"] {
        with_program(SMALL).boogie(&format!("p.bpl {flag}")).exits(2);
    }
    with_program("type A; type B;").boogie("p.bpl --verify").exits(2).says("verified no procedure");
}

#[test]
fn a_name_is_never_shell_syntax() {
    let project = Project::named("a b;$(touch hit)'é");
    project.write("-x $(touch hit) */*.bpl", SMALL);
    let ran = project.bitmoth(&["boogie", "--verify", "--count", "2", "./-x $(touch hit) */*.bpl"]).exits(0);
    ran.says("0 of 2 mutants changed");
    project.shell("boogie './*_1/*_1.bpl'; ! ls hit").exits(0).says("1 verified");
}

#[test]
fn an_interrupted_run_leaves_no_process_and_resumes() {
    let project = with_example();
    let calls = spy(&project);
    project
        .script("slow", "[ -e hold ] && [ $(wc -l < calls) -ge 2 ] && { touch held; sleep 600; }; exec ./spy \"$@\"");
    project.write("hold", "");
    let arguments = "brittle.bpl --verify --count 3 --operators G1 --jobs 1 --batch 1 --boogie ./slow";
    let mut child = project
        .command(BINARY)
        .arg("boogie")
        .args(arguments.split(' '))
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    assert!(eventually(|| project.root.join("held").exists()));
    project.shell(&format!("kill -INT {}; rm hold", child.id())).exits(0);
    assert_eq!((child.wait().unwrap().code(), project.processes()), (Some(130), vec![]));
    project.boogie(arguments).exits(0).says("0 of 3 mutants");
    assert_eq!(calls().len(), 4);
}
