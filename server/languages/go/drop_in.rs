//! `tctx go-test`.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use regex::Regex;

use super::names;
use super::test::top_level;
use super::toolchain::Toolchain;
use super::unit::GoUnit;
use crate::graph::Files;
use crate::languages::drop_in::Role::{Behaviour, Display, Steering};
use crate::languages::drop_in::Takes::{Nothing, Number, OneOf, Text};
use crate::languages::drop_in::{Call, DropIn, Ended, FileFilter, Meaning, Reading, Table, Variant, portable_regex};
use crate::languages::{Narrowing, Unit};
use crate::model::{FilePath, Result, Root};
use crate::syntax::Role;

const FLAGS: Table = Table {
    has_clusters: false,
    rows: &[
        (Display, Nothing, "-v|--v|-test.v|-v=true -v=false -fullpath -modcacherw"),
        (Steering, Nothing, "-failfast|--failfast|-failfast=true"),
        (Steering, OneOf("1"), "-count|--count"),
        (Steering, Text, "-run|--run|-test.run -skip|--skip|-test.skip"),
        (Behaviour, Nothing, "-short|--short|-test.short|-short=true -race|--race|-race=true -msan -asan -trimpath"),
        (Behaviour, Nothing, "-short=false -race=false -buildvcs -buildvcs=false -buildvcs=true -buildvcs=auto"),
        (Behaviour, Text, "-tags|--tags -timeout|--timeout -vet -ldflags -gcflags -shuffle|--shuffle"),
        (Behaviour, OneOf("readonly vendor mod"), "-mod"),
        (Behaviour, Number, "-p -parallel|--parallel"),
    ],
};

const FAILED: u8 = 1;

pub struct GoDropIn;

#[async_trait]
impl DropIn for GoDropIn {
    fn runner(&self) -> &'static str {
        "go test"
    }

    fn words(&self) -> &'static [&'static str] {
        &["go", "test"]
    }

    fn knows(&self, arguments: &[String]) -> bool {
        read(arguments).is_some()
    }

    async fn programs(&self, _root: Option<&Root>, call: &Call) -> Result<Vec<PathBuf>> {
        Ok(call.on_path("go"))
    }
}

/// A second list of operands is for the test program.
fn read(arguments: &[String]) -> Option<Reading> {
    FLAGS.read(arguments).filter(|reading| !reading.is_interleaved)
}

/// A package, or with `is_tree` all that `FOLDER/...` takes.
struct Packages {
    folder: FilePath,
    is_tree: bool,
}

impl Packages {
    fn hold(&self, file: &FilePath) -> bool {
        if self.is_tree { file.is_within(&self.folder) } else { file.parent().as_ref() == Some(&self.folder) }
    }
}

/// The value of `-run` or `-skip`. For each alternative: its first part, and whether more follow for subtests.
struct NameFilter(Vec<(Regex, bool)>);

impl NameFilter {
    /// Go splits it at each `|` and then at each `/` outside brackets, and rewrites white space.
    fn parse(text: &str) -> Option<NameFilter> {
        let mut alternatives = vec![vec![String::new()]];
        let (mut depth, mut in_class, mut is_escaped) = (0, false, false);
        for character in text.chars() {
            match character {
                _ if character.is_control() => return None,
                _ if is_escaped => {}
                '[' | ']' => in_class = character == '[',
                '(' | ')' if !in_class => depth += if character == '(' { 1 } else { -1 },
                '|' | '/' if !in_class && depth == 0 => {
                    alternatives.extend((character == '|').then(Vec::new));
                    alternatives.last_mut()?.push(String::new());
                    continue;
                }
                _ => {}
            }
            is_escaped = character == '\\' && !is_escaped;
            alternatives.last_mut()?.last_mut()?.push(if character.is_whitespace() { '_' } else { character });
        }
        let alternative = |parts: &Vec<String>| {
            let parts: Vec<Regex> = parts.iter().map(|part| portable_regex(part, false)).collect::<Option<_>>()?;
            Some((parts.first()?.clone(), parts.len() > 1))
        };
        alternatives.iter().map(alternative).collect::<Option<_>>().map(NameFilter)
    }

    fn names_subtests(&self) -> bool {
        self.0.iter().any(|(_, goes_on)| *goes_on)
    }

    fn starts(&self, test: &str) -> bool {
        self.0.iter().any(|(first, _)| first.is_match(test))
    }

    /// The first alternative that matches decides.
    fn skips(&self, test: &str) -> bool {
        self.0.iter().find(|(first, _)| first.is_match(test)).is_some_and(|(_, goes_on)| !goes_on)
    }
}

impl GoUnit {
    pub(super) async fn meaning(&self, call: &Call, files: &(dyn Files + Sync)) -> Option<Meaning> {
        let own = read(&call.arguments)?;
        let (root, context) = (&self.shared.host.root, &call.context);
        let toolchain = self.shared.toolchains.get(root, &self.id().folder, &own.behaviour(), context).await.ok()?;
        let standing = shlex::split(toolchain.setting("GOFLAGS"))?;
        let reading = read(&[&standing[..], &call.arguments].concat()).filter(|it| it.operands == own.operands)?;
        let is_shuffled = match reading.last("-shuffle") {
            None | Some("off") => false,
            Some(seed) => seed.parse::<i64>().map(|_| true).ok()?,
        };
        let filter = |flag| match reading.last(flag).filter(|text| !text.is_empty()) {
            Some(text) => NameFilter::parse(text).map(Some),
            None => Some(None),
        };
        let (run, skip) = (filter("-run")?, filter("-skip")?);
        // A test that runs only some of its subtests has another verdict, and these flags override tctx's own choice.
        let by_runner = is_shuffled
            || run.iter().chain(&skip).any(NameFilter::names_subtests)
            || !read(&standing)?.words("-run -skip").is_empty();

        let operands = if own.operands.is_empty() { vec![".".into()] } else { own.operands.clone() };
        let packages = operands.iter().map(|text| self.packages(call, text, &toolchain, files));
        let packages: Vec<Packages> = packages.collect::<Option<_>>()?;
        let is_whole = packages.iter().any(|it| it.is_tree && it.folder == self.id().folder);
        let scope: Vec<String> =
            packages.iter().filter(|_| !is_whole).map(|it| format!("{} {}", it.folder, it.is_tree)).collect();
        let plain = self.clone();
        let takes: FileFilter = Arc::new(move |file| packages.iter().any(|it| it.hold(file)) && plain.owns(file));

        let arguments = [own.behaviour(), if by_runner { own.words("-run -skip") } else { Vec::new() }].concat();
        let is_plain = !by_runner && arguments == self.config.go.test_args;
        let keeps = move |name: &str| {
            let name = top_level(name);
            run.as_ref().is_none_or(|it| it.starts(name)) && !skip.as_ref().is_some_and(|it| it.skips(name))
        };
        let variant = Variant::new((!is_plain).then_some(&arguments), takes, Narrowing::by_name(keeps));
        let variant = variant.building(&scope).indivisible(by_runner, self, files);
        let has_values = arguments.iter().any(|word| word.starts_with("-timeout") || word.starts_with("-vet"));
        let is_hooked =
            |file: &FilePath| files.facts(file).is_some_and(|it| it.scopes.iter().any(|it| it.role == Role::Hook));
        let mut tests = files.below(&self.id().folder).into_iter().filter(|file| names::is_test(file));
        let has_main =
            !reading.words("-run -skip").is_empty() && tests.any(|file| is_hooked(&file) && (variant.takes)(&file));
        let exit_code = move |ended: &Ended| match () {
            // The go command ends with 2 if it refuses a flag's value.
            () if ended.is_broken && has_values => None,
            () if ended.has_failed() => Some(FAILED),
            // `TestMain` runs even so.
            () if has_main && !ended.has_tests => None,
            () => Some(0),
        };
        Some(Meaning {
            unit: Arc::new(self.given(arguments, variant)),
            targets: Vec::new(),
            fail_fast: reading.has("-failfast"),
            no_cache: reading.has("-count"),
            exit_code: Box::new(exit_code),
        })
    }

    /// Nothing unless they are all in this module, and there is at least one.
    fn packages(&self, call: &Call, text: &str, toolchain: &Toolchain, files: &dyn Files) -> Option<Packages> {
        let (module, home) = (&toolchain.module, &self.id().folder);
        let (path, is_tree) = text.strip_suffix("/...").map_or((text, false), |path| (path, true));
        let folder = if matches!(path.split('/').next(), Some("." | "..")) {
            call.locate(&self.shared.host.root, path)?
        } else {
            let name = module.manifest.first("module")?;
            let rest = FilePath::from(path).below(&name.into())?.to_owned();
            // A pattern of import paths also takes the modules whose paths it covers.
            let covers_others = module.required.keys().any(|other| other.starts_with(path));
            home.follow(&rest).filter(|it| it.below(home) == Some(&rest) && !covers_others)?
        };
        let packages = Packages { folder, is_tree };
        let is_taken = |file: &FilePath| {
            names::is_go(file)
                && packages.hold(file)
                && self.owns(file)
                && module.is_in_pattern(file)
                && files.facts(file).is_some_and(|facts| toolchain.platform.takes(file.name(), &facts))
        };
        let mut others = module.workspace.iter().skip(1);
        let spans_modules = is_tree && others.any(|other| other.folder.is_within(&packages.folder));
        let is_own = module.is_in_workspace != Some(false) && !spans_modules && packages.folder.is_within(home);
        (is_own && files.below(&packages.folder).iter().any(is_taken)).then_some(packages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_is_split_as_go_splits_it() {
        let filter = NameFilter::parse(r"^TestA$/one|B(x/y|z)|[/|]C|D\/").unwrap();
        assert_eq!(filter.0.iter().map(|(_, goes_on)| *goes_on).collect::<Vec<_>>(), [true, false, false, false]);
        assert!(filter.starts("TestA") && !filter.skips("TestA"));
        assert!(filter.starts("TestBz") && filter.skips("TestBz") && !filter.starts("TestAB"));
        assert!(NameFilter::parse("TestA/(").is_none());
    }
}
