//! A long-running child, such as a test runner, with everything that it starts.

use std::io::PipeWriter;
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use tokio::net::unix::pipe;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::output::{Tail, read_lines};
use super::tree::{Group, Lifeline, Tree};
use super::{Command, cannot_run};
use crate::model::{Error, Result};

/// Time to tear down fixtures after an interrupt.
const GRACE: Duration = Duration::from_secs(2);

/// How much nicer than the daemon background work is.
pub const BACKGROUND_NICENESS: i32 = 10;

/// Dropping it kills its process group.
pub struct Child {
    id: Option<u32>,
    exit: Shared<BoxFuture<'static, Option<ExitStatus>>>,
    group: Group,
    tree: Tree,
    output: Tail,
    _lifeline: Option<Lifeline>,
}

impl Command {
    pub fn in_background(mut self, is_background: bool) -> Command {
        if is_background {
            // SAFETY: this only makes system calls, which is allowed between fork and exec.
            unsafe { self.0.pre_exec(|| rustix::process::nice(BACKGROUND_NICENESS).map(drop).or(Ok(()))) };
        }
        self
    }

    /// On Linux the child's group is killed when the daemon ends, however it ends.
    pub fn spawn(mut self) -> Result<Child> {
        let lifeline = Lifeline::attach(&mut self.0).map_err(cannot_run(self.0.get_program()))?;
        Ok(Child { _lifeline: Some(lifeline), ..self.spawn_server()? })
    }

    /// Runs the process to its end, handing over each line of its stdout, and returns the end of its stderr. With
    /// `merged`, the lines are those of both.
    pub async fn lines(
        mut self,
        merged: bool,
        cancel: &CancellationToken,
        on_line: &mut (dyn FnMut(&[u8]) + Send),
    ) -> Result<(ExitStatus, String)> {
        let program = self.0.get_program().to_owned();
        let (reader, writer) = std::io::pipe().map_err(cannot_run(&program))?;
        let reader = pipe::Receiver::from_owned_fd(reader.into()).map_err(cannot_run(&program))?;
        let _lifeline = Lifeline::attach(&mut self.0).map_err(cannot_run(&program))?;
        let (child, exited) = (self.start(Some((writer, merged)))?, CancellationToken::new());
        let finish = async {
            let _exited = exited.drop_guard_ref();
            child.finish(cancel).await
        };
        tokio::join!(finish, read_lines(reader, &exited, on_line)).0
    }

    /// For a process that notices the daemon's end by itself, and must then end its own children.
    pub fn spawn_server(self) -> Result<Child> {
        self.start(None)
    }

    fn start(mut self, stdout: Option<(PipeWriter, bool)>) -> Result<Child> {
        let program = self.0.get_program().to_owned();
        let (reader, writer) = std::io::pipe().map_err(cannot_run(&program))?;
        let (stdout, stderr) = match stdout {
            Some((stdout, false)) => (Ok(stdout), writer),
            Some((both, true)) => (both.try_clone(), both),
            None => (writer.try_clone(), writer),
        };
        self.0.stdout(stdout.map_err(cannot_run(&program))?).stderr(stderr);
        let tree = self.mark()?;
        super::meter::enrol(&mut self.0);
        // A daemon that a script started in the background inherits an ignored SIGINT, and would pass that on.
        // SAFETY: `signal` is allowed between fork and exec.
        unsafe {
            self.0.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        let reader = pipe::Receiver::from_owned_fd(reader.into()).map_err(cannot_run(&program))?;
        let mut child = tokio::process::Command::from(self.0).spawn().map_err(cannot_run(&program))?;
        Ok(Child::adopt(child.id(), async move { child.wait().await.ok() }, tree, Tail::of(reader)))
    }

    /// Gives the command a variable by which its descendants can be found.
    pub fn mark(&mut self) -> Result<Tree> {
        Tree::mark(&mut self.0, self.1).map_err(Error::cannot("start tctx's warden"))
    }
}

impl Child {
    /// Takes charge of a process that leads a group, and that another may have started.
    pub fn adopt(
        id: Option<u32>,
        exit: impl Future<Output = Option<ExitStatus>> + Send + 'static,
        tree: Tree,
        output: Tail,
    ) -> Child {
        Child { id, exit: exit.boxed().shared(), group: Group::led_by(id), tree, output, _lifeline: None }
    }

    /// For a process that may say how it is about to end, and then do nothing more.
    pub fn or_announced(self, announced: oneshot::Receiver<ExitStatus>) -> Child {
        let exit = self.exit.clone();
        let either = async {
            tokio::select! { Ok(status) = announced => Some(status), status = exit => status }
        };
        Child { exit: either.boxed().shared(), ..self }
    }

    pub fn id(&self) -> Option<u32> {
        self.id
    }

    /// Waits for the process, and returns the end of what it printed. Cancelling interrupts it as Ctrl-C would, and then
    /// kills it and every descendant, also those that left its group.
    pub async fn finish(mut self, cancel: &CancellationToken) -> Result<(ExitStatus, String)> {
        if cancel.run_until_cancelled(self.exit.clone()).await.is_none() {
            let before = self.tree.members(self.id);
            self.group.interrupt();
            let _ = tokio::time::timeout(GRACE, self.exit.clone()).await;
            self.tree.kill(self.id, before);
            self.group.kill();
        }
        let status = self.exit.clone().await;
        self.group.kill();
        let status = status.ok_or("it is no longer our child").map_err(Error::cannot("wait for the runner"))?;
        Ok((status, self.output.end().await))
    }
}
