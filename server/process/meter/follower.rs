//! The helper process. Each child that enrols gets a thread, which follows it and its descendants until all have ended.

use std::io::{self, BufWriter, Read, Stdout, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use libc::{c_int, pid_t};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Process;
use super::image::Images;
use crate::model::text_from_name;

const MAX_ARGUMENTS: u64 = 64 << 10;
/// Threads are followed too, since any of them may fork.
const EVENTS: c_int =
    libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEEXEC;
const OWN_TRACEES: c_int = libc::__WALL | libc::__WNOTHREAD;

struct Ledger {
    began: Instant,
    variables: Vec<String>,
    count: usize,
    living: FxHashMap<pid_t, Process>,
    threads: FxHashSet<pid_t>,
    images: Images,
    log: BufWriter<Stdout>,
}

pub fn serve(variables: Vec<String>) -> io::Result<()> {
    let mut line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    line.local_addr()?;
    let (count, living, threads, images) = Default::default();
    let log = BufWriter::new(io::stdout());
    let ledger = Arc::new(Mutex::new(Ledger { began: Instant::now(), variables, count, living, threads, images, log }));
    let mut id = [0; size_of::<pid_t>()];
    while line.read_exact(&mut id).is_ok() {
        let (id, ledger, (tell, told)) = (pid_t::from_ne_bytes(id), ledger.clone(), mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            let seized = request(libc::PTRACE_SEIZE, id, EVENTS as usize);
            ledger.lock().meet(id);
            let _ = tell.send(seized);
            while follow_one_event(&ledger).is_some() {}
        })?;
        told.recv().map_err(io::Error::other)??;
        line.write_all(&[1])?;
    }
    // The lock is kept to the end, so that no thread writes half a record.
    let ledger = parking_lot::MutexGuard::leak(ledger.lock());
    ledger.living.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| ledger.close(id, cpu_of(id)));
    ledger.log.flush()
}

/// `None` once this thread has no tracee left.
fn follow_one_event(ledger: &Mutex<Ledger>) -> Option<()> {
    // SAFETY: the structure is plain data, which the call fills with a child's state.
    let (id, has_ended) = unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        // A process's clock can be read until its end has been collected.
        if libc::waitid(libc::P_ALL, 0, &mut info, libc::WEXITED | libc::WNOWAIT | OWN_TRACEES) != 0 {
            return (io::Error::last_os_error().kind() == io::ErrorKind::Interrupted).then_some(());
        }
        (info.si_pid(), matches!(info.si_code, libc::CLD_EXITED | libc::CLD_KILLED | libc::CLD_DUMPED))
    };
    let (cpu_us, mut status, mut ledger) = (has_ended.then(|| cpu_of(id)).flatten(), 0, ledger.lock());
    // SAFETY: it points to a live number.
    if unsafe { libc::waitpid(id, &mut status, libc::WNOHANG | OWN_TRACEES) } != id {
        return Some(());
    }
    if !libc::WIFSTOPPED(status) {
        ledger.threads.remove(&id);
        ledger.close(id, cpu_us);
        return Some(());
    }
    ledger.meet(id);
    // These fail only if the tracee has just been killed, which the next event will tell.
    let _ = match (status >> 16, libc::WSTOPSIG(status)) {
        (0, signal) => request(libc::PTRACE_CONT, id, signal as usize),
        (libc::PTRACE_EVENT_STOP, libc::SIGSTOP | libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU) => {
            request(libc::PTRACE_LISTEN, id, 0)
        }
        (libc::PTRACE_EVENT_EXEC, _) if !ledger.note_program(id) => request(libc::PTRACE_DETACH, id, 0),
        _ => request(libc::PTRACE_CONT, id, 0),
    };
    Some(())
}

impl Ledger {
    fn now(&self) -> u64 {
        self.began.elapsed().as_micros() as u64
    }

    /// A new tracee may stop before the one that made it has said so, so its family is looked up.
    fn meet(&mut self, id: pid_t) {
        if self.living.contains_key(&id) || self.threads.contains(&id) {
            return;
        }
        let status = std::fs::read(format!("/proc/{id}/status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<pid_t>().ok());
        if field("Tgid:") != Some(id) {
            self.threads.insert(id);
            return;
        }
        let parent = field("PPid:").and_then(|parent| self.living.get(&parent));
        // Until it executes another, a process is its parent's program.
        let arguments = parent.iter().flat_map(|parent| parent.arguments.first().cloned()).collect();
        let (number, parent, started_us) = (self.count, parent.map(|parent| parent.number), self.now());
        self.count += 1;
        self.living.insert(id, Process { number, parent, arguments, started_us, ..Process::default() });
    }

    /// Returns whether the program can be followed further.
    fn note_program(&mut self, id: pid_t) -> bool {
        // A thread that executes takes the process's id, and its own ends without an event.
        let mut thread: libc::c_ulong = 0;
        let _ = request(libc::PTRACE_GETEVENTMSG, id, (&raw mut thread).expose_provenance());
        self.threads.remove(&(thread as pid_t));

        let Some(process) = self.living.get_mut(&id) else { return true };
        let strings = |name: &str, limit| {
            let mut bytes = Vec::new();
            let _ = std::fs::File::open(format!("/proc/{id}/{name}")).map(|it| it.take(limit).read_to_end(&mut bytes));
            String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect::<Vec<_>>()
        };
        process.arguments = strings("cmdline", MAX_ARGUMENTS);
        process.folder = text_from_name(std::fs::read_link(format!("/proc/{id}/cwd")).unwrap_or_default().as_os_str());
        let variables = strings("environ", u64::MAX);
        let variables = variables.iter().filter_map(|it| it.split_once('='));
        let wanted = variables.filter(|(name, _)| self.variables.iter().any(|it| it == name));
        process.variables = wanted.map(|(name, value)| (name.into(), value.into())).collect();
        let image = self.images.of(id);
        (process.size, process.is_lost) = (image.size, image.traces);
        if image.traces {
            self.close(id, None);
        }
        !image.traces
    }

    fn close(&mut self, id: pid_t, cpu_us: Option<u64>) {
        let Some(process) = self.living.remove(&id) else { return };
        let process = Process { ended_us: self.now(), cpu_us: cpu_us.unwrap_or_default(), ..process };
        if serde_json::to_writer(&mut self.log, &process).is_err() {
            std::process::exit(2);
        }
    }
}

/// The type of a request differs between C libraries.
fn request(what: impl Into<i64>, id: pid_t, data: usize) -> io::Result<()> {
    // SAFETY: the only request here that takes a pointer is given a live one.
    match unsafe { libc::syscall(libc::SYS_ptrace, what.into(), libc::c_long::from(id), 0usize, data) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Of all its threads, also those that have ended.
fn cpu_of(id: pid_t) -> Option<u64> {
    // SAFETY: both calls fill in plain data.
    unsafe {
        let (mut clock, mut time) = (0, std::mem::zeroed::<libc::timespec>());
        (libc::clock_getcpuclockid(id, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0)
            .then(|| time.tv_sec as u64 * 1_000_000 + time.tv_nsec as u64 / 1000)
    }
}
