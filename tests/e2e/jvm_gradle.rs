//! Java with Gradle: one build with both kinds of script, on the sources of the Maven project.

use serde_json::json;

use crate::harness::{Project, Running, Tool, assert_contains, column, execute, repository};
use crate::jvm::{PRICES, PRICES_TESTS, add_class, add_stray, await_stray, replace_unseen};

/// Stops Gradle's daemon.
struct Shop(Project);

impl Drop for Shop {
    fn drop(&mut self) {
        Running::start(self.0.command("gradle").arg("--stop")).finish_quietly();
    }
}

fn shop() -> Option<Shop> {
    let (mut project, gradle) = (Project::empty(), Tool::Gradle.find()?);
    project.prepend_to_path(&gradle.join("bin"));
    project.set_variable("SHOP_REPOSITORY", Tool::Maven.find()?.join("repository"));
    // The compiled scripts are shared between runs of the tests, and the daemons are not.
    project.set_variable("GRADLE_USER_HOME", repository("target/gradle-cache"));
    project.set_variable(
        "GRADLE_OPTS",
        format!("-Dorg.gradle.daemon.registry.base={}", project.outside("side").display()),
    );
    project.set_variable("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    for folder in ["maven-shop", "gradle-shop"] {
        project.copy_folder(&repository("tests/projects").join(folder));
    }
    ["pom.xml", "core/pom.xml", "app/pom.xml"].iter().for_each(|file| project.delete(file));
    project.commit();
    Some(Shop(project))
}

#[test]
fn a_build_runs_what_an_edit_reaches_whatever_gradle_takes_for_up_to_date() {
    let Some(Shop(project)) = &shop() else { return };
    let command = &project.json(&["affected", "--file", "app/src/main/java/shop/Greeter.java"])["commands"][0];
    assert_eq!(command["argv"], json!(["gradle", ":app:test", "--tests", "shop.PluginTest"]));
    project.replace("build.gradle", "useJUnitPlatform()", "useJUnitPlatform(); rootProject.file('.env').exists()");
    project.replace(".gitignore", "build", ".env\nbuild");
    let report = project.run(&[]).passes();
    assert_eq!(
        report.names(),
        [&["CartTest.ships", "PluginTest.loads"][..], &PRICES_TESTS, &["RatesTest.reads"]].concat()
    );
    assert_eq!(column(&report["not_covered"], "kind"), ["reflection"]);

    project.write(".env", "A=1");
    assert_eq!(project.run(&["--dry-run"]).test("CartTest.ships")["source"], "pending");
    project.delete(".env");

    replace_unseen(project, PRICES, "= 5", "= 6");
    let report =
        project.run(&[]).fails().executes(&[&["CartTest.ships", "PluginTest.loads"][..], &PRICES_TESTS].concat());
    assert_eq!(report.failed(), ["CartTest.ships"]);
    project.replace(PRICES, "= 6", "= 5");
    assert_eq!(project.run(&[]).passes()["mode"], "instant_cache_hit");

    let greeter = "app/src/main/java/shop/Greeter.java";
    project.replace(greeter, "\"hello\"", "greeting");
    let report = project.run(&[]).fails();
    assert_eq!(report.message(greeter), "cannot find symbol");
    assert_eq!(report.test("RatesTest.reads")["source"], "cache");
    project.replace(greeter, "greeting", "\"hello\"");

    // To Gradle, a JVM that exits with 0 has passed.
    add_class(project, "app", "ExitTest", "@Test void exits() { System.exit(0); }");
    let check = r#"assertEquals("on", Files.readString(Path.of("../../side/" + "mode.txt")));"#;
    add_class(project, "core", "ModeTest", &format!("@Test void reads() throws Exception {{ {check} }}"));
    project.write("../side/mode.txt", "on");
    let report = project.run(&[]).fails();
    assert_eq!(report.failed(), ["ExitTest.exits"]);
    assert_contains(report.message("app/src/test/java/shop/ExitTest.java::ExitTest.exits"), "the JVM ended");
    assert_eq!(project.run(&["core"]).passes()["mode"], "instant_cache_hit");
    project.write("../side/mode.txt", "off");
    project.run(&["core"]).fails().executes(&["ModeTest.reads"]);

    // What a test leaves behind is ended, and Gradle's daemon is not.
    project.delete("app/src/test/java/shop/ExitTest.java");
    add_stray(project);
    project.run(&["app/src/test/java/shop/StrayTest.java"]).passes();
    await_stray(project);
    let daemons = execute(project.command("gradle").arg("--status")).stdout;
    assert!(daemons.contains("IDLE") || daemons.contains("BUSY"), "{daemons}");
}
