//! The ways in which code in one language reaches code in another.

mod builds;
mod documents;
mod generated;
pub mod routes;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use self::builds::{Builds, Kind as ProductKind, Loader, Product, guarded, rust_ports};
pub use self::generated::origin;

use self::documents::Documents;
use self::generated::Generated;
use self::routes::Routes;
use crate::graph::{Bridge, Files, Link, Via};
use crate::model::{Aspect, Config, FilePath, InputKey, Observation, Root};
use crate::syntax::{Facts, Reference};

#[derive(Debug)]
pub struct Bridges {
    pub builds: Builds,
    /// Those that no manifest or setting bears on.
    fixed: [Arc<dyn Bridge>; 3],
}

impl Default for Bridges {
    fn default() -> Bridges {
        Bridges { builds: Builds::default(), fixed: [Arc::new(Routes), Arc::new(Generated), Arc::new(Documents)] }
    }
}

impl Bridges {
    /// Each is the same allocation for as long as it would give the same crossings.
    pub fn survey(&self, root: &Root, files: &BTreeSet<FilePath>, config: &Config) -> Vec<Arc<dyn Bridge>> {
        self.fixed.iter().cloned().chain([self.builds.survey(root, files, config)]).collect()
    }
}

/// For `Runner::surroundings`. No probe follows a test over a bridge, so all that is on the far side counts whole.
pub fn beyond(test_file: &FilePath, files: &dyn Files) -> impl Iterator<Item = Observation> + use<> {
    let beyond = files.beyond(test_file);
    let sources = beyond.sources.into_iter().map(|path| InputKey::Source(path, Aspect::Whole));
    sources.chain(beyond.data.into_iter().map(InputKey::Bytes)).map(Observation::Input)
}

/// The languages between which there is a bridge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    Python,
    Script,
    Rust,
    Go,
    Jvm,
    CSharp,
    Other,
}

impl Side {
    fn of(path: &str) -> Side {
        match path.rsplit_once('.').map_or("", |(_, ending)| ending) {
            "py" => Side::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" => Side::Script,
            "rs" => Side::Rust,
            "go" => Side::Go,
            "java" | "kt" => Side::Jvm,
            "cs" => Side::CSharp,
            _ => Side::Other,
        }
    }
}

/// Each with the scope that a crossing for it starts in. Only Python's links tell the imports of its scopes apart.
fn references<'a>(path: &FilePath, facts: &'a Facts) -> impl Iterator<Item = (u32, &'a Reference)> + use<'a> {
    let is_scoped = Side::of(path) == Side::Python;
    let scopes = (0..).zip(&facts.scopes);
    scopes.flat_map(move |(index, it)| it.references.iter().map(move |it| (if is_scoped { index } else { 0 }, it)))
}

/// A name that Python takes from a module.
fn qualified(module: &str, name: &str) -> String {
    format!("{module}{}{name}", if module.ends_with('.') { "" } else { "." })
}

fn crossing(from: u32, to: &FilePath, via: Via) -> Link {
    Link { from, to: to.clone(), to_scope: 0, via }
}

fn holds(source: &[u8], text: &str) -> bool {
    memchr::memmem::find(source, text.as_bytes()).is_some()
}
