//! The command that starts a driver: the test script's, as a package manager would run it.

use std::ffi::OsString;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{JsRunner, probe};
use crate::languages::Unit;
use crate::languages::js::MANIFEST;
use crate::languages::js::catalogue::{Invocation, Kind};
use crate::languages::js::installed::{PLUG_AND_PLAY, find_above};
use crate::languages::js::patterns::{Pattern, glob_in};
use crate::model::{FilePath, Result, name_from_text};
use crate::process::Command;

/// `$NAME`, `${NAME}` or `${NAME:-otherwise}`.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::?-([^}]*))?\})").expect("a valid constant"));

impl Invocation {
    pub fn words(&self) -> impl Iterator<Item = &String> {
        let values = self.variables.iter().map(|(_, value)| value);
        values.chain(&self.wrapper).chain(&self.node_flags).chain(&self.arguments)
    }

    pub fn named_variables(&self) -> impl Iterator<Item = String> {
        self.words().flat_map(|word| VARIABLE.captures_iter(word)).map(|found| name_in(&found).into())
    }
}

fn name_in<'a>(found: &Captures<'a>) -> &'a str {
    found.get(1).or(found.get(2)).map_or("", |name| name.as_str())
}

impl JsRunner {
    pub(super) fn working_folder(&self) -> FilePath {
        self.unit.id().folder.follow(&self.unit.invocation().folder).unwrap_or_default()
    }

    pub(super) fn command(&self) -> Result<Command> {
        let (unit, host) = (&self.unit, &self.unit.shared.host);
        let (invocation, probe, folder) = (unit.invocation(), probe::unpack(&host.home)?, unit.folder());
        let mut context = (*self.context).clone();
        let package = unit.catalogue.packages.value.get(&unit.id().folder);
        for field in ["name", "version"] {
            let value = package.and_then(|it| it.json[field].as_str());
            context.variables.extend(value.map(|value| (format!("npm_package_{field}"), value.into())));
        }
        for (name, value) in package.and_then(|it| it.json["config"].as_object()).into_iter().flatten() {
            let value = value.as_str().map_or_else(|| value.to_string(), String::from);
            context.variables.insert(format!("npm_package_config_{name}"), value);
        }
        context.variables.insert("npm_lifecycle_event".into(), "test".into());
        let programs = folder.ancestors().map(|above| above.join("node_modules/.bin"));
        let path = programs.chain(std::env::split_paths(&context.path("PATH").unwrap_or_default())).collect::<Vec<_>>();
        let path = std::env::join_paths(path).unwrap_or_else(|_| context.path("PATH").unwrap_or_default().into());

        let expand = |context: &crate::model::Context, word: &str| {
            let value = |found: &Captures| {
                let own = context.get(name_in(found)).filter(|value| !value.is_empty());
                own.or(found.get(3).map(|it| it.as_str())).unwrap_or_default().to_owned()
            };
            VARIABLE.replace_all(word, value).into_owned()
        };
        for (name, value) in &invocation.variables {
            context.variables.insert(name.clone(), expand(&context, value));
        }
        if let Some(map) = find_above(&folder, PLUG_AND_PLAY) {
            let loader = lsp_types::Url::from_file_path(map.with_file_name(".pnp.loader.mjs")).ok();
            let loader = loader.filter(|_| map.with_file_name(".pnp.loader.mjs").is_file());
            let loader = loader.map(|url| format!("--no-warnings --experimental-loader {url}")).unwrap_or_default();
            let options = format!("--require {map:?} {loader} {}", context.get("NODE_OPTIONS").unwrap_or_default());
            context.variables.insert("NODE_OPTIONS".into(), options);
        }

        let texts = |words: &[String]| words.iter().map(|it| name_from_text(&expand(&context, it))).collect::<Vec<_>>();
        let (flags, arguments) = (texts(&invocation.node_flags), texts(&self.arguments()));
        let file = |name: &str| vec![probe.join(name).into_os_string()];
        let own: Vec<Vec<OsString>> = match unit.kind() {
            Kind::Vitest => vec![flags, file("vitest/main.cjs"), arguments],
            Kind::Jest => {
                vec![vec!["--require".into()], file("jest/sandbox.cjs"), flags, file("jest/main.cjs"), arguments]
            }
            _ => vec![file("node/main.cjs"), flags],
        };
        let words = [texts(&invocation.wrapper), vec![self.node.value.program.clone().into()], own.concat()].concat();
        let command = Command::new(&words[0], &host.root.absolute(&self.working_folder()), &context).args(&words[1..]);
        let command = command.env("PATH", path).env("INIT_CWD", &folder).env("npm_package_json", folder.join(MANIFEST));
        Ok(command.env_remove("NODE_V8_COVERAGE").env_remove("NODE_TEST_CONTEXT"))
    }

    /// With globs expanded as a shell would.
    fn arguments(&self) -> Vec<String> {
        let (invocation, start) = (self.unit.invocation(), self.working_folder());
        let expand = |word: &String| {
            let pattern =
                invocation.globs.contains(word).then(|| Pattern::parse(&glob_in(&start, &word.replace("**", "*"))));
            let below = pattern.iter().flat_map(|pattern| {
                self.unit.catalogue.files.range(start.descendants()).filter(|it| pattern.matches(it))
            });
            let found: Vec<String> = below.filter_map(|path| Some(path.below(&start)?.into())).collect();
            if found.is_empty() { vec![word.clone()] } else { found }
        };
        invocation.arguments.iter().flat_map(expand).collect()
    }
}
