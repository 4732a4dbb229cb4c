//! Leads from code that reads a Protobuf or GraphQL document to those which that imports, since a loader follows them.

use std::sync::Arc;

use super::crossing;
use crate::graph::{Bridge, Link, Linked, Providers, Via};
use crate::model::FilePath;
use crate::syntax::Facts;
use crate::syntax::ports::{Port, Topic};

#[derive(Debug)]
pub struct Documents;

impl Bridge for Documents {
    fn index(&self, files: &dyn Linked) -> Option<Arc<dyn Providers>> {
        (!files.ports(Topic::Documents).is_empty()).then(|| Arc::new(Documents) as _)
    }
}

impl Providers for Documents {
    /// A guess, because a probe or a build shows which of them were really read.
    fn crossings(&self, files: &dyn Linked, path: &FilePath, _facts: &Facts) -> Vec<Link> {
        let has_imports = |link: &&Link| files.facts(&link.to).is_some_and(|it| it.ports.contains(&Port::Document));
        let read =
            files.links(path).iter().filter(|link| matches!(link.via, Via::Data | Via::Embed)).filter(has_imports);
        read.flat_map(|it| files.links(&it.to).iter().map(|import| crossing(it.from, &import.to, Via::Guess))).collect()
    }
}
