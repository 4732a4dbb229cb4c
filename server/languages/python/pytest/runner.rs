//! Starts pytest with the probe, and serves the probe's connections: one, or one more for each xdist worker.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::parent::Parent;
use super::session::{Connection, Session};
use super::wire::line_of;
use super::{Keeper, SettingsFile, wire};
use crate::graph::Files;
use crate::languages::python::environment::Environment;
use crate::languages::{Ending, Events, Host, Job, JobFiles, Runner, bridges};
use crate::model::{Context, Digest, Error, FilePath, InputKey, Observation, Result, Scope, Stamped, text_from_name};
use crate::process::{Command, meter};

macro_rules! probe_files {
    ($($name:literal),*) => {
        &[$((concat!("tctx_probe/", $name, ".py"), include_str!(concat!("tctx_probe/", $name, ".py")))),*]
    };
}

const PROBE: &[(&str, &str)] = probe_files![
    "__init__",
    "__main__",
    "bytecode",
    "cautions",
    "channel",
    "children",
    "collection",
    "django_support",
    "entries",
    "execution",
    "files",
    "importlib_bootstrap",
    "imports",
    "ledger",
    "lessons",
    "memos",
    "native",
    "patches",
    "places",
    "plugin",
    "reports",
    "services",
    "spare",
    "stores",
    "cells",
    "functions",
    "glimpses",
    "lasting",
    "marks",
    "methods",
    "monitoring",
    "work",
    "surveys",
    "variables",
    "parent",
    "preloading"
];

/// Read before the probe starts, by C code, or by pytest for itself. Those that only change a display are left out.
const STEERING_VARIABLES: &[&str] = &[
    "LANG",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "DYLD_LIBRARY_PATH",
    "PYTEST_ADDOPTS",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD",
    "PYTEST_PLUGINS",
    "PYTHONASYNCIODEBUG",
    "PYTHONCOERCECLOCALE",
    "PYTHONDEVMODE",
    "PYTHONHASHSEED",
    "PYTHONINTMAXSTRDIGITS",
    "PYTHONIOENCODING",
    "PYTHONNODEBUGRANGES",
    "PYTHONOPTIMIZE",
    "PYTHONPATH",
    "PYTHONSAFEPATH",
    "PYTHONTZPATH",
    "PYTHONUTF8",
    "PYTHONWARNDEFAULTENCODING",
    "PYTHONWARNINGS",
    "PYTHON_GIL",
    "TZ",
];

/// Once pytest has gone, only a forked child that escaped its group can still hold a connection open.
const LAST_MESSAGES: Duration = Duration::from_secs(1);

const BATCH: Duration = Duration::from_millis(4);

#[derive(Clone)]
pub struct Pytest {
    pub host: Host,
    pub folder: PathBuf,
    /// The folders of the projects inside this one.
    pub nested: Vec<FilePath>,
    pub arguments: Vec<String>,
    pub settings_file: Arc<Stamped<SettingsFile>>,
    pub environment: Arc<Environment>,
    pub context: Arc<Context>,
    /// Missing where every run is to start cold.
    pub keeper: Option<Arc<Keeper>>,
}

#[async_trait]
impl Runner for Pytest {
    fn tools(&self) -> Vec<(String, Digest)> {
        static PROBE_HASH: LazyLock<Digest> = LazyLock::new(|| Digest::of_value(PROBE));
        let settings = Digest::of_value(&(self.settings_file.value.fingerprint, &self.arguments, &self.nested));
        vec![
            ("the interpreter".into(), Digest::of(&self.environment.description.build)),
            ("the installed packages".into(), self.environment.packages(&self.host.bridges.builds.products())),
            ("pytest's settings".into(), settings),
            ("tctx's probe".into(), *PROBE_HASH),
        ]
    }

    fn inputs(&self) -> Vec<InputKey> {
        let from_variable = self.context.get("PYTEST_ADDOPTS").and_then(shlex::split).unwrap_or_default();
        // Any argument may be a file of settings or of further arguments, as in `-c ci.ini` or `@tests.txt`.
        let named = self.arguments.iter().chain(&from_variable).map(|argument| {
            let value = argument.strip_prefix("-c").or(argument.strip_prefix("--config-file=")).unwrap_or(argument);
            self.folder.join(value.trim_start_matches('@'))
        });
        let files = named.filter(|path| path.is_file()).map(|path| InputKey::Bytes(self.host.root.key(path)));
        STEERING_VARIABLES.iter().map(|&name| InputKey::Variable(name.into())).chain(files).collect()
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        let (root, path) = (&self.host.root, self.host.root.absolute(file));
        let top = self.settings_file.value.folder.as_deref().unwrap_or(root.path());
        let mut modules = vec![file.clone()];
        for folder in path.ancestors().skip(1) {
            let (in_reach, in_root) = (folder.starts_with(top), folder.starts_with(root.path()));
            modules.extend(in_reach.then(|| root.key(folder.join("conftest.py"))));
            modules.extend((in_reach || in_root).then(|| root.key(folder.join("__init__.py"))));
        }
        modules
            .into_iter()
            .map(|module| Observation::Uses(Scope::Module(module)))
            .chain(bridges::beyond(file, files))
            .collect()
    }

    fn is_untouched(&self) -> bool {
        self.settings_file.is_untouched() && self.environment.is_untouched()
    }

    fn compiler(&self) -> Option<Digest> {
        Some(Digest::of(&self.environment.description.build))
    }

    async fn compiles(&self, files: &[FilePath]) -> Result<Vec<bool>> {
        // The others are beyond a bridge.
        let is_own = |path: &FilePath| path.ends_with(".py");
        let own: Vec<FilePath> = files.iter().filter(|it| is_own(it)).cloned().collect();
        let mut answers = self.environment.compiles(&self.host, &own, &self.context).await?.into_iter();
        Ok(files.iter().map(|path| !is_own(path) || answers.next().unwrap_or(false)).collect())
    }

    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        // Named files decide where pytest looks for its settings, which a parent has already done.
        let keeper = self.keeper.as_ref().filter(|_| !matches!(job.files, JobFiles::Named(_)) && !meter::is_on());
        if let Some(keeper) = keeper
            && let Some(parent) = keeper.parent(self, cancel).await
        {
            if let Some(ending) = self.attempt(job, Some(&parent), events, cancel).await? {
                return Ok(ending);
            }
            keeper.discard();
        }
        Ok(self.attempt(job, None, events, cancel).await?.unwrap_or_default())
    }
}

/// Where the probes of one run connect.
pub(super) struct Rendezvous {
    pub folder: TempDir,
    pub listener: UnixListener,
    /// Starts pytest with the probe and the project's own arguments.
    pub command: Command,
}

impl Pytest {
    pub(super) fn rendezvous(&self) -> Result<Rendezvous> {
        let home = &self.host.home;
        let folder = tempfile::tempdir_in(home.socket_folder()?).map_err(Error::cannot("make a scratch folder"))?;
        let socket = folder.path().join("probe");
        let listener = UnixListener::bind(&socket).map_err(Error::cannot("listen for the probe"))?;
        let command = self.environment.python(&self.folder, &self.context).env("TCTX_PROBE", &socket);
        let command = command.arg(home.unpack(PROBE)?.join("tctx_probe/__main__.py")).args(["-p", "tctx_probe.plugin"]);
        Ok(Rendezvous { folder, listener, command: command.args(&self.arguments) })
    }

    /// Differs whenever a process would have to start afresh, whatever it has loaded.
    pub(super) fn identity(&self) -> Digest {
        let steering: Vec<_> = STEERING_VARIABLES.iter().map(|name| self.context.get(name)).collect();
        let files =
            self.inputs().iter().filter_map(InputKey::path).map(|path| self.host.root.read(path)).collect::<Vec<_>>();
        let description = &self.environment.description;
        let tools = (self.tools(), self.environment.packages(&[]));
        Digest::of_value(&(tools, steering, files, description.executable.as_os_str(), &description.sites))
    }

    /// `None` if the parent turns out to be no stand-in for a cold start.
    async fn attempt(
        &self,
        job: &Job<'_>,
        parent: Option<&Parent>,
        events: Events<'_>,
        cancel: &CancellationToken,
    ) -> Result<Option<Ending>> {
        let Rendezvous { folder, listener, command } = self.rendezvous()?;
        let greeting = line_of(&self.describe(&job.files, job.shared_sources, folder.path())?);
        let arguments: Vec<String> = job.arguments.iter().cloned().chain(job.fail_fast.then(|| "-x".into())).collect();
        let child = match parent {
            Some(parent) => match parent.fork(command, arguments, folder.path(), job.is_background).await? {
                Some(child) => child,
                None => return Ok(None),
            },
            None => {
                let named = if let JobFiles::Named(files) = &job.files { &files[..] } else { &[] };
                let command = command.args(arguments).args(named.iter().map(|file| self.host.root.absolute(file)));
                command.in_background(job.is_background).spawn()?
            }
        };

        let session = Mutex::new(Session::new(self, job, events));
        let mut connections = FuturesUnordered::new();
        let (announce, announced) = oneshot::channel();
        let (mut announce, mut exit) = (Some(announce), std::pin::pin!(child.or_announced(announced).finish(cancel)));
        let (status, output) = loop {
            tokio::select! {
                biased;
                Ok((stream, _)) = listener.accept() => connections.push(serve(stream, &greeting, &session, cancel)),
                Some(()) = connections.next() => if let Some(code) = session.lock().exit_code {
                    announce.take().map(|announce| announce.send(ExitStatus::from_raw(i32::from(code) << 8)));
                },
                exit = &mut exit => break exit?,
            }
        };
        let _ = tokio::time::timeout(LAST_MESSAGES, connections.count()).await;
        let mut session = session.into_inner();
        if let Some(parent) = parent {
            parent.rest();
        }
        if let Some(keeper) = self.keeper.as_ref().filter(|_| !meter::is_on()) {
            keeper.learn(self, std::mem::take(&mut session.lessons), session.is_unfit);
        }
        if session.is_unfit {
            return Ok(None);
        }
        session.end(status, output, cancel.is_cancelled()).map(Some)
    }

    pub(super) fn describe(&self, files: &JobFiles, shared: &[FilePath], scratch: &Path) -> Result<wire::Job> {
        let Host { root, home, .. } = &self.host;
        let text = |path: &Path| text_from_name(path.as_os_str());
        let absolute = |files: &[FilePath]| files.iter().map(|file| text(&root.absolute(file))).collect::<Vec<_>>();
        let (only, without) = match files {
            JobFiles::AllBut(files) => (None, absolute(files)),
            JobFiles::Among(files) | JobFiles::Named(files) => (Some(absolute(files)), Vec::new()),
        };
        Ok(wire::Job {
            root: text(root.path()),
            state: text(home.path()),
            sites: self.environment.description.sites.iter().map(|site| text(site)).collect(),
            bytecode: text(&home.folder("bytecode")?),
            salt: Digest::of_value(&(
                self.tools(),
                self.context.get("PYTHONWARNINGS"),
                self.context.get("PYTEST_ADDOPTS"),
            ))
            .short(),
            scratch: text(&scratch.join("cache")),
            only,
            without,
            foreign: absolute(&self.nested),
            shared: absolute(shared),
            is_parent: false,
        })
    }
}

async fn serve(stream: UnixStream, greeting: &[u8], session: &Mutex<Session<'_>>, cancel: &CancellationToken) {
    let mut stream = BufReader::with_capacity(1 << 16, stream);
    let mut connection = Connection::default();
    let mut line = Vec::new();
    let mut reply = Some(greeting.to_vec());
    loop {
        if let Some(reply) = reply
            && stream.write_all(&reply).await.is_err()
        {
            break;
        }
        // Waking for every quick test would cost the runner more than the test does.
        if connection.is_testing() && stream.buffer().is_empty() {
            tokio::time::sleep(BATCH).await;
        }
        line.clear();
        // A line without its end was cut short by the process's death.
        if stream.read_until(b'\n', &mut line).await.is_err() || !line.ends_with(b"\n") {
            break;
        }
        let mut session = session.lock();
        reply = session.receive(&mut connection, &line).map(|chosen| line_of(&chosen));
        if session.exit_code.is_some() {
            break;
        }
    }
    if !cancel.is_cancelled() {
        session.lock().disconnect(connection);
    }
}
