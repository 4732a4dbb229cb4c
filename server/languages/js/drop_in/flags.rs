//! The flags of Vitest and of Jest. Those that do the same have one name in both tables.

use crate::languages::drop_in::Role::{Behaviour, Display, Steering};
use crate::languages::drop_in::Takes::{Nothing, Number, OneOf, Text};
use crate::languages::drop_in::{Reading, Table};
use crate::languages::js::catalogue::Kind;

pub const NAME_FILTER: &str = "--testNamePattern";
pub const PATH_FILTERS: [&str; 2] = ["--testPathPattern", "--testPathPatterns"];
pub const PASSES_EMPTY: &str = "--passWithNoTests";
/// Their values are numbers.
pub const SEEDS: &str = "--sequence.seed --seed";
pub const SHUFFLES: &str = "--sequence.shuffle --sequence.shuffle.files --sequence.shuffle.tests --randomize";

const VITEST: Table = Table {
    has_clusters: false,
    rows: &[
        (Display, Nothing, "--color --no-color --silent=true --hideSkippedTests --coverage=false|--no-coverage"),
        (Display, OneOf("default verbose dot"), "--reporter"),
        (Steering, Nothing, "--run|--no-watch|--watch=false --passWithNoTests|--pass-with-no-tests"),
        (Steering, Nothing, "--no-cache"),
        (Steering, Number, "--bail"),
        (Steering, Text, "--testNamePattern|-t|--test-name-pattern"),
        (Behaviour, Nothing, "--globals --dom --isolate --no-isolate --no-file-parallelism --allowOnly"),
        (Behaviour, Nothing, "--sequence.shuffle|--sequence.shuffle=true --sequence.concurrent"),
        (Behaviour, Nothing, "--sequence.shuffle.files|--sequence.shuffle.files=true"),
        (Behaviour, Nothing, "--sequence.shuffle.tests|--sequence.shuffle.tests=true"),
        (Behaviour, Number, "--sequence.seed --retry --testTimeout|--test-timeout --hookTimeout --maxWorkers"),
        (Behaviour, Text, "--config|-c --project --environment --pool --mode --exclude"),
    ],
};

const JEST: Table = Table {
    has_clusters: false,
    rows: &[
        (Display, Nothing, "--verbose --silent --colors|--color --no-colors|--no-color --noStackTrace --expand|-e"),
        (Display, Nothing, "--coverage=false|--no-coverage --watch=false --watchAll=false --no-watchman"),
        (Steering, Nothing, "--bail|-b|--bail=1 --passWithNoTests|--pass-with-no-tests --no-cache"),
        (Steering, Text, "--testNamePattern|-t|--test-name-pattern --testPathPattern --testPathPatterns"),
        (Behaviour, Nothing, "--ci --runInBand|-i --forceExit --randomize --runTestsByPath"),
        (Behaviour, Nothing, "--clearMocks --resetMocks --restoreMocks --resetModules"),
        (Behaviour, Number, "--testTimeout"),
        (Behaviour, Text, "--seed --config|-c --env --maxWorkers|-w"),
    ],
};

/// Vitest's commands other than `run`.
const COMMANDS: &str = "watch dev related bench list init typecheck complete";

/// With whether it says to run once. `run` is not left among the operands.
pub fn read(kind: Kind, arguments: &[String]) -> Option<(Reading, bool)> {
    let mut reading = if kind == Kind::Vitest { VITEST } else { JEST }.read(arguments)?;
    let first = reading.operands.first().filter(|_| kind == Kind::Vitest).cloned().unwrap_or_default();
    reading.operands.drain(..usize::from(first == "run"));
    // Both parsers take such a word for the value of a switch before it, or turn it into a number.
    let is_odd = |word: &str| matches!(word, "" | "true" | "false") || word.parse::<f64>().is_ok();
    let is_doubtful = COMMANDS.split(' ').any(|command| command == first)
        // To Vitest, a colon gives a line.
        || reading.operands.iter().any(|word| is_odd(word) || word.contains(':'))
        || reading.values(NAME_FILTER).iter().any(|word| is_odd(word))
        || [NAME_FILTER, "--bail", "--config", "--seed"].iter().any(|flag| reading.values(flag).len() > 1);
    let runs_once = kind == Kind::Jest || first == "run" || reading.has("--run");
    (!is_doubtful).then_some((reading, runs_once))
}
