//! A Node process that drives a runner, with the connections of its workers.

use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use super::wire::Message;
use crate::languages::Host;
use crate::model::{Error, Result, text_from_name};
use crate::process::Command;

/// How long a process that was asked to stop has to come to rest, before it is killed.
const GRACE: Duration = Duration::from_millis(500);
/// Once the process has gone, only a child that escaped its group can still hold a connection open.
const LAST_MESSAGES: Duration = Duration::from_secs(1);

type Replies = mpsc::UnboundedSender<Value>;
type Received = (Result<Message, String>, Replies);

/// Dropping it ends the process and all that it has started.
pub struct Driver {
    folder: TempDir,
    id: Option<u32>,
    messages: mpsc::UnboundedReceiver<Received>,
    accepting: AbortOnDropHandle<()>,
    exit: tokio::task::JoinHandle<Result<(ExitStatus, String)>>,
    kill: DropGuard,
    /// To the main process, once it has asked for an order.
    control: Option<Replies>,
}

pub enum Outcome {
    Resting,
    Unfit,
    Exited(ExitStatus, String),
}

impl Driver {
    pub fn start(host: &Host, command: Command) -> Result<Driver> {
        let folder =
            tempfile::tempdir_in(host.home.socket_folder()?).map_err(Error::cannot("make a scratch folder"))?;
        let text = |path: &Path| text_from_name(path.as_os_str());
        let places = json!({ "root": text(host.root.path()), "state": text(host.home.path()) });
        std::fs::write(folder.path().join("places.json"), places.to_string())
            .map_err(Error::cannot("brief the probe"))?;
        let listener =
            UnixListener::bind(folder.path().join("socket")).map_err(Error::cannot("listen for the probe"))?;
        let child = command.env("TCTX_PROBE", folder.path()).spawn()?;

        let ((sender, messages), kill) = (mpsc::unbounded_channel(), CancellationToken::new());
        let accepting = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(stream, sender.clone()));
            }
        }));
        let (id, killed) = (child.id(), kill.clone());
        let exit = tokio::spawn(async move { child.finish(&killed).await });
        Ok(Driver { folder, id, messages, accepting, exit, kill: kill.drop_guard(), control: None })
    }

    pub fn is_alive(&self) -> bool {
        !self.exit.is_finished()
    }

    pub fn process(&self) -> Option<u32> {
        self.id.filter(|_| self.is_alive())
    }

    /// A process cannot take back its priority, so only the workers of a warm one give up theirs.
    pub fn set_background(&self, is_background: bool) {
        let mark = self.folder.path().join("background");
        let _ = if is_background { std::fs::write(mark, "") } else { std::fs::remove_file(mark) };
    }

    /// `receive` returns the answer to a question.
    pub async fn carry_out(
        &mut self,
        order: &Value,
        receive: &mut (dyn FnMut(Result<Message, String>) -> Option<Value> + Send),
        stop: &CancellationToken,
    ) -> Result<Outcome> {
        let copies = self.folder.path().join("compiled");
        let _ = std::fs::remove_dir_all(&copies);
        std::fs::create_dir_all(copies).map_err(Error::cannot("make a scratch folder"))?;
        self.tell(Value::Null);
        let mut deadline = None;
        let exit = loop {
            tokio::select! {
                biased;
                () = stop.cancelled(), if deadline.is_none() => {
                    self.tell("stop".into());
                    deadline = Some(tokio::time::Instant::now() + GRACE);
                }
                Some((message, replies)) = self.messages.recv() => match message {
                    Ok(Message::Resting) => return Ok(Outcome::Resting),
                    Ok(Message::Unfit) => return Ok(Outcome::Unfit),
                    Ok(Message::Ready) => {
                        self.control = Some(replies);
                        self.tell(order.clone());
                    }
                    message => drop(receive(message).map(|answer| replies.send(answer))),
                },
                exit = &mut self.exit => break exit,
                Some(()) = futures::future::OptionFuture::from(deadline.map(tokio::time::sleep_until)) => {
                    self.kill.token().cancel();
                    break (&mut self.exit).await;
                }
            }
        };
        self.accepting.abort();
        let last = async {
            while let Some((message, _)) = self.messages.recv().await {
                receive(message);
            }
        };
        let _ = tokio::time::timeout(LAST_MESSAGES, last).await;
        let (status, output) = exit.map_err(Error::cannot("wait for the runner"))??;
        Ok(Outcome::Exited(status, output))
    }

    fn tell(&self, message: Value) {
        self.control.as_ref().map(|control| control.send(message));
    }
}

async fn serve(mut stream: UnixStream, messages: mpsc::UnboundedSender<Received>) {
    let ((reader, mut writer), (replies, mut answers)) = (stream.split(), mpsc::unbounded_channel::<Value>());
    let read = async {
        let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, reader), Vec::new());
        // A line without its end was cut short by the process's death.
        while reader.read_until(b'\n', &mut line).await.is_ok() && line.ends_with(b"\n") {
            let _ = messages.send((serde_json::from_slice(&line).map_err(|error| error.to_string()), replies.clone()));
            line.clear();
        }
    };
    let write = async {
        while let Some(answer) = answers.recv().await {
            let _ = writer.write_all(format!("{answer}\n").as_bytes()).await;
        }
    };
    tokio::select! { () = read => {}, () = write => {} }
}
