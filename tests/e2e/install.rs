//! The ways to install tctx. Those that compile it take minutes each, and run only with `--ignored`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::harness::{
    Outcome, Project, Running, Tool, assert_contains, await_that, execute, repository, row, shop, walk,
};

const TCTX: &str = env!("CARGO_BIN_EXE_tctx");
/// Each of these means something to a shell, to systemd or in XML.
const PREFIX: &str = "é \"a\" 50% $HOME & <b>";

fn install(project: &Project, arguments: &[&str]) -> Outcome {
    let mut script = project.command(repository("scripts/install.sh"));
    execute(script.arg("--prefix").arg(project.outside(PREFIX)).args(arguments))
}

/// As a new user would.
#[track_caller]
fn runs_python(project: &Project, program: &Path) {
    let run = |code| execute(project.command(program).arg("run")).exits(code).stdout;
    assert_contains(&run(0), "7 ran");
    assert_contains(&run(0), "0 ran, 7 cached");
    shop::break_price(project);
    assert_contains(&run(1), "tests/test_price.py");
    shop::mend_price(project);
}

/// Stands in for a program, and notes its calls in `side/calls`.
fn note_calls(project: &Project, name: &str) {
    project.write_script(&format!("../bin/{name}"), "echo \"${0##*/} $*\" >>\"$E2E_SIDE/calls\"");
}

#[test]
fn the_script_installs_all_parts_and_takes_them_away_again() {
    let project = shop!();
    let at = |file: &str| project.outside(PREFIX).join(file);
    project.write(&format!("../{PREFIX}/bin/tctx-jest"), "mine");
    assert_contains(&install(&project, &["--binary", TCTX]).exits(2).stderr, "tctx-jest is there");
    assert_contains(&install(&project, &["--binary", "/bin/true"]).exits(2).stderr, "is no tctx");
    assert_contains(&install(&project, &["--uninstall"]).exits(2).stderr, "installed nothing");
    fs::rename(at("bin/tctx-jest"), at("bin/tctx.new")).unwrap();
    let before = walk(&at(""));

    assert_contains(&install(&project, &["--binary", TCTX]).exits(0).stdout, "to your PATH");
    runs_python(&project, &at("bin/tctx"));
    // Over a binary that is running.
    install(&project, &["--binary", TCTX]).exits(0);
    assert_contains(&execute(project.command(at("bin/tctx-pytest")).arg("-q")).exits(0).stdout, "7 cached");
    let help = execute(project.command(at("bin/tctx")).arg("--help")).stdout;
    let drop_ins = help.lines().last().unwrap().trim().split(", ");
    drop_ins.for_each(|name| assert!(at(&format!("bin/tctx-{name}")).is_file(), "{name}"));

    let complete = "source \"$0\"; COMP_WORDS=(tctx run --bu); COMP_CWORD=2; _tctx tctx --bu run; echo $COMPREPLY";
    let completions = at("share/bash-completion/completions/tctx");
    assert_eq!(execute(project.command("bash").args(["-c", complete]).arg(completions)).stdout, "--budget\n");
    let parts = [
        ("zsh/site-functions/_tctx", "cargo-test"),
        ("fish/vendor_completions.d/tctx.fish", "no-cache"),
        ("man/man1/tctx.1", "TCTX_HOME"),
        ("man/man1/tctx-run.1", "likeliest failures"),
    ];
    parts.iter().for_each(|(file, word)| assert_contains(&fs::read_to_string(at("share").join(file)).unwrap(), word));

    install(&project, &["--uninstall"]).exits(0);
    assert_eq!(walk(&at("")), before);
    assert!(!at("share").exists());
    assert_eq!(project.json(&["workspaces"])["workspaces"][0]["running"], false);

    install(&project, &["--binary", TCTX]).exits(0);
    fs::write(at("bin/tctx"), "pip's").unwrap();
    assert_contains(&install(&project, &["--binary", TCTX]).exits(2).stderr, "bin/tctx is there");
    assert_contains(&install(&project, &["--uninstall"]).exits(0).stdout, "bin/tctx, which has changed");
    assert_eq!(fs::read_to_string(at("bin/tctx")).unwrap(), "pip's");
}

#[test]
fn the_service_is_written_for_each_manager_and_removed() {
    let project = shop!();
    let program = project.outside(PREFIX).join("bin/tctx").display().to_string();
    let arguments = ["--binary", TCTX, "--service"];
    project.write_script("../bin/systemctl", "exit 1");
    assert_contains(&install(&project, &arguments).exits(2).stderr, "no systemd runs");
    assert!(!project.outside(PREFIX).exists());

    note_calls(&project, "systemctl");
    let unit = "../home/.config/systemd/user/tctx.service";
    project.write(unit, "mine");
    assert_contains(&install(&project, &arguments).exits(2).stderr, "tctx.service is there");
    fs::remove_file(project.path(unit)).unwrap();
    install(&project, &arguments).exits(0);
    install(&project, &arguments).exits(0);
    let word = program.replace('"', "\\\"").replace('%', "%%");
    assert_contains(&project.read(unit), &format!("daemon keep-warm' \"{word}\"\n"));
    assert_contains(&project.read(unit), &format!("\"TCTX_HOME={}\"", project.outside("state").display()));
    install(&project, &["--uninstall"]).exits(0);
    assert!(!project.path(unit).exists());

    note_calls(&project, "launchctl");
    project.write_script("../bin/uname", "echo Darwin");
    install(&project, &arguments).exits(0);
    let agent = "../home/Library/LaunchAgents/tctx.keep-warm.plist";
    let read = "import plistlib, sys; print(*plistlib.load(open(sys.argv[1], 'rb'))['ProgramArguments'], sep='|')";
    let printed = execute(project.command(project.path(".venv/bin/python")).args(["-c", read, agent])).exits(0).stdout;
    assert_eq!(printed, format!("{program}|daemon|keep-warm\n"));
    install(&project, &["--uninstall"]).exits(0);
    assert!(!project.path(agent).exists());

    let calls = project.read("../side/calls");
    for call in ["enable tctx.service", "restart tctx.service", "disable --now", "launchctl bootstrap gui/"] {
        assert_contains(&calls, call);
    }
}

#[test]
fn the_keeper_has_a_save_tested_with_no_client_and_leaves_other_roots_alone() {
    let project = shop!().warm().speculating();
    let stranger = project.clone_as("stranger");
    stranger.json(&["status"]);
    project.json(&["daemon", "stop", "--all"]);
    let is_running = |it: &Project| {
        row(&project.json(&["workspaces"])["workspaces"], "root", it.root.to_str().unwrap())["running"] == true
    };

    let copy = project.outside("bin/tctx-copy");
    execute(project.command("cp").arg(TCTX).arg(&copy)).exits(0);
    let keeper = Running::start(project.command(&copy).args(["daemon", "keep-warm"]));
    let (mut round, mut due) = (0, Instant::now());
    await_that("a save is tested", || {
        // A save that comes before the daemon watches is no change to it, and one during a run cancels that.
        if is_running(&project) && due <= Instant::now() {
            round += 1;
            due = Instant::now() + Duration::from_secs(round as u64);
            shop::rewrite_price(&project, round);
        }
        !project.take_journal().tests.is_empty()
    });
    assert!(!is_running(&stranger));

    project.json(&["daemon", "stop"]);
    await_that("the daemon is back", || is_running(&project));
    fs::remove_file(copy).unwrap();
    keeper.finish().exits(0);
}

#[test]
fn the_package_holds_every_file_that_is_compiled_in() {
    let listed = finish(cargo().args(["package", "--list", "--allow-dirty", "--offline"]));
    let (root, mut count) = (repository("").canonicalize().unwrap(), 0);
    for source in walk(&root.join("server")).iter().filter(|path| path.extension().is_some_and(|it| it == "rs")) {
        for rest in fs::read_to_string(source).unwrap().split("include_str!(\"").skip(1) {
            // Rust's analysis has tests that only quote the macro.
            let Ok(file) = source.with_file_name(rest.split('"').next().unwrap()).canonicalize() else { continue };
            assert!(listed.lines().any(|line| root.join(line) == file), "{} is not in the package", file.display());
            count += 1;
        }
    }
    assert!(count > 10);
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository(""));
    cargo
}

/// With no deadline.
#[track_caller]
fn finish(command: &mut Command) -> String {
    let output = command.env("CARGO_TARGET_DIR", repository("target/routes")).output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// `route` installs the last commit from a clone, which is gone by the time that the binary runs. It is a debug build.
fn works_after(route: impl FnOnce(&Project, &Path, &Path)) {
    static TARGET_FOLDER: Mutex<()> = Mutex::new(());
    let _turn = TARGET_FOLDER.lock();
    let project = shop!();
    let (source, prefix) = (project.outside("source"), project.outside("prefix"));
    finish(Command::new("git").args(["clone", "--quiet"]).args([&repository(""), &source]));
    // Cargo would take the last route's binary for this one's.
    finish(cargo().args(["clean", "--package", "tctx"]));
    route(&project, &source, &prefix);
    fs::remove_dir_all(source).unwrap();
    runs_python(&project, &prefix.join("bin/tctx"));
}

#[test]
#[ignore = "it compiles tctx"]
fn route_cargo_install_from_git() {
    works_after(|_, source, prefix| {
        let url = format!("file://{}", source.display());
        finish(cargo().args(["install", "--debug", "--locked", "--git", &url, "tctx", "--root"]).arg(prefix));
    });
}

#[test]
#[ignore = "it compiles tctx"]
fn route_cargo_install_from_the_package() {
    works_after(|_, source, prefix| {
        finish(cargo().args(["package", "--no-verify", "--locked"]).current_dir(source));
        let name = format!("tctx-{}", env!("CARGO_PKG_VERSION"));
        fs::remove_dir_all(source).and_then(|()| fs::create_dir(source)).unwrap();
        let package = repository(&format!("target/routes/package/{name}.crate"));
        finish(Command::new("tar").arg("-xzf").arg(package).current_dir(source));
        finish(
            cargo().args(["install", "--debug", "--locked", "--path", &name, "--root"]).arg(prefix).current_dir(source),
        );
    });
}

#[test]
#[ignore = "it compiles tctx"]
fn route_wheel_through_pip_and_uv() {
    let (maturin, uv, bare) = (require!(Tool::Maturin), require!(Tool::Uv), require!(Tool::Bare));
    works_after(|project, source, prefix| {
        let (wheels, python) = (project.outside("wheels"), bare.join("bin/python"));
        finish(Command::new(maturin.join("bin/maturin")).args(["build", "--out"]).arg(&wheels).current_dir(source));
        let wheel = &walk(&wheels)[0];
        finish(Command::new(&python).args(["-m", "venv"]).arg(prefix));
        finish(Command::new(prefix.join("bin/pip")).args(["install", "--no-index"]).arg(wheel));

        let other = shop!();
        let mut tool = other.command(uv.join("bin/uv"));
        finish(tool.args(["tool", "install", "--offline", "--python"]).args([&python, wheel]));
        runs_python(&other, &other.outside("home/.local/bin/tctx"));
    });
}

#[test]
#[ignore = "it compiles tctx"]
fn route_script() {
    works_after(|_, source, prefix| {
        finish(Command::new(source.join("scripts/install.sh")).arg("--prefix").arg(prefix).args(["--", "--debug"]));
    });
}
