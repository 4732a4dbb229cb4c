//! The wrapper process. One thread takes the filter and starts the program, and the other answers its calls.

use std::ffi::OsString;
use std::io::Write;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;

use rustix::fs::{MemfdFlags, memfd_create};

use super::calls::{self, Notes};
use super::{Trace, seccomp};
use crate::model::text_from_name;

const GETENV: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/getenv.so"));

/// Returns only if the program cannot be traced here.
pub fn run(mut command: Command, folder: &Path, with_variables: bool) {
    let Ok((ended, end)) = std::io::pipe() else { return };
    let _library = with_variables.then(|| preload(&mut command));
    // SAFETY: these only make system calls, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
    let (send, receive) = mpsc::channel();
    let starter = std::thread::spawn(move || {
        send.send(seccomp::hold(&calls::numbers()).ok()?).ok()?;
        // Ctrl-C reaches the program too, and what it has done until then is worth writing down.
        // SAFETY: no handler is involved.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
        let status = command.status().inspect_err(|error| eprintln!("cannot run the test: {error}"));
        drop(end);
        status.ok()
    });
    let Ok(listener) = receive.recv() else { return };

    let here = std::env::current_dir().map(|here| text_from_name(here.as_os_str())).unwrap_or_default();
    let mut notes = Notes::new(Trace { folder: here, is_complete: true, ..Trace::default() });
    listener.serve(Some(&ended), &mut |call| notes.note(call));
    let status = starter.join().ok().flatten();
    // A file that is missing or cut short reads as an incomplete trace.
    if let Ok((mut file, _)) =
        tempfile::Builder::new().suffix(".trace").tempfile_in(folder).and_then(|file| Ok(file.keep()?))
    {
        let _ = file.write_all(&postcard::to_stdvec(&notes.trace).unwrap_or_default());
    }
    linger(&listener);
    end_as(status.unwrap_or(ExitStatus::from_raw(127 << 8)));
}

/// The library lives in memory, so that it needs no folder that allows programs and no path without spaces.
fn preload(command: &mut Command) -> Option<OwnedFd> {
    let mut library = std::fs::File::from(memfd_create("getenv", MemfdFlags::CLOEXEC).ok()?);
    library.write_all(GETENV).ok()?;
    let mut value = std::env::var_os("LD_PRELOAD").map_or_else(OsString::new, |mut others| {
        others.push(":");
        others
    });
    value.push(format!("/proc/{}/fd/{}", std::process::id(), library.as_raw_fd()));
    command.env("LD_PRELOAD", value);
    Some(library.into())
}

/// Without a listener, every held call of a server that the tests left running would fail.
fn linger(listener: &seccomp::Listener) {
    // SAFETY: the other thread has been joined, so the child may do anything.
    unsafe {
        if listener.has_users() && libc::fork() == 0 {
            libc::setsid();
            (0..3).for_each(|descriptor| _ = libc::close(descriptor));
            listener.serve(None, &mut |_| {});
            libc::_exit(0);
        }
    }
}

fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: these end the process, without a core file of the wrapper.
        unsafe {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    std::process::exit(status.code().unwrap_or(1))
}
