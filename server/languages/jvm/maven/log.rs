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

/// What the console's names mean.
pub trait Modules: Sync {
    /// The set of tests of the module with this artifact id.
    fn set_of(&self, artifact: &str) -> Option<usize>;
    /// The set that has a class, with `first` tried first.
    fn set_with(&self, class: &str, first: Option<usize>) -> Option<usize>;
}

impl Modules for Round<'_> {
    fn set_of(&self, artifact: &str) -> Option<usize> {
        self.test_sets().find(|&set| self.project(set).name == artifact)
    }

    fn set_with(&self, class: &str, first: Option<usize>) -> Option<usize> {
        first.into_iter().chain(self.asked.keys().copied()).find(|&set| self.classes.file(set, class).is_some())
    }
}

pub struct Console<'a> {
    modules: &'a dyn Modules,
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
    pub fn new(modules: &'a dyn Modules) -> Console<'a> {
        let (running, log, began, skipped, crashed, troubled, failed) = Default::default();
        let (current, is_among_crashed, has_failed, first_error) = Default::default();
        Console {
            modules,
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

    /// Modules that are built in parallel print in any order.
    fn locate(&self, class: &str) -> Option<(usize, String)> {
        Some((self.modules.set_with(class, self.current)?, class.into()))
    }

    pub fn read(&mut self, line: &str) -> Vec<Progress> {
        self.log.add(line);
        if let Some(found) = GOAL.captures(line) {
            let before = self.current;
            self.current = self.modules.set_of(&found[2]);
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
            self.current = self.modules.set_of(&found[2]);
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
    use super::*;
    use crate::dice;

    #[test]
    fn a_surefire_from_before_junit_5_is_known_by_its_goal() {
        let goals = [
            "maven-surefire-plugin:2.12.4:test",
            "surefire:2.22.0:test",
            "surefire:3.2.5:test",
            "resources:2.6:resources",
        ];
        assert_eq!(goals.map(old_surefire), [Some("2.12.4"), None, None, None]);
    }

    struct Shop;

    impl Modules for Shop {
        fn set_of(&self, artifact: &str) -> Option<usize> {
            (artifact == "shop").then_some(0)
        }

        fn set_with(&self, class: &str, _first: Option<usize>) -> Option<usize> {
            class.starts_with("shop.").then_some(0)
        }
    }

    const LOG: &str = "[INFO] --- surefire:2.12.4:test (default-test) @ shop ---
[INFO] Running shop.CartTest
[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s -- in shop.CartTest
[INFO] Running shop.TillTest
[INFO] BUILD SUCCESS
[ERROR] /shop/src/Café.java:[3,14] cannot find symbol
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal surefire:2.12.4:test (default-test) on project shop: The forked VM terminated
[ERROR] Crashed tests:
[ERROR] shop.TillTest$Inner";

    fn read(text: &str) -> (Console<'static>, Vec<Progress>) {
        let mut console = Console::new(&Shop);
        let progress = text.lines().flat_map(|line| console.read(line)).collect();
        (console, progress)
    }

    #[test]
    fn in_a_log_that_is_cut_or_damaged_only_what_began_can_end() {
        let (console, _) = read(LOG);
        assert!(console.has_failed && console.crashed.contains(&0) && console.log.has_errors());
        dice::play(1000, |dice| {
            let has_ended = |it: &Progress| matches!(it, Progress::Ended(_, class) if class != "shop.CartTest");
            assert!(!read(dice.cut(LOG)).1.iter().any(has_ended));

            let (console, progress) = read(&dice.mutate_text(LOG));
            let mut open = BTreeSet::new();
            for step in progress {
                match step {
                    Progress::Began(set, class) => drop(open.insert((set, class))),
                    Progress::Ended(set, class) => assert!(open.remove(&(set, class))),
                    _ => {}
                }
            }
            assert!(open == console.running && open.is_subset(&console.began));
        });
    }
}
