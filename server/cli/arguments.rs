//! The command line's grammar. The comments here are its help text, and the text of `docs/reference/cli.md`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::model::Result;
use crate::protocol::{Budget, DEFAULT_BRANCH, RunRequest, Shard};
use crate::reports::GraphFormat;

/// A test sidecar: it knows what each test depends on, and runs only what an edit can affect
#[derive(Parser)]
#[command(name = "tctx", version, after_help = super::drop_in::help())]
pub struct Arguments {
    /// The project's folder [default: the enclosing git work tree, else the nearest folder with a manifest or tctx.toml, else the current one]
    #[arg(long, global = true, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Do the work in this process
    #[arg(long, global = true)]
    pub no_daemon: bool,
    /// Print all of the text, which is otherwise kept to a screenful, or to 8 KB for a pipe
    #[arg(long, global = true)]
    pub full: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Give verdicts for the selected tests, executing only those with no valid result
    Run(Run),
    /// List the tests that a change reaches, and why, without running any
    Affected {
        /// A changed file or folder [default: the uncommitted changes]
        #[arg(long = "file", value_name = "FILE")]
        files: Vec<String>,
        /// A function, class, constant or module, such as shop.cart::Cart.total
        #[arg(long = "symbol", value_name = "SYMBOL")]
        symbols: Vec<String>,
        /// Also what was committed since the merge base with this branch or commit [bare: the remote's default branch]
        #[arg(long, value_name = "REF", num_args = 0..=1, default_missing_value = DEFAULT_BRANCH)]
        since: Option<String>,
        /// Leave out tests that reach the change only by mocking it
        #[arg(long)]
        no_mocks: bool,
        /// Also write the report as Markdown. If the file exists, its name gets a number
        #[arg(long, value_name = "FILE")]
        report_out: Option<PathBuf>,
    },
    /// Show what a file depends on, what depends on it, and the variables that it names
    Graph {
        /// The file in the middle
        file: String,
        /// How to draw it
        #[arg(long, value_enum, default_value = "text")]
        format: GraphFormat,
    },
    /// Show the current failures, or why a test is cached or stale
    Explain {
        /// A test [default: the failures, with their suspects]
        test: Option<String>,
    },
    /// Execute the tests for real, and name each failure that the cache would have hidden
    Audit {
        /// As for `run` [default: every test]
        #[arg(value_name = "TARGET")]
        targets: Vec<String>,
        /// Execute only a random share of the cached tests, such as 5%
        #[arg(long, value_name = "SHARE", allow_hyphen_values = true)]
        sample: Option<String>,
    },
    /// Execute the tests for real, and show where the time goes
    Profile(super::profile::Profile),
    /// Run the project's own linters
    Lint(Lint),
    /// Run the project's own Ruff
    Ruff(Lint),
    /// Count the files and tests, list the projects, and give the miss rate of the audits
    Status,
    /// Name the tools that were found, and say what to do about those that were not
    Doctor,
    /// Look at every file again, whatever the watcher saw
    Sync {
        /// Then wait until background work is done
        #[arg(long)]
        settle: bool,
    },
    /// Forget results, so that the tests run again
    Invalidate {
        /// Only those of the tests that this file reaches
        #[arg(long = "file", value_name = "FILE")]
        files: Vec<String>,
    },
    /// List the roots that tctx knows
    Workspaces,
    /// Trust the root to run its tests and linters
    Register,
    /// Withdraw that trust
    Unregister,
    /// Add a git hook that tests each commit, and keep any hook that is there
    HookInstall {
        /// Test each push instead
        #[arg(long)]
        pre_push: bool,
        /// Put everything back as it was
        #[arg(long)]
        uninstall: bool,
    },
    /// Do what that hook does, for a program that manages hooks
    HookRun {
        /// The hook's name
        #[arg(value_enum)]
        hook: super::hooks::Hook,
        /// Every test, not only those that the changes reach
        #[arg(long)]
        all: bool,
        /// The name and address of the remote, as git gives them to a pre-push hook
        remote: Vec<String>,
    },
    /// Trust every work tree of the root's git repository, now and to come
    AuthorizeWorktrees {
        /// Withdraw that trust
        #[arg(long)]
        revoke: bool,
    },
    /// Write the stored results to a bundle, for another checkout or machine
    CacheExport {
        /// The bundle to write
        #[arg(long, value_name = "FILE")]
        out: String,
    },
    /// Add the results in a bundle to those that are stored
    CacheImport {
        /// The bundle to read
        #[arg(long, value_name = "FILE")]
        input: String,
    },
    /// Print a completion script for a shell
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Write the man pages
    Manual {
        /// The folder to write them to
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Serve the Language Server Protocol on stdio
    Lsp {
        /// Some editors insist on passing this
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Serve the Model Context Protocol on stdio, for coding agents
    Mcp,
    /// Serve the root in the foreground. Every other command starts a daemon when it needs one
    Daemon {
        #[command(subcommand)]
        action: Option<DaemonAction>,
    },
}

#[derive(Subcommand)]
pub enum DaemonAction {
    /// Stop the root's daemon, and any tests that it is running
    Stop {
        /// Those of all roots
        #[arg(long)]
        all: bool,
    },
    /// Keep a daemon up for every trusted root, until this is ended. It is meant for a service manager
    KeepWarm,
}

#[derive(Args)]
pub struct Run {
    /// A folder, a test file, a source file (meaning the tests it reaches) or a test id, FILE::NAME
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Every test, which is also the default
    #[arg(long, conflicts_with_all = ["targets", "since"])]
    all: bool,
    /// The tests reached by what has changed since the merge base with this branch or commit [bare: the remote's default branch]
    #[arg(long, value_name = "REF", num_args = 0..=1, default_missing_value = DEFAULT_BRANCH)]
    since: Option<String>,
    /// List what would run, with the runners' own commands and a time estimate, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Only tests whose names match, as in pytest
    #[arg(short = 'k', value_name = "EXPR", allow_hyphen_values = true)]
    keyword: Option<String>,
    /// Only tests whose markers match, as in pytest
    #[arg(short = 'm', value_name = "EXPR")]
    marker: Option<String>,
    /// Stop at the first failure
    #[arg(short = 'x')]
    fail_fast: bool,
    /// Execute every selected test, and store the results
    #[arg(long)]
    no_cache: bool,
    /// Show a failure from the cache while its inputs are unchanged
    #[arg(long)]
    no_rerun_failed: bool,
    /// First apply the linters' safe fixes to the changed files
    #[arg(long, visible_alias = "ruff-fix")]
    fix: bool,
    /// Stop after this long, such as 30s, having run the likeliest failures first. Exits 3 if tests are left
    #[arg(long, value_name = "TIME")]
    budget: Option<Budget>,
    /// Execute the tests this many times, and give each one's failure rate
    #[arg(long, value_name = "N", conflicts_with = "watch")]
    repeat: Option<NonZeroU32>,
    /// Only one of N parts of the test files, which are the same on every machine
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Balance the parts by the durations in these outputs of `run --json`. Give every shard the same
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "shard")]
    timings: Vec<PathBuf>,
    /// Give the verdicts again after each save, until Ctrl-C. With --json, one document a line
    #[arg(long, conflicts_with = "no_cache")]
    pub watch: bool,
    #[command(flatten)]
    pub report: super::ci_report::CiReport,
}

impl Run {
    pub fn into_request(self, brief: bool) -> Result<RunRequest> {
        let Run { targets, all, since, dry_run, keyword, marker, fail_fast, no_cache, no_rerun_failed, fix, .. } = self;
        Ok(RunRequest {
            targets,
            all,
            since,
            dry_run,
            keyword,
            marker,
            fail_fast,
            no_cache,
            no_rerun_failed,
            fix,
            budget: self.budget,
            repeat: self.repeat,
            shard: self.shard,
            timings: super::timings::read(&self.timings)?,
            brief,
            ..RunRequest::default()
        })
    }
}

#[derive(Args)]
pub struct Lint {
    /// Files or folders [default: every file]
    #[arg(value_name = "FILE")]
    pub files: Vec<String>,
    /// Apply the safe fixes
    #[arg(long)]
    pub fix: bool,
}
