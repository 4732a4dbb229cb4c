//! What each edit reaches, in projects that exist only in memory.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::analysis::Dialect;
use super::layout::Layout;
use super::maven::Owners;
use super::resolver::{JvmResolver, Workspace};
use crate::graph::{Files, Resolver, Summary};
use crate::languages::report;
use crate::model::FilePath;
use crate::syntax::{self, Facts};

struct Tree {
    texts: BTreeMap<FilePath, String>,
    resolver: JvmResolver,
    summary: OnceCell<Option<Summary>>,
}

impl Files for Tree {
    fn is_file(&self, path: &str) -> bool {
        self.texts.contains_key(path)
    }

    fn is_folder(&self, path: &str) -> bool {
        !self.below(&path.into()).is_empty()
    }

    fn named(&self, name: &str) -> Vec<FilePath> {
        self.texts.keys().filter(|path| path.name() == name).cloned().collect()
    }

    fn below(&self, folder: &FilePath) -> Vec<FilePath> {
        self.texts.range::<FilePath, _>(folder.descendants()).map(|(path, _)| path.clone()).collect()
    }

    fn facts(&self, path: &str) -> Option<Arc<Facts>> {
        Some(syntax::analyse(&Dialect::of(path)?, self.texts.get(path)?.as_bytes(), None).analysis.facts)
    }

    fn summary(&self, _resolver: &str) -> Option<Summary> {
        self.summary.get_or_init(|| self.resolver.summarise(self)).clone()
    }
}

impl Tree {
    fn new(files: &[(&str, &str)]) -> Tree {
        let texts: BTreeMap<FilePath, String> = files.iter().map(|&(path, text)| (path.into(), text.into())).collect();
        let layout = Layout::survey(&texts.keys().cloned().collect(), &|path| Some(texts.get(path)?.clone().into()));
        Tree { texts, resolver: JvmResolver { layout: Arc::new(layout), is_second: false }, summary: OnceCell::new() }
    }

    /// The names of the files that the one of this name depends on, without the manifests.
    fn reached_from(&self, name: &str) -> String {
        let start = (self.named(name).remove(0), 0);
        let (mut seen, mut pending) = (BTreeSet::from([start.clone()]), vec![start]);
        while let Some((path, scope)) = pending.pop() {
            let links = self.facts(&path).map(|facts| self.resolver.links(self, &path, &facts)).unwrap_or_default();
            let ends = links.into_iter().filter(|link| link.from == scope).map(|link| (link.to, link.to_scope));
            pending.extend(ends.filter(|end| seen.insert(end.clone())));
        }
        let names: BTreeSet<&str> = seen.iter().map(|(path, _)| path.name()).collect();
        names.into_iter().filter(|it| *it != name && *it != "pom.xml").collect::<Vec<_>>().join(" ")
    }
}

fn pom(artifact: &str, rest: &str) -> String {
    format!("<project><artifactId>{artifact}</artifactId>{rest}</project>")
}

#[test]
fn every_way_to_name_a_class_or_a_function_is_a_link() {
    let library = [
        (
            "a/Cart.java",
            "package a; public class Cart { public static class Line {} public static int sum() { return 0; } }",
        ),
        ("a/Till.java", "package a; public class Till {} class Drawer {}"),
        ("b/Cart2.java", "package b; public class Cart {}"),
        ("k/money.kt", "package k\n\nfun Int.euros() = this\nval rate = 2\nprivate fun hidden() = 1\n"),
        ("k/Named.kt", "@file:JvmName(\"Tools\")\npackage k\n\nfun tool() = 1\ntypealias Basket = a.Cart\n"),
        ("o/Signs.kt", "package o\n\noperator fun String.minus(other: Int) = this\n"),
        ("x/Odd.kt", "package x\n\nfun <T> List<T>.odd() = ) (\nclass Even { fun member() = 1 }\n"),
    ];
    for (name, user, expected) in [
        ("U.java", "import a.Cart; class U {}", "Cart.java"),
        ("U.java", "import a.*; class U { Till till; }", "Till.java"),
        ("U.java", "import a.Cart.Line; class U {}", "Cart.java"),
        ("U.java", "import static a.Cart.*; class U {}", "Cart.java"),
        ("U.java", "class U { int n = a./* */Cart\n.sum(); }", "Cart.java"),
        ("U.java", "package a; class U { Runnable r = Drawer::new; }", "Till.java"),
        ("U.java", "package a; import b.Cart; class U { Cart cart; }", "Cart2.java"),
        ("U.java", "package a; class U { /* Cart */ String s = \"Till\"; }", ""),
        ("U.java", "package a; class U { // \\u000a Till till;\n }", "Till.java"),
        ("U.java", "package a; class U { Object o = // a full stop.\n Cart.sum(); }", "Cart.java"),
        ("U.java", "class U { @MethodSource(\"a.Cart#sum\") void f() {} }", "Cart.java"),
        ("U.java", "class U { Cart cart; }", ""),
        ("U.java", "class U { int n = k.MoneyKt.euros(1); }", "money.kt"),
        ("U.java", "import k.Tools; class U {}", "Cart.java Named.kt"),
        ("U.kt", "import a.Cart as Basket\n\nval b = Basket()\n", "Cart.java"),
        ("U.kt", "import k.*\n\nval b = 2.euros()\n", "money.kt"),
        ("U.kt", "package k\n\nval b = c.d.euros()\n", "money.kt"),
        ("U.kt", "package k\n\nval b = \"at $rate\"\n", "money.kt"),
        ("U.kt", "package k\n\nval b: Basket = hidden()\n", "Cart.java Named.kt"),
        ("U.kt", "import o.*\n\nval b = \"a\" - 1\n", "Signs.kt"),
        ("U.kt", "import x.*\n\nval b = c.odd()\n", "Odd.kt"),
        ("U.kt", "import x.*\n\nval b = c.other()\n", ""),
        ("U.kt", "import a.Till\nclass U { val b = ) k.rate }\n", "Till.java money.kt"),
    ] {
        assert_eq!(Tree::new(&[&library[..], &[(name, user)]].concat()).reached_from(name), expected, "{user}");
    }
}

#[test]
fn a_user_of_a_type_reaches_its_implementations_and_a_sibling_does_not() {
    let tree = Tree::new(&[
        ("Shape.java", "interface Shape {}"),
        ("Round.java", "abstract class Round implements Shape {}"),
        ("Circle.kt", "class Circle : Round()\n"),
        ("Square.java", "class Square implements Comparable<Square>, Shape {}"),
        ("Canvas.java", "class Canvas { Shape shape; }"),
        ("ShapeTest.java", "class ShapeTest implements Shape { @Test void draws() {} }"),
    ]);
    assert_eq!(tree.reached_from("Canvas.java"), "Circle.kt Round.java Shape.java Square.java");
    assert_eq!(tree.reached_from("Square.java"), "Shape.java");
}

#[test]
fn a_module_sees_what_it_depends_on_and_main_code_sees_no_tests() {
    let dependency = |artifact: &str| format!("<dependency><artifactId>{artifact}</artifactId></dependency>");
    let modules = "<modules><module>core</module><module>app</module><module>other</module></modules>";
    let root = pom("root", &format!("{modules}<properties><base>core</base></properties>"));
    let app = pom(
        "app",
        &format!(
            "<parent><artifactId>root</artifactId></parent><dependencies>{}</dependencies>",
            dependency("${base}")
        ),
    );
    let (core, other) = (pom("core", ""), pom("other", ""));
    let maven = [("pom.xml", &*root), ("core/pom.xml", &core), ("app/pom.xml", &app), ("other/pom.xml", &other)];
    let groovy = [
        ("settings.gradle", "include 'core', 'app', 'other'"),
        ("app/build.gradle", "api project(':core')\n// project(':other')"),
    ];
    let kotlin =
        [("settings.gradle.kts", "include(\":core\", \":other\")"), ("app/build.gradle.kts", "api(projects.core)")];
    let sources = [
        ("core/src/main/java/Pay.java", "interface Pay { Fake fake(); Till till(); }"),
        ("core/src/test/java/Fake.java", "class Fake {}"),
        ("core/src/test/java/PayTest.java", "class PayTest { @Test void pays(Pay pay) {} }"),
        ("app/src/main/java/Card.java", "class Card implements Pay {}"),
        ("app/src/main/java/Till.java", "class Till {}"),
        ("app/src/test/java/AppTest.java", "class AppTest { @Test void pays(Pay pay, Cash cash, Fake fake) {} }"),
        ("app/src/test/java/LoadTest.java", "class LoadTest { @Test void loads() { Class.forName(name); } }"),
        ("other/src/main/java/Cash.java", "class Cash {}"),
    ];
    for manifests in [&maven[..], &groovy, &kotlin] {
        let tree = Tree::new(&[manifests, &sources].concat());
        assert_eq!(tree.reached_from("PayTest.java"), "Pay.java");
        assert_eq!(tree.reached_from("AppTest.java"), "Card.java Pay.java");
        assert_eq!(tree.reached_from("LoadTest.java"), "AppTest.java Card.java Pay.java Till.java");
    }
}

#[test]
fn a_resource_counts_for_those_who_name_it_or_else_for_all() {
    let tree = Tree::new(&[
        ("pom.xml", &pom("shop", "")),
        ("README.md", ""),
        ("data/in.txt", ""),
        ("src/main/proto/order.proto", ""),
        ("src/main/resources/rates.csv", ""),
        ("src/main/resources/logback.xml", ""),
        ("src/test/resources/cases/Sample.java", "class Sample {}"),
        ("src/test/resources/unnamed.txt", ""),
        ("src/main/java/Rates.java", "class Rates { String a = \"/rates.csv\", b = \"logback.xml\"; }"),
        ("src/test/java/RatesTest.java", "class RatesTest { @Test void reads(Rates rates) {} }"),
        (
            "src/test/java/CaseTest.java",
            "class CaseTest { @Test void reads() { getResource(\"/cases\"); new File(\"data\"); } }",
        ),
    ]);
    assert_eq!(tree.reached_from("RatesTest.java"), "Rates.java logback.xml rates.csv unnamed.txt");
    assert_eq!(tree.reached_from("CaseTest.java"), "Sample.java in.txt logback.xml unnamed.txt");
}

#[test]
fn a_test_class_that_replaces_a_main_one_counts_for_every_test() {
    let tree = Tree::new(&[
        ("pom.xml", &pom("shop", "")),
        ("src/main/java/Clock.java", "class Clock {}"),
        ("src/main/java/Cart.java", "class Cart { Clock clock; }"),
        ("src/test/java/Stubs.java", "class Clock {}"),
        ("src/test/java/CartTest.java", "class CartTest { @Test void sums(Cart cart) {} }"),
    ]);
    assert_eq!(tree.reached_from("CartTest.java"), "Cart.java Clock.java Stubs.java");
}

#[test]
fn a_pom_says_where_its_sources_are_and_what_they_are_made_from() {
    let plugin = "<plugin><artifactId>helper</artifactId><executions><execution><goals><goal>add-test-source</goal></goals>\
        <configuration><sources><source>${basedir}/checks</source></sources><schema>${api}/shop.yaml</schema><sourceDir>src/main/kotlin</sourceDir>\
        <inputs>src/main/java</inputs>\
        </configuration></execution></executions></plugin>";
    let build = format!("<build><sourceDirectory>lib</sourceDirectory><plugins>{plugin}</plugins></build>");
    let rest = format!("<name>Bj&oslash;rn</name><properties><api>../api</api><a>${{a}}${{a}}</a></properties>{build}");
    let tree = Tree::new(&[
        ("api/shop.yaml", ""),
        ("api/other.yaml", ""),
        ("shop/src/main/kotlin/till.kt", ""),
        ("shop/src/main/java/Till.java", ""),
        ("shop/pom.xml", &format!("\u{feff}{}", pom("${a}", &rest))),
        ("shop/lib/Cart.java", "class Cart {}"),
        ("shop/target/generated-sources/Order.java", "class Order {}"),
        ("shop/checks/CartTest.java", "class CartTest { @Test void sums(Cart cart, Order order) {} }"),
    ]);
    assert_eq!(tree.reached_from("CartTest.java"), "Cart.java shop.yaml");
}

#[test]
fn a_wide_test_reaches_every_source_of_a_large_module() {
    let sources: Vec<_> =
        (0..300).map(|it| (format!("src/main/java/C{it}.java"), format!("class C{it} {{}}"))).collect();
    let mut files: Vec<(&str, &str)> = sources.iter().map(|(path, text)| (&**path, &**text)).collect();
    files.extend([
        ("pom.xml", "<project/>"),
        ("src/test/java/ATest.java", "class ATest { @Test void a(C1 c) {} }"),
        ("src/test/java/BTest.java", "import org.springframework.A; class BTest { @Test void b() {} }"),
    ]);
    let tree = Tree::new(&files);
    assert_eq!(tree.reached_from("ATest.java"), "C1.java");
    assert_eq!(tree.reached_from("BTest.java").split(' ').count(), 301);
}

#[test]
fn a_module_that_its_reactor_leaves_out_is_built_only_on_request() {
    let (root, child) =
        (pom("root", "<modules><module>in</module></modules>"), "<parent><artifactId>root</artifactId></parent>");
    let tree = Tree::new(&[
        ("pom.xml", &root),
        ("in/pom.xml", &pom("in", child)),
        ("out/pom.xml", &pom("out", child)),
        ("own/pom.xml", &pom("own", "")),
    ]);
    let builds: Vec<_> = tree.resolver.layout.builds.iter().map(|it| (it.folder.as_str(), it.is_special)).collect();
    assert_eq!(builds, [("out", true), ("own", false), ("", false)]);
}

#[test]
fn a_case_belongs_to_the_classes_that_may_have_run_it() {
    let tree = Tree::new(&[
        ("Contract.java", "abstract class Contract { @Nested class Empty { @Test void zero() {} } }"),
        ("Mem.java", "class Mem extends Contract {}"),
        ("Disk.java", "class Disk { @Nested class Local extends Contract {} }"),
        ("Idle.java", "class Idle extends Contract {}"),
        ("All.java", "@SuiteClasses(Mem.class) class All {}"),
    ]);
    let workspace = Workspace::of(&tree).unwrap();
    let owners = Owners::new(&workspace.index, 0, ["Mem", "Disk", "All"].into());
    let assign = |report: &str, class: &str, bodies: &[&str]| {
        let cases: String =
            bodies.iter().map(|it| format!("<testcase name='a' classname='{class}'>{it}</testcase>")).collect();
        let cases = report::parse(format!("<testsuite>{cases}</testsuite>").as_bytes()).unwrap();
        let (cases, doubtful) = owners.assign(cases.into_iter().map(|it| (report.into(), it)).collect(), |_| false);
        let cases: Vec<_> = cases.iter().map(|(owner, case)| format!("{owner} {:?}", case.status)).collect();
        (cases.join(", "), doubtful.len())
    };
    let nested = "Contract$Empty";
    assert_eq!(assign(nested, "Mem", &[""]), ("Mem Passed".into(), 0));
    assert_eq!(assign("Disk", "Mem", &[""]), ("Mem Passed".into(), 0));
    assert_eq!(assign("All", "Mem", &[""]), ("All Passed".into(), 0));
    assert_eq!(assign(nested, nested, &["", ""]), ("Disk Passed, Mem Passed".into(), 0));
    assert_eq!(assign(nested, nested, &["", "<failure/>"]), ("Disk Failed, Mem Failed".into(), 2));
}

#[test]
fn what_a_script_reads_counts_for_the_projects_that_it_configures() {
    let tree = Tree::new(&[
        ("settings.gradle", "include 'app'"),
        (
            "build.gradle",
            "ext.limit = file('LIMIT').text + file(\"$rootDir/conf/${name}.txt\").text + file('.env').text",
        ),
        ("LIMIT", ""),
        ("conf/app.txt", ""),
        ("conf/notes.md", ""),
        ("app/src/test/java/ATest.java", "class ATest { @Test void a() {} }"),
    ]);
    assert_eq!(tree.reached_from("ATest.java"), "LIMIT app.txt");
    let consulted = &tree.resolver.layout.builds[0].projects[1].consulted;
    assert!(consulted.contains(".env") && consulted.contains("app/.env"));
}

#[test]
fn the_paths_that_activate_a_profile_are_known() {
    let profile = |test: &str| format!("<profile><activation><file>{test}</file></activation></profile>");
    let tests = ["<exists>on</exists>", "<missing>${basedir}/off</missing>", "<exists>${user.home}/.a</exists>"];
    let tree = Tree::new(&[("a/pom.xml", &pom("a", &format!("<profiles>{}</profiles>", tests.map(profile).concat())))]);
    assert_eq!(Vec::from_iter(&tree.resolver.layout.builds[0].projects[0].switches), ["a/off", "a/on", "~/.a"]);
}
