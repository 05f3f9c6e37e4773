//! Files as people save them give the same results as clean ones.

use serde_json::json;

use crate::support::{ADDER, CHECK, Project, testbench};

/// Saves a text whose comments start with the second argument.
type Save = fn(&str, &str) -> Vec<u8>;

const FORMS: [(&str, Save); 6] = [
    ("clean", |text, _| text.into()),
    ("CRLF", |text, _| text.replace('\n', "\r\n").into()),
    ("a BOM", |text, _| format!("\u{feff}{text}").into()),
    ("Latin-1", |text, comment| {
        [text.as_bytes(), comment.as_bytes(), if comment.is_empty() { b"" } else { b" caf\xe9\n" }].concat()
    }),
    ("tabs", |text, _| text.replace("  ", "\t").into()),
    ("no final newline", |text, _| text.trim_end().into()),
];
const ODD: &str = "zoë's \"d\" $(touch hit); &";

#[test]
fn a_design_with_its_config_and_file_list() {
    let results = FORMS.map(|(form, saved)| {
        let is_clean = form == "clean";
        let (project, design) = if is_clean { (Project::empty(), "rtl/adder.v".to_owned()) } else { (Project::named(ODD), "zoë's $(touch hit); rtl/ADDER.V".to_owned()) };
        let config = json!({"target_files": [design], "simulator": "icarus", "filelist": "FILES.F", "testbench_files": ["TB.SV"]});
        project.write_bytes("config.json", &saved(&format!("{config:#}\n"), ""));
        project.write_bytes("FILES.F", &saved("+incdir+inc\n  +define+FIRST=3\n", "//"));
        project.write_bytes("inc/second.vh", &saved("`define SECOND 2\n", "//"));
        project.write_bytes(&design, &saved(ADDER, "//"));
        let test = testbench(CHECK).replace("4'd3, 4'd2", "4'd`FIRST, 4'd`SECOND");
        project.write_bytes("TB.SV", &saved(&format!("`include \"second.vh\"\n{test}"), "//"));
        for command in [&["mutate", "--type", "arithmetic,relational"][..], &["run"], &["diagnose"]] {
            let ran = project.bitmoth(command);
            assert_eq!(ran.status, 0, "{form}: {}", ran.err);
        }
        project.shell("test -z \"$(find .. -name hit)\"").exits(0);
        let fields = ["line", "mutated_code", "verdict", "diagnosis", "has_test"];
        (form, project.mutants().iter().map(|mutant| fields.map(|field| mutant[field].clone())).collect::<Vec<_>>())
    });
    assert_eq!(results[0].1.len(), 2);
    results.iter().for_each(|(form, mutants)| assert_eq!(*mutants, results[0].1, "{form}"));
}

#[test]
fn verilator_builds_under_odd_names() {
    let (project, design) = (Project::named(ODD), "zoë's; #rtl/ADDER.V");
    project.write(design, &format!("\u{feff}{ADDER}"));
    project.write("tb.sv", &testbench(&format!("{CHECK} $finish;")));
    project.write(
        "config.json",
        &json!({"target_files": [design], "simulator": "verilator", "testbench_files": ["tb.sv"], "top": "tb"})
            .to_string(),
    );
    project.bitmoth(&["run"]).exits(0).says("14 mutants: 7 killed, 0 timeout, 7 survived");
}

#[test]
fn a_task() {
    let bundled = Project::copy_of("tasks");
    let name = crate::support::files_under(&bundled.root)
        .into_keys()
        .find_map(|file| Some(file.strip_suffix("/task.json")?.to_owned()))
        .unwrap();
    let project = Project::named(ODD);
    for (number, (_, saved)) in FORMS.iter().enumerate() {
        for (file, text) in crate::support::files_under(&bundled.root.join(&name)) {
            let text = String::from_utf8(text).unwrap().replace(&format!("\"{name}\""), &format!("\"form{number}\""));
            project.write_bytes(
                &format!("{ODD}/{number}/{file}"),
                &saved(&text, if file == "task.json" { "" } else { "//" }),
            );
        }
    }
    project.bitmoth(&["tasks", "check", "--simulator", "icarus", ODD]).exits(0).says("form5");
    project.shell("test -z \"$(find .. -name hit)\"").exits(0);
}
