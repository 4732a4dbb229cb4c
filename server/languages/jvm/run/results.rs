//! Turns the runner's cases into each file's listing and outcomes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::failures::Frames;
use super::{Ran, Round, Told};
use crate::graph::Files;
use crate::languages::Events;
use crate::languages::jvm::names::{definition_of, scope_of, stem};
use crate::languages::report::Case;
use crate::languages::types::split;
use crate::model::{FilePath, ListedTest, Listing, Observation, RunEvent, Scope, Status, TestId};

/// What the runners call a failure of a class as a whole.
const WHOLE_CLASS: [&str; 4] = ["", "initializationError", "executionError", "classMethod"];

const CRASHED: &str = "the JVM ended while this class was running. Look for System.exit, or a lack of memory";
const TURNED_OFF: &str = "the build's settings skip its tests";

/// A file's tests by name. One that ran out of time has no case.
type Entries = Vec<(String, Option<Case>)>;

fn simple_name(class: &str) -> String {
    split(class).1.replace('$', ".")
}

fn is_of_class(case: &Case) -> bool {
    WHOLE_CLASS.contains(&&*case.name) || case.name == case.class
}

/// `Class.method`, and what tells its runs apart.
pub fn name_of(round: &Round, file: &FilePath, owner: &str, case: &Case) -> String {
    let is_class = !case.class.is_empty() && !case.class.contains(' ');
    let class = simple_name(if is_class { &case.class } else { owner });
    if is_of_class(case) {
        return class;
    }
    // The types of its parameters can hold brackets too.
    let numbers = case.name.rfind(")[").or(case.name.rfind("}[")).map(|at| at + 1);
    let numbers = numbers.filter(|&at| case.name[at..].chars().all(|it| it.is_ascii_digit() || "[]".contains(it)));
    let end = numbers.or(case.name.find('[').filter(|_| !case.name.ends_with([')', '}'])));
    let method = &case.name[..end.unwrap_or(case.name.len())];
    let facts = round.job.sources.facts(file).unwrap_or_default();
    let is_defined = scope_of(&facts, &format!("{class}.{method}")).is_some_and(|(_, is_defined)| is_defined)
        && !method.contains('[');
    let types = method.rfind(['(', '{']).filter(|_| !is_defined && method.ends_with([')', '}']));
    // Kotlin adds its module's name to that of an internal function.
    let bare = method[..types.unwrap_or(method.len())].split('$').next().filter(|_| !is_defined).unwrap_or(method);
    format!("{class}.{bare}{}", &case.name[method.len()..])
}

/// The known tests of a class that are not among these. Failing any, the class itself.
pub fn missing_tests(round: &Round, file: &FilePath, class: &str, present: &[String]) -> Vec<String> {
    let (class, known) = (simple_name(class), (round.job.earlier)(file).tests);
    let present: FxHashSet<&str> = present.iter().flat_map(|it| [it, definition_of(it)]).collect();
    let is_missing =
        |name: &&String| name.strip_prefix(&class).is_some_and(|it| it.starts_with('.')) && !present.contains(&***name);
    let missing: Vec<String> = known.iter().map(|test| &test.name).filter(is_missing).cloned().collect();
    if missing.is_empty() { vec![class] } else { missing }
}

/// Returns whether a JVM crashed, so that some classes may not have been reached.
pub fn report(
    round: &Round,
    told: &mut Told,
    mut overdue: BTreeMap<FilePath, BTreeSet<String>>,
    is_cancelled: bool,
    events: Events,
) -> bool {
    let (frames, nothing, mut crashed) = (Frames::new(round), Ran::default(), false);
    for (&set, asked) in &round.asked {
        let is_broken = |(broken, _): &(Option<usize>, _)| broken.is_none_or(|it| round.workspace.index.sees(set, it));
        if !is_cancelled && told.broken.iter().any(is_broken) {
            continue;
        }
        let ran = told.ran.get(&set).unwrap_or(&nothing);
        let (mut files, strangers) = entries(round, set, ran, is_cancelled);
        if let Some(message) = strangers.filter(|_| !is_cancelled) {
            told.broken.push((Some(set), message));
            continue;
        }
        for file in ran.unfinished.iter().filter(|_| is_cancelled).filter_map(|it| round.classes.file(set, it)) {
            match overdue.remove(file) {
                Some(names) => files.entry(file).or_default().extend(names.into_iter().map(|name| (name, None))),
                None => drop(files.remove(file)),
            }
            events(spoiled(file, "it was interrupted"));
        }
        for file in ran.doubtful.iter().filter_map(|it| round.classes.file(set, it)) {
            events(spoiled(file, "the report does not say which class ran an inherited test"));
        }
        let is_unplaced = |(owner, case): &&(String, Case)| {
            [owner, &case.class].iter().all(|it| round.classes.file(set, it).is_none())
        };
        if let Some((_, case)) = ran.cases.iter().find(is_unplaced) {
            events(RunEvent::Notice(format!(
                "{} is in no folder of tests that tctx knows, so an edit may not run it again",
                case.class
            )));
        }
        crashed |= ran.has_crashed;
        let has_failure =
            files.values().flatten().any(|(_, case)| case.as_ref().is_some_and(|it| it.status == Status::Failed));
        let is_silent = files.is_empty() && !is_cancelled;
        for file in asked {
            let entries = files.remove(file).unwrap_or_default();
            if entries.is_empty() && (is_cancelled || ran.has_crashed) {
                continue;
            }
            // A failure can keep the runner from its next execution, or make it skip the rest.
            let is_in_doubt = entries
                .iter()
                .all(|(_, case)| case.as_ref().is_some_and(|it| it.status == Status::Skipped && it.message.is_empty()));
            (has_failure && is_in_doubt).then(|| events(spoiled(file, "another class failed before it")));
            if is_silent && !(round.job.earlier)(file).tests.is_empty() {
                let (tool, name) = (round.build.tool, &round.project(set).name);
                events(RunEvent::Notice(format!(
                    "{tool:?} ran none of the tests that were asked of {name}. Check its filters, and that it has an engine for their framework"
                )));
            }
            list(round, file, entries, &frames, events);
        }
        ran.is_skipped.then(|| events(RunEvent::Notice(format!("{}: {TURNED_OFF}", round.project(set).name))));
    }
    crashed
}

fn spoiled(file: &FilePath, reason: &str) -> RunEvent {
    RunEvent::Observed(Scope::Listing(file.clone()), Observation::Spoiled(reason.into()))
}

/// With a failure that belongs to none of the files that were asked for, if there is one.
fn entries<'a>(
    round: &'a Round,
    set: usize,
    ran: &Ran,
    is_cancelled: bool,
) -> (BTreeMap<&'a FilePath, Entries>, Option<String>) {
    let (mut files, mut stranger, mut of_classes) = (BTreeMap::<_, Entries>::new(), None, Vec::new());
    let asked_file = |class: &str| round.classes.file(set, class).filter(|file| round.is_asked(set, file));
    let made_up = |class: &str, status, message: &str| Case {
        class: class.into(),
        name: String::new(),
        file: None,
        line: None,
        status,
        duration_us: 0,
        message: message.into(),
        output: String::new(),
    };
    let crashes = ran.unfinished.iter().filter(|_| ran.has_crashed && !is_cancelled);
    let mut extra: Vec<(String, Case)> = crashes.map(|it| (it.clone(), made_up(it, Status::Failed, CRASHED))).collect();
    for (_, class, file) in
        round.classes.all().filter(|(own, _, _)| *own == set && ran.is_skipped && ran.cases.is_empty())
    {
        let has_tests = split(class).1 == stem(file.name()) && !(round.job.earlier)(file).tests.is_empty();
        extra.extend(has_tests.then(|| (class.into(), made_up(class, Status::Skipped, TURNED_OFF))));
    }
    for (owner, case) in ran.cases.iter().chain(&extra) {
        match asked_file(owner).or_else(|| asked_file(&case.class)) {
            Some(file) if is_of_class(case) => of_classes.push((file, owner, case)),
            Some(file) => files.entry(file).or_default().push((name_of(round, file, owner, case), Some(case.clone()))),
            None if case.status == Status::Failed => {
                stranger = Some(format!("{} {} failed: {}", case.class, case.name, case.message));
            }
            None => {}
        }
    }
    for (file, owner, case) in of_classes {
        let entries = files.entry(file).or_default();
        let present: Vec<String> = entries.iter().map(|(name, _)| name.clone()).collect();
        let class = if round.classes.file(set, &case.class) == Some(file) { &case.class } else { owner };
        entries.extend(missing_tests(round, file, class, &present).into_iter().map(|name| (name, Some(case.clone()))));
    }
    let is_unexplained = ran.has_crashed && ran.unfinished.is_empty();
    (files, stranger.or(is_unexplained.then(|| "the JVM that runs the tests ended early".into())))
}

fn list(round: &Round, file: &FilePath, entries: Entries, frames: &Frames, events: Events) {
    let facts = round.job.sources.facts(file).unwrap_or_default();
    let spans = round.job.sources.places(file).map_or(&[][..], |places| &places.scopes);
    let mut counts: FxHashMap<String, u32> = FxHashMap::default();
    let mut tests = Vec::new();
    for (name, case) in entries {
        let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let name = if count > 1 { format!("{name}#{count}") } else { name };
        let line = scope_of(&facts, &name).and_then(|(scope, _)| spans.get(scope)).map_or(1, |it| it.name_line + 1);
        tests.push((Arc::new(ListedTest { keywords: vec![name.clone()], name, line, markers: Vec::new() }), case));
    }
    tests.sort_by_key(|(test, _)| test.line);
    let listing = Listing { tests: tests.iter().map(|(test, _)| test.clone()).collect(), together: true, error: None };
    events(RunEvent::Listed(file.clone(), listing));
    for (test, case) in tests {
        let outcome = case.map(|case| case.outcome(frames.in_trace(&case.output)));
        outcome
            .into_iter()
            .for_each(|it| events(RunEvent::Finished(TestId { file: file.clone(), name: test.name.clone() }, it)));
    }
}
