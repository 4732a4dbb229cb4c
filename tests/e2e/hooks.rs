//! `hook-install`, and what its hooks do under real commits and pushes.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use crate::harness::{Outcome, Project, Tool, assert_contains, execute, walk};

const PASSES: &str = "def test_sum():\n    assert 1 + 1 == 2\n";
const FAILS: &str = "def test_sum():\n    assert 1 + 1 == 3\n";
const DIFFERS: &str = "the tested files differ";
/// It depends on every variable.
const LOOKS_AT_VARIABLES: &str = "import os

def test_variables():
    assert [name for name in os.environ if name.startswith('GIT_')] == ['GIT_CONFIG_NOSYSTEM']
    assert 'git-core' not in os.environ['PATH']
";

/// With what it and its hooks have printed.
#[track_caller]
fn git(project: &Project, code: i32, arguments: &str) -> String {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    let Outcome { stdout, stderr, .. } =
        execute(project.command("git").args(identity).args(arguments.split(' '))).exits(code);
    stdout + &stderr
}

/// Each path with its mode, and its bytes or where it leads.
fn snapshot(folder: &Path) -> Vec<impl PartialEq + use<>> {
    let describe = |path: PathBuf| {
        let mode = path.symlink_metadata().unwrap().mode();
        (path.clone(), mode, path.read_link().ok(), std::fs::read(path).ok())
    };
    walk(folder).into_iter().map(describe).collect()
}

#[test]
fn a_commit_is_tested_and_the_hook_says_which_files_differ() {
    let project = Project::empty().with_venv(&require!(Tool::Pytest8));
    project.write("test_sum.py", PASSES);
    project.write("test_variables.py", LOOKS_AT_VARIABLES);
    project.write("notes.txt", "");
    project.tctx(&["hook-install"]).exits(0);
    project.tctx(&["run"]).exits(0);
    project.git(&["add", "--all"]);
    let said = git(&project, 0, "commit -m First");
    assert!(said.contains("0 ran, 2 cached") && !said.contains(DIFFERS), "{said}");

    project.write("test_sum.py", FAILS);
    let said = git(&project, 1, "commit -a -m Wrong");
    assert!(said.contains("test_sum.py::test_sum") && !said.contains(DIFFERS), "{said}");

    // The index holds the mistake, and the tested file does not.
    project.git(&["add", "test_sum.py"]);
    project.write("test_sum.py", PASSES);
    project.write("new é.py", "");
    project.append("test_variables.py", "    assert os.sep\n");
    let said = git(&project, 0, "commit -m Part test_variables.py");
    assert!(said.contains("1 ran") && said.contains("new é.py") && !said.contains("test_sum.py"), "{said}");
    let said = git(&project, 0, "commit -m Staged");
    assert_contains(said.split_once(DIFFERS).expect(&said).1, "test_sum.py");
}

#[test]
fn a_push_is_tested_by_its_commits() {
    let project = Project::empty();
    let root = project.sibling("project/sub folder").with_venv(&require!(Tool::Pytest8));
    root.write("test_sum.py", PASSES);
    root.write("test_other.py", "def test_other():\n    pass\n");
    project.commit();
    project.git(&["init", "--quiet", "--bare", "../remote"]);
    project.git(&["remote", "add", "origin", "../remote"]);
    project.write_script(".git/hooks/pre-push", "echo \"$1\" $(cut -d ' ' -f 1) >../side/pushed");
    root.tctx(&["--root=.", "hook-install", "--pre-push"]).exits(0);
    assert_contains(&git(&project, 0, "push origin main main:copy"), "2 ran");
    assert_eq!(project.read("../side/pushed"), "origin refs/heads/main refs/heads/main\n");

    project.git(&["switch", "--quiet", "--create", "wrong"]);
    root.write("test_sum.py", FAILS);
    project.commit();
    root.write("README", "The last commit reaches no test.");
    project.commit();
    let said = git(&project, 1, "push origin wrong");
    assert!(said.contains("test_sum.py::test_sum") && said.contains("1 ran, 0 cached"), "{said}");

    project.git(&["switch", "--quiet", "main"]);
    assert_contains(&git(&project, 1, "push origin main wrong"), "refs/heads/wrong was not tested");
    project.git(&["tag", "--annotate", "--message=Old", "old"]);
    assert!(!git(&project, 0, "push origin :copy old").contains("cached"));

    // A change beside the root can break it too.
    project.write("rate", "2");
    root.write("test_rate.py", "def test_rate():\n    assert open('../rate').read() == '2'\n");
    project.commit();
    git(&project, 0, "push origin main");
    root.tctx(&["--root=.", "hook-install"]).exits(0);
    project.write("rate", "3");
    assert_contains(&git(&project, 1, "commit -a -m Dearer"), "test_rate.py::test_rate");
    git(&project, 0, "commit -a -m Dearer --no-verify");
    assert_contains(&git(&project, 1, "push origin main"), "test_rate.py::test_rate");

    project.git(&["worktree", "add", "--quiet", "../linked", "wrong"]);
    let _linked = project.sibling("linked/sub folder").with_venv(&require!(Tool::Pytest8));
    assert_contains(&git(&project, 1, "push origin wrong"), "test_sum.py::test_sum");
    assert_contains(&git(&project, 1, "-C ../linked push ../remote wrong"), "test_sum.py::test_sum");
    // The root's own daemon is not the one that dropping it would stop.
    [&root, &_linked].iter().for_each(|it| drop(it.tctx(&["--root=.", "daemon", "stop"])));
}

#[test]
fn earlier_hooks_go_on_working_and_come_back_whole() {
    let project = Project::empty();
    // As hook managers do, it goes by its own name and finds a file beside itself.
    project.write_script("tools/dispatch", "cat \"$(dirname \"$0\")/greeting\"; echo \" ${0##*/}\"; exit 3");
    project.write("hooks/greeting", "hello");
    symlink("../tools/dispatch", project.path("hooks/pre-commit")).unwrap();
    project.git(&["config", "core.hooksPath", "hooks"]);
    let before = snapshot(&project.root);

    assert_eq!(project.json(&["hook-install"])["changed"], true);
    let installed = snapshot(&project.root);
    assert_eq!(project.json(&["hook-install"])["changed"], false);
    let direct = execute(&mut project.command(project.path("hooks/pre-commit"))).exits(3);
    assert_eq!(direct.stdout, "hello pre-commit\n");
    assert!(snapshot(&project.root) == installed);

    let script = project.read("hooks/pre-commit");
    project.append("hooks/pre-commit", "make lint\n");
    assert_contains(&project.error(&["hook-install", "--uninstall"], "invalid_request"), "has been edited");
    project.write("hooks/pre-commit", script);
    for changed in [true, false] {
        assert_eq!(project.json(&["hook-install", "--uninstall"])["changed"], changed);
        assert!(snapshot(&project.root) == before);
    }

    // Other repositories may use a folder outside this one, and their code must not be run.
    let shared = project.outside("shared/hooks");
    project.git(&["config", "core.hooksPath", shared.to_str().unwrap()]);
    [&["hook-install"][..], &["hook-install", "--pre-push"]].iter().for_each(|it| drop(project.json(it)));
    let other = project.sibling("other");
    other.git(&["init", "--quiet"]);
    let commit = format!("-c core.hooksPath={} commit --allow-empty -m Empty", shared.display());
    assert!(!git(&other, 0, &commit).contains("tests"));
    assert_contains(&git(&project, 1, &commit), "there are no tests");
    project.json(&["hook-install", "--uninstall"]);
    project.json(&["hook-install", "--uninstall", "--pre-push"]);
    assert!(!project.outside("shared").exists());
}
