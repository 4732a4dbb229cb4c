//! The rustdoc commands of `cargo test --doc`. Cargo would run them for every package, and choosing packages changes
//! their features, so tctx has it print them once and runs the ones that it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Session;
use crate::languages::rust::cargo::metadata::Package;
use crate::model::{Digest, Error, ErrorCode, FilePath, Result};
use crate::process::{Command, find_program};

/// Stands in for rustdoc while cargo prints its commands.
const IDLE_PROGRAM: &str = "true";

#[derive(Default)]
pub struct RustdocMemory {
    /// With the hash of all that they follow from.
    commands: Mutex<Option<(Digest, Arc<[Rustdoc]>)>>,
    /// By a library's root: its files that, when last listed, held doctests which rustdoc names after another file.
    pub(super) hosts: Mutex<BTreeMap<FilePath, BTreeSet<FilePath>>>,
}

#[derive(Debug, PartialEq)]
pub struct Rustdoc {
    variables: Vec<(String, String)>,
    arguments: Vec<String>,
}

impl Rustdoc {
    pub fn is_for(&self, package: &Package) -> bool {
        self.variables.iter().any(|(name, value)| name == "CARGO_MANIFEST_DIR" && Path::new(value) == package.folder())
    }

    pub fn has_runner(&self) -> bool {
        self.arguments.iter().any(|word| word == "--test-runtool" || word == "--runtool")
    }

    /// From the text between the backticks, which cargo quotes as for a shell.
    fn parse(text: &str) -> Option<Rustdoc> {
        let words = shlex::split(text)?;
        let at = words.iter().position(|word| !word.contains('=')).filter(|&at| words[at] == IDLE_PROGRAM)?;
        let variables = words[..at].iter().filter_map(|word| word.split_once('='));
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Some(Rustdoc { variables, arguments: words[at + 1..].to_vec() })
    }

    /// A value may hold line ends and backticks.
    fn all_in(printed: &str) -> Vec<Rustdoc> {
        let command = |(at, mark): (usize, &str)| {
            let rest = &printed[at + mark.len()..];
            let text = rest.match_indices("`\n").map(|(end, _)| &rest[..end]).find(|text| shlex::split(text).is_some());
            Rustdoc::parse(text?)
        };
        printed.match_indices(" Running `").filter_map(command).collect()
    }
}

impl Session<'_> {
    pub(super) async fn rustdoc_commands(&self) -> Result<Arc<[Rustdoc]>> {
        let (cargo, memory) = (self.cargo, &self.unit.memory.rustdoc);
        let outputs = self.build.compiled.iter().flat_map(|it| &it.artifact.filenames).map(|it| it.to_string_lossy());
        let scripts =
            self.build.scripts.iter().map(|it| (&it.run.cfgs, &it.run.env, &it.run.linked_paths, &it.run.linked_libs));
        let facets = self.view.resolved.as_ref().ok().map(|resolved| &resolved.facets);
        let variables = (self.view.settings.variables(&cargo.context), cargo.context.get("LD_LIBRARY_PATH"));
        let key =
            Digest::of_value(&(&self.view.tools, facets, variables, Vec::from_iter(outputs), Vec::from_iter(scripts)));
        if let Some((_, commands)) = memory.commands.lock().as_ref().filter(|(known, _)| *known == key) {
            return Ok(commands.clone());
        }

        let command = cargo.command("test").args(["--doc", "-vv"]).args(self.selection).args(&cargo.arguments.cargo);
        let command = command.arg(format!("--config=build.rustdoc=\"{IDLE_PROGRAM}\"")).env_remove("RUSTDOC");
        let mut printed = String::new();
        let mut on_line = |line: &[u8]| printed.extend([&*String::from_utf8_lossy(line), "\n"]);
        let (status, _) = command.in_background(self.job.is_background).lines(true, self.cancel, &mut on_line).await?;
        let commands: Arc<[Rustdoc]> = Rustdoc::all_in(&printed).into();
        if self.cancel.is_cancelled() {
            return Ok(commands);
        }
        if !status.success() || (commands.is_empty() && printed.contains(" Doc-tests ")) {
            let end =
                printed.lines().rev().take(10).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("\n");
            let message = format!(
                "cannot find the doctests. Run `cargo test --doc` in {} to see why.\n{end}",
                cargo.folder.display()
            );
            return Err(Error::new(ErrorCode::RunnerFailed, message));
        }
        *memory.commands.lock() = Some((key, commands.clone()));
        Ok(commands)
    }

    /// `for_harness` must hold no white space, at which rustdoc splits them.
    pub(super) fn rustdoc_command(&self, rustdoc: &Rustdoc, for_harness: &[String]) -> Command {
        let (cargo, toolchain) = (self.cargo, &self.view.toolchain);
        let program = self.view.settings.tool("rustdoc", &cargo.context, &cargo.folder).map(Into::into);
        let program =
            program.or_else(|| toolchain.program("rustdoc")).or_else(|| find_program("rustdoc", &cargo.context));
        let command = Command::new(program.unwrap_or("rustdoc".into()), &self.metadata.workspace_root, &cargo.context);
        let variables = toolchain.rustup_variables(&cargo.context).into_iter().chain(rustdoc.variables.iter().cloned());
        let command = variables.fold(command, |command, (name, value)| command.env(&name, value));
        let for_harness = for_harness.iter().map(|word| format!("--test-args={word}"));
        let command = command.args(&rustdoc.arguments).arg("--test-args=--color=never").args(for_harness);
        command.env_remove("RUST_TEST_NOCAPTURE").in_background(self.job.is_background)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_read_whatever_its_values_hold() {
        let printed = "     Running `A=1 rustc --x`\n   Doc-tests a\n     Running `NOTE='it'\\''s `\ntwo' true --test 'a b.rs'`\n";
        let (variables, arguments) =
            (vec![("NOTE".into(), "it's `\ntwo".into())], vec!["--test".into(), "a b.rs".into()]);
        assert_eq!(Rustdoc::all_in(printed), [Rustdoc { variables, arguments }]);
    }
}
