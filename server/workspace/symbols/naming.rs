//! Finds the definitions that a user's text names, and gives each definition a name that finds it again.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::calls::Place;
use crate::model::{Context, Error, ErrorCode, FilePath, Result};
use crate::syntax::symbols::{FILE, Kind, Names};
use crate::workspace::state::State;
use crate::workspace::targets::{MAX_CANDIDATES, Target};

/// An ambiguous name is answered with this many of its meanings.
const MAX_MEANINGS: usize = 50;
/// Longer than any name that a person types.
const MAX_TEXT: usize = 1000;

pub struct Symbol {
    pub name: String,
    pub line: u32,
    /// Never empty. The symbol comes first, then its namesakes and what is inside them.
    pub places: Vec<Place>,
}

/// A source file, with the names of its module.
struct Source<'a> {
    path: &'a FilePath,
    names: &'a Names,
    modules: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    /// The text leaves out the beginning of the name.
    Ending,
}

/// By how well it fits and its name: the definitions of one meaning, or the files of a module.
type Meanings = BTreeMap<(Fit, String), Vec<Place>>;

fn parts(text: &str) -> Vec<&str> {
    text.split([':', '.', '/', '(', ')', '*'])
        .map(|part| part.trim_start_matches("r#"))
        .filter(|it| !it.is_empty())
        .collect()
}

/// Whether it has a name, and so has everything around it.
pub fn is_symbol(names: &Names, index: u32) -> bool {
    let mut around = names.outwards(index).filter(|&it| it != FILE).map(|it| &names.definitions[it as usize]);
    let own = &names.definitions[index as usize];
    let is_hidden = |kind, name: &str| kind == Kind::Group && name.is_empty();
    !matches!(own.kind, Kind::File | Kind::Block) && !around.any(|it| is_hidden(it.kind, &it.name))
}

impl Source<'_> {
    fn module(&self) -> &str {
        self.modules.first().map_or(self.path, |name| name)
    }

    fn name_of(&self, index: u32) -> String {
        let inner = self.names.definitions.get(index as usize).map(|_| self.names.written(index));
        inner.filter(|it| !it.is_empty()).map_or(self.module().into(), |inner| format!("{}::{inner}", self.module()))
    }

    fn fit(&self, wanted: &[&str], inner: &[&str]) -> Option<Fit> {
        let stem = self.path.rsplit_once('.').map_or(&**self.path, |(stem, _)| stem);
        let fit = |module: &str| {
            let whole = [&parts(module)[..], inner].concat();
            whole.ends_with(wanted).then_some(if whole.len() == wanted.len() { Fit::Whole } else { Fit::Ending })
        };
        self.modules.iter().map(|it| &**it).chain([stem]).filter_map(fit).min()
    }

    fn symbols(&self) -> impl Iterator<Item = u32> {
        (0..self.names.definitions.len() as u32).filter(|&index| is_symbol(self.names, index))
    }

    /// Whether one of its module's names is inside this one.
    fn is_below(&self, module: &str) -> bool {
        let is_inside = |rest: &str| rest.starts_with('.') || rest.starts_with("::");
        !module.contains('/') && self.module().strip_prefix(module).is_some_and(is_inside)
    }
}

impl State {
    pub(super) fn name_of(&self, (file, index): &Place) -> String {
        self.source(file).map_or_else(|| file.to_string(), |source| source.name_of(*index))
    }

    fn source<'a>(&'a self, path: &'a FilePath) -> Option<Source<'a>> {
        let names = &self.sources.places(path)?.symbols.names;
        Some(Source { path, names, modules: self.sources.module_names(&self.db, path) })
    }

    pub(super) fn symbol(&self, context: &Context, text: &str) -> Result<Symbol> {
        let rejected =
            |problem: String, candidates| Error { candidates, ..Error::new(ErrorCode::RejectedTarget, problem) };
        let text = text.trim();
        if parts(text).is_empty() || text.len() > MAX_TEXT {
            return Err(rejected("--symbol takes a name such as `module::function`".into(), Vec::new()));
        }
        let all: Vec<Source> = self.disk.files().iter().filter_map(|path| self.source(path)).collect();
        let in_file = match self.target(context, text) {
            Ok(Target::File(file)) => Some((file, String::new())),
            Ok(Target::Test(file, inner)) => Some((file, inner)),
            _ => None,
        };
        let meanings = match in_file.and_then(|(file, inner)| Some((all.iter().find(|it| *it.path == file)?, inner))) {
            Some((source, inner)) => within_file(source, &parts(&inner)),
            None => self.meanings(&all, &parts(text)),
        };

        let best = meanings.keys().next().map(|(fit, _)| *fit);
        let meanings = meanings.into_iter().filter(|((fit, _), _)| Some(*fit) == best);
        let meanings: Vec<(String, Vec<Place>)> = meanings.map(|((_, name), places)| (name, places)).collect();
        match &meanings[..] {
            [] => {
                let problem = format!("no function, class, constant or module is called `{text}`. Check the spelling");
                Err(rejected(problem, alike(&all, text)))
            }
            [(name, places)] => Ok(self.with_contents(&all, name, places)),
            several => {
                let problem = format!("`{text}` has {} meanings. Name one of them in full", several.len());
                Err(rejected(problem, several.iter().take(MAX_MEANINGS).map(|(name, _)| name.clone()).collect()))
            }
        }
    }

    fn meanings(&self, all: &[Source], wanted: &[&str]) -> Meanings {
        let mut found = Vec::new();
        for source in all {
            let is_named = |index: &u32| Some(&&*source.names.definitions[*index as usize].name) == wanted.last();
            let own = source.symbols().filter(is_named);
            let own: Vec<_> =
                own.filter_map(|it| Some((source.fit(wanted, &source.names.qualified(it))?, it))).collect();
            // A module that is named after what it defines is no second meaning.
            let whole = source.fit(wanted, &[]).filter(|fit| *fit == Fit::Whole || own.is_empty());
            found.extend(own.into_iter().chain(whole.map(|fit| (fit, FILE))).map(|(fit, it)| (fit, source, it)));
        }
        // A name that is passed on counts only if it fits better than any that is defined.
        let best = found.iter().map(|(fit, ..)| *fit).min();
        for split in (1..wanted.len()).filter(|_| best != Some(Fit::Whole)) {
            let modules = all.iter().filter_map(|it| Some((it.fit(&wanted[..split], &[])?, it)));
            for (fit, module) in modules.filter(|(fit, _)| best.is_none_or(|best| *fit < best)) {
                for (file, index) in self.sources.exported(&self.db, module.path, &wanted[split..]) {
                    found.extend(all.iter().find(|it| *it.path == file).map(|source| (fit, source, index)));
                }
            }
        }

        // Where two files have one name and are not one module, their paths tell them apart.
        let mut folders = BTreeMap::new();
        for (_, source, index) in &found {
            let known = folders.entry(source.name_of(*index)).or_insert_with(|| Some(source.path.parent()));
            known.take_if(|folder| *folder != source.path.parent());
        }
        let mut meanings = Meanings::new();
        for (fit, source, index) in found {
            let name = match source.name_of(index) {
                name if folders[&name].is_some() => name,
                name => name.replacen(source.module(), source.path, 1),
            };
            meanings.entry((fit, name)).or_default().push((source.path.clone(), index));
        }
        meanings
    }

    fn with_contents(&self, all: &[Source], name: &str, own: &[Place]) -> Symbol {
        let (first, index) = &own[0];
        let span = self.sources.places(first).and_then(|it| it.symbols.spans.get(*index as usize));
        let mut places = own.to_vec();
        let is_module = own.iter().all(|(_, index)| *index == FILE);
        let below = all.iter().filter(|source| is_module && source.is_below(name));
        for (file, index) in own.iter().cloned().chain(below.map(|source| (source.path.clone(), FILE))) {
            let inside = self.source(&file).map(|source| source.names.inwards(index)).unwrap_or_default();
            places.extend(inside.into_iter().map(|index| (file.clone(), index)));
        }
        Symbol { name: name.into(), line: span.map_or(0, |span| span.name_line) + 1, places }
    }
}

fn within_file(source: &Source, wanted: &[&str]) -> Meanings {
    let mut meanings = Meanings::new();
    for index in source.symbols().filter(|_| !wanted.is_empty()).chain(wanted.is_empty().then_some(FILE)) {
        let inner = if index == FILE { Vec::new() } else { source.names.qualified(index) };
        if inner.ends_with(wanted) {
            let fit = if inner.len() == wanted.len() { Fit::Whole } else { Fit::Ending };
            meanings.entry((fit, source.name_of(index))).or_default().push((source.path.clone(), index));
        }
    }
    meanings
}

/// The names whose last part is most like the text's, in the order of their likeness to all of it.
fn alike(all: &[Source], text: &str) -> Vec<String> {
    let (wanted, mut found) = (parts(text), Vec::new());
    let distance = |name: &[&str], count: usize| {
        let ending = |parts: &[&str]| parts[parts.len().saturating_sub(count)..].join(".").to_lowercase();
        strsim::osa_distance(&ending(&wanted), &ending(name))
    };
    for source in all {
        let own = source.symbols().map(|index| (&*source.names.definitions[index as usize].name, index));
        let names = own.chain(parts(source.module()).last().map(|name| (*name, FILE)));
        found.extend(names.map(|(name, index)| (distance(&[name], 1), source, index)));
    }
    let least = found.iter().map(|(distance, ..)| *distance).min().unwrap_or_default();
    let near = found.iter().filter(|(distance, ..)| *distance <= least + usize::from(least > 1));
    let names = near.map(|(_, source, index)| source.name_of(*index));
    let ranked: BTreeSet<_> = names.map(|name| (distance(&parts(&name), wanted.len()), name)).collect();
    ranked.into_iter().take(MAX_CANDIDATES).map(|(_, name)| name).collect()
}
