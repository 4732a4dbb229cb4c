//! Makes a scope of each doctest.

use std::ops::Range;

use super::{Builder, Within};
use crate::languages::rust::analysis::docs::{self, Docs};
use crate::languages::rust::analysis::hashes::Stream;
use crate::languages::rust::analysis::heads::Head;
use crate::languages::rust::analysis::locals::Locals;
use crate::languages::rust::analysis::mentions::{Mode, Scanner};
use crate::languages::rust::analysis::tokens::Tokens;
use crate::languages::rust::analysis::{DOCS, known};
use crate::syntax::Reference;
use crate::syntax::items::{Item, Kind};

impl Builder<'_, '_> {
    /// Those on an item and on its parts. `title` is what rustdoc calls the item.
    pub(super) fn item_doctests(&mut self, scope: usize, head: &Head, title: &str, within: &Within) {
        let item = &self.facts.items[scope];
        let is_expanded = !item.attributes.iter().all(|it| known::is_inert(it));
        let is_macro = matches!(item.kind, Kind::Macro | Kind::Invocation | Kind::Other);
        let within = Within { conditions: item.conditions.clone(), ..within.clone() };
        for (range, part) in docs::within(self.tokens, head.range.clone()) {
            let docs = Docs::new(self.tokens, range.clone());
            let is_own = range.start == head.range.start;
            self.facts.items[scope].has_docs |= is_own && !docs.is_empty();
            // A derive may read the documentation.
            if is_expanded || is_macro {
                self.facts.scopes[scope].references.extend(docs.embeds.iter().cloned().map(Reference::Embed));
            }
            if is_macro && !is_own {
                self.facts.items[scope].mentions.hides_doctests |= docs.is_computed || !docs.blocks().is_empty();
                continue;
            }
            let parts = [title, if is_own { "" } else { part }].into_iter().filter(|it| !it.is_empty());
            self.add_doctests(&docs, &parts.collect::<Vec<_>>().join("::"), &within);
        }
    }

    pub(super) fn doctests(&mut self, range: Range<usize>, title: &str, within: &Within) {
        self.add_doctests(&Docs::new(self.tokens, range), title, within);
    }

    fn add_doctests(&mut self, docs: &Docs, title: &str, within: &Within) {
        self.facts.items[DOCS].mentions.hides_doctests |= docs.is_computed;
        self.facts.scopes[DOCS].references.extend(docs.embeds.iter().cloned().map(Reference::Embed));
        let mut stream = None;
        for block in docs.blocks() {
            let (tokens, locals) = (Tokens::new(&block.code), Locals::default());
            let mut scanner = Scanner::new(&tokens, &locals);
            scanner.scan(tokens.all(), Mode::default());
            scanner.unknowns.iter_mut().for_each(|(_, line)| *line += block.span.first_line + 1);
            // The doctests of one name are linked to each other, so the first can stand for the whole text.
            let stream = stream.replace(Stream::default()).unwrap_or_else(|| {
                let mut stream = Stream::default();
                stream.text(&docs.text());
                stream
            });
            let item = Item { kind: Kind::Doctest, name: title.into(), is_test: true, ..Item::default() };
            let scope = self.add(within, format!("doctest {title}"), item, block.span, &stream);
            self.keep(scope, scanner);
        }
    }
}
