//! The rewrites that can be made at one line of a program.

use super::operators::{OPERATORS, Site};
use super::text::Anchor;
use super::variant::{Rewrite, Variant};
use crate::mutant::{Source, Span};

/// An operator that applies at the cursor.
#[derive(Debug, Clone)]
pub struct Offer {
    /// One rewrite, or one for each partner site, nearest first. A label gives the partner's line and text.
    pub rewrites: Vec<(Rewrite, String)>,
}

/// Returns the operators that apply to `variant` at the place to which `line` of the original has moved.
pub fn offers(variant: &Variant, source: &Source, line: u32) -> Vec<Offer> {
    let program = &variant.program;
    let (mut slots, mut offers) = (Vec::<(usize, Span)>::new(), Vec::new());
    let letters = source.line_span(line).range().filter(|&offset| !source.bytes()[offset].is_ascii_whitespace());
    for (slot, offset) in letters.take(400).filter_map(|offset| program.find(Anchor::original(offset as u32))) {
        match slots.last_mut().filter(|(last, span)| *last == slot && span.end <= offset) {
            Some((_, span)) => span.end = offset + 1,
            None => slots.push((slot, Span { start: offset, end: offset + 1 })),
        }
    }
    let label = |partner: Site| {
        let text = &program.get(partner.slot).text;
        let line = text.anchor(partner.span.start).line(source).map_or(String::new(), |line| line.to_string());
        let decoded = source.decode(text.at(partner.span));
        format!("{line:>5}  {}", decoded.split_whitespace().take(24).collect::<Vec<_>>().join(" "))
    };
    for operator in OPERATORS {
        // A site that starts on the line ranks first, and then the smallest site that encloses the line.
        let mut sites: Vec<(_, Site)> = Vec::new();
        for &(slot, here) in &slots {
            let touching = operator.sites(program, slot).into_iter();
            let touching = touching.filter(|site| site.span.start < here.end && here.start < site.span.end);
            sites.extend(touching.map(|site| {
                let is_around = site.span.start < here.start;
                ((is_around, if is_around { site.span.end - site.span.start } else { site.span.start }), site)
            }));
        }
        sites.sort_by_key(|(rank, site)| (site.form, *rank));
        for of_a_form in sites.chunk_by(|left, right| left.1.form == right.1.form) {
            let mut places = of_a_form.iter().map(|&(_, site)| (site, operator.partners(program, site)));
            let Some((site, mut partners)) = places.find(|(_, partners)| !partners.is_empty()) else { continue };
            partners.sort_by_key(|partner| {
                partner.map(|partner| (partner.slot.abs_diff(site.slot), partner.span.start.abs_diff(site.span.start)))
            });
            let rewrite =
                |partner| (variant.rewrite_at(operator, site, partner), partner.map(label).unwrap_or_default());
            offers.push(Offer { rewrites: partners.into_iter().map(rewrite).collect() });
        }
    }
    offers
}
