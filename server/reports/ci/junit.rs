//! JUnit XML, with only what the schema of Jenkins' xUnit plugin allows: one suite for each file.

use std::collections::{BTreeMap, VecDeque};
use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{legible, plain};
use crate::model::Status;
use crate::protocol::{FailureReport, RunReport, Source, TestReport};

/// Holds what went wrong with the run itself.
const OWN_SUITE: &str = "tctx";
const CACHED: &str = "Served from tctx's cache. The time is that of the run which made the result.";

#[derive(Default)]
struct Case<'a> {
    name: &'a str,
    milliseconds: f64,
    /// The element that says why it is no pass. It is empty for a pass.
    element: &'static str,
    message: String,
    details: String,
    is_cached: bool,
}

pub fn render(report: Option<&RunReport>, faults: &[String]) -> String {
    let mut suites = report.map(suites).unwrap_or_default();
    for fault in faults {
        let case = Case { name: "run", element: "error", message: plain(fault), ..Case::default() };
        suites.entry(OWN_SUITE).or_default().push(case);
    }
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    write(&mut writer, &suites).expect("it writes to memory");
    String::from_utf8_lossy(&writer.into_inner()).into_owned() + "\n"
}

fn suites(report: &RunReport) -> BTreeMap<&str, Vec<Case<'_>>> {
    // Two units may each have a test of one id.
    let mut failures: BTreeMap<&str, VecDeque<&FailureReport>> = BTreeMap::new();
    report.structured_failures.iter().for_each(|failure| failures.entry(&failure.id).or_default().push_back(failure));
    let mut suites: BTreeMap<&str, Vec<Case>> = BTreeMap::new();
    for test in &report.tests {
        let failure =
            failures.get_mut(&*test.id).filter(|_| test.status == Status::Failed).and_then(VecDeque::pop_front);
        suites.entry(&test.file).or_default().push(Case::of(test, failure));
    }
    for failure in failures.into_values().flatten() {
        let (message, details) = (plain(&failure.message), details(failure));
        let case = Case { name: &failure.id, element: "error", message, details, ..Case::default() };
        suites.entry(&failure.id).or_default().push(case);
    }
    suites
}

impl<'a> Case<'a> {
    fn of(test: &'a TestReport, failure: Option<&FailureReport>) -> Case<'a> {
        let (element, message) = match test.status {
            Status::Passed => ("", ""),
            Status::Failed => ("failure", failure.map_or("", |failure| &failure.message)),
            Status::Skipped => ("skipped", test.note.as_deref().unwrap_or_default()),
            Status::Unknown => ("skipped", "pending: it was not run, and has no verdict"),
        };
        Case {
            name: if test.name.is_empty() { &test.file } else { &test.name },
            milliseconds: if test.status == Status::Unknown { 0.0 } else { test.duration_ms },
            element,
            message: plain(message),
            details: failure.map(details).unwrap_or_default(),
            is_cached: test.source == Source::Cache,
        }
    }
}

/// The frames come last, where the tools that annotate a diff look for a place.
fn details(failure: &FailureReport) -> String {
    let account = if failure.output.is_empty() { &failure.message } else { &failure.output };
    let frames = failure.frames.iter().map(|frame| format!("\nat {}:{}", frame.file, frame.line));
    plain(&(account.clone() + &frames.collect::<String>()))
}

fn write(writer: &mut Writer<Vec<u8>>, suites: &BTreeMap<&str, Vec<Case>>) -> io::Result<()> {
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all = totals(suites.values().flatten());
    let element = writer.create_element("testsuites").with_attribute(("name", OWN_SUITE));
    let element = element.with_attributes(all.iter().map(|(name, value)| (*name, &**value)));
    element
        .write_inner_content(|writer| suites.iter().try_for_each(|(name, cases)| write_suite(writer, name, cases)))?;
    Ok(())
}

fn write_suite(writer: &mut Writer<Vec<u8>>, name: &str, cases: &[Case]) -> io::Result<()> {
    let number = |is_meant: fn(&&Case) -> bool| cases.iter().filter(is_meant).count().to_string();
    let (file, totals) = (legible(name), totals(cases.iter()));
    let element = writer.create_element("testsuite").with_attribute(("name", &*file));
    let element = element.with_attributes((name != OWN_SUITE).then_some(("file", &*file)));
    let element = element.with_attributes(totals.iter().map(|(name, value)| (*name, &**value)));
    element.with_attribute(("skipped", &*number(|case| case.element == "skipped"))).write_inner_content(|writer| {
        writer.create_element("properties").write_inner_content(|writer| {
            let cached = [("name", "tctx.cached"), ("value", &*number(|case| case.is_cached))];
            writer.create_element("property").with_attributes(cached).write_empty().map(drop)
        })?;
        cases.iter().try_for_each(|case| write_case(writer, &file, case))
    })?;
    Ok(())
}

fn write_case(writer: &mut Writer<Vec<u8>>, file: &str, case: &Case) -> io::Result<()> {
    let (name, time) = (legible(case.name), seconds(case.milliseconds));
    let element =
        writer.create_element("testcase").with_attributes([("classname", file), ("name", &name), ("time", &time)]);
    if case.element.is_empty() && !case.is_cached {
        return element.write_empty().map(drop);
    }
    element.write_inner_content(|writer| {
        if !case.element.is_empty() {
            let element = writer.create_element(case.element).with_attribute(("message", &*case.message));
            element.write_text_content(BytesText::new(&case.details))?;
        }
        if case.is_cached {
            writer.create_element("system-out").write_text_content(BytesText::new(CACHED))?;
        }
        Ok(())
    })?;
    Ok(())
}

fn totals<'a>(cases: impl Iterator<Item = &'a Case<'a>> + Clone) -> [(&'static str, String); 4] {
    let with = |element| cases.clone().filter(|case| case.element == element).count().to_string();
    let time = seconds(cases.clone().fold(0.0, |sum, case| sum + case.milliseconds));
    [
        ("tests", cases.clone().count().to_string()),
        ("failures", with("failure")),
        ("errors", with("error")),
        ("time", time),
    ]
}

fn seconds(milliseconds: f64) -> String {
    format!("{:.3}", milliseconds / 1000.0)
}
