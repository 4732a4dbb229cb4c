//! Keeps the fingerprint of every input that a known footprint names up to date.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::links::Links;
use crate::graph::View;
use crate::languages::{Runner, Unit};
use crate::model::{Aspect, Context, Digest, FilePath, FileSet, Folder, InputKey, Part, Pattern, Seal, UnitId, glob};
use crate::store::Shelf;
use crate::syntax::Hashes;
use crate::workspace::disk::Kind;
use crate::workspace::state::State;

/// Raise this when a change to tctx alters what belongs in a footprint. Older records then miss.
const FOOTPRINT_VERSION: u32 = 4;

/// The tool that only a unit's discovery depends on.
pub const DISCOVERY_TOOL: &str = "the sources that steer discovery";

/// A unit as one client sees it.
#[derive(Clone)]
pub struct Binding {
    pub unit: Arc<dyn Unit>,
    pub context: Arc<Context>,
    /// Missing if the root is not trusted or the toolchain is not there. No result is valid then.
    pub runner: Option<Arc<dyn Runner>>,
}

#[derive(Default)]
pub struct Inputs {
    file_sets: Vec<FileSet>,
    patterns: FxHashMap<String, Option<Pattern>>,
    /// The keys whose state is the client's, and the client whose state they hold now.
    contextual: Vec<InputKey>,
    context: Arc<Context>,
    pub(super) links: Links,
    /// By unit: the names of the facets that its runner last vouched for.
    facets: FxHashMap<UnitId, Vec<(String, Digest)>>,
    /// The contents that a compiler refused. A file with one counts as its bytes, however like a good one it parses.
    pub(super) rejected: FxHashSet<Digest>,
    /// Whether a compiler accepts a content, by the hash of both.
    pub(super) gated: FxHashMap<Digest, bool>,
    /// For a unit: the compiler, the revision and the hash of the footprints for which every source was last found judged.
    pub(super) all_gated: FxHashMap<UnitId, (Digest, u64, u64)>,
}

impl Inputs {
    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn rest(&mut self) {
        self.links.known = FxHashMap::default();
    }

    pub fn rejections(&self) -> usize {
        self.rejected.len()
    }

    pub fn file_sets(&self) -> &[FileSet] {
        &self.file_sets
    }
}

impl State {
    /// Makes the variables and tools those of this client. Returns the keys of the tools that all tests need.
    pub fn bind(&mut self, binding: &Binding) -> Vec<InputKey> {
        if self.inputs.context != binding.context {
            self.inputs.context = binding.context.clone();
            self.inputs.contextual.clone().iter().for_each(|key| self.refresh_input(key));
        }
        // A drop-in's flags may give other links than those that an editor asks for meanwhile.
        if let Some(runner) = binding.runner.as_ref().filter(|_| binding.unit.variant().is_some()) {
            runner.adopt();
            self.update_resolvers();
        }
        self.refresh_links();
        self.bind_facets(binding);
        let (unit, files) = (&binding.unit, self.sources.files(&self.db));
        let steering = unit
            .discovery_sources(&files)
            .into_iter()
            .map(|path| (self.sources.gist(&path).map(|gist| gist.whole), path));
        let discovery = Digest::of_value(&steering.collect::<Vec<_>>());
        let rules = self.config.as_ref().map(|config| config.rules()).ok();

        let mut tools = binding.runner.as_ref().map(|runner| runner.tools()).unwrap_or_default();
        tools.push((
            "tctx or its settings".into(),
            Digest::of_value(&(FOOTPRINT_VERSION, rules, binding.runner.is_some())),
        ));
        tools.push((
            "the set of files with hooks for the whole run".into(),
            Digest::of_value(&unit.shared_sources(&files)),
        ));
        drop(files);
        self.footprints.set_input(&InputKey::Tool(unit.id().clone(), DISCOVERY_TOOL.into()), discovery);
        let set = |(name, fingerprint)| {
            let key = InputKey::Tool(unit.id().clone(), name);
            self.footprints.set_input(&key, fingerprint);
            key
        };
        tools.into_iter().map(set).collect()
    }

    fn bind_facets(&mut self, binding: &Binding) {
        let facets = binding.runner.as_ref().map(|runner| runner.facets()).unwrap_or_default();
        let unit = binding.unit.id();
        if self.inputs.facets.get(unit).map_or(facets.is_empty(), |known| *known == facets) {
            return;
        }
        let old = self.inputs.facets.insert(unit.clone(), facets.clone()).unwrap_or_default();
        for (name, fingerprint) in old.into_iter().map(|(name, _)| (name, Digest::ABSENT)).chain(facets) {
            self.footprints.set_input(&InputKey::Tool(unit.clone(), name), fingerprint);
        }
    }

    /// Whether the footprint hashes today as it did when it was sealed.
    pub fn holds(&mut self, view: View, seal: &Seal) -> bool {
        self.dep_hash(view, &seal.footprint) == Some(seal.dep_hash)
    }

    pub fn dep_hash(&mut self, view: View, footprint: &Digest) -> Option<Digest> {
        self.refresh_links();
        self.footprints.dep_hash(view, footprint).or_else(|| {
            self.load_footprint(footprint);
            self.footprints.dep_hash(view, footprint)
        })
    }

    pub fn load_footprints(&mut self, footprints: &[Digest]) {
        self.reading(|state| footprints.iter().for_each(|footprint| state.load_footprint(footprint)));
    }

    /// A footprint with a part that is missing or damaged stays unknown, so its results miss.
    pub fn load_footprint(&mut self, footprint: &Digest) {
        if self.footprints.part(footprint).is_none() {
            self.reading(|state| state.load_parts(footprint));
        }
    }

    fn load_parts(&mut self, footprint: &Digest) {
        let mut seen = FxHashSet::default();
        let mut pending: Vec<(Digest, Option<Part>)> = vec![(*footprint, None)];
        while let Some((id, read)) = pending.pop() {
            if let Some(part) = read {
                self.add_part(id, &part);
            } else if self.footprints.part(&id).is_none() && seen.insert(id) {
                let Some(part) = self.store.get::<Part>(Shelf::Parts, &id).filter(|part| part.id() == id) else {
                    return;
                };
                let children: Vec<_> = part.parts.iter().map(|&child| (child, None)).collect();
                pending.push((id, Some(part)));
                pending.extend(children);
            }
        }
    }

    /// Its own parts must have been added.
    pub fn add_part(&mut self, id: Digest, part: &Part) {
        for key in &part.inputs {
            if self.footprints.has_input(key) {
                continue;
            }
            match (key, key.path()) {
                (_, Some(_)) | (InputKey::Tool(..), _) => {}
                (InputKey::Files(set), _) => self.inputs.file_sets.push(set.clone()),
                _ => self.inputs.contextual.push(key.clone()),
            }
            if let InputKey::Source(path, _) | InputKey::Links(path, _) = key
                && self.sources.content(path).is_none()
            {
                self.analyse(&[path]);
            }
            self.refresh_input(key);
            self.inputs.links.keys.extend(matches!(key, InputKey::Links(..)).then(|| key.clone()));
        }
        self.footprints.add(id, part);
        self.lighten();
    }

    pub fn refresh_inputs(&mut self, paths: &BTreeSet<FilePath>) {
        let mut keys: Vec<InputKey> = paths.iter().flat_map(|path| self.footprints.keys_of(path)).collect();
        keys.retain(|key| !matches!(key, InputKey::Links(..)));
        for set in self.inputs.file_sets.clone() {
            if paths.iter().any(|path| self.is_in_set(&set, path)) {
                keys.push(InputKey::Files(set));
            }
        }
        keys.iter().for_each(|key| self.refresh_input(key));
    }

    pub(super) fn refresh_input(&mut self, key: &InputKey) {
        let fingerprint = self.fingerprint(key);
        self.footprints.set_input(key, fingerprint);
    }

    fn fingerprint(&mut self, key: &InputKey) -> Digest {
        let (root, context) = (&self.host.root, &self.inputs.context);
        match key {
            InputKey::Source(path, aspect) => match (self.sources.content(path), aspect) {
                (Some(content), _) if self.inputs.rejected.contains(&content) => Some(content),
                (_, Aspect::Whole) => self.sources.gist(path).map(|gist| gist.whole),
                (content, _) => {
                    let own = self.sources.hashes(path).map(|hashes| source_fingerprint(hashes, aspect));
                    // A stand-in lacks every name, which must not pass for their absence.
                    content.filter(|&content| !self.sources.is_current(path, content)).or(own)
                }
            }
            .unwrap_or_else(|| self.bytes(path)),
            InputKey::Bytes(path) => self.bytes(path),
            InputKey::Presence(path) => self.disk.node(path).presence(),
            InputKey::Listing(folder) => {
                self.disk.entries(folder).map_or(Digest::ABSENT, |entries| Digest::of_value(&*entries))
            }
            InputKey::Stem { folder, stem } | InputKey::Variants { folder, stem } => {
                let entries = self.disk.entries(folder).unwrap_or_default();
                let from = &entries[entries.partition_point(|(name, _)| name < stem)..];
                let alike = from.iter().take_while(|(name, _)| name.starts_with(stem));
                let found: Vec<_> = alike.filter(|(name, _)| self.is_entry(key, name)).collect();
                if found.is_empty() { Digest::ABSENT } else { Digest::of_value(&found) }
            }
            InputKey::Entries { folder, .. } => {
                let entries = self.disk.entries(folder).unwrap_or_default();
                Digest::of_value(&entries.iter().filter(|(name, _)| self.is_entry(key, name)).collect::<Vec<_>>())
            }
            InputKey::Files(set) => {
                let mut files: Vec<FilePath> = self.disk.files().iter().cloned().collect();
                files.extend(self.local_files());
                files.retain(|path| self.is_in_set(set, path));
                self.disk.hash_all(&files);
                Digest::of_value(&files.iter().map(|path| (path, self.bytes(path))).collect::<Vec<_>>())
            }
            InputKey::Links(path, symbol) => self.links_fingerprint(path, symbol),
            InputKey::Variable(name) => context.fingerprint(root, name),
            InputKey::Environment => context.fingerprint_of_all(root),
            InputKey::Location(Folder::Root) => Digest::of(root.path().as_os_str().as_encoded_bytes()),
            InputKey::Location(Folder::Home) => Digest::of_value(&context.get("HOME")),
            // `bind` has set those that a runner still vouches for.
            InputKey::Tool(..) | InputKey::Company(_) => Digest::ABSENT,
        }
    }

    /// Ignored sources and settings that lie among files which are not, such as `local_settings.py` and `.env`.
    fn local_files(&mut self) -> Vec<FilePath> {
        let mut local = Vec::new();
        for folder in self.disk.folders().clone() {
            let entries = self.disk.entries(&folder).unwrap_or_default();
            let files = entries.iter().filter(|(_, kind)| *kind == Kind::File).map(|(name, _)| folder.join(name));
            local.extend(files.filter(|path| !self.disk.files().contains(path) && self.may_be_local(path)));
        }
        local
    }

    pub fn may_be_local(&self, path: &FilePath) -> bool {
        self.language_of(path).is_some() || path.name().starts_with(".env")
    }

    fn bytes(&mut self, path: &FilePath) -> Digest {
        match (self.disk.content(path), self.disk.node(path)) {
            (Some(content), node) => bytes_fingerprint(content, node.executable),
            (None, node) if node.kind == Kind::Absent => Digest::ABSENT,
            (None, node) => node.presence(),
        }
    }

    pub fn has_stem(&self, name: &str, stem: &str) -> bool {
        let is_module = || self.languages.iter().any(|language| language.may_be_imported(name));
        name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || (rest.starts_with('.') && is_module()))
    }

    /// Whether a key that stands for names in a folder covers this one.
    pub fn is_entry(&mut self, key: &InputKey, name: &str) -> bool {
        let mut matches = |text: &String| {
            let pattern = self.inputs.patterns.entry(text.clone()).or_insert_with(|| glob(text).ok());
            pattern.as_ref().map(|pattern| pattern.matches(&name.into()))
        };
        match key {
            InputKey::Entries { glob, except, .. } => {
                matches(glob) != Some(false) && except.as_ref().and_then(matches) != Some(true)
            }
            InputKey::Stem { stem, .. } => self.has_stem(name, stem),
            InputKey::Variants { stem, .. } => name.strip_prefix(stem).is_some_and(|rest| {
                rest.strip_prefix('.').map_or(rest.is_empty(), |ending| ending.chars().all(char::is_alphanumeric))
            }),
            key => matches!(key, InputKey::Listing(_)),
        }
    }

    /// Says nothing of whether the path is ignored.
    pub fn is_in_set(&mut self, set: &FileSet, path: &FilePath) -> bool {
        match set {
            FileSet::Below(folder) => path.is_within(folder),
            FileSet::DataBelow(folder) => path.is_within(folder) && self.is_data(path),
            FileSet::AssetsBelow(folder) => path.is_within(folder) && self.is_asset(path),
            FileSet::Glob(text) => {
                let pattern = self.inputs.patterns.entry(text.clone()).or_insert_with(|| glob(text).ok());
                pattern.as_ref().is_some_and(|pattern| pattern.matches(path))
            }
        }
    }
}

pub fn bytes_fingerprint(content: Digest, executable: bool) -> Digest {
    if executable { Digest::of(content.0) } else { content }
}

pub fn source_fingerprint(hashes: &Hashes, aspect: &Aspect) -> Digest {
    let place = |all: &[(String, Digest)], name| all.binary_search_by(|(it, _)| it.cmp(name)).ok();
    let find = |all: &[(String, Digest)], name| Some(all[place(all, name)?].1);
    match aspect {
        Aspect::Whole => hashes.whole,
        Aspect::Outline => hashes.outline,
        Aspect::Frame => hashes.frame,
        Aspect::Shell => hashes.shell,
        Aspect::Lines => hashes.lines,
        Aspect::OutlineLines => hashes.outline_lines,
        Aspect::BodyLines(name) => {
            *place(&hashes.bodies, name).and_then(|at| hashes.body_lines.get(at)).unwrap_or(&hashes.lines)
        }
        // A file that counts as its bytes has no bodies.
        Aspect::Body(name) => find(&hashes.bodies, name).unwrap_or(hashes.whole),
        // Whatever is not a section is in the shell.
        Aspect::Named(name) => find(&hashes.named, name).unwrap_or(Digest::ABSENT),
    }
}
