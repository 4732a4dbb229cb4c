//! What code does through installed packages that another test may notice, going by the names that it uses.

use crate::syntax::declarations::{Mention, Use};

#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// It changes a variable, the working folder, or a setting of an installed package.
    pub alters_process: bool,
    /// It leaves code with an installed package, through which any test may run it.
    pub registers: bool,
    /// It writes files, or runs a program or C code that may.
    pub writes: bool,
    pub makes_scratch: bool,
    /// It may see what another test has written.
    pub reads: bool,
}

impl Effects {
    pub fn add(&mut self, other: Effects) {
        self.alters_process |= other.alters_process;
        self.registers |= other.registers;
        self.writes |= other.writes;
        self.makes_scratch |= other.makes_scratch;
        self.reads |= other.reads;
    }

    pub fn note(&mut self, package: &str, name: &str, mention: &Mention) {
        let begins = |starts: &[&str]| starts.iter().any(|it| name.starts_with(it));
        let is_standard = !package.split('/').next().is_some_and(|host| host.contains('.'));
        let registers = match package {
            "net/http" => matches!(name, "Handle" | "HandleFunc" | "DefaultServeMux"),
            "log" | "log/slog" => matches!(name, "SetOutput" | "SetDefault"),
            _ => begins(&["Register", "MustRegister", "Publish"]),
        };
        let alters = match package {
            "os" | "syscall" => matches!(name, "Setenv" | "Unsetenv" | "Clearenv" | "Chdir" | "Umask"),
            "flag" => begins(&["Set", "Parse", "CommandLine"]),
            "net/http" => false,
            "os/signal" | "expvar" => true,
            _ => begins(&["Set", "Seed", "GOMAXPROCS", "AddExtension"]) || (!is_standard && begins(&["Init", "Reset"])),
        };
        let writes = match package {
            "os" | "syscall" | "io/ioutil" => {
                begins(&["Write", "Create", "OpenFile", "Mkdir", "Remove", "Rename", "Symlink", "Link", "Ch", "Trunc"])
            }
            _ => matches!(package, "os/exec" | "C"),
        };
        self.registers |= registers;
        self.alters_process |= !mention.is_early && (registers || alters || mention.usage == Use::Write);
        self.writes |= !mention.is_early && writes;
        self.makes_scratch |= !mention.is_early && matches!(name, "MkdirTemp" | "CreateTemp" | "TempFile");
        self.reads |= !is_standard
            || matches!(package, "os" | "os/exec" | "io/ioutil" | "path/filepath" | "syscall" | "C" | "go/parser")
            || begins(&["ParseFiles", "ParseGlob", "OpenReader", "ServeFile", "Dir"]);
    }
}
