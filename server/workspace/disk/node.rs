//! What is known of one path. Its bytes and entries are read only when something needs them.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;

use super::scan::is_incidental;
use crate::model::{Digest, Signature, text_from_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Kind {
    Absent,
    File,
    Folder,
    /// A FIFO, a socket or a device. It is never opened.
    Special,
}

/// Sorted by name.
pub type Entries = Arc<[(String, Kind)]>;

pub struct Node {
    /// Of what a symbolic link leads to.
    pub kind: Kind,
    pub executable: bool,
    /// It has another name, and a write through that one raises no event here.
    pub is_shared: bool,
    link: Option<Box<(Digest, Signature)>>,
    signature: Option<Signature>,
    racy: bool,
    /// The hash of a file's bytes, once they have been read.
    pub content: Option<Digest>,
    pub(super) entries: Option<Entries>,
}

impl Node {
    pub fn read(path: &Path) -> Node {
        let own = path.symlink_metadata().ok();
        let link = own.as_ref().filter(|own| own.is_symlink()).map(|own| {
            let target = path.read_link().unwrap_or_default();
            Box::new((Digest::of(target.as_os_str().as_encoded_bytes()), Signature::new(own)))
        });
        let metadata = if link.is_some() { path.metadata().ok() } else { own };
        let kind = match &metadata {
            None => Kind::Absent,
            Some(metadata) if metadata.is_file() => Kind::File,
            Some(metadata) if metadata.is_dir() => Kind::Folder,
            Some(_) => Kind::Special,
        };
        let file = metadata.as_ref().filter(|_| kind == Kind::File);
        let signature = metadata.as_ref().map(Signature::new);
        Node {
            kind,
            executable: file.is_some_and(|file| file.mode() & 0o100 != 0),
            is_shared: link.is_some() || file.is_some_and(|file| file.nlink() > 1),
            link,
            signature,
            racy: signature.is_some_and(|signature| signature.is_racy()),
            content: None,
            entries: None,
        }
    }

    pub(super) fn stamp(&self) -> impl PartialEq + use<> {
        (self.signature, self.link.as_deref().copied())
    }

    /// Nothing if the file had changed too lately for its signature to tell of a further change.
    pub fn settled_signature(&self) -> Option<Signature> {
        self.signature.filter(|_| !self.racy)
    }

    /// False in any doubt.
    pub fn is_still(&self, now: &Node) -> bool {
        !self.racy && self.stamp() == now.stamp()
    }

    pub fn changed_after(&self, moment: SystemTime) -> bool {
        self.signature.iter().chain(self.link.as_deref().map(|(_, link)| link)).any(|stat| stat.changed_at() > moment)
    }

    pub fn presence(&self) -> Digest {
        match (self.kind, self.link.as_deref()) {
            (Kind::Absent, None) => Digest::ABSENT,
            (kind, link) => Digest::of_value(&(kind, self.executable, link.map(|(target, _)| target))),
        }
    }
}

/// The hash of a file that cannot be read. No content has it.
pub const UNREADABLE: Digest = Digest([0xFF; 32]);

pub fn hash_file(path: &Path) -> Digest {
    let hashed = std::fs::File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
    hashed.map_or(UNREADABLE, Digest::from)
}

pub fn list_folder(path: &Path) -> Entries {
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        (text_from_name(&entry.file_name()), if is_folder { Kind::Folder } else { Kind::File })
    });
    let mut entries: Vec<_> = entries.filter(|(name, _)| !is_incidental(name)).collect();
    entries.sort();
    entries.into()
}
