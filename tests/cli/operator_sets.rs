//! A project keeps its set of operators until the user asks for another.

use serde_json::json;

use crate::support::{CHECK, Project};

/// `early` is read again after it is assigned, and `racing` is not.
const REGISTERS: &str = "reg early, racing; always @(posedge b[3]) begin early <= a[0]; racing <= early; end\n";

fn project() -> Project {
    let project = Project::adder(CHECK, json!({}));
    project.shell("rm mutations.json").exits(0);
    project.edit("rtl/adder.v", "endmodule", &format!("{REGISTERS}endmodule"));
    project
}

fn blocking(project: &Project) -> Vec<String> {
    let mutants = project.mutants().into_iter().filter(|mutant| mutant["mutation_type"] == "blocking");
    mutants.map(|mutant| mutant["mutated_code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_new_project_gets_races_only_by_asking_for_their_type() {
    let project = project();
    project.bitmoth(&["mutate"]).exits(0);
    assert_eq!(blocking(&project), ["early ="]);
    let measured = &project.report()["measured"];
    assert_eq!(json!([measured["operator_set"], measured["not_made"], measured["sample"]]), json!([2, 0, null]));
    project.bitmoth(&["mutate", "--type", "blocking"]).exits(0);
    assert_eq!(blocking(&project), ["early =", "racing ="]);
    project.bitmoth(&["mutate", "--operator-set", "9"]).exits(2).says("the sets are 1 to 2");
    project.shell(r#"sed -i 's/"operator_set":2/"operator_set":9/' mutations.json"#).exits(0);
    project.bitmoth(&["mutate"]).exits(2).says("a later release's");
}

#[test]
fn a_project_of_the_first_set_keeps_it_and_loses_no_waiver_to_the_next() {
    let project = project();
    project.bitmoth(&["mutate", "--operator-set", "1"]).exits(0);
    // The first release wrote no number.
    project.shell(r#"sed -i 's/"operator_set":1,//' mutations.json; rm -r results; bitmoth run"#).exits(0);
    let id = project.field("racing =", "id");
    project.bitmoth(&["waive", &id, "--reason", "lint finds it"]).exits(0);
    project.bitmoth(&["mutate"]).exits(0).says("keeps set 1");
    project.edit("rtl/adder.v", "endmodule", "wire spare = !a[1];\nendmodule");
    assert_eq!(blocking(&project), ["early =", "racing ="]);
    project.shell("rm mutations.json; bitmoth mutate").exits(0).says("keeps set 1");

    project.bitmoth(&["mutate", "--operator-set", "latest"]).exits(0);
    assert_eq!(blocking(&project), ["early ="]);
    assert_eq!(project.report()["orphaned_waivers"], json!([]));
    project.bitmoth(&["mutate", "--type", "blocking"]).exits(0);
    assert_eq!(project.field("racing =", "waiver"), "lint finds it");
    project.bitmoth(&["mutate"]).exits(0);
    project.bitmoth(&["waive", &id, "--undo"]).exits(0);
}
