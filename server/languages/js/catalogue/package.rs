//! `package.json`.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::languages::js::names::is_among;
use crate::languages::js::patterns::{Pattern, glob_in};
use crate::model::{Digest, FilePath};

/// No runner or compiler acts on these. What is installed counts by itself, and so does the script that runs the tests.
const INERT: &str = "version description keywords homepage bugs license author contributors maintainers funding \
    repository scripts private publishConfig files lint-staged simple-git-hooks prettier eslintConfig packageManager";

#[derive(Debug)]
pub struct Package {
    pub json: Value,
    /// As written, since the order of conditions matters.
    pub text: String,
    /// Why it could not be read.
    pub problem: Option<String>,
    /// Of the fields that can change a run.
    pub fingerprint: Digest,
    /// A workspace lists it.
    pub is_member: bool,
}

impl Package {
    pub fn parse(bytes: &[u8]) -> Package {
        let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let (fingerprint, problem) = match serde_json::from_str::<BTreeMap<String, &RawValue>>(&text) {
            Ok(mut fields) => {
                fields.retain(|name, _| !is_among(INERT, name));
                let fields: Vec<_> = fields.into_iter().map(|(name, value)| (name, value.get())).collect();
                (Digest::of_value(&fields), None)
            }
            Err(error) => (Digest::of(bytes), Some(error.to_string())),
        };
        Package { json: serde_json::from_str(&text).unwrap_or_default(), text, problem, fingerprint, is_member: false }
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let kinds = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
        kinds.into_iter().filter_map(|kind| self.json[kind].as_object()).flat_map(|all| all.keys()).map(String::as_str)
    }

    pub fn depends_on(&self, name: &str) -> bool {
        self.dependencies().any(|it| it == name)
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.json["scripts"][name].as_str()
    }

    /// The patterns for the folders of its workspace, each with whether it takes them or leaves them out.
    pub fn members(&self, folder: &FilePath, pnpm_workspace: &str) -> Vec<(Pattern, bool)> {
        let own = &self.json["workspaces"];
        let listed = own.as_array().or(own["packages"].as_array()).into_iter().flatten().filter_map(Value::as_str);
        let section = pnpm_workspace.lines().skip_while(|line| !line.contains("packages:"));
        let items = section.enumerate().take_while(|(at, line)| *at == 0 || !line.starts_with(char::is_alphabetic));
        let items = items.flat_map(|(_, line)| line.split('#').next().unwrap_or_default().split([' ', ',', '[', ']']));
        let pattern = |glob: &str| {
            let (glob, is_taken) = glob.strip_prefix('!').map_or((glob, true), |rest| (rest, false));
            (Pattern::parse(&glob_in(folder, glob.trim_end_matches('/'))), is_taken)
        };
        listed.chain(items.map(|it| it.trim_matches(['"', '\''])).filter(|it| it.len() > 1)).map(pattern).collect()
    }

    /// The files that it names as its entry points, relative to its folder. They may hold a `*`.
    pub fn entries(&self) -> Vec<&str> {
        let (mut pending, mut found) = (["exports", "main", "module"].map(|it| &self.json[it]).to_vec(), Vec::new());
        while let Some(value) = pending.pop() {
            match value {
                Value::String(path) => found.push(path.trim_start_matches("./")),
                Value::Array(values) => pending.extend(values),
                Value::Object(values) => pending.extend(values.values()),
                _ => {}
            }
        }
        found
    }
}
