//! The client's side of a request. Tests run in this, never in the daemon's own environment.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Digest, Root, name_from_text, text_from_name};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    pub variables: BTreeMap<String, String>,
    /// Only resolves targets: tests run in their unit's folder.
    pub folder: String,
}

/// Variables that describe the shell, terminal or login session. A trailing `*` stands for any ending.
const INCIDENTAL: &[&str] = &[
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "TCTX_*",
    "TERM_SESSION_ID",
    "TERM_PROGRAM*",
    "ITERM_*",
    "KITTY_*",
    "WEZTERM_*",
    "ALACRITTY_*",
    "GNOME_TERMINAL_*",
    "KONSOLE_*",
    "WT_SESSION",
    "WINDOWID",
    "TMUX*",
    "ZELLIJ*",
    "STY",
    "GPG_TTY",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "XDG_SESSION_ID",
    "WSL_INTEROP",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "SECURITYSESSIONID",
    "STARSHIP_SESSION_KEY",
    "HYPERFINE_*",
    "VSCODE_*",
    "NVIM*",
    "VIM",
    "VIMRUNTIME",
    "MYVIMRC",
];

impl Context {
    pub fn of_this_process() -> Context {
        Context {
            variables: std::env::vars_os()
                .map(|(name, value)| (text_from_name(&name), text_from_name(&value)))
                .collect(),
            folder: std::env::current_dir().map(|folder| text_from_name(folder.as_os_str())).unwrap_or_default(),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// A variable that names a path. Empty counts as unset.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).filter(|value| !value.is_empty()).map(|value| name_from_text(value).into())
    }

    pub fn is_incidental(name: &str) -> bool {
        INCIDENTAL.iter().any(|known| known.strip_suffix('*').map_or(*known == name, |start| name.starts_with(start)))
    }

    /// The text with the root and home folders replaced by marks, so that it reads the same in every checkout.
    pub fn abstracted(&self, root: &Root, text: &str) -> String {
        let root = text_from_name(root.path().as_os_str());
        let mut text = text.to_owned();
        for (folder, mark) in [(root.as_str(), "\0root"), (self.get("HOME").unwrap_or_default(), "\0home")] {
            if folder.len() > 1 {
                text = text.replace(folder, mark);
            }
        }
        text
    }

    pub fn fingerprint(&self, root: &Root, name: &str) -> Digest {
        self.get(name).map_or(Digest::ABSENT, |value| Digest::of(self.abstracted(root, value)))
    }

    pub fn fingerprint_of_all(&self, root: &Root) -> Digest {
        let names = self.variables.keys().filter(|name| !Context::is_incidental(name));
        Digest::of_value(&names.map(|name| (name, self.fingerprint(root, name))).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn fingerprint(root: &str, variables: &[(&str, &str)]) -> Digest {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Context { variables, folder: String::new() }.fingerprint_of_all(&Root::new(Path::new(root)))
    }

    #[test]
    fn another_checkout_or_terminal_is_the_same_environment() {
        assert_eq!(
            fingerprint("/a/shop", &[("DATA", "/a/shop/data"), ("TMUX_PANE", "%1")]),
            fingerprint("/b/tree", &[("DATA", "/b/tree/data"), ("SHLVL", "2")]),
        );
    }

    #[test]
    fn empty_is_not_unset() {
        assert_ne!(fingerprint("/a", &[("MODE", "")]), fingerprint("/a", &[]));
    }
}
