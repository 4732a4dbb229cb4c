//! What a project, a target and an object file were made from, as observations.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::session::Session;
use crate::graph::Files;
use crate::languages::cpp::analysis::has_tests;
use crate::languages::cpp::manifest::ACTIVE_SOURCES;
use crate::languages::cpp::names;
use crate::model::{BlindSpot, Effect, FilePath, FileSet, InputKey, Observation, Scope};
use crate::syntax::Unknown;

impl Session<'_> {
    pub(super) fn observe_project(&mut self) {
        let mut inputs = self.builder.ledger.notes.inputs.clone();
        // `gtest_add_tests` reads sources for the names of their tests, which a file's listing covers.
        let is_scanned = |path: &FilePath| self.job.sources.facts(path).is_some_and(|facts| has_tests(&facts));
        inputs.retain(|key| !matches!(key, InputKey::Bytes(path) if is_scanned(path)));
        inputs.extend(self.model.compilers.iter().map(|path| self.bytes(path)));
        inputs.push(InputKey::Links(self.runner.manifest(), ACTIVE_SOURCES.into()));
        self.observe(&Scope::Process, inputs.into_iter().map(Observation::Input).collect());
    }

    /// All that could make these targets stop building. A comment can, through a warning that is an error.
    pub(super) fn observe_build(&mut self, targets: &BTreeSet<usize>) {
        let pieces = self.programs.of(targets);
        let read = pieces.iter().flat_map(|&piece| &self.programs.pieces[piece].object.inputs);
        let files: BTreeSet<FilePath> = read.filter_map(|path| self.own_file(path)).collect();
        let sources = InputKey::Files(FileSet::Glob(names::glob_below(&self.runner.unit.folder)));
        let mut uses: Vec<_> =
            files.into_iter().map(InputKey::Bytes).chain([sources]).map(Observation::Input).collect();
        uses.extend(pieces.into_iter().map(|piece| self.uses_of_piece(piece)));
        uses.extend(targets.iter().map(|&target| self.uses_of_target(target)));
        self.observe(&Scope::Build, uses);
    }

    /// The headers and libraries from outside the root count once for a whole target.
    pub(super) fn uses_of_target(&mut self, index: usize) -> Observation {
        self.shared(format!("target {index}"), |session| {
            let (target, setup) = (&session.model.targets[index], &session.runner.setup);
            let (pieces, linked) = (session.programs.of(&[index].into()), session.model.outside_libraries(target));
            let objects = || pieces.iter().map(|&piece| &session.programs.pieces[piece].object);
            let read: BTreeSet<&PathBuf> = objects().flat_map(|object| &object.inputs).collect();
            let outside =
                read.into_iter().filter(|path| session.own_file(path).is_none() && !setup.is_built_here(path));
            let libraries =
                linked.iter().chain(&target.flag_files).filter(|path| session.programs.target_at(path).is_none());
            let (made, libraries): (Vec<_>, Vec<_>) = libraries.partition(|path| setup.is_built_here(path));
            let mut uses: Vec<_> =
                outside.chain(libraries).map(|path| Observation::Input(session.bytes(path))).collect();
            uses.extend(made.into_iter().filter(|path| path.exists()).flat_map(|path| session.made(path, true)));

            let compiled: BTreeSet<&PathBuf> = objects().filter_map(|object| object.inputs.first()).collect();
            let is_header = |path: &PathBuf| path.to_string_lossy().contains("cmake_pch");
            for source in target.sources.iter().filter(|source| !compiled.contains(source) && !is_header(source)) {
                let site = session.own_file(source).unwrap_or_else(|| session.runner.manifest());
                uses.push(session.widened((site, 1), "unknown-includes"));
            }
            uses
        })
    }

    pub(super) fn uses_of_piece(&mut self, index: usize) -> Observation {
        self.shared(format!("object {}", self.programs.pieces[index].object.path.display()), |session| {
            let (piece, model) = (&session.programs.pieces[index], session.model);
            let needed = model.needed_by([piece.target]);
            let may_generate = needed.iter().any(|&target| model.targets[target].generates());
            let outputs: BTreeSet<&PathBuf> = needed.iter().flat_map(|&it| &model.targets[it].generated).collect();
            let mut uses = Vec::new();
            for input in &piece.object.inputs {
                match session.own_file(input) {
                    Some(file) if names::is_source(&file) && !input.is_symlink() => {
                        let unknowns =
                            session.job.sources.places(&file).into_iter().flat_map(|places| &places.unknowns);
                        let lines =
                            unknowns.filter(|(unknown, _)| *unknown == Unknown::Import).map(|(_, line)| line + 1);
                        uses.extend(lines.take(1).map(|line| session.widened((file.clone(), line), "computed-import")));
                        uses.push(Observation::Uses(Scope::Module(file)));
                    }
                    Some(file) => uses.push(Observation::Input(InputKey::Bytes(file))),
                    None if session.runner.setup.is_built_here(input) => uses.extend(session.made(input, may_generate)),
                    None => {}
                }
                // A command may write into the project's own folders too.
                if outputs.contains(input) && session.own_file(input).is_some() {
                    uses.push(session.widened((session.runner.manifest(), 1), "generated-file"));
                }
            }
            uses
        })
    }

    /// A file in the build folder is as the last build left it, so what it was made from stands for it.
    pub(super) fn made(&self, path: &Path, may_generate: bool) -> Vec<Observation> {
        if may_generate && !self.builder.ledger.notes.configured_files.contains(path) {
            return vec![self.widened((self.runner.manifest(), 1), "generated-file")];
        }
        // It may be a copy.
        let namesakes = self.by_name.get(self.runner.host.root.key(path).name()).into_iter().flatten();
        namesakes.map(|file| Observation::Input(InputKey::Bytes(file.clone()))).collect()
    }

    fn widened(&self, (file, line): (FilePath, u32), kind: &str) -> Observation {
        let hint = "declare its inputs in tctx.toml, with `complete = true`";
        let spot = BlindSpot::new(&file, line, kind, Effect::Widened, hint);
        // A generator may read from anywhere in the root, as from a folder of schemas that several projects share.
        let folder = if kind == "generated-file" { FilePath::root() } else { self.runner.unit.folder.clone() };
        Observation::Unobserved { spot, instead: vec![InputKey::Files(FileSet::Below(folder))] }
    }

    pub(super) fn bytes(&self, path: &Path) -> InputKey {
        InputKey::Bytes(self.runner.host.root.key(path))
    }
}
