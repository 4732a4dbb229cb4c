//! What a git hook adds to a run's report.

use console::style;

use super::{Page, inert};

/// The files that were tested are not those of the commit.
pub fn differing(files: &[String], is_push: bool) -> Page {
    let mut page = Page::default();
    let (changes, commit) = if is_push { ("uncommitted", "the pushed commit") } else { ("unstaged", "the commit") };
    page.labelled(
        style("WARNING").yellow(),
        format_args!("the tested files differ from {commit}, by {changes} or untracked changes to:"),
    );
    page.list(files, |page, file| page.labelled(style(""), inert(file)));
    page
}
