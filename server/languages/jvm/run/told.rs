//! What a build tool said in one call, in the same terms for each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Log, Round, walk};
use crate::languages::jvm::layout::{Place, is_code};
use crate::languages::report::Case;
use crate::languages::traces::Trace;

#[derive(Default)]
pub struct Told {
    /// By set of tests.
    pub ran: BTreeMap<usize, Ran>,
    /// The sets that could not be built or tested, with why. Without a set, nothing was.
    pub broken: Vec<(Option<usize>, String)>,
    pub log: Log,
}

#[derive(Default)]
pub struct Ran {
    /// Each with the top-level class that the runner was running.
    pub cases: Vec<(String, Case)>,
    /// The classes with a result that may be that of another.
    pub doubtful: BTreeSet<String>,
    /// The classes that began and did not end.
    pub unfinished: BTreeSet<String>,
    pub has_crashed: bool,
    /// The build's settings turn its tests off.
    pub is_skipped: bool,
    /// Files that the tool says the tests rest on, beside the build's own.
    pub inputs: BTreeSet<PathBuf>,
    /// The tool took in code which tctx did not expect on this class path.
    pub is_misread: bool,
    /// The folders of the JDK and of the downloaded libraries.
    pub homes: Vec<PathBuf>,
    pub traces: Vec<Trace>,
}

impl Ran {
    pub fn add_jdk(&mut self, home: &Path) {
        self.homes.push(home.into());
        self.inputs.insert(home.join("release"));
    }

    /// Takes in a file or folder that the set's tests were built from or run with.
    pub fn add_entry(&mut self, round: &Round, set: usize, path: &Path) {
        let (key, sees) = (round.runner.host.root.key(path), &round.layout.sees[set]);
        match round.layout.place(&key) {
            Place::Output => self.is_misread |= !sees.iter().any(|&it| key.is_within(&round.project(it).output)),
            Place::Sources(other) | Place::Resources(other) => self.is_misread |= !sees.contains(&other),
            // A release never changes. A repository keeps it in a folder that is named after its version.
            _ if key.is_outside() && !key.contains("SNAPSHOT") && (is_released(path) || key.contains("/caches/")) => {}
            _ => {
                let inner = walk(path, &|_, _| true).into_iter().filter(|(_, is_folder)| !is_folder).map(|it| it.0);
                self.inputs.extend(inner.chain([path.to_owned()]));
                self.is_misread |= is_code(&key);
            }
        }
    }
}

fn is_released(path: &Path) -> bool {
    let names: Vec<_> = path.iter().rev().take(3).map(|it| it.to_string_lossy()).collect();
    matches!(&names[..], [file, version, artifact] if file.starts_with(&format!("{artifact}-{version}")))
}
