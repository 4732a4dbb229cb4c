mod facts;
mod hashes;

use super::PythonGrammar;
use crate::syntax::{self, Analysis, MAX_SOURCE_BYTES, Unknown};

fn analyse(source: impl AsRef<[u8]>) -> Analysis {
    syntax::analyse(&PythonGrammar, source.as_ref(), None).analysis
}

#[test]
fn the_queries_compile_and_keep_to_the_vocabulary() {
    assert_eq!(syntax::query_error(&PythonGrammar), None);
}

#[test]
fn what_cannot_be_parsed_is_hashed_as_bytes_and_says_so() {
    let too_large = "x = 1\n".repeat(MAX_SOURCE_BYTES / 6 + 1);
    let too_deep = (0..600).map(|depth| " ".repeat(depth) + "if 'a':\n").collect();
    for source in [too_large, too_deep] {
        let analysis = analyse(&source);
        assert_eq!(analysis.places.unknowns, [(Unknown::Unparsed, 0)]);
        assert_ne!(analysis.hashes.whole, analyse(source + "\n").hashes.whole);
    }
}

#[test]
fn deep_trees_do_not_overflow_the_stack() {
    let depth = 10_000;
    for source in [
        format!("open({}'a'{})", "(".repeat(depth), ")".repeat(depth)),
        format!("import a\nopen(a{})", ".parent".repeat(depth)),
        format!("pytest_plugins = {}{}", "[".repeat(depth), "]".repeat(depth)),
        "import os\na = [a, a]\nb = b / b\ndef f():\n    os.system(a)\n    open(b)\n".to_owned(),
    ] {
        assert_eq!(analyse(source).facts.scopes.len(), 1);
    }
}

#[test]
fn any_text_gives_a_consistent_analysis() {
    let pieces = "def |class |test_a|TestA|(|)|:|\n|\n    |@|pytest.fixture|import |from |.|*|'|\"\"\"|f'{|}|\\|#|=|\
                  open|__file__|/|,|[|]|\r|\0|é|lambda|yield|global |__test__|False|os.environ| in |pytest_a";
    let pieces: Vec<&str> = pieces.split('|').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut source: Vec<u8> = (0..30).flat_map(|_| pieces[random.usize(..pieces.len())].bytes()).collect();
        source.truncate(random.usize(..=source.len()));
        let Analysis { facts, places, .. } = analyse(&source);
        assert_eq!(facts.scopes.len(), places.scopes.len());
        assert!(facts.scopes.iter().enumerate().skip(1).all(|(index, it)| (it.parent as usize) < index));
    }
}

#[test]
fn an_edited_tree_gives_the_same_analysis_as_a_fresh_parse() {
    let point =
        |text: &str| tree_sitter::Point::new(text.matches('\n').count(), text.rsplit('\n').next().unwrap().len());
    let mut random = fastrand::Rng::with_seed(2);
    let tree = syntax::analyse(&PythonGrammar, hashes::SAMPLE.as_bytes(), None).tree.unwrap();
    for _ in 0..200 {
        let (before, after) = hashes::SAMPLE.split_at(random.usize(..hashes::SAMPLE.len()));
        let head = before.to_owned() + ["x", "\n", " ", "(", "'", "#"][random.usize(..6)];
        let mut edited = tree.clone();
        edited.edit(&tree_sitter::InputEdit {
            start_byte: before.len(),
            old_end_byte: before.len(),
            new_end_byte: head.len(),
            start_position: point(before),
            old_end_position: point(before),
            new_end_position: point(&head),
        });
        let source = head + after;
        assert_eq!(
            syntax::analyse(&PythonGrammar, source.as_bytes(), Some(&edited)).analysis,
            analyse(&source),
            "{source}"
        );
    }
}
