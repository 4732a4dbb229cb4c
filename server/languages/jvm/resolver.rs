//! Links Java and Kotlin files to the files whose names they use, through one index of the workspace.

use std::sync::Arc;

use super::analysis::{ALL_ASSETS, ALL_SOURCES, Dialect, classes, has_facade, references};
use super::assets::{Assets, is_schema};
use super::calls;
use super::layout::{LOOSE, Layout, Place, is_code};
use crate::graph::calls::Calls;
use crate::graph::{Files, Link, Resolver, Summary, Via};
use crate::languages::types::{ANY_NAME, Index, Source, qualify};
use crate::model::FilePath;
use crate::syntax::{Facts, Reference, Role, Unknown};

const NAME: &str = "jvm";

/// A longer list of files is linked once, from a source that the others then link to.
const MAX_DIRECT_LINKS: usize = 256;

#[derive(Debug, Default)]
pub struct JvmResolver {
    pub layout: Arc<Layout>,
    /// Each dialect has a resolver, and both use the index of the first.
    pub is_second: bool,
}

pub struct Workspace {
    pub layout: Arc<Layout>,
    pub index: Index,
    pub assets: Assets,
    /// For each source set, its sources.
    pub members: Vec<Vec<usize>>,
    /// For each source set, the files of `Project::inputs`.
    pub inputs: Vec<Vec<FilePath>>,
    /// For each source, one that it reaches and that loads classes which it does not name.
    pub reflects: Vec<Option<usize>>,
    /// For each source set, the sources that act on all who see it: they describe it, or replace another set's class.
    pub overriding: Vec<Vec<usize>>,
    /// For each source set, whether it sees one with an annotation processor or with code that tctx cannot parse.
    is_wide: Vec<bool>,
    /// For each source set, whether it holds such code.
    pub has_unparsed: Vec<bool>,
}

pub fn has_unknown(facts: &Facts, unknown: Unknown) -> bool {
    references(facts).contains(&Reference::Unknown(unknown))
}

impl Workspace {
    pub fn of(files: &dyn Files) -> Option<Arc<Workspace>> {
        files.summary(NAME)?.downcast().ok()
    }

    fn new(layout: &Arc<Layout>, files: &dyn Files) -> Option<Workspace> {
        let all = files.below(&FilePath::root());
        if !all.iter().any(|path| is_code(path)) {
            return None;
        }
        let (mut sources, mut others) = (Vec::new(), Vec::new());
        for path in all {
            match (layout.place(&path), Dialect::of(&path)) {
                (Place::Output, _) => {}
                (Place::Resources(_), _) | (_, None) => others.push(path),
                (Place::Sources(set), Some(dialect)) => sources.push(source(path, dialect, set, files)),
                (_, Some(dialect)) => sources.push(source(path, dialect, LOOSE, files)),
            }
        }
        let assets = Assets::new(layout, files, &sources, &others);
        let index = Index::new(sources, layout.sees.clone());

        let (mut members, mut overriding) = (vec![Vec::new(); layout.sets.len()], vec![Vec::new(); layout.sets.len()]);
        for (file, source) in index.sources.iter().enumerate() {
            members[source.module].push(file);
            overriding[source.module].extend((source.path.name() == "module-info.java").then_some(file));
        }
        for (_, clashing) in index.clashes().filter(|(name, _)| name.starts_with(char::is_uppercase)) {
            let set = |file: usize| index.sources[file].module;
            let has_tests = |file: usize| index.sources[file].facts.scopes.iter().any(|it| it.role == Role::Test);
            let hides = |file: usize| clashing.iter().any(|&it| set(it) != set(file) && index.sees(set(file), set(it)));
            clashing.iter().filter(|&&it| !has_tests(it) && hides(it)).for_each(|&it| overriding[set(it)].push(it));
        }
        let is_compiled = |it: &FilePath| is_code(it) && matches!(layout.place(it), Place::Sources(_));
        let has_unparsed: Vec<bool> = assets.all.iter().map(|all| all.iter().any(is_compiled)).collect();
        let is_opaque = |&set: &usize| has_unparsed[set] || layout.project(set).is_some_and(|it| it.has_processors);
        let is_wide = layout.sees.iter().map(|sees| sees.iter().any(is_opaque)).collect();
        let reflects = index.reaching(|file| has_unknown(&index.sources[file].facts, Unknown::Import));
        let inputs_of = |set: usize| {
            let named = layout.project(set).into_iter().flat_map(|project| &project.inputs);
            let all = named.flat_map(|it| if files.is_file(it) { vec![it.clone()] } else { files.below(it) });
            all.filter(|it| !is_schema(it)).collect()
        };
        let inputs = (0..layout.sets.len()).map(inputs_of).collect();
        Some(Workspace {
            layout: layout.clone(),
            index,
            assets,
            members,
            inputs,
            reflects,
            overriding,
            is_wide,
            has_unparsed,
        })
    }
}

fn source(path: FilePath, dialect: Dialect, module: usize, files: &dyn Files) -> Source {
    // One that has been deleted is known only by its place.
    let facts = files.facts(&path).unwrap_or_default();
    let stem = path.name().split('.').next().unwrap_or_default();
    let is_kotlin = dialect == Dialect::Kotlin;
    let mut declares = Vec::new();
    if facts.scopes.len() <= 1 {
        let folders: Vec<&str> = path.split('/').rev().skip(1).collect();
        let package = |depth: usize| folders[..depth].iter().rev().copied().collect::<Vec<_>>().join(".");
        let name = if is_kotlin { ANY_NAME } else { stem };
        declares.extend((0..=folders.len()).map(|depth| qualify(&package(depth), name)));
    } else if stem == "package-info" {
        declares.push(qualify(&facts.package, stem));
    } else if has_facade(&facts) {
        let mut letters = stem.chars().map(|it| if it.is_alphanumeric() { it } else { '_' });
        let first = letters.next().into_iter().flat_map(char::to_uppercase);
        declares.push(qualify(&facts.package, &first.chain(letters).chain("Kt".chars()).collect::<String>()));
    }
    Source { path, facts, module, declares, opens: Vec::new(), has_extensions: is_kotlin, imports_hide: !is_kotlin }
}

impl JvmResolver {
    /// What a class of tests depends on beside the code that it reaches. Footprints get the same from the runner.
    fn surroundings(&self, workspace: &Workspace, file: usize) -> Vec<Link> {
        let source = &workspace.index.sources[file];
        let (set, mut links) = (source.module, Vec::new());
        let (sees, hub) = (&self.layout.sees[set], workspace.members[set][0]);
        let path = |file: &usize| workspace.index.sources[*file].path.clone();
        let is_test_class = classes(&source.facts).next().is_some()
            && (source.facts.scopes.iter().any(|it| it.role == Role::Test)
                || references(&source.facts).iter().any(|it| matches!(it, Reference::Base(_))));

        let sources = || sees.iter().flat_map(|&set| &workspace.members[set]);
        let ambient = || sees.iter().flat_map(|&set| &workspace.assets.ambient[set]).filter(|it| !is_schema(it));
        let is_wide = workspace.is_wide[set] || workspace.reflects[file].is_some();
        let mut gather = |scope: u32, via: Via, is_needed: bool, files: &mut dyn Iterator<Item = FilePath>| {
            let first: Vec<FilePath> = files.take(MAX_DIRECT_LINKS + 1).collect();
            let link = |from: u32| move |to: FilePath| Link { from, to, to_scope: 0, via };
            if first.len() <= MAX_DIRECT_LINKS {
                return links.extend(first.into_iter().filter(|it| is_needed && *it != source.path).map(link(0)));
            }
            links.extend(is_needed.then(|| Link { from: 0, to: path(&hub), to_scope: scope, via: Via::Guess }));
            links.extend(first.into_iter().chain(files).take_while(|_| file == hub).map(link(scope)));
        };
        let is_ever_wide =
            || workspace.is_wide[set] || workspace.members[set].iter().any(|&it| workspace.reflects[it].is_some());
        if (is_test_class && is_wide) || (file == hub && is_ever_wide()) {
            let assets = sees.iter().flat_map(|&set| &workspace.assets.all[set]).cloned();
            gather(ALL_SOURCES, Via::Guess, is_test_class && is_wide, &mut sources().map(path).chain(assets));
        }
        if is_test_class || file == hub {
            let projects = || sees.iter().filter_map(|&set| self.layout.project(set));
            let manifests = projects()
                .flat_map(|project| &project.manifests)
                .chain(sees.iter().flat_map(|&it| &workspace.inputs[it]));
            gather(ALL_ASSETS, Via::Data, is_test_class, &mut manifests.chain(ambient()).cloned());
        }
        let overriding = sees.iter().flat_map(|&set| &workspace.overriding[set]).filter(|&&it| it != file);
        links.extend(overriding.map(|it| Link { from: 0, to: path(it), to_scope: 0, via: Via::Import }));
        links
    }
}

impl Resolver for JvmResolver {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summarise(&self, files: &dyn Files) -> Option<Summary> {
        Some(Arc::new((!self.is_second).then(|| Workspace::new(&self.layout, files))??))
    }

    fn links(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<Link> {
        let Some(workspace) = Workspace::of(files) else { return Vec::new() };
        let Some(file) = workspace.index.number(path) else { return Vec::new() };
        let (set, mut links) = (workspace.index.sources[file].module, workspace.index.links(file));
        let link = |to: &FilePath, via: Via| Link { from: 0, to: to.clone(), to_scope: 0, via };
        links.extend(workspace.assets.named[file].iter().map(|to| link(to, Via::Embed)));
        let described = workspace.index.declaring(set, &qualify(&facts.package, "package-info")).into_iter();
        let described =
            described.map(|it| &workspace.index.sources[it].path).filter(|it| it.name() == "package-info.java");
        links.extend(described.filter(|it| *it != path).map(|to| link(to, Via::Import)));
        if self.layout.is_test(set) || set == LOOSE {
            links.extend(self.surroundings(&workspace, file));
        }
        links.sort();
        links.dedup();
        links
    }

    fn add_calls(&self, files: &dyn Files, path: &FilePath, links: &[Link], calls: &mut Calls) {
        calls::add(files, path, links, calls);
    }

    fn module_names(&self, files: &dyn Files, path: &FilePath) -> Vec<String> {
        files.facts(path).map(|facts| facts.package.clone()).into_iter().filter(|it| !it.is_empty()).collect()
    }
}
