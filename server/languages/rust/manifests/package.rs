//! One package's targets and dependencies, by the rules with which cargo reads its manifest.

use std::collections::BTreeSet;

use toml::{Table, Value};

use super::{MANIFEST, get, parse, resolve};
use crate::languages::rust::layout::{Dependency, DependencyKind, Described, Package, Target, TargetKind};
use crate::model::{FilePath, Root};

/// The kind, its key in the manifest, the key that turns its discovery off, and its folder.
const DISCOVERED: [(TargetKind, &str, &str, &str); 4] = [
    (TargetKind::Binary, "bin", "autobins", "src/bin"),
    (TargetKind::Test, "test", "autotests", "tests"),
    (TargetKind::Example, "example", "autoexamples", "examples"),
    (TargetKind::Bench, "bench", "autobenches", "benches"),
];

const DEPENDENCIES: [(&str, DependencyKind); 5] = [
    ("dependencies", DependencyKind::Normal),
    ("dev-dependencies", DependencyKind::Development),
    ("dev_dependencies", DependencyKind::Development),
    ("build-dependencies", DependencyKind::Build),
    ("build_dependencies", DependencyKind::Build),
];

struct Reader<'a> {
    root: &'a Root,
    files: &'a BTreeSet<FilePath>,
    folder: &'a FilePath,
    table: &'a Table,
}

pub fn describe(
    root: &Root,
    files: &BTreeSet<FilePath>,
    folder: &FilePath,
    table: &Table,
    workspace: Option<(&FilePath, &Table)>,
) -> Described {
    let name = get(table, &["package", "name"]).and_then(Value::as_str).unwrap_or(folder.name()).to_owned();
    let edition = match get(table, &["package", "edition"]) {
        Some(Value::Table(_)) => workspace.and_then(|(_, table)| get(table, &["workspace", "package", "edition"])),
        own => own,
    };
    let edition = edition.and_then(Value::as_str).and_then(|year| year.parse().ok()).unwrap_or(2015);
    let reader = Reader { root, files, folder, table };
    let (dependencies, folders) = reader.dependencies(workspace).into_iter().unzip();
    let targets = reader.targets(&name, edition);
    let package = Package { name, folder: folder.clone(), edition, features: None, cfg: None, targets, dependencies };
    Described { package, folders }.sorted()
}

fn flag(entry: Option<&Value>, key: &str) -> Option<bool> {
    entry?.get(key)?.as_bool()
}

fn text<'a>(entry: Option<&'a Value>, key: &str) -> Option<&'a str> {
    entry?.get(key)?.as_str()
}

impl Reader<'_> {
    fn existing(&self, path: &str) -> Option<FilePath> {
        Some(self.folder.join(path)).filter(|path| self.files.contains(path))
    }

    fn discovers(&self, key: &str) -> Option<bool> {
        flag(self.table.get("package"), key)
    }

    fn target(&self, kind: TargetKind, name: &str, entry: Option<&Value>, usual: Option<FilePath>) -> Option<Target> {
        let is_library = matches!(kind, TargetKind::Library | TargetKind::ProcMacro);
        let is_tested = is_library || matches!(kind, TargetKind::Binary | TargetKind::Test);
        Some(Target {
            kind,
            name: name.to_owned(),
            root: text(entry, "path").map(|path| resolve(self.root, self.folder, path)).or(usual)?,
            is_tested: flag(entry, "test").unwrap_or(is_tested),
            has_doctests: is_library && flag(entry, "doctest").unwrap_or(true),
            has_harness: flag(entry, "harness").unwrap_or(true),
        })
    }

    fn targets(&self, package: &str, edition: u16) -> Vec<Target> {
        let mut targets = Vec::new();
        let library = self.table.get("lib");
        if library.is_some() || self.discovers("autolib") != Some(false) {
            let is_macro = flag(library, "proc-macro").or(flag(library, "proc_macro")) == Some(true);
            let kind = if is_macro { TargetKind::ProcMacro } else { TargetKind::Library };
            let name = text(library, "name").unwrap_or(package).replace('-', "_");
            targets.extend(self.target(kind, &name, library, self.existing("src/lib.rs")));
        }
        for (kind, key, switch, folder) in DISCOVERED {
            let mut found = self.found_in(&self.folder.join(folder));
            let main = self.existing("src/main.rs").filter(|_| kind == TargetKind::Binary);
            found.extend(main.clone().map(|main| (package.to_owned(), main)));
            let entries = self.table.get(key).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
            let declared = |entry| {
                let name = text(Some(entry), "name")?;
                let usual = found.iter().find(|(other, _)| other == name).map(|(_, path)| path.clone());
                self.target(kind, name, Some(entry), usual.or(main.clone()))
            };
            let declared: Vec<Target> = entries.iter().filter_map(declared).collect();
            if self.discovers(switch).unwrap_or(edition > 2015 || entries.is_empty()) {
                found.retain(|(name, path)| !declared.iter().any(|other| other.name == *name || other.root == *path));
                targets.extend(found.into_iter().filter_map(|(name, path)| self.target(kind, &name, None, Some(path))));
            }
            targets.extend(declared);
        }
        let script = match get(self.table, &["package", "build"]) {
            Some(Value::String(path)) => Some(resolve(self.root, self.folder, path)),
            Some(Value::Boolean(false)) => None,
            _ => self.existing("build.rs"),
        };
        let name = script.as_ref().map(|path| format!("build-script-{}", path.name().trim_end_matches(".rs")));
        targets.extend(self.target(TargetKind::BuildScript, &name.unwrap_or_default(), None, script));
        targets
    }

    /// `NAME.rs` and `NAME/main.rs`.
    fn found_in(&self, folder: &FilePath) -> Vec<(String, FilePath)> {
        let named = |path: &FilePath| {
            let rest = path.below(folder)?;
            let name = rest.strip_suffix("/main.rs").or(rest.strip_suffix(".rs"))?;
            (!name.contains('/') && !name.starts_with('.')).then(|| (name.to_owned(), path.clone()))
        };
        self.files.range(folder.descendants()).filter_map(named).collect()
    }

    fn dependencies(&self, workspace: Option<(&FilePath, &Table)>) -> Vec<(Dependency, Option<FilePath>)> {
        let platforms = self.table.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
        let mut dependencies = Vec::new();
        for section in std::iter::once(self.table).chain(platforms.filter_map(Value::as_table)) {
            for (key, kind) in DEPENDENCIES {
                for (name, entry) in section.get(key).and_then(Value::as_table).into_iter().flatten() {
                    let (base, entry) = match workspace.filter(|_| flag(Some(entry), "workspace") == Some(true)) {
                        Some((base, table)) => (base, get(table, &["workspace", "dependencies", name])),
                        None => (self.folder, Some(entry)),
                    };
                    let folder = text(entry, "path").map(|path| resolve(self.root, base, path));
                    let folder = folder.filter(|folder| !folder.is_outside());
                    let own_name = folder.as_ref().filter(|_| text(entry, "package").is_none());
                    let own_name = own_name.and_then(|folder| self.library_name(folder));
                    let name = own_name.as_ref().unwrap_or(name).replace('-', "_");
                    dependencies.push((Dependency { name, package: None, kind }, folder));
                }
            }
        }
        dependencies
    }

    fn library_name(&self, folder: &FilePath) -> Option<String> {
        let bytes = self.root.read(&folder.join(MANIFEST))?;
        // Parsing is the slow part, and few libraries have a name of their own.
        memchr::memmem::find(&bytes, b"[lib]")?;
        Some(get(&parse(&bytes)?, &["lib", "name"])?.as_str()?.to_owned())
    }
}
