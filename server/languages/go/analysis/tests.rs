use super::GoGrammar;
use crate::model::Digest;
use crate::syntax::{self, Facts, Reference, Role};

fn hash(source: &str) -> Digest {
    syntax::analyse(&GoGrammar, source.as_bytes(), None).analysis.hashes.whole
}

fn facts(source: &str) -> Facts {
    Facts::clone(&syntax::analyse(&GoGrammar, source.as_bytes(), None).analysis.facts)
}

fn in_package(code: &str) -> String {
    format!("package a\n{code}\n")
}

#[test]
fn the_queries_compile() {
    assert_eq!(syntax::query_error(&GoGrammar), None);
}

#[test]
fn what_the_go_command_reads_changes_the_hash() {
    for (one, other) in [
        ("func f() int { return x }", "func f() int { return\nx }"),
        ("func f() { a\n(b) }", "func f() { a(b) }"),
        ("func f() {}", "func f()\n{}"),
        ("var a = \"x\\n\"", "var a = \"y\\n\""),
        ("var a = `x // y`", "var a = `x // z`"),
        ("var a = ' '", "var a = '\t'"),
        ("//go:embed a\nvar a string", "//go:embed b\nvar a string"),
        ("//go:noinline\nfunc f() {}", "// go:noinline\nfunc f() {}"),
        ("//export f\nfunc f() {}", "func f() {}"),
        ("/* int a; */\nimport \"C\"", "/* int b; */\nimport \"C\""),
        ("// int a;\nimport \"C\"", "// int a;\n\nimport \"C\""),
        ("import (\n// int a;\n\"C\"\n)", "import (\n// int b;\n\"C\"\n)"),
        ("// int a;\nimport (\n\"C\"\n)", "// int b;\nimport (\n\"C\"\n)"),
        ("func Example() {\n// Output:\n// a\n// b\n}", "func Example() {\n// Output:\n// a\n// c\n}"),
        ("func Example() {\n/* unordered OUTPUT: a */\n}", "func Example() {\n/* unordered OUTPUT: b */\n}"),
        ("func Example() {\n// Output: a\n}", "func Example() {\n// Note.\n// Output: a\n}"),
        ("func Example() {\n// Output: a\nf()\n}", "func Example() {\n// Output: a\nf()\n// Note.\n}"),
        ("func Example() {\nif a {}\n// Output: a\n}", "func Example() {\nif a {}\n// Output: b\n}"),
        ("func Example() {\nnew(f(x))\n// Output: a\n}", "func Example() {\nnew(f(x))\n// Output: b\n}"),
    ] {
        assert_ne!(hash(&in_package(one)), hash(&in_package(other)), "{one:?}");
    }
}

#[test]
fn ordinary_comments_and_spacing_never_change_the_hash() {
    let lines = [
        "package a",
        "import \"fmt\"",
        "type T struct {",
        "A , B int",
        "}",
        "func ( t * T ) F ( ) int {",
        "for i := range 3 {",
        "t . A += i",
        "}",
        "return t . A +",
        "t . B",
        "}",
        "func ExampleT ( ) {",
        "fmt . Println ( \"a\" , `b` )",
        "}",
    ];
    let plain = hash(&(lines.join("\n") + "\n"));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut source = String::new();
        for line in lines {
            line.split(' ').for_each(|word| source.extend([word, random.choice([" ", "\t ", " /* c */ "]).unwrap()]));
            source += random.choice(["\n", "\r\n", "\n\n", " // c\n", "\n// c\n", "\n//go:generate c\n"]).unwrap();
        }
        assert_eq!(hash(&source), plain, "{source}");
    }
}

#[test]
fn any_part_of_a_source_can_be_analysed() {
    let source = "//go:build a\npackage a\nimport (\"os\"; . \"é\")\n//go:embed \"a b\" `c` é\nconst k = \"K\"\n\
                  func Example() { _, f, _, _ := os.Getenv(k + k); x.y[0]++\n/* Output: é */ }";
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let mut bytes = source.as_bytes().to_vec();
        let start = random.usize(..bytes.len());
        bytes.drain(start..random.usize(start..=bytes.len().min(start + 30)));
        let analysis = syntax::analyse(&GoGrammar, &bytes, None).analysis;
        assert_eq!(analysis.facts.scopes.len(), analysis.places.scopes.len());
    }
}

#[test]
fn tests_are_what_go_test_would_run() {
    let code = "func Test(t *testing.T) {}\nfunc Test_a(t *testing.T) {}\nfunc Testify(t *testing.T) {}\n\
                func TestMain(m *testing.M) {}\nfunc FuzzA(f *testing.F) {}\nfunc BenchmarkA(b *testing.B) {}\n\
                func (s S) TestMethod() {}\nfunc ExampleA() {\nf() // Output: a\n}\nfunc ExampleB() {}\n\
                func ExampleC() {\n// Output: a\n\n// Note.\n}\nfunc ExampleD() {\nf() // Note.\n// Output:\n}";
    let facts = facts(&in_package(code));
    let tests: Vec<&str> = facts.scopes.iter().filter(|it| it.role == Role::Test).map(|it| &*it.name).collect();
    assert_eq!(tests, ["Test", "Test_a", "FuzzA", "ExampleA", "ExampleD"]);
}

#[test]
fn only_a_constraint_in_the_header_counts() {
    for (source, expected) in [
        ("/* c */\n//go:build a && b\r\npackage a", Some("a && b")),
        ("// +build a,!b c\n// +build d\n\npackage a", Some("(a && !b || c) && (d)")),
        ("// +build a\n//go:build b\n\npackage a", Some("b")),
        ("// +build a\npackage a", None),
        ("/*\n//go:build a\n*/\npackage a", None),
        ("//go:builder a\npackage a\n//go:build b", None),
    ] {
        assert_eq!(facts(source).condition.as_deref(), expected, "{source:?}");
    }
}

#[test]
fn an_older_constraint_changes_the_hash_as_far_as_it_holds() {
    assert_ne!(hash("// +build a\n\npackage a"), hash("// +build b\n\npackage a"));
    assert_ne!(hash("// +build a\n\npackage a"), hash("// +build a\n package a"));
    assert_eq!(hash("// +build a\n\npackage a"), hash("// +build a\r\n\r\n// Note.\npackage a"));
}

#[test]
fn a_logger_that_shows_its_source_reads_positions() {
    let reads = |code: &str| facts(&in_package(&format!("import (\"log/slog\"; \"runtime\")\n{code}"))).reads_positions;
    assert!(reads("var o = slog.HandlerOptions{AddSource: true}"));
    assert!(reads("var _, line = runtime.FuncForPC(pc).FileLine(pc)"));
    assert!(!reads("var o, name = slog.HandlerOptions{}, runtime.FuncForPC(pc).Name()"));
}

#[test]
fn a_variable_is_named_only_where_its_key_is_certain() {
    for (code, expected) in [
        ("const a, k = \"A\", \"K\"\nvar v = env.Getenv(k + `2`)", Some("K2")),
        ("func f() { const k = \"K\"; env.LookupEnv(k) }", Some("K")),
        ("const k = \"K\"\nfunc f(k string) { env.Getenv(k) }", None),
        ("func f() { { const k = \"K\" }; env.Getenv(k) }", None),
        ("var k = \"K\"\nvar v = env.Getenv(k)", None),
        ("const k = k\nvar v = env.Getenv(k)", None),
        ("var get = env.Getenv", None),
    ] {
        let facts = facts(&in_package(&format!("import env \"os\"\n{code}")));
        let named = expected.map(|name| Reference::Variable(name.into()));
        assert_eq!(facts.scopes[0].references.iter().find(|it| matches!(it, Reference::Variable(_))), named.as_ref());
        assert_eq!(facts.scopes.iter().any(|it| it.role == Role::Helper), expected.is_none(), "{code}");
    }
}
