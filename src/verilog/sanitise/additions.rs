//! Finds what a model's edit adds to trusted code that could start a command, touch a file or hold foreign code.

use std::collections::{HashMap, HashSet};

use super::lexer::{RawKind, RawToken, lex};
use super::{SIMULATION_TASKS, is_listed, is_pure, why_forbidden};
use crate::mutant::Digest;

/// Whose code is edited. A testbench may print and end the simulation, and a design may not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CodeRole {
    Design,
    Testbench,
}

fn is_unsafe_call(token: &RawToken<'_>) -> bool {
    token.kind == RawKind::System && !is_pure(token.text) && !is_listed(SIMULATION_TASKS, token.text)
}

/// Returns the tokens of the call that starts `tokens`, up to its closing bracket.
fn call<'c, 't>(tokens: &'c [RawToken<'t>]) -> &'c [RawToken<'t>] {
    let mut depth = 0;
    let is_last = |token: &RawToken<'_>| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth <= 0
    };
    let has_arguments = tokens.get(1).is_some_and(|next| next.text == "(");
    if has_arguments {
        &tokens[..tokens[1..].iter().position(is_last).map_or(tokens.len(), |at| at + 2)]
    } else {
        &tokens[..1]
    }
}

/// Returns the macros that `text` defines as nothing but harmless code.
fn harmless_macros(text: &str) -> HashSet<String> {
    let tokens = lex(text);
    let definitions = tokens.split(|token| token.kind == RawKind::Newline).filter_map(|line| {
        let mut words =
            line.iter().filter(|token| !token.is_blank()).skip_while(|token| token.text != "`define").skip(1);
        let name = format!("`{}", words.next()?.text);
        Some((name, words.all(|token| !is_unsafe_call(token) && !token.text.starts_with('`'))))
    });
    let (harmless, others): (Vec<_>, Vec<_>) = definitions.partition(|(_, is_harmless)| *is_harmless);
    harmless.into_iter().map(|(name, _)| name).filter(|name| !others.iter().any(|(other, _)| other == name)).collect()
}

/// Describes each construct in `text` that an edit may not add, and counts how often the construct occurs.
fn risks(text: &str, role: CodeRole, macros: &HashSet<String>) -> HashMap<String, usize> {
    let tokens: Vec<_> = lex(text).into_iter().filter(|token| !token.is_blank()).collect();
    let spelt = |tokens: &[RawToken<'_>]| tokens.iter().map(|token| token.text).collect::<String>();
    // A variable that names the command or the file of an existing call must not get another value.
    let takes_name = |token: &RawToken<'_>| {
        ["$system", "$fopen", "$readmem", "$writemem", "$dumpfile"].iter().any(|name| token.text.starts_with(name))
    };
    let first_arguments = (0..tokens.len())
        .filter(|&at| takes_name(&tokens[at]))
        .flat_map(|at| call(&tokens[at..]).iter().take_while(|token| token.text != ","));
    let name_variables: HashSet<_> =
        first_arguments.filter(|token| token.kind == RawKind::Word).map(|token| token.text).collect();
    let mut found = HashMap::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_forbidden_call =
            is_unsafe_call(token) || token.kind == RawKind::System && role == CodeRole::Design && !is_pure(token.text);
        let next = |count| spelt(&tokens[at..tokens.len().min(at + count)]);
        let risk = match token.kind {
            RawKind::System if is_forbidden_call => format!("the system task {}", spelt(call(&tokens[at..]))),
            RawKind::Directive if macros.contains(token.text) => continue,
            RawKind::Directive if role == CodeRole::Testbench && token.text.starts_with("`uvm_") => continue,
            RawKind::Directive if token.text == "`include" => format!("an include, {}", next(2)),
            RawKind::Directive => format!("the directive or macro {}", spelt(call(&tokens[at..]))),
            RawKind::Word if name_variables.contains(token.text) => {
                format!("a use of `{}`, which names a file or a command", token.text)
            }
            _ => match why_forbidden(token, at.checked_sub(1).map(|before| &tokens[before])) {
                Some(cause) => format!("{}: {cause}", next(4)),
                None if token.kind == RawKind::String && role == CodeRole::Design => {
                    format!("the string {}", token.text)
                }
                None => continue,
            },
        };
        *found.entry(risk).or_default() += 1;
    }
    // The C++ between such directives is not Verilog, and cannot be read here.
    if let Some(from) = text.find("`systemc_") {
        let embedded = &text[from..text.rfind("`verilog").unwrap_or(text.len()).max(from)];
        found.insert(format!("embedded C++ ({})", Digest::of(embedded)), 1);
    }
    found
}

/// Describes a forbidden construct that occurs more often in `after` than in `before`, if there is one.
pub fn forbidden_addition(before: &str, after: &str, role: CodeRole) -> Option<String> {
    let macros = harmless_macros(before).intersection(&harmless_macros(after)).cloned().collect();
    let known = risks(before, role, &macros);
    let is_added = |(risk, count): &(String, usize)| known.get(risk).is_none_or(|known| count > known);
    risks(after, role, &macros).into_iter().filter(is_added).map(|(risk, _)| risk).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_new_counts() {
        let before = "`include \"a.vh\"\n`define OK(x) $display(x)\n`define RUN(x) $system(x)\ninitial begin $readmemh(name, m); HERE end";
        let added = |code: &str, role| forbidden_addition(before, &before.replace("HERE", code), role);
        for harmless in ["m[0] = $signed(1);", "`OK(\"x\"); $fatal(1, \"FAIL\"); // $system"] {
            assert_eq!(added(harmless, CodeRole::Testbench), None);
        }
        let harmful = [
            "$system(\"id\");",
            "`RUN(\"id\");",
            "$readmemh(name, n);",
            "name = \"/x\";",
            "`include \"b\"",
            "\\$system (1);",
            "import \"DPI-C\" task t;",
            "`UNKNOWN",
        ];
        harmful.iter().for_each(|code| assert!(added(code, CodeRole::Testbench).is_some(), "{code}"));
        assert!(added("$finish;", CodeRole::Design).is_some());
        assert!(forbidden_addition(before, &before.replace("a.vh", "/etc/x"), CodeRole::Testbench).is_some());
    }
}
