//! The files that the flags of a compiler or a linker name. No dependency file lists them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::model::real;
use crate::languages::cpp::names;
use crate::model::read_file;

#[derive(Default)]
pub struct Flags {
    /// With those of the response files.
    pub words: Vec<String>,
    pub files: BTreeSet<PathBuf>,
}

impl Flags {
    /// Ninja starts a tool in `build`, and make in the target's `folder`.
    pub fn read<'a>(fragments: impl Iterator<Item = &'a str>, build: &Path, folder: &Path) -> Flags {
        let split =
            |text: &str| shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(Into::into).collect());
        let mut flags = Flags { words: fragments.flat_map(split).collect(), ..Flags::default() };
        let mut next = 0;
        while let Some(word) = flags.words.get(next).cloned() {
            next += 1;
            for name in names_in(&word) {
                let is_response = word.contains(&format!("@{name}"));
                for path in [build, folder].map(|it| it.join(name)).into_iter().filter(|it| it.is_file()) {
                    // The model tells more of what is built, and a dependency file of headers.
                    let is_built = Path::new(name).is_relative() && real(&path).starts_with(build);
                    let is_header = names::is_source(name) || name.contains("cmake_pch");
                    let path: PathBuf = if name.contains("..") { real(&path) } else { path.components().collect() };
                    let is_new = (is_response || !(is_built || is_header)) && flags.files.insert(path.clone());
                    if is_new && is_response {
                        let text = String::from_utf8_lossy(&read_file(&path).unwrap_or_default()).replace("\r\n", "\n");
                        flags.words.extend(split(&text));
                    }
                }
            }
        }
        flags
    }
}

/// What may be a path in `@a`, `-specs=a`, `-Ta` or `-Wl,-T,a,-x`. A path may hold these marks too.
fn names_in(word: &str) -> BTreeSet<&str> {
    if word.starts_with("-D") {
        return BTreeSet::new();
    }
    let tails = word.match_indices([',', '=', '@']).map(|(at, _)| &word[at + 1..]).chain([word]);
    let names = tails.flat_map(|tail| [tail, tail.split(',').next().unwrap_or(tail)]);
    names.map(|name| name.strip_prefix("-T").unwrap_or(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_found_behind_any_flag_and_in_response_files() {
        let root = tempfile::tempdir().unwrap();
        let (root, names) = (&real(root.path()), ["a=é b.rsp", "inner.rsp", "my.specs", "x.ld", "y.map"]);
        let build = root.join("build");
        std::fs::create_dir(&build).unwrap();
        for name in names.iter().chain(&["data.txt", "forced.h", "build/libown.a"]) {
            std::fs::write(root.join(name), "").unwrap();
        }
        std::fs::write(root.join(names[0]), "-O2\r\n@../inner.rsp").unwrap();
        std::fs::write(root.join(names[1]), "@../inner.rsp -specs=../my.specs").unwrap();
        let line = format!("'@{}' -T../x.ld -Wl,--version-script=../y.map,-x", root.join(names[0]).display());
        let flags = Flags::read([&line, "-DA=../data.txt -include ../forced.h libown.a"].into_iter(), &build, &build);
        assert_eq!(flags.files, names.map(|name| root.join(name)).into());
        assert!(flags.words.contains(&"-O2".into()));
    }
}
