//! C#. The real `dotnet` builds and runs `ledger`, whose own small adapter stands in for a test framework.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::harness::{Editor, Project, Tool, assert_contains, column, repository};
use crate::jvm::{STRAY, await_stray};
use crate::polyglot::check;

const PAYS: &str = "AccountTests.Pays";
const SPELLS: &str = "AmountsTests.Spells";
const FEES: &str = "Ledger/Account.Fees.cs";
/// Nothing may use the network, or stay behind after a test.
const SWITCHES: &str = "DOTNET_CLI_TELEMETRY_OPTOUT DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE DOTNET_NOLOGO \
    DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK DOTNET_SYSTEM_GLOBALIZATION_INVARIANT MSBUILDDISABLENODEREUSE";

#[test]
fn a_dotnet_project_runs_caches_fails_and_hits_on_the_revert() {
    let mut project = Project::empty();
    project.copy_folder(&repository("tests/projects/emporium/ledger"));
    project.append(".gitignore", "bin\nobj\n");
    project.commit();
    project.prepend_to_path(&require!(Tool::Dotnet).join("lib/dotnet"));
    SWITCHES.split_whitespace().for_each(|name| project.set_variable(name, "1"));
    ["DOTNET_GENERATE_ASPNET_CERTIFICATE", "UseSharedCompilation"]
        .iter()
        .for_each(|it| project.set_variable(it, "false"));

    project.run(&[]).passes().executes(&[PAYS, SPELLS]);
    project.run(&[]).passes().executes(&[]);
    let mut editor = Editor::connect(&project);
    editor.open("Ledger.Tests/AccountTests.cs");
    editor.await_marks("Ledger.Tests/AccountTests.cs", "✓");

    // MSBuild by itself would take the file for unchanged.
    project.replace(FEES, "/ 10", "/ 5");
    let yesterday = SystemTime::now() - Duration::from_secs(86_400);
    File::options().write(true).open(project.path(FEES)).unwrap().set_modified(yesterday).unwrap();
    let report = project.run(&[]).fails().executes(&[PAYS]);
    assert_eq!(report["structured_failures"][0]["message"], "expected -110, found -120");
    assert_eq!(
        report["structured_failures"][0]["frames"][0],
        json!({"file": "Ledger.Tests/AccountTests.cs", "line": 10})
    );
    project.replace(FEES, "/ 5", "/ 10");
    project.run(&[]).passes().executes(&[]);

    project.write("Ledger/Unused.cs", "class Unused { int count = \"none\"; }");
    assert_contains(project.run(&[]).fails().message("Ledger/Unused.cs"), "CS0029");
    project.delete("Ledger/Unused.cs");
    project.replace(FEES, "    static", "    // A tenth.\n    static");
    project.replace("Ledger.Tests/AmountsTests.cs", "5.Spelled()", "Type.GetType(\"None\") ?? (object)5.Spelled()");
    let report = project.run(&[]).passes().executes(&[SPELLS]);
    assert_eq!(column(&report["not_covered"], "kind"), ["reflection"]);

    let start =
        format!(r#"System.Diagnostics.Process.Start("setsid", new[] {{ "sh", "-c", {STRAY:?} }}).WaitForExit()"#);
    let class = format!("namespace Ledger.Tests; public class StrayTests {{ [Fact] public void Forks() => {start}; }}");
    project.write("Ledger.Tests/StrayTests.cs", class);
    project.run(&["Ledger.Tests/StrayTests.cs"]).passes();
    await_stray(&project);
}

#[test]
fn names_are_followed_through_namespaces_usings_and_projects() {
    let project = Project::empty();
    let tests = |references: &str| {
        format!("\u{feff}<Project>\r\n<ItemGroup><PackageReference Include='xunit'/>{references}</ItemGroup></Project>")
    };
    let test =
        |name: &str, header: &str, code: &str| format!("{header} class {name} {{ [Fact] void T() {{ {code}; }} }}");
    let files = [
        ("Core/Core.csproj", "<Project/>".into()),
        ("Core/Clock.cs", "namespace Shop.Time { interface IClock {} }".into()),
        ("Core/Tag.cs", "namespace Shop; class TagAttribute {}".into()),
        ("Core/Sums.cs", "namespace Shop.Maths; static class Sums { static int Twice(int a) => a; }".into()),
        ("Core/Each.cs", "namespace Shop.Loops; static class Each { static E GetEnumerator(this int a) => a; }".into()),
        ("Core/Twin.cs", "namespace Elsewhere; class Cart {}".into()),
        ("Core/rates.csv", "".into()),
        (
            "Web App/Web App.csproj",
            "<Project><ItemGroup><ProjectReference Include='..\\Core\\Core.csproj'/></ItemGroup></Project>".into(),
        ),
        ("Web App/Cart.cs", "namespace Shop { namespace Carts { class Cart {} } }".into()),
        ("Web App/Wall.cs", "using Shop.Time; class Wall : IClock {}".into()),
        (
            "Tests/Tests.csproj",
            tests("<ProjectReference Include='../Web App/Web App.csproj'/><None Include='../data/*.json'/>"),
        ),
        ("Tests/Usings.cs", "global using Shop.Carts;".into()),
        ("Tests/A.cs", test("A", "", "new Cart()")),
        ("Tests/B.cs", test("B", "namespace Shop.Tests; [Tag]", "Time.IClock clock")),
        ("Tests/C.cs", test("C", "using static Shop.Maths.Sums;", "Twice(1)")),
        ("Tests/D.cs", test("D", "using Shop.Loops;", "foreach (var a in 3) {}")),
        ("Tests/E.cs", test("E", "using M = Shop.Maths;", "M.Sums.Twice(1)")),
        ("Lone/Lone.csproj", tests("")),
        ("Lone/F.cs", test("F", "using Shop.Carts;", "new Cart(); services.AddScoped(IServiceCollection)")),
        ("Lone/Helper.cs", "class Helper {}".into()),
        ("data/a.json", "".into()),
    ];
    files.iter().for_each(|(file, text): &(_, String)| project.write(file, text));
    let all = "A.T B.T C.T D.T E.T";
    check(
        &project,
        &[("Web App/Cart.cs", "A.T"), ("Core/Twin.cs", ""), ("Core/Tag.cs", "B.T"), ("Core/Clock.cs", "B.T")],
    );
    check(&project, &[("Web App/Wall.cs", "B.T"), ("Core/Sums.cs", "C.T E.T"), ("Core/Each.cs", "D.T")]);
    check(
        &project,
        &[("Tests/Usings.cs", all), ("Core/rates.csv", all), ("data/a.json", all), ("Lone/Helper.cs", "F.T")],
    );
    let affected = project.json(&["affected", "--file", "Core/Tag.cs"]);
    assert_eq!(
        affected["commands"][0]["shell"],
        "dotnet test ./Tests.csproj --filter 'FullyQualifiedName~Shop.Tests.B'"
    );
}
