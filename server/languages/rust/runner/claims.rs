//! Turns a test process's trace into observations. A program that cargo built stands for its sources.

use std::path::{Path, PathBuf};

use super::Session;
use super::inputs::{items, target_scope};
use crate::languages::rust::cargo::{Compiled, cargo_home, rustup_home};
use crate::languages::rust::layout::TargetKind;
use crate::languages::traces::{AccessKind, Trace, Traced};
use crate::model::{FilePath, InputKey, Observation, Scope};

/// libtest and the panic handler read these to shape what they print.
const DISPLAY_VARIABLES: &[&str] = &["RUST_BACKTRACE", "TERM", "TERMINFO", "TERMINFO_DIRS"];
/// `Backtrace::capture` reads this first, and its result is a value like any other.
const CAPTURE_VARIABLE: &str = "RUST_LIB_BACKTRACE";
/// Where cargo and rustup keep their own things in cargo's home.
const BOOKKEEPING: &[&str] = &["git", "registry", ".global-cache", ".package-cache", ".crates"];

fn is_library_name(name: &str) -> bool {
    name.starts_with("lib") && (name.contains(".so") || name.ends_with(".dylib"))
}

impl Session<'_> {
    /// `own` is the test binary that was started.
    pub(super) fn observe_trace(&self, scope: &Scope, site: &FilePath, own: Option<&Compiled>, trace: Option<&Trace>) {
        let accesses = trace.map_or(&[][..], |trace| &trace.accesses);
        let ran_cargo =
            accesses.iter().any(|it| it.kind == AccessKind::Run && it.existed && it.path.ends_with("/cargo"));
        self.has_run_cargo.fetch_or(ran_cargo, std::sync::atomic::Ordering::Relaxed);
        // A test that starts from its own path has the links in that resolved.
        let outputs =
            [&self.metadata.target_folder, &self.metadata.build_folder].map(|it| (it, it.canonicalize().ok()));
        let claim = |path: &Path, kind| {
            let as_cargo_says =
                outputs.iter().find_map(|(named, real)| Some(named.join(path.strip_prefix(real.as_ref()?).ok()?)));
            self.claim(as_cargo_says.as_deref().unwrap_or(path), kind, own, ran_cargo)
        };
        let traced = Traced { host: &self.cargo.host, scope: scope.clone(), site, claim: &claim };
        traced.events(trace).into_iter().for_each(self.events);

        let Some(trace) = trace else { return };
        let Some(names) = &trace.variables else {
            return self.observe(scope, [Observation::Input(InputKey::Environment)]);
        };
        let matters = |name: &&String| {
            let is_display = DISPLAY_VARIABLES.contains(&name.as_str()) || name.starts_with("RUST_TEST_");
            !is_display || (*name == "RUST_BACKTRACE" && names.contains(CAPTURE_VARIABLE))
        };
        self.observe(
            scope,
            names.iter().filter(matters).map(|name| Observation::Input(InputKey::Variable(name.clone()))),
        );
    }

    /// Whether the path belongs to the toolchain, which counts by its version, or to rustdoc's scratch folder.
    pub(super) fn is_tooling(&self, path: &Path) -> bool {
        let (context, sysroot) = (&self.cargo.context, &self.view.toolchain.sysroot);
        let is_bookkeeping = |home: PathBuf| {
            path.strip_prefix(home)
                .is_ok_and(|rest| BOOKKEEPING.iter().any(|name| rest.to_string_lossy().starts_with(name)))
        };
        let is_scenery = |name: &str| name.starts_with("rustdoctest") || name.trim_start_matches('.') == "terminfo";
        let is_outside = !path.starts_with(self.root().path());
        // A system's own Rust has `/usr` for its sysroot.
        let is_toolchain_s =
            if sysroot.ancestors().count() > 3 { sysroot.clone() } else { sysroot.join("lib/rustlib") };
        path.starts_with(is_toolchain_s)
            || path.starts_with("/proc")
            || rustup_home(context).is_some_and(|home| path.starts_with(home))
            || cargo_home(context).is_some_and(is_bookkeeping)
            || (is_outside && path.iter().any(|name| is_scenery(&name.to_string_lossy())))
    }

    /// Whether only the loader would look there, or a backtrace for debugging information.
    pub(super) fn is_library_search(&self, path: &Path) -> bool {
        let is_search_folder =
            |name| ["glibc-hwcaps", "tls", std::env::consts::ARCH, "haswell", "avx512_1"].contains(&name);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let rest = path.strip_prefix(&self.metadata.build_folder).or(path.strip_prefix(&self.metadata.target_folder));
        rest.is_ok_and(|rest| {
            let is_searched = is_library_name(&name)
                || name.ends_with(".dwp")
                || rest.iter().filter_map(|it| it.to_str()).any(is_search_folder);
            !rest.starts_with("tmp") && (path.is_dir() || (is_searched && !path.exists()))
        })
    }

    fn claim(
        &self,
        path: &Path,
        kind: AccessKind,
        own: Option<&Compiled>,
        ran_cargo: bool,
    ) -> Option<Vec<Observation>> {
        let nothing = Some(Vec::new());
        if kind == AccessKind::Run && path == Path::new("/proc/self/exe") {
            return Some(own.map(|own| self.sources_of(own)).unwrap_or_default());
        }
        // A nested cargo looks at the sources of all that it builds or finds fresh, and so puts them in the trace.
        if ran_cargo && self.is_nested_output(path) {
            return nothing;
        }
        // It also looks whether a package has a README.
        if ran_cargo && kind == AccessKind::Look && path.file_stem().is_some_and(|stem| stem == "README") {
            return Some(vec![Observation::Input(InputKey::Presence(self.root().key(path)))]);
        }
        if !self.metadata.is_output(path) {
            return nothing.filter(|_| self.is_tooling(path));
        }
        if own.is_some_and(|own| own.artifact.executable.as_deref() == Some(path)) {
            // A configured runner starts the binary, and a test may start it again to run any of its tests.
            let is_again = kind == AccessKind::Run && self.configured_runner(path).is_empty();
            return own.filter(|_| is_again).map(|own| self.sources_of(own)).or(nothing);
        }
        if let Some(made) = self.build.compiled.iter().find(|it| it.artifact.filenames.iter().any(|file| file == path))
        {
            return Some(self.sources_of(made));
        }
        let is_scratch = path.starts_with(self.metadata.build_folder.join("tmp"));
        let is_generated = self.build.scripts.iter().find(|script| path.starts_with(&script.run.out_dir));
        if (ran_cargo && !is_scratch)
            || is_generated.is_some()
            || (kind != AccessKind::List && kind != AccessKind::Write && self.is_library_search(path))
        {
            return nothing;
        }
        // Built by someone else, for another profile: it is what runs, and it ought to follow the sources.
        let is_named = |it: &&Compiled| {
            let (artifact, name) = (&it.artifact, path.file_name());
            !artifact.profile.test && artifact.executable.as_ref().is_some_and(|file| file.file_name() == name)
        };
        let namesake =
            self.build.compiled.iter().find(is_named).filter(|_| kind != AccessKind::Write && !is_scratch)?;
        Some([self.sources_of(namesake), vec![Observation::Input(InputKey::Bytes(self.root().key(path)))]].concat())
    }

    /// Whether the path is in a target folder that a nested cargo has to itself.
    fn is_nested_output(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().take_while(|above| {
            ![&self.metadata.build_folder, &self.metadata.target_folder].iter().any(|own| own == above)
        });
        folders.any(|above| above.join(".rustc_info.json").exists())
    }

    fn sources_of(&self, compiled: &Compiled) -> Vec<Observation> {
        let is_program = matches!(compiled.artifact.target.kind(), TargetKind::Binary | TargetKind::Example)
            && compiled.artifact.executable.is_some()
            && !compiled.artifact.profile.test;
        let mut observations = match self.target_of(compiled) {
            Some(id) if is_program => items(self.crates.program(id)).collect(),
            Some(id) => self.whole_target(id),
            None => Vec::new(),
        };
        observations.push(Observation::Uses(target_scope(compiled.package, &compiled.artifact.target)));
        observations
    }
}
