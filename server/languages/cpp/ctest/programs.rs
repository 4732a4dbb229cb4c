//! The object files of what was built, and how they lead to one another when a program is linked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::languages::cpp::cmake::{Model, Object, Symbols, real};

pub struct Piece {
    pub target: usize,
    pub object: Object,
    pub symbols: Option<Symbols>,
}

#[derive(Default)]
pub struct Programs {
    pub pieces: Vec<Piece>,
    /// Only the targets that were built.
    by_target: BTreeMap<usize, Vec<usize>>,
    /// Each with whether its definition is weak.
    definers: FxHashMap<String, Vec<(usize, bool)>>,
    readers: FxHashMap<PathBuf, Vec<usize>>,
    /// Those of all targets.
    artifacts: FxHashMap<PathBuf, usize>,
}

impl Programs {
    pub fn new(model: &Model, mut objects: BTreeMap<usize, Vec<Object>>) -> Programs {
        // A compiler does not list again what it took from a precompiled header.
        let mut precompiled: BTreeMap<usize, Vec<PathBuf>> = BTreeMap::new();
        for (&target, objects) in &mut objects {
            let headers = objects.extract_if(.., |object| object.is_precompiled_header());
            precompiled.insert(target, headers.flat_map(|header| header.inputs).collect());
        }
        let mut programs = Programs::default();
        for (target, objects) in objects {
            let own = Some(precompiled[&target].clone()).filter(|own| !own.is_empty());
            let reused = || {
                model.targets[target]
                    .dependencies
                    .iter()
                    .filter_map(|it| precompiled.get(it))
                    .flatten()
                    .cloned()
                    .collect()
            };
            let is_header =
                |path: &PathBuf| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"cmake_pch"));
            let more: Vec<PathBuf> = own.unwrap_or_else(reused);
            let first = programs.pieces.len();
            for mut object in objects {
                if !precompiled[&target].is_empty() || object.inputs.iter().any(is_header) {
                    object.inputs.extend(more.iter().cloned());
                }
                programs.pieces.push(Piece { target, object, symbols: None });
            }
            programs.by_target.insert(target, (first..programs.pieces.len()).collect());
        }
        programs.pieces.par_iter_mut().for_each(|piece| piece.symbols = piece.object.symbols());
        for (index, piece) in programs.pieces.iter().enumerate() {
            for (name, is_weak) in piece.symbols.iter().flat_map(|symbols| &symbols.defined) {
                programs.definers.entry(name.clone()).or_default().push((index, *is_weak));
            }
            piece.object.inputs.iter().for_each(|input| programs.readers.entry(input.clone()).or_default().push(index));
        }
        for (index, target) in model.targets.iter().enumerate() {
            programs.artifacts.extend(target.artifacts.iter().map(|artifact| (real(artifact), index)));
        }
        programs
    }

    pub fn target_at(&self, path: &Path) -> Option<usize> {
        self.artifacts.get(&real(path)).copied()
    }

    pub fn is_built(&self, target: usize) -> bool {
        self.by_target.contains_key(&target)
    }

    pub fn of(&self, targets: &BTreeSet<usize>) -> Vec<usize> {
        targets.iter().filter_map(|target| self.by_target.get(target)).flatten().copied().collect()
    }

    /// Those in these targets whose compilation read the file.
    pub fn reading(&self, file: &Path, targets: &BTreeSet<usize>) -> Vec<usize> {
        let readers = self.readers.get(file).into_iter().flatten().copied();
        readers.filter(|&piece| targets.contains(&self.pieces[piece].target)).collect()
    }

    pub fn main_of(&self, target: usize) -> Option<&Piece> {
        self.definers.get("main")?.iter().map(|&(piece, _)| &self.pieces[piece]).find(|piece| piece.target == target)
    }

    /// Nothing where the linker has a choice.
    pub fn sole_definer(&self, name: &str, targets: &BTreeSet<usize>) -> Option<usize> {
        let mut definers = self.definers.get(name)?.iter().filter(|it| targets.contains(&self.pieces[it.0].target));
        definers.next().filter(|(_, is_weak)| !is_weak && definers.next().is_none()).map(|&(piece, _)| piece)
    }

    /// All in these targets that the code of some pieces can lead to, themselves too.
    pub fn reach(&self, start: Vec<usize>, targets: &BTreeSet<usize>) -> BTreeSet<usize> {
        let mut found: BTreeSet<usize> = start.into_iter().collect();
        let mut pending = Vec::from_iter(found.iter().copied());
        while let Some(next) = pending.pop() {
            let Some(symbols) = &self.pieces[next].symbols else { return self.of(targets).into_iter().collect() };
            // The linker may take another's definition for a piece's own, but all copies of an inline function are alike.
            let own = symbols.defined.iter().map(|(name, _)| (name, false));
            for (name, takes_weak) in symbols.used.iter().map(|name| (name, true)).chain(own) {
                let definers = self.definers.get(name).into_iter().flatten();
                let definers = definers.filter(|(piece, is_weak)| {
                    (takes_weak || !is_weak) && targets.contains(&self.pieces[*piece].target)
                });
                pending.extend(definers.map(|&(piece, _)| piece).filter(|&piece| found.insert(piece)));
            }
        }
        found
    }
}
