//! Which project a call is about. A client may start the server anywhere, and its model may work in several.

use std::path::{Path, PathBuf};

use super::tools::Call;
use crate::model::{Error, ErrorCode, Result, Root};
use crate::store::Home;
use crate::workspace::{as_path, find_root, is_project, share_repository};

/// What the call's own arguments leave open is settled by these.
pub struct Surroundings {
    /// From `--root`.
    pub given: Option<PathBuf>,
    pub last: Option<Root>,
    /// The client's roots, as URIs.
    pub offered: Vec<String>,
    pub home: Home,
}

impl Surroundings {
    pub fn root_of(&self, call: &Call) -> Result<Root> {
        if let Some(named) = &call.root {
            let named = as_path(named);
            let exact = find_root(Some(&named), &named)?;
            return Ok(self.around(exact.path()).unwrap_or(exact));
        }
        // A test's name can hold anything, but a path rarely holds `::`.
        let paths = call.paths().into_iter().map(|text| as_path(text.split("::").next().unwrap_or(text)));
        let (absolute, relative): (Vec<PathBuf>, Vec<PathBuf>) = paths.partition(|path| path.is_absolute());
        if let Some(path) = absolute.first() {
            let message = || format!("{} is in no project. Check the path, or pass `root`", path.display());
            return self.around(path).ok_or_else(|| Error::new(ErrorCode::RejectedTarget, message()));
        }

        let mut offered: Vec<Root> = self.offered.iter().filter_map(|uri| self.around(&as_path(uri))).collect();
        offered.dedup_by(|a, b| a.path() == b.path());
        let given = self.given.as_deref().map(|given| find_root(Some(given), given)).transpose()?;
        // An agent that has moved into a work tree of its own must not be answered about the client's.
        let is_near = |last: &&Root| {
            let mut stated = given.iter().chain(&offered).peekable();
            stated.peek().is_none() || stated.any(|it| last.path().starts_with(it.path()) || share_repository(last, it))
        };
        let near = self.last.as_ref().filter(is_near).cloned();
        let usual: Vec<Root> = near.iter().chain(&given).chain(&offered).chain(&self.last).cloned().collect();
        let has_paths = |root: &&Root| relative.iter().all(|path| root.path().join(path).exists());
        if let Some(root) = usual.iter().find(has_paths).filter(|_| !relative.is_empty()) {
            return Ok(root.clone());
        }
        let own = || std::env::current_dir().ok().and_then(|folder| self.around(&folder));
        match (near.or(given), &offered[..]) {
            (Some(root), _) => Ok(root),
            (None, [only]) => Ok(only.clone()),
            (None, []) if let Some(root) = own() => Ok(root),
            (None, several) => {
                let known = if several.is_empty() { self.home.roots() } else { offered };
                let message = "tctx cannot tell which project is meant. Pass `root`, or an absolute path";
                let candidates = known.iter().map(|root| root.path().display().to_string()).collect();
                Err(Error { candidates, ..Error::new(ErrorCode::InvalidRequest, message) })
            }
        }
    }

    /// The root that the command line would find there, unless the user has trusted or given a folder inside that.
    fn around(&self, path: &Path) -> Option<Root> {
        let folder = path.ancestors().find(|above| above.is_dir())?.canonicalize().ok()?;
        let found = find_root(None, &folder).ok().filter(|root| is_project(root.path()));
        let given = self.given.as_ref().and_then(|given| given.canonicalize().ok());
        let is_inside = |above: &&Path| found.as_ref().is_none_or(|found| above.starts_with(found.path()));
        let is_chosen = |root: &Root| given.as_deref() == Some(root.path()) || self.home.trusts(root);
        folder.ancestors().take_while(is_inside).map(Root::new).find(is_chosen).or(found)
    }
}
