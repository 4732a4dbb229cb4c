//! SARIF 2.1.0. Code scanning makes an alert of every result, so passes and skips are only counted.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::{legible, plain};
use crate::model::{Status, name_from_text};
use crate::protocol::{FailureReport, LintFinding, RunReport, Source, TestReport};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

struct Rule {
    id: String,
    description: String,
    help: String,
    level: &'static str,
}

pub fn render(report: Option<&RunReport>, faults: &[String]) -> String {
    let (mut rules, mut places, mut results) = (Vec::new(), BTreeMap::new(), Vec::new());
    for (rule, mut result) in report.map(findings).unwrap_or_default() {
        let index = *places.entry(rule.id.clone()).or_insert_with(|| {
            rules.push(json!({
                "id": rule.id,
                "shortDescription": message(&rule.description),
                "fullDescription": message(&rule.description),
                "help": message(&rule.help),
                "defaultConfiguration": { "level": rule.level },
            }));
            rules.len() - 1
        });
        (result["ruleId"], result["ruleIndex"], result["level"]) = (rule.id.into(), index.into(), rule.level.into());
        results.push(result);
    }

    let warnings = report.iter().flat_map(|report| &report.warnings).map(|text| ("warning", text));
    let notifications = faults.iter().map(|text| ("error", text)).chain(warnings);
    let notifications = notifications.map(|(level, text)| json!({ "level": level, "message": message(&plain(text)) }));
    let mut run = json!({
        "tool": { "driver": { "name": "tctx", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "invocations": [{
            "executionSuccessful": faults.is_empty(),
            "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
        }],
        "columnKind": "unicodeCodePoints",
    });
    // An empty list would say that nothing is wrong.
    if let Some(report) = report {
        (run["results"], run["properties"]) = (results.into(), json!({ "ok": report.ok, "summary": report.summary }));
    }
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

fn findings(report: &RunReport) -> Vec<(Rule, Value)> {
    let failed = report.tests.iter().filter(|test| test.status == Status::Failed);
    let failed: BTreeMap<&str, &TestReport> = failed.map(|test| (&*test.id, test)).collect();
    let failures = report.structured_failures.iter().map(|it| of_failure(it, failed.get(&*it.id).copied()));
    failures.chain(report.lint.iter().map(of_lint)).collect()
}

/// With no test, it is that of a build or a collection.
fn of_failure(failure: &FailureReport, test: Option<&TestReport>) -> (Rule, Value) {
    let (id, description) = match test {
        Some(_) => ("test-failure", "A test fails"),
        None => ("build-failure", "Tests cannot be built or collected"),
    };
    let help = "`tctx explain` shows the whole failure and its suspected culprits.".into();
    let frames = failure.frames.iter().rev().filter(|frame| !frame.file.is_outside());
    let frames: Vec<Value> = frames.map(|frame| location(&frame.file, frame.line)).collect();
    let own = test.map_or_else(|| location(&failure.id, 1), |test| location(&test.file, test.line));
    let mut result = json!({
        "message": message(&format!("{}: {}", legible(&failure.id), plain(&failure.message))),
        "locations": [frames.first().unwrap_or(&own)],
        "properties": { "id": legible(&failure.id), "cached": test.is_some_and(|test| test.source == Source::Cache) },
    });
    if !frames.is_empty() {
        let frames: Vec<Value> = frames.iter().map(|location| json!({ "location": location })).collect();
        result["stacks"] = json!([{ "frames": frames }]);
    }
    (Rule { id: id.into(), description: description.into(), help, level: "error" }, result)
}

fn of_lint(finding: &LintFinding) -> (Rule, Value) {
    let (linter, code) = (legible(&finding.linter), legible(&finding.code));
    let id = if code.is_empty() { linter.clone() } else { format!("{linter}/{code}") };
    let description = format!("{linter} {code}").trim().to_owned();
    let mut place = location(&finding.file, finding.row);
    place["physicalLocation"]["region"]["startColumn"] = finding.col.max(1).into();
    let rule = Rule { id, description, help: format!("See the documentation of {linter}."), level: "warning" };
    (rule, json!({ "message": message(&plain(&finding.message)), "locations": [place] }))
}

fn location(file: &str, line: u32) -> Value {
    let uri = percent_encode(name_from_text(file).as_encoded_bytes(), ENCODED).to_string();
    let artifact = match uri.starts_with('/') {
        true => json!({ "uri": format!("file://{uri}") }),
        false => json!({ "uri": uri, "uriBaseId": "%SRCROOT%" }),
    };
    json!({ "physicalLocation": { "artifactLocation": artifact, "region": { "startLine": line.max(1) } } })
}

/// A brace would begin a placeholder, and `[text](target)` would be a link.
fn message(text: &str) -> Value {
    let mut text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    }
    json!({ "text": text })
}
