//! Which files are part of a build: file names and `//go:build` lines, against the system and the tags.

use std::collections::BTreeSet;
use std::iter::Peekable;

use super::analysis::uses_cgo;
use crate::syntax::Facts;

const UNIX: [&str; 12] = [
    "aix",
    "android",
    "darwin",
    "dragonfly",
    "freebsd",
    "hurd",
    "illumos",
    "ios",
    "linux",
    "netbsd",
    "openbsd",
    "solaris",
];
const OTHER_SYSTEMS: [&str; 6] = ["js", "nacl", "plan9", "wasip1", "windows", "zos"];
const PROCESSORS: &str = "386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le mips64p32 \
                          mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm";
const MAX_DEPTH: usize = 100;

/// What is `None` is not known until the go command has been asked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Platform {
    pub system: String,
    pub processor: String,
    pub has_cgo: Option<bool>,
    /// The 26 of go1.26.
    pub release: Option<u32>,
    pub tags: BTreeSet<String>,
    /// Those of experiments and processor levels, whose defaults change with each release.
    pub tool_tags: Option<BTreeSet<String>>,
    /// Whether to use a vendor folder, if `-mod` says.
    pub wants_vendor: Option<bool>,
}

/// In order, so that `&&` is the lesser of two and `||` the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<Option<bool>> for Truth {
    fn from(known: Option<bool>) -> Truth {
        known.map_or(Truth::Maybe, |holds| if holds { Truth::Yes } else { Truth::No })
    }
}

impl Platform {
    pub fn of_this_machine() -> Platform {
        let processor = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            "x86" => "386",
            other => other,
        };
        let system = std::env::consts::OS.replace("macos", "darwin");
        Platform { system, processor: processor.into(), ..Platform::default() }
    }

    /// In doubt, a file is taken.
    pub fn takes(&self, name: &str, facts: &Facts) -> bool {
        let holds = |condition: &String| {
            let mut tokens = tokens(condition).peekable();
            self.any(&mut tokens, 0).filter(|_| tokens.next().is_none()) != Some(Truth::No)
        };
        self.takes_name(name)
            && facts.condition.as_ref().is_none_or(holds)
            && (self.has_cgo != Some(false) || !uses_cgo(facts))
    }

    pub fn takes_name(&self, name: &str) -> bool {
        let stem = name.split('.').next().unwrap_or_default();
        let mut words = stem.split('_').skip(1).collect::<Vec<_>>();
        words.pop_if(|last| *last == "test");
        let is_system = |word: &str| UNIX.contains(&word) || OTHER_SYSTEMS.contains(&word);
        let is_processor = |word: &str| PROCESSORS.split_whitespace().any(|known| known == word);
        let holds = |word: &str| self.tag(word) != Truth::No;
        !name.starts_with(['_', '.'])
            && match words[..] {
                [.., system, processor] if is_system(system) && is_processor(processor) => {
                    holds(system) && holds(processor)
                }
                [.., last] if is_system(last) || is_processor(last) => holds(last),
                _ => true,
            }
    }

    fn tag(&self, tag: &str) -> Truth {
        let is_kin = matches!((&*self.system, tag), ("android", "linux") | ("illumos", "solaris") | ("ios", "darwin"));
        if is_kin || tag == self.system || tag == self.processor || self.tags.contains(tag) {
            return Truth::Yes;
        }
        let release = tag.strip_prefix("go1.").and_then(|number| number.parse::<u32>().ok());
        Truth::from(match (tag, release) {
            (_, Some(wanted)) => self.release.map(|own| wanted <= own),
            ("cgo", _) => self.has_cgo,
            ("unix", _) => Some(UNIX.contains(&&*self.system)),
            ("gc", _) => Some(!self.tags.contains("gccgo")),
            ("boringcrypto", _) => self.tool_tags.as_ref().map(|tags| tags.contains("goexperiment.boringcrypto")),
            _ if tag.contains('.') => self.tool_tags.as_ref().map(|tags| tags.contains(tag)),
            _ => Some(false),
        })
    }

    fn any<'a>(&self, tokens: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Option<Truth> {
        let (mut any, mut all) = (Truth::No, self.operand(tokens, depth)?);
        while let Some(operator) = tokens.next_if(|token| matches!(*token, "&&" | "||")) {
            let next = self.operand(tokens, depth)?;
            (any, all) = if operator == "&&" { (any, all.min(next)) } else { (any.max(all), next) };
        }
        Some(any.max(all))
    }

    fn operand<'a>(&self, tokens: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Option<Truth> {
        match tokens.next().filter(|_| depth < MAX_DEPTH)? {
            "!" => Some([Truth::Yes, Truth::Maybe, Truth::No][self.operand(tokens, depth + 1)? as usize]),
            "(" => self.any(tokens, depth + 1).filter(|_| tokens.next() == Some(")")),
            tag => tag.starts_with(is_in_tag).then(|| self.tag(tag)),
        }
    }
}

fn is_in_tag(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.')
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let length = match text.chars().next()? {
            _ if text.starts_with("&&") || text.starts_with("||") => 2,
            first if is_in_tag(first) => text.find(|it| !is_in_tag(it)).unwrap_or(text.len()),
            first => first.len_utf8(),
        };
        let token;
        (token, text) = text.split_at(length);
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn linux() -> Platform {
        let (system, processor, tags) = ("linux".into(), "amd64".into(), ["sale".to_owned()].into());
        Platform { system, processor, tags, has_cgo: Some(false), release: Some(22), ..Platform::default() }
    }

    fn holds(condition: &str) -> bool {
        linux().takes("a.go", &Facts { condition: Some(condition.into()), ..Facts::default() })
    }

    #[test]
    fn a_name_can_tie_a_file_to_a_system() {
        for name in ["windows.go", "a_linux.go", "a_linux_amd64_test.go", "a_unix.go", "a_windows_b.go", "a.b_js.go"] {
            assert!(linux().takes_name(name), "{name}");
        }
        for name in ["a_windows.go", "a_windows_amd64.s", "a_arm64_test.go", "a_js.pb.go", "_a.go", ".a.go"] {
            assert!(!linux().takes_name(name), "{name}");
        }
    }

    #[test]
    fn a_condition_is_false_only_when_that_is_certain() {
        let true_ones = ["sale", "unix && !cgo", "js && wasm || go1.22", "goexperiment.x", "!amd64.v3", "js &&", ""];
        true_ones.iter().for_each(|condition| assert!(holds(condition), "{condition}"));
        let false_ones = ["ignore", "!sale", "go1.23", "js && (wasm || linux)", "goexperiment.x && cgo", "!(gc)"];
        false_ones.iter().for_each(|condition| assert!(!holds(condition), "{condition}"));
        assert!(holds(&"(".repeat(100_000)));
    }

    #[test]
    fn any_formula_means_what_it_means_in_boolean_logic() {
        fn formula(random: &mut fastrand::Rng, depth: u32) -> (String, bool) {
            let choice = random.u8(..if depth == 0 { 2 } else { 5 });
            if choice < 2 {
                return (["js", "linux"][usize::from(choice)].into(), choice == 1);
            }
            let ((left, a), (right, b)) = (formula(random, depth - 1), formula(random, depth - 1));
            match choice {
                2 => (format!("!({left})"), !a),
                3 => (format!("({left})&&({right})"), a && b),
                _ => (format!("{left} || {right}"), a || b),
            }
        }
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (text, expected) = formula(&mut random, 4);
            assert_eq!(holds(&text), expected, "{text}");
        }
    }
}
