//! The probe's files. They are unpacked below a `node_modules`, where runners load them as they are.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::model::{Digest, Result};
use crate::store::Home;

macro_rules! probe_files {
    ($($name:literal),*) => {
        &[$((concat!("node_modules/tctx-probe/", $name), include_str!(concat!("../probe/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = probe_files![
    "callers.cjs",
    "channel.cjs",
    "compiled.cjs",
    "coverage.cjs",
    "files.cjs",
    "inspector.cjs",
    "jest/circus.cjs",
    "jest/main.cjs",
    "jest/reporter.cjs",
    "jest/sandbox.cjs",
    "jest/sequencer.cjs",
    "ledger.cjs",
    "modules.cjs",
    "node/child.cjs",
    "node/main.cjs",
    "node/reporter.mjs",
    "node/syntax.cjs",
    "observe.cjs",
    "outside.cjs",
    "places.cjs",
    "reports.cjs",
    "variables.cjs",
    "vitest/freshness.cjs",
    "vitest/main.cjs",
    "vitest/reporter.cjs",
    "vitest/runner.mjs",
    "vitest/shared.cjs",
    "vitest/spare.cjs",
    "vitest/tasks.cjs",
    "vitest/transforms.cjs",
    "vitest/worker.cjs"
];

pub static FINGERPRINT: LazyLock<Digest> = LazyLock::new(|| Digest::of_value(FILES));

/// Its real path, since that is what Node puts into stack traces.
pub fn unpack(home: &Home) -> Result<PathBuf> {
    let folder = home.unpack(FILES)?.join("node_modules/tctx-probe");
    Ok(folder.canonicalize().unwrap_or(folder))
}
