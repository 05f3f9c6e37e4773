//! Cuts untrusted code into tokens, more finely than any tool does, so that nothing can hide inside one.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RawKind {
    Space,
    Newline,
    /// A backslash at the end of a line.
    Continuation,
    Comment,
    String,
    /// A name, a keyword or a number.
    Word,
    /// A system task or function, such as `$display`.
    System,
    /// A directive or the use of a macro.
    Directive,
    /// Any other character.
    Sign,
}

#[derive(Debug, Clone, Copy)]
pub struct RawToken<'t> {
    pub kind: RawKind,
    pub text: &'t str,
    pub start: usize,
    pub line: u32,
}

impl RawToken<'_> {
    pub fn is_blank(&self) -> bool {
        matches!(self.kind, RawKind::Space | RawKind::Newline | RawKind::Continuation | RawKind::Comment)
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// Puts every character in exactly one token. The quote of a string that is not closed is a `Sign`.
pub fn lex(text: &str) -> Vec<RawToken<'_>> {
    static TOKEN: LazyLock<Regex> = crate::pattern!(
        r#"[ \t\r\x0c]+|\\[ \t\r]*\n|//[^\n]*|(?s:/\*.*?(?:\*/|\z))|"(?:[^"\\\n]|\\[^\n])*"|\w+|\$\w(?:\w|\$)*|`\w+|(?s:.)"#
    );
    let mut line = 1;
    let tokens = TOKEN.find_iter(text).map(|found| {
        let kind = match found.as_str().as_bytes() {
            [b'\n'] => RawKind::Newline,
            [b' ' | b'\t' | b'\r' | 0x0c, ..] => RawKind::Space,
            [b'\\', _, ..] => RawKind::Continuation,
            [b'/', _, ..] => RawKind::Comment,
            [b'"', _, ..] => RawKind::String,
            [b'$', _, ..] => RawKind::System,
            [b'`', _, ..] => RawKind::Directive,
            [first, ..] if first.is_ascii_alphanumeric() || *first == b'_' => RawKind::Word,
            _ => RawKind::Sign,
        };
        let token = RawToken { kind, text: found.as_str(), start: found.start(), line };
        line += found.as_str().matches('\n').count() as u32;
        token
    });
    tokens.collect()
}
