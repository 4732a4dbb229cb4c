//! pytest as the loader of the workspace's own extension modules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::Pytest;
use crate::languages::Host;
use crate::languages::bridges::{Loader, Product, ProductKind};
use crate::languages::python::environment::Environment;
use crate::languages::python::interpreter::Interpreter;
use crate::model::{Context, Result, Scope};
use crate::process::Command;

#[async_trait]
impl Loader for Pytest {
    fn kind(&self) -> ProductKind {
        ProductKind::Extension
    }

    fn host(&self) -> &Host {
        &self.host
    }

    fn context(&self) -> &Context {
        &self.context
    }

    fn installed(&self, product: &Product) -> Vec<(PathBuf, Option<Scope>)> {
        let builds = self.environment.compiled().iter().filter(|it| it.is_build_of(product));
        builds.map(|it| (it.path.clone(), Some(Scope::Shared(it.package.clone())))).collect()
    }

    fn command(&self, program: &Path, folder: &Path) -> Command {
        self.environment.activated(program, folder, &self.context)
    }

    async fn renewed(&self) -> Result<Arc<dyn Loader>> {
        let path = self.environment.description.executable.clone();
        let python = &Interpreter { path, origin: "an earlier search", lender: None };
        let environment = Arc::new(Environment::inspect(&self.host, python, &self.folder, &self.context).await?);
        Ok(Arc::new(Pytest { environment, ..self.clone() }))
    }
}
