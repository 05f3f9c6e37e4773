//! What makes a simulation worthless as evidence, though it is safe to run.

use std::collections::HashSet;

use super::task::Task;
use crate::verilog::screen::{self, Breach, Screened};

/// Whether the word at `at` starts a dotted name, as `a` does in `a.b` and `a[1].b`, and not in `a .port(x)`.
fn starts_path(code: &Screened, at: usize) -> bool {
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

/// Whether the `#` at `at` makes a process wait, and is neither a list of parameters nor the delay of one assignment.
fn waits(code: &Screened, at: usize) -> bool {
    const OPENERS: &[&str] = &["begin", "end", "else", "always", "initial", "forever", "fork", "join", "do", "endcase"];
    let (last, earlier) = (code.before(at, 1), code.before(at, 2));
    let follows_module = is_name(last) && !OPENERS.contains(&last) && !matches!(earlier, ":" | "@" | ".");
    !(follows_module || (earlier, last) == ("<", "=") || code.word(at + 2) == "parameter")
}

/// The first thing in `design` that could make the task's testbench pass for another reason than a repair.
pub fn in_design(design: &Screened, task: &Task) -> Option<Breach> {
    let modules: HashSet<_> = task.grader.modules().map(|(_, name)| name).collect();
    let has_unknown =
        design.words().any(|(at, word)| design.before(at, 1) == "'" && word.contains(['x', 'X', 'z', 'Z']));
    let cause = |at: usize, word: &str| match word {
        _ if word.starts_with('$') && word.len() > 1 && !screen::is_pure(word) => Some(format!(
            "a design that uses {word} does not pass: only the testbench may print, keep time or end the simulation"
        )),
        "force" | "bind" | "defparam" | "program" | "final" => {
            Some(format!("`{word}` is not synthesisable, and could reach into the testbench"))
        }
        "#" if waits(design, at) => Some("a delay is seen by the simulator and not by the synthesiser".to_owned()),
        "=" if has_unknown && design.word(at + 1) == "=" && matches!(design.before(at, 1), "=" | "!") => {
            Some("a comparison with x or z means one thing to the simulator and another to the synthesiser".to_owned())
        }
        _ if modules.contains(word) && (design.before(at, 1) == "module" || starts_path(design, at)) => {
            Some(format!("`{word}` belongs to the testbench, which a design may not reach into"))
        }
        _ => None,
    };
    let found = || design.words().find_map(|(at, word)| Some(Breach::new(design.line(at), cause(at, word)?)));
    design.two_faced.clone().or_else(found)
}

/// The names that `testbench` gives to instances of the design's `modules`.
fn instances<'c>(testbench: &'c Screened, modules: &HashSet<&str>) -> HashSet<&'c str> {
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

/// The first thing in `testbench` that could tell two designs apart other than by their ports.
/// What the task's own testbench looks at inside the design stays allowed.
pub fn in_testbench(testbench: &Screened, task: &Task) -> Option<Breach> {
    let modules: HashSet<_> = task.reference.modules().map(|(_, name)| name).collect();
    let paths = |code: &Screened| -> Vec<(usize, String)> {
        let instances = instances(code, &modules);
        // A number can run into the name after it, as in `#1dut.x`.
        let is_glued = |at, word: &str| {
            (!is_name(word) || code.before(at, 1) == "'") && instances.iter().any(|name| word.ends_with(name))
        };
        let roots = code.words().filter(|&(at, word)| {
            (instances.contains(word) || modules.contains(word) || is_glued(at, word)) && starts_path(code, at)
        });
        let path = |at: usize| {
            (at..at + 32)
                .step_by(2)
                .take_while(|&part| part == at || code.word(part - 1) == ".")
                .map(|part| code.word(part))
                .collect::<Vec<_>>()
                .join(".")
        };
        roots.map(|(at, _)| (at, path(at))).collect()
    };
    let allowed: HashSet<_> = paths(&task.grader).into_iter().map(|(_, path)| path).collect();
    let header = task
        .reference
        .modules()
        .filter(|(_, name)| *name == task.top)
        .flat_map(|(at, _)| (at..).map(|at| task.reference.word(at)).take_while(|word| !matches!(*word, ";" | "")));
    let ports: HashSet<_> = header.collect();
    let is_port = |path: &str| path.split_once('.').is_some_and(|(_, rest)| ports.contains(rest));
    let peeks = paths(testbench).into_iter().find(|(_, path)| !allowed.contains(path) && !is_port(path));
    let peeks = peeks
        .map(|(at, path)| (at, format!("`{path}` looks inside the design; a test has to catch the bug at the ports")));
    let binds = testbench
        .words()
        .find(|(_, word)| matches!(*word, "bind" | "defparam"))
        .map(|(at, word)| (at, format!("`{word}` reaches inside the design")));
    let replaces = testbench
        .modules()
        .find(|(_, name)| modules.contains(name))
        .map(|(at, name)| (at, format!("`{name}` is the design's to declare")));
    let inner: HashSet<_> = modules.iter().filter(|name| !task.grader.uses(name) && testbench.uses(name)).collect();
    let takes_apart = testbench.words().find(|(_, word)| inner.contains(word)).map(|(at, name)| {
        (at, format!("`{name}` is only a part; a test has to catch the bug at the ports of `{}`", task.top))
    });
    peeks.or(binds).or(replaces).or(takes_apart).map(|(at, message)| Breach::new(testbench.line(at), message))
}
