//! What an interpreter is and has installed, by version and not by location.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::interpreter::{Interpreter, missing};
use crate::languages::Host;
use crate::languages::bridges::Product;
use crate::model::{Context, Digest, FilePath, Result, Signature, Stamped, read_file, text_from_name};
use crate::process::Command;

const SCRIPTS: &[(&str, &str)] =
    &[("describe.py", include_str!("describe.py")), ("compile_check.py", include_str!("compile_check.py"))];

/// These decide which interpreter a name leads to, and what it can import.
const LOCATING_VARIABLES: &[&str] = &[
    "PATH",
    "HOME",
    "PYENV_VERSION",
    "PYTHONHOME",
    "PYTHONPATH",
    "PYTHONNOUSERSITE",
    "PYTHONUSERBASE",
    "PYTHONPLATLIBDIR",
];

/// Files in the project or above it that version managers' shims read.
const VERSION_FILES: &[&str] = &[".python-version", ".tool-versions", "mise.toml", ".mise.toml"];

pub struct Environment {
    pub description: Description,
    /// The workspace folders on `sys.path`.
    pub search_path: Vec<FilePath>,
    pub is_tied_to_lender: bool,
    /// The interpreter's file, with every link resolved.
    real_executable: PathBuf,
    interpreter: Stamped<()>,
    packages: Stamped<Packages>,
}

#[derive(Deserialize)]
pub struct Description {
    pub executable: PathBuf,
    pub prefix: PathBuf,
    pub version: [u32; 3],
    pub build: String,
    pub sites: Vec<PathBuf>,
    path: Vec<PathBuf>,
}

#[derive(Default)]
struct Packages {
    fingerprint: Digest,
    /// These are no part of `fingerprint`.
    compiled: Vec<Compiled>,
    versions: BTreeMap<String, String>,
    /// Of each entry that an installer writes.
    signatures: BTreeMap<PathBuf, Option<Signature>>,
}

/// An installed extension module.
pub struct Compiled {
    pub path: PathBuf,
    /// The package at the top level that holds it.
    pub package: String,
    /// Its line in the record of its distribution.
    record: String,
    /// Its distribution was installed from a file or folder within the root.
    is_local: bool,
}

impl Compiled {
    pub fn is_build_of(&self, product: &Product) -> bool {
        let is_in_place = self.is_local || product.names.iter().any(|it| it.split('.').next() == Some(&self.package));
        is_in_place && self.path.file_name().is_some_and(|name| product.is_built_as(&name.to_string_lossy()))
    }
}

#[derive(Default)]
pub struct Environments(Mutex<FxHashMap<Digest, Arc<Environment>>>);

impl Environments {
    pub async fn get(
        &self,
        host: &Host,
        python: &Interpreter,
        folder: &Path,
        context: &Context,
    ) -> Result<Arc<Environment>> {
        let variables: Vec<_> = LOCATING_VARIABLES.iter().map(|name| context.get(name)).collect();
        let key = Digest::of_value(&(python.path.as_os_str(), python.lender.is_some(), folder.as_os_str(), variables));
        let known = self.0.lock().get(&key).cloned();
        if let Some(known) = known.filter(|known| known.interpreter.holds() && known.packages.holds()) {
            return Ok(known);
        }
        let environment = Arc::new(Environment::inspect(host, python, folder, context).await?);
        self.0.lock().insert(key, environment.clone());
        Ok(environment)
    }
}

impl Environment {
    pub async fn inspect(host: &Host, found: &Interpreter, folder: &Path, context: &Context) -> Result<Environment> {
        let (python, owner) = (&*found.path, found.lender.as_ref().unwrap_or(&host.root));
        let interpreter = Stamped::derive(|watch| {
            watch(python);
            watch(&python.with_file_name("../pyvenv.cfg"));
            if python.parent().is_some_and(|parent| parent.ends_with("shims")) {
                watch(&python.with_file_name("../version"));
                folder.ancestors().for_each(|above| VERSION_FILES.iter().for_each(|name| watch(&above.join(name))));
            }
        });
        let script = host.home.unpack(SCRIPTS)?.join("describe.py");
        let output = Command::new(python, folder, context).arg("-B").arg(script).output(&[]).await?;
        let last_line = output.stdout.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let description: Description = serde_json::from_slice(last_line).map_err(|_| {
            let (python, said) = (python.display(), output.stderr.lines().last().unwrap_or("it printed nothing"));
            missing(format!("{python} does not work as Python 3.9 or later ({said}). Make the environment again"))
        })?;
        if description.version < [3, 9, 0] {
            let (python, version) = (python.display(), description.version());
            return Err(missing(format!("{python} is Python {version}. tctx needs 3.9 or later: use a newer one")));
        }

        let packages = Stamped::derive(|watch| {
            watch(&description.executable);
            Packages::read(&description.sites, watch, &|text| context.abstracted(owner, text))
        });
        let key =
            |folder| Some(host.root.key(folder)).filter(|it| !it.is_outside()).unwrap_or_else(|| owner.key(folder));
        let installed = |folder: &&PathBuf| folder.starts_with(&description.prefix);
        let search_path = description.path.iter().filter(|folder| !installed(folder)).map(key);
        let search_path = search_path.filter(|folder| !folder.is_outside()).collect();
        let is_tied_to_lender = found.is_tied_to_lender(context);
        let real_executable = description.executable.canonicalize().unwrap_or_default();
        Ok(Environment { description, search_path, is_tied_to_lender, real_executable, interpreter, packages })
    }

    /// Whether the interpreter lies below the folder. Resolving its path, as `sysconfig` does, looks at each of those.
    pub fn is_below(&self, folder: &Path) -> bool {
        [&self.real_executable, &self.description.executable].iter().any(|path| path.starts_with(folder))
    }

    pub fn is_untouched(&self) -> bool {
        // A site folder's own time also moves when Python first caches bytecode in it.
        let same_entries = || {
            Packages::read(&self.description.sites, &mut |_| {}, &str::to_owned).signatures
                == self.packages.value.signatures
        };
        self.interpreter.is_untouched() && (self.packages.is_untouched() || same_entries())
    }

    /// Without the builds of these products, which count by what they were built from.
    pub fn packages(&self, products: &[Product]) -> Digest {
        let others = self.compiled().iter().filter(|it| !products.iter().any(|product| it.is_build_of(product)));
        Digest::of_value(&(self.packages.value.fingerprint, others.map(|it| &it.record).collect::<Vec<_>>()))
    }

    pub fn compiled(&self) -> &[Compiled] {
        &self.packages.value.compiled
    }

    pub fn version_of(&self, package: &str) -> Option<&str> {
        self.packages.value.versions.get(package).map(String::as_str)
    }

    /// Some distributions, and `PYTHONPATH`, provide a package with no record of it.
    pub fn can_import(&self, package: &str) -> bool {
        self.version_of(package).is_some() || self.description.path.iter().any(|folder| folder.join(package).is_dir())
    }

    pub fn python(&self, folder: &Path, context: &Context) -> Command {
        self.activated(&self.description.executable, folder, context)
    }

    /// With the environment's programs first on `PATH`, as if it had been activated.
    pub fn activated(&self, program: &Path, folder: &Path, context: &Context) -> Command {
        let (mut command, prefix) = (Command::new(program, folder, context), &self.description.prefix);
        let is_virtual = prefix.join("pyvenv.cfg").exists();
        if is_virtual {
            command = command.env("VIRTUAL_ENV", prefix);
        }
        let (programs, path) = (prefix.join("bin"), context.path("PATH").unwrap_or_default());
        if (is_virtual || prefix.join("conda-meta").exists())
            && !std::env::split_paths(&path).take(1).eq([programs.clone()])
        {
            let rest = std::env::split_paths(&path).filter(|entry| !entry.as_os_str().is_empty());
            let joined = std::env::join_paths(std::iter::once(programs).chain(rest));
            command = command.env("PATH", joined.unwrap_or_else(|_| path.clone().into()));
        }
        command
    }

    pub async fn compiles(&self, host: &Host, files: &[FilePath], context: &Context) -> Result<Vec<bool>> {
        let script = host.home.unpack(SCRIPTS)?.join("compile_check.py");
        let mut names = Vec::new();
        for file in files {
            names.extend(host.root.absolute(file).into_os_string().into_encoded_bytes());
            names.push(0);
        }
        let command = Command::new(&self.description.executable, host.root.path(), context);
        let output = command.args(["-I", "-S", "-B"]).arg(script).output(&names).await?;
        // If the compiler itself died on one of them, none is vouched for.
        Ok(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| vec![false; files.len()]))
    }
}

impl Interpreter {
    /// Whether it is the main work tree's, and would import that tree's code, as after an editable install.
    pub fn is_tied_to_lender(&self, context: &Context) -> bool {
        let Some(lender) = &self.lender else { return false };
        let versions = self.path.with_file_name("../lib").read_dir().into_iter().flatten().flatten();
        let sites: Vec<PathBuf> = versions.map(|version| version.path().join("site-packages")).collect();
        let is_named = std::cell::Cell::new(false);
        Packages::read(&sites, &mut |_| {}, &|text| {
            is_named.set(is_named.get() || context.abstracted(lender, text).contains("\0root"));
            String::new()
        });
        is_named.get()
    }
}

impl Description {
    pub fn version(&self) -> String {
        self.version.map(|number| number.to_string()).join(".")
    }
}

impl Packages {
    fn read(sites: &[PathBuf], watch: &mut dyn FnMut(&Path), abstracted: &dyn Fn(&str) -> String) -> Packages {
        let (mut entries, mut compiled) = (Vec::new(), Vec::new());
        let (mut versions, mut signatures) = (BTreeMap::new(), BTreeMap::new());
        for site in sites {
            watch(site);
            for entry in site.read_dir().into_iter().flatten().flatten() {
                let (name, path) = (text_from_name(&entry.file_name()), entry.path());
                let text = |path: &Path| String::from_utf8_lossy(&read_file(path).unwrap_or_default()).into_owned();
                let distribution = name.strip_suffix(".dist-info").or(name.strip_suffix(".egg-info"));
                let content = if let Some(distribution) = distribution {
                    let mut words = distribution.split('-');
                    versions.extend(words.next().map(str::to_lowercase).zip(words.next().map(str::to_owned)));
                    let record = text(&path.join("RECORD"));
                    let (modules, rest): (Vec<_>, _) =
                        portable_record(&record).into_iter().partition(|it| it.contains(".so,"));
                    let is_local =
                        !modules.is_empty() && abstracted(&text(&path.join("direct_url.json"))).contains("\0root");
                    compiled.extend(modules.into_iter().map(|line| Compiled {
                        path: site.join(line.split(',').next().unwrap_or(line)),
                        package: line.split(['/', '.']).next().unwrap_or(line).into(),
                        record: line.into(),
                        is_local,
                    }));
                    Digest::of_value(&rest)
                } else if name.ends_with(".pth") || name.ends_with(".py") || name.ends_with(".egg-link") {
                    watch(&path);
                    Digest::of(abstracted(&text(&path)))
                } else if name == "__pycache__" {
                    continue;
                } else {
                    Digest::ABSENT
                };
                signatures.insert(path.clone(), (content != Digest::ABSENT).then(|| Signature::of(&path)).flatten());
                entries.push((name, content));
            }
        }
        entries.sort();
        compiled.sort_by(|one, other| one.record.cmp(&other.record));
        Packages { fingerprint: Digest::of_value(&entries), compiled, versions, signatures }
    }
}

/// The hashes of a package's files, which tell two builds of one version apart, without those that hold a location.
fn portable_record(record: &str) -> Vec<&str> {
    let is_local = |file: &str| {
        file.starts_with("../")
            || file.starts_with("__editable__")
            || file.ends_with(".pth")
            || file.ends_with(".pyc")
            || (file.contains(".dist-info/") && !file.ends_with("/entry_points.txt"))
    };
    let mut lines: Vec<&str> =
        record.lines().filter(|line| !is_local(line.split(',').next().unwrap_or(line))).collect();
    lines.sort_unstable();
    lines
}
