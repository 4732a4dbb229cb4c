//! What the tracer saw a JVM do. Many classes run in one, so each thing goes to those whose code could have done it.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::sets::{Shared, emit};
use super::{Ran, Round};
use crate::languages::Events;
use crate::languages::jvm::analysis::{handles_files, imports, is_plain_library, references};
use crate::languages::jvm::layout::Place;
use crate::languages::jvm::resolver::has_unknown;
use crate::languages::traces::{AccessKind, Traced};
use crate::model::{FilePath, InputKey, Observation, RunEvent, Scope};
use crate::syntax::{Anchor, Reference, Role, Unknown};

/// What any JVM reads as it starts.
const SYSTEM: [&str; 8] = [
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/locale",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/etc/nsswitch.conf",
    "/etc/passwd",
];

pub struct Net<'a> {
    round: &'a Round<'a>,
    /// For each source, whether it reaches a library that may read any file or use any service.
    is_open: Vec<Option<usize>>,
    /// Whether it reaches a string that may name a file which tctx does not list.
    names_files: Vec<Option<usize>>,
    /// Whether it reaches a path as a value, from which it can get to any other.
    handles_files: Vec<Option<usize>>,
}

/// The part of one source set.
pub struct Catch<'a> {
    net: &'a Net<'a>,
    set: usize,
    pub is_traced: bool,
    /// The JVM loaded a class of the project that none of the tests reaches.
    pub loads_unreached: bool,
}

impl<'a> Net<'a> {
    pub fn new(round: &'a Round<'a>) -> Net<'a> {
        let index = &round.workspace.index;
        let is_open = |file: usize| {
            let source = &index.sources[file];
            let is_own = |name: &str| {
                !index.declaring(source.module, name).is_empty() || index.has_namespace(name.trim_end_matches(".*"))
            };
            let qualified = references(&source.facts).iter().filter_map(|it| match it {
                Reference::Member(name)
                    if ["java.", "javax.", "org.", "com.", "io.", "net."].iter().any(|it| name.starts_with(it)) =>
                {
                    Some(name.clone())
                }
                _ => None,
            });
            [Unknown::Import, Unknown::Read, Unknown::Process].iter().any(|&it| has_unknown(&source.facts, it))
                || imports(&source.facts).chain(qualified).any(|name| !is_plain_library(&name) && !is_own(&name))
        };
        let names_files = |file: usize| round.workspace.assets.names_others[file];
        let handles_files = index.reaching(|file| handles_files(&index.sources[file].facts));
        Net { round, is_open: index.reaching(is_open), names_files: index.reaching(names_files), handles_files }
    }

    pub fn handles_files(&self, file: usize) -> bool {
        self.handles_files[file].is_some()
    }

    /// `common` are the sources that any test of the set may run.
    pub fn catch(&'a self, set: usize, ran: &Ran, common: &[usize], events: Events) -> Catch<'a> {
        let (round, workspace) = (self.round, self.round.workspace);
        let asked: Vec<usize> = round.asked[&set].iter().filter_map(|file| workspace.index.number(file)).collect();
        // The runner may have run more than it was asked to.
        let owners: FxHashSet<&String> = ran.cases.iter().map(|(owner, _)| owner).collect();
        let ran_files = owners.iter().copied().chain(&ran.unfinished).filter_map(|it| round.classes.file(set, it));
        let ran_files: FxHashSet<usize> = ran_files.filter_map(|it| workspace.index.number(it)).collect();
        // Helpers are asked for too, and the runner may load them as it looks for tests.
        let offered = workspace.index.reached_from(asked.clone());
        let has_tests = |file: usize| workspace.index.sources[file].facts.scopes.iter().any(|it| it.role == Role::Test);
        let asked: Vec<usize> = asked.into_iter().filter(|it| ran_files.contains(it) || has_tests(*it)).collect();
        let suites =
            round.classes.all().filter(|(own, _, file)| *own == set && round.classes.is_suite(file)).map(|it| it.2);
        let others = owners.into_iter().filter_map(|owner| round.classes.file(set, owner)).chain(suites);
        let roots = asked.iter().chain(common).copied().chain(others.filter_map(|file| workspace.index.number(file)));
        let roots: Vec<usize> =
            roots.chain(round.layout.sees[set].iter().flat_map(|&it| workspace.overriding[it].clone())).collect();
        let reflects = roots.iter().any(|&file| workspace.reflects[file].is_some());
        let reached = workspace.index.reached_from(roots);
        let reached = || (0..reached.len()).filter(|&file| reached[file].is_some());
        let is_traced = !ran.traces.is_empty() && ran.traces.iter().all(|trace| trace.is_complete);
        let mut catch = Catch { net: self, set, is_traced, loads_unreached: false };
        if !is_traced {
            let assets = round.layout.sees[set].iter().flat_map(|&it| &workspace.assets.all[it]);
            emit(events, &catch.scope("named"), assets.cloned().map(InputKey::Bytes).map(Observation::Input));
            reached().for_each(|file| self.spell_out(set, file, events));
            return catch;
        }

        let named: FxHashSet<&FilePath> = reached().flat_map(|file| &workspace.assets.named[file]).collect();
        let sources: FxHashSet<&FilePath> = reached().map(|file| &workspace.index.sources[file].path).collect();
        let has_open = ran_files.iter().any(|&file| self.is_open[file].is_some());
        let has_readers =
            has_open || ran_files.iter().any(|&it| self.names_files[it].is_some() || self.handles_files(it));
        let is_common_reader = common.iter().any(|&it| self.is_open[it].is_some() || self.handles_files(it));
        let is_common_open = common.iter().any(|&file| self.is_open[file].is_some());
        let Some(site) = round.asked[&set].first() else { return catch };
        // An agent such as Mockito's makes these through /proc, where the tracer does not follow.
        let accesses = ran.traces.iter().flat_map(|trace| &trace.accesses);
        for access in accesses.filter(|access| is_attach_file(&access.path)) {
            events(RunEvent::Wrote { path: round.runner.host.root.key(&access.path), existed: false });
        }
        let claim = |path: &Path, kind| self.claim(set, ran, path, kind);
        let traced = Traced { host: &round.runner.host, scope: Scope::Process, site, claim: &claim };
        for event in ran.traces.iter().flat_map(|trace| traced.events(Some(trace))) {
            let RunEvent::Observed(_, observation) = event else {
                events(event);
                continue;
            };
            let scope = match &observation {
                Observation::Uses(Scope::Module(file)) if sources.contains(file) => continue,
                Observation::Uses(Scope::Module(file)) => match workspace.index.number(file) {
                    // Which test loaded it is unknown. An extension or a source of arguments may act on any.
                    Some(it)
                        if round.layout.is_test(workspace.index.sources[it].module)
                            && (reflects || offered[it].is_some()) =>
                    {
                        if has_tests(it) {
                            continue;
                        }
                        Shared::Run.of(set)
                    }
                    Some(it) if reflects || offered[it].is_some() => catch.scope("named"),
                    _ => {
                        catch.loads_unreached = true;
                        continue;
                    }
                },
                Observation::Input(key) if key.path().is_some() && is_common_reader => Shared::Run.of(set),
                Observation::Input(key) if key.path().is_some_and(|path| named.contains(path)) => catch.scope("found"),
                Observation::Input(key) if key.path().is_some() && has_readers => catch.scope("read"),
                Observation::Input(key) if key.path().is_some() => Shared::Run.of(set),
                _ if has_open && !is_common_open => catch.scope("named"),
                _ => Shared::Run.of(set),
            };
            events(RunEvent::Observed(scope, observation));
        }
        catch
    }

    /// With no trace, a path that a source spells out counts wherever it leads.
    fn spell_out(&self, set: usize, file: usize, events: Events) {
        let (round, source) = (self.round, &self.round.workspace.index.sources[file]);
        let (root, folder) = (&round.runner.host.root, &round.project(set).folder);
        let paths = references(&source.facts).iter().filter_map(|it| match it {
            Reference::Data(it) if it.anchor == Anchor::WorkingFolder => {
                Some(root.key(root.absolute(folder).join(&it.glob)))
            }
            _ => None,
        });
        let inputs = paths.filter(|path| round.layout.place(path) != Place::Output).map(InputKey::Bytes);
        emit(events, &Scope::Module(source.path.clone()), inputs.map(Observation::Input));
    }

    fn claim(&self, set: usize, ran: &Ran, path: &Path, kind: AccessKind) -> Option<Vec<Observation>> {
        let (round, key) = (self.round, self.round.runner.host.root.key(path));
        if round.layout.place(&key) == Place::Output {
            return Some(if kind == AccessKind::Read { self.origin_of(set, &key) } else { Vec::new() });
        }
        let toolchain = &round.runner.toolchain.value;
        let is_tools = || {
            let folders = ran.homes.iter().map(|it| it.as_path()).chain([round.scratch, &toolchain.user_folder]);
            folders.chain(SYSTEM.map(Path::new)).any(|folder| path.starts_with(folder))
                || key.ends_with(".jar")
                || key.contains("/hsperfdata_")
                || key.starts_with("/etc/java")
        };
        let is_passed = kind == AccessKind::Look && (path.is_dir() || key.name().starts_with(".hotspot"));
        (is_passed || is_attach_file(&key) || (key.is_outside() && kind != AccessKind::Run && is_tools()))
            .then(Vec::new)
    }

    /// The source of a class file, or the resource that was copied beside it.
    fn origin_of(&self, set: usize, built: &FilePath) -> Vec<Observation> {
        let (round, index) = (self.round, &self.round.workspace.index);
        let sets = || round.layout.sees[set].iter().copied();
        let Some(inner) = sets().find_map(|it| round.project(it).class_path_of(built)) else { return Vec::new() };
        if inner.ends_with("-info.class") {
            return Vec::new();
        }
        if let Some(class) = inner.strip_suffix(".class") {
            let files = index.declaring(set, &class.split('$').next().unwrap_or_default().replace('/', "."));
            return files
                .into_iter()
                .take(1)
                .map(|it| Observation::Uses(Scope::Module(index.sources[it].path.clone())))
                .collect();
        }
        let folders = sets().filter_map(|it| round.layout.side(it)).flat_map(|side| &side.resources);
        let originals =
            folders.map(|folder| folder.join(inner)).filter(|it| round.runner.host.root.absolute(it).is_file());
        originals.map(InputKey::Bytes).map(Observation::Input).collect()
    }
}

fn is_attach_file(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with(".attach_pid") || name.starts_with(".java_pid"))
}

impl Catch<'_> {
    fn scope(&self, name: &str) -> Scope {
        Scope::Shared(format!("{name} {}", self.set))
    }

    /// A file that one class names counts for another only if that could read it without naming it.
    pub fn for_file(&self, file: Option<usize>, is_open: bool) -> impl Iterator<Item = Observation> {
        let is_open = is_open || file.is_some_and(|file| self.net.is_open[file].is_some());
        let finds = is_open || file.is_some_and(|file| self.net.handles_files(file));
        let reads = finds || file.is_some_and(|file| self.net.names_files[file].is_some());
        let scopes = [
            is_open.then(|| self.scope("named")),
            finds.then(|| self.scope("found")),
            reads.then(|| self.scope("read")),
        ];
        scopes.into_iter().flatten().map(Observation::Uses)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_files_of_an_attaching_agent_are_scratch() {
        let paths =
            ["/shop/.attach_pid12", "/proc/12/cwd/.attach_pid12", "/tmp/.java_pid12.tmp", ".attach_pid1/a", "pid"];
        assert_eq!(paths.map(super::is_attach_file), [true, true, true, false, false]);
    }
}
