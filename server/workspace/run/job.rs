//! What every runner gets without asking: a job split over workers, and an end to tests that hang.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::plan::Plan;
use crate::languages::{Ending, Events, Job, JobFiles, Runner};
use crate::model::{Config, Failure, FilePath, Observation, Outcome, Result, RunEvent, Scope, Status, TestId};
use crate::process::strays::Truce;
use crate::protocol::duration;

/// A short limit for tests must not cut off a build or a collection.
const LEAST_SILENCE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Ended {
    pub ending: Ending,
    /// The tests that ran out of time. In the background they have no verdict.
    pub overdue: Vec<TestId>,
}

pub async fn supervise(
    runner: &dyn Runner,
    job: &Job<'_>,
    plan: &Plan,
    config: &Config,
    events: Events<'_>,
    cancel: &CancellationToken,
) -> Result<Ended> {
    let _truce = Truce::begin().await;
    let workers = config.workers.filter(|_| plan.binding.unit.takes_workers() && !plan.is_indivisible());
    let shares = split(&job.files, plan, workers.map_or(1, usize::from));
    let shared = Mutex::new((events, shares.len()));
    let forward = |event| {
        let (events, undiscovered) = &mut *shared.lock();
        // Until every worker has been through its files, some may hold tests that nobody has seen.
        if matches!(event, RunEvent::Discovered { .. }) {
            *undiscovered = undiscovered.saturating_sub(1);
            if *undiscovered > 0 {
                return;
            }
        }
        events(event);
    };
    let stop = cancel.child_token();
    let worker = async |files| {
        let job = Job { files, ..job.clone() };
        let forward = |event| {
            let has_failed = matches!(&event, RunEvent::Finished(_, outcome) if outcome.status == Status::Failed);
            forward(event);
            if has_failed && job.fail_fast && workers.is_some() {
                stop.cancel();
            }
        };
        watch(runner, &job, plan, config, &forward, &stop).await
    };
    let mut all = Ended::default();
    for ended in futures::future::join_all(shares.into_iter().map(worker)).await {
        let Ended { ending, overdue } = ended?;
        all.ending.crashed |= ending.crashed;
        all.ending.compiled.extend(ending.compiled);
        all.overdue.extend(overdue);
    }
    Ok(all)
}

/// The longest files first, each to the worker with the least so far. Files of one name stay together, as they can clash.
fn split(files: &JobFiles, plan: &Plan, workers: usize) -> Vec<JobFiles> {
    let known: Vec<&FilePath> = match files {
        _ if workers == 1 => return vec![files.clone()],
        JobFiles::AllBut(left_out) => plan.files.keys().filter(|file| left_out.binary_search(file).is_err()).collect(),
        JobFiles::Among(files) | JobFiles::Named(files) => files.iter().collect(),
    };
    let mut groups: BTreeMap<&str, (u64, Vec<FilePath>)> = BTreeMap::new();
    for file in known {
        let (cost, group) = groups.entry(file.name()).or_default();
        *cost += plan.files.get(file).map_or(0, |plan| plan.expected_us()) + 1;
        group.push(file.clone());
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|(cost, _)| std::cmp::Reverse(*cost));
    let mut shares = vec![(0, Vec::new()); workers.min(groups.len()).max(1)];
    for (cost, group) in groups {
        if let Some((total, share)) = shares.iter_mut().min_by_key(|(total, _)| *total) {
            *total += cost;
            share.extend(group);
        }
    }
    let others: Vec<FilePath> = shares.iter().skip(1).flat_map(|(_, share)| share.clone()).collect();
    let job_files = |(number, (_, share))| match files {
        JobFiles::AllBut(left_out) if number == 0 => JobFiles::AllBut([&left_out[..], &others].concat()),
        JobFiles::Named(_) => JobFiles::Named(share),
        _ => JobFiles::Among(share),
    };
    shares.into_iter().enumerate().map(job_files).collect()
}

struct Clock {
    running: FxHashMap<TestId, Instant>,
    last_event: Instant,
}

async fn watch(
    runner: &dyn Runner,
    job: &Job<'_>,
    plan: &Plan,
    config: &Config,
    forward: &(dyn Fn(RunEvent) + Sync),
    cancel: &CancellationToken,
) -> Result<Ended> {
    let limit = config.time_limit(job.is_background);
    let (stop, first_test) = (cancel.child_token(), Notify::new());
    let clock = Mutex::new(Clock { running: FxHashMap::default(), last_event: Instant::now() });
    let mut has_started = false;
    let mut on_event = |event: RunEvent| {
        match &event {
            // An interrupt makes tests fail in ways of its own.
            RunEvent::Broken { .. } | RunEvent::Finished(_, Outcome { status: Status::Failed, .. })
                if stop.is_cancelled() =>
            {
                return;
            }
            RunEvent::Listed(file, listing) if listing.error.is_some() && stop.is_cancelled() => {
                let spoiled = Observation::Spoiled("it was interrupted".into());
                forward(RunEvent::Observed(Scope::Listing(file.clone()), spoiled));
            }
            RunEvent::Started(test) => {
                clock.lock().running.insert(test.clone(), Instant::now());
                if !std::mem::replace(&mut has_started, true) {
                    first_test.notify_one();
                }
            }
            RunEvent::Paused(test) => drop(clock.lock().running.remove(test)),
            RunEvent::Built | RunEvent::Advanced => clock.lock().last_event = Instant::now(),
            RunEvent::Finished(test, _) | RunEvent::Withdrawn(test) => {
                let mut clock = clock.lock();
                clock.running.remove(test);
                clock.last_event = Instant::now();
            }
            _ => {}
        }
        forward(event);
    };

    let mut running = std::pin::pin!(runner.run(job, &mut on_event, &stop));
    let mut is_testing = false;
    let overdue = loop {
        // Outside any test, as while it collects, a runner gets the time of one test in a requested run.
        let deadline = || {
            let clock = clock.lock();
            match clock.running.values().min() {
                Some(&oldest) => limit.map(|limit| oldest + limit),
                None => config.timeout.0.map(|limit| clock.last_event + limit.max(LEAST_SILENCE)),
            }
        };
        if deadline().is_some_and(|deadline| deadline <= Instant::now()) {
            let clock = clock.lock();
            let late = clock.running.iter().filter(|(_, started)| Some(started.elapsed()) >= limit);
            break late.map(|(test, _)| test.clone()).collect::<Vec<_>>();
        }
        let next_test = limit.filter(|_| is_testing).map(|limit| Instant::now() + limit);
        let wake = deadline().into_iter().chain(next_test).min();
        tokio::select! {
            ending = &mut running => return Ok(Ended { ending: ending?, overdue: Vec::new() }),
            () = first_test.notified() => is_testing = true,
            Some(()) = futures::future::OptionFuture::from(wake.map(tokio::time::sleep_until)) => {}
        }
    };
    stop.cancel();
    let ending = running.await?;

    let failure = |what: &str, waited: Option<Duration>| {
        let waited = duration(waited.unwrap_or_default().as_secs_f64() * 1000.0);
        let message = format!("{what} timed out after {waited}. If it needs longer, raise `timeout` in tctx.toml");
        Arc::new(Failure { message, output: ending.output.clone(), frames: Vec::new() })
    };
    if overdue.is_empty() {
        let failure = failure("the runner", config.timeout.0.max(Some(LEAST_SILENCE)));
        forward(RunEvent::Broken { at: plan.binding.unit.id().folder.clone(), hides: FilePath::root(), failure });
    }
    for test in &overdue {
        forward(RunEvent::Observed(Scope::Test(test.clone()), Observation::Spoiled("it timed out".into())));
        if !job.is_background {
            let (duration_us, failure) =
                (limit.unwrap_or_default().as_micros() as u64, Some(failure("the test", limit)));
            forward(RunEvent::Finished(
                test.clone(),
                Outcome { status: Status::Failed, duration_us, failure, skip_reason: None },
            ));
        }
    }
    Ok(Ended { ending, overdue })
}
