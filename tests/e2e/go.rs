//! Go on the command line: what runs, what is reported, and bad input.

use serde_json::json;

use crate::harness::{NONE, Project, assert_contains, column, execute, items, repository, row, text};

const PRICE: [&str; 5] = ["ExampleTotal", "TestTotal", "TestTotal/nothing_at_all", "TestTotal/two", "TestTotalAbroad"];

/// A committed copy of `tests/projects/go-shop`, unless Go is missing.
pub fn shop() -> Option<Project> {
    let project = Project::empty().with_go()?;
    project.copy_folder(&repository("tests/projects/go-shop"));
    project.commit();
    Some(project)
}

/// Adds a test file. It may use `os`, `testing` and `time`.
pub fn add_tests(project: &Project, file: &str, code: &str) {
    let start = "package extra\nimport (\"os\"; \"testing\"; \"time\")\nvar _, _ = os.Exit, time.Now\n";
    project.write(file, format!("{start}{code}\n"));
}

#[test]
fn subtests_are_entries_with_their_own_verdict_and_place() {
    let Some(project) = shop() else { return };
    project.replace("price/price.go", "* 2", "* 3");
    let report = project.run(&["price"]).fails();
    assert_eq!(report.names(), PRICE);
    assert_eq!(report.failed(), ["TestTotal", "TestTotal/two"]);
    assert_eq!(report.test("TestTotalAbroad")["note"], "no rates yet");
    let failure = row(&report["structured_failures"], "id", "price/price_test.go::TestTotal/two");
    assert_eq!(failure["message"], "got 6");
    assert_eq!(failure["frames"], json!([{"file": "price/price_test.go", "line": 16}]));

    // Only what failed runs again, and its pattern leaves out `TestTotalAbroad`.
    project.run(&["price"]).fails().executes(&PRICE[1..4]);
    let one = project.run(&["price/price_test.go::TestTotal/two"]).fails();
    assert_eq!(one.names(), ["TestTotal/two"]);
    assert_eq!(project.run(&["-k", "abroad or example"]).passes().executes(&NONE).names(), [PRICE[0], PRICE[4]]);
    project.error(&["run", "price/price_test.go::TestNothing"], "rejected_target");
}

#[test]
fn a_test_that_ends_its_process_costs_no_other() {
    let Some(project) = shop() else { return };
    let code = r#"
func TestWaits(t *testing.T) { t.Parallel() }
func TestPanics(t *testing.T) { t.Run("inner", func(t *testing.T) { panic("no stock") }) }
func TestExits(t *testing.T) { os.Exit(3) }
func TestExitsWell(t *testing.T) { os.Exit(0) }
func TestLosesAGoroutine(t *testing.T) { go func() { panic("lost") }(); select {} }
func TestExitsInParallel(t *testing.T) { t.Parallel(); time.Sleep(20 * time.Millisecond); os.Exit(1) }
func TestBystander(t *testing.T) { t.Parallel(); time.Sleep(100 * time.Millisecond) }
func TestLast(t *testing.T) {}"#;
    add_tests(&project, "extra/extra_test.go", code);
    let report = project.run(&["extra"]).fails();
    assert_eq!(report.named("status", "passed"), ["TestBystander", "TestLast", "TestWaits"]);
    assert_eq!(report.failed().len(), 6, "{:?}", report.verdicts());
    let panic = row(&report["structured_failures"], "id", "extra/extra_test.go::TestPanics");
    assert_eq!(panic["message"], "panic: no stock");
    assert_eq!(report.message("extra/extra_test.go::TestPanics/inner"), "panic: no stock");
    assert_eq!(items(&panic["frames"]).last(), Some(&json!({"file": "extra/extra_test.go", "line": 6})));
    assert_contains(report.message("extra/extra_test.go::TestLosesAGoroutine"), "panic: lost");
}

#[test]
fn failures_that_a_test_stages_and_benchmarks_fail_no_run() {
    let Some(project) = shop() else { return };
    project.write("tctx.toml", "[go]\ntest-args = ['-bench', '.', '-benchtime', '1x']\n");
    let code = r#"
func TestStages(t *testing.T) {
    staged := []testing.InternalTest{{"TestStages/inner", (*testing.T).Fail}, {"TestOther", (*testing.T).Fail}}
    testing.RunTests(func(_, _ string) (bool, error) { return true, nil }, staged)
}
func BenchmarkIdle(b *testing.B) {}"#;
    add_tests(&project, "extra/extra_test.go", code);
    let report = project.run(&["extra"]).passes();
    assert_eq!(report.names(), ["TestStages", "TestStages/inner"]);
    assert_eq!(report.named("status", "skipped"), ["TestStages/inner"]);
}

#[test]
fn a_package_that_does_not_build_or_start_hides_no_other() {
    let Some(project) = shop() else { return };
    project.replace("price/price.go", "net * 2", "net * fee");
    add_tests(&project, "extra/extra_test.go", "func init() { panic(\"no till\") }\nfunc TestNever(t *testing.T) {}");
    let report = project.run(&[]).fails();
    assert_eq!(report.named("status", "passed"), ["TestMotto"]);
    assert_eq!(column(&report["structured_failures"], "id"), ["extra/extra_test.go", "price/price.go"]);
    assert_eq!(report.message("price/price.go"), "undefined: fee");
    assert_contains(report.message("extra/extra_test.go"), "panic: no till");
    assert_eq!(project.run(&[]).fails().named("source", "cache"), ["TestMotto"]);
}

#[test]
fn passes_from_part_of_a_package_with_state_do_not_add_up_to_a_green() {
    let Some(project) = shop() else { return };
    add_tests(&project, "extra/a_test.go", "var count int\nfunc TestCounts(t *testing.T) { count++ }");
    add_tests(&project, "extra/b_test.go", "func TestIsFirst(t *testing.T) { if count > 0 { t.Fail() } }");
    project.run(&["extra/a_test.go"]).passes();
    project.run(&["extra/b_test.go"]).passes();
    assert_eq!(project.run(&["extra"]).fails().failed(), ["TestIsFirst"]);

    project.replace("extra/b_test.go", "> 0", "> 1");
    project.run(&["extra"]).passes();
    project.run(&["extra/b_test.go"]).passes().executes(&NONE);
}

#[test]
fn a_test_that_hangs_times_out_and_the_others_still_run() {
    let Some(project) = shop() else { return };
    project.write("tctx.toml", "timeout = 2\n");
    let code = "var count int\nfunc TestWaits(t *testing.T) { t.Parallel() }\n\
                func TestHangs(t *testing.T) { time.Sleep(time.Hour) }\nfunc TestLast(t *testing.T) { count++ }";
    add_tests(&project, "extra/extra_test.go", code);
    let report = project.run(&["extra"]).fails();
    assert_eq!(report.named("status", "passed"), ["TestLast", "TestWaits"]);
    assert_contains(report.message("extra/extra_test.go::TestHangs"), "timed out");
}

#[test]
fn affected_needs_neither_trust_nor_go_and_its_command_works() {
    let Some(project) = shop() else { return };
    let affected = |file| {
        let mut command = project.tctx_command(&["affected", "--json", "--file", file]);
        execute(command.env("PATH", project.outside("bin"))).exits(0).json()
    };
    assert_eq!(column(&affected("label/testdata/motto.txt")["tests"], "name"), ["TestMotto"]);
    assert_eq!(affected("cmd/till/main.go")["untested_modified_files"], json!(["cmd/till/main.go"]));
    assert_eq!(affected("cart/cart_test.go")["test_files"], json!(["cart/cart_test.go"]));
    assert_eq!(items(&affected("go.mod")["test_files"]).len(), 3);

    let report = affected("price/price.go");
    assert_eq!(column(&report["tests"], "name"), ["ExampleTotal", "TestCheckout", "TestTotal", "TestTotalAbroad"]);
    let chain = &row(&report["tests"], "name", "TestCheckout")["chain"];
    assert_eq!(*chain, json!(["price/price.go", "cart/cart.go", "cart/cart_test.go"]));
    assert_eq!(report["commands"][0]["shell"], "go test '-count=1' ./cart ./price");
    execute(project.command("sh").args(["-c", text(&report["commands"][0]["shell"])])).exits(0);
}

#[test]
fn a_large_package_is_reached_whole() {
    let Some(project) = shop() else { return };
    for number in 0..40 {
        project.write(&format!("price/part{number}.go"), format!("package price\nconst Part{number} = 1\n"));
    }
    let report = project.json(&["affected", "--file", "price/part39.go"]);
    assert_eq!(report["test_files"], json!(["cart/cart_test.go", "price/price_test.go"]));
}

#[test]
fn a_missing_go_and_a_broken_go_mod_are_named() {
    let Some(project) = shop() else { return };
    let without_go = |arguments: &[&str]| execute(project.tctx_command(arguments).env("PATH", project.outside("bin")));
    assert_contains(&without_go(&["run", "--json"]).error("missing_runner"), "`go` is not on PATH");
    assert_contains(&without_go(&["doctor", "--json"]).json().to_string(), "Install Go");
    assert_contains(&project.json(&["doctor"]).to_string(), "go1.26");

    project.append("go.mod", "requir nothing\n");
    let report = project.run(&[]).fails();
    assert_eq!(report.message("go.mod"), "unknown directive: requir");
    assert_eq!(report["structured_failures"][0]["frames"], json!([{"file": "go.mod", "line": 4}]));
}

#[test]
fn a_nested_fixture_module_runs_only_on_request() {
    let Some(project) = shop() else { return };
    project.write("label/testdata/broken/go.mod", "module broken\ngo 1.22\n");
    add_tests(&project, "label/testdata/broken/a_test.go", "func TestBroken(t *testing.T) { t.Fail() }");
    project.write("label/testdata/broken/a.go", "package extra\nfunc Idle(a int) { a = a }\n");
    project.run(&["label"]).passes();
    project.tctx(&["lint"]).exits(0);
    assert_eq!(project.run(&["label/testdata/broken"]).fails().failed(), ["TestBroken"]);
}

#[test]
fn odd_paths_names_and_line_ends_make_no_difference() {
    let Some(project) = shop() else { return };
    let odd = project.sibling("l'épicerie [1]");
    odd.write("my shop/go.mod", "module shop\r\n\r\ngo 1.22\r\n");
    let code = "\u{feff}package shop\r\nimport \"testing\"\r\nfunc TestÉté(t *testing.T) {\r\n\
                t.Run(\"a/b (c)\", func(t *testing.T) {})\r\n}\r\nfunc TestSame(t *testing.T) {}\r\n";
    odd.write("my shop/été_test.go", code);
    odd.write("my shop/other_test.go", "package shop_test\nimport \"testing\"\nfunc TestSame(t *testing.T) {}\n");
    odd.git(&["init", "--quiet"]);
    odd.run(&["my shop/été_test.go::TestÉté"]).passes();
    let report = odd.run(&[]).passes().executes(&["TestSame", "TestSame"]);
    assert_eq!(report.named("source", "cache"), ["TestÉté", "TestÉté/a/b_(c)"]);
    odd.write("my shop/été_test.go", code.replace("\r\n", "\n"));
    odd.run(&[]).passes().executes(&NONE);
    odd.write("my shop/new.go", b"package shop\n\xff\n");
    odd.run(&[]).fails();
}

#[test]
fn tests_in_a_file_too_large_to_parse_are_found_by_running_them() {
    let Some(project) = shop() else { return };
    let code = format!("func TestLarge(t *testing.T) {{}}\n// {}", "x".repeat(3 << 20));
    add_tests(&project, "extra/extra_test.go", &code);
    assert_eq!(project.run(&["extra"]).passes().names(), ["TestLarge"]);
    project.replace("extra/extra_test.go", "T) {}", "T) { t.Fail() }");
    assert_eq!(project.run(&["extra"]).fails().failed(), ["TestLarge"]);
}

#[test]
fn a_comment_builds_only_its_own_package_and_an_unchanged_run_starts_nothing() {
    let Some(mut project) = shop() else { return };
    let go = crate::harness::Tool::Go.find().unwrap().join("bin/go");
    project.write_script("../spy/go", &format!("echo \"$*\" >> \"$E2E_SIDE/calls\"\nexec '{}' \"$@\"", go.display()));
    project.prepend_to_path(&project.outside("spy"));
    project.write("tctx.toml", "[go]\nlint = false\n");
    let project = project.warm();
    let calls = || {
        project.write("../side/calls", "");
        project.run(&[]).passes().executes(&NONE);
        project.read("../side/calls")
    };
    calls();
    assert_eq!(calls(), "");

    project.tctx(&["daemon", "stop"]).exits(0);
    project.append("price/price.go", "// A comment.\n");
    let calls = calls();
    let packages: Vec<&str> = calls.split_whitespace().filter(|word| word.starts_with("./")).collect();
    assert_eq!(packages, ["./price"], "{calls}");
}

#[test]
fn fail_fast_exclusions_and_the_user_s_own_selection_hold() {
    let Some(project) = shop() else { return };
    add_tests(&project, "extra/a_test.go", "func TestFails(t *testing.T) { t.Fail() }");
    add_tests(&project, "extra/b_test.go", "var count int\nfunc TestLater(t *testing.T) { count++ }");
    let report = project.run(&["-x", "extra"]).fails();
    assert_eq!(report.named("status", "unknown"), ["TestLater"]);

    for settings in ["exclude = ['extra/a_test.go']\n", "[go]\ntest-args = ['-skip', 'Fails']\n"] {
        project.write("tctx.toml", settings);
        assert_eq!(project.run(&["extra"]).passes().names(), ["TestLater"]);
        project.run(&["extra"]).passes().executes(&NONE);
    }
}
