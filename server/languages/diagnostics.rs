//! What tools say beside their verdicts: warnings, which stay in short, and accounts of their progress, which go.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::{FilePath, RunEvent};

const MAX_CAUSES: usize = 500;
const MAX_MESSAGE: usize = 200;

/// By message: how often it came, and its first place.
#[derive(Default)]
pub struct Warnings(BTreeMap<String, (usize, FilePath, u32)>);

impl Warnings {
    pub fn add(&mut self, message: &str, (file, line): (FilePath, u32), times: usize) {
        let message = message.trim().lines().next().unwrap_or_default().chars().take(MAX_MESSAGE).collect();
        self.0.entry(message).or_insert((0, file, line)).0 += times;
    }

    /// One for each cause. Those in the root are kept first, and then the most frequent.
    pub fn notices(self, tool: &str) -> Vec<RunEvent> {
        let mut causes = Vec::from_iter(self.0);
        causes.sort_by_key(|(_, (times, file, _))| (file.is_outside(), std::cmp::Reverse(*times)));
        let more = causes.len().saturating_sub(MAX_CAUSES);
        let lines = causes.into_iter().take(MAX_CAUSES).map(|(message, (times, file, line))| {
            let times = if times > 1 { format!(" ({times} times)") } else { String::new() };
            format!("{file}:{line}: {message}{times}")
        });
        let more = (more > 0).then(|| format!("{tool} gave other warnings too ({more} left out). Run it to see them"));
        lines.chain(more).map(RunEvent::Notice).collect()
    }
}

/// A failed build's output without the lines that only say how far it had got.
pub fn without_chatter(output: &str) -> String {
    static CHATTER: LazyLock<Regex> = LazyLock::new(|| {
        let lines = [
            r" +(Compiling|Checking|Fresh|Downloading|Downloaded|Updating|Locking|Adding|Blocking) ",
            "warning: build failed, waiting for other jobs",
            "go: (downloading|finding|extracting) ",
            r"\[ *\d+(/\d+|%)\] ",
            r"g?make(\[\d+\])?: (Entering|Leaving) directory",
            "(Scanning|Consolidate compiler generated) dependencies of target ",
            r"-- (The \w+ compiler identification|Detecting |Check for working |Configuring done|Generating done)",
            r" +(Determining projects to restore|Restored |All projects are up-to-date|\S+ -> /)",
            r"\[INFO\] *($|---|Download(ing|ed) |Scanning for |Building |Compiling |Recompiling |Copying |skip non )",
            r"> Task \S+( (UP-TO-DATE|NO-SOURCE|SKIPPED|FROM-CACHE))?$",
        ];
        Regex::new(&format!("^(?:{})", lines.join("|"))).expect("it is valid")
    });
    output.split_inclusive('\n').filter(|line| !CHATTER.is_match(line.trim_end())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_goes_and_errors_stay() {
        let chatter =
            "   Compiling a v1.0.0\ngo: downloading b v1\n[3/10] Building C object\n[INFO] \n> Task :a:jar\r\n";
        let errors =
            "error: Compiling failed\n[ERROR] A.java:[3,1] no\n> Task :a:compileJava FAILED\n-- Could NOT find Z\n";
        assert_eq!(without_chatter(&[chatter, errors, chatter].concat()), errors);
    }
}
