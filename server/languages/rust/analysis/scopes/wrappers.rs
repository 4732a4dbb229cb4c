//! Macros that are invoked where an item would stand, and the items among their arguments.

use std::ops::Range;

use super::{Builder, MAX_DEPTH, Within};
use crate::languages::rust::analysis::hashes::Stream;
use crate::languages::rust::analysis::heads::{self, Head};
use crate::languages::rust::analysis::mentions::Mode;
use crate::languages::rust::analysis::tokens::{Class, Tokens};
use crate::languages::rust::analysis::{attributes, known, paths};
use crate::syntax::items::{Condition, Item, Kind};

/// Items, and the conditions under which they count.
type Branch = (Range<usize>, Vec<Condition>);

impl Builder<'_, '_> {
    pub(super) fn invocation(&mut self, head: &Head, mut item: Item, within: &Within) {
        let tokens = self.tokens;
        let arguments = head.body.map_or(0..0, |it| tokens.inside(it));
        item.name = paths::read(tokens, head.keyword).unwrap_or_default().0;
        let first_word = arguments.clone().find_map(|at| tokens.name(at)).unwrap_or_default();
        let label = format!("{}! {first_word}", item.name);
        let branches = match paths::last(&item.name) {
            "cfg_if" => cfg_if(tokens, arguments),
            _ => Some(vec![(attributes::skip(tokens, arguments.clone(), true)..arguments.end, Vec::new())]),
        };
        let holds_items = |(range, _): &Branch| heads::split(tokens, range.clone()).all(|it| it.kind != Kind::Other);
        let branches = branches.filter(|it| within.depth < MAX_DEPTH && it.iter().all(holds_items)).unwrap_or_default();

        let scope = self.add(within, label, item, self.span(head), &Stream::default());
        let mut scanner = self.scanner();
        scanner.scan(head.range.clone(), Mode::default());
        scanner.mentions.hides_doctests = known::writes_docs(&self.facts.items[scope].name);
        self.keep(scope, scanner);

        // Its own hash covers what lies around its items, and which they are.
        let (mut stream, mut hashed) = (Stream::default(), head.range.start);
        for (range, conditions) in branches {
            stream.tokens(tokens, hashed..range.start);
            hashed = range.end;
            let inside = Within { parent: scope, conditions, depth: within.depth + 1, prefix: within.prefix.clone() };
            let first = self.digests.len();
            heads::split(tokens, range).for_each(|it| self.item(&it, &inside));
            let own = self.facts.scopes[first..].iter().filter(|it| it.parent as usize == scope);
            own.for_each(|it| stream.text(&it.symbol));
        }
        stream.tokens(tokens, hashed..head.range.end);
        self.digests[scope] = stream.digest();
        self.facts.items[scope].holds_items = self.digests.len() > scope + 1;
        if !self.facts.items[scope].holds_items {
            self.item_doctests(scope, head, "", within);
        }
    }
}

fn cfg_if(tokens: &Tokens, arguments: Range<usize>) -> Option<Vec<Branch>> {
    let (mut branches, mut earlier, mut own) = (Vec::new(), Vec::new(), None);
    for at in tokens.level(arguments) {
        match tokens.text(at) {
            "if" | "else" | "#" => {}
            "[" if tokens.text(at + 1) == "cfg" => own = Some(attributes::condition(tokens, tokens.inside(at + 2))),
            "{" if branches.len() < MAX_DEPTH => {
                let is_left = Condition::Not(Box::new(Condition::Any(earlier.clone())));
                branches.push((tokens.inside(at), own.iter().cloned().chain([is_left]).collect()));
                earlier.extend(own.take());
            }
            _ => return None,
        }
    }
    Some(branches)
}

/// Whether the rules of a macro take whole items, which cannot be taken apart, and add nothing but attributes.
pub fn only_wraps(tokens: &Tokens, rules: Range<usize>) -> bool {
    let mut at = rules.start;
    while at < rules.end {
        at = match (attributes::bracket(tokens, at), tokens.text(at)) {
            (Some(bracket), _) if matches!(tokens.text(bracket + 1), "cfg" | "cfg_attr" | "allow" | "doc" | "$") => {
                tokens.after(bracket)
            }
            (None, "$") if tokens.is(at + 1, Class::Word) => at + 2,
            (None, "item" | "meta") if tokens.before(at, 1) == ":" => at + 1,
            (None, _) if !tokens.is(at, Class::Word) => at + 1,
            _ => return false,
        };
    }
    true
}
