//! The counts and marks from which an editor draws a status line and signs.

use lsp_types::notification::Notification;
use rustc_hash::FxHashMap;

use super::lenses::standing;
use super::session::Session;
use crate::model::FilePath;
use crate::protocol::{OVERVIEW, Overview, OverviewCounts, OverviewFile, OverviewMark};
use crate::workspace::{Mark, Standing};

enum OverviewNotification {}

impl Notification for OverviewNotification {
    type Params = Overview;
    const METHOD: &'static str = OVERVIEW;
}

impl Session {
    /// `sent` is what the editor has. Each version of a document is news, since an edit can displace its signs.
    pub async fn publish_overview(&self, marks: &FxHashMap<FilePath, Vec<Mark>>, sent: &mut Option<Overview>) {
        if !self.abilities().wants_overview {
            return;
        }
        let file = |(path, marks): (&FilePath, &Vec<Mark>)| {
            let (uri, version) = self.documents.lock().get(path).map(|it| (it.uri.clone(), it.version))?;
            let mark =
                |mark: &Mark| OverviewMark { line: mark.span.name_line + 1, status: name(standing(mark)).into() };
            Some(OverviewFile { uri, version, marks: marks.iter().map(mark).collect() })
        };
        let mut files: Vec<_> = marks.iter().filter(|(_, marks)| !marks.is_empty()).filter_map(file).collect();
        files.sort_by(|one, other| one.uri.cmp(&other.uri));
        let counts = self.editor().counts(&self.buffers()).await;
        let counts = counts.unwrap_or(OverviewCounts { errors: 1, ..OverviewCounts::default() });
        let overview = Overview { trusted: self.server.workspace.is_trusted(), counts, files };
        if sent.as_ref() != Some(&overview) {
            self.client.send_notification::<OverviewNotification>(sent.insert(overview).clone()).await;
        }
    }
}

fn name(standing: Standing) -> &'static str {
    match standing {
        Standing::Running => "running",
        Standing::Failed => "failed",
        Standing::Stale => "stale",
        Standing::Passed => "passed",
        Standing::Skipped => "skipped",
    }
}
