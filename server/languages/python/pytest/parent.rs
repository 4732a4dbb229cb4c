//! A warm parent: a pytest that has stopped short of the project's code, and forks for each run.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use rustc_hash::FxHashMap;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::Pytest;
use super::runner::Rendezvous;
use super::wire::{self, Lessons, Order, Reply, line_of};
use crate::languages::JobFiles;
use crate::model::{Context, Result, text_from_name};
use crate::process::{BACKGROUND_NICENESS, Child, Command, Tail};

/// The reply to an order, and if it was to fork, the child's exit.
type Answer = (Reply, oneshot::Receiver<ExitStatus>);
/// With whoever waits for the answer, if there is to be one.
type Letter = (Vec<u8>, Option<oneshot::Sender<Answer>>);

/// The process ends when this is dropped, and takes its children with it.
pub struct Parent {
    id: Option<u32>,
    variables: BTreeMap<String, String>,
    orders: mpsc::UnboundedSender<Letter>,
}

impl Parent {
    pub fn start(pytest: &Pytest) -> Result<Parent> {
        let Rendezvous { folder, listener, command } = pytest.rendezvous()?;
        let job = wire::Job { is_parent: true, ..pytest.describe(&JobFiles::Among(Vec::new()), &[], folder.path())? };
        let variables = command.variables();
        let process = command.spawn_server()?;
        let (id, (orders, inbox)) = (process.id(), mpsc::unbounded_channel());
        tokio::spawn(async move {
            let unwanted = CancellationToken::new();
            let serving = async {
                if let Ok((stream, _)) = listener.accept().await {
                    drop(folder);
                    relay(stream, &line_of(&job), inbox).await;
                }
                unwanted.cancel();
                std::future::pending().await
            };
            let ended = tokio::select! { ended = process.finish(&unwanted) => ended, never = serving => never };
            tracing::debug!(?ended, "a warm parent has ended");
        });
        Ok(Parent { id, variables, orders })
    }

    /// Missing once the process has gone.
    pub fn id(&self) -> Option<u32> {
        self.id.filter(|_| !self.orders.is_closed())
    }

    /// Returns whether the parent is fit to fork.
    pub async fn preload(&self, lessons: Lessons) -> bool {
        matches!(self.ask(&Order::Preload(lessons)).await, Some((Reply::Ready, _)))
    }

    /// Stands in for starting the command with more arguments. `None` if the parent cannot.
    pub async fn fork(
        &self,
        mut command: Command,
        arguments: Vec<String>,
        scratch: &Path,
        is_background: bool,
    ) -> Result<Option<Child>> {
        let (tree, wanted) = (command.mark()?, command.variables());
        let changed =
            wanted.keys().chain(self.variables.keys()).filter(|name| wanted.get(*name) != self.variables.get(*name));
        let variables: BTreeMap<_, _> = changed.map(|name| (name.clone(), wanted.get(name).cloned())).collect();
        let output = scratch.join("output");
        let tail = Tail::at(&output)?;
        let order = Order::Fork {
            differs: !variables.keys().all(|name| Context::is_incidental(name)),
            variables,
            arguments,
            output: text_from_name(output.as_os_str()),
            niceness: if is_background { BACKGROUND_NICENESS } else { 0 },
        };
        let Some((Reply::Forked(id), exit)) = self.ask(&order).await else { return Ok(None) };
        // A child that has lost its parent is killed, since nobody could tell how it ended.
        let exit = async { Some(exit.await.unwrap_or(ExitStatus::from_raw(libc::SIGKILL))) };
        Ok(Some(Child::adopt(Some(id), exit, tree, tail)))
    }

    pub fn rest(&self) {
        let _ = self.orders.send((line_of(&Order::Rest), None));
    }

    async fn ask(&self, order: &Order) -> Option<Answer> {
        let (asker, answer) = oneshot::channel();
        self.orders.send((line_of(order), Some(asker))).ok()?;
        answer.await.ok()
    }
}

/// Sends one order at a time, until either side has gone.
async fn relay(mut stream: UnixStream, greeting: &[u8], mut orders: mpsc::UnboundedReceiver<Letter>) -> Option<()> {
    let (reader, mut writer) = stream.split();
    let mut lines = BufReader::new(reader).lines();
    let (mut waiting, mut children) = (None::<oneshot::Sender<Answer>>, FxHashMap::default());
    writer.write_all(greeting).await.ok()?;
    loop {
        tokio::select! {
            order = orders.recv(), if waiting.is_none() => {
                let (line, asker) = order?;
                writer.write_all(&line).await.ok()?;
                waiting = asker;
            }
            // Whoever asked has given up, and the answer may never come.
            () = async { if let Some(asker) = &mut waiting { asker.closed().await } }, if waiting.is_some() => return None,
            line = lines.next_line() => {
                let (exited, exit) = oneshot::channel();
                let reply = serde_json::from_str(&line.ok()??).ok()?;
                match &reply {
                    Reply::Exited(id, status) => {
                        children.remove(id).map(|exited: oneshot::Sender<_>| exited.send(ExitStatus::from_raw(*status)));
                        continue;
                    }
                    Reply::Forked(id) => drop(children.insert(*id, exited)),
                    Reply::Refused(reason) => tracing::debug!("a warm parent will not fork: {reason}"),
                    Reply::Ready => {}
                }
                let _ = waiting.take()?.send((reply, exit));
            }
        }
    }
}
