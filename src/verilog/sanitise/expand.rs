//! A preprocessor that reads no file, pastes no tokens and has a budget. Lines keep their numbers.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::Violation;
use super::lexer::{RawKind, RawToken, lex};

const MAX_MACRO_DEPTH: usize = 32;
/// How many tokens and bytes all of a file's macros may make.
const MAX_EXPANSION_SIZE: usize = 4 << 20;
/// These macros tell one tool from another, as each simulator's own does.
const TOOL_MACROS: &[&str] = &["verilator3", "synthesis", "yosys", "formal", "simulation"];

struct Macro<'t> {
    parameters: Option<Vec<&'t str>>,
    body: Vec<RawToken<'t>>,
}

/// The state of one `ifdef` whose `endif` has not come yet.
struct Ifdef {
    is_active: bool,
    /// Whether no later branch can be active, because one has been already or the whole `ifdef` is inactive.
    is_decided: bool,
}

#[derive(Default)]
struct Expander<'t> {
    macros: HashMap<&'t str, Rc<Macro<'t>>>,
    ifdefs: Vec<Ifdef>,
    out: String,
    expansion_size: usize,
    asks_for_tool: Option<Violation>,
}

/// Returns `text` without comments, macros and `ifdef`s, and the first `ifdef` that asks which tool is reading.
pub fn expand(text: &str) -> Result<(String, Option<Violation>), Violation> {
    let (tokens, mut expander) = (lex(text), Expander::default());
    expander.file(&tokens)?;
    match tokens.last().filter(|_| !expander.ifdefs.is_empty()) {
        Some(last) => Err(Violation::new(last.line, "an `ifdef has no `endif")),
        None => Ok((expander.out, expander.asks_for_tool)),
    }
}

/// Takes the next token that is not blank, if it is a word.
fn take_name<'t>(rest: &mut &[RawToken<'t>], after: &RawToken<'_>) -> Result<&'t str, Violation> {
    match rest.iter().position(|token| token.kind != RawKind::Space) {
        Some(at) if rest[at].kind == RawKind::Word => {
            let name = rest[at].text;
            *rest = &rest[at + 1..];
            Ok(name)
        }
        _ => Err(Violation::new(after.line, format!("{} needs a name after it", after.text))),
    }
}

fn take_line<'r, 't>(rest: &mut &'r [RawToken<'t>]) -> &'r [RawToken<'t>] {
    let line;
    (line, *rest) = rest.split_at(rest.iter().position(|token| token.kind == RawKind::Newline).unwrap_or(rest.len()));
    line
}

/// Takes an argument list such as `(a, b)`, and returns the tokens of each argument.
fn take_arguments<'r, 't>(rest: &mut &'r [RawToken<'t>]) -> Option<Vec<&'r [RawToken<'t>]>> {
    let open = rest.iter().position(|token| !token.is_blank()).filter(|&at| rest[at].text == "(")?;
    let (mut arguments, mut from, mut depth) = (Vec::new(), open + 1, 0);
    for at in open..rest.len() {
        match rest[at].text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            "," if depth == 1 => arguments.push(&rest[std::mem::replace(&mut from, at + 1)..at]),
            _ => {}
        }
        if depth == 0 {
            arguments.push(&rest[from..at]);
            *rest = &rest[at + 1..];
            return Some(arguments);
        }
    }
    None
}

impl<'t> Expander<'t> {
    fn is_active(&self) -> bool {
        self.ifdefs.last().is_none_or(|branch| branch.is_active)
    }

    fn file(&mut self, mut rest: &[RawToken<'t>]) -> Result<(), Violation> {
        while let Some(token) = rest.split_off_first() {
            let mut lines = token.text.matches('\n').count();
            let is_closed = || token.text.len() >= 4 && token.text.ends_with("*/");
            match token.kind {
                RawKind::Directive => {
                    let before = rest;
                    self.directive(token, &mut rest)?;
                    let taken = &before[..before.len() - rest.len()];
                    lines = taken.iter().map(|used| used.text.matches('\n').count()).sum();
                }
                RawKind::Comment if token.text.starts_with("/*") && !is_closed() => {
                    return Err(Violation::new(token.line, "a comment is not closed"));
                }
                _ if lines > 0 || !self.is_active() => {}
                // Spaces of the same width keep the columns.
                RawKind::Comment | RawKind::Space => self.out.extend(token.text.chars().map(|_| ' ')),
                _ => self.out.push_str(token.text),
            }
            self.out.extend(std::iter::repeat_n('\n', lines));
        }
        Ok(())
    }

    fn directive(&mut self, token: &RawToken<'t>, rest: &mut &[RawToken<'t>]) -> Result<(), Violation> {
        static SETTING: LazyLock<Regex> = crate::pattern!(
            r"^`(?:timescale(?:\s*/?\s*10?0?\s*[munpf]?s){2}|default_nettype\s+(?:none|wire)|resetall)\s*$"
        );
        let stray = || Violation::new(token.line, format!("{} has no `ifdef before it", token.text));
        match token.text {
            "`ifdef" | "`ifndef" => {
                let is_active = self.is_defined(take_name(rest, token)?, token) == (token.text == "`ifdef");
                let is_dead = !self.is_active();
                self.ifdefs.push(Ifdef { is_active: is_active && !is_dead, is_decided: is_active || is_dead });
            }
            "`elsif" | "`else" => {
                let holds = token.text == "`else" || self.is_defined(take_name(rest, token)?, token);
                let branch = self.ifdefs.last_mut().ok_or_else(stray)?;
                *branch = Ifdef { is_active: holds && !branch.is_decided, is_decided: holds || branch.is_decided };
            }
            "`endif" => _ = self.ifdefs.pop().ok_or_else(stray)?,
            _ if !self.is_active() => {}
            "`define" => self.define(token, rest)?,
            "`undef" => _ = self.macros.remove(take_name(rest, token)?),
            // Some tools skip the rest of such a line, so nothing else may stand on it.
            "`timescale" | "`default_nettype" | "`resetall" => {
                let words = take_line(rest).iter().map(|word| if word.is_blank() { " " } else { word.text });
                let line: String = [token.text].into_iter().chain(words).collect();
                if !SETTING.is_match(&line) {
                    let message = format!("{} needs its usual form, and the line to itself", token.text);
                    return Err(Violation::new(token.line, message));
                }
                self.out.push_str(&line);
            }
            _ => self.substitute(token, rest, token.line, 0)?,
        }
        // A space keeps the tokens on either side of a directive apart.
        self.out.push(' ');
        Ok(())
    }

    fn is_defined(&mut self, name: &str, asking: &RawToken<'_>) -> bool {
        let own = crate::tools::simulators().iter().map(|simulator| &simulator.own_macro);
        if own.chain(TOOL_MACROS).any(|known| known.eq_ignore_ascii_case(name)) {
            let message = format!("{} {name} shows the simulator and the synthesiser different code", asking.text);
            self.asks_for_tool.get_or_insert(Violation::new(asking.line, message));
        }
        self.macros.contains_key(name)
    }

    fn define(&mut self, token: &RawToken<'t>, rest: &mut &[RawToken<'t>]) -> Result<(), Violation> {
        let name = take_name(rest, token)?;
        let mut body = take_line(rest);
        let parameter =
            |tokens: &[RawToken<'t>]| match Vec::from_iter(tokens.iter().filter(|token| !token.is_blank()))[..] {
                [only] if only.kind == RawKind::Word => Some(only.text),
                _ => None,
            };
        let parameters = body.first().filter(|first| first.text == "(").map(|_| {
            let names = take_arguments(&mut body).and_then(|names| names.into_iter().map(parameter).collect());
            names.ok_or_else(|| Violation::new(token.line, format!("the parameters of `{name} have to be plain names")))
        });
        self.macros.insert(name, Rc::new(Macro { parameters: parameters.transpose()?, body: body.to_vec() }));
        Ok(())
    }

    /// Writes out the use of a macro, which stands on `line` of the file.
    fn substitute(
        &mut self,
        used: &RawToken<'t>,
        rest: &mut &[RawToken<'t>],
        line: u32,
        depth: usize,
    ) -> Result<(), Violation> {
        let name = used.text;
        let found = self.macros.get(&name[1..]).cloned().ok_or_else(|| match name {
            "`include" => Violation::new(line, "`include reads another file, which is not allowed"),
            _ => {
                Violation::new(line, format!("{name} is neither a macro of this file nor a directive that is allowed"))
            }
        })?;
        let parameters = found.parameters.as_deref().unwrap_or_default();
        let arguments = if found.parameters.is_some() { take_arguments(rest).unwrap_or_default() } else { Vec::new() };
        if arguments.len() != parameters.len() {
            return Err(Violation::new(line, format!("{name} takes {} arguments", parameters.len())));
        }
        let mut body = Vec::new();
        for token in &found.body {
            let argument = parameters.iter().position(|parameter| *parameter == token.text).map(|at| arguments[at]);
            let tokens = argument.unwrap_or(std::slice::from_ref(token));
            self.expansion_size += 1 + parameters.len() + tokens.iter().map(|token| token.text.len()).sum::<usize>();
            if self.expansion_size > MAX_EXPANSION_SIZE || depth > MAX_MACRO_DEPTH {
                return Err(Violation::new(line, format!("{name} expands to too much code")));
            }
            body.extend_from_slice(tokens);
        }
        let mut body = body.as_slice();
        self.out.push(' ');
        while let Some(token) = body.split_off_first() {
            match token.kind {
                RawKind::Directive => self.substitute(token, &mut body, line, depth + 1)?,
                _ => self.out.push_str(if token.is_blank() { " " } else { token.text }),
            }
        }
        self.out.push(' ');
        Ok(())
    }
}
