//! Finding and ending all that a child started.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::platform::{kill_when_closed, process_facts, process_ids, process_variables};

/// A process group, killed when this is dropped.
pub(super) struct Group(Option<Pid>);

impl Group {
    pub fn led_by(leader: Option<u32>) -> Group {
        Group(leader.and_then(pid))
    }

    pub fn interrupt(&self) {
        let _ = self.0.map(|group| kill_process_group(group, Signal::INT));
    }

    pub fn kill(&mut self) {
        let _ = self.0.take().map(|group| kill_process_group(group, Signal::KILL));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Our end of a pipe. When it closes, the kernel kills the group of the child that holds the other end.
pub(super) struct Lifeline {
    _end: std::io::PipeWriter,
}

impl Lifeline {
    pub fn attach(command: &mut std::process::Command) -> std::io::Result<Lifeline> {
        let (theirs, ours) = std::io::pipe()?;
        kill_when_closed(command, theirs);
        Ok(Lifeline { _end: ours })
    }
}

/// A child's descendants. A variable marks those whose parent has gone, and parentage those that dropped the variable.
pub struct Tree {
    mark: String,
}

/// A process id and its start time, which together are never reused.
pub(super) type Member = (u32, u64);

impl Tree {
    pub(super) fn mark(command: &mut std::process::Command) -> Tree {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let value = format!("{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        command.env("TCTX_RUN", &value);
        Tree { mark: format!("TCTX_RUN={value}\0") }
    }

    pub(super) fn members(&self, leader: Option<u32>) -> BTreeSet<Member> {
        let ids = process_ids().into_iter();
        let processes: Vec<(u32, (u32, u64))> = ids.filter_map(|id| Some((id, parent_and_start(id)?))).collect();
        let marked = |id: u32| memchr::memmem::find(&process_variables(id), self.mark.as_bytes()).is_some();
        let mut pending: Vec<_> = processes.iter().filter(|(id, _)| Some(*id) == leader || marked(*id)).collect();
        let mut members = BTreeSet::new();
        while let Some(&(id, (_, start))) = pending.pop() {
            if members.insert((id, start)) {
                pending.extend(processes.iter().filter(|(_, (parent, _))| *parent == id));
            }
        }
        members
    }

    pub(super) fn kill(&self, leader: Option<u32>, earlier: BTreeSet<Member>) {
        for (id, start) in self.members(leader).into_iter().chain(earlier) {
            if parent_and_start(id).is_some_and(|(_, now)| now == start) {
                let _ = pid(id).map(|pid| kill_process(pid, Signal::KILL));
            }
        }
    }
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

fn parent_and_start(id: u32) -> Option<(u32, u64)> {
    process_facts(id).map(|facts| (facts.parent, facts.start))
}

/// A descriptor that the starter inherited, such as a CI job's pipe, must not live on in a daemon.
pub(super) fn close_inherited_on_exec() {
    for descriptor in 3..256 {
        // SAFETY: this only sets a flag, and fails harmlessly on a number that is not open.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}
