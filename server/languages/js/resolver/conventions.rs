//! Links that no import spells out: snapshots, manual mocks, Next.js layouts, React contexts and global types.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::exports::Origin;
use super::{JsResolver, Linker, NAME};
use crate::graph::{Files, Via};
use crate::languages::js::analysis::{TYPES, declares_globals, references};
use crate::languages::js::names;
use crate::model::FilePath;
use crate::syntax::{Facts, Reference};

/// What can be found only by looking at every file.
#[derive(Default)]
pub struct Index {
    providers: FxHashMap<Origin, Vec<FilePath>>,
    global_types: Vec<FilePath>,
}

impl Index {
    pub fn of(resolver: &JsResolver, files: &dyn Files) -> Index {
        let mut index = Index::default();
        for path in resolver.catalogue.files.iter().filter(|path| names::is_script(path)) {
            let Some(facts) = files.facts(path) else { continue };
            let linker = Linker::new(resolver, files, path, &facts);
            for reference in references(&facts, 0) {
                let Reference::Provides(context) = reference else { continue };
                linker
                    .context(context)
                    .into_iter()
                    .for_each(|it| index.providers.entry(it).or_default().push(path.clone()));
            }
            if declares_globals(&facts) && names::is_typescript(path) && !names::is_test(path) {
                index.global_types.push(path.clone());
            }
        }
        index
    }
}

impl Linker<'_> {
    fn index(&self) -> Arc<Index> {
        self.files.summary(NAME).and_then(|summary| summary.downcast().ok()).unwrap_or_default()
    }

    /// Where the context that this file calls by that name is defined.
    fn context(&self, name: &str) -> Vec<Origin> {
        let (local, member) = name.split_once('.').unwrap_or((name, ""));
        let imported = references(self.facts, 0).iter().find_map(|reference| match reference {
            Reference::Import { module, name, alias } if alias.as_deref() == Some(local) => {
                Some((module, name.as_ref()?))
            }
            _ => None,
        });
        let Some((module, inner)) = imported else {
            let exports_default = |facts: &Facts| {
                facts.exports.iter().any(|it| it == "default") && !facts.exports.iter().any(|it| it == name)
            };
            let names = [name].into_iter().chain(exports_default(self.facts).then_some("default"));
            return names.map(|name| (self.path.clone(), name.into())).collect();
        };
        let inner = if inner == "*" { member } else { inner };
        self.targets(self.path, module).iter().flat_map(|target| self.origins(&target.path, inner)).collect()
    }

    pub fn link_providers(&mut self, context: &str) {
        let index = self.index();
        for origin in self.context(context) {
            index.providers.get(&origin).into_iter().flatten().for_each(|path| self.add(0, path, 0, Via::Guess));
        }
    }

    pub fn link_global_types(&mut self) {
        for path in &self.index().global_types {
            let home = self.resolver.catalogue.package_of(path).map(|(folder, _)| folder.clone()).unwrap_or_default();
            if self.path.is_within(&home) {
                self.add(TYPES, path, TYPES, Via::Import);
            }
        }
    }

    /// `__mocks__/name` beside a module, or for a package in a folder above the importing file.
    pub fn link_manual_mocks(&mut self, module: &str, targets: &[FilePath]) {
        let beside = targets.iter().filter_map(|path| Some((path.parent()?, names::stem(path.name()))));
        let is_package = targets.is_empty() && !module.starts_with('.');
        let above = self.path.ancestors().filter(|_| is_package).map(|it| (it, module.trim_start_matches("node:")));
        for (folder, name) in beside.chain(above) {
            let mocks = folder.join("__mocks__");
            if self.files.is_folder(&mocks) {
                self.link_any_script(&mocks.join(name), Via::Import);
            }
        }
    }

    pub fn link_by_place(&mut self) {
        let (folder, name) = (self.path.parent().unwrap_or_default(), self.path.name());
        let snapshot = folder.join(&format!("__snapshots__/{name}.snap"));
        for path in [snapshot, folder.join(&format!("{name}.snapshot"))] {
            if self.files.is_file(&path) {
                self.add(0, &path, 0, Via::Data);
            }
        }
        let app = self.path.ancestors().filter(|folder| folder.name() == "app").last();
        if let Some(app) = app.filter(|_| names::stem(name) == "page") {
            for folder in self.path.ancestors().take_while(|folder| folder.is_within(&app)) {
                self.link_any_script(&folder.join("layout"), Via::Guess);
                self.link_any_script(&folder.join("template"), Via::Guess);
            }
        }
        let previews = self.path.ancestors().filter(|_| names::is_story(self.path));
        for folder in previews.map(|folder| folder.join(".storybook")).collect::<Vec<_>>() {
            self.link_any_script(&folder.join("preview"), Via::Guess);
        }
    }

    fn link_any_script(&mut self, stem: &str, via: Via) {
        for path in names::SCRIPT_ENDINGS.map(|ending| FilePath::from(format!("{stem}.{ending}"))) {
            if self.files.is_file(&path) {
                self.add(0, &path, 0, via);
            }
        }
    }
}
