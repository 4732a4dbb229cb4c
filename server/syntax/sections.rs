//! The parts of a file that a test can depend on one by one, and the names that each mentions.

use std::hash::Hasher;
use std::sync::Arc;

use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};

use super::{Node, Span};

/// The hash of a name. Two names that share one can only make a footprint wider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Word(u32);

impl Word {
    /// The code can get at anything in its own file without naming it.
    pub const OWN_FILE: Word = Word(0);
    /// The same for any file that is loaded.
    pub const ANY_FILE: Word = Word(1);
    /// The code looks at line numbers. If a file that does so has no section with this, all of it is taken to.
    pub const POSITIONS: Word = Word(3);
    /// It may also look at the lines of the code in a function that never runs.
    pub const LINE_TABLES: Word = Word(4);
    /// The code can touch state that outlasts a test.
    pub const SHARED: Word = Word(2);

    pub fn of(name: &str) -> Word {
        Word::hash(0, name)
    }

    /// The same for the modules and packages of this name.
    pub fn module(stem: &str) -> Word {
        Word::hash(1, stem)
    }

    fn hash(kind: usize, name: &str) -> Word {
        let mut hasher = FxHasher::with_seed(kind);
        hasher.write(name.as_bytes());
        Word((hasher.finish() as u32).max(5))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SectionKind {
    /// All that is in no other section.
    #[default]
    File,
    /// Has no text. Its words are what the file has taken from others, and so offers to code that explores it.
    Imports,
    /// The body of a function, without those of the functions in it that are sections too.
    Body,
    /// A constant's value that is made of literals, so that loading it can do nothing.
    Value,
    /// The same for a default argument, under the name of its function's body. It is hashed, but kept as no section.
    Default,
    /// A test, a group of tests or another definition that does nothing to its neighbours.
    Test,
    /// Has no text. Whoever mentions its name mentions its words too.
    Alias,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    pub kind: SectionKind,
    /// Sections of one kind and name share a hash.
    pub name: String,
    /// The index of the section around it.
    pub parent: u32,
    /// The whole definition that it is part of.
    pub definition: Span,
    /// Its own text, by line and column as in a `Span`.
    pub start: (u32, u32),
    pub end: (u32, u32),
    /// Sorted, and without those of the sections inside it.
    pub words: Box<[Word]>,
}

impl Section {
    pub const FILE: usize = 0;
    pub const IMPORTS: usize = 1;

    pub fn mentions(&self, word: Word) -> bool {
        self.words.binary_search(&word).is_ok()
    }
}

/// How a grammar divides a file.
#[derive(Default)]
pub struct Cuts<'a> {
    /// In any order.
    pub cuts: Vec<Cut<'a>>,
    /// Each with its offset.
    pub words: Vec<(usize, Word)>,
    pub imported: Vec<Word>,
    pub aliases: Vec<(String, Vec<Word>)>,
    /// What the file's bodies and tests decide together without being called, which stays in its outline.
    pub residue: Vec<u8>,
}

pub struct Cut<'a> {
    pub kind: SectionKind,
    pub name: String,
    pub node: Node<'a>,
    pub definition: Span,
    /// What a body does or shows without being called, which stays in the outline.
    pub residue: Vec<u8>,
}

impl Cuts<'_> {
    /// Puts them in source order, an outer cut before those inside it.
    pub(super) fn sort(&mut self) {
        self.cuts.sort_by_key(|cut| (cut.node.start_byte(), std::cmp::Reverse(cut.node.end_byte())));
        self.words.sort_unstable();
    }

    pub(super) fn into_sections(self) -> Arc<[Section]> {
        if self.cuts.is_empty() && self.words.is_empty() && self.imported.is_empty() && self.aliases.is_empty() {
            return Arc::default();
        }
        let mut sections = vec![Section::default(), Section { kind: SectionKind::Imports, ..Section::default() }];
        let mut words = vec![Vec::new(), self.imported];
        // The sections that have begun, each with its end.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let around = |open: &mut Vec<(usize, usize)>, at: usize| {
            while open.pop_if(|(_, end)| *end <= at).is_some() {}
            open.last().map_or(Section::FILE, |(index, _)| *index)
        };
        let mut pending = self.words.into_iter().peekable();
        for Cut { kind, name, node, definition, .. } in self.cuts {
            while let Some((at, word)) = pending.next_if(|(at, _)| *at < node.start_byte()) {
                words[around(&mut open, at)].push(word);
            }
            if kind != SectionKind::Default {
                let parent = around(&mut open, node.start_byte()) as u32;
                let [start, end] =
                    [node.start_position(), node.end_position()].map(|it| (it.row as u32, it.column as u32));
                open.push((sections.len(), node.end_byte()));
                sections.push(Section { kind, name, parent, definition, start, end, words: Box::default() });
                words.push(Vec::new());
            }
        }
        pending.for_each(|(at, word)| words[around(&mut open, at)].push(word));
        for (name, meanings) in self.aliases {
            sections.push(Section { kind: SectionKind::Alias, name, ..Section::default() });
            words.push(meanings);
        }
        for (section, mut words) in sections.iter_mut().zip(words) {
            words.sort_unstable();
            words.dedup();
            section.words = words.into();
        }
        sections.into()
    }
}
