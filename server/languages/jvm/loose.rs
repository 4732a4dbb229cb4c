//! The test classes that no Maven or Gradle build has. tctx can say what reaches them, but cannot run them.

use std::sync::Arc;

use async_trait::async_trait;

use super::analysis::Dialect;
use super::layout::{Layout, Place};
use super::names;
use crate::graph::Files;
use crate::languages::{Check, Linter, Runner, SourceFile, Unit};
use crate::model::{Context, Error, ErrorCode, FilePath, Result, TestId, UnitId};

pub struct LooseTests {
    id: UnitId,
    layout: Arc<Layout>,
}

impl LooseTests {
    pub fn new(layout: Arc<Layout>) -> LooseTests {
        LooseTests { id: UnitId { runner: "junit".into(), folder: FilePath::root() }, layout }
    }
}

#[async_trait]
impl Unit for LooseTests {
    fn id(&self) -> &UnitId {
        &self.id
    }

    fn on_request(&self) -> bool {
        false
    }

    fn owns(&self, path: &FilePath) -> bool {
        Dialect::of(path).is_some() && self.layout.place(path) == Place::Nowhere
    }

    fn claims(&self, path: &FilePath) -> bool {
        self.is_named_like_tests(path)
    }

    fn is_named_like_tests(&self, path: &FilePath) -> bool {
        self.owns(path) && names::is_named_like_tests(path)
    }

    fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        if self.owns(source.path) { names::tests_in(source.facts) } else { Vec::new() }
    }

    fn definition_of<'a>(&self, test: &'a str) -> &'a str {
        names::definition_of(test)
    }

    fn is_configured_by(&self, _path: &FilePath) -> bool {
        false
    }

    fn command(&self, _tests: &[TestId], _files: &dyn Files) -> Vec<String> {
        Vec::new()
    }

    fn is_runnable(&self) -> bool {
        false
    }

    async fn runner(&self, _context: &Arc<Context>) -> Result<Arc<dyn Runner>> {
        Err(Error::new(
            ErrorCode::MissingRunner,
            "no Maven or Gradle build has these tests. Add one, or a command in tctx.toml",
        ))
    }

    async fn linters(&self, _context: &Arc<Context>) -> Vec<Arc<dyn Linter>> {
        Vec::new()
    }

    async fn doctor(&self, _context: &Arc<Context>, _trusted: bool) -> Vec<Check> {
        Vec::new()
    }
}
