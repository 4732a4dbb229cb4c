//! What a change to C or C++ reaches, before anything is built or trusted.

use serde_json::json;

use crate::cpp::shop;
use crate::harness::{NONE, Project, column, items, text};

const CART: [&str; 1] = ["tests/cart_test.cpp"];
const LABEL: [&str; 1] = ["tests/label_test.cpp"];

fn reached(project: &Project, file: &str) -> Vec<String> {
    let report = project.json(&["affected", "--file", file]);
    items(&report["test_files"]).iter().map(|file| text(file).to_owned()).collect()
}

#[test]
fn a_source_reaches_the_users_of_the_header_that_declares_it() {
    let project = shop();
    let report = project.json(&["affected", "--file", "src/price.cpp"]);
    assert_eq!(column(&report["tests"], "name"), ["Cart.StartsEmpty", "Sums.Double"]);
    let chain = ["src/price.cpp", "include/shop/price.h", "src/cart.cpp", "include/shop/cart.h", CART[0]];
    assert_eq!(report["tests"][0]["chain"], json!(chain));
    assert_eq!(reached(&project, "tests/data/label.txt"), LABEL);
    assert_eq!(reached(&project, "src/till.cpp"), NONE);
    assert_eq!(reached(&project, "tests/CMakeLists.txt"), [CART[0], LABEL[0]]);
    let by_symbol = project.json(&["affected", "--symbol", "shop::price"]);
    assert_eq!(column(&by_symbol["tests"], "name"), ["Sums.Double"]);
    project.delete("src/label.cpp");
    assert_eq!(reached(&project, "src/label.cpp"), LABEL);
}

#[test]
fn definitions_are_found_by_name_wherever_they_are() {
    let project = shop();
    project.write("src/methods.cpp", "using namespace shop;\nvoid Cart::clear() {}\n");
    project.write("src/globals.c", "int ink = 3;\n");
    project
        .write("src/other.cpp", "namespace other { int price(int); int ink; }\nstatic int price(int) { return 0; }\n");
    project.append("tests/label_test.cpp", "extern \"C\" int ink;\n");
    project.write("src/plugin.cpp", "static Registrar plugin(\"plugin\");\n");
    assert_eq!(reached(&project, "src/methods.cpp"), CART);
    assert_eq!(reached(&project, "src/globals.c"), LABEL);
    assert_eq!(reached(&project, "src/other.cpp"), NONE);
    assert_eq!(reached(&project, "src/plugin.cpp"), [CART[0], LABEL[0]]);
}

#[test]
fn the_compilation_database_tells_headers_of_one_name_apart() {
    let project = Project::empty();
    project.append(".gitignore", "build\n");
    project.write("a_test.cc", "#include <config.h>\nTEST(A, b) {}\n");
    ["first/config.h", "second/config.h", "forced.h"].iter().for_each(|header| project.write(header, ""));
    assert_eq!(reached(&project, "second/config.h"), ["a_test.cc"]);

    let command = "c++ -I../first -isystem ../second -include ../forced.h -c ../a_test.cc";
    let database = json!([{"directory": project.path("build"), "file": "../a_test.cc", "command": command}]);
    project.write("build/compile_commands.json", database.to_string());
    assert_eq!(reached(&project, "second/config.h"), NONE);
    assert_eq!(reached(&project, "first/config.h"), ["a_test.cc"]);
    assert_eq!(reached(&project, "forced.h"), ["a_test.cc"]);
}

#[test]
fn a_computed_include_takes_the_whole_project() {
    let project = shop();
    project.append("include/shop/label.h", "#include SHOP_CONFIG\n");
    let report = project.json(&["affected", "--file", "src/till.cpp"]);
    assert_eq!(report["test_files"], json!(LABEL));
    assert_eq!(column(&report["not_covered"], "kind")[0], "computed-import");
}
