//! `tctx.toml`. The comments on the settings are the text of `docs/reference/settings.md`.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Deserialize;

use super::globs::{Pattern, Patterns, glob};
use super::remote::{RemoteConfig, Span};
use super::{Digest, Error, ErrorCode, FilePath, Result};

pub const CONFIG_FILE: &str = "tctx.toml";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Config {
    /// Test files that tctx leaves alone.
    pub exclude: Patterns,
    /// Test files that run every time.
    pub volatile: Patterns,
    /// The addresses of services that keep nothing between runs, such as `localhost:5432`. `git` stands for the repository.
    pub disposable_services: Vec<String>,
    /// What some tests depend on, [where tctx cannot see](../validity.md#where-tctx-cannot-see).
    pub inputs: Vec<DeclaredInputs>,
    /// Tests that [always go with some paths](../guides/choosing.md).
    pub guard: Vec<Guard>,
    /// The limit for one test, in a requested run.
    pub timeout: Seconds<600>,
    /// How many processes one Python or JavaScript unit's test files are split over, or CTest runs at once. Without it, tctx splits nothing.
    pub workers: Option<NonZeroUsize>,
    /// [Background runs](../guides/background.md).
    pub background: BackgroundConfig,
    /// Test files of compiled languages whose system calls tctx must not [watch](../languages/tracing.md).
    pub untraced: Patterns,
    /// How to build a crate that [other languages load](../languages/bridges.md).
    pub build: Vec<BuildConfig>,
    /// [Any tool that writes a report](../languages/commands.md).
    #[serde(deserialize_with = "commands")]
    pub command: Vec<CommandConfig>,
    /// [Older results](../guides/sharing.md#age) are not served. Without it, there is no limit.
    pub(super) max_age: Option<Span>,
    /// A [cache that machines share](../guides/sharing.md#the-remote-cache).
    pub(super) remote: RemoteConfig,
    /// What every editor shows.
    pub editor: EditorConfig,
    /// [Python](../languages/python.md).
    pub python: PythonConfig,
    /// [Rust](../languages/rust.md).
    pub rust: RustConfig,
    /// [Go](../languages/go.md).
    pub go: GoConfig,
    /// [C and C++](../languages/cpp.md).
    pub cpp: CppConfig,
    /// [JavaScript and TypeScript](../languages/javascript.md).
    pub javascript: JavaScriptConfig,
    /// [C#](../languages/csharp.md).
    pub csharp: CSharpConfig,
    /// [Java and Kotlin](../languages/jvm.md).
    pub jvm: JvmConfig,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BackgroundConfig {
    /// Whether a change on disk starts a run.
    pub enabled: Switch,
    /// Test files that run only on request.
    pub exclude: Patterns,
    /// Test files that may use services in the background.
    pub services: Patterns,
    /// A test that last took longer runs only on request.
    pub slow: Seconds<5>,
    /// The limit for one test, in the background.
    pub timeout: Seconds<30>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct EditorConfig {
    /// Whether [functions](../guides/symbols.md) get a lens and a hover.
    pub function_lenses: Switch,
}

/// On, unless it is set to `false`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
pub struct Switch(bool);

impl Default for Switch {
    fn default() -> Switch {
        Switch(true)
    }
}

impl Switch {
    pub fn is_on(self) -> bool {
        self.0
    }
}

/// A limit, which 0 lifts.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds<const DEFAULT: u64>(pub Option<Duration>);

impl<const DEFAULT: u64> Default for Seconds<DEFAULT> {
    fn default() -> Self {
        Seconds(Some(Duration::from_secs(DEFAULT)))
    }
}

impl<const DEFAULT: u64> TryFrom<f64> for Seconds<DEFAULT> {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let is_valid = (0.0..=1e9).contains(&seconds);
        let limit = || Seconds((seconds > 0.0).then(|| Duration::from_secs_f64(seconds)));
        is_valid.then(limit).ok_or("expected a number of seconds from 0, for no limit, to 1e9")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DeclaredInputs {
    /// The test files that this is about.
    pub tests: Patterns,
    /// They also depend on these files, as bytes. A glob sees only files that git does not ignore; a plain path may name any.
    #[serde(default)]
    pub files: Patterns,
    /// They also depend on these variables.
    #[serde(default)]
    pub variables: Vec<String>,
    /// They depend on nothing else that tctx cannot see, so it need not widen.
    #[serde(default)]
    pub complete: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Guard {
    /// A change to one of these selects the tests, and makes their results stale.
    pub paths: Patterns,
    /// Each is a glob for test files, perhaps with `::` and a name.
    pub tests: Vec<GuardedTests>,
}

/// A glob for test files, perhaps with `::` and a name.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct GuardedTests {
    pub text: String,
    pub files: Pattern,
    pub name: Option<String>,
}

impl TryFrom<String> for GuardedTests {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<GuardedTests, globset::Error> {
        let (files, name) = text.split_once("::").unwrap_or((&text, ""));
        Ok(GuardedTests { files: glob(files)?, name: (!name.is_empty()).then(|| name.into()), text })
    }
}

impl Guard {
    /// `means` says whether a name stands for the test.
    pub fn takes(&self, file: &FilePath, means: impl Fn(&str) -> bool) -> bool {
        self.tests.iter().any(|tests| tests.files.matches(file) && tests.name.as_deref().is_none_or(&means))
    }
}

/// How to make a crate's Python extension or WebAssembly package again.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BuildConfig {
    /// The folder of its `Cargo.toml`.
    #[serde(rename = "crate")]
    pub package: Place,
    /// The command, such as `["maturin", "develop"]`.
    pub argv: Argv,
    /// Where it is run, if not in the crate's folder.
    pub folder: Option<Place>,
}

/// In a command's arguments, stands for an empty folder to write reports to.
pub const REPORTS: &str = "{reports}";

/// A tool that tctx has no runner for.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CommandConfig {
    /// What reports call it. No two may be the same.
    pub name: String,
    /// The command, in which `{reports}` stands for an empty folder to write reports to.
    pub argv: Argv,
    /// Where it is run, if not in the root.
    #[serde(default)]
    pub folder: Place,
    /// The files that its results depend on.
    pub inputs: Patterns,
    /// The files that its tests are shown in. They are taken from tctx's own runners.
    #[serde(default)]
    pub tests: Patterns,
    /// A glob for the reports that it writes into the work tree, in place of `{reports}`.
    pub report: Option<Place>,
    /// The variables that its results depend on. Without a list, all of them.
    pub variables: Option<Vec<String>>,
}

fn commands<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<CommandConfig>, D::Error> {
    let (commands, mut names) = (Vec::<CommandConfig>::deserialize(deserializer)?, std::collections::BTreeSet::new());
    for CommandConfig { name, argv, inputs, report, .. } in &commands {
        let problem = match report {
            _ if !names.insert(name) => "has the name of another".into(),
            _ if inputs.is_empty() => "has no `inputs`, so no edit would ever rerun it".into(),
            None if !argv.0.iter().any(|it| it.contains(REPORTS)) => {
                format!("needs {REPORTS} in its `argv`, or a `report`")
            }
            Some(report) if let Err(error) = glob(&report.0) => format!("has a mistake in `report`: {error}"),
            _ => continue,
        };
        return Err(serde::de::Error::custom(format!("the command `{name}` {problem}")));
    }
    Ok(commands)
}

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Argv(Vec<String>);

impl TryFrom<Vec<String>> for Argv {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Argv, Self::Error> {
        let is_valid = words.first().is_some_and(|it| !it.is_empty()) && !words.iter().any(|it| it.contains('\0'));
        is_valid.then_some(Argv(words)).ok_or("expected a program and its arguments, such as [\"make\", \"check\"]")
    }
}

impl Argv {
    pub fn words(&self) -> &[String] {
        &self.0
    }
}

/// A path within the root.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Place(pub FilePath);

impl TryFrom<String> for Place {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Place, Self::Error> {
        let path = FilePath::root().follow(&text).filter(|_| !text.starts_with('/'));
        path.map(Place).ok_or("expected a path from the root that stays within it")
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PythonConfig {
    /// A path from the root, or a name on `PATH`. Without it, tctx finds the project's environment.
    pub interpreter: Option<String>,
    /// Added to every pytest run.
    pub pytest_args: Vec<String>,
    /// `false` turns Ruff off. `true` also takes a Ruff on `PATH` that the project does not configure.
    pub ruff: Option<bool>,
    /// `false` starts pytest afresh for every run.
    pub warm: Switch,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RustConfig {
    /// Added to `cargo test`.
    pub cargo_args: Vec<String>,
    /// `false` turns Clippy off.
    pub clippy: Switch,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CppConfig {
    /// From the project's folder. Without it, tctx finds or makes one.
    pub build_folder: Option<String>,
    /// A configure preset.
    pub preset: Option<String>,
    /// Added when configuring.
    pub cmake_args: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GoConfig {
    /// Added to `go test`.
    pub test_args: Vec<String>,
    /// `false` turns the linters off.
    pub lint: Switch,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct JavaScriptConfig {
    /// The script that says how a package's tests are run, where that is not `test`.
    pub script: Option<String>,
    /// `false` turns the linters off.
    pub lint: Switch,
    /// `false` starts Vitest afresh for every run.
    pub warm: Switch,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct JvmConfig {
    /// Added to every call of Maven.
    pub maven_args: Vec<String>,
    /// Added to every call of Gradle.
    pub gradle_args: Vec<String>,
    /// `false` uses the `mvn` or `gradle` on `PATH`, and not the project's `mvnw` or `gradlew`.
    pub wrapper: Switch,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CSharpConfig {
    /// Added to `dotnet build` and `dotnet test`.
    pub dotnet_args: Vec<String>,
}

impl Config {
    /// How long one test may take.
    pub fn time_limit(&self, is_background: bool) -> Option<Duration> {
        if is_background { self.background.timeout.0 } else { self.timeout.0 }
    }

    pub fn parse(bytes: &[u8]) -> Result<Config> {
        let invalid = |offset: usize, problem: &str| {
            let line = memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count() + 1;
            let message = format!("{CONFIG_FILE}:{line}: {}. Correct that line and try again", problem.trim_end());
            Error { line: Some(line as u32), ..Error::new(ErrorCode::InvalidConfig, message) }
        };
        let text = str::from_utf8(bytes).map_err(|error| invalid(error.valid_up_to(), "the file is not UTF-8"))?;
        toml::from_str(text).map_err(|error| invalid(error.span().map_or(0, |span| span.start), error.message()))
    }

    pub fn is_commanded(&self, test_file: &FilePath) -> bool {
        self.command.iter().any(|command| command.tests.matches(test_file))
    }

    pub fn inputs_of<'a>(&'a self, test_file: &'a FilePath) -> impl Iterator<Item = &'a DeclaredInputs> {
        self.inputs.iter().filter(|inputs| inputs.tests.matches(test_file))
    }

    /// A connection to `localhost` shows as one to its address.
    pub fn is_disposable(&self, address: &str) -> bool {
        let plain = |text: &str| {
            text.replacen("localhost:", "127.0.0.1:", 1).replacen("[::1]:", "127.0.0.1:", 1).replacen(
                "::1:",
                "127.0.0.1:",
                1,
            )
        };
        self.disposable_services.iter().any(|service| plain(service) == plain(address))
    }

    /// Covers the settings that shape footprints, so that a result made under other rules is not served.
    pub fn rules(&self) -> Digest {
        let inputs =
            self.inputs.iter().map(|rule| (rule.tests.texts(), rule.files.texts(), &rule.variables, rule.complete));
        let rules = Digest::of_value(&(self.volatile.texts(), &self.disposable_services, inputs.collect::<Vec<_>>()));
        self.guard.iter().fold(rules, |rules, Guard { paths, tests }| {
            Digest::of_value(&(rules, paths.texts(), tests.iter().map(|it| &it.text).collect::<Vec<_>>()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let cases: [(&[u8], &str); 7] = [
            (b"timeout = -1\n", "tctx.toml:1: expected a number of seconds"),
            (b"timeout = 2\nworkers = 0\n", "tctx.toml:2: invalid value"),
            (b"\n\nexclud = []\n", "tctx.toml:3: unknown field `exclud`"),
            (b"# one\r\nvolatile = 3\r\n", "tctx.toml:2: invalid type"),
            (b"[[inputs]]\ntests = [\"a[\"]\n", "tctx.toml:2: error parsing glob"),
            (b"[python\n", "tctx.toml:1: "),
            (b"\n# caf\xe9\n", "tctx.toml:2: the file is not UTF-8"),
        ];
        for (text, expected) in cases {
            let message = Config::parse(text).unwrap_err().message;
            assert!(message.starts_with(expected), "{message}");
        }
    }

    #[test]
    fn a_pattern_for_a_folder_takes_what_is_in_it() {
        let config = Config::parse("\u{feff}volatile = [\"./tests/live/\", \"*_net.py\"]\r\n".as_bytes()).unwrap();
        assert!(config.volatile.matches(&"tests/live/api/test_a.py".into()));
        assert!(config.volatile.matches(&"test_net.py".into()));
        assert!(!config.volatile.matches(&"tests/test_net.py".into()));
        assert!(!config.volatile.matches(&"tests/lively.py".into()));
    }
}
