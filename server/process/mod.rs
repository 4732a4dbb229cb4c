//! The one place that starts, limits and ends child processes. Arguments are never passed through a shell.

mod child;
pub mod launch;
pub mod meter;
mod output;
mod replace;
pub mod strays;
pub mod trace;
mod tree;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

pub use child::{BACKGROUND_NICENESS, Child};
pub use output::Tail;
use parking_lot::Mutex;
pub use replace::replace_with;
use tokio::io::AsyncWriteExt;

use crate::model::{Context, Digest, Error, ErrorCode, Result, Stamped, name_from_text, read_file, text_from_name};

/// For tools that answer a question, as opposed to running tests.
const TOOL_TIMEOUT: Duration = Duration::from_secs(120);

/// A command cannot be made without a folder and a context, so the daemon's own never leak into one.
pub struct Command(std::process::Command, tree::Servers);

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>, folder: &Path, context: &Context) -> Command {
        let mut command = std::process::Command::new(program);
        let variables = context.variables.iter().map(|(name, value)| (name_from_text(name), name_from_text(value)));
        command.current_dir(folder).env_clear().envs(variables).env("PWD", folder);
        // The client may be a test under another daemon, which would take this process for its own.
        command.env_remove(tree::TESTS_MARK).stdin(Stdio::null()).process_group(0);
        Command(command, tree::Servers::of_tests(context))
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Command {
        self.0.arg(argument);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        self.0.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Command {
        self.0.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Command {
        self.0.env_remove(name);
        self
    }

    /// For a build tool, whose servers also serve the user's own builds, and would be slow to start again.
    pub fn keeping_servers(self) -> Command {
        Command(self.0, tree::Servers::Kept)
    }

    /// All that the process would start with.
    pub fn variables(&self) -> BTreeMap<String, String> {
        self.0.get_envs().filter_map(|(name, value)| Some((text_from_name(name), text_from_name(value?)))).collect()
    }

    /// Feeds a tool its input and waits for all that it prints.
    pub async fn output(mut self, input: &[u8]) -> Result<Output> {
        let program = self.0.get_program().to_owned();
        self.0.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let _lifeline = tree::Lifeline::attach(&mut self.0).map_err(cannot_run(&program))?;
        meter::enrol(&mut self.0);
        let mut child = tokio::process::Command::from(self.0).spawn().map_err(cannot_run(&program))?;
        let _group = tree::Group::led_by(child.id());
        let stdin = child.stdin.take();
        let feed = async move {
            if let Some(mut stdin) = stdin {
                // A tool may well exit without reading.
                let _ = stdin.write_all(input).await;
            }
        };
        let finished = tokio::time::timeout(TOOL_TIMEOUT, async { tokio::join!(feed, child.wait_with_output()).1 });
        let output = finished.await.map_err(cannot_run(&program))?.map_err(cannot_run(&program))?;
        let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        Ok(Output { status: output.status, stdout: output.stdout, stderr })
    }

    /// Starts a process that outlives this one, in a session of its own and with none of this one's pipes.
    pub fn detach(
        program: &Path,
        arguments: &[OsString],
        variable: (&str, &Path),
        log: std::fs::File,
    ) -> std::io::Result<std::process::Child> {
        let mut command = std::process::Command::new(program);
        command
            // Under the name of a drop-in, tctx would take the arguments for a runner's.
            .arg0("tctx")
            .args(arguments)
            .env(variable.0, variable.1)
            // If a test has started it, it must not go with that test.
            .env_remove(tree::MARK)
            .env_remove(tree::TESTS_MARK)
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log);
        tree::in_own_session(&mut command).spawn()
    }
}

/// For a client, which has no runtime, to wait for a tool.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(Error::cannot("start a runtime"))?.block_on(work)
}

/// The first program of that name on the client's `PATH`. Relative entries are skipped: they could lead into the root.
pub fn find_program(name: &str, context: &Context) -> Option<PathBuf> {
    let path = context.path("PATH")?;
    let folders = std::env::join_paths(std::env::split_paths(&path).filter(|folder| folder.is_absolute())).ok()?;
    which::which_in(name, Some(folders), "/").ok()
}

/// The context with a `PATH` on which nothing in `folder` is found, wherever the search starts.
pub fn keeping_out_of(folder: &Path, context: &Context) -> Context {
    let leads_inside =
        |entry: &Path| entry.ancestors().any(|it| it.canonicalize().is_ok_and(|it| it.starts_with(folder)));
    let path = context.path("PATH").unwrap_or_default();
    let entries = std::env::split_paths(&path).filter(|entry| entry.is_absolute() && !leads_inside(entry));
    let mut context = context.clone();
    context.variables.insert("PATH".into(), text_from_name(&std::env::join_paths(entries).unwrap_or_default()));
    context
}

/// Tells one build of a program from another, wherever and whenever it was installed.
pub fn program_hash(path: &Path) -> Option<Digest> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Stamped<Option<Digest>>>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock();
    if let Some(hash) = known.get(path).filter(|hash| hash.holds()) {
        return hash.value;
    }
    let hash = Stamped::derive(|stamp| {
        stamp(path);
        read_file(path).map(Digest::of)
    });
    known.entry(path.to_owned()).insert_entry(hash).get().value
}

fn cannot_run<E: std::fmt::Display>(program: &OsStr) -> impl FnOnce(E) -> Error {
    move |cause| {
        Error::new(ErrorCode::MissingRunner, format!("cannot run {}: {cause}. See `tctx doctor`", program.display()))
    }
}
