//! Renames one identifier, or all of them. A spelling changes wherever it stands, so every scope stays as it was.

use std::collections::HashSet;

use super::{Operator, Rewriter, Rewritten, Site};
use crate::boogie::declaration::Declaration;
use crate::boogie::lexer;
use crate::boogie::outline::{DeclarationKind, Role};
use crate::boogie::program::Program;
use crate::boogie::text::TextDraft;
use crate::mutant::{Digest, Span};

pub const OPERATOR: Operator = Operator {
    forms: &["rename an identifier", "rename every identifier"],
    kind: super::ChangeKind::Names,
    default_weight: 0,
    ..Operator::new("R1", None, "rename identifiers", sites, rewrite)
};

const EVERY_IDENTIFIER: usize = 1;

/// Returns where `declaration` introduces a name that may change.
fn introduced<'p>(program: &'p Program, declaration: &'p Declaration) -> impl Iterator<Item = Span> + 'p {
    let outline = &declaration.outline;
    let variables = outline.variables.iter().filter(|variable| variable.role != Role::Global);
    let names = outline.names.iter().copied().filter(|_| outline.kind == DeclarationKind::Other);
    names.chain(variables.map(|variable| variable.name)).filter(|&name| program.may_rename(declaration.name_at(name)))
}

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    let mut sites = Site::each(slot, &Vec::from_iter(introduced(program, program.get(slot))), |&name| Some(name));
    sites.extend((!sites.is_empty()).then(|| Site { form: EVERY_IDENTIFIER, ..Site::whole(program, slot) }));
    sites
}

fn rewrite(rewriter: &Rewriter<'_>) -> Rewritten {
    let (old, site) = (rewriter.program, rewriter.site);
    let names: HashSet<_> = match site.form {
        EVERY_IDENTIFIER => {
            old.declarations().flat_map(|one| introduced(old, one).map(|name| one.name_at(name))).collect()
        }
        _ => HashSet::from([rewriter.declaration().name_at(site.span)]),
    };
    let mut program = old.clone();
    for (slot, declaration) in old.declarations().enumerate() {
        let text = &declaration.text;
        let (mut draft, mut words) = (TextDraft::new(text, rewriter.serial), lexer::words(&text.bytes));
        words.retain(|&word| names.contains(text.at(word)));
        for &word in &words {
            // A prefix that differs from name to name also changes how the names sort.
            let digits = Digest::of(text.at(word)).and_number(rewriter.serial.into()).to_string();
            draft.prefix(word, format!("n{digits:.4}_").as_bytes());
        }
        if !words.is_empty() {
            program.set_text(slot, draft.finish())?;
        }
    }
    Ok(program)
}
