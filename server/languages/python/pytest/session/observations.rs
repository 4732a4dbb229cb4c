//! Turns what the probe saw a test do into inputs and blind spots.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::{Connection, Session, wire};
use crate::model::{BlindSpot, Context, Effect, Execution, FilePath, FileSet, InputKey, Observation, RunEvent, Scope};

const DECLARE_INPUTS: &str = "declare its inputs in tctx.toml, with `complete = true`";

impl Connection {
    /// Nothing if a number is not known.
    fn executions(&self, numbers: &[i32]) -> Option<Vec<Observation>> {
        let (mut started, mut observations) = (FxHashMap::<&FilePath, Vec<u32>>::default(), Vec::new());
        for &number in numbers {
            match self.functions.get(number.max(!number) as usize)? {
                Some((file, line)) if number >= 0 => started.entry(file).or_default().push(*line),
                Some((file, line)) => observations.push(Observation::Ran(file.clone(), Execution::Inspected(*line))),
                None => {}
            }
        }
        let started =
            started.into_iter().map(|(file, lines)| Observation::Ran(file.clone(), Execution::Started(lines)));
        Some(started.chain(observations).collect())
    }
}

impl Session<'_> {
    pub(super) fn observe(&mut self, connection: &mut Connection, scope: wire::Scope, observation: wire::Observation) {
        let Some(scope) = self.scope(connection, scope) else { return };
        let spot = |file: &str, line, kind: &str, effect, hint: String| {
            let file = match &scope {
                Scope::Test(test) if file.is_empty() => test.file.clone(),
                _ => self.key(file),
            };
            BlindSpot::new(&file, u32::max(line, 1), kind, effect, hint)
        };
        let everything = || vec![InputKey::Files(FileSet::Below(FilePath::root())), InputKey::Environment];
        let observation = match observation {
            wire::Observation::Uses(other) => match self.scope(connection, other) {
                Some(other) => Observation::Uses(other),
                None => return,
            },
            wire::Observation::Read(path) => Observation::Input(InputKey::Bytes(self.key(&path))),
            wire::Observation::Looked(path) if self.pytest.environment.is_below(Path::new(&path)) => return,
            wire::Observation::Looked(path) => Observation::Input(InputKey::Presence(self.key(&path))),
            wire::Observation::Listed(path) => Observation::Input(InputKey::Listing(self.key(&path))),
            wire::Observation::Tree(path) => match self.key(&path) {
                path if path.is_outside() => Observation::Input(InputKey::Listing(path)),
                path => Observation::Input(InputKey::Files(FileSet::Below(path))),
            },
            wire::Observation::Candidate(folder, stem) => {
                Observation::Input(InputKey::Stem { folder: self.key(&folder), stem })
            }
            wire::Observation::Copied(name) if Context::is_incidental(&name) => return,
            wire::Observation::Variable(name) | wire::Observation::Copied(name) => {
                Observation::Input(InputKey::Variable(name))
            }
            wire::Observation::Environment => Observation::Input(InputKey::Environment),
            wire::Observation::Wrote(path, existed) => {
                let path = self.key(&path);
                return (self.events)(RunEvent::Wrote { path, existed });
            }
            wire::Observation::Retimed(path) => {
                let path = self.key(&path);
                return (self.events)(RunEvent::Retimed(path));
            }
            wire::Observation::Compiled(path) => return self.compiled.push(self.key(&path)),
            wire::Observation::Functions(path, lines) => {
                let file = self.key(&path);
                let function = |line: Option<u32>| Some((file.clone(), line?.saturating_sub(1)));
                connection.functions.extend(lines.into_iter().map(function));
                Observation::Ran(file, Execution::Started(Vec::new()))
            }
            wire::Observation::Ran(numbers) => {
                let unknown = || vec![Observation::Spoiled("the probe named a function that it had not listed".into())];
                let observations = connection.executions(&numbers).unwrap_or_else(unknown);
                return observations.into_iter().for_each(|it| (self.events)(RunEvent::Observed(scope.clone(), it)));
            }
            wire::Observation::Unwatched(path) => Observation::Ran(self.key(&path), Execution::Unknown),
            wire::Observation::Explored(path) => Observation::Explored(path.map(|path| self.key(&path))),
            wire::Observation::Child(file, line) => {
                let spot = spot(&file, line, "child-process", Effect::Widened, DECLARE_INPUTS.into());
                Observation::Unobserved { spot, instead: everything() }
            }
            wire::Observation::Lost(cause) => {
                let spot = spot(
                    "",
                    1,
                    "lost-observation",
                    Effect::Widened,
                    format!("the probe met {cause}; {DECLARE_INPUTS}"),
                );
                Observation::Unobserved { spot, instead: everything() }
            }
            wire::Observation::Native(file, line, package) => {
                let hint = format!("compiled code in `{package}` can open files unseen; {DECLARE_INPUTS}");
                let instead = vec![InputKey::Files(FileSet::DataBelow(FilePath::root()))];
                Observation::Unobserved { spot: spot(&file, line, "native-code", Effect::Widened, hint), instead }
            }
            wire::Observation::Git(file, line) => {
                let hint = "it runs git on this repository; if its state does not matter, add \"git\" to `disposable-services` in tctx.toml";
                let (volatile, widened) =
                    (spot(&file, line, "git", Effect::Volatile, hint.into()), DECLARE_INPUTS.into());
                let unobserved = Observation::Unobserved {
                    spot: spot(&file, line, "child-process", Effect::Widened, widened),
                    instead: everything(),
                };
                (self.events)(RunEvent::Observed(scope.clone(), unobserved));
                Observation::Service { spot: volatile, address: "git".into() }
            }
            wire::Observation::Service(file, line, address) => {
                let hint = format!(
                    "it connects to {address}; if that keeps no state, add it to `disposable-services` in tctx.toml"
                );
                Observation::Service { spot: spot(&file, line, "service", Effect::Volatile, hint), address }
            }
            wire::Observation::ScratchService => Observation::ScratchService,
            wire::Observation::Spoiled(reason) => Observation::Spoiled(reason),
        };
        (self.events)(RunEvent::Observed(scope, observation));
    }

    fn scope(&self, connection: &Connection, scope: wire::Scope) -> Option<Scope> {
        Some(match scope {
            wire::Scope::Process => Scope::Process,
            wire::Scope::Module(path) => Scope::Module(self.key(&path)),
            wire::Scope::Listing(path) => Scope::Listing(self.key(&path)),
            wire::Scope::Shared(name) => Scope::Shared(name),
            wire::Scope::Test(index) => Scope::Test(connection.tests.get(index)?.clone()),
        })
    }
}
