//! The tests that a project has added to CTest, each a command with properties.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::CTest;
use crate::languages::cpp::cmake::{Model, list, real, text};
use crate::languages::cpp::names::MANIFEST;
use crate::model::{Error, ErrorCode, FilePath, Result, read_file};
use crate::process::Command;

pub struct Entry {
    pub name: String,
    /// Empty if CTest does not find the program.
    pub command: Vec<String>,
    pub properties: BTreeMap<String, Value>,
    /// The `CMakeLists.txt` that adds it, and the line.
    pub site: (FilePath, u32),
    /// The entries that must run before or after it.
    pub helpers: Vec<usize>,
}

impl Entry {
    pub fn texts(&self, property: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.properties.get(property).map_or(&[][..], list).iter().map(text)
    }

    pub fn is(&self, property: &str) -> bool {
        self.properties.get(property).is_some_and(|value| *value == true)
    }

    pub fn folder(&self) -> Option<&Path> {
        self.properties.get("WORKING_DIRECTORY")?.as_str().map(Path::new)
    }

    /// Whether CTest looks for what may be a line number in the output, as in `log.c:4`.
    pub fn expects_lines(&self) -> bool {
        let patterns =
            ["PASS", "FAIL", "SKIP"].into_iter().flat_map(|it| self.texts(&format!("{it}_REGULAR_EXPRESSION")));
        let mut rests = patterns.flat_map(|it| it.split(':').skip(1).chain(it.split("line ").skip(1)));
        rests.any(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
    }

    /// Whether CTest judges the process by something else than whether its tests pass.
    pub fn has_own_verdict(&self) -> bool {
        self.is("WILL_FAIL") || self.properties.contains_key("PASS_REGULAR_EXPRESSION")
    }
}

impl CTest {
    pub(super) async fn entries(&self, model: &Model) -> Result<Vec<Entry>> {
        let mut command = Command::new(&self.setup.ctest, &self.setup.build, &self.context).arg("--show-only=json-v1");
        if !model.configuration.is_empty() && model.is_multiple {
            command = command.args(["-C", &model.configuration]);
        }
        let output = command.output(&[]).await?;
        // The scripts that CTest includes may print.
        let start = memchr::memmem::find(&output.stdout, b"{\n").unwrap_or_default();
        let document: Value =
            serde_json::from_str(&String::from_utf8_lossy(&output.stdout[start..])).map_err(|_| {
                let message =
                    format!("`ctest --show-only` failed in {}.\n{}", self.setup.build.display(), output.stderr);
                Error::new(ErrorCode::RunnerFailed, message)
            })?;

        let graph = &document["backtraceGraph"];
        let node = |index: &Value| graph["nodes"].get(index.as_u64()? as usize);
        let site = |node: &Value| {
            let file = self.host.root.key(real(Path::new(graph["files"][node["file"].as_u64()? as usize].as_str()?)));
            let is_own = file.name() == MANIFEST && file.is_within(&self.unit.folder);
            let is_own = is_own && !self.setup.is_built_here(&self.host.root.absolute(&file));
            Some((file, node["line"].as_u64().filter(|_| is_own)? as u32))
        };
        let entry = |test: &Value| Entry {
            name: text(&test["name"]).into(),
            command: list(&test["command"]).iter().map(|word| text(word).into()).collect(),
            properties: list(&test["properties"])
                .iter()
                .map(|it| (text(&it["name"]).into(), it["value"].clone()))
                .collect(),
            site: std::iter::successors(node(&test["backtrace"]), |it| node(&it["parent"]))
                .find_map(site)
                .unwrap_or_else(|| (self.manifest(), 1)),
            helpers: Vec::new(),
        };
        let mut entries: Vec<Entry> = list(&document["tests"]).iter().map(entry).collect();
        find_helpers(&mut entries);
        Ok(entries)
    }
}

fn find_helpers(entries: &mut [Entry]) {
    let (mut by_name, mut by_fixture) =
        (FxHashMap::<&str, Vec<usize>>::default(), FxHashMap::<&str, Vec<usize>>::default());
    for (index, entry) in entries.iter().enumerate() {
        by_name.entry(&entry.name).or_default().push(index);
        let fixtures = entry.texts("FIXTURES_SETUP").chain(entry.texts("FIXTURES_CLEANUP"));
        fixtures.for_each(|fixture| by_fixture.entry(fixture).or_default().push(index));
    }
    let helpers = |entry: &Entry| {
        // CTest has a fixture's cleanup wait for all its users, which need not run for that.
        let is_cleanup = entry.properties.contains_key("FIXTURES_CLEANUP");
        let earlier = entry.texts("DEPENDS").filter(|_| !is_cleanup).filter_map(|name| by_name.get(name));
        let fixtures = entry.texts("FIXTURES_REQUIRED").chain(entry.texts("FIXTURES_CLEANUP"));
        earlier.chain(fixtures.filter_map(|name| by_fixture.get(name))).flatten().copied().collect::<Vec<_>>()
    };
    let all: Vec<Vec<usize>> = entries.iter().map(helpers).collect();
    entries.iter_mut().zip(all).for_each(|(entry, helpers)| entry.helpers = helpers);
}

/// These entries' helpers, theirs, and so on.
pub fn helpers_of(entries: &[Entry], of: impl Iterator<Item = usize>) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(of));
    while let Some(next) = pending.pop() {
        pending.extend(entries[next].helpers.iter().filter(|&&helper| found.insert(helper)));
    }
    found
}

/// The targets that tests name. CTest keeps quiet about a program until it is built, so this goes by its scripts.
pub fn tested_targets(model: &Model) -> BTreeSet<usize> {
    let read = |path: &Path| String::from_utf8_lossy(&read_file(path).unwrap_or_default()).into_owned();
    let mut words: FxHashSet<String> = FxHashSet::default();
    for script in model.folders.iter().map(|folder| read(&folder.join("CTestTestfile.cmake"))) {
        let included = script.lines().filter_map(|line| line.trim().strip_prefix("include(\"")?.strip_suffix("\")"));
        for text in included.map(|path| read(&PathBuf::from(path))).chain([script.clone()]) {
            let lines = text.lines().filter(|line| !line.starts_with('#') && !line.starts_with("subdirs("));
            let lines = lines.map(|line| line.split("_BACKTRACE_TRIPLES").next().unwrap_or(line));
            for piece in lines.flat_map(|line| line.split(['"', ' ', '=', ';', ':', '(', ')'])) {
                let name = piece.rsplit('/').next().unwrap_or(piece);
                words.insert(name.strip_suffix("_NOT_BUILT").unwrap_or(name).into());
            }
        }
    }
    let is_named = |&index: &usize| {
        let target = &model.targets[index];
        let names = target.artifacts.iter().filter_map(|path| path.file_name()?.to_str());
        !target.artifacts.is_empty()
            && names.chain(target.is_program().then_some(&*target.name)).any(|it| words.contains(it))
    };
    (0..model.targets.len()).filter(is_named).collect()
}
