use super::*;
use crate::syntax::{Hashes, Section, SectionKind, Word, analyse, query_error};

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
        ("import { x } from 'a'; function f() { X }", true),
        ("import { x } from 'a'; function f() { x; X }", false),
        ("import { x } from 'a'; let b: typeof x; function f(x) { X }", false),
    ] {
        let [one, other] = ["x", "y"].map(|it| hashes(Dialect::Script, &source.replace('X', it)));
        assert_eq!((one.outline != other.outline, one.whole != other.whole), (is_in_outline, true), "{source}");
    }
}

fn sections(source: &str) -> std::sync::Arc<[Section]> {
    analyse(&Dialect::TypeScript, source.as_bytes(), None).analysis.places.sections
}

fn names(source: &str, kind: SectionKind) -> Vec<String> {
    sections(source).iter().filter(|it| it.kind == kind).map(|it| it.name.clone()).collect()
}

#[test]
fn a_body_is_named_by_the_way_to_it() {
    let source = "function a() { const b = () => [].map(() => { function c() {} }); return () => 1 }
        class D { e() {} static f = () => 1; get #g() { return `${() => 1}` } }
        export const h = { i() {}, 'j': function () {}, k: { l: async () => 1 } } as const;
        const M = wrap('M', (it) => { it.parse = () => 1 });
        D.prototype.n = function () {}; exports.o = () => 1; module.exports = { p() {} };
        export default function () {}";
    let expected = "a a.b a.b.<1> a.b.c a.<1> D.e D.f D.#g h.i h.j h.k.l M M.parse D.n o p default";
    assert_eq!(names(source, SectionKind::Body).join(" "), expected);
}

#[test]
fn an_edit_to_a_body_or_its_default_changes_no_other_body() {
    for source in ["function a() { return function b() { X } }", "function a() { return function b(c = 'X') {} }"] {
        let [one, other] = ["x", "y"].map(|it| hashes(Dialect::Script, &source.replace('X', it)));
        assert_eq!((one.frame, &one.bodies[0]), (other.frame, &other.bodies[0]), "{source}");
        assert_ne!(one.bodies[1], other.bodies[1], "{source}");
    }
}

#[test]
fn a_constant_leaves_the_frame_only_if_loading_it_can_do_nothing() {
    let source = "const a = 1, b = -2 * 3, c = { d: [/e/, `f`] } as const; export let g = Object.freeze(['h']);
        const i = a, j = 1n + 1, k = `${a}`, l = { [a]: 1 }, m = f(1), { n } = { n: 1 }; var o = 1";
    assert_eq!(names(source, SectionKind::Value), ["a", "b", "c", "g"]);
}

#[test]
fn a_test_is_a_section_if_its_definition_leaves_the_others_alone() {
    let source = "test('a', () => {}); test.only('b', () => {}); test('c', () => {}); test('c', () => {});
        describe('d', () => { let e; beforeEach(() => {}); it.each([1])('f %i', () => {}) });
        describe('g', () => { prepare(); it('h', () => {}); it.each(rows())('i %s', () => {}) });
        test.each([1])('j %i', () => {}); test('j 1', () => {}); for (const k of l) test('m', () => {})";
    assert_eq!(names(source, SectionKind::Test), ["a", "d", "d > f %i", "g > h"]);
}

#[test]
fn code_shares_state_unless_it_is_known_not_to() {
    for (source, is_shared) in [
        (
            "const a = 1; function f(b) { const c = [b]; c.push(Math.abs(a)); b.d = 1; return g(c) } function g() {}",
            false,
        ),
        ("class A { b = []; c() { this.b.push(1) } static d = () => 1 }\nmodule.exports = { A }", false),
        ("const T = { a: 1 }; const U = ['a']; const f = (k) => T[k] + U.includes(k) + Object.keys(T)", false),
        ("let a; beforeEach(() => { a = [] }); test('t', () => { a.push(1); expect(a).toEqual([1]) })", false),
        ("import { test } from 'vitest'; import { join } from 'node:path'; test('t', () => join('a'))", false),
        ("const T = { size: 1, a: [] }; function f() { return T.size + T.a.length }", false),
        (
            "let a; describe('d', () => { beforeEach(() => { b = f() }); let b; it('t', () => b.c()) }); function f() {}",
            false,
        ),
        ("let a = 0; function f() { a++ }", true),
        ("let a; function f() { return a ?? [] } beforeEach(() => { a = f() })", true),
        ("class A { static b = 1 } function f() { const c = A; c.b++ }", true),
        ("const T = { size: { a: 1 } }; function f() { const b = T.size; b.a++ }", true),
        ("let a; function f() { ({ b: [a] } = g) } function g() {}", true),
        ("let a; function f() { { let a } a = 1 }", true),
        ("let a = []; beforeEach(() => { a = a.concat(1) })", true),
        ("const a = new Map(); function f() { return a.get(1) }", true),
        ("const T = { a: [] }; function f() { return T.a }", true),
        ("const T = [2, 1]; function f() { T.sort() }", true),
        ("const R = /a/g; function f() { R.test('a') }", true),
        ("function f() { f.count = 1 }", true),
        ("class A { static b() { this.c = 1 } }", true),
        ("class A { static b = []; c() { A.b.push(1) } }", true),
        ("function f() { globalThis.a }", true),
        ("function f() { process.env.A = '' }", true),
        ("function f() { Object.defineProperty(Date, 'now', {}) }", true),
        ("import a from 'a'; function f() { a() }", true),
        ("test('t', () => { vi.useFakeTimers() })", true),
        ("describe('d', () => { const a = []; it('t', () => a.push(1)) })", true),
        ("function f() { let a = 0; test('t', () => a++) }", true),
        ("module.exports = { a: [] }", true),
    ] {
        // An alias counts only for the other files that use it.
        let shares = |it: &Section| it.kind != SectionKind::Alias && it.mentions(Word::SHARED);
        assert_eq!(sections(source).iter().any(shares), is_shared, "{source}");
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
