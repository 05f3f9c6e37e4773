//! Findings by assertion, the kinds of harmless change, cures, and the reports for CI.

use serde_json::{Value, json};

use super::{LUCKY, SMALL, all, spy, with_program};

#[test]
fn a_brittle_assertion_is_found_behind_more_failures_than_boogie_would_report() {
    let wrong: String = (1..=6).map(|number| format!("  assert limit != {number};\n")).collect();
    let hidden =
        LUCKY.replace("  assert bid", &format!("{wrong}#line 70 other.dfy\n  /* é */ assert {{:msg \"<no>\"}} bid"));
    let project = with_program(&hidden.replace('\n', "\r\n"));
    let arguments = "p.bpl --operators S1=3,S6 --count 8";
    let report = project.verify(arguments, 3);
    assert_eq!(all(&report["procedures"], "original"), ["failed"]);
    let [brittle] = &report["brittle_proofs"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(
        [&brittle["line"], &brittle["assertion"]["kind"], &brittle["original"], &brittle["sensitive_to"]],
        [&json!(16), &json!("assertion"), &json!("verified"), &json!(["declaration_order"])]
    );
    let (rate, interval) = (&brittle["rewrites"], &brittle["rewrites"]["confidence_interval"]);
    assert!(rate["failed"] == report["summary"]["changed"] && rate["variants"] == 9);
    assert!(interval["low"].as_f64() < rate["rate"].as_f64() && rate["rate"].as_f64() < interval["high"].as_f64());

    let written = |format| project.boogie(&format!("--verify {arguments} --format {format}")).exits(3);
    let sarif: Value = serde_json::from_str(&written("sarif").out).unwrap();
    let results = &sarif["runs"][0]["results"];
    assert_eq!(all(results, "ruleId"), ["brittle_proof"]);
    assert_eq!(results[0]["locations"][0]["physicalLocation"]["region"]["startLine"], 16);
    written("junit").says(r#"tests="1" failures="1""#).says("brittle at p.bpl:16").says("&lt;no&gt;");
    written("markdown").says("- `p.bpl:16` Outbid, the assertion at line 16");
    assert!(!written("html").says(r#""status":"brittle""#).out.contains("<no>"));
}

#[test]
fn a_limit_on_errors_that_the_user_has_set_is_kept_and_named() {
    let project = with_program("procedure P(x: int) { if (x > 0) { assert x > 5; } else { assert x > 5; } }");
    let report = project.verify("p.bpl --operators L8 --count 1 --boogie /errorLimit:1", 0);
    assert_eq!(report["procedures_compared_as_wholes"], json!(["P"]));
}

#[test]
fn a_clause_that_hides_the_failure_of_another_is_no_brittleness() {
    // Each first clause implies the second, so their order decides which of them Boogie reports.
    let project = with_program(
        "procedure Q(x: int); requires x > 5; requires true; requires x > 3;\n\
         procedure P(x: int) returns (r: int) ensures r > 5; ensures r == r; ensures r > 3; { call Q(x); }\n",
    );
    assert_eq!(project.verify("p.bpl --operators L4,L5,L6 --count 24", 0)["summary"]["same"], 24);
}

#[test]
fn a_proof_that_hangs_on_the_seed_is_told_from_one_that_hangs_on_names() {
    let project = with_program(SMALL);
    // No small proof reliably depends on either, so this script breaks one. z3 has to get the seed as well.
    let breaks = "sed -i 's/ensures\\(.*\\) > /ensures\\1 < /' \"${!#}\"";
    project.script(
        "seeded",
        &format!("case \"$*\" in *seed=2*) {breaks}; set -- /proverLog:log \"$@\";; esac; exec boogie \"$@\""),
    );
    let report = project.verify("p.bpl --count 0 --solver-seeds 3 --boogie ./seeded", 3);
    let brittle = &report["brittle_proofs"][0];
    assert_eq!(
        [&brittle["sensitive_to"], &brittle["line"], &brittle["rewrites"]],
        [&json!(["solver_seed"]), &json!(6), &Value::Null]
    );
    assert_eq!([&brittle["solver_seeds"]["failed"], &brittle["solver_seeds"]["variants"]], [1, 4]);
    assert!(
        report["findings"][0]["solver_seed"] == 2 && project.read("log").contains("(set-option :smt.random_seed 2)")
    );

    project.script(
        "named",
        &format!("case ${{!#}} in *.bpl) grep -q _c \"${{!#}}\" && {breaks};; esac; exec boogie \"$@\""),
    );
    let report = project.verify("p.bpl --count 2 --operators R1 --batch 1 --boogie ./named", 3);
    assert_eq!(all(&report["brittle_proofs"], "sensitive_to"), [&json!(["names"])]);
}

#[test]
fn a_cure_is_offered_only_if_it_holds_under_other_seeds() {
    let mut lines: Vec<_> = LUCKY.split_inclusive('\n').collect();
    lines.swap(2, 3);
    let project = with_program(&lines.concat());
    let (calls, arguments) = (spy(&project), "p.bpl --operators S1 --count 3 --seed 4 --boogie");
    let report = project.verify(&format!("{arguments} ./spy"), 3);
    let cure = &report["cures"][0];
    assert_eq!([&cure["chain"], &cure["mends"][0]["assertion"]["line"]], [&json!(["S1"]), &json!(9)]);
    assert_eq!(calls().iter().filter(|call| call.contains("random_seed")).count(), 5);

    project
        .script("unlucky", "case \"$*\" in *seed=1*) sed -i 's/bid > /bid < /' \"${!#}\";; esac; exec boogie \"$@\"");
    let refused = project.boogie(&format!("--verify {arguments} ./unlucky")).exits(3).says("No cure for p.bpl");
    assert!(!refused.out.contains("cure.patch"));

    project.shell(cure["command"].as_str().unwrap()).exits(0);
    project
        .shell("boogie /normalizeDeclarationOrder:0 p.bpl | grep verified, || boogie p.bpl")
        .says("1 verified, 0 errors");
}

#[test]
fn failures_that_were_stored_without_their_assertions_are_verified_again() {
    let project = with_program("procedure P(x: int) { assert x > 0; }");
    let (calls, arguments) = (spy(&project), "p.bpl --verify --count 0 --boogie ./spy");
    project.boogie(arguments).exits(0);
    let database = rusqlite::Connection::open(project.root.join("results/boogie/bitmoth.db")).unwrap();
    database.execute_batch("UPDATE boogie_runs SET run = json_remove(run, '$.proofs[0].errors')").unwrap();
    project.boogie(arguments).exits(0).says("an earlier release stored");
    project.boogie(arguments).exits(0);
    assert_eq!(calls().len(), 2);
}
