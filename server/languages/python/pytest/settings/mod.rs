//! pytest's settings, read from each kind of file that can hold them.

mod formats;
mod patterns;

#[cfg(test)]
mod tests;

pub use formats::Ini;
pub use patterns::{fnmatch, has_wildcard, matches_glob, matches_pattern};

use crate::model::Digest;

/// In pytest's order of precedence. Before version 9 it does not look at the first two.
pub const CONFIG_FILES: &[&str] =
    &["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

/// The settings that decide what is collected and how it is imported. An absent one has pytest's default.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub addopts: Vec<String>,
    pub pythonpath: Vec<String>,
    pub testpaths: Vec<String>,
    pub python_files: Vec<String>,
    pub python_classes: Vec<String>,
    pub python_functions: Vec<String>,
    pub norecursedirs: Vec<String>,
    pub usefixtures: Vec<String>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            addopts: Vec::new(),
            pythonpath: Vec::new(),
            testpaths: Vec::new(),
            python_files: words("test_*.py *_test.py"),
            python_classes: words("Test"),
            python_functions: words("test"),
            norecursedirs: words("*.egg .* _darcs build CVS dist node_modules venv {arch}"),
            usefixtures: Vec::new(),
        }
    }
}

impl Settings {
    /// Nothing if pytest would look further. A file that is meant for pytest but does not parse gives the defaults.
    pub fn read(file_name: &str, bytes: &[u8]) -> Option<Settings> {
        let mut settings = Settings::default();
        match Section::read(file_name, bytes).0 {
            Section::Absent => return None,
            Section::Unreadable
                if !file_name.contains("pytest") && memchr::memmem::find(bytes, b"pytest").is_none() =>
            {
                return None;
            }
            Section::Unreadable => {}
            Section::Ini(entries) => entries.iter().for_each(|(key, value)| settings.set(key, words(value))),
            Section::Toml(table) => {
                for (key, value) in table.get("ini_options").and_then(toml::Value::as_table).unwrap_or(&table) {
                    let items = value.as_array().into_iter().flatten().filter_map(|it| Some(it.as_str()?.to_owned()));
                    settings.set(key, value.as_str().map_or_else(|| items.collect(), words));
                }
            }
        }
        let overrides = settings.option("-o").chain(settings.option("--override-ini"));
        for entry in overrides.map(str::to_owned).collect::<Vec<_>>() {
            if let Some((key, value)) = entry.split_once('=').filter(|(key, _)| *key != "addopts") {
                settings.set(key, words(value));
            }
        }
        Some(settings)
    }

    fn set(&mut self, key: &str, value: Vec<String>) {
        match key {
            "addopts" => self.addopts = value,
            "pythonpath" => self.pythonpath = value,
            "testpaths" => self.testpaths = value,
            "python_files" => self.python_files = value,
            "python_classes" => self.python_classes = value,
            "python_functions" => self.python_functions = value,
            "norecursedirs" => self.norecursedirs = value,
            "usefixtures" => self.usefixtures = value,
            _ => {}
        }
    }

    /// Each value that `addopts` gives an option, as `--name value`, `--name=value` or `-nvalue`.
    pub fn option<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.addopts.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(name)? {
            "" => self.addopts.get(index + 1).map(String::as_str),
            rest if name.starts_with("--") => rest.strip_prefix('='),
            rest => Some(rest),
        })
    }

    /// The words of `addopts` that are surely no option's value. A plugin's option may take one: `--cov src`.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        let takes_no_value = |word: &str| match word.strip_prefix("--") {
            Some(long) => {
                long.contains('=')
                    || ["strict", "no-", "disable-"].iter().any(|it| long.starts_with(it))
                    || matches!(long, "" | "doctest-modules" | "verbose" | "quiet" | "showlocals" | "exitfirst")
            }
            None => !word.starts_with('-') || word.len() > 2 || matches!(word, "-v" | "-q" | "-s" | "-x" | "-l"),
        };
        let words = self.addopts.iter().enumerate().filter(|(_, word)| !word.starts_with('-'));
        words
            .filter(move |&(index, _)| index == 0 || takes_no_value(&self.addopts[index - 1]))
            .map(|(_, it)| it.as_str())
    }
}

/// A hash of pytest's section alone, or nothing if the file has none. Where pytest may read the file differently, or
/// refuse it, every byte counts.
pub fn fingerprint(file_name: &str, bytes: &[u8]) -> Option<Digest> {
    match Section::read(file_name, bytes) {
        (Section::Unreadable, _) | (_, Reading::Doubtful) => Some(Digest::of_value(&("bytes", bytes))),
        (Section::Absent, _) => None,
        (Section::Ini(entries), _) => Some(Digest::of_value(&("ini", entries))),
        (Section::Toml(table), _) => Some(Digest::of_value(&("toml", toml::Value::Table(table).to_string()))),
    }
}

enum Section {
    Absent,
    Unreadable,
    Ini(Vec<(String, String)>),
    Toml(toml::Table),
}

enum Reading {
    Sure,
    Doubtful,
}

impl Section {
    fn read(file_name: &str, bytes: &[u8]) -> (Section, Reading) {
        let Ok(text) = str::from_utf8(bytes) else { return (Section::Unreadable, Reading::Doubtful) };
        let is_toml = file_name.ends_with(".toml");
        let is_plain = formats::has_plain_characters(text) && (!is_toml || formats::is_toml_1_0(text));
        let text = text.trim_start_matches('\u{FEFF}');
        let section = if is_toml { Section::of_toml(file_name, text) } else { Section::of_ini(file_name, text) };
        (section.unwrap_or(Section::Unreadable), if is_plain { Reading::Sure } else { Reading::Doubtful })
    }

    fn of_toml(file_name: &str, text: &str) -> Option<Section> {
        let mut table: toml::Table = text.parse().ok()?;
        let is_shared = file_name == "pyproject.toml";
        for key in if is_shared { &["tool", "pytest"][..] } else { &["pytest"] } {
            table = match table.remove(*key) {
                Some(toml::Value::Table(inner)) => inner,
                Some(_) => return None,
                None => toml::Table::new(),
            };
        }
        Some(if is_shared && table.is_empty() { Section::Absent } else { Section::Toml(table) })
    }

    fn of_ini(file_name: &str, text: &str) -> Option<Section> {
        let ini = Ini::parse(text)?;
        let is_cfg = file_name.ends_with(".cfg");
        match ini.section(if is_cfg { "tool:pytest" } else { "pytest" }) {
            Some(entries) => Some(Section::Ini(entries.to_vec())),
            // pytest refuses a `setup.cfg` with this section.
            None if is_cfg && ini.section("pytest").is_some() => None,
            None if file_name == "pytest.ini" => Some(Section::Ini(Vec::new())),
            // Only some versions stop at this file when it has no section.
            None if file_name == ".pytest.ini" => None,
            None => Some(Section::Absent),
        }
    }
}

/// Splits as Python's `shlex.split` does, to which `#` is an ordinary character.
fn words(text: &str) -> Vec<String> {
    const STAND_IN: &str = "\0";
    let words = shlex::split(&text.replace('#', STAND_IN)).unwrap_or_default();
    words.into_iter().map(|it| it.replace(STAND_IN, "#")).collect()
}
