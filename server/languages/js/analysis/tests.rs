use super::*;
use crate::syntax::{Hashes, analyse, query_error};

fn hashes(dialect: Dialect, source: &str) -> Hashes {
    analyse(&dialect, source.as_bytes(), None).analysis.hashes
}

#[test]
fn the_queries_compile() {
    assert_eq!([Dialect::Script, Dialect::TypeScript].map(|it| query_error(&it)), [None, None]);
}

#[test]
fn sources_that_act_differently_hash_differently() {
    for (one, other) in [
        ("function f() { return x }", "function f() { return\nx }"),
        ("function f() { return /* */ x }", "function f() { return /*\n*/ x }"),
        ("a\n++\nb", "a++\nb"),
        ("function f() { throw x }", "function f() { throw\nx }"),
        ("async function f() {}", "async\nfunction f() {}"),
        ("class A { static x }", "class A { static\nx }"),
        ("x = (a) => 1", "x = (a)\n=> 1"),
        ("x = `a ${b} c`", "x = `a ${b}  c`"),
        ("x = /a b/", "x = /a  b/"),
        ("x = <p>{a} {b}</p>", "x = <p>{a}{b}</p>"),
        ("x = <p>a </p>", "x = <p>a</p>"),
        ("x = <p>a &amp; b</p>", "x = <p>a &amp;b</p>"),
        ("x = <p><a/> <b/></p>", "x = <p><a/>\n<b/></p>"),
        ("x = <p>// a</p>", "x = <p>// b</p>"),
        ("x = <p a='b c' />", "x = <p a='b  c' />"),
        ("// a\u{2028}x()", "// a\u{2028}y()"),
        ("// a\rx()", "// a\ry()"),
        ("/** @jsx h */ x", "/** @jsx m */ x"),
        ("// @ts-expect-error\nx", "x"),
        ("// eslint-disable-next-line\nx", "x"),
        ("// biome-ignore lint: a\nx", "x"),
        ("/** @jest-environment jsdom */ x", "x"),
        ("#!/usr/bin/env node\nx", "#!/usr/bin/env bun\nx"),
    ] {
        assert_ne!(hashes(Dialect::Script, one).whole, hashes(Dialect::Script, other).whole, "{one:?}");
    }
}

#[test]
fn comments_and_layout_change_nothing() {
    let tokens = "import { a } from 'a' ; export class B < T > extends C { d : T = [ ] ; e ( f = 1 ) { if ( f ) { \
        g ( `h` , /i/ , { j : ( ) => f / 2 } ) ; } } }";
    let (expected, mut random) = (hashes(Dialect::TypeScript, tokens), fastrand::Rng::with_seed(7));
    for _ in 0..200 {
        let gaps = [" ", "\t ", " /* 'c' */ ", " // `c\r\n", "\n\n"];
        let mut gap = |token| gaps[random.usize(..if ";{,(=".contains(token) { 5 } else { 3 })];
        let source: String = tokens.split_whitespace().flat_map(|token| [token, gap(token)]).collect();
        let found = hashes(Dialect::TypeScript, &format!("\u{feff}{source}"));
        assert_eq!((found.whole, found.outline), (expected.whole, expected.outline), "{source}");
    }
}

#[test]
fn an_outline_leaves_out_only_what_needs_a_call() {
    for (source, is_in_outline) in [
        ("function f() { X }", false),
        ("const f = () => X + 1", false),
        ("class A { get b() { X } }", false),
        ("class A { b = X }", true),
        ("class A { static { X } }", true),
        ("function f(a = X) {}", true),
        ("function f() { vi.mock('X') }", true),
        ("function f() { import('./X') }", true),
    ] {
        let [one, other] = ["x", "y"].map(|it| hashes(Dialect::Script, &source.replace('X', it)));
        assert_eq!((one.outline != other.outline, one.whole != other.whole), (is_in_outline, true), "{source}");
    }
}

#[test]
fn only_the_comments_of_a_component_s_own_script_are_ignored() {
    for (source, counts) in [
        ("<script setup generic=\"T extends A<B>\">\n// X\nlet a;\n</script>", false),
        ("<script>\nlet a = 'X';\n</script>", true),
        ("<script></script>\n<template><!-- X --></template>", true),
        ("<svelte:head>\n<script>/* X */</script>\n</svelte:head>", true),
        ("<style>/* X */</style>", true),
    ] {
        let [one, other] = ["x", "yy"].map(|it| hashes(Dialect::Component, &source.replace('X', it)).whole);
        assert_eq!(one != other, counts, "{source}");
    }
}

#[test]
fn any_bytes_can_be_analysed() {
    let pieces = "<script> </script> <style> @import import export from * { } ( ) ` ${ ' \" / \\ \\u é \n const = , \
        test.each describe play : require new URL . __dirname alias"
        .split(' ')
        .collect::<Vec<_>>();
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..1500 {
        let mut source: Vec<u8> =
            (0..random.usize(..25)).flat_map(|_| pieces[random.usize(..pieces.len())].bytes()).collect();
        source.extend(random.bool().then(|| random.u8(..)));
        for dialect in [Dialect::Script, Dialect::Component, Dialect::Style] {
            let Analysis { facts, places, .. } = analyse(&dialect, &source, None).analysis;
            assert_eq!(facts.scopes.len(), places.scopes.len());
        }
        settings::Settings::parse(&source);
    }
}
