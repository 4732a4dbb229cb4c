//! The limit on nesting. A node's parent is found from the root, so the cost of an analysis rises steeply with depth.

use tree_sitter::Node;

/// In nodes, of which a call in a chain takes two, and a nested block two to six.
const MAX_DEPTH: usize = 2000;

pub fn is_excessive(root: Node) -> bool {
    let (mut cursor, mut depth) = (root.walk(), 0);
    loop {
        // Few subtrees have enough nodes to reach the limit.
        if depth + cursor.node().descendant_count() > MAX_DEPTH && cursor.goto_first_child() {
            depth += 1;
            if depth >= MAX_DEPTH {
                return true;
            }
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return false;
            }
            depth -= 1;
        }
    }
}
