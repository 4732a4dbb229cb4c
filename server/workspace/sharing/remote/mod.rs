//! One request's dealings with the remote cache. Whatever goes wrong there ends in a warning.
//!
//! An object is never changed, and its name holds the hash of its bytes:
//!
//! - `v1/records/PLACE/NAME` holds one record. `PLACE` is the hash of its slot and of the unit's tools.
//! - `v1/packs/XX/HASH` holds the footprints of the records that were written together.

mod fetch;
mod publish;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::parcel::{Flaw, MAX_BYTES, Parcel, VERSION};
use crate::model::{Context, Digest, RemoteSettings, Seal, Slot};
use crate::store::{Fault, Remote};
use crate::workspace::Workspace;
use crate::workspace::cache::Binding;

/// The requests that are in flight at once.
const AT_ONCE: usize = 32;

/// Some slots of one unit.
pub struct Wanted {
    pub binding: Binding,
    pub slots: Vec<Slot>,
}

pub struct Exchange<'a> {
    workspace: &'a Workspace,
    context: Arc<Context>,
    pub settings: RemoteSettings,
    /// Made when it is first needed.
    remote: std::sync::OnceLock<Result<Remote, Fault>>,
    has_answered: AtomicBool,
    /// The first thing that went wrong in reading, and in writing.
    faults: Mutex<[Option<Fault>; 2]>,
}

#[derive(Clone, Copy)]
enum Direction {
    Read,
    Write,
}

impl<'a> Exchange<'a> {
    pub fn new(workspace: &'a Workspace, context: &Arc<Context>, settings: RemoteSettings) -> Exchange<'a> {
        let (remote, has_answered, faults) = Default::default();
        Exchange { workspace, context: context.clone(), settings, remote, has_answered, faults }
    }

    pub fn warnings(&self) -> Vec<String> {
        // A mistaken address may hold a password.
        let url = self.settings.url.rsplit('@').next().filter(|_| self.settings.url.contains("://"));
        let url = url.unwrap_or(&self.settings.url);
        let consequences = ["Tests ran instead of being read from it", "Some results were not written to it"];
        let faults = self.faults.lock();
        let faults = faults.iter().zip(consequences).filter_map(|(fault, effect)| Some((fault.as_ref()?, effect)));
        faults.map(|(fault, effect)| format!("the remote cache {url} {fault}. {effect}")).collect()
    }

    /// Gives up after the time limit, or at the first fault. What was done until then stays done.
    async fn within(&self, limit: Duration, work: impl Future<Output = Result<(), Fault>>) -> Result<(), Fault> {
        let late =
            |_| Err(format!("took too long, with a timeout of {}", humantime::format_duration(self.settings.timeout)));
        tokio::time::timeout(limit, work).await.unwrap_or_else(late)
    }

    fn note(&self, direction: Direction, fault: Fault) {
        self.faults.lock()[direction as usize].get_or_insert(fault);
    }

    fn remote(&self) -> Result<&Remote, Fault> {
        let open = || Remote::open(&self.settings, self.workspace.root(), &self.context);
        self.remote.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// Nothing if it has been removed, or is not what its name says.
    async fn get(&self, name: &str, hash: &str) -> Result<Option<Parcel>, Fault> {
        let Some(bytes) = self.remote()?.get(name, MAX_BYTES).await? else { return Ok(None) };
        let parcel = if hex(&Digest::of(&bytes)) == hash { Parcel::from_bytes(&bytes) } else { Err(Flaw::Damaged) };
        Ok(parcel.inspect_err(|_| self.note(Direction::Read, format!("holds a damaged object, {name}"))).ok())
    }

    fn is_silent(&self) -> bool {
        self.faults.lock()[Direction::Read as usize].is_some() && !self.has_answered.load(Ordering::Relaxed)
    }
}

fn hex(digest: &Digest) -> String {
    blake3::Hash::from_bytes(digest.0).to_hex().to_string()
}

/// Machines with other tools have places of their own, and do not crowd each other out.
fn place(tools: &Digest, Slot { unit, file, invocation }: &Slot) -> String {
    format!("v{VERSION}/records/{}", &hex(&Digest::of_value(&(tools, unit, file, invocation)))[..32])
}

fn tools_of(binding: &Binding) -> Digest {
    Digest::of_value(&binding.runner.as_ref().map(|runner| runner.tools()))
}

fn pack_name(hash: &str) -> String {
    format!("v{VERSION}/packs/{}/{hash}", &hash[..2])
}

/// What a record's name says of it, after a number that puts the newest first.
struct Name<'a> {
    whole: &'a str,
    /// The hash of its footprints, which few edits change.
    shape: &'a str,
    /// The hash of their dep_hashes. Whoever knows the footprints can tell from this whether it holds, unread.
    state: &'a str,
    hash: &'a str,
}

impl<'a> Name<'a> {
    fn parse(whole: &'a str) -> Option<Name<'a>> {
        let [_, shape, state, hash] = whole.split('-').collect::<Vec<_>>().try_into().ok()?;
        Some(Name { whole, shape, state, hash })
    }

    fn format(microseconds: u64, seals: &BTreeSet<Seal>, bytes: &[u8]) -> String {
        let shape = Digest::of_value(&seals.iter().map(|seal| seal.footprint).collect::<BTreeSet<_>>()).short();
        format!("{:016x}-{shape}-{}-{}", u64::MAX - microseconds, Name::state_of(seals), hex(&Digest::of(bytes)))
    }

    fn state_of(seals: &BTreeSet<Seal>) -> String {
        Digest::of_value(seals).short()
    }
}
