//! Paths as keys: relative to the root, so that they mean the same in every checkout.

use std::borrow::Borrow;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::ops::{Bound, Deref};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A normalised path with `/` separators. The root itself is the empty path. Only a path outside the root is absolute.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FilePath(Arc<str>);

impl FilePath {
    pub fn root() -> FilePath {
        FilePath::default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_outside(&self) -> bool {
        self.0.starts_with('/')
    }

    /// The last component.
    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&*self.0, |(_, name)| name)
    }

    pub fn parent(&self) -> Option<FilePath> {
        match self.0.rsplit_once('/') {
            _ if matches!(&*self.0, "" | "/") => None,
            Some(("", _)) => Some("/".into()),
            Some((parent, _)) => Some(parent.into()),
            None => Some(FilePath::root()),
        }
    }

    /// The folders above this path, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = FilePath> + use<> {
        std::iter::successors(self.parent(), FilePath::parent)
    }

    /// Appends components that are already normalised: no `.` and no `..`.
    pub fn join(&self, rest: &str) -> FilePath {
        match &*self.0 {
            _ if rest.is_empty() => self.clone(),
            "" => rest.into(),
            "/" => format!("/{rest}").into(),
            folder => format!("{folder}/{rest}").into(),
        }
    }

    /// Where a relative path leads from this folder. Nothing if it leaves the root.
    pub fn follow(&self, path: &str) -> Option<FilePath> {
        path.split('/').try_fold(self.clone(), |at, name| match name {
            "" | "." => Some(at),
            ".." => at.parent(),
            name => Some(at.join(name)),
        })
    }

    /// What is left of this path below `folder`; empty for the folder itself.
    pub fn below(&self, folder: &FilePath) -> Option<&str> {
        if folder.is_empty() {
            return (!self.is_outside()).then_some(&*self.0);
        }
        let rest = self.0.strip_prefix(folder.as_str())?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    pub fn is_within(&self, folder: &FilePath) -> bool {
        self.below(folder).is_some()
    }

    /// The range of a sorted collection that holds what is strictly below this folder. For the root, that is everything.
    pub fn descendants(&self) -> (Bound<FilePath>, Bound<FilePath>) {
        if self.is_empty() {
            return (Bound::Excluded(FilePath::root()), Bound::Unbounded);
        }
        // `0` follows `/`.
        (Bound::Included(format!("{}/", self.0).into()), Bound::Excluded(format!("{}0", self.0).into()))
    }
}

impl From<&str> for FilePath {
    fn from(path: &str) -> FilePath {
        FilePath(path.into())
    }
}

impl From<String> for FilePath {
    fn from(path: String) -> FilePath {
        FilePath(path.into())
    }
}

impl Deref for FilePath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for FilePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(if self.0.is_empty() { "." } else { &self.0 })
    }
}

impl fmt::Debug for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The canonical folder that a daemon serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root(Arc<Path>);

impl Root {
    pub fn new(canonical: &Path) -> Root {
        Root(canonical.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn absolute(&self, path: &FilePath) -> PathBuf {
        if path.is_empty() { self.0.to_path_buf() } else { self.0.join(name_from_text(path)) }
    }

    pub fn read(&self, path: &FilePath) -> Option<Vec<u8>> {
        read_file(&self.absolute(path))
    }

    /// For showing, never for hashing. Empty if the file cannot be read.
    pub fn text(&self, path: &FilePath) -> String {
        String::from_utf8_lossy(&self.read(path).unwrap_or_default()).into_owned()
    }

    /// The key of a path that is absolute or relative to the root. `..` is resolved without looking at the disk.
    pub fn key(&self, path: impl AsRef<Path>) -> FilePath {
        let below = path.as_ref().to_str().and_then(|text| text.strip_prefix(self.0.to_str()?)?.strip_prefix('/'));
        if let Some(below) = below.filter(|below| below.split('/').all(|name| !matches!(name, "" | "." | ".."))) {
            return below.into();
        }
        let mut normal = PathBuf::new();
        for component in self.0.join(path).components() {
            match component {
                Component::ParentDir => drop(normal.pop()),
                other => normal.push(other),
            }
        }
        text_from_name(normal.strip_prefix(&self.0).unwrap_or(&normal).as_os_str()).into()
    }
}

/// `None` unless it is a regular file: opening a FIFO would block.
pub fn read_file(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok())?
}

/// A byte of a name that is not UTF-8 is kept as a character this far up, in the last private-use plane.
const RAW_BYTE: u32 = 0x10FF00;

pub fn text_from_name(name: &OsStr) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(RAW_BYTE + u32::from(byte))));
    }
    text
}

pub fn name_from_text(text: &str) -> OsString {
    if text.is_ascii() {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character).checked_sub(RAW_BYTE) {
            Some(byte @ 0x80..) => bytes.push(byte as u8),
            _ => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn keys_are_relative_inside_the_root_and_absolute_outside() {
        let root = Root::new(Path::new("/work/shop"));
        assert_eq!(root.key("/work/shop/src/./a/../b.py").as_str(), "src/b.py");
        assert_eq!(root.key("../shop2/x").as_str(), "/work/shop2/x");
        assert_eq!(root.key("."), FilePath::root());
        assert!(!root.key("/etc/hosts").is_within(&FilePath::root()));
    }

    #[test]
    fn descendants_leave_out_names_that_only_share_a_prefix() {
        let paths: BTreeSet<FilePath> = ["a", "a.py", "a/b", "a/b/c", "a0", "ab/c"].map(FilePath::from).into();
        let below: Vec<&str> = paths.range(FilePath::from("a").descendants()).map(FilePath::as_str).collect();
        assert_eq!(below, ["a/b", "a/b/c"]);
    }

    #[test]
    fn any_name_survives_the_trip_through_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let name = OsString::from_vec((0..random.usize(0..12)).map(|_| random.u8(1..)).collect());
            assert_eq!(name_from_text(&text_from_name(&name)), name);
        }
    }
}
