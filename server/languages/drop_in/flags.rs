//! Reads a command line by a runner's table of flags.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It changes no verdict, so it is dropped.
    Display,
    /// It goes to the runner, and into the key.
    Behaviour,
    /// It chooses tests or steers the run, and the language looks it up by name.
    Steering,
}

#[derive(Clone, Copy)]
pub enum Takes {
    Nothing,
    Text,
    Number,
    /// Separated by spaces.
    OneOf(&'static str),
}

pub struct Table {
    /// Whether `-xk a` and `-ka` are short flags run together.
    pub has_clusters: bool,
    /// Flags are separated by spaces, and the spellings of one by `|`. The first spelling is its name.
    pub rows: &'static [(Role, Takes, &'static str)],
}

#[derive(Clone, Debug, PartialEq)]
struct Flag {
    role: Role,
    name: &'static str,
    value: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    flags: Vec<Flag>,
    pub operands: Vec<String>,
    /// A flag stands between two operands.
    pub is_interleaved: bool,
    has_clusters: bool,
}

impl Table {
    /// Nothing if a flag is not in the table, or has a value that the runner may refuse.
    pub fn read(&self, words: &[String]) -> Option<Reading> {
        let mut reading = Reading { has_clusters: self.has_clusters, ..Reading::default() };
        let (mut words, mut follows_flag) = (words.iter().map(String::as_str), false);
        while let Some(word) = words.next() {
            let is_flag = word.starts_with('-');
            if !is_flag {
                reading.is_interleaved |= follows_flag && !reading.operands.is_empty();
                reading.operands.push(word.into());
            } else if self.has_clusters && !word.starts_with("--") {
                self.read_cluster(&word[1..], &mut words, &mut reading.flags)?;
            } else {
                // The table may spell out a value, as in `--watch=false`.
                let parts = word.split_once('=').filter(|_| self.find(word).is_none());
                let (name, value) = parts.map_or((word, None), |(name, value)| (name, Some(value)));
                reading.flags.push(self.flag(name, value, &mut words)?);
            }
            follows_flag = is_flag;
        }
        Some(reading)
    }

    fn read_cluster(&self, letters: &str, rest: &mut dyn Iterator<Item = &str>, flags: &mut Vec<Flag>) -> Option<()> {
        for (at, letter) in letters.char_indices() {
            let (name, after) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
            if !matches!(self.find(&name)?.1, Takes::Nothing) && !after.is_empty() {
                // Parsers differ on whether this sign is a part of the value.
                flags.push(self.flag(&name, Some(after), rest).filter(|_| !after.starts_with('='))?);
                break;
            }
            flags.push(self.flag(&name, None, rest)?);
        }
        (!letters.is_empty()).then_some(())
    }

    fn find(&self, spelling: &str) -> Option<(Role, Takes, &'static str)> {
        self.rows.iter().find_map(|&(role, takes, flags)| {
            let flag = flags.split_whitespace().find(|flag| flag.split('|').any(|it| it == spelling))?;
            Some((role, takes, flag.split('|').next()?))
        })
    }

    fn flag(&self, spelling: &str, joined: Option<&str>, rest: &mut dyn Iterator<Item = &str>) -> Option<Flag> {
        let (role, takes, name) = self.find(spelling)?;
        if matches!(takes, Takes::Nothing) {
            return joined.is_none().then_some(Flag { role, name, value: None });
        }
        let value = match joined {
            Some(value) => value,
            None => rest.next().filter(|value| !value.starts_with('-'))?,
        };
        let is_valid = match takes {
            Takes::Number => value.parse::<u64>().is_ok(),
            Takes::OneOf(choices) => choices.split(' ').any(|choice| choice == value),
            _ => true,
        };
        is_valid.then(|| Flag { role, name, value: Some(value.into()) })
    }
}

impl Reading {
    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    pub fn values(&self, name: &str) -> Vec<&str> {
        self.flags.iter().filter(|flag| flag.name == name).filter_map(|flag| flag.value.as_deref()).collect()
    }

    pub fn last(&self, name: &str) -> Option<&str> {
        self.values(name).pop()
    }

    pub fn behaviour(&self) -> Vec<String> {
        self.spelt(&|flag| flag.role == Role::Behaviour)
    }

    /// The flags of these names, which are separated by spaces.
    pub fn words(&self, names: &str) -> Vec<String> {
        self.spelt(&|flag| names.split(' ').any(|name| name == flag.name))
    }

    /// In one spelling, so that all the ways to write a flag have one key.
    fn spelt(&self, is_wanted: &dyn Fn(&Flag) -> bool) -> Vec<String> {
        let words = |Flag { name, value, .. }: &Flag| match value {
            None => vec![name.to_string()],
            Some(value) if !self.has_clusters || name.starts_with("--") => vec![format!("{name}={value}")],
            Some(value) if value.starts_with('-') => vec![format!("{name}{value}")],
            Some(value) => vec![name.to_string(), value.clone()],
        };
        self.flags.iter().filter(|flag| is_wanted(flag)).flat_map(words).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: &[(Role, Takes, &str)] = &[
        (Role::Display, Takes::Nothing, "--quiet|-q --watch=false"),
        (Role::Display, Takes::OneOf("yes no"), "--color"),
        (Role::Behaviour, Takes::Text, "-W|--warnings --tag"),
        (Role::Behaviour, Takes::Number, "--seed"),
    ];

    fn read(has_clusters: bool, text: &str) -> Option<Reading> {
        Table { has_clusters, rows: ROWS }.read(&text.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn every_spelling_gives_one_key() {
        for text in ["-W a=b x", "-qWa=b x", "x -qW a=b", "--warnings=a=b --color no x --watch=false"] {
            let reading = read(true, text).unwrap();
            assert_eq!((reading.behaviour().join(" "), reading.operands.join(" ")), ("-W a=b".into(), "x".into()));
        }
        assert_eq!(read(false, "-W=a --seed 1").unwrap().behaviour(), ["-W=a", "--seed=1"]);
        assert!(read(true, "x -q y").unwrap().is_interleaved && !read(true, "-q x y -q").unwrap().is_interleaved);
    }

    #[test]
    fn what_the_runner_may_refuse_is_not_read() {
        for text in ["-", "--", "-z", "-qz", "-W", "-W -q", "-W=a", "--quiet=1", "--color=red", "--seed x", "--watch"] {
            assert_eq!(read(true, text), None, "{text}");
        }
        assert_eq!(read(false, "-qq"), None);
    }

    #[test]
    fn what_goes_to_the_runner_reads_as_it_was_given() {
        let pieces = ["-", "--", "q", "W", "=", " ", " ", "é", "tag", "seed", "1", "--warnings", "-W"];
        let (mut random, mut read_ones) = (fastrand::Rng::with_seed(8), 0);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let table = Table { has_clusters: random.bool(), rows: ROWS };
            let Some(reading) = read(table.has_clusters, &text) else { continue };
            let again = table.read(&reading.behaviour()).unwrap_or_else(|| panic!("{text:?}"));
            assert_eq!((again.values("-W"), again.values("--tag")), (reading.values("-W"), reading.values("--tag")));
            read_ones += usize::from(reading.has("-W"));
        }
        assert!(read_ones > 100);
    }
}
