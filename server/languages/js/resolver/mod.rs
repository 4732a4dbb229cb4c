//! Turns a file's references into links.
//!
//! An import of a name links to the file that defines it, past any barrel. A barrel itself links only to the `LOADING`
//! scopes of what it passes on, and those lead to a file only where loading it does something.

mod calls;
mod conventions;
mod exports;
mod paths;

use std::cell::RefCell;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::conventions::Index;
use self::paths::{Paths, Target, locate};
use super::analysis::{EXPORTS, LOADING, TYPES, acts_on_load, references};
use super::catalogue::Catalogue;
use super::names;
use super::patterns::{Pattern, glob_in};
use crate::graph::calls::Modules;
use crate::graph::{Files, Link, Resolver, Summary, Via};
use crate::languages::bridges::routes::script::scopes_of_export;
use crate::model::{Digest, FilePath};
use crate::syntax::{Anchor, Facts, Location, Reference};

const NAME: &str = "javascript";

pub struct JsResolver {
    pub catalogue: Arc<Catalogue>,
    paths: AssertUnwindSafe<Paths>,
    /// Some suite checks types, so the links of `TYPES` scopes are needed.
    has_types: bool,
}

impl fmt::Debug for JsResolver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(NAME)
    }
}

impl JsResolver {
    pub fn new(catalogue: Arc<Catalogue>) -> JsResolver {
        let has_types = catalogue.suites.iter().any(|suite| suite.checks_types);
        JsResolver { paths: AssertUnwindSafe(Paths::new(catalogue.clone())), catalogue, has_types }
    }
}

impl Resolver for JsResolver {
    fn name(&self) -> &'static str {
        NAME
    }

    fn identity(&self) -> Option<Digest> {
        Some(self.catalogue.identity())
    }

    fn rest(&self) {
        self.paths.rest();
    }

    fn modules<'a>(&'a self, files: &'a dyn Files) -> Option<Box<dyn Modules + 'a>> {
        Some(Box::new(calls::Specifiers(self, files)))
    }

    fn module_names(&self, files: &dyn Files, path: &FilePath) -> Vec<String> {
        calls::module_names(self, files, path)
    }

    fn summarise(&self, files: &dyn Files) -> Option<Summary> {
        Some(Arc::new(Index::of(self, files)))
    }

    fn links(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<Link> {
        let mut linker = Linker::new(self, files, path, facts);
        references(facts, 0).iter().for_each(|reference| linker.link_own(reference));
        linker.link_loads();
        linker.link_by_place();
        linker.link_types();
        linker.links.sort();
        linker.links.dedup();
        linker.links
    }
}

type Resolved = FxHashMap<(FilePath, String), Rc<[Target]>>;

struct Linker<'a> {
    resolver: &'a JsResolver,
    files: &'a dyn Files,
    path: &'a FilePath,
    facts: &'a Facts,
    resolved: RefCell<Resolved>,
    links: Vec<Link>,
}

/// The modules that a scope names.
fn modules(facts: &Facts, scope: u32) -> impl Iterator<Item = &str> {
    references(facts, scope)
        .iter()
        .filter_map(|it| if let Reference::Import { module, .. } = it { Some(&**module) } else { None })
}

impl<'a> Linker<'a> {
    fn new(resolver: &'a JsResolver, files: &'a dyn Files, path: &'a FilePath, facts: &'a Facts) -> Linker<'a> {
        Linker { resolver, files, path, facts, resolved: RefCell::default(), links: Vec::new() }
    }

    fn targets(&self, from: &FilePath, module: &str) -> Rc<[Target]> {
        let name = module.split('?').next().unwrap_or(module);
        let resolve = || self.resolver.paths.resolve(self.files, from, name).into();
        self.resolved.borrow_mut().entry((from.clone(), name.into())).or_insert_with(resolve).clone()
    }

    /// A file that is no source, or is too large to parse, has only its own scope.
    fn add(&mut self, from: u32, to: &FilePath, to_scope: u32, via: Via) {
        let has_scope = to_scope == 0 || self.files.facts(to).is_some_and(|it| it.scopes.len() > to_scope as usize);
        self.links.push(Link { from, to: to.clone(), to_scope: if has_scope { to_scope } else { 0 }, via });
    }

    fn link_own(&mut self, reference: &Reference) {
        match reference {
            Reference::Import { module, name, .. } => self.link_import(module, name.as_deref().unwrap_or("*")),
            Reference::Mock(module) => {
                let targets: Vec<FilePath> = self.targets(self.path, module).iter().map(|it| it.path.clone()).collect();
                targets.iter().for_each(|path| self.add(0, path, 0, Via::Mock));
                self.link_manual_mocks(module, &targets);
            }
            Reference::Plugin(sheet) => self.link_stylesheet(sheet),
            Reference::Modules(glob) => {
                let mapped = self.resolver.paths.mapped(self.path, glob);
                let folder = self.path.parent().unwrap_or_default();
                let by_tsconfig = self.through_tsconfig(glob);
                for glob in mapped.iter().chain(&by_tsconfig).chain([glob].into_iter().filter(|it| it.starts_with('.')))
                {
                    self.link_glob(&folder, glob, Via::Import);
                }
            }
            Reference::Data(location) => self.link_location(location, Via::Data),
            Reference::Script(location) => self.link_location(location, Via::Import),
            Reference::Consumes(context) => self.link_providers(context),
            _ => {}
        }
    }

    fn link_import(&mut self, module: &str, name: &str) {
        let query = module.split_once('?').map_or("", |(_, query)| query);
        let has = |word| query.split('&').any(|it| it == word);
        let targets = self.targets(self.path, module);
        for Target { path, is_built } in targets.iter() {
            let via = if *is_built { Via::Guess } else { Via::Import };
            if (has("raw") || has("url")) && !has("worker") {
                self.add(0, path, 0, Via::Embed);
                continue;
            }
            self.add(0, path, 0, via);
            for (origin, name) in self.origins(path, name) {
                self.add(0, &origin, if name == "*" { EXPORTS } else { 0 }, via);
                let facts = self.files.facts(&origin).filter(|facts| name != "*" && !facts.ports.is_empty());
                for scope in facts.iter().flat_map(|facts| scopes_of_export(facts, &name)) {
                    self.add(0, &origin, scope, via);
                }
            }
        }
        if targets.is_empty() {
            self.link_manual_mocks(module, &[]);
        }
    }

    fn link_loads(&mut self) {
        if acts_on_load(self.facts) && self.facts.scopes.len() > 1 {
            self.add(LOADING, self.path, 0, Via::Import);
        }
        let via = |target: &Target| if target.is_built { Via::Guess } else { Via::Import };
        for module in modules(self.facts, LOADING).filter(|module| !module.contains('?')) {
            for target in self.targets(self.path, module).iter() {
                self.add(0, &target.path, LOADING, via(target));
                self.add(LOADING, &target.path, LOADING, via(target));
            }
        }
        scopes_of_export(self.facts, "*").for_each(|scope| self.add(EXPORTS, self.path, scope, Via::Import));
        for module in modules(self.facts, EXPORTS) {
            self.targets(self.path, module).iter().for_each(|it| self.add(EXPORTS, &it.path, EXPORTS, via(it)));
        }
    }

    fn link_types(&mut self) {
        let catalogue = &self.resolver.catalogue;
        let suites = catalogue.home_of(self.path).map_or(&[][..], |home| catalogue.suites_in(home));
        let is_checked = suites.iter().any(|suite| suite.checks_types) && names::is_typescript(self.path);
        if !self.resolver.has_types || self.facts.scopes.len() == 1 || (names::is_test(self.path) && !is_checked) {
            return;
        }
        if is_checked {
            self.add(0, self.path, TYPES, Via::Import);
        }
        for module in [0, LOADING, TYPES].into_iter().flat_map(|scope| modules(self.facts, scope)) {
            for target in self.targets(self.path, module).iter() {
                self.add(TYPES, &target.path, TYPES, if target.is_built { Via::Guess } else { Via::Import });
            }
        }
        if names::is_typescript(self.path) {
            self.link_global_types();
        }
    }

    /// Sass looks beside the file first, and there for a partial or a folder's index too.
    fn link_stylesheet(&mut self, sheet: &str) {
        let sheet =
            sheet.strip_prefix("pkg:").or(sheet.strip_prefix('~').filter(|it| !it.starts_with('/'))).unwrap_or(sheet);
        let (folder, name) =
            sheet.rsplit_once('/').map_or((String::new(), sheet), |(it, name)| (format!("{it}/"), name));
        let stems = [format!("{folder}_{name}"), sheet.into(), format!("{sheet}/_index"), format!("{sheet}/index")];
        let with_endings = ["scss", "sass", "css", "less"]
            .into_iter()
            .flat_map(|ending| stems.iter().map(move |it| format!("{it}.{ending}")));
        let spellings: Vec<String> = with_endings.chain(stems[..2].iter().cloned()).collect();
        let all = spellings.iter().map(|it| format!("./{it}")).chain(spellings.iter().cloned());
        let is_sheet = |found: &Rc<[Target]>| found.iter().any(|it| names::is_style(&it.path));
        for target in all.map(|it| self.targets(self.path, &it)).find(is_sheet).iter().flat_map(|it| it.iter()) {
            self.add(0, &target.path, 0, Via::Import);
        }
    }

    /// What `paths` makes of a glob that begins with an alias.
    fn through_tsconfig(&self, glob: &str) -> Option<String> {
        let (start, _) = glob.split_once('*').filter(|_| !glob.starts_with(['.', '/']))?;
        let (folder, _) = start.rsplit_once('/')?;
        let name = FilePath::from(folder).name().to_owned();
        let below = |candidate: &FilePath| {
            let home = candidate.ancestors().find(|it| it.name() == name || !folder.contains('/'))?;
            let tried = format!("{folder}/{}", candidate.below(&home)?);
            self.targets(self.path, &tried).iter().any(|it| it.path == *candidate).then_some(home)
        };
        let package = self.resolver.catalogue.package_of(self.path)?.0;
        let home = self.files.below(package).iter().find_map(below)?;
        Some(format!("/{}{}", &*home, &glob[folder.len()..]))
    }

    fn link_location(&mut self, location: &Location, via: Via) {
        let home = || self.resolver.catalogue.home_of(self.path).cloned().unwrap_or_default();
        let start = if location.anchor == Anchor::File { self.path.clone() } else { home() };
        self.link_glob(&start, &location.glob, via);
    }

    fn link_glob(&mut self, start: &FilePath, glob: &str, via: Via) {
        let fixed =
            glob.find(['*', '{', '[', '?', '(']).map_or(glob.len(), |at| glob[..at].rfind('/').map_or(0, |it| it + 1));
        let (Some(folder), rest) = (locate(start, &glob[..fixed]), &glob[fixed..]) else { return };
        if rest.is_empty() {
            if self.files.is_file(&folder) {
                self.add(0, &folder, 0, via);
            }
            return;
        }
        let pattern = Pattern::parse(&glob_in(&folder, rest));
        let own = self.path;
        for path in self.files.below(&folder).iter().filter(|it| *it != own && pattern.matches(it)) {
            self.add(0, path, if via == Via::Import { EXPORTS } else { 0 }, via);
        }
    }
}
