//! The command line: a client of the daemon like any other, which prints reports and picks the exit code.

mod arguments;
mod call;
mod ci_report;
mod drop_in;
mod hooks;
mod output_file;
#[cfg(test)]
mod pages;
mod profile;
mod references;
mod report_file;
mod timings;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use self::arguments::{Arguments, Command, DaemonAction, Lint};
use self::call::Caller;
use crate::daemon::{parse, unless_error};
use crate::model::{Error, ErrorCode, Result, Root};
use crate::process::{launch, meter, strays, trace};
use crate::protocol::*;
use crate::reports::{self, Length, Page};
use crate::store::Home;
use crate::{daemon, mcp, workspace};

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const ERROR: u8 = 2;
const OVER_BUDGET: u8 = 3;
/// What a shell reports of a process that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == launch::LAUNCHER) {
        return launch::main(&std::env::args_os().skip(2).collect::<Vec<_>>());
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == trace::WRAPPER) {
        return trace::main(&std::env::args_os().skip(2).collect::<Vec<_>>());
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == meter::METER) {
        return meter::main(std::env::args_os().skip(2).map(|name| name.to_string_lossy().into_owned()).collect());
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == strays::WARDEN) {
        return strays::main(&std::env::args_os().skip(2).collect::<Vec<_>>());
    }
    if let Some(code) = drop_in::main() {
        return ExitCode::from(code);
    }
    let (json, outcome) = match Arguments::try_parse() {
        Ok(Arguments { root, json, no_daemon, full, command }) => {
            // A server's stdout is its client's.
            let is_server = matches!(command, Command::Lsp { .. } | Command::Mcp);
            (json && !is_server, Cli { root, json, no_daemon, full }.execute(command))
        }
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|argument| argument == "--json") => {
            (true, Err(Error::new(ErrorCode::InvalidRequest, usage.to_string().trim_start_matches("error: ").trim())))
        }
        Err(usage) => usage.exit(),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        print_error(error, json);
        ERROR
    }))
}

struct Cli {
    root: Option<PathBuf>,
    json: bool,
    no_daemon: bool,
    full: bool,
}

impl Cli {
    fn execute(&self, command: Command) -> Result<u8> {
        let lint = |Lint { files, fix }, linter: Option<&str>| {
            let request = LintRequest { files, fix, linter: linter.map(str::to_owned) };
            self.ask(command::LINT, request, reports::lint).map(|report| code_for(report.ok))
        };
        match command {
            Command::Run(run) if run.watch => self.watch(run.into_request(!self.json)?),
            Command::Run(run) => {
                let wanted = run.report.clone();
                self.run_reported(run.into_request(!self.json)?, &wanted).map(|report| match () {
                    () if report.cancelled => INTERRUPTED,
                    () if !report.errors.is_empty() && report.structured_failures.is_empty() => ERROR,
                    () if report.over_budget && report.structured_failures.is_empty() => OVER_BUDGET,
                    () => code_for(report.ok || report.dry_run),
                })
            }
            Command::Affected { files, symbols, since, no_mocks, report_out } => {
                self.affected(AffectedRequest { files, symbols, since, no_mocks }, report_out.as_deref())
            }
            Command::Graph { file, format } => {
                self.show(command::GRAPH, json!({ "file": file }), |report| reports::graph(report, format))
            }
            Command::Explain { test } => self.show(command::EXPLAIN, json!({ "test": test }), reports::explain),
            Command::Audit { targets, sample } => {
                self.ask(command::AUDIT, AuditRequest { targets, sample }, reports::audit).map(|report| match () {
                    () if report.cancelled => INTERRUPTED,
                    () if !report.errors.is_empty() && report.misses.is_empty() => ERROR,
                    () => code_for(report.ok),
                })
            }
            Command::Profile(asked) => self.profile(asked),
            Command::Lint(arguments) => lint(arguments, None),
            Command::Ruff(arguments) => lint(arguments, Some("ruff")),
            Command::Status => self.show(command::STATUS, (), reports::status),
            Command::Doctor => self.ask(command::DOCTOR, (), reports::doctor).map(|report| code_for(report.ok)),
            Command::Sync { settle } => self.show(command::SYNC, SyncRequest { settle }, reports::sync),
            Command::Invalidate { files } => {
                self.show(command::INVALIDATE, json!({ "files": files }), reports::invalidate)
            }
            Command::HookInstall { pre_push, uninstall } => self.install_hook(pre_push, uninstall),
            Command::HookRun { hook, all, remote } => self.run_hook(hook, all, remote.first().map(String::as_str)),
            Command::Register => self.show(command::REGISTER, (), reports::trust),
            Command::Unregister => self.show(command::UNREGISTER, (), reports::trust),
            Command::AuthorizeWorktrees { revoke } => {
                self.show(command::AUTHORIZE_WORKTREES, WorktreesRequest { revoke }, reports::worktrees)
            }
            Command::CacheExport { out } => self.show(command::CACHE_EXPORT, ExportRequest { out }, reports::export),
            Command::CacheImport { input } => {
                self.show(command::CACHE_IMPORT, ImportRequest { input }, reports::import)
            }
            // It needs no root, and so no daemon.
            Command::Workspaces => {
                let report = workspace::workspaces(&Home::locate()?);
                self.print(&report, self.text(&reports::workspaces(&report)))
            }
            Command::Lsp { .. } => daemon::relay(self.root.as_deref(), self.no_daemon).map(|()| SUCCESS),
            Command::Mcp => mcp::serve(self.root.clone(), self.no_daemon).map(|()| SUCCESS),
            Command::Completions { shell } => {
                let script = references::completions(shell);
                self.print(json!({ "script": script }), script)
            }
            Command::Manual { out } => {
                references::write_manual(&out)?;
                let folder = out.display().to_string();
                self.print(json!({ "folder": folder }), format!("Wrote the man pages to {folder}.\n"))
            }
            Command::Daemon { action: Some(DaemonAction::Stop { all }) } => self.stop_daemons(all),
            Command::Daemon { action: Some(DaemonAction::KeepWarm) } => {
                daemon::keep_warm(&Home::locate()?);
                Ok(SUCCESS)
            }
            Command::Daemon { action: None } => match daemon::serve(self.root()?, Home::locate()?)? {
                true => Ok(SUCCESS),
                false => self.print(
                    json!({ "running": true }),
                    "A daemon already serves this root. `tctx daemon stop` ends it.\n".into(),
                ),
            },
        }
    }

    fn stop_daemons(&self, all: bool) -> Result<u8> {
        let home = Home::locate()?;
        let sockets = if all { home.sockets() } else { vec![home.socket(&self.root()?)?] };
        let count = sockets.iter().filter(|socket| daemon::stop(socket)).count();
        let text = match count {
            0 => "No daemon was running.\n".into(),
            1 => "Stopped the daemon.\n".into(),
            _ => format!("Stopped {count} daemons.\n"),
        };
        self.print(json!({ "stopped": count > 0 }), text)
    }

    fn root(&self) -> Result<Root> {
        workspace::find_root(self.root.as_deref(), Path::new("."))
    }

    fn show<T: DeserializeOwned>(&self, name: &str, request: impl Serialize, draw: impl Fn(&T) -> Page) -> Result<u8> {
        if !self.json {
            return self.ask(name, request, draw).map(|_| SUCCESS);
        }
        // A large report takes longer to parse than to make.
        print(&format!("{}\n", unless_error(self.caller()?.call(name, &request)?)?));
        Ok(SUCCESS)
    }

    /// Prints the daemon's answer, and returns it.
    fn ask<T: DeserializeOwned>(&self, name: &str, request: impl Serialize, draw: impl Fn(&T) -> Page) -> Result<T> {
        self.ask_through(&mut self.caller()?, name, request, draw)
    }

    fn caller(&self) -> Result<Caller> {
        Ok(Caller::new(self.root()?, Home::locate()?, self.no_daemon))
    }

    fn affected(&self, request: AffectedRequest, report_out: Option<&Path>) -> Result<u8> {
        let Some(path) = report_out else { return self.show(command::AFFECTED, request, reports::affected) };
        let mut report: AffectedReport = parse(&self.caller()?.call(command::AFFECTED, &request)?)?;
        let date = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
        let written = report_file::write(path, &reports::affected_markdown(&report, &date))?;
        report.report_file = Some(written.display().to_string());
        self.print(&report, self.text(&reports::affected(&report)))
    }

    fn watch(&self, mut request: RunRequest) -> Result<u8> {
        let (mut caller, mut after) = (self.caller()?, None);
        loop {
            let WaitReport { batch } = parse(&caller.call(command::WAIT, &WaitRequest { after })?)?;
            let is_first = after.replace(batch).is_none();
            match self.ask_through(&mut caller, command::RUN, &request, reports::run) {
                Ok(report) if report.cancelled => return Ok(INTERRUPTED),
                Ok(_) => {}
                Err(error) if is_first || error.code == ErrorCode::Internal => return Err(error),
                // The next save may mend it.
                Err(error) => print_error(error, self.json),
            }
            if !self.json {
                print(&self.text(&reports::watching()));
            }
            request.no_rerun_failed = true;
        }
    }

    fn ask_through<T: DeserializeOwned>(
        &self,
        caller: &mut Caller,
        name: &str,
        request: impl Serialize,
        draw: impl Fn(&T) -> Page,
    ) -> Result<T> {
        let document = caller.call(name, &request)?;
        let report = parse(&document)?;
        print(&if self.json { format!("{document}\n") } else { self.text(&draw(&report)) });
        Ok(report)
    }

    fn text(&self, page: &Page) -> String {
        render(page, self.full, std::io::stdout().is_terminal())
    }

    fn print(&self, report: impl Serialize, text: String) -> Result<u8> {
        if self.json {
            print_json(report)
        } else {
            print(&text)
        }
        Ok(SUCCESS)
    }
}

/// Whoever reads a pipe may be an agent.
fn render(page: &Page, is_full: bool, is_terminal: bool) -> String {
    if is_full || is_terminal {
        return page.render(if is_full { Length::Full } else { Length::Terminal });
    }
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let drop_in = words.next().and_then(|program| drop_in::named_by(&program));
    let words: Vec<String> = ["tctx".into(), "--full".into()].into_iter().chain(drop_in).chain(words).collect();
    page.render(Length::Short { whole: &shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default() })
}

fn print_error(error: Error, json: bool) {
    if json {
        print_json(ErrorReport { error })
    } else {
        let is_full = std::env::args_os().any(|argument| argument == "--full");
        let text = render(&reports::error(&error), is_full, std::io::stderr().is_terminal());
        drop(std::io::stderr().write_all(text.as_bytes()))
    }
}

fn code_for(ok: bool) -> u8 {
    if ok { SUCCESS } else { FAILURE }
}

fn print_json(report: impl Serialize) {
    print(&(serde_json::to_string(&Document::new(report)).unwrap_or_default() + "\n"));
}

/// A reader that has seen enough, such as `head`, does not change the verdict.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}
