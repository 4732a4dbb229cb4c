//! `--timings`: how long each test file took, from the JSON of earlier runs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::model::{Error, ErrorCode, FilePath, Result};

#[derive(Deserialize)]
struct Run {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    id: String,
    file: FilePath,
    duration_ms: f64,
}

/// Milliseconds by file, whatever the order of the documents. A file may hold several, one after another.
pub fn read(paths: &[PathBuf]) -> Result<BTreeMap<FilePath, f64>> {
    let mut tests: BTreeMap<(FilePath, String), f64> = BTreeMap::new();
    for path in paths {
        // Without them this shard would split the suite differently from the others.
        let unusable = |cause: &dyn std::fmt::Display| {
            let message =
                format!("cannot read the timings in {}: {cause}. Name the output of `tctx run --json`", path.display());
            Error::new(ErrorCode::InvalidRequest, message)
        };
        let text = std::fs::read_to_string(path).map_err(|cause| unusable(&cause))?;
        let text = Some(text.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty());
        for run in serde_json::Deserializer::from_str(text.ok_or_else(|| unusable(&"it is empty"))?).into_iter::<Run>()
        {
            for Test { id, file, duration_ms } in run.map_err(|cause| unusable(&cause))?.tests {
                let longest = tests.entry((file, id)).or_default();
                *longest = longest.max(duration_ms.min(1e12));
            }
        }
    }
    let mut files = BTreeMap::new();
    tests.into_iter().for_each(|((file, _), duration)| *files.entry(file).or_default() += duration);
    Ok(files)
}
