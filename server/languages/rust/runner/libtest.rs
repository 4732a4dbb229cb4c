//! What libtest prints. A test can print the same lines, so only the closing report counts, and only if it agrees with
//! the exit code.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// The closing report comes last, so this much of the end is kept.
const KEPT_BYTES: usize = 32 << 20;
const SUMMARY: &str = "test result: ";
/// What libtest and rustdoc put after a name.
const MODES: [&str; 3] = [" - should panic", " - compile fail", " - compile"];

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    Passed,
    Failed,
    Ignored(Option<String>),
}

#[derive(Default)]
pub struct Transcript {
    lines: VecDeque<String>,
    bytes: usize,
    /// With one thread, a name is printed before its test runs, and the test's children may print before its mark.
    open: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Report {
    pub passed: usize,
    pub ignored: usize,
    pub failed: BTreeSet<String>,
}

/// The name in a line of `--list --format=terse`.
pub fn listed(line: &str) -> Option<&str> {
    line.strip_suffix(": test").or(line.strip_suffix(": benchmark"))
}

/// The count in `running 3 tests`.
pub fn announced(line: &str) -> Option<usize> {
    line.rsplit_once("running ")?.1.trim_end_matches('s').strip_suffix(" test")?.parse().ok()
}

fn mark(text: &str) -> Option<Mark> {
    match text {
        "ok" => Some(Mark::Passed),
        "FAILED" => Some(Mark::Failed),
        "ignored" => Some(Mark::Ignored(None)),
        _ => text.strip_prefix("ignored, ").map(|reason| Mark::Ignored(Some(reason.to_owned()))),
    }
}

impl Transcript {
    /// Returns the test that the line seems to finish.
    pub fn add(&mut self, line: &str, is_expected: impl Fn(&str) -> bool) -> Option<(String, Mark)> {
        self.bytes += line.len() + 1;
        self.lines.push_back(line.to_owned());
        while self.bytes > KEPT_BYTES && self.lines.len() > 1 {
            self.bytes -= self.lines.pop_front().map_or(0, |line| line.len() + 1);
        }
        let named = line.match_indices(" ... ").take(8).find_map(|(end, dots)| {
            let before = MODES.iter().find_map(|mode| line[..end].strip_suffix(mode)).unwrap_or(&line[..end]);
            let mut names = before.rmatch_indices("test ").take(8).map(|(at, word)| &before[at + word.len()..]);
            Some((names.find(|name| is_expected(name))?, &line[end + dots.len()..]))
        });
        if let Some((name, _)) = named {
            self.open = Some(name.to_owned());
        }
        let mark = mark(named.map_or(line, |(_, rest)| rest))?;
        Some((self.open.take()?, mark))
    }

    /// The last report, if it names as many failures as it counts.
    pub fn report(&self) -> Option<Report> {
        let end = self.lines.iter().rposition(|line| line.starts_with(SUMMARY))?;
        let count = |word: &str| {
            let mut parts = self.lines[end].split([';', '.']);
            parts.find_map(|part| part.trim().strip_suffix(word)?.trim().parse::<usize>().ok())
        };
        let names = self.lines.range(..end).rev().skip_while(|line| line.is_empty());
        let failed: BTreeSet<String> =
            names.map_while(|line| line.strip_prefix("    ")).take(count("failed")?).map(str::to_owned).collect();
        (failed.len() == count("failed")?).then_some(Report {
            passed: count("passed")?,
            ignored: count("ignored")?,
            failed,
        })
    }

    /// What each of these failed tests printed.
    pub fn sections(&self, failed: &BTreeSet<String>) -> BTreeMap<String, String> {
        let (mut sections, mut current) = (BTreeMap::<String, String>::new(), None);
        for (at, line) in self.lines.iter().enumerate() {
            let heading = line.strip_prefix("---- ").and_then(|rest| failed.get(rest.strip_suffix(" stdout ----")?));
            let next = || self.lines.get(at + 1).and_then(|next| next.strip_prefix("    "));
            if heading.is_some() || (line == "failures:" && next().is_some_and(|name| failed.contains(name))) {
                current = heading;
            } else if let Some(name) = current {
                sections.entry(name.clone()).or_default().extend([line, "\n"]);
            }
        }
        sections
    }

    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [line, "\n"]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice;
    use crate::languages::rust::runner::failures::Places;
    use crate::model::Root;

    fn read(text: &str) -> (Transcript, Vec<(String, Mark)>) {
        let mut transcript = Transcript::default();
        let marks = text.lines().filter_map(|line| transcript.add(line, |name| name.len() == 1)).collect();
        (transcript, marks)
    }

    #[test]
    fn marks_are_found_among_what_children_print() {
        let text = "noisetest a - should panic ... ok\ntest b ... hello\nFAILED\ntest other ... ok\ntest c ... ignored, a ... b";
        let expected = [("a", Mark::Passed), ("b", Mark::Failed), ("c", Mark::Ignored(Some("a ... b".into())))];
        assert_eq!(read(text).1, expected.map(|(name, mark)| (name.to_owned(), mark)));
    }

    #[test]
    fn whatever_tests_print_the_closing_report_names_the_failures() {
        let pieces =
            ["test a ... ok", "failures:", "    b", "", "test result: ok. 2 passed; 0 failed; 0 ignored", "é ... "];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let mut noise = || (0..6).map(|_| pieces[random.usize(..pieces.len())]).collect::<Vec<_>>().join("\n");
            let text = format!(
                "running 2 tests\n{}\ntest a ... FAILED\ntest b ... ok\n\nfailures:\n\n---- a stdout ----\n{}\n\n\
                 failures:\n    a\n\ntest result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; finished in 0.01s\n",
                noise(),
                noise()
            );
            assert_eq!(read(&text).0.report(), Some(Report { passed: 1, ignored: 0, failed: ["a".into()].into() }));
        }
    }

    #[test]
    fn a_transcript_that_is_cut_or_damaged_hides_no_failure() {
        let whole = "running 3 tests\ntest a ... FAILED\ntest b - should panic ... ok\ntest c ... ignored, é\n\nfailures:\n\n\
                     ---- a stdout ----\nthread 'a' panicked at src/lib.rs:3:5:\nno\nstack backtrace:\n  at ./src/lib.rs:3:5\n\n\
                     failures:\n    a\n\ntest result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; finished in 0.01s\n";
        let (expected, root) = (read(whole).0.report(), Root::new("/nowhere".as_ref()));
        assert_eq!(expected, Some(Report { passed: 1, ignored: 1, failed: ["a".into()].into() }));
        dice::play(2000, |dice| {
            let (transcript, marks) = read(dice.cut(whole));
            assert!(!marks.contains(&("a".into(), Mark::Passed)));
            assert!(transcript.report().is_none() || transcript.report() == expected);

            let damaged = dice.mutate_text(whole);
            let (transcript, places) =
                (read(&damaged).0, Places { root: &root, workspace: root.path(), package: root.path() });
            let failed = transcript.report().map(|report| report.failed).unwrap_or_default();
            assert!(transcript.sections(&failed).keys().all(|name| failed.contains(name)));
            assert!(!places.explain(&damaged, "a").message.is_empty());
            assert!(damaged.lines().filter_map(listed).all(|name| damaged.contains(name)));
        });
    }
}
