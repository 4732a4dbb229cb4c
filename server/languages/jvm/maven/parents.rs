//! What a module inherits from the parents that are not in the workspace, as the local repository has them.

use std::path::{Path, PathBuf};

use super::lineage::{SUREFIRE, Surefire};
use super::pom::Pom;
use crate::languages::jvm::run::Round;
use crate::model::read_file;

/// Parents may name one another in a circle.
const MAX_PARENTS: usize = 16;

#[derive(Default)]
pub struct Parents {
    poms: Vec<Pom>,
    /// Maven has yet to fetch one.
    is_partial: bool,
    /// Those that can change.
    pub snapshots: Vec<PathBuf>,
}

pub fn repository(round: &Round) -> PathBuf {
    let (toolchain, context) = (&round.runner.toolchain.value, &round.runner.context);
    let folder = round.runner.host.root.absolute(&round.build.folder);
    let config = read_file(&folder.join(".mvn/maven.config")).unwrap_or_default();
    let config = String::from_utf8_lossy(&config);
    let options = [context.get("MAVEN_ARGS"), Some(&config), context.get("MAVEN_OPTS")].into_iter().flatten();
    let mut words = toolchain.arguments.iter().map(String::as_str).chain(options.flat_map(str::split_whitespace));
    let settings = read_file(&toolchain.user_folder.join("settings.xml")).and_then(|bytes| Pom::parse(&bytes));
    let named = words.find_map(|it| it.strip_prefix("-Dmaven.repo.local="));
    let named = named.or(settings.as_ref().and_then(|it| it.get("localRepository")).filter(|it| !it.contains("${")));
    named.map_or_else(|| toolchain.user_folder.join("repository"), |it| folder.join(it))
}

impl Parents {
    pub fn of(repository: &Path, module: &Surefire) -> Parents {
        let (mut parents, mut next) = (Parents::default(), module.outside_parent.clone());
        while let Some(path) = next.take().filter(|_| parents.poms.len() < MAX_PARENTS) {
            parents.snapshots.extend(path.ends_with("SNAPSHOT.pom").then(|| repository.join(&path)));
            let pom = read_file(&repository.join(path)).and_then(|bytes| Pom::parse(&bytes));
            parents.is_partial = pom.is_none();
            next = pom.as_ref().and_then(Pom::parent_in_repository);
            parents.poms.extend(pom);
        }
        parents
    }

    fn values(&self) -> impl Iterator<Item = &(String, String)> {
        self.poms.iter().flat_map(|pom| &pom.values)
    }

    pub fn may_exclude(&self) -> bool {
        self.is_partial || self.values().any(|(path, _)| path.starts_with(SUREFIRE) && path.ends_with("/exclude"))
    }

    /// The property through which a parent lets the user choose the `java` of the tests, if nothing has set it.
    pub fn jvm_property(&self) -> Option<&str> {
        let (_, value) = self.values().find(|(path, _)| path.starts_with(SUREFIRE) && path.ends_with("/jvm"))?;
        let name = value.strip_prefix("${")?.strip_suffix('}')?;
        let is_set =
            |(path, value): &(String, String)| path.strip_prefix("properties/") == Some(name) && !value.is_empty();
        (!self.values().any(is_set)).then_some(name)
    }
}
