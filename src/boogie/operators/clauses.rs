//! Decides which clauses of a contract may change places.

use super::Site;
use crate::boogie::outline::Clause;
use crate::boogie::program::Program;

/// Returns the other clauses of the site's kind that pass `test`, up to the nearest barrier on either side.
pub fn swappable_with(program: &Program, site: Site, test: impl Fn(&Clause, &Clause) -> bool) -> Vec<Site> {
    let clauses = &program.get(site.slot).outline.clauses;
    let own = &clauses[site.index];
    let blocks = |other: &Clause| other.contract == own.contract && other.is_barrier;
    let first = clauses[..=site.index].iter().rposition(blocks).map_or(0, |barrier| barrier + 1);
    let end = clauses[site.index..].iter().position(blocks).map_or(clauses.len(), |barrier| site.index + barrier);
    let fits = |other: &Clause| other.contract == own.contract && other.span != own.span && test(own, other);
    let mut sites = Site::each(site.slot, clauses, |other| fits(other).then_some(other.span));
    sites.retain(|other| (first..end).contains(&other.index));
    sites
}
