//! Finds a design's assertions, and the logic that is there only for them.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::mutant::{Property, Span};
use crate::verilog::tree::{Kind, Node, Tree, identifiers, targets};

/// Returns the position of the word `assert`, `assume` or `cover` that `node` starts with, after any label.
fn keyword(node: Node<'_>) -> Option<u32> {
    let position = if node.word(1) == ":" { 2 } else { 0 };
    (node.is(Kind::Inert) && matches!(node.word(position), "assert" | "assume" | "cover")).then_some(position)
}

pub fn assertions(trees: &[Tree]) -> Vec<(Property, u32)> {
    let assertion = |node: Node<'_>| {
        let position = keyword(node).filter(|&position| node.word(position) != "cover")?;
        let (before, place) = (node.position_in(node.parent()), node.place());
        let label = match position {
            0 if node.word_before() == ":" && before > 1 && !node.parent().is(Kind::Arm) => {
                Some(node.parent().word(before - 2))
            }
            0 => None,
            _ => Some(node.word(0)),
        };
        let label = label.filter(|label| *label != "begin").map(str::to_owned);
        let property = Property { is_cover: false, label, file: place.file.to_string(), line: place.line };
        Some((property, node.word_place(node.word_count() - 1).line))
    };
    trees.iter().flat_map(|tree| tree.root().descendants(Kind::Inert)).filter_map(assertion).collect()
}

fn has_property(node: Node<'_>) -> bool {
    node.descendants(Kind::Inert).any(|inner| keyword(inner).is_some())
}

/// Whether `module` has properties and only inputs, as a checker or the wrapper of a formal test has.
pub fn is_checker(module: Node<'_>) -> bool {
    let has_interface = module.find(Kind::Header).is_some_and(|header| header.words().any(|word| word == "."));
    let directions = module.words().filter(|word| matches!(*word, "input" | "output" | "inout" | "modport"));
    has_property(module) && !has_interface && HashSet::<_>::from_iter(directions) == HashSet::from(["input"])
}

/// Returns the words in those parts of `text` that only a proof reads. The parser has skipped them.
fn words_for_proofs(text: &str) -> HashSet<&str> {
    static WORD: LazyLock<Regex> = crate::pattern!(r"`ifdef\s+FORMAL\b|`?\w+");
    let (mut words, mut depth) = (HashSet::new(), 0);
    for word in WORD.find_iter(if text.contains("FORMAL") { text } else { "" }).map(|found| found.as_str()) {
        match word {
            _ if word.starts_with("`if") => depth += usize::from(depth > 0 || word.ends_with("FORMAL")),
            "`else" | "`elsif" if depth == 1 => depth = 0,
            "`endif" => depth = depth.saturating_sub(1),
            _ => words.extend((depth > 0).then_some(word)),
        }
    }
    words
}

/// Returns the code in `module` that only computes what properties read. It is a part of the test, as they are.
pub fn helper_code<'t>(module: Node<'t>) -> Vec<Span> {
    let text = module.extent().map(|span| module.tree.source.text(span)).unwrap_or_default();
    let mut helpers = words_for_proofs(&text);
    if !has_property(module) && helpers.is_empty() {
        return Vec::new();
    } else if is_checker(module) {
        return Vec::from_iter(module.extent());
    } else if module.descendants(Kind::Instance).any(|instance| instance.spelling().contains(".*")) {
        // Such a connection may read any name.
        return Vec::new();
    }
    let is_owner = |node: &Node<'_>| {
        node.kind().is_statement() || matches!(node.kind(), Kind::ContinuousAssign | Kind::Declarator)
    };
    let declared =
        module.descendants(Kind::Declaration).filter(|node| !matches!(node.word(0), "input" | "output" | "inout"));
    let mut unseen: HashSet<_> = declared.flat_map(|node| node.all(Kind::Declarator)).filter_map(Node::name).collect();
    module.find(Kind::Header).into_iter().flat_map(Node::words).for_each(|port| _ = unseen.remove(port));
    // These are the variables to which some code passes on what it reads, unless it may have other effects too.
    let fed_by = |owner: Node<'t>| {
        let is_call =
            |inner: Node<'_>| inner.is(Kind::Simple) && !inner.word(0).starts_with('$') && targets(inner).is_empty();
        (owner.subroutine().is_none() && !owner.subtree().any(is_call)).then(|| targets(owner))
    };
    let owners = identifiers(module).map(|name| (name.spelling(), name.upwards().find(is_owner)));
    let uses: Vec<_> =
        owners.map(|(name, owner)| (name, owner.and_then(fed_by), owner.is_some_and(has_property))).collect();
    let are_among = |fed: &Option<Vec<&str>>, names: &HashSet<&str>| {
        fed.as_ref().is_some_and(|fed| fed.iter().all(|name| names.contains(name)))
    };
    while uses.iter().filter(|(name, fed, _)| !are_among(fed, &unseen) && unseen.remove(name)).count() > 0 {}

    helpers.retain(|name| unseen.contains(name));
    let mut becomes_helper = |(name, fed, is_property): &&(&'t str, Option<Vec<&str>>, bool)| {
        let helps = *is_property || fed.iter().flatten().any(|name| helpers.contains(name));
        helps && unseen.contains(name) && helpers.insert(*name)
    };
    while uses.iter().filter(&mut becomes_helper).count() > 0 {}
    let code = module.subtree().filter(|node| !helpers.is_empty() && is_owner(node) && !targets(*node).is_empty());
    code.filter(|owner| are_among(&fed_by(*owner), &helpers)).filter_map(Node::extent).collect()
}
