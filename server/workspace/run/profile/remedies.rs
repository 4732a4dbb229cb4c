//! Advice that the figures support. Each rule asks for a large share and for an amount worth the trouble.

use crate::languages::Costs;
use crate::protocol::{ProfileReport, Remedy, UnitProfile, count, duration, size};

const SECOND: f64 = 1000.0;

/// `costs` has an entry for each of the report's units.
pub fn suggest(report: &ProfileReport, costs: &[Costs], has_workers: bool) -> Vec<Remedy> {
    let of_units = report.units.iter().zip(costs).flat_map(|(unit, costs)| {
        let parallel = (!has_workers).then(|| workers(report, unit)).flatten();
        let building = [debug(report, unit, costs), dependency(report, unit), compiler_cache(report, unit, costs)];
        building.into_iter().chain([collection(unit), waiting(report, unit), parallel])
    });
    of_units.chain([slow_test(report), processes(report), hub(report)]).flatten().collect()
}

fn remedy(kind: &str, evidence: String, advice: &str) -> Option<Remedy> {
    Some(Remedy { kind: kind.into(), evidence, advice: advice.into() })
}

/// In words, if it is at least `least` of the whole.
fn share(part: f64, whole: f64, least: f64) -> Option<String> {
    (whole > 0.0 && part >= whole * least).then(|| format!("{:.0}%", 100.0 * part / whole))
}

fn debug(report: &ProfileReport, unit: &UnitProfile, costs: &Costs) -> Option<Remedy> {
    let sizes =
        report.test_binaries.iter().filter(|it| it.unit == unit.name).filter_map(|it| it.bytes.zip(it.debug_bytes));
    let (all, debug) = sizes.fold((0, 0), |sum, (all, debug)| (sum.0 + all, sum.1 + debug));
    let share = share(debug as f64, all as f64, 0.5).filter(|_| debug >= 2_000_000)?;
    let evidence = format!("debug information is {} ({share}) of the test binaries of {}", size(debug), unit.name);
    remedy("debug_information", evidence, costs.less_debug?)
}

fn dependency(report: &ProfileReport, unit: &UnitProfile) -> Option<Remedy> {
    let parts = || report.build_units.iter().filter(|part| part.unit == unit.name);
    let heaviest = parts().find(|part| part.dependency && part.duration_ms >= 2.0 * SECOND)?;
    let share = share(heaviest.duration_ms, parts().map(|part| part.duration_ms).sum(), 0.2)?;
    let evidence =
        format!("the dependency {} took {}, {share} of all compiling", heaviest.name, duration(heaviest.duration_ms));
    remedy("heavy_dependency", evidence, "Turn off the features that you do not use, or look for a lighter one")
}

fn compiler_cache(report: &ProfileReport, unit: &UnitProfile, costs: &Costs) -> Option<Remedy> {
    let has_one = report.programs.iter().any(|it| it.name.ends_with("ccache") || it.started_by.ends_with("ccache"));
    let build = unit.figures.build_ms.filter(|time| *time >= 10.0 * SECOND && !has_one)?;
    let share = share(build, unit.figures.wall_ms, 0.5)?;
    let evidence =
        format!("building took {}, {share} of the time of {}, and no compiler cache ran", duration(build), unit.name);
    remedy("compiler_cache", evidence, costs.compiler_cache?)
}

fn collection(unit: &UnitProfile) -> Option<Remedy> {
    let time = unit.figures.collection_ms.filter(|time| *time >= 3.0 * SECOND)?;
    let share = share(time, unit.figures.wall_ms, 0.4)?;
    let evidence = format!("starting and collecting took {}, {share} of the time of {}", duration(time), unit.name);
    remedy("collection", evidence, "Move slow imports and set-up out of the top level of tests and of what they load")
}

/// On a busy machine, it may be a core that the tests wait for.
fn waiting(report: &ProfileReport, unit: &UnitProfile) -> Option<Remedy> {
    let is_idle = report.load_before?.max(report.load_after?) < report.cores as f64;
    let (wall, cpu) = (unit.figures.wall_ms, unit.figures.cpu_ms.filter(|_| is_idle)?);
    share(time_in_tests(report, unit)? - cpu, wall, 0.6).filter(|_| wall >= 3.0 * SECOND)?;
    let evidence = format!("{} used {} of CPU time in {}", unit.name, duration(cpu), duration(wall));
    remedy("waiting", evidence, "The tests mostly wait. Look for sleeps, timeouts and slow services")
}

fn workers(report: &ProfileReport, unit: &UnitProfile) -> Option<Remedy> {
    let time =
        time_in_tests(report, unit).filter(|time| *time >= 10.0 * SECOND && !unit.compiled && report.cores > 1)?;
    // Workers share out files, so one long file leaves them nothing to gain.
    let is_serial =
        unit.figures.cpu_ms? < 1.2 * unit.figures.wall_ms && report.test_files.first()?.duration_ms < 0.6 * time;
    let evidence = format!("the tests of {} took {} on about one of {} cores", unit.name, duration(time), report.cores);
    remedy("workers", evidence, "If its test files can run side by side, set `workers` in tctx.toml")
        .filter(|_| is_serial)
}

fn test_time(report: &ProfileReport) -> f64 {
    report.test_files.iter().map(|file| file.duration_ms).sum()
}

/// The time of a run also holds that of storing its results, which no change to a test would save.
fn time_in_tests(report: &ProfileReport, unit: &UnitProfile) -> Option<f64> {
    Some(unit.figures.run_ms?.min(test_time(report)))
}

fn slow_test(report: &ProfileReport) -> Option<Remedy> {
    let slowest = report.tests.first().filter(|test| test.duration_ms >= SECOND && report.tests.len() > 3)?;
    let share = share(slowest.duration_ms, test_time(report), 0.5)?;
    let evidence = format!("{} took {}, {share} of the time of all tests", slowest.id, duration(slowest.duration_ms));
    remedy("slow_test", evidence, "Shorten it, or have it use less of the code, so that fewer edits rerun it")
}

fn processes(report: &ProfileReport) -> Option<Remedy> {
    // A build starts many too, and has no choice.
    let most = report.programs.first().filter(|it| it.processes >= 200 && report.build_units.is_empty())?;
    let cpu = most.cpu_ms.filter(|time| *time >= SECOND)?;
    let share = share(cpu, report.totals.cpu_ms?, 0.25)?;
    let (name, times) = (&most.name, count(most.processes, "time"));
    let evidence =
        format!("{} started {name} {times}, for {} ({share}) of the CPU time", most.started_by, duration(cpu));
    remedy("processes", evidence, "Start it once for many tests, or call its code in the tests' own process")
}

fn hub(report: &ProfileReport) -> Option<Remedy> {
    let costly = report.costly_files.first().filter(|it| it.duration_ms >= 10.0 * SECOND && it.tests >= 20)?;
    let (commits, share) = (costly.commits.filter(|it| *it >= 10)?, share(costly.duration_ms, test_time(report), 0.5)?);
    let (file, time) = (&costly.file, duration(costly.duration_ms));
    let evidence = format!("{file} changed in {commits} recent commits, and {time} ({share}) of the tests rest on it");
    remedy("costly_file", evidence, "Move what changes often into a file that fewer tests use")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{BuildUnit, Figures, Program};

    #[test]
    fn a_remedy_needs_its_figure() {
        let kinds = |seconds: f64, program: &str| {
            let time = seconds * SECOND;
            let figures = Figures { wall_ms: 1.5 * time, build_ms: Some(time), ..Figures::default() };
            let part =
                BuildUnit { unit: "u".into(), name: "big".into(), dependency: true, duration_ms: time, cpu_ms: time };
            let report = ProfileReport {
                units: vec![UnitProfile { name: "u".into(), compiled: true, figures }],
                build_units: vec![part],
                programs: vec![Program { name: program.into(), started_by: "make".into(), processes: 1, cpu_ms: None }],
                ..ProfileReport::default()
            };
            let costs = Costs { less_debug: Some("Less"), compiler_cache: Some("Cache"), ..Costs::default() };
            suggest(&report, &[costs], false).into_iter().map(|remedy| remedy.kind).collect::<Vec<_>>()
        };
        assert_eq!(kinds(30.0, "cc"), ["heavy_dependency", "compiler_cache"]);
        assert_eq!(kinds(30.0, "ccache"), ["heavy_dependency"]);
        assert!(kinds(1.0, "cc").is_empty());
    }
}
