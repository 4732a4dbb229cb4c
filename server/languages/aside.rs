//! The names of folders whose projects are there to be read or tested upon, and not to be run with the rest.

const IN_ANY_LANGUAGE: &str = "docs example examples fixtures samples testdata third_party vendor";

/// `own` are those that a language adds, with spaces between them.
pub fn is_aside(name: &str, own: &str) -> bool {
    IN_ANY_LANGUAGE.split(' ').chain(own.split(' ')).any(|aside| aside == name)
}
