//! Cargo's configuration: its files up the tree and in its home, `--config`, and the variables that stand for them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_platform::{Cfg, Platform};
use toml::{Table, Value};

use super::Arguments;
use crate::languages::rust::manifests::{get, parse};
use crate::model::{Context, read_file, text_from_name};

/// Tables that say how cargo talks or fetches, and never what it builds.
const INCIDENTAL_TABLES: &[&str] = &[
    "alias",
    "cache",
    "cargo-new",
    "credential-alias",
    "doc",
    "future-incompat-report",
    "http",
    "install",
    "net",
    "registries",
    "registry",
    "term",
];
const INCIDENTAL_BUILD_KEYS: &[&str] = &["build-dir", "jobs", "target-dir"];
/// Ends a cycle of `include` settings.
const MAX_INCLUDES: usize = 8;

struct Layer {
    /// What its relative paths start from.
    base: PathBuf,
    table: Table,
}

#[derive(Default)]
pub struct Settings {
    /// The strongest first.
    layers: Vec<Layer>,
    /// How many of them come from the command line, and so outrank variables.
    from_arguments: usize,
}

pub fn cargo_home(context: &Context) -> Option<PathBuf> {
    context.path("CARGO_HOME").or_else(|| Some(context.path("HOME")?.join(".cargo")))
}

impl Settings {
    /// `note` is called with each path before it is read.
    pub fn read(folder: &Path, arguments: &Arguments, context: &Context, note: &mut dyn FnMut(&Path)) -> Settings {
        let mut settings = Settings::default();
        for value in arguments.values(&["--config"]).into_iter().rev() {
            match value.parse() {
                Ok(table) => settings.layers.push(Layer { base: folder.to_owned(), table }),
                Err(_) => drop(settings.add_file(&folder.join(value), 0, note)),
            }
        }
        settings.from_arguments = settings.layers.len();
        let mut folders: Vec<PathBuf> = folder.ancestors().map(|above| above.join(".cargo")).collect();
        folders.extend(cargo_home(context).filter(|home| !folders.contains(home)));
        for folder in folders {
            let _ = settings.add_file(&folder.join("config"), 0, note)
                || settings.add_file(&folder.join("config.toml"), 0, note);
        }
        settings
    }

    /// A file that does not parse adds nothing: cargo itself will say what is wrong with it.
    fn add_file(&mut self, path: &Path, depth: usize, note: &mut dyn FnMut(&Path)) -> bool {
        note(path);
        let Some(table) = read_file(path).and_then(|bytes| parse(&bytes)) else { return false };
        let included = table.get("include").and_then(Value::as_array).filter(|_| depth < MAX_INCLUDES);
        let included = included.into_iter().flatten().filter_map(|it| it.get("path").unwrap_or(it).as_str());
        let included: Vec<PathBuf> = included.rev().map(|name| path.with_file_name(name)).collect();
        self.layers.push(Layer { base: path.ancestors().nth(2).unwrap_or(path).to_owned(), table });
        included.iter().for_each(|path| _ = self.add_file(path, depth + 1, note));
        true
    }

    /// A setting that is one word, a list, or words in a string; with the folder that a path in it starts from.
    fn words(&self, keys: &[&str], context: &Context) -> Option<(Vec<String>, Option<&Path>)> {
        let split = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        let among = |range: std::ops::Range<usize>| {
            let mut layers = self.layers[range].iter();
            layers.find_map(|layer| {
                let words = match get(&layer.table, keys)? {
                    Value::String(text) if keys.last() == Some(&"runner") => split(text),
                    Value::String(text) => vec![text.clone()],
                    list => list.as_array()?.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
                };
                Some((words, Some(layer.base.as_path())))
            })
        };
        let variable = format!("CARGO_{}", keys.join("_").to_uppercase().replace(['-', '.'], "_"));
        among(0..self.from_arguments)
            .or_else(|| Some((split(context.get(&variable)?), None)))
            .or_else(|| among(self.from_arguments..self.layers.len()))
    }

    /// A program and its first arguments.
    fn program(&self, keys: &[&str], context: &Context, folder: &Path) -> Option<Vec<String>> {
        let (mut words, base) = self.words(keys, context)?;
        let first = words.first_mut()?;
        if first.contains('/') {
            *first = text_from_name(base.unwrap_or(folder).join(&*first).as_os_str());
        }
        Some(words)
    }

    /// What is to be run for `rustc` or `rustdoc`, if not the usual.
    pub fn tool(&self, name: &str, context: &Context, folder: &Path) -> Option<String> {
        let named = context.get(&name.to_uppercase()).filter(|value| !value.is_empty()).map(str::to_owned);
        named.or_else(|| self.program(&["build", name], context, folder)?.into_iter().next())
    }

    pub fn targets(&self, context: &Context) -> Vec<String> {
        self.words(&["build", "target"], context).map(|(words, _)| words).unwrap_or_default()
    }

    /// The words that cargo puts before a test binary.
    pub fn runner(&self, triple: &str, cfg: &[String], context: &Context, folder: &Path) -> Vec<String> {
        let by_cfg = || {
            let cfg: Vec<Cfg> = cfg.iter().filter_map(|line| line.parse().ok()).collect();
            let keys =
                self.layers.iter().filter_map(|layer| layer.table.get("target")?.as_table()).flat_map(Table::keys);
            let mut keys = keys.filter(|key| key.parse::<Platform>().is_ok_and(|it| it.matches(triple, &cfg)));
            keys.find_map(|key| self.program(&["target", key, "runner"], context, folder))
        };
        self.program(&["target", triple, "runner"], context, folder).or_else(by_cfg).unwrap_or_default()
    }

    /// Those of `[env]` that take effect for this client.
    pub fn variables(&self, context: &Context) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        for layer in &self.layers {
            for (name, entry) in layer.table.get("env").and_then(Value::as_table).into_iter().flatten() {
                let is = |key| entry.get(key).and_then(Value::as_bool) == Some(true);
                let value = entry.get("value").unwrap_or(entry).as_str().unwrap_or_default();
                let value =
                    if is("relative") { text_from_name(layer.base.join(value).as_os_str()) } else { value.into() };
                variables.entry(name.clone()).or_insert((is("force") || context.get(name).is_none()).then_some(value));
            }
        }
        variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// All that can change what is built or how it runs, in a form that no comment or layout changes.
    pub fn meaning(&self) -> String {
        let kept = |layer: &Layer| {
            let mut table = layer.table.clone();
            if let Some(Value::Table(build)) = table.get_mut("build") {
                build.retain(|key, _| !INCIDENTAL_BUILD_KEYS.contains(&key));
            }
            table.retain(|key, value| {
                !INCIDENTAL_TABLES.contains(&key) && !value.as_table().is_some_and(Table::is_empty)
            });
            (!table.is_empty()).then(|| table.to_string())
        };
        self.layers.iter().filter_map(kept).collect::<Vec<_>>().join("\0")
    }
}
