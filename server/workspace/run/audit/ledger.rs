//! What an audit changes in the store: it drops the results that were wrong, and keeps count.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::served::{Served, Subject, Suspect};
use crate::model::{Digest, FilePath, Record, Result, Reuse, Status, TestResult};
use crate::protocol::{AuditHistory, AuditSummary};
use crate::store::Shelf;
use crate::workspace::state::State;

/// Stored by position.
#[derive(Default, Serialize, Deserialize)]
struct Totals {
    audits: u64,
    compared: u64,
    missed: u64,
    flaky: u64,
}

fn totals_key() -> Digest {
    Digest::of("totals")
}

impl State {
    pub fn audit_history(&self) -> AuditHistory {
        let Totals { audits, compared, missed, flaky } =
            self.store.get(Shelf::Audits, &totals_key()).unwrap_or_default();
        let miss_rate = (compared > 0).then(|| missed as f64 / compared as f64);
        AuditHistory { audits, compared, missed, flaky, miss_rate }
    }

    pub(super) fn count_audit(&mut self, summary: &AuditSummary) -> Result<()> {
        self.store.write(|writer| {
            let old: Totals = writer.get(Shelf::Audits, &totals_key())?.unwrap_or_default();
            let new = Totals {
                audits: old.audits.saturating_add(1),
                compared: old.compared.saturating_add(summary.compared as u64),
                missed: old.missed.saturating_add(summary.missed as u64),
                flaky: old.flaky.saturating_add(summary.flaky as u64),
            };
            writer.put(Shelf::Audits, &totals_key(), &new)
        })
    }

    /// Older passes go too: their footprints have the same gap, and a revert would bring them back.
    pub(super) fn drop_results(&mut self, served: &Served, suspects: &[Suspect]) -> Result<()> {
        let mut unlisted = BTreeSet::new();
        for suspect in suspects.iter().filter(|suspect| suspect.stored.is_none()) {
            match &suspect.subject {
                Subject::Run(_) => unlisted.extend(served.plan.files.keys()),
                subject => drop(unlisted.insert(subject.file())),
            }
        }
        self.store.withdraw(|writer| unlisted.iter().try_for_each(|file| writer.forget(Some(file))))?;
        self.amend_passes(served, suspects.iter(), |_| None)
    }

    /// A retry that passed must not be served either.
    pub(super) fn distrust_passes<'a>(
        &mut self,
        served: &Served,
        suspects: impl Iterator<Item = &'a Suspect>,
    ) -> Result<()> {
        self.amend_passes(served, suspects, |pass| Some(TestResult { reuse: Reuse::Flaky, ..pass.clone() }))
    }

    fn amend_passes<'a>(
        &mut self,
        served: &Served,
        suspects: impl Iterator<Item = &'a Suspect>,
        amend: fn(&TestResult) -> Option<TestResult>,
    ) -> Result<()> {
        let mut files: BTreeMap<&FilePath, BTreeSet<&String>> = BTreeMap::new();
        suspects.for_each(|it| files.entry(it.subject.file()).or_default().extend(it.subject.name()));
        if files.is_empty() {
            return Ok(());
        }
        self.shelves = Default::default();
        let is_servable = |it: &&TestResult| it.reuse == Reuse::Allowed && it.outcome.status != Status::Failed;
        self.store.withdraw(|writer| {
            files.iter().try_for_each(|(file, names)| {
                writer.amend(served.plan.binding.unit.id(), file, |record: &mut Record| {
                    for entry in record.entries.iter_mut().filter(|entry| names.contains(&entry.test.name)) {
                        if let Some(pass) = entry.result.as_deref().filter(is_servable) {
                            entry.result = amend(pass).map(Arc::new);
                        }
                    }
                })
            })
        })
    }
}
