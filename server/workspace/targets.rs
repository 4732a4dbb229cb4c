//! Reads what the user named: folders, files and test ids, as paths or URIs.

use std::path::{Path, PathBuf};

use lsp_types::Url;

use super::state::State;
use crate::model::{Context, Error, ErrorCode, FilePath, Result, Root, is_linked_work_tree, name_from_text};

pub const MAX_CANDIDATES: usize = 5;
/// Longer than any path or test name that a person or a runner makes.
const MAX_COMPARED: usize = 500;

#[derive(Debug, PartialEq)]
pub enum Target {
    Folder(FilePath),
    File(FilePath),
    Test(FilePath, String),
}

impl State {
    pub fn target(&self, context: &Context, text: &str) -> Result<Target> {
        // Both a path and a test's name can hold `::`, so the file is the shortest start that exists.
        let splits = text.match_indices("::").map(|(at, _)| (&text[..at], Some(&text[at + 2..])));
        for (path, name) in splits.chain([(text, None)]) {
            let Some(path) = self.existing(context, path) else { continue };
            self.refuse_other_tree(text, &path)?;
            let is_folder = self.host.root.absolute(&path).is_dir();
            match name.filter(|name| !name.is_empty()) {
                _ if path.is_outside() => return Err(self.outside(text)),
                Some(_) if is_folder => {}
                Some(name) => return Ok(Target::Test(path, name.into())),
                None if is_folder => return Ok(Target::Folder(path)),
                None => return Ok(Target::File(path)),
            }
        }
        Err(self.no_such_path(text.split("::").next().unwrap_or(text)))
    }

    /// A path within the root, whether or not it exists.
    pub fn path(&self, context: &Context, text: &str) -> Result<FilePath> {
        let path = self
            .existing(context, text)
            .unwrap_or_else(|| locate(&self.host.root, &spellings(&self.host.root, context, text)[0]));
        self.refuse_other_tree(text, &path)?;
        if path.is_outside() { Err(self.outside(text)) } else { Ok(path) }
    }

    /// It would reach no test here, which reads as a pass.
    fn refuse_other_tree(&self, text: &str, path: &FilePath) -> Result<()> {
        let places = path.ancestors().chain([path.clone()]).filter(|it| !it.is_empty() && !it.is_outside());
        match places.map(|it| self.host.root.absolute(&it)).find(|it| is_linked_work_tree(it)) {
            Some(tree) => {
                let message = format!("`{text}` is in another work tree. Make {} the root", tree.display());
                Err(Error::new(ErrorCode::RejectedTarget, message))
            }
            None => Ok(()),
        }
    }

    fn existing(&self, context: &Context, text: &str) -> Option<FilePath> {
        let mut found = spellings(&self.host.root, context, text).into_iter().filter(|path| path.exists());
        let mut found = found.by_ref().map(|path| locate(&self.host.root, &path)).peekable();
        let first = found.peek().cloned();
        found.find(|path| !path.is_outside()).or(first).filter(|_| !text.is_empty())
    }

    pub fn no_such_path(&self, text: &str) -> Error {
        let mut error =
            Error::new(ErrorCode::RejectedTarget, format!("there is no file or folder `{text}`. Check the path"));
        let name = text.rsplit('/').next().unwrap_or(text);
        let alike = |file: &&FilePath| strsim::jaro_winkler(file.name(), name) > 0.9;
        if text.len() <= MAX_COMPARED {
            error.candidates = nearest(text, self.disk.files().iter().filter(alike).map(|file| file.to_string()));
        }
        error
    }

    fn outside(&self, text: &str) -> Error {
        let root = self.host.root.path().display();
        Error::new(
            ErrorCode::RejectedTarget,
            format!("`{text}` is outside the root, {root}. Run tctx in its own project, or use --root"),
        )
    }
}

/// The few choices that look most like the text.
pub fn nearest(text: &str, choices: impl Iterator<Item = String>) -> Vec<String> {
    let start = |text: &str| text.chars().take(MAX_COMPARED).collect::<String>();
    let mut ranked: Vec<_> =
        choices.map(|choice| (strsim::levenshtein(&start(text), &start(&choice)), choice)).collect();
    ranked.sort();
    ranked.dedup();
    ranked.into_iter().take(MAX_CANDIDATES).map(|(_, choice)| choice).collect()
}

/// A relative path is tried from the client's folder, and then from the root, as reports spell it.
fn spellings(root: &Root, context: &Context, text: &str) -> Vec<PathBuf> {
    let path = as_path(text);
    let folder = PathBuf::from(name_from_text(&context.folder));
    if folder.is_absolute() { vec![folder.join(&path), root.path().join(&path)] } else { vec![root.path().join(&path)] }
}

/// The root may have been reached through a link, but a link inside it keeps its own name.
pub fn locate(root: &Root, path: &Path) -> FilePath {
    let key = root.key(path);
    if !key.is_outside() {
        return key;
    }
    let path = root.absolute(&key);
    let mut folders: Vec<&Path> = path.ancestors().collect();
    folders.reverse();
    let through = |folder: &Path| Some(root.key(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?)));
    folders.into_iter().filter_map(through).find(|key| !key.is_outside()).unwrap_or(key)
}

pub fn as_path(text: &str) -> PathBuf {
    let slashed = text.replace('\\', "/");
    let in_wsl = |path: &str| {
        let (host, rest) = path.strip_prefix("//")?.split_once('/')?;
        let is_wsl = host.eq_ignore_ascii_case("wsl$") || host.eq_ignore_ascii_case("wsl.localhost");
        // The first folder is the distribution.
        is_wsl.then(|| rest.find('/').map_or("/", |at| &rest[at..]).to_owned())
    };
    let from_uri = || {
        let rest = text.strip_prefix("file:").or(text.strip_prefix("vscode-remote:"))?;
        let rest = rest.replacen("//wsl%24/", "//wsl$/", 1);
        let path = in_wsl(&rest).or_else(|| {
            Some(rest.strip_prefix("//").map_or(Some(&*rest), |host| Some(&host[host.find('/')?..]))?.into())
        })?;
        Url::parse(&format!("file://{path}")).ok()?.to_file_path().ok()
    };
    from_uri().or_else(|| in_wsl(&slashed).map(PathBuf::from)).unwrap_or_else(|| name_from_text(text).into())
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use super::*;
    use crate::dice;

    #[test]
    fn every_spelling_of_a_path_means_the_same() {
        for text in [
            "/home/ana/café au lait.py",
            "file:///home/ana/caf%C3%A9%20au%20lait.py",
            "file://localhost/home/ana/café au lait.py",
            "file://wsl%24/Ubuntu/home/ana/caf%C3%A9%20au%20lait.py",
            "vscode-remote://wsl%2Bubuntu/home/ana/caf%C3%A9%20au%20lait.py",
            "vscode-remote://ssh-remote+box/home/ana/caf%C3%A9%20au%20lait.py",
            r"\\wsl$\Ubuntu\home\ana\café au lait.py",
            r"\\WSL.localhost\Ubuntu-24.04\home\ana\café au lait.py",
        ] {
            assert_eq!(as_path(text), Path::new("/home/ana/café au lait.py"), "{text}");
        }
        assert_eq!(as_path(r"tests/a\b%20.py"), Path::new(r"tests/a\b%20.py"));
    }

    #[test]
    fn no_text_makes_the_reader_panic_or_return_nothing() {
        let pieces = ["file:", "vscode-remote:", "//", "/", "\\", "wsl$", "%", "%ff", "é", "::", "#", "?", "a", "\0"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let text: String = (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(!as_path(&text).as_os_str().is_empty(), "{text}");
        }
    }

    #[test]
    fn a_uri_names_its_own_path_and_no_text_leaves_the_root_unnoticed() {
        let (root, context) = (Root::new(Path::new("/nowhere/shop")), Context::default());
        dice::play(2000, |dice| {
            let path = root.absolute(&root.key(OsStr::from_bytes(&dice.mutate(b"a b/c#?%41.py"))));
            let uri = Url::from_file_path(&path).unwrap();
            assert_eq!(as_path(uri.as_str()), path, "{uri}");

            let sample = dice.pick(&["file:///nowhere/shop/a/%2e%2e/b", r"\\wsl$\U\nowhere\shop\a", "a/../b/./c"]);
            let key = locate(&root, &spellings(&root, &context, &dice.mutate_text(sample))[0]);
            assert!(!key.split('/').any(|name| name == ".."), "{key:?}");
            assert_eq!(key.is_outside(), !root.absolute(&key).starts_with(root.path()));
        });
    }
}
