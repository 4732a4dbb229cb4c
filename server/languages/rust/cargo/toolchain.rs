//! The cargo and the rustc that a client's variables lead to, in one folder.

use std::path::{Path, PathBuf};

use super::{Arguments, Settings, cargo_home};
use crate::model::{Context, Error, ErrorCode, Result, name_from_text, text_from_name};
use crate::process::{Command, find_program};

pub const TOOLCHAIN_FILES: [&str; 2] = ["rust-toolchain", "rust-toolchain.toml"];

#[derive(Debug, Default)]
pub struct Toolchain {
    pub cargo_version: String,
    /// All of `rustc -vV`.
    pub rustc_version: String,
    pub sysroot: PathBuf,
    /// The cargo on `PATH` is rustup's stand-in.
    pub is_by_rustup: bool,
    pub host: String,
    /// The platforms that the user asked for. None means the host.
    pub targets: Vec<String>,
    /// Of the first of them, without the project's flags.
    pub cfg: Vec<String>,
}

pub fn find_cargo(context: &Context) -> Result<PathBuf> {
    let in_home = || Some(cargo_home(context)?.join("bin/cargo")).filter(|path| path.is_absolute() && path.is_file());
    let message = "cargo is not on PATH. Install Rust from https://rustup.rs, or leave the project out with `exclude`";
    find_program("cargo", context).or_else(in_home).ok_or_else(|| Error::new(ErrorCode::MissingRunner, message))
}

pub fn rustup_home(context: &Context) -> Option<PathBuf> {
    context.path("RUSTUP_HOME").or_else(|| Some(context.path("HOME")?.join(".rustup")))
}

/// The files by which rustup chooses a toolchain.
pub fn note_choosers(folder: &Path, context: &Context, note: &mut dyn FnMut(&Path)) {
    folder.ancestors().for_each(|above| TOOLCHAIN_FILES.iter().for_each(|name| note(&above.join(name))));
    rustup_home(context).into_iter().for_each(|home| note(&home.join("settings.toml")));
}

pub fn find_rustc(cargo: &Path, settings: &Settings, folder: &Path, context: &Context) -> PathBuf {
    let named = settings.tool("rustc", context, folder).unwrap_or_else(|| "rustc".into());
    match named.contains('/') {
        true => folder.join(name_from_text(&named)),
        false => find_program(&named, context).unwrap_or_else(|| cargo.with_file_name(named)),
    }
}

async fn ask(program: &Path, arguments: &[&str], folder: &Path, context: &Context) -> Result<String> {
    let output = Command::new(program, folder, context).args(arguments).output(&[]).await?;
    if !output.status.success() {
        let (program, folder) = (program.display(), folder.display());
        let message =
            format!("`{program} {}` fails in {folder}. Mend the toolchain.\n{}", arguments.join(" "), output.stderr);
        return Err(Error::new(ErrorCode::MissingRunner, message));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

impl Toolchain {
    pub async fn probe(
        (cargo, rustc): (&Path, &Path),
        settings: &Settings,
        arguments: &Arguments,
        folder: &Path,
        context: &Context,
    ) -> Result<Toolchain> {
        let named: Vec<String> = arguments.values(&["--target"]).into_iter().map(str::to_owned).collect();
        let mut targets = if named.is_empty() { settings.targets(context) } else { named };
        // Alone, since rustup may first install the toolchain.
        let rustc_version = ask(rustc, &["-vV"], folder, context).await?;
        let host = rustc_version.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default().to_owned();
        targets.iter_mut().filter(|target| *target == "host-tuple").for_each(|target| target.clone_from(&host));
        let mut question = vec!["--print=sysroot", "--print=cfg"];
        question.extend(targets.first().into_iter().flat_map(|target| ["--target", target]));
        let (cargo_version, printed) =
            tokio::try_join!(ask(cargo, &["-V"], folder, context), ask(rustc, &question, folder, context))?;
        let mut lines = printed.lines().map(str::to_owned);
        let sysroot: PathBuf = lines.next().unwrap_or_default().into();
        let is_by_rustup = sysroot.parent().is_some_and(|above| above.ends_with("toolchains"))
            && !cargo.canonicalize().is_ok_and(|cargo| cargo.starts_with(&sysroot));
        Ok(Toolchain { cargo_version, rustc_version, sysroot, is_by_rustup, host, cfg: lines.collect(), targets })
    }

    pub fn triple(&self) -> &str {
        self.targets.first().unwrap_or(&self.host)
    }

    /// One of the toolchain's own programs, as opposed to rustup's stand-in for it.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        Some(self.sysroot.join("bin").join(name)).filter(|path| path.is_file())
    }

    /// The 95 of 1.95.
    pub fn minor_version(&self) -> u32 {
        self.rustc_version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(0)
    }

    /// What rustup adds for all that cargo starts, so that a nested `cargo` is the same one.
    pub fn rustup_variables(&self, context: &Context) -> Vec<(String, String)> {
        let Some(home) = self.sysroot.ancestors().nth(2).filter(|_| self.is_by_rustup) else {
            return Vec::new();
        };
        let known = [
            ("RUSTUP_HOME", Some(home.to_owned())),
            ("RUSTUP_TOOLCHAIN", self.sysroot.file_name().map(PathBuf::from)),
            ("CARGO_HOME", cargo_home(context)),
        ];
        known.into_iter().filter_map(|(name, path)| Some((name.into(), text_from_name(path?.as_os_str())))).collect()
    }
}
