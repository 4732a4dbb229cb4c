//! What a source takes from elsewhere: headers, functions, files and variables.

use std::collections::BTreeSet;

use super::items::Outline;
use super::tokens::{Kind, Token};
use crate::syntax::{Anchor, Location, Reference, Unknown};

const KEYWORDS: &str = "if while for switch return sizeof catch";

#[derive(Default)]
pub struct Found {
    pub references: BTreeSet<Reference>,
    pub unknowns: Vec<(Unknown, u32)>,
    pub reads_positions: bool,
}

/// An include keeps its opening quote or bracket. A function that is called is a `Member` that ends in `()`.
pub fn find(tokens: &[Token], outline: &Outline) -> Found {
    let mut found = Found::default();
    for (index, token) in tokens.iter().enumerate() {
        let ahead = |count: usize| tokens.get(index + count);
        let follows = |marks| index > 0 && tokens[index - 1].is_among(marks);
        let is_called = ahead(1).is_some_and(|next| next.is("(")) && !follows(". ->");
        let unknown = match &*token.text {
            b"include" | b"include_next" | b"import" | b"embed" if token.directive == Some(1) => {
                found.include(ahead(1))
            }
            b"__has_include" | b"__has_include_next" if is_called => found.include(ahead(2)).and(None),
            b"import" if token.directive.is_none() && (token.column == 0 || follows("export")) => Some(Unknown::Import),
            b"__LINE__" | b"source_location" | b"__builtin_LINE" | b"__builtin_COLUMN" | b"stacktrace" => {
                found.reads_positions = true;
                None
            }
            b"environ" | b"__environ" | b"envp" => Some(Unknown::Variable),
            b"dlopen" | b"dlsym" if is_called => Some(Unknown::Import),
            b"system" | b"popen" | b"posix_spawn" | b"execv" | b"execvp" | b"execl" | b"execlp" if is_called => {
                Some(Unknown::Process)
            }
            b"fopen" | b"open" | b"opendir" if is_called => Some(Unknown::Read),
            b"ifstream" | b"fstream" | b"directory_iterator" => Some(Unknown::Read),
            text if token.kind == Kind::Text && memchr::memmem::find(text, b".incbin").is_some() => {
                Some(Unknown::Import)
            }
            _ => None,
        };
        found.unknowns.extend(unknown.map(|unknown| (unknown, token.line)));
        found.references.extend(unknown.map(Reference::Unknown));

        if token.kind == Kind::Text && !follows("include include_next import embed") {
            found.references.extend(file_named_by(token).map(Reference::Data));
        } else if is_called
            && token.is_word()
            && !token.is_loud()
            && !token.is_among(KEYWORDS)
            && is_global(tokens, index)
        {
            let name = token.name();
            found
                .references
                .extend((!outline.private.contains(&*name)).then(|| Reference::Member(format!("{name}()"))));
        }
    }
    found
}

/// Whether the name may be one outside any namespace. `std` passes on those of the C library.
fn is_global(tokens: &[Token], index: usize) -> bool {
    match &tokens[..index] {
        [.., owner, colons] if colons.is("::") && owner.is_word() => colons.is_spaced || owner.is("std"),
        _ => true,
    }
}

impl Found {
    fn include(&mut self, header: Option<&Token>) -> Option<Unknown> {
        let Some(header) = header.filter(|header| header.kind == Kind::Text) else { return Some(Unknown::Import) };
        let module = header.name().trim_end_matches(['"', '>']).to_owned();
        self.references.insert(Reference::Import { module, name: None, alias: None });
        None
    }
}

fn file_named_by(token: &Token) -> Option<Location> {
    let text = token.name();
    let path = text.strip_prefix('"')?.strip_suffix('"')?.trim_start_matches(['/', '.']);
    let (stem, ending) = path.rsplit_once('.')?;
    let is_ending =
        ending.len() < 9 && ending.starts_with(char::is_alphabetic) && ending.chars().all(char::is_alphanumeric);
    (is_ending && !stem.is_empty() && path.len() < 200)
        .then(|| Location { anchor: Anchor::AnyFolder, glob: path.into() })
}
