//! A folder of programs.

use serde_json::json;

use super::{LUCKY, SMALL, all, spy};
use crate::support::{Project, files_under};

#[test]
fn a_folder_is_ranked_and_only_what_has_changed_is_verified_again() {
    let project = Project::empty();
    project.write("proofs/a.bpl", SMALL);
    project.write("proofs/deep er/lucky.BPL", LUCKY);
    project.write("proofs/types.bpl", "type T;");
    project.write("proofs/.old/hidden.bpl", "this is not Boogie");
    let (calls, arguments) = (spy(&project), "proofs --operators S1 --count 4 --boogie ./spy");
    let report = project.verify(arguments, 3);
    assert_eq!(all(&report["programs"], "source"), ["proofs/deep er/lucky.BPL", "proofs/a.bpl"]);
    assert_eq!(all(&report["programs_left_out"], "cause"), ["nothing_to_verify"]);
    let written = files_under(&project.root).into_keys().filter(|name| !name.starts_with("results/"));
    assert_eq!(written.count(), 6);

    let before = calls().len();
    project.edit("proofs/a.bpl", "x < 9", "x < 8");
    project.write("proofs/ill_typed.bpl", "procedure P() { assert 1; }");
    project.write("proofs/unparsed.bpl", "procedure P( {");
    let text = project.boogie(&format!("--verify {arguments}")).exits(2).says("stable in 4 variants");
    let text = text.says("Boogie rejects proofs/ill_typed.bpl").says("proofs/unparsed.bpl:1:14: syntax error");
    text.says("Brittle: 1 proof in 1 of 2 programs, from 8 mutants; 2 could not be verified");
    assert!(calls().len() > before && calls()[before..].iter().all(|call| !call.contains("lucky")));
    project.boogie("proofs").exits(2).says("--verify");
}

#[test]
fn programs_share_a_prelude_that_is_never_mutated() {
    let project = Project::empty();
    project.write("prelude.bpl", "const c: int; axiom c > 0; var total: int; procedure Add(x: int); requires x > 0;");
    project.write(
        "p.bpl",
        "procedure P() { call Add(c); }\nprocedure Q(c: bool, own: int) modifies total; { total := own; }",
    );
    project.boogie(". --verify --count 0").exits(2).says("Boogie rejects p.bpl").says("name it with --prelude");
    // `c` is also a formal, and renaming every `c` would cut `P` off from the prelude.
    let report = project.verify(". --prelude prelude.bpl --operators R1 --count 2", 0);
    assert_eq!([&report["programs"][0]["summary"]["same"], &report["programs_left_out"]], [&json!(2), &json!([])]);

    let faults = project.verify(". --prelude prelude.bpl --faults --procedure Q", 0);
    assert_eq!(all(&faults["mutants"], "cause"), ["the contract of `Q` says too little about `total`"]);
    project.edit("prelude.bpl", "c > 0", "c >= 0");
    let report = project.verify("p.bpl --prelude prelude.bpl --count 0", 0);
    assert_eq!(all(&report["procedures"], "original"), ["failed", "verified"]);
}
