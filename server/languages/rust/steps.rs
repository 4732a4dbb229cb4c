//! Tells cargo's processes apart.

use crate::languages::{Costs, Step};
use crate::process::meter::Process;

pub const PACKAGE_VARIABLE: &str = "CARGO_PKG_NAME";

pub fn step(process: &Process) -> Option<Step> {
    let program = process.program();
    if program == "cargo" {
        return process.has("--no-run").then_some(Step::Build);
    }
    let package = process.variables.get(PACKAGE_VARIABLE)?;
    let named = |target: &str| match target == package.replace('-', "_") {
        true => package.clone(),
        false => format!("{package}: {target}"),
    };
    // Cargo silences the warnings of what it has fetched.
    let is_dependency = process.has("--cap-lints");
    let name = match process.after("--crate-name") {
        Some(target) if program == "rustdoc" => return Some(Step::Host(format!("{} (doctests)", named(target)))),
        Some(target) if target.starts_with("build_script_") => format!("{package} (compiling its build script)"),
        Some(target) if process.has("--test") => format!("{} (tests)", named(target)),
        Some(target) => named(target),
        None if program.starts_with("build-script-") => {
            let is_dependency = ["/registry/src/", "/git/checkouts/"].iter().any(|it| process.folder.contains(it));
            return Some(Step::Compile { name: format!("{package} (build script)"), is_dependency });
        }
        None => {
            let (target, hash) = program.rsplit_once('-')?;
            let is_built = hash.len() == 16 && hash.chars().all(|it| it.is_ascii_hexdigit());
            return is_built.then(|| Step::Tests(named(target)));
        }
    };
    Some(Step::Compile { name, is_dependency })
}

pub fn costs(folders: impl Iterator<Item = std::path::PathBuf>) -> Costs {
    Costs {
        outputs: folders.map(|folder| (folder, false)).collect(),
        less_debug: Some("Set `debug = \"line-tables-only\"` or `debug = false` under [profile.dev] in Cargo.toml"),
        compiler_cache: Some("If builds often start from nothing, as in CI, set RUSTC_WRAPPER=sccache"),
    }
}
