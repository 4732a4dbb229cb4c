//! `tctx vitest` and `tctx jest`.

mod filters;
mod flags;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use regex::Regex;

use self::flags::{NAME_FILTER, PASSES_EMPTY, PATH_FILTERS, SEEDS, SHUFFLES, read};
use super::catalogue::{Invocation, Kind};
use super::runner::UNWRITTEN;
use super::unit::JsUnit;
use crate::graph::Files;
use crate::languages::drop_in::{Call, DropIn, Ended, FileFilter, Meaning, Reading, Variant};
use crate::languages::{Narrowing, Unit};
use crate::model::{FilePath, Result, Root};

pub const VITEST_DROP_IN: JsDropIn = JsDropIn(Kind::Vitest);
pub const JEST_DROP_IN: JsDropIn = JsDropIn(Kind::Jest);

const FAILED: u8 = 1;
/// The newest versions whose filters tctx knows.
const KNOWN_VITEST: u32 = 4;
const KNOWN_JEST: u32 = 30;

/// Settings that may turn on what tctx turns off in its own runs. They are code, so this goes by their text.
static COVERS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"collectCoverage["']?\s*:\s*[^f\s]|coverage["']?\s*:\s*\{[^}]*enabled["']?\s*:\s*[^f\s]"#;
    Regex::new(pattern).expect("a valid constant")
});
static SHUFFLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\b(shuffle|randomize)["']?\s*:\s*[^f\s]"#).expect("a valid constant"));
/// A comment may show a setting that is off, as all through the file that `jest --init` writes.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s*//.*$").expect("a valid constant"));

pub struct JsDropIn(Kind);

/// What a call makes different in a unit.
pub struct Given {
    pub variant: Variant,
    /// In place of the test script's, unless that does the same.
    pub invocation: Option<Invocation>,
}

#[async_trait]
impl DropIn for JsDropIn {
    fn runner(&self) -> &'static str {
        self.words()[0]
    }

    fn words(&self) -> &'static [&'static str] {
        if self.0 == Kind::Vitest { &["vitest"] } else { &["jest"] }
    }

    fn knows(&self, arguments: &[String]) -> bool {
        read(self.0, arguments).is_some()
    }

    async fn programs(&self, _root: Option<&Root>, call: &Call) -> Result<Vec<PathBuf>> {
        let (folder, name) = (call.folder(), self.runner());
        let local = folder.ancestors().map(|above| above.join("node_modules/.bin").join(name));
        Ok(local.filter(|program| program.is_file()).chain(call.on_path(name)).collect())
    }
}

impl JsUnit {
    pub(super) fn meaning(&self, call: &Call, major: u32, files: &dyn Files) -> Option<Meaning> {
        let (kind, root, home) = (self.kind(), &self.shared.host.root, &self.id().folder);
        let (mut reading, runs_once) = read(kind, &call.arguments)?;
        // Jest 30 has renamed this flag, and each version refuses the other name.
        let [paths, refused] = if major >= 30 { [PATH_FILTERS[1], PATH_FILTERS[0]] } else { PATH_FILTERS };
        reading.operands.extend(reading.values(paths).into_iter().map(String::from).collect::<Vec<_>>());
        let here = call.locate(root, ".")?;
        let settings = self.settings_text(call, &reading)?;
        let is_shuffled = !reading.words(SHUFFLES).is_empty() || SHUFFLE.is_match(&settings);
        // A package in between is the runner's project, though tctx runs its tests from further up.
        let is_nested = self.catalogue.package_of(&here.join("_")).is_some_and(|(package, _)| package != home);
        if (call.is_interactive && !runs_once && call.context.get("CI").is_none())
            || (COVERS.is_match(&settings) && !reading.has("--coverage=false"))
            || (is_shuffled && reading.words(SEEDS).is_empty())
            || is_nested
            || reading.has(refused)
        {
            return None;
        }

        let is_simple = here == *home
            && !is_shuffled
            && major <= if kind == Kind::Vitest { KNOWN_VITEST } else { KNOWN_JEST }
            && reading.words("--config --project --runTestsByPath").is_empty()
            && self.catalogue.configurations_of(self.suite()).all(|it| !it.settings.has_projects && it.root() == *home);
        let own_files = is_simple.then(|| match kind {
            Kind::Vitest => filters::vitest_files(&reading.operands, root, home),
            _ => filters::jest_files(&reading.operands, root, home, major),
        });
        let own_names = is_simple.then(|| filters::names(reading.last(NAME_FILTER), kind == Kind::Jest));
        let (own_files, own_names) = (own_files.flatten(), own_names.flatten());

        // The operands come first, where no flag that takes a list can take them.
        let mut arguments = if own_files.is_none() { reading.operands.clone() } else { Vec::new() };
        arguments.extend(reading.behaviour());
        arguments.extend(if own_names.is_none() { reading.words(NAME_FILTER) } else { Vec::new() });
        let folder = here.below(home)?.to_owned();
        let passes_empty = reading.has(PASSES_EMPTY);
        let is_plain = folder.is_empty() && !is_shuffled && self.script_does(&arguments, passes_empty);
        arguments.extend(reading.words(PASSES_EMPTY));
        // tctx's launcher would take this sign for the start of a variable.
        if arguments.iter().any(|word| word.match_indices('$').any(|(at, _)| names_variable(&word[at + 1..]))) {
            return None;
        }

        let behaviour = [&[folder.clone()][..], &arguments].concat();
        let takes: FileFilter = own_files.unwrap_or_else(|| Arc::new(|_: &FilePath| true));
        let narrowing = own_names.unwrap_or_else(|| Narrowing::by_name(|_| true));
        let variant = Variant::new((!is_plain).then_some(&behaviour), takes, narrowing);
        let invocation = (!is_plain).then(|| Invocation { kind, arguments, folder, ..Invocation::default() });
        let may_pass_empty = settings.contains("passWithNoTests") || !is_simple;
        let exit_code = move |ended: &Ended| match () {
            () if ended.warnings.iter().any(|warning| warning.ends_with(UNWRITTEN)) => None,
            // To Vitest, the flag also excuses a file that holds no test.
            () if ended.has_failed_file && passes_empty && is_plain && kind == Kind::Vitest => None,
            () if ended.has_failed() => Some(FAILED),
            () if ended.has_test_files || passes_empty => Some(0),
            () => (!may_pass_empty).then_some(FAILED),
        };
        Some(Meaning {
            unit: Arc::new(self.given(Given { variant: variant.indivisible(is_shuffled, self, files), invocation })),
            targets: Vec::new(),
            fail_fast: reading.has("--bail") && reading.last("--bail").is_none_or(|count| count == "1"),
            no_cache: reading.has("--no-cache"),
            exit_code: Box::new(exit_code),
        })
    }

    /// Whether the test script starts the runner with these arguments and nothing else that counts.
    fn script_does(&self, arguments: &[String], passes_empty: bool) -> bool {
        let script = &self.suite().invocation;
        let bare = Invocation { kind: script.kind, arguments: script.arguments.clone(), ..Invocation::default() };
        let is_alike = |(own, _): (Reading, bool)| {
            let has_filter =
                !own.operands.is_empty() || PATH_FILTERS.iter().chain(&[NAME_FILTER]).any(|it| own.has(it));
            let excuses_more = script.kind == Kind::Vitest && own.has(PASSES_EMPTY) && !passes_empty;
            own.behaviour() == arguments && !has_filter && !excuses_more
        };
        *script == bare && read(script.kind, &script.arguments).is_some_and(is_alike)
    }

    fn settings_text(&self, call: &Call, reading: &Reading) -> Option<String> {
        let root = &self.shared.host.root;
        let mut files: Vec<FilePath> =
            self.catalogue.configurations_of(self.suite()).map(|it| it.file.clone()).collect();
        if let Some(named) = reading.last("--config") {
            files.push(call.locate(root, named)?);
        }
        Some(files.iter().map(|file| COMMENT.replace_all(&root.text(file), "").into_owned()).collect())
    }
}

fn names_variable(rest: &str) -> bool {
    rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_' || first == '{')
}
