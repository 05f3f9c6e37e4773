//! Finds text that would cost the parser, or the operators, time and memory out of all proportion.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::verilog::tree::{Kind, Node, Tree};

const MAX_NESTING: usize = 50_000;
/// The standard asks for 15 levels. A file that includes itself twice costs double for each level.
pub const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_MACRO_BYTES: u64 = 16 << 20;
/// Each mutant of an expression repeats much of the expression, so their total size grows with its square.
pub const MAX_EXPRESSION_TOKENS: u32 = 10_000;

/// Returns the offset at which a file's `text` goes beyond a limit, and a message.
pub fn exceeded(text: &str, lexemes: &[sv_lexer::Token]) -> Option<(u32, String)> {
    too_deep(lexemes.iter().map(|lexeme| (lexeme.start, lexeme.text(text)))).or_else(|| too_large_macro(text))
}

/// Returns the offset at which brackets and blocks are nested too deeply, and a message. Each word has its offset.
fn too_deep<'w>(mut words: impl Iterator<Item = (u32, &'w str)>) -> Option<(u32, String)> {
    let mut depth = 0usize;
    let (offset, _) = words.find(|(_, word)| {
        match *word {
            "(" | "[" | "{" | "begin" => depth += 1,
            ")" | "]" | "}" | "end" => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    })?;
    Some((offset, format!("this is nested more than {MAX_NESTING} levels deep")))
}

/// Returns the offset of a macro whose full expansion is too large, and a message.
fn too_large_macro(text: &str) -> Option<(u32, String)> {
    static DEFINITION: LazyLock<Regex> = crate::pattern!(r"`define\s+(\w+)((?:\\\r?\n|[^\n])*)");
    let definitions: Vec<_> =
        DEFINITION.captures_iter(text).filter_map(|found| Some((found.get(1)?, found.get(2)?.as_str()))).collect();
    let mut sizes = HashMap::<_, u64>::new();
    // A macro may use macros that are defined before it or after it, so sizes are added up in both directions.
    [true, false].into_iter().find_map(|forwards| {
        sizes.clear();
        (0..definitions.len()).find_map(|at| {
            let (name, body) = definitions[if forwards { at } else { definitions.len() - 1 - at }];
            let is_apart = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
            let used = body.split('`').skip(1).filter_map(|rest| rest.split(is_apart).next());
            let size = body.len() as u64 + used.filter_map(|used| sizes.get(used)).sum::<u64>();
            sizes.insert(name.as_str(), size);
            let message = || format!("the macro `{}` expands to more than {} MB", name.as_str(), MAX_MACRO_BYTES >> 20);
            (size > MAX_MACRO_BYTES).then(|| (name.start() as u32, message()))
        })
    })
}

/// Returns the outermost expressions that are too long to mutate.
pub fn too_long(tree: &Tree) -> Vec<Node<'_>> {
    let (mut open, mut found) = (vec![tree.root()], Vec::new());
    while let Some(node) = open.pop() {
        let long = node.children().filter(|child| child.word_count() > MAX_EXPRESSION_TOKENS);
        long.for_each(|child| {
            if matches!(child.kind(), Kind::Binary | Kind::Ternary) { found.push(child) } else { open.push(child) }
        });
    }
    found
}
