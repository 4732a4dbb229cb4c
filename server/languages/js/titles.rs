//! Tests' names, which are titles joined by ` > `, and the definitions whose titles are computed.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::analysis::HOLE;
use crate::model::ListedTest;
use crate::syntax::{Facts, Role};

pub const SEPARATOR: &str = " > ";
pub const SHOWN_HOLE: &str = "${…}";

/// A computed title, as a target.
pub fn shown(title: &str) -> String {
    title.replace(HOLE, SHOWN_HOLE)
}

/// The title of a table's tests, with a `HOLE` for each value that is filled in.
pub fn with_holes(title: &str) -> String {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%[%sdifjoOpc#$]|\$\{…\}|\$#|\$\w+(\.\w+)*").expect("a valid constant"));
    PLACE.replace_all(title, |found: &regex::Captures| if &found[0] == "%%" { '%' } else { HOLE }.to_string()).into()
}

/// The name without the number of a repeat.
pub fn unnumbered(name: &str) -> &str {
    name.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(title, _)| title)
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((first, last)) = pattern.split(HOLE).next().zip(pattern.rsplit(HOLE).next()) else { return false };
    if first.len() == pattern.len() {
        return pattern == name;
    }
    let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let mut pieces = pattern[first.len()..pattern.len() - last.len()].split(HOLE);
    middle.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

/// Whether some name could fit both a title with holes and another title.
pub fn overlap(pattern: &str, other: &str) -> bool {
    let ends = |title| str::split_once(title, HOLE).zip(str::rsplit_once(title, HOLE)).map(|(one, two)| (one.0, two.1));
    let Some(((start, end), (other_start, other_end))) = ends(pattern).zip(ends(other)) else {
        return fits(pattern, other);
    };
    (start.starts_with(other_start) || other_start.starts_with(start))
        && (end.ends_with(other_end) || other_end.ends_with(end))
}

pub fn means(wanted: &str, test: &str) -> bool {
    let mut groups = test.match_indices(SEPARATOR).map(|(at, _)| &test[..at]);
    if wanted == test || groups.clone().any(|group| group == wanted) {
        return true;
    }
    let pattern = if wanted.contains(['%', '$']) { with_holes(unnumbered(wanted)) } else { return false };
    pattern.contains(HOLE) && (fits(&pattern, unnumbered(test)) || groups.any(|group| fits(&pattern, group)))
}

/// The definitions that could have given this test, and that spell out the most of its name.
fn candidates(facts: &Facts, test: &str) -> Vec<usize> {
    let tests = || facts.scopes.iter().enumerate().filter(|(_, scope)| scope.role == Role::Test);
    if let Some((index, _)) = tests().find(|(_, scope)| scope.name == test) {
        return vec![index];
    }
    // Storybook puts spaces into a story's name.
    let is_story = |symbol: &str| symbol.eq_ignore_ascii_case(&test.replace(' ', ""));
    let fitting = tests()
        .filter(|(_, it)| fits(&it.symbol, unnumbered(test)) || (it.collected.is_some() && is_story(&it.symbol)));
    let fitting: Vec<_> = fitting.map(|(index, scope)| (index, scope.symbol.replace(HOLE, "").len())).collect();
    let most = fitting.iter().map(|&(_, length)| length).max();
    fitting.into_iter().filter(|&(_, length)| Some(length) == most).map(|(index, _)| index).collect()
}

/// With whether the definition gives this very name.
pub fn scope_of(facts: &Facts, test: &str) -> Option<(usize, bool)> {
    let index = *candidates(facts, test).first()?;
    Some((index, facts.scopes[index].name == test))
}

/// Definitions that fit alike are told apart by the order of the lines that the runner gave for their tests.
pub fn scopes_of(facts: &Facts, tests: &[&ListedTest]) -> Vec<Option<usize>> {
    let all: Vec<Vec<usize>> = tests.iter().map(|test| candidates(facts, &test.name)).collect();
    let mut lines: FxHashMap<&[usize], Vec<u32>> = FxHashMap::default();
    all.iter().zip(tests).for_each(|(own, test)| lines.entry(own).or_default().push(test.line));
    for lines in lines.values_mut() {
        lines.sort_unstable();
        lines.dedup();
    }
    let pick = |(own, test): (&Vec<usize>, &&ListedTest)| {
        own.get(lines[&own[..]].binary_search(&test.line).ok()?).or(own.last()).copied()
    };
    all.iter().zip(tests).map(pick).collect()
}

/// A regular expression, in JavaScript, for the names that a runner joins with spaces.
pub fn name_pattern<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let escape = |character: char| match character {
        HOLE => ".*".into(),
        _ if "\\^$.*+?()[]{}|/".contains(character) => format!("\\{character}"),
        _ => character.to_string(),
    };
    let pattern = |name| with_holes(unnumbered(name)).replace(SEPARATOR, " ").chars().map(escape).collect::<String>();
    format!("^\\s?({})$", names.map(pattern).collect::<Vec<_>>().join("|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_means_its_test_its_group_or_its_table() {
        for (wanted, test, expected) in [
            ("cart", "cart > sums", true),
            ("cart", "cart/empty", false),
            ("same", "same#2", false),
            ("same#2", "same#2", true),
            ("[%i, %i] -> %i?", "[1, 2] -> 3?", true),
            ("[%i, %i] -> %i?", "[1, 2] -> 3!", false),
            ("$user.name is 100%%", "'Ada' is 100%", true),
            ("in ${…}", "in Dutch > greets", true),
            ("a.*", "ab", false),
            ("ab%sba", "aba", false),
        ] {
            assert_eq!(means(wanted, test), expected, "{wanted} and {test}");
        }
    }
}
