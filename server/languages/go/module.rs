//! A module as the go command sees it from inside: where each import path leads.

use std::collections::BTreeMap;

use super::manifest::{Manifest, release};
use crate::model::{FilePath, Root, read_file};

/// The first `go` line with which a vendor folder is used unasked.
const VENDORS_SINCE: u32 = 14;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    pub manifest: Manifest,
    /// The `go.work` that applies, and then the `go.mod` of each other module that it uses.
    pub workspace: Vec<Manifest>,
    /// The folders of the modules that are built from local source, by module path.
    pub locals: BTreeMap<String, FilePath>,
    /// For each required module: the directives that decide its version.
    pub required: BTreeMap<String, Vec<Vec<String>>>,
    /// Every file that was read to find all this, or that was looked for.
    pub files: Vec<FilePath>,
    /// Whether the `go.work` uses it, if there is one.
    pub is_in_workspace: Option<bool>,
    /// With whether the go command uses it unasked.
    vendor: Option<(FilePath, bool)>,
}

pub enum Origin {
    Standard,
    /// The folders to try, in order. The package is in the first that has Go files.
    Local(Vec<FilePath>),
    /// Only the go command knows.
    Elsewhere,
}

impl Module {
    pub fn read(root: &Root, folder: &FilePath, work: Option<&FilePath>) -> Module {
        let mut files = vec![folder.join("go.mod"), folder.join("go.sum")];
        let manifest = Manifest::read(root, &files[0]);
        let mut workspace: Vec<Manifest> = work.iter().map(|path| Manifest::read(root, path)).collect();
        let place = |from: &Manifest, path: &str| root.key(root.absolute(&from.folder).join(path));
        let used: Vec<FilePath> =
            workspace.iter().flat_map(|it| it.all("use").map(|path| place(it, &path[0]))).collect();
        for other in used.iter().filter(|other| *other != folder) {
            workspace.push(Manifest::read(root, &other.join("go.mod")));
            files.extend([other.join("go.mod"), other.join("go.sum")]);
        }
        files.extend(work.into_iter().flat_map(|path| [path.clone(), format!("{}.sum", path.as_str()).into()]));

        let (mut locals, mut required) = (BTreeMap::new(), BTreeMap::<String, Vec<Vec<String>>>::new());
        let manifests = || workspace.iter().chain([&manifest]);
        for requirement in manifests().flat_map(|it| it.all("require")) {
            required.entry(requirement[0].clone()).or_default().push(requirement.to_vec());
        }
        let mut replaced = BTreeMap::new();
        for (own, replacement) in manifests().flat_map(|it| it.all("replace").map(move |words| (it, words))) {
            let versions = required.entry(replacement[0].clone()).or_default();
            let (applies, target) = match replacement {
                [_, arrow, target, ..] if arrow == "=>" => (true, target),
                [_, version, _, target, ..] => (versions.iter().any(|it| it.len() == 2 && it[1] == *version), target),
                _ => continue,
            };
            versions.push(replacement.to_vec());
            let folder = target.starts_with(['.', '/']).then(|| place(own, target));
            // `go.work` comes first and overrides the others. Within one file, a replacement of one version does.
            let overrides = |(earlier, _): &(&Manifest, _)| std::ptr::eq(*earlier, own) && replacement[1] != "=>";
            if applies && replaced.get(&replacement[0]).is_none_or(overrides) {
                replaced.insert(replacement[0].clone(), (own, folder));
            }
        }
        locals.extend(replaced.into_iter().filter_map(|(path, (_, folder))| Some((path, folder?))));
        files.extend(locals.values().map(|folder| folder.join("go.mod")));
        for main in manifests() {
            locals.extend(main.first("module").map(|path| (path.to_owned(), main.folder.clone())));
        }

        let main = workspace.first().unwrap_or(&manifest);
        let vendor = main.folder.join("vendor");
        files.push(vendor.join("modules.txt"));
        let vendor = files.last().and_then(|list| read_file(&root.absolute(list))).map(|list| {
            let is_recent = main.first("go").and_then(release).is_some_and(|release| release >= VENDORS_SINCE);
            (vendor, is_recent && list.starts_with(b"## workspace") == work.is_some())
        });
        let is_in_workspace = work.map(|_| used.contains(folder));
        Module { manifest, workspace, locals, required, files, is_in_workspace, vendor }
    }

    pub fn folder(&self) -> &FilePath {
        &self.manifest.folder
    }

    pub fn import_path(&self, package: &FilePath) -> String {
        let own = FilePath::from(self.manifest.first("module").unwrap_or_default());
        own.join(package.below(self.folder()).unwrap_or_default()).as_str().to_owned()
    }

    /// Whether `./...` takes the folder of this file.
    pub fn is_in_pattern(&self, file: &FilePath) -> bool {
        file.parent().is_some_and(|folder| folder.below(self.folder()).is_some_and(|it| !self.manifest.passes_over(it)))
    }

    /// The vendor folder, if the build uses it.
    pub fn vendor(&self, wants_vendor: Option<bool>) -> Option<&FilePath> {
        self.vendor.as_ref().filter(|(_, is_usual)| wants_vendor.unwrap_or(*is_usual)).map(|(folder, _)| folder)
    }

    pub fn origin(&self, import: &str, wants_vendor: Option<bool>) -> Origin {
        if import.split('/').any(|name| matches!(name, "" | "." | "..")) {
            return Origin::Standard;
        }
        let vendor = self.vendor(wants_vendor);
        let is_main = |folder: &FilePath| self.workspace.iter().chain([&self.manifest]).any(|it| it.folder == *folder);
        let (mut folders, mut is_required) = (Vec::new(), false);
        for end in std::iter::once(import.len()).chain(import.rmatch_indices('/').map(|(at, _)| at)) {
            let (module, rest) = (&import[..end], import[end..].trim_start_matches('/'));
            let local = self.locals.get(module).filter(|folder| vendor.is_none() || is_main(folder));
            let is_other = local.is_none() && self.required.contains_key(module);
            // A longer path of another module comes first, as that of a module which is nested in this one.
            if is_other && folders.is_empty() && vendor.is_none() {
                return Origin::Elsewhere;
            }
            folders.extend(local.map(|folder| folder.join(rest)));
            folders.extend(vendor.filter(|_| is_other).map(|vendor| vendor.join(import)));
            is_required |= is_other;
        }
        match () {
            () if !folders.is_empty() => Origin::Local(folders),
            () if is_required || import.split('/').next().is_some_and(|host| host.contains('.')) => Origin::Elsewhere,
            () => Origin::Standard,
        }
    }
}
