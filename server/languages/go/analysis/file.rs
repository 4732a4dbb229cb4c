//! The names of one file: what it imports and what it binds.

use rustc_hash::FxHashMap;

use crate::syntax::{Capture, Match, Node, parts};

/// Ends a chain of constants or of `+`.
const MAX_DEPTH: usize = 8;

pub struct File<'a> {
    pub source: &'a [u8],
    pub root: Node<'a>,
    /// The top-level declarations.
    pub items: Vec<Node<'a>>,
    /// Each path with the name that it is known by, which is only a guess outside the standard library.
    pub imports: Vec<(&'a str, &'a str)>,
    /// In source order.
    bindings: FxHashMap<&'a str, Vec<Node<'a>>>,
}

impl<'a> File<'a> {
    pub fn new(source: &'a [u8], root: Node<'a>, matches: &[Match<'a>]) -> File<'a> {
        let (imports, bindings) = Default::default();
        let mut file = File { source, root, items: parts(root).collect(), imports, bindings };
        for found in matches {
            let text = file.text(found.node);
            match found.capture {
                Capture::Binding => file.bindings.entry(text).or_default().push(found.node),
                Capture::Import => {
                    let path = text.trim_matches(['"', '`']);
                    let own = path.rsplit('/').next().unwrap_or(path);
                    file.imports.push((found.alias.map_or(own, |alias| file.text(alias)), path));
                }
                _ => {}
            }
        }
        file
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    /// The import path and the name of `os.Getenv` and the like.
    pub fn member(&self, selector: Node) -> Option<(&'a str, &'a str)> {
        let operand = self.text(selector.child_by_field_name("operand").filter(|it| it.kind() == "identifier")?);
        let (_, path) = self.imports.iter().find(|(name, _)| *name == operand)?;
        Some((path, self.text(selector.child_by_field_name("field")?)))
    }

    /// The declaration that holds a node.
    pub fn item_of(&self, node: Node) -> Node<'a> {
        let after = self.items.partition_point(|item| item.start_byte() <= node.start_byte());
        after.checked_sub(1).map_or(self.root, |index| self.items[index])
    }

    /// Where the declaration around an identifier binds that name.
    pub fn locals(&self, identifier: Node) -> &[Node<'a>] {
        let (all, item) = (self.bindings.get(self.text(identifier)).map_or(&[][..], |it| it), self.item_of(identifier));
        let index = |offset| all.partition_point(|binding| binding.start_byte() < offset);
        &all[index(item.start_byte())..index(item.end_byte())]
    }

    /// The value of a string that is spelled out by literals and the file's constants.
    pub fn string(&self, node: Node) -> Option<String> {
        self.string_within(node, MAX_DEPTH)
    }

    fn string_within(&self, node: Node, depth: usize) -> Option<String> {
        let (text, depth) = (self.text(node), depth.checked_sub(1)?);
        let part = |field| self.string_within(node.child_by_field_name(field)?, depth);
        match node.kind() {
            "raw_string_literal" => Some(text.trim_matches('`').into()),
            "interpreted_string_literal" if !text.contains('\\') => Some(text.trim_matches('"').into()),
            "binary_expression" => Some(part("left")? + &part("right")?),
            "identifier" => self.string_within(self.constant(node)?, depth),
            _ => None,
        }
    }

    fn constant(&self, identifier: Node) -> Option<Node<'a>> {
        let is_constant = |binding: &&Node| self.item_of(**binding).kind() == "const_declaration";
        let binding = match self.locals(identifier) {
            [] => self.bindings.get(self.text(identifier))?.iter().find(is_constant)?,
            [only] => only,
            _ => return None,
        };
        let spec = binding.parent().filter(|spec| spec.kind() == "const_spec")?;
        // A constant in an inner block says nothing of the name outside that block.
        spec.parent()?.parent().filter(|block| block.byte_range().contains(&identifier.start_byte()))?;
        let position = parts(spec).position(|name| name == *binding)?;
        parts(spec.child_by_field_name("value")?).nth(position)
    }
}
