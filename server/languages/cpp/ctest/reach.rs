//! Which object files of a program count for a test.

use std::collections::BTreeSet;
use std::path::Path;

use super::session::Session;
use crate::graph::Files;
use crate::languages::cpp::analysis::{Activity, activity, expects_lines, has_tests};
use crate::languages::cpp::cmake::Symbols;
use crate::languages::cpp::names;
use crate::languages::cpp::resolver::index;
use crate::model::{Aspect, FilePath, InputKey, Observation, Scope};

impl Session<'_> {
    /// Observes a scope the first time that it is used.
    pub(super) fn shared(&mut self, name: String, observe: impl FnOnce(&mut Self) -> Vec<Observation>) -> Observation {
        let scope = Scope::Shared(name);
        if self.observed.insert(scope.clone()) {
            let observations = observe(self);
            self.observe(&scope, observations);
        }
        Observation::Uses(scope)
    }

    /// What the tests of one file can run, apart from their own bodies.
    pub(super) fn uses_of_file(&mut self, program: usize, file: &FilePath) -> Observation {
        self.shared(format!("tests {program} {file}"), |session| {
            let linked = session.model.linked_into(program);
            let start = session.programs.reading(&session.runner.host.root.absolute(file), &linked);
            if start.is_empty() {
                return vec![session.uses_of_whole(program)];
            }
            let mut uses = session.uses_of_pieces(&session.programs.reach(start, &linked));
            uses.push(session.uses_of_start(program));
            uses
        })
    }

    /// What a program or a library can run, when nothing is known of how it is used.
    pub(super) fn uses_of_whole(&mut self, target: usize) -> Observation {
        self.shared(format!("whole {target}"), |session| {
            let (programs, linked) = (&session.programs, session.model.linked_into(target));
            // What a program does not reach from its own `main` stays unused.
            let mut start = if programs.main_of(target).is_some() { Vec::new() } else { programs.of(&[target].into()) };
            start.extend(programs.of(&linked).into_iter().filter(|&piece| !session.files_with_tests(piece).is_empty()));
            let reached = programs.reach(start, &linked);
            let tests: Vec<_> = reached.iter().flat_map(|&piece| session.files_with_tests(piece)).collect();
            let mut uses: Vec<_> =
                tests.iter().map(|file| Observation::Input(InputKey::Source(file.clone(), Aspect::Whole))).collect();
            if tests.iter().filter_map(|file| session.job.sources.facts(file)).any(|it| expects_lines(&it, None)) {
                uses.push(session.uses_of_lines(target, None));
            }
            uses.extend(session.uses_of_pieces(&reached));
            uses.push(session.uses_of_start(target));
            let is_broken = session.broken.contains(&target);
            uses.extend(is_broken.then(|| Observation::Spoiled("a program that it starts did not build".into())));
            uses
        })
    }

    /// What acts on every test of a program.
    fn uses_of_start(&mut self, program: usize) -> Observation {
        self.shared(format!("start {program}"), |session| {
            let linked = session.model.linked_into(program);
            let (mut start, mut dormant) = (Vec::new(), BTreeSet::new());
            for index in session.programs.of(&linked) {
                let piece = &session.programs.pieces[index];
                match &piece.symbols {
                    Some(symbols) if !symbols.is_entered && !session.may_act(&piece.object.inputs) => {
                        // The project's links watch only its own folder for sources that begin to act.
                        let files = piece.object.inputs.iter().filter_map(|input| session.own_file(input));
                        let foreign = files.filter(|file| !file.is_within(&session.runner.unit.folder));
                        dormant.extend(foreign.map(|file| InputKey::Source(file, Aspect::Outline)));
                    }
                    // It takes an edit outside functions to give it an initialiser.
                    Some(symbols) if !symbols.is_entered && !symbols.has_initialiser => {
                        // Or the first use of a template that registers itself, which may be in a function.
                        let files: Vec<_> = piece.object.inputs.iter().filter_map(|it| session.own_file(it)).collect();
                        let is_likely = |file: &FilePath| {
                            session.job.sources.facts(file).is_some_and(|it| activity(&it) == Activity::Likely)
                        };
                        let aspect = if files.iter().skip(1).any(is_likely) { Aspect::Whole } else { Aspect::Outline };
                        dormant.extend(files.into_iter().map(|file| InputKey::Source(file, aspect.clone())))
                    }
                    _ => start.push(index),
                }
            }
            let mut acting = session.programs.of(&linked);
            acting.retain(|piece| start.binary_search(piece).is_ok() || !session.files_with_tests(*piece).is_empty());
            let deciders = session.deciders(program, &acting);
            let tests = deciders.iter().flat_map(|&piece| session.files_with_tests(piece));
            dormant.extend(tests.map(|file| InputKey::Source(file, Aspect::Whole)));
            let mut uses = session.uses_of_pieces(&(&session.programs.reach(start, &linked) | &deciders));
            uses.extend(dormant.into_iter().map(Observation::Input));
            uses.extend(linked.into_iter().map(|target| session.uses_of_target(target)));
            uses
        })
    }

    /// Where each token stands in the code that the tests of a file can run, or without a file the whole program.
    pub(super) fn uses_of_lines(&mut self, program: usize, file: Option<&FilePath>) -> Observation {
        self.shared(format!("lines {program} {file:?}"), |session| {
            let (programs, linked) = (&session.programs, session.model.linked_into(program));
            let own = file.map(|file| programs.reading(&session.runner.host.root.absolute(file), &linked));
            let mut start = programs.of(&linked);
            if let Some(own) = own.filter(|own| !own.is_empty()) {
                start.retain(|&index| {
                    let piece = &programs.pieces[index];
                    let acts =
                        |it: &Symbols| it.is_entered || (it.has_initialiser && session.may_act(&piece.object.inputs));
                    own.contains(&index) || piece.symbols.as_ref().is_none_or(acts)
                });
            }
            let read = programs.reach(start, &linked).into_iter().flat_map(|it| &programs.pieces[it].object.inputs);
            let files: BTreeSet<FilePath> =
                read.filter_map(|path| session.own_file(path)).filter(|it| names::is_source(it)).collect();
            files.into_iter().map(|file| Observation::Input(InputKey::Source(file, Aspect::Lines))).collect()
        })
    }

    fn uses_of_pieces(&mut self, pieces: &BTreeSet<usize>) -> Vec<Observation> {
        pieces.iter().map(|&piece| self.uses_of_piece(piece)).collect()
    }

    /// Every test file has an initialiser, and so has many a file that includes `<iostream>`. The source tells more.
    pub(super) fn may_act(&self, inputs: &[impl AsRef<Path>]) -> bool {
        let known = index(self.job.sources);
        let active = known.as_ref().and_then(|it| it.active.get(&Some(self.runner.unit.folder.clone())));
        inputs.iter().enumerate().any(|(index, input)| match self.own_file(input.as_ref()) {
            // A further registrar in it would change no link.
            Some(file) if active.is_some_and(|active| active.binary_search(&file).is_ok()) => true,
            Some(file) => self.job.sources.facts(&file).is_none_or(|facts| activity(&facts) != Activity::None),
            None => index == 0,
        })
    }

    pub(super) fn files_with_tests(&self, piece: usize) -> Vec<FilePath> {
        let own = self.programs.pieces[piece].object.inputs.iter().filter_map(|input| self.own_file(input));
        own.filter(|file| self.job.sources.facts(file).is_some_and(|facts| has_tests(&facts))).collect()
    }

    /// Nothing for a file outside the root or in the build folder.
    pub(super) fn own_file(&self, path: &Path) -> Option<FilePath> {
        let root = &self.runner.host.root;
        (path.starts_with(root.path()) && !self.runner.setup.is_built_here(path)).then(|| root.key(path))
    }
}
