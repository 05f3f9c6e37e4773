//! OpenEnv's protocol, as `bitmoth serve` speaks it.

use serde_json::{Value, json};
use tungstenite::Message;

use crate::agent::{Server, task_file};
use crate::support::{Project, eventually};

const TASK: &str = "task_easy_syntax";

#[test]
fn the_official_client_earns_the_six_step_reward_and_its_validator_agrees() {
    let project = Project::copy_of("tests/projects/agent");
    let server = Server::start(&project, &["--log", "episodes.jsonl"]);
    project.shell(&format!("cp -r '{}/assets/openenv' client", env!("CARGO_MANIFEST_DIR"))).exits(0);
    let variables = "export PYTHONPATH=client HF_HUB_OFFLINE=1 GRADIO_ANALYTICS_ENABLED=False";
    let url = format!("http://{}", server.address);
    project
        .shell(&format!("{variables}; python six_steps.py {url}"))
        .exits(0)
        .says("generic [(0.0, False), (0.94, True)]")
        .says("typed 0.94 clean 6")
        .says("agent 0.97");
    let lines: Vec<Value> =
        project.read("episodes.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let first: Vec<_> = lines.iter().filter(|line| line["episode_id"] == "first").collect();
    assert_eq!((first.len(), &first[3]["action"]["line_number"], &first[6]["reward"]), (7, &json!(13), &json!(0.94)));
    project.shell(&format!("{variables}; openenv validate --url {url}")).exits(0).says("Verdict: PASS");
    project.shell(&format!("{variables}; openenv validate client --level static")).exits(0).says("Verdict: PASS");
    project.shell(&format!("python mcp_client.py {url}/mcp")).exits(0).says("mcp 0.98");
}

#[test]
fn every_edit_and_view_does_what_it_says_and_costs_a_step() {
    let project = Project::empty();
    let server = Server::quick(&project);
    let mut agent = server.play(TASK);
    assert_eq!(agent.act("run_lint")["observation"]["lint_status"], "error");
    assert!(agent.act("view_lint_log")["observation"]["log_output"].as_str().unwrap().contains("design.v:13"));
    assert!(
        agent.act("view_testbench")["observation"]["testbench_code"]
            .as_str()
            .unwrap()
            .contains("  2: module testbench;")
    );
    let edits = [
        (json!({"action_type": "write_file", "new_content": "a\r\nb"}), "  1: a\n  2: b"),
        (json!({"action_type": "append_line", "new_content": "c"}), "  1: a\n  2: b\n  3: c"),
        (
            json!({"action_type": "insert_lines", "line_number": 2, "new_content": "x\ny"}),
            "  1: a\n  2: x\n  3: y\n  4: b\n  5: c",
        ),
        (
            json!({"action_type": "replace_lines", "line_number": 1, "end_line_number": 3, "new_content": "z"}),
            "  1: z\n  2: b\n  3: c",
        ),
        (
            json!({"action_type": "edit_line", "line_number": 2, "new_content": "", "target": null, "metadata": {}}),
            "  1: z\n  2: \n  3: c",
        ),
    ];
    for (steps, (action, code)) in (4..).zip(edits) {
        let reply = agent.ask("step", action);
        let seen = &reply["observation"];
        assert_eq!(
            [
                &seen["rtl_code"],
                &seen["design_code"],
                &seen["lint_status"],
                &seen["error_summary"],
                &seen["log_output"]
            ],
            [code, code, "not_run", "", ""]
        );
        assert_eq!(
            (&seen["step_count"], &reply["reward"], &reply["done"]),
            (&json!(steps), &json!(0.0), &json!(false))
        );
    }
    assert_eq!(agent.submit()["cumulative_reward"], 0.0);
}

#[test]
fn the_last_step_grades_as_submit_would() {
    let project = Project::empty();
    let server = Server::quick(&project);
    let mut agent = server.play(TASK);
    (1..20).for_each(|_| assert_eq!(agent.act("view_design")["done"], false));
    let last =
        agent.ask("step", json!({"action_type": "write_file", "new_content": task_file(TASK, "design_golden.v")}));
    assert_eq!((&last["reward"], &last["done"]), (&json!(0.8), &json!(true)));
    assert_eq!(agent.act("view_design")["code"], "EXECUTION_ERROR");
    assert_eq!(agent.ask("state", Value::Null)["step_count"], 20);
}

#[test]
fn bad_messages_get_an_error_and_spoil_no_episode() {
    let project = Project::empty();
    let server = Server::quick(&project);
    assert!(server.connect().act("submit")["message"].as_str().unwrap().contains("reset"));
    let mut agent = server.play(TASK);
    let step = |data: Value| json!({"type": "step", "data": data}).to_string();
    let edit = |line: Value| step(json!({"action_type": "edit_line", "line_number": line, "new_content": "x"}));
    let write = |length| step(json!({"action_type": "write_file", "new_content": "x".repeat(length)}));
    let faults = [
        ("{".to_owned(), "INVALID_JSON", "not JSON"),
        ("[]".to_owned(), "UNKNOWN_TYPE", "expected reset"),
        (step(json!({"action_type": "dance"})), "VALIDATION_ERROR", "`run_simulation`"),
        (edit(json!(19)), "VALIDATION_ERROR", "from 1 to 18"),
        (edit(json!(-1)), "VALIDATION_ERROR", "from 1 to 18"),
        (edit(Value::Null), "VALIDATION_ERROR", "needs `line_number`"),
        (
            step(json!({"action_type": "replace_lines", "line_number": 5, "end_line_number": 4, "new_content": ""})),
            "VALIDATION_ERROR",
            "from 5 to 18",
        ),
        (write(2 << 20), "VALIDATION_ERROR", "larger than 1 MB"),
        (write(5 << 20), "VALIDATION_ERROR", "the most is"),
        (json!({"type": "reset", "data": {"task_name": "task_easy_sintax"}}).to_string(), "VALIDATION_ERROR", TASK),
    ];
    for (message, code, cause) in faults {
        agent.0.send(Message::text(message)).unwrap();
        let error = agent.receive();
        assert!(error["code"] == code && error["message"].as_str().unwrap().contains(cause), "{error}");
    }
    assert_eq!(agent.write("design", &task_file(TASK, "design_golden.v")).submit()["cumulative_reward"], 0.98);
    agent.send("close", Value::Null);
    assert!(matches!(agent.0.read().unwrap(), Message::Close(Some(frame)) if u16::from(frame.code) == 1000));
}

#[test]
fn a_seed_draws_the_same_task_and_http_keeps_no_state() {
    let project = Project::empty();
    let server = Server::quick(&project);
    let drawn =
        |seed: u64| server.connect().ask("reset", json!({"seed": seed}))["observation"]["task_name"].to_string();
    let tasks: Vec<_> = (0..40).map(drawn).collect();
    assert!(tasks.iter().collect::<std::collections::HashSet<_>>().len() > 10);
    assert_eq!(server.http("POST /reset", r#"{"seed": 7}"#).1["observation"]["task_name"].to_string(), tasks[7]);
    for route in ["POST /reset", "POST /step"] {
        let (_, reply) = server.http(route, r#"{"task": "mine", "action": {"action_type": "view_design"}}"#);
        assert!(reply["observation"]["action_result"].as_str().unwrap().contains("Ignored `task`:"), "{reply}");
    }
    let (status, reply) =
        server.http("POST /step", r#"{"action": {"action_type": "submit"}, "task_name": "task_medium_logic_bug"}"#);
    assert_eq!((status, &reply["reward"]), (200, &json!(0.69)));
    assert_eq!(server.http("GET /state", "").1["step_count"], 0);
    for body in ["{", "{}", r#"{"action": {"action_type": "dance"}}"#] {
        let (status, reply) = server.http("POST /step", body);
        assert!(status == 422 && reply["detail"][0]["msg"].is_string(), "{reply}");
    }
}

#[test]
fn episodes_side_by_side_get_their_own_rewards() {
    let project = Project::empty();
    let server = Server::start(&project, &["--simulator", "icarus", "--max-sessions", "8"]);
    let mut agents: Vec<_> = (0..8).map(|_| server.play(TASK)).collect();
    let refusal = server.connect().receive();
    assert_eq!((&refusal["code"], &refusal["max_sessions"]), (&json!("CAPACITY_REACHED"), &json!(8)));
    for (number, agent) in agents.iter_mut().enumerate() {
        let golden = task_file(TASK, "design_golden.v").replace("x1 ^ cin", ["x1 ^ cin", "x1 | cin"][number % 2]);
        agent
            .write("design", &golden.replace("x1", &format!("x{number}")))
            .send("step", json!({"action_type": "submit"}));
    }
    let rewards: Vec<_> = agents.iter_mut().map(|agent| agent.receive()["reward"].as_f64().unwrap()).collect();
    assert_eq!(rewards, [0.98, 0.68].repeat(4));
}

#[test]
fn a_ping_is_answered_while_a_tool_runs_and_leaving_ends_the_tool() {
    let mut project = Project::empty();
    project.variables.push(("TMPDIR".to_owned(), project.root.display().to_string()));
    let server = Server::quick(&project);
    let mut agent = server.play("task_medium_logic_bug");
    agent
        .write("testbench", "module t; initial forever #1; endmodule")
        .send("step", json!({"action_type": "run_simulation"}));
    let is_simulating = || project.processes().contains(&"vvp".to_owned());
    assert!(eventually(is_simulating));
    agent.0.send(Message::Ping("there?".into())).unwrap();
    assert_eq!(agent.0.read().unwrap(), Message::Pong("there?".into()));
    drop(agent);
    assert!(eventually(|| !is_simulating() && std::fs::read_dir(&project.root).unwrap().next().is_none()));
}

#[test]
fn web_pages_and_strangers_are_turned_away() {
    let mut project = Project::empty();
    let open = Server::start(&project, &["--simulator", "icarus", "--allow-origin", "https://lab.example"]);
    assert!(open.said.contains("http://127.0.0.1:") && !open.said.contains("warning"));
    let from = |origin: &str| open.connect_with(&[("Origin", origin)]).err();
    assert_eq!([from("https://evil.example"), from("null"), from("http://127.0.0.1:1")], [Some(403); 3]);
    assert_eq!([from("https://lab.example"), from(&format!("http://{}", open.address))], [None; 2]);
    assert_eq!(
        open.connect_with(&[("Origin", "http://evil.example:80"), ("Host", "evil.example:80")]).err(),
        Some(403)
    );
    assert_eq!(open.http("POST /reset\nOrigin: https://evil.example", "").0, 403);
    assert!(Server::start(&project, &["--simulator", "icarus", "--host", "0.0.0.0"]).said.contains("warning: anyone"));

    project.variables.push(("BITMOTH_TOKEN".to_owned(), "sesame".to_owned()));
    let closed = Server::quick(&project);
    let with = |credential: &str| closed.connect_with(&[("Authorization", credential)]).err();
    assert_eq!(
        [closed.connect_with(&[]).err(), with("Bearer sesamo"), with("Bearer sesame"), with("Basic eDpzZXNhbWU=")],
        [Some(401), Some(401), None, None]
    );
    assert_eq!([closed.http("GET /health", "").0, closed.http("POST /reset", "").0], [200, 401]);
}

#[test]
fn a_machine_that_cannot_build_is_an_error_and_no_score() {
    let mut project = Project::empty();
    project.shell("mkdir bin && printf '#!/bin/sh\\necho \"sh: 1: ivl: not found\"; exit 127' > bin/iverilog && chmod +x bin/iverilog").exits(0);
    project.variables[0].1 = format!("{}/bin:{}", project.root.display(), project.variables[0].1);
    let server = Server::quick(&project);
    let mut agent = server.play(TASK);
    assert_eq!(agent.act("submit")["code"], "EXECUTION_ERROR");
    std::fs::remove_file(project.root.join("bin/iverilog")).unwrap();
    assert_eq!(agent.submit()["step_count"], 1);
}
