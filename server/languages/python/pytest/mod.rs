//! pytest: its settings, its filters, and running it under the probe in `tctx_probe/`.

pub mod keeper;
mod loader;
mod parent;
mod runner;
mod session;
pub mod settings;
mod wire;

use std::path::{Path, PathBuf};

pub use keeper::Keeper;
pub use runner::Pytest;

use crate::languages::filter::Expression;
use crate::languages::{Check, Filters, Narrowing};
use crate::model::{Digest, Stamped, read_file};
use crate::syntax::{Facts, Role};

/// The hooks that pytest calls only for what is below their `conftest.py`, and those that only print.
const LOCAL_HOOKS: &[&str] = &[
    "assertrepr_compare",
    "collect_directory",
    "collect_file",
    "collectstart",
    "exception_interact",
    "generate_tests",
    "ignore_collect",
    "itemcollected",
    "make_collect_report",
    "markeval_namespace",
    "pycollect_makeitem",
    "pycollect_makemodule",
    "pyfunc_call",
    "report_header",
    "runtest_call",
    "runtest_logfinish",
    "runtest_logreport",
    "runtest_logstart",
    "runtest_makereport",
    "runtest_setup",
    "runtest_teardown",
    "terminal_summary",
];

/// Whether a `conftest.py` acts on tests in other folders too, as `pytest_collection_modifyitems` does.
pub fn acts_on_session(facts: &Facts) -> bool {
    let is_local = |name: &str| name.strip_prefix("pytest_").is_some_and(|hook| LOCAL_HOOKS.contains(&hook));
    facts.alters_process || facts.scopes.iter().any(|scope| scope.role == Role::Hook && !is_local(&scope.name))
}

/// The file that pytest takes its settings from. It may be ignored by git, or above the root.
pub struct SettingsFile {
    /// Where pytest stops looking for `conftest.py` files.
    pub folder: Option<PathBuf>,
    fingerprint: Digest,
}

impl SettingsFile {
    pub fn find(folder: &Path) -> Stamped<SettingsFile> {
        Stamped::derive(|watch| {
            let mut sections = Vec::new();
            for (height, above) in folder.ancestors().enumerate() {
                // Versions differ in which of these files they know, so all in the nearest folder count.
                for name in settings::CONFIG_FILES {
                    let path = above.join(name);
                    watch(&path);
                    let section = read_file(&path).and_then(|bytes| settings::fingerprint(name, &bytes));
                    sections.extend(section.map(|section| (height, name, section)));
                }
                if !sections.is_empty() {
                    return SettingsFile { folder: Some(above.to_owned()), fingerprint: Digest::of_value(&sections) };
                }
            }
            SettingsFile { folder: None, fingerprint: Digest::ABSENT }
        })
    }
}

/// A filter must go to pytest if it replaces one in the settings, if the project's hooks look at it, or if it is not one
/// that `Expression` reads.
pub fn narrow(filters: &Filters, options: &[&String], reads_filters: &dyn Fn() -> bool) -> Narrowing {
    let mut arguments = Vec::new();
    let mut own = |flag: &str, text: &Option<String>| {
        let text = text.as_ref()?;
        let is_pytests = options.iter().any(|option| option.starts_with(flag)) || reads_filters();
        if text.trim().is_empty() && !is_pytests {
            return None;
        }
        let expression = Expression::parse(text).filter(|_| !is_pytests);
        if expression.is_none() {
            // With its value joined on, the flag stays a flag whatever the value begins with.
            arguments.extend(if text.starts_with(['-', '@']) {
                vec![format!("{flag}{text}")]
            } else {
                vec![flag.into(), text.clone()]
            });
        }
        expression
    };
    let (keyword, marker) = (own("-k", &filters.keyword), own("-m", &filters.marker));
    Narrowing::new(keyword, marker, arguments)
}

/// All that `doctor` can say of pytest without running the interpreter.
pub fn look_for(python: &Path) -> Check {
    let script = python.with_file_name("pytest");
    let (found, is_virtual) = (script.is_file(), python.with_file_name("../pyvenv.cfg").exists());
    let advice = format!("There is none beside the interpreter. Run `{} -m pip install pytest`.", python.display());
    Check {
        name: "pytest",
        ok: found || !is_virtual,
        found: found.then(|| script.display().to_string()),
        advice: (!found).then_some(advice),
    }
}
