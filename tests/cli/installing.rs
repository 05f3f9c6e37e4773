//! What an installed bitmoth needs and offers: its package, completions, man pages and schema.

use std::path::Path;

use serde_json::json;

use crate::support::{CHECK, Project, files_under};

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_package_holds_every_embedded_file() {
    let root = Path::new(REPOSITORY).canonicalize().unwrap();
    let embeds = regex::Regex::new(r#"include_(?:str|bytes|dir)!\(\s*"([^"]+)""#).unwrap();
    let mut needed = vec![root.join("LICENSE"), root.join("Cargo.lock")];
    for (name, code) in files_under(&root.join("src")) {
        for found in embeds.captures_iter(&String::from_utf8_lossy(&code)) {
            let path = root.join("src").join(&name).with_file_name(found[1].replace("$CARGO_MANIFEST_DIR", REPOSITORY));
            let files = walkdir::WalkDir::new(path.canonicalize().unwrap()).into_iter().flatten();
            needed.extend(files.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path));
        }
    }
    assert!(needed.contains(&root.join("assets/demo/config.json")) && needed.contains(&root.join("assets/compile.sh")));
    let listing = format!("cd '{REPOSITORY}' && '{}' package --list --allow-dirty --offline", env!("CARGO"));
    let packaged = Project::empty().shell(&listing).exits(0).out;
    needed.retain(|path| !packaged.lines().any(|name| root.join(name) == *path));
    assert!(needed.is_empty(), "the package lacks {needed:?}");
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let project = Project::empty();
    let completed = |typed: &str| {
        let call = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _bitmoth bitmoth "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}""#;
        let script =
            format!(r#"source <(bitmoth completions bash); COMP_WORDS=({typed}); {call}; echo "${{COMPREPLY[@]}}""#);
        project.shell(&script).exits(0).out.trim().to_owned()
    };
    assert_eq!(completed("bitmoth wa"), "waive");
    assert_eq!(completed("bitmoth run --fail"), "--fail-under");
    assert_eq!(completed("bitmoth run --strategy re"), "rebuild");
}

#[test]
fn the_help_and_the_man_pages_have_examples() {
    let project = Project::empty();
    project.bitmoth(&["waive", "--help"]).exits(0).says("bitmoth waive ef20b6 --reason");
    project.bitmoth(&["man"]).exits(0).says(".TH bitmoth 1");
    project.bitmoth(&["man", "share/man1"]).exits(0);
    assert!(project.read("share/man1/bitmoth-run.1").contains(r"bitmoth run \-\-fail\-under 90"));
    assert!(project.read("share/man1/bitmoth-tasks-check.1").contains(r"\-\-no\-bundled"));
}

#[test]
fn the_schema_takes_real_configs_and_refuses_slips() {
    let project = Project::empty();
    project.shell("bitmoth schema > schema.json").exits(0);
    let validate =
        "import json, jsonschema; jsonschema.validate(*(json.load(open(n)) for n in ['c.json', 'schema.json']))";
    let check = |config: &str| {
        project.write("c.json", config);
        project.shell(&format!("python3 -c \"{validate}\""))
    };
    for name in ["assets/demo/config.json", "tests/projects/firefly/config.json"] {
        check(&std::fs::read_to_string(Path::new(REPOSITORY).join(name)).unwrap()).exits(0);
    }
    check(r#"{"$schema": "schema.json", "target_files": ["a.v"], "timeout": 1.5, "llm": {"model": "m"}}"#).exits(0);
    check(r#"{"target_files": ["a.v"], "sim_comand": "make"}"#).exits(1).says("'sim_comand'");
    check(r#"{"target_files": ["a.v"], "simulator": "vcs"}"#).exits(1).says("'vcs'");
    check(r#"{"target_files": ["a.v"], "num_jobs": "many"}"#).exits(1).says("'many'");
}

#[test]
fn a_misspelt_key_gets_the_nearest_right_one() {
    let project = Project::adder(CHECK, json!({"pass_patern": "PASS", "$schema": "schema.json"}));
    let ran = project
        .bitmoth(&["report"])
        .exits(0)
        .says("`pass_patern` is unknown and ignored; did you mean `pass_pattern`?");
    assert!(!ran.err.contains("$schema"), "{}", ran.err);
}

#[test]
#[ignore = "builds bitmoth again, with maturin from PyPI"]
fn the_wheel_runs_the_demo_without_rust_or_a_checkout() {
    let project = Project::empty();
    // The profile only decides how long this takes.
    let build = format!("pip wheel -q --no-deps --config-settings build-args='--profile dev' '{REPOSITORY}'");
    project.shell(&format!("CARGO_TARGET_DIR='{REPOSITORY}/target' {build}")).exits(0);
    project
        .shell(
            "python3 -m venv --without-pip fresh && pip --python fresh/bin/python install -q --no-index bitmoth-*.whl",
        )
        .exits(0);
    let demo = "env -i PATH=\"$PWD/fresh/bin:/usr/bin:/bin\" bash -c 'command -v bitmoth && bitmoth demo --no-run \
                && cd bitmoth-demo && bitmoth run --type term'";
    project.shell(demo).exits(0).says("fresh/bin/bitmoth").says("Kill rate");
}
