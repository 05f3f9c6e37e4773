//! The one adapter to the parser library: preprocesses and parses a file into our own tree.

pub mod compiled;
mod convert;
mod dialects;
mod includes;
mod limits;
mod macros;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use convert::{convert, merged};
use dialects::Reworded;
use includes::Includes;
use macros::Macros;
use sv_preprocessor::{Options, Output, Preprocessor};

use super::tree::Tree;
use super::{ParseContext, ParseProblem};
use crate::mutant::Source;

pub struct Parser<'c> {
    context: &'c ParseContext,
    /// All files share the preprocessor, as in a simulator, so that macros carry from one file to the next.
    preprocessor: Preprocessor,
    macros: Macros,
    includes: Includes<'c>,
    /// Each macro that an included file has defined has that file's path.
    defined_by: HashMap<String, PathBuf>,
    /// Without this, a file that has been included and has a guard is empty, as it is to a compiler.
    pub rereads_included: bool,
}

impl<'c> Parser<'c> {
    pub fn new(context: &'c ParseContext) -> Self {
        let (macros, includes) = (Macros::given(&context.defines), Includes::new(context));
        Self {
            context,
            preprocessor: preprocessor(context),
            macros,
            includes,
            defined_by: HashMap::new(),
            rereads_included: false,
        }
    }

    /// Returns `None` if the file has a syntax error or exceeds a limit, and adds the cause to `problems`.
    /// Included files are first looked for beside `location`.
    pub fn parse(&mut self, source: &Arc<Source>, location: &Path, problems: &mut Vec<ParseProblem>) -> Option<Tree> {
        let text = dialects::readable(source.bytes());
        let problem = |offset, message, is_fatal| ParseProblem {
            file: source.path().to_owned(),
            line: source.line_of(offset),
            is_fatal,
            hides_code: is_fatal,
            message,
            compiling: source.path().to_owned(),
        };
        let refusal =
            |offset, cause: String| problem(offset, format!("{cause}; {} gets no mutants", source.path()), true);
        let lexemes = sv_lexer::lex(&text);
        let name = location.to_string_lossy();
        let mut words = lexemes.iter().filter(|lexeme| !lexeme.kind.is_trivia()).map(|lexeme| lexeme.text(&text));
        // A macro that was defined elsewhere is no guard: it is meant to switch the file off, or to override a default.
        let is_own = |name: &&str| {
            self.defined_by.get(*name).is_some_and(|file| location.canonicalize().is_ok_and(|own| own == *file))
        };
        let own_guard = words.find(|word| *word == "`ifndef").and(words.next()).filter(is_own);
        let preprocess = || match self.preprocessor.run_source(&text, &name) {
            // An earlier file may have included a header already, and its guard would now hide it.
            output if super::is_header(source.path()) && output.tokens.is_empty() => {
                preprocessor(self.context).run_source(&text, &name)
            }
            // The same can happen to a module's file, whose tree is needed for its mutants.
            output if output.tokens.is_empty() && own_guard.is_some() => {
                self.preprocessor.run_source(&format!("`undef {}\n", own_guard.unwrap_or_default()), &name);
                self.preprocessor.run_source(&text, &name)
            }
            output => output,
        };
        let output = limits::exceeded(&text, &lexemes).map_or(Ok(()), Err).and_then(|()| {
            self.includes.within_limits((&text, &lexemes), location, preprocess).map_err(|cause| (0, cause))
        });
        let mut output = output.map_err(|(offset, cause)| problems.push(refusal(offset, cause))).ok()?;
        dialects::restore_question_marks(&mut output);
        let main = *output.mains.first()?;
        let assumptions = self.macros.after(&output, main, &self.preprocessor);
        let headers: Vec<_> =
            output.includes.iter().map(|edge| output.files[edge.target_file as usize].clone()).collect();
        if self.rereads_included {
            let files = Vec::from_iter(output.files.iter().map(|path| path.canonicalize().unwrap_or_default()));
            let included = output.macro_defs.iter().filter(|definition| definition.origin.file != main);
            self.defined_by.extend(
                included
                    .map(|definition| (definition.name.to_string(), files[definition.origin.file as usize].clone())),
            );
        }
        let (parsed, reworded, needs_2005) = parse_in_any_dialect(output, source);

        let mut report = |origin: sv_syntax::Origin, message: String, is_fatal| {
            let (file, line) = if origin.file == main {
                (source.path().to_owned(), source.line_of(origin.offset))
            } else {
                let path = &parsed.files[origin.file as usize];
                let line = parsed.line_starts(origin.file as usize).partition_point(|&start| start <= origin.offset);
                (path.strip_prefix(&self.context.root).unwrap_or(path).display().to_string(), line as u32)
            };
            let compiling = source.path().to_owned();
            problems.push(ParseProblem { file, line, is_fatal, hides_code: true, message, compiling });
        };
        let mut seen = HashSet::new();
        for diagnostic in parsed.pp_diagnostics.iter().filter(|diagnostic| seen.insert(&diagnostic.message)) {
            let (origin, message) = (diagnostic.origin, &diagnostic.message);
            if message.starts_with("unknown macro") {
                report(origin, format!("{message}; add it to `defines`, or its file to `filelist`"), false);
            } else if message.starts_with("cannot find include") {
                report(origin, format!("{message}; add its folder to `include_dirs`"), false);
            }
        }
        if let Some(error) = dialects::first_error(&parsed) {
            let token = parsed.tokens.get(error.token as usize).or(parsed.tokens.last());
            let origin = token.map_or(sv_syntax::Origin { file: main, offset: 0 }, |token| token.origin);
            report(origin, format!("syntax error: {}; {} gets no mutants", error.message, source.path()), true);
            return None;
        }
        let mut tree =
            Tree { assumptions, headers, needs_2005, ..convert(parsed, reworded, main, (&text, &lexemes), source) };
        let long: Vec<_> = limits::too_long(&tree).into_iter().filter_map(|node| node.extent()).collect();
        let message = format!("an expression of more than {} tokens gets no mutants", limits::MAX_EXPRESSION_TOKENS);
        problems.extend(long.iter().map(|span| problem(span.start, message.clone(), false)));
        tree.barriers = merged([std::mem::take(&mut tree.barriers), long].concat());
        Some(tree)
    }
}

fn preprocessor(context: &ParseContext) -> Preprocessor {
    Preprocessor::new(Options {
        include_dirs: context.include_dirs.clone(),
        defines: context.defines.clone(),
        max_include_depth: limits::MAX_INCLUDE_DEPTH,
    })
}

/// Parses `output` as it is or, failing that, reworded. Also says whether only Verilog-2005's keywords will do.
fn parse_in_any_dialect(output: Output, source: &Source) -> (sv_syntax::Tree, Reworded, bool) {
    let parsed = sv_syntax::parse_output(output);
    if dialects::first_error(&parsed).is_none() {
        return (parsed, Reworded::default(), false);
    }
    let attempt = |is_2005| {
        let mut output = preprocessed(&parsed);
        let reworded = Reworded::of(&mut output, is_2005);
        (sv_syntax::parse_output(output), reworded, is_2005)
    };
    let first = attempt(false);
    if dialects::first_error(&first.0).is_none() || super::is_system_verilog(source.path()) {
        return first;
    }
    Some(attempt(true)).filter(|(parsed, ..)| dialects::first_error(parsed).is_none()).unwrap_or(first)
}

/// Returns the preprocessor's output that `parsed` was made from.
fn preprocessed(parsed: &sv_syntax::Tree) -> Output {
    let tokens = parsed.tokens.iter().cloned().map(|token| {
        let sv_syntax::Token { kind, text, origin, from_macro, written, space_before, from_arg, .. } = token;
        sv_preprocessor::PpToken { kind, text, origin, from_macro, written, space_before, from_arg }
    });
    Output {
        tokens: tokens.collect(),
        files: parsed.files.clone(),
        sources: parsed.sources.clone(),
        diagnostics: parsed.pp_diagnostics.clone(),
        macro_uses: parsed.macro_uses.clone(),
        macro_defs: parsed.macro_defs.clone(),
        conditionals: parsed.conditionals.clone(),
        skipped: parsed.skipped.clone(),
        mains: parsed.mains.clone(),
        ..Output::default()
    }
}
