//! `tctx cargo-test`.

mod apart;
mod features;
mod scope;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use self::scope::Scope;
use super::cargo::{Arguments, TOOLCHAIN_FILES, View, find_cargo};
use super::unit::RustUnit;
use crate::graph::Files;
use crate::languages::drop_in::Role::{Behaviour, Display, Steering};
use crate::languages::drop_in::Takes::{Nothing, Number, OneOf, Text};
use crate::languages::drop_in::{Call, DropIn, Ended, Meaning, Reading, Table, Variant, between};
use crate::languages::{Narrowing, Unit};
use crate::model::{Result, Root, name_from_text};

const CARGO_FLAGS: Table = Table {
    has_clusters: true,
    rows: &[
        (Display, Nothing, "--quiet|-q --verbose|-v --no-fail-fast"),
        (Display, OneOf("auto always never"), "--color"),
        (Display, Number, "--jobs|-j"),
        (Steering, Nothing, "--workspace|--all --lib --bins --tests --examples --benches --all-targets --doc"),
        (Steering, Text, "--package|-p --exclude --bin --test --example --bench --manifest-path"),
        (Behaviour, Nothing, "--all-features --no-default-features --release|-r --locked --offline --frozen"),
        (Behaviour, Text, "--features|-F --profile --target"),
    ],
};

/// Those after `--`.
const HARNESS_FLAGS: Table = Table {
    has_clusters: true,
    rows: &[
        (Display, Nothing, "--quiet|-q"),
        (Display, OneOf("auto always never"), "--color"),
        (Display, OneOf("pretty terse"), "--format"),
        (Steering, Nothing, "--exact"),
        (Steering, Text, "--skip"),
        (Behaviour, Nothing, "--ignored --include-ignored"),
        (Behaviour, Number, "--test-threads --shuffle-seed"),
        (Behaviour, OneOf("unstable-options"), "-Z"),
    ],
};

/// libtest reads these for flags.
const NEEDS_REAL_RUN: [&str; 3] = ["RUST_TEST_NOCAPTURE", "RUST_TEST_SHUFFLE", "RUST_TEST_SHUFFLE_SEED"];
const FAILED: u8 = 101;

pub struct CargoDropIn;

/// What a call makes different in a unit, beside its `cargo-args`.
pub struct Given {
    pub variant: Variant,
    /// In place of `--workspace`. Empty where the whole workspace is built.
    pub packages: Vec<String>,
    pub targets: Vec<String>,
}

#[async_trait]
impl DropIn for CargoDropIn {
    fn runner(&self) -> &'static str {
        "cargo"
    }

    fn words(&self) -> &'static [&'static str] {
        &["cargo", "test"]
    }

    fn knows(&self, arguments: &[String]) -> bool {
        read(arguments).is_some()
    }

    async fn programs(&self, _root: Option<&Root>, call: &Call) -> Result<Vec<PathBuf>> {
        Ok(call.on_path("cargo").into_iter().chain([find_cargo(&call.context)?]).collect())
    }

    async fn real_variable(&self, root: Option<&Root>, call: &Call) -> Option<(&'static str, PathBuf)> {
        apart::own_build_folder(root?, &self.place(call), call).await
    }

    /// rustup wants its toolchain before the command.
    fn real_arguments(&self, arguments: &[String]) -> Vec<String> {
        let (toolchain, rest) = arguments.split_at(arguments.iter().take(1).filter(|it| it.starts_with('+')).count());
        [toolchain, &["test".into()], rest].concat()
    }

    fn place(&self, call: &Call) -> PathBuf {
        let named = |(cargo, _): (Reading, _)| {
            Some(
                call.folder()
                    .join(name_from_text(cargo.last("--manifest-path")?))
                    .canonicalize()
                    .ok()?
                    .parent()?
                    .into(),
            )
        };
        read(&call.arguments).and_then(named).unwrap_or_else(|| call.folder())
    }
}

/// Cargo's arguments, and those of the test binaries.
fn read(arguments: &[String]) -> Option<(Reading, Reading)> {
    let mut parts = arguments.splitn(2, |word| word == "--");
    let (cargo, harness) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    // Both refuse most flags the second time.
    let is_repeatable = |word: &str| {
        let name = word.split('=').next().unwrap_or(word);
        !word.starts_with('-') || "-v --verbose -p --package -F --features --skip".split(' ').any(|it| it == name)
    };
    let repeats =
        |words: &[String]| (0..words.len()).any(|at| words[..at].contains(&words[at]) && !is_repeatable(&words[at]));
    let names_targets = |word: &&String| ["--bin", "--test", "--exclude"].contains(&word.as_str());
    let own: Vec<String> = cargo.iter().filter(|word| !names_targets(word)).cloned().collect();
    let is_repeated = repeats(&own) || repeats(harness);
    let (cargo, harness) = (CARGO_FLAGS.read(cargo)?, HARNESS_FLAGS.read(harness)?);
    let is_refused = is_repeated
        || cargo.operands.len() > 1
        || cargo.operands.iter().any(|name| name.starts_with('+'))
        || (cargo.has("--quiet") && cargo.has("--verbose"))
        || cargo.last("--jobs") == Some("0")
        || harness.last("--test-threads") == Some("0")
        || (harness.has("--ignored") && harness.has("--include-ignored"));
    (!is_refused).then_some((cargo, harness))
}

impl RustUnit {
    pub(super) fn meaning(&self, call: &Call, view: &View, files: &dyn Files) -> Option<Meaning> {
        let (cargo, harness) = read(&call.arguments)?;
        let (root, folder) = (&self.shared.host.root, call.folder());
        // Cargo and rustup look for their settings from the current folder, and tctx starts them in the workspace's.
        let home = root.absolute(&self.id().folder);
        let has_settings =
            |above: &std::path::Path| TOOLCHAIN_FILES.iter().chain(&[".cargo"]).any(|name| above.join(name).exists());
        let is_nightly =
            view.toolchain.rustc_version.contains("-nightly") || call.context.get("RUSTC_BOOTSTRAP").is_some();
        let is_shuffled = harness.has("--shuffle-seed");
        if between(&folder, &home).any(has_settings)
            || NEEDS_REAL_RUN.iter().any(|name| call.context.get(name).is_some_and(|value| value != "0"))
            || harness.has("-Z") != is_shuffled
            || (is_shuffled && !is_nightly)
        {
            return None;
        }

        let scope = Scope::of(&cargo, &CargoDropIn.place(call), &view.resolved.as_ref().ok()?.metadata)?;
        let filter = NameFilter {
            wanted: [&cargo.operands[..], &harness.operands].concat(),
            skipped: harness.values("--skip").into_iter().map(String::from).collect(),
            is_exact: harness.has("--exact"),
        };
        let only_doctests = cargo.has("--doc");
        let has_doctests = only_doctests || scope.targets.is_empty();
        // A program without libtest reads its arguments as it likes.
        let own_harnesses = scope.own_harnesses();
        let has_harness_words = !cargo.operands.is_empty() || call.arguments.iter().rev().skip(1).any(|it| it == "--");
        if (has_doctests && filter.may_match_a_place()) || (has_harness_words && !own_harnesses.is_empty()) {
            return None;
        }

        let (mut for_cargo, mut for_harness) = (cargo.behaviour(), harness.behaviour());
        // The order rests on the set of tests.
        if is_shuffled {
            for_harness.extend([harness.words("--exact --skip"), filter.wanted.clone()].concat());
        }
        let configured = Arguments::new(&self.config.rust.cargo_args);
        let is_alike = !is_shuffled && for_cargo == configured.cargo && for_harness == configured.harness;
        let shared = is_alike.then(|| scope.files_in_plain_unit(root, files)).flatten();
        let (arguments, variant, packages, targets);
        let keeps = move |name: &str| {
            let is_doctest = name.contains(' ');
            (if is_doctest { has_doctests } else { !only_doctests }) && filter.keeps(name)
        };
        if let Some(takes) = shared {
            (packages, targets) = (scope.packages.clone(), scope.targets.clone());
            arguments = self.config.rust.cargo_args.clone();
            variant =
                Variant::new(None, takes, Narrowing::by_name(keeps)).building(&[&packages[..], &targets].concat());
        } else {
            (packages, targets) = Default::default();
            for_cargo.extend([&scope.packages[..], &scope.targets].concat());
            arguments = [for_cargo, vec!["--".into()], for_harness].concat();
            variant = Variant::new(Some(&arguments), Arc::new(|_| true), Narrowing::by_name(keeps));
        }
        let variant = variant.indivisible(is_shuffled, self, files);
        let exit_code = move |ended: &Ended| match () {
            // For doctests, tctx builds the other tests too.
            () if ended.is_broken && only_doctests => None,
            // Cargo ends with that program's own code.
            () if ended.failed_tests.iter().any(|name| own_harnesses.contains(name)) => None,
            () => Some(if ended.has_failed() { FAILED } else { 0 }),
        };
        Some(Meaning {
            unit: Arc::new(self.given(arguments, Given { variant, packages, targets })),
            targets: Vec::new(),
            fail_fast: false,
            no_cache: false,
            exit_code: Box::new(exit_code),
        })
    }
}

/// libtest's.
struct NameFilter {
    wanted: Vec<String>,
    skipped: Vec<String>,
    is_exact: bool,
}

impl NameFilter {
    fn keeps(&self, name: &str) -> bool {
        // tctx numbers the repeats of a name.
        let name = name.rsplit_once('#').filter(|(_, it)| it.parse::<u32>().is_ok()).map_or(name, |(name, _)| name);
        let matches = |text: &String| if self.is_exact { name == text } else { name.contains(text) };
        (self.wanted.is_empty() || self.wanted.iter().any(matches)) && !self.skipped.iter().any(matches)
    }

    /// rustdoc ends a doctest's name with `(line 3)`, which tctx leaves out, and splits a filter at white space.
    fn may_match_a_place(&self) -> bool {
        let is_doubtful = |text: &String| {
            "(line".contains(text.as_str())
                || text.chars().all(|it| it.is_ascii_digit() || it == ')')
                || text.contains(char::is_whitespace)
        };
        self.wanted.iter().chain(&self.skipped).any(is_doubtful)
    }
}
