//! The flags in `GOFLAGS` and `test-args` that decide what is built.

use super::platform::Platform;

const BUILD_SWITCHES: [&str; 4] = ["race", "msan", "asan", "trimpath"];
const BUILD_OPTIONS: [&str; 6] = ["exec", "tags", "mod", "modfile", "overlay", "compiler"];

/// The names and values, in order. A switch has the value `true`.
pub struct BuildFlags(Vec<(String, String)>);

impl BuildFlags {
    pub fn among(words: impl IntoIterator<Item = impl AsRef<str>>) -> BuildFlags {
        let mut words = words.into_iter().map(|word| word.as_ref().to_owned()).take_while(|word| word != "-args");
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else { continue };
            let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value.into())));
            if BUILD_SWITCHES.contains(&name) {
                flags.push((name.to_owned(), value.unwrap_or_else(|| "true".into())));
            } else if BUILD_OPTIONS.contains(&name) {
                flags.push((name.to_owned(), value.or_else(|| words.next()).unwrap_or_default()));
            }
        }
        BuildFlags(flags)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == name).map(|(_, value)| &**value)
    }

    /// For another go command that must see the same files.
    pub fn arguments(&self) -> Vec<String> {
        self.0.iter().filter(|(name, _)| name != "exec").map(|(name, value)| format!("-{name}={value}")).collect()
    }

    pub fn apply(&self, mut platform: Platform) -> Platform {
        let tags = self.get("tags").unwrap_or_default().split([',', ' ']).filter(|tag| !tag.is_empty());
        let is_on = |name: &&str| matches!(self.get(name), Some("true" | "1" | "t" | "T" | "TRUE" | "True"));
        let implied = ["race", "msan", "asan"].into_iter().filter(is_on).chain(self.get("compiler"));
        platform.tags = tags.chain(implied).map(str::to_owned).collect();
        platform.wants_vendor = self.get("mod").filter(|mode| !mode.is_empty()).map(|mode| mode == "vendor");
        platform
    }
}
