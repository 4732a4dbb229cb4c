use std::collections::HashMap;

use super::analyse;

/// Spaces stand only between tokens and in indentation, so that a test can change any of them.
pub const SAMPLE: &str = "\
import os
RATE = { 'a' : 1 , 'b' : [ 2 , 3 ] }
class Cart ( Base ) :
    size = 2
    @ property
    def total ( self , net = 1 ) :
        for item in self . items :
            if item :
                net += item
            net -= 1
        return f'{net:>5}'
def test_total ( cart ) :
    with open ( 'a.json' ) as file :
        assert cart . total ( file )
    os . getenv ( 'HOME' )
";

#[test]
fn layout_and_ordinary_comments_change_no_hash() {
    for (left, right) in [
        ("", "# nothing\n\n"),
        ("x=f(a,b)", "x = f( a,  # first\n       b )\n"),
        ("x = 1 + 2\n", "x = 1 + \\\n    2\n"),
        ("if a:\n  b\n  c\nd\n", "if a:\n\tb\n# aside\n\n\tc\n\x0C\nd\n"),
        ("x = '''a\nb'''\n", "\u{FEFF}x = '''a\r\nb'''\r\n"),
        ("x = 1\n\n# coding: latin-1\n", "x = 1\n"),
        ("x = 1  # the type of noqa\n", "x = 1\n"),
        ("# coding: latin-1\nx = 1\n", "# coding: latin-1\nx  =  1 # one\n"),
        ("def f(:\n    pass\nx = 1\ny = 2\n", "def f(:\n    pass\nx = 1\ny  =  2  # two\n"),
    ] {
        let (a, b) = (analyse(left).hashes, analyse(right).hashes);
        assert_eq!((a.whole, a.outline, a.bodies), (b.whole, b.outline, b.bodies), "{left:?} and {right:?}");
    }
}

#[test]
fn sources_that_mean_different_things_hash_differently() {
    let cases: &[(&[u8], &[u8])] = &[
        (b"if a:\n b()\n c()\n", b"if a:\n b()\nc()\n"),
        (b"f\n(x)\n", b"f(x)\n"),
        (b"x = 1 +\n2\n", b"x = 1 + 2\n"),
        (b"a\nb\n", b"a\n b\n"),
        (b"a\n", b" a\n"),
        (b"if a:\n    b\n    c\n", b"if a:\n    b\n     c\n"),
        (b"if a:\n    b\nc\n", b"if a:\n    b\n  c\n"),
        (b"if a:\n        b\n        c\n", b"if a:\n        b\n\tc\n"),
        (b"x = 1\n", b"x = 1 \\\n"),
        (b"x = 1\n", "x =\u{200B} 1\n".as_bytes()),
        (b"x = 0 or y\n", b"x = 0or y\n"),
        (br#""foo\n""#, br#""bar\n""#),
        (b"f'{a:>5}'", b"f'{a:<9}'"),
        (b"f'{a=}'", b"f'{a = }'"),
        (b"def f():\n 'a b'\n", b"def f():\n 'a  b'\n"),
        (b"# a\nx = 1\n", b"# a\rb\nx = 1\n"),
        (b"# a\n", b"# \0\n"),
        (b"# a\n", b"# \xFF\n"),
        (b"# coding: latin-1\n", b"\xEF\xBB\xBF# coding: latin-1\n"),
        (b"# coding: latin-1\nx = '\xA4'\n", b"# coding: latin-1\nx = '\xA3'\n"),
        (b"# coding: latin-1\nx = '\xA4'\n", b"# coding: iso-8859-15\nx = '\xA4'\n"),
        (b"# coding: utf-7\n# a\n", b"# coding: utf-7\n# +AAo-a\n"),
        (b"# coding: ascii\n# e\n", "# coding: ascii\n# é\n".as_bytes()),
        (b"def f(:\n  a\n", b"def f(:\n   a\n"),
        (b"x = 1\n", b"#!/bin/python\nx = 1\n"),
        (b"x = 1\n", b"x = 1  # NOQA\n"),
        (b"x = 1\n", b"x = 1  # why  # type: ignore\n"),
        (b"x = 1  # pragma: no cover\ny = 2\n", b"x = 1\n# pragma: no cover\ny = 2\n"),
    ];
    for (left, right) in cases {
        assert_ne!(analyse(left).hashes.whole, analyse(right).hashes.whole, "{}", right.escape_ascii());
    }
}

#[test]
fn an_edit_changes_the_outline_or_the_body_that_it_is_in() {
    let source = "X = 1\nclass A:\n    def f(self, a=2):\n        'doc'\n        return 3\n    def g(self):\n        \
                  def inner():\n            return 4\n        h = lambda: 5\n\
                  def f():\n    return 6\ndef f():\n    pass\n";
    let before = analyse(source).hashes;
    assert_eq!(before.bodies.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["A.f", "A.g", "f"]);
    for (old, new, expected) in [
        ("X = 1", "X = 0", "outline"),
        ("a=2", "a=0", "outline A.f"),
        ("return 3", "if a:\n            return 3", "A.f"),
        ("return 3", "yield 3", "outline A.f"),
        ("'doc'", "'text'", "outline A.f"),
        ("return 4", "yield 4", "A.g"),
        ("lambda: 5", "lambda: (yield)", "A.g"),
        ("return 6", "return 0", "f"),
        ("pass", "return", "f"),
    ] {
        let after = analyse(source.replace(old, new)).hashes;
        let bodies = before.bodies.iter().filter(|it| !after.bodies.contains(it)).map(|(name, _)| name.as_str());
        let changed: Vec<&str> =
            (before.outline != after.outline).then_some("outline").into_iter().chain(bodies).collect();
        assert_eq!(changed.join(" "), expected, "{new}");
    }
}

#[test]
fn only_the_lines_hash_sees_code_move() {
    let lines = |source| analyse(source).hashes.lines;
    assert_eq!(lines("a\nb\n"), lines("a  # one\nb\n# two\n"));
    assert_ne!(lines("a\nb\n"), lines("a\n\nb\n"));
}

#[test]
fn a_body_has_lines_of_its_own() {
    let before = analyse("def f():\n    return (a,\n        b, c)\ndef g():\n    return 1\nh = 2\n").hashes;
    for (new, expected) in [
        ("def f():\n    return (a,\n        b, c)\ndef g():\n    return 1 + 1\nh = 2\n", [false, false, true]),
        ("def f():\n    return (a, b,\n        c)\ndef g():\n    return 1\nh = 2\n", [false, true, false]),
        ("def f():\n    return (a,\n        b, c)\ndef g():\n    return 1\n\nh = 2\n", [true, false, false]),
        ("def f():\n    return (a,\n\n        b, c)\ndef g():\n    return 1\nh = 2\n", [true, true, true]),
        ("def f():\n    return (a, b, c)\n\ndef g():\n    return 1\nh = 2\n", [true, true, false]),
    ] {
        let after = analyse(new).hashes;
        let body = |index: usize| before.body_lines[index] != after.body_lines[index];
        assert_eq!([before.outline_lines != after.outline_lines, body(0), body(1)], expected, "{new}");
    }
}

#[test]
fn random_layout_changes_neither_hashes_nor_facts() {
    let expected = analyse(SAMPLE);
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
        let (unit, line_end) = (pick(&[" ", "  ", "\t"]), pick(&["\n", "\r\n"]));
        let mut source = String::new();
        for line in SAMPLE.lines() {
            source += &unit.repeat((line.len() - line.trim_start().len()) / 4);
            for (index, token) in line.split_whitespace().enumerate() {
                source += if index == 0 { "" } else { pick(&[" ", " ", "  ", "\t", " \\\n\t\t\t\t\t"]) };
                source += token;
            }
            source += pick(&["\n", "  \n", "\n\n", "  # import a\n", "\n\t\t\t\t\t# 'b.json'\n"]);
        }
        let found = analyse(source.replace('\n', line_end));
        assert_eq!((found.hashes.whole, &found.facts), (expected.hashes.whole, &expected.facts), "{source}");
    }
}

#[test]
fn random_indentation_shares_a_hash_only_with_the_same_blocks() {
    // What CPython's tokenizer makes of the widths: each line's level, or an error.
    let levels = |widths: &[usize]| {
        let mut open = vec![0];
        let level = |&width: &usize| {
            let count = open.len();
            open.retain(|&it| it <= width);
            open.extend((open.len() == count && open[count - 1] < width).then_some(width));
            (open.last() == Some(&width)).then_some(open.len())
        };
        widths.iter().map(level).collect::<Option<Vec<usize>>>()
    };
    let mut seen = HashMap::new();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..2000 {
        let lines = ["if a:", "if b:", "c", "d", "e"];
        let widths: Vec<usize> = (0..lines.len()).map(|index| random.usize(..=(index * 2).min(4))).collect();
        let source: String = lines.iter().zip(&widths).map(|(line, &width)| " ".repeat(width) + line + "\n").collect();
        let earlier = seen.entry(analyse(&source).hashes.whole).or_insert_with(|| levels(&widths));
        assert_eq!(*earlier, levels(&widths), "{source}");
    }
}
