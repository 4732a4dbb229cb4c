//! Turns what cargo and rustc complain of into failures that an editor can show at their place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::Build;
use super::messages::Span;
use super::metadata::Metadata;
use crate::languages::diagnostics::{Warnings, without_chatter};
use crate::languages::rust::manifests::MANIFEST;
use crate::model::{Failure, FilePath, Frame, Root};

pub fn plain(message: String) -> Arc<Failure> {
    Arc::new(Failure { message, ..Failure::default() })
}

/// The frame for `FILE:LINE:COLUMN`, if that is a file within the root.
pub fn frame(root: &Root, base: &Path, place: &str) -> Option<Frame> {
    let mut parts = place.trim().trim_end_matches(':').rsplitn(3, ':');
    let (_column, line): (u32, u32) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let file = root.key(base.join(parts.next()?));
    (!file.is_outside() && root.absolute(&file).is_file()).then(|| Frame::new(file, line).anchored(root))
}

/// For an error that cargo gives only as text, such as one in a manifest or from a build script.
pub fn of_cargo(root: &Root, folder: &Path, printed: &str) -> Arc<Failure> {
    let printed = &without_chatter(printed);
    let account = printed.match_indices("error").find(|(at, _)| *at == 0 || printed[..*at].ends_with('\n'));
    let account = account.map_or(&**printed, |(at, _)| &printed[at..]);
    let lines = || account.lines().map(str::trim);
    let named =
        lines().find_map(|line| frame(root, folder, line.strip_prefix("--> ").or(line.split(" panicked at ").nth(1))?));
    let manifest = || {
        let quoted = account.split('`').skip(1).step_by(2).filter(|text| text.ends_with(".toml"));
        let mut files = quoted.map(|path| root.key(folder.join(path))).collect::<Vec<_>>().into_iter().rev();
        let file = files.find(|file| !file.is_outside() && root.absolute(file).is_file());
        Frame::new(file.unwrap_or_else(|| root.key(folder.join(MANIFEST))), 1)
    };
    let first = lines().next().filter(|line| !line.is_empty()).unwrap_or("cargo failed and gave no reason");
    let after = |mark: &dyn Fn(&str) -> bool| {
        lines().zip(lines().skip(1)).filter(|(line, _)| mark(line)).last().map(|(_, next)| next)
    };
    let cause = after(&|line| line.contains(" panicked at ")).or_else(|| after(&|line| line == "Caused by:"));
    let first = first.trim_start_matches("error: ");
    let message = cause.map_or_else(|| first.to_owned(), |cause| format!("{first}: {cause}"));
    Arc::new(Failure { message, output: account.to_owned(), frames: vec![named.unwrap_or_else(manifest)] })
}

/// The file of a span, if it is the user's own.
pub fn file_of(root: &Root, metadata: &Metadata, span: &Span) -> Option<FilePath> {
    let path = metadata.workspace_root.join(&span.file_name);
    Some(root.key(&path)).filter(|file| !file.is_outside() && !metadata.is_output(&path) && path.is_file())
}

/// One for each file with errors: the first error, with the text of them all.
pub fn of_build(root: &Root, folder: &Path, metadata: &Metadata, build: &Build) -> Vec<(FilePath, Arc<Failure>)> {
    let mut failures: BTreeMap<FilePath, Failure> = BTreeMap::new();
    let errors = build.diagnostics.iter().filter(|(_, it)| it.is_error() && !it.message.starts_with("aborting due to"));
    for (target, error) in errors {
        let framed = |span: &Span| {
            let before =
                span.text.first().map(|line| line.text.chars().take(span.column_start.saturating_sub(1) as usize));
            let col = before.map(|before| before.map(char::len_utf8).sum::<usize>() as u32 + 1);
            Some(Frame { col, ..Frame::new(file_of(root, metadata, span)?, span.line_start) }.anchored(root))
        };
        let mut frames: Vec<Frame> = error.places().filter_map(framed).collect();
        frames.reverse();
        let whole = Some(root.key(&target.src_path)).filter(|file| !file.is_outside());
        let file = frames.last().map(|frame| frame.file.clone()).or(whole);
        let file = file.unwrap_or_else(|| root.key(folder.join(MANIFEST)));
        frames.extend(frames.is_empty().then(|| Frame::new(file.clone(), 1)));
        let code = error.code.as_ref().map(|code| format!("[{}]", code.code)).unwrap_or_default();
        let label = error.places().next().and_then(|span| span.label.as_ref()).map(|label| format!(": {label}"));
        let message = format!("error{code}: {}{}", error.message, label.unwrap_or_default());
        let failure = failures.entry(file).or_insert(Failure { message, output: String::new(), frames });
        // A library is compiled with its tests and without, and so has each error twice.
        let rendered = error.rendered.as_deref().filter(|text| !failure.output.contains(text));
        failure.output.push_str(rendered.unwrap_or_default());
    }
    if failures.is_empty() {
        return vec![blamed(of_cargo(root, &metadata.workspace_root, &build.printed), root.key(folder))];
    }
    failures.into_iter().map(|(file, failure)| (file, Arc::new(failure))).collect()
}

/// Those in the user's own files. Cargo also repeats the warnings of what it did not compile this time.
pub fn warnings(root: &Root, metadata: &Metadata, build: &Build) -> Warnings {
    let made = build.compiled.iter().map(|it| &it.artifact).filter(|artifact| !artifact.fresh);
    let made: BTreeSet<_> = made.map(|artifact| &artifact.target.src_path).collect();
    let given =
        build.diagnostics.iter().filter(|(target, it)| it.level == "warning" && made.contains(&target.src_path));
    // A library is compiled with its tests and without, and so has most of them twice.
    let distinct: BTreeSet<_> = given
        .filter_map(|(_, it)| {
            it.places().find_map(|span| Some((file_of(root, metadata, span)?, span.line_start, &it.message)))
        })
        .collect();
    let mut warnings = Warnings::default();
    distinct.into_iter().for_each(|(file, line, message)| warnings.add(message, (file, line), 1));
    warnings
}

/// The failure with the file of its innermost frame.
pub fn blamed(failure: Arc<Failure>, otherwise: FilePath) -> (FilePath, Arc<Failure>) {
    let file = failure.frames.last().map(|frame| frame.file.clone()).filter(|file| !file.is_outside());
    (file.unwrap_or(otherwise), failure)
}
