//! Every format, read back by a parser of its own kind.

mod browser;
mod page;
mod play_page;

use serde_json::{Value, json};

use crate::support::{BROKEN, CAUGHT, CHECK, MISSED, Project, snippets};

/// Text that would end an element, a section or a cell, if it were written as it is.
const NASTY: &str = "</script><img src=x> ]]> a|b `c` *d* &amp; {0} <!-- \"q\" \\|";
const FILE: &str = "rtl/a|<b> é.v";
const WAIVED: (&str, &str) = ("a == b", "a >= b");
const ERROR: (&str, &str) = ("a + b", "a + b + 4'd2");

/// A mutant of each kind that a run can leave, diagnosed, with [`NASTY`] and control codes wherever text can be.
fn campaign() -> Project {
    let body = format!(
        r#"if (sum === 7) $display("no seat"); else if (sum !== 5) $display("FAIL: %c[31m%c {}", 27, 1); else $display("PASS");"#,
        NASTY.replace('\\', r"\\").replace('"', "\\\"")
    );
    let project = Project::adder(&body, json!({}));
    let design =
        project.read("rtl/adder.v").replace("  assign same", &format!("  /* 𝄞 {NASTY} \u{1}\u{ffff} */ assign same"));
    std::fs::remove_file(project.root.join("rtl/adder.v")).unwrap();
    project.write(FILE, &design);
    let command = format!("iverilog -g2012 -o tb.vvp tb.sv '{FILE}' && vvp -n tb.vvp");
    project.configure(
        json!({"target_files": [FILE], "sim_command": command, "error_pattern": "no seat", "design_root_path": "."}),
    );
    let mut mutants = snippets(&[CAUGHT, MISSED, BROKEN, WAIVED, ERROR, ("absent", "gone")]);
    mutants[1]["mutation_type"] = NASTY.into();
    project.write("mutations.json", &json!({FILE: mutants}).to_string());
    project.bitmoth(&["run"]).exits(1);
    project.bitmoth(&["diagnose", "--proof-time", "0"]).exits(0);
    project
        .bitmoth(&["waive", &project.field(WAIVED.1, "id"), "--reason", &format!("{NASTY}\n\n# \u{1b}[2J\u{7}end")])
        .exits(0);
    project
}

fn report(project: &Project, format: &str) -> String {
    let text = project.bitmoth(&["report", "--format", format]).exits(0).out;
    assert!(
        !text.contains(|letter: char| letter.is_control() && !"\n\t".contains(letter)),
        "{format} has a control code"
    );
    text
}

fn parsed(project: &Project, format: &str) -> Value {
    serde_json::from_str(&report(project, format)).unwrap()
}

/// The text of `file` between two columns of a line, counted as an editor does.
fn text_at(file: &str, line: &Value, start: &Value, end: &Value) -> String {
    let [line, start, end] = [line, start, end].map(|number| number.as_u64().unwrap() as usize - 1);
    String::from_utf16(&file.lines().nth(line).unwrap().encode_utf16().collect::<Vec<_>>()[start..end]).unwrap()
}

#[test]
fn every_format_agrees_and_keeps_text_as_text() {
    let project = campaign();
    assert!(
        report(&project, "text")
            .contains("Kill rate 50.0%: 1 caught, 1 missed (4 left out: 2 invalid, 1 error, 1 waived)")
    );
    check_junit(&project);
    check_markdown(&project);
    check_sarif(&project);
    check_stryker(&project);
    let page = report(&project, "html");
    assert_eq!(
        (page.matches("</script").count(), page.matches("<img").count(), page.matches("<!--").count()),
        (2, 0, 0)
    );

    project.edit("tb.sv", "#1;", "#2;");
    // Code scanning would refuse an unsuccessful run.
    let invocation = &parsed(&project, "sarif")["runs"][0]["invocations"][0];
    assert_eq!([&invocation["executionSuccessful"], &invocation["properties"]["complete"]], [true, false]);
    assert!(report(&project, "junit").contains(r#"tests="6" failures="0" errors="0" skipped="6""#));
    assert_eq!(project.report()["measured"]["conditions"], json!([]));
}

fn check_junit(project: &Project) {
    let text = report(project, "junit");
    let document = roxmltree::Document::parse(&text).unwrap();
    let all = |name| document.descendants().filter(|node| node.has_tag_name(name)).collect::<Vec<_>>();
    for (element, attribute, count) in
        [("testcase", "tests", 6), ("failure", "failures", 1), ("error", "errors", 1), ("skipped", "skipped", 3)]
    {
        assert_eq!(all(element).len(), count, "{element}");
        assert_eq!(document.root_element().attribute(attribute), Some(&*count.to_string()));
    }
    let failure = all("failure")[0];
    assert_eq!(failure.attribute("message").unwrap(), format!("survived (not_detected) at {FILE}:3"));
    assert!(failure.text().unwrap().contains(NASTY) && failure.text().unwrap().contains("assign same = a != b;"));
    assert!(all("skipped").iter().any(|node| node.text().unwrap().contains(&format!("Waiver: {NASTY}"))));
    assert!(all("property").iter().any(|node| node.attribute("value").unwrap().starts_with("Icarus Verilog version")));
}

fn check_markdown(project: &Project) {
    project.write("../report.md", &report(project, "markdown"));
    let render = "import sys, markdown_it; print(markdown_it.MarkdownIt().enable('table').render(sys.stdin.read()))";
    let html = project.shell(&format!("python -c \"{render}\" < ../report.md")).exits(0).out;
    let html = format!("<body>{}</body>", html.replace("<br>", "<br/>"));
    let document = roxmltree::Document::parse(&html).unwrap();
    let texts = |name| {
        let nodes = document.descendants().filter(|node| node.has_tag_name(name));
        nodes
            .map(|node| node.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).collect())
            .collect::<Vec<String>>()
    };
    assert_eq!(texts("h2"), ["bitmoth: kill rate 50.0%"]);
    assert_eq!(texts("td")[..10], [FILE, "50.0%", "1", "1", "4", NASTY, "0.0%", "0", "1", "0"]);
    assert!(texts("li").iter().any(|item| item.ends_with(&format!("{NASTY}  # end"))), "{html}");
    assert!(texts("p").contains(&"1 survivor, not_detected: add a check.".to_owned()), "{html}");
    assert!(texts("h1").is_empty() && texts("em").is_empty());
}

fn check_sarif(project: &Project) {
    // The repository starts above the design root.
    std::fs::create_dir(project.root.join("../.git")).unwrap();
    let log = parsed(project, "sarif");
    let place = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "design/rtl/a%7C%3Cb%3E%20%C3%A9.v");
    std::fs::remove_dir(project.root.join("../.git")).unwrap();

    let (run, region) = (&log["runs"][0], &place["region"]);
    assert_eq!(
        text_at(&project.read(FILE), &region["startLine"], &region["startColumn"], &region["endColumn"]),
        MISSED.0
    );
    assert_eq!(run["results"].as_array().unwrap().len(), 1);
    assert_eq!([&run["results"][0]["ruleId"], &run["tool"]["driver"]["rules"][0]["id"]], [NASTY; 2]);
    assert_eq!(run["results"][0]["properties"]["diagnosis"], "not_detected");
    assert_eq!(run["invocations"][0]["toolExecutionNotifications"].as_array().unwrap().len(), 1);
    assert_eq!(run["properties"]["summary"], project.report()["summary"]);
}

fn check_stryker(project: &Project) {
    let file = &parsed(project, "stryker")["files"][FILE];
    assert_eq!(file["source"], project.read(FILE));
    let mutant =
        |code: &str| file["mutants"].as_array().unwrap().iter().find(|mutant| mutant["replacement"] == code).unwrap();
    for ((original, mutated), status) in [
        (CAUGHT, "Killed"),
        (MISSED, "Survived"),
        (BROKEN, "CompileError"),
        (WAIVED, "Ignored"),
        (ERROR, "RuntimeError"),
    ] {
        let (start, end) = (&mutant(mutated)["location"]["start"], &mutant(mutated)["location"]["end"]);
        assert_eq!(text_at(&project.read(FILE), &start["line"], &start["column"], &end["column"]), original);
        assert_eq!(mutant(mutated)["status"], status);
    }
    assert!(mutant(CAUGHT.1)["statusReason"].as_str().unwrap().contains(NASTY));
    assert!(mutant(MISSED.1)["statusReason"].as_str().unwrap().contains("not_detected"));
}

#[test]
#[ignore = "takes the schemas from npm: make test-more"]
fn sarif_and_stryker_fit_their_published_schemas() {
    let (judged, pending, empty) = (campaign(), Project::copy_of("assets/demo"), Project::copy_of("assets/demo"));
    pending.bitmoth(&["mutate", "--count", "20"]).exits(0);
    let schemas = [
        ("sarif", "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"),
        ("stryker", "mutation-testing-report-schema/src/mutation-testing-report-schema.json"),
    ];
    let validate =
        "import json, sys, jsonschema; jsonschema.validate(json.load(sys.stdin), json.load(open(sys.argv[1])))";
    for (format, schema) in schemas {
        let check = |project: &Project, edit: &str| {
            let schema = format!("{}/target/npm/node_modules/{schema}", env!("CARGO_MANIFEST_DIR"));
            project
                .shell(&format!("bitmoth report --format {format} | sed '{edit}' | python -c '{validate}' '{schema}'"))
        };
        [&judged, &pending, &empty].into_iter().for_each(|project| _ = check(project, "").exits(0));
        check(&judged, r#"s/"warning"\|"Killed"/"odd"/"#).exits(1).says("'odd' is not one of");
    }
}

#[test]
fn a_report_says_what_it_measured_then() {
    let mut project = Project::adder(CHECK, json!({"sim_seed": 7}));
    project.judges_rightly();
    let version = project.shell("iverilog -V").out.lines().next().unwrap().trim_end_matches("()").trim().to_owned();
    project.write("../bin/iverilog", "#!/bin/sh\necho Icarus Verilog version 99\n");
    project.shell("chmod +x ../bin/iverilog").exits(0);
    project.variables[0].1.insert_str(0, &format!("{}/bin:", project.outside.path().display()));
    project.variables.push(("BITMOTH_SEED".to_owned(), "8".to_owned()));

    let conditions = &project.report()["measured"]["conditions"];
    assert_eq!(
        (&conditions[0]["simulators"], &conditions[0]["seeds"]["BITMOTH_SEED"]),
        (&json!([version]), &json!("7"))
    );
    assert_eq!(conditions[0]["commands"][0]["command"], crate::support::ICARUS);
    for format in ["text", "html", "markdown", "junit", "sarif", "stryker"] {
        let text = report(&project, format);
        assert!(text.contains(&version) && text.contains("vvp -n tb.vvp") && !text.contains("version 99"), "{text}");
    }
    project.bitmoth(&["report"]).says("Test seed   7\n").says("2 imported");
}

#[test]
fn a_proved_survivor_fails_no_format() {
    let project = Project::adder(CHECK, json!({}));
    project.edit("rtl/adder.v", "output same);", "output same, input clk, output reg [3:0] held);");
    project.edit("rtl/adder.v", "endmodule", "  always @(posedge clk) held <= sum;\nendmodule");
    project.edit("tb.sv", "same);", "same, 1'b0, );");
    project.import(&[CAUGHT, ("a + b", "b + a")]);
    project.bitmoth(&["run", "--fail-under", "100"]).exits(3);
    project.bitmoth(&["diagnose"]).exits(0);
    project.bitmoth(&["report", "--fail-under", "100"]).exits(0).says("Proved by   Yosys 0.");
    assert!(report(&project, "junit").contains(r#"<skipped message="equivalent at rtl/adder.v:2">"#));
    assert!(report(&project, "markdown").contains("<summary>Equivalent (1)</summary>"));
    assert!(report(&project, "stryker").contains(r#""status":"Ignored""#));
    assert_eq!(parsed(&project, "sarif")["runs"][0]["results"], json!([]));
}

#[test]
fn markdown_fits_a_comment_and_says_what_it_cut() {
    let project = Project::adder(CHECK, json!({}));
    let absent: Vec<_> = (0..300).map(|at| format!("absent_{at}")).collect();
    project.import(&absent.iter().map(|text| (text.as_str(), "gone")).chain([CAUGHT]).collect::<Vec<_>>());
    project.bitmoth(&["run"]).exits(0);
    let text = report(&project, "markdown");
    assert!(
        text.len() < 10_000 && text.contains(&format!("And {} more", 300 - text.matches(" → gone").count())),
        "{text}"
    );
}

#[test]
fn only_a_uniform_sample_has_an_interval() {
    let project = Project::adder(CHECK, json!({"target_files": ["rtl/*.v"]}));
    project.write("rtl/unread.v", "module unread (input a; assign = ;\n");
    project.shell("rm mutations.json; bitmoth run").exits(0);
    let whole = project.report();
    assert_eq!([&whole["summary"]["confidence_interval"], &whole["measured"]["sample"]], [&Value::Null; 2]);
    assert!(whole["measured"]["not_read"][0].as_str().unwrap().starts_with("rtl/unread.v:1"));

    project.bitmoth(&["mutate", "--count", "4", "--seed", "5"]).exits(0);
    let (sampled, population) = (project.report(), &whole["summary"]["total"]);
    assert_eq!(sampled["measured"]["sample"], json!({"size": 4, "population": population, "seed": 5}));
    let [low, rate, high] = ["confidence_interval/low", "kill_rate", "confidence_interval/high"]
        .map(|name| sampled.pointer(&format!("/summary/{name}")).unwrap().as_f64().unwrap());
    assert!(low <= rate && rate <= high && high - low > 0.48, "{low} {rate} {high}");
    let words = format!("95% confidence interval {:.1}% to ", (1000.0 * low).floor() / 10.0);
    project.bitmoth(&["run"]).exits(0).says(&words).says(&format!("a uniform sample of 4 from {population}"));
    for format in ["text", "html", "markdown", "junit"] {
        assert!(report(&project, format).contains(&words), "{format}");
    }
    assert_eq!(parsed(&project, "stryker")["config"]["summary"], sampled["summary"]);

    project.edit("tb.sv", "#1;", "#2;");
    // The report of a type that the sample has whole would have no interval.
    let mut kinds =
        sampled["mutants"].as_array().unwrap().iter().map(|mutant| mutant["mutation_type"].as_str().unwrap());
    let kind = kinds.find(|kind| ["assignment", "stuck_at", "wrong_signal"].contains(kind)).unwrap();
    project.bitmoth(&["run", "--type", kind]).exits(0).says("confidence interval");
    let partial = &project.report()["summary"];
    assert!(partial["pending"] != 0 && partial["kill_rate"].is_f64() && partial["confidence_interval"].is_null());

    // Taking out the survivors by hand makes no sample.
    project.shell("bitmoth mutate && bitmoth run").exits(0);
    let mut file: Value = serde_json::from_str(&project.read("mutations.json")).unwrap();
    file["rtl/adder.v"].as_array_mut().unwrap().retain(|mutant| mutant["line"] == 2);
    project.write("mutations.json", &file.to_string());
    assert!(!project.bitmoth(&["report"]).says("not known to be a uniform sample").out.contains("confidence"));
}
