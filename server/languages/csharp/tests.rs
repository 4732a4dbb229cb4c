use super::analysis::CSharpGrammar;
use crate::model::Digest;
use crate::syntax::{Role, analyse, query_error};

const SOURCE: &str = r#"using System ; namespace Shop . Carts { public class Cart : Base { [ Fact ] public void Sums ( ) { var a = $"x{1}//y" ; return ; } } }"#;

fn hash(text: &str) -> Digest {
    analyse(&CSharpGrammar, text.as_bytes(), None).analysis.hashes.whole
}

#[test]
fn comments_and_layout_leave_the_hash_alone_and_every_word_changes_it() {
    assert_eq!(query_error(&CSharpGrammar), None);
    let (mut random, words) = (fastrand::Rng::with_seed(11), Vec::from_iter(SOURCE.split(' ')));
    let gaps = [" ", "\r\n", " // note\n", " /* a\n b */ ", "\n/// <summary>\n"];
    for _ in 0..50 {
        let spaced: String = words.iter().flat_map(|word| [*word, gaps[random.usize(..gaps.len())]]).collect();
        assert_eq!(hash(&format!("\u{feff}{spaced}")), hash(SOURCE), "{spaced}");
    }
    for index in 0..words.len() {
        let mut edited: Vec<String> = words.iter().map(|word| word.to_string()).collect();
        edited[index].insert(words[index].len() - 1, 'x');
        assert_ne!(hash(&edited.join(" ")), hash(SOURCE), "{edited:?}");
    }
}

#[test]
fn text_that_only_looks_like_layout_counts() {
    let class = |members: &str| format!("class A {{\n{members}\n}}");
    let pairs = [
        ("string a = @\"x\ny\";", "string a = @\"x\r\ny\";"),
        ("string a = \"\"\"\n  x\n  \"\"\";", "string a = \"\"\"\n  x\n \"\"\";"),
        ("string a = $\"{1} {2}\";", "string a = $\"{1}  {2}\";"),
        ("#if A\nint a;\n#endif\nint b;", "#if A\nint a;\nint b;\n#endif"),
        ("#if A\n/*\n#else\nint a = 1;\n// */\n#endif", "#if A\n/*\n#else\nint a = 2;\n// */\n#endif"),
        ("// a\u{2028}int a = 1;", "// a\u{2028}int a = 2;"),
    ];
    for (one, other) in pairs {
        assert_ne!(hash(&class(one)), hash(&class(other)), "{one}");
    }
}

#[test]
fn a_file_may_be_read_through_any_library() {
    let reads = |code: &str| {
        let source = format!("class A {{ void B() {{ {code}; }} }}");
        !analyse(&CSharpGrammar, source.as_bytes(), None).analysis.places.unknowns.is_empty()
    };
    assert!(
        ["Path.Exists(a)", "System.IO.File.Open(a)", r#"new Sheet(@"..\a")"#, r#"Open("data/a.csv")"#].map(reads)
            == [true; 4]
    );
    assert!(["mock.Verify()", r#"Parse("1/2")"#, "order.Process()"].map(reads) == [false; 3]);
}

#[test]
fn each_framework_s_tests_are_found() {
    let source =
        "namespace A.B; class Outer { [Fact] void One() {} [Theory, InlineData(1)] void Two(int a) {} void Help() {}
        class Inner { [NUnit.Framework.Test] void Three() {} [TestCase(1)] [TestCase(2)] void Four(int a) {} }
        [TestMethodAttribute] async Task Five() {} [TestInitialize] void Before() {} }";
    let facts = analyse(&CSharpGrammar, source.as_bytes(), None).analysis.facts;
    let tests: Vec<&str> = facts.scopes.iter().filter(|it| it.role == Role::Test).map(|it| &*it.symbol).collect();
    assert_eq!(
        tests,
        ["A.B.Outer.One", "A.B.Outer.Two", "A.B.Outer.Inner.Three", "A.B.Outer.Inner.Four", "A.B.Outer.Five"]
    );
}
