//! A page that needs no script and no other file. All text goes through an XML writer, which escapes it.

use std::io::Result;

use quick_xml::events::BytesText;

use super::tables::{self, Table};
use crate::protocol::{ProfileReport, duration};
use crate::reports::ci::legible;

type Writer = quick_xml::Writer<Vec<u8>>;

const PAGE: &str = include_str!("page.html");
const SLOT: &str = "<!-- profile -->";
const MAX_ROWS: usize = 25;

pub fn profile_html(report: &ProfileReport) -> String {
    let mut writer = Writer::new(Vec::new());
    write(&mut writer, report).expect("it writes to memory");
    PAGE.replacen(SLOT, &String::from_utf8_lossy(&writer.into_inner()), 1)
}

fn write(page: &mut Writer, report: &ProfileReport) -> Result<()> {
    let state = if report.cancelled { " · cancelled" } else { "" };
    let targets = if report.targets.is_empty() { String::new() } else { format!(" · {}", report.targets.join(" ")) };
    text(page, "p", "note", &format!("{}{state}{targets} · {}", report.tally(), report.date))?;
    group(page, "dl", "figures", |page| {
        tables::figures(report).iter().try_for_each(|figure| {
            group(page, "div", "figure", |page| {
                text(page, "dt", "note", figure.name)?;
                text(page, "dd", "amount", &figure.shown)?;
                text(page, "dd", "note", &figure.note)
            })
        })
    })?;
    phases(page, report)?;
    for remedy in &report.remedies {
        text(page, "p", "remedy", &format!("Remedy: {}. {}.", remedy.evidence, remedy.advice))?;
    }
    let failures = report.failures.iter().take(MAX_ROWS).map(|id| format!("Failed: {id}"));
    let errors = report.errors.iter().map(|error| format!("Error: {error}"));
    for problem in failures.chain(errors).chain(super::warnings(report).map(|it| format!("Warning: {it}"))) {
        text(page, "p", "warning", &problem)?;
    }
    tables::tables(report).iter().try_for_each(|it| table(page, it))
}

fn phases(page: &mut Writer, report: &ProfileReport) -> Result<()> {
    let totals = &report.totals;
    let all = [("build", totals.build_ms), ("collect", totals.collection_ms), ("run", totals.run_ms)];
    let known: Vec<(&str, f64)> = all.into_iter().filter_map(|(name, time)| Some((name, time?))).collect();
    if totals.run_ms.is_none() {
        return Ok(());
    }
    text(page, "h2", "title", "Phases")?;
    chart(page, "phases", &known, known.iter().map(|(_, time)| time).sum())?;
    group(page, "p", "legend", |page| {
        known.iter().try_for_each(|(name, time)| text(page, "span", name, &format!("{name} {}", duration(*time))))
    })
}

fn table(page: &mut Writer, table: &Table) -> Result<()> {
    let rows = &table.rows[..table.rows.len().min(MAX_ROWS)];
    let longest = rows.iter().map(|row| row.value.abs()).fold(0.0, f64::max);
    text(page, "h2", "title", table.title)?;
    group(page, "table", "bars", |page| {
        rows.iter().try_for_each(|row| {
            group(page, "tr", "row", |page| {
                group(page, "th", "name", |page| {
                    text(page, "span", "text", &row.name)?;
                    text(page, "span", "note", &row.note)
                })?;
                text(page, "td", "shown", &row.shown)?;
                let kind = if row.value < 0.0 { "better" } else { "run" };
                group(page, "td", "plot", |page| chart(page, "bar", &[(kind, row.value.abs())], longest))
            })
        })
    })?;
    match table.rows.len() - rows.len() {
        0 => Ok(()),
        more => text(page, "p", "note", &format!("and {more} more; --json lists them all")),
    }
}

/// One bar, of pieces with a class each. The text beside it says the same, so a screen reader passes over it.
fn chart(page: &mut Writer, class: &str, pieces: &[(&str, f64)], whole: f64) -> Result<()> {
    let percent = |value: f64| format!("{:.2}%", if whole > 0.0 { 100.0 * value / whole } else { 0.0 });
    let svg = page.create_element("svg").with_attributes([("class", class), ("aria-hidden", "true")]);
    svg.write_inner_content(|page| {
        let mut start = 0.0;
        for &(class, value) in pieces {
            let place = [("class", class), ("x", &percent(start)), ("width", &percent(value)), ("height", "100%")];
            page.create_element("rect").with_attributes(place).write_empty()?;
            start += value;
        }
        Ok(())
    })?;
    Ok(())
}

fn group(page: &mut Writer, tag: &str, class: &str, fill: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
    page.create_element(tag).with_attribute(("class", class)).write_inner_content(fill).map(drop)
}

fn text(page: &mut Writer, tag: &str, class: &str, text: &str) -> Result<()> {
    let element = page.create_element(tag).with_attribute(("class", class));
    element.write_text_content(BytesText::new(&legible(text))).map(drop)
}
