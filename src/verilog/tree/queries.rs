//! Answers questions about what a node means in Verilog, such as what it assigns.

use indexmap::IndexSet;

use super::{Kind, Node, Tree};
use crate::mutant::Span;

/// Returns the modules, packages and other items at the top level of all `trees`.
pub fn top_level(trees: &[Tree]) -> impl Iterator<Item = Node<'_>> {
    trees.iter().flat_map(|tree| tree.root().children())
}

/// Returns the names in `node`, but for those of system functions.
pub fn identifiers(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.descendants(Kind::Identifier).filter(|node| !node.spelling().starts_with('$'))
}

/// Returns the variables that the assignments in `node` write.
pub fn targets(node: Node<'_>) -> Vec<&str> {
    let assignments = node.subtree().filter(|node| node.is_assignment());
    let assigned = assignments.filter_map(|assignment| assignment.child(0)).flat_map(Node::variables);
    let declared = node.is(Kind::Declarator).then(|| node.name()).flatten();
    assigned.chain(declared).collect::<IndexSet<_>>().into_iter().collect()
}

impl<'t> Node<'t> {
    /// Returns the function or the task that the node is, or lies in.
    pub fn subroutine(self) -> Option<Self> {
        self.upwards().find(|above| matches!(above.kind(), Kind::Function | Kind::Task))
    }

    /// Whether this function or task may write to its arguments.
    pub fn writes_arguments(self) -> bool {
        self.words().any(|word| matches!(word, "output" | "inout" | "ref"))
    }

    /// Whether the node lies in a call such as `$dumpvars`, which names signals and does not check them.
    pub fn is_dumped(self) -> bool {
        self.upwards().any(|above| above.is(Kind::Call) && above.word(0).starts_with("$dump"))
    }

    /// Returns the operator of a binary, prefix or postfix expression, and an empty string for any other node.
    pub fn operator(self) -> &'t str {
        self.operator_position().map_or("", |position| self.word(position))
    }

    pub fn operator_span(self) -> Option<Span> {
        self.word_span(self.operator_position()?)
    }

    fn operator_position(self) -> Option<u32> {
        match self.kind() {
            Kind::Prefix => Some(0),
            Kind::Binary | Kind::Postfix => Some(self.child(0)?.word_count()),
            _ => None,
        }
    }

    pub fn without_parens(self) -> Self {
        match (self.kind(), self.child(0)) {
            (Kind::Paren, Some(inner)) => inner.without_parens(),
            _ => self,
        }
    }

    /// Returns the `d` of `q <= #1 d`, and any other node as it is.
    pub fn without_delay(self) -> Self {
        if self.is(Kind::Delayed) { self.children().last().unwrap_or(self) } else { self }
    }

    /// Returns a module's port list, unless it has no ports.
    pub fn ports(self) -> Option<Self> {
        self.find(Kind::Header)?.find(Kind::Ports).filter(|ports| ports.word_count() > 2)
    }

    /// Returns each name that stands before a `::` in this node.
    pub fn scope_names(self) -> impl Iterator<Item = &'t str> {
        (1..self.word_count()).filter(move |&at| self.word(at) == "::").map(move |at| self.word(at - 1))
    }

    /// Returns the name that a declaration, a design unit or an instance declares.
    pub fn name(self) -> Option<&'t str> {
        self.find(Kind::Name).map(Node::spelling)
    }

    /// Returns the variable that `a`, `a[i]` or `a.b` is a part of.
    pub fn variable(self) -> Option<&'t str> {
        match self.kind() {
            Kind::Identifier => Some(self.spelling()),
            Kind::Select | Kind::Member => self.child(0)?.variable(),
            _ => None,
        }
    }

    /// Returns the variables that this node writes as the left side of an assignment.
    pub fn variables(self) -> Vec<&'t str> {
        match self.kind() {
            Kind::Concat => self.children().flat_map(Node::variables).collect(),
            _ => self.variable().into_iter().collect(),
        }
    }

    /// Whether this name, or a part of it, is the left side of an assignment.
    pub fn is_written(self) -> bool {
        let mut wholes = std::iter::successors(Some(self), |node| {
            let parent = node.parent();
            let is_base = matches!(parent.kind(), Kind::Select | Kind::Member) && parent.child(0) == Some(*node);
            (is_base || parent.is(Kind::Concat)).then_some(parent)
        });
        wholes.any(|node| node.parent().is_assignment() && node.parent().child(0) == Some(node))
    }

    /// Whether this process waits for no edge.
    pub fn is_combinational(self) -> bool {
        self.word(0).starts_with("always")
            && !self.descendants(Kind::Event).any(|event| event.word(0).ends_with("edge"))
    }

    /// Whether evaluating this expression once more changes nothing.
    pub fn is_pure(self) -> bool {
        self.subtree().all(|part| match part.kind() {
            Kind::Call | Kind::Identifier if part.word(0).starts_with('$') => {
                matches!(part.word(0), "$signed" | "$unsigned" | "$countones" | "$clog2" | "$bits")
            }
            Kind::Call | Kind::Postfix | Kind::Delayed | Kind::Other => false,
            Kind::Prefix | Kind::Binary => {
                !matches!(part.operator(), "++" | "--" | "=" | "+=" | "-=" | "|=" | "&=" | "^=")
            }
            _ => true,
        })
    }

    /// Whether this is `a = b`, `a <= b` or `a += b` used as a statement or a continuous assignment.
    pub fn is_assignment(self) -> bool {
        let operator = self.operator();
        self.is(Kind::Binary)
            && matches!(self.parent().kind(), Kind::Simple | Kind::ContinuousAssign)
            && operator.ends_with('=')
            && !matches!(operator, "==" | "!=" | "===" | "!==" | ">=")
    }
}
