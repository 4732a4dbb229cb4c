//! Finds the texts that must not travel: those that hold a variable's value or say where something is on this machine.
//!
//! Only the client that ran a test knows the values that it saw. So such texts are noted when a record is made, and
//! looked for again, with the variables of that moment, when it is packed.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use crate::model::{Context, Digest, FilePath, FileSet, InputKey, Record, Slot, text_from_name};
use crate::store::Shelf;
use crate::workspace::state::State;

/// A shorter value, such as `1` or `C`, turns up in any text by chance.
const SHORTEST_VALUE: usize = 4;
/// A shorter one may also be a word that the project itself uses, such as `test` or `production`.
const SHORTEST_TOKEN: usize = 12;

/// The first two names of what could be an absolute path.
static PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[^\w.])(/[\w.@+-]+/[\w.@+-]+)").expect("a valid constant"));

pub struct Privacy<'a> {
    state: &'a State,
    /// The values of the variables that were read, and the folders of this client. Each with whether it is part of the
    /// name of a file in the repository, and so no secret.
    values: Vec<(String, OnceCell<bool>)>,
    noted: FxHashSet<Digest>,
}

impl<'a> Privacy<'a> {
    pub fn new<'k>(state: &'a State, context: &Context, inputs: impl Iterator<Item = &'k InputKey>) -> Privacy<'a> {
        let mut names: BTreeSet<&str> = ["HOME", "TMPDIR"].into();
        for key in inputs {
            match key {
                InputKey::Variable(name) => drop(names.insert(name)),
                InputKey::Environment => names.extend(context.variables.keys().map(String::as_str)),
                _ => {}
            }
        }
        let folders = [state.host.root.path(), state.host.home.path()].map(|it| text_from_name(it.as_os_str()));
        let values = names.into_iter().filter_map(|name| context.get(name)).map(str::to_owned).chain(folders);
        let values = values.filter(|value| value.len() >= SHORTEST_VALUE && !matches!(&**value, "true" | "false"));
        Privacy { state, values: values.map(|value| (value, OnceCell::new())).collect(), noted: FxHashSet::default() }
    }

    pub fn with_noted(self) -> Privacy<'a> {
        Privacy { noted: self.state.store.keys(Shelf::Private, usize::MAX).into_iter().collect(), ..self }
    }

    /// `source` gives the text of the test's file. A word that is written there gives nothing away.
    pub fn forbids(&self, text: &str, source: &dyn Fn() -> String) -> bool {
        let paths = text.contains('/').then(|| PATH.captures_iter(text)).into_iter().flatten();
        // A route such as `/api/users` looks the same, and begins with no folder.
        let is_path = |text: &str| {
            let path = Path::new(text);
            path.exists() || (path.parent().is_some_and(Path::exists) && !source().contains(text))
        };
        self.gives_away(text, |word| has_word(text, word) && !source().contains(word))
            || paths.filter_map(|found| found.get(1)).any(|path| is_path(path.as_str()))
    }

    /// A path outside the root is for `Marks` to hide.
    pub fn forbidden_in<'k>(&self, key: &'k InputKey) -> Option<&'k str> {
        let path = key.path().filter(|path| !path.is_outside());
        let own = match key {
            InputKey::Tool(_, text) | InputKey::Files(FileSet::Glob(text)) => Some(text),
            InputKey::Stem { stem, .. } | InputKey::Variants { stem, .. } => Some(stem),
            _ => None,
        };
        let mut texts = path.map(FilePath::as_str).into_iter().chain(own.map(String::as_str));
        texts.find(|text| self.gives_away(text, |_| false))
    }

    /// `has_short` decides for a value that may be an ordinary word.
    fn gives_away(&self, text: &str, has_short: impl Fn(&str) -> bool) -> bool {
        let is_there = |(value, is_public): &(String, OnceCell<bool>)| {
            (if value.len() >= SHORTEST_TOKEN { text.contains(value) } else { has_short(value) })
                && !is_public.get_or_init(|| self.state.disk.files().iter().any(|file| file.contains(value)))
        };
        (!self.noted.is_empty() && self.noted.contains(&Digest::of(text))) || self.values.iter().any(is_there)
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let is_apart = |neighbour: Option<char>| !neighbour.is_some_and(char::is_alphanumeric);
    text.contains(word)
        && text
            .match_indices(word)
            .any(|(at, _)| is_apart(text[..at].chars().next_back()) && is_apart(text[at + word.len()..].chars().next()))
}

/// What tests are told apart and selected by. A record cannot travel without these.
pub fn names_in<'a>(slot: &'a Slot, record: &'a Record) -> BTreeSet<&'a str> {
    let tests = record.entries.iter().map(|entry| &entry.test);
    let names = tests.flat_map(|test| test.keywords.iter().chain(&test.markers).chain([&test.name]));
    names.chain(slot.invocation.iter()).map(String::as_str).collect()
}

impl State {
    /// The hashes of the texts in new records and their inputs that `Privacy` forbids.
    pub fn private_texts<'a>(
        &self,
        context: &Context,
        records: impl Iterator<Item = (&'a Slot, &'a Record)>,
        inputs: impl Iterator<Item = &'a InputKey>,
    ) -> Vec<Digest> {
        let inputs: FxHashSet<&InputKey> = inputs.collect();
        let privacy = Privacy::new(self, context, inputs.iter().copied());
        let mut texts: Vec<&str> = inputs.into_iter().filter_map(|key| privacy.forbidden_in(key)).collect();
        for (slot, record) in records {
            let mut own = names_in(slot, record);
            for result in record.entries.iter().filter_map(|entry| entry.result.as_ref()) {
                own.extend(result.outcome.skip_reason.as_deref());
                own.extend(result.blind_spots.iter().map(|spot| spot.hint.as_str()));
            }
            let source = LazyLock::new(|| self.host.root.text(&slot.file));
            texts.extend(own.into_iter().filter(|text| privacy.forbids(text, &|| source.clone())));
        }
        texts.into_iter().map(Digest::of).collect()
    }
}
