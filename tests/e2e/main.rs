//! End-to-end tests: the real binary, with real runners and a real editor, on scratch copies of small projects.
//!
//! They use the tools that `scripts/install-test-tools` puts in `target/tools`.

#[macro_use]
mod harness;

#[allow(dead_code, reason = "the unit tests use the rest")]
#[path = "../../server/dice.rs"]
mod dice;

mod affected;
mod audit;
mod background;
mod background_limits;
mod bad_input;
mod bridges;
mod builds;
mod bundles;
mod caching;
mod choosing;
mod ci_page;
mod ci_reports;
mod command_runner;
mod commands;
mod cpp;
mod cpp_affected;
mod csharp;
mod daemon;
mod databases;
mod drop_ins;
#[cfg(target_os = "linux")]
mod faults;
mod functions;
mod garbled_probes;
mod go;
mod go_lint;
mod go_live;
mod helix;
mod hooks;
mod install;
mod interpreters;
mod interruption;
mod js_affected;
mod js_lint;
mod js_live;
mod js_runners;
mod jvm;
mod jvm_gradle;
mod large_trees;
mod layering;
mod lsp_commands;
mod lsp_diagnostics;
mod lsp_functions;
mod lsp_lenses;
mod lsp_protocol;
mod lsp_shortcuts;
mod lsp_tree;
mod mcp;
mod model;
mod neovim;
mod other_users;
mod parity;
mod plugins;
mod polyglot;
mod profile;
mod races;
mod remote;
mod ruff;
mod rust;
mod rust_cargo;
mod rust_editor;
mod rust_processes;
mod scenarios;
mod scheduling;
mod selection;
mod services;
mod settings;
mod short_answers;
mod symbols;
mod terminal;
mod trust;
mod vscode;
mod warm;
mod watch;
mod watcher;
mod worktrees;
