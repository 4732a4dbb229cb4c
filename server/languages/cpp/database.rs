//! The include paths of a `compile_commands.json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::model::{FilePath, Root, read_file};

pub const DATABASE: &str = "compile_commands.json";

/// Only folders within the root, in the order of the search.
#[derive(Debug, Default, PartialEq)]
pub struct Database {
    pub searches: BTreeMap<FilePath, Arc<Search>>,
    /// Those of any source. A header may be read with any of them.
    pub all: Vec<FilePath>,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Search {
    /// More than one list, if the source is compiled more than once.
    pub lists: Vec<Vec<FilePath>>,
    /// The headers that `-include` puts before the source.
    pub forced: Vec<FilePath>,
}

#[derive(Deserialize)]
struct Command {
    directory: String,
    file: String,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Database {
    /// One that cannot be read counts as none.
    pub fn read(root: &Root, path: &Path) -> Option<Database> {
        let bytes = read_file(path)?;
        let commands: Vec<Command> =
            serde_json::from_str(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')).ok()?;
        let mut searches: BTreeMap<FilePath, Search> = BTreeMap::new();
        for Command { directory, file, arguments, command } in commands {
            let key = |name: &str| {
                Some(root.key(path.with_file_name("").join(&directory).join(name))).filter(|it| !it.is_outside())
            };
            let Some(file) = key(&file) else { continue };
            let words = arguments.or_else(|| shlex::split(&command?)).unwrap_or_default();
            let values = |flag: &str| {
                let value = |(at, word): (usize, &String)| match word.strip_prefix(flag)? {
                    "" => key(words.get(at + 1)?),
                    joined => key(joined),
                };
                words.iter().enumerate().filter_map(value).collect::<Vec<_>>()
            };
            let search = searches.entry(file).or_default();
            search.lists.push(["-iquote", "-I", "-isystem", "-idirafter"].map(values).concat());
            search.forced.extend(values("-include"));
        }
        let mut shared: FxHashSet<Arc<Search>> = FxHashSet::default();
        let mut share = |search| {
            let search = shared.get(&search).cloned().unwrap_or_else(|| Arc::new(search));
            shared.insert(search.clone());
            search
        };
        let searches: BTreeMap<_, _> = searches.into_iter().map(|(file, search)| (file, share(search))).collect();
        let mut all: Vec<FilePath> = shared.iter().flat_map(|search| search.lists.concat()).collect();
        all.sort();
        all.dedup();
        (!searches.is_empty()).then_some(Database { searches, all })
    }
}
