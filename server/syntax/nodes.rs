//! Ways through a tree that every grammar needs.

use super::{Node, Span};

/// The named children, without comments.
pub fn parts(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.named_children().filter(|it| it.kind() != "comment")
}

/// Visits a node and all that is in it, in source order.
pub fn walk<'a>(node: Node<'a>, visit: &mut dyn FnMut(Node<'a>)) {
    node.descendants().for_each(visit);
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
