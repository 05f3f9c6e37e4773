//! Finds the code that a mutant's guard has to repeat, or finds that no guard would be exact.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::SiteKind;
use super::render::in_context;
use crate::mutant::{Edit, Mutant, Origin, Span};
use crate::tools::Simulator;
use crate::verilog::symbols::{Scope, Shape};
use crate::verilog::tree::{Kind, Node};

pub struct Placement {
    pub span: Span,
    pub probed: Option<Span>,
    pub kind: SiteKind,
    pub code: String,
    pub differs: Option<String>,
    pub is_sensitive: bool,
}

pub struct GuardPlacer<'f, 't> {
    pub(super) module: Node<'t>,
    scope: Scope<'t>,
    simulator: Simulator,
    /// Functions that may run before the simulation does.
    pub(super) constant_functions: HashSet<&'t str>,
    /// The names whose edges something in the design waits for.
    clocks: &'f HashSet<&'t str>,
}

fn holds(node: Node<'_>, span: Span) -> bool {
    node.extent().is_some_and(|own| own.start <= span.start && span.end <= own.end)
}

/// Whether evaluating `node` once more changes nothing.
fn is_pure(node: Node<'_>) -> bool {
    node.subtree().all(|part| match part.kind() {
        Kind::Call | Kind::Identifier if part.word(0).starts_with('$') => {
            matches!(part.word(0), "$signed" | "$unsigned" | "$countones" | "$clog2" | "$bits")
        }
        Kind::Call | Kind::Postfix | Kind::Delayed | Kind::Other => false,
        Kind::Prefix | Kind::Binary => !matches!(part.operator(), "++" | "--" | "=" | "+=" | "-=" | "|=" | "&=" | "^="),
        _ => true,
    })
}

/// Whether `node` has a literal with one of these digits.
fn has_digit(node: Node<'_>, digits: &[char]) -> bool {
    node.subtree().any(|part| part.is(Kind::Literal) && part.last_word().to_ascii_lowercase().contains(digits))
}

/// `code` on one line, unless a comment or a directive in it means something to a tool.
fn on_one_line(code: &str) -> Option<String> {
    static PIECE: LazyLock<Regex> = crate::pattern!(r#"("(?:[^"\\\n]|\\.)*"|\\\S+)|//[^\n]*|(?s:/\*.*?\*/)|\s+"#);
    static MEANINGFUL: LazyLock<Regex> =
        crate::pattern!(r"(?i)(?://|/\*)\s*(?:verilator|synopsys|synthesis|pragma|cadence)|`__|\\\r?\n");
    let kept = |piece: &Captures<'_>| piece.get(1).map_or(" ", |kept| kept.as_str()).to_owned();
    Some(PIECE.replace_all(code, kept).into_owned()).filter(|flat| flat.is_ascii() && !MEANINGFUL.is_match(code))
}

impl<'f, 't> GuardPlacer<'f, 't> {
    pub fn new(module: Node<'t>, scope: Scope<'t>, simulator: Simulator, clocks: &'f HashSet<&'t str>) -> Self {
        let runs_at_elaboration = |call: &Node<'t>| {
            let mut around = call.parent().upwards();
            !around
                .any(|node| matches!(node.kind(), Kind::Process | Kind::ContinuousAssign | Kind::Function | Kind::Task))
        };
        let calls = |node: Node<'t>| node.subtree().filter(|node| node.is(Kind::Call));
        let mut constant_functions: HashSet<_> =
            calls(module).filter(runs_at_elaboration).map(|call| call.word(0)).collect();
        loop {
            let callers = module.subtree().filter(|node| {
                node.is(Kind::Function) && node.name().is_some_and(|name| constant_functions.contains(name))
            });
            let called: Vec<_> = callers
                .flat_map(calls)
                .map(|call| call.word(0))
                .filter(|name| !constant_functions.contains(name))
                .collect();
            if called.is_empty() {
                return Self { module, scope, simulator, constant_functions, clocks };
            }
            constant_functions.extend(called);
        }
    }

    pub fn place(&self, mutant: &Mutant) -> Option<Placement> {
        let (Origin::Operator, [edit]) = (mutant.origin, mutant.patch.edits()) else { return None };
        if mutant.is_race() {
            return None;
        }
        let path: Vec<_> =
            std::iter::successors(Some(self.module), |node| node.children().find(|&child| holds(child, edit.span)))
                .collect();
        if mutant.kind == "connection" {
            return self.connection(*path.iter().find(|node| node.is(Kind::Argument))?, edit);
        }
        let owner = *path.iter().find(|node| {
            matches!(
                node.kind(),
                Kind::Process | Kind::Function | Kind::Task | Kind::ContinuousAssign | Kind::Declaration
            )
        })?;
        match owner.kind() {
            Kind::ContinuousAssign | Kind::Declaration => self.driver(owner, edit),
            _ if owner.name().is_some_and(|name| self.constant_functions.contains(name))
                || !self.keeps_triggers(owner, edit) =>
            {
                None
            }
            _ => self.procedural(
                *path.iter().rfind(|node| node.kind().is_statement())?,
                edit,
                self.has_implicit_sensitivity(owner),
            ),
        }
    }

    /// The code of `node` on one line, with `edit` made if there is one.
    fn code(&self, node: Node<'t>, edit: Option<&Edit>) -> Option<String> {
        let (span, source) = (node.extent().filter(|&span| !node.tree.is_barred(span))?, &node.tree.source);
        let text = match edit {
            Some(edit) => {
                source.text(Span { end: edit.span.start, ..span })
                    + source.decode(&edit.text)
                    + source.text(Span { start: edit.span.end, ..span })
            }
            None => source.text(span),
        };
        on_one_line(&text)
    }

    fn procedural(&self, statement: Node<'t>, edit: &Edit, is_sensitive: bool) -> Option<Placement> {
        let first = statement.child(0)?;
        if statement.is(Kind::If) && holds(first, edit.span) && is_pure(first) {
            let (original, code) = (self.code(first, None)?, self.code(first, Some(edit))?);
            let differs = (!has_digit(first, &['x', 'z'])).then(|| format!("(!({original})) !== (!({code}))"));
            // A block around one `if` of a `unique if` chain would end the chain.
            let is_checked =
                self.module.spelling().contains("uniqueif") || self.module.spelling().contains("priorityif");
            return Some(Placement {
                span: first.span()?,
                probed: statement.span().filter(|&span| !is_checked && self.has_balanced_ifdefs(span)),
                kind: SiteKind::Condition,
                code,
                differs,
                is_sensitive,
            });
        }
        // A copy must not declare a name again, wait for something, or report another line.
        let reports_line = |node: Node<'_>| {
            node.is(Kind::Simple)
                && matches!(node.word(0), "$finish" | "$stop" | "$fatal" | "$error" | "$warning" | "$info")
        };
        let cannot_be_copied = |node: Node<'_>| match node.kind() {
            Kind::Label | Kind::Timed | Kind::OtherStatement => true,
            Kind::Inert => node.word_count() > 1,
            Kind::Declaration => !node.parent().is(Kind::Loop),
            _ => reports_line(node),
        };
        if statement.subtree().any(cannot_be_copied) {
            return None;
        }
        let span = statement.span()?;
        Some(Placement {
            span,
            probed: Some(span),
            kind: SiteKind::Statement,
            code: self.code(statement, Some(edit))?,
            differs: self.value_differs(statement, edit),
            is_sensitive,
        })
    }

    /// Whether the start and the end of `span` are compiled together, whatever lies between.
    pub(super) fn has_balanced_ifdefs(&self, span: Span) -> bool {
        let text = self.module.tree.source.text(span);
        text.matches("`if").count() == text.matches("`endif").count()
    }

    /// Only a change within the pure value of an assignment is told by values. A dropped assignment
    /// may be the one that overrides another, even where the variable has its value already.
    fn value_differs(&self, statement: Node<'t>, edit: &Edit) -> Option<String> {
        let assignment =
            statement.child(0).filter(|node| node.is_assignment() && matches!(node.operator(), "=" | "<="))?;
        let (target, value) = (assignment.child(0)?, assignment.child(1)?);
        if !holds(value, edit.span)
            || !is_pure(target)
            || !is_pure(value)
            || !self.assigns_plain_bits(target, value)
            || has_digit(value, &['x', 'z'])
        {
            return None;
        }
        let target = self.code(target, None)?;
        Some(format!(
            "{} !== {}",
            in_context(&self.code(value, None)?, &target),
            in_context(&self.code(value, Some(edit))?, &target)
        ))
    }

    fn assigns_plain_bits(&self, target: Node<'t>, value: Node<'t>) -> bool {
        let is_stream = |node: Node<'_>| node.is(Kind::Concat) && matches!(node.word(1), "<<" | ">>");
        let is_real = |node: Node<'_>| node.is(Kind::Literal) && node.spelling().contains('.');
        let parts = || [target, value].into_iter().flat_map(Node::subtree);
        self.scope.declares_all(target)
            && self.scope.shape(target) != Shape::Opaque
            && self.scope.shape(value) != Shape::Opaque
            && !parts().any(|node| is_stream(node) || is_real(node) || self.scope.is_real(node))
    }

    /// A guard could give it an edge at time 0.
    fn is_clock(&self, name: &str) -> bool {
        let lower = name.to_ascii_lowercase();
        self.clocks.contains(name) || ["clk", "clock", "clk_o"].iter().any(|end| lower.ends_with(end))
    }

    fn driver(&self, item: Node<'t>, edit: &Edit) -> Option<Placement> {
        let is_net = item.is(Kind::ContinuousAssign) || item.word(0) == "wire";
        let is_dropped = item.span() == Some(edit.span);
        let assignment = item.children().find(|&node| {
            matches!(node.kind(), Kind::Binary | Kind::Declarator) && (is_dropped || holds(node, edit.span))
        })?;
        let (target, value) = (assignment.child(0)?, assignment.children().last()?);
        // Verilator resolves `z` by the shape of the expression, which a guard changes.
        if !is_net
            || target.variables().iter().chain(&assignment.name()).any(|name| self.is_clock(name))
            || !self.assigns_plain_bits(target, value)
            || has_digit(value, &['z', '?'])
            || value.spelling().contains("random")
        {
            return None;
        }
        let code = match (is_dropped, self.simulator.is_four_state) {
            // With two states an undriven signal is 0. With four, that depends on its kind and its other drivers.
            (true, false) if !self.module.spelling().contains("inout") && !self.module.spelling().contains("pull") => {
                "0".to_owned()
            }
            (false, _) if holds(value, edit.span) => self.code(value, Some(edit))?,
            _ => return None,
        };
        self.code(value, None)?;
        Some(Placement {
            span: value.span()?,
            probed: None,
            kind: SiteKind::Driver(self.code(target, None)?),
            code,
            differs: None,
            is_sensitive: true,
        })
    }

    /// Each arm is signed and no wider than the value, so the value keeps its own type beside them.
    ///
    /// Logic in a connection delays it in Icarus, and can give a clock an edge at time 0 in Verilator.
    fn connection(&self, connection: Node<'t>, edit: &Edit) -> Option<Placement> {
        let (value, instance) = (connection.child(0), connection.parent().parent());
        let is_clock = |word: &str| {
            self.clocks.contains(word) || ["clk", "clock"].iter().any(|part| word.to_ascii_lowercase().contains(part))
        };
        let is_unfit = |value: Node<'t>| {
            let is_implicit_net = value.is(Kind::Identifier)
                && !self.scope.declares_all(value)
                && !self.scope.is_constant(value.spelling());
            is_implicit_net || !is_pure(value) || has_digit(value, &['z', '?']) || self.scope.is_real(value)
        };
        // An array of instances shares a value out by its width.
        if self.simulator.is_event_driven
            || instance.find(Kind::Dimension).is_some()
            || connection.words().any(is_clock)
            || value.is_some_and(is_unfit)
        {
            return None;
        }
        let (span, name, mutated) = match value {
            Some(value) => (value.span()?, None, self.code(value, Some(edit))?),
            None => {
                let whole = self.code(connection, Some(edit))?;
                let inner = whole.split_once('(')?.1.strip_suffix(')')?.to_owned();
                (connection.span()?, Some(connection.word(1).to_owned()).filter(|name| !name.starts_with('\\')), inner)
            }
        };
        let code = match mutated.as_str() {
            "0" | "'0" | "1'b0" => "1'sb0".to_owned(),
            "~0" | "'1" => "~1'sb0".to_owned(),
            "1'b1" => "2'sb01".to_owned(),
            _ => mutated,
        };
        (value.is_some() || name.is_some()).then_some(Placement {
            span,
            probed: None,
            kind: SiteKind::Connection(name),
            code,
            differs: None,
            is_sensitive: true,
        })
    }

    /// Whether what `owner` reads decides when it runs.
    fn has_implicit_sensitivity(&self, owner: Node<'t>) -> bool {
        match owner.kind() {
            Kind::Process => {
                matches!(owner.word(0), "always_comb" | "always_latch")
                    || owner.subtree().any(|node| matches!(node.spelling(), "@*" | "@(*)"))
            }
            _ => self.module.spelling().contains("always_comb"),
        }
    }

    /// An event-driven simulator runs a combinational block only when something that it reads changes. A guard keeps
    /// the original's reads, so it is exact only for a mutant that takes none away.
    fn keeps_triggers(&self, owner: Node<'t>, edit: &Edit) -> bool {
        if !self.simulator.is_event_driven || !self.has_implicit_sensitivity(owner) {
            return true;
        }
        let is_written = |name: Node<'t>| {
            let mut above = std::iter::successors(Some(name), |node| {
                let parent = node.parent();
                (parent.is(Kind::Concat)
                    || matches!(parent.kind(), Kind::Select | Kind::Member) && parent.child(0) == Some(*node))
                .then_some(parent)
            });
            above.any(|node| node.parent().is_assignment() && node.parent().child(0) == Some(node))
        };
        let reads = owner
            .subtree()
            .filter(|&node| node.is(Kind::Identifier) && !is_written(node) && !self.scope.is_constant(node.spelling()));
        let (inside, outside): (Vec<_>, Vec<_>) = reads.partition(|name| {
            name.extent().is_none_or(|span| edit.span.start <= span.start && span.end <= edit.span.end)
        });
        let replacement = String::from_utf8_lossy(&edit.text);
        let kept: HashSet<_> = replacement
            .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
            .chain(outside.iter().map(|name| name.spelling()))
            .collect();
        // A constant condition lets Icarus discard a branch, and with it what the branch reads.
        let is_forced = matches!(replacement.trim(), "1'b0" | "1'b1")
            || inside.is_empty()
                && edit.text.len() > 1
                && owner.subtree().any(|node| {
                    node.is(Kind::If) && node.child(0).is_some_and(|condition| holds(condition, edit.span))
                });
        !is_forced && inside.iter().all(|name| kept.contains(name.spelling()))
    }
}
