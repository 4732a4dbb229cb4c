//! Lists and runs the doctests of the job's files, one rustdoc for each library.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tokio::sync::watch;

use super::batches::outcome;
use super::libtest::{self, Mark, Transcript};
use super::listing::{TestFile, listed_test, numbered};
use super::pool::Marks;
use super::rustdoc::Rustdoc;
use super::{Session, failures};
use crate::languages::rust::cargo::errors;
use crate::languages::rust::layout::TargetId;
use crate::languages::traces::Trace;
use crate::model::{Failure, FilePath, Frame, ListedTest, Observation, Result, RunEvent, Scope, TestId};

/// Since this version of Rust, rustdoc can start its tests through another program.
const RUNS_THROUGH_TOOLS: u32 = 88;
/// Doctests that are merged into one binary get a process each only if they know that binary, and rustdoc does not tell
/// them when another program starts it.
const OWN_BINARY: (&str, &str) = ("RUSTDOC_DOCTEST_BIN_PATH", "/proc/self/exe");
/// Doctests that were not listed have no clocks. After this silence, they are listed and run again.
const PATIENCE: Duration = Duration::from_secs(20);

struct Library<'a> {
    id: TargetId,
    rustdoc: &'a Rustdoc,
    folder: &'a std::path::Path,
    /// Those that the job asks for.
    files: Vec<&'a TestFile>,
}

/// By file: rustdoc's name for each, which holds its line.
type Found = BTreeMap<FilePath, Vec<(String, Arc<ListedTest>)>>;

#[derive(Default)]
struct Ran {
    marks: BTreeMap<String, (Mark, u64)>,
    transcript: Transcript,
    /// Every test that was announced has a mark, and the exit code agrees with them.
    is_sound: bool,
    account: String,
    scope: Option<Scope>,
}

/// The name without its line, the file and the item in it, and the line.
fn parts(native: &str) -> Option<(&str, &str, &str, u32)> {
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
            let ran = self.run_rustdoc(library, &filters, &[]).await?;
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
                let listing = crate::model::Listing { error: Some(failure.clone()), ..file.listing(&[]) };
                (self.events)(RunEvent::Listed(file.path.clone(), listing));
            }
            return Ok(false);
        }
        let found = self.attribute(library, natives.iter(), true);
        let mut chosen: Vec<_> = library.files.iter().flat_map(|file| self.relist(file, &found, known)).collect();
        let order: FxHashMap<&String, usize> = natives.iter().zip(0..).collect();
        chosen.sort_by_key(|(native, _)| order.get(native).copied());
        if !chosen.is_empty() {
            let ran = self.run_rustdoc(library, &filters(&chosen, &natives), &chosen).await?;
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

    /// `timed` are in the order in which rustdoc starts them.
    async fn run_rustdoc(&self, library: &Library<'_>, filters: &[String], timed: &[(String, TestId)]) -> Result<Ran> {
        let (seat, threads) = (self.pool.seat(self.pool.threads, true).await, self.pool.threads);
        if self.is_stopping() {
            return Ok(Ran::default());
        }
        let can_trace = self.view.toolchain.minor_version() >= RUNS_THROUGH_TOOLS && !library.rustdoc.has_runner();
        let site = library
            .files
            .iter()
            .find(|file| self.cargo.config.untraced.matches(&file.path))
            .unwrap_or(&library.files[0]);
        let tracer = if can_trace { self.tracer_for(&site.path)? } else { None };
        let mut arguments = [filters, &self.cargo.arguments.for_running()].concat();
        arguments.extend(self.cargo.arguments.threads().map(|threads| format!("--test-threads={threads}")));
        let mut command = self.rustdoc_command(library.rustdoc, &arguments);
        if let Some((program, rest)) = tracer.as_ref().and_then(|tracer| tracer.wrapper.split_first()) {
            let rest = rest.iter().map(|word| format!("--test-runtool-arg={}", word.display()));
            command = command.arg("--test-runtool").arg(program).args(rest).env(OWN_BINARY.0, OWN_BINARY.1);
        }

        let (mut ran, mut awaited, mut has_run_one) = (Ran::default(), 0, false);
        let (mut clocks, mut next) = (Vec::<(usize, Instant)>::new(), 0);
        let (heard, mut hearing) = watch::channel(false);
        let mut last = Instant::now();
        let mut on_line = |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            let is_open = |name: &str| awaited > 0 && parts(name).is_some() && !ran.marks.contains_key(name);
            if let Some((name, mark)) = ran.transcript.add(&line, is_open) {
                let clock = clocks.iter().position(|&(index, _)| timed[index].0 == name).map(|at| clocks.remove(at));
                clock.iter().for_each(|&(index, _)| (self.events)(RunEvent::Withdrawn(timed[index].1.clone())));
                has_run_one |= mark == Mark::Passed && !line.contains(") - compile");
                ran.marks.insert(name, (mark, clock.map_or(last, |(_, started)| started).elapsed().as_micros() as u64));
                awaited -= 1;
            } else if let Some(count) =
                libtest::announced(&line).filter(|_| awaited == 0 && line.starts_with("running"))
            {
                awaited = count;
            } else {
                return;
            }
            last = Instant::now();
            heard.send_replace(awaited > 0 && timed.is_empty());
            while clocks.len() < threads.min(awaited) && next < timed.len() {
                if !ran.marks.contains_key(&timed[next].0) {
                    (self.events)(RunEvent::Started(timed[next].1.clone()));
                    clocks.push((next, last));
                }
                next += 1;
            }
        };
        let (stop, config) = (self.cancel.child_token(), &self.cargo.config);
        let limit = if self.job.is_background { config.background.timeout.0 } else { config.timeout.0 };
        let silence = async {
            let patience = limit.map_or(Duration::MAX, |limit| limit.min(PATIENCE));
            while tokio::time::timeout(patience, hearing.changed()).await.is_ok() || !*hearing.borrow() {}
            stop.cancel();
            std::future::pending().await
        };
        let (status, stderr) =
            tokio::select! { ended = command.lines(false, &stop, &mut on_line) => ended?, never = silence => never };
        clocks.iter().for_each(|&(index, _)| (self.events)(RunEvent::Withdrawn(timed[index].1.clone())));

        let has_failures = ran.marks.values().any(|(mark, _)| *mark == Mark::Failed);
        ran.is_sound = awaited == 0 && status.success() != has_failures && !stop.is_cancelled();
        ran.account = format!("rustdoc {}\n{}\n{stderr}", failures::ending(status), ran.transcript.text().trim());
        let (scope, traces) = (Scope::Shared(format!("process {}", seat.number)), tracer.map(|it| it.traces()));
        seat.leave(Marks::default());
        let traces: Vec<Option<&Trace>> = match &traces {
            Some(traces) if !traces.is_empty() || !has_run_one => traces.iter().map(Some).collect(),
            _ => vec![None],
        };
        traces.into_iter().for_each(|trace| self.observe_trace(&scope, &site.path, None, trace));
        Ok(Ran { scope: Some(scope), ..ran })
    }

    fn report(&self, library: &Library, chosen: &[(String, TestId)], ran: &Ran) {
        let Some(scope) = &ran.scope else { return };
        let failed = ran.marks.iter().filter(|(_, (mark, _))| *mark == Mark::Failed).map(|(name, _)| name.clone());
        let failed: BTreeSet<String> = failed.collect();
        let (sections, places) = (ran.transcript.sections(&failed), self.places(library.folder));
        // Where rustdoc failed and no doctest did, nothing that it said can be relied on.
        let is_unexplained = !ran.is_sound && failed.is_empty() && !self.cancel.is_cancelled();
        for (native, test) in chosen {
            self.observe(&Scope::Test(test.clone()), [Observation::Uses(scope.clone())]);
            let (mut failure, duration_us) = match ran.marks.get(native).filter(|_| !is_unexplained) {
                Some((Mark::Failed, duration_us)) => {
                    (places.explain(sections.get(native).unwrap_or(&ran.account), "main"), *duration_us)
                }
                Some((mark, duration_us)) => {
                    self.finish(test, outcome(mark, *duration_us));
                    continue;
                }
                None if self.cancel.is_cancelled() => continue,
                None => {
                    (Failure { message: "rustdoc gave no verdict".into(), ..places.explain(&ran.account, "main") }, 0)
                }
            };
            // A panic within a doctest names a line of the program that rustdoc made of it.
            if let Some((_, file, _, line)) = parts(native) {
                let own = Frame::new(self.root().key(self.metadata.workspace_root.join(file)), line);
                let is_compile_error = failure.message.starts_with("error");
                failure.frames.retain(|frame| is_compile_error || frame.file != own.file);
                failure.frames.splice(..0, (!own.file.is_outside()).then(|| errors::anchored(self.root(), own)));
            }
            self.fail(test, duration_us, failure);
        }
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
