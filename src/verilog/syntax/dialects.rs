//! Rewords code that simulators accept and the parser library does not. No token moves, so offsets stay the file's.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use sv_lexer::{KeywordVersion, Kind as Lexeme};
use sv_preprocessor::{Output, PpToken};

/// The library takes the `?` of `8'd3?a:b` for a digit. It reads this in its place, which is a token of its own.
const QUESTION_MARK: &str = "\u{2}";
/// The library knows some keywords by their text alone. With this before it, a keyword is a name like any other.
const DISGUISE: char = '\u{1}';

/// Returns the text that the library reads for a file. It counts offsets in UTF-8 and refuses a byte-order mark, so
/// every byte outside ASCII becomes a space.
pub fn readable(bytes: &[u8]) -> String {
    static DECIMAL: LazyLock<Regex> = crate::pattern!(r"('[sS]?[dD]\s*[0-9][0-9_]*)\?");
    static ESCAPED_MACRO: LazyLock<Regex> = crate::pattern!(r"(?m)(^|[\s(])(`|`define[ \t]+)\\(\S+)( \(|)");
    let text: String = bytes.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { ' ' }).collect();
    let text = DECIMAL.replace_all(&text, format!("${{1}}{QUESTION_MARK}"));
    let plain_name = |found: &Captures<'_>| {
        let name = found[3].replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        match (&found[2], &found[3]) {
            // This is an escaped quote within a macro's text.
            ("`", rest) if rest.starts_with("`\"") => found[0].to_owned(),
            ("`", _) => format!("{}`{name} {}", &found[1], &found[4]),
            (define, _) if found[4].ends_with('(') => format!("{}{define}  {name}(", &found[1]),
            (define, _) => format!("{}{define} {name}", &found[1]),
        }
    };
    with_directives_joined(ESCAPED_MACRO.replace_all(&text, plain_name).into_owned())
}

/// The library wants the arguments of a directive on its own line, so the line ends between them become spaces.
fn with_directives_joined(text: String) -> String {
    static UNFINISHED: LazyLock<Regex> = crate::pattern!(concat!(
        r"`(?:timescale|default_nettype|unconnected_drive|begin_keywords)[\s\w/]*?(?:/\*|//)",
        r"|`timescale[ \t\w]*/?[ \t]*\r?\n|`define[ \t]+\w+\([^)\n\\]*\n"
    ));
    if !UNFINISHED.is_match(&text) {
        return text;
    }
    let (lexemes, mut joined) = (sv_lexer::lex(&text), text.clone());
    for (at, directive) in lexemes.iter().enumerate().filter(|(_, lexeme)| lexeme.kind == Lexeme::Directive) {
        let mut words = lexemes[at + 1..].iter().filter(|lexeme| !lexeme.kind.is_trivia()).take(256);
        let last = match directive.text(&text) {
            "`default_nettype" | "`unconnected_drive" | "`begin_keywords" => words.next(),
            "`timescale" => words.take(5).filter(|word| word.text(&text).ends_with('s')).nth(1),
            "`define" if words.next().is_some_and(|name| text[(name.start + name.len) as usize..].starts_with('(')) => {
                words.find(|word| word.text(&text) == ")")
            }
            _ => None,
        };
        let between = lexemes[at..].iter().take_while(|lexeme| last.is_some_and(|last| lexeme.start < last.start));
        for blank in between.filter(|lexeme| lexeme.kind.is_trivia()) {
            let range = blank.start as usize..(blank.start + blank.len) as usize;
            joined.replace_range(range.clone(), &" ".repeat(range.len()));
        }
    }
    joined
}

/// The tokens for the parser, and how to read them back.
#[derive(Default)]
pub struct Reworded {
    /// The parser has seen a stand-in for the tokens at these positions.
    pub stand_ins: HashMap<usize, Arc<str>>,
    /// These names are keywords in SystemVerilog.
    pub keyword_names: Vec<String>,
}

impl Reworded {
    /// Rewords `output`. With `is_2005`, no word is a keyword unless it is one in Verilog-2005.
    pub fn of(output: &mut Output, is_2005: bool) -> Self {
        let (mut reworded, written) = (Self::default(), std::mem::take(&mut output.tokens));
        let text = |at: usize| written.get(at).map_or("", |token| &*token.text);
        let mut in_attribute = false;
        for (at, token) in written.iter().enumerate() {
            let (previous, word, next) = (at.checked_sub(1).map(|at| &written[at]), &*token.text, text(at + 1));
            let before = previous.map_or("", |token| &*token.text);
            let declares = |at: usize| text(at) == "[" || text(at) == "signed" || written.get(at).is_some_and(is_name);
            // An attribute may stand between a label and its block.
            in_attribute |= (before, word, next) == (":", "(", "*");
            let is_dropped = in_attribute
                // Icarus quotes a name that follows two backticks.
                || token.kind == Lexeme::MacroPaste
                // Icarus lets a type follow `reg`.
                || !is_2005 && word == "reg" && matches!(next, "real" | "logic")
                || (before, word) == ("reg", "bool") && declares(at + 1);
            in_attribute &= (before, word) != ("*", ")");
            if is_dropped {
                continue;
            }
            let is_keyword_name = match token.kind {
                Lexeme::Keyword => is_2005 && !sv_lexer::is_keyword_in(KeywordVersion::V1364_2005, word),
                // A `begin_keywords` directive has made it a name.
                kind => kind == Lexeme::Identifier && sv_lexer::is_keyword(word),
            };
            let follows_operand = previous.is_some_and(|token| {
                is_name(token) || matches!(token.kind, Lexeme::IntegerLiteral | Lexeme::VectorDigits)
            }) || matches!(before, ")" | "]" | "}");
            let mut token = token.clone();
            let stand_in = match word {
                _ if is_keyword_name => Some((Lexeme::Identifier, format!("{DISGUISE}{word}"))),
                "var" if next == "[" || text(at + 2) == ";" => Some((Lexeme::Keyword, "reg".to_owned())),
                // Icarus has these as binary operators too.
                "~&" | "~|" if follows_operand => Some((Lexeme::Punct, word[1..].to_owned())),
                "reg" if next == "bool" && declares(at + 2) => {
                    token.text = "bit".into();
                    None
                }
                _ => None,
            };
            reworded.keyword_names.extend(is_keyword_name.then(|| word.to_owned()));
            if let Some((kind, text)) = stand_in {
                reworded.stand_ins.insert(output.tokens.len(), std::mem::replace(&mut token.text, text.into()));
                token.kind = kind;
            }
            output.tokens.push(token);
        }
        reworded.keyword_names.sort_unstable();
        reworded.keyword_names.dedup();
        reworded
    }
}

fn is_name(token: &PpToken) -> bool {
    matches!(token.kind, Lexeme::Identifier | Lexeme::EscapedIdentifier)
}

/// Puts back the question marks that [`readable`] has hidden.
pub fn restore_question_marks(output: &mut Output) {
    for token in output.tokens.iter_mut().filter(|token| token.text.contains(QUESTION_MARK)) {
        token.text = token.text.replace(QUESTION_MARK, "?").into();
        token.kind = if &*token.text == "?" { Lexeme::Punct } else { token.kind };
    }
}

/// Returns the first error that no simulator would forgive. They all take `foreach (a[i]) ;`.
pub fn first_error(parsed: &sv_syntax::Tree) -> Option<&sv_syntax::SyntaxError> {
    let is_empty_statement = |error: &sv_syntax::SyntaxError| {
        error.message == "expected statement"
            && parsed.tokens.get(error.token as usize).is_some_and(|token| &*token.text == ";")
    };
    parsed.errors.iter().find(|error| !is_empty_statement(error))
}
