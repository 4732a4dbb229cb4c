//! The lines that the work in hand has changed. They order tests and name suspects, and never decide a verdict.

use std::collections::BTreeMap;
use std::io::{BufRead, Cursor};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::Workspace;
use crate::model::{Context, FilePath, Result, name_from_text};
use crate::protocol::DEFAULT_BRANCH;

/// Further and larger files count as changed, with no lines.
const MAX_FILES: usize = 200;
const MAX_BYTES: u64 = 1 << 20;
/// After this, the comparison is coarse.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Diff {
    pub files: BTreeMap<FilePath, Edit>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Edit {
    /// In today's text, from 0. Lines that were only removed count for the line before them.
    pub lines: Vec<Range<u32>>,
    /// The lines that came and those that went.
    pub text: String,
}

impl Workspace {
    /// Against the merge base with `since` or the default branch, else against `HEAD`. Empty where git cannot tell.
    pub(super) async fn diff(&self, context: &Context, since: Option<&str>) -> Diff {
        self.try_diff(context, since).await.unwrap_or_default()
    }

    async fn try_diff(&self, context: &Context, since: Option<&str>) -> Result<Diff> {
        let mut changed = self.changed_files(context, None).await?;
        let base = self.merge_base(context, since.unwrap_or(DEFAULT_BRANCH)).await.ok();
        if let Some(base) = &base {
            changed.extend(self.committed_files(context, base).await?);
        }
        let is_text = |file: &&FilePath| {
            let found = self.root().absolute(file).metadata();
            !file.contains(['\n', '\r']) && found.is_ok_and(|found| found.is_file() && found.len() <= MAX_BYTES)
        };
        let compared: Vec<&FilePath> = changed.iter().filter(is_text).take(MAX_FILES).collect();
        let mut files: BTreeMap<_, _> = changed.iter().map(|file| (file.clone(), Edit::default())).collect();
        if compared.is_empty() {
            return Ok(Diff { files });
        }

        let base = base.as_deref().unwrap_or("HEAD");
        let names: String = compared.iter().map(|file| format!("{base}:./{file}\n")).collect();
        let command = self.git_command(context)?.args(["cat-file", "--batch=%(objectsize)"]);
        let mut blobs = Cursor::new(command.output(name_from_text(&names).as_encoded_bytes()).await?.stdout);
        let deadline = Instant::now() + PATIENCE;
        for file in compared {
            let old = String::from_utf8_lossy(next_blob(&mut blobs)).into_owned();
            files.insert(file.clone(), compare(&old, &self.root().text(file), deadline));
        }
        Ok(Diff { files })
    }
}

/// Empty for a file that is new, where git writes a line that is no size.
fn next_blob(answers: &mut Cursor<Vec<u8>>) -> &[u8] {
    let mut header = Vec::new();
    let _ = answers.read_until(b'\n', &mut header);
    let Ok(size) = String::from_utf8_lossy(&header).trim_end().parse::<usize>() else { return &[] };
    let start = answers.position() as usize;
    answers.consume(size.saturating_add(1));
    answers.get_ref().get(start..start.saturating_add(size)).unwrap_or_default()
}

fn compare(old: &str, new: &str, deadline: Instant) -> Edit {
    let [old, new] = [old, new].map(|text| text.trim_start_matches('\u{feff}').lines().collect::<Vec<_>>());
    let mut edit = Edit::default();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let (tag, went, came) = step.as_tag_tuple();
        if tag != DiffTag::Equal {
            let start = if came.is_empty() { came.start.saturating_sub(1) } else { came.start };
            edit.lines.push(start as u32..came.end.max(start + 1) as u32);
            let lines = old.get(went).into_iter().chain(new.get(came)).flatten();
            edit.text.extend(lines.flat_map(|line| [line, "\n"]));
        }
    }
    edit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_are_no_change_and_a_removal_has_a_place() {
        let edit = compare("a\nb\nc\nd\ne\n", "\u{feff}a\r\nB\r\nc\r\ne\r\n", Instant::now() + Duration::from_secs(90));
        assert_eq!(edit, Edit { lines: vec![1..2, 2..3], text: "b\nB\nd\n".into() });
    }

    #[test]
    fn a_new_file_does_not_shift_the_others() {
        let mut answers = Cursor::new(b"3\n1\n2\nHEAD:./new 7 missing\n1\nx\n9\ncut".to_vec());
        let blobs: Vec<Vec<u8>> = (0..5).map(|_| next_blob(&mut answers).to_vec()).collect();
        assert_eq!(blobs, [&b"1\n2"[..], b"", b"x", b"", b""]);
    }
}
