//! Makes a scope of each item, with a symbol and a hash that do not depend on its neighbours.

mod doctests;
mod methods;
mod wrappers;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::attributes::{self, Attribute};
use super::hashes::{self, Stream};
use super::heads::{self, Head};
use super::locals::Locals;
use super::mentions::{Mode, Scanner};
use super::paths::{self, ImplParts};
use super::tokens::Tokens;
use super::{DOCS, ORDER, imports, known};
use crate::model::Digest;
use crate::syntax::items::{Condition, Item, Kind, Mentions};
use crate::syntax::{Analysis, Facts, Hashes, Places, Reference, Role, Scope, Span, Unknown};

/// Items that are nested more deeply count as part of the one around them.
const MAX_DEPTH: usize = 32;

struct Builder<'a, 't> {
    tokens: &'a Tokens<'t>,
    locals: &'a Locals<'t>,
    facts: Facts,
    places: Places,
    digests: Vec<Digest>,
    symbols: FxHashMap<String, u32>,
}

/// Where a list of items stands.
#[derive(Clone, Default)]
struct Within {
    parent: usize,
    /// The inline modules around it, each followed by `::`.
    prefix: String,
    conditions: Vec<Condition>,
    depth: usize,
}

pub fn analyse(tokens: &Tokens, locals: &Locals) -> Analysis {
    let (facts, places, digests, symbols) = Default::default();
    let mut builder = Builder { tokens, locals, facts, places, digests, symbols };
    let top = Within::default();
    builder.add(&top, String::new(), Item::default(), Span::default(), &Stream::default());
    for kind in [Kind::Order, Kind::Listing, Kind::Everything, Kind::Docs] {
        builder.stand_in(&top, kind);
    }
    builder.module(0, tokens.all(), &top, Stream::default());
    if builder.facts.items.iter().any(|it| it.mentions.computes_variable) {
        let scope = builder.stand_in(&top, Kind::Environment);
        builder.facts.scopes[scope].references.push(Reference::Unknown(Unknown::Variable));
    }

    let Builder { facts, places, mut digests, .. } = builder;
    let symbols = || facts.scopes.iter().map(|it| it.symbol.clone());
    let whole = Stream::of(tokens, tokens.all()).digest();
    digests[ORDER] = Digest::of_value(&symbols().collect::<Vec<_>>());
    digests[DOCS] = whole;
    let mut bodies: Vec<_> = symbols().zip(digests).collect();
    bodies.sort_unstable();
    let hashes = Hashes { bodies, ..Hashes::undivided(whole, hashes::positions(tokens)) };
    Analysis { hashes, facts: Arc::new(facts), places }
}

impl<'a, 't> Builder<'a, 't> {
    fn add(&mut self, within: &Within, label: String, mut item: Item, span: Span, stream: &Stream) -> usize {
        let mut symbol = within.prefix.clone() + &label;
        let count = self.symbols.entry(symbol.clone()).or_default();
        *count += 1;
        if *count > 1 {
            symbol = format!("{count}#{symbol}");
        }
        let is_named = matches!(item.kind, Kind::Function | Kind::Module | Kind::Doctest);
        let name = if is_named { within.prefix.clone() + &item.name } else { within.prefix.clone() };
        let role = match item.kind {
            Kind::File => Role::File,
            // Without a harness, `main` is the test.
            _ if item.is_test || (item.kind == Kind::Function && name == "main") => Role::Test,
            _ => Role::Helper,
        };
        let (name, parent) = (name.trim_end_matches(':').into(), within.parent as u32);
        item.conditions.extend(within.conditions.iter().cloned());
        self.facts.scopes.push(Scope { name, symbol, parent, role, ..Scope::default() });
        self.facts.items.push(item);
        self.places.scopes.push(span);
        self.digests.push(stream.digest());
        self.digests.len() - 1
    }

    /// A scope with no text, for the resolver to hang links on.
    fn stand_in(&mut self, within: &Within, kind: Kind) -> usize {
        let label = format!("({kind:?})").to_lowercase();
        let span = self.places.scopes[within.parent];
        self.add(within, label, Item { kind, ..Item::default() }, span, &Stream::default())
    }

    fn scanner(&self) -> Scanner<'a, 't> {
        Scanner::new(self.tokens, self.locals)
    }

    fn keep(&mut self, scope: usize, mut scanner: Scanner) {
        scanner.tidy();
        self.facts.reads_positions |= scanner.reads_positions;
        self.places.unknowns.extend(scanner.unknowns);
        self.facts.scopes[scope].references = scanner.references;
        self.facts.items[scope].mentions = scanner.mentions;
    }

    /// Reads the inner attributes and the items of the file or of an inline module.
    fn module(&mut self, scope: usize, range: Range<usize>, within: &Within, mut stream: Stream) {
        let tokens = self.tokens;
        let inner = range.start..attributes::skip(tokens, range.clone(), true);
        let found = attributes::all(tokens, inner.clone());
        // A module's own documentation matters to nothing but its doctests.
        for bracket in tokens.level(inner.clone()).filter_map(|at| attributes::bracket(tokens, at)) {
            if attributes::within(tokens, bracket).iter().any(|it| it.path != "doc" || !it.has_value) {
                stream.tokens(tokens, bracket..tokens.after(bracket));
            }
        }
        self.digests[scope] = stream.digest();
        describe(tokens, &found, &mut self.facts.items[scope]);
        self.doctests(inner.clone(), "", within);

        let first = self.digests.len();
        heads::split(tokens, inner.end..range.end).for_each(|head| self.item(&head, within));
        let may_write_tests = |(item, scope): (&Item, &Scope)| {
            scope.parent as usize == within.parent
                && (matches!(item.kind, Kind::Invocation | Kind::Other)
                    || !item.attributes.iter().all(|it| known::is_self_contained(it)))
        };
        if self.facts.items[first..].iter().zip(&self.facts.scopes[first..]).any(may_write_tests) {
            self.stand_in(within, Kind::Generated);
        }
    }

    fn item(&mut self, head: &Head, within: &Within) {
        let tokens = self.tokens;
        let kind = if head.kind == Kind::Module && within.depth >= MAX_DEPTH { Kind::Other } else { head.kind };
        let name = tokens.name(head.name).filter(|_| head.name != head.keyword).unwrap_or_default();
        let mut item = Item { kind, name: name.into(), is_public: head.is_public, ..Item::default() };
        let found = attributes::all(tokens, head.attributes.clone());
        describe(tokens, &found, &mut item);
        match kind {
            Kind::Import => self.imports(head, item, within),
            Kind::Module => self.inline_module(head, item, within),
            Kind::Invocation => self.invocation(head, item, within),
            _ => self.definition(head, item, within),
        }
    }

    fn imports(&mut self, head: &Head, item: Item, within: &Within) {
        let tokens = self.tokens;
        let leaves = match tokens.text(head.keyword) {
            "use" => imports::leaves(tokens, head.keyword + 1..head.range.end - 1),
            _ => vec![imports::of_crate(tokens, head.keyword + 2)],
        };
        for leaf in leaves {
            let label = format!("{} {} as {}", tokens.text(head.keyword), leaf.path, leaf.name);
            let mut stream = Stream::of(tokens, head.range.start..head.keyword);
            stream.text(&label);
            let (name, mentions) = (leaf.name.clone(), Mentions { imports: vec![leaf], ..Mentions::default() });
            self.add(within, label, Item { name, mentions, ..item.clone() }, self.span(head), &stream);
        }
        self.doctests(head.attributes.clone(), "", within);
    }

    fn inline_module(&mut self, head: &Head, item: Item, within: &Within) {
        let (name, body) = (item.name.clone(), head.name + 1);
        let stream = Stream::of(self.tokens, head.range.start..body);
        let scope = self.add(within, format!("mod {name}"), item, self.span(head), &stream);
        let mut scanner = self.scanner();
        scanner.scan(head.attributes.clone(), Mode::default());
        self.keep(scope, scanner);
        let prefix = format!("{}{name}::", within.prefix);
        let inside = Within { parent: scope, prefix, conditions: Vec::new(), depth: within.depth + 1 };
        self.doctests(head.attributes.clone(), "", &inside);
        self.module(scope, self.tokens.inside(body), &inside, stream);
    }

    fn definition(&mut self, head: &Head, mut item: Item, within: &Within) {
        let (tokens, mut scanner) = (self.tokens, self.scanner());
        let body = head.body.map_or(0..0, |it| tokens.inside(it));
        let keyword = tokens.text(head.keyword);
        let (mut label, mut title) = (format!("{keyword} {}", tokens.text(head.name)), item.name.clone());
        let (mut range, mut mode) = (head.range.clone(), Mode::default());
        let has_members = matches!(item.kind, Kind::Impl | Kind::Trait);
        let methods = if has_members { self.methods_in(body.clone()) } else { Vec::new() };
        let mut owner = title.clone();
        match item.kind {
            Kind::Impl => {
                let parts = ImplParts::new(tokens, head.keyword + 1..head.range.end);
                item.is_inherent = parts.both == parts.subject;
                let subject = parts.header(tokens).subject;
                (label, title) = (format!("impl {}", tokens.joined(parts.both)), tokens.joined(parts.subject));
                owner = subject.map_or_else(|| title.clone(), |it| paths::last(&it).into());
            }
            Kind::Trait => {
                let name =
                    |it: Head| if it.kind == Kind::Invocation { "*" } else { tokens.name(it.name).unwrap_or("*") };
                let items = attributes::skip(tokens, body.clone(), true)..body.end;
                item.members = heads::split(tokens, items).map(|it| name(it).into()).collect();
            }
            Kind::Type if keyword == "enum" => {
                scanner.definitions = head.body.map(|it| heads::variants(tokens, it)).unwrap_or_default();
                item.members = scanner.definitions.iter().filter_map(|&at| tokens.name(at)).map(Into::into).collect();
            }
            Kind::Macro => {
                scanner.mentions.only_wraps = wrappers::only_wraps(tokens, body.clone());
                (range, mode) = (body, Mode { is_in_macro: true, ..mode });
            }
            Kind::Mount => range = head.attributes.clone(),
            // rstest takes a parameter's name for that of a fixture.
            Kind::Function if item.is_test || item.attributes.iter().any(|it| paths::last(it) == "fixture") => {
                let signature = head.name + 1..head.body.unwrap_or(head.range.end);
                let parameters = signature.filter(|&at| tokens.text(at + 1) == ":").filter_map(|at| tokens.name(at));
                let names = parameters.flat_map(|it| [it, it.strip_prefix('_').unwrap_or(it)]);
                scanner.mentions.paths.extend(names.map(Into::into));
            }
            _ => {}
        }
        item.members.sort_unstable();
        item.signature = if item.kind == Kind::Function { self.signature(head) } else { None };
        scanner.holes = Self::holes(&item, &methods);
        scanner.scan(range, mode);
        let stream = Stream::without(tokens, head.range.clone(), &scanner.holes);
        let scope = self.add(within, label.clone(), item, self.span(head), &stream);
        self.keep(scope, scanner);
        self.methods((scope, &label, &owner), &methods, within);
        self.item_doctests(scope, head, &title, within);
    }

    fn span(&self, head: &Head) -> Span {
        let list = &self.tokens.list;
        let (first, last) = (&list[head.range.start], &list[head.range.end - 1]);
        let name = list.get(head.name).unwrap_or(last);
        let name_columns = (name.column, name.column + name.text.len() as u32);
        Span { first_line: first.line, last_line: last.line, name_line: name.line, name_columns }
    }
}

fn describe(tokens: &Tokens, found: &[Attribute], item: &mut Item) {
    item.conditions.extend(attributes::conditions(tokens, found));
    for attribute in found {
        let first = attribute.arguments.start;
        match &*attribute.path {
            "path" => item.places.extend(tokens.string(first).map(|it| (attribute.guard(tokens), it))),
            "proc_macro" | "proc_macro_attribute" => item.kind = Kind::Procedure,
            "proc_macro_derive" => (item.kind, item.name) = (Kind::Procedure, tokens.text(first).into()),
            path => item.is_test |= item.kind == Kind::Function && known::is_test_attribute(path),
        }
        let is_kept = !known::is_inert(&attribute.path) || paths::last(&attribute.path).starts_with("macro_");
        item.attributes.extend(is_kept.then(|| attribute.macros(tokens)).into_iter().flatten());
    }
}
