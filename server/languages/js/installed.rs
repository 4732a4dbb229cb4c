//! Node, and the packages that are installed for one folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::MANIFEST;
use super::catalogue::Catalogue;
use crate::model::{Context, Digest, Error, ErrorCode, FilePath, Result, Root, Stamped, read_file, text_from_name};
use crate::process::{Command, find_program};

const OLDEST_NODE: (u32, u32) = (20, 0);
pub const PLUG_AND_PLAY: &str = ".pnp.cjs";
/// What each installer writes about the whole tree, packages within packages included.
const RECORDS: [&str; 4] = [".package-lock.json", ".pnpm/lock.yaml", ".yarn-state.yml", ".yarn-integrity"];
/// A version manager's `node` picks the real one by these.
const VERSION_FILES: [&str; 5] = [".nvmrc", ".node-version", ".tool-versions", "mise.toml", MANIFEST];

/// The program, and the folder that it is started in.
type NodeKey = (PathBuf, FilePath);

#[derive(Default)]
pub struct Installations {
    nodes: Mutex<FxHashMap<NodeKey, Arc<Stamped<Node>>>>,
    packages: Mutex<FxHashMap<Vec<FilePath>, Arc<Packages>>>,
}

#[derive(Default)]
pub struct Node {
    pub program: PathBuf,
    pub version: (u32, u32),
    /// The full version, the system and the processor.
    pub build: String,
}

pub struct Packages {
    root: Root,
    /// Those that may hold a `node_modules`.
    folders: BTreeSet<PathBuf>,
    /// Those that the manifests ask for.
    direct: BTreeSet<String>,
    pub fingerprint: Stamped<Digest>,
}

impl Installations {
    pub async fn node(&self, root: &Root, folder: &FilePath, context: &Context) -> Result<Arc<Stamped<Node>>> {
        let key = (locate_node(context)?, folder.clone());
        if let Some(known) = self.nodes.lock().get(&key).filter(|known| known.holds()) {
            return Ok(known.clone());
        }
        let mut node = Stamped::derive(|watch| {
            watch(&key.0);
            let folders = std::iter::once(folder.clone()).chain(folder.ancestors());
            folders.for_each(|above| VERSION_FILES.iter().for_each(|name| watch(&root.absolute(&above.join(name)))));
            Node::default()
        });
        let command = Command::new(&key.0, &root.absolute(folder), context).env_remove("NODE_OPTIONS");
        let output = command.arg("--version").output(&[]).await?;
        let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        let mut numbers = text.trim_start_matches('v').split('.').map_while(|it| it.parse().ok());
        let Some(version) = numbers.next().zip(numbers.next()).filter(|version| *version >= OLDEST_NODE) else {
            let message = format!(
                "tctx needs Node 20 or later, and {} says `{text}{}`. Put a newer one on PATH",
                key.0.display(),
                output.stderr
            );
            return Err(Error::new(ErrorCode::MissingRunner, message));
        };
        let build = format!("{text} on {} {}", std::env::consts::OS, std::env::consts::ARCH);
        node.value = Node { program: key.0.clone(), version, build };
        let node = Arc::new(node);
        self.nodes.lock().insert(key, node.clone());
        Ok(node)
    }

    /// `homes` are the folders of the workspace's packages that the tests can reach.
    pub fn packages(&self, root: &Root, catalogue: &Catalogue, homes: &[FilePath]) -> Arc<Packages> {
        if let Some(known) =
            self.packages.lock().get(homes).filter(|known| known.root == *root && known.fingerprint.holds())
        {
            return known.clone();
        }
        let folders = homes.iter().flat_map(|it| root.absolute(it).ancestors().map(Path::to_owned).collect::<Vec<_>>());
        let direct = homes.iter().filter_map(|it| catalogue.packages.value.get(it)).flat_map(|it| it.dependencies());
        let (folders, direct) = (folders.collect(), direct.map(String::from).collect());
        let mut packages = Packages { root: root.clone(), folders, direct, fingerprint: Stamped::default() };
        packages.fingerprint = packages.read();
        let packages = Arc::new(packages);
        self.packages.lock().insert(homes.to_vec(), packages.clone());
        packages
    }
}

pub fn locate_node(context: &Context) -> Result<PathBuf> {
    let message = "there is no `node` on PATH. Install Node.js 20 or later";
    find_program("node", context).ok_or_else(|| Error::new(ErrorCode::MissingRunner, message))
}

/// The nearest file of this name in a folder or above it.
pub fn find_above(folder: &Path, name: &str) -> Option<PathBuf> {
    folder.ancestors().map(|above| above.join(name)).find(|path| path.is_file())
}

pub fn version_of(manifest: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Manifest {
        version: String,
    }
    Some(serde_json::from_slice::<Manifest>(&read_file(manifest)?).ok()?.version)
}

impl Packages {
    /// Runners keep their caches in `node_modules`, so that it was touched does not say that a package was.
    pub fn is_untouched(&self) -> bool {
        self.fingerprint.is_untouched() || self.read().value == self.fingerprint.value
    }

    /// An installer replaces a package's folder, which moves the time of the one around it. So of the manifests, only
    /// those of direct dependencies need watching, and of packages that no installer has listed.
    fn read(&self) -> Stamped<Digest> {
        Stamped::derive(|watch| {
            let mut found = Vec::new();
            for folder in &self.folders {
                let modules = folder.join("node_modules");
                watch(&modules);
                let records = RECORDS.iter().map(|it| modules.join(it)).filter(|_| modules.is_dir());
                let records: Vec<PathBuf> = records.chain([folder.join(PLUG_AND_PLAY)]).collect();
                records.iter().for_each(|path| watch(path));
                let records: Vec<Vec<u8>> = records.iter().filter_map(|path| read_file(path)).collect();
                let listed: Vec<_> = records.iter().map(|it| String::from_utf8_lossy(it)).collect();
                let listed = listed.iter().flat_map(|it| it.split(['"', '\'', ' ', '\n']));
                let listed: FxHashSet<&str> = listed.filter_map(listed_name).collect();
                let records: Vec<Digest> = records.iter().map(|it| record(it)).collect();

                let (mut pending, mut versions) = (vec![String::new()], BTreeMap::new());
                while let Some(scope) = pending.pop() {
                    for entry in modules.join(&scope).read_dir().into_iter().flatten().flatten() {
                        let name = scope.clone() + &text_from_name(&entry.file_name());
                        if name.starts_with('@') && scope.is_empty() {
                            watch(&entry.path());
                            pending.push(name + "/");
                        } else if !name.starts_with('.') {
                            if self.direct.contains(&name) || !listed.contains(&*name) {
                                watch(&entry.path().join(MANIFEST));
                            }
                            versions.insert(name, self.identity(&entry.path()));
                        }
                    }
                }
                found.extend((!versions.is_empty() || !records.is_empty()).then_some((versions, records)));
            }
            Digest::of_value(&found)
        })
    }

    /// A package of the workspace goes by its place, since its files count one by one.
    fn identity(&self, path: &Path) -> Option<String> {
        let place = self.root.key(if path.is_symlink() { path.canonicalize().ok()? } else { path.into() });
        if !place.is_outside() && !place.split('/').any(|it| it == "node_modules") {
            return Some(place.to_string());
        }
        version_of(&path.join(MANIFEST))
    }
}

/// npm's record begins with the project's own name and version.
fn record(bytes: &[u8]) -> Digest {
    Digest::of(&bytes[memchr::memmem::find(bytes, b"\"lockfileVersion\"").unwrap_or(0)..])
}

/// A record names a package by its folder, or by its name and version.
fn listed_name(word: &str) -> Option<&str> {
    word.strip_prefix("node_modules/").or_else(|| Some(word.rsplit_once('@')?.0))
}
