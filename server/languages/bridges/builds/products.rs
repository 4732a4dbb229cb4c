//! What each such crate is built from, and which files import the result.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::crates::{Crate, Crates};
use crate::graph::{Bridge, Link, Linked, Providers, Via};
use crate::languages::bridges::{Side, crossing, qualified, references};
use crate::languages::rust::Library;
use crate::model::{Digest, FilePath};
use crate::syntax::ports::{Port, Topic};
use crate::syntax::{Facts, Reference, Unknown};

/// Below a package's folder, these hold no part of its library.
const ASIDE: [&str; 5] = ["tests", "benches", "examples", "src/bin", "src/main.rs"];
/// A build script may compile any file with one of these endings.
const COMPILED: [&str; 10] = [".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".s", ".S", ".proto", ".udl"];

const NEVER_BUILT: [&str; 9] =
    [".md", ".rst", ".pyi", ".so", ".dylib", ".wasm", "pyproject.toml", "tctx.toml", "uv.lock"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Extension,
    WebAssembly,
}

#[derive(Clone, Debug)]
pub struct Product {
    pub kind: Kind,
    pub(super) origin: Arc<Crate>,
    /// What it is imported as. An extension's may be dotted.
    pub names: Vec<String>,
    pub(super) sources: Arc<[FilePath]>,
    /// The other files that it is built from, which count as their bytes.
    pub(super) data: Arc<[FilePath]>,
    /// Of `sources`, without their comments.
    pub(super) hash: Digest,
    pub(super) importers: Arc<BTreeSet<FilePath>>,
    /// The folders where those expect to find it.
    pub(super) places: Arc<BTreeSet<FilePath>>,
    /// The installed packages that those take it from.
    imported_as: Arc<BTreeSet<String>>,
}

impl Product {
    pub fn folder(&self) -> &FilePath {
        &self.origin.own().folder
    }

    /// The names that it may be installed under.
    pub fn packages(&self) -> impl Iterator<Item = &String> {
        self.names.iter().chain(self.imported_as.iter())
    }

    /// Whether a file of this name is a build of it.
    pub fn is_built_as(&self, file: &str) -> bool {
        let (Some((stem, _)), library) = (file.split_once('.'), &self.origin.own().name) else { return false };
        match self.kind {
            Kind::WebAssembly => file.ends_with(".wasm") && stem.trim_end_matches("_bg") == library,
            Kind::Extension => {
                let is_named =
                    self.names.iter().any(|name| last(name) == stem) || stem.strip_prefix("lib") == Some(library);
                is_named && [".so", ".dylib"].iter().any(|ending| file.ends_with(ending))
            }
        }
    }

    pub(super) fn hash(&mut self, files: &dyn Linked) {
        let project = self.origin.project.as_ref().map(|it| it.fingerprint);
        let hashes: Vec<_> = self.sources.iter().map(|path| (path, files.hash(path))).collect();
        self.hash = Digest::of_value(&(hashes, project.filter(|_| self.kind == Kind::Extension)));
    }
}

struct Index {
    products: Vec<Product>,
    /// By the last part of each name.
    by_name: FxHashMap<String, Vec<usize>>,
}

/// The scope that imports a product, the product, and where it looks.
type Import = (u32, usize, Place);

#[derive(Clone)]
enum Place {
    Unknown,
    Folder(FilePath),
    Package(String),
}

impl Bridge for Crates {
    fn index(&self, files: &dyn Linked) -> Option<Arc<dyn Providers>> {
        Some(Index::new(self, files)).filter(|it| !it.products.is_empty()).map(|it| Arc::new(it) as _)
    }
}

impl Providers for Index {
    fn crossings(&self, files: &dyn Linked, path: &FilePath, facts: &Facts) -> Vec<Link> {
        let imports: BTreeSet<_> =
            self.imports(files, path, facts).into_iter().map(|(scope, it, _)| (scope, it)).collect();
        let crossings = |(scope, product): (u32, usize)| {
            let Product { sources, data, .. } = &self.products[product];
            sources
                .iter()
                .chain(data.iter())
                .filter(|it| files.is_file(it))
                .map(move |it| crossing(scope, it, Via::Embed))
        };
        imports.into_iter().flat_map(crossings).collect()
    }
}

pub fn with_users(crates: &Crates, files: &dyn Linked) -> Vec<Product> {
    let mut index = Index::new(crates, files);
    let all = if index.products.is_empty() { Vec::new() } else { files.below(&FilePath::root()) };
    for path in all {
        for (_, product, place) in
            files.facts(&path).map(|facts| index.imports(files, &path, &facts)).unwrap_or_default()
        {
            let product = &mut index.products[product];
            Arc::make_mut(&mut product.importers).insert(path.clone());
            match place {
                Place::Folder(folder) => drop(Arc::make_mut(&mut product.places).insert(folder)),
                Place::Package(name) => drop(Arc::make_mut(&mut product.imported_as).insert(name)),
                Place::Unknown => {}
            }
        }
    }
    index.products
}

impl Index {
    fn new(crates: &Crates, files: &dyn Linked) -> Index {
        let mut products = Vec::new();
        for origin in &crates.0 {
            let (own, ports) = (origin.own(), files.ports(Topic::Builds));
            let offered = |libraries: &[Library]| {
                let is_own = |path| libraries.iter().any(|library| is_part_of(origin, library, path));
                ports.iter().filter(|(path, _)| is_own(path)).map(|(_, port)| port).collect::<Vec<_>>()
            };
            let is_wasm = origin.is_cdylib && offered(&origin.libraries).contains(&&Port::WebAssembly);
            let modules = offered(&origin.libraries[..1]).into_iter();
            let modules: Vec<&String> =
                modules.filter_map(|it| if let Port::Extension(name) = it { Some(name) } else { None }).collect();
            let is_extension = origin.project.is_some() || !modules.is_empty() || (origin.is_cdylib && !is_wasm);
            // Any other module is inside the one that the library is named after.
            let python = match origin.project.as_ref().and_then(|it| it.module.as_ref()) {
                Some(module) => vec![module.clone()],
                None => modules
                    .first()
                    .copied()
                    .filter(|_| !modules.contains(&&own.name))
                    .into_iter()
                    .chain([&own.name])
                    .cloned()
                    .collect(),
            };
            let script = [&own.name, &own.package].into_iter().chain(&origin.aliases).cloned().collect();
            let kinds =
                [is_extension.then_some((Kind::Extension, python)), is_wasm.then_some((Kind::WebAssembly, script))];
            for (kind, names) in kinds.into_iter().flatten() {
                let ((sources, data), (hash, importers, places, imported_as)) =
                    (inputs(origin, files), Default::default());
                let (origin, sources, data) =
                    (Arc::new(origin.clone()), sources.into_iter().collect(), data.into_iter().collect());
                products.push(Product { kind, origin, names, sources, data, hash, importers, places, imported_as });
            }
        }
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for (index, product) in products.iter().enumerate() {
            let library = (product.kind == Kind::Extension).then(|| format!("lib{}", product.origin.own().name));
            let names: BTreeSet<String> =
                product.names.iter().map(|name| last(name).to_owned()).chain(library).collect();
            names.into_iter().for_each(|name| by_name.entry(name).or_default().push(index));
        }
        Index { products, by_name }
    }

    fn named(&self, name: &str, kind: Kind) -> impl Iterator<Item = usize> {
        self.by_name.get(name).into_iter().flatten().copied().filter(move |it| self.products[*it].kind == kind)
    }

    fn imports(&self, files: &dyn Linked, path: &FilePath, facts: &Facts) -> Vec<Import> {
        let (side, mut found) = (Side::of(path), Vec::new());
        for (scope, reference) in references(path, facts).filter(|_| matches!(side, Side::Python | Side::Script)) {
            let each = match (reference, side) {
                (Reference::Import { module, name: Some(name), .. }, Side::Python) => {
                    self.in_python(files, path, &qualified(module, name))
                }
                (Reference::Import { module, .. } | Reference::Member(module), Side::Python) => {
                    self.in_python(files, path, module)
                }
                (Reference::Import { module, .. }, _) => self.in_script(files, path, module),
                // As with `ctypes` or `WebAssembly.instantiate`.
                (Reference::Data(location), _) => {
                    let file = last_of(&location.glob, '/');
                    let named = self.by_name.get(file.split('.').next().unwrap_or(file).trim_end_matches("_bg"));
                    named
                        .into_iter()
                        .flatten()
                        .filter(|it| self.products[**it].is_built_as(file))
                        .map(|it| (*it, Place::Unknown))
                        .collect()
                }
                _ => Vec::new(),
            };
            found.extend(each.into_iter().map(|(product, place)| (scope, product, place)));
        }
        found
    }

    /// A module that Python's own files provide is no extension, whatever its name.
    fn in_python(&self, files: &dyn Linked, path: &FilePath, qualified: &str) -> Vec<(usize, Place)> {
        let mut found = Vec::new();
        for end in qualified.match_indices('.').map(|(at, _)| at).chain([qualified.len()]) {
            let (module, name) = (&qualified[..end], last(&qualified[..end]));
            for index in self.named(name, Kind::Extension).filter(|_| files.module(path, module).is_empty()) {
                let package = &module[..end - name.len()];
                let package =
                    package.strip_suffix('.').filter(|it| !it.is_empty() && !it.ends_with('.')).unwrap_or(package);
                let inside = match package {
                    "" => None,
                    "." => path.parent(),
                    _ => files.module(path, package).first().and_then(FilePath::parent),
                };
                let fits = |known: &String| match (known.rsplit_once('.'), &inside) {
                    _ if known == module => true,
                    (Some((outer, _)), Some(folder)) => folder.name() == last(outer),
                    (None, inside) => known == name && inside.is_some(),
                    _ => false,
                };
                let place = || Place::Folder(inside.clone().or(path.parent()).unwrap_or_default());
                found.extend(self.products[index].names.iter().any(fits).then(|| (index, place())));
            }
        }
        found
    }

    fn in_script(&self, files: &dyn Linked, path: &FilePath, module: &str) -> Vec<(usize, Place)> {
        let module = module.split('?').next().unwrap_or(module);
        let target = path.parent().filter(|_| module.starts_with('.')).and_then(|folder| folder.follow(module));
        let stem = last_of(module, '/').split('.').next().unwrap_or_default().trim_end_matches("_bg");
        let package = module.split('/').nth(usize::from(module.starts_with('@'))).filter(|_| target.is_none());
        let is_in_output = |index: &usize| {
            let product = &self.products[*index];
            let rest = target.as_ref().and_then(|it| it.below(product.folder()));
            product.kind == Kind::WebAssembly && rest.is_some_and(|rest| rest.starts_with("pkg"))
        };
        let named = [stem].into_iter().chain(package).flat_map(|name| self.named(name, Kind::WebAssembly));
        let mut found: BTreeSet<usize> = named.collect();
        found.extend((0..if module.contains("pkg") { self.products.len() } else { 0 }).filter(is_in_output));
        if found.is_empty() {
            return Vec::new();
        }
        // The project may have a module of its own with the crate's name, or keep what wasm-bindgen wrote.
        let kept = files.module(path, module);
        let is_glue = |index: usize, file: &FilePath| {
            let (folder, name) = (file.parent().unwrap_or_default(), &self.products[index].origin.own().name);
            ["wasm", "js", "wasm.d.ts"].iter().any(|ending| files.is_file(&folder.join(&format!("{name}_bg.{ending}"))))
        };
        found.retain(|index| kept.iter().all(|file| is_glue(*index, file)));
        let folders = kept.first().or(target.as_ref()).and_then(FilePath::parent).into_iter().chain(target.clone());
        let installed = package
            .map(|_| module.split('/').take(1 + usize::from(module.starts_with('@'))).collect::<Vec<_>>().join("/"));
        let places: Vec<Place> = folders.map(Place::Folder).chain(installed.map(Place::Package)).collect();
        found.into_iter().flat_map(|index| places.iter().map(move |place| (index, place.clone()))).collect()
    }
}

fn is_part_of(origin: &Crate, library: &Library, path: &FilePath) -> bool {
    let is_nested = origin.nested.iter().any(|other| other.len() > library.folder.len() && path.is_within(other));
    path.is_within(&library.folder) && !is_nested && !ASIDE.iter().any(|it| path.is_within(&library.folder.join(it)))
}

/// Its sources, and its other files.
fn inputs(origin: &Crate, files: &dyn Linked) -> (BTreeSet<FilePath>, BTreeSet<FilePath>) {
    let (mut pending, mut data) = (Vec::new(), BTreeSet::from_iter(origin.settings.iter().cloned()));
    for library in &origin.libraries {
        pending.extend(library.script.iter().chain([&library.root]).cloned());
        for path in files.below(&library.folder).into_iter().filter(|it| is_part_of(origin, library, it)) {
            match Side::of(&path) {
                Side::Rust => pending.push(path),
                _ if library.script.is_some() && COMPILED.iter().any(|it| path.ends_with(it)) => _ = data.insert(path),
                _ => {}
            }
        }
    }
    let mut sources = BTreeSet::new();
    while let Some(path) = pending.pop() {
        let Some(facts) = Some(&path).filter(|it| sources.insert((*it).clone())).and_then(|it| files.facts(it)) else {
            continue;
        };
        let is_script = origin.libraries.iter().any(|it| it.script.as_ref() == Some(&path));
        let embeds = references(&path, &facts).any(|(_, it)| matches!(it, Reference::Embed(_)));
        let borrows = facts.items.iter().any(|it| !it.places.is_empty() || !it.mentions.includes.is_empty());
        let names_files = facts.items.iter().any(|it| !it.mentions.file_names.is_empty());
        data.extend(
            origin
                .libraries
                .iter()
                .filter(|it| it.script.as_ref() == Some(&path))
                .flat_map(|it| read_by_script(origin, it, &facts, files)),
        );
        for link in if is_script || embeds || borrows || names_files { files.links(&path) } else { &[] } {
            match link.via {
                Via::Embed => drop(data.insert(link.to.clone())),
                Via::Data if is_script => drop(data.insert(link.to.clone())),
                Via::Import if borrows && Side::of(&link.to) == Side::Rust => pending.push(link.to.clone()),
                _ => {}
            }
        }
    }
    (sources, data)
}

/// The files in the folders that a build script names. If it works a path out, all that its package has but code and prose.
fn read_by_script(origin: &Crate, library: &Library, facts: &Facts, files: &dyn Linked) -> Vec<FilePath> {
    let is_data = |it: &FilePath| {
        let is_prose = it.name().starts_with('.') || NEVER_BUILT.iter().any(|ending| it.ends_with(ending));
        Side::of(it) == Side::Other && !is_prose && is_part_of(origin, library, it)
    };
    let references: BTreeSet<&Reference> = facts.scopes.iter().flat_map(|scope| &scope.references).collect();
    let read = references.into_iter().flat_map(|reference| match reference {
        Reference::Data(location) => {
            let fixed: Vec<&str> = location.glob.split('/').take_while(|it| !it.contains('*')).collect();
            let folder = library.folder.follow(&fixed.join("/")).filter(|it| !library.folder.is_within(it));
            folder.map(|it| files.below(&it)).unwrap_or_default()
        }
        Reference::Unknown(Unknown::Read | Unknown::Process) => {
            files.below(&library.folder).into_iter().filter(is_data).collect()
        }
        _ => Vec::new(),
    });
    read.collect()
}

fn last(dotted: &str) -> &str {
    last_of(dotted, if dotted.starts_with('@') { '/' } else { '.' })
}

fn last_of(text: &str, separator: char) -> &str {
    text.rsplit(separator).next().unwrap_or(text)
}
