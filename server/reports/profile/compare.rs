//! How a profile differs from a baseline, and whether the two can be compared at all.

use std::collections::BTreeMap;

use crate::protocol::{Change, Comparison, ProfileReport, count};

/// A difference in load, for each core, from which wall times mean little.
const LOAD_GAP: f64 = 0.5;

pub fn compare(before: &ProfileReport, after: &ProfileReport) -> Comparison {
    let tests = |report: &ProfileReport| report.tests.iter().map(|it| (it.id.clone(), it.duration_ms)).collect();
    let parts =
        |report: &ProfileReport| report.build_units.iter().map(|it| (it.name.clone(), it.duration_ms)).collect();
    let (old, new): (BTreeMap<_, _>, BTreeMap<_, _>) = (tests(before), tests(after));
    let tests = changes(&old, &new);
    Comparison {
        date: before.date.clone(),
        load_before: before.load_before,
        totals: before.totals,
        added_tests: new.len() - tests.len(),
        removed_tests: old.len() - tests.len(),
        tests,
        build_units: changes(&parts(before), &parts(after)),
        warnings: doubts(before, after),
    }
}

fn changes(before: &BTreeMap<String, f64>, after: &BTreeMap<String, f64>) -> Vec<Change> {
    let change =
        |(name, &after_ms): (&String, _)| Some(Change { name: name.clone(), before_ms: *before.get(name)?, after_ms });
    let mut changes: Vec<Change> = after.iter().filter_map(change).collect();
    changes.sort_by(|a, b| (b.after_ms - b.before_ms).abs().total_cmp(&(a.after_ms - a.before_ms).abs()));
    changes
}

fn doubts(before: &ProfileReport, after: &ProfileReport) -> Vec<String> {
    let mut doubts = Vec::new();
    if let Some((then, now)) = before.load_before.zip(after.load_before)
        && (then / before.cores.max(1) as f64 - now / after.cores.max(1) as f64).abs() >= LOAD_GAP
    {
        doubts.push(format!(
            "the load was {then:.1} for the baseline and is {now:.1} now, so go by CPU time, not wall time"
        ));
    }
    if before.cores != after.cores {
        doubts.push(format!("the baseline had {}, and this run has {}", count(before.cores, "core"), after.cores));
    }
    if before.targets != after.targets {
        doubts.push("the baseline was taken with other targets".into());
    }
    let (then, now) = (before.build_units.len(), after.build_units.len());
    if then != now {
        doubts.push(format!("the baseline compiled {}, and this run {now}", count(then, "build unit")));
    }
    if !before.ok {
        doubts.push("the baseline's run did not pass".into());
    }
    doubts
}
