//! A copy of part of the graph, for a runner to consult while the workspace moves on.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::details::Analysed;
use super::{Files, Summary};
use crate::model::{Digest, FilePath};
use crate::syntax::{Facts, Places};

#[derive(Default)]
pub struct Snapshot {
    pub(super) files: BTreeMap<FilePath, Option<Arc<Analysed>>>,
    pub(super) summaries: Vec<(&'static str, Summary)>,
}

impl Snapshot {
    pub fn places(&self, path: &str) -> Option<&Places> {
        Some(self.files.get(path)?.as_ref()?.places())
    }

    /// The hash of a source's bytes, and `Hashes::whole`.
    pub fn digests(&self, path: &str) -> Option<[Digest; 2]> {
        self.files.get(path)?.as_ref().map(|analysed| [analysed.content, analysed.gist.whole])
    }
}

impl Files for Snapshot {
    fn is_file(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    fn is_folder(&self, path: &str) -> bool {
        self.files.range::<FilePath, _>(FilePath::from(path).descendants()).next().is_some()
    }

    fn named(&self, name: &str) -> Vec<FilePath> {
        self.files.keys().filter(|path| path.name() == name).cloned().collect()
    }

    fn below(&self, folder: &FilePath) -> Vec<FilePath> {
        self.files.range::<FilePath, _>(folder.descendants()).map(|(path, _)| path.clone()).collect()
    }

    fn facts(&self, path: &str) -> Option<Arc<Facts>> {
        Some(self.files.get(path)?.as_ref()?.gist.facts.clone())
    }

    fn summary(&self, resolver: &str) -> Option<Summary> {
        self.summaries.iter().find(|(name, _)| *name == resolver).map(|(_, summary)| summary.clone())
    }
}
