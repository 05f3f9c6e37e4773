//! Groups non-blocking assignments by the variable that they write.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::verilog::tree::Node;

/// Returns the groups, each under the name of one of its variables. Variables in one concatenation share a group.
pub fn group(assignments: Vec<Node<'_>>) -> IndexMap<&str, Vec<Node<'_>>> {
    let written = |assignment| Node::child(assignment, 0).map(Node::variables).unwrap_or_default();
    let mut leaders: HashMap<&str, &str> = HashMap::new();
    for variables in assignments.iter().copied().map(written) {
        for pair in variables.windows(2) {
            let (first, second) = (leader(&leaders, pair[0]), leader(&leaders, pair[1]));
            if first != second {
                leaders.insert(second, first);
            }
        }
    }
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for assignment in assignments {
        let Some(&variable) = written(assignment).first() else { continue };
        groups.entry(leader(&leaders, variable)).or_default().push(assignment);
    }
    groups
}

fn leader<'t>(leaders: &HashMap<&'t str, &'t str>, mut name: &'t str) -> &'t str {
    while let Some(next) = leaders.get(name) {
        name = next;
    }
    name
}
