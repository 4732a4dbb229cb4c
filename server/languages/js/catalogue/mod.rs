//! What the manifests and the runners' settings say: packages, their suites, and where imports lead.

mod package;
mod script;
mod suites;
mod tsconfig;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

pub use self::package::Package;
pub use self::script::{Invocation, Kind};
pub use self::suites::Suite;
pub use self::tsconfig::Tsconfig;

use super::analysis::HERE;
use super::analysis::settings::Settings;
use super::{MANIFEST, lint, names};
use crate::model::{Config, Digest, FilePath, Root, Stamped};

const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";
/// Ends a cycle of configurations that import one another.
const MAX_IMPORTED: usize = 16;

#[derive(Default)]
pub struct Catalogue {
    /// Those that are not ignored.
    pub files: BTreeSet<FilePath>,
    /// By folder.
    pub packages: Stamped<BTreeMap<FilePath, Package>>,
    pub folders_by_name: BTreeMap<String, FilePath>,
    pub tsconfigs: BTreeMap<FilePath, Tsconfig>,
    /// By folder: the runners' settings there, with those of the files that they import.
    pub configurations: BTreeMap<FilePath, Vec<Configuration>>,
    pub suites: Vec<Suite>,
    /// Parsing is the slow part of a survey, so each takes over from the one before.
    parsed: BTreeMap<FilePath, (Digest, Arc<Settings>)>,
}

#[derive(Debug)]
pub struct Configuration {
    pub kind: Kind,
    /// The file that the runner is given, and the one that holds these settings.
    pub entry: FilePath,
    pub file: FilePath,
    pub settings: Arc<Settings>,
}

impl Catalogue {
    pub fn read(root: &Root, files: &BTreeSet<FilePath>, config: &Config, earlier: &Catalogue) -> Catalogue {
        let packages = Stamped::derive(|watch| {
            let manifests = files.iter().filter(|path| path.name() == MANIFEST);
            let read = |path: &FilePath| {
                watch(&root.absolute(path));
                (path.parent().unwrap_or_default(), Package::parse(&root.read(path).unwrap_or_default()))
            };
            manifests.map(read).collect::<BTreeMap<_, _>>()
        });
        let mut catalogue = Catalogue { files: files.clone(), packages, ..Catalogue::default() };
        catalogue.find_members(root);
        catalogue.tsconfigs = tsconfig::read_all(root, &catalogue);

        for path in files {
            let name = path.name();
            if names::configures("vite", name) || names::configures("vitest", name) {
                catalogue.configure(root, Kind::Vitest, path, earlier);
            } else if names::configures("jest", name) || (name == MANIFEST && catalogue.jest_section(path).is_some()) {
                catalogue.configure(root, Kind::Jest, path, earlier);
            }
        }
        catalogue.suites = suites::find(root, &catalogue, config);
        catalogue
    }

    /// The hash of all of it but the list of files.
    pub fn identity(&self) -> Digest {
        let Catalogue { files: _, packages, folders_by_name, tsconfigs, configurations, suites, parsed: _ } = self;
        Digest::of(format!("{:?}", (&packages.value, folders_by_name, tsconfigs, configurations, suites)))
    }

    pub fn is_made_from(&self, path: &FilePath) -> bool {
        matches!(path.name(), MANIFEST | PNPM_WORKSPACE)
            || self.tsconfigs.contains_key(path)
            || self.parsed.contains_key(path)
            || lint::is_configuration(path.name())
    }

    /// The nearest package around a path, with its folder.
    pub fn package_of(&self, path: &FilePath) -> Option<(&FilePath, &Package)> {
        path.ancestors().find_map(|folder| self.packages.value.get_key_value(&folder))
    }

    /// The folder of the suites that run a file.
    pub fn home_of(&self, path: &FilePath) -> Option<&FilePath> {
        path.ancestors().find_map(|folder| Some(&self.suites_in(&folder).first()?.id.folder))
    }

    pub fn suites_in(&self, folder: &FilePath) -> &[Suite] {
        let from = &self.suites[self.suites.partition_point(|suite| suite.id.folder < *folder)..];
        &from[..from.partition_point(|suite| suite.id.folder == *folder)]
    }

    /// Nearest first.
    pub fn configurations_above(&self, path: &FilePath) -> impl Iterator<Item = &Configuration> + use<'_> {
        path.ancestors().flat_map(|folder| self.configurations.get(&folder).into_iter().flatten())
    }

    /// Those in a suite's folder, and those of its projects further down.
    pub fn configurations_of(&self, suite: &Suite) -> impl Iterator<Item = &Configuration> {
        let folder = &suite.id.folder;
        let below = self.configurations.range(folder.descendants()).map(|(_, all)| all);
        let all = self.configurations.get(folder).into_iter().chain(below).flatten();
        all.filter(move |it| it.kind == suite.invocation.kind && self.home_of(&it.entry) == Some(folder))
    }

    /// The script that a relative import means, where no resolver is at hand.
    pub fn script_at(&self, path: &FilePath) -> Option<FilePath> {
        let starts = [path.to_string(), names::stem(path).into(), format!("{path}/index")];
        let with_endings = starts.iter().flat_map(|start| names::SCRIPT_ENDINGS.map(|it| format!("{start}.{it}")));
        std::iter::once(path.to_string()).chain(with_endings).find_map(|it| self.files.get(&*it)).cloned()
    }

    /// A name that two packages have is that of the workspace's member.
    fn find_members(&mut self, root: &Root) {
        let mut members = Vec::new();
        for (folder, package) in &self.packages.value {
            let listed = root.text(&folder.join(PNPM_WORKSPACE));
            members.extend(package.members(folder, &listed));
        }
        for (folder, package) in &mut self.packages.value {
            let last = members.iter().rfind(|(pattern, _)| pattern.matches(folder));
            package.is_member = last.is_some_and(|(_, is_taken)| *is_taken);
            if let Some(name) = package.json["name"].as_str()
                && (package.is_member || !self.folders_by_name.contains_key(name))
            {
                self.folders_by_name.insert(name.into(), folder.clone());
            }
        }
    }

    fn jest_section(&self, manifest: &FilePath) -> Option<&Value> {
        self.package_of(manifest)?.1.json.get("jest")
    }

    fn configure(&mut self, root: &Root, kind: Kind, entry: &FilePath, earlier: &Catalogue) {
        let (mut pending, mut found) = (vec![entry.clone()], Vec::<Configuration>::new());
        while let Some(file) = pending.pop().filter(|_| found.len() < MAX_IMPORTED) {
            let source = match (file.name(), names::ending(&file)) {
                (MANIFEST, _) => format!("({})", self.jest_section(&file).unwrap_or(&Value::Null)).into_bytes(),
                (_, "json") => format!("({})", json(&root.read(&file).unwrap_or_default())).into_bytes(),
                _ => root.read(&file).unwrap_or_default(),
            };
            let content = Digest::of(&source);
            let known = earlier.parsed.get(&file).filter(|(old, _)| *old == content);
            let settings = known.map_or_else(|| Arc::new(Settings::parse(&source)), |(_, it)| it.clone());
            self.parsed.insert(file.clone(), (content, settings.clone()));

            let folder = file.parent().unwrap_or_default();
            let imported = settings.imports.iter().filter_map(|it| self.script_at(&folder.follow(it)?));
            pending.extend(imported.filter(|it| names::is_script(it) && found.iter().all(|old| old.file != *it)));
            found.push(Configuration { kind, entry: entry.clone(), file, settings });
        }
        self.configurations.entry(entry.parent().unwrap_or_default()).or_default().extend(found);
    }
}

impl Configuration {
    /// The folder that the runner takes as its root.
    pub fn root(&self) -> FilePath {
        let folder = self.entry.parent().unwrap_or_default();
        self.settings.root.as_ref().and_then(|root| self.path_from(&folder, root)).unwrap_or(folder)
    }

    /// Where a path in these settings leads.
    pub fn path(&self, text: &str) -> Option<FilePath> {
        self.path_from(&self.root(), text.trim_start_matches("<rootDir>"))
    }

    fn path_from(&self, folder: &FilePath, text: &str) -> Option<FilePath> {
        match text.strip_prefix(HERE) {
            Some(rest) => self.file.parent()?.follow(rest),
            None => folder.follow(text),
        }
    }
}

/// With comments and trailing commas, as TypeScript allows. Null if it is not JSON.
fn json(bytes: &[u8]) -> Value {
    without_comments(bytes).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

fn without_comments(bytes: &[u8]) -> std::io::Result<String> {
    let mut text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned();
    json_strip_comments::strip(&mut text).map(|()| text)
}
