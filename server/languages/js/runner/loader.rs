//! A JavaScript runner as the loader of the workspace's own WebAssembly packages.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::JsRunner;
use crate::languages::Host;
use crate::languages::bridges::{Loader, Product, ProductKind};
use crate::model::{Context, Result, Scope};
use crate::process::Command;

#[async_trait]
impl Loader for JsRunner {
    fn kind(&self) -> ProductKind {
        ProductKind::WebAssembly
    }

    fn host(&self) -> &Host {
        &self.unit.shared.host
    }

    fn context(&self) -> &Context {
        &self.context
    }

    /// The probe follows a link out of `node_modules` by itself, so only a copy needs finding.
    fn installed(&self, product: &Product) -> Vec<(PathBuf, Option<Scope>)> {
        let folder = self.unit.folder();
        let packages =
            folder.ancestors().flat_map(|above| product.packages().map(|it| above.join("node_modules").join(it)));
        let copies =
            packages.filter_map(|it| it.canonicalize().ok()).filter(|it| it.iter().any(|name| name == "node_modules"));
        let files = copies.flat_map(|it| it.read_dir().into_iter().flatten().flatten());
        files.filter(|it| product.is_built_as(&it.file_name().to_string_lossy())).map(|it| (it.path(), None)).collect()
    }

    /// With the packages' programs on `PATH`, as a script of `package.json` has them.
    fn command(&self, program: &Path, folder: &Path) -> Command {
        let (own, path) = (self.unit.folder(), self.context.path("PATH").unwrap_or_default());
        let programs = own.ancestors().map(|above| above.join("node_modules/.bin")).filter(|it| it.is_dir());
        let joined = std::env::join_paths(programs.chain(std::env::split_paths(&path)));
        Command::new(program, folder, &self.context).env("PATH", joined.unwrap_or_else(|_| path.clone().into()))
    }

    async fn renewed(&self) -> Result<Arc<dyn Loader>> {
        Ok(Arc::new(JsRunner::new(self.unit.clone(), self.context.clone(), &self.unit.shared.host.root).await?))
    }
}
