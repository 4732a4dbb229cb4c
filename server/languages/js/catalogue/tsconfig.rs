//! `tsconfig.json` and the files that it extends and refers to.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{Catalogue, without_comments};
use crate::languages::js::names;
use crate::model::{FilePath, Root};

#[derive(Debug)]
pub struct Tsconfig {
    /// With absolute paths for what it extends and refers to, and without those that are installed or missing.
    pub json: Value,
    pub extends: Vec<FilePath>,
    pub references: Vec<FilePath>,
    /// Why it could not be read.
    problem: Option<String>,
}

/// Those that are ignored too, if another extends them: frameworks write their aliases there.
pub fn read_all(root: &Root, catalogue: &Catalogue) -> BTreeMap<FilePath, Tsconfig> {
    let mut pending: Vec<FilePath> =
        catalogue.files.iter().filter(|it| names::is_tsconfig(it.name())).cloned().collect();
    let mut all = BTreeMap::new();
    while let Some(path) = pending.pop() {
        if all.contains_key(&path) {
            continue;
        }
        let folder = path.parent().unwrap_or_default();
        let locate = |text: &Value, is_path: bool| {
            let text = text.as_str()?;
            let in_package = || {
                let (name, at) = catalogue
                    .folders_by_name
                    .iter()
                    .find(|(name, _)| FilePath::from(text).is_within(&name.as_str().into()))?;
                at.follow(&text[name.len()..])
            };
            let path = if is_path || text.starts_with('.') { folder.follow(text) } else { in_package() }?;
            let spellings = [format!("{path}.json").into(), path.join("tsconfig.json"), path];
            spellings.into_iter().rfind(|it| root.absolute(it).is_file())
        };
        let (mut fields, problem) = match fields_of(&root.read(&path).unwrap_or_default()) {
            Ok(fields) => (fields, None),
            Err(problem) => (Map::new(), Some(problem)),
        };
        let list = |value: Option<Value>| match value {
            Some(Value::Array(values)) => values,
            other => other.into_iter().collect(),
        };
        let extends: Vec<FilePath> = list(fields.remove("extends")).iter().filter_map(|it| locate(it, false)).collect();
        let references = list(fields.remove("references"));
        let references: Vec<FilePath> = references.iter().filter_map(|it| locate(&it["path"], true)).collect();

        let absolute = |path: &FilePath| format!("/{path}");
        fields.insert("extends".into(), extends.iter().map(absolute).collect());
        fields.insert(
            "references".into(),
            references.iter().map(|it| serde_json::json!({ "path": absolute(it) })).collect(),
        );
        pending.extend(extends.iter().chain(&references).cloned());
        all.insert(path, Tsconfig { json: fields.into(), extends, references, problem });
    }
    all
}

/// TypeScript takes a file with nothing but comments for an empty object.
fn fields_of(bytes: &[u8]) -> Result<Map<String, Value>, String> {
    let text = without_comments(bytes).map_err(|error| error.to_string())?;
    if text.trim().is_empty() { Ok(Map::new()) } else { serde_json::from_str(&text).map_err(|error| error.to_string()) }
}

impl Catalogue {
    /// For each file that cannot be read among those that hold in a folder, what to tell the user.
    pub fn tsconfig_problems(&self, folder: &FilePath) -> Vec<String> {
        let named = |folder: FilePath| ["tsconfig.json", "jsconfig.json"].map(|name| folder.join(name));
        let mut candidates = std::iter::once(folder.clone()).chain(folder.ancestors()).flat_map(named);
        let nearest = candidates.find(|path| self.tsconfigs.contains_key(path));
        let describe = |path: FilePath| {
            let problem = self.tsconfigs.get(&path)?.problem.as_ref()?;
            Some(format!("{path} is not valid: {problem}. Until you mend it, `affected` lists every test around it"))
        };
        nearest.iter().flat_map(|path| self.tsconfig_chain(path, true)).filter_map(describe).collect()
    }

    /// The file itself, what it extends, nearest first, and with `references` what any of them refers to.
    pub fn tsconfig_chain(&self, path: &FilePath, references: bool) -> Vec<FilePath> {
        let (mut chain, mut next) = (vec![path.clone()], 0);
        while let Some(own) = chain.get(next).and_then(|path| self.tsconfigs.get(path)) {
            for other in own.extends.iter().rev().chain(own.references.iter().filter(|_| references)) {
                if !chain.contains(other) {
                    chain.push(other.clone());
                }
            }
            next += 1;
        }
        chain
    }

    /// One of the `compilerOptions` that hold in a folder.
    pub fn compiler_option(&self, folder: &FilePath, name: &str) -> Option<&Value> {
        let chain = self.tsconfig_chain(&folder.join("tsconfig.json"), false);
        chain.iter().find_map(|path| self.tsconfigs.get(path)?.json["compilerOptions"].get(name))
    }
}
