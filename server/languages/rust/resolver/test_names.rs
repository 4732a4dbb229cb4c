//! Goes between a file's scopes and the names that libtest and rustdoc give its tests.
//!
//! The facts may be those of an unsaved buffer, so scopes are never taken from the catalogue by number.

use super::catalogue::{Crates, bare, qualify};
use crate::languages::SourceFile;
use crate::languages::rust::analysis::{DOCS, known};
use crate::languages::rust::layout::{Target, TargetId};
use crate::syntax::items::Kind;
use crate::syntax::{Facts, Role};

use super::conditions;

impl Crates {
    pub fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        (0..source.facts.items.len()).filter(|&it| self.home(source, it).is_some()).collect()
    }

    pub fn name_of(&self, source: &SourceFile, scope: usize) -> String {
        let (facts, mounts) = (source.facts, self.mounts_of(source));
        let Some((target, module)) = self.home(source, scope).or(mounts.first()) else {
            return facts.scopes[scope].name.clone();
        };
        let name = qualify(module, &facts.scopes[scope].name);
        match facts.items.get(scope).map(|it| it.kind) {
            Some(Kind::Doctest | Kind::Docs) => {
                let earlier =
                    doctests(facts).filter(|&it| it < scope && facts.scopes[it].name == facts.scopes[scope].name);
                let number = match earlier.count() {
                    0 => String::new(),
                    count => format!("#{}", count + 1),
                };
                let file = source.path.below(&self.layout().packages[target.package].folder).unwrap_or(source.path);
                format!("{file} - {name}").trim_end().to_owned() + &number
            }
            _ if !self.target(*target).has_harness => self.target(*target).name.clone(),
            _ => name,
        }
    }

    /// The scope that defines a test, with true; or one that stands for what generates it, with false.
    pub fn scope_of(&self, source: &SourceFile, test: &str) -> Option<(usize, bool)> {
        let (facts, name) = (source.facts, bare(test));
        facts.items.get(DOCS)?;
        if let Some((_, item)) = name.rsplit_once(" - ").or_else(|| Some((name.strip_suffix(" -")?, ""))) {
            let number = test.rsplit_once('#').and_then(|(_, it)| it.parse().ok()).unwrap_or(1usize);
            return Some(self.doctest(source, item, number).map_or((DOCS, false), |it| (it, true)));
        }
        let mut found = self.mounts_of(source).iter().filter_map(|(id, module)| match self.target(*id) {
            Target { has_harness: false, name: own, .. } if *own == name => {
                Some((self.function(facts, *id, "main")?, true))
            }
            _ if module.is_empty() => self.written(source, *id, &name),
            _ => self.written(source, *id, name.strip_prefix(module)?.strip_prefix("::")?),
        });
        // Where two mounts read the name differently, any part of the file may be meant.
        let first = found.next()?;
        found.all(|it| it == first).then_some(first)
    }

    fn mounts_of(&self, source: &SourceFile) -> &[(TargetId, String)] {
        self.sources.get(source.path).map_or(&[], |it| &it.mounts)
    }

    /// The first mount in which a scope is a test.
    fn home(&self, source: &SourceFile, scope: usize) -> Option<&(TargetId, String)> {
        let item = source.facts.items.get(scope).filter(|_| source.facts.scopes[scope].role == Role::Test)?;
        self.mounts_of(source).iter().find(|(id, module)| {
            let target = self.target(*id);
            let is_run = match item.kind {
                Kind::Doctest => target.has_doctests,
                _ if target.has_harness => target.is_tested && item.is_test,
                _ => target.is_tested && module.is_empty() && source.facts.scopes[scope].name == "main",
            };
            is_run && self.is_on(source.facts, *id, scope)
        })
    }

    fn is_on(&self, facts: &Facts, target: TargetId, scope: usize) -> bool {
        let around = std::iter::successors(Some(scope), |&it| (it != 0).then(|| facts.scopes[it].parent as usize));
        let mut all = around.flat_map(|it| &facts.items[it].conditions);
        all.all(|it| conditions::holds(it, self.layout(), target) != Some(false))
    }

    fn doctest(&self, source: &SourceFile, item: &str, number: usize) -> Option<usize> {
        let (facts, item) = (source.facts, item.replace(' ', ""));
        let (target, module) = self.mounts_of(source).iter().find(|(id, _)| self.target(*id).has_doctests)?;
        let is_named = |&it: &usize| qualify(module, &facts.scopes[it].name) == item && self.is_on(facts, *target, it);
        doctests(facts).filter(is_named).take(number.max(1)).last()
    }

    fn function(&self, facts: &Facts, target: TargetId, name: &str) -> Option<usize> {
        (0..facts.items.len()).find(|&it| {
            facts.scopes[it].role == Role::Test
                && facts.scopes[it].name == name
                && facts.items[it].kind == Kind::Function
                && self.is_on(facts, target, it)
        })
    }

    /// `name` is relative to the file's module.
    fn written(&self, source: &SourceFile, target: TargetId, name: &str) -> Option<(usize, bool)> {
        let facts = source.facts;
        let prefixes = || [name].into_iter().chain(name.rmatch_indices("::").map(|(at, _)| &name[..at]));
        let is_module = |path: &str| {
            facts.items.iter().zip(&facts.scopes).any(|(item, scope)| item.kind == Kind::Module && scope.name == path)
        };
        for prefix in prefixes() {
            if prefix != name && is_module(prefix) {
                return self.generated(source, target, prefix, &name[prefix.len() + 2..]);
            }
            // Only an attribute makes cases of a function.
            let has_cases = |&it: &usize| facts.items[it].attributes.iter().any(|it| known::last(it) != "test");
            let is_test = |it: &usize| facts.items[*it].is_test && (prefix == name || has_cases(it));
            if let Some(scope) = self.function(facts, target, prefix).filter(is_test) {
                return Some((scope, true));
            }
        }
        self.generated(source, target, "", name)
    }

    fn generated(&self, source: &SourceFile, target: TargetId, module: &str, name: &str) -> Option<(usize, bool)> {
        let (facts, namers) = (source.facts, &self.sources.get(source.path)?.namers);
        let first = name.split("::").next().unwrap_or(name);
        let is_here = |&it: &usize| {
            let scope = &facts.scopes[it];
            let is_named = matches!(facts.items[it].kind, Kind::Function | Kind::Module);
            let own =
                if is_named { scope.name.rsplit_once("::").map_or("", |(module, _)| module) } else { &scope.name };
            own == module && self.is_on(facts, target, it)
        };
        let may_write = |&it: &usize| {
            let (item, mentions) = (&facts.items[it], &facts.items[it].mentions);
            let spells =
                || mentions.loose.iter().chain(&mentions.declared).any(|it| it.split("::").any(|it| it == first));
            namers.contains(&facts.scopes[it].symbol)
                || (item.kind == Kind::Invocation && spells())
                || (item.is_test && item.attributes.iter().any(|it| !known::is_self_contained(it)))
        };
        let candidates: Vec<usize> = (0..facts.items.len()).filter(may_write).filter(is_here).collect();
        match candidates[..] {
            [only]
                if !facts.scopes.iter().any(|it| it.parent as usize == only)
                    && facts.items[only].mentions.mounts.is_empty() =>
            {
                Some((only, false))
            }
            _ => {
                let mut all =
                    (0..facts.items.len()).filter(|&it| facts.items[it].kind == Kind::Generated).filter(is_here);
                all.next().filter(|_| all.next().is_none()).map(|it| (it, false))
            }
        }
    }
}

fn doctests(facts: &Facts) -> impl Iterator<Item = usize> {
    (0..facts.items.len()).filter(|&it| facts.items[it].kind == Kind::Doctest)
}
