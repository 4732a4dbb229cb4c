//! Which class ran each of Surefire's cases.
//!
//! A report holds whatever had ended when it was written, and a case of an inherited `@Nested` class bears only the name
//! of the class that declares it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::languages::jvm::run::outermost;
use crate::languages::report::Case;
use crate::languages::types::{Index, qualify, split};
use crate::model::Status;
use crate::syntax::{Reference, Role};

pub struct Owners<'a> {
    index: &'a Index,
    set: usize,
    /// The top-level classes that Surefire ran.
    began: BTreeSet<&'a str>,
    /// By the simple name of a class: the files that extend it, each with the name of the class that does.
    heirs: FxHashMap<&'a str, Vec<(usize, &'a str)>>,
}

impl<'a> Owners<'a> {
    pub fn new(index: &'a Index, set: usize, began: BTreeSet<&'a str>) -> Owners<'a> {
        let mut heirs: FxHashMap<&str, Vec<_>> = FxHashMap::default();
        for (file, source) in index.sources.iter().enumerate().filter(|(_, it)| index.sees(set, it.module)) {
            for class in source.facts.scopes.iter().skip(1) {
                for reference in &class.references {
                    if let Reference::Base(base) = reference {
                        heirs.entry(split(base).1).or_default().push((file, &*class.name));
                    }
                }
            }
        }
        Owners { index, set, began, heirs }
    }

    /// Takes each case with the class that its report is named after. Also returns the classes that got a result which
    /// may be another's.
    pub fn assign(
        &self,
        cases: Vec<(String, Case)>,
        is_suite: impl Fn(&str) -> bool,
    ) -> (Vec<(String, Case)>, BTreeSet<String>) {
        let (mut assigned, mut doubtful) = (Vec::new(), BTreeSet::new());
        let mut runners: FxHashMap<(String, String), Vec<String>> = FxHashMap::default();
        let mut shared: BTreeMap<(Vec<String>, String, String), Vec<Case>> = BTreeMap::new();
        for (report, case) in cases {
            let found = runners.entry((report, case.class.clone()));
            match &found.or_insert_with_key(|(report, class)| self.runners(report, class, is_suite(report)))[..] {
                [only] => assigned.push((only.clone(), case)),
                all => shared.entry((all.to_vec(), case.class.clone(), case.name.clone())).or_default().push(case),
            }
        }
        for ((all, _, _), cases) in shared {
            let gravity = |it: &&Case| (it.status == Status::Failed, it.status != Status::Passed);
            let Some(mut worst) = cases.iter().max_by_key(gravity).cloned() else { continue };
            let is_alike = cases.len() >= all.len() && cases.iter().all(|it| it.status == worst.status);
            if worst.status != Status::Passed && !is_alike {
                worst.message += &format!(" (in one of {}. Run one alone to tell which)", all.join(", "));
                doubtful.extend(all.iter().cloned());
            }
            assigned.extend(all.into_iter().map(|owner| (owner, worst.clone())));
        }
        (assigned, doubtful)
    }

    fn files(&self, class: &str) -> Vec<usize> {
        self.index.declaring(self.set, outermost(class))
    }

    /// Never empty.
    fn runners(&self, report: &str, class: &str, is_suite: bool) -> Vec<String> {
        let (own, mut names) = (self.files(class), class.rsplit('.').next().unwrap_or_default().split('$'));
        names.next_back();
        let mut pending: Vec<&str> = names.collect();
        let is_inherited = pending.iter().any(|it| self.heirs.contains_key(it));
        if own.is_empty() || (outermost(report) == outermost(class) && !is_inherited) {
            return vec![outermost(report).into()];
        }
        let reaches = self.index.reaching(|file| own.contains(&file));
        let is_other = !report.contains('$') && report != outermost(class);
        // JUnit 4's suites name their members, and have no tests of their own.
        let runs_it = |&file: &usize| {
            let mut scopes = self.index.sources[file].facts.scopes.iter().skip(1);
            let is_bare = scopes.all(|it| it.role != Role::Test && it.references.is_empty());
            reaches[file].is_some() && (is_bare || !self.began.contains(outermost(class)))
        };
        if is_other && (is_suite || self.files(report).iter().any(runs_it)) {
            return vec![report.into()];
        }
        let (mut seen, mut found) = (BTreeSet::new(), BTreeSet::from([outermost(class).to_owned()]));
        while let Some(name) = pending.pop() {
            let heirs = self.heirs.get(name).into_iter().flatten();
            for &(file, heir) in heirs.filter(|it| reaches[it.0].is_some() && seen.insert(**it)) {
                pending.extend(heir.split('.'));
                let top = heir.split('.').next().unwrap_or_default();
                found.insert(qualify(&self.index.sources[file].facts.package, top));
            }
        }
        found.retain(|it| self.began.contains(&**it));
        if found.is_empty() { vec![outermost(class).into()] } else { found.into_iter().collect() }
    }
}
