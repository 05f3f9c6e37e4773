//! Makes two clauses into one conjunction. Both are free or both are checked, and they have the same attributes.

use super::{Operator, Rewriter, Rewritten, Site, clauses};
use crate::boogie::outline::{Clause, Contract};
use crate::boogie::program::Program;
use crate::boogie::text::Text;
use crate::mutant::Span;

pub const PRECONDITIONS: Operator = Operator::new(
    "L4",
    Some("L3"),
    "join two preconditions",
    |program, slot| sites(program, slot, Contract::Requires),
    rewrite,
)
.with(partners);

pub const POSTCONDITIONS: Operator = Operator::new(
    "L5",
    Some("L4"),
    "join two postconditions",
    |program, slot| sites(program, slot, Contract::Ensures),
    rewrite,
)
.with(partners);

fn sites(program: &Program, slot: usize, contract: Contract) -> Vec<Site> {
    Site::each(slot, &program.get(slot).outline.clauses, |clause| (clause.contract == contract).then_some(clause.span))
}

fn partners(program: &Program, site: Site) -> Vec<Site> {
    clauses::swappable_with(program, site, |one, other| {
        one.is_free == other.is_free && one.attributes == other.attributes
    })
}

/// Returns the span of the condition, widened to include any comments between the clause's head and its semicolon.
fn with_comments(clause: &Clause, text: &Text) -> Span {
    let whole = Span { start: clause.head_end, end: clause.span.end - 1 };
    if text.at(whole).trim_ascii() == text.at(clause.condition) { clause.condition } else { whole }
}

fn rewrite(rewriter: &Rewriter<'_>) -> Rewritten {
    let (text, clauses) = (&rewriter.declaration().text, &rewriter.declaration().outline.clauses);
    let (one, other) = (rewriter.site.index, rewriter.partner.index);
    let (first, second) = (&clauses[one.min(other)], &clauses[one.max(other)]);
    // A clause with a line to itself is removed with its line break. Any other line break may end a `//` comment.
    let ends_its_line = matches!(text.bytes.get(second.span.end as usize), Some(b'\r' | b'\n'));
    let follows_a_clause = |line: &Span| clauses.iter().any(|clause| clause.span.end == line.start);
    let line = text.line_break_before(second.span.start).filter(|line| ends_its_line || follows_a_clause(line));
    let start = line.map_or(text.blanks_before(second.span.start), |line| line.start);
    let mut draft = rewriter.draft();
    draft.keep(first.condition.start).write("(").keep(first.condition.end).write(") && (");
    draft.insert_old(with_comments(second, text)).write(")").cut(Span { start, ..second.span });
    rewriter.finish(&mut draft)
}
