//! Splits a program into tokens. Comments, `#line` and the text that `#if` leaves out yield no tokens.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::mutant::{Source, Span};
use crate::pattern::compile_bytes;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SyntaxError {
    pub offset: u32,
    pub message: String,
}

impl SyntaxError {
    /// Formats the error as `file:line:column: syntax error: cause`.
    pub fn describe(&self, source: &Source) -> String {
        let line = source.line_of(self.offset);
        let column = source.text(Span { end: self.offset, ..source.line_span(line) }).chars().count() + 1;
        format!("{}:{line}:{column}: syntax error: {}", source.path(), self.message)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenClass {
    Word,
    Literal,
    Symbol,
    End,
}

#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub class: TokenClass,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Tokens {
    /// The last token is a [`TokenClass::End`].
    pub list: Vec<Token>,
    /// The offset of each `#if`, `#elsif`, `#else` and `#endif`.
    pub conditionals: Vec<u32>,
    /// The offset of each `#line`.
    pub line_directives: Vec<u32>,
}

/// The first match wins, so a symbol comes before any symbol that is a prefix of it.
const LONG_SYMBOLS: &[&str] = &[
    "<==>", "==>", "<==", "==", "!=", "<=", ">=", "<:", "&&", "||", "++", "**", ":=", "::", "->", "|{", "}|", "⇔", "⇒",
    "⇐", "∧", "∨", "≠", "≤", "≥", "¬", "∀", "∃", "λ", "•",
];

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'\'' | b'~' | b'#' | b'$' | b'^' | b'_' | b'.' | b'?' | b'`')
}

fn line_length(rest: &[u8]) -> usize {
    memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
}

/// An `#if` whose `#endif` has not been reached.
struct IfDirective {
    start: usize,
    active: bool,
    /// No later branch can be active, because one has been already or because the whole `#if` is left out.
    is_decided: bool,
}

struct Lexer<'t> {
    text: &'t [u8],
    at: usize,
    open: Vec<IfDirective>,
    tokens: Tokens,
}

pub fn tokens(text: &[u8]) -> Result<Tokens, SyntaxError> {
    let mut lexer = Lexer { text, at: 0, open: Vec::new(), tokens: Tokens::default() };
    lexer.tokens.list.reserve(text.len() / 4);
    while lexer.at < text.len() {
        lexer.advance()?;
    }
    if let Some(open) = lexer.open.last() {
        return Err(SyntaxError { offset: open.start as u32, message: "this `#if` has no `#endif`".to_owned() });
    }
    lexer.tokens.list.push(Token { class: TokenClass::End, span: Span::new(text.len(), text.len()) });
    Ok(lexer.tokens)
}

/// Returns `text` without the effect of `#line` and `{:msg …}`, which hide the position of an error. No byte moves.
pub fn with_true_positions(mut text: Vec<u8>) -> Vec<u8> {
    let Ok(Tokens { list, line_directives, .. }) = tokens(&text) else { return text };
    line_directives.into_iter().for_each(|at| text[at as usize..][..2].copy_from_slice(b"//"));
    for three in list.windows(3) {
        if three.iter().map(|token| &text[token.span.range()]).eq([b"{".as_slice(), b":", b"msg"]) {
            text[three[2].span.start as usize] = b'_';
        }
    }
    text
}

/// Returns each word of `text` that is not the name of an attribute. A backslash in front of a name is not part of it.
pub fn words(text: &[u8]) -> Vec<Span> {
    let list = tokens(text).unwrap_or_default().list;
    let names_attribute =
        |at: usize| at >= 2 && [at - 2, at - 1].map(|at| &text[list[at].span.range()]) == [b"{", b":"];
    let words = (0..list.len()).filter(|&at| list[at].class == TokenClass::Word && !names_attribute(at));
    let without_backslash =
        |span: Span| Span { start: span.start + u32::from(text[span.start as usize] == b'\\'), ..span };
    words.map(|at| without_backslash(list[at].span)).collect()
}

impl Lexer<'_> {
    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { offset: self.at as u32, message: message.into() }
    }

    fn is_active(&self) -> bool {
        self.open.last().is_none_or(|open| open.active)
    }

    fn advance(&mut self) -> Result<(), SyntaxError> {
        let rest = &self.text[self.at..];
        let word = |from: usize| from + rest[from..].iter().take_while(|&&byte| is_in_word(byte)).count();
        let (class, length) = match rest {
            [b' ' | b'\t' | b'\r' | b'\n', ..] => (None, 1),
            [b'#', ..] if self.directive()? => (None, line_length(rest)),
            _ if !self.is_active() => (None, line_length(rest)),
            [b'/', b'/', ..] => (None, line_length(rest)),
            [b'/', b'*', ..] => (None, comment_length(rest).ok_or_else(|| self.error("this comment is never closed"))?),
            [b'"', ..] => (
                Some(TokenClass::Literal),
                string_length(rest).ok_or_else(|| self.error("this string is never closed"))?,
            ),
            [b'0'..=b'9', ..] => (Some(TokenClass::Literal), number_length(rest)),
            [b'\\', next, ..] if is_in_word(*next) => (Some(TokenClass::Word), word(1)),
            [first, ..] if is_in_word(*first) => (Some(TokenClass::Word), word(0)),
            [b'(' | b')' | b'[' | b']' | b'{' | b',' | b';' | b'/', ..] => (Some(TokenClass::Symbol), 1),
            _ => match LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(symbol.as_bytes())) {
                Some(symbol) => (Some(TokenClass::Symbol), symbol.len()),
                None if b"}<>=!+-*:|".contains(&rest[0]) => (Some(TokenClass::Symbol), 1),
                None => {
                    let letter = String::from_utf8_lossy(&rest[..rest.len().min(4)]).chars().next().unwrap_or('?');
                    return Err(self.error(format!("{letter:?} has no meaning in Boogie")));
                }
            },
        };
        self.tokens.list.extend(class.map(|class| Token { class, span: Span::new(self.at, self.at + length) }));
        self.at += length;
        Ok(())
    }

    /// Applies the directive that starts at this `#`. Returns false if the `#` starts no directive.
    fn directive(&mut self) -> Result<bool, SyntaxError> {
        let indent = self.text[..self.at].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        if !matches!(self.text[..self.at - indent].last(), None | Some(b'\n' | b'\r')) {
            return Ok(false);
        }
        let rest = &self.text[self.at..];
        let line = rest[..line_length(rest)].trim_ascii_end();
        let stray = self.error("this directive has no `#if`");
        if let Some(condition) = line.strip_prefix(b"#if") {
            let active = self.is_active() && condition_holds(condition);
            self.open.push(IfDirective { start: self.at, active, is_decided: active || !self.is_active() });
        } else if line.starts_with(b"#elsif") || line == b"#else" {
            let open = self.open.last_mut().ok_or(stray)?;
            open.active = !open.is_decided && line.strip_prefix(b"#elsif").is_none_or(condition_holds);
            open.is_decided |= open.active;
        } else if line == b"#endif" {
            self.open.pop().ok_or(stray)?;
        } else if indent > 0 || !self.is_active() {
            return Ok(false);
        } else if line.starts_with(b"#line ") {
            self.tokens.line_directives.push(self.at as u32);
            return Ok(true);
        } else {
            return Err(self.error("a `#` in the first column must start a directive"));
        }
        self.tokens.conditionals.push(self.at as u32);
        Ok(true)
    }
}

/// `FILE_0` is the only symbol that Boogie defines for its first file.
fn condition_holds(condition: &[u8]) -> bool {
    let prefix = condition.iter().take_while(|&&byte| byte == b'!' || byte.is_ascii_whitespace()).count();
    let negations = condition[..prefix].iter().filter(|&&byte| byte == b'!').count();
    (&condition[prefix..] == b"FILE_0") == negations.is_multiple_of(2)
}

/// Block comments can nest. Returns `None` if the comment is never closed.
fn comment_length(rest: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0, 0);
    loop {
        match rest.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" if depth == 1 => return Some(at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
}

/// Takes the longest string that the line allows, since `\"` may end a string as well as lie inside one.
fn string_length(rest: &[u8]) -> Option<usize> {
    let mut end = None;
    for at in (1..rest.len()).take_while(|&at| !matches!(rest[at], b'\n' | b'\r')).filter(|&at| rest[at] == b'"') {
        end = Some(at + 1);
        if rest[at - 1] != b'\\' {
            break;
        }
    }
    end
}

fn number_length(rest: &[u8]) -> usize {
    static FORMS: LazyLock<Regex> = LazyLock::new(|| {
        let float = r"0x[[:xdigit:]]+\.[[:xdigit:]]+e-?\d+f\d+e\d+|0(?:NaN|nan|[+-]oo)\d+e\d+";
        compile_bytes(&format!(r"(?-u)^(?:{float}|\d+bv\d+|\d+(?:\.\d+)?(?:e-?\d+(?:f\d+e\d+)?)?)"))
    });
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match rest.get(digits) {
        Some(b'x' | b'b' | b'e' | b'.' | b'N' | b'n' | b'+' | b'-') => FORMS.find(rest).map_or(digits, |all| all.end()),
        _ => digits,
    }
}
