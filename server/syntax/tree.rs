//! A parsed tree laid out flat, which is what grammars walk.
//!
//! tree-sitter steps through hidden nodes for each child, finds a parent from the root down and looks a field up by
//! comparing strings. An analysis visits each node several times, so it pays for one such walk and no more.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use tree_sitter::{Language, Point, Tree};

/// The names of a language's kinds and fields, by their ids.
pub struct Vocabulary {
    kinds: Vec<(Box<str>, bool)>,
    fields: Vec<Box<str>>,
}

impl Vocabulary {
    pub fn new(language: &Language) -> Vocabulary {
        let kind = |id| (language.node_kind_for_id(id).unwrap_or_default().into(), language.node_kind_is_named(id));
        let field = |id| language.field_name_for_id(id).unwrap_or_default().into();
        Vocabulary {
            kinds: (0..language.node_kind_count() as u16).map(kind).collect(),
            fields: (0..=language.field_count() as u16).map(field).collect(),
        }
    }
}

/// In source order, each node before those inside it.
pub struct Nodes<'a> {
    entries: Vec<Entry<'a>>,
    vocabulary: &'static Vocabulary,
    depth: usize,
}

struct Entry<'a> {
    original: tree_sitter::Node<'a>,
    start_byte: u32,
    end_byte: u32,
    parent: u32,
    /// The index of the first node that is not inside this one.
    end: u32,
    kind: u16,
    /// 0 for none.
    field: u16,
}

impl<'a> Nodes<'a> {
    pub fn new(tree: &'a Tree, vocabulary: &'static Vocabulary) -> Nodes<'a> {
        let mut entries: Vec<Entry> = Vec::with_capacity(tree.root_node().descendant_count());
        let (mut cursor, mut parent, mut level, mut depth) = (tree.walk(), 0, 0, 0);
        loop {
            let (original, index) = (cursor.node(), entries.len() as u32);
            entries.push(Entry {
                original,
                start_byte: original.start_byte() as u32,
                end_byte: original.end_byte() as u32,
                parent,
                end: index + 1,
                kind: original.kind_id(),
                field: cursor.field_id().map_or(0, u16::from),
            });
            if original.child_count() > 0 && cursor.goto_first_child() {
                (parent, level, depth) = (index, level + 1, depth.max(level + 1));
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Nodes { entries, vocabulary, depth };
                }
                entries[parent as usize].end = entries.len() as u32;
                (parent, level) = (entries[parent as usize].parent, level - 1);
            }
        }
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { nodes: self, index: 0 }
    }
}

/// Its methods mean what those of tree-sitter's node do.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    nodes: &'a Nodes<'a>,
    index: u32,
}

impl<'a> Node<'a> {
    fn entry(&self) -> &'a Entry<'a> {
        &self.nodes.entries[self.index as usize]
    }

    fn at(&self, index: u32) -> Node<'a> {
        Node { index, ..*self }
    }

    pub(super) fn original(&self) -> tree_sitter::Node<'a> {
        self.entry().original
    }

    /// The node that a query has found within this one.
    pub(super) fn find(&self, original: tree_sitter::Node) -> Option<Node<'a>> {
        let within = &self.nodes.entries[self.index as usize..self.entry().end as usize];
        let start = original.start_byte() as u32;
        let near = within.partition_point(|entry| entry.start_byte < start);
        let found = (near..within.len()).chain(0..near).find(|&it| within[it].original.id() == original.id())?;
        Some(self.at(self.index + found as u32))
    }

    /// Unique within its tree.
    pub fn id(&self) -> usize {
        self.index as usize
    }

    pub fn kind_id(&self) -> u16 {
        self.entry().kind
    }

    pub fn kind(&self) -> &'static str {
        self.nodes.vocabulary.kinds.get(usize::from(self.kind_id())).map_or("ERROR", |(name, _)| name)
    }

    pub fn is_named(&self) -> bool {
        self.nodes.vocabulary.kinds.get(usize::from(self.kind_id())).is_none_or(|&(_, is_named)| is_named)
    }

    pub fn is_extra(&self) -> bool {
        self.entry().original.is_extra()
    }

    pub fn is_missing(&self) -> bool {
        self.entry().original.is_missing()
    }

    pub fn is_error(&self) -> bool {
        self.entry().original.is_error()
    }

    pub fn has_error(&self) -> bool {
        self.entry().original.has_error()
    }

    pub fn start_byte(&self) -> usize {
        self.entry().start_byte as usize
    }

    pub fn end_byte(&self) -> usize {
        self.entry().end_byte as usize
    }

    pub fn byte_range(&self) -> Range<usize> {
        self.start_byte()..self.end_byte()
    }

    pub fn start_position(&self) -> Point {
        self.entry().original.start_position()
    }

    pub fn end_position(&self) -> Point {
        self.entry().original.end_position()
    }

    /// Empty if it is not UTF-8.
    pub fn text<'s>(&self, source: &'s [u8]) -> &'s str {
        source.get(self.byte_range()).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    pub fn parent(&self) -> Option<Node<'a>> {
        (self.index > 0).then(|| self.at(self.entry().parent))
    }

    pub fn prev_sibling(&self) -> Option<Node<'a>> {
        let parent = self.parent()?;
        let before = std::iter::successors(Some(self.at(self.index - 1)), Node::parent);
        before.take_while(|node| *node != parent).last()
    }

    pub fn next_sibling(&self) -> Option<Node<'a>> {
        Some(self.at(self.entry().end)).filter(|next| next.index < self.at(self.entry().parent).entry().end)
    }

    pub fn is_leaf(&self) -> bool {
        self.entry().end == self.index + 1
    }

    pub fn children(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let (parent, mut next) = (*self, self.index + 1);
        std::iter::from_fn(move || {
            let child = (next < parent.entry().end).then(|| parent.at(next))?;
            next = child.entry().end;
            Some(child)
        })
    }

    pub fn named_children(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.children().filter(Node::is_named)
    }

    pub fn child(&self, index: usize) -> Option<Node<'a>> {
        self.children().nth(index)
    }

    pub fn named_child(&self, index: usize) -> Option<Node<'a>> {
        self.named_children().nth(index)
    }

    pub fn children_by_field_name<'n>(&self, name: &'n str) -> impl Iterator<Item = Node<'a>> + use<'a, 'n> {
        let fields = &self.nodes.vocabulary.fields;
        self.children()
            .filter(move |child| child.entry().field != 0 && *fields[usize::from(child.entry().field)] == *name)
    }

    pub fn child_by_field_name(&self, name: &str) -> Option<Node<'a>> {
        self.children_by_field_name(name).next()
    }

    /// Itself and all that is in it, in source order.
    pub fn descendants(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let top = *self;
        (self.index..self.entry().end).map(move |index| top.at(index))
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && std::ptr::addr_eq(self.nodes, other.nodes)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.index.hash(state);
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entry().original.fmt(formatter)
    }
}
