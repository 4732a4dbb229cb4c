//! The values of `--since`, `--budget` and `--shard`, which the command line and the protocol spell alike.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// What a bare `--since` stands for. Git takes no such name for a branch.
pub const DEFAULT_BRANCH: &str = "@{default}";
const MAX_SHARDS: u32 = 10_000;
const MAX_BUDGET: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A branch or a commit, or `true` for the default branch.
pub fn since<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(name) => Ok(Some(name)),
        Value::Bool(true) => Ok(Some(DEFAULT_BRANCH.into())),
        Value::Bool(false) | Value::Null => Ok(None),
        _ => Err(serde::de::Error::custom("`since` takes a branch, a commit or true")),
    }
}

/// Seconds, or a text such as `30s` or `1m 30s`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "f64")]
pub struct Budget(pub Duration);

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Budget, String> {
        let time = match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        };
        let time = time.filter(|time| !time.is_zero() && *time <= MAX_BUDGET);
        time.map(Budget).ok_or_else(|| "a budget is a time above 0 and up to a year, such as 30s or 2m".into())
    }
}

impl TryFrom<Value> for Budget {
    type Error = String;

    fn try_from(value: Value) -> Result<Budget, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl From<Budget> for f64 {
    fn from(budget: Budget) -> f64 {
        budget.0.as_secs_f64()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    /// From 1.
    pub number: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let parse =
            |(number, count): (&str, &str)| Some(Shard { number: number.parse().ok()?, count: count.parse().ok()? });
        let shard = text.split_once('/').and_then(parse);
        let shard = shard.filter(|shard| (1..=shard.count).contains(&shard.number) && shard.count <= MAX_SHARDS);
        shard.ok_or_else(|| format!("a shard is I/N, such as 1/4, with I from 1 to N and N up to {MAX_SHARDS}"))
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Shard, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> String {
        format!("{}/{}", shard.number, shard.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn budgets_and_shards_are_read_or_refused() {
        for (text, seconds) in [("30s", 30.0), ("1m 30s", 90.0), ("250ms", 0.25), ("2.5", 2.5)] {
            assert_eq!(text.parse::<Budget>().map(f64::from), Ok(seconds), "{text}");
        }
        for text in ["", "0", "-1", "NaN", "inf", "1e30", "soon", "9999999999999999999h"] {
            assert!(text.parse::<Budget>().is_err(), "{text}");
        }
        assert_eq!("2/4".parse(), Ok(Shard { number: 2, count: 4 }));
        for text in ["", "1", "0/4", "5/4", "1/0", "-1/2", "1/2/3", "1/99999"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
