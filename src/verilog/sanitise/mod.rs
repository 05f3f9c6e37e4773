//! Makes untrusted code safe to give to a tool: it can start no command, touch no file and hold no C++.
//!
//! The tools never see the text as it was written. They all get one copy, in which macros are expanded, and
//! comments and attributes are blanked. That copy is checked, and only what is known to be harmless passes.

mod additions;
mod expand;
mod lexer;

use std::ops::Range;
use std::sync::LazyLock;

pub use additions::{CodeRole, forbidden_addition};
use lexer::{RawKind, RawToken, lex};
use regex::Regex;

/// System functions that only compute, and that a synthesiser knows.
const PURE_FUNCTIONS: &str = "signed unsigned clog2 bits size left right low high dimensions increment countones \
    countbits onehot onehot0 rtoi itor ceil floor pow sqrt ln log10 exp";
/// System tasks that concern only the simulation itself.
const SIMULATION_TASKS: &str = "display displayb displayh displayo write writeb writeh writeo strobe monitor monitoron \
    monitoroff finish stop fatal error warning info time stime realtime timeformat random urandom urandom_range \
    sformat sformatf swrite sscanf isunknown past rose fell stable changed sampled cast typename realtobits bitstoreal \
    sin cos test$plusargs value$plusargs";

/// Something in the code that is not allowed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub line: u32,
    pub message: String,
}

impl Violation {
    pub fn new(line: u32, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

/// Code that is safe to compile and run.
#[derive(Debug)]
pub struct Sanitised {
    text: String,
    /// Each token's place in `text`, and its line.
    tokens: Vec<(Range<usize>, u32)>,
    /// The first `ifdef` or comment that was meant to show one tool other code than another tool.
    pub tool_specific: Option<Violation>,
}

fn is_listed(list: &str, system: &str) -> bool {
    list.split_whitespace().any(|name| system.strip_prefix('$') == Some(name))
}

/// Whether `system`, such as `$clog2`, means the same in simulation and in synthesis.
pub fn is_pure(system: &str) -> bool {
    is_listed(PURE_FUNCTIONS, system)
}

/// Returns the range and the line of each comment such as `translate_off`, which makes some tools skip code.
pub fn translate_comments(text: &str) -> Vec<(Range<usize>, u32)> {
    static SWITCH: LazyLock<Regex> = crate::pattern!(r"(?i)^/[/*]\s*(?:\w+\s+)?(?:translate|synthesis)[_ ]o(?:n|ff)\b");
    let found = lex(text).into_iter().filter(|token| token.kind == RawKind::Comment && SWITCH.is_match(token.text));
    found.map(|token| (token.start..token.end(), token.line)).collect()
}

/// Returns why no tool may be given `token`, if there is a reason. `before` is the last token that is not blank.
fn why_forbidden(token: &RawToken<'_>, before: Option<&RawToken<'_>>) -> Option<String> {
    let text = token.text;
    let touches = |kind| before.is_some_and(|before| before.kind == kind && before.end() == token.start);
    let follows = |keyword| before.is_some_and(|before| before.text.ends_with(keyword));
    let is_unsafe_in_string = |letter: char| letter == '`' || letter.is_control() && letter != '\t';
    Some(match token.kind {
        // Tools disagree on where such a token starts.
        RawKind::System if touches(RawKind::Word) => "a `$` within a name or a number is not allowed".to_owned(),
        RawKind::System if !is_pure(text) && !is_listed(SIMULATION_TASKS, text) && !text.starts_with("$dump") => {
            format!("{text} is not allowed: code may not run commands, use files or embed C++")
        }
        RawKind::String if follows("import") || follows("export") => {
            "DPI is not allowed: code may not call C".to_owned()
        }
        RawKind::String if touches(RawKind::String) || text.contains(is_unsafe_in_string) => {
            "a string may not have triple quotes, a backtick or a control code".to_owned()
        }
        RawKind::Sign if text == "\"" => "a string is not closed on its line".to_owned(),
        RawKind::Sign if text == "\\" => "escaped names are not allowed".to_owned(),
        RawKind::Sign if text == "`" => "a macro may not paste tokens or make strings".to_owned(),
        RawKind::Sign if !text.bytes().all(|byte| byte.is_ascii_graphic()) => {
            format!("the character {:?} has no meaning outside a comment or a string", text.chars().next()?)
        }
        RawKind::Comment => "a macro may not make a comment".to_owned(),
        RawKind::Directive if !matches!(text, "`timescale" | "`default_nettype" | "`resetall") => {
            format!("{text} is not allowed")
        }
        _ => return None,
    })
}

/// Returns the length of the attribute or the `$dump…` call that starts `tokens`, which is 0 if there is neither.
fn length_to_blank(tokens: &[RawToken<'_>]) -> usize {
    let is_sign = |pair: &[RawToken<'_>], texts: [&str; 2]| matches!(pair, [left, right, ..] if [left.text, right.text] == texts && left.end() == right.start);
    match tokens {
        [first, ..] if first.text.starts_with("$dump") => tokens.iter().take_while(|token| token.text != ";").count(),
        [_, _, third, ..] if is_sign(tokens, ["(", "*"]) && third.text != ")" => {
            (2..tokens.len()).find(|&at| is_sign(&tokens[at..], ["*", ")"])).map_or(tokens.len(), |at| at + 2)
        }
        _ => 0,
    }
}

impl Sanitised {
    pub fn of(written: &str) -> Result<Self, Violation> {
        let (expanded, asks_for_tool) = expand::expand(written)?;
        let all: Vec<_> =
            lex(&expanded).into_iter().filter(|token| !token.is_blank() || token.kind == RawKind::Comment).collect();
        let (mut text, mut kept, mut rest) = (expanded.clone(), Vec::<&RawToken<'_>>::new(), all.as_slice());
        while let Some(token) = rest.first() {
            let blanked = length_to_blank(rest);
            for token in &rest[..blanked] {
                text.replace_range(token.start..token.end(), &" ".repeat(token.text.len()));
            }
            if blanked == 0 {
                if let Some(message) = why_forbidden(token, kept.last().copied()) {
                    return Err(Violation::new(token.line, message));
                }
                kept.push(token);
            }
            rest = &rest[blanked.max(1)..];
        }
        let switch = translate_comments(written).into_iter().next();
        let switched = switch.map(|(_, line)| Violation::new(line, "this comment hides code from the synthesiser"));
        let tokens = kept.into_iter().map(|token| (token.start..token.end(), token.line)).collect();
        Ok(Self { text, tokens, tool_specific: asks_for_tool.or(switched) })
    }

    /// Returns the text that the tools are given.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns this code with more `items` at the end of the module `name`.
    pub fn with_items(&self, name: &str, items: &str) -> Option<Self> {
        let (start, _) = self.modules().find(|(_, module)| *module == name)?;
        let (end, _) = self.words().skip(start).find(|(_, word)| *word == "endmodule")?;
        let (before, after) = self.text.split_at(self.tokens[end].0.start);
        Self::of(&format!("{before} {items} {after}")).ok()
    }

    /// Returns the text with a `for` loop in place of each `repeat`, which Yosys cannot take from slang.
    pub fn text_without_repeats(&self) -> String {
        let mut edits = Vec::new();
        for (at, _) in self.words().filter(|&(at, word)| word == "repeat" && self.word(at + 1) == "(") {
            let end = self.tokens[self.after_brackets(at + 1) - 1].0.end;
            edits.push((self.tokens[at].0.clone(), "for (int bitmoth_turns ="));
            edits.push((end..end, "; bitmoth_turns > 0; bitmoth_turns = bitmoth_turns - 1)"));
        }
        edits.sort_by_key(|(range, _)| std::cmp::Reverse((range.start, range.end)));
        let mut text = self.text.clone();
        edits.into_iter().for_each(|(range, code)| text.replace_range(range, code));
        text
    }

    /// Returns the token at `position`, which is empty beyond the end. Each punctuation character is a token.
    pub fn word(&self, position: usize) -> &str {
        self.tokens.get(position).map_or("", |(range, _)| &self.text[range.clone()])
    }

    /// Returns the token that stands `back` tokens before `position`.
    pub fn before(&self, position: usize, back: usize) -> &str {
        position.checked_sub(back).map_or("", |position| self.word(position))
    }

    pub fn words(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.tokens.len()).map(|position| (position, self.word(position)))
    }

    pub fn line(&self, position: usize) -> u32 {
        self.tokens.get(position).map_or(1, |(_, line)| *line)
    }

    /// Returns the position after the brackets that open at `position`.
    pub fn after_brackets(&self, position: usize) -> usize {
        let mut depth = 0;
        let closes = |at: &usize| {
            match self.word(*at) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            depth <= 0
        };
        (position..self.tokens.len()).find(closes).map_or(self.tokens.len(), |at| at + 1)
    }

    /// Returns the modules that the code declares, each with the position of its name.
    pub fn modules(&self) -> impl Iterator<Item = (usize, &str)> {
        let opens = |word: &str| matches!(word, "module" | "macromodule" | "program" | "interface" | "primitive");
        let has_lifetime = |word: &str| matches!(word, "automatic" | "static");
        self.words().filter(move |&(at, word)| {
            !has_lifetime(word) && opens(self.before(at, if has_lifetime(self.before(at, 1)) { 2 } else { 1 }))
        })
    }

    /// Whether the code names `module` other than to declare it.
    pub fn uses(&self, module: &str) -> bool {
        let is_use = |at| matches!(self.word(at + 1).as_bytes(), [b'#' | b'_' | b'a'..=b'z' | b'A'..=b'Z', ..]);
        let is_declared = |at| {
            matches!(self.before(at, 1), "module" | "automatic" | "interface" | "endmodule")
                || self.before(at, 2) == "endmodule" && self.before(at, 1) == ":"
        };
        self.words().any(|(at, word)| word == module && is_use(at) && !is_declared(at))
    }

    /// Returns the first module that nothing in the code instantiates.
    pub fn top(&self) -> Option<&str> {
        self.modules().map(|(_, name)| name).find(|name| !self.uses(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn squeezed(text: &str) -> String {
        let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        Sanitised::of(text).unwrap().text().lines().map(squeeze).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn macros_and_conditions_are_resolved_on_their_lines() {
        let text = "`define W 8\n`define MAX(a, b) ((a) > (b) \\\n ? a : b)\n`ifdef W\nx = `MAX(`W,\n {y, z});\n`else\nno\n`endif\nlast";
        assert_eq!(squeezed(text), "\n\n\n\nx = (( 8 ) > ( {y, z}) ? 8 : {y, z})\n;\n\n\n\nlast");
    }

    #[test]
    fn no_tool_sees_a_comment_an_attribute_or_a_dump() {
        let text =
            "/* verilator lint_off WIDTH */ (* blackbox *) always @(*) $dumpfile(\"/x;y\"); // synopsys full_case";
        assert_eq!(squeezed(text), "always @(*) ;");
    }

    #[test]
    fn every_way_out_is_refused() {
        let bomb: String = (0..30).map(|level| format!("`define M{level} `M{0} `M{0}\n", level + 1)).collect();
        let attempts = [
            ("initial $system(\"id\");", "$system is not allowed"),
            ("$readmemh(\"/etc/passwd\", m);", "$readmemh"),
            ("$c(\"exit(0);\");", "$c is not"),
            ("\\$system (\"id\");", "escaped"),
            ("#8'hab$system(\"id\");", "within a name"),
            ("`include \"design_golden.v\"", "another file"),
            ("`define I `include\n`I \"x\"", "another file"),
            ("`define P(a, b) a``b\n`P($sys, tem)", "`b is neither"),
            ("`define P(a) $sys``(a)\n`P(tem)", "not allowed"),
            ("`define S $system\n`S(\"id\");", "$system"),
            ("`define P(a) /a/\n`P()", "comment"),
            ("`systemc_header\n#include <x>\n`verilog", "`systemc_header"),
            ("import (* x *) \"DPI-C\" function int system(string s);", "DPI"),
            ("x = \"\"\"a\" $system \"\"\"", "triple"),
            ("x = \"a\\\n\"; $system", "not closed"),
            ("`timescale 1ns/1ps assign hidden = 1;", "line to itself"),
            ("`define A `A\n`A", "too much"),
            (&format!("{bomb}`define M30\n`M0"), "too much"),
        ];
        for (text, cause) in attempts {
            let refusal = Sanitised::of(text).unwrap_err().message;
            assert!(refusal.contains(cause), "{text}: {refusal}");
        }
    }

    #[test]
    fn the_top_is_the_module_that_nothing_instantiates() {
        let code = Sanitised::of("module a; endmodule : a\nmodule automatic b; a #(1) u (); endmodule").unwrap();
        assert_eq!(code.top(), Some("b"));
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn whatever_passes_keeps_its_lines_and_passes_again_unchanged(
            pieces in proptest::collection::vec(proptest::sample::select(&[
                "`define A", "`define B(x)", "`A", "`B", "`ifdef A", "`else", "`endif", "x", " ", "\n", "\\\n", "(", ")", "*",
                "/", "\"", "$", "$dumpvars", "system", ";", ",", "é",
            ][..]), 0..14)
        ) {
            let text = pieces.concat();
            if let Ok(code) = Sanitised::of(&text) {
                proptest::prop_assert_eq!(code.text().matches('\n').count(), text.matches('\n').count());
                let again = Sanitised::of(code.text()).unwrap();
                proptest::prop_assert_eq!(again.text(), code.text());
            }
        }
    }
}
