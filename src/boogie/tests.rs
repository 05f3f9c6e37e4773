//! Tests the parser and the operators on text alone. In `tests/cli/boogie`, Boogie itself checks the rewrites.

use std::collections::BTreeSet;
use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::mutant::Source;

/// This program uses most of both dialects, in an awkward layout.
const ASSORTED: &str = r#"
/* a /* nested */ comment */ type Set a = [a]bool, Ref; const {:x "a\"b", 1} unique null: Ref extends unique top complete;
datatype List<T> { Nil(), Cons(head: T, tail: List T) }
const k: int uses { axiom k > 0; }
revealed function {:inline} f<T>(x: T, int) returns (r: <a>[a]T);
axiom (∀ i: int • {f(i, 0)} {:weight 2} {g(i), h(i)} i <: j ⇒ ¬(i ≥ 0x1.8e-1f24e8 ∨ 1e-3 < 2.5)); // last
var {:linear} heap: [Ref]int where heap[null] > 0, n: bv8;
yield invariant {:layer 1} Inv(); preserves n[4:0] ++ 1bv4 == n;
yield procedure {:layer 1} Y() requires call Inv(); refines atomic action {:layer 2} _ { } { call A() | B(); }
procedure P(a, b: int where a > b, {:x} c: bool) returns (r: int);
  requires a > 0; // one
  requires /* two */ b > 0 // more
  ;
  modifies; free ensures c; ensures r > 0; free ensures !c;
  ensures |{ var x, y: int; var z: int; A: x := 1; return x > 0; }|; // last but one
  ensures (var t := r; t > 1);
implementation P(a, b: int, c: bool) returns (r: int) {
  var {:y} i, j: int where i > 0, l: List int; var par, yield, hide: int;
  par := 1; yield; par Y() | Y(); hide f; Cons(i, l) := l; l->head, heap[null] := 1, if l is Nil then 2 else 3;
  L: while (*) free invariant i > 0; measure i; {
    if (!(c)) { break L; } else if (!(forall q: int :: {g(q)} q > 0)) { } // why
    else { if (*) { goto E; } }
  }
  E: return;
}
"#;

fn source(text: impl Into<Vec<u8>>) -> Arc<Source> {
    Arc::new(Source::new("p.bpl", text.into()))
}

fn original(text: &str) -> Variant {
    Variant::original(&source(text)).unwrap()
}

fn text(variant: &Variant) -> String {
    String::from_utf8(variant.program.files().join(&b'|')).unwrap()
}

/// Returns every program that one application of the operator makes.
fn once(name: &str, program: &str) -> Vec<String> {
    let (operator, original) = (OPERATORS.into_iter().find(|one| one.name == name).unwrap(), original(program));
    let made = operator.places(&original.program).map(|(site, partner)| {
        text(&original.rewritten(original.rewrite_at(operator, site, partner), site, partner).unwrap())
    });
    made.collect::<BTreeSet<_>>().into_iter().collect()
}

fn only(names: &[&str], count: usize) -> DrawRecipe {
    DrawRecipe { weights: OPERATORS.map(|one| names.contains(&one.name).into()), count, ..DrawRecipe::default() }
}

#[test]
fn every_byte_is_kept() {
    for bytes in
        [ASSORTED.into(), ASSORTED.replace('\n', "\r\n").into(), b"// caf\xe9\naxiom true;".to_vec(), Vec::new()]
    {
        assert_eq!(Variant::original(&source(bytes.clone())).unwrap().program.files(), [bytes]);
    }
}

#[test]
fn a_syntax_error_has_its_line_and_column() {
    for (program, error) in [
        ("axiom true;\n  axiom a || b && c;", "2:16: syntax error: `&&` needs parentheses here"),
        ("axiom 1 < 2 < 3;", "1:13: syntax error: `<` needs parentheses here"),
        ("/* é */ procedure P() { x := ; }", "1:30: syntax error: expected an expression, not `;`"),
        ("procedure P() {\r\n  assert true\r\n}", "3:1: syntax error: expected `;`, not `}`"),
        ("procedure P() { if (!(*)) { } }", "1:23: syntax error: expected an expression, not `*`"),
        ("procedure P() {", "1:16: syntax error: expected a statement, but the file ends"),
        ("axiom true; /* /* */", "1:13: syntax error: this comment is never closed"),
        ("#if A\naxiom true;", "1:1: syntax error: this `#if` has no `#endif`"),
        ("axiom @;", "1:7: syntax error: '@' has no meaning in Boogie"),
    ] {
        let source = source(program);
        assert_eq!(Variant::original(&source).unwrap_err().describe(&source), format!("p.bpl:{error}"));
    }
}

#[test]
fn deep_nesting_is_read_or_refused() {
    let nested = |depth: usize| source(format!("axiom {}true{};", "(".repeat(depth), ")".repeat(depth)));
    assert!(Variant::original(&nested(20_000)).is_ok());
    assert!(Variant::original(&nested(60_000)).unwrap_err().message.contains("levels deep"));
    let chain = format!("procedure P() {{ {} {{ }} }}", "if (*) { } else ".repeat(10_000));
    assert_eq!(generate(original(&chain), &only(&["L8"], 1)).unwrap().variants.len(), 2);
}

#[test]
fn declarations_move_unless_their_order_matters() {
    assert_eq!(once("S1", "type A; // a\ntype B;"), ["type B; // a\ntype A;"]);
    let (one, two) = ("type {:extern} A;", "type {:extern} A = int;");
    assert_eq!(once("S1", &format!("{one}{two}type B;")), [format!("{one}type B;{two}")]);
    assert_eq!(once("S6", "type A; type B;\n"), [" type B;\n|type A;\n", "type A; \n|type B;\n"]);
    assert_eq!(once("S6", &format!("{one}{two}")), [format!("{one}|{two}\n")]);
    let (callee, caller) = ("procedure Q<T>(x: T);", "procedure P() { call Q(1); }");
    assert_eq!(once("S1", &format!("{callee}{caller}type B;")), [format!("{callee}type B;{caller}")]);
    assert_eq!(once("S6", &format!("{callee}{caller}")), [format!("{callee}|{caller}\n")]);
    assert_eq!(once("S1", "type A;\naxiom\n#if FILE_0\ntrue;\n#endif\n"), [""; 0]);
}

#[test]
fn a_procedure_is_split_with_its_attributes_and_without_its_wheres() {
    assert_eq!(once("S5", "procedure P({:a} x: int) { }"), [""; 0]);
    assert!(once("S5", "yield procedure P({:a} x: int) { }")[0].ends_with("implementation P({:a} x: int) { }"));
    assert_eq!(
        once("S5", "procedure {:inline 1} P<T>(x: T where x == x) returns (r: int where r > 0) ensures r > 0; { }"),
        ["procedure {:inline 1} P<T>(x: T where x == x) returns (r: int where r > 0); ensures r > 0;\n\
          implementation {:inline 1} P<T>(x: T) returns (r: int) { }"]
    );
}

#[test]
fn an_axiom_is_repeated_only_where_it_means_the_same() {
    assert_eq!(
        once("S7", "axiom c > 0; procedure P(d: int);"),
        ["axiom c > 0; procedure P(d: int); free requires c > 0;"]
    );
    for program in [
        "axiom c > 0; procedure P(c: int);",
        "axiom \\c > 0; procedure P() returns (c: int);",
        "axiom (forall x: T :: true); procedure P<T>(y: T);",
        "axiom {:ignore} false; procedure P();",
        "hideable axiom f(); procedure P();",
        "axiom (forall<T> x: T :: true); procedure P();",
        "axiom true; procedure {:yields} P();",
    ] {
        assert_eq!(once("S7", program), [""; 0], "{program}");
    }
}

#[test]
fn locals_are_swapped_and_split() {
    let body = |text: &str| format!("implementation P() {{ {text} }}");
    assert_eq!(once("L1", &body("var a: int; var b: bool;")), [body("var b: bool; var a: int;")]);
    assert_eq!(once("L1", &body("var a: int; assert |{ var b: int; A: return true; }|;")), [""; 0]);
    assert_eq!(
        once("L2", &body("var {:x} a,b: int where a > 0, c: bool;")),
        [body("var {:x} a: int where a > 0; var {:x} b: int where a > 0; var {:x} c: bool;")]
    );
}

#[test]
fn clauses_are_joined_and_swapped_with_their_like() {
    let contract = |text: &str| format!("procedure P(); {text}");
    assert_eq!(
        once("L4", &contract("requires a || b; free requires f; ensures e; requires c;")),
        [contract("requires (a || b) && (c); free requires f; ensures e;")]
    );
    assert_eq!(once("L5", &contract("ensures a; // one\n  ensures b;")), [contract("ensures (a) && (b); // one\n")]);
    assert_eq!(once("L5", &contract("ensures {:layer 1} a; ensures {:layer 2} b;")), [""; 0]);
    assert_eq!(
        once("L6", &contract("requires a; ensures b; free requires c;")),
        [contract("free requires c; ensures b; requires a;")]
    );
    for operator in ["L5", "L6"] {
        assert_eq!(once(operator, &contract("ensures a; free ensures {:always_assume} b; ensures c;")), [""; 0]);
    }
}

#[test]
fn branches_are_flipped_at_any_depth() {
    let body = |text: &str| format!("implementation P() {{ while (*) {{ {text} }} }}");
    assert_eq!(once("L8", &body("if (*) { A: } else { B: }")), [body("if (*) { B: } else { A: }")]);
    assert_eq!(once("L8", &body("if (!(a) || (b)) { A: }")), [body("if (!(!(a) || (b))) { } else { A: }")]);
    assert_eq!(
        once("L8", &body("if (a) { A: } else if (!(b)) { } else { B: }")),
        [body("if (!(a)) { if (!(b)) { } else { B: } } else { A: }"), body("if (a) { A: } else if (b) { B: }")]
    );
}

#[test]
fn true_goes_in_four_places_and_never_between_a_label_and_its_loop() {
    let expected = [
        "procedure P() ensures true; { L: while (*) { } }",
        "procedure P() requires true; { L: while (*) { } }",
        "procedure P() { L: while (*) invariant true; { } }",
        "procedure P() { L: while (*) { assert true; } }",
        "procedure P() { L: while (*) { } assert true; }",
        "procedure P() { assert true; L: while (*) { } }",
    ];
    assert_eq!(once("G1", "procedure P() { L: while (*) { } }"), expected);
}

#[test]
fn triggers_go_one_at_a_time_and_attributes_stay() {
    let function = |text: &str| format!("function f(): bool {{ (exists x: int :: {text} true) }}");
    assert_eq!(
        once("G2", &function("{g(x)} {:qid q} {h(x)}")),
        [function("{:qid q} {h(x)}"), function("{g(x)} {:qid q}")]
    );
}

#[test]
fn the_mutants_that_exist_are_all_found_and_no_more() {
    let program = "type A; type B; type C; type D; procedure P() { if (a) { A: } }";
    let made = generate(original(program), &only(&["S1", "L8", "G2"], 1000)).unwrap();
    assert_eq!(made.variants.iter().map(text).collect::<BTreeSet<_>>().len(), 120 * 2);
    assert_eq!(
        made.notes,
        [
            "G2 applies nowhere in this program",
            "only 239 distinct mutants exist with these operators, and 1000 were asked for"
        ]
    );
    let made = generate(original(program), &DrawRecipe { attempts: Some(3), ..only(&["S1"], 1000) }).unwrap();
    assert!(made.variants.len() < 100 && made.notes[0].contains("raise `mutationAttempts`"));
}

#[test]
fn weights_and_levels_steer_the_draw() {
    let count = |recipe: &DrawRecipe, name| {
        let variants = generate(original(ASSORTED), recipe).unwrap().variants;
        variants.iter().filter(|variant| variant.operators().last() == Some(&name)).count()
    };
    let mut recipe = only(&["S1", "G1"], 200);
    recipe.weights[0] = 9;
    assert!((165..195).contains(&count(&recipe, "S1")));
    assert!([0, 200].contains(&count(&DrawRecipe { levels: Some(1), ..recipe }, "S1")));
}

#[test]
fn the_cursor_is_offered_what_applies_there() {
    let source = source("type T;\nprocedure P()\n{\n  if (a) {\n    if (b) { }\n  }\n}\n// end\n");
    let original = Variant::original(&source).unwrap();
    let at = |line| offers(&original, &source, line).iter().map(|offer| offer.rewrites[0].0).collect::<Vec<_>>();
    let flip = at(5).into_iter().find(|rewrite| rewrite.operator.name == "L8").unwrap();
    assert!(text(&original.after(&[flip]).unwrap().unwrap()).contains("if (a) {\n    if (!(b))"));
    assert_eq!(at(1).iter().map(|rewrite| rewrite.operator.name).collect::<Vec<_>>(), ["S1", "S6", "R1", "R1"]);
    assert_eq!(at(8), []);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn mutants_parse_replay_and_keep_the_comments(seed: u64, left_out in 0..3usize) {
        let (source, recipe) = (source(ASSORTED), DrawRecipe { seed, count: 40, weights: OPERATORS.map(|_| 1), ..DrawRecipe::default() });
        let variants = generate(original(ASSORTED), &recipe).unwrap().variants;
        let windows = generate(original(&ASSORTED.replace('\n', "\r\n")), &recipe).unwrap().variants;
        for (variant, twin) in variants.iter().zip(&windows) {
            prop_assert_eq!(text(twin), text(variant).replace('\n', "\r\n"));
            // The same tokens come out of the whole text, so no comment has swallowed any.
            let whole = super::program::Program::parse(&variant.program.files().concat()).unwrap();
            let tokens = |program: &super::program::Program| (0..program.len()).map(|slot| program.get(slot).outline.digest).collect::<Vec<_>>();
            prop_assert_eq!(tokens(&whole), tokens(&variant.program));
            prop_assert!(["// one", "/* two */", "// more", "// why", "nested"].iter().all(|comment| text(variant).contains(comment)));
            prop_assert_eq!(text(&variants[0].after(&variant.chain).unwrap().unwrap()), text(variant));
            prop_assert!(variant.mutant(&source).apply().starts_with(&variant.program.files()[0]));
            // A chain with a step left out applies or not, but never goes wrong.
            let shorter: Vec<_> = variant.chain.iter().enumerate().filter(|(at, _)| *at != left_out).map(|(_, rewrite)| *rewrite).collect();
            prop_assert!(variants[0].after(&shorter).is_ok());
        }
    }

    #[test]
    fn damaged_text_is_read_or_refused(cuts in prop::collection::vec((0..ASSORTED.len(), 0..12usize), 40)) {
        for (start, length) in cuts {
            let (bytes, end) = (ASSORTED.as_bytes(), (start + length).min(ASSORTED.len()));
            for source in [source([&bytes[..start], &bytes[end..]].concat()), source(&bytes[..start])] {
                match Variant::original(&source) {
                    Ok(original) => prop_assert!(generate(original, &only(&OPERATORS.map(|one| one.name), 5)).is_ok()),
                    Err(error) => prop_assert!(error.describe(&source).contains("syntax error")),
                }
            }
        }
    }
}

#[test]
fn fuzzed_programs_are_refused_or_rewritten() {
    crate::fuzz::run(&[ASSORTED, include_str!("../../tests/projects/boogie/order_matters.bpl")], |bytes| {
        if let Ok(original) = Variant::original(&source(bytes)) {
            assert_eq!(original.program.files().concat(), bytes);
            faults::all(&source(bytes), &original.program);
            let _ =
                generate(original, &DrawRecipe { weights: OPERATORS.map(|_| 1), count: 6, ..DrawRecipe::default() });
        }
    });
}

#[test]
fn a_name_changes_everywhere_or_not_at_all() {
    let renamed = |program| {
        once("R1", program)
            .iter()
            .map(|text| regex::Regex::new("n[0-9a-f]{4}_").unwrap().replace_all(text, "N").into_owned())
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(
        renamed("const {:c c} c: int; procedure P(x: int) { x := \\c; }"),
        BTreeSet::from([
            "const {:c Nc} Nc: int; procedure P(x: int) { x := \\Nc; }".to_owned(),
            "const {:c c} c: int; procedure P(Nx: int) { Nx := \\c; }".to_owned(),
            "const {:c Nc} Nc: int; procedure P(Nx: int) { Nx := \\Nc; }".to_owned(),
        ])
    );
    for program in [
        "function {:constructor} C(head: int): int; procedure P(head: int); requires head#C(head) > 0;",
        "const {:extern} c: int;",
        "const \\int: int;",
        "function P(): int; procedure P(hide: int, bv8: int);",
        "const c: int; procedure {:yields} P();",
    ] {
        assert_eq!(once("R1", program), [""; 0], "{program}");
    }
}

fn faults_of(program: &str) -> Vec<crate::mutant::Mutant> {
    faults::all(&source(program), &original(program).program).into_iter().map(|(_, fault)| fault).collect()
}

#[test]
fn faults_go_into_code_and_never_into_what_is_specified() {
    let program = "function f(x: int): int { x + 1 } axiom 1 < 2;
        procedure {:priority 3} P(x: int where x > 0) requires x > 1; ensures |{ A: if_ := 1; return x > 2; }|; {
          var y: int where y > 3;
          assert x > 4; assume {:weight 5} x > 6; havoc y;
          while (*) invariant x > 7; { call {:cost 8} P(-x); }
          b := (forall i: int :: {f(i + 9)} a && c && d[4:2] == 1bv2);
        }";
    let changes =
        faults_of(program).into_iter().map(|fault| format!("{} → {}", fault.original_code(), fault.mutated_code()));
    let expected = [
        "call {:cost 8} P(-x); → ",
        "- → ",
        "b := (forall i: int :: {f(i + 9)} a && c && d[4:2] == 1bv2); → ",
        "a && c → (a || c)",
        "c && d[4:2] == 1bv2 → (c || d[4:2] == 1bv2)",
        "== → !=",
        "1bv2 → 0bv2",
    ];
    assert_eq!(Vec::from_iter(changes), expected);
}

#[test]
fn every_fault_parses_and_has_an_id_of_its_own() {
    let faults = faults_of(&format!("{ASSORTED} procedure Q() {{ x := 1; x := 1; x := if(a)then-1 else 2mod 3; }}"));
    assert!(faults.len() > 20, "{}", faults.len());
    for fault in &faults {
        assert!(Variant::original(&source(fault.apply())).is_ok(), "{}", String::from_utf8_lossy(&fault.apply()));
    }
    assert_eq!(BTreeSet::from_iter(faults.iter().map(|fault| fault.id)).len(), faults.len());
}
