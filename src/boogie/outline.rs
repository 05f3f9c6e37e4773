//! What the parser notes about one declaration: the places that a rewrite may touch.
//!
//! Offsets count from the declaration's first token. The text itself stays as it is, so no byte is lost.

use crate::mutant::{Digest, Span};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DeclarationKind {
    Axiom,
    Procedure,
    Implementation,
    /// One of Civl's atomic actions.
    Action,
    #[default]
    Other,
}

#[derive(Debug, Default)]
pub struct Outline {
    pub kind: DeclarationKind,
    /// Of the tokens, so that layout and comments do not count.
    pub digest: Digest,
    /// What it declares or implements.
    pub names: Vec<Span>,
    pub attributes: Vec<Attribute>,
    /// It starts with a word of Civl's, such as `yield`.
    pub is_concurrent: bool,
    /// Some quantifier in it ranges over types.
    pub quantifies_over_types: bool,
    /// It is a procedure with type parameters.
    pub is_polymorphic: bool,
    /// The names of the procedures that it calls.
    pub calls: Vec<Span>,
    /// From the attributes to the last formal.
    pub signature: Span,
    pub has_attributes_on_formals: bool,
    /// The `where` clauses of the formals, each from the end of its type.
    pub wheres: Vec<Span>,
    /// For a procedure, the names of its formals and type parameters. For an axiom, every word in it. Sorted.
    pub words: Vec<Digest>,
    pub clauses: Vec<Clause>,
    /// The last clause of any kind, or else nothing at the place where one would go.
    pub last_clause: Span,
    /// With its braces.
    pub body: Option<Span>,
    pub locals: Vec<Local>,
    pub branches: Vec<IfStatement>,
    pub loops: Vec<Loop>,
    /// The statements and closing braces that another statement may go in front of.
    pub statements: Vec<Span>,
    /// With their braces.
    pub triggers: Vec<Span>,
    /// What a plain axiom says.
    pub proposition: Option<Span>,
}

#[derive(Debug, Clone, Copy)]
pub struct Attribute {
    pub name: Span,
    pub arguments: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Contract {
    Requires,
    Ensures,
}

#[derive(Debug, Clone, Copy)]
pub struct Clause {
    pub contract: Contract,
    pub span: Span,
    pub is_free: bool,
    /// Of the tokens of its attributes.
    pub attributes: Digest,
    /// An attribute makes it an assumption among checks, so its place among them matters.
    pub is_barrier: bool,
    /// Where the keyword and the attributes end.
    pub head_end: u32,
    pub condition: Span,
}

/// One `var …;` in a body or in a code expression.
#[derive(Debug)]
pub struct Local {
    pub span: Span,
    /// Where the body or the code expression starts.
    pub scope: u32,
    /// `var` and the attributes.
    pub head: Span,
    pub commas: Vec<Comma>,
}

/// A comma between two variables.
#[derive(Debug, Clone, Copy)]
pub struct Comma {
    pub at: u32,
    /// The `: type where …` that the variable before it shares with the one after it.
    pub shared: Option<Span>,
}

/// An `if` statement.
#[derive(Debug, Clone, Copy)]
pub struct IfStatement {
    pub span: Span,
    /// `None` for `*`.
    pub guard: Option<Span>,
    /// The `e` of a guard that is `!(e)`.
    pub negated: Option<Span>,
    pub then: Span,
    /// A block, or another `if`.
    pub otherwise: Option<Span>,
}

#[derive(Debug, Clone, Copy)]
pub struct Loop {
    pub span: Span,
    /// The last invariant, or else nothing at the end of the guard.
    pub last_invariant: Span,
}
