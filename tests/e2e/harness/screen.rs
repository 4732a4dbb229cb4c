//! A program in a real terminal: keys go in through tmux, and the screen comes out as text.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::{DEADLINE, Project, Running, Tool, await_exit, await_that, execute};

/// Between two looks at the screen.
const PAUSE: Duration = Duration::from_millis(15);

/// Dropping it closes the terminal, and waits for the program to end.
pub struct Screen<'a> {
    project: &'a Project,
    tmux: PathBuf,
    server: Option<Running>,
    program: Option<Pid>,
}

impl<'a> Screen<'a> {
    /// `None` if the test must be skipped.
    pub fn open(project: &'a Project, folder: &str, program: &Path, arguments: &[&str]) -> Option<Screen<'a>> {
        let mut screen = Screen { project, tmux: Tool::Tmux.find()?.join("bin/tmux"), server: None, program: None };
        project.write("../tmux.conf", "set -g status off\nset -s escape-time 0\n");
        screen.server = Some(Running::start(screen.tmux().arg("-f").arg(project.outside("tmux.conf")).arg("-D")));
        await_that("tmux listens", || execute(screen.tmux().args(["-N", "show-options", "-s"])).code == Some(0));
        let mut start = screen.tmux();
        start.args(["new-session", "-d", "-x", "150", "-y", "40", "-P", "-F", "#{pane_pid}", "-c"]);
        let started = execute(start.arg(project.path(folder)).arg(program).args(arguments)).exits(0);
        screen.program = Pid::from_raw(started.stdout.trim().parse().unwrap());
        Some(screen)
    }

    fn tmux(&self) -> Command {
        let mut command = self.project.command(&self.tmux);
        command.arg("-u").arg("-S").arg(self.project.outside("tmux"));
        command
    }

    /// Each character is a key, and `\r` is Enter.
    #[track_caller]
    pub fn press(&self, keys: &str) -> &Self {
        execute(self.tmux().args(["send-keys", "-l", "--", keys])).exits(0);
        self
    }

    /// With single spaces, and none at either end of a line.
    #[track_caller]
    pub fn lines(&self) -> Vec<String> {
        let text = execute(self.tmux().args(["capture-pane", "-p"])).exits(0).stdout;
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    /// Waits until each text is on the screen at once. `…` is anything within a line, and `\n` leads to the next line.
    #[track_caller]
    pub fn shows(&self, texts: &[&str]) -> &Self {
        self.wait(&format!("shows {texts:?}"), |screen| texts.iter().all(|text| holds(screen, text)))
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        self.wait(&format!("lacks {text:?}"), |screen| !holds(screen, text))
    }

    #[track_caller]
    fn wait(&self, what: &str, is_met: impl Fn(&str) -> bool) -> &Self {
        let deadline = Instant::now() + DEADLINE;
        loop {
            let screen = self.lines().join("\n");
            if is_met(&screen) {
                return self;
            }
            assert!(Instant::now() < deadline, "waited in vain until the screen {what}:\n{screen}");
            std::thread::sleep(PAUSE);
        }
    }
}

fn holds(screen: &str, text: &str) -> bool {
    let pattern = text.split('…').map(regex::escape).collect::<Vec<_>>().join(".*");
    regex::Regex::new(&pattern).unwrap().is_match(screen)
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        Running::start(self.tmux().arg("kill-server")).finish_quietly();
        self.server.take().into_iter().for_each(Running::finish_quietly);
        self.program.into_iter().for_each(await_exit);
    }
}
