//! What users have stored: it opens in every later release, and is never silently replaced.

use serde_json::{Value, json};

use crate::support::{CHECK, MISSED, Project, files_under};

#[test]
fn a_damaged_database_is_set_aside_and_reported() {
    let project = Project::adder(CHECK, json!({}));
    let damages = [
        "echo nonsense nonsense nonsense > results/bitmoth.db",
        ": > results/bitmoth.db",
        "truncate -s 5000 results/bitmoth.db",
        "LC_ALL=C sed -i 's/\"survived\"/\"surv!ved\"/g' results/bitmoth.db",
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
    let refuses = |arguments: &[&str]| {
        let before = files_under(&project.root);
        project.bitmoth(arguments).exits(2).says("has format 2").says("upgrade bitmoth");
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
        project.edit(file, field, "\"format\":2");
        refuses(arguments);
        project.write(file, &before);
    }
    let database = rusqlite::Connection::open(project.root.join("results/bitmoth.db")).unwrap();
    database.pragma_update(None, "user_version", 2).unwrap();
    refuses(&["run"]);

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
#[test]
fn what_format_1_stored_opens_whole() {
    let mut project = Project::copy_of("tests/projects/released/1");
    project.folder = project.root.join("project");
    project.variables.push(("XDG_DATA_HOME".to_owned(), project.root.join("home").display().to_string()));
    keeps(&serde_json::from_str(&project.read("report.json")).unwrap(), &project.report(), "report");
    project.bitmoth(&["show", "90aa"]).exits(0).says("No test is meant to look at the phase").says("+ phase");
    project.bitmoth(&["tasks", "list"]).exits(0).says("best 0.69").says("find_64935555e415");
    project.bitmoth(&["tasks", "check", "--simulator", "icarus", "find_64935555e415"]).exits(0);

    // The mutants are still known to be ours, and so follow the design.
    project.edit("project/meter.v", "// Counts", "\n// Counts");
    project.bitmoth(&["run"]).exits(0).says("7 mutants: 5 killed, 0 timeout, 2 survived").says("1 waived");
}
