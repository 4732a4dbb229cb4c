//! One build by cargo: what it made, from what, and a second go if it trusted an output that it should not have.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;

use super::dep_info::{DepInfo, Origin};
use super::freshness::{Entry, Inspection, Ledger};
use super::locks;
use super::messages::{Artifact, Diagnostic, Message, ScriptRun};
use super::metadata::{Metadata, Package, Target};
use super::tenancy::{Tenancy, identity};
use crate::languages::rust::manifests::MANIFEST;
use crate::model::{Digest, Error, ErrorCode, Result, Signature};
use crate::process::Command;

/// How often a background build steps aside for another cargo before it gives up.
const MAX_YIELDS: usize = 3;
/// How often one output is taken back from another checkout, whose cargo may be at work.
const MAX_EVICTIONS: usize = 3;
/// Time for the other cargo to take the lock.
const YIELD_PAUSE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Build {
    pub succeeded: bool,
    pub compiled: Vec<Compiled>,
    pub scripts: Vec<Script>,
    pub diagnostics: Vec<(Target, Diagnostic)>,
    /// The end of cargo's own account.
    pub printed: String,
    /// No other checkout builds in the same folder for as long as this is kept.
    _turn: Option<Tenancy>,
    /// In a shared folder: the local packages' outputs, as the build left them.
    outputs: Vec<(PathBuf, Option<Digest>)>,
}

pub struct Compiled {
    /// An index into `Metadata::packages`.
    pub package: usize,
    pub artifact: Artifact,
    /// Missing if rustc's account of its inputs cannot be found.
    pub entry: Option<Arc<Entry>>,
}

pub struct Script {
    pub package: usize,
    pub run: ScriptRun,
    pub variables: Vec<String>,
    /// It declared nothing, or a missing file, for which cargo runs it every time. So it depends on its whole package.
    pub takes_package: bool,
    pub declares_nothing: bool,
    /// Without those that cannot change: cargo's outputs, and the files of a fetched package.
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
    entry: Option<Arc<Entry>>,
}

impl Build {
    /// `command` must ask for JSON messages. There is no build if it was cancelled, or gave way for good.
    pub async fn run(
        command: &(dyn Fn() -> Command + Sync),
        (metadata, ledger): (&Metadata, &Ledger),
        folders: [&Path; 2],
        gives_way: bool,
        on_advance: &(dyn Fn() + Sync),
        cancel: &CancellationToken,
    ) -> Result<Option<Build>> {
        let Some(mut turn) = Tenancy::take(metadata, folders, on_advance, cancel).await else { return Ok(None) };
        let (mut yields, mut has_forced, mut evictions) = (0, false, BTreeMap::<PathBuf, usize>::new());
        while yields <= MAX_YIELDS && !cancel.is_cancelled() {
            let (stop, started) = (cancel.child_token(), SystemTime::now());
            let mut building = std::pin::pin!(Build::once(command(), (metadata, ledger), on_advance, &stop));
            let build = tokio::select! {
                build = &mut building => build?,
                () = locks::someone_waits(), if gives_way => {
                    stop.cancel();
                    building.await?;
                    yields += 1;
                    cancel.run_until_cancelled(tokio::time::sleep(YIELD_PAUSE)).await;
                    continue;
                }
            };
            let (mut doubted, foreign) = (build.doubted(metadata), turn.sort(build.local_outputs(metadata, started)));
            // What is in doubt a second time has changed during the build, which the workspace notices.
            if !doubted.is_empty() && std::mem::replace(&mut has_forced, true) {
                doubted.clear();
            }
            if doubted.is_empty() && foreign.is_empty() {
                let outputs = build.local_outputs(metadata, started).filter(|_| turn.is_shared());
                let outputs = outputs.map(|(output, _)| (output.to_owned(), identity(output))).collect();
                return Ok((!cancel.is_cancelled()).then_some(Build { _turn: Some(turn), outputs, ..build }));
            }
            for output in &foreign {
                if *evictions.entry(output.clone()).and_modify(|count| *count += 1).or_insert(1) > MAX_EVICTIONS {
                    let message = format!(
                        "another cargo keeps replacing {}. Wait for it, or give this checkout its own CARGO_TARGET_DIR",
                        output.display()
                    );
                    return Err(Error::new(ErrorCode::RunnerFailed, message));
                }
            }
            for output in doubted.iter().chain(&foreign).filter(|output| output.exists()) {
                tracing::debug!(output = %output.display(), "it may have been made from other files");
                std::fs::remove_file(output)
                    .map_err(Error::cannot(format!("remove the stale {}", output.display())))?;
            }
        }
        Ok(None)
    }

    async fn once(
        command: Command,
        (metadata, ledger): (&Metadata, &Ledger),
        on_advance: &(dyn Fn() + Sync),
        cancel: &CancellationToken,
    ) -> Result<Build> {
        let mut build = Build::default();
        // A procedural macro may print lines of its own.
        let mut on_line = |line: &[u8]| match serde_json::from_slice(line) {
            Ok(Message::CompilerArtifact(artifact)) => {
                on_advance();
                build.compiled.extend(Compiled::new(artifact, metadata, ledger));
            }
            Ok(Message::BuildScriptExecuted(run)) => build.scripts.extend(Script::new(run, metadata, ledger)),
            Ok(Message::Complaint { target, message }) => build.diagnostics.push((target, message)),
            Err(_) => {}
        };
        let (status, printed) = command.lines(false, cancel, &mut on_line).await?;
        build.compiled.sort_by(|a, b| a.artifact.filenames.cmp(&b.artifact.filenames));
        build.scripts.sort_by(|a, b| a.run.out_dir.cmp(&b.run.out_dir));
        Ok(Build { succeeded: status.success(), printed, ..build })
    }

    /// Whether a cargo that takes no turns has been at the outputs since.
    pub fn was_replaced(&self) -> bool {
        // The cargo that runs the doctests runs such a script again too.
        let is_never_fresh = self.scripts.iter().any(|script| script.takes_package && !script.declares_nothing);
        !is_never_fresh && self.outputs.iter().any(|(output, known)| identity(output) != *known)
    }

    /// Each with whether this build made it. Cargo does not say that of a script's run.
    fn local_outputs(&self, metadata: &Metadata, started: SystemTime) -> impl Iterator<Item = (&Path, bool)> {
        let is_local = |package: usize| metadata.packages[package].is_local();
        let compiled = self.compiled.iter().filter(move |it| is_local(it.package));
        let compiled = compiled.filter_map(|it| Some((&*it.entry.as_ref()?.output, !it.artifact.fresh)));
        let scripts = self.scripts.iter().filter(move |it| is_local(it.package)).filter_map(|it| it.entry.as_ref());
        let is_new =
            move |output: &Path| Signature::of(output).is_some_and(|it| it.changed_at() + Signature::TICK >= started);
        compiled.chain(scripts.map(move |entry| (&*entry.output, is_new(&entry.output))))
    }

    fn doubted(&self, metadata: &Metadata) -> Vec<PathBuf> {
        let mut inspection = Inspection::new(&metadata.build_folder);
        let mut doubted = Vec::new();
        for compiled in self.compiled.iter().filter(|it| metadata.packages[it.package].is_local()) {
            let Some(entry) = &compiled.entry else { continue };
            let files = entry.inputs.files.iter().filter(|file| !metadata.is_output(file));
            if inspection.doubts(entry, files) && compiled.artifact.fresh {
                doubted.push(entry.output.clone());
            }
        }
        for script in &self.scripts {
            let entry = script.entry.as_ref().filter(|entry| inspection.doubts(entry, script.files.iter()));
            doubted.extend(entry.map(|entry| entry.output.clone()));
        }
        doubted
    }
}

impl Compiled {
    fn new(artifact: Artifact, metadata: &Metadata, ledger: &Ledger) -> Option<Compiled> {
        let package = metadata.place_of(&artifact.package_id)?;
        let own = &metadata.packages[package];
        let read = || {
            let origin = Origin::of(&artifact, metadata)?;
            let is_near = own.is_local() && artifact.target.src_path.starts_with(&metadata.workspace_root);
            let mut inputs =
                DepInfo::read(&origin.dep_info, if is_near { &metadata.workspace_root } else { own.folder() })?;
            inputs.files.retain(|file| own.is_local() || !file.starts_with(own.folder()));
            let start = origin.start_mark(&own.name);
            Some(Entry::new(inputs, origin.output, &[&origin.dep_info, start.as_ref().unwrap_or(&origin.dep_info)]))
        };
        let entry = artifact.filenames.first().and_then(|file| ledger.entry(file, read));
        Some(Compiled { package, artifact, entry })
    }
}

impl Script {
    fn new(run: ScriptRun, metadata: &Metadata, ledger: &Ledger) -> Option<Script> {
        let package = metadata.place_of(&run.package_id)?;
        let own = &metadata.packages[package];
        let output = run.out_dir.with_file_name("output");
        // Cargo dates `output` back to the script's start. What the script itself wrote is older than this one.
        let end = run.out_dir.with_file_name("stderr");
        let read = || Some(Entry::new(DepInfo::declared(&output, own.folder())?, output.clone(), &[&end]));
        let entry = ledger.entry(&end, read);
        let declared = entry.as_ref().map(|entry| &entry.inputs).filter(|inputs| **inputs != DepInfo::default());
        let variables = declared.map(|inputs| inputs.variables.clone()).unwrap_or_default();
        let takes_package = own.is_local() && declared.is_none_or(|it| it.files.iter().any(|file| !file.exists()));

        let (mut files, mut folders) = (Vec::new(), Vec::new());
        let whole = takes_package.then(|| own.folder().to_owned());
        let named = declared.iter().flat_map(|inputs| &inputs.files).map(|path| (path, false));
        for (path, is_package) in named.chain(whole.iter().map(|path| (path, true))) {
            if can_change(path, own, metadata) {
                walk(path, is_package, metadata, &mut files, &mut folders);
            }
        }
        let declares_nothing = declared.is_none();
        Some(Script { package, run, variables, takes_package, declares_nothing, files, folders, entry })
    }
}

fn can_change(path: &Path, package: &Package, metadata: &Metadata) -> bool {
    !metadata.is_output(path) && (package.is_local() || !path.starts_with(package.folder()))
}

/// A package's own files are those that are neither ignored nor another package's.
fn walk(path: &Path, is_package: bool, metadata: &Metadata, files: &mut Vec<PathBuf>, folders: &mut Vec<PathBuf>) {
    if !path.is_dir() {
        return files.push(path.to_owned());
    }
    let outputs = [metadata.target_folder.clone(), metadata.build_folder.clone()];
    let mut walk = ignore::WalkBuilder::new(path);
    walk.standard_filters(is_package).hidden(false).follow_links(true).sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| {
        let is_foreign = || is_package && ["CACHEDIR.TAG", MANIFEST].iter().any(|it| entry.path().join(it).is_file());
        entry.file_name() != ".git" && !outputs.iter().any(|output| output == entry.path()) && !is_foreign()
    });
    for entry in walk.build().flatten() {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if is_folder { folders.push(entry.into_path()) } else { files.push(entry.into_path()) }
    }
}
