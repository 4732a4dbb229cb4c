//! What packages and test programs depend on, as observations.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::GoTest;
use crate::languages::go::package::Package;
use crate::languages::go::packages::Packages;
use crate::languages::go::toolchain::{ALL_MODULES, C_COMPILER};
use crate::languages::go::{linked, names};
use crate::languages::traces::{AccessKind, Trace, Traced};
use crate::model::{FilePath, InputKey, Observation, RunEvent, Scope, read_file};

/// Go sets these for each test program.
const SET_BY_GO: [&str; 2] = ["PWD", "GOCOVERDIR"];

/// A package's test files with all that they are built with, or its other files.
pub fn scope_of(package: &Package, tests: bool) -> Scope {
    Scope::Shared(format!("{} {}", if tests { "tests" } else { "package" }, package.folder))
}

pub fn source_endings() -> String {
    format!("{{go,{}}}", names::NATIVE.join(","))
}

impl GoTest {
    fn facet(&self, name: impl Into<String>) -> InputKey {
        InputKey::Tool(self.unit.clone(), name.into())
    }

    pub(super) fn observe(&self, packages: &Packages, package: &Package, tests: bool) -> Vec<Observation> {
        let side = package.side(tests);
        let mut inputs = side.embedded.clone();
        inputs.extend(side.is_open.then(|| self.facet(ALL_MODULES)));
        inputs.extend(package.uses_cgo().then(|| self.facet(C_COMPILER)));
        match &package.published {
            Some(described) => inputs.push(self.facet(self.toolchain.facet_of(&described.module.path))),
            None => inputs.extend(self.beside_sources(package, tests)),
        }
        let sources = package.active(tests).map(|source| Scope::Module(source.path.clone()));
        let imports = side.imports.iter().map(|(_, index)| scope_of(&packages.all[*index], false));
        let uses = sources.chain(imports).chain(tests.then(|| scope_of(package, false)));
        uses.map(Observation::Uses).chain(inputs.into_iter().map(Observation::Input)).collect()
    }

    fn beside_sources(&self, package: &Package, tests: bool) -> Vec<InputKey> {
        let (folder, of_tests) = (package.folder.clone(), "[!._]*_test.go".to_owned());
        // The links show when a file becomes active, but they know nothing of ignored files.
        let unseen = package.sources.iter().filter(|it| !it.is_active && it.is_unlisted);
        let unseen = unseen.map(|source| &source.path).filter(|path| names::is_test(path) == tests);
        let mut inputs: Vec<InputKey> = unseen.cloned().map(InputKey::Bytes).collect();
        if tests {
            inputs.push(InputKey::Entries { folder, glob: of_tests, except: None });
            return inputs;
        }
        let native = package.native.iter().filter(|(path, _)| self.toolchain.platform.takes_name(path.name()));
        inputs.extend(native.map(|(path, _)| InputKey::Bytes(path.clone())));
        inputs.extend(linked::inputs(&self.host.root, package, self.toolchain.setting("CGO_LDFLAGS")));
        inputs.extend(self.foreign_manifest(&folder).map(InputKey::Bytes));
        inputs.push(InputKey::Entries { folder, glob: format!("[!._]*.{}", source_endings()), except: Some(of_tests) });
        inputs
    }

    /// For a package of another module: the file that says which version of the language it is written in.
    fn foreign_manifest(&self, package: &FilePath) -> Option<FilePath> {
        let module = &self.toolchain.module;
        let vendor = module.vendor(self.toolchain.platform.wants_vendor).filter(|vendor| package.is_within(vendor));
        vendor.map(|vendor| vendor.join("modules.txt")).or_else(|| {
            let above = module.locals.values().filter(|folder| package.is_within(folder));
            above.max_by_key(|folder| folder.len()).filter(|it| *it != module.folder()).map(|it| it.join("go.mod"))
        })
    }

    /// What one test process did. Its log of variables is whole only if it ended by itself.
    pub(super) fn traced(
        &self,
        (scope, site): (Scope, &FilePath),
        trace: Option<&Trace>,
        log: Option<&Path>,
        scratch: &Path,
    ) -> Vec<RunEvent> {
        let named = ["GOROOT", "GOCACHE", "GOMODCACHE", "GOTELEMETRYDIR"].map(|name| self.toolchain.setting(name));
        let given = named.into_iter().map(PathBuf::from).chain([scratch.to_owned()]);
        let mut own: Vec<PathBuf> =
            given.flat_map(|folder| folder.canonicalize().into_iter().chain([folder])).collect();
        own.retain(|folder| folder.is_absolute() && !self.host.root.path().starts_with(folder));
        let root = self.host.root.path();
        let claim = |path: &Path, kind| {
            // The go command makes its folders as it needs them.
            let may_lead_there = matches!(kind, AccessKind::Look | AccessKind::Write) && !path.starts_with(root);
            let is_own = own.iter().any(|it| path.starts_with(it) || (may_lead_there && it.starts_with(path)));
            (is_own || is_in_work_folder(path, root)).then(Vec::new)
        };
        let mut events = Traced { host: &self.host, scope: scope.clone(), site, claim: &claim }.events(trace);

        let log = log.and_then(read_file).filter(|log| log.starts_with(b"# test log\n"));
        let variables: Vec<InputKey> = log.map_or(vec![InputKey::Environment], |log| {
            let log = String::from_utf8_lossy(&log);
            let names = log.lines().filter_map(|line| line.strip_prefix("getenv "));
            let names: BTreeSet<&str> = names.filter(|name| !SET_BY_GO.contains(name)).collect();
            names.into_iter().map(|name| InputKey::Variable(name.into())).collect()
        });
        events.extend(variables.into_iter().map(|key| RunEvent::Observed(scope.clone(), Observation::Input(key))));
        events
    }
}

/// The go command links each test program into a folder such as `/tmp/go-build123`.
fn is_in_work_folder(path: &Path, root: &Path) -> bool {
    let is_named = |folder: &Path| {
        let number = folder.file_name().and_then(|name| name.to_str()?.strip_prefix("go-build"));
        number.is_some_and(|number| number.parse::<u64>().is_ok())
    };
    path.ancestors().any(|folder| is_named(folder) && !root.starts_with(folder))
}
