//! `cargo-args` from tctx.toml: which of them each of cargo's commands, and a test binary, can take.

const FEATURES: &[&str] = &["--features", "-F"];
const TARGET_SELECTION: &[&str] = &[
    "--lib",
    "--bin",
    "--bins",
    "--example",
    "--examples",
    "--test",
    "--tests",
    "--bench",
    "--benches",
    "--all-targets",
];
/// tctx reads what cargo prints, so it chooses the form.
const DISPLAY_SWITCHES: &[&str] = &["--quiet", "-q", "--verbose", "-v", "-vv"];
const PACKAGE_SELECTION: &[&str] = &["--package", "-p", "--workspace", "--all"];

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub cargo: Vec<String>,
    /// Those after `--`.
    pub harness: Vec<String>,
}

/// In the forms `--flag VALUE`, `--flag=VALUE` and `-fVALUE`.
fn values<'a>(words: &'a [String], flags: &[&str]) -> Vec<&'a str> {
    let value = |at: usize, flag: &str| match words[at].strip_prefix(flag)? {
        "" => Some(words.get(at + 1).map_or("", String::as_str)),
        rest => rest.strip_prefix('=').or((flag.len() == 2).then_some(rest)),
    };
    (0..words.len()).filter_map(|at| flags.iter().find_map(|flag| value(at, flag))).collect()
}

/// `flags` take a value.
fn without(words: &[String], switches: &[&str], flags: &[&str]) -> Vec<String> {
    let is_left_out = |at: usize| {
        let name = words[at].split('=').next().unwrap_or_default();
        switches.contains(&name) || flags.contains(&name) || (at > 0 && flags.contains(&words[at - 1].as_str()))
    };
    (0..words.len()).filter(|&at| !is_left_out(at)).map(|at| words[at].clone()).collect()
}

impl Arguments {
    pub fn new(words: &[String]) -> Arguments {
        let mut parts = words.splitn(2, |word| word == "--").map(<[String]>::to_vec);
        let cargo = without(&parts.next().unwrap_or_default(), DISPLAY_SWITCHES, &["--color", "--message-format"]);
        Arguments { cargo, harness: parts.next().unwrap_or_default() }
    }

    pub fn values(&self, flags: &[&str]) -> Vec<&str> {
        values(&self.cargo, flags)
    }

    pub fn has(&self, flags: &[&str]) -> bool {
        !self.values(flags).is_empty()
    }

    /// Cargo then runs no doctest.
    pub fn selects_targets(&self) -> bool {
        self.has(TARGET_SELECTION)
    }

    pub fn selects_packages(&self) -> bool {
        self.has(PACKAGE_SELECTION)
    }

    pub fn for_metadata(&self) -> Vec<String> {
        let switches = ["--all-features", "--no-default-features", "--offline", "--locked", "--frozen"];
        let switches = switches.into_iter().filter(|switch| self.has(&[switch])).map(str::to_owned);
        let features = self.values(FEATURES).into_iter().map(|value| format!("--features={value}"));
        let settings = self.values(&["--config"]).into_iter().map(|value| format!("--config={value}"));
        switches.chain(features).chain(settings).collect()
    }

    pub fn for_clippy(&self) -> Vec<String> {
        without(&self.cargo, &["--no-fail-fast"], &["--target-dir"])
    }

    pub fn threads(&self) -> Option<usize> {
        values(&self.harness, &["--test-threads"]).last()?.parse().ok()
    }

    /// The flags that decide what a chosen test does. The others choose tests or shape the output.
    pub fn for_running(&self) -> Vec<String> {
        let kept = ["--ignored", "--include-ignored"];
        self.harness.iter().filter(|word| kept.contains(&word.as_str())).cloned().collect()
    }

    /// The flags that give the tests a seed's order, which rests on the whole set that a process runs.
    pub fn for_shuffling(&self) -> Vec<String> {
        let flags = |seed| vec!["-Zunstable-options".into(), format!("--shuffle-seed={seed}")];
        values(&self.harness, &["--shuffle-seed"]).last().map(flags).unwrap_or_default()
    }

    /// The flags and filters that choose tests.
    pub fn for_listing(&self) -> Vec<String> {
        let mut chosen = Vec::new();
        let mut words = self.harness.iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "--skip" => chosen.extend(words.next().map(|value| format!("--skip={value}"))),
                "--test-threads" | "--format" | "--color" | "--logfile" | "--shuffle-seed" | "-Z" => drop(words.next()),
                "--ignored" | "--include-ignored" | "--exact" => chosen.push(word.clone()),
                _ if word.starts_with("--skip=") || !word.starts_with('-') => chosen.push(word.clone()),
                _ => {}
            }
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_gets_the_arguments_that_it_takes() {
        let text = "-q -Fa --features b --target-dir t --locked --no-fail-fast -- --skip slow --test-threads 1 --ignored cart -q";
        let arguments = Arguments::new(&text.split(' ').map(str::to_owned).collect::<Vec<_>>());
        assert_eq!(arguments.for_metadata(), ["--locked", "--features=a", "--features=b"]);
        assert_eq!(arguments.for_clippy(), ["-Fa", "--features", "b", "--locked"]);
        assert_eq!(arguments.for_listing(), ["--skip=slow", "--ignored", "cart"]);
        assert_eq!(arguments.for_running(), ["--ignored"]);
        assert_eq!(arguments.threads(), Some(1));
        assert!(arguments.values(&["--target"]).is_empty() && !arguments.selects_targets());
    }
}
