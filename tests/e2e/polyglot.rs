//! One repository with every language and bridge: `tests/projects/emporium`.

use serde_json::json;

use crate::harness::{Editor, Project, Tool, assert_contains, column, items, repository, row, text};

pub fn emporium() -> Project {
    let project = Project::empty();
    project.copy_folder(&repository("tests/projects/emporium"));
    project.commit();
    project
}

/// The names of the tests that a change reaches, sorted. One that is reached over a bridge begins with `~`.
pub fn reached(project: &Project, file: &str) -> String {
    let affected = project.json(&["affected", "--file", file]);
    let name =
        |test: &serde_json::Value| [if test["via"] == "bridge" { "~" } else { "" }, text(&test["name"])].concat();
    let mut names: Vec<String> = items(&affected["tests"]).iter().map(name).collect();
    names.sort();
    names.join(" ")
}

#[track_caller]
pub fn check(project: &Project, cases: &[(&str, &str)]) {
    for (file, expected) in cases {
        assert_eq!(reached(project, file), *expected, "for {file}");
    }
}

#[test]
fn each_edit_selects_its_own_tests_and_no_others() {
    check(
        &emporium(),
        &[
            ("api/storefront/orders.py", "test_order ~order"),
            ("api/storefront/users.py", "test_user ~user"),
            ("api/storefront/main.py", "~order ~user"),
            ("api/storefront/stamps.py", "~order ~user"),
            ("office/reports.py", "~report"),
            ("office/app.py", "~report"),
            ("gateway/carts.cjs", "~cart"),
            ("gateway/server.cjs", "~cart"),
            ("gateway/sessions.cjs", ""),
            ("search/src/products.rs", "~products"),
            ("search/src/suggestions.rs", "~suggest"),
            ("search/src/lib.rs", "~products ~suggest"),
            ("stock/levels/levels.go", "~level"),
            ("stock/main.go", "~level"),
            ("stock/status/status.go", ""),
            ("pricing/src/tax.rs", "tax::is_a_fifth ~test_total"),
            ("pricing/Cargo.toml", "tax::is_a_fifth ~test_total"),
            ("pricing/python/pricing/labels.py", "test_label"),
            ("geometry/src/lib.rs", "~shape"),
            ("proto/shop/level.proto", "~TestLevel ~level"),
            ("proto/shop/order.proto", "~InvoiceTest.titles ~message ~order ~test_order"),
            ("proto/shop/money.proto", "~InvoiceTest.titles ~message ~order ~test_order"),
            ("graphql/price.graphql", "query"),
            ("graphql/schema.graphql", "test_schema"),
            ("web/src/http.ts", "products"),
            ("engine/src/checksum.c", "Checksum.IsOneDigit"),
            ("engine/include/engine/queue.hpp", "Queue.Grows"),
            ("billing/src/main/java/emporium/billing/Invoice.java", "InvoiceTest.titles"),
            ("billing/src/main/java/emporium/billing/Rates.java", "RemindersTest.charges"),
            ("billing/src/main/kotlin/emporium/billing/Reminders.kt", "RemindersTest.charges"),
            ("ledger/Ledger/Account.Fees.cs", "AccountTests.Pays"),
            ("ledger/Ledger/Text/Amounts.cs", "AmountsTests.Spells"),
        ],
    );
}

#[test]
fn a_chain_is_drawn_through_three_languages() {
    let project = emporium();
    let affected = project.json(&["affected", "--file", "proto/shop/money.proto"]);
    let chain = [
        "proto/shop/money.proto",
        "proto/shop/order.proto",
        "api/storefront/order_pb2.py",
        "api/storefront/orders.py",
        "web/src/api.ts",
        "web/test/order.test.ts",
    ];
    assert_eq!(row(&affected["tests"], "name", "order")["chain"], json!(chain));

    let drawn = project.tctx(&["graph", chain[0], "--format", "mermaid"]).exits(0).stdout;
    let node = |file: &str| drawn.lines().find_map(|line| line.trim().strip_suffix(&format!("[\"{file}\"]"))).unwrap();
    for (pair, via) in chain.windows(2).zip(["import", "bridge", "import", "bridge", "import"]) {
        assert_contains(&drawn, &format!("{} -->|{via}| {}\n", node(pair[1]), node(pair[0])));
    }
    assert!(!drawn.contains("user"), "{drawn}");
    let from_test = project.tctx(&["graph", "web/test/user.test.ts"]).exits(0).stdout;
    assert_contains(&from_test, "web/src/api.ts uses api/storefront/users.py (bridge)");
    assert!(!from_test.contains("orders.py"), "{from_test}");
}

#[test]
fn a_run_follows_the_bridges_and_passes_over_comments() {
    let project = emporium().with_venv(&require!(Tool::Web));
    let Some(project) = project.with_node(&[Tool::Vitest4, Tool::Axios]).and_then(Project::with_go) else { return };
    project.write("tctx.toml", "[[build]]\ncrate = 'geometry'\nargv = ['node', 'build.mjs']\n");
    project.commit();
    let run = || project.run(&["api", "stock", "web"]);
    assert_eq!(run().passes().names().len(), 14);
    run().passes().executes(&[]);

    let edits: [(&str, &str, &str, &[&str]); 8] = [
        ("api/storefront/users.py", "name.title()", "name.capitalize()", &["test_user", "user"]),
        ("stock/levels/levels.go", "Fprint", "Fprintln", &["level"]),
        ("search/src/suggestions.rs", "tea", "coffee", &["suggest"]),
        ("proto/shop/money.proto", "int64", "sint64", &["message", "order", "test_order"]),
        ("proto/shop/money.proto", "message Money", "// In the smallest coin.\nmessage Money", &[]),
        ("proto/shop/level.proto", "int32", "uint32", &["TestLevel", "level"]),
        ("search/src/products.rs", "async fn", "// Any case will do.\nasync fn", &[]),
        // A loader hands the test its text.
        ("graphql/product.graphql", "query Product", "# One product.\nquery Product", &["query"]),
    ];
    for (file, old, new, executed) in edits {
        println!("{file}");
        project.replace(file, old, new);
        run().passes().executes(executed);
    }

    project.replace("geometry/src/lib.rs", "4\n", "3\n");
    assert_eq!(run().fails().executes(&["shape"]).failed(), ["shape"]);
    project.replace("geometry/src/lib.rs", "3\n", "4\n");
    run().passes().executes(&[]);
}

#[test]
fn a_missing_toolchain_costs_only_its_own_tests_and_is_no_green() {
    let mut project = emporium().with_venv(&require!(Tool::Web));
    project.set_variable("PATH", project.outside("bin"));
    let report = project.tctx(&["run", "--json", "api", "billing", "engine", "ledger", "stock"]).exits(2).json();
    assert_eq!(report["ok"], false);
    assert_eq!(column(&report["tests"], "name"), ["test_order", "test_schema", "test_user"]);
    assert_eq!(column(&report["tests"], "status"), ["passed"; 3]);
    assert_eq!(column(&report["errors"], "code"), ["missing_runner"; 4]);
    project.run(&["api"]).passes().executes(&[]);

    project.write("tctx.toml", "exclude = ['billing', 'engine', 'ledger']");
    let status = project.json(&["status"]);
    assert_eq!(
        column(&status["units"], "folder"),
        [".", "api", "geometry", "pricing", "pricing", "search", "stock", "web"]
    );
}

#[test]
fn the_python_tests_of_a_vendored_c_library_run_only_on_request() {
    let project = Project::empty().with_venv(&require!(Tool::Pytest8));
    project.write("third_party/googletest/CMakeLists.txt", "");
    project.write("third_party/googletest/test/color_test.py", "import missing");
    project.write("scripts/test_release.py", "def test_release():\n    pass\n");
    assert_eq!(project.run(&[]).passes().names(), ["test_release"]);
    project.run(&["third_party/googletest"]).fails();
}

#[test]
fn the_tests_of_each_compiled_language_have_lenses_before_any_build() {
    let project = emporium();
    let mut editor = Editor::connect(&project);
    let tests = [
        ("engine/tests/queue_test.cpp", 3),
        ("billing/src/test/java/emporium/billing/InvoiceTest.java", 8),
        ("billing/src/test/kotlin/emporium/billing/RemindersTest.kt", 7),
        ("ledger/Ledger.Tests/AccountTests.cs", 5),
    ];
    for (file, line) in tests {
        editor.open(file);
        let lens = editor.lenses(file).pop().unwrap();
        assert_eq!((lens.line, &*lens.title), (line, "○ not run yet"), "in {file}");
    }
}
