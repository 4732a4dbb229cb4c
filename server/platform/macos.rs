//! macOS, through libproc and sysctl. What it does not tell costs time or leaves a process, and never changes a verdict.

use std::mem::{MaybeUninit, size_of, size_of_val};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use super::ProcessFacts;

pub const CAN_FOLLOW_PROCESSES: bool = false;
pub const LIBRARY_PATH: (&str, Option<&str>) = ("DYLD_FALLBACK_LIBRARY_PATH", Some("/usr/local/lib:/usr/lib"));
pub const USER_CACHE: &str = "Library/Caches";

/// Above the system's own limits.
const MAX_PROCESSES: usize = 100_000;
const MAX_ARGUMENTS: usize = 1 << 20;

pub fn own_program() -> std::io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn process_ids() -> Vec<u32> {
    let mut ids = vec![0u32; MAX_PROCESSES];
    // SAFETY: the buffer has the stated size.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), size_of_val(&*ids) as libc::c_int) };
    ids.truncate(count.try_into().unwrap_or(0));
    ids
}

pub fn process_facts(id: u32) -> Option<ProcessFacts> {
    let (mut info, size) =
        (MaybeUninit::<libc::proc_bsdinfo>::zeroed(), size_of::<libc::proc_bsdinfo>() as libc::c_int);
    // SAFETY: the buffer has the stated size, and all zeros are a value of its type.
    let (filled, info) = unsafe {
        let filled = libc::proc_pidinfo(id.try_into().ok()?, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size);
        (filled, info.assume_init())
    };
    let name: Vec<u8> = info.pbi_comm.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0).collect();
    let start = info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec;
    (filled == size).then(|| ProcessFacts { name: String::from_utf8_lossy(&name).into(), parent: info.pbi_ppid, start })
}

/// Its arguments come first.
pub fn process_variables(id: u32) -> Vec<u8> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, id as libc::c_int];
    let (mut bytes, mut size) = (vec![0u8; MAX_ARGUMENTS], MAX_ARGUMENTS);
    // SAFETY: both buffers have the stated sizes.
    let failed = unsafe { libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &mut size, null_mut(), 0) };
    bytes.truncate(if failed == 0 { size } else { 0 });
    bytes
}

pub fn peer_user(socket: BorrowedFd) -> Option<u32> {
    let (mut user, mut group) = (0, 0);
    // SAFETY: both pointers lead to integers of the right type.
    (unsafe { libc::getpeereid(socket.as_raw_fd(), &mut user, &mut group) } == 0).then_some(user)
}

/// Without it, a daemon that was stopped may hold its files a moment longer.
pub fn peer_exit(_socket: BorrowedFd) -> Option<OwnedFd> {
    None
}

/// The signal of a pipe cannot be chosen here, so a runner outlives a daemon that is killed, until it next reports.
pub fn kill_when_closed(_command: &mut std::process::Command, _pipe: std::io::PipeReader) {}

pub fn is_remote(folder: &Path) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|found| found.f_flags & libc::MNT_LOCAL as u32 == 0)
}

pub fn is_memory_short() -> bool {
    const NORMAL: libc::c_int = 1;
    let (name, mut level, mut size) = (c"kern.memorystatus_vm_pressure_level", NORMAL, size_of::<libc::c_int>());
    // SAFETY: the buffer has the stated size. It is left alone if the call fails.
    unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut level).cast(), &mut size, null_mut(), 0) };
    level > NORMAL
}

/// The system does not say who waits.
pub fn lock_contests() -> Vec<(u32, u32)> {
    Vec::new()
}

/// The system's allocator sees to that itself.
pub fn trim_system_heap() {}
