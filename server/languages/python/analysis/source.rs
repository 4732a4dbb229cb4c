//! What CPython and other tools see in a file's bytes and comments, where tree-sitter sees nothing.

use std::collections::BTreeSet;

use memchr::{memchr, memchr_iter, memmem};

use crate::syntax::Fidelity;

/// The grammar's scanner overruns its buffer and aborts at some 400 levels of indentation. CPython stops at 100.
const MAX_INDENTATIONS: usize = 300;

const DIRECTIVES: &[&str] =
    &["noqa", "type:", "pragma", "ruff:", "flake8:", "fmt:", "pylint:", "pyright:", "mypy:", "ty:", "isort:"];

pub fn fidelity(source: &[u8], had_mark: bool) -> Fidelity {
    if has_too_many_indentations(source) {
        return Fidelity::Unparsable;
    }
    // CPython ends a line at a lone carriage return, even in a comment, and rejects NUL anywhere.
    let has_lone_return = memchr_iter(b'\r', source).any(|at| source.get(at + 1) != Some(&b'\n'));
    let is_exact = !has_lone_return && memchr(0, source).is_none() && decodes_plainly(source, had_mark);
    if is_exact { Fidelity::Exact } else { Fidelity::Approximate }
}

pub fn is_directive(comment: &[u8], line: usize) -> bool {
    let begins_directive = |at: usize| {
        let rest = comment[at + 1..].trim_ascii_start();
        DIRECTIVES.iter().any(|it| rest.get(..it.len()).is_some_and(|word| word.eq_ignore_ascii_case(it.as_bytes())))
    };
    (line == 0 && comment.starts_with(b"#!"))
        || (line < 2 && declared_encoding(comment).is_some())
        // Several directives may share a comment.
        || memchr_iter(b'#', comment).any(begins_directive)
}

/// Whether the file decodes without an error, and each ASCII byte stands for itself.
fn decodes_plainly(source: &[u8], had_mark: bool) -> bool {
    let is_utf8 = str::from_utf8(source).is_ok();
    let comments = source.split(|&byte| byte == b'\n').take(2).map(<[u8]>::trim_ascii_start);
    let mut encodings = comments.filter(|line| line.starts_with(b"#")).filter_map(declared_encoding);
    // A declaration on the second line counts only below a comment or a blank line.
    let is_heeded = !source.split(|&byte| byte == b'\n').next().is_some_and(is_code);
    match encodings.next().filter(|_| is_heeded).as_deref() {
        None | Some("utf-8") => is_utf8,
        Some(_) if had_mark => false,
        Some("utf8") => is_utf8,
        Some("latin-1" | "latin1" | "iso-8859-1" | "iso-8859-15") => true,
        Some("ascii" | "us-ascii" | "cp1252") => source.is_ascii(),
        Some(_) => false,
    }
}

fn is_code(line: &[u8]) -> bool {
    line.trim_ascii_start().first().is_some_and(|&byte| byte != b'#')
}

/// The name after `coding:` or `coding=`, as PEP 263 has it.
fn declared_encoding(comment: &[u8]) -> Option<String> {
    memmem::find_iter(comment, b"coding").find_map(|at| {
        let [b':' | b'=', rest @ ..] = &comment[at + "coding".len()..] else { return None };
        let name = rest.trim_ascii_start().iter().take_while(|it| it.is_ascii_alphanumeric() || b"-_.".contains(it));
        let name: String = name.map(|&it| if it == b'_' { '-' } else { char::from(it.to_ascii_lowercase()) }).collect();
        (!name.is_empty()).then_some(name)
    })
}

fn has_too_many_indentations(source: &[u8]) -> bool {
    // So many different widths need at least this much white space.
    if source.len() < MAX_INDENTATIONS * MAX_INDENTATIONS / 16 {
        return false;
    }
    let width = |newline: usize| -> usize {
        let indentation = source[newline + 1..].iter().take_while(|&&byte| matches!(byte, b' ' | b'\t'));
        indentation.map(|&byte| if byte == b'\t' { 8 } else { 1 }).sum()
    };
    memchr_iter(b'\n', source).map(width).collect::<BTreeSet<usize>>().len() > MAX_INDENTATIONS
}
