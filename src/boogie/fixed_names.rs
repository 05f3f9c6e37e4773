//! Finds the names that cannot be renamed by changing each of their occurrences in the program.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::declaration::Declaration;
use super::lexer;
use super::outline::DeclarationKind;
use super::parser::RESERVED;

#[derive(Debug, Clone, Default)]
pub struct FixedNames {
    names: HashSet<Vec<u8>>,
    /// Civl derives names from others, and gives some a meaning of their own.
    is_all: bool,
}

impl FixedNames {
    pub fn of<'d>(file: &[u8], declarations: impl Iterator<Item = &'d Declaration>) -> Self {
        let mut fixed = Self::default();
        // Boogie 2 derives `head#Cons` and `is#Cons` from the names in a constructor.
        for word in lexer::words(file).into_iter().map(|word| &file[word.range()]) {
            let parts = memchr::memchr_iter(b'#', word).flat_map(|at| [&word[..at], &word[at + 1..]]);
            fixed.names.extend(parts.map(<[u8]>::to_vec));
        }
        for one in declarations {
            // Results are reported under the names of procedures, and another file may define what is `{:extern}`.
            if one.outline.kind != DeclarationKind::Other || one.attribute("extern").is_some() {
                fixed.names.extend(one.names().map(<[u8]>::to_vec));
            }
            if one.restrictions.is_frozen {
                fixed.add_words_of(&one.text.bytes);
            }
            fixed.is_all |= one.restrictions.is_concurrent;
        }
        fixed
    }

    pub fn add_words_of(&mut self, text: &[u8]) {
        self.names.extend(lexer::words(text).into_iter().map(|word| text[word.range()].to_vec()));
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        /// Some dialect gives these a meaning, although a variable may have them as its name.
        static BUILT_IN: LazyLock<Regex> = LazyLock::new(|| {
            crate::pattern::compile_bytes(
                "^(?:action|async|asserts|atomic|both|complete|datatype|extends|hide|hideable|is|left|measure|par|pop|\
                 preserves|pure|push|refines|reveal|revealed|right|uses|yield|string|regex|rmode|R[NT][A-Z]|round[A-Z].*|\
                 bv[0-9]+|float[0-9]+e[0-9]+|_)$",
            )
        });
        // A backslash makes a name of a keyword, which has to stay as it is elsewhere.
        self.is_all || self.names.contains(name) || RESERVED.contains(name) || BUILT_IN.is_match(name)
    }
}
