//! Java and Kotlin with Maven: what an edit reaches, what runs, and what is reported.

use std::fs::File;

use rustix::process::Pid;
use serde_json::json;

use crate::harness::{Editor, NONE, Project, assert_contains, await_exit, column, items, repository, row, text};

pub const PRICES: &str = "core/src/main/java/shop/Prices.java";
pub const PRICES_TESTS: [&str; 4] =
    ["PricesTest.Free.stays", "PricesTest.doubles[1]", "PricesTest.doubles[2]", "PricesTest.rounds"];
/// A script that leaves a process behind, for [`await_stray`].
pub const STRAY: &str = r#"sleep 900 >/dev/null 2>&1 & echo $! > "$E2E_SIDE/stray""#;
const RATES: &str = "core/src/main/resources/rates.txt";

fn copy_of_shop(project: Project) -> Project {
    project.copy_folder(&repository("tests/projects/maven-shop"));
    project.commit();
    project
}

fn shop() -> Option<Project> {
    Project::empty().with_maven().map(copy_of_shop)
}

/// Adds a class to a module's tests. It may use JUnit's annotations and assertions, and `java.nio.file`.
pub fn add_class(project: &Project, module: &str, name: &str, body: &str) {
    let imports =
        "import org.junit.jupiter.api.*; import static org.junit.jupiter.api.Assertions.*; import java.nio.file.*;";
    let file = format!("{module}/src/test/java/shop/{name}.java");
    project.write(&file, format!("package shop; {imports}\nclass {name} {{\n{body}\n}}\n"));
}

/// Adds a passing test that detaches a process.
pub fn add_stray(project: &Project) {
    let start = format!(r#"assertEquals(0, new ProcessBuilder("setsid", "sh", "-c", {STRAY:?}).start().waitFor());"#);
    add_class(project, "app", "StrayTest", &format!("@Test void forks() throws Exception {{ {start} }}"));
}

/// Waits for the end of the process whose id a test has written to `side/stray`.
#[track_caller]
pub fn await_stray(project: &Project) {
    await_exit(Pid::from_raw(project.read("../side/stray").trim().parse().unwrap()).unwrap());
}

/// Changes a file and leaves its modification time as it was.
pub fn replace_unseen(project: &Project, file: &str, old: &str, new: &str) {
    let modified = project.path(file).metadata().unwrap().modified().unwrap();
    project.replace(file, old, new);
    File::options().write(true).open(project.path(file)).unwrap().set_modified(modified).unwrap();
}

#[test]
fn affected_needs_no_build_and_no_toolchain() {
    let mut project = copy_of_shop(Project::empty());
    project.set_variable("PATH", project.outside("bin"));
    let affected = |file: &str| project.json(&["affected", "--file", file]);
    let classes = |file: &str| {
        let report = affected(file);
        items(&report["test_files"])
            .iter()
            .map(|it| text(it).rsplit('/').next().unwrap().replace(".java", ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(classes(PRICES), ["CartTest", "PluginTest", "PricesTest"]);
    assert_eq!(classes(RATES), ["PluginTest", "RatesTest"]);
    assert_eq!(classes("app/pom.xml"), ["CartTest", "PluginTest"]);
    assert_eq!(classes("pom.xml").len(), 4);
    assert_eq!(classes("core/src/test/java/shop/RatesContract.java"), ["RatesTest"]);

    let report = affected("app/src/main/java/shop/Greeter.java");
    assert_eq!(column(&report["tests"], "name"), ["PluginTest.loads"]);
    assert_eq!(column(&report["not_covered"], "file"), ["app/src/test/java/shop/PluginTest.java"]);
    let command = "mvn test '-Dtest=shop.PluginTest' -pl :app -am '-Dsurefire.failIfNoSpecifiedTests=false'";
    assert_eq!(report["commands"][0]["shell"], command);
    let chain = json!([PRICES, "app/src/main/java/shop/Cart.java", "app/src/test/java/shop/CartTest.java"]);
    assert_eq!(row(&affected(PRICES)["tests"], "name", "CartTest.ships")["chain"], chain);
    let by_symbol = project.json(&["affected", "--symbol", "Prices.twice"]);
    assert_eq!(column(&by_symbol["tests"], "name"), ["PricesTest.Free.stays", "PricesTest.doubles"]);

    project.delete(PRICES);
    assert_contains(&project.json(&["affected"])["test_files"].to_string(), "CartTest");
    assert_contains(&project.error(&["run"], "missing_runner"), "`mvn` is not on PATH");
    project.write_script("../bin/mvn", "exit 0");
    assert_contains(&project.error(&["run"], "missing_runner"), "`java` is not on PATH");
}

#[test]
fn a_build_without_tests_needs_no_toolchain() {
    let mut project = Project::empty();
    project.set_variable("PATH", project.outside("bin"));
    project.write("pom.xml", "<project><artifactId>");
    project.write("src/main/java/Main.java", "class Main {}");
    assert_contains(&project.error(&["run"], "rejected_target"), "there are no tests");
}

#[test]
fn a_reactor_runs_what_an_edit_reaches_and_a_revert_is_a_hit() {
    let Some(project) = shop() else { return };
    let report = project.run(&[]).passes();
    assert_eq!(
        report.names(),
        [&["CartTest.ships", "PluginTest.loads"][..], &PRICES_TESTS, &["RatesTest.reads"]].concat()
    );
    assert_eq!(report.test("PricesTest.rounds")["note"], "not yet");
    assert_eq!(column(&report["not_covered"], "kind"), ["reflection"]);

    let tests = "core/src/test/java/shop/PricesTest.java";
    let mut editor = Editor::connect(&project);
    editor.open(tests);
    editor.await_marks(tests, "✓–✓");

    // The constant is compiled into a class of another module, and no time stamp shows the edit.
    replace_unseen(&project, PRICES, "= 5", "= 6");
    let report =
        project.run(&[]).fails().executes(&[&["CartTest.ships", "PluginTest.loads"][..], &PRICES_TESTS].concat());
    assert_eq!(report.failed(), ["CartTest.ships"]);
    let frames = json!([{"file": "app/src/test/java/shop/CartTest.java", "line": 10}]);
    assert_eq!(report["structured_failures"][0]["frames"], frames);
    project.replace(PRICES, "= 6", "= 5");
    assert_eq!(project.run(&[]).passes()["mode"], "instant_cache_hit");

    // Maven would leave the resource's copy in place. The failure hides no test of the module that follows.
    project.delete(RATES);
    project.replace("app/src/main/java/shop/Greeter.java", "hello", "bye");
    add_stray(&project);
    assert_eq!(project.run(&[]).fails().failed(), ["PluginTest.loads", "RatesTest.reads"]);
    await_stray(&project);
}

#[test]
fn a_result_is_served_only_while_its_module_compiles() {
    let Some(project) = shop() else { return };
    project.delete("app/src/test/java/shop/PluginTest.java");
    let project = project.warm();
    project.replace(PRICES, "public class", "// What things cost.\npublic class");
    project.replace("core/pom.xml", "</project>", "<!-- The end. -->\n</project>");
    project.run(&[]).passes().executes(&NONE);

    let unused = "app/src/main/java/shop/Greeter.java";
    project.replace(unused, "\"hello\"", "greeting");
    let report = project.run(&[]).fails();
    assert_eq!(report.message(unused), "cannot find symbol");
    assert_eq!(report["structured_failures"][0]["frames"][0]["line"], 6);
    assert_eq!(report.test("CartTest.ships")["status"], "unknown");
    assert_eq!(report.test("RatesTest.reads")["source"], "cache");
}

#[test]
fn a_class_that_fails_as_a_whole_costs_no_other() {
    let Some(project) = shop() else { return };
    project.write(
        "tctx.toml",
        "timeout = 8\n[jvm]\nmaven-args = ['-Dmaven.test.failure.ignore', '-Dsurefire.runOrder=alphabetical']\n",
    );
    add_class(
        &project,
        "core",
        "BootTest",
        "@BeforeAll static void up() { fail(\"no database\"); } @Test void a() {} @Test void b() {}",
    );
    add_class(&project, "core", "ExitTest", "@Test void exits() { System.exit(0); }");
    add_class(&project, "app", "HangTest", "@Test void hangs() throws Exception { Thread.currentThread().join(); }");
    let report = project.run(&[]).fails();
    assert_eq!(report.failed(), ["BootTest.a", "BootTest.b", "ExitTest.exits", "HangTest.hangs"]);
    assert_eq!(report.named("status", "passed").len(), 6);
    assert_eq!(report.message("core/src/test/java/shop/BootTest.java::BootTest.b"), "no database");
    assert_contains(report.message("core/src/test/java/shop/ExitTest.java::ExitTest.exits"), "the JVM ended");
    assert_contains(report.message("app/src/test/java/shop/HangTest.java::HangTest.hangs"), "timed out");
}

#[test]
fn tests_that_the_build_skips_have_not_passed() {
    let Some(project) = shop() else { return };
    project.replace("app/pom.xml", "</project>", "<properties><skipTests>true</skipTests></properties></project>");
    let report = project.run(&[]).passes();
    assert_eq!(report.named("status", "skipped"), ["CartTest.ships", "PluginTest.loads", "PricesTest.rounds"]);
    // A class that the build leaves out runs when it is named, also if a test that reflects reaches it.
    add_class(&project, "core", "Check", "@Test void fails() { fail(); }");
    add_class(&project, "core", "LoadTest", "@Test void loads() throws Exception { Class.forName(toString()); }");
    let report = project.run(&["core/src/test/java/shop/ManualTest.java", "core/src/test/java/shop/Check.java"]);
    assert_eq!(report.fails().failed(), ["Check.fails", "ManualTest.isLeftOut"]);
}

#[test]
fn files_and_services_count_for_the_classes_that_could_use_them() {
    let Some(mut project) = shop() else { return };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("new java.net.Socket(\"127.0.0.1\", {}).close();", listener.local_addr().unwrap().port());
    project.delete("app/src/test/java/shop/PluginTest.java");
    add_class(&project, "app", "CallTest", &format!("@Test void calls() throws Exception {{ {connect} }}"));
    let check = r#"assertEquals("on", Files.readString(Path.of(System.getenv("FOLDER"), "mode.txt")));"#;
    add_class(&project, "core", "ModeTest", &format!("@Test void reads() throws Exception {{ {check} }}"));
    let check = r#"Files.readString(Path.of("pom.xml").resolveSibling("golden"));"#;
    add_class(&project, "app", "SiblingTest", &format!("@Test void reads() throws Exception {{ {check} }}"));
    project.write("app/golden", "a");
    let profile = "<profile><id>local</id><activation><file><exists>local</exists></file></activation></profile>";
    project.replace("app/pom.xml", "</project>", &format!("<profiles>{profile}</profiles></project>"));
    project.write("../side/mode.txt", "on");
    project.set_variable("FOLDER", project.outside("side"));
    assert_eq!(column(&project.run(&[]).passes()["not_covered"], "kind"), ["computed-path", "service"]);

    project.write("../side/mode.txt", "off");
    let pending = project.run(&["--dry-run"]);
    assert_eq!(pending.named("source", "pending"), ["CallTest.calls", "ModeTest.reads"]);
    project.write("../side/mode.txt", "on");
    project.write("app/golden", "b");
    assert_eq!(project.run(&["--dry-run"]).named("source", "pending"), ["CallTest.calls", "SiblingTest.reads"]);
    project.write("app/local", "");
    assert_eq!(project.run(&["--dry-run"]).test("CartTest.ships")["source"], "pending");
    project.delete("app/local");
    project.write("app/golden", "a");
    project.write(RATES, "21");
    let pending = project.run(&["--dry-run"]);
    assert_eq!(pending.named("source", "pending"), ["CallTest.calls", "ModeTest.reads", "RatesTest.reads"]);
}

#[test]
fn kotlin_and_java_use_one_another() {
    let Some(project) = Project::empty().with_maven() else { return };
    project.add("maven-tools/pom.xml", "pom.xml");
    project.write(".gitignore", "target\n");
    project.write("src/main/kotlin/money.kt", "package shop\n\nfun Int.withTax() = this + Tax.RATE\n");
    project.write("src/main/kotlin/label.kt", "package shop\n\nfun label() = \"sale\"\n");
    project.write(
        "src/main/java/shop/Tax.java",
        "package shop;\npublic class Tax { public static final int RATE = 2; }\n",
    );
    let test = "class MoneyTest {\n    @org.junit.jupiter.api.Test\n    fun `adds (some) tax`() = check(1.withTax() == 3)\n}\n";
    project.write("src/test/kotlin/MoneyTest.kt", format!("package shop\n\n{test}"));
    add_class(&project, ".", "LabelTest", "@Test void reads() { assertEquals(\"sale\", LabelKt.label()); }");
    assert_eq!(project.run(&[]).passes().names(), ["LabelTest.reads", "MoneyTest.adds (some) tax"]);

    project.replace("src/main/java/shop/Tax.java", "2", "3");
    let report = project.run(&[]).fails().executes(&["MoneyTest.adds (some) tax"]);
    assert_eq!(
        report["structured_failures"][0]["frames"],
        json!([{"file": "src/test/kotlin/MoneyTest.kt", "line": 5}])
    );
    project.replace("src/main/java/shop/Tax.java", "3", "2");
    assert_eq!(project.run(&[]).passes()["mode"], "instant_cache_hit");

    project.replace("src/main/kotlin/label.kt", "\"sale\"", "sale");
    assert_contains(project.run(&[]).fails().message("src/main/kotlin/label.kt"), "Unresolved reference");
}

#[test]
fn tests_outside_any_build_are_listed_by_affected() {
    let project = Project::empty();
    project.write("lib/Cart.kt", "package shop\n\nclass Cart\n");
    add_class(&project, "lib", "CartTest", "@Test void opens() { new Cart(); }");
    let report = project.json(&["affected", "--file", "lib/Cart.kt"]);
    assert_eq!((column(&report["tests"], "name"), &report["commands"]), (vec!["CartTest.opens"], &json!([])));
}

#[test]
fn the_project_s_wrapper_is_used_and_its_failure_is_shown() {
    let Some(project) = shop() else { return };
    project.write("mvnw", "echo '[ERROR] cannot fetch Maven'; exit 1");
    assert_eq!(project.run(&[]).fails().message("."), "cannot fetch Maven");
}

#[test]
fn a_save_runs_its_class_in_the_background() {
    let Some(project) = shop() else { return };
    project.replace("pom.xml", "<module>app</module>", "");
    std::fs::remove_dir_all(project.path("app")).unwrap();
    let project = project.live();
    project.replace(PRICES, "price * 2", "price + price");
    project.settle();
    project.run(&[]).passes().executes(&NONE);
}
