//! Reads Maven's console, which alone tells what failed to build and which class is running.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::languages::jvm::run::{Log, Progress, Round};

static GOAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\[INFO\] --- (\S+) .*@ (\S+) ---$").unwrap());
static BEGAN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(?:\[INFO\] )?Running ([\w.]+)(?:\(.*)?$").unwrap());
static ENDED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:\[\w+\] )?Tests run: \d+, Failures(?:.* in ([\w.$]+))?").unwrap());
static FAILED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\[ERROR\] Failed to execute goal (?:(\S+) (?:\(.*?\) )?)?on project (\S+): ?(.*)").unwrap()
});

pub struct Console<'a> {
    round: &'a Round<'a>,
    /// The set of tests of the module that is being built.
    current: Option<usize>,
    pub running: BTreeSet<(usize, String)>,
    is_among_crashed: bool,
    pub log: Log,
    pub began: BTreeSet<(usize, String)>,
    pub skipped: BTreeSet<usize>,
    /// The versions of Surefire from before JUnit 5.
    pub old_surefires: BTreeMap<usize, String>,
    pub crashed: BTreeSet<usize>,
    /// Surefire itself went wrong, which `testFailureIgnore` may keep from the summary.
    pub troubled: BTreeMap<usize, String>,
    /// Each goal that failed: the module's set of tests, the goal and the message.
    pub failed: Vec<(Option<usize>, String, String)>,
    /// The summary says so.
    pub has_failed: bool,
    pub first_error: Option<String>,
}

impl<'a> Console<'a> {
    pub fn new(round: &'a Round<'a>) -> Console<'a> {
        let (running, log, began, skipped, crashed, troubled, failed) = Default::default();
        let (current, is_among_crashed, has_failed, first_error) = Default::default();
        Console {
            round,
            current,
            running,
            is_among_crashed,
            log,
            began,
            skipped,
            old_surefires: BTreeMap::new(),
            crashed,
            troubled,
            failed,
            has_failed,
            first_error,
        }
    }

    fn set_of(&self, artifact: &str) -> Option<usize> {
        self.round.test_sets().find(|&set| self.round.project(set).name == artifact)
    }

    /// Modules that are built in parallel print in any order.
    fn locate(&self, class: &str) -> Option<(usize, String)> {
        let mut sets = self.current.into_iter().chain(self.round.asked.keys().copied());
        Some((sets.find(|&set| self.round.classes.file(set, class).is_some())?, class.into()))
    }

    pub fn read(&mut self, line: &str) -> Vec<Progress> {
        self.log.add(line);
        if let Some(found) = GOAL.captures(line) {
            let before = self.current;
            self.current = self.set_of(&found[2]);
            self.old_surefires.extend(self.current.zip(old_surefire(&found[1]).map(Into::into)));
            let ended = self.running.extract_if(.., |(set, _)| Some(*set) == before && before == self.current);
            return ended.map(|(set, class)| Progress::Ended(set, class)).chain([Progress::Built]).collect();
        }
        if let Some((set, class)) = BEGAN.captures(line).and_then(|found| self.locate(&found[1])) {
            self.began.insert((set, class.clone()));
            self.running.insert((set, class.clone()));
            return vec![Progress::Began(set, class)];
        }
        if let Some(found) = ENDED.captures(line) {
            let ended = self.running.extract_if(.., |(_, class)| found.get(1).is_none_or(|it| it.as_str() == class));
            return ended.map(|(set, class)| Progress::Ended(set, class)).collect();
        }
        match line {
            "[INFO] Tests are skipped." => self.skipped.extend(self.current),
            // Up to here, a test may have printed anything.
            "[INFO] BUILD SUCCESS" | "[INFO] BUILD FAILURE" => {
                (self.failed, self.has_failed) = (Vec::new(), line.ends_with("FAILURE"))
            }
            _ => line.strip_prefix("[ERROR] ").into_iter().for_each(|text| self.error(line, text.trim())),
        }
        Vec::new()
    }

    fn error(&mut self, line: &str, text: &str) {
        self.first_error.get_or_insert_with(|| text.into());
        if let Some(found) = FAILED.captures(line) {
            self.current = self.set_of(&found[2]);
            self.failed.push((self.current, found.get(1).map_or("", |it| it.as_str()).into(), found[3].into()));
        }
        let crashed = self.locate(text.split('$').next().unwrap_or_default()).filter(|_| self.is_among_crashed);
        self.is_among_crashed = crashed.is_some() || text == "Crashed tests:";
        self.began.extend(crashed);
        if text.contains("The forked VM terminated") {
            self.crashed.extend(self.current);
        } else if text.contains("error in the forked process") || text.contains("There was a timeout") {
            self.troubled.extend(self.current.map(|set| (set, text.into())));
        }
    }
}

fn old_surefire(goal: &str) -> Option<&str> {
    let version = goal.split(':').nth(1).filter(|_| goal.contains("surefire"))?;
    let minor: u32 = version.strip_prefix("2.")?.split('.').next()?.parse().ok()?;
    (minor < 22).then_some(version)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_surefire_from_before_junit_5_is_known_by_its_goal() {
        let goals = [
            "maven-surefire-plugin:2.12.4:test",
            "surefire:2.22.0:test",
            "surefire:3.2.5:test",
            "resources:2.6:resources",
        ];
        assert_eq!(goals.map(super::old_surefire), [Some("2.12.4"), None, None, None]);
    }
}
