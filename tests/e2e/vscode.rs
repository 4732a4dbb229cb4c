//! Real VS Code (code-server in headless Chromium) with the extension in `editors/vscode`, and the script that installs
//! it. The steps in the editor are in `vscode/session.cjs`.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::harness::{Outcome, Project, Running, Tool, assert_contains, await_that, execute, repository};

const INSTALLER: &str = "scripts/install-vscode-extension.sh";

/// For what has deadlines of its own, or none that would suit a busy machine.
#[track_caller]
fn complete(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    said.into_owned()
}

#[test]
fn trust_results_runs_tools_and_folders() {
    let (server, packages) = (require!(Tool::CodeServer), require!(Tool::Extension));
    let (chromium, playwright) = (require!(Tool::Chromium), require!(Tool::Playwright));
    let ruff = require!(Tool::Ruff);
    let mut project = shop!(Tool::Ruff).ready_to_lint().warm().speculating();
    project.prepend_to_path(&server.join("bin"));
    project.set_variable("EXTENSIONS_GALLERY", "{}");

    let second = project.sibling("café two");
    second.git(&["init", "--quiet"]);
    second.write(".gitignore", ".venv\n__pycache__\n.pytest_cache\n");
    second.write("pytest.ini", "[pytest]\n");
    second.write("test_tea.py", "def test_tea():\r\n    assert 'thé' == 'tea'\r\n");
    let second = second.with_venv(&ruff);
    second.commit();

    // The editor's list of extensions is first made from the folders that are there.
    for file in ["package.json", "probe.cjs"] {
        let source = fs::read(repository("tests/e2e/vscode/probe").join(file)).unwrap();
        project.write(&format!("../extensions/e2e.probe-1.0.0/{file}"), source);
    }
    let extensions = project.outside("extensions");
    let extensions = ["--extensions-dir", extensions.to_str().unwrap()];
    let registry = complete(Command::new("npm").args(["config", "get", "registry"]));
    let mut install = project.command(repository(INSTALLER));
    install.env("npm_config_registry", registry.trim()).env("npm_config_cache", packages.join("cache"));
    install.env("npm_config_offline", "true").args(["--editor", "code-server", "--"]).args(extensions);
    assert_contains(&complete(&mut install), "Installed the extension in code-server");

    let log = project.outside("code-server.log");
    let mut serve = project.command("code-server");
    serve.args(["--bind-addr", "127.0.0.1:0", "--auth", "none"]).args(extensions);
    serve.args(["--disable-telemetry", "--disable-update-check", "--disable-proxy"]);
    serve.env("E2E_PACKAGES", packages.join("node_modules")).env("E2E_RUFF", ruff.join("bin/ruff"));
    let file = File::create(&log).unwrap();
    let editor = Running::start_with_streams(serve.stdout(file.try_clone().unwrap()).stderr(file));
    let address = || {
        let said = fs::read_to_string(&log).unwrap();
        Some(said.split_once("listening on http://")?.1.split_once('/')?.0.to_owned())
    };
    await_that("code-server listens", || address().is_some());

    let given = json!({
        "address": address(), "chromium": chromium.join("chromium"), "tctx": env!("CARGO_BIN_EXE_tctx"),
        "scratch": project.outside(""), "shop": project.root, "second": second.root,
        "tools": repository("server/mcp/tools.json"), "screenshots": std::env::var("E2E_SCREENSHOTS").ok(),
    });
    let mut session = project.command("node");
    session.arg(repository("tests/e2e/vscode/session.cjs")).arg(given.to_string());
    let said = complete(session.env("NODE_PATH", playwright.join("node_modules")));
    println!("{said}");
    assert_contains(&said, "every step held");
    drop(editor);

    let mut uninstall = project.command(repository(INSTALLER));
    uninstall.args(["--uninstall", "--editor", "code-server", "--"]).args(extensions);
    assert_contains(&complete(&mut uninstall), "Removed the extension from code-server");
}

/// Stands in for `code` in WSL, and keeps the list of one side in a file. On Windows's side, it calls itself `code.exe`.
fn launcher(project: &Project, name: &str, installs: bool) {
    let install = if installs { r#"test -f "$2" && echo tctx.tctx >"$list""# } else { "echo 'Failed' >&2" };
    let commands = format!(
        r#"list="$E2E_SIDE/{name}.list"
case $1 in
--help) echo 'Usage: {name} [options] [paths...]' ;;
--list-extensions) echo 'Extensions installed on WSL: Ubuntu:'; cat "$list" 2>/dev/null ;;
--install-extension) {install} ;;
--uninstall-extension) rm "$list" ;;
esac
exit 0"#
    );
    project.write_script("../bin/code", &commands);
}

#[test]
fn the_installer_keeps_to_the_wsl_side_and_refuses_bad_input() {
    let mut project = Project::empty();
    project.set_variable("WSL_DISTRO_NAME", "Ubuntu");
    project.write("my package.vsix", "");
    let install = |arguments: &[&str]| -> Outcome { execute(project.command(repository(INSTALLER)).args(arguments)) };
    let package = ["--vsix", "my package.vsix"];

    launcher(&project, "code.exe", true);
    assert_contains(&install(&package).exits(1).stderr, "would act on the Windows side. Install the WSL extension");
    assert!(!project.outside("side/code.exe.list").exists());

    launcher(&project, "code", false);
    assert_contains(&install(&package).exits(1).stderr, "code does not list the extension");

    launcher(&project, "code", true);
    assert_contains(&install(&package).exits(0).stdout, "Installed the extension in code.");
    assert_eq!(project.read("../side/code.list"), "tctx.tctx\n");
    assert_contains(&install(&["--uninstall"]).exits(0).stdout, "Removed the extension");
    assert!(!project.outside("side/code.list").exists());
    assert_contains(&install(&["--uninstall"]).exits(0).stdout, "is not installed");

    project.write_script("../bin/npm", "exit 1");
    project.write("../bin/npm.cmd", "");
    assert_contains(&install(&[]).exits(1).stderr, "is Windows's npm");
    assert_contains(&install(&["--vsix", "none.vsix"]).exits(1).stderr, "none.vsix is not a file");
    assert_contains(&install(&["--editor", "no-editor"]).exits(1).stderr, "no-editor was not found");
    assert_contains(&install(&["--editor"]).exits(2).stderr, "--editor needs a value");
    assert_contains(&install(&["--fast"]).exits(2).stderr, "there is no option --fast");
}
