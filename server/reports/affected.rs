//! The report of `affected`, for a terminal and as Markdown.

use std::fmt::Write;

use console::style;

use super::{Page, inert};
use crate::model::FilePath;
use crate::protocol::{AffectedReport, AffectedTest, NativeCommand, Route, code_span, count};

/// A terminal gets this many of the definitions on a way.
const MAX_CALLS: usize = 4;

pub(super) fn route(route: Route) -> &'static str {
    match route {
        Route::Call => "call",
        Route::Import => "import",
        Route::Mock => "mock",
        Route::Data => "data",
        Route::Bridge => "bridge",
        Route::Rule => "rule",
    }
}

pub fn affected(report: &AffectedReport) -> Page {
    let mut page = Page::default();
    page.list(&report.symbols, |page, symbol| {
        let place = style(format!("{}:{}", inert(&symbol.file), symbol.line)).dim();
        page.labelled(style("SYMBOL").cyan(), format_args!("{} {place}", inert(&symbol.name)))
    });
    page.list(&report.changed, |page, file| page.labelled(style("CHANGED").cyan(), inert(file)));
    let mut files = by_file(report);
    let distance = |test: &&AffectedTest| test.chain.len().max(test.calls.len());
    files.iter_mut().for_each(|(_, tests)| tests.sort_by_key(distance));
    files.sort_by_key(|(_, tests)| tests.first().map_or(usize::MAX, distance));
    page.list(&files, |page, (file, tests)| {
        let way = tests.first().map(|test| {
            let mut way = way(test);
            if test.calls.len() > MAX_CALLS {
                way.splice(MAX_CALLS - 2..way.len() - 1, ["…"]);
            }
            format!(" ({}) · {}: {}", count(tests.len(), "test"), route(test.via), inert(&way.join(" → ")))
        });
        page.labelled(
            style("REACHES").yellow(),
            format_args!("{}{}", inert(file), style(way.unwrap_or_default()).dim()),
        );
    });
    page.list(&untested(report), |page, name| page.labelled(style("UNTESTED").magenta(), inert(name)));
    page.list(&report.lint, Page::finding);
    page.blind_spots(&report.not_covered);
    page.labelled(style("Affected").green(), inert(&report.summary));
    if !report.counts.is_empty() {
        page.labelled(style("Routes").green(), routes(report));
    }
    page.commands(&report.commands);
    report.report_file.iter().for_each(|file| page.labelled(style("Wrote").green(), inert(file)));
    page
}

impl Page {
    pub(super) fn commands(&mut self, commands: &[NativeCommand]) {
        let show = |page: &mut Page, it: &NativeCommand| page.labelled(style("Command").green(), inert(&from_root(it)));
        // Outside a list, a line is among the last things to be cut.
        let (first, rest) = commands.split_at(commands.len().min(2));
        first.iter().for_each(|command| show(self, command));
        self.list_of(usize::MAX, rest, show);
    }
}

/// `date` is when it is written.
pub fn affected_markdown(report: &AffectedReport, date: &str) -> String {
    let names =
        report.symbols.iter().map(|symbol| &*symbol.name).chain(report.changed.iter().map(|file| file.as_str()));
    let scope: Vec<&str> = names.collect();
    let subject = match scope[..] {
        [only] if report.changed.is_empty() => only.into(),
        _ if report.changed.is_empty() && !scope.is_empty() => count(scope.len(), "symbol"),
        _ => "the change".into(),
    };
    let commands: Vec<String> = report.commands.iter().map(from_root).collect();
    let mut steps: Vec<String> = commands.iter().map(|command| format!("Run: {command}")).collect();
    steps.extend(untested(report).iter().map(|name| format!("Write a test for {name}")));
    let blind = count(report.not_covered.len(), "place");
    steps.extend((!report.not_covered.is_empty()).then(|| format!("Look at the {blind} where the graph is blind")));
    let confidence = match (report.not_covered.is_empty(), report.tests.iter().any(|test| test.observed)) {
        (true, _) => "high",
        (false, true) => "medium",
        (false, false) => "low",
    };

    let mut text = String::from("---\n");
    // A JSON string is also one of YAML.
    let quoted = |text: &str| serde_json::Value::from(inert(text).replace(['\u{2028}', '\u{2029}'], " ")).to_string();
    let list = |items: &[&str]| match items {
        [] => " []".into(),
        _ => items.iter().map(|item| format!("\n  - {}", quoted(item))).collect::<String>(),
    };
    let _ = writeln!(text, "title: {}\ndate: {}", quoted(&format!("Tests affected by {subject}")), quoted(date));
    let _ = writeln!(text, "branch: {}", report.branch.as_deref().map_or("null".into(), quoted));
    let _ = writeln!(text, "scope:{}\noutcome: {}\nconfidence: {confidence}", list(&scope), quoted(&report.summary));
    let _ = writeln!(text, "next_steps:{}\n---", list(&steps.iter().map(|it| &**it).collect::<Vec<_>>()));

    let code = |text: &str| code_span(&inert(text));
    let mut section = |title: &str, lines: Vec<String>| {
        text.extend((!lines.is_empty()).then(|| format!("\n## {title}\n\n{}\n", lines.join("\n"))));
    };
    let symbols = report.symbols.iter().map(|it| {
        format!("- {} at {}: {}", code(&it.name), code(&format!("{}:{}", it.file, it.line)), count(it.tests, "test"))
    });
    section("Scope", symbols.chain(report.changed.iter().map(|file| format!("- {}", code(file)))).collect());
    let tally = (!report.counts.is_empty()).then(|| format!("\nBy route: {}.", routes(report)));
    section("Outcome", [code(&report.summary)].into_iter().chain(tally).collect());
    let test = |test: &AffectedTest| {
        let (way, seen) = (way(test).into_iter().map(code), if test.observed { ", observed" } else { "" });
        format!("- {} ({}{seen}): {}", code(&test.id), route(test.via), way.collect::<Vec<_>>().join(" → "))
    };
    let whole = by_file(report).into_iter().filter(|(_, tests)| tests.is_empty());
    let whole = whole.map(|(file, _)| format!("- every test in {}", code(file)));
    section("Tests", report.tests.iter().map(test).chain(whole).collect());
    section("Untested", untested(report).into_iter().map(|name| format!("- {}", code(name))).collect());
    let spots = report.not_covered.iter();
    let spots =
        spots.map(|it| format!("- {} {}: {}", code(&format!("{}:{}", it.file, it.line)), it.kind, code(&it.hint)));
    section("Not covered", spots.collect());
    let lint = report.lint.iter().map(|it| format!("{}:{}:{} {} {}", it.file, it.row, it.col, it.code, it.message));
    section("Lint", lint.map(|finding| format!("- {}", code(&finding))).collect());
    // Nothing in an indented block can end it.
    section("Commands", commands.iter().flat_map(|it| it.split(['\n', '\r'])).map(|it| format!("    {it}")).collect());
    text
}

fn by_file(report: &AffectedReport) -> Vec<(&FilePath, Vec<&AffectedTest>)> {
    let mut files: Vec<_> = report.test_files.iter().map(|file| (file, Vec::new())).collect();
    for test in &report.tests {
        if let Ok(at) = report.test_files.binary_search(&test.file) {
            files[at].1.push(test);
        }
    }
    files
}

fn way(test: &AffectedTest) -> Vec<&str> {
    match &test.calls[..] {
        [] => test.chain.iter().map(|file| file.as_str()).collect(),
        calls => calls.iter().map(|name| &**name).collect(),
    }
}

fn untested(report: &AffectedReport) -> Vec<&str> {
    let symbols = report.symbols.iter().filter(|symbol| symbol.tests == 0).map(|symbol| &*symbol.name);
    symbols.chain(report.untested_modified_files.iter().map(|file| file.as_str())).collect()
}

fn routes(report: &AffectedReport) -> String {
    let counts: Vec<String> =
        report.counts.iter().map(|(via, number)| format!("{number} by {}", route(*via))).collect();
    let observed = report.tests.iter().filter(|test| test.observed).count();
    counts.join(", ") + &if observed > 0 { format!(" ({observed} observed)") } else { String::new() }
}

fn from_root(command: &NativeCommand) -> String {
    let folder = if command.cwd.starts_with('-') { format!("./{}", command.cwd) } else { command.cwd.clone() };
    let change = shlex::try_quote(&folder).ok().filter(|_| folder != ".").map(|folder| format!("cd {folder} && "));
    format!("{}{}", change.unwrap_or_default(), command.shell)
}
