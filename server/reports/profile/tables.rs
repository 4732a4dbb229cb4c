//! A profile's figures in words, for the terminal and the page alike.

use crate::protocol::{Change, Figures, ProfileReport, count, duration, size};

const NOT_MEASURED: &str = "not measured";

pub struct Figure {
    pub name: &'static str,
    pub shown: String,
    pub note: String,
}

pub struct Table {
    pub title: &'static str,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub name: String,
    /// The length of its bar. A change for the better is negative.
    pub value: f64,
    pub shown: String,
    pub note: String,
}

type Reading = fn(&Figures) -> Option<f64>;
type Wording = fn(f64) -> String;

pub fn figures(report: &ProfileReport) -> Vec<Figure> {
    let has = |compiled| report.units.iter().any(|unit| unit.compiled == compiled);
    let all: [(&str, bool, Reading, Wording); 7] = [
        ("Wall", true, |it| Some(it.wall_ms), duration),
        ("CPU", true, |it| it.cpu_ms, duration),
        ("Build", has(true), |it| it.build_ms, duration),
        ("Collect", has(false), |it| it.collection_ms, duration),
        ("Run", true, |it| it.run_ms, duration),
        ("Processes", true, |it| Some(it.processes? as f64), |number| number.to_string()),
        ("Disk", has(true), |it| Some(it.disk_bytes? as f64), |bytes| size(bytes as u64)),
    ];
    let applying = all.into_iter().filter(|(_, applies, read, _)| *applies || read(&report.totals).is_some());
    let figure = |(name, _, read, word): (_, _, Reading, Wording)| {
        let now = read(&report.totals);
        let note = report.comparison.as_ref().map(|comparison| match (read(&comparison.totals), now) {
            (Some(then), Some(now)) if then > 0.0 => format!("was {}, {:+.0}%", word(then), 100.0 * (now / then - 1.0)),
            (then, _) => format!("was {}", then.map_or(NOT_MEASURED.into(), word)),
        });
        Figure { name, shown: now.map_or(NOT_MEASURED.into(), word), note: note.unwrap_or_default() }
    };
    let mut figures: Vec<Figure> = applying.map(figure).collect();

    let load = |load: Option<f64>| load.map_or(NOT_MEASURED.into(), |load| format!("{load:.1}"));
    let was = report.comparison.as_ref().map(|it| format!("; was {}", load(it.load_before))).unwrap_or_default();
    let note = format!("{} at the end, on {}{was}", load(report.load_after), count(report.cores, "core"));
    figures.push(Figure { name: "Load", shown: load(report.load_before), note });
    figures.extend(report.comparison.iter().map(|it| Figure {
        name: "Baseline",
        shown: it.date.chars().take(10).filter(|char| !char.is_control()).collect(),
        note: format!("{} added, {} removed", count(it.added_tests, "test"), it.removed_tests),
    }));
    figures
}

/// Those that have rows.
pub fn tables(report: &ProfileReport) -> Vec<Table> {
    let time = |time: Option<f64>| time.map_or(NOT_MEASURED.into(), duration);
    let timed = |name: &str, value: f64, note: String| Row { name: name.into(), value, shown: duration(value), note };
    let units = report.units.iter().filter(|_| report.units.len() > 1).map(|unit| {
        let Figures { wall_ms, cpu_ms, build_ms, collection_ms, run_ms, .. } = unit.figures;
        let (word, first) = if unit.compiled { ("build", build_ms) } else { ("collect", collection_ms) };
        timed(&unit.name, wall_ms, format!("{word} {}, run {}, CPU {}", time(first), time(run_ms), time(cpu_ms)))
    });
    let mut units: Vec<Row> = units.collect();
    units.sort_by(|a, b| b.value.total_cmp(&a.value));
    let parts = report.build_units.iter().map(|part| {
        let kind = if part.dependency { ", a dependency" } else { "" };
        timed(&part.name, part.duration_ms, format!("CPU {}{kind}", duration(part.cpu_ms)))
    });
    let binaries = report.test_binaries.iter().map(|binary| {
        let sizes = binary
            .bytes
            .zip(binary.debug_bytes)
            .map(|(all, debug)| format!(", {} with {} for debugging", size(all), size(debug)));
        let note =
            format!("{}, CPU {}{}", count(binary.starts, "start"), time(binary.cpu_ms), sizes.unwrap_or_default());
        Row { shown: time(binary.duration_ms), ..timed(&binary.name, binary.duration_ms.unwrap_or_default(), note) }
    });
    let files = report.test_files.iter().map(|it| timed(&it.file, it.duration_ms, count(it.tests, "test")));
    let tests = report.tests.iter().map(|test| timed(&test.id, test.duration_ms, String::new()));
    let programs = report.programs.iter().map(|it| Row {
        name: it.name.clone(),
        value: it.processes as f64,
        shown: it.processes.to_string(),
        note: format!("by {}, CPU {}", it.started_by, time(it.cpu_ms)),
    });
    let disk = report.disk.iter().map(|it| Row {
        name: it.folder.to_string(),
        value: it.bytes as f64,
        shown: size(it.bytes),
        note: if it.shared { "shared with other projects" } else { "" }.into(),
    });
    let costly = report.costly_files.iter().map(|it| {
        let commits = it.commits.map(|commits| format!(", changed in {}", count(commits, "recent commit")));
        timed(&it.file, it.duration_ms, count(it.tests, "test") + &commits.unwrap_or_default())
    });
    let compared = report.comparison.iter();
    let tables = [
        ("Projects", units),
        ("Slowest build units", parts.collect()),
        ("Slowest test binaries", binaries.collect()),
        ("Slowest test files", files.collect()),
        ("Slowest tests", tests.collect()),
        ("Processes started", programs.collect()),
        ("Build output on disk", disk.collect()),
        ("Files whose edits cost most", costly.collect()),
        ("Build units against the baseline", compared.clone().flat_map(|it| &it.build_units).map(changed).collect()),
        ("Tests against the baseline", compared.flat_map(|it| &it.tests).map(changed).collect()),
    ];
    tables.into_iter().filter(|(_, rows)| !rows.is_empty()).map(|(title, rows)| Table { title, rows }).collect()
}

fn changed(change: &Change) -> Row {
    let value = change.after_ms - change.before_ms;
    Row {
        name: change.name.clone(),
        value,
        shown: format!("{}{}", if value < 0.0 { '-' } else { '+' }, duration(value.abs())),
        note: format!("from {} to {}", duration(change.before_ms), duration(change.after_ms)),
    }
}
