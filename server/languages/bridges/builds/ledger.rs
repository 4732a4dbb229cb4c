//! Whether a built file was made from today's sources.
//!
//! Times alone would take a comment, a revert or a checkout for a change. So a build that has once been newer than all
//! its sources is noted with their hash, and from then on belongs to just those.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Product;
use crate::languages::Host;
use crate::model::{Digest, FilePath, Signature, Stamped, read_file};
use crate::store::{decode_note, encode_note};

/// Losing it costs a build. Hashes of sources may differ between releases.
const FILE: &str = concat!("builds-1-", env!("CARGO_PKG_VERSION"));
const MAX_ENTRIES: usize = 256;

/// Seconds and nanoseconds.
type Time = (i64, i64);

#[derive(Debug, Default)]
pub struct Ledger {
    /// Oldest first. Read when they are first needed.
    entries: Mutex<Option<Vec<Entry>>>,
    /// Of the files that are built from and are no sources.
    contents: Mutex<FxHashMap<FilePath, Stamped<Option<Digest>>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    path: Vec<u8>,
    /// Of its `Signature`.
    signature: Digest,
    written: Time,
    content: Digest,
    /// Nothing if they changed while it was built.
    sources: Option<Digest>,
}

#[derive(Clone)]
pub struct Build {
    pub path: PathBuf,
    pub signature: Option<Signature>,
    /// The content that belongs to today's sources, if one is known. After a revert, that is not the file's own.
    pub vouched: Option<Digest>,
    /// Why the file is not that.
    pub staleness: Option<String>,
}

impl Ledger {
    /// The files that have been judged, and are still there.
    pub fn paths(&self, host: &Host) -> Vec<PathBuf> {
        let path =
            |entry: &Entry| PathBuf::from(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&entry.path));
        self.with(host, |entries| entries.iter().map(path).collect())
    }

    /// With `is_spoiled`, the sources are known to have changed while the file was made.
    pub fn judge(&self, host: &Host, product: &Product, path: &Path, is_spoiled: bool) -> Option<Build> {
        let metadata = path.metadata().ok().filter(|it| it.is_file())?;
        let (signature, written) = (Signature::new(&metadata), (metadata.mtime(), metadata.mtime_nsec()));
        let data: Vec<_> = product.data.iter().map(|path| (path, self.content(host, path))).collect();
        let sources = Some(Digest::of_value(&(product.hash, data)));
        let (name, stamp) = (path.as_os_str().as_encoded_bytes(), Digest::of_value(&signature));
        self.with(host, |entries| {
            let own = || entries.iter().filter(|it| it.path == name);
            let known = own().find(|it| it.signature == stamp && !signature.is_racy()).map(|it| it.content);
            let content = known.or_else(|| read_file(path).map(Digest::of))?;
            let alike = || own().filter(|it| it.content == content);
            let staleness = match () {
                () if alike().any(|it| it.sources == sources) => None,
                () if is_spoiled => Some("its sources changed while it was built".to_owned()),
                () if let Some(newer) = changed_since(host, product, written).next() => {
                    Some(format!("{} is newer", newer.0))
                }
                () if alike().any(|it| it.written == written) => Some("it was built from other sources".to_owned()),
                () => alike()
                    .find_map(|it| backdated(host, product, it.written))
                    .map(|path| format!("cargo has passed over {path}, whose time is older than the change to it")),
            };
            let earlier = own().rev().find(|it| it.sources == sources).map(|it| it.content);
            let is_noted = own().any(|it| it.signature == stamp && it.sources == sources);
            if is_spoiled || (staleness.is_none() && !is_noted) {
                let sources = sources.filter(|_| staleness.is_none());
                entries.push(Entry { path: name.into(), signature: stamp, written, content, sources });
                entries.drain(..entries.len().saturating_sub(MAX_ENTRIES));
                save(host, entries).unwrap_or_else(|error| tracing::warn!("cannot note what was built: {error}"));
            }
            let vouched = if staleness.is_none() { Some(content) } else { earlier };
            Some(Build { path: path.into(), signature: Some(signature), vouched, staleness })
        })
    }

    fn content(&self, host: &Host, path: &FilePath) -> Option<Digest> {
        let mut contents = self.contents.lock();
        let known = contents.remove(path).filter(Stamped::holds).unwrap_or_else(|| {
            Stamped::derive(|watch| {
                watch(&host.root.absolute(path));
                host.root.read(path).map(Digest::of)
            })
        });
        contents.entry(path.clone()).or_insert(known).value
    }

    fn with<T>(&self, host: &Host, act: impl FnOnce(&mut Vec<Entry>) -> T) -> T {
        let load = || decode_note(&read_file(&host.home.daemon_folder(&host.root).ok()?.join(FILE))?);
        act(self.entries.lock().get_or_insert_with(|| load().unwrap_or_default()))
    }
}

fn save(host: &Host, entries: &[Entry]) -> Result<(), Box<dyn std::error::Error>> {
    Ok(std::fs::write(host.home.daemon_folder(&host.root)?.join(FILE), encode_note(&entries)?)?)
}

/// Each with its modification time. The change time decides, since no tool can set that back.
fn changed_since<'a>(host: &'a Host, product: &'a Product, time: Time) -> impl Iterator<Item = (&'a FilePath, Time)> {
    product.sources.iter().chain(product.data.iter()).filter_map(move |path| {
        let found = host.root.absolute(path).metadata().ok()?;
        ((found.ctime(), found.ctime_nsec()) > time).then_some((path, (found.mtime(), found.mtime_nsec())))
    })
}

/// A file that has changed since then, in a way that cargo cannot see.
fn backdated<'a>(host: &'a Host, product: &'a Product, time: Time) -> Option<&'a FilePath> {
    let changed: Vec<_> = changed_since(host, product, time).collect();
    changed.iter().all(|(_, modified)| *modified <= time).then(|| changed.first()).flatten().map(|(path, _)| *path)
}

/// Whether a file has changed since the build was written, and has an older time than that change.
pub fn has_backdated_source(host: &Host, product: &Product, build: Option<&Build>) -> bool {
    let written = build.and_then(|it| it.path.metadata().ok()).map(|it| (it.mtime(), it.mtime_nsec()));
    changed_since(host, product, written.unwrap_or_default()).any(|(path, modified)| {
        host.root.absolute(path).metadata().is_ok_and(|it| modified < (it.ctime() - 1, it.ctime_nsec()))
    })
}
