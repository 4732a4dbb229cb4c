//! Commands that stand in for a runner: they take its arguments and give its exit codes.
//!
//! Throughout, `None` means that tctx is not sure of something, and that the real runner must answer.

mod flags;
mod pattern;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

pub(super) use self::flags::{Reading, Role, Table, Takes};
pub(super) use self::pattern::portable_regex;
use super::{Narrowing, Unit, go, js, python, rust};
use crate::graph::Files;
use crate::model::{Context, Digest, FilePath, ListedTest, Result, Root, name_from_text};

pub const DROP_INS: &[&dyn DropIn] =
    &[&python::PytestDropIn, &rust::CargoDropIn, &js::VITEST_DROP_IN, &js::JEST_DROP_IN, &go::GoDropIn];

/// What can be said of a runner's command without a workspace. `Unit::interpret` says the rest.
#[async_trait]
pub trait DropIn: Sync {
    /// As in a `UnitId`.
    fn runner(&self) -> &'static str;
    /// The runner's own command, such as `cargo test`.
    fn words(&self) -> &'static [&'static str];
    /// Whether every argument is in its table.
    fn knows(&self, arguments: &[String]) -> bool;
    /// Where the real runner may be, the likeliest first.
    async fn programs(&self, root: Option<&Root>, call: &Call) -> Result<Vec<PathBuf>>;

    fn name(&self) -> String {
        self.words().join("-")
    }

    /// What follows one of `programs`.
    fn real_arguments(&self, arguments: &[String]) -> Vec<String> {
        self.words()[1..].iter().map(|&word| word.into()).chain(arguments.iter().cloned()).collect()
    }

    /// One that the real runner needs, beside the caller's.
    async fn real_variable(&self, _root: Option<&Root>, _call: &Call) -> Option<(&'static str, PathBuf)> {
        None
    }

    /// The nearest unit at or above this path is the one that is meant.
    fn place(&self, call: &Call) -> PathBuf {
        call.folder()
    }

    /// The exit code after Ctrl-C, where the runner does not die of the signal.
    fn code_when_interrupted(&self) -> Option<u8> {
        None
    }
}

pub struct Call {
    pub arguments: Vec<String>,
    pub context: Arc<Context>,
    /// Standard input is a terminal.
    pub is_interactive: bool,
}

impl Call {
    pub fn folder(&self) -> PathBuf {
        name_from_text(&self.context.folder).into()
    }

    /// What an argument names, if that is within the root and is reached through no link.
    pub(super) fn locate(&self, root: &Root, text: &str) -> Option<FilePath> {
        let path = self.folder().join(name_from_text(text));
        let key = root.key(&path);
        (!key.is_outside() && path.canonicalize().ok()? == root.absolute(&key)).then_some(key)
    }

    /// Every program of this name on `PATH`.
    pub(super) fn on_path(&self, name: &str) -> Vec<PathBuf> {
        which::which_in_all(name, self.context.path("PATH"), self.folder()).into_iter().flatten().collect()
    }
}

/// What a call asks of a unit.
pub struct Meaning {
    /// The unit as the arguments make it, which has a `Variant`.
    pub unit: Arc<dyn Unit>,
    /// Files, each with the name of a test that it must hold. Without any, the runner finds the files.
    pub targets: Vec<(FilePath, Option<String>)>,
    pub fail_fast: bool,
    pub no_cache: bool,
    pub exit_code: Box<ExitCode>,
}

pub type ExitCode = dyn Fn(&Ended) -> Option<u8> + Send + Sync;

/// How a run has ended, in the terms that runners choose their exit codes by.
pub struct Ended {
    /// By name.
    pub failed_tests: Vec<String>,
    /// The tests of some file could not be listed.
    pub has_failed_file: bool,
    /// A build failed, or the runner did as a whole.
    pub is_broken: bool,
    /// The filters have left a test. A file that was skipped whole has none.
    pub has_tests: bool,
    /// The files hold a test, whatever the filters have left.
    pub has_test_files: bool,
    pub warnings: Vec<String>,
}

impl Ended {
    pub(super) fn has_failed(&self) -> bool {
        !self.failed_tests.is_empty() || self.has_failed_file || self.is_broken
    }
}

pub type FileFilter = Arc<dyn Fn(&FilePath) -> bool + Send + Sync>;

/// How a unit that a call has made differs from the plain one.
pub struct Variant {
    /// Goes into the invocation of its records. Empty if they are those of the plain unit.
    pub key: Vec<String>,
    /// The same for the record of its build.
    pub build_key: Vec<String>,
    pub takes: FileFilter,
    pub narrowing: Narrowing,
    /// Its tests run all together and in the runner's order, or not at all.
    pub is_indivisible: bool,
}

impl Variant {
    /// `behaviour` is all that makes it act otherwise than the plain unit.
    pub(super) fn new(behaviour: Option<&[String]>, takes: FileFilter, narrowing: Narrowing) -> Variant {
        let key = behaviour.map(key_of).unwrap_or_default();
        Variant { build_key: key.clone(), key, takes, narrowing, is_indivisible: false }
    }

    /// It builds only what these words name.
    pub(super) fn building(mut self, scope: &[String]) -> Variant {
        self.build_key.extend(if scope.is_empty() { Vec::new() } else { key_of(scope) });
        self
    }

    /// A file that goes away changes the order of the others, and no footprint of theirs.
    pub(super) fn indivisible(mut self, is_so: bool, unit: &dyn Unit, files: &dyn Files) -> Variant {
        if is_so {
            let mut taken = files.below(&unit.id().folder);
            taken.retain(|file| (unit.claims(file) || unit.is_named_like_tests(file)) && (self.takes)(file));
            self.key.push(Digest::of_value(&taken).short());
        }
        Variant { is_indivisible: is_so, ..self }
    }
}

/// A hash, since an argument may hold an absolute path or a secret.
fn key_of(words: &[String]) -> Vec<String> {
    vec!["(drop-in)".into(), Digest::of_value(words).short()]
}

impl Narrowing {
    pub(super) fn by_name(keeps: impl Fn(&str) -> bool + Send + Sync + 'static) -> Narrowing {
        Narrowing { keeps: Arc::new(move |test: &ListedTest| keeps(&test.name)), arguments: Vec::new() }
    }
}

/// The folders that are at or above one of these, and not at or above the other.
pub(super) fn between<'a>(one: &'a Path, other: &'a Path) -> impl Iterator<Item = &'a Path> {
    let own = |from: &'a Path, to: &'a Path| from.ancestors().take_while(move |above| !to.starts_with(above));
    own(one, other).chain(own(other, one))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice;

    #[test]
    fn no_arguments_upset_a_drop_in_and_the_real_runner_gets_them_all_in_order() {
        let samples =
            ["-xk a -m b tests/a.py::é --tb=short", "-p a --features b --lib c -- --exact --skip d", "run -t a|b"];
        let samples = [&samples[..], &["-run ^TestA$/b -count=1 -tags a ./...", "-t a.* --bail --seed=1 b"]].concat();
        assert!(DROP_INS.iter().all(|it| samples.iter().any(|text| it.knows(&words(text)))));
        dice::play(1000, |dice| {
            let sample = dice.pick(&samples);
            let arguments = words(&dice.mutate_text(sample));
            for drop_in in DROP_INS {
                let with_unknown = [&["--no-such-flag".into()], &arguments[..]].concat();
                assert!(!drop_in.knows(&arguments) || !drop_in.knows(&with_unknown));
                let mut real = drop_in.real_arguments(&arguments).into_iter();
                assert!(arguments.iter().all(|word| real.any(|it| it == *word)), "{arguments:?}");
            }
        });
    }

    fn words(text: &str) -> Vec<String> {
        text.split(' ').map(String::from).collect()
    }
}
