//! Sums up one unit's processes: by program, by part of the build and by test binary.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::languages::{Runner, Step};
use crate::process::meter::Process;
use crate::protocol::{BuildUnit, Figures, ProfileReport, Program, TestBinary};
use crate::workspace::run::report::milliseconds;

/// Whose work a process does.
#[derive(Clone, Default)]
enum Owner {
    #[default]
    Runner,
    Build,
    Part(String),
    Binary(String),
}

/// `processes` have each parent before its children.
pub fn account(
    processes: &[Process],
    runner: &dyn Runner,
    unit: &str,
    figures: &mut Figures,
    report: &mut ProfileReport,
) {
    let (mut parts, mut binaries) = (BTreeMap::<String, BuildUnit>::new(), BTreeMap::<String, TestBinary>::new());
    let (mut known, mut building) = (FxHashMap::<usize, (&str, Owner)>::default(), Vec::new());
    let mut programs: BTreeMap<(String, String), Program> =
        report.programs.drain(..).map(|it| ((it.name.clone(), it.started_by.clone()), it)).collect();
    for process in processes {
        let (starter, inherited) =
            process.parent.and_then(|it| known.get(&it).cloned()).unwrap_or(("tctx", Owner::Runner));
        let measured = |time| (!process.is_lost).then(|| milliseconds(time));
        let (wall_ms, cpu_ms) = (measured(process.ended_us - process.started_us), measured(process.cpu_us));
        let step = runner.step(process);
        let size = process.size.filter(|_| matches!(step, Some(Step::Tests(_))));
        let owner = match (&inherited, step) {
            (Owner::Runner, Some(Step::Build)) => Owner::Build,
            (Owner::Runner | Owner::Build, Some(Step::Compile { name, is_dependency })) => {
                let new = BuildUnit {
                    unit: unit.into(),
                    name: name.clone(),
                    dependency: is_dependency,
                    ..Default::default()
                };
                parts.entry(name.clone()).or_insert(new).duration_ms += wall_ms.unwrap_or_default();
                Owner::Part(name)
            }
            (Owner::Runner, Some(Step::Tests(name) | Step::Host(name))) => {
                let (bytes, debug_bytes) = size.map(|size| (size.bytes, size.debug_bytes)).unzip();
                let (unit, zero) = (unit.to_owned(), Some(0.0));
                let new = TestBinary {
                    unit,
                    name: name.clone(),
                    duration_ms: zero,
                    cpu_ms: zero,
                    starts: 0,
                    bytes,
                    debug_bytes,
                };
                let binary = binaries.entry(name.clone()).or_insert(new);
                binary.starts += 1;
                add(&mut binary.duration_ms, wall_ms);
                Owner::Binary(name)
            }
            _ => inherited.clone(),
        };
        if matches!((&inherited, &owner), (Owner::Runner, Owner::Build | Owner::Part(_))) {
            building.push((process.started_us, process.ended_us));
        }
        match &owner {
            Owner::Part(name) => parts.get_mut(name).into_iter().for_each(|it| it.cpu_ms += cpu_ms.unwrap_or_default()),
            Owner::Binary(name) => binaries.get_mut(name).into_iter().for_each(|it| add(&mut it.cpu_ms, cpu_ms)),
            Owner::Runner | Owner::Build => {}
        }

        let (name, started_by) = (process.program().to_owned(), starter.to_owned());
        let new = Program { name: name.clone(), started_by: started_by.clone(), processes: 0, cpu_ms: Some(0.0) };
        let program = programs.entry((name, started_by)).or_insert(new);
        program.processes += 1;
        add(&mut program.cpu_ms, cpu_ms);
        known.insert(process.number, (process.program(), owner));
    }

    let lost: BTreeSet<&str> = processes.iter().filter(|process| process.is_lost).map(Process::program).collect();
    match lost.first() {
        Some(program) => report.warnings.push(format!(
            "the CPU time and the processes of {unit} were not measured: {program} needs ptrace for itself, as a debugger or a leak checker does"
        )),
        None => {
            figures.cpu_ms = Some(milliseconds(processes.iter().map(|process| process.cpu_us).sum()));
            figures.processes = Some(processes.len());
        }
    }
    figures.build_ms = (!building.is_empty()).then(|| milliseconds(covered(&building)));
    report.build_units.extend(parts.into_values());
    report.test_binaries.extend(binaries.into_values());
    report.programs = programs.into_values().collect();
}

fn add(sum: &mut Option<f64>, share: Option<f64>) {
    *sum = sum.zip(share).map(|(sum, share)| sum + share);
}

/// The time in which at least one of the spans was open. They are in the order of their starts.
fn covered(spans: &[(u64, u64)]) -> u64 {
    let step = |(sum, until): (u64, u64), &(start, end): &(u64, u64)| {
        (sum + end.saturating_sub(start.max(until)), until.max(end))
    };
    spans.iter().fold((0, 0), step).0
}

#[cfg(test)]
mod tests {
    #[test]
    fn work_side_by_side_counts_once() {
        assert_eq!(super::covered(&[(0, 10), (2, 5), (8, 12), (20, 21)]), 13);
    }
}
