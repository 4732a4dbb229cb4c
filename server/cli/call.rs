//! Sends commands to the daemon, shows its progress, and turns Ctrl-C into a cancellation.

use std::io::IsTerminal;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::time::Duration;

use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::daemon::Client;
use crate::model::{Result, Root};
use crate::protocol::{TEST_RESULT, command};
use crate::reports::inert;
use crate::store::Home;

pub struct Caller {
    client: Client,
    in_process: bool,
}

impl Caller {
    pub fn new(root: Root, home: Home, in_process: bool) -> Caller {
        Caller { client: Client::new(root, home, in_process), in_process }
    }

    /// Returns the document, which may be an error's.
    pub fn call(&mut self, name: &str, request: &impl Serialize) -> Result<Box<RawValue>> {
        let is_run = [command::RUN, command::AUDIT, command::DROP_IN, command::PROFILE].contains(&name);
        let is_watched = (is_run || name == command::WAIT) && std::io::stderr().is_terminal();
        let stream = self.client.send(name, request, is_watched)?;
        if is_run || name == command::WAIT {
            cancel_on_signals(is_run.then(|| stream.as_raw_fd()), self.in_process);
        }
        let mut live = Live(None);
        self.client.answer(|method, params| {
            if is_watched {
                live.show(method, params);
            }
        })
    }
}

/// A bar on stderr that appears with the first report, so that a cache hit draws nothing.
struct Live(Option<ProgressBar>);

impl Live {
    fn show(&mut self, method: &str, params: &Value) {
        if method == "$/progress" && params["value"]["kind"] == "report" {
            let bar = self.0.get_or_insert_with(|| {
                let template =
                    ProgressStyle::with_template("{prefix:>9.cyan.bold} [{elapsed:>7}] {bar:24.cyan/dim} {wide_msg}");
                let bar = ProgressBar::new(100).with_prefix("Running");
                bar.set_style(template.expect("the template is valid").progress_chars("━━─"));
                bar.enable_steady_tick(Duration::from_millis(250));
                bar
            });
            bar.set_position(params["value"]["percentage"].as_u64().unwrap_or_default());
            bar.set_message(params["value"]["message"].as_str().unwrap_or_default().to_owned());
        } else if let Some(bar) = self.0.as_ref().filter(|_| method == TEST_RESULT && params["status"] == "failed") {
            bar.println(format!(
                "{:>9} {}",
                style("failed").for_stderr().red(),
                inert(params["id"].as_str().unwrap_or_default())
            ));
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}

/// The first Ctrl-C asks for the run to end and waits for its report; a second ends only this process, as
/// does one that comes while there is no run.
///
/// Any other signal leaves the daemon's run going, so that its results are there for the next request.
fn cancel_on_signals(run: Option<RawFd>, in_process: bool) {
    static CANCEL: OnceLock<Vec<u8>> = OnceLock::new();
    static CONNECTION: AtomicI32 = AtomicI32::new(-1);
    static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn handle(signal: libc::c_int) {
        WAS_SIGNALLED.store(true, Ordering::Relaxed);
        // SAFETY: all three are allowed in a signal handler, and nothing else writes to the connection by now.
        unsafe {
            match (CONNECTION.load(Ordering::Relaxed), CANCEL.get()) {
                (connection @ 0.., Some(message)) => {
                    libc::signal(signal, libc::SIG_DFL);
                    libc::write(connection, message.as_ptr().cast(), message.len());
                }
                _ => libc::_exit(super::INTERRUPTED.into()),
            }
        }
    }
    CANCEL.get_or_init(Client::cancellation);
    CONNECTION.store(run.unwrap_or(-1), Ordering::Relaxed);
    // It came too late to cancel the last run.
    if WAS_SIGNALLED.load(Ordering::Relaxed) {
        std::process::exit(super::INTERRUPTED.into());
    }
    for &signal in if in_process { &[libc::SIGINT, libc::SIGTERM, libc::SIGHUP][..] } else { &[libc::SIGINT] } {
        // SAFETY: the handler has the right type, and reads only what has been set above.
        unsafe { libc::signal(signal, handle as extern "C" fn(libc::c_int) as libc::sighandler_t) };
    }
}
