//! Where a module's name leads, by oxc_resolver over the catalogue. The root is `/`, and nothing is installed.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oxc_resolver::{
    FileMetadata, FileSystem, ResolveContext, ResolveError, ResolveOptions, ResolverGeneric, TsconfigDiscovery,
};
use parking_lot::Mutex;
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::graph::Files;
use crate::languages::js::analysis::HERE;
use crate::languages::js::catalogue::{Catalogue, Configuration};
use crate::languages::js::{MANIFEST, outputs};
use crate::model::FilePath;

#[derive(Clone, Default)]
struct Listed(Arc<Catalogue>);

impl Listed {
    fn key(path: &Path) -> FilePath {
        path.to_string_lossy().trim_matches('/').into()
    }
}

impl FileSystem for Listed {
    fn new() -> Listed {
        Listed::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        let path = Listed::key(path);
        let manifest = || {
            let package = self.0.packages.value.get(&path.parent()?).filter(|_| path.name() == MANIFEST)?;
            Some(if package.problem.is_some() { "{}".into() } else { package.text.clone() })
        };
        self.0
            .tsconfigs
            .get(&path)
            .map(|it| it.json.to_string())
            .or_else(manifest)
            .ok_or(io::ErrorKind::NotFound.into())
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let path = Listed::key(path);
        let is_file = self.0.files.contains(&path) || self.0.tsconfigs.contains_key(&path);
        let exists = is_file || self.0.files.range(path.descendants()).next().is_some();
        exists.then(|| FileMetadata::new(is_file, !is_file, false)).ok_or(io::ErrorKind::NotFound.into())
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        Ok(path.into())
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }
}

/// For `import` and for `require`. Which of them a runner uses depends on its compiler.
type Resolvers = [ResolverGeneric<Listed>; 2];

pub struct Paths {
    catalogue: Arc<Catalogue>,
    /// They remember every path that they have tried.
    resolvers: Mutex<Option<Arc<Resolvers>>>,
    regexes: Mutex<FxHashMap<String, Option<Regex>>>,
}

/// One place that a name leads to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub path: FilePath,
    /// It is only the source of what is loaded.
    pub is_built: bool,
}

impl Paths {
    pub fn new(catalogue: Arc<Catalogue>) -> Paths {
        Paths { catalogue, resolvers: Mutex::default(), regexes: Mutex::default() }
    }

    pub fn rest(&self) {
        *self.resolvers.lock() = None;
    }

    fn new_resolvers(&self) -> Arc<Resolvers> {
        let catalogue = &self.catalogue;
        let texts = |words: &str| words.split(' ').map(String::from).collect::<Vec<_>>();
        let configured = catalogue.configurations.values().flatten().flat_map(|it| &it.settings.conditions);
        let flags = catalogue.suites.iter().flat_map(|suite| &suite.invocation.node_flags);
        let own: Vec<&str> =
            configured.map(String::as_str).chain(flags.filter_map(|it| it.strip_prefix("--conditions="))).collect();
        let options = |condition: &str| ResolveOptions {
            cwd: Some("/".into()),
            tsconfig: Some(TsconfigDiscovery::Auto),
            condition_names: texts("node development")
                .into_iter()
                .chain(own.iter().chain([&condition]).map(|it| it.to_string()))
                .collect(),
            extensions: texts(".mjs .js .mts .ts .jsx .tsx .json .cjs .cts .vue .svelte .d.ts"),
            extension_alias: [".js .ts .tsx .jsx .d.ts", ".jsx .tsx", ".mjs .mts", ".cjs .cts"]
                .map(texts)
                .map(|all| (all[0].clone(), all))
                .into(),
            main_fields: texts(if condition == "import" { "module main" } else { "main" }),
            symlinks: false,
            node_path: false,
            builtin_modules: true,
            ..ResolveOptions::default()
        };
        let first = ResolverGeneric::new_with_file_system(Listed(catalogue.clone()), options("import"));
        let second = first.clone_with_options(options("require"));
        Arc::new([first, second])
    }

    /// The name has no query. A file that `files` has and the catalogue lacks was just deleted, and still counts.
    pub fn resolve(&self, files: &dyn Files, from: &FilePath, name: &str) -> Vec<Target> {
        let mapped = self.mapped(from, name);
        let mut found = mapped.iter().map(|name| self.plain(files, from, name)).find(|it| !it.is_empty());
        found.take().unwrap_or_else(|| self.plain(files, from, name))
    }

    /// What the runners' settings turn a name into, in the order in which that is tried.
    pub fn mapped(&self, from: &FilePath, name: &str) -> Vec<String> {
        let mut mapped = Vec::new();
        for configuration in self.catalogue.configurations_above(from) {
            let settings = &configuration.settings;
            for (alias, path) in &settings.aliases {
                let rest =
                    name.strip_prefix(alias).filter(|it| it.is_empty() || it.starts_with('/') || alias.ends_with('/'));
                let joint = if alias.ends_with('/') { "/" } else { "" };
                mapped.extend(rest.map(|rest| placed(configuration, &[path, joint, rest].concat())));
            }
            for (regex, replacements, is_whole) in &settings.mappings {
                let mut regexes = self.regexes.lock();
                let regex = regexes.entry(regex.clone()).or_insert_with(|| Regex::new(regex).ok());
                let Some(found) = regex.as_ref().and_then(|regex| regex.captures(name)) else { continue };
                let (before, after) = if *is_whole {
                    ("", "")
                } else {
                    (&name[..found.get_match().start()], &name[found.get_match().end()..])
                };
                for replacement in replacements {
                    let groups = found.iter().enumerate().collect::<Vec<_>>().into_iter().rev();
                    let text = groups.fold(replacement.clone(), |text, (number, group)| {
                        text.replace(&format!("${number}"), group.map_or("", |it| it.as_str()))
                    });
                    let text = [before, &text, after].concat();
                    // Jest takes a relative result from the importing file.
                    mapped.push(if *is_whole && text.starts_with('.') { text } else { placed(configuration, &text) });
                }
            }
            let folders = settings.folders.iter().filter(|it| !name.starts_with('.') && *it != "node_modules");
            mapped.extend(folders.filter_map(|it| Some(format!("/{}/{name}", &*configuration.path(it)?))));
        }
        // Vite takes a leading `/` for its root, and SvelteKit has `$lib`.
        let package = self.catalogue.package_of(from).map(|(folder, _)| folder.clone()).unwrap_or_default();
        mapped.extend(name.starts_with('/').then(|| format!("/{}{name}", &*package)));
        mapped.extend(name.strip_prefix("$lib").map(|rest| format!("/{}/src/lib{rest}", &*package)));
        mapped
    }

    fn plain(&self, files: &dyn Files, from: &FilePath, name: &str) -> Vec<Target> {
        let folder = from.parent().unwrap_or_default();
        let mut found = self.search(files, &folder, name, Some(from));
        let end = name.match_indices('/').nth(usize::from(name.starts_with('@'))).map_or(name.len(), |(at, _)| at);
        if let Some(home) = self.catalogue.folders_by_name.get(&name[..end]).filter(|_| found.is_empty()) {
            // Within a package, its own name leads through its `exports`.
            let has_exports = self.catalogue.packages.value[home].json.get("exports").is_some();
            found =
                self.search(files, home, &if has_exports { name.into() } else { format!("./{}", &name[end..]) }, None);
        }
        found
    }

    fn search(&self, files: &dyn Files, folder: &FilePath, name: &str, from: Option<&FilePath>) -> Vec<Target> {
        let absolute = |path: &FilePath| PathBuf::from(format!("/{}", &**path));
        let resolvers = self.resolvers.lock().get_or_insert_with(|| self.new_resolvers()).clone();
        let tsconfig = from.and_then(|from| resolvers[0].find_tsconfig(absolute(from)).ok()?);
        let mut found = Vec::new();
        let is_relative = name.starts_with('.') && from.is_some();
        for resolver in &resolvers[..if is_relative { 1 } else { 2 }] {
            let mut context = ResolveContext::default();
            let resolved = resolver.resolve_with_context(absolute(folder), name, tsconfig.as_deref(), &mut context);
            let resolved = resolved.ok().map(|it| Listed::key(it.path()));
            let missing = || context.missing_dependencies.iter().map(|path| Listed::key(path));
            let gone = missing()
                .filter(|path| path.name() != MANIFEST && !self.catalogue.files.contains(path) && files.is_file(path));
            found.extend(gone.chain(resolved.clone()).map(|path| Target { path, is_built: false }));

            let built: Vec<FilePath> = resolved.map_or_else(|| missing().collect(), |path| vec![path]);
            let sources = built.iter().flat_map(|path| outputs::sources_of(&self.catalogue, path, from.is_none()));
            found.extend(sources.map(|path| Target { path, is_built: true }));
        }
        found.sort();
        found.dedup();
        found
    }
}

/// The name of a package stays as it is, and a path becomes absolute.
fn placed(configuration: &Configuration, text: &str) -> String {
    let is_path = text.starts_with([HERE, '.', '/', '<']) || text.starts_with("src/") || text == "src";
    let path = is_path.then(|| configuration.path(text)).flatten();
    path.map_or_else(|| text.into(), |path| format!("/{}", &*path))
}

/// A path as `Paths::mapped` gives it, or one that is relative to a folder.
pub fn locate(folder: &FilePath, path: &str) -> Option<FilePath> {
    if path.starts_with('/') { FilePath::root() } else { folder.clone() }.follow(path)
}
