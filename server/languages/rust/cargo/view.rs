//! All that cargo and rustc have said of one workspace to one client. It is asked again only when a cause has changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::metadata::{Certainty, Metadata};
use super::toolchain::{self, Toolchain};
use super::{Cargo, Settings, errors, facets};
use crate::languages::rust::layout::Described;
use crate::languages::rust::manifests::{MANIFEST, get, parse};
use crate::model::{Digest, Failure, Result, Stamped, read_file};

pub const LOCK_FILE: &str = "Cargo.lock";

/// Variables with these beginnings change what is built or how it is run.
const STEERING: &[&str] = &[
    "CARGO_BUILD_",
    "CARGO_ENCODED_",
    "CARGO_PROFILE_",
    "CARGO_RESOLVER_",
    "CARGO_TARGET_",
    "CARGO_UNSTABLE_",
    "RUSTC",
    "RUSTDOC",
    "RUSTFLAGS",
];
/// Among them, these only say where or how fast.
const NOT_STEERING: &[&str] =
    &["CARGO_BUILD_BUILD_DIR", "CARGO_BUILD_JOBS", "CARGO_BUILD_TARGET_DIR", "CARGO_TARGET_DIR", "CARGO_TARGET_TMPDIR"];
const LOCATING: &[&str] = &["CARGO_HOME", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
/// Clients whose variables differ take turns, as an editor and a terminal do.
const KEPT_VIEWS: usize = 4;

/// The packages within the root, with whether each is a member.
pub type Answer = Arc<[(Described, bool)]>;

pub struct View {
    stamps: [Stamped<()>; 2],
    pub settings: Settings,
    pub toolchain: Toolchain,
    pub tools: Vec<(String, Digest)>,
    pub resolved: Result<Resolved, Arc<Failure>>,
}

pub struct Resolved {
    pub metadata: Metadata,
    pub facets: Vec<(String, Digest)>,
    pub described: Answer,
    /// The arguments that make cargo take the unit's packages.
    pub selection: &'static [&'static str],
}

/// One workspace's, the latest first.
#[derive(Default)]
pub struct Views {
    known: Mutex<Vec<(Digest, Arc<View>)>>,
    asking: tokio::sync::Mutex<()>,
}

fn is_steering(name: &str) -> bool {
    STEERING.iter().any(|start| name.starts_with(start))
}

impl Views {
    /// With `insists`, a failure is tried again, and cargo may fetch packages and write the lock file.
    pub async fn get(&self, cargo: &Cargo, insists: bool, cancel: &CancellationToken) -> Result<Arc<View>> {
        let variables = cargo.context.variables.iter();
        let variables: Vec<_> =
            variables.filter(|(name, _)| is_steering(name) || LOCATING.contains(&&***name)).collect();
        let key = Digest::of_value(&(cargo.program.to_string_lossy(), &cargo.config.rust.cargo_args, variables));
        let known = || {
            let known = self.known.lock().iter().find(|(other, _)| *other == key)?.1.clone();
            (known.stamps.iter().all(Stamped::holds) && (known.resolved.is_ok() || !insists)).then_some(known)
        };
        if let Some(view) = known() {
            return Ok(view);
        }
        let _turn = self.asking.lock().await;
        if let Some(view) = known() {
            return Ok(view);
        }
        let view = Arc::new(View::ask(cargo, insists, cancel).await?);
        let mut known = self.known.lock();
        known.retain(|(other, _)| *other != key && !cancel.is_cancelled());
        known.splice(..0, (!cancel.is_cancelled()).then(|| (key, view.clone())));
        known.truncate(KEPT_VIEWS);
        Ok(view)
    }
}

impl View {
    pub fn is_untouched(&self) -> bool {
        self.stamps.iter().all(Stamped::is_untouched)
    }

    async fn ask(cargo: &Cargo, insists: bool, cancel: &CancellationToken) -> Result<View> {
        let (folder, context, root) = (&cargo.folder, &*cargo.context, &cargo.host.root);
        // Nobody has asked for these tests, so nothing is written or fetched for them.
        let is_sparing = cargo.workspace.on_request && !insists;
        let (mut settings, mut rustc) = (Settings::default(), PathBuf::new());
        let before = Stamped::derive(|note| {
            settings = Settings::read(folder, &cargo.arguments, context, note);
            rustc = toolchain::find_rustc(&cargo.program, &settings, folder, context);
            toolchain::note_choosers(folder, context, note);
            folder.ancestors().for_each(|above| note(&above.join(MANIFEST)));
            cargo.workspace.members.iter().for_each(|it| note(&root.absolute(&it.package.folder).join(MANIFEST)));
            [&cargo.program, &rustc].into_iter().for_each(|program| note(program));
        });

        let (mut toolchain, mut answer) = (Toolchain::default(), Err(Arc::default()));
        if !is_sparing || folder.join(LOCK_FILE).is_file() {
            toolchain =
                Toolchain::probe((&cargo.program, &rustc), &settings, &cargo.arguments, folder, context).await?;
            answer = metadata(cargo, &toolchain, is_sparing, cancel).await?;
        }
        let mut metadata = Err(Arc::default());
        let after = Stamped::derive(|note| {
            let unreadable = |error| errors::plain(format!("cannot read what `cargo metadata` printed: {error}"));
            metadata = answer.and_then(|json| Metadata::parse(&json, note).map_err(unreadable));
            note(&metadata.as_ref().map_or(folder, |it| &it.workspace_root).join(LOCK_FILE));
            ["cargo", "rustc"].iter().for_each(|name| note(&toolchain.sysroot.join("bin").join(name)));
            // No scan sees a build script appear outside the root, and a manifest there may inherit from one above.
            let local = metadata.iter().flat_map(|it| &it.packages).filter(|package| package.is_local());
            for outside in local.map(|package| package.folder()).filter(|folder| !folder.starts_with(root.path())) {
                note(&outside.join("build.rs"));
                outside.ancestors().skip(1).for_each(|above| note(&above.join(MANIFEST)));
            }
        });

        let top = metadata.as_ref().ok().and_then(|it| parse(&read_file(&it.workspace_root.join(MANIFEST))?));
        let top = top.unwrap_or_default();
        let steering = steering(cargo, &settings, &top);
        let digest = |text: &str| Digest::of(context.abstracted(root, text));
        let mut tools: Vec<_> = steering.iter().map(|(name, text)| (name.to_string(), digest(text))).collect();
        let versions = (&toolchain.cargo_version, &toolchain.rustc_version, metadata.is_ok());
        tools.push(("the Rust toolchain".into(), Digest::of_value(&versions)));

        let resolved = metadata.map(|mut metadata| {
            if let Some(named) = cargo.arguments.values(&["--target-dir"]).last().map(|named| folder.join(named)) {
                if metadata.build_folder == metadata.target_folder {
                    metadata.build_folder.clone_from(&named);
                }
                metadata.target_folder = named;
            }
            let is_whole = metadata.workspace_root == *folder && !cargo.arguments.selects_packages();
            let certainty = Certainty {
                names: (toolchain.targets.len() < 2).then(|| toolchain.cfg.iter().cloned().collect()),
                is_cross: toolchain.triple() != toolchain.host,
                takes_every_member: is_whole && !cargo.arguments.has(&["--exclude"]),
            };
            Resolved {
                facets: facets::all(&metadata, get(&top, &["workspace", "lints"])),
                described: metadata.describe(root, &certainty).into(),
                selection: if is_whole { &["--workspace"] } else { &[] },
                metadata,
            }
        });
        Ok(View { stamps: [before, after], settings, toolchain, tools, resolved })
    }
}

/// The settings that act on every package, by a name fit to show.
fn steering(cargo: &Cargo, settings: &Settings, top: &toml::Table) -> BTreeMap<&'static str, String> {
    let variables = cargo.context.variables.iter().filter(|(name, _)| is_steering(name));
    let variables: Vec<_> = variables.filter(|(name, _)| !NOT_STEERING.contains(&name.as_str())).collect();
    let shared: [&[&str]; 5] = [
        &["profile"],
        &["cargo-features"],
        &["workspace", "resolver"],
        &["package", "resolver"],
        &["package", "edition"],
    ];
    BTreeMap::from([
        ("cargo's configuration", settings.meaning()),
        ("the variables that steer cargo", format!("{variables:?}")),
        ("cargo-args in tctx.toml", format!("{:?}", cargo.config.rust.cargo_args)),
        ("the workspace's profiles", format!("{:?}", shared.map(|keys| get(top, keys).map(toml::Value::to_string)))),
    ])
}

async fn metadata(
    cargo: &Cargo,
    toolchain: &Toolchain,
    is_sparing: bool,
    cancel: &CancellationToken,
) -> Result<Result<Vec<u8>, Arc<Failure>>> {
    let platforms = toolchain.targets.iter().chain([&toolchain.host]).map(|it| format!("--filter-platform={it}"));
    let command =
        cargo.command("metadata").arg("--format-version=1").args(platforms).args(cargo.arguments.for_metadata());
    let command = command.args((is_sparing && !cargo.arguments.has(&["--frozen"])).then_some("--frozen"));
    let mut json = Vec::new();
    // It may have packages to fetch, so it has no time limit.
    let (status, printed) = command.lines(false, cancel, &mut |line| json.extend_from_slice(line)).await?;
    let blamed: &Path = &cargo.folder;
    Ok(if status.success() { Ok(json) } else { Err(errors::of_cargo(&cargo.host.root, blamed, &printed)) })
}
