//! Makes a scope of each function in an `impl` or a trait, and tells a function's signature from its body.

use std::ops::Range;

use super::{Builder, Within, describe};
use crate::languages::rust::analysis::hashes::Stream;
use crate::languages::rust::analysis::heads::{self, Head};
use crate::languages::rust::analysis::mentions::Mode;
use crate::languages::rust::analysis::{attributes, known};
use crate::syntax::items::{Item, Kind};

impl Builder<'_, '_> {
    /// The functions with a body among an item's members.
    pub(super) fn methods_in(&self, body: Range<usize>) -> Vec<Head> {
        let members = heads::split(self.tokens, attributes::skip(self.tokens, body.clone(), true)..body.end);
        members.filter(|it| it.kind == Kind::Function && it.body.is_some()).collect()
    }

    /// The tokens that an item leaves to its methods. One that a macro may rewrite keeps them too.
    pub(super) fn holes(item: &Item, methods: &[Head]) -> Vec<Range<usize>> {
        let is_plain = item.attributes.iter().all(|it| known::is_self_contained(it));
        methods.iter().filter(|_| is_plain).map(|it| it.range.clone()).collect()
    }

    /// `owner` is the scope of the `impl` or the trait, with its label and the name of its type.
    pub(super) fn methods(&mut self, owner: (usize, &str, &str), methods: &[Head], within: &Within) {
        let (tokens, (parent, label, title)) = (self.tokens, owner);
        let inside = Within { parent, conditions: Vec::new(), ..within.clone() };
        for head in methods {
            let name = tokens.name(head.name).unwrap_or_default();
            let mut item = Item { kind: Kind::Method, name: name.into(), is_public: head.is_public, ..Item::default() };
            describe(tokens, &attributes::all(tokens, head.attributes.clone()), &mut item);
            (item.kind, item.signature) = (Kind::Method, self.signature(head));
            let stream = Stream::of(tokens, head.range.clone());
            let scope = self.add(&inside, format!("{label}::fn {name}"), item, self.span(head), &stream);
            self.facts.scopes[scope].name = format!("{}{title}::{name}", within.prefix);
            let mut scanner = self.scanner();
            scanner.scan(head.range.clone(), Mode::default());
            self.keep(scope, scanner);
        }
        if self.facts.items[parent].is_inherent && !methods.is_empty() {
            let (item, span) = (Item { kind: Kind::Methods, ..Item::default() }, self.places.scopes[parent]);
            self.add(&inside, format!("{label}::(methods)"), item, span, &Stream::default());
        }
    }

    /// See `Item::signature`.
    pub(super) fn signature(&self, head: &Head) -> Option<Vec<String>> {
        let mut scanner = self.scanner();
        scanner.scan(head.name + 1..head.body?, Mode::default());
        scanner.tidy();
        let found = scanner.mentions;
        (found.macros.is_empty() && found.attributes.is_empty()).then(|| [found.paths, found.loose].concat())
    }
}
