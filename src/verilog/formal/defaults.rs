//! Finds the declarations that a parameter's default depends on. The prover is given the parameter's value, and so
//! would miss a change to those declarations.

use indexmap::IndexSet;

use crate::verilog::tree::{Kind, Node, Tree, top_level};

/// Returns the declarations that `declarator` reads, directly or through others, as one text.
pub fn dependencies(trees: &[Tree], declarator: Node<'_>) -> String {
    let module = declarator.enclosing(Kind::Module);
    let shared = top_level(trees).filter(|item| !item.is(Kind::Module));
    let declarations: Vec<_> = shared
        .chain(module)
        .flat_map(Node::subtree)
        .filter_map(|node| match node.kind() {
            Kind::Function => Some((node.name()?, node)),
            Kind::Typedef => Some((node.name().unwrap_or(node.word(node.word_count().saturating_sub(2))), node)),
            Kind::Declarator => Some((node.name()?, node.parent())),
            _ => None,
        })
        .collect();
    let (mut names, mut text, mut done) = (IndexSet::<&str>::from_iter(declarator.words()), String::new(), 0);
    while let Some(&name) = names.get_index(done) {
        for (_, declaration) in declarations.iter().filter(|(declared, _)| *declared == name) {
            text += declaration.spelling();
            names.extend(declaration.words());
        }
        done += 1;
    }
    text
}
