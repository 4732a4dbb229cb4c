//! Builds footprints from the union of what a job observed and what the graph knows.
//!
//! Scopes and their dependencies form a graph. Each strongly connected component becomes one part, so whatever many tests
//! share is stored and checked once.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::evidence::Evidence;
use super::narrowing::{Narrowing, Realms, Usage};
use super::outside::Outside;
use super::touches::Touches;
use crate::graph::{Via, View, components};
use crate::languages::Runner;
use crate::model::{
    Aspect, BlindSpot, CHANGED_MEANWHILE, Config, Digest, Execution, FilePath, FileSet, InputKey, Observation, Part,
    Reuse, Scope, Seal, TestId,
};
use crate::syntax::{Reference, Role, Unknown, Word};
use crate::workspace::cache::Binding;
use crate::workspace::state::State;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Observed(Scope),
    /// A scope of the static graph, other than a file's own.
    Static(FilePath, u32),
    /// Some of a file's sections. Many tests run the same few.
    Sections(FilePath, BTreeSet<u32>),
    /// What decides which tests a file has. Its tests need only the part that is `Scope::Listing`.
    Tests(FilePath),
}

/// What passes from a scope to all who use it, besides inputs.
#[derive(Clone, Default, PartialEq)]
struct Traits {
    /// With the inputs that stand in for each.
    unobserved: BTreeSet<(BlindSpot, Vec<InputKey>)>,
    services: BTreeSet<(BlindSpot, String)>,
    has_scratch_service: bool,
    untraced: Option<BlindSpot>,
    /// Its source may open a file or start a program that it does not name.
    reaches_out: bool,
    /// Why the result belongs to no one state of its inputs.
    unsettled: Option<String>,
    volatile: Option<String>,
    reads_positions: bool,
    /// It can read any constant of any source that it loads.
    explores_all: bool,
}

#[derive(Clone)]
struct Component {
    part: Option<Digest>,
    /// The lines of its sources, if any scope of the job reads positions.
    lines: Option<Digest>,
    /// The same for their outlines, and scopes that explore.
    outlines: Option<Digest>,
    traits: Arc<Traits>,
}

pub struct Sealed {
    pub seal: Seal,
    pub reuse: Reuse,
    pub blind_spots: Vec<BlindSpot>,
    pub uses_service: bool,
}

pub struct Builder<'a> {
    pub state: &'a mut State,
    config: Arc<Config>,
    touches: Touches<'a>,
    touched: FxHashMap<InputKey, Option<FilePath>>,
    components: FxHashMap<Node, Component>,
    narrowing: Narrowing,
    outside: Outside,
    /// The first sign that the job tested another work tree's code.
    pub borrowing: Option<String>,
    /// Only for a unit that observes modules.
    realms: Option<Realms>,
    /// Some scope of the job may, and then the lines of every body count.
    reads_line_tables: bool,
    /// Every part that a seal may name, to be stored with its present state.
    pub parts: FxHashMap<Digest, Part>,
}

impl<'a> Builder<'a> {
    /// `common` are the inputs of every test, and `roots` the scopes that will be sealed.
    pub fn new(
        state: &'a mut State,
        (binding, runner): (&Binding, &dyn Runner),
        evidence: &Evidence,
        touches: Touches<'a>,
        common: Vec<InputKey>,
        roots: Vec<Scope>,
    ) -> Builder<'a> {
        let config = state.config.clone().unwrap_or_default();
        let (touched, components, parts, reads_line_tables) = Default::default();
        let narrowing = Narrowing::new(state, evidence);
        let realms = binding.unit.observes_modules().then(|| Realms::new(&narrowing, evidence));
        let (outside, borrowing) = (Outside::new(&state.host.root, &binding.context), None);
        let mut builder = Builder {
            state,
            config,
            touches,
            touched,
            components,
            narrowing,
            outside,
            borrowing,
            realms,
            reads_line_tables,
            parts,
        };

        let mut nodes: Vec<Node> = roots.into_iter().map(root_of).collect();
        let mut numbers: FxHashMap<Node, u32> = nodes.iter().cloned().zip(0..).collect();
        let (mut edges, mut contents) = (Vec::new(), Vec::new());
        while let Some(node) = nodes.get(edges.len()).cloned() {
            let (mut inputs, uses, mut traits) = builder.expand(&node, binding, runner, evidence);
            if node == Node::Observed(Scope::Process) {
                inputs.extend(common.iter().cloned());
                traits.unsettled = (!runner.is_untouched())
                    .then(|| format!("its tools or settings {CHANGED_MEANWHILE}"))
                    .or(traits.unsettled);
            }
            let number = |used: Node| {
                *numbers.entry(used).or_insert_with_key(|used| {
                    nodes.push(used.clone());
                    nodes.len() as u32 - 1
                })
            };
            edges.push(uses.into_iter().map(number).collect::<Vec<u32>>());
            contents.push((inputs, traits));
        }
        builder.condense(nodes, &edges, contents);
        builder
    }

    fn expand(
        &mut self,
        node: &Node,
        binding: &Binding,
        runner: &dyn Runner,
        evidence: &Evidence,
    ) -> (Vec<InputKey>, Vec<Node>, Traits) {
        let (mut inputs, mut uses, mut traits) = (Vec::new(), Vec::new(), Traits::default());
        let (mut surroundings, mut usage) = (Vec::new(), Usage::default());
        let module = |file: &FilePath| Node::Observed(Scope::Module(file.clone()));
        let state = &mut *self.state;
        if let Node::Observed(Scope::Module(file) | Scope::Item(file, _)) | Node::Static(file, _) = node
            && state.sources.content(file).is_none()
        {
            state.analyse(&[file]);
        }
        match node {
            Node::Static(file, scope) => {
                uses.push(module(file));
                traits.reaches_out = static_scope(state, file, *scope, &mut inputs, &mut uses);
            }
            Node::Sections(file, indices) => {
                inputs = self.narrowing.inputs_of(file, indices);
                traits.reads_positions = reads_positions(state, file);
            }
            Node::Tests(file) => {
                uses.extend([Scope::Listing(file.clone()), Scope::Cases(file.clone())].map(Node::Observed));
                self.narrowing.list(&mut usage, file);
                inputs.extend(binding.unit.is_compiled().then(|| InputKey::Source(file.clone(), Aspect::Whole)));
            }
            Node::Observed(Scope::Item(file, scope)) => uses.push(node_of(file, *scope)),
            Node::Observed(Scope::Process) if binding.unit.observes_modules() => {}
            Node::Observed(Scope::Process) => {
                uses.extend(binding.unit.shared_sources(&state.sources.files(&state.db)).iter().map(module))
            }
            Node::Observed(Scope::Build) => uses.push(Node::Observed(Scope::Process)),
            Node::Observed(Scope::Module(file)) => {
                traits.reaches_out = static_scope(state, file, 0, &mut inputs, &mut uses);
                traits.reads_positions = reads_positions(state, file);
                let whole = InputKey::Source(file.clone(), Aspect::Whole);
                let is_narrowed = binding.unit.observes_functions() && self.realms.is_none();
                if is_narrowed && inputs.extract_if(.., |key| *key == whole).count() > 0 {
                    self.narrowing.load(&mut usage, file);
                }
            }
            Node::Observed(Scope::Listing(file)) => {
                uses.push(Node::Observed(Scope::Process));
                surroundings = runner.surroundings(file, &state.sources.files(&state.db));
                inputs.extend(declared_inputs(state, &self.config, file));
                if let Some(realms) = &self.realms {
                    uses.extend(realms.enter(&self.narrowing, &mut usage, file).iter().cloned().map(Node::Observed));
                }
            }
            Node::Observed(Scope::Test(test)) => {
                uses.push(Node::Observed(Scope::Listing(test.file.clone())));
                let means = |name: &str| binding.unit.means(name, &test.name);
                let guards = self.config.guard.iter().filter(|guard| guard.takes(&test.file, means));
                inputs.extend(guards.flat_map(|guard| keys_of_globs(state, guard.paths.texts())));
                let is_static = !binding.unit.observes_modules();
                let written = (!is_static).then(|| written_name(state, binding, test)).flatten();
                self.narrowing.define(&mut usage, &test.file, &binding.unit.sections_of(written.unwrap_or(&test.name)));
                match is_static.then(|| state.scope_of(&*binding.unit, &test.file, &test.name)).flatten() {
                    Some((scope, _)) => uses.push(Node::Static(test.file.clone(), scope as u32)),
                    // Any part of the file may have generated it.
                    None if binding.unit.is_compiled() => {
                        let count = state.sources.facts(&test.file).map_or(1, |it| it.scopes.len());
                        uses.extend((0..count as u32).map(|scope| node_of(&test.file, scope)));
                    }
                    None => {}
                }
            }
            Node::Observed(Scope::Shared(_) | Scope::Batch(..) | Scope::Cases(_)) => {}
        }

        let observed = if let Node::Observed(scope) = node { evidence.observations.get(scope) } else { None };
        for observation in observed.into_iter().flatten().cloned().chain(surroundings) {
            match observation {
                Observation::Input(key) => inputs.push(key),
                Observation::Uses(scope) => uses.push(Node::Observed(scope)),
                Observation::Ran(file, execution) => {
                    self.narrowing.run(&mut usage, &file, &execution);
                    uses.extend((!binding.unit.observes_modules()).then(|| module(&file)));
                    traits.reads_positions |=
                        matches!(execution, Execution::Outside(_)) && reads_positions(self.state, &file);
                }
                Observation::Explored(Some(file)) => usage.explored.push(file),
                Observation::Explored(None) => usage.explores_all = true,
                Observation::Unobserved { spot, instead } => drop(traits.unobserved.insert((spot, instead))),
                Observation::Service { spot, address } => drop(traits.services.insert((spot, address))),
                Observation::Untraced(spot) => traits.untraced = Some(spot),
                Observation::ScratchService => traits.has_scratch_service = true,
                Observation::Volatile(reason) => traits.volatile = Some(reason),
                Observation::Spoiled(reason) => traits.unsettled = Some(reason),
            }
        }
        match self.realms.as_ref().zip(test_file_of(node)) {
            Some((realms, file)) => drop(realms.follow_names(&self.narrowing, &mut usage, file)),
            None => self.narrowing.add_values(&mut usage),
        }
        inputs.extend(usage.inputs);
        let has_inputs = |(_, indices): &(FilePath, BTreeSet<u32>)| indices.last().is_some_and(|last| *last > 0);
        uses.extend(usage.sections.into_iter().filter(has_inputs).map(|(file, indices)| Node::Sections(file, indices)));
        traits.explores_all = usage.explores_all;
        traits.reads_positions |= usage.reads_positions;
        self.reads_line_tables |= usage.reads_line_tables;
        if binding.unit.observes_modules() {
            let has_run = |key: &&InputKey| matches!(key, InputKey::Source(_, Aspect::Whole));
            traits.reads_positions |=
                inputs.iter().filter(has_run).filter_map(InputKey::path).any(|path| reads_positions(self.state, path));
        }
        // Whoever copies the whole environment reads these too, without depending on them.
        if inputs.contains(&InputKey::Environment) {
            inputs.retain(|key| !matches!(key, InputKey::Variable(_)));
        }
        // That there is a folder for scratch files goes without saying, and would tie the result to its place.
        let scratch = self.state.host.root.key(binding.context.path("TMPDIR").unwrap_or_else(|| "/tmp".into()));
        inputs.retain(
            |key| !matches!(key, InputKey::Bytes(it) | InputKey::Presence(it) if *it == scratch && it.is_outside()),
        );
        let locations: Vec<InputKey> =
            inputs.iter().filter_map(InputKey::path).flat_map(|path| self.outside.locations(path)).collect();
        if let Some(reason) = self.borrowed_code(&inputs) {
            traits.volatile = Some(self.borrowing.get_or_insert(reason).clone());
        }
        inputs.extend(locations);
        traits.unsettled = traits.unsettled.or_else(|| self.first_touched(&inputs));
        (inputs, uses, traits)
    }

    /// Why the inputs are not this work tree's code, as after an editable install of another.
    fn borrowed_code(&self, inputs: &[InputKey]) -> Option<String> {
        let read = inputs.iter().filter(|key| matches!(key, InputKey::Source(..) | InputKey::Bytes(_)));
        read.filter_map(InputKey::path).find_map(|path| {
            let tree = self.outside.lender_of(path).filter(|_| !self.state.is_data(path))?;
            Some(format!("it uses {path}, from the work tree {}, in place of this tree's own", tree.display()))
        })
    }

    fn first_touched(&mut self, inputs: &[InputKey]) -> Option<String> {
        let touched = inputs.iter().find_map(|key| {
            self.touched.entry(key.clone()).or_insert_with(|| self.touches.of(self.state, key)).clone()
        });
        touched.map(|path| format!("{path} {CHANGED_MEANWHILE}"))
    }

    fn condense(&mut self, nodes: Vec<Node>, edges: &[Vec<u32>], mut contents: Vec<(Vec<InputKey>, Traits)>) {
        let needs_lines = contents.iter().any(|(_, traits)| traits.reads_positions);
        let lines_of = if self.reads_line_tables { |_: &Aspect| vec![Aspect::Lines] } else { Aspect::lines };
        let needs_outlines = contents.iter().any(|(_, traits)| traits.explores_all);
        let mut built: Vec<Option<Component>> = vec![None; nodes.len()];
        for members in components(edges) {
            let (mut inputs, mut traits) = (Vec::new(), Arc::new(Traits::default()));
            for &member in &members {
                let (own_inputs, own_traits) = std::mem::take(&mut contents[member as usize]);
                inputs.extend(own_inputs);
                merge(&mut traits, &Arc::new(own_traits));
            }
            let used = members.iter().flat_map(|&member| &edges[member as usize]);
            let used: Vec<&Component> = used.filter_map(|&node| built[node as usize].as_ref()).collect();
            used.iter().for_each(|component| merge(&mut traits, &component.traits));

            let mut sources_as = |aspects: fn(&Aspect) -> Vec<Aspect>, of: fn(&Component) -> Option<Digest>| {
                let mut keys = Vec::new();
                for key in &inputs {
                    if let InputKey::Source(path, own) = key {
                        keys.extend(aspects(own).into_iter().map(|aspect| InputKey::Source(path.clone(), aspect)));
                    }
                }
                self.intern(Part::new(keys, used.iter().filter_map(|component| of(component)).collect()))
            };
            let lines = needs_lines.then(|| sources_as(lines_of, |it| it.lines)).flatten();
            let outlines = needs_outlines.then(|| sources_as(|_| vec![Aspect::Outline], |it| it.outlines)).flatten();
            let part = self.intern(Part::new(inputs, used.iter().filter_map(|component| component.part).collect()));
            let component = Component { part, lines, outlines, traits };
            members.iter().for_each(|&member| built[member as usize] = Some(component.clone()));
        }
        self.components =
            nodes.into_iter().zip(built).filter_map(|(node, component)| Some((node, component?))).collect();
    }

    /// A part that would add nothing of its own is not made.
    fn intern(&mut self, part: Part) -> Option<Digest> {
        if part.inputs.is_empty() && part.parts.len() < 2 {
            return part.parts.first().copied();
        }
        let id = part.id();
        if !self.parts.contains_key(&id) {
            if self.state.footprints.part(&id).is_none() {
                self.state.add_part(id, &part);
            }
            self.parts.insert(id, part);
        }
        Some(id)
    }

    /// Whether the code that ran for a test file can touch state that outlasts a test.
    pub fn shares_state(&self, file: &FilePath) -> bool {
        self.realms.as_ref().is_some_and(|realms| realms.shares_state(file))
    }

    /// The footprint of one of the roots, which belongs to `file`, with some inputs more.
    pub fn seal(&mut self, scope: Scope, file: &FilePath, mut inputs: Vec<InputKey>) -> Option<Sealed> {
        let Component { part, lines, outlines, traits } = self.components.get(&root_of(scope))?.clone();
        let mut blind_spots = Vec::new();
        if !self.config.inputs_of(file).any(|declared| declared.complete) {
            for (spot, instead) in &traits.unobserved {
                blind_spots.push(spot.clone());
                inputs.extend(instead.iter().cloned());
            }
            if let Some(spot) = &traits.untraced {
                blind_spots.push(spot.clone());
                let files = if traits.reaches_out { FileSet::Below } else { FileSet::DataBelow };
                inputs.extend([InputKey::Files(files(FilePath::root())), InputKey::Environment]);
            }
        }
        let mut volatile = self.config.volatile.matches(file).then(|| "tctx.toml marks it as volatile".to_owned());
        volatile = volatile.or_else(|| traits.volatile.clone());
        for (spot, address) in traits.services.iter().filter(|(_, address)| !self.config.is_disposable(address)) {
            blind_spots.push(spot.clone());
            volatile = Some(format!("it depends on {address}, whose state tctx cannot see"));
        }
        let unsettled = traits.unsettled.clone().or_else(|| self.first_touched(&inputs));

        let parts = [part, lines.filter(|_| traits.reads_positions), outlines.filter(|_| traits.explores_all)];
        let parts = parts.into_iter().flatten().collect();
        let footprint = self.intern(Part::new(inputs, parts))?;
        let seal = Seal { footprint, dep_hash: self.state.dep_hash(View::SAVED, &footprint)? };
        let reuse = unsettled.map(Reuse::Unsettled).or(volatile.map(Reuse::Volatile)).unwrap_or(Reuse::Allowed);
        let uses_service = traits.has_scratch_service || !traits.services.is_empty();
        Some(Sealed { seal, reuse, blind_spots, uses_service })
    }
}

fn root_of(scope: Scope) -> Node {
    if let Scope::Listing(file) = scope { Node::Tests(file) } else { Node::Observed(scope) }
}

fn test_file_of(node: &Node) -> Option<&FilePath> {
    match node {
        Node::Tests(file) | Node::Observed(Scope::Listing(file) | Scope::Batch(file, _)) => Some(file),
        Node::Observed(Scope::Test(test)) => Some(&test.file),
        _ => None,
    }
}

/// A test's name as the source writes it, which for a table has placeholders.
fn written_name<'a>(state: &'a State, binding: &Binding, test: &TestId) -> Option<&'a String> {
    let (scope, _) = state.scope_of(&*binding.unit, &test.file, &test.name)?;
    Some(&state.sources.facts(&test.file)?.scopes.get(scope)?.name)
}

/// Whether any use of the file does.
fn reads_positions(state: &State, file: &FilePath) -> bool {
    state.sources.facts(file).is_some_and(|facts| facts.reads_positions)
        && !state.sources.places(file).iter().flat_map(|it| &*it.sections).any(|it| it.mentions(Word::POSITIONS))
}

fn node_of(file: &FilePath, scope: u32) -> Node {
    if scope == 0 { Node::Observed(Scope::Module(file.clone())) } else { Node::Static(file.clone(), scope) }
}

/// Adds what the graph knows of one scope. Returns `Traits::reaches_out`.
fn static_scope(state: &State, file: &FilePath, index: u32, inputs: &mut Vec<InputKey>, uses: &mut Vec<Node>) -> bool {
    let scope = state.sources.facts(file).and_then(|facts| facts.scopes.get(index as usize));
    if scope.is_some_and(|it| it.role == Role::Deferred) {
        return false;
    }
    for link in state.sources.links(&state.db, file).iter().filter(|link| link.from == index) {
        match link.via {
            Via::Import | Via::Mock => uses.push(node_of(&link.to, link.to_scope)),
            Via::Embed => inputs.push(InputKey::Bytes(link.to.clone())),
            Via::Data | Via::Guess => {}
        }
    }
    let compiled = scope.and_then(|it| Some((it, state.languages[state.language_of(file)?].compiled_aspect(it)?)));
    let Some((scope, aspect)) = compiled else {
        inputs.extend((index == 0 || scope.is_none()).then(|| InputKey::Source(file.clone(), Aspect::Whole)));
        return false;
    };
    inputs.extend([InputKey::Source(file.clone(), aspect), InputKey::Links(file.clone(), scope.symbol.clone())]);
    inputs.extend(scope.references.iter().filter_map(|reference| match reference {
        Reference::Variable(name) => Some(InputKey::Variable(name.clone())),
        Reference::Unknown(Unknown::Variable) => Some(InputKey::Environment),
        Reference::Unknown(Unknown::Unparsed) => Some(InputKey::Files(FileSet::Below(FilePath::root()))),
        _ => None,
    }));
    let reaches_out =
        |it: &Reference| matches!(it, Reference::Data(_) | Reference::Unknown(Unknown::Read | Unknown::Process));
    scope.references.iter().any(reaches_out)
}

fn merge(traits: &mut Arc<Traits>, other: &Arc<Traits>) {
    if **traits == Traits::default() {
        *traits = other.clone();
    } else if **other != Traits::default() && !Arc::ptr_eq(traits, other) {
        let traits = Arc::make_mut(traits);
        traits.unobserved.extend(other.unobserved.iter().cloned());
        traits.services.extend(other.services.iter().cloned());
        traits.unsettled = traits.unsettled.take().or_else(|| other.unsettled.clone());
        traits.volatile = traits.volatile.take().or_else(|| other.volatile.clone());
        traits.untraced = traits.untraced.take().or_else(|| other.untraced.clone());
        traits.reaches_out |= other.reaches_out;
        traits.has_scratch_service |= other.has_scratch_service;
        traits.reads_positions |= other.reads_positions;
        traits.explores_all |= other.explores_all;
    }
}

fn declared_inputs(state: &State, config: &Config, file: &FilePath) -> Vec<InputKey> {
    let mut inputs = Vec::new();
    for declared in config.inputs_of(file) {
        inputs.extend(declared.variables.iter().cloned().map(InputKey::Variable));
        inputs.extend(keys_of_globs(state, declared.files.texts()));
    }
    inputs
}

/// A glob sees only what is not ignored, so a plain name is also taken as a path, which may be anywhere.
fn keys_of_globs(state: &State, texts: Vec<&str>) -> Vec<InputKey> {
    let mut inputs = Vec::new();
    for text in texts {
        inputs.push(InputKey::Files(FileSet::Glob(text.into())));
        inputs.extend((!text.contains(['*', '?', '[', '{'])).then(|| InputKey::Bytes(state.host.root.key(text))));
    }
    inputs
}
