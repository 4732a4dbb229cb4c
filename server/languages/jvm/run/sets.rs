//! The inputs that come with a source set, as scopes that its users share.

use std::collections::BTreeSet;

use super::Round;
use super::texts::{Generated, Mentioned};
use crate::graph::Files;
use crate::languages::Events;
use crate::languages::jvm::assets::is_schema;
use crate::languages::jvm::layout::{Place, is_code};
use crate::languages::jvm::toolchain::facet_of;
use crate::model::{FilePath, FileSet, InputKey, Observation, RunEvent, Scope, glob};

/// The endings of the files that are compiled or generated from, although tctx cannot parse them.
const UNPARSED: &str = "{groovy,scala,aj,clj,g4,avsc,avdl,thrift,xsd,wsdl,jj,flex}";

/// The scopes that the tests of a source set share.
#[derive(Clone, Copy, Debug)]
pub enum Shared {
    /// The set's own settings, and the files in it that no source names.
    Base,
    /// All its sources and files.
    Whole,
    /// What its generated code is made from, and what that code uses.
    Generated,
    /// For a set of tests: what the run showed all of them to rest on.
    Run,
    /// For a set of tests that ran without the tracer: all that they may have read.
    Files,
}

impl Shared {
    pub fn of(self, set: usize) -> Scope {
        Scope::Shared(format!("{self:?} {set}"))
    }
}

pub fn emit(events: Events, scope: &Scope, observations: impl IntoIterator<Item = Observation>) {
    observations.into_iter().for_each(|observation| events(RunEvent::Observed(scope.clone(), observation)));
}

fn below(folder: &FilePath, pattern: &str) -> InputKey {
    InputKey::Files(FileSet::Glob(FilePath::from(globset::escape(folder)).join(pattern).as_str().into()))
}

/// The files of the workspace but the builds' output, and the source sets that are not on the class path.
pub fn readable(round: &Round, set: usize) -> impl Iterator<Item = InputKey> {
    let mut files = round.job.sources.below(&FilePath::root());
    files.retain(|file| match round.layout.place(file) {
        Place::Sources(other) => round.workspace.index.sees(set, other),
        place => place != Place::Output,
    });
    let folders: BTreeSet<FilePath> = files.iter().flat_map(FilePath::ancestors).collect();
    // A JVM leaves the first while an agent attaches to it.
    let entries = |folder| InputKey::Entries {
        folder,
        glob: "*".into(),
        except: Some("{.attach_pid*,target,build,.gradle,.kotlin}".into()),
    };
    files.into_iter().map(InputKey::Bytes).chain(folders.into_iter().map(entries))
}

/// The files that a script's path stands for, whether or not they are ignored, and the folders where more could appear.
fn consulted(round: &Round, path: &str) -> Vec<InputKey> {
    let root = &round.runner.host.root;
    let is_input = |path: &FilePath| {
        round.layout.place(path) != Place::Output && ![".git", ".gradle", ".kotlin"].contains(&path.name())
    };
    let start = if path.starts_with('/') { "/".into() } else { root.absolute(&FilePath::root()) };
    let (mut keys, mut found) = (Vec::new(), vec![start]);
    for part in path.split('/').filter(|it| !it.is_empty()) {
        if !part.contains('*') {
            found.iter_mut().for_each(|it| it.push(part));
            continue;
        }
        let text = part.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
        let Ok(pattern) = glob(&text) else { return keys };
        let except = Some("{.attach_pid*,build,.gradle,.kotlin}".to_owned());
        keys.extend(found.iter().map(|it| InputKey::Entries {
            folder: root.key(it),
            glob: text.clone(),
            except: except.clone(),
        }));
        let entries = found.iter().flat_map(|it| it.read_dir()).flatten().flatten().map(|it| it.path());
        found = entries.filter(|it| pattern.matches(&root.key(it).name().into()) && is_input(&root.key(it))).collect();
    }
    keys.extend(found.iter().map(|it| root.key(it)).filter(is_input).map(InputKey::Bytes));
    keys
}

/// Fills the scopes of one source set, and adds it to the build gate.
pub fn describe(round: &Round, set: usize, generated: &Generated, mentioned: &Mentioned, events: Events) {
    let (workspace, project, contents) = (round.workspace, round.project(set), &round.contents[&set]);
    let module = |file: &usize| Observation::Uses(Scope::Module(workspace.index.sources[*file].path.clone()));
    let roots = round.layout.side(set).map_or(&[][..], |side| &side.roots);
    let (named_files, named_folders): (Vec<_>, Vec<_>) =
        project.inputs.iter().partition(|it| round.job.sources.is_file(it));

    let mut base = vec![InputKey::Tool(round.runner.unit.clone(), facet_of(project))];
    base.extend(workspace.inputs[set].iter().chain(&contents.strays).cloned().map(InputKey::Bytes));
    base.extend(named_folders.iter().map(|&folder| InputKey::Listing(folder.clone())));
    base.extend(roots.iter().map(|root| below(root, &format!("**/*.{UNPARSED}"))));
    base.extend(round.switches(set).map(|it| InputKey::Presence(round.runner.host.root.key(it))));
    base.extend(project.consulted.iter().flat_map(|it| consulted(round, it)));
    let mut gate = base.clone();
    gate.extend(roots.iter().map(|root| below(root, "**/*.{java,kt}")));
    for folder in contents.folders.iter().cloned() {
        base.push(match round.layout.place(&folder) {
            Place::Resources(_) => InputKey::Listing(folder),
            _ => InputKey::Entries { folder, glob: "*.*".into(), except: Some("*.{java,kt,proto}".into()) },
        });
    }
    base.extend(workspace.assets.ambient[set].iter().filter(|it| !is_schema(it)).cloned().map(InputKey::Bytes));
    base.extend(mentioned.variables(set).iter().cloned().map(InputKey::Variable));

    let mut schemas: Vec<InputKey> = roots.iter().chain(named_folders).map(|it| below(it, "**/*.proto")).collect();
    schemas.extend(named_files.into_iter().cloned().map(InputKey::Bytes));
    gate.extend(schemas.iter().cloned());
    // Whatever is made of them, it is not where tctx looked.
    base.extend(schemas.iter().filter(|_| !generated.is_in_project).cloned());
    // A processor or a filter can refuse any of these.
    gate.extend(contents.files.iter().filter(|it| !is_code(it)).cloned().map(InputKey::Bytes));

    let mut whole: Vec<InputKey> = contents.folders.iter().cloned().map(InputKey::Listing).collect();
    whole.extend(workspace.assets.all[set].iter().cloned().map(InputKey::Bytes));
    let inputs = |keys: Vec<InputKey>| keys.into_iter().map(Observation::Input);
    let inner = [Shared::Base, Shared::Generated].map(|it| Observation::Uses(it.of(set)));
    emit(events, &Shared::Base.of(set), inputs(base).chain(mentioned.by_ambient(set).iter().map(module)));
    emit(events, &Shared::Generated.of(set), inputs(schemas).chain(generated.uses.iter().map(module)));
    emit(events, &Shared::Whole.of(set), inputs(whole).chain(workspace.members[set].iter().map(module)).chain(inner));
    emit(events, &Scope::Build, inputs(gate));
}
