//! What calls name: modules, mocks, files and contexts.

use super::import_all;
use super::values::{File, HERE, HOLE, arguments};
use crate::languages::js::names::{ending, is_among};
use crate::syntax::{Anchor, Capture, Location, Match, Node, Reference, Unknown, parts};

const MOCKS: &str = "mock doMock unstable_mockModule importMock requireMock createMockFromModule module";
const READS: &str =
    "readFile readFileSync createReadStream readdir readdirSync existsSync statSync opendir opendirSync";
const STARTS: &str = "spawn spawnSync execSync execFile execFileSync fork execa execaSync execaNode";

#[derive(Default)]
pub struct Calls {
    pub references: Vec<Reference>,
    pub unknowns: Vec<(Unknown, u32)>,
    /// It makes a stack trace in order to look at it.
    pub reads_positions: bool,
    /// It looks at some error's stack trace, which outside a test is mostly to log it.
    pub reads_stack: bool,
}

pub fn of<'a>(file: &File<'a>, matches: &[Match<'a>]) -> Calls {
    let mut calls = Calls::default();
    for found in matches {
        match (found.capture, file.text(found.node)) {
            (Capture::Call, _) => calls.call(file, found.node),
            (Capture::Member, "prepareStackTrace" | "getCallSites") => calls.reads_positions = true,
            (Capture::Member, "stack") => {
                let owner = found.node.parent().map_or("", |member| file.field(member, "object"));
                calls.reads_positions |= owner.trim_start_matches('(').starts_with("new Error");
                calls.reads_stack |= !owner.is_empty();
            }
            (Capture::Reference, name) => calls.references.extend(context_of(file, found.node, name)),
            _ => {}
        }
    }
    calls
}

/// Since React 19, a context is its own provider.
fn context_of(file: &File, node: Node, name: &str) -> Option<Reference> {
    let has_value = || node.parent().is_some_and(|it| parts(it).any(|it| file.text(it).starts_with("value=")));
    let is_provider = || name.starts_with(char::is_uppercase) && !name.contains('.') && has_value();
    match name.rsplit_once('.') {
        Some((context, "Provider")) => Some(Reference::Provides(context.into())),
        Some((context, "Consumer")) => Some(Reference::Consumes(context.into())),
        _ => is_provider().then(|| Reference::Provides(name.into())),
    }
}

impl Calls {
    fn call<'a>(&mut self, file: &File<'a>, call: Node<'a>) {
        let name = file.callee(call);
        let function = call.child_by_field_name("function");
        let owner = function.map_or("", |it| file.field(it, "object"));
        let first = || arguments(call).first().copied();
        let value = || first().map_or(HOLE.into(), |it| file.value(it));
        match (owner, name) {
            ("", "require" | "import") | ("vi" | "jest", "importActual" | "requireActual") => {
                self.import(call, &value())
            }
            ("require" | "import.meta", "resolve") => self.import(call, &value()),
            ("vi" | "vitest" | "jest" | "mock" | "t.mock", _) if is_among(MOCKS, name) => {
                // Vitest also takes `import("./path")`.
                let inner = first().filter(|it| file.callee(*it) == "import").and_then(|it| arguments(it).pop());
                self.references.push(Reference::Mock(inner.map_or_else(value, |it| file.value(it))));
            }
            ("import.meta", "glob" | "globEager") => {
                let list = first().map(|it| file.followed(it));
                let globs =
                    list.into_iter().flat_map(|it| if it.kind() == "array" { parts(it).collect() } else { vec![it] });
                let globs = globs.map(|it| file.value(it)).filter(|glob| !glob.starts_with('!'));
                self.references.extend(globs.map(|glob| Reference::Modules(glob.replace(HOLE, "*"))));
            }
            (_, "Worker" | "SharedWorker") => self.references.extend(location(&value()).map(Reference::Script)),
            (_, "URL") => self.references.extend(location(&file.value(call)).map(Reference::Data)),
            (_, "toMatchFileSnapshot") => {
                self.references.extend(location(&format!("{HERE}/{}", value())).map(Reference::Data));
            }
            (_, "useContext" | "use") if matches!(owner, "" | "React") => {
                self.references.extend(first().map(|it| Reference::Consumes(file.text(it).into())));
            }
            (_, "createElement" | "h") => {
                let context = first().and_then(|it| file.text(it).strip_suffix(".Provider"));
                self.references.extend(context.map(|it| Reference::Provides(it.into())));
            }
            _ if is_among(READS, name) => match location(&(value() + if name.contains("dir") { "/\0" } else { "" })) {
                Some(location) => self.references.push(Reference::Data(location)),
                None => self.unknown(Unknown::Read, call),
            },
            _ if is_among(STARTS, name) => self.unknown(Unknown::Process, call),
            _ if name.starts_with("load") || name.starts_with("import") => self.document(&value()),
            _ => {}
        }
    }

    /// Some loaders of GraphQL and Protobuf start from the file, and others from the working folder.
    fn document(&mut self, path: &str) {
        let path = path.replace("**/", "\u{2}").replace('*', "\0");
        let beside = (!path.starts_with(HERE)).then(|| format!("{HERE}/{path}"));
        let paths = beside.iter().chain([&path]).filter(|it| is_among("graphql graphqls gql proto", ending(it)));
        let deep = |it: Location| Location { glob: it.glob.replace('\u{2}', "**/"), ..it };
        self.references.extend(paths.filter_map(|it| location(it)).map(deep).map(Reference::Data));
    }

    fn import(&mut self, call: Node, module: &str) {
        let module = module.replace(HERE, ".");
        match module.split_once(HOLE) {
            None => self.references.push(import_all(&module)),
            Some((start, _)) if start.contains('/') => {
                let glob = globset::escape(&module).replace(HOLE, "*").replace("**", "*");
                let has_ending = glob.rsplit('/').next().is_some_and(|name| name.contains('.'));
                self.references.extend((!has_ending).then(|| Reference::Modules(format!("{glob}/index.*"))));
                self.references.push(Reference::Modules(if has_ending { glob } else { glob + ".*" }));
            }
            Some(_) => self.unknown(Unknown::Import, call),
        }
    }

    fn unknown(&mut self, unknown: Unknown, call: Node) {
        self.references.push(Reference::Unknown(unknown));
        self.unknowns.push((unknown, call.start_position().row as u32));
    }
}

/// Nothing unless the path is known to start somewhere in the project.
fn location(path: &str) -> Option<Location> {
    let (anchor, rest) = match path.strip_prefix(HERE) {
        Some(rest) => (Anchor::File, format!("..{rest}")),
        None if path.is_empty() || path.starts_with([HOLE, '/']) || path.contains(':') => return None,
        None => (Anchor::WorkingFolder, path.into()),
    };
    Some(Location { anchor, glob: globset::escape(&rest).replace(HOLE, "*").replace("**", "*") })
}
