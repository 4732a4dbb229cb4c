//! Runs the whole command whenever one of its tests is due. All of them rest on the same declared inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::execution::{Execution, failed};
use super::files::Finder;
use super::unit::CommandUnit;
use crate::graph::Files;
use crate::languages::{Ending, Events, Job, JobFiles, Runner, bridges};
use crate::model::{
    CommandConfig, Context, Digest, Error, FilePath, FileSet, InputKey, Observation, REPORTS, Result, RunEvent,
    Signature, glob, text_from_name,
};
use crate::process::Command;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

pub struct CommandRunner {
    pub unit: CommandUnit,
    pub context: Arc<Context>,
    pub program: PathBuf,
}

impl CommandRunner {
    fn settings(&self) -> &CommandConfig {
        &self.unit.settings
    }

    /// The files that match `report`, ignored ones too, each with its signature.
    fn reports_in_tree(&self) -> BTreeMap<PathBuf, Option<Signature>> {
        let (root, Some(report)) = (&self.unit.host.root, &self.settings().report) else { return BTreeMap::new() };
        let fixed = report.0.split('/').take_while(|it| !it.contains(WILDCARDS)).collect::<Vec<_>>().join("/");
        let (start, pattern) = (root.absolute(&fixed.into()), glob(&report.0).ok());
        let depth = (!report.0.contains("**")).then(|| report.0.split('/').count() + 1);
        let walk = ignore::WalkBuilder::new(&start).standard_filters(false).max_depth(depth).build().flatten();
        let is_report = |path: &PathBuf| {
            let is_xml = path.extension().is_some_and(|it| it == "xml" || it == "trx");
            (*path == start || is_xml)
                && path.is_file()
                && pattern.as_ref().is_some_and(|it| it.matches(&root.key(path)))
        };
        walk.map(ignore::DirEntry::into_path)
            .filter(is_report)
            .map(|path| (path.clone(), Signature::of(&path)))
            .collect()
    }

    /// A report among the inputs would keep any result from holding, so a new one is taken away again.
    fn tidy(&self, reports: &[PathBuf], before: &BTreeMap<PathBuf, Option<Signature>>, events: Events<'_>) {
        for path in reports {
            let key = self.unit.host.root.key(path);
            if self.unit.files.contains(&key) && before.contains_key(path) {
                events(RunEvent::Notice(format!(
                    "{key} is a report and an input too, so no result is kept. Have git ignore it"
                )));
            } else if self.settings().inputs.matches(&key) && !before.contains_key(path) {
                let _ = std::fs::remove_file(path);
                events(RunEvent::Wrote { path: key, existed: false });
            }
        }
    }
}

#[async_trait]
impl Runner for CommandRunner {
    fn tools(&self) -> Vec<(String, Digest)> {
        let CommandConfig { argv, inputs, tests, report, variables, .. } = self.settings();
        let settings = (argv.words(), inputs.texts(), tests.texts(), report.as_ref().map(|it| &it.0), variables);
        let program = self.context.abstracted(&self.unit.host.root, &text_from_name(self.program.as_os_str()));
        vec![("its command in tctx.toml".into(), Digest::of_value(&(settings, program, &self.unit.anchor)))]
    }

    fn inputs(&self) -> Vec<InputKey> {
        let (root, settings) = (&self.unit.host.root, self.settings());
        let globs = [settings.inputs.texts(), settings.tests.texts()].concat();
        let plain = globs.iter().filter(|it| !it.contains(WILDCARDS)).map(|it| root.key(it));
        // Such as the script that an interpreter is given.
        let named = settings.argv.words()[1..].iter().filter_map(|it| settings.folder.0.follow(it));
        let named =
            named.filter(|it| self.unit.files.contains(it) && settings.report.as_ref().is_none_or(|own| own.0 != *it));
        let files = plain.chain(named).chain([root.key(&self.program)]).map(InputKey::Bytes);
        let variables = settings
            .variables
            .as_ref()
            .map_or(vec![InputKey::Environment], |names| names.iter().cloned().map(InputKey::Variable).collect());
        globs.iter().map(|it| InputKey::Files(FileSet::Glob(it.to_string()))).chain(files).chain(variables).collect()
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        bridges::beyond(file, files).collect()
    }

    fn is_untouched(&self) -> bool {
        true
    }

    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        let (host, settings) = (&self.unit.host, self.settings());
        let scratch =
            tempfile::tempdir_in(host.home.socket_folder()?).map_err(Error::cannot("make a scratch folder"))?;
        let (before, reports) = (self.reports_in_tree(), text_from_name(scratch.path().as_os_str()));
        let arguments = settings.argv.words()[1..].iter().map(|word| word.replace(REPORTS, &reports));
        let command =
            Command::new(&self.program, &host.root.absolute(&settings.folder.0), &self.context).args(arguments);
        let title = format!("the command `{}`", settings.name);
        let execution =
            Execution::of(title, command.keeping_servers().in_background(job.is_background), cancel).await?;

        let written = self.reports_in_tree().into_iter().filter(|(path, now)| before.get(path) != Some(now));
        let written: Vec<PathBuf> = written.map(|(path, _)| path).collect();
        let advice =
            format!("Pass it a path in {REPORTS} that ends in .xml or .trx, or say with `report` where it writes one");
        let cases = execution.cases(&[Execution::reports_in(scratch.path()), written.clone()].concat(), &advice);
        self.tidy(&written, &before, events);
        match (cases, &self.unit.anchor) {
            _ if cancel.is_cancelled() => {}
            (Ok(cases), Some(anchor)) => {
                let finder = Finder::new(&host.root, &settings.folder.0, &self.unit.holders, anchor);
                let (JobFiles::AllBut(asked) | JobFiles::Among(asked) | JobFiles::Named(asked)) = &job.files;
                let files: BTreeSet<FilePath> = self.unit.test_files().chain(asked).cloned().collect();
                Execution::tell(&cases, &files, &|case| Some(finder.place(case)), events);
            }
            (Ok(_), None) => {}
            (Err(message), _) => events(failed(settings.folder.0.clone(), message, &execution.output, Vec::new())),
        }
        Ok(Ending { output: execution.output, ..Ending::default() })
    }
}
