//! Until a root is trusted, tctx only parses it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::harness::{DEADLINE, Editor, Project, Tool, assert_contains, execute, items, shop};
use crate::polyglot::emporium;

fn add_tripwires(project: &Project, programs: impl IntoIterator<Item = impl AsRef<str>>) {
    let mark = format!("echo \"$0 $*\" >> '{}'\nexit 1", project.outside("side/tripped").display());
    programs.into_iter().for_each(|program| project.write_script(program.as_ref(), &mark));
}

/// A project in which every program that tctx might start leaves a mark.
fn project_with_tripwires() -> Project {
    let project = Project::new("shop");
    add_tripwires(
        &project,
        [".venv/bin/python", ".venv/bin/python3", ".venv/bin/pytest", ".venv/bin/ruff", "tools/program"],
    );
    project.write(".venv/pyvenv.cfg", "version = 3.12.0\n");
    shop::break_price(&project);
    project
}

fn tripped(project: &Project) -> String {
    std::fs::read_to_string(project.outside("side/tripped")).unwrap_or_default()
}

fn is_trusted(project: &Project) -> bool {
    project.json(&["status"])["trusted"] == true
}

fn use_every_passive_command(project: &Project) {
    let commands = "status, sync, affected, graph src/shop/price.py, explain, run --dry-run, invalidate, workspaces";
    for command in commands.split(", ") {
        project.tctx(&command.split(' ').collect::<Vec<_>>()).exits(0);
    }
    assert_contains(&project.tctx(&["doctor"]).stdout, "tctx register");
    for command in ["lint", "ruff"] {
        assert_contains(&project.error(&[command], "untrusted_root"), "tctx register");
    }
    assert!(!is_trusted(project));
    assert_eq!(tripped(project), "");
}

#[test]
fn no_command_but_run_executes_anything_from_an_untrusted_root() {
    let project = project_with_tripwires();
    use_every_passive_command(&project);
    project.write("tctx.toml", "[python]\ninterpreter = 'tools/program'\n");
    use_every_passive_command(&project);

    project.tctx(&["run"]).exits(2);
    assert_contains(&tripped(&project), "tools/program");
}

/// Commands that between them make every call to git that tctx has, whether or not they succeed.
fn ask_about_changes(project: &Project) {
    let commands = "affected, affected --since, affected --since base, run --dry-run --since base, \
                    run --dry-run --shard 1/2, explain, doctor, hook-install, hook-install --uninstall";
    for command in commands.split(", ") {
        project.tctx(&command.split(' ').collect::<Vec<_>>());
    }
    assert!(!is_trusted(project));
}

#[test]
fn git_is_not_allowed_to_execute_anything_from_an_untrusted_root_either() {
    // Each has a script that prepares the repository, and a plain call of git that then runs `$WIRE`.
    let filter = |name: &str, kind: &str| {
        format!(
            "n=$(printf '{name}'); git config \"filter.$n.{kind}\" $WIRE; echo \"* filter=$n\" > .git/info/attributes"
        )
    };
    let inner = "git init -q inner; cd inner; echo 1 > a; echo '* filter=f' > .gitattributes; git add .; git commit -qm a; \
                 git config filter.f.clean $WIRE; git config core.fsmonitor $WIRE; echo 2 > a; cd ..; \
                 git update-index --add --cacheinfo 160000,$(git -C inner rev-parse HEAD),inner; \
                 git config status.submoduleSummary true; git config diff.submodule diff";
    let partial = "git config core.repositoryFormatVersion 1; git config extensions.partialClone origin; \
                   git config remote.origin.url $PWD; git config remote.origin.uploadpack $WIRE; \
                   rm .git/objects/$(git rev-parse base^{tree} | sed 's|..|&/|')";
    let included = "printf '[filter \"f\"]\\nclean = %s\\n' $WIRE > .git/more; git config include.path more; \
                    echo '* filter=f' > .git/info/attributes";
    let viewers = "for it in core.pager pager.status pager.log diff.external diff.d.textconv diff.d.command; \
                   do git config $it $WIRE; done; echo '* diff=d' > .git/info/attributes";
    let cases = [
        ("git config core.fsmonitor $WIRE", "git status"),
        (&filter("a=b.C", "clean"), "git status"),
        (&filter("caf\\351", "clean"), "git status"),
        (&filter("f", "process"), "git status"),
        (included, "git status"),
        (viewers, "git diff"),
        ("mkdir -p .git/hooks; cp $WIRE .git/hooks/post-index-change", "git add ."),
        (inner, "git status"),
        (partial, "git diff-tree base HEAD"),
    ];
    let mut project = Project::empty();
    add_tripwires(&project, ["tools/program"]);
    project.write("test_a.py", "def test_a(): assert 1\n");
    project.commit();
    project.git(&["branch", "base"]);
    project.git(&["update-ref", "refs/remotes/origin/main", "base"]);
    project.write("test_a.py", "def test_a(): assert 2\n");
    project.commit();
    project.write("../home/.gitconfig", "[user]\nname = test\nemail = test@example.com\n");
    project.set_variable("WIRE", project.path("tools/program"));
    // As a git from before May 2024, which does not know this variable.
    project.delete("../bin/git");
    let git = which::which("git").unwrap();
    project.write_script("../bin/git", &format!("unset GIT_NO_LAZY_FETCH\nexec '{}' \"$@\"", git.display()));
    let shell = |script: &str| execute(project.command("sh").args(["-ec", script]));
    shell("cp -R .git ../side/git").exits(0);

    let mut ran = Vec::new();
    for (preparation, plain) in cases {
        shell(&format!("rm -rf .git inner; cp -R ../side/git .git; {preparation}; rm -f ../side/tripped")).exits(0);
        // With its size unchanged, git has to look inside.
        project.write("test_a.py", "def test_a(): assert 3\n");
        ask_about_changes(&project);
        ran.extend((!tripped(&project).is_empty()).then_some(preparation));
        shell(plain);
        assert_ne!(tripped(&project), "", "plain git runs nothing after {preparation}");
    }
    assert!(ran.is_empty(), "{ran:#?}");
}

#[test]
fn no_entry_of_the_path_leads_into_an_untrusted_root() {
    let mut project = project_with_tripwires();
    project.git(&["branch", "base"]);
    add_tripwires(&project, ["git", "true", ".venv/bin/git", ".venv/bin/true"]);
    // The system's git may be a script that starts other programs.
    project.delete("../bin/git");
    let git = which::which("git").unwrap();
    project.write_script("../bin/git", &format!("/usr/bin/env true\nexec '{}' \"$@\"", git.display()));
    std::os::unix::fs::symlink(&project.root, project.outside("link")).unwrap();
    for entry in [".".into(), "".into(), project.path(".venv/bin"), project.outside("link/.venv/bin")] {
        project.prepend_to_path(&entry);
    }
    ask_about_changes(&project);
    use_every_passive_command(&project);

    project.tctx(&["register"]).exits(0);
    project.tctx(&["affected", "--since", "base"]);
    assert_contains(&tripped(&project), ".venv/bin/git");
}

#[test]
fn no_language_starts_a_tool_for_a_terminal_an_editor_or_an_agent() {
    let project = emporium().speculating();
    let tools = "python python3 poetry uv ruff node npm npx pnpm cargo rustc rustup go golangci-lint java mvn gradle \
                 dotnet cmake ctest ninja make cc c++ maturin";
    add_tripwires(&project, tools.split(' ').map(|tool| format!("../bin/{tool}")));
    let own =
        "tool api/.venv/bin/python billing/mvnw app/gradlew web/node_modules/.bin/vitest web/node_modules/.bin/eslint";
    add_tripwires(&project, own.split(' '));
    project.write("pricing/poetry.lock", "");
    project.write("web/node_modules/vitest/package.json", r#"{"version": "4.0.0", "bin": "../.bin/vitest"}"#);
    project.write("app/settings.gradle", "");
    project.write("app/build.gradle", "plugins { id 'java' }\n");
    project.write("app/src/test/java/AppTest.java", "class AppTest { @org.junit.jupiter.api.Test void starts() {} }\n");
    let command = "[[command]]\nname = 'own'\nargv = ['./tool', '{reports}']\ninputs = ['tool']\n";
    let build = "[[build]]\ncrate = 'pricing'\nargv = ['../tool']\n";
    project.write("tctx.toml", format!("{command}{build}[remote]\nurl = '../side/remote'\nwrite = true\n"));
    let sources = "api/tests/test_users.py web/test/cart.test.ts pricing/src/tax.rs stock/shoppb/level_test.go \
                   engine/tests/queue_test.cpp ledger/Ledger.Tests/AccountTests.cs app/src/test/java/AppTest.java \
                   billing/src/test/java/emporium/billing/InvoiceTest.java";
    let sources: Vec<&str> = sources.split(' ').collect();

    let mut editor = Editor::connect(&project);
    for file in &sources {
        editor.open(file);
        project.append(file, "\n");
        editor.saved(file);
        editor.lenses(file);
        let (document, position) = (editor.document(file), json!({"line": 3, "character": 5}));
        editor.request("textDocument/hover", json!({"textDocument": document, "position": position}));
        let range = json!({"start": position, "end": position});
        let context = json!({"diagnostics": []});
        editor
            .request("textDocument/codeAction", json!({"textDocument": document, "range": range, "context": context}));
        project.tctx(&["graph", file]).exits(0);
    }
    let commands = "sync --settle, status, affected, affected --symbol total, explain, run --dry-run --fix, doctor, \
                    lint --fix, cache-export --out ../side/bundle, cache-import --input ../side/bundle, invalidate";
    for command in commands.split(", ") {
        project.tctx(&command.split(' ').collect::<Vec<_>>());
    }
    assert_contains(&call_every_mcp_tool(&project, sources[0]), "is not trusted");
    assert!(!is_trusted(&project) && !project.outside("side/remote").exists());
    assert_eq!(tripped(&project), "");

    project.tctx(&["run"]);
    for tool in ["python", "node", "rustc", "bin/go", "dotnet", "cmake", "mvnw", "gradlew", "./tool"] {
        assert_contains(&tripped(&project), tool);
    }
}

/// Returns the answers.
fn call_every_mcp_tool(project: &Project, file: &str) -> String {
    let mut server = project.tctx_command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let mut ask = |method: &str, parameters: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters})).unwrap();
        let answer: Value = serde_json::from_str(&lines.recv_timeout(DEADLINE).unwrap()).unwrap();
        if method == "initialize" {
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
        }
        assert!(answer["result"].is_object(), "{answer}");
        answer["result"].clone()
    };
    let client = json!({"name": "e2e", "version": "1"});
    ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    let mut answers = String::new();
    for tool in items(&ask("tools/list", json!({}))["tools"]) {
        let arguments = if tool["name"] == "test_graph" { json!({"file": file}) } else { json!({}) };
        answers += &ask("tools/call", json!({"name": tool["name"], "arguments": arguments})).to_string();
    }
    drop(input);
    server.wait().unwrap();
    answers
}

#[test]
fn an_editor_gets_lenses_in_an_untrusted_root_and_may_decline_to_trust_it() {
    let project = project_with_tripwires();
    let mut editor = Editor::connect(&project);
    editor.open("tests/test_price.py");
    let offer = await_offer(&mut editor);
    editor.reply(&offer, &Value::Null);
    editor.await_marks("tests/test_price.py", "○○");
    editor.edit("tests/test_price.py", (0, 0), (0, 0), "import json\n");
    editor.saved("tests/test_price.py");
    editor.hover("tests/test_price.py", 4, 6);

    assert_eq!(editor.execute("tctx.lint", json!([]))["error"]["code"], "untrusted_root");
    assert!(!is_trusted(&project));
    assert_eq!(tripped(&project), "");
}

#[test]
fn accepting_the_offer_trusts_the_root_and_brings_lint() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    project.tctx(&["unregister"]).exits(0);
    project.append("src/shop/price.py", "import json\n");
    let mut editor = Editor::connect(&project);
    editor.open("src/shop/price.py");
    let offer = await_offer(&mut editor);
    assert_eq!(offer["params"]["actions"][0]["title"], "Trust");
    editor.reply(&offer, &offer["params"]["actions"][0]);

    editor.await_diagnostics("src/shop/price.py", |all| all.iter().any(|finding| finding["code"] == "F401"));
    assert!(is_trusted(&project));
    assert!(project.take_journal().tests.is_empty());
}

#[test]
fn an_editor_is_not_asked_about_a_trusted_root() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    editor.open("tests/test_price.py");
    editor.await_marks("tests/test_price.py", "✓✓");
    assert!(editor.received("window/showMessageRequest").is_empty());
}

#[test]
fn running_tests_or_registering_gives_trust_and_unregistering_takes_it() {
    let project = shop!();
    assert!(!is_trusted(&project));
    project.run(&["-k", "zero"]).passes();
    assert!(is_trusted(&project));
    project.tctx(&["unregister"]).exits(0);
    assert!(!is_trusted(&project));
    project.error(&["lint"], "untrusted_root");
    project.tctx(&["register"]).exits(0);
    assert!(is_trusted(&project));
}

#[test]
fn trust_does_not_spread_to_another_work_tree() {
    let project = shop!().warm();
    let other = project.sibling("other");
    project.git(&["worktree", "add", "--quiet", "--detach", other.root.to_str().unwrap()]);
    assert!(!is_trusted(&other));
}

fn await_offer(editor: &mut Editor) -> Value {
    editor.wait_for("the offer to trust", |message| message["method"] == "window/showMessageRequest")
}
