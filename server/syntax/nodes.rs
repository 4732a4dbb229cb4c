//! Ways through a tree that every grammar needs.

use tree_sitter::Node;

use super::Span;

/// The named children, without comments.
pub fn parts(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    if node.named_child_count() == 0 {
        return Vec::new().into_iter();
    }
    let children: Vec<Node> = node.named_children(&mut node.walk()).filter(|it| it.kind() != "comment").collect();
    children.into_iter()
}

/// Visits a node and all that is in it, in source order.
pub fn walk<'a>(node: Node<'a>, visit: &mut dyn FnMut(Node<'a>)) {
    let mut cursor = node.walk();
    loop {
        visit(cursor.node());
        if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

pub fn span(definition: Node, name: Node) -> Span {
    let (start, end) = (name.start_position(), name.end_position());
    Span {
        first_line: definition.start_position().row as u32,
        last_line: definition.end_position().row as u32,
        name_line: start.row as u32,
        name_columns: (start.column as u32, end.column as u32),
    }
}
