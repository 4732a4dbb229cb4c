//! Finds the tests behind CTest's entries: those of a GoogleTest program, or else the entry itself.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::entries::Entry;
use super::filter::Filter;
use super::session::Session;
use crate::languages::cpp::cmake::real;
use crate::languages::cpp::{names, unit};
use crate::languages::report::{self, Case};
use crate::languages::traces::Tracer;
use crate::model::{FilePath, ListedTest, Result, RunEvent, Scope, read_file};
use crate::process::Command;

const FILTER: &str = "--gtest_filter=";

#[derive(Clone)]
pub struct Test {
    pub listed: Arc<ListedTest>,
    pub entry: usize,
    /// GoogleTest's name for it. Without one, it is the entry as a whole.
    pub case: Option<String>,
    /// The target that the entry starts, if it starts one.
    pub program: Option<usize>,
    /// The entry runs other tests in the same process.
    pub has_company: bool,
    /// What its program read while it listed its tests.
    pub listing: Option<Scope>,
}

#[derive(Default)]
struct Cases {
    all: Vec<(String, FilePath, u32)>,
    by_name: FxHashMap<String, usize>,
}

impl Session<'_> {
    /// By file. Entries whose programs have not been built are left out.
    pub(super) async fn list(&mut self, entries: &[Entry]) -> Result<BTreeMap<FilePath, Vec<Test>>> {
        let mut files: BTreeMap<FilePath, Vec<Test>> = BTreeMap::new();
        let mut listings: FxHashMap<String, (Scope, Cases)> = FxHashMap::default();
        let mut repeats: FxHashMap<(FilePath, String), u32> = FxHashMap::default();
        for (index, entry) in entries.iter().enumerate() {
            let program = entry.command.first().and_then(|path| self.programs.target_at(Path::new(path)));
            if program.is_some_and(|it| !self.programs.is_built(it) || self.broken.contains(&it)) {
                continue;
            }
            let (mut cases, mut listing) = (Vec::new(), None);
            if let Some(program) = program {
                let mut words = entry
                    .command
                    .iter()
                    .filter(|word| !word.starts_with(FILTER) && !word.starts_with("--gtest_output"))
                    .collect::<Vec<_>>();
                let variables: Vec<&str> = entry.texts("ENVIRONMENT").collect();
                let filter = entry.command.iter().rev().find_map(|word| word.strip_prefix(FILTER));
                let key = format!("{words:?} {variables:?} {:?} {}", entry.folder(), filter.is_some());
                if !listings.contains_key(&key) {
                    let (scope, all) = (self.new_scope(), format!("{FILTER}*"));
                    words.extend(filter.map(|_| &all));
                    let cases = self.cases(entry, program, &words, &scope).await?;
                    listings.insert(key.clone(), (scope, cases));
                }
                let (scope, known) = &listings[&key];
                cases = match Filter::new(filter.unwrap_or("*")) {
                    Filter::Exact(names) => {
                        names.iter().filter_map(|it| Some(&known.all[*known.by_name.get(it)?])).collect()
                    }
                    filter => known.all.iter().filter(|(name, ..)| filter.takes(name)).collect(),
                };
                if cases.len() > 1 && entry.has_own_verdict() {
                    cases.clear();
                }
                listing = Some(scope.clone());
            }

            let has_company = cases.len() > 1;
            let mut found: Vec<_> =
                cases.into_iter().map(|(name, file, line)| (Some(name.clone()), file.clone(), *line)).collect();
            if found.is_empty() {
                let main = program.and_then(|it| self.own_file(self.programs.main_of(it)?.object.inputs.first()?));
                let main = main.filter(|file| names::is_test(file) && file.is_within(&self.runner.unit.folder));
                let (file, line) = main.map_or_else(|| entry.site.clone(), |file| (file, 1));
                found.push((None, file, line));
            }
            for (case, file, line) in found {
                let own = case.as_ref().unwrap_or(&entry.name);
                let count = repeats.entry((file.clone(), own.clone())).and_modify(|count| *count += 1).or_insert(1);
                let name = if *count == 1 { own.clone() } else { format!("{own}#{count}") };
                let markers = entry.texts("LABELS").map(str::to_owned).collect();
                let listed = Arc::new(ListedTest { keywords: vec![name.clone()], name, line, markers });
                let listing = listing.clone();
                files.entry(file).or_default().push(Test { listed, entry: index, case, program, has_company, listing });
            }
        }
        Ok(files)
    }

    /// None if the program is not GoogleTest's, or does not answer as one.
    async fn cases(&mut self, entry: &Entry, program: usize, words: &[&String], scope: &Scope) -> Result<Cases> {
        let pieces = self.programs.of(&self.model.linked_into(program));
        let uses_google_test = |&piece: &usize| match &self.programs.pieces[piece].symbols {
            Some(symbols) => symbols.used.iter().any(|name| name.starts_with("_ZN7testing8internal")),
            None => !self.files_with_tests(piece).is_empty(),
        };
        if !pieces.iter().any(uses_google_test) {
            return Ok(Cases::default());
        }
        let (runner, report) = (self.runner, self.scratch.path().join("listing.xml"));
        let _ = std::fs::remove_file(&report);
        let tracer = Tracer::new(&runner.host, self.watches_variables())?;
        let folder = entry.folder().filter(|folder| folder.is_dir()).unwrap_or(&runner.setup.build);
        let mut command =
            Command::new(&tracer.wrapper[0], folder, &runner.context).args(&tracer.wrapper[1..]).args(words);
        for (name, value) in entry.texts("ENVIRONMENT").filter_map(|variable| variable.split_once('=')) {
            command = command.env(name, value);
        }
        let command = command.arg("--gtest_list_tests").arg(format!("--gtest_output=xml:{}", report.display()));
        command.in_background(self.job.is_background).spawn()?.finish(self.cancel).await?;
        (self.events)(RunEvent::Advanced);
        let unbuilt = self.observe_trace((scope, &entry.site.0), tracer.traces().first(), Some(program));
        self.require(unbuilt);

        let listed = read_file(&report).and_then(|bytes| report::parse(&bytes).ok()).unwrap_or_default();
        let mut places: FxHashMap<Option<String>, Option<FilePath>> = FxHashMap::default();
        let case = |case: Case| {
            let file = places.entry(case.file).or_insert_with_key(|file| {
                let path = [&runner.setup.build, &runner.setup.project].map(|it| Some(it.join(file.as_ref()?)));
                let file = self.own_file(&real(&path.into_iter().flatten().find(|path| path.is_file())?))?;
                (file.is_within(&runner.unit.folder) && unit::may_hold_tests(&file)).then_some(file)
            });
            let (file, line) = file.clone().zip(case.line).unwrap_or_else(|| entry.site.clone());
            (format!("{}.{}", case.class, case.name), file, line)
        };
        let all: Vec<_> = listed.into_iter().map(case).collect();
        Ok(Cases { by_name: all.iter().map(|(name, ..)| name.clone()).zip(0..).collect(), all })
    }

    /// AddressSanitizer refuses to start behind a preloaded library.
    pub(super) fn watches_variables(&self) -> bool {
        let mut words = self.model.targets.iter().flat_map(|target| &target.link);
        !words.any(|word| word.contains("-fsanitize") || word.contains("asan"))
    }
}
