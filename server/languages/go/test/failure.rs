//! Finds the message and the places in what a failing test or the compiler printed.

use std::collections::BTreeMap;
use std::path::Path;

use crate::model::{Failure, FilePath, Frame, Root};

const MAX_MESSAGE_LINES: usize = 20;
const MAX_FRAMES: usize = 50;

/// The start of a line such as `price.go:3:7: undefined: fee`.
pub struct Located<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: Option<u32>,
    pub rest: &'a str,
}

pub fn located(text: &str) -> Option<Located<'_>> {
    fn number(text: &str) -> Option<(u32, &str)> {
        let digits = text.strip_prefix(':')?;
        let (digits, rest) = digits.split_at(digits.find(|it: char| !it.is_ascii_digit()).unwrap_or(digits.len()));
        Some((digits.parse().ok()?, rest))
    }
    let (file, (line, rest)) = text.match_indices(':').find_map(|(at, _)| Some((&text[..at], number(&text[at..])?)))?;
    let (column, rest) = number(rest).map_or((None, rest), |(column, rest)| (Some(column), rest));
    Some(Located { file, line, column, rest: rest.strip_prefix(':').unwrap_or(rest).trim() })
}

/// `find` gives the source that a test's log line means, which has only the file's last name.
pub fn of_test(root: &Root, output: &str, find: &dyn Fn(&str) -> Option<FilePath>) -> Failure {
    let lines: Vec<&str> = output.lines().collect();
    let is_crash =
        |line: &&str| ["panic: ", "fatal error: ", "WARNING: DATA RACE"].iter().any(|it| line.starts_with(it));
    let (message, places) = match lines.iter().position(is_crash) {
        Some(start) => {
            let stack = lines[start..].iter().filter(|line| line.starts_with([' ', '\t']));
            let places = stack.filter_map(|line| located(line.trim())).filter(|it| it.file.starts_with('/'));
            let mut places: Vec<_> = places.map(|it| (root.key(it.file), it.line)).take(MAX_FRAMES).collect();
            places.reverse();
            (lines[start].split(" [recovered").next().unwrap_or_default().to_owned(), places)
        }
        None => match last_entry(&lines) {
            Some((entry, message)) => (message, find(entry.file).map(|file| (file, entry.line)).into_iter().collect()),
            None => (shortened(&lines), Vec::new()),
        },
    };
    let within = places.into_iter().filter(|(file, _)| !file.is_outside());
    let frames = within.map(|(file, line)| Frame::new(file, line).anchored(root)).collect();
    Failure { message, output: output.trim_end().into(), frames }
}

pub fn skip_reason(output: &str) -> Option<String> {
    last_entry(&output.lines().collect::<Vec<_>>()).map(|(_, reason)| reason).filter(|reason| !reason.is_empty())
}

/// Go prints an error just as it does a log line, and logs mostly come first.
fn last_entry<'a>(lines: &[&'a str]) -> Option<(Located<'a>, String)> {
    let entry = |(at, line): (usize, &&'a str)| {
        let entry = located(line.strip_prefix("    ")?).filter(|it| it.file.ends_with(".go"))?;
        (!entry.file.starts_with(char::is_whitespace)).then_some((at, entry))
    };
    let (at, entry) = lines.iter().enumerate().rev().find_map(entry)?;
    let more = lines[at + 1..].iter().map_while(|line| line.strip_prefix("        "));
    let message = shortened(&std::iter::once(entry.rest).chain(more).collect::<Vec<_>>());
    Some((entry, message))
}

fn shortened(lines: &[&str]) -> String {
    lines[..lines.len().min(MAX_MESSAGE_LINES)].join("\n").trim().to_owned()
}

/// One failure for each file in the root that has errors. Paths in the output start from `folder`.
pub fn of_build(root: &Root, folder: &Path, output: &str) -> BTreeMap<FilePath, Failure> {
    let mut failures: BTreeMap<FilePath, Failure> = BTreeMap::new();
    let lines: Vec<&str> = output.lines().collect();
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| !line.starts_with([' ', '\t', '#'])) {
        let Some(error) = located(line.strip_prefix("vet: ").unwrap_or(line)) else { continue };
        let file = root.key(folder.join(error.file));
        if file.is_outside() || failures.contains_key(&file) || !root.absolute(&file).is_file() {
            continue;
        }
        let more = lines[at + 1..].iter().copied().take_while(|line| line.starts_with('\t'));
        let message = shortened(&std::iter::once(error.rest).chain(more).collect::<Vec<_>>());
        let frames = vec![Frame { col: error.column, ..Frame::new(file.clone(), error.line) }];
        failures.insert(file, Failure { message, output: output.trim_end().into(), frames });
    }
    failures
}

/// For output that names no place.
pub fn of_output(what: &str, output: &str) -> Failure {
    let lines: Vec<&str> = output.lines().filter(|line| !line.starts_with("# ")).collect();
    let message = format!("{what}\n{}", shortened(&lines)).trim_end().into();
    Failure { message, output: output.trim_end().into(), frames: Vec::new() }
}
