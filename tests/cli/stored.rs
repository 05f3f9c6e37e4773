//! What users have stored: it opens in every later release, and is never silently replaced.

use serde_json::json;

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
