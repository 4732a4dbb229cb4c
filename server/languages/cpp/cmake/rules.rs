//! The files that the compiler read for each object file, as make and Ninja keep them.

use std::path::PathBuf;

use crate::model::name_from_text;

/// The prerequisites of the first rule of a dependency file.
pub fn prerequisites(text: &str) -> Vec<PathBuf> {
    let (mut words, mut characters) = (vec![String::new()], text.chars().peekable());
    while let Some(character) = characters.next() {
        let literal = match character {
            '\\' if characters.next_if_eq(&'\n').is_some() => None,
            '\\' => Some(characters.next_if(|next| matches!(next, ' ' | '#')).unwrap_or('\\')),
            '$' => Some(characters.next_if_eq(&'$').unwrap_or('$')),
            '\n' => break,
            ' ' | '\t' => None,
            other => Some(other),
        };
        match (literal, words.last_mut()) {
            (Some(literal), Some(word)) => word.push(literal),
            _ => words.push(String::new()),
        }
    }
    let after = words.iter().skip_while(|word| !word.ends_with(':')).skip(1);
    after.filter(|word| !word.is_empty()).map(|word| name_from_text(word).into()).collect()
}

/// Each output with its inputs, from `ninja -t deps`.
pub fn ninja_s(text: &str) -> Vec<(PathBuf, Vec<PathBuf>)> {
    let mut found: Vec<(PathBuf, Vec<PathBuf>)> = Vec::new();
    for line in text.lines() {
        match (line.strip_prefix("    "), found.last_mut()) {
            (Some(input), Some((_, inputs))) => inputs.push(name_from_text(input).into()),
            _ => found
                .extend(line.rsplit_once(": #deps ").map(|(output, _)| (name_from_text(output).into(), Vec::new()))),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice;

    #[test]
    fn any_name_survives_a_dependency_file() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let name = |_| {
                (0..random.usize(1..8)).map(|_| random.choice("aé /#$.".chars().collect::<Vec<_>>()).unwrap()).collect()
            };
            let names: Vec<String> = (0..3).map(name).collect();
            let escaped: Vec<_> =
                names.iter().map(|it| it.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$")).collect();
            let text = format!("a\\ b.o: \\\n {}\nother.h:\n", escaped.join(" \\\n "));
            assert_eq!(prerequisites(&text), names.iter().map(PathBuf::from).collect::<Vec<_>>());
        }
    }

    #[test]
    fn damaged_files_give_no_more_than_they_hold() {
        dice::play(1000, |dice| {
            let text = dice
                .mutate_text("a.o: a\\ é.c \\\n $$b.h\nb.o: #deps 2, deps mtime 1 (VALID)\n    b.c\n    /usr/é.h\n\n");
            let logged = ninja_s(&text).into_iter().flat_map(|(_, inputs)| inputs);
            for names in [prerequisites(&text), logged.collect()] {
                assert!(names.iter().map(|name| name.as_os_str().len()).sum::<usize>() <= text.len());
            }
        });
    }
}
