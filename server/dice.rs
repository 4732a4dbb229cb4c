//! The one generator of the seeded tests, which `tests/e2e` uses too.
//!
//! `TCTX_TEST_ROUNDS` multiplies the number of rounds, and `TCTX_TEST_SEED` picks other inputs.

use fastrand::Rng;

/// What parsers tend to trip over.
const AWKWARD: [&[u8]; 16] = [
    b"\0",
    b"\xff",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
    b"\r\n",
    b"\n",
    b" ",
    b"\\",
    b"\"",
    b"-",
    b"/../",
    b"0",
    b"4294967295",
    b"18446744073709551615",
    b"1e308",
    "é".as_bytes(),
    "\u{feff}\u{1f600}".as_bytes(),
];

pub fn seed() -> u64 {
    setting("TCTX_TEST_SEED")
}

pub fn rounds(usual: usize) -> usize {
    usual * setting("TCTX_TEST_ROUNDS") as usize
}

fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(1, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// Plays each round with a seed of its own, and names that of a round that fails.
pub fn play(usual_rounds: usize, mut round: impl FnMut(&mut Dice)) {
    for seed in (seed()..).take(rounds(usual_rounds)) {
        let played = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| round(&mut Dice(Rng::with_seed(seed)))));
        assert!(played.is_ok(), "TCTX_TEST_SEED={seed} begins with the round that failed");
    }
}

pub struct Dice(pub Rng);

impl Dice {
    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.0.usize(..choices.len())]
    }

    /// The sample with a few bytes changed, added, removed or repeated. Now and then it comes out the same.
    pub fn mutate(&mut self, sample: &[u8]) -> Vec<u8> {
        let mut bytes = sample.to_vec();
        for _ in 0..self.0.usize(1..4) {
            let (place, other) = (self.span(bytes.len()), self.span(sample.len()));
            let one = place.start..bytes.len().min(place.start + 1);
            let digits = bytes[place.start..].iter().position(u8::is_ascii_digit).map(|at| place.start + at);
            let (gone, new) = match self.0.u8(..7) {
                0 => (one, vec![self.0.u8(..)]),
                1 => (one.clone(), bytes[one].iter().map(|byte| byte ^ (1 << self.0.u8(..3))).collect()),
                2 => (place, Vec::new()),
                3 => (place.start..place.start, sample[other].to_vec()),
                4 => (place, self.pick(&AWKWARD).to_vec()),
                5 => (place.start..place.start, self.pick(&AWKWARD).to_vec()),
                _ => (digits.map_or(one, |at| at..at + 1), self.pick(&AWKWARD[10..14]).to_vec()),
            };
            bytes.splice(gone, new);
        }
        bytes
    }

    pub fn mutate_text(&mut self, sample: &str) -> String {
        String::from_utf8_lossy(&self.mutate(sample.as_bytes())).into_owned()
    }

    /// A start of the sample that is shorter than it.
    pub fn cut<'a>(&mut self, sample: &'a str) -> &'a str {
        &sample[..sample.floor_char_boundary(self.0.usize(..sample.len()))]
    }

    /// The bytes in pieces, as a pipe might give them.
    pub fn chunks<'a>(&mut self, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
        let longest = *self.pick(&[1, 7, 200, 20_000]);
        std::iter::from_fn(|| bytes.split_off(..self.0.usize(1..=longest).min(bytes.len())).filter(|it| !it.is_empty()))
            .collect()
    }

    fn span(&mut self, length: usize) -> std::ops::Range<usize> {
        let (start, longest) = (self.0.usize(..=length), *self.pick(&[2, 8, 60]));
        start..length.min(start + self.0.usize(..=longest))
    }
}
