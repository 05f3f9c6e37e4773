//! The workbench, driven through a pseudo-terminal with the real tools.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{ADDER, BINARY, CHECK, ICARUS, Project, eventually, testbench};
use crate::terminal::Terminal;

const IDLE: &str = "watching for saves";
/// Selected in the list. The log pane may have gone on to its explanation.
const SURVIVOR: &str = "▌✗";

fn with(mut project: Project, name: &str, value: &str) -> Project {
    project.variables.push((name.to_owned(), value.to_owned()));
    project
}

#[test]
fn the_whole_review_loop() {
    let project = Project::copy_of("assets/demo");
    project.bitmoth(&["mutate", "--module", "uart", "--type", "condition"]).exits(0);
    project.edit("config.json", "{", r#"{"proof_time": 0,"#);
    let mut terminal = Terminal::bitmoth(&project, &["open", "--no-run"]);
    terminal.shows("s starts").press("s").shows("Best groups").shows(IDLE).shows("survivors 7/14");
    terminal.press("/bad_parity\rn").shows("+       if (1'b0) parity_error").shows("`bad_parity` is never true at");

    // The check that the demo's own README suggests.
    let readme = project.read("README.md");
    let check = readme.split("```").nth(1).unwrap().trim_start_matches("systemverilog");
    project.edit("tb/uart_tb.sv", "    $display(\"PASS", &format!("{check}    $display(\"PASS"));
    terminal.shows("✓ killed: the test printed `FAIL").shows("4 of 7 survivors died").shows(IDLE);

    terminal
        .press("/\x15bad_stop\rnwno frame has a bad stop bit\r")
        .shows("~ waived: no frame has a bad stop bit")
        .shows("1 waived");
    terminal.press("q").ends_with(0);
    assert_eq!(project.processes(), [""; 0]);

    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows(IDLE).shows("survivors 2/14").press("/bad_parity 1'b0\r").shows("✓ killed");
    terminal.press("/\x15verdict:waived\r").shows("~ waived: no frame has a bad stop bit");
    terminal.press("u").shows("`bad_stop` is never true at rtl/uart.sv:64,").press("q").ends_with(0);
    assert_eq!(project.report()["summary"]["waived"], 0);
}

#[test]
fn saves_start_the_runs_that_they_should_and_no_others() {
    let project = Project::adder(CHECK, json!({"sim_command": format!("echo run >> \"$TMPDIR/../runs\"; {ICARUS}")}));
    let runs = || project.read("../runs").lines().count();
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows("kill rate 50.0%").shows(IDLE);

    // A waiver from a script shows that the watcher has seen all that came before it.
    let before = runs();
    project
        .shell("touch tb.sv; echo x > notes.md; echo x > .tb.sv.swp; iverilog -g2012 -o tb.vvp tb.sv rtl/adder.v")
        .exits(0);
    project.bitmoth(&["waive", &project.field("a != b", "id"), "--reason", "from a script"]).exits(0);
    terminal.shows("waived: from a script").shows(IDLE);
    assert_eq!(runs(), before);
    terminal.press("u").shows("survivors 1/2");

    project.edit("tb.sv", "#1;", "#1 broken here");
    terminal.shows("the baseline fails").shows("syntax error").shows("kill rate 50.0% stale");
    project.edit("tb.sv", "#1 broken here", "#1;");
    terminal.drops("stale").shows(IDLE).shows(SURVIVOR);

    // A burst of saves by renaming, of which the last one counts.
    project.shell("for check in 'sum !== 5 || 0' 'sum !== 5 || 0 || 0' 'sum !== 5 || same'; do sed \"s/(sum !== 5[^)]*)/($check)/\" tb.sv > tb.sv~ && mv tb.sv~ tb.sv; done").exits(0);
    terminal.shows("kill rate 100.0%").shows(IDLE).press("q").ends_with(0);
}

#[test]
fn saving_the_design_renews_its_mutants_and_keeps_the_waivers() {
    let project = Project::adder(CHECK, json!({}));
    project.write("rtl/spare.v", "module spare; endmodule\n");
    project.configure(json!({"proof_time": 0, "left_out": {"design_files": {"rtl/spare.v": "no test builds it"}}}));
    project.shell("rm mutations.json").exits(0);
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal
        .shows("not in the rate: 1 design file")
        .shows(IDLE)
        .press("/type:relational\rwunused\r")
        .shows("waived: unused");
    project.edit("rtl/adder.v", "  assign sum", "  wire spare = a > b;\n  assign sum");
    terminal.shows("a > b → a >= b").shows(IDLE).shows("adder.v:4").shows("waived: unused");
    project.edit("rtl/adder.v", "a == b", "a < b");
    terminal.shows("has no mutant").press("q").ends_with(0);
}

#[test]
fn the_editor_opens_at_the_line_and_the_screen_comes_back() {
    let project = with(Project::adder(CHECK, json!({})), "EDITOR", "sh ../editor");
    project.write(
        "../editor",
        "echo \"editing $1 ${2##*/}\"; read -r typed; case $1 in *.sv) sed -i \"s/sum !== 5/$typed/\" \"$1\";; esac",
    );
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows(IDLE).press("e").shows("editing +3 adder.v");
    assert!(terminal.has_normal_screen());
    terminal.press("\r").shows("Dashboard").press("E").shows("editing /").press("sum !== 5 || same\r");
    terminal.shows("1 of 1 survivor died").shows("Dashboard").press("q").ends_with(0);
}

#[test]
fn a_mutant_of_one_s_own_is_run_and_kept() {
    let project = Project::adder(CHECK, json!({}));
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows(IDLE).press(":2\ri").shows("mutate line 2 › assign sum = a + b;");
    terminal.press("\x7f + 1;\r").shows("✓ killed: the test printed `FAIL: 6`").shows(IDLE).press("q").ends_with(0);
    assert_eq!(project.read("rtl/adder.v"), ADDER);
    project.edit("rtl/adder.v", "module adder", "// moved\nmodule adder");
    project.shell("bitmoth mutate && bitmoth run --type custom").exits(0).says("1 killed");
}

#[test]
fn lint_and_synthesis_show_what_is_new() {
    let project = Project::adder(CHECK, json!({}));
    project.import(&[("assign same = a == b;", "reg held; always @* if (a[0]) held = b[0]; assign same = held;")]);
    let mut terminal = Terminal::bitmoth(&project, &["open", "--no-run"]);
    terminal.shows("s starts").press("L").shows("1 new against the baseline").shows("+ %Warning-LATCH: rtl/adder.v:3");
    terminal.press("S").shows("Latch inferred for signal").shows("- Size: ");
    terminal.press("[x\r").shows("┏ rtl/adder.v:3").press("q").ends_with(0);
}

#[test]
fn a_run_streams_pauses_lets_a_rerun_through_and_cancels() {
    let command = format!("if grep -q 'a - ' rtl/adder.v; then echo 'still going'; sleep 600; fi; {ICARUS}");
    let project = Project::adder(CHECK, json!({"sim_command": command, "timeout": 600, "num_jobs": 2}));
    project.import(&[("a + b", "a - b")]);
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows("» running").shows("│ still going").press("p").shows("paused");
    terminal.press(":3\ri\x7f + 0;\r").shows("✗ survived").press("c").shows("1 to go; s starts");
    assert_eq!(project.processes(), ["bitmoth"]);
    terminal.press("q").ends_with(0);
}

#[test]
fn the_diff_and_the_commands_are_copied_through_the_terminal() {
    let project = Project::adder(CHECK, json!({}));
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal
        .shows(IDLE)
        .press("y")
        .shows("copied the diff")
        .press("Y")
        .shows("copied the commands")
        .press("q")
        .ends_with(0);
    let written = terminal.written();
    let encoded = written.split("\x1b]52;c;").skip(1).map(|rest| rest.split(['\x1b', '\x07']).next().unwrap());
    let copied: Vec<_> = encoded.map(|text| project.shell(&format!("echo {text} | base64 -d")).out).collect();
    assert!(copied[0].contains("+  assign same = a != b;"));
    project.shell(&copied[1]).exits(0).says("PASS");
}

#[test]
fn a_folder_without_a_config_is_walked_through_prep() {
    let project = Project::empty();
    project.write("rtl/adder.v", ADDER);
    project.write("tb.sv", &testbench(CHECK));
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal
        .shows("icarus on tb.sv")
        .press("cecho nothing; exit 7\r")
        .shows("test       echo nothing")
        .press("\r")
        .shows("status 7");
    terminal
        .press("c\x15\r")
        .shows("icarus on tb.sv")
        .press("n4\r")
        .shows("mutants    4")
        .press("\r")
        .shows("/4 ")
        .shows(IDLE)
        .press("q")
        .ends_with(0);
    assert!(project.read("config.json").contains("icarus"));
}

#[test]
fn an_empty_folder_is_offered_the_demo() {
    let project = Project::empty();
    Terminal::bitmoth(&project, &[]).shows("unpack the demo").press("d").shows(SURVIVOR).press("q").ends_with(0);
    assert_eq!(project.processes(), [""; 0]);
}

#[test]
fn themes_switch_live_and_colours_fit_the_terminal() {
    let project = with(Project::adder(CHECK, json!({})), "COLORTERM", "truecolor");
    project.write("../bitmoth/themes/mine.toml", "accent = \"bold #010203\"");
    project.write("../bitmoth/themes/wrong.toml", "accent = \"shiny\"");
    let mut terminal = Terminal::bitmoth(&project, &["open", "--no-run"]);
    terminal
        .shows("`shiny` is neither")
        .press("t")
        .shows("theme: light")
        .press("t")
        .shows("theme: colour-blind")
        .press("t")
        .shows("theme: mine")
        .press("q")
        .ends_with(0);
    let drawn = |project: &Project| {
        let mut terminal = Terminal::bitmoth(project, &[]);
        terminal.shows(SURVIVOR).press("q").ends_with(0);
        terminal.written()
    };
    assert!(drawn(&project).contains("38;2;1;2;3"));
    let project = with(with(project, "COLORTERM", ""), "TERM", "xterm");
    let (sixteen, red) = (drawn(&project), regex::Regex::new(r"\x1b\[31(;\d+)?m").unwrap());
    assert!(!sixteen.contains("8;5;") && !sixteen.contains("8;2;") && red.is_match(&sixteen));
    assert!(!red.is_match(&drawn(&with(project, "NO_COLOR", "1"))));
}

#[test]
fn a_signal_restores_the_terminal_and_ends_the_tools() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT] {
        let project = Project::adder(CHECK, json!({"sim_command": "echo waiting now; sleep 600"}));
        let mut terminal = Terminal::bitmoth(&project, &[]);
        terminal.shows("│ waiting now").signal(signal);
        terminal.ends_with(130);
        assert_eq!(project.processes(), [""; 0]);
    }
}

#[test]
fn ctrl_z_gives_the_shell_its_terminal_and_fg_takes_it_back() {
    let project = with(Project::adder(CHECK, json!({})), "PS1", "shell> ");
    let mut terminal = Terminal::start(&project, "bash", &["--norc", "-i"]);
    terminal.shows("shell>").press(&format!("{BINARY}\r")).shows(IDLE).press("\x1ajjj").shows("Stopped");
    assert!(terminal.has_normal_screen());
    terminal.press("fg\r").shows("Dashboard").press("q");
    assert!(eventually(|| terminal.has_normal_screen()));
    terminal.press("exit\r").ends_with(0);
}

#[test]
fn a_pause_outlasts_bad_waivers_and_explaining_and_a_save_still_retests_the_survivors() {
    let command = format!("grep -q 'a - ' rtl/adder.v && sleep 600; {ICARUS}");
    let project =
        Project::adder(CHECK, json!({"sim_command": command, "timeout": 600, "num_jobs": 2, "proof_time": 0}));
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows("✗ survived").shows("D explain now");
    project.write("waivers.json", "{");
    terminal.shows("waivers.json").press("p").shows("paused");
    project.shell("rm waivers.json").exits(0);
    terminal.press("D").shows("What to do").shows("paused · 1 to go");
    // A mutant of one's own runs during a pause, and so shows that the run has come to its mutants.
    terminal.press(":2\ri\x7f + 1;\r").shows("✓ killed").shows("paused · 1 to go");
    assert!(!project.processes().contains(&"sleep".to_owned()));
    project.edit("tb.sv", "sum !== 5", "sum !== 5 || same");
    terminal.shows("1 of 1 survivor died").shows("paused · ").press("q").ends_with(0);
}

#[test]
fn a_design_saved_with_a_syntax_error_keeps_its_list() {
    let project = Project::adder(CHECK, json!({}));
    project.shell("rm mutations.json").exits(0);
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows(IDLE).shows("survivors 7/14");
    project.edit("rtl/adder.v", "a == b", "a == ");
    terminal.shows("rtl/adder.v:3: syntax error").shows("stale").shows("survivors 7/14");
    project.edit("rtl/adder.v", "a == ", "a == b");
    terminal.drops("stale").shows(IDLE).shows(SURVIVOR).press("q").ends_with(0);
}

#[test]
fn a_key_audits_the_verdicts_and_a_saved_pattern_judges_them_again() {
    let project = Project::adder(CHECK, json!({"proof_time": 0}));
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows("kill rate 50.0%").shows(IDLE).press("U").shows("2 verdicts replayed the plain way: all agree");
    assert_eq!(project.report()["measured"]["audit"]["replayed"], 2);
    project.edit("config.json", "{", r#"{"ignore_pattern": "PASS|FAIL", "#);
    terminal.shows("2 mutants got a verdict from the stored logs").shows("kill rate 0.0%").press("q").ends_with(0);
}
