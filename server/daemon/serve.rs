//! The serving side: a lock file elects the daemon, which listens on a socket that only its user can reach.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use tokio::net::UnixListener;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

use crate::lsp::{self, Server};
use crate::model::{Error, Result, Root};
use crate::process::strays;
use crate::store::{Home, await_eviction};
use crate::workspace::{QUIET, Workspace};

/// With no client and no run. Results outlive the daemon, so leaving costs only the next start.
const IDLE: Duration = Duration::from_secs(30 * 60);
/// How often a daemon checks that its root and its socket still exist.
const CHECK: Duration = Duration::from_secs(2);
/// Lets the reports of the runs that were stopped reach their clients.
const LAST_REPLIES: Duration = Duration::from_millis(100);

/// Returns false at once if another daemon has the root.
pub fn serve(root: Root, home: Home) -> Result<bool> {
    start_logging();
    let path = home.daemon_folder(&root)?.join("lock");
    let lock = File::create(&path).map_err(Error::cannot(format!("open {}", path.display())))?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(false),
        Err(TryLockError::Error(cause)) => return Err(Error::cannot(format!("lock {}", path.display()))(cause)),
    }
    let (socket, runtime) = (home.socket(&root)?, runtime()?);
    let served = runtime.block_on(async {
        let server = Server::new(Workspace::open(root, home.clone(), true)?, super::build());
        // Holding the lock, we know that any socket there is a dead daemon's.
        let _ = std::fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket).map_err(Error::cannot(format!("listen at {}", socket.display())))?;
        accept(server, listener, &socket, &path).await
    });
    strays::end_all();
    home.clear_litter();
    // The next daemon may start as soon as a client sees its connection close.
    drop(lock);
    runtime.shutdown_background();
    served.map(|()| true)
}

async fn accept(server: Server, listener: UnixListener, socket: &Path, lock: &Path) -> Result<()> {
    let listen_for = |kind| signal(kind).map_err(Error::cannot("handle signals"));
    let (mut terminate, mut interrupt) = (listen_for(SignalKind::terminate())?, listen_for(SignalKind::interrupt())?);
    let (mut connections, mut idle) = (JoinSet::new(), Duration::ZERO);
    // Once the state folder has been deleted, a socket of this name is another daemon's.
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    // The socket of a state folder with a long path lies outside it.
    let (own, own_lock, mut checks) = (identity(socket), identity(lock), tokio::time::interval(CHECK));
    checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    tracing::info!("serving {}", server.workspace.root().path().display());
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) if !super::is_own_user(&stream) => tracing::warn!("turned another user's client away"),
                Ok((stream, _)) => {
                    idle = Duration::ZERO;
                    connections.spawn(lsp::serve(server.clone(), stream));
                }
                Err(error) => {
                    // Out of descriptors, most likely. Trying again at once would only spin.
                    tracing::warn!("cannot accept a client: {error}");
                    tokio::time::sleep(LAST_REPLIES).await;
                }
            },
            Some(_) = connections.join_next() => {}
            _ = checks.tick() => {
                idle = if connections.is_empty() && server.runs.is_empty() { idle + CHECK } else { Duration::ZERO };
                let is_rootless = connections.is_empty() && !server.workspace.root().path().exists();
                if idle >= IDLE || identity(socket) != own || identity(lock) != own_lock || is_rootless {
                    break;
                }
            }
            () = server.stopping.cancelled() => break,
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    if identity(socket) == own {
        let _ = std::fs::remove_file(socket);
    }
    let was_running = !server.runs.is_empty();
    server.stop().await;
    if was_running {
        tokio::time::sleep(LAST_REPLIES).await;
    }
    connections.detach_all();
    Ok(())
}

/// Serves one client from inside its own process. Dropping it ends the runners.
pub struct InProcess {
    runtime: Option<Runtime>,
    server: Server,
    home: Home,
}

impl InProcess {
    pub fn start(root: &Root, home: &Home) -> Result<(InProcess, UnixStream)> {
        start_logging();
        let runtime = runtime()?;
        let _inside = runtime.enter();
        let server = Server::new(Workspace::open(root.clone(), home.clone(), false)?, super::build());
        let pair = || {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_nonblocking(true)?;
            std::io::Result::Ok((tokio::net::UnixStream::from_std(ours)?, theirs))
        };
        let (ours, theirs) = pair().map_err(Error::cannot("connect to the server"))?;
        runtime.spawn(lsp::serve(server.clone(), ours));
        Ok((InProcess { runtime: Some(runtime), server, home: home.clone() }, theirs))
    }
}

impl Drop for InProcess {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.block_on(self.server.stop());
            runtime.shutdown_background();
            await_eviction();
            self.home.clear_litter();
        }
    }
}

fn runtime() -> Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        // A thread keeps its share of the heap until it ends.
        .thread_keep_alive(QUIET / 2)
        .build()
        .map_err(Error::cannot("start the server's threads"))
}

/// To stderr, which for a daemon that was started on demand is its log file.
fn start_logging() {
    let filter = tracing_subscriber::EnvFilter::try_from_env("TCTX_LOG").unwrap_or_else(|_| "tctx=warn".into());
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).with_writer(std::io::stderr);
    // On a full disk, to complain of the log would be a panic.
    let _ = logger.log_internal_errors(false).try_init();
}
