//! What the parser notes about one declaration: the places that a rewrite or a fault may touch.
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
    /// The digest covers only the tokens, so layout and comments do not count.
    pub digest: Digest,
    /// The names that the declaration declares or implements.
    pub names: Vec<Span>,
    pub attributes: Vec<Attribute>,
    /// The declaration starts with one of Civl's keywords, such as `yield`.
    pub is_concurrent: bool,
    pub quantifies_over_types: bool,
    /// The declaration is a procedure or an implementation with type parameters.
    pub has_type_parameters: bool,
    /// The names of the procedures that the declaration calls.
    pub calls: Vec<Span>,
    /// The signature reaches from the attributes to the last formal.
    pub signature: Span,
    pub has_attributes_on_formals: bool,
    /// The `where` clauses of the formals. Each span starts at the end of the formal's type.
    pub wheres: Vec<Span>,
    /// The sorted digests of a procedure's formals and type parameters, or of every word in an axiom.
    pub words: Vec<Digest>,
    pub clauses: Vec<Clause>,
    /// The last clause of any kind. If there is none, this is an empty span where one would go.
    pub last_clause: Span,
    /// The span includes the braces.
    pub body: Option<Span>,
    pub locals: Vec<Local>,
    pub branches: Vec<IfStatement>,
    pub loops: Vec<Loop>,
    /// The statements and closing braces that another statement may go in front of.
    pub statements: Vec<Span>,
    /// Each span includes the braces.
    pub triggers: Vec<Span>,
    /// The expression of an axiom.
    pub proposition: Option<Span>,
    /// Every global, formal, local and bound variable that the declaration introduces.
    pub variables: Vec<Variable>,
    /// The formals that are given, with their parentheses.
    pub inputs: Span,
    /// The offset at which the body's statements start, after its locals.
    pub code_start: u32,
    /// The loop invariants and the simple statements, which are what Boogie's errors point at besides the clauses.
    pub checked: Vec<Span>,
    /// The parts of the body that compute something. None lies in an assertion, an assumption or an invariant.
    pub code: Vec<CodePart>,
    /// The names of the variables that the body assigns to.
    pub assigned: Vec<Span>,
    /// The first construct of the body that makes it more than a function from one state to the next.
    pub open_ended: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Global,
    Input,
    Output,
    Local,
    Bound,
}

#[derive(Debug, Clone, Copy)]
pub struct Variable {
    pub role: Role,
    pub name: Span,
    pub data_type: Span,
}

#[derive(Debug, Clone, Copy)]
pub enum CodePart {
    /// A binary operator. If it is one of a row of `&&` or of `||`, it comes with the span of its two operands.
    Operator(Span, Option<Span>),
    Negation(Span),
    Literal(Span),
    /// The condition of an `if` statement or expression.
    Choice(Span),
    LoopGuard(Span),
    /// An assignment, a call, a `break` or a `return`.
    Statement(Span),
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
    /// The digest of the attributes' tokens.
    pub attributes: Digest,
    /// An attribute makes the clause an assumption among checks, so no other clause may pass it.
    pub is_barrier: bool,
    /// The offset at which the keyword and the attributes end.
    pub head_end: u32,
    pub condition: Span,
}

/// One `var …;` in a body or in a code expression.
#[derive(Debug)]
pub struct Local {
    pub span: Span,
    /// The offset at which the enclosing body or code expression starts.
    pub scope: u32,
    /// The keyword `var` and the attributes.
    pub head: Span,
    pub commas: Vec<Comma>,
}

/// A comma between two variables.
#[derive(Debug, Clone, Copy)]
pub struct Comma {
    pub at: u32,
    /// The `: type where …` that the variables on both sides of the comma share, if they share one.
    pub shared: Option<Span>,
}

#[derive(Debug, Clone, Copy)]
pub struct IfStatement {
    pub span: Span,
    /// The guard is `None` for the nondeterministic `*`.
    pub guard: Option<Span>,
    /// The `e` of a guard that is `!(e)`.
    pub negated: Option<Span>,
    pub then: Span,
    /// The `else` part, which is a block or another `if`.
    pub otherwise: Option<Span>,
}

#[derive(Debug, Clone, Copy)]
pub struct Loop {
    pub span: Span,
    /// The last invariant. If there is none, this is an empty span after the guard.
    pub last_invariant: Span,
}
