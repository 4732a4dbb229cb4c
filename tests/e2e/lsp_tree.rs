//! `tctx/tests`: the tree of tests that an editor lists.

use serde_json::{Value, json};

use crate::harness::{Editor, Project, column, items, row, shop, text};

fn ask(editor: &mut Editor) -> Value {
    editor.request("tctx/tests", json!({}))
}

/// Each node as its labels from the top down, with a test's status.
fn outline(file: &Value) -> Vec<String> {
    let mut paths: Vec<String> = Vec::new();
    for node in items(&file["nodes"]) {
        let above = node["parent"].as_u64().map(|parent| format!("{} | ", paths[parent as usize]));
        paths.push(above.unwrap_or_default() + text(&node["label"]));
    }
    let status = |node: &Value| node["status"].as_str().map(|status| format!(": {status}")).unwrap_or_default();
    paths.into_iter().zip(items(&file["nodes"])).map(|(path, node)| path + &status(node)).collect()
}

#[test]
fn only_the_files_that_changed_are_sent_again() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    let (cart, price) = ("tests/test_cart.py", "tests/test_price.py");
    let first = ask(&mut editor);
    assert_eq!(column(&first["files"], "file"), [cart, "tests/test_label.py", "tests/test_motto.py", price]);
    let checkout = "TestCart | test_checkout";
    let cases = ["TestCart", checkout, &format!("{checkout} | [0]: passed"), &format!("{checkout} | [2]: passed")];
    assert_eq!(outline(&first["files"][0]), cases);
    assert_eq!(ask(&mut editor)["files"], json!([]));

    editor.open("src/shop/price.py");
    editor.set_text("src/shop/price.py", "def total(net):\n    return net * 3\n");
    editor.wait_for("word of the edit", |message| message["method"] == "tctx/testsChanged");
    let edited = ask(&mut editor);
    assert_eq!(column(&edited["files"], "file"), [cart, price]);
    assert_eq!(outline(&edited["files"][1]), ["test_total: stale", "test_zero: stale"]);
    assert_eq!(edited["files"][1]["nodes"][0]["reason"], "src/shop/price.py changed");
    editor.close("src/shop/price.py");
    assert_eq!(outline(&ask(&mut editor)["files"][1]), ["test_total: passed", "test_zero: passed"]);

    shop::break_price(&project);
    project.run(&[]);
    let failed = ask(&mut editor);
    assert_eq!(outline(&failed["files"][1]), ["test_total: failed", "test_zero: passed"]);
    let place = |tree: &Value| {
        let node = &row(&tree["files"], "file", price)["nodes"][0];
        let at = node["failure"]["at"].as_u64().unwrap() as usize;
        (node["line"].clone(), node["failure"]["frames"][at].clone())
    };
    assert_eq!(place(&failed), (json!(4), json!({"file": price, "line": 5})));
    editor.open(price);
    editor.edit(price, (0, 0), (0, 0), "# A comment moves the failure, which still holds.\n");
    assert_eq!(place(&ask(&mut editor)), (json!(5), json!({"file": price, "line": 6})));

    editor.open("tests/test_motto.py");
    project.delete("tests/test_motto.py");
    assert_eq!(row(&ask(&mut editor)["files"], "file", "tests/test_motto.py")["nodes"], json!([]));

    project.write("tctx.toml", "exclude = 3\n");
    let refused = ask(&mut editor);
    assert_eq!(refused["error"]["code"], "invalid_config");
    assert_eq!(items(&refused["files"]).iter().map(|file| outline(file).len()).collect::<Vec<_>>(), [0; 3]);
    project.delete("tctx.toml");
    assert_eq!(column(&ask(&mut editor)["files"], "file"), [cart, "tests/test_label.py", price]);
}

#[test]
fn every_language_is_listed_without_trust_or_tools() {
    let project = Project::empty();
    let files = [
        ("go/go.mod", "module shop\n\ngo 1.21\n"),
        ("go/a_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {}\n"),
        ("js/package.json", r#"{"devDependencies": {"vitest": "3"}}"#),
        ("js/a.test.ts", "describe('cart', () => {\n  it('sums', () => {});\n});\n"),
        ("rust/Cargo.toml", "[package]\nname = 'shop'\nversion = '0.1.0'\n"),
        ("rust/src/lib.rs", "#[cfg(test)]\nmod tests {\n    #[test]\n    fn sums() {}\n}\n"),
        ("jvm/pom.xml", "<project><artifactId>shop</artifactId></project>"),
        ("jvm/src/test/java/CartTest.java", "class CartTest {\n  @org.junit.jupiter.api.Test void sums() {}\n}\n"),
        ("cpp/CMakeLists.txt", "project(shop)\nenable_testing()\nadd_executable(t cart_test.cpp)\nadd_test(t t)\n"),
        ("cpp/cart_test.cpp", "#include <gtest/gtest.h>\nTEST(Cart, Sums) {}\n"),
        (
            "cs/T.csproj",
            r#"<Project><ItemGroup><PackageReference Include="Microsoft.NET.Test.Sdk"/></ItemGroup></Project>"#,
        ),
        ("cs/CartTests.cs", "public class CartTests {\n  [Fact] public void Sums() {}\n}\n"),
    ];
    files.iter().for_each(|(file, source)| project.write(file, source));
    let tree = ask(&mut Editor::connect(&project));
    assert_eq!(tree["trusted"], false);
    let tests: Vec<_> = items(&tree["files"]).iter().map(|file| outline(file).pop().unwrap()).collect();
    let labels = ["Cart.Sums", "CartTests | Sums", "TestSum", "cart | sums", "CartTest | sums", "tests::sums"];
    assert_eq!(tests, labels.map(|label| format!("{label}: never_run")));
}
