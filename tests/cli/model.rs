//! Mutants from a model, and every way in which the service can fail.

use serde_json::{Value, json};

use crate::mock::{KEY, Mock, Reply, ending, failing, mutations, offering};
use crate::support::{ADDER, CAUGHT, CHECK, ICARUS, MISSED, Project, Ran};

fn adder(settings: Value) -> (Project, Mock) {
    let mut project = Project::adder(CHECK, settings);
    project.shell("rm mutations.json").exits(0);
    let mock = Mock::serving(&mut project);
    (project, mock)
}

fn ask(project: &Project, count: usize) -> Ran {
    project.bitmoth(&["mutate", "--engine", "llm", "--count", &count.to_string()])
}

fn quota(id: &str, delay: &str) -> Reply {
    let violations = json!({"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": id}]});
    failing(
        "429 Too Many",
        "You exceeded your quota",
        json!([violations, {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]),
    )
}

#[test]
fn a_reply_becomes_verdicts_and_the_key_goes_nowhere_else() {
    let (project, mock) =
        adder(json!({"additional_requirements": "mind the carry", "sim_command": format!("env; {ICARUS}")}));
    mock.will([offering(&[("sum=a\n+ b;", "sum = a - b;"), MISSED])]);
    let sending = format!("sending rtl/adder.v to gemini-flash-latest at {}", &mock.url["http://".len()..]);
    ask(&project, 2).exits(0).says(&sending).says("2 of the 2").says("123 tokens (100 in, 23 out) in 1 request");
    let request = &mock.heard()[0];
    assert_eq!(
        (request.path.as_str(), request.headers["x-goog-api-key"].as_str()),
        ("/v1beta/models/gemini-flash-latest:generateContent", KEY)
    );
    assert!(
        request.prompt().contains(ADDER.trim())
            && request.prompt().contains("mind the carry")
            && !request.prompt().contains("module tb")
    );
    let config = &request.body["generationConfig"];
    assert_eq!(config["responseMimeType"], "application/json");
    assert_eq!(
        config["responseJsonSchema"]["properties"]["mutations"]["items"]["properties"]["mutation_type"]["enum"]
            .as_array()
            .unwrap()
            .len(),
        4
    );

    project.judges_rightly();
    let mutant = project.mutant(CAUGHT.1);
    assert_eq!(
        [&mutant["origin"], &mutant["module"], &mutant["original_code"], &mutant["description"]],
        ["model", "adder", "sum = a + b;", "now it is sum = a - b;"]
    );
    assert!(
        project.read("results/ids.json").contains("\"fix_comment\": \"undo it\"")
            && project.read("results/.baseline/bitmoth.log").contains("GOOGLE_GEMINI_BASE_URL")
    );
    project.shell(&format!("grep -rl {KEY} .")).exits(1);

    // Again it is free, also without the file, and the mutants follow their code.
    project.shell("cp mutations.json before").exits(0);
    ask(&project, 2).exits(0).says("1 from the cache");
    project.shell("cmp mutations.json before && rm mutations.json && GEMINI_API_KEY= bitmoth mutate --engine llm --count 2 && cmp mutations.json before").exits(0);
    assert!(mock.heard().is_empty());
    project.edit("rtl/adder.v", "module", "// moved\nmodule");
    project.edit("rtl/adder.v", "end// moved\nmodule", "endmodule");
    project.judges_rightly();
}

#[test]
fn each_offer_is_judged_alone_and_the_shortfall_is_asked_for() {
    let (project, mock) = adder(json!({}));
    project.write(
        "rtl/adder.v",
        &ADDER.replace("endmodule", "`ifdef NEVER\n  wire dead = 1;\n`endif\nendmodule").replace('\n', "\r\n"),
    );
    let bad = [
        ("a * b", "a / b"),
        ("assign", "assign #1"),
        ("a + b", "a /* so */ +  b"),
        ("dead = 1", "dead = 0"),
        ("a + b;", "a + ;"),
        ("+ b;", "- b;"),
        ("a + b;", "a + b; initial $system(\"touch pwned\");"),
        ("a + b;", "a + b;\n`include \"/etc/passwd\"\n"),
        ("a + b;", "a + b; import \"DPI-C\" function int f();"),
    ];
    mock.will([offering(&[&[CAUGHT], &bad[..]].concat()), offering(&[MISSED, ("a + b", "a | b")])]);
    let ran = ask(&project, 2).exits(0).says("2 of the 2").says("9 refused");
    ran.says("1 ambiguous, 2 changing nothing, 1 not found, 1 not parsing, 1 repeating another, 3 with a system task");
    let again = mock.heard().pop().unwrap();
    assert!(
        ["Write 1 bugs", "`a * b`: it is not in", "a + b → a - b"].iter().all(|text| again.prompt().contains(text)),
        "{}",
        again.prompt()
    );
    assert_eq!(project.mutants().len(), 2);

    mock.will((0..9).map(|_| offering(&bad[..1])));
    project.bitmoth(&["mutate", "--engine", "llm", "--seed", "1"]).exits(1).says("0 of the 20").says("3 not found");
    assert_eq!(mock.heard().len(), 3);
}

#[test]
fn blocked_empty_and_cut_off_answers_cost_only_what_they_lack() {
    let (project, mock) = adder(json!({}));
    let whole = mutations(&[CAUGHT, MISSED]);
    let blocked = ("200 OK", json!({"promptFeedback": {"blockReason": "SAFETY"}}).to_string());
    mock.will([
        blocked,
        ("200 OK", json!({"candidates": [{"finishReason": "RECITATION"}]}).to_string()),
        ending(&whole[..whole.len() - 30], "MAX_TOKENS"),
    ]);
    ask(&project, 2)
        .exits(0)
        .says("prompt was blocked (SAFETY)")
        .says("blocked (RECITATION)")
        .says("cut off")
        .says("1 of the 2");
    mock.will([("200 OK", "{}".to_owned()), offering(&[MISSED, CAUGHT])]);
    ask(&project, 2).exits(0).says("it holds no mutant").says("2 of the 2");
    assert_eq!(project.mutants().len(), 2);
}

#[test]
fn passing_faults_are_waited_out_with_a_countdown() {
    let (project, mock) = adder(json!({}));
    mock.will([
        ("", String::new()),
        quota("RequestsPerMinute", "1.2s"),
        ("503 Busy\r\nRetry-After: 0", "<html>".to_owned()),
        offering(&[CAUGHT]),
    ]);
    ask(&project, 1)
        .exits(0)
        .says("s: the connection failed")
        .says("waiting 2 s: the server answers 429: You exceeded");
    assert_eq!(mock.heard().len(), 4);

    project.configure(json!({"llm": {"retries": 1}}));
    mock.will([quota("RequestsPerMinute", "0s"), quota("RequestsPerMinute", "0s")]);
    ask(&project, 2).exits(1).says("429").says("try again later");
}

#[test]
fn the_rate_limit_holds_a_request_back_and_an_interrupt_loses_nothing() {
    let (project, mock) = adder(json!({"llm": {"requests_per_minute": 1}}));
    mock.will([offering(&[CAUGHT]), offering(&[MISSED])]);
    let script = "set -m; bitmoth mutate --engine llm --count 2 2>log & until grep -q waiting log; do sleep 0.05; done; kill -INT $!; wait $!";
    project.shell(script).exits(130);
    assert!(
        project.read("log").contains("s: the limit is 1 a minute")
            && mock.heard().len() == 1
            && project.mutants().len() == 1
    );
    ask(&project, 2).exits(0).says("in 1 request, and 1 from the cache");
}

#[test]
fn what_will_not_pass_stops_at_once_with_its_remedy() {
    let (project, mock) = adder(json!({}));
    let faults = [
        (
            failing("400 Bad", &format!("{KEY} is no good"), json!([{"reason": "API_KEY_INVALID"}])),
            "set GEMINI_API_KEY to a valid one",
        ),
        (failing("404 Gone", "models/x is not found", json!([])), "set `llm.model`"),
        (quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "3s"), "tomorrow"),
        (quota("Other", "40000s"), "tomorrow"),
        (("307 Moved\r\nLocation: /elsewhere", String::new()), "redirects"),
        (failing("400 Bad", "too long", json!([])), "too long"),
    ];
    for (reply, remedy) in faults {
        mock.will([reply]);
        assert!(!ask(&project, 2).exits(1).says(remedy).err.contains(KEY));
        assert_eq!(mock.heard().len(), 1);
    }
    mock.will([offering(&[CAUGHT]), quota("PerDay", "1s")]);
    ask(&project, 2).exits(1).says("1 mutant kept");
    assert_eq!(project.mutants().len(), 1);
    project.shell("GEMINI_API_KEY= bitmoth mutate --engine llm").exits(2).says("Gemini needs a key");
    mock.will([offering(&[MISSED])]).heard();
    project.shell("GOOGLE_API_KEY=the-other bitmoth mutate --engine llm --count 2").exits(0);
    assert_eq!(mock.heard()[0].headers["x-goog-api-key"], "the-other");
}

#[test]
fn nothing_is_sent_unless_a_model_is_chosen() {
    let (project, mock) = adder(json!({"additional_requirements": "", "num_mutations": "4"}));
    project.bitmoth(&["mutate"]).exits(0).says("--engine llm");
    project.bitmoth(&["run"]).exits(0);
    project.bitmoth(&["doctor"]).exits(0);
    project.bitmoth(&["mutate", "--aim"]).exits(2);
    project.configure(json!({"llm": {"baseurl": "http://127.0.0.1:1"}}));
    ask(&project, 1).exits(2).says("baseurl");
    assert!(mock.heard().is_empty());

    project.configure(json!({"engine": "both", "num_mutations": 3}));
    mock.will([offering(&[("a + b", "a + b + 4'd1"), ("a == b", "a[0] == b[0]")])]);
    project.shell("rm mutations.json && bitmoth run").exits(0).says("sending rtl/adder.v").says("3 mutants:");
    assert_eq!([project.verdict("+ 4'd1"), project.verdict("a[0] == b[0]")], ["killed", "survived"]);

    mock.will([ending(r#"{"sum": 5}"#, "STOP")]).heard();
    project.bitmoth(&["doctor", "--model"]).exits(0).says("answers  gemini-flash-latest");
    assert!(!mock.heard()[0].prompt().contains("adder"));
}

#[test]
fn a_large_file_goes_module_by_module_and_an_aim_goes_to_the_survivors() {
    let (project, mock) = adder(json!({"testbench_files": ["tb.sv"]}));
    let padding = "  // a line that makes the module long\n".repeat(500);
    let big = |name: &str, body: &str| {
        format!("module {name} (input [3:0] a, b, output [3:0] y);\n{padding}  {body}\nendmodule\n")
    };
    project.write("rtl/widths.vh", "`define W 4\n");
    let text = format!(
        "`include \"rtl/widths.vh\"\n{}{}{ADDER}",
        big("first", "assign y = a + b;"),
        big("second", "first inner (a, b, y);")
    );
    project.write("rtl/adder.v", &text);
    let four = |sum| [(sum, "y = a;"), (sum, "y = b;"), (sum, "y = 0;"), (sum, "y = 1;")];
    mock.will([
        offering(&four("y = a + b;")),
        offering(&[CAUGHT, MISSED, ("(a, b, y)", "(b, b, y)"), ("(a, b, y)", "(a, a, y)")]),
    ]);
    ask(&project, 8).exits(0).says("8 of the 8").says("sending rtl/adder.v, rtl/widths.vh to");
    let requests = mock.heard();
    assert!(
        !requests[0].prompt().contains("module second")
            && requests[1].prompt().contains("module first (input")
            && !requests[1].prompt().contains("y = a + b")
    );
    assert!(requests[1].prompt().contains("`define W 4"));

    project.bitmoth(&["run", "--module", "adder"]).exits(0);
    mock.will([offering(&[MISSED, ("a == b", "a >= b")])]);
    project.bitmoth(&["mutate", "--engine", "llm", "--aim", "--count", "1"]).exits(0).says("1 repeating another");
    let aimed = mock.heard().pop().unwrap();
    assert!(
        aimed.prompt().contains("tests miss these bugs")
            && aimed.prompt().contains("a == b → a != b")
            && !aimed.prompt().contains("module second")
    );
}

#[test]
fn the_second_provider_speaks_chat_completions() {
    let (mut project, mock) = adder(json!({}));
    project.variables.push(("OPENAI_API_KEY".to_owned(), "in-house".to_owned()));
    project.configure(json!({"llm": {"provider": "openai"}}));
    project.shell("OPENAI_BASE_URL= bitmoth mutate --engine llm").exits(2).says("needs `llm.base_url`");
    project.configure(json!({"llm": {"provider": "openai", "model": "ours", "base_url": mock.url}}));
    let choice =
        json!({"message": {"role": "assistant", "content": mutations(&[CAUGHT, MISSED])}, "finish_reason": "stop"});
    mock.will([(
        "200 OK",
        json!({"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}).to_string(),
    )]);
    ask(&project, 2).exits(0).says("9 tokens");
    let request = mock.heard().pop().unwrap();
    assert_eq!([&request.path, &request.headers["authorization"]], ["/v1/chat/completions", "Bearer in-house"]);
    assert_eq!(
        [&request.body["model"], &request.body["messages"][0]["role"], &request.body["response_format"]["type"]],
        ["ours", "system", "json_schema"]
    );
    assert!(!request.headers.contains_key("x-goog-api-key"));
    project.judges_rightly();
    mock.will([("429 No", json!({"error": {"message": "pay", "code": "insufficient_quota"}}).to_string())]);
    ask(&project, 3).exits(1).says("quota is spent");
}

#[test]
fn a_request_that_a_model_refuses_for_its_form_is_sent_in_another() {
    let (project, mock) = adder(json!({}));
    let vague = || failing("400 Bad Request", "Request contains an invalid argument.", json!([]));
    mock.will([vague(), offering(&[CAUGHT, MISSED])]);
    ask(&project, 2).exits(0);
    let has_bounds = |request: &crate::mock::Request| request.body["generationConfig"].to_string().contains("maxItems");
    assert_eq!(Vec::from_iter(mock.heard().iter().map(has_bounds)), [true, false]);
    mock.will([vague(), vague()]);
    ask(&project, 3).exits(1).says("refuses the request with 400");

    project.configure(json!({"llm": {"provider": "openai", "base_url": mock.url, "max_tokens": 900}}));
    let refusal = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    let hidden = json!({"error": {"message": "the context is too long"}}).to_string();
    mock.heard();
    mock.will([failing("400 Bad Request", refusal, json!([])), ("200 OK", hidden)]);
    ask(&project, 3).exits(1).says("the context is too long");
    let limits =
        |request: &crate::mock::Request| json!([request.body["max_tokens"], request.body["max_completion_tokens"]]);
    assert_eq!(Vec::from_iter(mock.heard().iter().map(limits)), [json!([900, null]), json!([null, 900])]);
}
