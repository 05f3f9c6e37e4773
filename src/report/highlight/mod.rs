//! Syntax highlighting, a block of lines at a time, so that any place in a long file is coloured at once.

mod boogie;

use std::ops::Range;
use std::sync::LazyLock;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::mutant::Source;

pub const BLOCK_LINES: usize = 128;
/// A longer line is left plain. It is probably generated code, and would stall the grammar.
const MAX_LINE_BYTES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SyntaxClass {
    Keyword,
    Type,
    Number,
    String,
    Comment,
    Function,
}

/// The coloured byte ranges of one line, in order.
pub type Colours = Vec<(Range<usize>, SyntaxClass)>;

pub fn class_at(colours: &Colours, offset: usize) -> Option<SyntaxClass> {
    let (range, class) = colours.get(colours.partition_point(|(range, _)| range.end <= offset))?;
    (range.start <= offset).then_some(*class)
}

fn class_of(stack: &ScopeStack) -> Option<SyntaxClass> {
    static SCOPES: LazyLock<Vec<(Scope, Option<SyntaxClass>)>> = LazyLock::new(|| {
        let names = [
            ("comment", Some(SyntaxClass::Comment)),
            ("string", Some(SyntaxClass::String)),
            ("keyword.operator", None),
            ("keyword", Some(SyntaxClass::Keyword)),
            ("constant.numeric", Some(SyntaxClass::Number)),
            ("constant.language", Some(SyntaxClass::Number)),
            ("storage", Some(SyntaxClass::Type)),
            ("support.type", Some(SyntaxClass::Type)),
            ("support.function", Some(SyntaxClass::Function)),
            ("entity.name", Some(SyntaxClass::Function)),
            ("constant.other.preprocessor", Some(SyntaxClass::Function)),
        ];
        names.into_iter().filter_map(|(name, class)| Some((Scope::new(name).ok()?, class))).collect()
    });
    stack.as_slice().iter().rev().find_map(|&scope| SCOPES.iter().find(|(known, _)| known.is_prefix_of(scope)))?.1
}

/// Returns the colours of each line in the `block`th block of `source`.
pub fn block(source: &Source, block: usize) -> Vec<Colours> {
    static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
    let first = (block * BLOCK_LINES) as u32 + 1;
    let lines = (first..=source.line_count()).take(BLOCK_LINES).map(|line| source.text(source.line_span(line)));
    let starts_in_comment = is_in_comment(&source.bytes()[..source.line_span(first).start as usize]);
    if crate::boogie::is_source(source.path()) {
        let mut open_comments = usize::from(starts_in_comment);
        return lines.map(|line| boogie::colours(&line, &mut open_comments)).collect();
    }
    let own_extension = source.path().rsplit('.').next().unwrap_or_default();
    // The SystemVerilog grammar is the better one for Verilog too.
    let extension = if crate::verilog::is_source(source.path()) { "sv" } else { own_extension };
    let Some(syntax) = SYNTAXES.find_syntax_by_extension(extension) else { return Vec::new() };
    let (mut parser, mut stack) = (ParseState::new(syntax), ScopeStack::new());
    let mut colour = |text: &str| {
        let mut colours = Colours::new();
        let changes = if text.len() <= MAX_LINE_BYTES { parser.parse_line(text, &SYNTAXES).ok() } else { None };
        let mut from = 0;
        for (offset, change) in changes.unwrap_or_default() {
            colours.extend(class_of(&stack).filter(|_| from < offset).map(|class| (from..offset, class)));
            from = offset;
            let _ = stack.apply(&change);
        }
        colours.extend(class_of(&stack).filter(|_| from < text.len()).map(|class| (from..text.len(), class)));
        colours
    };
    if starts_in_comment {
        colour("/*\n");
    }
    lines.map(|line| colour(&line)).collect()
}

/// Whether `before` ends inside a block comment. That is the only state that a block takes from the lines above it.
fn is_in_comment(before: &[u8]) -> bool {
    let after_last_close = &before[memchr::memmem::rfind(before, b"*/").map_or(0, |at| at + 2)..];
    memchr::memmem::find_iter(after_last_close, b"/*").any(|at| {
        let line = &after_last_close[memchr::memrchr(b'\n', &after_last_close[..at]).unwrap_or(0)..=at];
        memchr::memmem::find(line, b"//").is_none() && !line.contains(&b'"')
    })
}
