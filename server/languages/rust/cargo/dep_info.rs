//! What went into one of cargo's outputs: rustc's dep-info file, or what a build script declared.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::messages::Artifact;
use super::metadata::Metadata;
use crate::model::read_file;

#[derive(Debug, Default, PartialEq)]
pub struct DepInfo {
    pub files: Vec<PathBuf>,
    pub variables: Vec<String>,
}

/// Where rustc wrote an artifact, which may be another name than the one that cargo reports.
pub struct Origin {
    pub output: PathBuf,
    pub dep_info: PathBuf,
}

fn text_of(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read_file(path)?).into_owned())
}

impl DepInfo {
    pub fn read(path: &Path, base: &Path) -> Option<DepInfo> {
        Some(DepInfo::parse(&text_of(path)?, base))
    }

    /// Each input has a rule of its own, with nothing after the colon.
    fn parse(text: &str, base: &Path) -> DepInfo {
        let mut info = DepInfo::default();
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                info.variables.extend(variable.split('=').next().map(str::to_owned));
            } else if let Some(file) = line.strip_suffix(':').filter(|_| !line.starts_with("# ")) {
                info.files.push(base.join(file.replace("\\ ", " ")));
            }
        }
        info
    }

    /// From what a build script printed. The files may be folders.
    pub fn declared(output: &Path, base: &Path) -> Option<DepInfo> {
        let mut info = DepInfo::default();
        for line in text_of(output)?.lines().map(str::trim) {
            let Some(line) = line.strip_prefix("cargo::").or(line.strip_prefix("cargo:")) else { continue };
            info.files.extend(line.strip_prefix("rerun-if-changed=").map(|path| base.join(path)));
            info.variables.extend(line.strip_prefix("rerun-if-env-changed=").map(str::to_owned));
        }
        Some(info)
    }
}

impl Origin {
    pub fn of(artifact: &Artifact, metadata: &Metadata) -> Option<Origin> {
        let name = artifact.target.name.replace('-', "_");
        let is_hashed = |stem: &str| {
            let hash = stem.strip_prefix(&name).and_then(|rest| rest.strip_prefix('-'));
            hash.is_some_and(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        let direct = |file: &PathBuf| {
            let stem = file.file_stem()?.to_str()?;
            let stem = [Some(stem), stem.strip_prefix("lib")].into_iter().flatten().find(|stem| is_hashed(stem))?;
            let dep_info = file.with_file_name(format!("{stem}.d"));
            dep_info.is_file().then(|| Origin { output: file.clone(), dep_info })
        };
        // Cargo links or copies programs and native libraries to plain names. The original has their size and time.
        let original = |file: &PathBuf| {
            let mark = |path: &Path| path.metadata().ok().map(|it| (it.size(), it.mtime(), it.mtime_nsec()));
            let (wanted, folder) = (mark(file)?, file.parent()?);
            let moved = folder.strip_prefix(&metadata.target_folder).map(|rest| metadata.build_folder.join(rest));
            let moved = moved.ok().filter(|moved| moved.is_dir());
            let folder = moved.as_deref().unwrap_or(folder);
            let is_library = artifact.executable.is_none() && file.file_name()?.to_str()?.starts_with("lib");
            let ending = file.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
            let entries = [folder.join("deps"), folder.to_owned()].into_iter().filter_map(|it| it.read_dir().ok());
            entries.flatten().flatten().find_map(|entry| {
                let file_name = entry.file_name();
                let stem = file_name.to_str()?.strip_suffix(".d").filter(|stem| stem.starts_with(&name))?;
                let dep_info = entry.path();
                let is_rustc_s = is_hashed(stem) || (stem == name && dep_info.parent()?.ends_with("deps"));
                let output = dep_info.with_file_name(format!("{}{stem}{ending}", if is_library { "lib" } else { "" }));
                (is_rustc_s && mark(&output) == Some(wanted)).then_some(Origin { output, dep_info })
            })
        };
        artifact.filenames.iter().find_map(direct).or_else(|| artifact.filenames.iter().find_map(original))
    }

    /// The file that cargo touches before it starts rustc.
    pub fn start_mark(&self, package: &str) -> Option<PathBuf> {
        let hash = self.dep_info.file_stem()?.to_str()?.rsplit_once('-')?.1;
        let marks = self.dep_info.ancestors().skip(2).take(2);
        marks
            .map(|above| above.join(format!(".fingerprint/{package}-{hash}/invoked.timestamp")))
            .find(|it| it.is_file())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice;

    #[test]
    fn names_with_spaces_and_variables_with_any_value_are_read() {
        let text =
            "/t/a-1.d: src/a\\ b.rs /x/é:\\ 1\n\nsrc/a\\ b.rs:\n/x/é:\\ 1:\n\n# env-dep:UNSET\n# env-dep:URL=a=b:\n";
        let files = vec!["/w/src/a b.rs".into(), "/x/é: 1".into()];
        assert_eq!(
            DepInfo::parse(text, Path::new("/w")),
            DepInfo { files, variables: vec!["UNSET".into(), "URL".into()] }
        );
    }

    #[test]
    fn any_name_is_read_back() {
        dice::play(1000, |dice| {
            // rustc escapes only spaces, so it cannot spell a name with a line break.
            let mut name = || format!("src/{}.rs", dice.mutate_text("a b/#é: $c").replace(['\n', '\r'], ""));
            let names = [name(), name(), name()];
            let spelt = names.clone().map(|name| name.replace(' ', "\\ "));
            let text = format!("/t/a.d: {}\n\n{}:\n\n# env-dep:A=b:\n", spelt.join(" "), spelt.join(":\n"));
            let files = names.iter().map(|name| Path::new("/w").join(name)).collect();
            assert_eq!(DepInfo::parse(&text, Path::new("/w")), DepInfo { files, variables: vec!["A".into()] });
            let damaged = dice.mutate_text(&text);
            assert!(DepInfo::parse(&damaged, Path::new("/w")).files.len() <= damaged.lines().count());
        });
    }
}
