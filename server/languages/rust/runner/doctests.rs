//! Finds the doctests of the job's files, library by library, and decides how to ask rustdoc for the chosen ones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::listing::{TestFile, listed_test, numbered};
use super::rustdoc::Rustdoc;
use super::{Session, libtest};
use crate::languages::rust::cargo::errors;
use crate::languages::rust::layout::TargetId;
use crate::model::{FilePath, ListedTest, Listing, Observation, Result, RunEvent, Scope, TestId};

pub struct Library<'a> {
    id: TargetId,
    pub rustdoc: &'a Rustdoc,
    pub folder: &'a Path,
    /// Those that the job asks for.
    pub files: Vec<&'a TestFile>,
}

/// By file: rustdoc's name for each, which holds its line.
type Found = BTreeMap<FilePath, Vec<(String, Arc<ListedTest>)>>;

/// The name without its line, the file and the item in it, and the line.
pub fn parts(native: &str) -> Option<(&str, &str, &str, u32)> {
    let (name, line) = native.strip_suffix(')')?.rsplit_once(" (line ")?;
    let (file, item) = name.rsplit_once(" - ").or(name.strip_suffix(" -").map(|file| (file, "")))?;
    Some((name, file, item, line.parse().ok()?))
}

impl Session<'_> {
    pub(super) fn documented_by(&self, file: &FilePath) -> Vec<TargetId> {
        let mut libraries: Vec<TargetId> = self.crates.mounts(file).into_iter().map(|(id, _)| id).collect();
        libraries
            .retain(|&id| self.crates.layout().target_at(id).has_doctests && !self.cargo.arguments.selects_targets());
        libraries.dedup();
        libraries.retain(|_| self.crates.has_doctests(file, self.job.sources));
        libraries
    }

    pub(super) async fn run_doctests(&self, files: &[TestFile]) -> Result<()> {
        let mut by_library: BTreeMap<TargetId, Vec<&TestFile>> = BTreeMap::new();
        for file in files {
            file.documented.iter().for_each(|&id| by_library.entry(id).or_default().push(file));
        }
        if by_library.is_empty() {
            return Ok(());
        }
        let commands = self.rustdoc_commands().await?;
        // A file may be in two libraries.
        let mut known: BTreeMap<FilePath, Vec<Arc<ListedTest>>> = BTreeMap::new();
        for (id, files) in by_library {
            let folder = self.root().absolute(&self.crates.layout().packages[id.package].folder);
            let package = self.metadata.packages.iter().find(|package| package.folder() == folder);
            let is_listed = match commands.iter().find(|it| package.is_some_and(|package| it.is_for(package))) {
                _ if self.is_stopping() => false,
                Some(rustdoc) => {
                    self.run_library(&Library { id, rustdoc, folder: &folder, files: files.clone() }, &mut known)
                        .await?
                }
                None => files.iter().all(|file| self.relist(file, &Found::new(), &mut known).is_empty()),
            };
            for file in files.iter().filter(|_| !is_listed) {
                self.observe(
                    &Scope::Listing(file.path.clone()),
                    [Observation::Spoiled("its doctests were not listed".into())],
                );
            }
        }
        Ok(())
    }

    /// Returns whether the files' doctests are known.
    async fn run_library(
        &self,
        library: &Library<'_>,
        known: &mut BTreeMap<FilePath, Vec<Arc<ListedTest>>>,
    ) -> Result<bool> {
        if let Some(filters) = self.filters_without_listing(library) {
            let ran = self.run_rustdoc(library, &filters, &[], true).await?;
            let found = self.attribute(library, ran.marks.keys(), filters.is_empty());
            let has_all = |file: &&TestFile| found.get(&file.path).map_or(0, Vec::len) >= file.doctests.len();
            if ran.is_sound && (filters.is_empty() || library.files.iter().all(has_all)) {
                let chosen: Vec<_> = library.files.iter().flat_map(|file| self.relist(file, &found, known)).collect();
                self.report(library, &chosen, &ran);
                return Ok(true);
            }
        }

        let arguments = [vec!["--list".into(), "--format=terse".into()], self.cargo.arguments.for_listing()].concat();
        let mut natives = Vec::new();
        let mut on_line =
            |line: &[u8]| natives.extend(libtest::listed(&String::from_utf8_lossy(line)).map(str::to_owned));
        let (status, output) =
            self.rustdoc_command(library.rustdoc, &arguments).lines(false, self.cancel, &mut on_line).await?;
        if !status.success() {
            let failure = errors::of_cargo(self.root(), &self.metadata.workspace_root, &output);
            for file in library.files.iter().filter(|_| !self.cancel.is_cancelled()) {
                let listing = Listing { error: Some(failure.clone()), ..file.listing(&[]) };
                (self.events)(RunEvent::Listed(file.path.clone(), listing));
            }
            return Ok(false);
        }
        let found = self.attribute(library, natives.iter(), true);
        let mut chosen: Vec<_> = library.files.iter().flat_map(|file| self.relist(file, &found, known)).collect();
        let order: FxHashMap<&String, usize> = natives.iter().zip(0..).collect();
        chosen.sort_by_key(|(native, _)| order.get(native).copied());
        if !chosen.is_empty() {
            let ran = self.run_rustdoc(library, &filters(&chosen, &natives), &chosen, true).await?;
            self.report(library, &chosen, &ran);
        }
        Ok(true)
    }

    /// A listing costs as much as a run. It can be saved where whole files are to run, and their names find all of theirs.
    fn filters_without_listing(&self, library: &Library) -> Option<Vec<String>> {
        let is_all_chosen = |file: &&TestFile| {
            let stranger = listed_test(&file.path, format!("{} - ", file.path), 1, Some("doctest"));
            let listing = file.listing(&[&file.doctests[..], &[stranger]].concat());
            let first = listing.tests.len() - file.doctests.len() - 1;
            let chosen = (self.job.choose)(&file.path, &listing).into_iter().filter(|&index| index >= first);
            chosen.count() == file.doctests.len() + 1
        };
        if !library.files.iter().all(is_all_chosen) || !self.cargo.arguments.for_listing().is_empty() {
            return None;
        }
        let is_asked = |path: &FilePath| library.files.iter().any(|file| file.path == *path);
        let mut documented =
            self.crates.files(library.id).into_iter().filter(|it| self.crates.has_doctests(it, self.job.sources));
        if documented.all(|file| is_asked(&file)) {
            return Some(Vec::new());
        }
        let hosts =
            self.unit.memory.rustdoc.hosts.lock().get(&self.crates.layout().target_at(library.id).root)?.clone();
        let filter = |file: &&TestFile| {
            let is_plain = !hosts.contains(&file.path) && !self.root().text(&file.path).contains("include");
            let name =
                self.root().absolute(&file.path).strip_prefix(&self.metadata.workspace_root).ok()?.to_str()?.to_owned();
            (is_plain && !file.doctests.is_empty() && !name.contains(char::is_whitespace)).then_some(name)
        };
        library.files.iter().map(filter).collect()
    }

    /// Gives each doctest to the file that rustdoc names, or for one from a Markdown file or a macro, to its item's.
    fn attribute<'b>(&self, library: &Library, natives: impl Iterator<Item = &'b String>, is_all: bool) -> Found {
        let mut documented = self.crates.files(library.id);
        documented.retain(|file| self.crates.has_doctests(file, self.job.sources));
        documented.sort();
        let is_documented = |file: &FilePath| documented.binary_search(file).is_ok();
        let mut natives: Vec<_> = natives.filter_map(|native| Some((parts(native)?, native))).collect();
        natives.sort_by_key(|((_, file, _, line), native)| (*file, *line, *native));

        let (mut found, mut hosts, mut counts) = (Found::new(), BTreeSet::new(), FxHashMap::default());
        for ((name, file, item, line), native) in natives {
            let named = self.root().key(self.metadata.workspace_root.join(file));
            let of_item = || Some(self.crates.file_of(library.id, &format!("{item}::_"))).filter(is_documented);
            let home = Some(named.clone()).filter(is_documented).or_else(of_item).or(documented.first().cloned());
            let Some(home) = home else { continue };
            hosts.extend((home != named).then(|| home.clone()));
            let test =
                listed_test(&home, numbered(name, &mut counts), if home == named { line } else { 1 }, Some("doctest"));
            found.entry(home).or_default().push((native.clone(), test));
        }
        if is_all {
            self.unit
                .memory
                .rustdoc
                .hosts
                .lock()
                .insert(self.crates.layout().target_at(library.id).root.clone(), hosts);
        }
        found
    }

    /// Corrects the file's listing, and returns the chosen among the doctests that were found.
    fn relist(
        &self,
        file: &TestFile,
        found: &Found,
        known: &mut BTreeMap<FilePath, Vec<Arc<ListedTest>>>,
    ) -> Vec<(String, TestId)> {
        let own = found.get(&file.path).map_or(&[][..], Vec::as_slice);
        let doctests = known.entry(file.path.clone()).or_default();
        let mut counts = doctests.iter().map(|test| (test.name.clone(), 1)).collect();
        let renamed = own
            .iter()
            .map(|(_, test)| listed_test(&file.path, numbered(&test.name, &mut counts), test.line, Some("doctest")));
        doctests.extend(renamed.collect::<Vec<_>>());
        let listing = file.listing(doctests);
        let first = listing.tests.len() - own.len();
        let id = |index: usize| TestId { file: file.path.clone(), name: listing.tests[index].name.clone() };
        let chosen = (self.job.choose)(&file.path, &listing).into_iter().filter(|&index| index >= first);
        let chosen = chosen.map(|index| (own[index - first].0.clone(), id(index))).collect();
        let names = |tests: &[Arc<ListedTest>]| tests.iter().map(|test| test.name.clone()).collect::<BTreeSet<_>>();
        if names(doctests) != names(&file.doctests) || file.documented.len() > 1 {
            (self.events)(RunEvent::Listed(file.path.clone(), listing));
        }
        chosen
    }
}

/// A filter is one word, and matches any name that holds it. The line and its bracket are the most telling word.
fn filters(chosen: &[(String, TestId)], natives: &[String]) -> Vec<String> {
    let names: BTreeSet<&str> = chosen.iter().map(|(native, _)| native.as_str()).collect();
    if names.len() == natives.len() {
        return Vec::new();
    }
    let taken: BTreeSet<&str> = names.iter().filter_map(|name| name.rsplit(' ').next()).collect();
    let strangers =
        natives.iter().filter(|it| !names.contains(it.as_str()) && taken.iter().any(|word| it.contains(word)));
    let is_telling = |word: &&str| !names.iter().any(|name| name.contains(word));
    let skipped: BTreeSet<&str> = strangers.filter_map(|native| native.split_whitespace().find(is_telling)).collect();
    taken.into_iter().map(str::to_owned).chain(skipped.into_iter().map(|word| format!("--skip={word}"))).collect()
}
