//! A full disk and a read-only one: a small tmpfs in a mount namespace of the test's own.

use std::io::Write;
use std::path::PathBuf;

use super::{Watched, is_full};
use crate::harness::{NONE, Outcome, Report, Running, assert_contains, await_that, binary, execute, shop};

struct Mount<'a> {
    project: &'a Watched,
    folder: PathBuf,
    holder: Running,
}

impl Mount<'_> {
    /// Over a folder beside the root. Without namespaces the test is skipped, as for a missing tool.
    fn over<'a>(project: &'a Watched, name: &str) -> Option<Mount<'a>> {
        let (folder, script) = (project.outside(name), "mount -t tmpfs -o size=8m,mode=700 none \"$0\"");
        let unshare = |script: &str| {
            let mut command = project.command("unshare");
            command.args(["--user", "--map-root-user", "--mount", "sh", "-c", script]).arg(&folder);
            command
        };
        if !unshare(script).output().is_ok_and(|output| output.status.success()) {
            let problem = "unshare cannot make a mount namespace here";
            assert!(std::env::var("CI").as_deref() != Ok("true"), "{problem}");
            std::io::stderr().write_all(format!("\nSKIPPED a test of a faulty disk: {problem}\n").as_bytes()).unwrap();
            return None;
        }
        let script = format!("{script} && touch \"$0/mounted\" && exec env -i sleep 900");
        let mount = Mount { project, holder: Running::start(&mut unshare(&script)), folder };
        await_that("it is mounted", || mount.file("mounted").exists());
        Some(mount)
    }

    /// As it is reached from outside the namespace.
    fn file(&self, name: &str) -> PathBuf {
        format!("/proc/{}/root{}/{name}", self.holder.pid(), self.folder.display()).into()
    }

    fn execute(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Outcome {
        let mut command = self.project.command("nsenter");
        command.args(["--user", "--mount", "--preserve-credentials", "--target", &self.holder.pid().to_string()]);
        execute(command.args(["env", "-C"]).arg(&self.project.root).arg(program).args(arguments))
    }

    fn run(&self, arguments: &[&str]) -> Report {
        Report::unchecked(self.execute(binary(), &[&["run", "--json"], arguments].concat()).json())
    }

    fn stop(&self) {
        self.execute(binary(), &["daemon", "stop"]).exits(0);
        self.project.await_none(|_| true);
    }

    fn fill(&self) {
        let mut file = std::fs::File::options().create(true).append(true).open(self.file("filling")).unwrap();
        let error = std::iter::repeat_with(|| file.write_all(&[0; 4096])).find_map(Result::err).unwrap();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
    }

    fn make_room(&self) {
        std::fs::remove_file(self.file("filling")).unwrap();
    }

    /// A process that was killed loses its command line before it closes its files, and till then the disk is busy.
    fn make_read_only(&self) {
        let remount = || self.execute("mount", &["-o", "remount,bind,ro", self.folder.to_str().unwrap()]);
        await_that("it can be mounted read-only", || {
            let outcome = remount();
            assert!(outcome.code == Some(0) || outcome.stderr.contains("busy"), "{outcome}");
            outcome.code == Some(0)
        });
    }
}

#[test]
fn a_full_disk_loses_results_and_keeps_no_pass_that_a_run_has_overturned() {
    let project = Watched(shop!());
    // The probe cannot see what the C library reads.
    let code = "import ctypes, os\ndef test_luck():\n    \
                assert ctypes.CDLL(None).access(os.environb[b'E2E_SIDE'] + b'/unlucky', 0)\n";
    project.write("tests/test_luck.py", code);
    let Some(disk) = Mount::over(&project, "state") else { return };
    disk.run(&[]).passes();
    disk.run(&[]).passes().executes(&NONE);

    disk.fill();
    shop::break_price(&project);
    let report = disk.run(&[]).fails();
    assert_eq!(report.failed(), shop::BROKEN_BY_PRICE);
    assert_contains(&report["warnings"].to_string(), "results were not saved");
    shop::mend_price(&project);
    disk.run(&[]).passes().executes(&NONE);

    project.write("../side/unlucky", "");
    assert_eq!(disk.run(&["--no-cache", "tests/test_luck.py"]).failed(), ["test_luck"]);
    assert_eq!(disk.run(&[]).failed(), ["test_luck"]);
    project.kill_daemon();
    disk.make_room();
    assert_eq!(disk.run(&[]).failed(), ["test_luck"]);
    project.delete("tests/test_luck.py");
    disk.run(&[]).passes().executes(&NONE);

    disk.stop();
    std::fs::remove_dir_all(disk.file("stores")).unwrap();
    disk.fill();
    for arguments in [&["run"][..], &["run", "--no-daemon"]] {
        assert_contains(&disk.execute(binary(), arguments).exits(2).stderr, "TCTX_HOME");
    }
    disk.make_room();
    if is_full() {
        disk.run(&[]).passes().executes(&shop::ALL);
    }
    disk.execute(binary(), &["status"]).exits(0);
    disk.stop();
}

#[test]
fn a_read_only_home_is_passed_over_unless_it_was_asked_for() {
    let mut project = Watched(shop!());
    project.0.unset_variable("TCTX_HOME");
    let Some(home) = Mount::over(&project, "home") else { return };
    home.execute(binary(), &["status"]).exits(0);
    home.stop();
    home.make_read_only();
    home.run(&[]).passes().executes(&shop::ALL);
    home.run(&[]).passes().executes(&NONE);
    home.stop();

    for state in [".local/state/tctx", "new"] {
        let variable = format!("TCTX_HOME={}", home.folder.join(state).display());
        for mode in ["--json", "--no-daemon"] {
            let outcome = home.execute("env", &[&variable, binary().to_str().unwrap(), "run", mode]).exits(2);
            assert_contains(&(outcome.stdout + &outcome.stderr), "TCTX_HOME");
        }
    }
    project.await_none(|_| true);
}
