//! Finds the places that a compiler, a linker, CMake or a test names in its output.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::languages::diagnostics::without_chatter;
use crate::model::{Failure, Frame, Root};

static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:CMake Error at |[^:/\n]+: )?([^:\n]+):(\d+)(?::(\d+))?(?:: | \(|$)").expect("it is valid")
});
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:.*(?:\berror: |undefined reference|multiple definition|Undefined symbols).*|CMake Error.*(?:\n +.+)*)")
        .expect("it is valid")
});

/// Those within the root. A relative path starts in `folder`.
pub fn frames(root: &Root, folder: &Path, output: &str) -> Vec<Frame> {
    let frame = |found: regex::Captures| {
        let file =
            Some(root.key(folder.join(&found[1]))).filter(|it| !it.is_outside() && root.absolute(it).is_file())?;
        let col = found.get(3).and_then(|col| col.as_str().parse().ok());
        Some(Frame { col, ..Frame::new(file, found[2].parse().ok()?) }.anchored(root))
    };
    PLACE.captures_iter(output).filter_map(frame).take(1).collect()
}

/// Of a build, or of configuring.
pub fn failure(root: &Root, folder: &Path, output: &str) -> Failure {
    let error = ERROR.find(output).map_or("the build failed", |found| found.as_str());
    let frames =
        Some(frames(root, folder, error)).filter(|it| !it.is_empty()).unwrap_or_else(|| frames(root, folder, output));
    let words: Vec<&str> = error.split_whitespace().collect();
    let message = words.join(" ").replace(&format!("{}/", root.path().display()), "");
    Failure { message, output: without_chatter(output).trim().into(), frames }
}
