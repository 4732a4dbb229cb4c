//! `go vet` and golangci-lint.

use serde_json::{Value, json};

use crate::go::shop;
use crate::harness::{Project, items};

const PRICE: &str = "price/price.go";
const SELF_ASSIGNMENT: &str = "package price\n\nfunc Total(né int) int {\n\t_ = \"é\"; né = né\n\treturn né * 2\n}\n";

fn findings(project: &Project) -> Vec<Value> {
    let report = project.tctx(&["lint", "--json"]).exits(1).json();
    items(&report["lint"])
        .iter()
        .map(|it| json!([it["linter"], it["file"], it["row"], it["col"], it["code"]]))
        .collect()
}

#[test]
fn vet_reports_and_fixes_without_failing_a_run() {
    let Some(project) = shop() else { return };
    project.write(PRICE, SELF_ASSIGNMENT);
    assert_eq!(project.run(&["cart"]).passes()["lint"][0]["code"], "assign");
    assert_eq!(findings(&project), [json!(["go vet", PRICE, 4, 11, "assign"])]);
    assert_eq!(project.json(&["lint", "--fix"])["fixed"], json!([PRICE]));
    assert!(!project.read(PRICE).contains("né = né"));

    project.write(PRICE, SELF_ASSIGNMENT);
    project.write("tctx.toml", "[go]\nlint = false\n");
    project.tctx(&["lint"]).exits(0);
}

#[test]
fn vet_sees_a_finding_that_an_edit_to_another_package_causes() {
    let Some(project) = shop() else { return };
    project.append(PRICE, "\ntype List struct{ Count int }\n");
    project.append("cart/cart.go", "\nfunc Show(list price.List) {}\n");
    project.tctx(&["register"]).exits(0);
    project.tctx(&["lint"]).exits(0);
    project.replace(PRICE, "Count int", "sync.Mutex");
    project.replace(PRICE, "package price\n", "package price\nimport \"sync\"\n");
    assert_eq!(findings(&project), [json!(["go vet", "cart/cart.go", 7, 16, "copylocks"])]);

    project.replace("cmd/till/main.go", "\"open\"", "open");
    assert!(findings(&project).contains(&json!(["go vet", "cmd/till/main.go", 5, 27, "compile"])));
}

#[test]
fn golangci_lint_takes_over_where_it_is_configured_and_fixes_only_on_request() {
    let Some(project) = shop() else { return };
    let settings = "version: '2'\nlinters:\n  default: none\n  enable: [misspell]\nissues:\n  fix: true\n";
    project.write(".golangci.yml", settings);
    project.append(PRICE, "\n// We recieve it.\n");
    project.tctx(&["register"]).exits(0);
    assert_eq!(findings(&project), [json!(["golangci-lint", PRICE, 5, 7, "misspell"])]);
    assert!(project.read(PRICE).contains("recieve"));
    assert_eq!(project.json(&["lint", "--fix"])["fixed"], json!([PRICE]));
    assert!(project.read(PRICE).contains("We receive it."));

    project.write(".golangci.yml", "version: '2'\nlinters:\n  enable: [nonsense]\n");
    assert!(project.error(&["lint"], "runner_failed").contains("nonsense"));
}
