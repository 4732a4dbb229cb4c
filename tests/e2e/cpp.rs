//! C and C++ on the command line, with the real CMake, CTest and GoogleTest.

use serde_json::json;

use crate::harness::{Editor, NONE, Project, assert_contains, execute, repository, row, walk};

const CART: [&str; 3] = ["Cart.StartsEmpty", "Small/Sums.Double/0", "Small/Sums.Double/1"];

pub fn shop() -> Project {
    let project = Project::empty();
    project.copy_folder(&repository("tests/projects/cpp-shop"));
    project.commit();
    project
}

fn with_script(language: &str, script: &str) -> Option<Project> {
    let project = Project::empty().with_cmake()?;
    let start = format!("cmake_minimum_required(VERSION 3.21)\nproject(sample {language})\nenable_testing()\n");
    project.write("CMakeLists.txt", start + script);
    Some(project)
}

#[test]
fn a_google_test_project_runs_caches_fails_and_hits_on_the_revert() {
    let Some(project) = shop().with_cmake() else { return };
    let report = project.run(&[]).passes();
    assert_eq!(report.named("status", "passed"), [CART[0], "Label.IsAsOnFile", "Sizes/0.Fit", CART[1], CART[2]]);
    assert_eq!(report.named("status", "skipped"), ["Label.DISABLED_Prints", "Label.Skips"]);
    assert_eq!(report.test(CART[2])["line"], 9);
    assert_eq!(report["not_covered"], json!([]));
    assert_eq!(execute(project.command("git").args(["status", "--porcelain", "--ignored"])).stdout, "");
    let built = walk(&project.outside("state/builds"));
    assert!(built.iter().any(|it| it.ends_with("shop_tests")) && !built.iter().any(|it| it.ends_with("till")));

    project.replace("src/price.cpp", "* 2", "* 3");
    let report = project.run(&[]).fails().executes(&CART);
    assert_eq!(report.failed(), [CART[2]]);
    let failure = row(&report["structured_failures"], "id", "tests/cart_test.cpp::Small/Sums.Double/1");
    assert_eq!(failure["frames"], json!([{"file": "tests/cart_test.cpp", "line": 12}]));
    project.replace("src/price.cpp", "* 3", "* 2");
    project.run(&[]).passes().executes(&NONE);

    project.replace("src/price.cpp", "return", "/* twice */\n return");
    project.run(&[]).passes().executes(&NONE);
    project.write("tests/data/label.txt", "coffee\n");
    project.run(&[]).fails().executes(&["Label.IsAsOnFile"]);
    project.write("tests/data/label.txt", "tea\n");
    project.replace("tests/label_test.cpp", "no printer", "no ink");
    project.run(&[]).passes().executes(&["Label.Skips"]);
    assert_eq!(project.run(&["tests/cart_test.cpp::Sums.Double"]).passes().names(), CART[1..]);

    let mut editor = Editor::connect(&project);
    editor.open("tests/label_test.cpp");
    editor.open("src/label.cpp");
    editor.await_marks("tests/label_test.cpp", "✓––✓");
    editor.set_text("src/label.cpp", &project.read("src/label.cpp").replace("tea", "ale"));
    editor.await_marks("tests/label_test.cpp", "○○○○");
    drop(editor);

    // Only a test that expects a line number minds a comment.
    project
        .write("src/label.cpp", project.read("src/label.cpp") + "#include <cassert>\nvoid die() { assert(false); }\n");
    project
        .append("tests/label_test.cpp", "void die();\nTEST(Label, Dies) { EXPECT_DEATH(die(), \"label.cpp:7\"); }\n");
    project.run(&[]).passes();
    project.replace("src/label.cpp", "void die", "// Never returns.\nvoid die");
    project.run(&[]).fails().executes(&["Label.Dies"]);

    project.replace("src/price.cpp", "* 2", "* rate");
    let report = project.run(&[]).fails();
    assert_eq!(report["structured_failures"][0]["frames"], json!([{"file": "src/price.cpp", "line": 4}]));
    project.write("src/price.cpp", "");
    assert_contains(project.run(&[]).fails().message("CMakeLists.txt"), "undefined reference");
}

#[test]
fn tests_that_share_a_process_survive_a_crash_and_a_hang() {
    let script = "find_package(GTest REQUIRED)\nadd_executable(all_test all_test.cpp)\n\
                  target_link_libraries(all_test GTest::gtest_main)\nadd_test(NAME all COMMAND all_test)\n";
    let Some(project) = with_script("CXX", script) else { return };
    let tests = "#include <gtest/gtest.h>\n#include <unistd.h>\nstatic int count;\n\
                 TEST(A, Counts) { count++; }\nTEST(A, Crashes) { abort(); }\nTEST(A, Exits) { exit(0); }\n\
                 TEST(A, Fails) { FAIL(); }\nTEST(A, Sees) { EXPECT_EQ(count, 1); }\n\
                 TEST(B, Hangs) { if (getenv(\"HANG\")) pause(); }\n";
    project.write("all_test.cpp", tests);
    let report = project.run(&[]).fails();
    assert_eq!(report.failed(), ["A.Crashes", "A.Exits", "A.Fails"]);
    assert_eq!(report.named("status", "passed"), ["A.Counts", "A.Sees", "B.Hangs"]);
    assert_contains(report.message("all_test.cpp::A.Exits"), "ended before the test did");

    project.write("tctx.toml", "timeout = 2\n");
    let report = project.run_with(&["-k", "Hangs"], |command| command.env("HANG", "1")).fails();
    assert_contains(report.message("all_test.cpp::B.Hangs"), "timed out");
}

#[test]
fn ctest_s_properties_hold() {
    let script = r#"
add_executable(tool tool.c)
add_test(NAME inverted COMMAND tool)
set_tests_properties(inverted PROPERTIES WILL_FAIL ON ENVIRONMENT CODE=1)
add_test(NAME skips COMMAND tool)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 4 ENVIRONMENT CODE=4)
add_test(NAME matches COMMAND tool "a ]=] ${CMAKE_PROJECT_NAME} \"b\"")
set_tests_properties(matches PROPERTIES PASS_REGULAR_EXPRESSION "no;sample \"b\"" ENVIRONMENT CODE=1)
add_test(NAME warns COMMAND tool warning)
set_tests_properties(warns PROPERTIES FAIL_REGULAR_EXPRESSION warning)
add_test(NAME differs COMMAND tool v2)
set_tests_properties(differs PROPERTIES PASS_REGULAR_EXPRESSION v1)
add_test(NAME slow COMMAND sleep 60)
set_tests_properties(slow PROPERTIES TIMEOUT 0.2)
add_test(NAME missing COMMAND no-such-program)
set_tests_properties(missing PROPERTIES WILL_FAIL ON)
add_test(NAME prepares COMMAND cp ${CMAKE_SOURCE_DIR}/seed.txt stock.txt)
set_tests_properties(prepares PROPERTIES FIXTURES_SETUP stock)
add_test(NAME uses COMMAND grep tea stock.txt)
set_tests_properties(uses PROPERTIES FIXTURES_REQUIRED stock)
"#;
    let Some(project) = with_script("C", script) else { return };
    let tool = "#include <stdio.h>\n#include <stdlib.h>\nint main(int count, char **words) {\n\
                puts(words[count - 1]); return getenv(\"CODE\") ? atoi(getenv(\"CODE\")) : 0; }\n";
    project.write("tool.c", tool);
    project.write("seed.txt", "tea\n");
    let orphan = project.outside("state/builds/orphan");
    std::fs::create_dir_all(&orphan).unwrap();
    let cache = format!("CMAKE_HOME_DIRECTORY:INTERNAL={}\n", project.outside("gone").display());
    std::fs::write(orphan.join("CMakeCache.txt"), cache).unwrap();
    let report = project.run(&[]).fails();
    assert_eq!(report.failed(), ["differs", "missing", "slow", "warns"]);
    assert_contains(report.message("CMakeLists.txt::differs"), "Required regular expression not found");
    assert_contains(report.message("CMakeLists.txt::missing"), "did not run it");
    assert_contains(report.message("CMakeLists.txt::slow"), "Timeout");
    assert!(!orphan.exists());
    assert_eq!(report.named("status", "passed"), ["inverted", "matches", "prepares", "uses"]);
    assert_eq!(report.test("skips")["status"], "skipped");
    assert_eq!(report.test("skips")["line"], 8);

    project.write("seed.txt", "coffee\n");
    let report = project.run(&["-k", "uses or inverted"]).fails().executes(&["uses"]);
    assert_eq!(report.failed(), ["uses"]);
}

#[test]
fn the_user_s_build_folder_is_used_and_only_the_needed_targets_are_built() {
    let script = "foreach(name a b)\nadd_executable(${name}_test \"my é/${name}_test.c\")\n\
                  add_test(NAME ${name} COMMAND ${name}_test)\nendforeach()\n";
    let Some(project) = with_script("C", script) else { return };
    project.append(".gitignore", "build\n");
    project.write("my é/code.h", "#ifndef CODE\n#define CODE 0\n#endif\n");
    project.write("my é/a_test.c", "\u{feff}#include \"code.h\"\r\nint main(void) { return CODE; }\r\n");
    project.write("my é/b_test.c", "int main(void) { return 0; }\n");
    let configure = |flag: &str| execute(project.command("cmake").args(["-S.", "-Bbuild", "-GNinja", flag])).exits(0);
    configure("-DCMAKE_C_FLAGS=");
    project.run(&["my é/a_test.c"]).passes().executes(&["a"]);
    assert!(project.path("build/a_test").exists() && !project.path("build/b_test").exists());

    let log = project.path("build/.ninja_log");
    std::fs::remove_file(&log).unwrap();
    project.run(&["my é/a_test.c"]).passes().executes(&NONE);
    assert!(!log.exists(), "an unchanged run started Ninja");

    // One program that does not compile leaves the other's result alone.
    project.write("my é/b_test.c", "int main(void) { return missing; }\n");
    let report = project.run(&[]).fails();
    assert_eq!((&report.test("a")["status"], &report.test("a")["source"]), (&json!("passed"), &json!("cache")));
    project.write("my é/b_test.c", "int main(void) { return 0; }\n");
    project.run(&[]).passes().executes(&["b"]);

    project.replace("my é/code.h", "CODE 0", "CODE 1");
    execute(project.command("touch").args(["-t", "202001010000", "my é/code.h"])).exits(0);
    project.run(&[]).fails().executes(&["a"]);
    project.replace("my é/code.h", "CODE 1", "CODE 0");
    configure("-DCMAKE_C_FLAGS=-DCODE=1");
    assert_eq!(project.run(&[]).fails().failed(), ["a"]);
}

#[test]
fn a_missing_cmake_is_named_and_a_project_without_tests_needs_none() {
    let mut project = shop();
    project.set_variable("PATH", project.outside("bin"));
    assert_contains(&project.error(&["run"], "missing_runner"), "`cmake` is not on PATH");
    project.replace("CMakeLists.txt", "enable_testing()\n", "");
    assert_contains(&project.error(&["run"], "rejected_target"), "there are no tests");
}
