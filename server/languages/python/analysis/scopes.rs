//! Divides a file into scopes, and gives each reference to the one that it counts for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::module::{Module, qualify};
use super::roles;
use crate::syntax::{Capture, Match, Node, Places, Reference, Role, Scope, Span};

/// Further definitions of one name seem unused, and so count for the file. This avoids quadratic time.
const MAX_NAMESAKES: usize = 16;

/// The index of a definition that may become a scope, or nothing for the file itself.
type Holder = Option<usize>;

pub fn assemble<'a>(
    module: &Module<'a>,
    root: Node,
    matches: &[Match<'a>],
    references: Vec<(Node<'a>, Reference)>,
) -> (Vec<Scope>, Places) {
    let mentions = mentions(module, matches);
    let named = mentions.iter().map(|&(_, name)| name).collect();
    let mut division = Division { module, roles: roles::assign(module, matches, &named) };
    let references: Vec<_> =
        references.into_iter().map(|(node, it)| (division.holder_of(node, &it), node, it)).collect();
    let uses = division.uses(&mentions);
    division.choose_helpers(&uses, references.iter().map(|(holder, ..)| *holder));

    let mut table = Table::new(root);
    let indices = table.define(&division);
    let index = |holder: Holder| holder.map_or(0, |it| indices[it]);
    for (from, to) in uses.into_iter().map(|(from, to)| (index(from), indices[to])) {
        if to != 0 && to != from {
            table.scopes[from].references.push(Reference::Scope(to as u32));
        }
    }
    let is_in_function = |node: &Node| module.function_at(node.start_byte()).is_some();
    let late = references.iter().filter(|(holder, node, _)| index(*holder) == 0 && is_in_function(node));
    let late: FxHashSet<String> = late.filter_map(|(.., reference)| imported_name(reference)).collect();
    for (holder, node, reference) in references {
        match &reference {
            Reference::Unknown(unknown) => table.places.unknowns.push((*unknown, node.start_position().row as u32)),
            Reference::Import { name: Some(_), .. } => table.bound_hook(module, node),
            _ => {}
        }
        let is_deferred = match &reference {
            Reference::Import { .. } => true,
            Reference::Member(name) => name.match_indices('.').any(|(at, _)| late.contains(&name[..at])),
            _ => false,
        };
        let scope = match index(holder) {
            0 if is_deferred && is_in_function(&node) => table.deferred(),
            scope => scope,
        };
        table.scopes[scope].references.push(reference);
    }
    for found in matches {
        match found.capture {
            Capture::Binding if found.node.kind() == "identifier" => table.bound_hook(module, found.node),
            Capture::Collected => table.mark_collected(module, found, &indices),
            _ => {}
        }
    }
    table.finish()
}

fn imported_name(reference: &Reference) -> Option<String> {
    let Reference::Import { module, name, .. } = reference else { return None };
    Some(name.as_ref().map_or_else(|| module.clone(), |name| qualify(module, name)))
}

/// Each use of a name that one of the file's definitions has.
fn mentions<'a>(module: &Module<'a>, matches: &[Match<'a>]) -> Vec<(usize, &'a str)> {
    let visible = || module.definitions.iter().filter(|it| !it.is_local);
    let names: FxHashSet<&str> = visible().map(|it| it.name).collect();
    let headers: FxHashSet<usize> =
        visible().filter_map(|it| Some(it.node.child_by_field_name("name")?.id())).collect();
    let identifiers = matches.iter().filter(|it| it.capture == Capture::Reference && !headers.contains(&it.node.id()));
    identifiers.map(|it| (it.node.start_byte(), module.text(it.node))).filter(|(_, it)| names.contains(it)).collect()
}

struct Division<'m, 'a> {
    module: &'m Module<'a>,
    /// One for each definition.
    roles: Vec<Option<Role>>,
}

impl Division<'_, '_> {
    /// The nearest definition with a role, else the one at the top level, which may turn out to be a helper.
    fn holder(&self, definition: Option<usize>) -> Holder {
        let is_holder = |&it: &usize| self.roles[it].is_some() || self.module.definitions[it].parent.is_none();
        self.module.outwards(definition).find(is_holder)
    }

    /// Decorators and class bodies run on import, but a patch or a mark in them takes effect only with the test.
    fn holder_of(&self, node: Node, reference: &Reference) -> Holder {
        let at = node.start_byte();
        let is_deferred = matches!(reference, Reference::Mock(_) | Reference::Fixture(_));
        self.holder(if is_deferred { self.module.definition_at(at) } else { self.module.function_at(at) })
    }

    /// Which holder names which definition.
    fn uses(&self, mentions: &[(usize, &str)]) -> Vec<(Holder, usize)> {
        if self.roles.iter().all(Option::is_none) {
            return Vec::new();
        }
        let definitions = &self.module.definitions;
        let mut by_name: FxHashMap<(Option<usize>, &str), Vec<usize>> = FxHashMap::default();
        for (index, definition) in definitions.iter().enumerate() {
            // A fixture is requested, not named.
            if self.holder(Some(index)) == Some(index) && !matches!(self.roles[index], Some(Role::Fixture { .. })) {
                let namesakes = by_name.entry((definition.parent, definition.name)).or_default();
                namesakes.extend((namesakes.len() < MAX_NAMESAKES).then_some(index));
            }
        }
        let mut uses = FxHashSet::default();
        for &(at, name) in mentions {
            let around = self.module.definition_at(at);
            // An annotation or a base class is named for the sake of its definition.
            let header =
                around.filter(|&it| (definitions[it].node.start_byte()..definitions[it].body.start).contains(&at));
            let from = self.holder(self.module.function_at(at).or(header));
            let visible = self.module.outwards(around).map(Some).chain([None]);
            let named = visible.filter_map(|parent| by_name.get(&(parent, name))).flatten();
            uses.extend(named.filter(|&&to| Some(to) != from).map(|&to| (from, to)));
        }
        uses.into_iter().collect()
    }

    /// Makes a helper of each definition that leads to a reference, and that only tests, fixtures and hooks lead to.
    fn choose_helpers(&mut self, uses: &[(Holder, usize)], with_references: impl Iterator<Item = Holder>) {
        let is_plain = |index: usize| self.roles[index].is_none();
        let forwards = || uses.iter().filter(|&&(_, to)| is_plain(to)).map(|&(from, to)| (from, Some(to)));
        let with_roles = || (0..self.roles.len()).filter(|&it| !is_plain(it)).map(Some);
        let used = reach(with_roles(), forwards());

        let is_exposed = |&index: &usize| {
            let definition = &self.module.definitions[index];
            is_plain(index)
                && definition.parent.is_none()
                && (!used.contains(&Some(index)) || roles::may_be_registered(self.module, definition))
        };
        let in_file = reach((0..self.roles.len()).filter(is_exposed).map(Some).chain([None]), forwards());
        let useful = reach(with_references.chain(with_roles()), uses.iter().map(|&(from, to)| (Some(to), from)));
        for index in used.into_iter().filter(|it| !in_file.contains(it) && useful.contains(it)).flatten() {
            self.roles[index].get_or_insert(Role::Helper);
        }
    }
}

fn reach(starts: impl Iterator<Item = Holder>, edges: impl Iterator<Item = (Holder, Holder)>) -> FxHashSet<Holder> {
    let mut successors: FxHashMap<Holder, Vec<Holder>> = FxHashMap::default();
    for (from, to) in edges {
        successors.entry(from).or_default().push(to);
    }
    let (mut reached, mut pending) = (FxHashSet::default(), starts.collect::<Vec<_>>());
    while let Some(next) = pending.pop() {
        if reached.insert(next) {
            pending.extend(successors.remove(&next).unwrap_or_default());
        }
    }
    reached
}

struct Table {
    scopes: Vec<Scope>,
    places: Places,
    /// By parent and symbol.
    indices: FxHashMap<(u32, String), usize>,
}

impl Table {
    fn new(root: Node) -> Table {
        let file = Span { last_line: last_line(root), ..Span::default() };
        let places = Places { scopes: vec![file], ..Places::default() };
        Table { scopes: vec![Scope::default()], places, indices: FxHashMap::default() }
    }

    /// Adds the definitions that have roles. Returns the scope of every definition, which is 0 for the others.
    fn define(&mut self, division: &Division) -> Vec<usize> {
        let module = division.module;
        let mut indices = vec![0; module.definitions.len()];
        for (index, definition) in module.definitions.iter().enumerate() {
            let parent = definition.parent.map_or(0, |it| indices[it]);
            let Some(role) = division.roles[index] else {
                // pytest cannot make an instance of a class with a constructor, unless unittest does it.
                let class = definition.parent.filter(|_| parent != 0 && definition.name == "__init__");
                if class.is_some_and(|it| roles::bases(module, &module.definitions[it]).is_empty()) {
                    self.scopes[parent].collected = Some(false);
                }
                continue;
            };
            let name = match role {
                Role::Fixture { .. } => roles::fixture_name(module, definition),
                _ if parent == 0 => definition.name.to_owned(),
                _ => format!("{}::{}", self.scopes[parent].name, definition.name),
            };
            let references = match role {
                Role::Suite => roles::bases(module, definition).into_iter().map(Reference::Base).collect(),
                Role::Test | Role::Fixture { .. } => {
                    roles::parameters(module, definition).map(|it| Reference::Fixture(Some(it.into()))).collect()
                }
                _ => Vec::new(),
            };
            let symbol = definition.name.to_owned();
            let scope = Scope { name, symbol, parent: parent as u32, role, collected: None, references };
            let name_node = definition.node.child_by_field_name("name").unwrap_or(definition.node);
            indices[index] = self.add(scope, span(definition.outer, name_node));
        }
        indices
    }

    /// A second definition of a name joins the first, since either may be the one that runs.
    fn add(&mut self, scope: Scope, span: Span) -> usize {
        let key = (scope.parent, scope.symbol.clone());
        let is_same = |&it: &usize| (self.scopes[it].role, &self.scopes[it].name) == (scope.role, &scope.name);
        if let Some(index) = self.indices.get(&key).copied().filter(is_same) {
            self.scopes[index].references.extend(scope.references);
            self.places.scopes[index] = span;
            return index;
        }
        self.indices.insert(key, self.scopes.len());
        self.scopes.push(scope);
        self.places.scopes.push(span);
        self.scopes.len() - 1
    }

    fn deferred(&mut self) -> usize {
        self.add(Scope { role: Role::Deferred, ..Scope::default() }, self.places.scopes[0])
    }

    /// pytest finds hooks by name, so one may be imported or assigned as well as defined.
    fn bound_hook(&mut self, module: &Module, name: Node) {
        let text = module.text(name);
        if roles::is_hook(text) && module.owner_at(name.start_byte()).is_none() {
            let hook = Scope { name: text.into(), symbol: text.into(), role: Role::Hook, ..Scope::default() };
            self.add(hook, span(name, name));
        }
    }

    fn mark_collected(&mut self, module: &Module, found: &Match, indices: &[usize]) {
        let owner = module.owner_at(found.node.start_byte());
        if owner.is_some_and(|it| !module.definitions[it].is_class || indices[it] == 0) {
            return;
        }
        let around = owner.map_or(0, |it| indices[it]);
        let index = match found.name {
            Some(name) => self.indices.get(&(around as u32, module.text(name).to_owned())).copied(),
            None => Some(around),
        };
        if let Some(index) = index {
            self.scopes[index].collected = Some(found.node.kind() == "true");
        }
    }

    fn finish(mut self) -> (Vec<Scope>, Places) {
        for scope in &mut self.scopes {
            scope.references.sort_unstable();
            scope.references.dedup();
        }
        self.places.unknowns.sort_unstable_by_key(|&(unknown, line)| (line, unknown));
        self.places.unknowns.dedup();
        (self.scopes, self.places)
    }
}

fn span(definition: Node, name: Node) -> Span {
    let (start, end) = (name.start_position(), name.end_position());
    Span {
        first_line: definition.start_position().row as u32,
        last_line: last_line(definition),
        name_line: start.row as u32,
        name_columns: (start.column as u32, end.column as u32),
    }
}

fn last_line(node: Node) -> u32 {
    let end = node.end_position();
    end.row.saturating_sub(usize::from(end.column == 0)) as u32
}
