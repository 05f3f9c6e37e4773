//! The kinds of node that the tree has.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    /// A module or an interface.
    Module,
    Package,
    /// A program or a class.
    TestCode,
    Header,
    Ports,
    Port,
    Name,
    Label,
    Function,
    Task,
    /// `always`, `initial` or `final`.
    Process,
    /// A generate region, block, loop, `if` or `case`.
    Generate,
    ContinuousAssign,
    Parameter,
    Declaration,
    Typedef,
    DataType,
    Declarator,
    Dimension,
    Instantiation,
    /// Instances of a primitive such as `nand`.
    Gate,
    Instance,
    Arguments,
    Argument,

    Block,
    If,
    Else,
    Case,
    /// The labels and the statement of one case item.
    Arm,
    Loop,
    /// A statement behind a delay or an event control.
    Timed,
    Timing,
    Event,
    /// An expression used as a statement.
    Simple,
    Return,
    /// An empty statement or an assertion: neither changes the design's state.
    Inert,
    OtherStatement,

    Binary,
    Prefix,
    Postfix,
    Ternary,
    Inside,
    Paren,
    Literal,
    Identifier,
    Scoped,
    Member,
    Select,
    Call,
    Concat,
    Pattern,
    Cast,
    /// The right side of `q <= #1 d`.
    Delayed,
    Other,
}

impl Kind {
    pub fn is_statement(self) -> bool {
        use Kind::*;
        matches!(self, Block | If | Case | Loop | Timed | Simple | Return | Inert | OtherStatement)
    }
}
