//! Tells the processes of CMake and CTest apart.

use std::path::{Path, PathBuf};

use super::CTest;
use crate::languages::{Costs, Step};
use crate::model::name_from_text;
use crate::process::meter::Process;

pub fn step(process: &Process, runner: &CTest) -> Option<Step> {
    let (root, build) = (&runner.host.root, &runner.setup.build);
    let (program, folder) = (Path::new(process.arguments.first()?), PathBuf::from(name_from_text(&process.folder)));
    let own = |name| Some(Step::Compile { name, is_dependency: false });
    if program == runner.setup.cmake && process.has("--build") {
        Some(Step::Build)
    } else if program == runner.setup.cmake && process.has("-B") {
        own("configuring".into())
    } else if let Ok(built) = program.strip_prefix(build) {
        Some(Step::Tests(built.display().to_string()))
    } else if !folder.starts_with(build) {
        None
    } else if let (output, Some(source)) = (process.after("-o")?, process.after("-c")) {
        let source = if source.starts_with('-') { output } else { source };
        own(root.key(folder.join(source)).to_string())
    } else {
        own(format!("{} (linking)", process.after("-o")?))
    }
}

pub fn costs(runner: &CTest) -> Costs {
    Costs {
        outputs: vec![(runner.setup.build.clone(), false)],
        less_debug: Some("Compile with -g1, or with -gsplit-dwarf to keep it out of the linker's way"),
        compiler_cache: Some("If the same sources are often compiled again, set CMAKE_CXX_COMPILER_LAUNCHER=ccache"),
    }
}
