//! What a pipe gets, and the suspects behind a failure.

use serde_json::{Value, json};

use crate::harness::{Project, Tool, assert_contains, items, row, shop};

#[test]
fn a_pipe_gets_under_8_kb_with_each_cause_once_and_the_way_to_the_rest() {
    let project = shop!();
    let many = "import pytest\n@pytest.mark.parametrize('n', range(60))\ndef test_same(n):\n    print('noise\\n' * 200, 'x' * 9000)\n    raise KeyError(n)\n@pytest.mark.skip(reason='needs a printer')\ndef test_skipped():\n    pass\n";
    project.write("tests/test_many.py", many);
    let apart = (0..30).map(|number| format!("def test_{number}():\n    assert {number} < 0\n"));
    project.write("tests/test_other.py", apart.collect::<String>());

    let short = project.tctx(&["run"]).exits(1);
    assert!(short.stdout.len() + short.stderr.len() < 8000, "{short}");
    for wanted in ["test_same[0] and 59 more with this cause", "KeyError: 0", "needs a printer", " more lines"] {
        assert_contains(&short.stdout, wanted);
    }
    assert_contains(&short.stdout, "`tctx --full run` shows all of this, and `tctx --full explain` every failure");
    assert_contains(short.last_line(), "7 passed, 90 failed, 1 skipped");
    assert!(!short.stdout.contains("test_label"), "{short}");

    let cached = project.tctx(&["run", "--no-rerun-failed"]).exits(1);
    assert_contains(&cached.stdout, "needs a printer");
    assert!(project.tctx(&["explain"]).exits(0).stdout.len() < 8000);
    let whole = project.tctx(&["--full", "explain"]).exits(0).stdout;
    assert_eq!(whole.matches("\n    noise").count(), 60 * 200);
    assert_eq!(items(&project.run(&["--no-rerun-failed"])["structured_failures"]).len(), 90);
}

fn suspects(project: &Project, test: &str) -> Vec<[Value; 4]> {
    let explained = project.json(&["explain"]);
    let suspects = items(&row(&explained["structured_failures"], "id", test)["suspects"]).iter();
    suspects.map(|it| ["file", "function", "line", "basis"].map(|field| it[field].clone())).collect()
}

#[test]
fn a_suspect_is_a_function_that_changed_since_the_last_pass_or_in_the_diff() {
    let project = shop!();
    project.append("src/shop/price.py", "\n\ndef unused():\n    return 1\n");
    project.commit();
    let suspect = |basis| [[json!("src/shop/price.py"), json!("total"), json!(1), json!(basis)]];
    let test = "tests/test_cart.py::TestCart::test_checkout[2]";

    // As in CI: nothing has passed here, and the change is committed on a branch.
    let clone = project.clone_as("clone").with_venv(&require!(Tool::Pytest8));
    shop::break_price(&clone);
    clone.replace("src/shop/price.py", "return 1", "return 2");
    shop::reword_label(&clone);
    clone.commit();
    clone.run(&[]).fails();
    assert_eq!(suspects(&clone, test), suspect("diff"));

    let project = project.warm();
    shop::break_price(&project);
    project.commit();
    project.run(&[]).fails();
    assert_eq!(suspects(&project, test), suspect("last_pass"));
    let printed = project.tctx(&["explain", test]).exits(0).stdout;
    assert_contains(&printed, "at tests/test_cart.py:9");
    assert_contains(&printed, "suspected: total in src/shop/price.py:1 changed since it last passed");
}

#[test]
fn a_compiled_language_has_suspects_too() {
    let Some(project) = Project::empty().with_go() else { return };
    project.write("go.mod", "module shop\n\ngo 1.22\n");
    project.write("cart.go", "package shop\n\nfunc Other() int { return 1 }\n\ntype Cart struct{}\n\nfunc (Cart) Total() int {\n\treturn 2\n}\n");
    project.write("cart_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif (Cart{}).Total() != 2 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n");
    let project = project.warm();
    project.replace("cart.go", "return 2", "return 3");
    project.run(&[]).fails();
    let expected = [[json!("cart.go"), json!("Cart.Total"), json!(7), json!("last_pass")]];
    assert_eq!(suspects(&project, "cart_test.go::TestTotal"), expected);
}
