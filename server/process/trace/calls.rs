//! What each held system call means for the trace.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use libc::c_long;
use rustc_hash::{FxHashMap, FxHashSet};

use super::AccessKind::{List, Look, Read, Retime, Run, Write};
use super::caller::Caller;
use super::seccomp::Call;
use super::sockets::{Address, Sockets};
use super::{Access, AccessKind, Trace};
use crate::model::text_from_name;

/// The descriptor with which `getenv.c` reports a variable.
const VARIABLE_MARK: i32 = -0x7c7;

/// The argument that holds a path, and the one that holds the folder which it starts from.
#[derive(Clone, Copy)]
struct At(Option<usize>, usize);

const FIRST: At = At(None, 0);
const BELOW_FIRST: At = At(Some(0), 1);

#[derive(Clone, Copy)]
enum Meaning {
    Plain(At, AccessKind),
    /// With the argument that holds the flags.
    Open(At, usize),
    /// The flags are the first field behind that argument.
    OpenHow(At, usize),
    /// It fails on a path that exists.
    Make(At),
    Rename(At, At),
    Link(At, At),
    Entries,
    /// Of a path, or with none of the descriptor.
    Times,
    Bind,
    Connect,
    /// It opens a way to files that makes no further calls.
    Unseen,
}

const MEANINGS: &[(c_long, Meaning)] = &[
    (libc::SYS_openat, Meaning::Open(BELOW_FIRST, 2)),
    (libc::SYS_openat2, Meaning::OpenHow(BELOW_FIRST, 2)),
    (libc::SYS_newfstatat, Meaning::Plain(BELOW_FIRST, Look)),
    (libc::SYS_statx, Meaning::Plain(BELOW_FIRST, Look)),
    (libc::SYS_faccessat, Meaning::Plain(BELOW_FIRST, Look)),
    (libc::SYS_faccessat2, Meaning::Plain(BELOW_FIRST, Look)),
    (libc::SYS_readlinkat, Meaning::Plain(BELOW_FIRST, Look)),
    (libc::SYS_chdir, Meaning::Plain(FIRST, Look)),
    (libc::SYS_getdents64, Meaning::Entries),
    (libc::SYS_execve, Meaning::Plain(FIRST, Run)),
    (libc::SYS_execveat, Meaning::Plain(BELOW_FIRST, Run)),
    (libc::SYS_mkdirat, Meaning::Make(BELOW_FIRST)),
    (libc::SYS_mknodat, Meaning::Make(BELOW_FIRST)),
    (libc::SYS_symlinkat, Meaning::Make(At(Some(1), 2))),
    (libc::SYS_linkat, Meaning::Link(BELOW_FIRST, At(Some(2), 3))),
    (libc::SYS_renameat2, Meaning::Rename(BELOW_FIRST, At(Some(2), 3))),
    (RENAMEAT, Meaning::Rename(BELOW_FIRST, At(Some(2), 3))),
    (libc::SYS_unlinkat, Meaning::Plain(BELOW_FIRST, Write)),
    (libc::SYS_truncate, Meaning::Plain(FIRST, Write)),
    (libc::SYS_utimensat, Meaning::Times),
    (libc::SYS_bind, Meaning::Bind),
    (libc::SYS_connect, Meaning::Connect),
    (libc::SYS_io_uring_setup, Meaning::Unseen),
];

#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
const RENAMEAT: c_long = 38;

#[cfg(target_arch = "x86_64")]
const OLDER_MEANINGS: &[(c_long, Meaning)] = &[
    (libc::SYS_open, Meaning::Open(FIRST, 1)),
    (libc::SYS_creat, Meaning::Plain(FIRST, Write)),
    (libc::SYS_stat, Meaning::Plain(FIRST, Look)),
    (libc::SYS_lstat, Meaning::Plain(FIRST, Look)),
    (libc::SYS_access, Meaning::Plain(FIRST, Look)),
    (libc::SYS_readlink, Meaning::Plain(FIRST, Look)),
    (libc::SYS_getdents, Meaning::Entries),
    (libc::SYS_mkdir, Meaning::Make(FIRST)),
    (libc::SYS_mknod, Meaning::Make(FIRST)),
    (libc::SYS_symlink, Meaning::Make(At(None, 1))),
    (libc::SYS_link, Meaning::Link(FIRST, At(None, 1))),
    (libc::SYS_rename, Meaning::Rename(FIRST, At(None, 1))),
    (libc::SYS_unlink, Meaning::Plain(FIRST, Write)),
    (libc::SYS_rmdir, Meaning::Plain(FIRST, Write)),
];
#[cfg(target_arch = "aarch64")]
const OLDER_MEANINGS: &[(c_long, Meaning)] = &[];

pub fn numbers() -> Vec<c_long> {
    MEANINGS.iter().chain(OLDER_MEANINGS).map(|&(number, _)| number).collect()
}

pub struct Notes {
    pub trace: Trace,
    /// With the last caller that was noted for each.
    seen: FxHashMap<(PathBuf, AccessKind), Caller>,
    /// The symbolic links that were made, which may be gone before anyone can follow them.
    links: FxHashSet<PathBuf>,
    sockets: Sockets,
    /// The traced program itself has been started. Until then, calls are the tracer's own.
    has_started: bool,
}

impl Notes {
    pub fn new(trace: Trace) -> Notes {
        let (seen, links, sockets) = Default::default();
        Notes { trace, seen, links, sockets, has_started: false }
    }

    pub fn note(&mut self, call: &Call) {
        if !self.has_started {
            self.has_started = call.number == Some(libc::SYS_execve);
            return;
        }
        // A bad pointer or descriptor fails the call too, and so does the caller's death.
        let is_harmless = |error: io::Error| {
            matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ESRCH | libc::ENOENT | libc::ENAMETOOLONG))
        };
        self.trace.is_complete &= self.interpret(call).err().is_none_or(is_harmless);
    }

    fn interpret(&mut self, call: &Call) -> io::Result<()> {
        let meaning = MEANINGS.iter().chain(OLDER_MEANINGS).find(|(number, _)| Some(*number) == call.number);
        if call.number == Some(libc::SYS_faccessat) && call.arguments[0] as i32 == VARIABLE_MARK {
            let name = text_from_name(&string(call, 1)?);
            self.trace.variables.get_or_insert_default().extend((!name.is_empty()).then_some(name));
            return Ok(());
        }
        match meaning.map_or(Meaning::Unseen, |&(_, meaning)| meaning) {
            Meaning::Plain(at, kind) => self.add(call, path(call, at)?, kind),
            Meaning::Open(at, flags) => self.open(call, path(call, at)?, call.arguments[flags] as i32),
            Meaning::OpenHow(at, how) => {
                let flags = call.bytes(call.arguments[how], 4, |_| false)?.try_into().unwrap_or_default();
                self.open(call, path(call, at)?, i32::from_le_bytes(flags));
            }
            Meaning::Make(at) => self.make(call, path(call, at)?),
            Meaning::Link(from, to) => {
                self.add(call, path(call, from)?, Read);
                self.make(call, path(call, to)?);
            }
            Meaning::Rename(from, to) => {
                self.add(call, path(call, from)?, Read);
                self.add(call, path(call, from)?, Write);
                self.add(call, path(call, to)?, Write);
            }
            Meaning::Entries => self.add(call, Some(descriptor(call, call.arguments[0] as i32)?), List),
            Meaning::Times if call.arguments[1] == 0 => {
                self.add(call, Some(descriptor(call, call.arguments[0] as i32)?), Retime)
            }
            Meaning::Times => self.add(call, path(call, BELOW_FIRST)?, Retime),
            Meaning::Bind => match Address::of(call)? {
                Address::File(name) => self.add(call, Some(absolute(call, libc::AT_FDCWD, name)?), Write),
                address => self.sockets.bind(call, address),
            },
            Meaning::Connect => match Address::of(call)? {
                Address::File(name) => self.connect_to_file(call, absolute(call, libc::AT_FDCWD, name)?),
                address => self.trace.services.extend(self.sockets.foreign(call, address)),
            },
            Meaning::Unseen => self.trace.is_complete = false,
        }
        Ok(())
    }

    fn open(&mut self, call: &Call, path: Option<PathBuf>, flags: i32) {
        let has = |flag| flags & flag == flag;
        if has(libc::O_CREAT | libc::O_EXCL) {
            return self.make(call, path);
        }
        let exists = || path.as_ref().is_some_and(|path| path.exists());
        let kinds: &[AccessKind] = match flags & libc::O_ACCMODE {
            _ if has(libc::O_PATH) || has(libc::O_DIRECTORY) => &[Look],
            libc::O_RDONLY if !has(libc::O_CREAT) || exists() => &[Read],
            _ if !has(libc::O_CREAT) && !exists() => &[Look],
            libc::O_RDWR if !has(libc::O_TRUNC) && exists() => &[Read, Write],
            _ => &[Write],
        };
        let known = self.trace.accesses.len();
        kinds.iter().for_each(|&kind| self.add(call, path.clone(), kind));
        let writes = self.trace.accesses[known..].iter_mut().filter(|access| access.kind == Write);
        writes.for_each(|access| access.keeps_content = !has(libc::O_TRUNC));
    }

    fn make(&mut self, call: &Call, path: Option<PathBuf>) {
        let exists = path.as_ref().is_some_and(|path| path.symlink_metadata().is_ok());
        #[cfg(target_arch = "x86_64")]
        let is_link = matches!(call.number, Some(libc::SYS_symlinkat | libc::SYS_symlink));
        #[cfg(target_arch = "aarch64")]
        let is_link = call.number == Some(libc::SYS_symlinkat);
        self.links.extend(path.clone().filter(|_| is_link));
        self.add(call, path, if exists { Look } else { Write });
    }

    fn connect_to_file(&mut self, call: &Call, path: PathBuf) {
        // The C library asks these caches about users and hosts, and these take log lines.
        let is_the_system_s =
            ["/var/run/nscd", "/run/nscd", "/run/systemd", "/dev/log"].iter().any(|it| path.starts_with(it));
        if is_the_system_s || self.seen.contains_key(&(path.clone(), Write)) {
            return;
        }
        if path.exists() {
            self.trace.services.insert(text_from_name(path.as_os_str()));
        } else {
            self.add(call, Some(path), Look);
        }
    }

    fn add(&mut self, call: &Call, path: Option<PathBuf>, kind: AccessKind) {
        let Some(path) = path.filter(|path| path.is_absolute()) else { return };
        let is_linked = !self.links.is_empty() && path.ancestors().any(|path| self.links.contains(path));
        if let Some(real) = (is_linked && kind != Write).then(|| resolved(&path)).filter(|real| *real != path) {
            self.add(call, Some(real), kind);
        }
        let key = (path, kind);
        // Only the fact matters that a program was started through one of these.
        let is_virtual = kind != Run && ["/proc", "/sys", "/dev"].iter().any(|it| key.0.starts_with(it));
        // A source may matter to a build as code, and to a later reader as text.
        let earlier = self.seen.get(&key).copied();
        if (is_virtual && !key.0.starts_with("/dev/shm")) || earlier.is_some_and(|it| it != Caller::GoBuild) {
            return;
        }
        let caller = Caller::of(call.thread);
        if caller == Caller::GitForGo || Some(caller) == earlier {
            return;
        }
        let (path, existed) = (text_from_name(key.0.as_os_str()), key.0.symlink_metadata().is_ok());
        let (is_by_git, is_by_go_build) = (caller == Caller::Git, caller == Caller::GoBuild);
        self.trace.accesses.push(Access { path, kind, existed, keeps_content: false, is_by_git, is_by_go_build });
        self.seen.insert(key, caller);
    }
}

fn string(call: &Call, argument: usize) -> io::Result<OsString> {
    call.bytes(call.arguments[argument], libc::PATH_MAX as usize, |byte| byte == 0).map(OsString::from_vec)
}

/// `None` for an empty path, which means a file that is open already.
fn path(call: &Call, At(folder, name): At) -> io::Result<Option<PathBuf>> {
    let (name, folder) = (string(call, name)?, folder.map_or(libc::AT_FDCWD, |at| call.arguments[at] as i32));
    (!name.is_empty()).then(|| absolute(call, folder, name.into())).transpose()
}

fn absolute(call: &Call, folder: i32, name: PathBuf) -> io::Result<PathBuf> {
    let path = if name.is_absolute() { name } else { descriptor(call, folder)?.join(name) };
    // After a link, `..` does not lead back. What follows the last one keeps its own name.
    let last_up = path.ancestors().find(|path| path.components().next_back() == Some(Component::ParentDir));
    let direct = last_up.and_then(|up| Some(up.canonicalize().ok()?.join(path.strip_prefix(up).ok()?)));
    Ok(direct.unwrap_or(path).components().collect())
}

pub fn descriptor(call: &Call, number: i32) -> io::Result<PathBuf> {
    let name = if number == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{number}") };
    std::fs::read_link(format!("/proc/{}/{name}", call.thread))
}

/// With the links followed, as far as the path exists.
fn resolved(path: &Path) -> PathBuf {
    let through = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned()).components().collect()
}
