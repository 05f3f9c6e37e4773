//! Checks a program's syntax, and outlines each declaration.
//!
//! The parser accepts both the 2018 dialect and the current one. A word that only one of them reserves is a keyword
//! only where a name could not stand.

mod declarations;
mod expressions;
mod statements;

use std::collections::HashSet;
use std::sync::LazyLock;

use super::lexer::{self, SyntaxError, Token, TokenClass};
use super::outline::{Attribute, CodePart, Outline};
use crate::mutant::{Digest, Span};

/// The stack grows as needed, so this limit on nesting bounds its memory.
const MAX_DEPTH: usize = 50_000;

type Parsed<T = ()> = Result<T, SyntaxError>;

pub struct ParsedDeclaration {
    pub span: Span,
    pub outline: Outline,
    /// The declaration contains an `#if`, or a part of one.
    pub is_conditional: bool,
}

pub fn parse(text: &[u8]) -> Parsed<Vec<ParsedDeclaration>> {
    let tokens = lexer::tokens(text)?;
    let mut parser = Parser { text, tokens: &tokens.list, ..Parser::default() };
    let mut found = Vec::new();
    while parser.token(0).class != TokenClass::End {
        let first = parser.next;
        parser.base = parser.token(0).span.start;
        parser.declaration()?;
        let span = Span { start: parser.base, end: parser.base + parser.end() };
        let outline = Outline { digest: parser.digest_since(first), ..std::mem::take(&mut parser.outline) };
        let before = |offset| tokens.conditionals.partition_point(|&at| at < offset);
        found.push(ParsedDeclaration { span, outline, is_conditional: before(span.start) != before(span.end) });
    }
    Ok(found)
}

/// The words that both dialects reserve.
pub(super) static RESERVED: LazyLock<HashSet<&[u8]>> = LazyLock::new(|| {
    let words = "assert assume axiom bool break call const div else ensures exists false forall free function goto \
                 havoc if implementation int invariant lambda mod modifies old procedure real requires return returns \
                 then true type unique var where while";
    words.split(' ').map(str::as_bytes).collect()
});

#[derive(Default)]
struct Parser<'t> {
    text: &'t [u8],
    tokens: &'t [Token],
    next: usize,
    /// The offset in the file at which the current declaration starts.
    base: u32,
    depth: usize,
    /// The parser is in a part of a body that computes something, and not in one that only states what holds.
    is_in_code: bool,
    outline: Outline,
}

impl<'t> Parser<'t> {
    fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn peek(&self, ahead: usize) -> &'t [u8] {
        &self.text[self.token(ahead).span.range()]
    }

    fn is_at(&self, text: &str) -> bool {
        self.peek(0) == text.as_bytes()
    }

    fn is_name(&self, ahead: usize) -> bool {
        self.token(ahead).class == TokenClass::Word && !RESERVED.contains(self.peek(ahead))
    }

    /// Returns the offset at which the next token starts, within the declaration.
    fn start(&self) -> u32 {
        self.token(0).span.start - self.base
    }

    /// Returns the offset at which the previous token ends, within the declaration.
    fn end(&self) -> u32 {
        self.tokens[self.next - 1].span.end - self.base
    }

    fn since(&self, start: u32) -> Span {
        Span { start, end: self.end().max(start) }
    }

    fn spelling(&self, span: Span) -> &'t [u8] {
        &self.text[self.base as usize..][span.range()]
    }

    fn digest_since(&self, first: usize) -> Digest {
        let tokens = self.tokens[first..self.next].iter();
        tokens.fold(Digest::default(), |digest, token| digest.and(&self.text[token.span.range()]))
    }

    fn skip(&mut self) -> Span {
        let start = self.start();
        self.next += 1;
        self.since(start)
    }

    fn accept(&mut self, text: &str) -> bool {
        let is_there = self.is_at(text);
        self.next += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, text: &str) -> Parsed {
        if self.accept(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = String::from_utf8_lossy(self.peek(0)).escape_debug().to_string();
        match self.token(0).class {
            TokenClass::End => self.refuse(format!("expected {what}, but the file ends")),
            _ => self.refuse(format!("expected {what}, not `{found:.40}`")),
        }
    }

    fn refuse<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError { offset: self.token(0).span.start, message: message.into() })
    }

    fn name(&mut self) -> Parsed<Span> {
        if self.is_name(0) { Ok(self.skip()) } else { self.expected("a name") }
    }

    /// Parses one `item` or more, separated by commas.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Parses any number of `item`s, separated by commas, and then `close`.
    fn list_until<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed {
        if !self.is_at(close) {
            self.list(item)?;
        }
        self.expect(close)
    }

    /// Every recursive rule goes through this function, which limits the depth and grows the stack.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return self.refuse(format!("this is nested more than {MAX_DEPTH} levels deep"));
        }
        self.depth += 1;
        let result = stacker::maybe_grow(64 << 10, 1 << 20, || rule(self));
        self.depth -= 1;
        result
    }

    /// Parses by `rule` something that is never run, such as an assertion or a trigger.
    fn outside_code<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let was_in_code = std::mem::take(&mut self.is_in_code);
        let result = rule(self);
        self.is_in_code = was_in_code;
        result
    }

    fn note_code(&mut self, part: CodePart) {
        self.outline.code.extend(self.is_in_code.then_some(part));
    }

    fn note_open_ended(&mut self, construct: &'static str) {
        self.outline.open_ended = self.outline.open_ended.or(self.is_in_code.then_some(construct));
    }

    fn is_at_attribute(&self) -> bool {
        self.is_at("{") && self.peek(1) == b":"
    }

    fn attributes(&mut self) -> Parsed<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while self.is_at_attribute() {
            self.next += 2;
            let name = if self.token(0).class == TokenClass::Word { self.skip() } else { self.name()? };
            let start = self.start();
            self.outside_code(|parser| parser.list_until("}", Self::expression))?;
            attributes.push(Attribute { name, arguments: Span { start, end: self.end() - 1 } });
        }
        Ok(attributes)
    }
}
