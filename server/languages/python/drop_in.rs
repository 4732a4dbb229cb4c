//! `tctx pytest`.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::environment::Environment;
use super::interpreter::{Locator, TIED, missing};
use super::pytest::{self, SettingsFile};
use super::unit::PythonUnit;
use crate::graph::Files;
use crate::languages::drop_in::Role::{Behaviour, Display, Steering};
use crate::languages::drop_in::Takes::{Nothing, Number, OneOf, Text};
use crate::languages::drop_in::{Call, DropIn, Ended, FileFilter, Meaning, Reading, Table, Variant};
use crate::languages::{Filters, Narrowing, Unit};
use crate::model::{CONFIG_FILE, Config, FilePath, Result, Root, name_from_text};

const FLAGS: Table = Table {
    has_clusters: true,
    rows: &[
        (Display, Nothing, "-q|--quiet -v|--verbose -l|--showlocals --no-showlocals --no-header --no-summary"),
        (Display, Nothing, "--disable-warnings|--disable-pytest-warnings --full-trace --no-cov"),
        (Display, OneOf("auto long short no line native"), "--tb"),
        (Display, OneOf("yes no auto"), "--color"),
        (Display, OneOf("yes no"), "--code-highlight"),
        (Display, OneOf("no stdout stderr log all"), "--show-capture"),
        (Display, Text, "-r"),
        (Steering, Nothing, "-x|--exitfirst --cache-clear"),
        (Steering, Number, "--maxfail"),
        (Steering, Text, "-k -m --ignore --ignore-glob --deselect"),
        (Behaviour, Text, "-W|--pythonwarnings -p --import-mode --assert --log-level --timeout -n|--numprocesses"),
        (Behaviour, Text, "--dist --asyncio-mode --random-order-bucket"),
        (Behaviour, Nothing, "--strict-markers --strict-config --runxfail --doctest-modules --random-order"),
        (Behaviour, Nothing, "--randomly-dont-reorganize --randomly-dont-reset-seed"),
        (Behaviour, Number, "--randomly-seed --random-order-seed --hypothesis-seed"),
    ],
};

/// The beginnings of the options that tctx turns off in its own runs, or whose output it would swallow.
const NEEDS_REAL_RUN: &str = "--pdb --trace --junit --html --json-report --report-log --collect --co= --lf --ff --nf \
                              --last-failed --failed-first --new-first --sw --stepwise --capture=no --setup-only";
/// With these, a file that cannot be collected may end pytest with another code than 2.
const GOES_PAST_ERRORS: &str = "-x --exitfirst --maxfail -n --numprocesses --continue-on-collection-errors";

const TESTS_FAILED: u8 = 1;
const INTERRUPTED: u8 = 2;
const NO_TESTS: u8 = 5;

pub struct PytestDropIn;

/// What a call makes different in a unit.
pub struct Given {
    pub variant: Variant,
    /// In place of `pytest-args`, and the folder to start in. There are none where those of the plain unit do.
    pub start: Option<(Vec<String>, PathBuf)>,
}

fn read(arguments: &[String]) -> Option<Reading> {
    // Such a word names a file of further arguments.
    FLAGS.read(arguments).filter(|_| !arguments.iter().any(|word| word.starts_with('@')))
}

#[async_trait]
impl DropIn for PytestDropIn {
    fn runner(&self) -> &'static str {
        "pytest"
    }

    fn words(&self) -> &'static [&'static str] {
        &["pytest"]
    }

    fn knows(&self, arguments: &[String]) -> bool {
        read(arguments).is_some()
    }

    async fn programs(&self, root: Option<&Root>, call: &Call) -> Result<Vec<PathBuf>> {
        let root = root.cloned().unwrap_or_else(|| Root::new(&call.folder()));
        let config = root.read(&CONFIG_FILE.into()).and_then(|bytes| Config::parse(&bytes).ok()).unwrap_or_default();
        let place = Some(self.place(call)).filter(|it| it.starts_with(root.path())).unwrap_or_else(|| call.folder());
        let found = Locator::default().locate(&root, &place, &config.python, &call.context, true).await?;
        if found.is_tied_to_lender(&call.context) {
            return Err(missing(format!("this work tree {TIED}")));
        }
        Ok(vec![found.path])
    }

    fn real_arguments(&self, arguments: &[String]) -> Vec<String> {
        [&["-m".into(), "pytest".into()], arguments].concat()
    }

    /// As pytest looks for its settings: by the first word that is a path, unless a flag may take that word.
    fn place(&self, call: &Call) -> PathBuf {
        let operands = read(&call.arguments).map(|it| it.operands).unwrap_or_else(|| {
            let is_path = |word: &&String| !word.starts_with('-') && word.contains('/');
            call.arguments.iter().filter(is_path).cloned().collect()
        });
        let path = |word: &String| call.folder().join(name_from_text(word.split("::").next()?)).canonicalize().ok();
        operands.iter().find_map(path).unwrap_or_else(|| call.folder())
    }

    fn code_when_interrupted(&self) -> Option<u8> {
        Some(INTERRUPTED)
    }
}

impl PythonUnit {
    pub(super) fn meaning(&self, call: &Call, environment: &Environment, files: &dyn Files) -> Option<Meaning> {
        let (reading, root) = (read(&call.arguments)?, &self.shared.host.root);
        let from_variable = shlex::split(call.context.get("PYTEST_ADDOPTS").unwrap_or_default())?;
        let standing = [&self.project().settings.addopts[..], &from_variable].concat();
        let options = [&standing[..], &call.arguments].concat();
        let has_own_paths = self.project().settings.arguments().next().is_some();
        let is_refused = reading.has("--no-cov") && !environment.can_import("pytest_cov");
        if !read(&from_variable)?.operands.is_empty() || needs_real_run(&options) || is_refused {
            return None;
        }
        let is_shuffled = is_shuffled(&options, environment)?;

        let here = call.locate(root, ".")?;
        let mut paths = reading.operands.iter().map(|text| self.operand(call, text)).collect::<Option<Vec<_>>>()?;
        let is_elsewhere = here != self.id().folder;
        paths.extend((paths.is_empty() && is_elsewhere).then(|| (here.clone(), None)));
        if (has_own_paths && !paths.is_empty()) || !paths.iter().all(|(path, _)| self.has_settings_of(path)) {
            return None;
        }
        let is_folder = |path: &FilePath| root.absolute(path).is_dir();
        let is_walked = |path: &FilePath| if is_folder(path) { self.walks(path, files) } else { self.claims(path) };
        let all_files = !paths.is_empty() && !paths.iter().any(|(path, _)| is_folder(path));
        let leaves_out = reading.words("--ignore --ignore-glob --deselect");
        // tctx chooses among what a bare pytest collects. Where that is not the same, pytest gets the whole selection.
        let by_runner = is_shuffled
            || is_elsewhere
            || !leaves_out.is_empty()
            || self.shared_sources(files).iter().any(|conftest| !is_loaded_for(conftest, &paths))
            || (reading.has("--doctest-modules") && !paths.is_empty())
            || !(all_files || paths.iter().all(|(path, name)| is_walked(path) && name.is_none()));

        let within: Vec<FilePath> = paths.iter().map(|(path, _)| path.clone()).collect();
        let takes: FileFilter = Arc::new(move |file| within.is_empty() || within.iter().any(|it| file.is_within(it)));
        let mut arguments = reading.behaviour();
        let narrowing = if by_runner {
            let is_another_s = |file: &FilePath| !self.owns(file) || self.config.exclude.matches(file);
            let mut below = paths.iter().flat_map(|(path, _)| files.below(path));
            if below.any(|file| self.is_named_like_tests(&file) && is_another_s(&file))
                || paths.iter().any(|(path, _)| !is_folder(path) && !self.is_named_like_tests(path))
            {
                return None;
            }
            arguments.extend([reading.words("-k -m"), leaves_out, reading.operands.clone()].concat());
            Narrowing::by_name(|_| true)
        } else {
            let [keyword, marker] = ["-k", "-m"].map(|flag| reading.last(flag).map(String::from));
            let options: Vec<&String> = standing.iter().collect();
            pytest::narrow(&Filters { keyword, marker }, &options, &|| self.reads_filters(files))
        };

        let is_plain = !by_runner && arguments == self.config.python.pytest_args;
        let behaviour = [&[here.to_string()][..], &arguments].concat();
        let variant = Variant::new((!is_plain).then_some(&behaviour), takes, narrowing);
        let start = (!is_plain).then(|| (arguments, call.folder()));
        let stops_at_errors =
            !paths.iter().any(|(_, name)| name.is_some()) && !options.iter().any(|it| begins(it, GOES_PAST_ERRORS));
        let exit_code = move |ended: &Ended| match () {
            () if ended.is_broken => None,
            () if ended.has_failed_file => stops_at_errors.then_some(INTERRUPTED),
            () if !ended.failed_tests.is_empty() => Some(TESTS_FAILED),
            () => Some(if ended.has_tests { 0 } else { NO_TESTS }),
        };
        Some(Meaning {
            unit: Arc::new(self.given(Given { variant: variant.indivisible(is_shuffled, self, files), start })),
            targets: if all_files && !by_runner { paths } else { Vec::new() },
            fail_fast: reading.has("-x") || reading.last("--maxfail") == Some("1"),
            no_cache: reading.has("--cache-clear"),
            exit_code: Box::new(exit_code),
        })
    }

    fn operand(&self, call: &Call, text: &str) -> Option<(FilePath, Option<String>)> {
        let (path, name) = text.split_once("::").map_or((text, None), |(path, name)| (path, Some(name)));
        // pytest takes a bracket for the start of parameters, and does not know the numbers that tctx gives repeats.
        let is_odd = path.is_empty() || path.contains('[') || name.is_some_and(|it| it.is_empty() || it.contains('#'));
        let path = call.locate(&self.shared.host.root, path).filter(|_| !is_odd)?;
        let is_folder = self.shared.host.root.absolute(&path).is_dir();
        let is_test_source = if is_folder { name.is_none() } else { path.ends_with(".py") };
        let is_own = path.is_within(&self.id().folder) && self.owns(&path) && path.name() != "__init__.py";
        (is_test_source && is_own).then(|| (path, name.map(String::from)))
    }

    /// Whether pytest, given this path, finds the settings that it finds from the project's folder.
    fn has_settings_of(&self, path: &FilePath) -> bool {
        let found = |path| SettingsFile::find(&self.shared.host.root.absolute(path)).value.folder;
        found(path) == found(&self.id().folder)
    }

    /// Whether a bare pytest collects from the folder all that it would if the folder were named.
    fn walks(&self, folder: &FilePath, files: &dyn Files) -> bool {
        let mut below = files.below(folder).into_iter().filter(|file| self.is_named_like_tests(file)).peekable();
        below.peek().is_some() && below.all(|file| self.claims(&file))
    }
}

fn is_loaded_for(conftest: &FilePath, paths: &[(FilePath, Option<String>)]) -> bool {
    let folder = conftest.parent().unwrap_or_default();
    paths.is_empty() || paths.iter().any(|(path, _)| path.is_within(&folder) || folder.is_within(path))
}

/// Also looks among short flags that are run together.
fn begins(option: &str, beginnings: &str) -> bool {
    let letters = option.strip_prefix('-').unwrap_or_default().trim_start_matches(['q', 'v', 'l']);
    let spellings = [format!("{option}="), format!("-{letters}")];
    beginnings.split_whitespace().any(|start| spellings.iter().any(|it| it.starts_with(start)))
}

fn needs_real_run(options: &[String]) -> bool {
    let has = |beginnings| options.iter().any(|option| begins(option, beginnings));
    has(NEEDS_REAL_RUN) || (has("--cov") && !has("--no-cov="))
}

/// Whether pytest-randomly or pytest-random-order is at work. Nothing if it would draw a seed of its own.
fn is_shuffled(options: &[String], environment: &Environment) -> Option<bool> {
    let values = |flag: &'static str| {
        options.iter().enumerate().filter_map(move |(at, word)| match word.strip_prefix(flag)? {
            "" => options.get(at + 1).map(String::as_str),
            rest => Some(rest.trim_start_matches('=')),
        })
    };
    let has_seed = |flag| values(flag).next_back().is_some_and(|seed| seed.parse::<u64>().is_ok());
    let asked = values("-p").rfind(|plugin| plugin.ends_with("randomly")).map(|plugin| !plugin.starts_with("no:"));
    let randomly = asked.unwrap_or_else(|| environment.can_import("pytest_randomly"));
    let random_order = options.iter().any(|option| option.starts_with("--random-order"));
    let is_settled = (!randomly || has_seed("--randomly-seed")) && (!random_order || has_seed("--random-order-seed"));
    is_settled.then_some(randomly || random_order || has_seed("--randomly-seed"))
}
