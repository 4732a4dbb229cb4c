//! `status` and `doctor`: what tctx has found here, and what is missing.

use std::sync::Arc;

use super::Workspace;
use crate::model::{CONFIG_FILE, Context, Result, Reuse, Status};
use crate::process::find_program;
use crate::protocol::*;

impl Workspace {
    pub async fn status(&self, context: &Arc<Context>) -> Result<StatusReport> {
        let bindings = self.bindings(context).await?;
        self.with(|state| {
            let (mut tests, mut units) = (TestCounts::default(), Vec::new());
            for binding in &bindings {
                let (unit, verdicts) = (&binding.unit, state.verdicts(binding));
                for test in verdicts.iter().filter(|_| !unit.on_request()).flat_map(|verdict| &verdict.tests) {
                    let is_unsettled = test.current().is_some_and(|result| matches!(result.reuse, Reuse::Unsettled(_)));
                    *match test.status() {
                        Status::Failed => &mut tests.failed,
                        Status::Passed if !is_unsettled => &mut tests.passed,
                        Status::Skipped if !is_unsettled => &mut tests.skipped,
                        _ => &mut tests.stale,
                    } += 1;
                }
                units.push(UnitStatus {
                    runner: unit.id().runner.to_string(),
                    folder: unit.id().folder.to_string(),
                    test_files: verdicts.iter().filter(|verdict| !verdict.tests.is_empty()).count(),
                    on_request: unit.on_request(),
                    warm_pid: unit.warm_process(),
                });
            }
            Ok(StatusReport {
                root: self.root().path().display().to_string(),
                trusted: self.is_trusted(),
                pid: std::process::id(),
                files: state.disk.files().len(),
                sources: state.sources.count(&state.db),
                parsed: state.index.parsed,
                last_watcher_error: state.disk.last_watcher_error(),
                background: self.background_status(&state.config),
                audit: state.audit_history(),
                tests,
                units,
            })
        })
    }

    pub async fn doctor(&self, context: &Arc<Context>) -> DoctorReport {
        let (config, units, watcher_error) = self.with(|state| {
            self.sync_state(state, false);
            let mut units = state.units.clone();
            // Folders with no tests need no tools, unless there is nothing else to report on.
            let mut with_tests = units.clone();
            with_tests.retain(|unit| !unit.on_request() && !state.candidates(&**unit, None).is_empty());
            if !with_tests.is_empty() {
                units = with_tests;
            }
            (state.disk.refuse_if_overfull().and(state.config.clone()), units, state.disk.last_watcher_error())
        });
        let check = |name: &str, ok, found: Option<String>, advice: Option<&str>| CheckReport {
            name: name.into(),
            unit: None,
            ok,
            found,
            advice: advice.map(str::to_owned),
        };
        let git = find_program("git", &self.context_for_git(context)).filter(|_| self.repository.is_some());
        let trusted = self.is_trusted();
        let mut checks = vec![
            check("root", true, Some(self.root().path().display().to_string()), None),
            check("state", true, Some(self.host.home.path().display().to_string()), None),
            check("trust", true, trusted.then(|| "trusted".into()), (!trusted).then_some("Nothing was run, so no version is known. Run `tctx register`, or run the tests once.")),
            check("git", true, git.as_ref().map(|git| git.display().to_string()), git.is_none().then_some("Outside git, or without it, `affected` needs --file.")),
            check("watcher", true, watcher_error.clone().or(Some("working".into())), watcher_error.map(|_| "Results stay correct, but each request checks every file. On Linux, raise the fs.inotify limits.")),
        ];
        checks.extend(config.err().map(|error| check(CONFIG_FILE, false, None, Some(&error.message))));
        checks.extend(units.is_empty().then(|| {
            check(
                "projects",
                false,
                None,
                Some("There is no project here in a language that tctx knows. Check the root."),
            )
        }));
        for unit in units {
            let folder = Some(unit.id().folder.to_string());
            let own = unit.doctor(context, trusted).await.into_iter();
            checks.extend(own.map(|own| CheckReport {
                unit: folder.clone(),
                ..check(own.name, own.ok, own.found, own.advice.as_deref())
            }));
        }
        DoctorReport { ok: checks.iter().all(|check| check.ok), checks }
    }
}
