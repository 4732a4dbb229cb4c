//! The build constraint in the comments that open a file.

/// As an expression of `//go:build`. Without such a line, the older `// +build` lines count.
pub fn condition(source: &str) -> Option<String> {
    let mut older = Vec::new();
    // How many of them a blank line has followed, and whether anything but line comments has been seen.
    let (mut confirmed, mut has_ended, mut in_block) = (0, false, false);
    'lines: for line in source.lines().map(str::trim) {
        confirmed = if line.is_empty() && !has_ended { older.len() } else { confirmed };
        has_ended |= !line.is_empty() && !line.starts_with("//");
        if let Some(expression) = argument(line, "//go:build").filter(|_| !in_block) {
            return Some(expression.into());
        }
        older.extend(line.strip_prefix("//").and_then(|text| argument(text.trim_start(), "+build")));
        let mut rest = line;
        while !rest.is_empty() && (in_block || !rest.starts_with("//")) {
            let after = if in_block { rest.split_once("*/").map(|(_, after)| after) } else { rest.strip_prefix("/*") };
            match after {
                Some(after) => (rest, in_block) = (after.trim_start(), !in_block),
                None if in_block => break,
                None => break 'lines,
            }
        }
    }
    let any = |line: &&str| {
        let options: Vec<String> = line.split_whitespace().map(|all| all.replace(',', " && ")).collect();
        format!("({})", if options.is_empty() { "ignore".into() } else { options.join(" || ") })
    };
    (confirmed > 0).then(|| older[..confirmed].iter().map(any).collect::<Vec<_>>().join(" && "))
}

fn argument<'a>(line: &'a str, directive: &str) -> Option<&'a str> {
    line.strip_prefix(directive).filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace)).map(str::trim)
}
