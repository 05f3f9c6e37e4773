//! Runs the commands of `docs/tutorial.md`, which must print what that page shows.

use serde_json::json;

use crate::support::Project;

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
/// The script prints this after each block of commands.
const END_OF_BLOCK: &str = "== end of block ==";
/// The mutant that the tutorial follows until it is killed, and the one that it waives.
const FOLLOWED: &str = "368ad06904a6";
const WAIVED: &str = "f404427d7922";

/// One `sh` block of the tutorial, with the `text` block that follows it, if there is one.
struct Block {
    commands: &'static str,
    shown: &'static str,
}

fn blocks() -> Vec<Block> {
    let content = |rest: &'static str| rest.split_once("```").unwrap().0;
    let block = |rest: &'static str| Block {
        commands: content(rest),
        shown: rest.split_once("```text\n").map_or("", |(_, text)| content(text)),
    };
    TUTORIAL.split("```sh\n").skip(1).map(block).collect()
}

/// Asserts that `output` has these pieces, in this order.
#[track_caller]
fn has_in_order<'a>(output: &str, pieces: impl IntoIterator<Item = &'a str>) {
    let mut rest = output;
    for piece in pieces {
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("no `{piece}` in its place in:\n{output}")).1;
    }
}

#[test]
fn the_tutorial_leads_from_a_survivor_to_a_signed_off_report() {
    let (mut project, blocks) = (Project::empty(), blocks());
    let script = blocks.iter().map(|block| format!("{}echo '{END_OF_BLOCK}'", block.commands)).collect::<Vec<_>>();
    let output = project.shell(&format!("set -eo pipefail; exec 2>&1\n{}", script.join("\n"))).exits(0).out;

    assert_eq!(output.matches(END_OF_BLOCK).count(), blocks.len(), "{output}");
    for (block, printed) in blocks.iter().zip(output.split(END_OF_BLOCK)) {
        has_in_order(printed, block.shown.split(['\n', '…']));
    }
    let heading = format!("Mutant   {FOLLOWED}");
    has_in_order(&output, [&*heading, "Verdict  survived", "Why      not_activated", &*heading, "Verdict  killed"]);

    project.folder = project.root.join("bitmoth-demo");
    let report = project.report();
    let mutant = |id: &str| report["mutants"].as_array().unwrap().iter().find(|mutant| mutant["id"] == id).unwrap();
    assert_eq!(mutant(FOLLOWED)["verdict"], "killed");
    assert_eq!(report["measured"]["audit"], json!({"replayed": report["summary"]["total"], "disagreed": []}));

    let page = project.read("bitmoth-demo/report.html");
    for fact in [mutant(WAIVED)["waiver"].as_str().unwrap(), "replayed the plain way; all agreed"] {
        assert!(page.contains(fact), "report.html has no `{fact}`");
    }
}
