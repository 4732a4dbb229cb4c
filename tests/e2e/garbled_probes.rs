//! The probes' wire formats, under messages that no probe would send. A test sends them to its own run's socket.

use serde_json::{Value, json};

use crate::dice::{self, Dice};
use crate::harness::{Project, Report, assert_contains};

const PYTHON: &str = r#"import os, socket

def test_talks():
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ["TCTX_PROBE"])
        connection.sendall(open("../side/messages", "rb").read())
        connection.shutdown(socket.SHUT_WR)
        while connection.recv(65536):
            pass

def test_passes():
    pass
"#;

const NODE: &str = r#"const { readFileSync } = require("node:fs");
const { connect } = require("node:net");
require("node:test")("talks", () => new Promise((resolve) => {
  const places = Object.keys(require.cache).find((path) => path.endsWith("/places.cjs"));
  const socket = connect(`${require(places).meeting}/socket`);
  socket.on("error", resolve).on("close", resolve).resume().end(readFileSync("../side/messages"));
}));
"#;

/// Keeps the shape, so that most messages get past the reading of the JSON.
fn distort(value: &mut Value, dice: &mut Dice) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| distort(field, dice)),
        Value::Array(all) => all.iter_mut().for_each(|item| distort(item, dice)),
        _ if dice.0.u8(..3) > 0 => {}
        Value::String(text) if text.contains(['/', ' ']) => *text = dice.mutate_text(text),
        Value::Number(number) if number.is_f64() => *value = json!(dice.pick(&[-1.0, 1e15, 1e308])),
        Value::Number(_) => *value = json!(dice.pick(&[0, 1, 2, 40, i32::MAX])),
        _ => {}
    }
}

/// The first message is sent as it is. tctx must answer with a report, and a message that is cut off must fail it.
fn talk(project: &Project, messages: &Value) {
    let run = |lines: String| {
        project.write("../side/messages", lines);
        let outcome = project.tctx(&["run", "--json", "--no-cache"]);
        project.json(&["explain"]);
        Report::unchecked(outcome.json())
    };
    run(String::new()).passes();
    let messages = messages.as_array().unwrap();
    dice::play(1, |dice| {
        let mut lines = format!("{}\n", messages[0]);
        for _ in 0..300 {
            let mut message = dice.pick(messages).clone();
            distort(&mut message, dice);
            lines += &format!("{message}\n");
        }
        let report = run(lines);
        assert!(
            !report["structured_failures"].to_string().contains("could not read what"),
            "the samples are out of date"
        );
        let report = run(format!("{}x\n", dice.cut(&messages[0].to_string()))).fails();
        assert_contains(&report["structured_failures"].to_string(), "could not read what");
    });
}

#[test]
fn pytest_s_probe() {
    let project = Project::empty().with_venv(&require!(crate::harness::Tool::Pytest8));
    project.write("test_talk.py", PYTHON);
    let file = project.path("test_talk.py");
    let failure = json!({"message": "it failed", "output": "a b", "frames": [[file, 4, 5], [file, 1, null]]});
    let test = |name| json!({"file": file, "name": name, "line": 3, "keywords": ["a b"], "markers": []});
    let files = json!([{"file": file, "error": null, "skipped": null, "together": false}]);
    let seen = json!([
        {"read": file}, {"looked": file}, {"listed": project.root}, {"tree": project.root}, {"variable": "A B"},
        {"candidate": [project.root, "a b"]}, {"wrote": [file, true]}, {"retimed": file}, {"compiled": file},
        {"functions": [file, [3, null, 11]]}, {"ran": [0, -1, 2]}, {"explored": file}, {"child": [file, 4]},
        {"native": [file, 4, "a b"]}, {"service": [file, 4, "a b"]}, {"uses": {"module": file}}, {"uses": {"test": 1}},
    ]);
    let scopes = [json!("process"), json!({"test": 0}), json!({"module": file}), json!({"shared": "a b"})];
    let observed =
        |scope| json!({"observed": Vec::from_iter(seen.as_array().unwrap().iter().map(|it| json!([scope, it])))});
    let mut messages = vec![
        json!({"collected": {"patterns": ["a/*.py"], "files": files, "tests": [test("test_talks"), test("test_passes")], "is_ordered": false}}),
        json!({"started": 1}),
        json!({"finished": {"test": 1, "status": "failed", "seconds": 0.5, "failure": failure, "reason": null}}),
        json!({"finished": {"test": 0, "status": "passed", "seconds": 0.5, "failure": null, "reason": "a b"}}),
        json!({"warned": [[file, 2, "a b", 3]]}),
        json!({"shares_state": file}),
        json!({"opened": "a b"}),
        json!({"closed": "a b"}),
    ];
    messages.extend(scopes.map(observed));
    talk(&project, &messages.into());
}

#[test]
fn node_s_probe() {
    let Some(project) = Project::empty().with_node(&[]) else { return };
    project.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    project.write("talk.test.js", NODE);
    let file = project.path("talk.test.js");
    let failure = json!({"message": "it failed", "output": "a b", "frames": [[file, 3, 5]]});
    let facts =
        "read fetched setting checked looked listed variants loaded ran typed failed wrote child native listens";
    let facts = Vec::from_iter(facts.split(' ').map(|fact| json!([fact, file, 3])));
    let functions = json!([{"start": 0, "end": 300, "name": ""}, {"start": 120, "end": 290, "name": "a b"}]);
    let script = json!({"path": file, "code": file, "functions": functions, "ran": [[0], [0, 1]]});
    let finished = |status, failure: &Value| json!({"finished": {"file": file, "name": "a b", "status": status, "milliseconds": 0.5, "failure": failure, "reason": null, "line": 3}});
    let messages = json!([
        {"listed": {"file": file, "tests": [["talks", 3], ["a b", 4]]}},
        {"began": file},
        {"started": [file, "a b"]},
        {"left": [file, "a b"]},
        finished("passed", &Value::Null),
        finished("failed", &failure),
        {"observed": [[file, facts], ["", facts]]},
        {"executed": {"file": file, "scripts": [script], "batches": [null, ["talks"]]}},
        {"unwritten": file},
        {"ended": {"file": file, "error": null, "failures": 0}},
    ]);
    talk(&project, &messages);
}
