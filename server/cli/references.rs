//! Shell completions and manual pages, made from the command line's grammar.

use std::path::Path;

use clap::{Arg, CommandFactory, ValueHint};
use clap_complete::Shell;

use super::arguments::Arguments;
use crate::languages::DROP_INS;
use crate::model::{Error, Result};

pub fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar(), "tctx", &mut script);
    String::from_utf8_lossy(&script).into()
}

/// One for tctx, and one for each command.
pub fn write_manual(folder: &Path) -> Result<()> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(grammar(), folder));
    written.map_err(Error::cannot(format!("write the manual to {}", folder.display())))
}

/// With the drop-ins, which clap never sees when they are called.
pub(super) fn grammar() -> clap::Command {
    let drop_ins = DROP_INS.iter().map(|drop_in| {
        let runner = drop_in.words().join(" ");
        let arguments = Arg::new("ARGUMENT").num_args(0..).allow_hyphen_values(true).value_hint(ValueHint::AnyPath);
        clap::Command::new(drop_in.name())
            .about(format!("Stand in for {runner}, with its arguments and exit codes"))
            .arg(arguments.help(format!("As for {runner}")))
    });
    Arguments::command().subcommands(drop_ins).after_help(None).after_long_help(AFTERWORD)
}

const AFTERWORD: &str =
    "Exit codes: 0 if the tests pass, 1 if a test or a build fails, 2 for wrong usage or a missing \
tool, and 3 if a budget left tests unverified.

Variables: TCTX_HOME names the folder for all state, TCTX_SPECULATE=0 turns background runs off, and TCTX_LOG is a \
filter for the log. Settings are in an optional tctx.toml at the root.";
