//! `tsconfig.json` and the files that it extends and refers to.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Catalogue, json};
use crate::languages::js::names;
use crate::model::{FilePath, Root};

#[derive(Debug)]
pub struct Tsconfig {
    /// With absolute paths for what it extends and refers to, and without those that are installed or missing.
    pub json: Value,
    pub extends: Vec<FilePath>,
    pub references: Vec<FilePath>,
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
        let mut fields = match json(&root.read(&path).unwrap_or_default()) {
            Value::Object(fields) => fields,
            _ => Default::default(),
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
        all.insert(path, Tsconfig { json: fields.into(), extends, references });
    }
    all
}

impl Catalogue {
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
