//! Writes one instance of a module and all below it for the prover, as the tests have set it up and as they see it.
//!
//! The text is made of the tokens after preprocessing, so no macro, pragma or attribute can show Yosys other code.

mod ancestors;
pub(super) mod hardware;
pub(super) mod header;
mod index;
mod markers;
mod model;
mod old_reader;
mod order;
mod rewording;
mod setting;
pub mod terms;
mod text;
mod unmodelled;
mod view;
mod wiring;

use index::Index;
pub use markers::{Change, MARKER_TAG, MutantMarkers};
pub use model::{FormalDesign, Subject};
pub use rewording::{EARLY_READ_PREFIX, REPORT_TAG};
use setting::SettingReader;
pub use setting::{ParameterValues, Setting, without_index};
pub use text::Text;
pub use view::Harness;
pub use wiring::{BOUND_PREFIXES, Role, Terminal, Wiring};

use super::tree::{Kind, Node, Place, top_level};
use super::{Design, with_deep_stack};

/// The module that Yosys is given as its top has this name.
pub const TOP: &str = "bitmoth_top";
/// It, and each testbench, calls the module under test this.
pub const INSTANCE: &str = "under_test";

/// Why there can be no proof, and where in the user's code that shows.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{cause} ({place})")]
pub struct Refusal {
    pub place: Place,
    pub cause: String,
    /// The cause lies in this module, so a model that leaves the module out may do.
    pub module: Option<String>,
}

impl Refusal {
    pub fn at(place: Place, cause: impl Into<String>) -> Self {
        Self { place, cause: cause.into(), module: None }
    }

    fn of(node: Node<'_>, cause: impl Into<String>) -> Self {
        Self::at(node.place(), cause).within(node)
    }

    fn within(self, node: Node<'_>) -> Self {
        Self { module: node.enclosing(Kind::Module).and_then(Node::name).map(str::to_owned), ..self }
    }
}

/// Returns the `tops` and the modules that they instantiate, at any depth. Those `left_out` are not looked into.
fn modules_below<'t>(index: &Index<'t>, tops: &[Node<'t>], left_out: &[String]) -> Vec<Node<'t>> {
    let (mut found, mut done) = (tops.to_vec(), 0);
    while let Some(&module) = found.get(done) {
        if !left_out.iter().any(|name| module.name() == Some(name)) {
            for inner in module.descendants(Kind::Instantiation).filter_map(|made| index.module(made.word(0))) {
                found.extend((!found.contains(&inner)).then_some(inner));
            }
        }
        done += 1;
    }
    found
}

impl Design {
    /// Returns the setting of each of these `instances` of `module` that belongs to this design. Each is given by its
    /// path and by the values that its monitor has reported. The `top_parameters` are those of [`super::Compiled`].
    pub fn settings(
        &self,
        module: &str,
        instances: &[(&str, ParameterValues)],
        top_parameters: &[Vec<String>],
    ) -> Vec<Option<Result<Setting, Refusal>>> {
        with_deep_stack(|| {
            let index = Index::of(&self.trees);
            let Some(module) = index.module(module) else { return Vec::new() };
            let reader = SettingReader::new(&index, module, top_parameters);
            instances.iter().map(|(path, values)| reader.read(path, values)).collect()
        })
    }

    pub fn formal(&self, subject: &Subject<'_>) -> Result<FormalDesign, Refusal> {
        with_deep_stack(|| FormalDesign::of(&Index::of(&self.trees), subject))
    }

    /// Returns the tokens that `mutated` has others in place of, as one range for each item of a file that differs.
    pub fn changes(&self, mutated: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (at, (ours, theirs)) in self.trees.iter().zip(&mutated.trees).enumerate() {
            let mut others = theirs.root().children();
            for (item, other) in ours.root().children().map(|item| (item, others.next())) {
                let (old, new) =
                    (Vec::from_iter(item.words()), Vec::from_iter(other.into_iter().flat_map(Node::words)));
                let head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
                let tail =
                    old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
                // New tokens count as a change to the one after them.
                let (start, length) = (item.token_range().start + head as u32, (old.len() - head - tail).max(1) as u32);
                changes.extend((old != new).then_some((at, start..start + length)));
            }
        }
        changes
    }

    /// Returns where code outside `module`, and those below it, means something else in the `mutated` design.
    /// That happens if both use a mutated package or header.
    pub fn changed_outside(&self, mutated: &Self, module: &str) -> Option<Place> {
        with_deep_stack(|| {
            let outside = |design: &Self| {
                let index = Index::of(&design.trees);
                let inside = modules_below(&index, index.modules(module), &[]);
                let is_code = |item: &Node<'_>| matches!(item.kind(), Kind::Module | Kind::TestCode);
                let others: Vec<_> =
                    top_level(&design.trees).filter(|item| is_code(item) && !inside.contains(item)).collect();
                let mut found = modules_below(&index, &others, &[module.to_owned()]);
                found.retain(|item| item.name() != Some(module));
                found.extend(top_level(&design.trees).flat_map(|item| item.all(Kind::TestCode)));
                Vec::from_iter(found.into_iter().map(|item| (item.place(), index.code_behind(item))))
            };
            let differs = |(ours, theirs): &((Place, String), (Place, String))| ours.1 != theirs.1;
            outside(self).into_iter().zip(outside(mutated)).find(differs).map(|((place, _), _)| place)
        })
    }
}
