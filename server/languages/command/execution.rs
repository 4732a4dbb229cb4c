//! One run of a tool, and what its reports and its exit status say together.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tokio_util::sync::CancellationToken;

use crate::languages::Events;
use crate::languages::report::{self, Case};
use crate::model::{Failure, FilePath, Frame, ListedTest, Listing, Result, RunEvent, Status, TestId, read_file};
use crate::process::Command;

/// A larger report is refused unread.
const MAX_REPORT_BYTES: u64 = 256 << 20;

pub struct Execution {
    /// What to call the tool in a message.
    pub title: String,
    pub status: ExitStatus,
    pub output: String,
}

pub struct Placed {
    pub id: TestId,
    pub line: u32,
    pub frames: Vec<Frame>,
}

impl Execution {
    pub async fn of(title: String, command: Command, cancel: &CancellationToken) -> Result<Execution> {
        let (status, output) = command.spawn()?.finish(cancel).await?;
        Ok(Execution { title, status, output })
    }

    pub fn reports_in(folder: &Path) -> Vec<PathBuf> {
        let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_name(Ord::cmp).build();
        let is_report =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "xml" || it == "trx") && path.is_file();
        // `dotnet test` keeps attachments beside its report.
        let is_attached = |path: &PathBuf| path.strip_prefix(folder).is_ok_and(|it| it.iter().any(|name| name == "In"));
        walk.flatten().map(ignore::DirEntry::into_path).filter(|it| is_report(it) && !is_attached(it)).collect()
    }

    /// The cases of the reports, unless they cannot stand for the run. `advice` is for a run that wrote none.
    pub fn cases(&self, reports: &[PathBuf], advice: &str) -> Result<Vec<Case>, String> {
        let (title, status, mut cases) = (&self.title, self.status, Vec::new());
        for path in reports {
            let is_small = path.metadata().is_ok_and(|it| it.len() <= MAX_REPORT_BYTES);
            let bytes =
                is_small.then(|| read_file(path)).flatten().ok_or("it is unreadable or over 256 MiB".to_owned());
            let name = path.file_name().unwrap_or_default().display();
            let problem = |cause| format!("{title} wrote {name}, but {cause}. Have it write JUnit XML or TRX");
            cases.extend(bytes.and_then(|bytes| report::parse(&bytes)).map_err(problem)?);
        }
        match () {
            () if reports.is_empty() && status.success() => Err(format!("{title} wrote no report. {advice}")),
            () if reports.is_empty() => Err(format!("{title} failed before it wrote a report ({status})")),
            () if status.code().is_none() => Err(format!("{title} was killed ({status})")),
            () if !status.success() && cases.iter().all(|case| case.status != Status::Failed) => {
                Err(format!("{title} failed although no test did ({status})"))
            }
            () => Ok(cases),
        }
    }

    /// Lists each of `files`, and each other file that has a case. A case without a place is left out.
    pub fn tell(
        cases: &[Case],
        files: &BTreeSet<FilePath>,
        place: &dyn Fn(&Case) -> Option<Placed>,
        events: Events<'_>,
    ) {
        let mut listings: BTreeMap<FilePath, Listing> =
            files.iter().map(|it| (it.clone(), Listing::default())).collect();
        let (mut counts, mut finished) = (FxHashMap::<TestId, u32>::default(), Vec::new());
        for (case, Placed { mut id, line, frames }) in cases.iter().filter_map(|case| Some((case, place(case)?))) {
            if let count @ 2.. = *counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1) {
                id.name = format!("{}#{count}", id.name);
            }
            let keywords = vec![id.name.clone(), case.class.clone(), id.file.name().into()];
            let test = ListedTest { name: id.name.clone(), line, keywords, markers: Vec::new() };
            listings.entry(id.file.clone()).or_default().tests.push(Arc::new(test));
            finished.push(RunEvent::Finished(id, case.outcome(frames)));
        }
        listings.into_iter().for_each(|(file, listing)| events(RunEvent::Listed(file, listing)));
        events(RunEvent::Discovered { patterns: Vec::new() });
        finished.into_iter().for_each(events);
    }
}

/// Nothing is known of any of the unit's tests.
pub fn failed(at: FilePath, message: String, output: &str, frames: Vec<Frame>) -> RunEvent {
    RunEvent::Broken {
        at,
        hides: FilePath::root(),
        failure: Arc::new(Failure { message, output: output.into(), frames }),
    }
}

/// `Class.method`, without the class's namespace. Many tools put a file or the test's own title where the class goes.
pub fn name_of(case: &Case, file: &FilePath) -> String {
    let is_dotted = case.class.chars().all(|it| it.is_alphanumeric() || "_.+$`".contains(it));
    let class = if is_dotted { case.class.rsplit('.').next().unwrap_or_default() } else { &case.class };
    let is_repeated = case.name.strip_prefix(&case.class).is_some_and(|it| !it.starts_with(char::is_alphanumeric));
    // Java's class is named like its file too, but begins with a capital.
    let is_module = !class.starts_with(char::is_uppercase) && file.name().split('.').next() == Some(class);
    match class {
        _ if case.name.is_empty() => Some(case.class.clone()).filter(|it| !it.is_empty()).unwrap_or("unnamed".into()),
        _ if class.is_empty() || is_repeated || file.ends_with(&case.class) || is_module => case.name.clone(),
        _ if is_dotted => format!("{}.{}", class.replace(['+', '$'], "."), case.name),
        _ => format!("{class}.{}", case.name),
    }
}
