//! The report of `tctx run --json`, with the checks that hold for every run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use serde_json::Value;

use super::project::Journal;
use super::{Outcome, items, text};

/// Indexing reaches the document's fields. Lists of tests hold their names, sorted.
pub struct Report {
    document: Value,
    pub journal: Journal,
}

impl Report {
    /// Checks the report against itself, the exit code and what pytest really executed.
    #[track_caller]
    pub fn checked(outcome: &Outcome, journal: Journal, dry_run: bool) -> Report {
        let document = outcome.json();
        assert!(document["tests"].is_array(), "expected a run report from {outcome}");
        let report = Report { document, journal };
        let ids: BTreeSet<_> = report.tests().iter().map(|test| text(&test["id"])).collect();
        assert!(ids.len() == report.tests().len(), "a test is listed twice by {outcome}");
        if dry_run {
            assert!(outcome.code == Some(0), "a dry run must exit 0: {outcome}");
            assert!(report.journal.tests.is_empty(), "a dry run executed {:?}", report.journal.tests);
            return report;
        }

        let ok = report["ok"] == true;
        assert!(outcome.code == Some(i32::from(!ok)), "the exit code contradicts `ok`: {outcome}");
        for status in ["passed", "failed", "skipped", "unknown"] {
            let count = report.named("status", status).len();
            assert!(report["summary"][status] == count, "the summary should count {count} {status}: {outcome}");
            assert!(!(ok && count > 0 && matches!(status, "failed" | "unknown")), "green, yet {status}: {outcome}");
        }
        // A project without the journal's conftest.py, or a run that started no pytest, records no session.
        let journalled = !report.journal.sessions.is_empty();
        for test in report.tests() {
            let executed = report.journal.tests.iter().any(|id| test["id"] == *id);
            assert!(!(executed && test["source"] == "cache"), "executed, yet reported as cached: {test}");
            let claimed = test["source"] == "run" && test["status"] == "passed";
            assert!(executed || !claimed || !journalled, "reported as run, yet not executed: {test}");
        }
        report
    }

    /// A report that came over LSP, or from a run that was cut short.
    #[track_caller]
    pub fn unchecked(document: Value) -> Report {
        assert!(document["tests"].is_array(), "expected a run report, found {document:#}");
        Report { document, journal: Journal::default() }
    }

    #[track_caller]
    pub fn passes(self) -> Report {
        assert!(self["ok"] == true, "expected a pass:\n{:#}", self.document);
        self
    }

    #[track_caller]
    pub fn fails(self) -> Report {
        assert!(self["ok"] == false, "STALE GREEN, or a failure that was missed:\n{:#}", self.document);
        self
    }

    /// Asserts that exactly these tests were not served from the cache, and shows tctx's reasons if not.
    #[track_caller]
    pub fn executes(self, names: &[&str]) -> Report {
        let uncached: Vec<_> = self.tests().iter().filter(|test| test["source"] != "cache").collect();
        let mut executed: Vec<_> = uncached.iter().map(|test| text(&test["name"])).collect();
        executed.sort_unstable();
        let details: Vec<_> = uncached.iter().map(ToString::to_string).collect();
        assert_eq!(executed, names, "not from the cache:\n{}", details.join("\n"));
        self
    }

    pub fn tests(&self) -> &[Value] {
        items(&self["tests"])
    }

    #[track_caller]
    pub fn test(&self, name: &str) -> &Value {
        super::row(&self["tests"], "name", name)
    }

    pub fn names(&self) -> Vec<&str> {
        super::column(&self["tests"], "name")
    }

    /// The status of each test, by id.
    pub fn verdicts(&self) -> BTreeMap<&str, &str> {
        self.tests().iter().map(|test| (text(&test["id"]), text(&test["status"]))).collect()
    }

    /// The message of the failure with this id.
    #[track_caller]
    pub fn message(&self, id: &str) -> &str {
        text(&super::row(&self["structured_failures"], "id", id)["message"])
    }

    pub fn failed(&self) -> Vec<&str> {
        self.named("status", "failed")
    }

    /// The tests that have `value` in `field`.
    pub fn named(&self, field: &str, value: &str) -> Vec<&str> {
        let matching = self.tests().iter().filter(|test| test[field] == value);
        let mut names: Vec<_> = matching.map(|test| text(&test["name"])).collect();
        names.sort_unstable();
        names
    }
}

impl Index<&str> for Report {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        &self.document[field]
    }
}
