//! A scratch project with its own tctx state, home folder and environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use serde_json::Value;
use tempfile::TempDir;

use super::{Outcome, Report, Running, execute, repository, walk};

/// The tctx under test: the one that cargo built, or the one that `TCTX_TEST_BINARY` names.
pub fn binary() -> PathBuf {
    std::path::absolute(std::env::var_os("TCTX_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_tctx").into())).unwrap()
}

/// Dropping a project stops its daemon.
pub struct Project {
    pub root: PathBuf,
    /// Holds the root and the folders `state` (`TCTX_HOME`), `home`, `tmp`, `bin` (first on `PATH`) and `side`.
    scratch: Rc<TempDir>,
    variables: BTreeMap<String, OsString>,
}

/// What pytest really did, as `tests/projects/support/conftest.py` wrote it down.
#[derive(Debug, Default)]
pub struct Journal {
    /// The `sys.prefix` of each pytest session.
    pub sessions: Vec<PathBuf>,
    pub tests: Vec<String>,
    /// The process of each of `tests`.
    pub workers: Vec<Worker>,
}

#[derive(Clone, Copy, Debug)]
pub struct Worker {
    pub pid: i32,
    pub parent: i32,
    pub niceness: i32,
}

impl Journal {
    /// The tests without their files, in the order of execution.
    pub fn names(&self) -> Vec<String> {
        self.tests.iter().map(|id| id.split_once("::").map_or(id.as_str(), |(_, name)| name).to_owned()).collect()
    }

    /// The files of the tests, in the order of execution. A file that was returned to is listed again.
    pub fn files(&self) -> Vec<&str> {
        let mut files: Vec<_> = self.tests.iter().filter_map(|id| id.split("::").next()).collect();
        files.dedup();
        files
    }

    pub fn executions(&self, name: &str) -> usize {
        self.names().iter().filter(|executed| *executed == name).count()
    }
}

impl Project {
    /// A committed copy of a folder of `tests/projects`, with the journal's `conftest.py` and no interpreter.
    pub fn new(name: &str) -> Project {
        let project = Project::empty();
        project.copy_folder(&repository("tests/projects").join(name));
        project.add("support/conftest.py", "conftest.py");
        project.commit();
        project
    }

    /// A git work tree that holds only a `.gitignore`.
    pub fn empty() -> Project {
        // The system's temporary folder may be behind a link, and tctx reports real paths.
        let temporary = std::env::temp_dir().canonicalize().unwrap();
        let scratch = Rc::new(tempfile::Builder::new().prefix("tctx-").tempdir_in(temporary).unwrap());
        let folder = |name: &str| {
            fs::create_dir(scratch.path().join(name)).unwrap();
            scratch.path().join(name).into_os_string()
        };
        let (root, bin) = (PathBuf::from(folder("project")), PathBuf::from(folder("bin")));
        symlink(which::which("git").expect("the tests need git"), bin.join("git")).unwrap();
        let variables = [
            ("TCTX_HOME", folder("state")),
            ("TCTX_SPECULATE", "0".into()),
            ("HOME", folder("home")),
            ("TMPDIR", folder("tmp")),
            ("E2E_SIDE", folder("side")),
            ("PATH", std::env::join_paths([&bin, Path::new("/usr/bin"), Path::new("/bin")]).unwrap()),
            ("LANG", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let project = Project { root, scratch, variables };
        project.write(".gitignore", ".venv\n__pycache__\n.pytest_cache\n");
        project.git(&["init", "--quiet", "--initial-branch=main"]);
        project
    }

    /// Links `.venv` to an environment that other tests share, and that must therefore not be changed.
    pub fn with_venv(self, environment: &Path) -> Project {
        let _ = fs::remove_file(self.path(".venv"));
        symlink(environment, self.path(".venv")).unwrap();
        self
    }

    /// Another root beside this one, with the same state and environment. The caller fills it.
    pub fn sibling(&self, name: &str) -> Project {
        let root = self.outside(name);
        fs::create_dir_all(&root).unwrap();
        Project { root, scratch: Rc::clone(&self.scratch), variables: self.variables.clone() }
    }

    /// A clone of the last commit, as a [`Project::sibling`] with no interpreter.
    pub fn clone_as(&self, name: &str) -> Project {
        let clone = self.sibling(name);
        clone.git(&["clone", "--quiet", self.root.to_str().unwrap(), "."]);
        clone
    }

    /// A clone at another depth, with a home folder and tctx state of its own.
    pub fn on_another_machine(&self, name: &str) -> Project {
        let mut clone = self.clone_as(&format!("{name}/checkout"));
        for (variable, folder) in [("HOME", "home"), ("TCTX_HOME", "state")] {
            let folder = self.outside(name).join(folder);
            fs::create_dir(&folder).unwrap();
            clone.set_variable(variable, folder);
        }
        clone
    }

    /// A linked work tree of the last commit, as a [`Project::sibling`] with no interpreter.
    pub fn work_tree(&self, name: &str) -> Project {
        let tree = self.sibling(name);
        self.git(&["worktree", "add", "--quiet", "--detach", tree.root.to_str().unwrap()]);
        tree
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.root.join(file)
    }

    /// A path in the scratch folder, outside the root.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn uri(&self, file: &str) -> String {
        format!("file://{}", self.path(file).display()).trim_end_matches('/').replace(' ', "%20")
    }

    pub fn set_variable(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.insert(name.to_owned(), value.as_ref().to_owned());
    }

    pub fn unset_variable(&mut self, name: &str) {
        self.variables.remove(name);
    }

    pub fn prepend_to_path(&mut self, folder: &Path) {
        let rest = std::env::split_paths(&self.variables["PATH"]);
        let path = std::env::join_paths(std::iter::once(folder.to_owned()).chain(rest)).unwrap();
        self.set_variable("PATH", path);
    }

    /// Puts one program on `PATH`, without its neighbours.
    pub fn provide(&self, program: &Path) {
        symlink(program, self.outside("bin").join(program.file_name().unwrap())).unwrap();
    }

    pub fn provide_tctx(&self) {
        self.provide(&binary());
    }
}

/// Files.
impl Project {
    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), contents).unwrap();
    }

    pub fn write_script(&self, file: &str, commands: &str) {
        self.write(file, format!("#!/bin/sh\n{commands}\n"));
        fs::set_permissions(self.path(file), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn append(&self, file: &str, text: &str) {
        self.write(file, self.read(file) + text);
    }

    #[track_caller]
    pub fn replace(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert_eq!(text.matches(old).count(), 1, "{old:?} must occur exactly once in {file}");
        self.write(file, text.replace(old, new));
    }

    #[track_caller]
    pub fn delete(&self, file: &str) {
        fs::remove_file(self.path(file)).unwrap();
    }

    /// Copies a file of `tests/projects` in.
    pub fn add(&self, source: &str, file: &str) {
        self.write(file, fs::read(repository("tests/projects").join(source)).unwrap());
    }

    /// Copies a file of `tests/projects/extras` into `tests/`.
    pub fn add_test(&self, name: &str) {
        self.add(&format!("extras/{name}"), &format!("tests/{name}"));
    }

    pub fn copy_folder(&self, source: &Path) {
        for path in walk(source).iter().filter(|path| path.is_file()) {
            self.write(path.strip_prefix(source).unwrap().to_str().unwrap(), fs::read(path).unwrap());
        }
    }

    /// Returns what was executed since the last call.
    pub fn take_journal(&self) -> Journal {
        let path = self.outside("side/journal");
        let mut journal = Journal::default();
        for line in fs::read_to_string(&path).unwrap_or_default().lines() {
            match line.split_once(' ') {
                Some(("session", prefix)) => journal.sessions.push(Path::new(prefix).canonicalize().unwrap()),
                Some(("test", fields)) => {
                    let mut fields = fields.splitn(4, ' ');
                    let [pid, parent, niceness] = [(); 3].map(|()| fields.next().unwrap().parse().unwrap());
                    journal.workers.push(Worker { pid, parent, niceness });
                    journal.tests.push(fields.next().unwrap().to_owned());
                }
                _ => panic!("a strange line in the journal: {line}"),
            }
        }
        let _ = fs::remove_file(path);
        journal
    }
}

/// Commands.
impl Project {
    /// A command that runs in the root and sees only the project's variables.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(&self.variables);
        command
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        execute(self.command("git").args(identity).args(arguments)).exits(0);
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=Change"]);
    }

    pub fn tctx_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(binary());
        command.args(arguments);
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.tctx_command(arguments))
    }

    #[track_caller]
    pub fn tctx(&self, arguments: &[&str]) -> Outcome {
        self.start(arguments).finish()
    }

    /// The JSON of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        execute(self.tctx_command(arguments).arg("--json")).exits(0).json()
    }

    /// The message of a command that must fail with the error `code`.
    #[track_caller]
    pub fn error(&self, arguments: &[&str], code: &str) -> String {
        execute(self.tctx_command(arguments).arg("--json")).error(code)
    }

    /// `tctx run`, with its report checked against its exit code and against the journal.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Report {
        self.run_with(arguments, |command| command)
    }

    /// Like [`Project::run`], with a chance to change the command's folder or variables.
    #[track_caller]
    pub fn run_with(&self, arguments: &[&str], adjust: impl FnOnce(&mut Command) -> &mut Command) -> Report {
        self.take_journal();
        let outcome = execute(adjust(self.tctx_command(&["run", "--json"]).args(arguments)));
        Report::checked(&outcome, self.take_journal(), arguments.contains(&"--dry-run"))
    }

    /// Runs every test, which must pass, so that the root is trusted and the cache is full.
    #[track_caller]
    pub fn warm(self) -> Project {
        self.run(&[]).passes();
        self
    }

    /// Trusts the root and limits Ruff to Pyflakes' rules, which the projects obey.
    pub fn ready_to_lint(self) -> Project {
        self.write("ruff.toml", "[lint]\nselect = ['F']\n");
        self.commit();
        self.tctx(&["register"]).exits(0);
        self
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.start(&["daemon", "stop"]).finish_quietly();
    }
}
