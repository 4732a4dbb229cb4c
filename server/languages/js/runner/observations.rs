//! Turns what the probe saw into the inputs of each test file.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value;

use super::JsRunner;
use super::batches::Batches;
use super::session::FileRun;
use super::wire::Fact;
use crate::languages::js::analysis::TYPES;
use crate::languages::js::{MANIFEST, names, outputs};
use crate::languages::{Events, Unit};
use crate::model::{
    Aspect, BlindSpot, Effect, Execution, FilePath, FileSet, InputKey, Observation, RunEvent, Scope, Status, TestId,
    name_from_text,
};

const DECLARE_INPUTS: &str = "declare its inputs in tctx.toml, with `complete = true`";
/// Compilers written in other languages look for these in each folder above a module, where the probe cannot see.
const FOLDER_SETTINGS: [&str; 4] = [MANIFEST, "tsconfig.json", "jsconfig.json", ".swcrc"];

/// Modules with these endings hold no code.
const ASSETS: &str = "json txt html yaml yml svg png jpg jpeg gif webp";

/// Ignored files are not watched, so each request checks every one that is an input.
const MAX_IGNORED: usize = 5000;
/// ts-jest reads every source. The graph says which of them a test depends on, but knows no ignored file.
const TYPES_SCOPE: &str = "module:types";

/// Each with its subject, and its detail.
type Facts = BTreeMap<(Fact, String), Value>;

pub struct Observations<'a> {
    runner: &'a JsRunner,
    scopes: BTreeMap<String, Facts>,
    /// By test file: how many of its runs were watched to the end.
    watched: FxHashMap<String, usize>,
    pub batches: Batches,
    /// The modules and folders whose scopes have been filled.
    described: FxHashSet<Scope>,
    events: Vec<RunEvent>,
}

impl<'a> Observations<'a> {
    pub fn new(runner: &'a JsRunner) -> Observations<'a> {
        let (scopes, watched, batches, described, events) = Default::default();
        Observations { runner, scopes, watched, batches, described, events }
    }

    pub fn add(&mut self, scopes: Vec<(String, Vec<Vec<Value>>)>) {
        for (scope, facts) in scopes {
            tracing::debug!(scope, facts = %serde_json::json!(facts), "observed");
            let known = self.scopes.entry(scope.clone()).or_default();
            for parts in facts {
                let fact = parts.first().and_then(|it| Fact::deserialize(it).ok()).unwrap_or(Fact::Lost);
                let subject = parts.get(1).and_then(Value::as_str).unwrap_or_default().to_owned();
                *self.watched.entry(scope.clone()).or_default() += usize::from(fact == Fact::Watched);
                known.entry((fact, subject)).or_insert(parts.get(2).cloned().unwrap_or_default());
            }
        }
    }

    /// Returns the modules that are known to have compiled.
    pub fn report(&mut self, files: &BTreeMap<FilePath, FileRun>, events: Events<'_>) -> Vec<FilePath> {
        let (mut scopes, mut compiled) = (std::mem::take(&mut self.scopes), BTreeSet::new());
        let shared = scopes.get("").cloned().unwrap_or_default();
        for (file, run) in files {
            let (scope, text) = (Scope::Listing(file.clone()), self.runner.text(file));
            let mut facts = scopes.remove(&text).unwrap_or_default();
            let has_compiled = |fact: Fact| fact == Fact::Ran || (fact == Fact::Loaded && !run.has_failed());
            compiled.extend(facts.keys().filter(|(fact, _)| has_compiled(*fact)).map(|(_, path)| self.key(path)));
            compiled.extend((!run.has_failed() && run.has_ended()).then(|| file.clone()));

            let ran: BTreeSet<FilePath> = self.batches.modules(file).cloned().collect();
            let is_watched = self.watched.get(&text).is_some_and(|watched| *watched >= run.runs);
            let is_divided = is_watched
                && (ran.contains(file) || (run.tests_that(Status::Passed).next().is_none() && !run.has_failed()));
            facts.insert((if is_divided { Fact::Loaded } else { Fact::Ran }, text.clone()), Value::Null);
            let is_lost = !is_watched || facts.keys().any(|(fact, _)| *fact == Fact::Lost);
            self.scope(&scope, &facts, &shared, run.error.is_some() || is_lost);
            self.note_failures(file, run, &facts);
            if !is_divided || facts.keys().any(|(fact, path)| leaves_state(*fact, path)) {
                self.events.push(RunEvent::SharesState(file.clone()));
            }
            self.events.extend(self.batches.take_events(file, run));
            compiled.extend(ran);
            // The module that is to blame may be one that never loaded.
            if run.error.is_some() {
                self.note(&scope, Observation::Uses(Scope::Module(file.clone())));
            } else if !is_watched {
                let lost =
                    blind_spots(Fact::Lost, "a browser, a pool or a runner that it cannot enter", (file.clone(), 1));
                lost.into_iter().for_each(|it| self.note(&scope, it));
            }
        }
        compiled.extend(shared.keys().filter(|(fact, _)| *fact == Fact::Ran).map(|(_, path)| self.key(path)));
        for (name, facts) in &scopes {
            let scope = if name.is_empty() { Scope::Process } else { Scope::Shared(name.clone()) };
            self.scope(&scope, facts, &shared, false);
        }
        if !shared.keys().any(|(fact, _)| *fact == Fact::Watched) {
            self.note(&Scope::Process, Observation::Spoiled("the runner did not come to its end".into()));
        }
        let folder = self.folder(&self.runner.working_folder());
        self.note(&Scope::Process, Observation::Uses(folder));
        self.events.drain(..).for_each(events);
        compiled.into_iter().collect()
    }

    /// The footprint of a failure takes whole modules, so that a mended one is tried whatever part of it was at fault.
    fn note_failures(&mut self, file: &FilePath, run: &FileRun, facts: &Facts) {
        let whole = Scope::Shared(format!("whole:{file}"));
        for name in run.tests_that(Status::Failed) {
            self.note(
                &Scope::Test(TestId { file: file.clone(), name: name.clone() }),
                Observation::Uses(whole.clone()),
            );
        }
        for (_, path) in facts.keys().filter(|(fact, _)| *fact == Fact::Loaded && run.has_failed()) {
            self.note(&whole, Observation::Input(InputKey::Source(self.key(path), Aspect::Whole)));
        }
    }

    fn scope(&mut self, scope: &Scope, facts: &Facts, shared: &Facts, takes_whole: bool) {
        let unit = &self.runner.unit;
        let has = |fact, subject: &str| facts.contains_key(&(fact, subject.into()));
        let here = if let Scope::Listing(file) = scope { file.clone() } else { unit.id().folder.join(MANIFEST) };
        for ((fact, subject), detail) in facts {
            let path = self.key(subject);
            let key = match fact {
                Fact::Fetched | Fact::Looked if has(Fact::Loaded, subject) || has(Fact::Ran, subject) => continue,
                Fact::Fetched if shared.contains_key(&(Fact::Ran, subject.clone())) => continue,
                Fact::Checked
                    if *scope == Scope::Shared(TYPES_SCOPE.into()) && unit.catalogue.files.contains(&path) =>
                {
                    continue;
                }
                Fact::Loaded if has(Fact::Ran, subject) => continue,
                Fact::Read | Fact::Fetched | Fact::Checked | Fact::Failed => InputKey::Bytes(path),
                Fact::Setting => self.setting(path),
                Fact::Looked => InputKey::Presence(path),
                Fact::Tree if !path.is_outside() => {
                    self.note_ignored(scope, &path);
                    InputKey::Files(FileSet::Below(path))
                }
                Fact::Program => {
                    self.note_ignored(scope, &path);
                    continue;
                }
                Fact::Listed | Fact::Tree => InputKey::Listing(path),
                Fact::Variants => {
                    let has_ending = names::is_script(&path);
                    variants(&path, if has_ending { names::stem(path.name()) } else { path.name() })
                }
                Fact::Loaded | Fact::Ran => {
                    let module = self.module(subject, &path);
                    self.note(scope, Observation::Uses(module));
                    // A loader gets its text, comments and all, whatever language tctx knows it to be in.
                    if !names::is_source(&path) && !names::is_among(ASSETS, names::ending(&path)) {
                        self.note(scope, Observation::Input(InputKey::Bytes(path.clone())));
                    }
                    let is_checked = unit.suite().checks_types && names::is_typescript(&path);
                    let is_whole = *fact == Fact::Ran || takes_whole || is_checked || !names::is_script(&path);
                    if let Scope::Listing(_) = scope {
                        use_of(*fact, &path).into_iter().for_each(|it| self.note(scope, it));
                        if !is_whole {
                            continue;
                        }
                    }
                    InputKey::Source(path, if is_whole { Aspect::Whole } else { Aspect::Outline })
                }
                Fact::Typed if unit.suite().checks_types => {
                    self.note(scope, Observation::Uses(Scope::Item(path, TYPES)));
                    continue;
                }
                // The graph has no links for types, since the settings did not show that they are checked.
                Fact::Typed => InputKey::Files(FileSet::Glob("**/*.{ts,tsx,mts,cts}".into())),
                Fact::Variable if subject.starts_with("npm_package_") => {
                    InputKey::Bytes(unit.id().folder.join(MANIFEST))
                }
                Fact::Variable => InputKey::Variable(subject.clone()),
                Fact::Environment => InputKey::Environment,
                Fact::Wrote => {
                    self.events.push(RunEvent::Wrote { path, existed: *detail == true });
                    continue;
                }
                Fact::Retimed => {
                    self.events.push(RunEvent::Retimed(path));
                    continue;
                }
                Fact::Uses => {
                    self.note(scope, Observation::Uses(Scope::Shared(subject.clone())));
                    continue;
                }
                Fact::Service if facts.keys().chain(shared.keys()).any(|own| is_server_of(own, subject)) => continue,
                Fact::Listens | Fact::Watched => continue,
                Fact::Child | Fact::Git | Fact::Native | Fact::Service | Fact::Lost => {
                    if *fact == Fact::Child {
                        let built = unit.homes().iter().flat_map(|home| outputs::folders(&unit.catalogue, home));
                        built.for_each(|folder| self.note_ignored(scope, &folder));
                    }
                    let site = detail.as_u64().filter(|_| !subject.is_empty()).map(|line| (path, line as u32));
                    let site = site.unwrap_or((here.clone(), 1));
                    blind_spots(*fact, subject, site).into_iter().for_each(|it| self.note(scope, it));
                    continue;
                }
            };
            self.note(scope, Observation::Input(key));
        }
    }

    /// A set of files leaves out what git ignores, such as a build. If the path is ignored, this takes all that is
    /// ignored with it.
    fn note_ignored(&mut self, scope: &Scope, path: &FilePath) {
        let (files, root) = (&self.runner.unit.catalogue.files, &self.runner.unit.shared.host.root);
        let is_ignored = |it: &FilePath| !files.contains(it) && files.range(it.descendants()).next().is_none();
        let Some(top) = std::iter::once(path.clone()).chain(path.ancestors()).take_while(is_ignored).last() else {
            return;
        };
        let own = Scope::Shared(format!("ignored:{top}"));
        self.note(scope, Observation::Uses(own.clone()));
        if !self.described.insert(own.clone()) {
            return;
        }
        self.note(&own, Observation::Input(InputKey::Presence(top.clone())));
        let mut walk = ignore::WalkBuilder::new(root.absolute(&top));
        walk.standard_filters(false).filter_entry(|entry| entry.file_name() != "node_modules");
        for (count, entry) in walk.build().flatten().take(MAX_IGNORED + 1).enumerate() {
            let path = root.key(entry.path());
            let observation = match () {
                () if count == MAX_IGNORED => {
                    Observation::Volatile(format!("it may read any of the many files in {top}"))
                }
                () if entry.path().is_dir() => Observation::Input(InputKey::Listing(path)),
                () => Observation::Input(InputKey::Bytes(path)),
            };
            self.note(&own, observation);
        }
    }

    /// The scope of what decides how a module is found and compiled.
    fn module(&mut self, text: &str, path: &FilePath) -> Scope {
        let (scope, folder) = (Scope::Shared(format!("module:{text}")), path.parent().unwrap_or_default());
        if !path.is_outside() && self.described.insert(scope.clone()) {
            let stem = names::stem(path.name());
            let index = (stem == "index" && !folder.is_empty()).then(|| variants(&folder, folder.name()));
            let links = names::is_source(path).then(|| InputKey::Links(path.clone(), String::new()));
            for key in [variants(path, stem)].into_iter().chain(index).chain(links) {
                self.note(&scope, Observation::Input(key));
            }
            let folder = self.folder(&folder);
            self.note(&scope, Observation::Uses(folder));
        }
        scope
    }

    fn folder(&mut self, folder: &FilePath) -> Scope {
        let scope_of = |folder: &FilePath| Scope::Shared(format!("folder:{folder}"));
        for folder in std::iter::once(folder.clone()).chain(folder.ancestors()) {
            let scope = scope_of(&folder);
            if !self.described.insert(scope.clone()) {
                break;
            }
            let catalogue = &self.runner.unit.catalogue;
            for path in FOLDER_SETTINGS.iter().flat_map(|name| catalogue.tsconfig_chain(&folder.join(name), true)) {
                self.note(&scope, Observation::Input(self.setting(path)));
            }
            folder.parent().into_iter().for_each(|parent| self.note(&scope, Observation::Uses(scope_of(&parent))));
        }
        scope_of(folder)
    }

    /// Of a manifest, only the fields that can change a run count.
    fn setting(&self, path: FilePath) -> InputKey {
        let unit = &self.runner.unit;
        let is_known = path.name() == MANIFEST && unit.catalogue.files.contains(&path);
        if is_known { InputKey::Tool(unit.id().clone(), path.to_string()) } else { InputKey::Bytes(path) }
    }

    fn note(&mut self, scope: &Scope, observation: Observation) {
        self.events.push(RunEvent::Observed(scope.clone(), observation));
    }

    fn key(&self, path: &str) -> FilePath {
        self.runner.unit.shared.host.root.key(name_from_text(path))
    }
}

/// What a test file's use of a module comes to, apart from its batches.
fn use_of(fact: Fact, path: &FilePath) -> Option<Observation> {
    let ran = |execution| Some(Observation::Ran(path.clone(), execution));
    match fact {
        _ if names::is_style(path) || names::is_among(ASSETS, names::ending(path)) => None,
        // The markup of a component, or another language, can name any constant.
        _ if !names::is_script(path) => Some(Observation::Explored(None)),
        Fact::Ran => ran(Execution::Unknown),
        _ => ran(Execution::Started(Vec::new())),
    }
}

/// Whether it shows a way from one test to the next that no script does.
fn leaves_state(fact: Fact, subject: &str) -> bool {
    match fact {
        Fact::Loaded | Fact::Ran => !names::is_script(subject) && !names::is_style(subject),
        _ => matches!(fact, Fact::Wrote | Fact::Child | Fact::Git | Fact::Native | Fact::Service | Fact::Lost),
    }
}

fn variants(path: &FilePath, stem: &str) -> InputKey {
    InputKey::Variants { folder: path.parent().unwrap_or_default(), stem: stem.into() }
}

/// Whether the fact says that the run itself listens at the address.
fn is_server_of((fact, own): &(Fact, String), address: &str) -> bool {
    let is_loopback = ["localhost:", "127.", "::", "0.0.0.0:"].iter().any(|start| address.starts_with(start));
    *fact == Fact::Listens && (address == own || (is_loopback && address.ends_with(own)))
}

fn blind_spots(fact: Fact, subject: &str, (file, line): (FilePath, u32)) -> Vec<Observation> {
    let spot = |kind: &str, effect, hint: String| BlindSpot::new(&file, line, kind, effect, hint);
    let widened = |kind, cause: String, instead| Observation::Unobserved {
        spot: spot(kind, Effect::Widened, cause + DECLARE_INPUTS),
        instead,
    };
    let everything = || vec![InputKey::Files(FileSet::Below(FilePath::root())), InputKey::Environment];
    let service = |kind, address: &str| {
        let hint = format!("if it keeps nothing between runs, add \"{address}\" to disposable-services in tctx.toml");
        Observation::Service { spot: spot(kind, Effect::Volatile, hint), address: address.into() }
    };
    let child = || widened("child-process", String::new(), everything());
    match fact {
        Fact::Child => vec![child()],
        Fact::Git => vec![child(), service("git", "git")],
        Fact::Service => vec![service("service", subject)],
        Fact::Native => {
            let instead = vec![InputKey::Files(FileSet::AssetsBelow(FilePath::root()))];
            vec![widened("native-code", format!("compiled code in `{subject}` can open files unseen; "), instead)]
        }
        _ => vec![widened("lost-observation", format!("the probe met {subject}; "), everything())],
    }
}
