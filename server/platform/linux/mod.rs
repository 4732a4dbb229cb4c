//! Linux, mostly through `/proc`.

mod locks;
mod memory;

use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

pub use locks::lock_contests;
pub use memory::is_memory_short;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::ProcessFacts;

/// Whether there is a tracer, and a meter.
pub const CAN_FOLLOW_PROCESSES: bool = true;
/// The variable in which cargo tells a test where its libraries are, and what is searched while that is not set.
pub const LIBRARY_PATH: (&str, Option<&str>) = ("LD_LIBRARY_PATH", None);
/// From the home folder.
pub const USER_CACHE: &str = ".cache";

/// This name stays good when the binary has been replaced.
pub fn own_program() -> std::io::Result<PathBuf> {
    let running = PathBuf::from(format!("/proc/{}/exe", std::process::id()));
    if running.exists() { Ok(running) } else { std::env::current_exe() }
}

pub fn process_ids() -> Vec<u32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn process_facts(id: u32) -> Option<ProcessFacts> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name is in brackets and may hold anything.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let mut fields = rest.split_whitespace();
    Some(ProcessFacts { name: name.into(), parent: fields.nth(1)?.parse().ok()?, start: fields.nth(17)?.parse().ok()? })
}

/// Those that it started with, each followed by a zero byte.
pub fn process_variables(id: u32) -> Vec<u8> {
    std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default()
}

/// The user at the other end of a Unix socket.
pub fn peer_user(socket: BorrowedFd) -> Option<u32> {
    Some(peer(socket)?.uid)
}

/// Becomes readable when the process at the other end has ended in every thread, and so has closed all its files.
pub fn peer_exit(socket: BorrowedFd) -> Option<OwnedFd> {
    pidfd_open(Pid::from_raw(peer(socket)?.pid)?, PidfdFlags::empty()).ok()
}

fn peer(socket: BorrowedFd) -> Option<libc::ucred> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: the buffer has the stated size.
    let failed = unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    (failed == 0).then_some(peer)
}

/// Has the kernel kill the child's group once the pipe's other end closes.
pub fn kill_when_closed(command: &mut std::process::Command, pipe: std::io::PipeReader) {
    const F_SETSIG: libc::c_int = 10;
    // SAFETY: these only make system calls, on a descriptor that the closure owns.
    unsafe {
        command.pre_exec(move || {
            let descriptor = pipe.as_raw_fd();
            libc::fcntl(descriptor, libc::F_SETOWN, -libc::getpid());
            libc::fcntl(descriptor, F_SETSIG, libc::SIGKILL);
            libc::fcntl(descriptor, libc::F_SETFL, libc::O_ASYNC);
            libc::fcntl(descriptor, libc::F_SETFD, 0);
            Ok(())
        })
    };
}

/// A change that another machine makes there raises no event here.
pub fn is_remote(folder: &Path) -> bool {
    // NFS, three kinds of SMB, 9P (which WSL uses for Windows drives), FUSE, VirtualBox and Ceph.
    const KINDS: [u32; 8] =
        [0x6969, 0x517B, 0xFF53_4D42, 0xFE53_4D42, 0x0102_1997, 0x6573_5546, 0x786F_4256, 0x00C3_6400];
    rustix::fs::statfs(folder).is_ok_and(|found| KINDS.contains(&(found.f_type as u32)))
}

/// Gives back what C libraries, such as SQLite, have freed.
pub fn trim_system_heap() {
    // SAFETY: it takes no pointer, and locks what it touches.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}
