//! Finds the test file that a case of a report is from.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::execution::{Placed, name_of};
use crate::languages::report::Case;
use crate::model::{FilePath, Frame, Root, Status, TestId, name_from_text};

const MAX_FRAMES: usize = 32;

pub struct Finder<'a> {
    root: &'a Root,
    folder: &'a FilePath,
    files: &'a BTreeSet<FilePath>,
    /// By the letters and digits of the name, with and without its ending.
    by_name: FxHashMap<String, Vec<&'a FilePath>>,
    /// Takes the cases that name no file.
    anchor: &'a FilePath,
}

impl<'a> Finder<'a> {
    pub fn new(
        root: &'a Root,
        folder: &'a FilePath,
        files: &'a BTreeSet<FilePath>,
        anchor: &'a FilePath,
    ) -> Finder<'a> {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for file in files {
            let names = BTreeSet::from([file.name(), file.name().rsplit_once('.').map_or("", |it| it.0)].map(letters));
            names.into_iter().filter(|it| !it.is_empty()).for_each(|it| by_name.entry(it).or_default().push(file));
        }
        Finder { root, folder, files, by_name, anchor }
    }

    pub fn place(&self, case: &Case) -> Placed {
        let named = case
            .file
            .iter()
            .chain([&case.class])
            .find_map(|path| self.existing(path).filter(|it| self.files.contains(it)));
        let file = named.clone().or_else(|| self.like(&case.class)).unwrap_or_else(|| self.anchor.clone());
        let line = case.line.filter(|_| named.is_some()).unwrap_or(1).max(1);
        let frames = if case.status == Status::Failed { self.frames(&case.output) } else { Vec::new() };
        Placed { id: TestId { name: name_of(case, &file), file }, line, frames }
    }

    fn existing(&self, path: &str) -> Option<FilePath> {
        let keys = [self.folder, &FilePath::root()]
            .map(|start| self.root.key(self.root.absolute(start).join(name_from_text(path))));
        keys.into_iter().find(|key| !key.is_outside() && self.root.absolute(key).is_file())
    }

    /// `mail.spec.inbox_spec` and `Mail::InboxSpec` both fit `inbox_spec.rb`.
    fn like(&self, class: &str) -> Option<FilePath> {
        let parts: Vec<String> = class.split(['.', ':', '/', '\\', '+', '$']).map(letters).collect();
        let alike = [letters(class)].iter().chain(parts.iter().rev()).find_map(|part| self.by_name.get(part))?;
        let shared = |file: &&&FilePath| file.split('/').filter(|folder| parts.contains(&letters(folder))).count();
        alike.iter().rev().max_by_key(shared).map(|file| (*file).clone())
    }

    /// Most traces give the innermost place first, as `path:line`.
    fn frames(&self, trace: &str) -> Vec<Frame> {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"([^\s"'`()\[\]:,]+\.\w+)(?::line |:|", line )(\d+)"#).expect("the pattern is valid")
        });
        let frame = |found: regex::Captures| {
            let file = self.existing(&found[1])?;
            Some(Frame::new(file, found[2].parse().ok().filter(|line| *line > 0)?).anchored(self.root))
        };
        let mut frames: Vec<Frame> = PLACE.captures_iter(trace).take(MAX_FRAMES).filter_map(frame).collect();
        frames.reverse();
        frames
    }
}

fn letters(text: &str) -> String {
    text.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
