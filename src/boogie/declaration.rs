//! One declaration of a program: its text, its outline, and what the rest of the program forbids for it.

use std::collections::{HashMap, HashSet};

use super::lexer::SyntaxError;
use super::outline::{DeclarationKind, Outline, Role, Variable};
use super::parser;
use super::text::Text;
use crate::mutant::Span;

/// The attributes with which the 2018 dialect marks Civl's procedures.
const CIVL_ATTRIBUTES: [&str; 6] = ["yields", "layer", "atomic", "left", "right", "both"];

#[derive(Debug)]
pub struct Declaration {
    pub text: Text,
    pub outline: Outline,
    pub restrictions: Restrictions,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Restrictions {
    /// The declaration contains a part of an `#if`, so it is neither changed nor moved.
    pub is_frozen: bool,
    /// The declaration shares a name with another, as `{:extern}` declarations and the bodies of one procedure do.
    /// Boogie picks among such declarations by their order, so none of them may pass another.
    pub is_ordered: bool,
    /// The declaration belongs to Civl, Boogie's concurrency verifier, where every new condition would need layers.
    pub is_concurrent: bool,
}

impl Declaration {
    /// Parses `file`, and returns each declaration with its span.
    pub fn all_in(file: &[u8]) -> Result<Vec<(Span, Self)>, SyntaxError> {
        let declaration = |found: parser::ParsedDeclaration| {
            let restrictions = Restrictions { is_frozen: found.is_conditional, ..Restrictions::default() };
            (found.span, Self { text: Text::original(file, found.span), outline: found.outline, restrictions })
        };
        let mut all: Vec<_> = parser::parse(file)?.into_iter().map(declaration).collect();
        let (mut declared, mut bodies, mut concurrent) = (HashMap::new(), HashMap::new(), HashSet::new());
        let mut external = HashSet::new();
        for (_, one) in &all {
            for name in one.names() {
                *declared.entry(name).or_insert(0) += usize::from(one.outline.kind != DeclarationKind::Implementation);
                *bodies.entry(name).or_insert(0) += usize::from(one.outline.body.is_some());
                external.extend(one.attribute("extern").map(|_| name));
                if one.outline.is_concurrent || CIVL_ATTRIBUTES.iter().any(|mark| one.attribute(mark).is_some()) {
                    concurrent.insert(name);
                }
            }
        }
        let restrictions = |(_, one): &(Span, Self)| Restrictions {
            is_ordered: one.names().any(|name| {
                declared[name] > 1 && external.contains(name) || bodies[name] > 1 && one.outline.body.is_some()
            }),
            is_concurrent: one.names().any(|name| concurrent.contains(name)),
            ..one.restrictions
        };
        let restrictions: Vec<_> = all.iter().map(restrictions).collect();
        all.iter_mut().zip(restrictions).for_each(|((_, one), restrictions)| one.restrictions = restrictions);
        Ok(all)
    }

    /// Parses the `text` that a rewrite has made of this declaration. The restrictions carry over.
    pub fn rewritten(&self, text: Text) -> Result<Self, SyntaxError> {
        match <[_; 1]>::try_from(parser::parse(&text.bytes)?) {
            Ok([found]) => Ok(Self { text, outline: found.outline, restrictions: self.restrictions }),
            Err(_) => Err(SyntaxError { offset: 0, message: "expected one declaration".to_owned() }),
        }
    }

    pub fn span(&self) -> Span {
        Span::new(0, self.text.bytes.len())
    }

    /// Returns the name without the backslash that lets a keyword be a name.
    pub fn name_at(&self, span: Span) -> &[u8] {
        self.text.at(span).strip_prefix(b"\\").unwrap_or(self.text.at(span))
    }

    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.outline.names.iter().map(|&span| self.name_at(span))
    }

    /// Returns the name of a procedure or an implementation.
    pub fn name(&self) -> &[u8] {
        self.names().next().unwrap_or_default()
    }

    pub fn variables(&self, role: Role) -> impl Iterator<Item = &Variable> {
        self.outline.variables.iter().filter(move |variable| variable.role == role)
    }

    pub fn callees(&self) -> impl Iterator<Item = &[u8]> {
        self.outline.calls.iter().map(|&span| self.name_at(span))
    }

    /// Returns the arguments of the attribute, if the declaration has that attribute.
    pub fn attribute(&self, name: &str) -> Option<&[u8]> {
        let found = self.outline.attributes.iter().rfind(|attribute| self.text.at(attribute.name) == name.as_bytes());
        found.map(|attribute| self.text.at(attribute.arguments).trim_ascii())
    }
}
