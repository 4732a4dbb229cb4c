//! The kernel's side of tracing: a filter that holds some system calls until a listener lets them go on.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;
/// Numbers from here on belong to the x32 calling convention.
const FOREIGN_NUMBERS: u32 = 0x4000_0000;

/// Hands the processor straight over between the tracer and the traced. Linux 6.6.
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub struct Listener(OwnedFd);

pub struct Call {
    id: u64,
    pub thread: u32,
    /// `None` for a call by the conventions of another architecture.
    pub number: Option<libc::c_long>,
    pub arguments: [u64; 6],
}

/// Applies to the calling thread and all that it starts. It fails below another listener, or before Linux 5.7.
pub fn hold(numbers: &[libc::c_long]) -> io::Result<Listener> {
    let step =
        |code: u32, k: u32, jt: usize, jf: usize| sock_filter { code: code as u16, jt: jt as u8, jf: jf as u8, k };
    let (load, count) = (BPF_LD | BPF_W | BPF_ABS, numbers.len());
    let mut steps = vec![
        step(load, 4, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 0, count + 3),
        step(load, 0, 0, 0),
        step(BPF_JMP | BPF_JGE | BPF_K, FOREIGN_NUMBERS, count + 1, 0),
    ];
    let test = |(index, &number)| step(BPF_JMP | BPF_JEQ | BPF_K, number as u32, count - index, 0);
    steps.extend(numbers.iter().enumerate().map(test));
    steps.extend([libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|it| step(BPF_RET | BPF_K, it, 0, 0)));
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };

    // SAFETY: `program` points to live instructions, and a descriptor that the kernel returns is ours alone.
    unsafe {
        let install = |flags: libc::c_ulong| {
            let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
            let descriptor = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
            if descriptor < 0 { Err(io::Error::last_os_error()) } else { Ok(OwnedFd::from_raw_fd(descriptor as i32)) }
        };
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        // The first flag keeps signals from interrupting a held call (Linux 5.19). The second only shows that the
        // kernel is recent enough to let a call go on (5.7).
        let listener = install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
            .or_else(|_| install(libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH))?;
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP);
        Ok(Listener(listener))
    }
}

impl Listener {
    /// Gives each held call to `note`, until `stop` is readable or no traced process is left.
    pub fn serve(&self, stop: Option<&io::PipeReader>, note: &mut dyn FnMut(&Call)) {
        let waiting = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        loop {
            let mut both = [waiting(self.0.as_raw_fd()), waiting(stop.map_or(-1, AsRawFd::as_raw_fd))];
            // SAFETY: the array is live and has this length.
            unsafe { libc::poll(both.as_mut_ptr(), 2, -1) };
            if both[0].revents & libc::POLLIN != 0 {
                self.answer(note);
            } else if both[0].revents != 0 {
                return;
            }
            if both[1].revents != 0 {
                return;
            }
        }
    }

    pub fn has_users(&self) -> bool {
        let mut own = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: it points to one live structure.
        unsafe { libc::poll(&mut own, 1, 0) };
        own.revents & libc::POLLHUP == 0
    }

    fn answer(&self, note: &mut dyn FnMut(&Call)) {
        // SAFETY: both structures are plain data, and are those that the two requests take.
        unsafe {
            let mut held: libc::seccomp_notif = std::mem::zeroed();
            // It fails if the caller has been killed or interrupted meanwhile.
            if libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut held) != 0 {
                return;
            }
            let is_native = held.data.arch == ARCHITECTURE && (held.data.nr as u32) < FOREIGN_NUMBERS;
            let number = is_native.then_some(held.data.nr.into());
            let call = Call { id: held.id, thread: held.pid, number, arguments: held.data.args };
            note(&call);
            let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
            let mut reply = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply);
        }
    }
}

impl Call {
    /// Reads the caller's memory, up to the end of a page at most.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(4096 - address as usize % 4096);
        let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: length };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: our side is a live buffer of at least that length; the kernel checks the other.
        let count = unsafe { libc::process_vm_readv(self.thread as i32, &ours, 1, &theirs, 1, 0) };
        usize::try_from(count).map_err(|_| io::Error::last_os_error())
    }

    /// Reads until `is_end` accepts a byte, which is left out, or `limit` bytes have been read.
    pub fn bytes(&self, address: u64, limit: usize, is_end: fn(u8) -> bool) -> io::Result<Vec<u8>> {
        let (mut bytes, mut buffer) = (Vec::new(), [0; 256]);
        while bytes.len() < limit {
            let wanted = buffer.len().min(limit - bytes.len());
            let count = self.read(address.wrapping_add(bytes.len() as u64), &mut buffer[..wanted])?;
            let end = buffer[..count].iter().position(|&byte| is_end(byte));
            bytes.extend_from_slice(&buffer[..end.unwrap_or(count)]);
            if end.is_some() || count == 0 {
                break;
            }
        }
        Ok(bytes)
    }
}
