//! Generates projects and edits them at random. After each edit, tctx must give every test the plain runner's verdict.
//!
//! `TCTX_TEST_ROUNDS` multiplies the number of edits, and `TCTX_TEST_SEED` picks others.

mod edits;
mod go;
mod program;
mod python;
mod rust;
mod typescript;
mod writing;

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::Path;

use fastrand::Rng;
use program::{Program, VARIABLE};
use serde_json::Value;
use writing::{Files, Language};

use crate::dice;
use crate::harness::{Project, Report, execute, text};

/// After so many steps, a long run goes on with a new project and the next seed.
const STEPS_FOR_A_PROJECT: usize = 30;

#[test]
fn python_agrees_with_pytest() {
    play::<python::Python>(5);
}

#[test]
fn typescript_agrees_with_vitest() {
    play::<typescript::TypeScript>(2);
}

#[test]
fn go_agrees_with_go_test() {
    play::<go::Go>(2);
}

#[test]
fn rust_agrees_with_cargo_test() {
    play::<rust::Rust>(3);
}

#[test]
fn an_edit_that_tctx_is_not_shown_is_noticed() {
    let Some(mut twins) = Twins::<python::Python>::new() else { return };
    let mut random = Rng::with_seed(dice::seed());
    let mut program = Program::random(&mut random);
    twins.write(&program);
    let served = twins.run(&program, &[]);
    program.harmful_edit(&mut random);
    twins.write(&program);
    assert_ne!(verdicts(&served), twins.run_plainly(&program).1);
}

fn play<L: Language>(steps: usize) {
    let (steps, mut served) = (dice::rounds(steps), 0);
    for (seed, first) in (dice::seed()..).zip((0..steps).step_by(STEPS_FOR_A_PROJECT)) {
        let Some(mut twins) = Twins::<L>::new() else { return };
        let mut random = Rng::with_seed(seed);
        let mut history = vec![Program::random(&mut random)];
        // A failing test shows what it printed, which leads up to the step.
        println!("TCTX_TEST_SEED={seed}");
        twins.check(&history[0], &mut random);
        for step in 0..STEPS_FOR_A_PROJECT.min(steps - first) {
            println!("step {step}");
            if random.u8(..8) == 0 {
                println!("  the daemon is stopped");
                twins.cached.tctx(&["daemon", "stop"]).exits(0);
            }
            history.push(next(&history, &mut random));
            served += twins.check(&history[step + 1], &mut random);
        }
    }
    println!("{served} passes came from the cache after an edit");
    assert!(served > 0 || steps < STEPS_FOR_A_PROJECT, "the cache was never put to the test");
}

fn next(history: &[Program], random: &mut Rng) -> Program {
    let mut program = history[history.len() - 1].clone();
    if history.len() > 2 && random.u8(..7) == 0 {
        let earlier = random.usize(history.len().saturating_sub(6)..history.len() - 1);
        println!("  back to before step {earlier}");
        return history[earlier].clone();
    }
    if random.u8(..4) > 0 {
        println!("  what is broken or fails is mended");
        program.damage = None;
        program.accept_values();
    }
    for _ in 0..random.usize(1..3) {
        println!("  {}", if random.bool() { program.harmful_edit(random) } else { program.edit(random) });
    }
    program
}

/// Whether each test passed, by its number. A test that was not reached is not there.
type Verdicts = BTreeMap<u32, bool>;

/// Two copies of a project, so that tctx and the plain runner share no build output.
struct Twins<L> {
    cached: Project,
    plain: Project,
    files: Files,
    language: PhantomData<L>,
}

impl<L: Language> Twins<L> {
    fn new() -> Option<Twins<L>> {
        let (cached, plain) = (L::equip(Project::empty())?, L::equip(Project::empty())?);
        Some(Twins { cached, plain, files: Files::new(), language: PhantomData })
    }

    /// Touches only the files that differ.
    fn write(&mut self, program: &Program) {
        let files = program.files::<L>();
        for project in [&self.cached, &self.plain] {
            for gone in self.files.keys().filter(|path| !files.contains_key(*path)) {
                project.delete(gone);
                let _ = std::fs::remove_dir(project.path(gone).parent().unwrap());
            }
            let changed = files.iter().filter(|(path, text)| self.files.get(*path) != Some(text));
            changed.for_each(|(path, text)| project.write(path, text));
        }
        self.files = files;
    }

    /// Returns how many passes were served from the cache.
    fn check(&mut self, program: &Program, random: &mut Rng) -> usize {
        self.write(program);
        let first = self.run(program, &[]);
        let (is_green, expected) = self.run_plainly(program);
        let reruns_failures = random.bool();
        let second = self.run(program, if reruns_failures { &[] } else { &["--no-rerun-failed"] });
        for (which, report) in [("first", &first), ("second", &second)] {
            let found = verdicts(report);
            let is_wrong =
                |test: &&Value| number(text(&test["name"])).is_some_and(|it| found.get(&it) != expected.get(&it));
            let wrong: Vec<_> = report.tests().iter().filter(is_wrong).map(ToString::to_string).collect();
            assert!(
                found == expected,
                "the {which} run is wrong: {wrong:#?}\nexpected {expected:?}\n{}",
                self.listing()
            );
            assert!(report["ok"] == is_green, "the {which} run has the wrong outcome\n{}", self.listing());
        }
        // A failure runs again, and takes along the tests of its file that share state with it.
        let is_taken_along = |test: &Value| {
            let has_failure = second.tests().iter().any(|it| it["file"] == test["file"] && it["status"] == "failed");
            reruns_failures && has_failure && test["reason"] == "it shares state with a test that must run"
        };
        // In Go, a test that can change its package's state is not served while another of that package fails.
        let is_suspected = |test: &Value| {
            let package = |test: &Value| Path::new(text(&test["file"])).parent().map(Path::to_owned);
            let has_failure = second.tests().iter().any(|it| package(it) == package(test) && it["status"] == "failed");
            has_failure && test["reason"] == "a test that may share state with it failed"
        };
        let again = passes(&second, "run").filter(|test| !is_taken_along(test) && !is_suspected(test));
        let again: Vec<_> = again.map(Value::to_string).collect();
        assert!(again.is_empty(), "needless reruns: {again:#?}\n{}", self.listing());
        passes(&first, "cache").count()
    }

    fn run(&self, program: &Program, arguments: &[&str]) -> Report {
        self.cached.run_with(arguments, |command| command.env(VARIABLE, program.level.to_string()))
    }

    /// Also says whether the runner's exit code was 0.
    fn run_plainly(&self, program: &Program) -> (bool, Verdicts) {
        let mut command = self.plain.command("sh");
        let outcome = execute(command.args(["-c", L::command()]).env(VARIABLE, program.level.to_string()));
        let found = L::verdicts(&outcome).into_iter().filter_map(|(name, passed)| Some((number(&name)?, passed)));
        let found: Verdicts = found.collect();
        let is_as_meant = program.damage.is_some() || found == program.verdicts();
        assert!(is_as_meant, "the generated code is not what was meant: {outcome}\n{}", self.listing());
        (outcome.code == Some(0), found)
    }

    fn listing(&self) -> String {
        self.files.iter().map(|(path, text)| format!("==> {path}\n{text}\n")).collect()
    }
}

fn verdicts(report: &Report) -> Verdicts {
    let reached = report.tests().iter().filter(|test| test["status"] != "unknown");
    reached.filter_map(|test| Some((number(text(&test["name"]))?, test["status"] == "passed"))).collect()
}

fn passes<'a>(report: &'a Report, source: &'a str) -> impl Iterator<Item = &'a Value> {
    report.tests().iter().filter(move |test| test["status"] == "passed" && test["source"] == source)
}

fn number(name: &str) -> Option<u32> {
    name.rsplit_once("case")?.1.split(' ').next()?.parse().ok()
}
