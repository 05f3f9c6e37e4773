//! One declaration of a program: its text, its outline, and what the rest of the program forbids for it.

use std::collections::{HashMap, HashSet};

use super::lexer::SyntaxError;
use super::outline::{Kind, Outline};
use super::parser;
use super::text::Text;
use crate::mutant::Span;

/// The attributes with which the 2018 dialect marks Civl's procedures.
const CONCURRENT: [&str; 6] = ["yields", "layer", "atomic", "left", "right", "both"];

#[derive(Debug)]
pub struct Declaration {
    pub text: Text,
    pub outline: Outline,
    pub rules: Rules,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Rules {
    /// It holds a part of an `#if`, so it is neither changed nor moved.
    pub is_frozen: bool,
    /// It shares a name with another, as `{:extern}` ones and the bodies of one procedure do. Boogie picks among
    /// such by their order, so none of them may pass another.
    pub is_ordered: bool,
    /// It belongs to Civl, where every new condition would need layers.
    pub is_concurrent: bool,
}

impl Declaration {
    /// Every declaration of `file`, with its place.
    pub fn all_in(file: &[u8]) -> Result<Vec<(Span, Self)>, SyntaxError> {
        let declaration = |found: parser::Found| {
            let rules = Rules { is_frozen: found.is_conditional, ..Rules::default() };
            (found.span, Self { text: Text::original(file, found.span), outline: found.outline, rules })
        };
        let mut all: Vec<_> = parser::parse(file)?.into_iter().map(declaration).collect();
        let (mut declared, mut bodies, mut concurrent) = (HashMap::new(), HashMap::new(), HashSet::new());
        let mut external = HashSet::new();
        for (_, one) in &all {
            for name in one.names() {
                *declared.entry(name).or_insert(0) += usize::from(one.outline.kind != Kind::Implementation);
                *bodies.entry(name).or_insert(0) += usize::from(one.outline.body.is_some());
                external.extend(one.attribute("extern").map(|_| name));
                if one.outline.is_concurrent || CONCURRENT.iter().any(|mark| one.attribute(mark).is_some()) {
                    concurrent.insert(name);
                }
            }
        }
        let rules = |(_, one): &(Span, Self)| Rules {
            is_ordered: one.names().any(|name| {
                declared[name] > 1 && external.contains(name) || bodies[name] > 1 && one.outline.body.is_some()
            }),
            is_concurrent: one.names().any(|name| concurrent.contains(name)),
            ..one.rules
        };
        let rules: Vec<_> = all.iter().map(rules).collect();
        all.iter_mut().zip(rules).for_each(|((_, one), rules)| one.rules = rules);
        Ok(all)
    }

    /// What a rewrite has made of this declaration.
    pub fn rewritten(&self, text: Text) -> Result<Self, SyntaxError> {
        match <[_; 1]>::try_from(parser::parse(&text.bytes)?) {
            Ok([found]) => Ok(Self { text, outline: found.outline, rules: self.rules }),
            Err(_) => Err(SyntaxError { offset: 0, message: "expected one declaration".to_owned() }),
        }
    }

    pub fn span(&self) -> Span {
        Span::new(0, self.text.bytes.len())
    }

    /// Without the backslash that lets a keyword be a name.
    fn name_at(&self, span: Span) -> &[u8] {
        self.text.at(span).strip_prefix(b"\\").unwrap_or(self.text.at(span))
    }

    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.outline.names.iter().map(|&span| self.name_at(span))
    }

    pub fn callees(&self) -> impl Iterator<Item = &[u8]> {
        self.outline.calls.iter().map(|&span| self.name_at(span))
    }

    /// The arguments of the attribute, if the declaration has it.
    pub fn attribute(&self, name: &str) -> Option<&[u8]> {
        let found = self.outline.attributes.iter().rfind(|attribute| self.text.at(attribute.name) == name.as_bytes());
        found.map(|attribute| self.text.at(attribute.arguments).trim_ascii())
    }
}
