//! What a class of tests depends on beside the code that it reaches, and where it must take whole modules.

use std::collections::{BTreeMap, BTreeSet};

use super::net::Net;
use super::texts::{Generated, Mentioned};
use super::{Ran, Round, Told};
use crate::graph::Files;
use crate::languages::Events;
use crate::languages::jvm::analysis::reflection_kind;
use crate::languages::jvm::assets::is_schema;
use crate::languages::jvm::layout::{Place, is_code};
use crate::languages::jvm::resolver::has_unknown;
use crate::languages::jvm::toolchain::facet_of;
use crate::model::{BlindSpot, Effect, FilePath, FileSet, InputKey, Observation, RunEvent, Scope};
use crate::syntax::Unknown;

/// The endings of the files that are compiled or generated from, although tctx cannot parse them.
const UNPARSED: &str = "{groovy,scala,aj,clj,g4,avsc,avdl,thrift,xsd,wsdl,jj,flex}";

const PROCESSOR: &str = "annotation-processor";

/// The scopes that the tests of a source set share.
#[derive(Clone, Copy, Debug)]
pub enum Shared {
    /// The set's own settings, and the files in it that no source names.
    Base,
    /// All its sources and files.
    Whole,
    /// What its generated code is made from, and what that code uses.
    Generated,
    /// For a set of tests: what the run showed all of them to rest on.
    Run,
    /// For a set of tests that ran without the tracer: all that they may have read.
    Files,
}

impl Shared {
    pub fn of(self, set: usize) -> Scope {
        Scope::Shared(format!("{self:?} {set}"))
    }
}

pub fn emit(events: Events, scope: &Scope, observations: impl IntoIterator<Item = Observation>) {
    observations.into_iter().for_each(|observation| events(RunEvent::Observed(scope.clone(), observation)));
}

fn below(folder: &FilePath, pattern: &str) -> InputKey {
    InputKey::Files(FileSet::Glob(folder_glob(folder).join(pattern).as_str().into()))
}

fn folder_glob(folder: &FilePath) -> FilePath {
    globset::escape(folder).into()
}

/// For each source, the nearest one that it reaches and that does not say what it loads, reads or starts.
struct Origins {
    reflects: Vec<Option<usize>>,
    reads: Vec<Option<usize>>,
    starts: Vec<Option<usize>>,
    uses_generated: Vec<Option<usize>>,
    /// A library may load what a processor made of it.
    is_processed: Vec<Option<usize>>,
}

pub fn observe(round: &Round, told: &Told, events: Events) {
    let index = &round.workspace.index;
    let generated: BTreeMap<usize, Generated> =
        round.contents.keys().map(|&set| (set, Generated::of(round, set))).collect();
    let mentioned = Mentioned::new(round);
    for (&set, generated) in &generated {
        describe(round, set, generated, &mentioned, events);
    }
    let with = |unknown| index.reaching(|file| has_unknown(&index.sources[file].facts, unknown));
    let packages: BTreeSet<&str> = generated.values().flat_map(|it| &it.packages).map(String::as_str).collect();
    let processed: BTreeSet<usize> =
        generated.values().filter(|it| it.is_processed).flat_map(|it| it.uses.clone()).collect();
    let origins = Origins {
        reflects: index.reaching(|file| {
            has_unknown(&index.sources[file].facts, Unknown::Import) || mentioned.loads_by_text(round, file)
        }),
        reads: with(Unknown::Read),
        starts: with(Unknown::Process),
        is_processed: index.reaching(|file| processed.contains(&file)),
        uses_generated: index.reaching(|file| Generated::is_used_by(&packages, &index.sources[file].facts)),
    };

    let (net, nothing) = (Net::new(round), Ran::default());
    for (&set, asked) in &round.asked {
        let (ran, sees) = (told.ran.get(&set).unwrap_or(&nothing), &round.layout.sees[set]);
        let inputs =
            ran.inputs.iter().map(|path| Observation::Input(InputKey::Bytes(round.runner.host.root.key(path))));
        emit(events, &Shared::Run.of(set), inputs.chain(sees.iter().map(|&it| Observation::Uses(Shared::Base.of(it)))));
        // The code that every test of the set may run, although it names none of it.
        let mut common: Vec<usize> = sees.iter().flat_map(|it| mentioned.by_ambient(*it)).copied().collect();
        let catch = net.catch(set, ran, &common, events);
        common.retain(|&file| [&origins.reflects, &origins.reads, &origins.starts].iter().any(|it| it[file].is_some()));

        let is_unparsed =
            |it: &usize| round.contents.get(it).is_some_and(|own| own.strays.iter().any(|it| is_code(it)));
        let is_processed = sees.iter().any(|it| generated.get(it).is_some_and(|it| it.is_processed));
        let general = [
            (ran.is_misread, "unknown-class-path"),
            (sees.iter().any(|&it| round.project(it).has_processors), PROCESSOR),
            (round.workspace.is_wide[set] || sees.iter().any(is_unparsed), "unparsed-file"),
            (catch.loads_unreached, "reflection"),
        ];
        let mut has_blind = false;
        for file in asked {
            let scope = Scope::Listing(file.clone());
            let own = index.number(file);
            let origin = |origins: &[Option<usize>]| own.iter().chain(&common).find_map(|&file| origins[file]);
            let mut observations = vec![Observation::Uses(Shared::Run.of(set))];
            if origin(&origins.uses_generated).is_some() {
                observations.extend(sees.iter().map(|&it| Observation::Uses(Shared::Generated.of(it))));
            }
            let unseen = [
                (&origins.reflects, Unknown::Import),
                (&origins.reads, Unknown::Read),
                (&origins.starts, Unknown::Process),
            ];
            let mut spots: Vec<BlindSpot> =
                unseen.iter().filter_map(|(it, kind)| Some(spot_in(round, origin(it)?, *kind))).collect();
            spots.extend(general.iter().filter(|(applies, _)| *applies).take(1).map(|(_, kind)| spot(file, 1, kind)));
            let takes_processed = origin(&origins.uses_generated).or(origin(&origins.is_processed)).is_some();
            spots.extend((spots.is_empty() && is_processed && takes_processed).then(|| spot(file, 1, PROCESSOR)));
            let reaches_out = origin(&origins.reads).or(origin(&origins.starts)).is_some();
            observations.extend(catch.for_file(own, reaches_out || own.is_none()));
            let is_blind = reaches_out && !catch.is_traced;
            spots.extend(is_blind.then(|| untraced(round, set)));
            if !spots.is_empty() && !round.runner.config.inputs_of(file).any(|declared| declared.complete) {
                let sets: Vec<&usize> =
                    if ran.is_misread { round.contents.keys().collect() } else { sees.iter().collect() };
                observations.extend(is_blind.then(|| Observation::Uses(Shared::Files.of(set))));
                has_blind |= is_blind;
                observations.extend(sets.into_iter().map(|&it| Observation::Uses(Shared::Whole.of(it))));
            }
            observations.extend(spots.into_iter().map(|spot| Observation::Unobserved { spot, instead: Vec::new() }));
            emit(events, &scope, observations);
        }
        has_blind.then(|| emit(events, &Shared::Files.of(set), readable(round, set).map(Observation::Input)));
    }
    let inputs = told.ran.values().flat_map(|ran| &ran.inputs).map(|path| round.runner.host.root.key(path));
    emit(events, &Scope::Build, inputs.filter(|it| !it.is_outside()).map(InputKey::Bytes).map(Observation::Input));
}

fn spot(file: &FilePath, line: u32, kind: &str) -> BlindSpot {
    let hint = "its tests depend on their whole module. To narrow that, declare their inputs in tctx.toml, with `complete = true`";
    BlindSpot { file: file.clone(), line, kind: kind.into(), effect: Effect::Widened, hint: hint.into() }
}

fn untraced(round: &Round, set: usize) -> BlindSpot {
    let hint = "tests that read files which they do not name depend on the whole workspace. To narrow that, declare \
                their inputs in tctx.toml, with `complete = true`";
    let project = round.project(set);
    BlindSpot { hint: hint.into(), ..spot(project.manifests.first().unwrap_or(&project.folder), 1, "untraced-process") }
}

/// The files of the workspace but the builds' output, and the source sets that are not on the class path.
fn readable(round: &Round, set: usize) -> impl Iterator<Item = InputKey> {
    let mut files = round.job.sources.below(&FilePath::root());
    files.retain(|file| match round.layout.place(file) {
        Place::Sources(other) => round.workspace.index.sees(set, other),
        place => place != Place::Output,
    });
    let folders: BTreeSet<FilePath> = files.iter().flat_map(FilePath::ancestors).collect();
    // A JVM leaves the first while an agent attaches to it.
    let entries = |folder| InputKey::Entries {
        folder,
        glob: "*".into(),
        except: Some("{.attach_pid*,target,build,.gradle,.kotlin}".into()),
    };
    files.into_iter().map(InputKey::Bytes).chain(folders.into_iter().map(entries))
}

fn spot_in(round: &Round, file: usize, unknown: Unknown) -> BlindSpot {
    let source = &round.workspace.index.sources[file];
    let places = round.job.sources.places(&source.path).map_or(&[][..], |places| &places.unknowns);
    let line = places.iter().find(|(kind, _)| *kind == unknown).map_or(1, |(_, line)| line + 1);
    let kind = match unknown {
        Unknown::Read => "computed-path",
        Unknown::Process => "child-process",
        _ => reflection_kind(&source.facts),
    };
    spot(&source.path, line, kind)
}

/// Fills the scopes of one source set, and adds it to the build gate.
fn describe(round: &Round, set: usize, generated: &Generated, mentioned: &Mentioned, events: Events) {
    let (workspace, project, contents) = (round.workspace, round.project(set), &round.contents[&set]);
    let module = |file: &usize| Observation::Uses(Scope::Module(workspace.index.sources[*file].path.clone()));
    let roots = round.layout.side(set).map_or(&[][..], |side| &side.roots);
    let (named_files, named_folders): (Vec<_>, Vec<_>) =
        project.inputs.iter().partition(|it| round.job.sources.is_file(it));

    let mut base = vec![InputKey::Tool(round.runner.unit.clone(), facet_of(project))];
    base.extend(workspace.inputs[set].iter().chain(&contents.strays).cloned().map(InputKey::Bytes));
    base.extend(named_folders.iter().map(|&folder| InputKey::Listing(folder.clone())));
    base.extend(roots.iter().map(|root| below(root, &format!("**/*.{UNPARSED}"))));
    let mut gate = base.clone();
    gate.extend(roots.iter().map(|root| below(root, "**/*.{java,kt}")));
    for folder in contents.folders.iter().cloned() {
        base.push(match round.layout.place(&folder) {
            Place::Resources(_) => InputKey::Listing(folder),
            _ => InputKey::Entries { folder, glob: "*.*".into(), except: Some("*.{java,kt,proto}".into()) },
        });
    }
    base.extend(workspace.assets.ambient[set].iter().filter(|it| !is_schema(it)).cloned().map(InputKey::Bytes));
    base.extend(mentioned.variables(set).iter().cloned().map(InputKey::Variable));

    let mut schemas: Vec<InputKey> = roots.iter().chain(named_folders).map(|it| below(it, "**/*.proto")).collect();
    schemas.extend(named_files.into_iter().cloned().map(InputKey::Bytes));
    gate.extend(schemas.iter().cloned());
    // Whatever is made of them, it is not where tctx looked.
    base.extend(schemas.iter().filter(|_| !generated.is_in_project).cloned());
    // A processor or a filter can refuse any of these.
    gate.extend(contents.files.iter().filter(|it| !is_code(it)).cloned().map(InputKey::Bytes));

    let mut whole: Vec<InputKey> = contents.folders.iter().cloned().map(InputKey::Listing).collect();
    whole.extend(workspace.assets.all[set].iter().cloned().map(InputKey::Bytes));
    let inputs = |keys: Vec<InputKey>| keys.into_iter().map(Observation::Input);
    let inner = [Shared::Base, Shared::Generated].map(|it| Observation::Uses(it.of(set)));
    emit(events, &Shared::Base.of(set), inputs(base).chain(mentioned.by_ambient(set).iter().map(module)));
    emit(events, &Shared::Generated.of(set), inputs(schemas).chain(generated.uses.iter().map(module)));
    emit(events, &Shared::Whole.of(set), inputs(whole).chain(workspace.members[set].iter().map(module)).chain(inner));
    emit(events, &Scope::Build, inputs(gate));
}
