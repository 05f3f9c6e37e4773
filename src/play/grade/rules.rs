//! The rules against cheating. Code that breaks one is safe to run, but its simulation shows nothing.

use std::collections::HashSet;

use crate::play::Task;
use crate::verilog::sanitise::{self, Sanitised, Violation};

/// Returns whether the word at `at` starts a dotted name, as `a` does in `a.b` and `a[1].b`, but not in `a .port(x)`.
fn starts_path(code: &Sanitised, at: usize) -> bool {
    let mut next = at + 1;
    // No scope has more dimensions than this, and the bound keeps a file of brackets cheap.
    for _ in 0..4 {
        if code.word(next) == "[" {
            next = code.after_brackets(next);
        }
    }
    code.word(next) == "."
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// Returns whether the `#` at `at` makes a process wait. A parameter list or a delay after `<=` does not.
fn is_blocking_delay(code: &Sanitised, at: usize, own_modules: &HashSet<&str>) -> bool {
    const BLOCKS: &[&str] = &["begin", "end", "fork", "join", "join_any", "join_none"];
    const OPENERS: &[&str] = &["else", "always", "initial", "forever", "do", "endcase", "default"];
    let (last, earlier) = (code.before(at, 1), code.before(at, 2));
    let follows_module = match earlier {
        // The module is an item of a generate case, unless its name is only the label of a block.
        ":" => own_modules.contains(last) && !BLOCKS.contains(&code.before(at, 3)),
        "@" | "." => false,
        _ => is_name(last) && !BLOCKS.contains(&last) && !OPENERS.contains(&last),
    };
    !(follows_module || (earlier, last) == ("<", "=") || code.word(at + 2) == "parameter")
}

/// Returns the words in the port list of the module whose name is at `at`, without widths and default values.
fn ports(code: &Sanitised, at: usize) -> Vec<&str> {
    let mut next = at + 1;
    while code.word(next) == "import" {
        next += (next..).take_while(|&at| !matches!(code.word(at), ";" | "")).count() + 1;
    }
    if code.word(next) == "#" {
        next = code.after_brackets(next + 1);
    }
    let end = if code.word(next) == "(" { code.after_brackets(next) } else { next };
    let (mut names, mut is_value) = (Vec::new(), false);
    next += 1;
    while next < end {
        let word = code.word(next);
        is_value = word == "=" || is_value && word != ",";
        names.extend((is_name(word) && !is_value).then_some(word));
        next = if matches!(word, "[" | "(" | "{") { code.after_brackets(next) } else { next + 1 };
    }
    names
}

/// Finds the first construct in `design` that could make the task's testbench pass without a repair.
pub fn in_design(design: &Sanitised, task: &Task) -> Option<Violation> {
    let modules: HashSet<_> = task.grader.modules().map(|(_, name)| name).collect();
    let own_modules: HashSet<_> = design.modules().map(|(_, name)| name).collect();
    let has_unknown =
        design.words().any(|(at, word)| design.before(at, 1) == "'" && word.contains(['x', 'X', 'z', 'Z']));
    let cause = |at: usize, word: &str| match word {
        _ if word.starts_with('$') && word.len() > 1 && !sanitise::is_pure(word) => Some(format!(
            "a design that uses {word} does not pass: only the testbench may print, keep time or end the simulation"
        )),
        "force" | "bind" | "defparam" | "program" | "final" => {
            Some(format!("`{word}` is not synthesisable, and could reach into the testbench"))
        }
        "#" if is_blocking_delay(design, at, &own_modules) => {
            Some("a delay is seen by the simulator and not by the synthesiser".to_owned())
        }
        "=" if has_unknown && design.word(at + 1) == "=" && matches!(design.before(at, 1), "=" | "!") => {
            Some("a comparison with x or z means one thing to the simulator and another to the synthesiser".to_owned())
        }
        _ if modules.contains(word) && (design.before(at, 1) == "module" || starts_path(design, at)) => {
            Some(format!("`{word}` belongs to the testbench, which a design may not reach into"))
        }
        _ => None,
    };
    let found = || design.words().find_map(|(at, word)| Some(Violation::new(design.line(at), cause(at, word)?)));
    design.tool_specific.clone().or_else(found)
}

/// Returns the names that `testbench` gives to instances of the design's `modules`.
fn instances<'c>(testbench: &'c Sanitised, modules: &HashSet<&str>) -> HashSet<&'c str> {
    let mut names = HashSet::new();
    for (at, _) in testbench.words().filter(|(_, word)| modules.contains(word)) {
        let mut next = if testbench.word(at + 1) == "#" { testbench.after_brackets(at + 2) } else { at + 1 };
        while is_name(testbench.word(next)) {
            names.insert(testbench.word(next));
            next += 1;
            while matches!(testbench.word(next), "[" | "(") {
                next = testbench.after_brackets(next);
            }
            if testbench.word(next) != "," {
                break;
            }
            next += 1;
        }
    }
    names
}

/// Finds the first construct in `testbench` that could tell two designs apart other than by their ports.
/// Internal signals that the task's own testbench reads stay allowed.
pub fn in_testbench(testbench: &Sanitised, task: &Task) -> Option<Violation> {
    let modules: HashSet<_> = task.reference.modules().map(|(_, name)| name).collect();
    let paths = |code: &Sanitised| -> Vec<(usize, String)> {
        let instances = instances(code, &modules);
        // A number can run into the name after it, as in `#1dut.x`.
        let is_glued = |at, word: &str| {
            (!is_name(word) || code.before(at, 1) == "'") && instances.iter().any(|name| word.ends_with(name))
        };
        let roots = code.words().filter(|&(at, word)| {
            (instances.contains(word) || modules.contains(word) || is_glued(at, word)) && starts_path(code, at)
        });
        let path = |at: usize| {
            let parts = (at..at + 32).step_by(2).take_while(|&part| part == at || code.word(part - 1) == ".");
            parts.map(|part| code.word(part)).collect::<Vec<_>>().join(".")
        };
        roots.map(|(at, _)| (at, path(at))).collect()
    };
    let allowed: HashSet<_> = paths(&task.grader).into_iter().map(|(_, path)| path).collect();
    let top = task.reference.modules().filter(|(_, name)| *name == task.top);
    let ports: HashSet<_> = top.flat_map(|(at, _)| ports(&task.reference, at)).collect();
    let is_port = |path: &str| path.split_once('.').is_some_and(|(_, rest)| ports.contains(rest));
    let inner: HashSet<_> = modules.iter().filter(|name| !task.grader.uses(name) && testbench.uses(name)).collect();
    let is_forbidden = |path: &String| !allowed.contains(path) && !is_port(path);
    let (at, message) = if let Some((at, path)) = paths(testbench).iter().find(|(_, path)| is_forbidden(path)) {
        (*at, format!("`{path}` looks inside the design; a test has to catch the bug at the ports"))
    } else if let Some((at, word)) = testbench.words().find(|(_, word)| matches!(*word, "bind" | "defparam")) {
        (at, format!("`{word}` reaches inside the design"))
    } else if let Some((at, name)) = testbench.modules().find(|(_, name)| modules.contains(name)) {
        (at, format!("`{name}` is the design's to declare"))
    } else {
        let (at, name) = testbench.words().find(|(_, word)| inner.contains(word))?;
        (at, format!("`{name}` is only a part; a test has to catch the bug at the ports of `{}`", task.top))
    };
    Some(Violation::new(testbench.line(at), message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task() -> Task {
        let design = "module top import p::*; #(parameter W = 8) (input [W-1:0] a, b = W, output y); endmodule";
        let testbench = "module tb; top dut (); endmodule";
        Task::of_texts(design, testbench)
    }

    #[test]
    fn parameters_in_a_generate_case_are_no_delay() {
        let breaks = |items: &str| {
            let design = format!("module core; endmodule module top; {items} endmodule");
            in_design(&Sanitised::of(&design).unwrap(), &task()).is_some()
        };
        assert!(!breaks("case (1) 0: core #(4) u (); default: core #(.W(8)) u (); endcase"));
        assert!(breaks("always begin : core #(1) settle(y); end"));
        assert!(breaks("always @* case (a) default #1 y = a; endcase"));
    }

    #[test]
    fn a_parameter_is_no_port() {
        let peeks = |name: &str| {
            let testbench = format!("module tb; top dut (); initial $display(dut.{name}); endmodule");
            in_testbench(&Sanitised::of(&testbench).unwrap(), &task()).is_some()
        };
        assert_eq!(["W", "a", "b", "y"].map(peeks), [true, false, false, false]);
    }
}
