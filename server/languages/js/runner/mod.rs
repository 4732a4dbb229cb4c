//! Runs Vitest, Jest or `node --test` under the probe in `../probe/`.

mod batches;
mod compiled;
mod driver;
mod idle;
mod keeper;
mod launch;
mod loader;
mod observations;
mod probe;
mod session;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub use self::keeper::Keeper;
pub use self::session::UNWRITTEN;

use self::driver::{Driver, Outcome};
use self::session::Session;
use self::wire::Message;
use super::catalogue::Kind;
use super::installed::{Node, Packages};
use super::unit::JsUnit;
use super::{MANIFEST, names};
use crate::graph::Files;
use crate::languages::{Ending, Events, Job, Runner, Unit, bridges};
use crate::model::{Context, Digest, FilePath, FileSet, InputKey, Observation, Result, Root, Stamped, text_from_name};
use crate::process::meter;

/// Read by Node or by a runner for itself. Those that only change a display are left out.
const STEERING_VARIABLES: &str = "NODE_ENV NODE_OPTIONS NODE_PATH NODE_ICU_DATA NODE_EXTRA_CA_CERTS \
    NODE_TLS_REJECT_UNAUTHORIZED NODE_PRESERVE_SYMLINKS NODE_PENDING_DEPRECATION NODE_NO_WARNINGS CI TZ LANG LC_ALL \
    LC_MESSAGES LC_TIME LD_PRELOAD LD_LIBRARY_PATH BABEL_ENV BROWSERSLIST BROWSERSLIST_ENV SASS_PATH UPDATE_SNAPSHOT \
    JEST_JASMINE TSX_TSCONFIG_PATH TS_NODE_PROJECT TS_NODE_TRANSPILE_ONLY TS_NODE_COMPILER_OPTIONS";
/// A file with one of these names can make a project of its folder.
const PROJECT_FILES: &str = "{vite,vitest,jest}.*";
const GATE_TIMEOUT: Duration = Duration::from_secs(120);

pub struct JsRunner {
    unit: JsUnit,
    context: Arc<Context>,
    node: Arc<Stamped<Node>>,
    packages: Arc<Packages>,
    fixed: Arc<Fixed>,
}

/// What follows from the catalogue alone.
pub struct Fixed {
    /// Each package's manifest, by its path.
    facets: Vec<(String, Digest)>,
    /// Jest puts these in place of installed packages unasked.
    package_mocks: Digest,
    files: Digest,
}

impl JsRunner {
    /// `installed_in` is the root whose `node_modules` count.
    pub async fn new(unit: JsUnit, context: Arc<Context>, installed_in: &Root) -> Result<JsRunner> {
        let (root, installations) = (&unit.shared.host.root, &unit.shared.installations);
        let node = installations.node(root, &unit.id().folder, &context).await?;
        let packages = installations.packages(installed_in, &unit.catalogue, unit.homes());
        let fixed = unit.runner_facts.get_or_init(|| Arc::new(Fixed::of(&unit))).clone();
        Ok(JsRunner { unit, context, node, packages, fixed })
    }

    /// Through a warm driver if there is one, and it finds itself fit.
    async fn carry_out(
        &self,
        order: Value,
        is_background: bool,
        receive: &mut (dyn FnMut(Result<Message, String>) -> Option<Value> + Send),
        stop: &CancellationToken,
    ) -> Result<Outcome> {
        let (unit, shared) = (&self.unit, &self.unit.shared);
        // Only one driver is kept for a unit, and that is the one for its test script.
        let is_usual = *unit.invocation() == unit.suite().invocation && order["keepsOrder"] != true && !meter::is_on();
        let stays = is_usual && unit.kind() == Kind::Vitest && unit.config.javascript.warm.is_on();
        let variables: Vec<_> =
            self.context.variables.iter().filter(|(name, _)| !Context::is_incidental(name)).collect();
        let versions = unit.catalogue.packages.value.get(&unit.id().folder).map(|it| &it.text);
        let identity = Digest::of_value(&(self.tools(), variables, self.fixed.files, versions));

        let mut warm = is_usual.then(|| shared.keeper.take(unit.id(), identity)).flatten();
        loop {
            let start = || Driver::start(&shared.host, self.command()?.in_background(is_background && !stays));
            let mut driver = warm.take().map_or_else(start, Ok)?;
            driver.set_background(is_background && stays);
            match driver.carry_out(&order, receive, stop).await? {
                Outcome::Unfit => continue,
                Outcome::Resting if stays => shared.keeper.keep(unit.id().clone(), identity, driver),
                Outcome::Resting => {}
                exited => return Ok(exited),
            }
            return Ok(Outcome::Resting);
        }
    }

    fn text(&self, path: &FilePath) -> String {
        text_from_name(self.unit.shared.host.root.absolute(path).as_os_str())
    }

    /// What `node --test` would find. It knows nothing of ignore files.
    fn node_files(&self) -> Vec<String> {
        let (unit, root) = (&self.unit, &self.unit.shared.host.root);
        let invocation = &unit.suite().invocation;
        let takes_typescript = self.node.value.version >= (22, 18)
            || !invocation.arguments.is_empty()
            || invocation.node_flags.iter().any(|it| it.ends_with("-types") || it.ends_with("tsx"));
        let mut walk = ignore::WalkBuilder::new(unit.folder());
        walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
        walk.filter_entry(|entry| entry.file_name() != "node_modules" && !entry.path().join("CACHEDIR.TAG").exists());
        let paths = walk.build().flatten().map(|entry| root.key(entry.path()));
        let is_taken = |path: &FilePath| unit.claims(path) && (takes_typescript || !names::is_typescript(path));
        paths.filter(is_taken).map(|path| self.text(&path)).collect()
    }
}

impl Fixed {
    fn of(unit: &JsUnit) -> Fixed {
        let catalogue = &unit.catalogue;
        let facets =
            catalogue.packages.value.iter().map(|(folder, it)| (folder.join(MANIFEST).to_string(), it.fingerprint));
        let is_of_package = |path: &&FilePath| {
            let Some((folder, name)) = path.rsplit_once("__mocks__/") else { return false };
            let installed = format!("node_modules/{}/{MANIFEST}", names::stem(name));
            catalogue.script_at(&format!("{folder}{name}").into()).is_none()
                || super::installed::find_above(&unit.folder(), &installed).is_some()
        };
        let own = catalogue.files.range(unit.id().folder.descendants()).filter(|_| unit.kind() == Kind::Jest);
        let package_mocks = Digest::of_value(&own.filter(is_of_package).collect::<Vec<_>>());
        Fixed { facets: facets.collect(), package_mocks, files: Digest::of_value(&catalogue.files) }
    }
}

#[async_trait]
impl Runner for JsRunner {
    fn tools(&self) -> Vec<(String, Digest)> {
        let suite = self.unit.suite();
        vec![
            ("Node".into(), Digest::of(&self.node.value.build)),
            ("the installed packages".into(), self.packages.fingerprint.value),
            ("the test script".into(), Digest::of_value(&(self.unit.invocation(), suite.checks_types))),
            ("the set of mocks for installed packages".into(), self.fixed.package_mocks),
            ("tctx's probe".into(), *probe::FINGERPRINT),
        ]
    }

    fn facets(&self) -> Vec<(String, Digest)> {
        self.fixed.facets.clone()
    }

    fn inputs(&self) -> Vec<InputKey> {
        let (invocation, start) = (self.unit.invocation(), self.working_folder());
        let variables = STEERING_VARIABLES.split_whitespace().map(String::from).chain(invocation.named_variables());
        // What is read before the probe starts, as in `--env-file=.env.test`.
        let named = invocation.wrapper.iter().chain(invocation.node_flags.iter().filter(|it| it.contains("-file")));
        let named = named.filter_map(|word| start.follow(word.rsplit('=').next().filter(|it| it.contains('.'))?));
        let wrapped = (!invocation.wrapper.is_empty()).then(|| FileSet::Glob(start.join(".env*").to_string()));
        variables
            .map(InputKey::Variable)
            .chain(named.map(InputKey::Bytes))
            .chain(wrapped.map(InputKey::Files))
            .collect()
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        let entries =
            |folder| InputKey::Entries { folder, glob: PROJECT_FILES.into(), except: Some("*.timestamp-*".into()) };
        file.ancestors().map(entries).map(Observation::Input).chain(bridges::beyond(file, files)).collect()
    }

    fn is_untouched(&self) -> bool {
        self.node.is_untouched() && self.packages.is_untouched() && self.unit.catalogue.packages.is_untouched()
    }

    fn compiler(&self) -> Option<Digest> {
        Some(Digest::of_value(&(self.unit.id(), self.tools())))
    }

    async fn compiles(&self, files: &[FilePath]) -> Result<Vec<bool>> {
        // The others count whole, so only their comments and layout can differ from what has compiled before.
        let needs_gate = |path: &&FilePath| {
            names::is_script(path) && !(self.unit.suite().checks_types && names::is_typescript(path))
        };
        let asked: Vec<String> = files.iter().filter(needs_gate).map(|path| self.text(path)).collect();
        let mut answers = Vec::new();
        if !asked.is_empty() {
            let mut receive = |message| match message {
                Ok(Message::Checked(checked)) => {
                    answers = checked;
                    None
                }
                Ok(Message::Observed(_)) => Some(Value::Null),
                _ => None,
            };
            let never = CancellationToken::new();
            let checking = self.carry_out(json!({ "check": asked }), false, &mut receive, &never);
            tokio::time::timeout(GATE_TIMEOUT, checking).await.ok().transpose()?;
        }
        // Without an answer a file counts as its bytes, and the run will tell.
        let mut answers = answers.into_iter();
        Ok(files.iter().map(|path| !needs_gate(&path) || answers.next().unwrap_or(false)).collect())
    }

    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        let stop = cancel.child_token();
        let files = if self.unit.kind() == Kind::Node { self.node_files() } else { Vec::new() };
        let mut session = Session::new(self, job, events, &stop);
        let keeps_order = self.unit.variant().is_some_and(|variant| variant.is_indivisible);
        let order = json!({ "files": files, "keepsOrder": keeps_order });
        let outcome = self.carry_out(order, job.is_background, &mut |it| session.receive(it), &stop).await?;
        Ok(session.end(outcome))
    }
}
