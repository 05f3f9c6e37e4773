//! Tests output that the real Boogie gives only by accident. `tests/cli/boogie` covers the rest.

use super::trace::{BoogieExit, read};
use super::*;

const SUMMARY: &str = "\nBoogie program verifier finished with";

/// Returns the outcomes, or the error, that are read for a program with the procedures `A` and `B`.
fn reading(output: &str, ending: BoogieExit) -> String {
    let verifier = Verifier {
        command: String::new(),
        version: String::new(),
        identity: Digest::default(),
        time_limit: Some(10),
        resource_limit: None,
        error_limit: 5,
        has_prelude: false,
        hides_files: false,
        resource_unit: 1,
        folder: PathBuf::new(),
    };
    let body = |name: &str| Body { names: vec![name.to_owned()], is_checked: true, ..Body::default() };
    let input = BoogieInput {
        files: vec![("p.bpl".to_owned(), b"procedure A()".to_vec())],
        bodies: vec![body("A"), body("B")],
    };
    match read(&verifier, &[input], output, ending).remove(0).proofs {
        Ok(proofs) => proofs.iter().map(|proof| format!("{} {};", proof.procedure, proof.outcome)).collect(),
        Err(error) => format!("{error:?}"),
    }
}

fn result(name: &str, word: &str) -> String {
    format!("Verifying {name} ...\n  [0,25 s, 1 proof obligation]  {word}\n")
}

#[test]
fn a_crash_is_never_an_outcome() {
    let error = "p.bpl(1,1): Error: this assertion could not be proved\n";
    for output in [
        format!("{}{SUMMARY} 0 verified, 0 errors", result("A", "errors")),
        format!("Prover error: line 9: unknown constant\n{}{SUMMARY} 1 verified, 0 errors", result("A", "verified")),
        format!("Prover error: Prover died\n{}{error}{SUMMARY} 0 verified, 1 error", result("A", "error")),
        format!("{}{SUMMARY} 0 verified, 0 errors, 1 solver exceptions", result("A", "solver exception")),
        format!("{}{SUMMARY} 0 verified, 0 errors, 1 inconclusive", result("A", "inconclusive")),
        format!("{}{SUMMARY} 2 verified, 0 errors", result("A", "verified")),
        result("A", "verified"),
    ] {
        assert!(reading(&output, BoogieExit::Exited(0)).starts_with("Broken"), "{output}");
    }
}

#[test]
fn older_releases_take_a_resource_limit_in_thousands() {
    assert_eq!(["2.16.0.0", "3.0.5.0", "3.0.6.0", "3.0.10.0", "3.5.8.0"].map(resource_unit), [1000, 1000, 1, 1, 1]);
}

#[test]
fn a_busy_silence_is_a_timeout_and_an_idle_one_an_error() {
    let (first, long) = (result("A", "verified"), Duration::from_secs(35));
    for output in [format!("{first}Verifying B ...\n"), first] {
        assert_eq!(reading(&output, BoogieExit::Overran(long)), "A verified;B out of time;");
        assert!(reading(&output, BoogieExit::Stalled(long)).contains("prover has probably died"));
    }
}

#[test]
fn fuzzed_output_is_read() {
    let (first, second) = (result("A", "verified"), result("B", "error"));
    let output = format!("{first}p.bpl(1,1): Error: it fails\n{second}{SUMMARY} 1 verified, 1 error");
    let split = output.replacen("...\n", "...\n      --> split #1 done,  [0.1 s] Valid\n", 1);
    crate::fuzz::run(&[&output, &split], |bytes| {
        reading(&String::from_utf8_lossy(bytes), BoogieExit::Exited(0));
    });
}

#[tokio::test]
async fn a_prelude_is_known_however_the_shell_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let find = async |command: &str, axiom: &str| {
        std::fs::write(folder.path().join("prelude.bpl"), axiom).unwrap();
        let command = command.replace('@', folder.path().to_str().unwrap());
        Verifier::find(&command, &[], None, &CancellationToken::new()).await.unwrap()
    };
    let (before, after) = (find("true @/pre*", "axiom false;").await, find("true @/pre*", "").await);
    assert!(before.identity != after.identity && after.has_prelude && !after.hides_files);
    for command in ["cd @ && true prelude.bpl", "cd @; true pre*"] {
        assert!(find(command, "").await.hides_files, "{command}");
    }
}
