//! Links C# files to the files whose names they use, through one index of the workspace.

use std::sync::Arc;

use super::analysis::ALL_SOURCES;
use super::projects::Projects;
use crate::graph::{Files, Link, Resolver, Summary, Via};
use crate::languages::types::{Index, Source, qualify};
use crate::model::FilePath;
use crate::syntax::{Facts, Reference, Unknown};

const NAME: &str = "csharp";

#[derive(Debug, Default)]
pub struct CSharpResolver {
    pub projects: Arc<Projects>,
}

/// The files outside any project are one more module, which sees all the others.
pub struct Workspace {
    pub index: Index,
    /// For each module, its sources.
    pub members: Vec<Vec<usize>>,
    /// Those of them that act on all who see the module.
    general: Vec<Vec<usize>>,
    /// For each kind of unknown and each source, one that it reaches and that has such.
    origins: [(Unknown, Vec<Option<usize>>); 3],
}

fn references(facts: &Facts) -> &[Reference] {
    facts.scopes.first().map_or(&[], |scope| &scope.references)
}

impl Workspace {
    pub fn of(files: &dyn Files) -> Option<Arc<Workspace>> {
        files.summary(NAME)?.downcast().ok()
    }

    fn new(projects: &Projects, files: &dyn Files) -> Option<Workspace> {
        let loose = projects.all.len();
        let source = |path: FilePath| {
            let is_output = path.split('/').any(|folder| folder == "obj");
            let module = projects.owner(&path).or((!is_output).then_some(loose))?;
            let (facts, stem) =
                (files.facts(&path).unwrap_or_default(), path.name().split('.').next().unwrap_or_default());
            // Of one that has been deleted, only the name is left to go by.
            let declares = Vec::from_iter(facts.scopes.is_empty().then(|| qualify("", stem)));
            Some(Source { declares, path, facts, module, opens: Vec::new(), has_extensions: true, imports_hide: false })
        };
        let paths = files.below(&FilePath::root()).into_iter().filter(|path| path.ends_with(".cs"));
        let mut sources = Some(paths.filter_map(source).collect::<Vec<_>>()).filter(|it| !it.is_empty())?;

        let mut usings: Vec<Vec<String>> =
            projects.all.iter().map(|it| it.usings.clone()).chain([Vec::new()]).collect();
        let (mut members, mut general) = (vec![Vec::new(); loose + 1], vec![Vec::new(); loose + 1]);
        for (file, Source { facts, module, .. }) in sources.iter().enumerate() {
            let is_unparsed = references(facts).contains(&Reference::Unknown(Unknown::Unparsed));
            members[*module].push(file);
            general[*module].extend((facts.alters_process || is_unparsed).then_some(file));
            let global = references(facts)
                .iter()
                .filter_map(|it| if let Reference::Provides(name) = it { Some(name) } else { None });
            usings[*module].extend(global.cloned());
        }
        sources.iter_mut().for_each(|source| source.opens = usings[source.module].clone());
        let sees = projects.all.iter().map(|it| it.sees.clone()).chain([(0..=loose).collect()]).collect();
        let index = Index::new(sources, sees);
        let has = |file: usize, unknown| references(&index.sources[file].facts).contains(&Reference::Unknown(unknown));
        let origins =
            [Unknown::Import, Unknown::Read, Unknown::Process].map(|it| (it, index.reaching(|file| has(file, it))));
        Some(Workspace { index, members, general, origins })
    }

    fn seen<'a>(&'a self, module: usize, by_module: &'a [Vec<usize>]) -> impl Iterator<Item = usize> {
        (0..by_module.len()).filter(move |&it| self.index.sees(module, it)).flat_map(|it| &by_module[it]).copied()
    }

    /// The sources that a file of tests can run and that do not say what they load, read or start.
    pub fn unknowns(&self, file: usize) -> Vec<(Unknown, &Source)> {
        let starts = || [file].into_iter().chain(self.seen(self.index.sources[file].module, &self.general));
        let origin = |(unknown, origins): &(Unknown, Vec<Option<usize>>)| {
            Some((*unknown, &self.index.sources[starts().find_map(|it| origins[it])?]))
        };
        self.origins.iter().filter_map(origin).collect()
    }
}

impl Resolver for CSharpResolver {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summarise(&self, files: &dyn Files) -> Option<Summary> {
        Some(Arc::new(Workspace::new(&self.projects, files)?))
    }

    fn links(&self, files: &dyn Files, path: &FilePath, _facts: &Facts) -> Vec<Link> {
        let Some(workspace) = Workspace::of(files) else { return Vec::new() };
        let Some(file) = workspace.index.number(path) else { return Vec::new() };
        let (module, mut links) = (workspace.index.sources[file].module, workspace.index.links(file));
        if self.projects.all.get(module).is_some_and(|it| it.has_tests) {
            let link = |from, to: usize, to_scope, via| Link {
                from,
                to: workspace.index.sources[to].path.clone(),
                to_scope,
                via,
            };
            links.extend(
                workspace
                    .seen(module, &workspace.general)
                    .filter(|it| *it != file)
                    .map(|it| link(0, it, 0, Via::Import)),
            );
            // Footprints get these from the runner, which can say so under `not_covered`.
            let is_parsed = |it: &usize| workspace.index.sources[*it].facts.scopes.len() > ALL_SOURCES as usize;
            let hub = workspace.members[module].iter().copied().find(is_parsed).unwrap_or(file);
            let is_wide = self.projects.seen_by(module).any(|it| it.is_opaque) || !workspace.unknowns(file).is_empty();
            links.extend(is_wide.then(|| link(0, hub, ALL_SOURCES, Via::Guess)));
            let all = workspace.seen(module, &workspace.members).take_while(|_| hub == file);
            links.extend(all.map(|it| link(ALL_SOURCES, it, 0, Via::Guess)));
        }
        links
    }
}
