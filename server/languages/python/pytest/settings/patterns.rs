//! Python's `fnmatch` and `glob`. They run for every file, so they compile nothing.

use crate::model::FilePath;

/// pytest's `fnmatch_ex`: a pattern without a slash is for the name, and one with a slash for the end of the path.
pub fn matches_pattern(pattern: &str, path: &FilePath) -> bool {
    if !pattern.contains('/') {
        return fnmatch(pattern, path.name());
    }
    // The path stands for an absolute one, whose beginning is not known.
    let absolute = format!("/{path}");
    fnmatch(pattern, &absolute) || (!pattern.starts_with('/') && fnmatch(&format!("*/{pattern}"), &absolute))
}

/// `*`, `?` and `[…]`, all of which match a slash too.
pub fn fnmatch(mut pattern: &str, mut text: &str) -> bool {
    // Only the last star ever needs to take more.
    let mut retry = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((pattern, text));
            continue;
        }
        let mut characters = text.chars();
        let Some(character) = characters.next() else { return pattern.is_empty() };
        if let Some(rest) = after_character(pattern, character) {
            (pattern, text) = (rest, characters.as_str());
            continue;
        }
        let Some((after_star, taken_to)) = retry else { return false };
        let mut characters = taken_to.chars();
        characters.next();
        (pattern, text) = (after_star, characters.as_str());
        retry = Some((pattern, text));
    }
}

/// A glob, in which wildcards stay within one component and `**` is any number of them.
pub fn matches_glob(glob: &str, path: &str) -> bool {
    let (mut wanted, mut given) = (glob.split('/'), path.split('/'));
    let mut retry = None;
    loop {
        let part = wanted.next();
        if part == Some("**") {
            retry = Some((wanted.clone(), given.clone()));
            continue;
        }
        let Some(name) = given.next() else { return part.is_none() };
        if part.is_some_and(|part| part == name || fnmatch(part, name)) {
            continue;
        }
        let Some((after_stars, taken_to)) = &mut retry else { return false };
        taken_to.next();
        (wanted, given) = (after_stars.clone(), taken_to.clone());
    }
}

pub fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// The rest of the pattern, if its first element matches the character.
fn after_character(pattern: &str, character: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let first = rest.next()?;
    if first == '['
        && let Some((is_member, after)) = class(rest.as_str(), character)
    {
        return is_member.then_some(after);
    }
    (first == '?' || first == character).then_some(rest.as_str())
}

/// Whether a class holds the character, and what follows the class. Nothing if it is not closed.
fn class(pattern: &str, character: char) -> Option<(bool, &str)> {
    let body = pattern.strip_prefix('!').unwrap_or(pattern);
    let (end, _) = body.char_indices().skip(1).find(|&(_, it)| it == ']')?;
    let (mut members, mut is_member) = (body[..end].chars(), false);
    while let Some(low) = members.next() {
        let mut ahead = members.clone();
        if let (Some('-'), Some(high)) = (ahead.next(), ahead.next()) {
            is_member |= (low..=high).contains(&character);
            members = ahead;
        } else {
            is_member |= low == character;
        }
    }
    Some((is_member != pattern.starts_with('!'), &body[end + 1..]))
}
