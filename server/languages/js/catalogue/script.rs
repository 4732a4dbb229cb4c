//! The runners that a `test` script starts, with their flags and variables. No shell runs it.

use super::Package;
use crate::languages::js::names::is_among;

/// Ends a cycle of scripts that call one another.
const MAX_STEPS: usize = 64;
const MANAGERS: &str = "npm pnpm yarn bun npx pnpx bunx";
/// Node's flags that take the next word.
const NODE_VALUES: &str = "--import --require -r --loader --experimental-loader --conditions -C --env-file \
    --env-file-if-exists --disable-warning --test-reporter --test-reporter-destination --test-name-pattern \
    --test-skip-pattern --test-concurrency --test-timeout --test-shard --test-isolation --tsconfig";
/// Flags that only shape a report, write files, keep the runner waiting or leave files out by history.
const DROPPED: &str = "--watch --watchAll -u --update --updateSnapshot --ui --coverage --collectCoverage --verbose \
    --json --notify --onlyChanged -o --onlyFailures --lastCommit --watchman --no-watchman --run --test \
    --experimental-test-coverage --test-update-snapshots --testLocationInResults";
const DROPPED_WITH_VALUE: &str = "--reporter --outputFile --changedSince --shard --testSequencer \
    --test-reporter --test-reporter-destination --test-shard --test-isolation --experimental-test-isolation";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub enum Kind {
    Vitest,
    Jest,
    Node,
    /// Stories that play, in a package that cannot run them.
    Stories,
    /// The package has no runner that tctx knows, but may have a linter.
    #[default]
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Invocation {
    pub kind: Kind,
    /// Any of these texts may name a variable, as `$NAME`.
    pub variables: Vec<(String, String)>,
    /// A program that starts the runner, such as `dotenv -e .env.test --`.
    pub wrapper: Vec<String>,
    pub node_flags: Vec<String>,
    pub arguments: Vec<String>,
    /// The arguments that a shell would take for globs.
    pub globs: Vec<String>,
    /// Where it runs, from the package's folder.
    pub folder: String,
}

pub fn invocations(package: &Package, script: &str) -> Vec<Invocation> {
    let mut reading = Reading { package, steps: 0, found: Vec::new() };
    reading.script(script, &[], Invocation::default());
    reading.found.dedup();
    reading.found
}

struct Reading<'a> {
    package: &'a Package,
    steps: usize,
    found: Vec<Invocation>,
}

impl Reading<'_> {
    /// A package manager adds its further arguments to the script's last command.
    fn script(&mut self, name: &str, more: &[String], mut outer: Invocation) {
        let Some(text) = self.package.script(name) else { return };
        let mut commands = commands(text);
        commands.last_mut().into_iter().for_each(|last| last.extend_from_slice(more));
        for words in commands {
            match words.split_first() {
                Some((first, [folder])) if first == "cd" => outer.folder = format!("{}/{folder}", outer.folder),
                Some((first, rest)) if first == "export" => {
                    outer.variables.extend(rest.iter().filter_map(|it| assignment(it)))
                }
                _ => self.command(text, &words, outer.clone()),
            }
        }
    }

    fn command(&mut self, text: &str, words: &[String], mut own: Invocation) {
        self.steps += 1;
        let Some((first, mut rest)) = words.split_first().filter(|_| self.steps < MAX_STEPS) else { return };
        if let Some(variable) = assignment(first) {
            own.variables.push(variable);
            return self.command(text, rest, own);
        }
        let after = |words: &'_ [String], skipped: &str| words.iter().take_while(|it| is_among(skipped, it)).count();
        match program(first) {
            "cross-env" | "env" => self.command(text, rest, own),
            name if is_among(MANAGERS, name) || (name == "node" && rest.first().is_some_and(|it| it == "--run")) => {
                let is_exec = name.ends_with('x') || rest.first().is_some_and(|it| it == "exec");
                rest =
                    &rest[after(rest, "run run-script --run exec -s --silent -y --yes --no-install --if-present --")..];
                match rest.split_first() {
                    Some((script, more)) if !is_exec && self.package.script(script).is_some() => {
                        self.script(script, &more[after(more, "--")..], own);
                    }
                    // Such as `pnpm -r test` and `yarn workspaces foreach`, which leave the work to other packages.
                    Some((next, _)) if !next.starts_with('-') && !next.starts_with("workspace") => {
                        self.command(text, rest, own)
                    }
                    _ => {}
                }
            }
            "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" | "concurrently" => {
                let scripts = self.package.json["scripts"].as_object().into_iter().flat_map(|all| all.keys());
                for word in rest {
                    let word = word.strip_prefix("npm:").or(word.strip_prefix("pnpm:")).unwrap_or(word);
                    let is_meant =
                        |name: &&String| word.strip_suffix('*').map_or(*name == word, |it| name.starts_with(it));
                    scripts.clone().filter(is_meant).for_each(|name| self.script(name, &[], own.clone()));
                }
            }
            "vitest" if rest.first().is_some_and(|it| is_among("bench list related init typecheck", it)) => {}
            "vitest" => self.runner(text, Kind::Vitest, &rest[after(rest, "run watch dev").min(1)..], own),
            "jest" => self.runner(text, Kind::Jest, rest, own),
            name @ ("node" | "tsx") => {
                own.node_flags.extend((name == "tsx").then(|| "--import=tsx".into()));
                self.node(text, rest, own);
            }
            name => {
                let starts =
                    |it: &String| matches!(program(it), "vitest" | "jest" | "node" | "tsx") || is_among(MANAGERS, it);
                let is_wrapper = |at: &usize| {
                    rest[..*at].last().is_some_and(|it| it == "--") || is_among("c8 nyc dotenv env-cmd xvfb-run", name)
                };
                let Some(at) = rest.iter().position(starts).filter(is_wrapper) else { return };
                // Coverage is off.
                own.wrapper.extend(words[..=at].iter().filter(|_| !is_among("c8 nyc", name)).cloned());
                self.command(text, &rest[at..], own);
            }
        }
    }

    fn node(&mut self, text: &str, words: &[String], mut own: Invocation) {
        let (mut words, mut flags) = (words, Vec::new());
        while let [flag, rest @ ..] = words
            && flag.starts_with('-')
        {
            let long = match &**flag {
                "-r" => "--require",
                "-C" => "--conditions",
                other => other,
            };
            let (value, others) = rest.split_at(usize::from(is_among(NODE_VALUES, flag)).min(rest.len()));
            flags.push([&[long.to_owned()], value].concat().join("="));
            words = others;
        }
        let is_test = flags.iter().any(|flag| flag == "--test");
        own.node_flags.extend(kept(&flags));
        if is_test {
            self.runner(text, Kind::Node, words, own);
        } else if words.first().is_some_and(|it| matches!(program(it), "jest" | "vitest")) {
            self.command(text, words, own);
        }
    }

    fn runner(&mut self, text: &str, kind: Kind, words: &[String], own: Invocation) {
        let arguments = kept(words);
        let is_glob =
            |word: &&String| word.contains('*') && !word.starts_with('-') && text.contains(&format!(" {word}"));
        let globs = arguments.iter().filter(is_glob).cloned().collect();
        self.found.push(Invocation { kind, arguments, globs, ..own });
    }
}

fn kept(words: &[String]) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), words.iter().peekable());
    while let Some(word) = words.next() {
        let flag = word.split(['=', '.']).next().unwrap_or_default();
        if flag == "--reporters" {
            while words.next_if(|next| !next.starts_with('-')).is_some() {}
        } else if is_among(DROPPED_WITH_VALUE, flag) || flag == "--bail" {
            words.next_if(|next| !word.contains('=') && (flag != "--bail" || next.parse::<u32>().is_ok()));
        } else if is_among(DROPPED, flag) || flag.starts_with("--test-coverage") {
            words.next_if(|next| {
                !word.contains('=') && (word.contains('.') || is_among("true false", next)) && !next.starts_with('-')
            });
        } else {
            kept.push(word.clone());
        }
    }
    kept
}

/// The name of a program, however its path is spelt.
fn program(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    let is_installed = word.contains("node_modules/");
    name.split('.').next().filter(|_| is_installed).unwrap_or(name)
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    is_name.then(|| (name.into(), value.into()))
}

/// The words of each simple command, without its redirections.
fn commands(text: &str) -> Vec<Vec<String>> {
    let (mut texts, mut quote, mut last) = (vec![String::new()], None, ' ');
    for character in text.chars() {
        match (quote, character) {
            _ if last == '\\' => {}
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, '&' | '|' | ';' | '\n' | '(' | ')') if last != '>' => {
                texts.push(String::new());
                continue;
            }
            _ => {}
        }
        texts.last_mut().into_iter().for_each(|text| text.push(character));
        last = if last == '\\' { ' ' } else { character };
    }
    let is_argument = |word: &String| !word.trim_start_matches(['1', '2']).starts_with('>');
    let words = texts.iter().filter_map(|text| shlex::split(text));
    words
        .map(|words| words.into_iter().take_while(is_argument).collect::<Vec<_>>())
        .filter(|it| !it.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(script: &str) -> String {
        let scripts = serde_json::json!({
            "test": script, "unit": "vitest run --project unit", "test:a": "jest a", "test:b": "jest b",
            "with-env": "dotenv -e .env.test --", "loop": "npm run loop",
        });
        let package = Package::parse(serde_json::json!({ "scripts": scripts }).to_string().as_bytes());
        let show = |it: Invocation| {
            let variables = it.variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
            [variables, it.wrapper, vec![format!("{:?}", it.kind)], it.node_flags, it.arguments].concat().join("·")
        };
        invocations(&package, "test").into_iter().map(show).collect::<Vec<_>>().join(" + ")
    }

    #[test]
    fn a_script_gives_its_runners_with_their_flags_and_variables() {
        for (script, expected) in [
            ("vitest", "Vitest"),
            ("tsc && cross-env TZ=UTC vitest run --coverage --reporter dot -u src", "TZ=UTC·Vitest·src"),
            ("npm run lint; npm run unit -- --mode 'a && b'", "Vitest·--project·unit·--mode·a && b"),
            ("pnpm with-env vitest", "dotenv·-e·.env.test·--·Vitest"),
            ("node --experimental-vm-modules node_modules/jest/bin/jest.js -i", "Jest·--experimental-vm-modules·-i"),
            ("c8 --all node -r ./a.js --test --test-reporter spec test/ 2>&1 | tee log", "Node·--require=./a.js·test/"),
            ("jest src --reporters default ./own.js -i", "Jest·src·-i"),
            ("tsx --test", "Node·--import=tsx"),
            ("run-s test:*", "Jest·a + Jest·b"),
            ("pnpm -r test", ""),
            ("pnpm --filter web exec vitest", ""),
            ("echo jest is missing && exit 1", ""),
            ("npm run loop", ""),
            ("jest 'unclosed", ""),
        ] {
            assert_eq!(read(script), expected, "{script}");
        }
    }

    #[test]
    fn any_script_can_be_read() {
        let pieces =
            ["npm ", "run ", "test ", "node ", "-r", "--", " ", "'", "\"", "\\", "&&", "jest ", "c8 ", "é=", "*"];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let script: String = (0..random.usize(0..10)).map(|_| pieces[random.usize(0..pieces.len())]).collect();
            assert!(script.contains("jest") || !read(&script).contains("Jest"), "{script}");
            read(&script);
        }
    }
}
