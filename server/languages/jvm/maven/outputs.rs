//! Removes what Maven compiled from other inputs than today's.
//!
//! Maven goes by modification times, and leaves the classes and resources of deleted files in place. A change makes it
//! compile the whole module anyway, so starting from an empty folder costs little.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::languages::jvm::layout::{Place, is_code};
use crate::languages::jvm::run::{Generated, Round, walk};
use crate::model::{Digest, Error, FilePath, Result, Signature, read_file};
use crate::store::{decode_note, encode_note};

/// In the output folder, for the main set and for that of the tests.
const BY_PRODUCTS: [&[&str]; 2] = [
    &["generated-sources/annotations", "maven-status/maven-compiler-plugin/compile", "kotlin-ic"],
    &["generated-test-sources/test-annotations", "maven-status/maven-compiler-plugin/testCompile", "kotlin-ic/test"],
];

/// Of one source set, when tctx last built it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct State {
    inputs: Digest,
    /// The part of the inputs that code may be generated from.
    schemas: Digest,
    classes: Digest,
}

pub struct Outputs<'a> {
    round: &'a Round<'a>,
    path: PathBuf,
    states: BTreeMap<usize, State>,
}

fn signatures(paths: impl Iterator<Item = PathBuf>) -> Digest {
    let all: Vec<_> = paths.map(|path| (Signature::of(&path), path.into_os_string())).collect();
    Digest::of_value(&all)
}

impl<'a> Outputs<'a> {
    pub fn clear(round: &'a Round<'a>) -> Result<Outputs<'a>> {
        let (root, path) = (&round.runner.host.root, round.state_file("built")?);
        let known: BTreeMap<FilePath, State> = read_file(&path).and_then(|it| decode_note(&it)).unwrap_or_default();
        let own = |set: usize, takes: &dyn Fn(&FilePath) -> bool| {
            let project = round.project(set);
            let named = project.inputs.iter().map(|it| root.absolute(it));
            let named = named.flat_map(|it| walk(&it, &|_, _| true).into_iter().map(|(path, _)| path).chain([it]));
            let files = round.contents[&set].files.iter().filter(|it| takes(it)).chain(&project.manifests);
            let switches: Vec<bool> = round.switches(set).map(|it| it.exists()).collect();
            Digest::of_value(&(signatures(files.map(|it| root.absolute(it)).chain(named)), switches))
        };
        let is_schema = |it: &FilePath| !is_code(it) && matches!(round.layout.place(it), Place::Sources(_));
        let parts: BTreeMap<usize, [Digest; 2]> =
            round.contents.keys().map(|&it| (it, [own(it, &|_| true), own(it, &is_schema)])).collect();
        let toolchain = &round.runner.toolchain.value;
        let variables: Vec<_> = toolchain.variables.iter().map(|name| round.runner.context.get(name)).collect();
        let tools = Digest::of_value(&(&toolchain.tools, variables));

        let mut outputs = Outputs { round, path, states: BTreeMap::new() };
        for &set in round.contents.keys() {
            let seen = |part: usize| {
                round.layout.sees[set].iter().filter_map(|it| Some(parts.get(it)?[part])).collect::<Vec<_>>()
            };
            let [inputs, schemas] = [0, 1].map(|part| Digest::of_value(&(tools, seen(part))));
            let state = State { inputs, schemas, classes: outputs.classes(set) };
            let before = known.get(outputs.folder(set));
            if before != Some(&state) {
                let regenerates = before.is_none_or(|it| it.schemas != schemas);
                let doing = format!("remove the old classes in {}", round.project(set).output);
                outputs.remove(set, regenerates).map_err(Error::cannot(doing))?;
            }
            outputs.states.insert(set, state);
        }
        Ok(outputs)
    }

    fn side(&self, set: usize) -> usize {
        usize::from(self.round.layout.is_test(set))
    }

    fn folder(&self, set: usize) -> &FilePath {
        &self.round.project(set).surefire.classes[self.side(set)]
    }

    fn classes(&self, set: usize) -> Digest {
        let found = walk(&self.round.runner.host.root.absolute(self.folder(set)), &|_, _| true);
        // Maven copies the resources anew each time.
        let (classes, copies): (Vec<_>, Vec<_>) =
            found.into_iter().map(|it| it.0).partition(|it| it.extension().is_some_and(|it| it == "class"));
        Digest::of_value(&(signatures(classes.into_iter()), copies.iter().map(|it| it.as_os_str()).collect::<Vec<_>>()))
    }

    fn remove(&self, set: usize, regenerates: bool) -> std::io::Result<()> {
        let (root, project) = (&self.round.runner.host.root, self.round.project(set));
        let (output, classes) = (root.absolute(&project.output), root.absolute(self.folder(set)));
        let holds_sources = project.sides.iter().flat_map(|it| it.folders()).any(|it| it.is_within(&project.output));
        if holds_sources || !self.folder(set).is_within(&project.output) || *self.folder(set) == project.output {
            // The folder may hold the user's own files.
            let mut found = walk(&classes, &|path, _| !path.is_symlink()).into_iter().map(|(path, _)| path);
            return found.try_for_each(|it| {
                if it.extension().is_some_and(|it| it == "class") { std::fs::remove_file(it) } else { Ok(()) }
            });
        }
        let mut folders: Vec<PathBuf> =
            BY_PRODUCTS[self.side(set)].iter().map(|it| output.join(it)).chain([classes]).collect();
        if regenerates && !Generated::files(&output).is_empty() {
            // Each generator keeps its notes of what is up to date in a place of its own.
            folders.extend(
                walk(&output, &|path: &Path, is_folder| is_folder && path.parent() == Some(&output))
                    .into_iter()
                    .map(|it| it.0),
            );
        }
        folders.iter().filter(|it| it.is_dir()).try_for_each(std::fs::remove_dir_all)
    }

    /// An input that changed during the build has another signature next time. Losing this costs only time.
    pub fn remember(self) {
        let state =
            |(&set, state): (&usize, &State)| (self.folder(set), State { classes: self.classes(set), ..*state });
        let bytes = encode_note(&self.states.iter().map(state).collect::<BTreeMap<_, _>>());
        let written = bytes.and_then(|it| std::fs::write(&self.path, it));
        written.unwrap_or_else(|error| tracing::warn!("cannot note what Maven has built: {error}"));
    }
}
