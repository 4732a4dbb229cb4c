//! What a class of tests depends on beside the code that it reaches, and where it must take whole modules.

use std::collections::{BTreeMap, BTreeSet};

use super::net::Net;
use super::sets::{Shared, describe, emit, readable};
use super::texts::{Generated, Mentioned};
use super::{Ran, Round, Told};
use crate::languages::Events;
use crate::languages::jvm::analysis::reflection_kind;
use crate::languages::jvm::layout::is_code;
use crate::languages::jvm::resolver::has_unknown;
use crate::model::{BlindSpot, Effect, FilePath, InputKey, Observation, Scope};
use crate::syntax::Unknown;

const PROCESSOR: &str = "annotation-processor";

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
        let has_unparsed = sees.iter().any(|it| is_unparsed(it) || round.workspace.has_unparsed[*it]);
        let general = [
            (ran.is_misread, "unknown-class-path"),
            (sees.iter().any(|&it| round.project(it).has_processors), PROCESSOR),
            (has_unparsed, "unparsed-file"),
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
            let reaches_out = has_unparsed || origin(&origins.reads).or(origin(&origins.starts)).is_some();
            observations.extend(catch.for_file(own, reaches_out));
            let is_untraced = !catch.is_traced && (reaches_out || own.is_some_and(|it| net.handles_files(it)));
            spots.extend(is_untraced.then(|| untraced(round, set)));
            let script = sees.iter().find_map(|&it| round.project(it).reads_unspelled.as_ref());
            spots.extend(script.map(|it| BlindSpot {
                kind: "computed-path".into(),
                file: it.clone(),
                ..untraced(round, set)
            }));
            let is_blind = is_untraced || script.is_some();
            if !spots.is_empty() && !round.runner.config.inputs_of(file).any(|declared| declared.complete) {
                let sets: Vec<&usize> =
                    if ran.is_misread { round.contents.keys().collect() } else { sees.iter().collect() };
                observations.extend(is_blind.then(|| Observation::Uses(Shared::Files.of(set))));
                observations.extend(has_unparsed.then_some(Observation::Input(InputKey::Environment)));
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
    BlindSpot::new(file, line, kind, Effect::Widened, hint)
}

fn untraced(round: &Round, set: usize) -> BlindSpot {
    let hint = "tests that read files which they do not name depend on the whole workspace. To narrow that, declare \
                their inputs in tctx.toml, with `complete = true`";
    let project = round.project(set);
    BlindSpot::new(project.manifests.first().unwrap_or(&project.folder), 1, "untraced-process", Effect::Widened, hint)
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
