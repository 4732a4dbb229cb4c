//! Reads `go.mod` and `go.work`, which share a syntax. What is malformed is left for the go command to report.

use crate::model::{FilePath, Root};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    /// The folder that it is in.
    pub folder: FilePath,
    /// Each begins with its verb, also inside a block.
    pub directives: Vec<Vec<String>>,
}

impl Manifest {
    pub fn read(root: &Root, path: &FilePath) -> Manifest {
        Manifest::parse(path.parent().unwrap_or_default(), &root.text(path))
    }

    pub fn parse(folder: FilePath, text: &str) -> Manifest {
        let (mut directives, mut block) = (Vec::new(), None);
        for mut words in text.trim_start_matches('\u{feff}').lines().map(words).filter(|words| !words.is_empty()) {
            match (&block, &words[..]) {
                (Some(_), [end]) if end == ")" => block = None,
                (None, [verb, start]) if start == "(" => block = Some(verb.clone()),
                _ => {
                    words.splice(..0, block.clone());
                    directives.push(words);
                }
            }
        }
        Manifest { folder, directives }
    }

    /// The arguments of each directive with this verb.
    pub fn all<'a>(&'a self, verb: &'a str) -> impl Iterator<Item = &'a [String]> {
        self.directives.iter().filter(move |words| words[0] == verb && words.len() > 1).map(|words| &words[1..])
    }

    pub fn first<'a>(&'a self, verb: &'a str) -> Option<&'a str> {
        self.all(verb).next().map(|arguments| &*arguments[0])
    }

    /// Whether `require` names every module that the build uses, at the version that it uses. That began with Go 1.17.
    pub fn lists_every_module(&self) -> bool {
        self.first("go").and_then(release).is_some_and(|release| release >= 17)
    }

    /// Whether `./...` passes over a folder, given from the module's own.
    pub fn passes_over(&self, folder: &str) -> bool {
        let is_ignored = |ignored: &[String]| match ignored[0].trim_end_matches('/').strip_prefix("./") {
            Some(start) => format!("{folder}/").starts_with(&format!("{start}/")),
            None => format!("/{folder}/").contains(&format!("/{}/", ignored[0].trim_matches('/'))),
        };
        folder.split('/').any(|name| name == "testdata" || name.starts_with(['.', '_']))
            || folder.split('/').rev().skip(1).any(|name| name == "vendor")
            || self.all("ignore").any(is_ignored)
    }
}

/// The 26 of `1.26.3`, `go1.26rc1` or `devel go1.26-abc`.
pub fn release(version: &str) -> Option<u32> {
    version.split_once("1.")?.1.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

fn words(mut line: &str) -> Vec<String> {
    let mut words = Vec::new();
    loop {
        line = line.trim_start();
        let (word, rest) = match line.chars().next() {
            None => return words,
            Some('/') if line.starts_with("//") => return words,
            Some(quote @ ('"' | '`')) => line[1..].split_once(quote).unwrap_or((&line[1..], "")),
            Some('(' | ')') => line.split_at(1),
            _ => {
                let ends =
                    |&(at, it): &(usize, char)| it.is_whitespace() || "()".contains(it) || line[at..].starts_with("//");
                line.split_at(line.char_indices().find(ends).map_or(line.len(), |(at, _)| at))
            }
        };
        words.push(word.to_owned());
        line = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_quotes_and_comments_are_read() {
        let text =
            "\u{feff}module \"a.b/c\" // x\r\nrequire(\n\td.e/f v1.0.0// indirect\n)\nreplace d.e/f => `../g h`\n";
        let expected =
            [&["module", "a.b/c"][..], &["require", "d.e/f", "v1.0.0"], &["replace", "d.e/f", "=>", "../g h"]];
        assert_eq!(Manifest::parse(FilePath::root(), text).directives, expected);
    }

    #[test]
    fn a_pattern_passes_over_what_the_go_command_does() {
        let manifest = Manifest::parse(FilePath::root(), "ignore (\n./web\nnode_modules\n)");
        for folder in ["a/testdata/b", "_a", "vendor/a", "web/a", "a/node_modules"] {
            assert!(manifest.passes_over(folder), "{folder}");
        }
        for folder in ["", "a/vendor", "a/web", "website", "a_"] {
            assert!(!manifest.passes_over(folder), "{folder}");
        }
    }

    #[test]
    fn any_text_is_read_to_its_end() {
        let pieces = ["(", ")", "\"", "`", "//", "/", " ", "\n", "é", "use", "=>"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(Manifest::parse(FilePath::root(), &text).directives.iter().all(|words| !words.is_empty()));
        }
    }
}
