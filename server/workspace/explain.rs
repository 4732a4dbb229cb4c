//! `explain`: the current failures, or why a test is cached or stale.

use std::sync::Arc;

use super::Workspace;
use super::cache::Reasons;
use super::suspects::{Inquiry, describe};
use super::targets::{Target, nearest};
use crate::graph::View;
use crate::languages::Unit;
use crate::model::{Context, Error, ErrorCode, FilePath, Result, Status, TestId};
use crate::protocol::*;

impl Workspace {
    pub async fn explain(&self, context: &Arc<Context>, request: &ExplainRequest) -> Result<ExplainReport> {
        let bindings = self.bindings(context).await?;
        let diff = self.diff(context, None).await;
        self.with(|state| {
            let mut inquiry = Inquiry::new(&diff);
            let texts: Vec<&String> = request.test.iter().chain(&request.targets).collect();
            let targets = texts.iter().map(|text| state.target(context, text)).collect::<Result<Vec<_>>>()?;
            let is_meant = |unit: &dyn Unit, file: &FilePath, name: Option<&str>| {
                targets.iter().any(|target| match target {
                    Target::Folder(path) | Target::File(path) => file.is_within(path),
                    Target::Test(path, wanted) => path == file && name.is_none_or(|name| unit.means(wanted, name)),
                })
            };
            let (mut report, mut others) = (ExplainReport::default(), Vec::new());
            for binding in &bindings {
                let breakage =
                    state.activity.breakage.get(binding.unit.id()).filter(|_| targets.is_empty()).into_iter().flatten();
                report
                    .structured_failures
                    .extend(breakage.map(|(at, failure)| describe(at.to_string(), failure, Vec::new())));
                let mut reasons = Reasons::new(View::SAVED);
                for verdict in state
                    .verdicts(binding)
                    .iter()
                    .filter(|verdict| targets.is_empty() || is_meant(&*binding.unit, &verdict.slot.file, None))
                {
                    let (slot, file) = (&verdict.slot, &verdict.slot.file);
                    report
                        .structured_failures
                        .extend(verdict.error().map(|error| inquiry.report(state, slot, "", None, error)));
                    for test in &verdict.tests {
                        let (name, status) = (&test.test.name, test.status());
                        if !(is_meant(&*binding.unit, file, Some(name))
                            || (targets.is_empty() && status == Status::Failed))
                        {
                            others.extend((!targets.is_empty()).then(|| TestId::format(file, name)));
                            continue;
                        }
                        let why_not = reasons.why_not_served(state, test);
                        let (cached, reason) = (why_not.is_none(), why_not.unwrap_or_else(|| state.why_cached(test)));
                        report.tests.push(Explanation { id: TestId::format(file, name), status, cached, reason });
                        if let Some(result) = test.current()
                            && let Some(failure) = &result.outcome.failure
                        {
                            let footprint = Some(result.seal.footprint);
                            report.structured_failures.push(inquiry.report(state, slot, name, footprint, failure));
                        }
                    }
                }
            }
            match texts.first() {
                Some(text) if report.tests.is_empty() && report.structured_failures.is_empty() => {
                    let error = Error::new(
                        ErrorCode::RejectedTarget,
                        format!("tctx knows no test `{text}`. Check the name, or run its file first"),
                    );
                    Err(Error { candidates: nearest(text, others.into_iter()), ..error })
                }
                _ => Ok(report),
            }
        })
    }
}
