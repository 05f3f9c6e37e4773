//! Boogie's own language tests. `make test-more` runs this when `BOOGIE_TESTS` names a folder of them.

use std::path::Path;

use crate::support::{Project, files_under};

/// Those of `files` that Boogie parses and type-checks, and those that it does not even parse.
fn check(project: &Project, files: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut well_typed, mut unparsed, mut rest) = (Vec::new(), Vec::new(), files);
    // A program that crashes Boogie ends the process, and the next one starts after it.
    while !rest.is_empty() {
        let output =
            project.command("boogie").args(["/noVerify", "/trace", "/verifySeparately"]).args(rest).output().unwrap();
        let output = String::from_utf8_lossy(&output.stdout);
        let parts: Vec<_> = output.split("Parsing ./").skip(1).collect();
        assert!(!parts.is_empty(), "{output}");
        for (file, part) in rest.iter().zip(&parts) {
            well_typed.extend(part.contains(" finished with ").then(|| file.clone()));
            unparsed.extend(part.contains("parse errors detected").then(|| file.clone()));
        }
        rest = &rest[parts.len()..];
    }
    (well_typed, unparsed)
}

#[test]
#[ignore = "needs the folder that BOOGIE_TESTS names, and Boogie 3"]
fn all_that_boogie_parses_is_read_and_its_mutants_type_check() {
    let (project, folder) = (Project::empty(), std::env::var("BOOGIE_TESTS").unwrap());
    let mut files = Vec::new();
    for (name, text) in files_under(Path::new(&folder)).into_iter().filter(|(name, _)| name.ends_with(".bpl")) {
        files.push(format!("./{}", name.replace('/', "-")));
        std::fs::write(project.root.join(&files[files.len() - 1]), text).unwrap();
    }
    let (well_typed, unparsed) = check(&project, &files);
    assert!(well_typed.len() > files.len() / 2);

    let mut mutants = Vec::new();
    for (number, file) in files.iter().enumerate().filter(|(_, file)| !unparsed.contains(file)) {
        let (prefix, seed) = (format!("m{number}"), number.to_string());
        project
            .bitmoth(&["boogie", file, "--count", "6", "--prefix", &prefix, "--seed", &seed, "--operators", "all"])
            .exits(0);
        for mutant in (2..=7).filter(|_| well_typed.contains(file)) {
            let parts = files_under(&project.root.join(format!("{prefix}_{mutant}")));
            let parts: Vec<_> =
                parts.into_iter().filter(|(name, _)| name.ends_with(".bpl")).map(|(_, text)| text).collect();
            mutants.push(format!("./{prefix}-{mutant}.bpl"));
            std::fs::write(project.root.join(&mutants[mutants.len() - 1]), parts.join(&b'\n')).unwrap();
        }
    }
    let (accepted, _) = check(&project, &mutants);
    let headers = mutants.iter().filter(|mutant| !accepted.contains(mutant)).map(|mutant| project.read(mutant));
    assert_eq!(headers.map(|text| text.lines().take(3).collect::<String>()).collect::<Vec<_>>(), [""; 0]);
}
