//! C#: static analysis, and `dotnet test` by way of the command runner.

mod analysis;
mod inputs;
mod projects;
mod resolver;
mod runner;
mod unit;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use self::analysis::CSharpGrammar;
use self::projects::Projects;
use self::resolver::CSharpResolver;
use self::unit::DotnetUnit;
use super::{Host, Language, Unit};
use crate::graph::Resolver;
use crate::model::{Aspect, Config, FilePath};
use crate::syntax::{Grammar, Scope};

/// Solutions and projects have names of their own, but this stands above them.
pub const MANIFEST: &str = "Directory.Build.props";

pub struct CSharp {
    host: Host,
    resolver: Mutex<Arc<CSharpResolver>>,
    builder: Arc<runner::Builder>,
}

impl CSharp {
    pub fn new(host: Host) -> CSharp {
        CSharp { host, resolver: Mutex::default(), builder: Arc::default() }
    }
}

impl Language for CSharp {
    fn grammar(&self) -> &'static dyn Grammar {
        &CSharpGrammar
    }

    fn is_source(&self, path: &FilePath) -> bool {
        path.ends_with(".cs")
    }

    fn may_be_imported(&self, _name: &str) -> bool {
        false
    }

    fn is_manifest(&self, path: &FilePath) -> bool {
        projects::is_manifest(path)
    }

    fn survey(&self, files: &BTreeSet<FilePath>, config: &Arc<Config>) -> Vec<Arc<dyn Unit>> {
        let projects = Arc::new(Projects::survey(files, &|path| self.host.root.read(path)));
        let mut resolver = self.resolver.lock();
        if resolver.projects != projects {
            *resolver = Arc::new(CSharpResolver { projects: projects.clone() });
        }
        let unit =
            |index| DotnetUnit::new(self.host.clone(), (projects.clone(), index), self.builder.clone(), config.clone());
        super::wanted(projects.tested().map(|index| Arc::new(unit(index)) as _), files, config)
    }

    fn resolver(&self) -> Arc<dyn Resolver> {
        self.resolver.lock().clone()
    }

    fn compiled_aspect(&self, _scope: &Scope) -> Option<Aspect> {
        Some(Aspect::Whole)
    }
}
