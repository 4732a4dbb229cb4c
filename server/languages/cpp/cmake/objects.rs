//! Object files: what each was compiled from, and the symbols by which they lead to one another.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::{Object as _, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashMap;

use super::model::real;
use super::{Builder, Model, rules};
use crate::languages::cpp::analysis::is_hook;
use crate::languages::cpp::project;
use crate::model::{Result, read_file, text_from_name};
use crate::process::Command;

/// The sections that list what runs before and after `main`.
const STARTERS: [&str; 8] = [
    ".init_array",
    ".preinit_array",
    ".fini_array",
    ".ctors",
    ".dtors",
    "__mod_init_func",
    "__mod_term_func",
    "__init_offsets",
];

pub struct Object {
    pub path: PathBuf,
    /// The source first.
    pub inputs: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Symbols {
    /// With whether each is weak.
    pub defined: Vec<(String, bool)>,
    pub used: Vec<String>,
    /// Those of `used` for which the linker looks in no library.
    pub optional: BTreeSet<String>,
    pub has_initialiser: bool,
    /// It defines `main`, an allocator or the like, or has a section that a program can walk through.
    pub is_entered: bool,
}

impl Object {
    pub fn is_precompiled_header(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending == "gch" || ending == "pch")
    }

    /// Nothing if the file is not plain machine code, as with link-time optimisation.
    pub fn symbols(&self) -> Option<Symbols> {
        let bytes = read_file(&self.path)?;
        let file = object::File::parse(&*bytes).ok()?;
        let mut symbols = Symbols::default();
        for name in file.sections().filter_map(|section| section.name().ok()) {
            if name.starts_with(".gnu.lto_") {
                return None;
            }
            symbols.has_initialiser |= STARTERS.iter().any(|starter| name.starts_with(starter));
            symbols.is_entered |= name.starts_with(char::is_alphabetic);
        }
        for symbol in file.symbols().filter(|symbol| symbol.is_global() || symbol.is_undefined()) {
            let name = String::from_utf8_lossy(symbol.name_bytes().ok()?);
            let name = name.strip_prefix('_').filter(|_| file.format() == object::BinaryFormat::MachO).unwrap_or(&name);
            if symbol.is_undefined() {
                symbols.used.push(name.into());
                symbols.optional.extend(symbol.is_weak().then(|| name.into()));
                continue;
            }
            let allocates = ["_Znw", "_Zna", "_Zdl", "_Zda"].iter().any(|operator| name.starts_with(operator));
            symbols.is_entered |= name == "main" || is_hook(name) || (allocates && !symbol.is_weak());
            symbols.defined.push((name.into(), symbol.is_weak()));
        }
        Some(symbols)
    }
}

impl Builder<'_> {
    /// Those that exist, by target.
    pub(super) async fn objects(&self, model: &Model, targets: &[usize]) -> Result<BTreeMap<usize, Vec<Object>>> {
        let (build, cache) = (&self.setup.build, project::cache(&self.setup.build));
        let setting = |name: &str| cache.get(name).map_or("", |(_, value)| value);
        let mut logged: FxHashMap<PathBuf, Vec<PathBuf>> = FxHashMap::default();
        let is_ninja = setting("CMAKE_GENERATOR").starts_with("Ninja");
        if is_ninja {
            let command = Command::new(setting("CMAKE_MAKE_PROGRAM"), build, self.context).args(["-t", "deps"]);
            let text = text_from_name(OsStr::from_bytes(&command.output(&[]).await?.stdout));
            logged.extend(rules::ninja_s(&text).into_iter().map(|(output, inputs)| (build.join(output), inputs)));
        }

        let mut known: FxHashMap<PathBuf, PathBuf> = FxHashMap::default();
        let mut found = BTreeMap::new();
        for &index in targets {
            let target = &model.targets[index];
            let folder = target.object_folder.join(if model.is_multiple { &*model.configuration } else { "" });
            let working = if is_ninja { build } else { target.object_folder.ancestors().nth(2).unwrap_or(build) };
            let mut objects = Vec::new();
            for path in products_in(&folder) {
                let from_file = || {
                    let text = read_file(&path.with_added_extension("d"))?;
                    Some(rules::prerequisites(&text_from_name(OsStr::from_bytes(&text))))
                };
                let mut inputs = Vec::new();
                for spelled in
                    logged.remove(&path).or_else(from_file).unwrap_or_default().iter().map(|it| working.join(it))
                {
                    let real = known.entry(spelled.clone()).or_insert_with_key(|it| real(it)).clone();
                    let is_link = real != spelled && spelled.is_symlink();
                    inputs.extend([real].into_iter().chain(is_link.then_some(spelled)));
                }
                let object = Object { path, inputs };
                // A source that has left the target leaves its object file behind.
                if object.is_precompiled_header() || object.inputs.first().is_some_and(|it| target.sources.contains(it))
                {
                    objects.push(object);
                }
            }
            found.insert(index, objects);
        }
        Ok(found)
    }
}

fn products_in(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_name(Ord::cmp).build();
    let is_product =
        |path: &PathBuf| path.extension().is_some_and(|it| ["o", "obj", "gch", "pch"].iter().any(|known| it == *known));
    walk.flatten().map(|entry| entry.into_path().components().collect()).filter(is_product).collect()
}
