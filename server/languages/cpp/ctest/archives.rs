//! The linker takes a member of a static library only if something refers to it, and its initialisers come and go with it.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

use super::session::Session;

impl Session<'_> {
    /// The pieces in which an edit could add one of these to the program, or drop it.
    pub(super) fn deciders(&self, program: usize, acting: &[usize]) -> BTreeSet<usize> {
        let (programs, linked) = (&self.programs, self.model.linked_into(program));
        let archives = self.model.archives(&linked);
        let is_member = |piece: usize| archives.contains(&programs.pieces[piece].target);
        let main: Vec<usize> = programs.sole_definer("main", &linked).into_iter().collect();
        let members =
            acting.iter().copied().filter(|&it| is_member(it) && !main.contains(&it) && self.may_come_or_go(it));
        let members: Vec<usize> = members.collect();
        if members.is_empty() {
            return BTreeSet::new();
        }

        // One chain of references keeps a member in. Files with tests are edited most, so they are tried last.
        let roots = programs.of(&linked).into_iter().filter(|&piece| !is_member(piece)).chain(main.iter().copied());
        let (plain, tests): (Vec<usize>, Vec<usize>) = roots.partition(|&it| self.files_with_tests(it).is_empty());
        let mut referrers: FxHashMap<usize, Option<usize>> = plain.iter().chain(&tests).map(|&it| (it, None)).collect();
        for mut pending in [plain, tests].map(VecDeque::from) {
            while let Some(next) = pending.pop_front() {
                let Some(symbols) = &programs.pieces[next].symbols else { continue };
                let needed = symbols.used.iter().filter(|name| !symbols.optional.contains(*name));
                for piece in needed.filter_map(|name| programs.sole_definer(name, &linked)) {
                    referrers.entry(piece).or_insert_with(|| {
                        pending.push_back(piece);
                        Some(next)
                    });
                }
            }
        }
        if members.iter().any(|member| !referrers.contains_key(member)) {
            // Whatever is linked could begin to refer to it.
            let mut start = programs.of(&linked);
            start.retain(|&piece| !self.model.targets[programs.pieces[piece].target].is_archive());
            start.extend(referrers.into_keys());
            return programs.reach(start, &linked);
        }
        let mut found = BTreeSet::new();
        for mut piece in members {
            while let Some(referrer) = referrers[&piece].filter(|&it| found.insert(it)) {
                piece = referrer;
            }
        }
        found
    }

    /// Not one that nothing can refer to, nor one of GoogleTest or of another project.
    fn may_come_or_go(&self, piece: usize) -> bool {
        let piece = &self.programs.pieces[piece];
        let is_google_test = |(name, is_weak): &(String, bool)| !is_weak && name.starts_with("_ZN7testing");
        piece.object.inputs.first().is_some_and(|source| self.own_file(source).is_some())
            && match &piece.symbols {
                Some(symbols) => !symbols.defined.is_empty() && !symbols.defined.iter().any(is_google_test),
                None => self.may_act(&piece.object.inputs),
            }
    }
}
