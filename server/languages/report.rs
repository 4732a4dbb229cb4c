//! Reads the reports that test tools write: JUnit XML and TRX.

use std::sync::Arc;

use roxmltree::{Document, Node};
use rustc_hash::FxHashMap;

use crate::model::{Failure, Frame, Outcome, Status};

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The class or suite, in full. It may be empty.
    pub class: String,
    pub name: String,
    /// As the tool writes it.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// `Unknown` for a test that was planned and not reached.
    pub status: Status,
    pub duration_us: u64,
    /// Why it failed or was skipped.
    pub message: String,
    /// The stack trace, and what it printed.
    pub output: String,
}

impl Case {
    /// `frames` are those of a failure.
    pub fn outcome(&self, frames: Vec<Frame>) -> Outcome {
        let failure = || Arc::new(Failure { message: self.message.clone(), output: self.output.clone(), frames });
        Outcome {
            status: self.status,
            duration_us: self.duration_us,
            failure: (self.status == Status::Failed).then(failure),
            skip_reason: (self.status == Status::Skipped && !self.message.is_empty()).then(|| self.message.clone()),
        }
    }
}

/// The cases in the order of the report, or why it is none.
pub fn parse(bytes: &[u8]) -> Result<Vec<Case>, String> {
    // Tools copy a test's colour codes into the report, although XML allows none.
    let text = String::from_utf8_lossy(bytes).replace('\u{1b}', "\u{241b}");
    let document = Document::parse(&text).map_err(|error| format!("it is not well-formed XML: {error}"))?;
    let root = document.root_element();
    match root.tag_name().name() {
        "testsuites" | "testsuite" => {
            // An error may also stand in the suite itself.
            let is_problem = |it: Node| it.has_tag_name("error") || it.has_tag_name("failure");
            let is_case = |it: &Node| {
                it.has_tag_name("testcase") || (it.has_tag_name("testsuite") && it.children().any(is_problem))
            };
            Ok(root.descendants().filter(is_case).map(junit_case).collect())
        }
        "TestRun" => Ok(trx_cases(root)),
        other => Err(format!("it begins with <{other}>, so it is neither JUnit XML nor TRX")),
    }
}

fn junit_case(node: Node) -> Case {
    let children = |names: &'static [&str]| node.children().filter(|it| names.contains(&it.tag_name().name()));
    let problems: Vec<Node> = children(&["failure", "error"]).collect();
    let skip = children(&["skipped"]).next();
    let status = match (node.attribute("status").unwrap_or_default(), node.attribute("result")) {
        _ if skip.is_some_and(|it| it.attribute("type") == Some("todo")) => Status::Skipped,
        _ if !problems.is_empty() => Status::Failed,
        ("fail" | "failed" | "failure" | "error", _) => Status::Failed,
        ("disabled" | "skipped", _) | (_, Some("skipped" | "suppressed")) => Status::Skipped,
        _ if skip.is_some() => Status::Skipped,
        ("notrun", _) => Status::Unknown,
        _ => Status::Passed,
    };
    let message = skip.filter(|_| status == Status::Skipped).or(problems.first().copied()).and_then(|it| {
        let told =
            [it.attribute("message"), it.text().and_then(|text| text.trim().lines().next()), it.attribute("type")];
        told.into_iter().flatten().map(str::trim).find(|text| !text.is_empty())
    });
    let suite = || node.parent_element().and_then(|suite| suite.attribute("name"));
    let seconds = node.attribute("time").and_then(|time| time.replace(',', "").parse().ok());
    Case {
        class: node.attribute("classname").or_else(suite).unwrap_or_default().into(),
        name: node.attribute("name").unwrap_or_default().into(),
        file: node.ancestors().take(3).find_map(|it| it.attribute("file")).map(Into::into),
        line: node.attribute("line").and_then(|line| line.parse().ok()),
        status,
        duration_us: microseconds(seconds),
        message: message.unwrap_or(if status == Status::Failed { "it failed" } else { "" }).into(),
        output: joined(problems.iter().copied().chain(children(&["system-out", "system-err"]))),
    }
}

fn trx_cases(root: Node) -> Vec<Case> {
    let class_of = |test| named(test, "TestMethod").next()?.attribute("className")?.split(',').next();
    let classes: FxHashMap<&str, &str> =
        named(root, "UnitTest").filter_map(|test| test.attribute("id").zip(class_of(test))).collect();
    let case = |node: Node| {
        let class =
            node.ancestors().take(3).find_map(|it| classes.get(it.attribute("testId")?)).copied().unwrap_or_default();
        let name = node.attribute("testName").unwrap_or_default();
        let status = match node.attribute("outcome").unwrap_or_default() {
            "Passed" => Status::Passed,
            "NotExecuted" | "Inconclusive" => Status::Skipped,
            "Pending" | "InProgress" | "Disconnected" | "PassedButRunAborted" => Status::Unknown,
            _ => Status::Failed,
        };
        let output = node.children().find(|it| it.has_tag_name("Output"));
        let part = |name| output.and_then(|output| named(output, name).next());
        let message = part("ErrorInfo").and_then(|error| named(error, "Message").next()?.text());
        let clock = node.attribute("duration").unwrap_or_default().split(':');
        let seconds = clock.map(str::parse::<f64>).try_fold(0.0, |sum, part| part.map(|part| sum * 60.0 + part)).ok();
        Case {
            class: class.into(),
            name: name.strip_prefix(class).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name).into(),
            file: None,
            line: None,
            status,
            duration_us: microseconds(seconds),
            message: message.unwrap_or(if status == Status::Failed { "it failed" } else { "" }).trim().into(),
            output: joined(["StackTrace", "StdOut", "StdErr"].into_iter().filter_map(part)),
        }
    };
    // A data-driven test may be one result that holds one for each row.
    named(root, "UnitTestResult").filter(|it| named(*it, "UnitTestResult").nth(1).is_none()).map(case).collect()
}

fn named<'a, 'input>(node: Node<'a, 'input>, name: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.descendants().filter(move |it| it.tag_name().name() == name)
}

fn joined<'a, 'input: 'a>(nodes: impl Iterator<Item = Node<'a, 'input>>) -> String {
    nodes.filter_map(|it| it.text()).map(str::trim).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn microseconds(seconds: Option<f64>) -> u64 {
    // The cast takes NaN and negative numbers to 0.
    ((seconds.unwrap_or_default() * 1e6).round() as u64).min(Outcome::LONGEST_US)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice;

    const JUNIT: &str = r#"<?xml version="1.0"?><testsuites><testsuite name="Cart" file="cart.rb">
        <testcase classname="shop.Cart" name="sums &amp; rounds" time="1,000.5" line="7"/>
        <testcase name="fails"><failure type="Oops"><![CDATA[one
two]]></failure><system-out>said</system-out></testcase>
        <testcase name="waits"><skipped message="later"/></testcase>
        <testcase name="off" status="notrun" result="suppressed"/>
        <testcase name="lost" status="notrun"/>
        <testcase name="one day"><skipped type="todo" message="soon"/><failure/></testcase>
        </testsuite><testsuite name="Till"><error message="no set-up"/></testsuite></testsuites>"#;

    const TRX: &str = "\u{feff}<TestRun xmlns='http://microsoft.com/schemas/VisualStudio/TeamTest/2010'><Results>
        <UnitTestResult testId='1' testName='Shop.Cart.Sums(a: 1.5)' outcome='Passed' duration='00:01:00.25'/>
        <UnitTestResult testId='2' testName='Rows' outcome='Failed'><InnerResults>
          <UnitTestResult testId='2' testName='Rows (1)' outcome='Timeout'><Output><ErrorInfo>
            <Message>slow</Message><StackTrace>at Rows</StackTrace></ErrorInfo></Output></UnitTestResult>
          <UnitTestResult testId='2' testName='Rows (2)' outcome='NotExecuted'/>
        </InnerResults></UnitTestResult></Results><TestDefinitions>
        <UnitTest id='1'><TestMethod className='Shop.Cart' name='Sums'/></UnitTest>
        <UnitTest id='2'><TestMethod className='Shop.Till, Shop, Version=1' name='Rows'/></UnitTest>
        </TestDefinitions></TestRun>";

    fn summary(text: &str) -> Vec<String> {
        let line = |it: Case| {
            format!("{}|{}|{:?}|{}|{}|{}", it.class, it.name, it.status, it.duration_us, it.message, it.output)
        };
        parse(text.as_bytes()).unwrap().into_iter().map(line).collect()
    }

    #[test]
    fn junit_cases_have_the_status_that_their_tool_meant() {
        let expected = [
            "shop.Cart|sums & rounds|Passed|1000500000||",
            "Cart|fails|Failed|0|one|one\ntwo\n\nsaid",
            "Cart|waits|Skipped|0|later|",
            "Cart|off|Skipped|0||",
            "Cart|lost|Unknown|0||",
            "Cart|one day|Skipped|0|soon|",
            "|Till|Failed|0|no set-up|",
        ];
        assert_eq!(summary(JUNIT), expected);
        assert_eq!(summary(&JUNIT.replace('\n', "\r\n")), expected);
    }

    #[test]
    fn trx_results_get_their_classes_and_rows() {
        let expected = [
            "Shop.Cart|Sums(a: 1.5)|Passed|60250000||",
            "Shop.Till|Rows (1)|Failed|0|slow|at Rows",
            "Shop.Till|Rows (2)|Skipped|0||",
        ];
        assert_eq!(summary(TRX), expected);
    }

    #[test]
    fn a_report_that_was_cut_short_is_refused_and_a_damaged_one_has_sane_times() {
        dice::play(1000, |dice| {
            let text = dice.pick(&[JUNIT, TRX]);
            assert!(parse(dice.cut(text).as_bytes()).is_err());
            for case in parse(&dice.mutate(text.as_bytes())).unwrap_or_default() {
                assert!(case.duration_us <= Outcome::LONGEST_US);
                assert_eq!(case.outcome(Vec::new()).failure.is_some(), case.status == Status::Failed);
            }
        });
        assert!(parse(b"<html/>").unwrap_err().contains("<html>"));
    }

    #[test]
    fn entities_cannot_multiply_a_report() {
        let text =
            "<!DOCTYPE a [<!ENTITY a 'aaaa'><!ENTITY b '&a;&a;&a;'>]><testsuite><testcase name='&b;'/></testsuite>";
        assert!(parse(text.as_bytes()).is_err());
    }

    #[test]
    fn deep_nesting_is_no_crash() {
        let text = "<testsuite>".repeat(200_000) + &"</testsuite>".repeat(200_000);
        assert_eq!(parse(text.as_bytes()), Ok(Vec::new()));
    }
}
