//! Calls Maven, and reads the reports that Surefire wrote during that call.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::log::Console;
use super::outputs::Outputs;
use super::owners::Owners;
use super::parents::{Parents, repository};
use crate::languages::jvm::analysis::imports;
use crate::languages::jvm::names::is_test_name;
use crate::languages::jvm::run::{Clock, Ran, Round, Told};
use crate::languages::types::split;
use crate::languages::{JobFiles, report};
use crate::model::{Error, FilePath, Result, Signature, Status, read_file};

/// With `--fail-never`, one module's failure does not keep those that depend on it from being tested.
const OPTIONS: [&str; 7] = [
    "--batch-mode",
    "--fail-never",
    "-DfailIfNoTests=false",
    "-Dsurefire.failIfNoSpecifiedTests=false",
    "-Dmaven.build.cache.enabled=false",
    "-Ddevelocity.cache.local.enabled=false",
    "-Ddevelocity.cache.remote.enabled=false",
];

const MANY_CLASSES: usize = 100;

/// By `Surefire::outside_parent`.
type ByName = BTreeMap<Option<String>, Parents>;

pub async fn run(round: &Round<'_>, clock: &mut Clock<'_>, cancel: &CancellationToken) -> Result<Told> {
    let outputs = Outputs::clear(round)?;
    let before: BTreeMap<PathBuf, Option<Signature>> = round.test_sets().flat_map(|set| reports(round, set)).collect();
    let repository = repository(round);
    // Most modules have the same.
    let modules: BTreeMap<_, _> =
        round.build.projects.iter().map(|it| (it.surefire.outside_parent.clone(), &it.surefire)).collect();
    let parents: ByName = modules.into_iter().map(|(name, it)| (name, Parents::of(&repository, it))).collect();
    let mut command = round.command().keeping_servers().args(OPTIONS).args(&round.runner.toolchain.value.arguments);
    command = match round.asked.is_empty() {
        true => command.arg("test-compile"),
        false => {
            command.args(selection(round, &parents).map_err(Error::cannot("write Surefire's settings"))?).arg("test")
        }
    };
    let mut console = Console::new(round);
    let status = clock.follow(command, cancel, &mut |line| console.read(line)).await?;
    // An interrupt can leave a class half written.
    (!cancel.is_cancelled()).then(|| outputs.remember());

    let mut told = Told::default();
    for set in round.test_sets() {
        let mut ran = Ran {
            has_crashed: console.crashed.contains(&set),
            is_skipped: console.skipped.contains(&set),
            ..Ran::default()
        };
        ran.inputs.extend(parents.values().flat_map(|it| it.snapshots.clone()));
        let mut reported = BTreeSet::new();
        for (path, _) in reports(round, set).filter(|(path, signature)| before.get(path) != Some(signature)) {
            match read_report(round, set, &path, &mut ran, reported.is_empty()) {
                Ok(class) => drop(reported.insert(class)),
                Err(problem) => told.broken.push((Some(set), format!("cannot read {}: {problem}", path.display()))),
            }
        }
        let began = console.began.iter().filter(|(own, _)| *own == set).map(|(_, class)| class);
        let owners = Owners::new(&round.workspace.index, set, began.chain(&reported).map(String::as_str).collect());
        let is_suite = |class: &str| round.classes.file(set, class).is_some_and(|it| round.classes.is_suite(it));
        (ran.cases, ran.doubtful) = owners.assign(std::mem::take(&mut ran.cases), is_suite);
        if let Some(version) = console.old_surefires.get(&set).filter(|_| ran.cases.is_empty() && !ran.is_skipped)
            && round.asked.contains_key(&set)
            && has_only_jupiter(round, set)
        {
            let advice = "Set the version of maven-surefire-plugin in the pom to 2.22 or later";
            told.broken.push((Some(set), format!("Surefire {version} cannot run JUnit 5 tests. {advice}")));
        }
        let began = console.began.iter().filter(|(own, class)| *own == set && !reported.contains(class));
        let cut_short = console.running.iter().filter(|(own, _)| *own == set && cancel.is_cancelled());
        ran.unfinished = began.chain(cut_short).map(|(_, class)| class.clone()).collect();
        if !ran.has_crashed && reported.is_empty() && !ran.unfinished.is_empty() {
            told.broken
                .push((Some(set), "Surefire wrote no XML report where tctx looks. Turn `disableXmlReport` off".into()));
        }
        told.ran.insert(set, ran);
    }
    told.broken.extend(console.troubled.into_iter().map(|(set, message)| (Some(set), message)));
    // Under `--fail-never`, only a failure outside any module shows in the exit code.
    let is_unexplained = console.has_failed && console.failed.is_empty();
    for (tests, goal, message) in console.failed {
        let is_explained = |ran: &Ran| ran.has_crashed || ran.cases.iter().any(|(_, it)| it.status == Status::Failed);
        let is_surefire = goal.contains("maven-surefire-plugin");
        if !(is_surefire && (message.starts_with("No tests") || tests.is_some_and(|it| is_explained(&told.ran[&it])))) {
            let is_of_tests = goal.rsplit(':').next().is_some_and(|it| it.starts_with("test"));
            let message = if message.is_empty() { format!("{goal} failed") } else { message };
            told.broken.push((tests.map(|set| set - usize::from(!is_of_tests)), message));
        }
    }
    if !status.success() || is_unexplained {
        told.broken.push((None, console.first_error.unwrap_or_else(|| format!("Maven ended with {status}"))));
    }
    Ok(Told { log: console.log, ..told })
}

fn has_only_jupiter(round: &Round, set: usize) -> bool {
    let sources = round.workspace.members[set].iter().map(|&it| &round.workspace.index.sources[it]);
    let all: BTreeSet<String> = sources.flat_map(|it| imports(&it.facts)).collect();
    let is_older = |it: &String| {
        ["org.junit.Test", "org.junit.*"].contains(&&**it) || it.starts_with("junit.") || it.starts_with("org.testng.")
    };
    all.iter().any(|it| it.starts_with("org.junit.jupiter.")) && !all.iter().any(is_older)
}

fn reports(round: &Round, set: usize) -> impl Iterator<Item = (PathBuf, Option<Signature>)> {
    let folders: BTreeSet<PathBuf> =
        round.project(set).surefire.reports.iter().map(|it| round.runner.host.root.absolute(it)).collect();
    let files = folders.into_iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let files =
        files.filter(|it| it.file_name().to_str().is_some_and(|it| it.starts_with("TEST-") && it.ends_with(".xml")));
    files.map(|file| (file.path(), Signature::of(&file.path())))
}

/// Returns the class that the report is named after.
fn read_report(round: &Round, set: usize, path: &Path, ran: &mut Ran, is_first: bool) -> Result<String, String> {
    let bytes = read_file(path).ok_or("it is gone")?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let class = name.split('-').nth(1).unwrap_or_default();
    ran.cases.extend(report::parse(&bytes)?.into_iter().map(|case| (class.to_owned(), case)));
    let text = String::from_utf8_lossy(&bytes);
    if let Some(document) = is_first.then(|| roxmltree::Document::parse(&text).ok()).flatten() {
        let property = |name| document.descendants().find(|it| it.attribute("name") == Some(name))?.attribute("value");
        let class_path = ["surefire.test.class.path", "jdk.module.path"].into_iter().filter_map(property);
        class_path
            .flat_map(|it| it.split(':'))
            .filter(|it| !it.is_empty())
            .for_each(|it| ran.add_entry(round, set, it.as_ref()));
        property("java.home").into_iter().for_each(|home| ran.add_jdk(home.as_ref()));
        ran.homes.extend(property("localRepository").map(PathBuf::from));
    }
    Ok(class.into())
}

/// Leaves out the classes that were not asked for, so that the project's own includes and excludes still hold.
fn selection(round: &Round, parents: &ByName) -> std::io::Result<Vec<OsString>> {
    let option = |name: &str, path: PathBuf| [OsString::from(name), path.into()].into_iter().collect::<OsString>();
    let is_wanted = |(set, _, file): &(usize, &str, &FilePath)| {
        round.is_asked(*set, file) || (round.asked.contains_key(set) && round.classes.is_suite(file))
    };
    let wanted: BTreeSet<&str> = round.classes.all().filter(is_wanted).map(|(_, class, _)| class).collect();
    let mut options = Vec::new();
    let is_named = matches!(round.job.files, JobFiles::Named(_));
    if is_named || round.build.projects.iter().all(|project| project.surefire.is_default) {
        let taken = wanted.iter().copied().filter(|class| is_named || is_test_name(split(class).1));
        // An empty list would be no filter, and no class can have this name.
        options.push(format!("-Dtest={}", taken.chain(["-"]).collect::<Vec<_>>().join(",")).into());
    } else {
        let path = round.scratch.join("excludes");
        std::fs::write(&path, excludes(round, &wanted, parents))?;
        options.push(option("-Dsurefire.excludesFile=", path));
    }
    let chooses_jvm = round.runner.toolchain.value.user_folder.with_file_name(".mavenrc").exists()
        || round.build.projects.iter().any(|project| project.surefire.chooses_jvm)
        || round.runner.toolchain.value.arguments.iter().any(|it| it.starts_with("-Djvm="));
    let java = (!chooses_jvm).then(|| round.traced_java(&round.runner.toolchain.value.java)).transpose()?.flatten();
    let has_profile =
        round.runner.toolchain.value.arguments.iter().any(|it| it.starts_with("-P") || it == "--activate-profiles");
    let is_free =
        |name: &&str| !has_profile && !round.build.projects.iter().any(|it| it.surefire.properties.contains(*name));
    let properties = parents.values().filter_map(Parents::jvm_property).filter(is_free).chain(["jvm"]);
    options.extend(properties.filter_map(|name| Some(option(&format!("-D{name}="), java.clone()?))));
    Ok(options)
}

/// Regular expressions, since Surefire lets any other kind of pattern match in every package.
fn excludes(round: &Round, wanted: &BTreeSet<&str>, parents: &ByName) -> String {
    let any_of = |classes: &BTreeSet<&str>| {
        format!("(?:{})", classes.iter().copied().collect::<Vec<_>>().join("|").replace('.', "/"))
    };
    let others: BTreeSet<&str> =
        round.classes.all().map(|(_, class, _)| class).filter(|it| !wanted.contains(it)).collect();
    // Surefire compiles the expression anew for each class. Only a parsed file is sure to have no other classes.
    let are_parsed = round.asked.values().flatten().all(|file| round.workspace.index.number(file).is_some());
    let left_out = match are_parsed && others.len() > wanted.len().max(MANY_CLASSES) {
        true => format!(r"(?!{}(?:\$|\.class)).*", any_of(wanted)),
        false => format!(r"{}(?:\$.*)?\.class", any_of(&others)),
    };
    // Any list of excludes replaces Surefire's own, which is of the nested classes.
    let has_default = |(set, class, _): &(usize, &str, _)| {
        let own = &round.project(*set).surefire;
        wanted.contains(class) && own.excludes.is_empty() && !parents[&own.outside_parent].may_exclude()
    };
    let outer: BTreeSet<&str> = round.classes.all().filter(has_default).map(|(_, class, _)| class).collect();
    format!("%regex[{left_out}]\n%regex[{}\\$.*]\n", any_of(&outer))
}
