//! Finding and ending all that a child started.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::model::Context;
use crate::platform::{kill_when_closed, process_facts, process_ids, process_variables};

pub(super) const MARK: &str = "TCTX_RUN";
/// For the tests below a build tool, whose own mark says that its servers are kept.
pub(super) const TESTS_MARK: &str = "TCTX_RUN_TESTS";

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
    marks: Vec<String>,
}

/// A process id and its start time, which together are never reused.
pub(super) type Member = (u32, u64);

/// What becomes of the descendants that outlive a child.
#[derive(Clone, Copy)]
pub(super) enum Servers {
    Ended,
    Kept,
}

impl Servers {
    pub fn of_tests(context: &Context) -> Servers {
        if context.get("TCTX_KEEP_PROCESSES") == Some("1") { Servers::Kept } else { Servers::Ended }
    }
}

impl Tree {
    pub(super) fn mark(command: &mut std::process::Command, servers: Servers) -> std::io::Result<Tree> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let kept = if matches!(servers, Servers::Kept) { "kept-" } else { "" };
        let value = format!("{kept}{}{}", super::strays::owner()?, COUNT.fetch_add(1, Ordering::Relaxed));
        command.env(MARK, &value);
        Ok(Tree { marks: vec![format!("{MARK}={value}\0")] })
    }

    /// All the trees whose marks begin so.
    pub(super) fn of_all(owner: &str) -> Tree {
        Tree { marks: [MARK, TESTS_MARK].map(|name| format!("{name}={owner}")).into() }
    }

    /// Kills the members that do not descend from `spared`, until they have stopped forking.
    pub(super) fn kill_outside(&self, spared: Option<u32>) {
        let is_spared = |id: u32| {
            // The bound is for ids that are used again meanwhile.
            let line = std::iter::successors(Some(id), |&id| Some(parent_and_start(id)?.0).filter(|&it| it > 0));
            line.take(1000).any(|id| Some(id) == spared)
        };
        let mut killed = BTreeSet::new();
        for _ in 0..100 {
            let found: Vec<Member> =
                self.members(None).difference(&killed).copied().filter(|it| !is_spared(it.0)).collect();
            if found.is_empty() {
                break;
            }
            found.iter().copied().for_each(kill);
            killed.extend(found);
        }
    }

    pub(super) fn members(&self, leader: Option<u32>) -> BTreeSet<Member> {
        let ids = process_ids().into_iter();
        let processes: Vec<(u32, (u32, u64))> = ids.filter_map(|id| Some((id, parent_and_start(id)?))).collect();
        let marked = |id: u32| {
            let variables = process_variables(id);
            self.marks.iter().any(|mark| memchr::memmem::find(&variables, mark.as_bytes()).is_some())
        };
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
        self.members(leader).into_iter().chain(earlier).for_each(kill);
    }
}

fn kill((id, start): Member) {
    if parent_and_start(id).is_some_and(|(_, now)| now == start) {
        let _ = pid(id).map(|pid| kill_process(pid, Signal::KILL));
    }
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

fn parent_and_start(id: u32) -> Option<(u32, u64)> {
    process_facts(id).map(|facts| (facts.parent, facts.start))
}

/// For a process that must outlive this one's terminal and group, and hold none of its pipes.
pub(super) fn in_own_session(command: &mut std::process::Command) -> &mut std::process::Command {
    // SAFETY: both calls only make system calls, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            close_inherited_on_exec();
            Ok(())
        })
    }
}

/// A descriptor that the starter inherited, such as a CI job's pipe, must not live on in a daemon.
fn close_inherited_on_exec() {
    for descriptor in 3..256 {
        // SAFETY: this only sets a flag, and fails harmlessly on a number that is not open.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}
