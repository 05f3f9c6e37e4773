//! μgie's config, folders and headers.

use std::collections::HashSet;

use serde_json::json;

use super::{SMALL, with_program};
use crate::support::{Project, files_under};

fn programs(project: &Project, prefix: &str) -> Vec<(String, String)> {
    let files =
        files_under(&project.root).into_iter().filter(|(name, _)| name.starts_with(prefix) && name.ends_with(".bpl"));
    files.map(|(name, text)| (name, String::from_utf8_lossy(&text).into_owned())).collect()
}

fn configure(project: &Project, changes: serde_json::Value) {
    let mut config = json!({"sourceBoogie": "./p.bpl", "mutationRatio": [["S1", 2], ["S7", 0], ["L8", 1]],
        "numberOfMutants": 5, "mutationAttempts": 1000, "mutationLevels": 10000, "outputToFile": true, "verbose": false,
        "prefix": "m"});
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    project.write("config.json", &config.to_string());
}

#[test]
fn a_config_gives_numbered_folders_with_the_original_first() {
    let project = with_program(SMALL);
    configure(&project, json!({}));
    assert_eq!(project.boogie("config.json").exits(0).out, "");
    let files = programs(&project, "m_");
    assert!(files.iter().map(|(name, _)| name.clone()).eq((1..=6).map(|number| format!("m_{number}/m_{number}.bpl"))));
    assert_eq!(files[0].1, format!("/*\nSOURCE  : ./p.bpl\nMUChain : []\n*/\n{SMALL}"));
    let header = regex::Regex::new(r"^/\*\nSOURCE  : \./p\.bpl\nMUChain : \[(S1|L8)(,S1|,L8)*\]\n\*/\n").unwrap();
    assert!(files[1..].iter().all(|(_, text)| header.is_match(text)));
    assert!(files.iter().any(|(_, text)| text.lines().nth(2).unwrap().contains(',')));
    assert_eq!(files.iter().map(|(_, text)| text.split_once("*/").unwrap().1).collect::<HashSet<_>>().len(), 6);

    configure(&project, json!({"outputToFile": false, "prefix": "none"}));
    assert_eq!(project.boogie("config.json").exits(0).out, files.into_iter().map(|(_, text)| text).collect::<String>());
    assert_eq!(programs(&project, "none"), []);
    configure(&project, json!({"verbose": true}));
    assert_eq!(project.boogie("config.json").exits(0).out.matches("MUChain").count(), 6);
}

#[test]
fn a_mutant_in_two_files_has_the_header_in_both() {
    let project = with_program(SMALL);
    project.boogie("p.bpl --operators S6 --count 1").exits(0);
    let files = programs(&project, "p_2");
    assert!(files.iter().map(|(name, _)| name).eq(["p_2/p_21.bpl", "p_2/p_22.bpl"]));
    assert!(files.iter().all(|(_, text)| text.contains("MUChain : [S6]")));
    project.shell("boogie p_2/*.bpl").says("1 verified, 0 errors");
}

#[test]
fn a_seed_repeats_and_the_form_of_the_file_does_not_matter() {
    let made = |bytes: Vec<u8>, seed: u32| {
        let project = Project::empty();
        std::fs::write(project.root.join("p.bpl"), bytes).unwrap();
        project.boogie(&format!("p.bpl --count 20 --seed {seed}")).exits(0);
        let words = |text: String| text.split_whitespace().filter(|word| !word.starts_with("//")).collect::<String>();
        programs(&project, "p_").into_iter().map(|(_, text)| words(text)).collect::<Vec<_>>()
    };
    let clean = made(SMALL.into(), 7);
    let wide: Vec<_> = format!("\u{feff}{SMALL}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = [b"//caf\xe9\n", SMALL.trim_end().as_bytes()].concat();
    for bytes in [SMALL.into(), format!("\u{feff}{}", SMALL.replace('\n', "\r\n")).into(), wide, latin] {
        assert_eq!(made(bytes, 7), clean);
    }
    assert_ne!(made(SMALL.into(), 8), clean);
}

#[test]
fn it_says_when_there_are_too_few() {
    let project = with_program(SMALL);
    project.boogie("p.bpl --operators L6,L8 --count 50").exits(0).says("only 3 distinct mutants exist");
    project.boogie("p.bpl --operators G2").exits(0).says("G2 applies nowhere").says("made 0 mutants");
    assert_eq!(programs(&project, "p_").len(), 1);
}

#[test]
fn only_its_own_folders_are_written_over() {
    let project = with_program(SMALL);
    project.boogie("p.bpl --count 4 --operators S1").exits(0);
    project.write("p_5/notes.txt", "mine");
    project.boogie("p.bpl --count 2 --operators S1").exits(0);
    assert!(!project.root.join("p_4").exists() && programs(&project, "p_").len() == 3);
    assert_eq!(project.read("p_5/notes.txt"), "mine");

    project.write("p_7/p_7.bpl", "mine");
    let before = files_under(&project.root);
    project.boogie("p.bpl --count 9").exits(2).says("p_7 is there already, and bitmoth did not make it");
    project.boogie("p_2/p_2.bpl --count 2 --prefix p").exits(2).says("would be written over");
    assert_eq!(files_under(&project.root), before);
}

#[test]
fn bad_input_is_named() {
    let project = with_program("procedure P() {\n  assert 1 +;\n}\n");
    project.boogie("p.bpl").exits(2).says("p.bpl:2:13: syntax error: expected an expression, not `;`");
    project.boogie("none.bpl").exits(2).says("cannot read none.bpl");
    project.boogie("p.bpl --operators L3").exits(2).says("use μgie's, L4");
    project.boogie("p.bpl --prefix ../m").exits(2).says("plain name");
    for (change, cause) in [
        (json!({"mutationRatio": [["X9", 1]]}), "there is no operator `X9`"),
        (json!({"mutationRatio": [["S1", 0]]}), "a weight above 0"),
        (json!({"numberOfMutants": -1}), "`numberOfMutants`"),
        (json!({"sourceBoogie": null}), "add `sourceBoogie`"),
    ] {
        configure(&project, change);
        project.boogie("config.json").exits(2).says(cause);
    }
    project.boogie("--help").exits(0).says("L8 (paper: L6)");
}

#[test]
fn a_seed_gives_the_mutants_that_it_gave_in_the_first_release() {
    let project = Project::empty();
    project.boogie("--example --count 12").exits(0);
    project.shell("cat brittle_{2..13}/*.bpl | cksum").says("2684537928 14429");
}
