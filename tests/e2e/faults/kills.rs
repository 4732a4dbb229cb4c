//! SIGKILL at random moments.

use std::time::Instant;

use super::runners::Step::CheckPrice;
use super::runners::{Runner, for_runners};
use super::{Process, dice, size};

for_runners!(no_kill_costs_a_verdict: pytest Pytest; vitest Vitest, node Node, cargo Cargo, go Go);

fn no_kill_costs_a_verdict(runner: Runner) {
    let Some(project) = runner.project() else { return };
    runner.write_tests(&project, &[("one", &[CheckPrice]), ("two", &[CheckPrice])]);
    let (mut dice, mut kills) = (dice(), [0; 3]);
    let mut usual = std::time::Duration::ZERO;
    for round in 0..size(6, if runner == Runner::Pytest { 400 } else { 75 }) {
        // Some rounds come back to code that the store has seen.
        let (is_right, code) = (dice.bool(), if dice.u8(..4) == 0 { dice.usize(..3) } else { round + 3 });
        let (victim, context) = (round % 3, format!("{runner:?}, round {round}"));
        // Every so often a run is left alone, to learn how long one takes.
        if round % 20 == 0 {
            runner.write_price(&project, is_right, round + 1000);
            let began = Instant::now();
            project.tctx(&["run"]).exits(i32::from(!is_right));
            usual = began.elapsed();
        }
        runner.write_price(&project, is_right, code);
        let client = project.start(&["run", "--json"]);
        let is_client = |it: &Process| it.id.as_raw_nonzero().get() == client.pid();
        std::thread::sleep(usual.mul_f64(dice.f64().powi(2)));
        let mut victims = project.processes();
        victims.retain(|it| match victim {
            0 => it.is_daemon(),
            1 => is_client(it),
            _ => !it.is_daemon() && !is_client(it),
        });
        if let Some(process) = dice.choice(victims) {
            println!("{context}: killing {:?}", process.words);
            process.kill();
            kills[victim] += 1;
        }
        let outcome = client.finish();
        assert!(is_right || outcome.code != Some(0), "STALE GREEN in {context}: {outcome}");

        // A failure that the kill caused must not be served either.
        let report = project.ask(&["--no-rerun-failed"]);
        let statuses: Vec<&str> = report.verdicts().into_values().collect();
        let wanted = if is_right { "passed" } else { "failed" };
        assert_eq!(statuses, [wanted; 2], "{context}: {:#}\nafter {outcome}", report["structured_failures"]);
        assert_eq!(report["ok"], is_right, "{context}");
    }
    println!("{runner:?}: killed {kills:?} daemons, clients and others");
    assert!(kills[0] > 0);
    project.stop();
}
