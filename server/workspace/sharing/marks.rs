//! Stands in for the paths outside the root, which a parcel may not hold.
//!
//! A mark names a folder that the reader can find by itself. It never moves an input: a part's id covers the path as it
//! was, so a part whose marks lead elsewhere for the reader is not the same part, and its results miss.

use std::path::{Path, PathBuf};

use crate::model::{Context, Digest, FilePath, InputKey, Part, Root, name_from_text, text_from_name};

/// Folders that every system of a kind has. The positions are stored.
const STANDARD: [&str; 14] = [
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/sbin",
    "/usr",
    "/nix/store",
    "/opt/homebrew",
    "/Applications",
    "/Library",
    "/System",
    "/private/etc",
    "/private/var/db",
];
/// These are there, but what lies in them says something of the machine.
const BARE: [&str; 8] = ["/", "/tmp", "/var", "/var/tmp", "/opt", "/home", "/private", "/run"];
/// Reading a file in these may never end.
const VIRTUAL: [&str; 3] = ["/proc", "/sys", "/dev"];

pub enum Base<'a> {
    Standard(usize),
    Bare(usize),
    /// So many folders above the root.
    Above(usize),
    /// An entry of a variable such as `HOME` or `PATH`.
    Variable(&'a str, usize),
}

/// The base of a marked path, and the path from there.
pub fn split(path: &str) -> Option<(Base<'_>, &str)> {
    let (mark, rest) = path.strip_prefix('\0')?.split_once('/')?;
    let (kind, number) = mark.rsplit_once(' ')?;
    let base = match (kind, number.parse().ok()?) {
        ("standard", number) if number < STANDARD.len() => Base::Standard(number),
        ("bare", number) if number < BARE.len() && rest.is_empty() => Base::Bare(number),
        ("above", number) => Base::Above(number),
        (kind, number) => Base::Variable(kind.strip_prefix('$')?, number),
    };
    Some((base, rest))
}

pub fn is_marked(key: &InputKey) -> bool {
    key.path().is_some_and(|path| path.starts_with('\0'))
}

pub struct Marks<'a> {
    root: &'a Root,
    context: &'a Context,
    /// Each with its mark, in the order of choice.
    bases: Vec<(PathBuf, String)>,
}

impl<'a> Marks<'a> {
    pub fn new(root: &'a Root, context: &'a Context) -> Marks<'a> {
        let standard = STANDARD.iter().enumerate().map(|(number, it)| (it.into(), format!("standard {number}")));
        let above = root.path().ancestors().enumerate().skip(1);
        let above = above.map(|(height, folder)| (folder.to_owned(), format!("above {height}")));
        let named = context.variables.iter().filter(|(name, _)| !Context::is_incidental(name) && !name.contains('/'));
        let named = named.flat_map(|(name, value)| {
            value
                .split(':')
                .enumerate()
                .map(move |(number, it)| (name_from_text(it).into(), format!("${name} {number}")))
        });
        let mut own: Vec<(PathBuf, String)> = above.chain(named).collect();
        own.retain(|(folder, _)| {
            is_base(folder) && !STANDARD.iter().any(|it| folder.starts_with(it) && !is_home(folder, context))
        });
        // The deepest leaves the least to tell. Among equals, these two variables are the likeliest to be there again.
        let is_usual = |mark: &str| ["above", "$HOME ", "$PATH "].iter().any(|it| mark.starts_with(it));
        own.sort_by_key(|(folder, mark)| (std::cmp::Reverse(folder.components().count()), !is_usual(mark)));
        Marks { root, context, bases: own.into_iter().chain(standard).collect() }
    }

    /// Nothing if one of its paths has no mark.
    pub fn mark(&self, part: &Part) -> Option<Part> {
        rewrite(part, |path| {
            if !path.is_outside() {
                return Some(path.clone());
            }
            let bare = BARE.iter().position(|it| *it == path.as_str()).map(|number| format!("\0bare {number}/"));
            let absolute = self.root.absolute(path);
            let mut below = self.bases.iter().filter_map(|(folder, mark)| {
                Some(format!("\0{mark}/{}", text_from_name(absolute.strip_prefix(folder).ok()?.as_os_str())))
            });
            bare.or_else(|| below.next()).map(FilePath::from)
        })
    }

    /// Nothing unless it comes out as the part that has this id.
    pub fn resolve(&self, id: &Digest, part: &Part) -> Option<Part> {
        let part = rewrite(part, |path| {
            let Some((base, rest)) = split(path) else { return Some(path.clone()) };
            let folder: PathBuf = match base {
                Base::Bare(number) => return Some(BARE[number].into()),
                Base::Standard(number) => STANDARD[number].into(),
                Base::Above(height) => self.root.path().ancestors().nth(height)?.into(),
                Base::Variable(name, number) => name_from_text(self.context.get(name)?.split(':').nth(number)?).into(),
            };
            let plain: PathBuf = folder.join(name_from_text(rest)).components().collect();
            is_base(&folder).then(|| text_from_name(plain.as_os_str()).into())
        })?;
        (part.id() == *id).then_some(part)
    }
}

fn is_base(folder: &Path) -> bool {
    folder.is_absolute() && folder.parent().is_some() && !VIRTUAL.iter().any(|it| folder.starts_with(it))
}

fn is_home(folder: &Path, context: &Context) -> bool {
    context.path("HOME").is_some_and(|home| home == folder)
}

/// Keeps the order of the keys, on which the dep_hash rests.
fn rewrite(part: &Part, change: impl Fn(&FilePath) -> Option<FilePath>) -> Option<Part> {
    let mut part = part.clone();
    for path in part.inputs.iter_mut().filter_map(InputKey::path_mut) {
        *path = change(path)?;
    }
    Some(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marked_path_comes_back_only_where_it_is_the_same_path() {
        let context = |path: &str| {
            let variables = [("HOME", "/home/ci"), ("PATH", path)].map(|(name, value)| (name.into(), value.into()));
            Context { variables: variables.into(), folder: String::new() }
        };
        let (root, other_root) = (Root::new(Path::new("/srv/jobs/shop")), Root::new(Path::new("/build/x/shop")));
        let (same, other) = (context("/usr/bin:/opt/kit/bin"), context("/opt/other/bin"));
        let (writer, reader) = (Marks::new(&root, &same), Marks::new(&other_root, &other));
        let part = |path: &str| Part::new(vec![InputKey::Bytes(path.into())], Vec::new());
        let cases = [("/etc/hosts", true), ("/usr/bin/sh", true), ("/tmp", true), ("/home/ci/.netrc", true)];
        for (path, holds) in cases.into_iter().chain([("/srv/jobs/data", false), ("/opt/kit/bin/sh", false)]) {
            let (part, marked) = (part(path), writer.mark(&part(path)).unwrap());
            assert!(!marked.inputs[0].path().unwrap().contains(path), "{marked:?}");
            assert_eq!(writer.resolve(&part.id(), &marked).as_ref(), Some(&part));
            assert_eq!(reader.resolve(&part.id(), &marked).is_some(), holds, "{path}");
        }
        assert_eq!(writer.mark(&part("/mnt/private/data")), None);
    }
}
