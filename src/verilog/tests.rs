//! Tests what the operators make of small designs, and what they leave alone.

use std::collections::HashSet;

use proptest::prelude::*;

use super::*;
use crate::mutant::MutantId;

fn design(name: &str, bytes: &[u8], defines: &[&str]) -> Design {
    let context =
        ParseContext { defines: defines.iter().map(ToString::to_string).collect(), ..ParseContext::default() };
    Design::parse(&[Arc::new(Source::new(name, bytes.to_vec()))], &context)
}

fn mutants(text: &str) -> Vec<Mutant> {
    let design = design("a.sv", text.as_bytes(), &[]);
    assert_eq!(design.problems, []);
    design.mutants(|_| true)
}

fn in_module(items: &str) -> String {
    format!(
        "module m(input clk, rst_n, p, r, input [7:0] a, b, c, output logic [7:0] y, output logic q);\n{items}\nendmodule\n"
    )
}

/// Returns the mutants of one type, each as `before => after`.
fn changes(kind: &str, items: &str) -> Vec<String> {
    let all = mutants(&in_module(items)).into_iter().filter(|mutant| mutant.kind == kind);
    all.map(|mutant| format!("{} => {}", mutant.original_code(), mutant.mutated_code())).collect()
}

#[test]
fn a_file_that_was_included_is_read_again_only_past_its_own_guard() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("top.v", "`include \"width.v\"\n`include \"part.v\"\nmodule top; endmodule\n"),
        ("width.v", "`ifndef WIDTH\n`define WIDTH 8\n`endif\n"),
        ("part.v", "`ifndef PART\n`define PART\nmodule part; wire [`WIDTH:0] w; endmodule\n`endif\n"),
    ];
    let sources = files.map(|(name, text)| {
        std::fs::write(folder.path().join(name), text).unwrap();
        Arc::new(Source::new(name, text.as_bytes().to_vec()))
    });
    let root = folder.path().to_owned();
    let design =
        Design::parse(&sources, &ParseContext { root, defines: vec!["WIDTH=16".into()], include_dirs: vec![] });
    assert_eq!(design.spelling("part.v"), Some("modulepart;wire[16:0]w;endmodule"));
}

#[test]
fn operators_are_swapped() {
    assert_eq!(changes("arithmetic", "assign y = a + b;"), ["a + b => a - b"]);
    assert_eq!(
        changes("arithmetic", "always @(posedge clk) begin y++; y += a; end"),
        ["y++ => y--", "y += a => y -= a"]
    );
    assert_eq!(changes("relational", "always @(posedge clk) q <= a <= b;"), ["a <= b => a < b", "a <= b => a > b"]);
    assert_eq!(changes("logical", "assign q = p && r;"), ["p && r => p || r"]);
    assert_eq!(changes("bitwise", "assign y = a ^ b;"), ["a ^ b => a | b", "a ^ b => a & b"]);
    assert_eq!(changes("shift", "assign y = a << b;"), ["a << b => a >> b"]);
    assert_eq!(changes("reduction", "assign q = &a;"), ["&a => |a"]);
    assert_eq!(changes("negation", "assign y = ~a + -b;"), ["~a => a", "-b => b"]);
}

#[test]
fn a_swap_keeps_the_grouping_and_fuses_no_tokens() {
    assert_eq!(changes("arithmetic", "assign y = c - a * b;"), ["c - a * b => c + a * b", "a * b => (a + b)"]);
    assert_eq!(changes("logical", "assign q = p || r || q;"), ["p || r || q => (p || r) && q", "p || r => p && r"]);
    assert_eq!(changes("arithmetic", "assign y = a+-b;"), ["a+-b => a- -b"]);
    assert_eq!(changes("condition", "assign y = (p)?a:b;"), ["(p) => 1'b1 ", "(p) => 1'b0 "]);
}

#[test]
fn conditions_are_forced_inverted_and_thinned() {
    assert_eq!(changes("condition", "always @* if (p) y = a;"), ["p => 1'b1", "p => 1'b0", "p => !p"]);
    assert_eq!(changes("ternary", "assign y = p ? a : r ? b : c;")[0], "p ? a : r ? b : c => p ? (r ? b : c) : a");
    assert_eq!(
        changes("term", "assign q = p && r && rst_n;"),
        ["p && r && rst_n => p && r", "p && r => p", "p && r => r"]
    );
    assert_eq!(changes("term", "assign q = p & r; assign y = a & b;"), ["p & r => p", "p & r => r"]);
}

#[test]
fn constants_and_selects_move_by_one_within_their_range() {
    assert_eq!(
        changes("constant", "assign y = a + 8'h0F + 2'b11;"),
        ["8'h0F => 8'h10", "8'h0F => 8'h0E", "2'b11 => 2'b10"]
    );
    assert_eq!(changes("index", "assign y = {a[7], a[0], a[b]};"), ["7 => 6", "0 => 1", "b => b + 1"]);
    assert_eq!(
        changes("part_select", "assign y = {a[7:4], a[2:1], a[b+:2]};"),
        ["7:4 => 6:3", "2:1 => 3:2", "2:1 => 1:0", "b => b + 1"]
    );
}

#[test]
fn widths_parameters_and_delays_stay() {
    let items = "parameter W = 4 + 1; localparam X = log(W); reg [W-1:0] s [0:3]; typedef enum {A = 1} e;
        function integer log(input integer n); log = n / 2; endfunction
        for (genvar i = 0; i < W; i++) if (W > 2) begin : g end";
    assert_eq!(mutants(&in_module(items)).len(), 0);
    assert_eq!(changes("constant", "always @(posedge clk) y <= #1 {2{4'(a)}};"), [""; 0]);
}

#[test]
fn assignments_are_dropped_inverted_and_stuck() {
    assert_eq!(
        changes("assignment", "always @(posedge clk) if (p) y <= a + b;"),
        ["y <= a + b; => ;", "a + b => ~(a + b)"]
    );
    assert_eq!(changes("stuck_at", "assign y = a; assign q = p;"), ["a => '0", "a => '1", "p => 1'b0", "p => 1'b1"]);
    assert_eq!(changes("assignment", "if (1) assign q = 0;"), ["assign q = 0; => begin end"]);
    let verilog =
        design("a.v", b"module m(input [1:0] a, output [1:0] y); assign y = a; endmodule", &[]).mutants(|_| true);
    assert_eq!(verilog.iter().map(Mutant::mutated_code).collect::<Vec<_>>(), ["", "~a", "0", "~0", "a & 2'h1"]);
}

#[test]
fn all_of_a_variable_s_assignments_become_blocking_together() {
    let items = "always @(posedge clk) begin y[0] <= p; q <= r; y <= a; end";
    assert_eq!(changes("blocking", items), ["y[0] <= p; q <= r; y <= => y[0] = p; q <= r; y =", "q <= => q ="]);
    assert_eq!(changes("blocking", "always @(posedge clk) begin q <= r; {y, q} <= a; y <= b; end").len(), 1);
}

#[test]
fn the_latest_set_has_only_the_blocking_assignments_that_their_own_process_sees() {
    for (code, is_kept) in [
        ("q <= p; y <= q;", true),
        ("y <= q; q <= p;", false),
        ("q <= !q; if (r) q <= p;", false),
        ("if (r) q <= p; else y <= q;", false),
        ("case (a) 0: q <= p; 1: y <= q; endcase", false),
        ("if (r) q <= p; if (q) y <= a;", true),
        ("q <= p; y[q] <= r;", true),
        ("repeat (2) q <= !q;", true),
        ("q <= #1 p;", true),
    ] {
        let all = mutants(&in_module(&format!("always @(posedge clk) begin {code} end")));
        let own = all.iter().find(|mutant| mutant.kind == "blocking" && mutant.original_code().starts_with('q'));
        assert_eq!(own.unwrap().sets.contains(&crate::mutant::OperatorSet::LATEST), is_kept, "{code}");
    }
}

#[test]
fn resets_and_clocks_are_told_apart() {
    let items = "always @(posedge clk or negedge r) if (!r) y <= 8'd0; else y <= a;";
    assert_eq!(changes("reset", items), ["y <= 8'd0; => ;", "8'd0 => 8'd1"]);
    assert_eq!(changes("clock_edge", items), ["posedge clk => negedge clk"]);
    assert_eq!(
        changes("reset", "always @(posedge clk) if (rst_n) y <= a; else y <= '1;"),
        ["y <= '1; => ;", "'1 => '0"]
    );
    assert_eq!(changes("reset", "always @(posedge clk) if (p) y <= 0;"), [""; 0]);
}

#[test]
fn a_state_machine_goes_astray_but_keeps_its_type() {
    let items = "typedef enum {A, B, C} e; e s; always @(posedge clk) case (s) A: s <= B; default: s <= A; endcase";
    assert_eq!(changes("state", items), ["B => C", "B => A", "A => B", "A => C"]);
    assert_eq!(changes("case_arm", items), ["A: s <= B; => ", "default: s <= A; => "]);
    assert_eq!(changes("stuck_at", items), [""; 0]);
    assert_eq!(
        changes("state", "localparam S = 0, T = 1; always @(posedge clk) case (q) S: q <= T; T: ; endcase"),
        ["T => S"]
    );
}

#[test]
fn only_an_instance_s_inputs_are_inverted_or_tied_off() {
    let known = "sub u(.i(p), .o(q), .a); endmodule module sub(input i, input [7:0] a, output o);";
    assert_eq!(
        changes("connection", known),
        ["p => ~p", "p => 1'b0", "p => 1'b1", ".a => .a(~a)", ".a => .a('0)", ".a => .a('1)"]
    );
    assert_eq!(changes("connection", "elsewhere u(.i(p), .o(q));"), ["p => ~p", "p => 1'b0", "p => 1'b1"]);
}

#[test]
fn what_is_not_hardware_is_left_alone() {
    let items = r#"
        // assign y = a + b;
        `define SUM(x) assign y = x + 1;
        `SUM(y)
        `ifdef NEVER
        assign q = p && r;
        `endif
        // synthesis translate_off
        assign q = p || r;
        // synthesis translate_on
        /* bitmoth: off */ assign q = !p; // bitmoth: on
        assert property (@(posedge clk) p |-> a == b);
        task say; $display("a + b"); endtask
        always @(posedge clk) begin
          assert (a < b) else $error("%d", a - b);
          if (a == 3 && p) $display("a + b = %d", a + b); else say;
          case (a) 1: $finish; 2: ; endcase
        end"#;
    assert_eq!(mutants(&in_module(items)).iter().map(Mutant::summary).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn code_around_a_macro_is_mutated_and_the_macro_is_not() {
    assert_eq!(
        changes("arithmetic", "`define K(x) (x * 2)\nassign y = a + `K(b - 1);"),
        ["a + `K(b - 1) => a - `K(b - 1)", "- => +"]
    );
    let split = "always @(posedge clk) y <= a\n`ifdef X\n + c\n`endif\n + b;";
    assert!(mutants(&in_module(split)).iter().all(|mutant| !mutant.original_code().contains('`')));
}

#[test]
fn defines_choose_the_branch() {
    let text = in_module("`ifdef FAST\nassign y = a + b;\n`else\nassign y = a - b;\n`endif");
    let lines = |defines| {
        let mutants = design("a.sv", text.as_bytes(), defines).mutants(|_| true);
        mutants.iter().filter_map(Mutant::line).collect::<HashSet<_>>()
    };
    assert_eq!((lines(&["FAST"]), lines(&[])), (HashSet::from([3]), HashSet::from([5])));
}

#[test]
fn problems_are_named_with_their_line() {
    let problems = |text: &str| {
        design("a.sv", text.as_bytes(), &[]).problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    };
    assert!(problems("module m;\n\n  assign a = ;\nendmodule").starts_with("a.sv:3: syntax error"));
    assert!(problems("module m;\n`MISSING\nendmodule").starts_with("a.sv:2: unknown macro"));
}

#[test]
fn verilog_2005_may_use_newer_keywords_as_names() {
    let design = design("a.v", b"module m(input bit, output do); assign do = !bit; endmodule", &[]);
    assert_eq!(design.problems, []);
    assert!(design.outlines()[0].needs_2005 && !design.mutants(|_| true).is_empty());
    let bench = self::design("a.v", b"module m; reg [3:0] ref; initial begin ref = 0; ref[1] = 1; end endmodule", &[]);
    assert_eq!(bench.problems, []);
}

#[test]
fn legal_code_that_the_parser_library_refuses_is_read() {
    let bodies = [
        "assign y = a==8'd3?b:c; assign q = a==8'd3?1'b1:p; initial $display(\"'d3?\");",
        "logic s [2]; initial foreach (s[k]) ;",
        "initial begin var [7:0] v; named: (* keep *) begin end end",
        "reg bool [3:0] n; reg real x; assign q = p ~& r; initial $display(``NAME);",
        "`define SUM(\n u, // first\n v) u + v\n`define \\odd+name (x) x\nassign y = `SUM(a, `\\odd+name (b));",
    ];
    for body in bodies {
        let design = design("a.v", format!("`timescale 1 ns // unit\n / 1 ps\n{}", in_module(body)).as_bytes(), &[]);
        assert_eq!(design.problems, [], "{body}");
        assert!(!design.spelling("a.v").unwrap().contains(char::is_control), "{body}");
    }
    assert_eq!(changes("ternary", bodies[0])[0], "a==8'd3?b:c => a==8'd3?c:b");
    let named = "`begin_keywords \"1364-2005\"\nmodule m(input ref, output reg do); always @* do = !ref; endmodule";
    assert_eq!(design("a.sv", named.as_bytes(), &[]).mutants(|_| true)[0].original_code(), "do = !ref;");
}

#[test]
fn a_macro_s_arguments_are_mutated_where_every_copy_agrees() {
    let flop = "`define FF(q, d, on, start, rst) always @(posedge clk or negedge rst) \\
        if (!rst) q <= (start); else if (on) q <= (d); else assert (q == d);
        `define TWICE(x) (x > 3 ? x : 0)
        `FF(y, `TWICE(a - b), p && !r, 8'd9, rst_n)";
    let all = mutants(&in_module(flop));
    let changes = Vec::from_iter(all.iter().map(|one| format!("{} => {}", one.original_code(), one.mutated_code())));
    for change in ["p && !r => p", "p && !r => 1'b1", "!r => r", "8'd9 => 8'd8", "a - b => a + b"] {
        assert!(changes.contains(&change.to_owned()), "{change} is not among {changes:?}");
    }
    assert!(all.iter().all(|one| !["y", "rst_n"].contains(&&*one.original_code()) && one.line() == Some(5)));
    assert!(all.iter().all(|one| *one.sets.start() == crate::mutant::OperatorSet::THIRD));
    all.iter().for_each(|one| assert_eq!(design("a.sv", &one.apply(), &[]).problems, []));
}

#[test]
fn a_value_comes_a_cycle_late() {
    let late = changes("late", "always @(posedge clk) if (!rst_n) q <= 0; else q <= p;\nassign y = a + b;");
    let register = "reg q_late = 0; always @(posedge clk) q_late <= p; always @(posedge clk) if (!rst_n) q <= 0; else";
    assert!(late[0].ends_with(&format!("{register} q <= q_late")), "{}", late[0]);
    assert_eq!(
        late[1],
        "assign y = a + b => reg [7:0] y_late = 0; always @(posedge clk) y_late <= a + b; assign y = y_late"
    );
    // There is no clock; the value is the process's own; the value is constant.
    for items in ["assign y = a;", "always @(posedge clk) begin q = p; y <= q; end", "always @(posedge clk) y <= 3;"] {
        assert_eq!(changes("late", items), [""; 0]);
    }
}

#[test]
fn like_things_are_swapped_unless_that_changes_nothing() {
    assert_eq!(changes("swap", "assign y = a - b - c;"), ["a - b - c => c - (a - b)", "a - b => b - a"]);
    assert_eq!(changes("swap", "assign y = {a[3:0], b[3:0]};"), ["{a[3:0], b[3:0]} => {b[3:0], a[3:0]}"]);
    assert_eq!(changes("swap", "assign y = a + b * c - 1; assign q = a == b || |{p, r} || {p, r} == 0;"), [""; 0]);
    let child = "endmodule module sub(input clk, input [7:0] wr_data, rd_data, input on, output [7:0] new_data);";
    let ports = format!("sub u(.clk(p), .rd_data(a), .on(r), .wr_data(b), .new_data(y)); {child}");
    assert_eq!(changes("swap", &ports), ["a), .on(r), .wr_data(b => b), .on(r), .wr_data(a"]);
}

#[test]
fn a_value_loses_its_top_bit_if_it_can_have_one() {
    assert_eq!(changes("truncation", "assign y = a + b;"), ["a + b => (a + b) & 8'h7f"]);
    assert_eq!(
        changes("truncation", "assign y = $signed(a) >>> b;"),
        ["$signed(a) >>> b => ($signed(a) >>> b) & 8'sh7f"]
    );
    assert_eq!(changes("truncation", "parameter W = 4; wire [W-1:0] w = a;"), ["a => a & ({W{1'b1}} >> 1)"]);
    for value in ["{1'b0, a[6:0]}", "a[3:0]", "a >> 1", "a & 8'h0f", "a < b", "p ? 8'd1 : 8'd2", "5"] {
        assert_eq!(changes("truncation", &format!("assign y = {value};")), [""; 0]);
    }
}

#[test]
fn a_sign_is_lost_or_added_only_where_it_counts() {
    assert_eq!(changes("signedness", "assign q = $signed(a) < $signed(b);"), ["$signed(a) => $unsigned(a)"]);
    assert_eq!(changes("signedness", "assign y = $signed(a[3:0]);"), ["$signed(a[3:0]) => $unsigned(a[3:0])"]);
    assert_eq!(changes("signedness", "assign q = a < b;"), ["a < b => $signed(a) < $signed(b)"]);
    assert_eq!(changes("signedness", "assign y = a[3:0];"), ["a[3:0] => $signed(a[3:0])"]);
    for value in ["$signed(a) + $signed(b)", "a + 1'b1", "a + b", "$signed(a) == $signed(b)"] {
        assert_eq!(changes("signedness", &format!("assign y = {value};")), [""; 0]);
    }
}

#[test]
fn the_wrong_signal_is_a_like_one_that_makes_no_loop() {
    let pointers = "reg [3:0] rd_ptr, wr_ptr; reg [4:0] up_ptr;
        always @(posedge clk) begin rd_ptr <= 0; wr_ptr <= 1; up_ptr <= 2; q <= rd_ptr[0] && rst_n; end";
    assert_eq!(changes("wrong_signal", pointers), ["rd_ptr => wr_ptr"]);
    let chain = "wire [2:0] s_1, s_2, s_3; assign s_1 = 0; assign s_2 = ~s_1; assign s_3 = ~s_2;";
    assert_eq!(changes("wrong_signal", chain), ["s_2 => s_1"]);
}

#[test]
fn branches_change_their_order_unless_they_exclude_each_other() {
    assert_eq!(
        changes("priority", "always @(posedge clk) if (p) y <= a; else if (r) if (q) y <= b;"),
        ["if (p) y <= a; else if (r) if (q) y <= b; => if (r) begin if (q) y <= b; end else if (p) y <= a;"]
    );
    assert_eq!(changes("priority", "assign y = p ? a : r ? b : c;"), ["p ? a : r ? b : c => r ? b : p ? a : c"]);
    for (first, second) in [("a == 1", "a == 2"), ("p && !r", "r"), ("a < b", "a > b"), ("!rst_n", "p")] {
        let items = format!("always @(posedge clk or negedge rst_n) if ({first}) y <= a; else if ({second}) y <= b;");
        assert_eq!(changes("priority", &items), [""; 0]);
    }
}

#[test]
fn only_the_member_of_an_interface_that_something_waits_for_loses_its_guards() {
    let is_guarded = |class: &str| {
        let text = format!(
            "module d(input clk, rst_n, a, output logic q, full);
               assign full = !a; always @(posedge clk or negedge rst_n) q <= a; endmodule
             module top; wires bus(); d dut(.clk(bus.clk), .rst_n(bus.rst_n), .a(bus.a), .full(bus.full)); endmodule
             class monitor; task run; {class}; endtask endclass"
        );
        let design = design("a.sv", text.as_bytes(), &[]);
        let mutant = Arc::new(design.mutants(|_| true).into_iter().find(|mutant| mutant.kind == "negation").unwrap());
        design.guards(std::slice::from_ref(&mutant), crate::tools::VERILATOR).find(mutant.id).is_some()
    };
    assert_eq!([is_guarded("@(posedge vif.clk)"), is_guarded("@(posedge vif.full)")], [true, false]);
}

const TWINS: &str = "always @(posedge clk) begin\nif (p) y <= a;\nif (r) y <= a;\nq <= p;\nq <= p;\nend";

/// Returns the ids of the mutants that drop a statement, in source order.
fn dropped(items: &str) -> Vec<MutantId> {
    mutants(&in_module(items)).iter().filter(|mutant| mutant.mutated_code() == ";").map(|mutant| mutant.id).collect()
}

#[test]
fn ids_outlast_edits_elsewhere() {
    let before: HashSet<_> = mutants(&in_module(TWINS)).iter().map(|mutant| mutant.id).collect();
    let edited = format!(
        "// note\nwire w = a[0];\n{}",
        TWINS.replace("if (r) y", "if (c[1]) y <= a;\nif (r) /* why */  y").replace("end", "end // done")
    );
    let after: HashSet<_> = mutants(&in_module(&edited)).iter().map(|mutant| mutant.id).collect();
    assert_eq!(before.difference(&after).count(), 0);
}

#[test]
fn an_id_never_passes_to_a_twin() {
    let ids = dropped(TWINS);
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), 4);
    assert_eq!(dropped(&TWINS.replace("if (p) y <= a;\n", ""))[0], ids[1]);
    let last = *dropped(&TWINS.replacen("q <= p;\n", "", 1)).last().unwrap();
    assert!(!ids.contains(&last));
}

#[test]
fn files_as_people_save_them_give_the_same_mutants() {
    let clean = in_module(&format!("// note\n{TWINS}\nassign y = p ? a /* note */ + 1\n : b;"));
    let of = |bytes: &[u8]| {
        let mutants = design("a.sv", bytes, &[]).mutants(|_| true);
        mutants.iter().map(|mutant| (mutant.id, mutant.line(), mutant.kind.clone())).collect::<Vec<_>>()
    };
    let latin = clean.replace("note", "n\u{f6}te").chars().map(|letter| letter as u8).collect();
    let saved = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace("note", "注"),
        clean.replace(' ', "\t"),
        clean.trim_end().to_owned(),
    ];
    for variant in saved.map(String::into_bytes).into_iter().chain([latin]) {
        assert_eq!(of(&variant), of(clean.as_bytes()));
    }
}

fn expression() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(&["a", "b[3]", "c[5:2]", "p", "1", "4'hf", "\\e+x "][..]).prop_map(str::to_owned);
    leaf.prop_recursive(4, 16, 3, |inner| {
        let sign = prop::sample::select(&["+", "-", "*", " & ", " | ", " ^ ", "&&", "||", "<<", "==", "<"][..]);
        prop_oneof![
            (inner.clone(), sign, inner.clone()).prop_map(|(left, sign, right)| format!("{left}{sign}{right}")),
            (prop::sample::select(&["", "!", "~", " -", " &"][..]), inner.clone())
                .prop_map(|(sign, operand)| format!("({sign}({operand}))")),
            (inner.clone(), inner.clone(), inner).prop_map(|(condition, yes, no)| format!("{condition} ?{yes}:{no}")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_mutant_parses_and_is_a_file_of_its_own(condition in expression(), value in expression()) {
        let text = in_module(&format!("always @(posedge clk) if ({condition}) y <= {value};"));
        let mut files = HashSet::from([text.clone().into_bytes()]);
        for mutant in mutants(&text) {
            prop_assert_eq!(&design("a.sv", &mutant.apply(), &[]).problems, &[], "{}", mutant.summary());
            prop_assert!(files.insert(mutant.apply()), "repeated: {}", mutant.summary());
        }
    }
}

const SAMPLES: [&str; 4] = [
    include_str!("../../assets/demo/rtl/fifo.sv"),
    include_str!("../../assets/demo/tb/uart_tb.sv"),
    include_str!("../../tests/projects/meter/meter.v"),
    "`define W(n) [n-1:0]\n`ifdef A\n`include \"a.vh\"\n`else\n(* keep *) module m #(parameter P = 1) (input `W(4) a, output reg y);\n\
     generate if (P) begin : g always @* casez (a) 4'b1?: y = 1'bx; default: y = \\e  ; endcase end endgenerate\nendmodule\n`endif\n",
];

#[test]
fn fuzzed_designs_are_mutated_guarded_and_monitored() {
    crate::fuzz::run(&SAMPLES, |bytes| {
        let design = design("a.sv", bytes, &[]);
        let mutants: Vec<_> = design.mutants(|_| true).into_iter().take(200).map(Arc::new).collect();
        mutants.iter().for_each(|mutant| assert!(mutant.apply() != bytes && !mutant.summary().is_empty()));
        design.probes(&mutants, crate::tools::ICARUS);
        design.monitors(&|_| true, &|_| true, &mutants, crate::tools::ICARUS).monitors(Path::new("/")).for_each(drop);
        for module in design.outlines().iter().flat_map(|outline| &outline.modules) {
            let settings = design.settings(&module.name, &[(module.name.as_str(), Vec::new())], &[]);
            for setting in settings.iter().flatten().flatten() {
                let (harness, terms) = Default::default();
                let subject =
                    formal::Subject { setting, harness: &harness, terms: &terms, left_out: &[], has_slang: true };
                let _ = (design.formal(&subject), design.formal(&formal::Subject { has_slang: false, ..subject }));
            }
        }
    });
}

#[test]
fn fuzzed_code_is_sanitised() {
    crate::fuzz::run(&SAMPLES, |bytes| {
        let text = String::from_utf8_lossy(bytes);
        super::sanitise::translate_comments(&text);
        sanitise::forbidden_addition(SAMPLES[1], &text, sanitise::CodeRole::Testbench);
        if let Ok(sanitised) = super::sanitise::Sanitised::of(&text) {
            assert!(sanitised.words().all(|(_, word)| !["$system", "$fopen", "`include"].contains(&word)));
        }
    });
}

#[test]
fn fuzzed_file_lists_and_commands_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let list = "// Both.\n+incdir+a+${HOME}/b +define+A=1+B -y lib -v \"x y.v\" /* c */ -F inner.f\n$(HOME)/a.v # d\n-f list.f\n";
    crate::fuzz::run(&[list, "iverilog -DA='1 2' -I inc -f list.f && verilator +define+B"], |bytes| {
        std::fs::write(folder.path().join("list.f"), bytes).unwrap();
        let _ = super::filelist::SimulatorArguments::default().read_list(&folder.path().join("list.f"), folder.path());
        super::filelist::SimulatorArguments::default().read_commands(&String::from_utf8_lossy(bytes), folder.path());
    });
}
