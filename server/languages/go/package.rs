//! One package as it is on disk, ignored files included.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::analysis::{self, GoGrammar};
use super::embed::{self, names_in};
use super::names;
use super::platform::Platform;
use super::published::Described;
use crate::graph::{Files, Snapshot};
use crate::model::{Digest, FilePath, InputKey, Root, Signature};
use crate::syntax::{self, Facts, Places};

/// A file that changed within this time may have done so after the job's snapshot.
const RECENT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Package {
    pub folder: FilePath,
    /// Set for one in the module cache, which never changes. Its files are then not read here.
    pub published: Option<Arc<Described>>,
    /// The inactive ones too.
    pub sources: Vec<Source>,
    /// With the hash of each.
    pub native: Vec<(FilePath, Digest)>,
    pub library: Side,
    /// Empty unless its tests are wanted.
    pub tests: Side,
    /// Covers what its importers are compiled with, without comments.
    pub code: Digest,
    signatures: Vec<(FilePath, Option<Signature>)>,
}

/// What either the test files or the others need.
#[derive(Default)]
pub struct Side {
    /// Each import path, with the index of its package. The standard library is left out.
    pub imports: Vec<(String, usize)>,
    pub embedded: Vec<InputKey>,
    /// Some of its imports are not known.
    pub is_open: bool,
}

pub struct Source {
    pub path: FilePath,
    pub facts: Arc<Facts>,
    pub places: Places,
    pub content: Digest,
    pub is_active: bool,
    /// It is not among the workspace's files, as one that git ignores.
    pub is_unlisted: bool,
    whole: Digest,
}

impl Source {
    fn read(root: &Root, path: FilePath, is_recent: bool, snapshot: &Snapshot, platform: &Platform) -> Source {
        let is_current = |[content, _]: &[Digest; 2]| !is_recent || root.read(&path).map(Digest::of) == Some(*content);
        let known = || {
            let digests = snapshot.digests(&path).filter(is_current)?;
            Some((snapshot.facts(&path)?, snapshot.places(&path)?.clone(), digests))
        };
        let (facts, places, [content, whole]) = known().unwrap_or_else(|| {
            let bytes = root.read(&path).unwrap_or_default();
            let analysis = syntax::analyse(&GoGrammar, &bytes, None).analysis;
            (analysis.facts, analysis.places, [Digest::of(bytes), analysis.hashes.whole])
        });
        let (is_active, is_unlisted) = (platform.takes(path.name(), &facts), !snapshot.is_file(&path));
        Source { path, facts, places, content, is_active, is_unlisted, whole }
    }
}

impl Package {
    /// Leaves the imports to be filled in.
    pub fn read(root: &Root, folder: FilePath, snapshot: &Snapshot, platform: &Platform) -> Package {
        let mut package = Package { signatures: signatures(root, &folder), folder, ..Package::default() };
        let lately = SystemTime::now() - RECENT;
        for (path, signature) in &package.signatures {
            if names::is_go(path) {
                let is_recent = signature.is_none_or(|it| it.changed_at() > lately);
                package.sources.push(Source::read(root, path.clone(), is_recent, snapshot, platform));
            } else {
                package.native.push((path.clone(), Digest::of(root.read(path).unwrap_or_default())));
            }
        }
        let sources: Vec<_> = package.active(false).map(|source| (&source.path, source.whole)).collect();
        package.code = Digest::of_value(&(&package.folder, sources, &package.native));
        package
    }

    pub fn published(root: &Root, described: Arc<Described>) -> Package {
        let folder = root.key(&described.dir);
        Package { code: Digest::of(folder.as_str()), folder, published: Some(described), ..Package::default() }
    }

    /// The test files, or the others.
    pub fn active(&self, tests: bool) -> impl Iterator<Item = &Source> {
        self.sources.iter().filter(move |source| source.is_active && names::is_test(&source.path) == tests)
    }

    pub fn side(&self, tests: bool) -> &Side {
        if tests { &self.tests } else { &self.library }
    }

    pub fn side_mut(&mut self, tests: bool) -> &mut Side {
        if tests { &mut self.tests } else { &mut self.library }
    }

    /// Finds the embedded files of one side, and returns its import paths.
    pub fn open(&mut self, root: &Root, tests: bool) -> Vec<String> {
        let embedded = self.active(tests).flat_map(|source| embed::inputs(root, &self.folder, &source.facts)).collect();
        let is_open = self.active(tests).any(|source| analysis::is_unparsed(&source.facts));
        *self.side_mut(tests) = Side { imports: Vec::new(), embedded, is_open };
        let written = self.active(tests).flat_map(|source| analysis::imports(&source.facts)).map(str::to_owned);
        let mut imports: Vec<String> = written.chain(self.published.iter().flat_map(|it| it.imports.clone())).collect();
        imports.sort_unstable();
        imports.dedup();
        imports
    }

    pub fn uses_cgo(&self) -> bool {
        self.published.as_ref().is_some_and(|it| !it.cgo_files.is_empty())
            || self.active(false).any(|source| analysis::uses_cgo(&source.facts))
    }

    pub fn is_untouched(&self, root: &Root) -> bool {
        self.published.is_some() || self.signatures == signatures(root, &self.folder)
    }

    /// The package as an argument of the go command in `module`.
    pub fn argument(folder: &FilePath, module: &FilePath) -> String {
        folder.below(module).filter(|rest| !rest.is_empty()).map_or(".".into(), |rest| format!("./{rest}"))
    }
}

fn signatures(root: &Root, folder: &FilePath) -> Vec<(FilePath, Option<Signature>)> {
    let is_built = |name: &&String| !name.starts_with(['_', '.']) && (names::is_go(name) || names::is_native(name));
    let signed = |name: &String| {
        let path = folder.join(name);
        let metadata = root.absolute(&path).metadata().ok();
        metadata.as_ref().is_none_or(|it| !it.is_dir()).then(|| (path, metadata.as_ref().map(Signature::new)))
    };
    names_in(root, folder).iter().filter(is_built).filter_map(signed).collect()
}
