//! The packages that only the go command can find, such as those in the module cache.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio_util::sync::CancellationToken;

use super::reach::Calls;
use crate::model::Result;
use crate::process::Command;

const FIELDS: &str = "-json=ImportPath,Dir,Standard,Module,Imports,GoFiles,CgoFiles,Error";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Described {
    import_path: String,
    pub dir: PathBuf,
    pub standard: bool,
    pub module: ModuleName,
    pub imports: Vec<String>,
    pub go_files: Vec<String>,
    pub cgo_files: Vec<String>,
    error: Option<IgnoredAny>,
    #[serde(skip)]
    pub calls: OnceLock<Calls>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ModuleName {
    pub path: String,
}

/// By import path. It holds for as long as the manifests do.
#[derive(Default)]
pub struct Published(Mutex<FxHashMap<String, Arc<Described>>>);

impl Published {
    pub fn get(&self, import: &str) -> Option<Arc<Described>> {
        self.0.lock().get(import).cloned()
    }

    /// Has `go list` describe those that are not known yet, with all that they import. What it cannot find stays unknown.
    pub async fn learn(&self, imports: Vec<&str>, list: Command, cancel: &CancellationToken) -> Result<()> {
        let is_path = |import: &str| !import.starts_with('-') && !import.contains("...");
        let mut unknown: Vec<&str> = imports.into_iter().filter(|it| is_path(it) && self.get(it).is_none()).collect();
        unknown.sort_unstable();
        unknown.dedup();
        if unknown.is_empty() {
            return Ok(());
        }
        let mut output = Vec::new();
        let list = list.args(["-e", "-deps", FIELDS]).args(unknown);
        list.lines(false, cancel, &mut |line| output.extend_from_slice(line)).await?;
        let described = serde_json::Deserializer::from_slice(&output).into_iter::<Described>().map_while(Result::ok);
        let found = described.filter(|it| it.error.is_none()).map(|it| (it.import_path.clone(), Arc::new(it)));
        self.0.lock().extend(found);
        Ok(())
    }
}
