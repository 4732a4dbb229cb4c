//! The hook's text: `hook.sh`, filled in. It is also the only record of what was installed.

use serde::{Deserialize, Serialize};

use super::Hook;
use crate::model::{Digest, name_from_text};

const TEMPLATE: &str = include_str!("hook.sh");
/// Begins the last line, which goes on with the hash of the others and the `Script` as JSON.
const MARK: &str = "# tctx hook 1 ";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub roots: Vec<HookedRoot>,
    /// How many folders were made to hold it.
    pub made_folders: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HookedRoot {
    /// From the top of the work tree, where git starts a hook.
    pub path: String,
    /// Its git folder, where other repositories may use the same hooks. Otherwise empty.
    pub repository: String,
}

pub enum Found {
    Own(Script),
    /// tctx wrote it, and someone has changed it since.
    Edited,
    Foreign,
}

impl Script {
    /// `program` is used where `PATH` has no tctx, as in many graphical clients.
    pub fn render(&self, hook: Hook, program: &str) -> Vec<u8> {
        let settings = format!("tctx_hook={}\ntctx_program={}\n", hook.name(), quoted(program));
        let test =
            |root: &HookedRoot| format!("tctx_test {} {} \"$@\"\n", quoted(&root.path), quoted(&root.repository));
        let fill = |line: &str| match line.trim_end() {
            "# @settings@" => settings.clone(),
            "# @roots@" => self.roots.iter().map(test).collect(),
            line => format!("{line}\n"),
        };
        let mut body = name_from_text(&TEMPLATE.lines().map(fill).collect::<String>()).into_encoded_bytes();
        let record = serde_json::to_string(self).unwrap_or_default();
        body.extend(format!("{MARK}{} {record}\n", Digest::of(&body).short()).bytes());
        body
    }

    pub fn read(bytes: &[u8]) -> Found {
        let Some(at) = memchr::memmem::find(bytes, format!("\n{MARK}").as_bytes()) else { return Found::Foreign };
        let (body, last) = bytes.split_at(at + 1);
        let record = last.strip_prefix(format!("{MARK}{} ", Digest::of(body).short()).as_bytes());
        record.and_then(|record| serde_json::from_slice(record).ok()).map_or(Found::Edited, Found::Own)
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_root_is_read_back_and_any_edit_is_seen() {
        let pieces = ["'", "\"", "$(x)", " ", "é", "\\", "\r", "\n", "# @roots@", "a", "/"];
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..300 {
            let path: String = (0..random.usize(1..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert_eq!(shlex::split(&quoted(&path)), Some(vec![path.clone()]));
            let script = Script { roots: vec![HookedRoot { path, repository: String::new() }], made_folders: 1 };
            let bytes = script.render(Hook::PrePush, "/bin/tctx");
            assert!(matches!(Script::read(&bytes), Found::Own(read) if read == script));
            for edited in [[b"#\n", &bytes[..]].concat(), [&bytes[..], b"make lint\n"].concat()] {
                assert!(matches!(Script::read(&edited), Found::Edited));
            }
        }
    }
}
