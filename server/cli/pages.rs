//! Makes the pages of `docs/reference`, and checks that they are up to date.

use std::path::Path;

use clap::{Arg, Command};
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::references::grammar;
use crate::model::Config;

const REWRITE: &str = "TCTX_TEST_REWRITE=1 cargo test --bin tctx pages";

#[test]
fn the_command_line_reference_is_up_to_date() {
    let mut tctx = grammar().disable_help_subcommand(true);
    tctx.build();
    let mut page = "# Command line reference\n\nThe flags of this first table work before or after any command. \
                    [Command line](../cli.md) explains targets, exit codes and the daemon.\n"
        .to_owned();
    page += &arguments(tctx.get_arguments());
    page.extend(tctx.get_subcommands().map(|command| section("tctx", command)));
    check("cli.md", "server/cli/arguments.rs", &page);
}

#[test]
fn the_settings_reference_is_up_to_date() {
    let generator = SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
    let schema = generator.into_root_schema_for::<Config>().to_value();
    let mut page =
        "# Settings reference\n\nEvery key of `tctx.toml`. [Settings](../settings.md) explains the kinds of \
                    value, and lists the environment variables.\n"
            .to_owned();
    page += &keys(&schema);
    for (name, setting) in properties(&schema) {
        let Some(table) = table_of(setting) else { continue };
        let (heading, note) =
            if table == setting { (format!("[{name}]"), "") } else { (format!("[[{name}]]"), " It may repeat.") };
        page += &format!("\n## `{heading}`\n\n{}{note}\n{}", description(name, setting), keys(table));
    }
    check("settings.md", "server/model/config.rs", &page);
}

fn check(name: &str, source: &str, page: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference").join(name);
    let page = format!("<!-- Generated from {source} by `{REWRITE}`. -->\n{page}");
    if std::env::var_os("TCTX_TEST_REWRITE").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|stored| stored == page);
    assert!(is_current, "docs/reference/{name} is out of date. Rewrite it with `{REWRITE}`");
}

fn section(parent: &str, command: &Command) -> String {
    let name = format!("{parent} {}", command.get_name());
    let about = command.get_about().unwrap_or_else(|| panic!("`{name}` needs a comment"));
    let own = arguments(command.get_arguments().filter(|it| !it.is_global_set() && it.get_id() != "help"));
    let below: String = command.get_subcommands().map(|below| section(&name, below)).collect();
    format!("\n## `{name}`\n\n{about}.\n{own}{below}")
}

fn arguments<'a>(all: impl Iterator<Item = &'a Arg>) -> String {
    let row = |argument: &Arg| {
        let mut help = argument.get_help().unwrap_or_else(|| panic!("`{argument}` needs a comment")).to_string();
        let mut note = |what: &str, words: Vec<String>| {
            help.extend((!words.is_empty()).then(|| format!(" [{what}: {}]", words.join(", "))));
        };
        note("also", argument.get_visible_aliases().iter().flatten().map(|alias| format!("`--{alias}`")).collect());
        if argument.get_action().takes_values() {
            note("one of", argument.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).collect());
            note("default", argument.get_default_values().iter().map(|it| format!("`{}`", it.display())).collect());
        }
        let repeats =
            matches!(argument.get_action(), clap::ArgAction::Append) && !argument.to_string().ends_with("...");
        help.extend(repeats.then_some(" [may repeat]"));
        help.extend((argument.is_required_set() && !argument.is_positional()).then_some(" [required]"));
        let short = argument.get_short().filter(|_| argument.get_long().is_some());
        vec![format!("{}`{argument}`", short.map(|letter| format!("`-{letter}`, ")).unwrap_or_default()), help]
    };
    table(&["argument", "means"], all.filter(|it| !it.is_hide_set()).map(row).collect())
}

fn properties(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table["properties"].as_object().into_iter().flatten()
}

/// For a setting that is a table, or a list of tables.
fn table_of(setting: &Value) -> Option<&Value> {
    [setting, &setting["items"]].into_iter().find(|it| it["properties"].is_object())
}

fn keys(parent: &Value) -> String {
    let row = |(name, setting): (&String, &Value)| {
        let default = match &setting["default"] {
            _ if parent["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into())) => {
                "required".into()
            }
            Value::Null => String::new(),
            value => format!("`{value}`"),
        };
        vec![format!("`{name}`"), kind(setting), default, description(name, setting)]
    };
    let plain = properties(parent).filter(|(_, setting)| table_of(setting).is_none());
    table(&["key", "value", "default", "means"], plain.map(row).collect())
}

fn kind(setting: &Value) -> String {
    // An optional one has two types, and the second is null.
    match (setting["type"].as_str().or(setting["type"][0].as_str()).unwrap(), setting["format"].as_str()) {
        ("array", _) => format!("list of {}s", kind(&setting["items"])),
        ("string", Some(own)) => own.into(),
        (plain, _) => plain.into(),
    }
}

fn description(name: &str, setting: &Value) -> String {
    setting["description"].as_str().unwrap_or_else(|| panic!("`{name}` needs a comment")).replace('\n', " ")
}

/// Nothing without rows.
fn table(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let line = |cells: Vec<String>| {
        format!("| {} |\n", Vec::from_iter(cells.iter().map(|it| it.replace('|', "\\|"))).join(" | "))
    };
    let start = [headings.iter().map(|&it| it.into()).collect(), vec!["---".into(); headings.len()]];
    std::iter::once("\n".into()).chain(start.into_iter().chain(rows).map(line)).collect()
}
