//! The same small project for each runner.

use super::Watched;
use crate::harness::{Project, Tool};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runner {
    Pytest,
    Vitest,
    Jest,
    Node,
    Cargo,
    Go,
}

#[derive(Clone, Copy)]
pub enum Step {
    /// Prints this many megabytes.
    Print(usize),
    /// Starts `sleep` in a session of its own, with the test's output and no parent. It returns only then.
    ForkDaemon,
    CloseOutput,
    /// Makes the file `side/hanging` first.
    Hang,
    Fail,
    CheckPrice,
}

use Runner::*;

impl Runner {
    pub fn project(self) -> Option<Watched> {
        let project = match self {
            Pytest => Project::empty().with_venv(&Tool::Pytest8.find()?),
            Vitest => Project::empty().with_node(&[Tool::Vitest3])?,
            Jest => Project::empty().with_node(&[Tool::Jest29])?,
            Node => Project::empty().with_node(&[])?,
            Cargo => crate::rust::with_cargo(Project::empty()),
            Go => Project::empty().with_go()?,
        };
        let script = |script| format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        match self {
            Pytest => project.write("pyproject.toml", "[tool.pytest.ini_options]\n"),
            Vitest => project.write("package.json", script("vitest --globals")),
            Jest => project.write("package.json", script("jest")),
            Node => project.write("package.json", script("node --test")),
            Cargo => project.write("Cargo.toml", crate::rust::package("shop", "[lib]\ndoctest = false")),
            Go => project.write("go.mod", "module shop\n\ngo 1.22\n"),
        }
        self.write_price(&project, true, 0);
        Some(Watched(project))
    }

    /// Each `round` gives other code.
    pub fn write_price(self, project: &Project, is_right: bool, round: usize) {
        let value = format!("{} + 0 * {round}", if is_right { 2 } else { 3 });
        match self {
            Pytest => project.write("price.py", format!("def price():\n    return {value}\n")),
            Vitest | Jest | Node => project.write("price.js", format!("exports.price = () => {value};\n")),
            Cargo => project.write("src/lib.rs", format!("pub fn price() -> u32 {{ {value} }}\n")),
            Go => project.write("price.go", format!("package shop\n\nfunc Price() int {{ return {value} }}\n")),
        }
    }

    pub fn name(self, test: &str) -> String {
        format!("{}_{test}", if self == Go { "Test" } else { "test" })
    }

    /// They replace the project's tests.
    pub fn write_tests(self, project: &Project, tests: &[(&str, &[Step])]) {
        let (file, start) = match self {
            Pytest => ("test_shop.py", "import os, sys, time\nfrom price import price\n"),
            Vitest | Jest => ("shop.test.js", ""),
            Node => ("shop.test.js", "const { test } = require('node:test');\n"),
            Cargo => {
                ("tests/shop.rs", "#![allow(unused)]\nunsafe extern \"C\" { fn close(descriptor: i32) -> i32; }\n")
            }
            Go => (
                "shop_test.go",
                "package shop\nimport (\"os\"; \"os/exec\"; \"strings\"; \"testing\"; \"time\")\n\
                 var _, _, _, _ = os.Exit, exec.Command, strings.Repeat, time.Now\n",
            ),
        };
        let test = |(name, steps): &(&str, &[Step])| {
            let body: String = steps.iter().map(|&step| format!("    {}\n", self.code(project, step))).collect();
            let name = self.name(name);
            match self {
                Pytest => format!("def {name}():\n{body}"),
                Vitest | Jest => format!("test('{name}', async () => {{\n{body}}}, 600000);\n"),
                Node => format!("test('{name}', async () => {{\n{body}}});\n"),
                Cargo => format!("#[test]\nfn {name}() {{\n{body}}}\n"),
                Go => format!("func {name}(t *testing.T) {{\n{body}}}\n"),
            }
        };
        project.write(file, start.to_owned() + &tests.iter().map(test).collect::<String>());
    }

    fn code(self, project: &Project, step: Step) -> String {
        let [python, script, rust, go] = match step {
            Step::Print(_) => [
                r#"for _ in range(COUNT): sys.stdout.write(("x" * 1023 + "\n") * 1024)"#,
                r#"for (let n = 0; n < COUNT; n++) await new Promise((done) => process.stdout.write(`${"x".repeat(1023)}\n`.repeat(1024), done));"#,
                r#"for _ in 0..COUNT { print!("{}", ("x".repeat(1023) + "\n").repeat(1024)); }"#,
                r#"for range COUNT { os.Stdout.WriteString(strings.Repeat(strings.Repeat("x", 1023)+"\n", 1024)) }"#,
            ],
            Step::ForkDaemon => [
                r#"assert os.system("setsid sh -c 'sleep 900 &'") == 0"#,
                r#"require("node:child_process").execSync("setsid sh -c 'sleep 900 &'", { stdio: "inherit" });"#,
                r#"assert!(std::process::Command::new("setsid").args(["sh", "-c", "sleep 900 &"]).status().unwrap().success());"#,
                r#"if exec.Command("setsid", "sh", "-c", "sleep 900 &").Run() != nil { t.Fail() }"#,
            ],
            Step::CloseOutput => [
                "os.close(1); os.close(2)",
                r#"require("node:fs").closeSync(1); require("node:fs").closeSync(2);"#,
                "unsafe { close(1); close(2) };",
                "os.Stdout.Close(); os.Stderr.Close()",
            ],
            Step::Hang => [
                r#"open("FILE", "w").close(); time.sleep(900)"#,
                r#"require("node:fs").writeFileSync("FILE", ""); for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);"#,
                r#"std::fs::write("FILE", "").unwrap(); loop { std::thread::park() }"#,
                r#"os.WriteFile("FILE", nil, 0o600); time.Sleep(time.Hour)"#,
            ],
            Step::Fail => ["assert False", "throw new Error('on purpose');", "panic!();", "t.Fail()"],
            Step::CheckPrice => [
                "assert price() == 2",
                "if (require('./price.js').price() !== 2) throw new Error('wrong');",
                "assert_eq!(shop::price(), 2);",
                "if Price() != 2 { t.Fail() }",
            ],
        };
        let code = match self {
            Pytest => python,
            Vitest | Jest | Node => script,
            Cargo => rust,
            Go => go,
        };
        let count = if let Step::Print(count) = step { count } else { 0 };
        code.replace("COUNT", &count.to_string()).replace("FILE", project.outside("side/hanging").to_str().unwrap())
    }
}

/// A test of `$test` for each runner. Those after the `;` need `--include-ignored`.
macro_rules! for_runners {
    ($test:ident: $($quick:ident $one:ident),*; $($full:ident $other:ident),*) => {
        mod $test {
            use super::Runner;
            $(#[test] fn $quick() { super::$test(Runner::$one) })*
            $(#[test] #[ignore = "a part of the full size"] fn $full() { super::$test(Runner::$other) })*
        }
    };
}
pub(super) use for_runners;
