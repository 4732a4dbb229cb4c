//! Configures the build folder when something that CMake read has changed. A trace tells what that was.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::model::{self, Model};
use super::{Builder, STEERING, ledger};
use crate::graph::Files;
use crate::languages::Events;
use crate::languages::cpp::names;
use crate::languages::traces::{AccessKind, Trace, Tracer};
use crate::model::{
    Digest, Error, ErrorCode, FilePath, FileSet, InputKey, Result, Signature, name_from_text, read_file,
};
use crate::process::{Command, find_program};

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:ENV|env)\{(\w+)\}").expect("it is valid"));

/// What CMake says when a compiler or a build program is not installed.
const MISSING_TOOLS: [&str; 4] = [
    "_COMPILER could be found",
    "unable to find a build program",
    "Could not find compiler set in",
    "was not found in the PATH",
];

impl Builder<'_> {
    /// The model, or what CMake said against the project.
    pub async fn configure(&mut self, events: Events<'_>) -> Result<Result<Model, String>> {
        let setup = self.setup;
        let (before, now) = (self.ledger.notes.configured, self.state());
        let lacks_copies = self.remove_outdated_copies(before.is_none_or(|before| before[0] != now[0]));
        if let Some(model) = (before == Some(now) && !lacks_copies).then(|| Model::read(&setup.build)).flatten() {
            return Ok(Ok(model));
        }
        // A cache keeps an option's old default, so a result would depend on what was built before.
        if setup.is_own && before.is_none_or(|before| before[0] != now[0]) {
            let _ = std::fs::remove_file(setup.cache_file());
        }
        if let Some(builds) = setup.build.parent().filter(|_| setup.is_own && !setup.build.exists()) {
            ledger::prune(builds);
        }
        self.remove_stale_copies();
        self.ledger.notes.configured = None;
        self.ledger.save();
        model::ask(&setup.build).map_err(Error::cannot(format!("write in {}", setup.build.display())))?;

        let tracer = Tracer::new(self.host, false)?;
        let mut command = Command::new(&tracer.wrapper[0], &setup.project, self.context).args(&tracer.wrapper[1..]);
        // CMake goes by the spelling of the project's path, and would build all again under another.
        let known = crate::languages::cpp::project::cache(&setup.build).remove("CMAKE_HOME_DIRECTORY");
        let known = known.map(|(_, path)| PathBuf::from(path)).filter(|path| model::real(path) == setup.project);
        command = command
            .arg(&setup.cmake)
            .arg("-S")
            .arg(known.as_ref().unwrap_or(&setup.project))
            .arg("-B")
            .arg(&setup.build);
        if setup.is_own && find_program("make", self.context).is_none() && self.context.get("CMAKE_GENERATOR").is_none()
        {
            command = command.env("CMAKE_GENERATOR", "Ninja");
        }
        let failure = self.execute(command.args(&setup.arguments), events).await?;
        self.note_made(self.ledger.opened);
        if let Some(output) = failure {
            self.ledger.save();
            if MISSING_TOOLS.iter().any(|text| output.contains(text)) {
                let message = format!("CMake finds no compiler or build program. Install one.\n{}", output.trim());
                return Err(Error::new(ErrorCode::MissingRunner, message));
            }
            return Ok(Err(output));
        }
        let model = Model::read(&setup.build).ok_or_else(|| {
            Error::new(ErrorCode::MissingRunner, "CMake did not describe the project. Install CMake 3.21 or later")
        })?;
        // CMake's event loop sets up io_uring, which makes a trace incomplete, but it opens no file that way.
        self.note_inputs(&model, tracer.traces().pop().filter(|trace| !trace.accesses.is_empty()));
        Ok(Ok(model))
    }

    /// `file(COPY)` leaves a copy alone if its time is within a second of the original's.
    fn remove_stale_copies(&self) {
        let (root, notes) = (&self.host.root, &self.ledger.notes);
        let mut originals: BTreeMap<&str, Vec<PathBuf>> = BTreeMap::new();
        for path in notes.inputs.iter().filter(|key| matches!(key, InputKey::Bytes(_))).filter_map(InputKey::path) {
            originals.entry(path.name()).or_default().push(root.absolute(path));
        }
        let second = |path: &Path| path.metadata().map_or(i64::MAX, |metadata| metadata.mtime());
        for copy in &notes.configured_files {
            let originals = originals.get(root.key(copy).name()).map_or(&[][..], Vec::as_slice);
            let looks_current = originals.iter().any(|original| second(original).abs_diff(second(copy)) <= 1);
            if looks_current && originals.iter().all(|original| read_file(original) != read_file(copy)) {
                let _ = std::fs::remove_file(copy);
            }
        }
    }

    fn note_inputs(&mut self, model: &Model, trace: Option<Trace>) {
        let (root, setup) = (&self.host.root, self.setup);
        let presets = ["CMakePresets.json", "CMakeUserPresets.json"].map(|name| setup.project.join(name));
        let presets = presets.iter().filter(|_| setup.arguments.iter().any(|it| it.starts_with("--preset")));
        let scripts = model.scripts.iter().chain(presets).filter(|path| !setup.is_built_here(path));
        let mut inputs: BTreeSet<InputKey> =
            STEERING.split_whitespace().map(|it| InputKey::Variable(it.into())).collect();
        for script in scripts.map(|path| root.key(path)) {
            let text =
                if script.is_outside() && script.starts_with("/usr/") { String::new() } else { root.text(&script) };
            inputs.extend(VARIABLE.captures_iter(&text).map(|found| InputKey::Variable(found[1].into())));
            inputs.insert(InputKey::Bytes(script));
        }
        if trace.is_none() {
            inputs.insert(InputKey::Files(FileSet::DataBelow(root.key(&setup.project))));
        }

        let accesses = trace.map(|trace| trace.accesses).unwrap_or_default();
        let written = accesses.iter().filter(|access| access.kind == AccessKind::Write);
        let written: BTreeSet<&str> = written.map(|access| &*access.path).collect();
        let made = accesses.iter().filter(|access| setup.is_built_here(Path::new(&access.path)));
        let copies: BTreeSet<&str> = made.filter_map(|access| access.path.rsplit('/').next()).collect();
        self.ledger.notes.configured_files.retain(|path| path.exists());
        for access in accesses.iter().filter(|access| !access.is_by_git) {
            let path = PathBuf::from(name_from_text(&access.path));
            let key = root.key(&path);
            if setup.is_built_here(&path) {
                self.ledger.notes.configured_files.extend(path.is_file().then_some(path));
            } else if !key.is_outside() && !written.contains(&*access.path) && !key.split('/').any(|it| it == ".git") {
                inputs.extend(match access.kind {
                    AccessKind::List => {
                        Some(InputKey::Entries { folder: key, glob: "[!.#]*".into(), except: Some("*~".into()) })
                    }
                    AccessKind::Read | AccessKind::Run if path.is_file() => Some(InputKey::Bytes(key)),
                    // CMake copies a file, or leaves it, by its time.
                    AccessKind::Look if path.is_file() && copies.contains(key.name()) => Some(InputKey::Bytes(key)),
                    _ => Some(InputKey::Presence(key)),
                });
            }
        }
        let is_new = |key: &InputKey| {
            let signature = key.path().and_then(|path| Signature::of(&root.absolute(path)));
            matches!(key, InputKey::Bytes(_)) && signature.is_some_and(|it| it.changed_at() > self.ledger.opened)
        };
        let is_steady = !inputs.iter().any(is_new);
        self.ledger.notes.inputs = inputs.into_iter().collect();
        self.ledger.notes.configured = is_steady.then(|| self.state());
        self.ledger.save();
    }

    /// That of the scripts and variables, which the cache is made from, and that of all else.
    fn state(&self) -> [Digest; 2] {
        let (root, setup) = (&self.host.root, self.setup);
        let names = |folder: &Path| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            entries
                .map(|entry| entry.file_name())
                .filter(|it| !it.as_encoded_bytes().starts_with(b"."))
                .collect::<BTreeSet<_>>()
        };
        let state = |key: &InputKey| match key {
            InputKey::Bytes(path) => root.read(path).map_or(Digest::ABSENT, Digest::of),
            InputKey::Variable(name) => self.context.fingerprint(root, name),
            InputKey::Presence(path) => Digest::of_value(&root.absolute(path).exists()),
            InputKey::Entries { folder, .. } => Digest::of_value(&names(&root.absolute(folder))),
            _ => {
                let files = self.sources.below(&root.key(&setup.project));
                let signature =
                    |path: &FilePath| (!names::is_source(path)).then(|| Signature::of(&root.absolute(path)));
                Digest::of_value(&files.iter().map(|path| (path, signature(path))).collect::<Vec<_>>())
            }
        };
        let steers = |key: &&InputKey| match key {
            InputKey::Bytes(path) => names::is_cmake(path),
            key => matches!(key, InputKey::Variable(_)),
        };
        let inputs = &self.ledger.notes.inputs;
        let [first, rest] =
            [true, false].map(|it| inputs.iter().filter(|key| steers(key) == it).map(state).collect::<Vec<_>>());
        let cache = std::fs::read(setup.cache_file()).ok();
        let index = model::index_file(&setup.build).map(PathBuf::into_os_string);
        [Digest::of_value(&first), Digest::of_value(&(rest, setup.identity, cache, index))]
    }
}
