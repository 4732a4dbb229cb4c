//! The tools: what a model is told of each, and the command and the report that stand behind it.

use std::sync::LazyLock;

use rmcp::model::{JsonObject, Tool};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::daemon::parse;
use crate::model::{Error, ErrorCode, Result};
use crate::protocol::command;
use crate::reports::{self, GraphFormat, Page};

pub const WORKSPACES: &str = "test_workspaces";

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let mut tools: Vec<Value> = serde_json::from_str(include_str!("tools.json")).expect("the file is valid");
    for tool in &mut tools {
        let has_root = tool["name"] != WORKSPACES;
        let schema = &mut tool["inputSchema"];
        (schema["type"], schema["additionalProperties"]) = ("object".into(), false.into());
        if has_root {
            let description =
                "The project's folder. Leave it out if a path is absolute, or to stay in the same project.";
            schema["properties"]["root"] = json!({ "type": "string", "description": description });
        }
    }
    serde_json::from_value(tools.into()).expect("the file describes tools")
});

/// One call, as a command of the daemon.
pub struct Call {
    pub command: &'static str,
    pub request: JsonObject,
    pub root: Option<String>,
    pub draw: fn(&RawValue) -> Result<Page>,
}

impl Call {
    /// Nothing for a tool that needs no daemon.
    pub fn new(tool: &Tool, mut request: JsonObject) -> Result<Option<Call>> {
        // Some models fill in every property.
        request.retain(|_, value| !value.is_null() && value != "");
        check(tool, &request)?;
        let root = request.remove("root").and_then(|root| root.as_str().map(Into::into));
        let (command, draw): (_, fn(&RawValue) -> Result<Page>) = match &*tool.name {
            "test_run" => (command::RUN, |it| drawn(it, reports::run)),
            "test_affected" => (command::AFFECTED, |it| drawn(it, reports::affected)),
            "test_graph" => (command::GRAPH, |it| drawn(it, |graph| reports::graph(graph, GraphFormat::Text))),
            "test_explain" => (command::EXPLAIN, |it| drawn(it, reports::explain)),
            "test_status" => (command::STATUS, |it| drawn(it, reports::status)),
            "test_sync" => (command::SYNC, |it| drawn(it, reports::sync)),
            "test_invalidate" => (command::INVALIDATE, |it| drawn(it, reports::invalidate)),
            _ => return Ok(None),
        };
        if command == command::RUN {
            request.extend(["focus", "require_trust", "brief"].map(|name| (name.into(), true.into())));
        }
        Ok(Some(Call { command, request, root, draw }))
    }

    /// The arguments that name files.
    pub fn paths(&self) -> Vec<&str> {
        let values = ["targets", "files", "file", "test"].into_iter().filter_map(|name| self.request.get(name));
        values.flat_map(each).filter_map(Value::as_str).collect()
    }

    /// The same call for a shell, with nothing cut.
    pub fn in_full(&self, root: &str) -> String {
        let mut words = vec!["tctx", "--full", "--root", root, self.command.trim_start_matches("tctx.")];
        let mut rest: Vec<String> = Vec::new();
        for (name, value) in
            self.request.iter().flat_map(|(name, values)| each(values).iter().map(move |it| (name, it)))
        {
            let flag = match &**name {
                "focus" | "require_trust" | "brief" | "fix" | "no_cache" | "no_rerun_failed" => continue,
                "targets" | "file" | "test" => None,
                "files" | "symbols" => Some(format!("--{}", name.trim_end_matches('s'))),
                "keyword" => Some("-k".into()),
                "marker" => Some("-m".into()),
                "fail_fast" => Some("-x".into()),
                name => Some(format!("--{}", name.replace('_', "-"))),
            };
            match value {
                Value::Bool(is_set) => rest.extend(flag.filter(|_| *is_set)),
                Value::String(text) => rest.extend(flag.into_iter().chain([text.clone()])),
                number => rest.extend(flag.into_iter().chain([number.to_string()])),
            }
        }
        words.extend((self.command == command::RUN).then_some("--no-rerun-failed"));
        words.extend(rest.iter().map(String::as_str));
        shlex::try_join(words).unwrap_or_default()
    }
}

fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn drawn<T: DeserializeOwned>(document: &RawValue, draw: impl Fn(&T) -> Page) -> Result<Page> {
    parse(document).map(|report| draw(&report))
}

/// Not every client holds a model to the schema.
fn check(tool: &Tool, arguments: &JsonObject) -> Result<()> {
    let no_properties = JsonObject::new();
    let properties = tool.input_schema.get("properties").and_then(Value::as_object).unwrap_or(&no_properties);
    for (name, value) in arguments {
        let (is_valid, expected) = match properties.get(name).and_then(|property| property["type"].as_str()) {
            Some("array") => (value.as_array().is_some_and(|it| it.iter().all(Value::is_string)), "a list of strings"),
            Some("boolean") => (value.is_boolean(), "true or false"),
            Some("integer") => (value.as_u64().is_some_and(|number| number > 0), "a whole number from 1"),
            Some(_) => (value.is_string(), "a string"),
            None => {
                let message = format!("{} has no argument `{name}`. Leave it out, or use another", tool.name);
                let candidates = properties.keys().cloned().collect();
                return Err(Error { candidates, ..Error::new(ErrorCode::InvalidRequest, message) });
            }
        };
        if !is_valid {
            return Err(Error::new(ErrorCode::InvalidRequest, format!("`{name}` must be {expected}. Correct it")));
        }
    }
    Ok(())
}
