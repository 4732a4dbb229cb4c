//! `tctx pytest` and its kin: answers from the daemon where it can, and otherwise becomes the real runner.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::{Cli, INTERRUPTED, parse, print_error};
use crate::languages::{Call, DROP_INS, DropIn};
use crate::model::{Context, Error, ErrorCode, Result, name_from_text, text_from_name};
use crate::process::{block_on, replace_with};
use crate::protocol::{DropInReport, DropInRequest, RunReport, command};
use crate::reports;

/// What a shell reports of a command that it cannot find. The lower codes are the runner's.
const NOT_FOUND: u8 = 127;

/// For the end of `tctx --help`.
pub fn help() -> String {
    let names: Vec<String> = DROP_INS.iter().map(|drop_in| drop_in.name()).collect();
    format!("Drop-ins, which take the runner's own arguments and give its exit codes:\n  {}", names.join(", "))
}

/// The command that a link of this name stands for.
pub fn named_by(program: &str) -> Option<String> {
    let name = Path::new(program).file_name()?.to_str()?.strip_prefix("tctx-")?;
    DROP_INS.iter().map(|drop_in| drop_in.name()).find(|own| own == name)
}

/// Nothing unless the command line calls a drop-in. All that follows its name is the runner's, so clap sees none of it.
pub fn main() -> Option<u8> {
    let mut words = std::env::args_os();
    let program = words.next()?;
    let program = Path::new(&program).file_name()?.to_str()?;
    let named = |name: &str| DROP_INS.iter().copied().find(|drop_in| drop_in.name() == name);
    let mut cli = Cli { root: None, json: false, no_daemon: false, full: false };
    let (drop_in, is_test) = if let Some(drop_in) = program.strip_prefix("tctx-").and_then(named) {
        (drop_in, true)
    } else if let Some(&drop_in) = DROP_INS.iter().find(|drop_in| drop_in.words()[0] == program) {
        // A link with the runner's own name gets its other commands too.
        let verb = &drop_in.words()[1..];
        let is_test = std::env::args_os().skip(1).take(verb.len()).eq(verb.iter().map(OsString::from));
        words.by_ref().take(if is_test { verb.len() } else { 0 }).for_each(drop);
        (drop_in, is_test)
    } else {
        loop {
            match text_from_name(&words.next()?).as_str() {
                "--json" => cli.json = true,
                "--no-daemon" => cli.no_daemon = true,
                "--full" => cli.full = true,
                "--root" => cli.root = Some(words.next()?.into()),
                word => match word.strip_prefix("--root=") {
                    Some(root) => cli.root = Some(name_from_text(root).into()),
                    None => break (named(word)?, true),
                },
            }
        }
    };
    // There is no plain call to go by outside the root that was named, so it is taken as one made there.
    if let Some(root) = cli.root.as_ref().and_then(|named| named.canonicalize().ok())
        && !std::env::current_dir().is_ok_and(|folder| folder.starts_with(&root))
        && std::env::set_current_dir(&root).is_ok()
    {
        cli.root = Some(root);
    }
    let arguments = words.map(|word| text_from_name(&word)).collect();
    let (context, is_interactive) = (Arc::new(Context::of_this_process()), std::io::stdin().is_terminal());
    Some(cli.stand_in(drop_in, &Call { arguments, context, is_interactive }, is_test))
}

#[derive(Serialize)]
struct Answer<'a> {
    exit_code: u8,
    #[serde(flatten)]
    run: &'a RunReport,
}

impl Cli {
    fn stand_in(&self, drop_in: &dyn DropIn, call: &Call, is_test: bool) -> u8 {
        let (root, name) = (self.root().ok(), drop_in.words()[0]);
        // A name that is not UTF-8 would not reach the runner as it is.
        let is_text = call.arguments.iter().all(|word| name_from_text(word) == OsStr::new(word));
        if is_test && is_text && root.is_some() && drop_in.knows(&call.arguments) {
            match self.serve(drop_in, call) {
                Ok(Some(code)) => return code,
                Ok(None) => {}
                Err(error) => {
                    let message = format!("{}. Starting {name} without the cache", error.message);
                    print_error(Error { message, ..error }, false);
                }
            }
        }
        let arguments = if is_test { drop_in.real_arguments(&call.arguments) } else { call.arguments.clone() };
        let arguments: Vec<OsString> = arguments.iter().map(|word| name_from_text(word)).collect();
        let programs = block_on(drop_in.programs(root.as_ref(), call));
        let variable = is_test.then(|| block_on(async { Ok(drop_in.real_variable(root.as_ref(), call).await) }));
        let variable = variable.and_then(Result::ok).flatten();
        let error = programs.map_or_else(|error| error, |programs| replace_with(name, &programs, &arguments, variable));
        print_error(Error { code: ErrorCode::MissingRunner, ..error }, self.json);
        NOT_FOUND
    }

    fn serve(&self, drop_in: &dyn DropIn, call: &Call) -> Result<Option<u8>> {
        let (name, arguments) = (drop_in.name(), call.arguments.clone());
        let request = DropInRequest { name, arguments, interactive: call.is_interactive, brief: !self.json };
        let DropInReport { exit_code, run } = parse(&self.caller()?.call(command::DROP_IN, &request)?)?;
        let Some(run) = run else { return Ok(None) };
        let interrupted = drop_in.code_when_interrupted().unwrap_or(INTERRUPTED);
        let exit_code = exit_code.filter(|_| !run.cancelled).unwrap_or(interrupted);
        self.print(Answer { exit_code, run: &run }, self.text(&reports::drop_in(&run)))?;
        Ok(Some(exit_code))
    }
}
