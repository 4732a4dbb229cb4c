use super::Dialect::{self, Java, Kotlin};
use crate::model::Digest;
use crate::syntax::{self, Facts, Reference, Role, Unknown};

fn hash(dialect: Dialect, source: &str) -> Digest {
    syntax::analyse(&dialect, source.as_bytes(), None).analysis.hashes.whole
}

fn facts(dialect: Dialect, source: &str) -> Facts {
    Facts::clone(&syntax::analyse(&dialect, source.as_bytes(), None).analysis.facts)
}

fn in_function(dialect: Dialect, code: &str) -> String {
    match dialect {
        Java => format!("class A {{\n  void f() {{\n{code}\n  }}\n}}\n"),
        Kotlin => format!("fun f() {{\n{code}\n}}\n"),
    }
}

fn tests(dialect: Dialect, source: &str) -> Vec<String> {
    let scopes = facts(dialect, source).scopes.into_iter();
    scopes.filter(|it| it.role == Role::Test && it.collected.is_none()).map(|it| it.name).collect()
}

#[test]
fn the_queries_compile() {
    assert_eq!([Java, Kotlin].map(|it| syntax::query_error(&it)), [None, None]);
}

#[test]
fn what_the_compiler_reads_changes_the_hash() {
    for (dialect, one, other) in [
        (Java, r"// \u000a a();", r"// \u000a b();"),
        (Java, r"/* \uu002A/ a(); /* */", r"/* \uu002A/ b(); /* */"),
        (Java, "// note\ra();", "// note\rb();"),
        (Java, "s = \"\"\"\n  a\n  \"\"\";", "s = \"\"\"\n  a\n \"\"\";"),
        (Java, "s = \"\"\"\n // a\n\"\"\";", "s = \"\"\"\n // b\n\"\"\";"),
        (Java, "s = \"a\\n\";", "s = \"b\\n\";"),
        (Java, "c = ' ';", "c = '\t';"),
        (Java, "x = a - -b;", "x = a-- - b;"),
        (Kotlin, "val x = a\n-b", "val x = a - b"),
        (Kotlin, "a\n(b)", "a(b)"),
        (Kotlin, "return\na", "return a"),
        (Kotlin, "a\n[b]", "a[b]"),
        (Kotlin, "a; { b }", "a\n{ b }"),
        (Kotlin, "a\nb\nc", "a b c"),
        (Kotlin, "a // note\n(b)", "a /* note\n*/ (b)"),
        (Kotlin, "/* /* */ */ a()", "/* /* */ a() */"),
        (Kotlin, "val s = \"${a} // x\"", "val s = \"${a} // y\""),
        (Kotlin, "val s = \"${f(\"/* x */\")}\"", "val s = \"${f(\"/* y */\")}\""),
        (Kotlin, "val s = \"\"\"a\n  // x\n\"\"\"", "val s = \"\"\"a\n  // y\n\"\"\""),
        (Kotlin, "val s = \"\"\" a\"\"\"", "val s = \"\"\"  a\"\"\""),
        (Kotlin, "val s = \"// x\"", "val s = \"// y\""),
        (Kotlin, "val s = \"$a /* x */\"", "val s = \"$a /* y */\""),
        (Kotlin, "val s = \"\"\"/* x */\"\"\"", "val s = \"\"\"/* y */\"\"\""),
        (Kotlin, "val s = \" \"", "val s = \"  \""),
        (Kotlin, "`a b`()", "`a  b`()"),
    ] {
        let hash = |code| hash(dialect, &in_function(dialect, code));
        assert_ne!(hash(one), hash(other), "{one:?}");
    }
}

#[test]
fn ordinary_comments_and_spacing_never_change_the_hash() {
    let java = "package a ;|import b . C ;|class T extends U {|@Test|int f ( int x ) {|return x + g ( \"//\" ) ;|}|}";
    let kotlin = "package a|import b.C|class T : U ( ) {|val n = 1|@Test|fun f ( x : Int ) : Int {|val y = x + g ( \"$x\" )|return y|}|}|fun g ( ) = 2";
    let mut random = fastrand::Rng::with_seed(11);
    for (dialect, source) in [(Java, java), (Kotlin, kotlin)].repeat(100) {
        let mut noisy = String::from(*random.choice(&["", "\u{feff}", "/** Licence. */\n"]).unwrap());
        for character in source.chars().chain(['|']) {
            match character {
                ' ' => noisy += *random.choice(&[" ", "  ", "\t"]).unwrap(),
                '|' => {
                    noisy +=
                        *random.choice(&["\n", "\r\n", "\n\n  ", " // é\n", "\n/** a\n * b */\n", "\n// a\n"]).unwrap()
                }
                _ => noisy.push(character),
            }
        }
        let plain = source.replace('|', "\n") + "\n";
        assert_eq!(hash(dialect, &noisy), hash(dialect, &plain), "{noisy}");
        assert_eq!(facts(dialect, &noisy), facts(dialect, &plain), "{noisy}");
    }
}

#[test]
fn any_bytes_can_be_analysed() {
    let pieces = [
        "class A ", "fun ", "{", "}", "(", ")", "\"", "\"\"\"", "/*", "*/", "@Test ", "import ", "a.", "$", "é", "\n",
        "`", "::",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for dialect in [Java, Kotlin].repeat(300) {
        let mut source: Vec<u8> =
            (0..random.usize(..30)).flat_map(|_| random.choice(pieces).unwrap().bytes()).collect();
        source.truncate(random.usize(..200));
        let analysis = syntax::analyse(&dialect, &source, None).analysis;
        assert_eq!(analysis.facts.scopes.len(), analysis.places.scopes.len());
    }
}

#[test]
fn annotated_methods_are_tests_under_their_classes() {
    let java = "class CartTest {
        @BeforeEach void setUp() {}
        @Test void sums() { new Object() { void inner() {} }; }
        @ParameterizedTest @ValueSource(ints = 1) void rounds(int n) {}
        @org.junit.Test(timeout = 5) public void old() {}
        void helper() {}
        @Nested class Empty { @RepeatedTest(2) void isZero() {} }
    }
    abstract class Base { @Test void inherited() {} }
    class Legacy extends TestCase { public void testOne() {} public void other() {} }";
    let expected = ["CartTest.sums", "CartTest.rounds", "CartTest.old", "CartTest.Empty.isZero", "Legacy.testOne"];
    assert_eq!(tests(Java, java), expected);

    let kotlin = "package a\n\n@Tag(\"a\")\nclass CartTest {\n    @Test\n    fun `sums two lines`() {\n    }\n\n    fun helper() = 1\n\n    \
        @Nested\n    inner class Empty {\n        @Test fun isZero() = check(true)\n    }\n}\n";
    assert_eq!(tests(Kotlin, kotlin), ["CartTest.sums two lines", "CartTest.Empty.isZero"]);
}

#[test]
fn imports_and_mentions_are_kept_as_written() {
    let facts = facts(Java, "package a.b; import c.d.*; import static e.F.g; class H { i.j.K k = L.m(); }");
    let import =
        |module: &str, name: &str| Reference::Import { module: module.into(), name: Some(name.into()), alias: None };
    let member = |name: &str| Reference::Member(name.into());
    assert_eq!(facts.scopes[0].references, [import("c.d", "*"), import("e.F", "g"), member("L.m"), member("i.j.K")]);
    assert_eq!((&*facts.package, &facts.exports[..]), ("a.b", &["a.b.H".to_owned()][..]));
}

#[test]
fn what_the_source_does_not_name_is_noted() {
    for (dialect, code, expected) in [
        (Java, "Class.forName(name);", &[Unknown::Import][..]),
        (Java, "Charset.forName(name);", &[]),
        (Java, "ServiceLoader.load(A.class);", &[Unknown::Import]),
        (Java, "@MethodSource(P + \"Cases#all\") int a;", &[Unknown::Import]),
        (Java, "@MethodSource(value = {\"a.Cases#all\", \"own\"}) int a;", &[]),
        (Java, "new File(name);", &[Unknown::Read]),
        (Java, "Path.of(\"a\", \"b.txt\");", &[]),
        (Java, "names.map(Paths::get);", &[Unknown::Read]),
        (Java, "names.map(File::new);", &[Unknown::Read]),
        (Java, "getClass().getResource(\"/a/\" + name);", &[Unknown::Read]),
        (Java, "File file = other; file.getPath();", &[]),
        (Java, "System.getenv(name);", &[Unknown::Variable]),
        (Java, "System.getenv(\"A\");", &[]),
        (Java, "new ProcessBuilder(\"ls\");", &[Unknown::Process, Unknown::Variable]),
        (Kotlin, "File(\"a/$name\")", &[Unknown::Read]),
        (Kotlin, "names.map(::File)", &[Unknown::Read]),
        (Kotlin, "File(\"a.txt\")", &[]),
    ] {
        let references = facts(dialect, &in_function(dialect, code)).scopes.swap_remove(0).references;
        let found = references.iter().filter_map(|it| if let Reference::Unknown(it) = it { Some(*it) } else { None });
        assert_eq!(found.collect::<Vec<_>>(), expected, "{code}");
    }
    let reads_positions = |code| facts(Java, &in_function(Java, code)).reads_positions;
    assert!(reads_positions("e.getStackTrace();") && reads_positions("e.printStackTrace(out);"));
    assert!(!reads_positions("e.printStackTrace();"));
}

#[test]
fn code_that_holds_a_path_may_read_any_file_and_a_number_names_none() {
    let handles = |code| super::handles_files(&facts(Java, code));
    assert!(
        handles("class A { void f(Path dir) {} }") && handles("class A { Object a = java.nio.file.Files.list(b); }")
    );
    assert!(handles("import static java.nio.file.Files.*; class A {}"));
    assert!(!handles("import java.nio.file.*; class A { String path; }"));
    assert_eq!(["1.5", "a@example.com", "a.csv", "b/a@2.png"].map(super::may_name_file), [false, false, true, true]);
}
