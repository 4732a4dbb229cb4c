use super::*;
use crate::syntax::{Hashes, Unknown};

fn hashes(source: &str) -> Hashes {
    analyse(source.as_bytes()).hashes
}

fn facts(source: &str) -> Arc<Facts> {
    analyse(source.as_bytes()).facts
}

#[test]
fn comments_and_layout_do_not_count() {
    let cases = [
        ("int a=1;", "/* a */ int\n  a = 1; // b"),
        ("#define A 1\nint a;", "  #  define A /* one\n */ 1 // b\r\nint a;"),
        ("#define A 1 + 2\n", "#define A 1 + \\\n  2\n"),
        ("int abc;", "int a\\\nbc;"),
        ("FOREACH(x, API(int) y) {{ ; }", "FOREACH(/* x */x, API(int) /* y */ y ) { /* z */ { ; }"),
        ("int a = 1'000; char b = '\"';", "int a = 1'000; /* ' */ char b = '\"'; // \""),
        ("auto a = R\"x(a\nb)x\";", "auto a = R\"x(a\r\nb)x\"; // c"),
        ("#error don't\nint a;", "#error don't\nint a; // it's"),
    ];
    for (one, other) in cases {
        assert_eq!(hashes(one).whole, hashes(other).whole, "{other}");
    }
}

#[test]
fn what_the_preprocessor_sees_counts() {
    let cases = [
        ("#define F(x) 1\n", "#define F (x) 1\n"),
        ("#define F(x) 1\n", "#define F/**/(x) 1\n"),
        ("#define A 1\n+ 2\n", "#define A 1 + 2\n"),
        ("#define A\n#define B\n", "#define A #define B\n"),
        ("// a\nint a;\n", "// a \\\nint a;\n"),
        ("// a\nint a;\n", "// a \\ \r\nint a;\n"),
        ("// a\rint a;\n", "// a\rint b;\n"),
        ("// a\nint a;\n", "// a ??/\nint a;\n"),
        ("/* a *\\\n/ int a; /**/", "/* a *\\\n/ int b; /**/"),
        ("auto a = R\"(\" // a\n)\";", "auto a = R\"(\" // b\n)\";"),
        ("auto a = R\"(a\\\nb)\";", "auto a = R\"(ab)\";"),
        ("auto a = \"\\\" // a\";", "auto a = \"\\\" // b\";"),
        ("#include <a//b.h>\n", "#include <a//c.h>\n"),
        ("auto a = STR(a+b);", "auto a = STR(a + b);"),
        ("auto a = STR(f(a));", "auto a = STR(f(/**/a));"),
        ("int a = b++ + c;", "int a = b + ++c;"),
        ("auto a = L\"a\";", "auto a = L \"a\";"),
    ];
    for (one, other) in cases {
        assert_ne!(hashes(one).whole, hashes(other).whole, "{other}");
    }
}

#[test]
fn a_comment_in_any_gap_changes_nothing_and_no_text_makes_it_panic() {
    let words = "int a ( ) { } [ ] ; , :: < > >> = \"s\" 'c' 1 TEST FOO namespace class struct operator friend static \
                 inline extern template : ~ * & \n#if \n#else \n#endif \n#define \n#include \n";
    let (words, mut random) = (words.split(' ').collect::<Vec<_>>(), fastrand::Rng::with_seed(7));
    for _ in 0..3000 {
        let picked: Vec<&str> = (0..random.usize(..30)).map(|_| words[random.usize(..words.len())]).collect();
        let (plain, commented) = (picked.join(" "), picked.join(" /* \" ' // */ "));
        if !plain.contains("#include <") {
            assert_eq!(hashes(&plain).whole, hashes(&commented).whole, "{plain}");
        }
        analyse(picked.concat().as_bytes());
        let noise: Vec<u8> =
            (0..random.usize(..20)).map(|_| random.choice(*b"\\\n\r\"'R(/*#.1e\xff ").unwrap()).collect();
        analyse(&noise);
    }
}

#[test]
fn a_test_s_body_is_its_own_unless_it_holds_a_directive() {
    let file = |body: &str| hashes(&format!("BEGIN_NAMESPACE\nTEST(A, b) {{ {body} }}\nTEST_P(A, c) {{ f(); }}"));
    let (one, other) = (file("g(1);"), file("g(2);"));
    assert_eq!((one.shell, &one.bodies[1]), (other.shell, &other.bodies[1]));
    assert_ne!(one.bodies[0], other.bodies[0]);
    assert_ne!(file("\n#define f g\n").shell, file("\n#define f h\n").shell);
}

#[test]
fn declarations_and_definitions_get_the_same_names() {
    let header = facts(
        "namespace shop { class API Cart final : Base<int> { friend bool operator==(Cart, Cart); };
         extern int rate, tax[2]; std::vector<int> all(const Cart &cart); }
         #ifdef __cplusplus\nextern \"C\" {\n#endif\nAPI(int) plain(void); extern void (*hook)(int);",
    );
    let source = facts(
        "shop::Cart::Cart() : a{1}, b(2) {} Cart::~Cart() = default; int shop::rate = 1; static int own() { }
         namespace shop { int tax[2]; std::vector<int> all(const Cart &) { } bool operator==(Cart, Cart) { } }
         namespace { int hidden() { } }\n#if A\nint plain(int a) {\n#else\nint plain(void) {\n#endif\n} void (*hook)(int);",
    );
    let declared = header.scopes[0].references.iter().filter_map(|reference| match reference {
        Reference::Member(name) if !name.ends_with("()") => Some(&**name),
        _ => None,
    });
    let expected = ["Cart::", "hook", "plain", "shop::all", "shop::operator==", "shop::rate", "shop::tax"];
    assert_eq!(declared.collect::<Vec<_>>(), expected);
    assert!(expected.iter().all(|name| source.exports.iter().any(|it| it == name)), "{:?}", source.exports);
    assert!(!source.exports.iter().any(|name| name.contains("own") || name.contains("hidden")));
}

#[test]
fn code_that_runs_at_the_start_is_told_from_code_that_does_not() {
    let inert = [
        "int a = 1; static const char *b[] = {\"b\"}; const std::string c = \"c\"; std::map<int, Cart> d; Cart *e;",
        "constexpr int a = f(); extern Cart b; int f(int); Cart g(const Cart &); Cart h(); struct A; enum class B : int;",
        "struct A { static inline int f() { static Cart a(g()); } }; typedef struct { int a; } B; using C = A;",
        "template <class T = int> T f(T a) { return g(a); } static_assert(f(1));",
        "template <> struct A<int> { int f() { } }; template <> inline int f<int>() { } template <> int f<long>();",
        "TEST_P(A, b) { f(); } INSTANTIATE_TEST_SUITE_P(C, A, testing::Values(1, 2));",
    ];
    for source in inert {
        assert_eq!(activity(&facts(source)), Activity::None, "{source}");
    }
    let active = [
        "static Registrar a(\"a\", f);",
        "Registrar a(f);",
        "Registrar a;",
        "namespace { const bool a = add<A>(); }",
        "int a = [] { return 1; }();",
        "struct A { A(); } a;",
        "int a = ++count;",
        "std::vector<Cart> a(3);",
        "ADD_PLUGIN(a)",
        "ADD_PLUGINS;",
        "template<> int size_of<long>() { return 8; }",
        "template <> int Box<long>::size() const { return 8; }",
        "template <> int Box<long>::count = 8;",
        "struct A { static inline bool a = add(); };",
        "template <class T> bool A<T>::a = add();",
        "__attribute__((constructor)) static void a(void) { }",
        "void *operator new(size_t size) { }",
        "auto *a = testing::AddGlobalTestEnvironment(new A);",
        "INSTANTIATE_TEST_SUITE_P(C, Elsewhere, testing::Values(1));",
        "TEST_P(A, b) { } INSTANTIATE_TEST_SUITE_P(C, A, testing::ValuesIn(load()));",
    ];
    for source in active {
        assert_ne!(activity(&facts(source)), Activity::None, "{source}");
    }
}

#[test]
fn positions_and_computed_includes_are_noted() {
    assert!(facts("#define HERE __LINE__").reads_positions && !facts("// __LINE__").reads_positions);
    assert_eq!(analyse(b"\n#include CONFIG\n").places.unknowns, [(Unknown::Import, 1)]);
}

#[test]
fn a_death_test_counts_lines_if_its_pattern_can_tell_them() {
    let expects = |pattern: &str| {
        let facts = facts(&format!("TEST(A, b) {{ f(); }} TEST(A, c) {{ EXPECT_DEATH(f(1, x), {pattern}); }}"));
        assert!(!facts.reads_positions && !expects_lines(&facts, Some("A.b")));
        expects_lines(&facts, Some("A.c"))
    };
    for pattern in [r#""log.cpp:4""#, r#""log.cpp:" "4""#, r#"HasSubstr("line 4")"#, r#"":\\d:""#, "pattern"] {
        assert!(expects(pattern), "{pattern}");
    }
    for pattern in [r#""""#, r#""utf8 .* failed""#, r#""log.cpp:[0-9]+""#, r#"testing::HasSubstr("no")"#] {
        assert!(!expects(pattern), "{pattern}");
    }
    assert!(facts("void dies(const char *text) { ASSERT_DEATH(f(), text); }").reads_positions);
}

#[test]
fn the_query_compiles() {
    assert_eq!(crate::syntax::query_error(&CppGrammar), None);
}
