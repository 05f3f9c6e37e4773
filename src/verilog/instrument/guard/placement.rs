//! Finds the code that a mutant's guard has to repeat, or finds that no guard would be exact.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::render::in_context;
use super::{Companion, SiteKind};
use crate::mutant::{Edit, Mutant, Origin, Span};
use crate::tools::Simulator;
use crate::verilog::operators::next_branch;
use crate::verilog::symbols::{Scope, Shape};
use crate::verilog::tree::{Kind, Node, targets};

/// Where one mutant's guard goes. The fields become those of a `GuardSite` and a `GuardedMutant`.
pub struct Placement {
    pub span: Span,
    pub probed: Option<Span>,
    pub kind: SiteKind,
    pub code: Option<String>,
    pub differs: Option<String>,
    pub is_sensitive: bool,
    pub companion: Option<Companion>,
}

impl Placement {
    /// Places a guard with no probe.
    fn new(span: Span, kind: SiteKind, code: String) -> Self {
        Self { span, probed: None, kind, code: Some(code), differs: None, is_sensitive: true, companion: None }
    }
}

pub struct GuardPlacer<'f, 't> {
    pub(super) module: Node<'t>,
    scope: Scope<'t>,
    simulator: Simulator,
    /// The functions that may run during elaboration, before a mutant can be chosen.
    constant_functions: HashSet<&'t str>,
    /// The names whose edges something in the design waits for.
    clocks: &'f HashSet<&'t str>,
    /// The logic that drives these takes no guard. See `walk::edge_sources`.
    edge_sources: HashSet<&'t str>,
}

fn holds(node: Node<'_>, span: Span) -> bool {
    node.extent().is_some_and(|own| own.contains(span))
}

pub(super) fn is_procedure(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::Process | Kind::Function | Kind::Task)
}

/// Whether `node` has a literal with one of these digits.
fn has_digit(node: Node<'_>, digits: &[char]) -> bool {
    node.descendants(Kind::Literal).any(|literal| literal.last_word().to_ascii_lowercase().contains(digits))
}

/// Returns `code` on one line, unless a comment or a directive in it means something to a tool.
fn on_one_line(code: &str) -> Option<String> {
    static PIECE: LazyLock<Regex> = crate::pattern!(r#"("(?:[^"\\\n]|\\.)*"|\\\S+)|//[^\n]*|(?s:/\*.*?\*/)|\s+"#);
    static MEANINGFUL: LazyLock<Regex> =
        crate::pattern!(r"(?i)(?://|/\*)\s*(?:verilator|synopsys|synthesis|pragma|cadence)|`__|\\\r?\n");
    let kept = |piece: &Captures<'_>| piece.get(1).map_or(" ", |kept| kept.as_str()).to_owned();
    Some(PIECE.replace_all(code, kept).into_owned()).filter(|flat| flat.is_ascii() && !MEANINGFUL.is_match(code))
}

impl<'f, 't> GuardPlacer<'f, 't> {
    pub fn new(
        module: Node<'t>,
        scope: Scope<'t>,
        simulator: Simulator,
        clocks: &'f HashSet<&'t str>,
        edge_sources: HashSet<&'t str>,
    ) -> Self {
        let is_run_time = |node: Node<'t>| is_procedure(node) || node.is(Kind::ContinuousAssign);
        let runs_at_elaboration = |call: &Node<'t>| !call.parent().upwards().any(is_run_time);
        let calls = |node: Node<'t>| node.descendants(Kind::Call);
        let mut constant_functions: HashSet<_> =
            calls(module).filter(runs_at_elaboration).map(|call| call.word(0)).collect();
        loop {
            let is_known = |name: &str| constant_functions.contains(name);
            let callers = module.descendants(Kind::Function).filter(|function| function.name().is_some_and(is_known));
            let called: Vec<_> =
                callers.flat_map(calls).map(|call| call.word(0)).filter(|name| !is_known(name)).collect();
            if called.is_empty() {
                return Self { module, scope, simulator, constant_functions, clocks, edge_sources };
            }
            constant_functions.extend(called);
        }
    }

    pub fn place(&self, mutant: &Mutant) -> Option<Placement> {
        if mutant.origin != Origin::Operator || mutant.is_race() {
            return None;
        }
        match (&*mutant.kind, mutant.patch.edits()) {
            (kind, [edit]) => self.place_edit(kind, edit),
            // The added register is harmless until a guard reads it.
            ("late", [register, edit]) => {
                let text = on_one_line(&mutant.source.decode(&register.text))?;
                let companion = Some(Companion::Items { at: register.span.start, text });
                Some(Placement { companion, ..self.place_edit("late", edit)? })
            }
            ("swap", [first, second]) => self.swapped_connections(first, second),
            _ => None,
        }
    }

    /// Returns the nodes that hold `span`, from the module inwards.
    fn path_to(&self, span: Span) -> Vec<Node<'t>> {
        std::iter::successors(Some(self.module), |node| node.children().find(|&child| holds(child, span))).collect()
    }

    /// Places a guard in each of two inputs. Their values have to be of one type, or a guard would widen one.
    fn swapped_connections(&self, first: &Edit, second: &Edit) -> Option<Placement> {
        let input = |edit: &Edit| {
            let connection = self.path_to(edit.span).into_iter().find(|node| node.is(Kind::Argument))?;
            let (value, list) = (connection.child(0)?, connection.parent());
            let port = (connection.word(0) == ".").then(|| connection.word(1));
            let position = list.all(Kind::Argument).position(|other| other == connection)?;
            self.scope.drives_input(list.parent().parent().word(0), port, position, Some(value)).then_some(())?;
            Some((self.connection(connection, edit)?, self.scope.bits(value).filter(|_| !value.is(Kind::Literal))?))
        };
        let ((placement, bits), (other, other_bits)) = (input(first)?, input(second)?);
        let companion = Some(Companion::Value { span: other.span, code: other.code? });
        (bits == other_bits).then_some(Placement { companion, ..placement })
    }

    fn place_edit(&self, kind: &str, edit: &Edit) -> Option<Placement> {
        let mut path = self.path_to(edit.span);
        let copy = match path.last()?.copies_holding(edit.span)[..] {
            [] => None,
            [only] if self.is_only_copy(only) => Some(only),
            _ => return None,
        };
        if let Some(copy) = copy {
            path = copy.upwards().map(|node| node.in_arguments(false)).collect();
            path.reverse();
        } else if kind == "connection" {
            return self.connection(*path.iter().find(|node| node.is(Kind::Argument))?, edit);
        }
        let is_driver = |node: Node<'t>| matches!(node.kind(), Kind::ContinuousAssign | Kind::Declaration);
        let owner = *path.iter().find(|&&node| is_driver(node) || is_procedure(node))?;
        let written = || owner.all(Kind::Declarator).chain([owner]).flat_map(targets);
        let is_logic = !self.edge_sources.is_empty() && (is_driver(owner) || owner.is_combinational());
        if is_logic && written().any(|name| self.edge_sources.contains(name)) {
            return None;
        }
        if is_driver(owner) {
            return self.driver(owner.in_arguments(copy.is_some()), edit);
        }
        if self.is_constant_function(owner) || !self.keeps_triggers(owner, edit) {
            return None;
        }
        let statement = *path.iter().rfind(|node| node.kind().is_statement())?;
        let is_sensitive = self.has_implicit_sensitivity(owner);
        match copy {
            Some(copy) => Some(Placement { is_sensitive, ..self.in_argument(copy, edit)? }),
            None if kind == "priority" && statement.word_span(0).is_some_and(|word| word.start == edit.span.start) => {
                self.lower_priority(statement, is_sensitive)
            }
            None => self.procedural(statement, edit, is_sensitive),
        }
    }

    /// Whether the macro makes no other use of the argument that `copy` lies in, such as pasting it to a name.
    fn is_only_copy(&self, copy: Node<'t>) -> bool {
        let arguments = &copy.tree.arguments;
        let own = arguments.get(&copy.token_range().start).map(|token| token.number);
        arguments.values().filter(|token| Some(token.number) == own).count() == 1
    }

    /// Places a guard within a macro's argument that is a whole condition, or a whole assigned value. The statement
    /// around it is the macro's, and so can take no probe.
    fn in_argument(&self, copy: Node<'t>, edit: &Edit) -> Option<Placement> {
        let whole = copy.upwards().take_while(|node| node.span().is_some()).last().filter(|node| node.is_pure())?;
        let outer = whole.upwards().find(|node| !matches!(node.parent().kind(), Kind::Paren | Kind::Delayed))?;
        let (user, first) = (outer.parent(), outer.parent().child(0)?);
        let kind = match user.kind() {
            Kind::If | Kind::Ternary if first == outer => SiteKind::Condition,
            _ if user.is_assignment() && matches!(user.operator(), "=" | "<=") && first != outer => {
                let is_plain = first.is_pure() && self.assigns_plain_bits(first, whole);
                SiteKind::Driver(
                    Some(first.spaced())
                        .filter(|_| is_plain && outer.without_delay().without_parens() == whole.without_parens())?,
                )
            }
            _ => return None,
        };
        Some(Placement::new(whole.span()?, kind, self.code(whole, Some(edit))?))
    }

    /// Places a guard that lets the next branch go before `branch`, with no copy of what either one does.
    fn lower_priority(&self, branch: Node<'t>, is_sensitive: bool) -> Option<Placement> {
        let (first, second) = (branch.child(0).filter(|first| first.is_pure())?, next_branch(branch)?.child(0)?);
        let (own, other) = (self.code(first, None)?, self.code(second, None)?);
        // A condition that is x counts as false.
        let code = format!("({own}) && (!({other})) !== 1'b0");
        let differs = Some(format!("(!({own})) === 1'b0 && (!({other})) === 1'b0"));
        let guard = Placement::new(first.span()?, SiteKind::Condition, code);
        Some(Placement { probed: self.probe_around(branch), differs, is_sensitive, ..guard })
    }

    fn probe_around(&self, branch: Node<'t>) -> Option<Span> {
        branch.span().filter(|&span| !self.has_unique_if() && self.has_balanced_ifdefs(span))
    }

    pub(super) fn is_constant_function(&self, procedure: Node<'t>) -> bool {
        procedure.name().is_some_and(|name| self.constant_functions.contains(name))
    }

    /// Whether the module has a `unique if` or a `priority if`. A block around one `if` of such a chain would end it.
    pub(super) fn has_unique_if(&self) -> bool {
        ["uniqueif", "priorityif"].iter().any(|words| self.module.spelling().contains(words))
    }

    /// Returns the code of `node` on one line, with `edit` made if there is one.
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
        if statement.is(Kind::If) && holds(first, edit.span) && first.is_pure() {
            let (original, code) = (self.code(first, None)?, self.code(first, Some(edit))?);
            let differs = (!has_digit(first, &['x', 'z'])).then(|| format!("(!({original})) !== (!({code}))"));
            let guard = Placement::new(first.span()?, SiteKind::Condition, code);
            return Some(Placement { probed: self.probe_around(statement), differs, is_sensitive, ..guard });
        }
        // A copy must not declare a name again, wait for something, or report another line.
        let cannot_be_copied = |node: Node<'_>| match node.kind() {
            Kind::Label | Kind::Timed | Kind::OtherStatement => true,
            Kind::Inert => node.word_count() > 1,
            Kind::Declaration => !node.parent().is(Kind::Loop),
            Kind::Simple => matches!(node.word(0), "$finish" | "$stop" | "$fatal" | "$error" | "$warning" | "$info"),
            _ => false,
        };
        if statement.subtree().any(cannot_be_copied) {
            return None;
        }
        let guard = Placement::new(statement.span()?, SiteKind::Statement, self.code(statement, Some(edit))?);
        let differs = self.value_differs(statement, edit);
        Some(Placement { probed: Some(guard.span), differs, is_sensitive, ..guard })
    }

    /// Whether the start and the end of `span` are compiled together, whatever lies between.
    pub(super) fn has_balanced_ifdefs(&self, span: Span) -> bool {
        let text = self.module.tree.source.text(span);
        text.matches("`if").count() == text.matches("`endif").count()
    }

    /// Returns an expression that is true when the mutant assigns another value. Comparing values is enough only for a
    /// change within a pure value: a dropped assignment may override another, even where it changes no value itself.
    fn value_differs(&self, statement: Node<'t>, edit: &Edit) -> Option<String> {
        let assignment =
            statement.child(0).filter(|node| node.is_assignment() && matches!(node.operator(), "=" | "<="))?;
        let (target, value) = (assignment.child(0)?, assignment.child(1)?);
        let is_comparable = target.is_pure() && value.is_pure() && self.assigns_plain_bits(target, value);
        if !holds(value, edit.span) || !is_comparable || has_digit(value, &['x', 'z']) {
            return None;
        }
        let (target, original, mutated) =
            (self.code(target, None)?, self.code(value, None)?, self.code(value, Some(edit))?);
        Some(format!("{} !== {}", in_context(&original, &target), in_context(&mutated, &target)))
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

    /// Whether the signal may be a clock. Its driver takes no guard, which could give it an edge at time 0.
    fn is_clock(&self, name: &str) -> bool {
        let lower = name.to_ascii_lowercase();
        self.clocks.contains(name) || ["clk", "clock", "clk_o"].iter().any(|end| lower.ends_with(end))
    }

    fn driver(&self, item: Node<'t>, edit: &Edit) -> Option<Placement> {
        let is_net = item.is(Kind::ContinuousAssign) || item.word(0) == "wire";
        let is_dropped = item.span() == Some(edit.span);
        let assignment = item.children().find(|&node| {
            let value = node.children().last().map(Node::without_macro_parens);
            matches!(node.kind(), Kind::Binary | Kind::Declarator)
                && (is_dropped || value.is_some_and(|value| holds(value, edit.span)))
        })?;
        let (target, value) = (assignment.child(0)?, assignment.children().last()?.without_macro_parens());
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
            // With two states an undriven signal is 0. With four, its value depends on its type and its other drivers.
            (true, false) if !self.module.spelling().contains("inout") && !self.module.spelling().contains("pull") => {
                "0".to_owned()
            }
            (false, _) if holds(value, edit.span) => self.code(value, Some(edit))?,
            _ => return None,
        };
        self.code(value, None)?;
        Some(Placement::new(value.span()?, SiteKind::Driver(self.code(target, None)?), code))
    }

    /// Places a guard in a port connection. Each constant arm is signed and no wider than the connected value, so that
    /// the value keeps its own type beside those arms.
    ///
    /// Logic in a connection delays it in Icarus, and can give a clock an edge at time 0 in Verilator.
    fn connection(&self, connection: Node<'t>, edit: &Edit) -> Option<Placement> {
        let (value, instance) = (connection.child(0), connection.parent().parent());
        let is_clock = |word: &str| {
            self.clocks.contains(word)
                || self.edge_sources.contains(word)
                || ["clk", "clock"].iter().any(|part| word.to_ascii_lowercase().contains(part))
        };
        let is_unfit = |value: Node<'t>| {
            let is_implicit_net = value.is(Kind::Identifier)
                && !self.scope.declares_all(value)
                && !self.scope.is_constant(value.spelling());
            is_implicit_net || !value.is_pure() || has_digit(value, &['z', '?']) || self.scope.is_real(value)
        };
        // An array of instances slices a connection by its width, which a guard could change.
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
        (value.is_some() || name.is_some()).then(|| Placement::new(span, SiteKind::Connection(name), code))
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
    /// the original's reads and adds the mutant's, so it is exact only for a mutant that reads the same signals.
    fn keeps_triggers(&self, owner: Node<'t>, edit: &Edit) -> bool {
        if !self.simulator.is_event_driven || !self.has_implicit_sensitivity(owner) {
            return true;
        }
        let names = owner.descendants(Kind::Identifier);
        let reads = names.filter(|&name| !name.is_written() && !self.scope.is_constant(name.spelling()));
        let is_replaced = |span: Span| edit.span.contains(span);
        let (inside, outside): (Vec<_>, Vec<_>) = reads.partition(|name| name.extent().is_none_or(is_replaced));
        let replacement = String::from_utf8_lossy(&edit.text);
        let kept: HashSet<_> = replacement
            .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
            .chain(outside.iter().map(|name| name.spelling()))
            .collect();
        // A constant condition lets Icarus discard a branch, and with it what the branch reads.
        let mut conditions = owner.descendants(Kind::If).filter_map(|node| node.child(0));
        let is_forced = matches!(replacement.trim(), "1'b0" | "1'b1")
            || inside.is_empty() && edit.text.len() > 1 && conditions.any(|condition| holds(condition, edit.span));
        let is_read = |word: &str| inside.iter().chain(&outside).any(|name| name.spelling() == word);
        let adds_read = self.scope.is_variable(&replacement) && !is_read(&replacement);
        !is_forced && !adds_read && inside.iter().all(|name| kept.contains(name.spelling()))
    }
}
