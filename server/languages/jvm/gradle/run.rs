//! Calls Gradle with an init script, and reads what that prints.
//!
//! Gradle's XML reports hold display names, which do not say what method a case belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::hashes;
use crate::languages::jvm::layout::{Place, is_code};
use crate::languages::jvm::run::{Clock, Progress, Round, Told, outermost};
use crate::languages::report::Case;
use crate::model::{Digest, Error, Result, Status};

const OPTIONS: [&str; 5] = [
    "--console=plain",
    "--continue",
    "--no-build-cache",
    "-Dorg.gradle.configuration-cache=false",
    "-Dorg.gradle.unsafe.configuration-cache=false",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    event: String,
    folder: PathBuf,
    owner: String,
    class_name: String,
    name: String,
    status: String,
    milliseconds: i64,
    message: String,
    output: String,
    inputs: Vec<PathBuf>,
    jdk: PathBuf,
    is_test: bool,
}

struct Reader<'a> {
    round: &'a Round<'a>,
    told: Told,
    /// The sets whose `test` task Gradle came to.
    reached: BTreeSet<usize>,
    /// The class that each JVM began last.
    last: BTreeMap<String, String>,
    has_failed_task: bool,
}

pub async fn run(round: &Round<'_>, clock: &mut Clock<'_>, cancel: &CancellationToken) -> Result<Told> {
    let script = round.runner.host.home.unpack(&[("init.gradle", include_str!("init.gradle"))])?.join("init.gradle");
    // A test that runs Gradle, or prints what one did, cannot know this.
    let mark = format!("tctx {} ", Digest::of(round.scratch.as_os_str().as_encoded_bytes()).short());
    let plan = write_plan(round, &mark).map_err(Error::cannot("write Gradle's settings"))?;
    let command = round.command().keeping_servers().args(OPTIONS).arg("--init-script").arg(script).arg(plan);
    let command = command.arg("--project-cache-dir").arg(hashes::folder(round)?);
    // A daemon that a background run started would stay slow, and one that is already there cannot be measured.
    let is_alone = round.job.is_background || crate::process::meter::is_on();
    let command = command.args(is_alone.then_some("--no-daemon")).arg("testClasses");
    let command =
        command.args((!round.asked.is_empty()).then_some("test")).args(&round.runner.toolchain.value.arguments);

    let (told, reached, last, has_failed_task) = Default::default();
    let mut reader = Reader { round, told, reached, last, has_failed_task };
    let mut read = |line: &str| match line.split_once(&mark).and_then(|(_, json)| serde_json::from_str(json).ok()) {
        Some(event) => reader.read(event),
        None => {
            reader.told.log.add(line);
            Vec::new()
        }
    };
    let status = clock.follow(command, cancel, &mut read).await?;
    let Reader { mut told, reached, has_failed_task, .. } = reader;
    if !status.success() && !has_failed_task {
        let tail = told.log.tail();
        let cause = tail.split_once("* What went wrong:\n").and_then(|(_, rest)| rest.split("\n\n").next());
        told.broken.push((None, cause.map_or_else(|| format!("Gradle ended with {status}"), Into::into)));
    }
    // Gradle passes over a task whose dependency failed, wherever that is.
    let cause = told.broken.first().map(|(_, message)| message.clone());
    for &set in round.asked.keys().filter(|set| !reached.contains(set)) {
        let is_hidden = told.broken.iter().any(|(it, _)| it.is_none_or(|it| round.workspace.index.sees(set, it)));
        told.broken.extend(cause.clone().filter(|_| !is_hidden).map(|message| (Some(set), message)));
    }
    Ok(told)
}

fn write_plan(round: &Round, mark: &str) -> std::io::Result<OsString> {
    let folder = |set: usize| round.runner.host.root.absolute(&round.project(set).folder);
    let mut left_out: BTreeMap<PathBuf, Vec<String>> =
        round.asked.keys().map(|&set| (folder(set), Vec::new())).collect();
    for (set, class, _) in
        round.classes.all().filter(|(set, _, it)| !round.is_asked(*set, it) && !round.classes.is_suite(it))
    {
        left_out.entry(folder(set)).and_modify(|classes| classes.push(class.replace('.', "/")));
    }
    let java = round.traced_java(&round.runner.toolchain.value.java)?;
    let plan = serde_json::to_value(left_out).and_then(|left_out| {
        serde_json::to_vec(&serde_json::json!({ "mark": mark, "leftOut": left_out, "java": java.as_deref().and_then(|it| it.to_str()) }))
    });
    let path = round.scratch.join("plan.json");
    std::fs::write(&path, plan?)?;
    Ok([OsString::from("-Ptctx.plan="), path.into()].into_iter().collect())
}

impl Reader<'_> {
    fn read(&mut self, event: Event) -> Vec<Progress> {
        let folder = self.round.runner.host.root.key(&event.folder);
        let set = self.round.test_sets().find(|&set| self.round.project(set).folder == folder);
        if event.event == "task" {
            self.task(set, event);
            return vec![Progress::Built];
        }
        let Some(set) = set else { return Vec::new() };
        let (ran, owner) = (self.told.ran.entry(set).or_default(), outermost(&event.owner).to_owned());
        match &*event.event {
            "began" => {
                ran.unfinished.insert(owner.clone());
                self.last.insert(event.name, owner.clone());
                vec![Progress::Began(set, owner)]
            }
            "ended" => {
                ran.unfinished.remove(&owner);
                vec![Progress::Ended(set, owner)]
            }
            "case" => {
                let status = match &*event.status {
                    "SUCCESS" => Status::Passed,
                    "SKIPPED" => Status::Skipped,
                    _ => Status::Failed,
                };
                let Event { class_name: class, name, message, output, .. } = event;
                let duration_us = event.milliseconds.clamp(0, 1 << 30) as u64 * 1000;
                let case = Case { class, name, file: None, line: None, status, duration_us, message, output };
                ran.cases.push((owner.clone(), case.clone()));
                vec![Progress::Finished(set, owner, Box::new(case))]
            }
            _ => {
                ran.has_crashed = true;
                // Gradle has called the test that was running skipped, and its class ended.
                if let Some(class) = self.last.remove(&event.name) {
                    ran.cases.retain(|(owner, case)| *owner != class || case.status != Status::Skipped);
                    ran.unfinished.insert(class);
                }
                Vec::new()
            }
        }
    }

    /// `tests` is the set of tests of the task's project.
    fn task(&mut self, tests: Option<usize>, event: Event) {
        let round = self.round;
        let is_of_tests = event.name.to_lowercase().contains("test");
        let own = tests.map(|set| set - usize::from(!is_of_tests));
        self.reached.extend(tests.filter(|_| event.is_test));
        if event.status == "FAILURE" {
            self.has_failed_task = true;
            let has_crashed =
                event.is_test && tests.and_then(|set| self.told.ran.get(&set)).is_some_and(|it| it.has_crashed);
            self.told.broken.extend((!has_crashed).then_some((own, event.message)));
            return;
        }
        let is_standard = event.is_test
            || ["compile", "process"].iter().any(|it| event.name.starts_with(it))
            || event.name.ends_with("jar")
            || event.name.ends_with("Jar");
        // Any project may take what a task of the top one makes.
        let own = own.filter(|&set| is_standard || round.project(set).folder != round.build.folder);
        let users = round.test_sets().filter(|&set| own.is_none_or(|own| round.workspace.index.sees(set, own)));
        for set in users.filter(|&set| !event.is_test || Some(set) == tests) {
            let ran = self.told.ran.entry(set).or_default();
            for input in &event.inputs {
                let key = round.runner.host.root.key(input);
                match round.layout.place(&key) {
                    // A task that runs the project's own code may generate anything from it.
                    Place::Output if !is_standard && (key.ends_with(".jar") || key.contains("/classes/")) => {
                        ran.is_misread = true
                    }
                    Place::Sources(_) | Place::Resources(_)
                        if is_standard || is_code(&key) || key.ends_with(".proto") =>
                    {
                        ran.add_entry(round, set, input);
                    }
                    Place::Sources(_) | Place::Resources(_) => drop(ran.inputs.insert(input.clone())),
                    _ => ran.add_entry(round, set, input),
                }
            }
            if event.is_test {
                ran.is_skipped = event.status == "SKIPPED";
                (event.jdk.is_absolute()).then(|| ran.add_jdk(&event.jdk));
            }
        }
    }
}
