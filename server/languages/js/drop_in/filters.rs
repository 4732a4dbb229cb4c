//! Vitest's and Jest's filters, as far as tctx can apply them just as the runner would.

use std::sync::Arc;

use regex::Regex;

use crate::languages::Narrowing;
use crate::languages::drop_in::{FileFilter, portable_regex};
use crate::languages::js::titles::{SEPARATOR, unnumbered};
use crate::model::{FilePath, Root, name_from_text, text_from_name};

/// Past this many separators in a name, each is taken to stand between two titles.
const MAX_DOUBTED: usize = 8;

/// Each filter is a part of the path from the project's folder, or a path itself. Case does not count.
pub fn vitest_files(filters: &[String], root: &Root, folder: &FilePath) -> Option<FileFilter> {
    let mut parts = Vec::new();
    for filter in filters {
        let path = root.key(root.absolute(folder).join(name_from_text(filter)));
        let relative = path.below(folder).filter(|it| !it.is_empty())?;
        let ending = if filter.ends_with('/') { "/" } else { "" };
        parts.extend([filter.to_lowercase(), format!("{relative}{ending}").to_lowercase()]);
    }
    let folder = folder.clone();
    Some(Arc::new(move |file| {
        let path = file.below(&folder).unwrap_or(file).to_lowercase();
        parts.is_empty() || parts.iter().any(|part| path.contains(part))
    }))
}

/// Each filter is an expression over the absolute path. Since version 30, a leading `./` stands for the project's folder.
pub fn jest_files(filters: &[String], root: &Root, folder: &FilePath, major: u32) -> Option<FileFilter> {
    let pattern = |filter: &String| match filter.strip_prefix("./").filter(|_| major >= 30) {
        Some(rest) => portable_regex(&format!("^{rest}"), true),
        None => portable_regex(filter, true),
    };
    let patterns: Vec<Regex> = filters.iter().map(pattern).collect::<Option<_>>()?;
    let (root, folder) = (root.clone(), folder.clone());
    Some(Arc::new(move |file| {
        let absolute = text_from_name(root.absolute(file).as_os_str());
        let relative = file.below(&folder).filter(|_| major >= 30);
        let matches = |it: &Regex| it.is_match(&absolute) || relative.is_some_and(|path| it.is_match(path));
        patterns.is_empty() || patterns.iter().any(matches)
    }))
}

/// `-t` is an expression over a test's titles, joined by spaces.
pub fn names(filter: Option<&str>, ignores_case: bool) -> Option<Narrowing> {
    let Some(filter) = filter else { return Some(Narrowing::by_name(|_| true)) };
    // These could match the marks that tctx puts into a name.
    let pattern = portable_regex(filter, ignores_case).filter(|_| !filter.contains(['>', '#']))?;
    Some(Narrowing::by_name(move |name| {
        name.is_empty() || [name, unnumbered(name)].into_iter().flat_map(readings).any(|it| pattern.is_match(&it))
    }))
}

/// A title may itself hold the separator.
fn readings(name: &str) -> Vec<String> {
    let mut parts = name.split(SEPARATOR);
    let mut readings = Vec::from_iter(parts.next().map(String::from));
    for (number, part) in parts.enumerate() {
        let joints = if number < MAX_DOUBTED { &[" ", SEPARATOR][..] } else { &[" "] };
        readings =
            readings.iter().flat_map(|start| joints.iter().map(move |it| format!("{start}{it}{part}"))).collect();
    }
    readings
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::model::ListedTest;

    #[test]
    fn a_name_is_matched_as_the_runner_spells_it() {
        let keeps = |filter, name: &str| {
            (names(Some(filter), false).unwrap().keeps)(&ListedTest { name: name.into(), ..ListedTest::default() })
        };
        assert!(keeps("^cart adds$", "cart > adds") && keeps("^cart adds$", "cart > adds#2"));
        assert!(keeps("cart x . 1", "cart > x > 1") && !keeps("Cart", "cart > adds"));
        assert!(names(Some("cart > adds"), false).is_none());
    }

    #[test]
    fn a_path_is_matched_as_each_version_does() {
        let (root, folder, file) = (Root::new(Path::new("/r")), "web".into(), "web/src/Cart.test.js".into());
        let vitest = |filter: &str| vitest_files(&[filter.into()], &root, &folder).unwrap()(&file);
        assert!(vitest("cart") && vitest("./src/") && vitest("/r/web/src") && !vitest("web") && !vitest("cart/"));
        let jest = |filter: &str, major| jest_files(&[filter.into()], &root, &folder, major).unwrap()(&file);
        assert!(jest("web.*cart", 29) && jest("./cart", 29) && !jest("./cart", 30));
        assert!(jest("^src", 30) && !jest("^src", 29));
    }
}
