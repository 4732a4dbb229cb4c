//! Follows a name through the files that pass it on, to those that define it.

use rustc_hash::FxHashSet;

use super::Linker;
use crate::languages::js::analysis::{EXPORTS, references};
use crate::model::FilePath;
use crate::syntax::Reference;

/// Where a name ends up: a file, and the name that it has there. `*` is all that the file exports.
pub type Origin = (FilePath, String);

impl Linker<'_> {
    pub fn origins(&self, file: &FilePath, name: &str) -> Vec<Origin> {
        let (mut origins, mut undefined, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        // With whether the file was asked by name, and not just through `export *`.
        let mut pending = vec![(file.clone(), name.to_owned(), true)];
        while let Some((file, name, is_named)) = pending.pop() {
            if !seen.insert((file.clone(), name.clone())) {
                continue;
            }
            let facts = self.files.facts(&file).filter(|facts| name != "*" && !facts.exports.contains(&name));
            let Some(facts) = facts else {
                origins.push((file, name));
                continue;
            };
            let passed_on = references(&facts, EXPORTS).iter().filter_map(|reference| match reference {
                Reference::Import { module, name, alias } => Some((module, name.as_ref()?, alias.as_ref())),
                _ => None,
            });
            let named = passed_on.clone().find(|(.., alias)| *alias == Some(&name));
            let ways = named.map(|(module, inner, _)| (module, inner, true)).into_iter();
            let wild =
                passed_on.filter(|(.., alias)| named.is_none() && alias.is_none()).map(|(it, ..)| (it, &name, false));
            for (module, inner, is_named) in ways.chain(wild) {
                pending.extend(self.targets(&file, module).iter().map(|it| (it.path.clone(), inner.clone(), is_named)));
            }
            // CommonJS lists no names.
            if named.is_none() {
                let lists_nothing = facts.exports.is_empty() && references(&facts, EXPORTS).is_empty();
                if is_named || lists_nothing { origins.push((file, name)) } else { undefined.push((file, name)) }
            }
        }
        // A name that no file defines may just have been taken out of any of them.
        let is_defined =
            |(file, name): &Origin| self.files.facts(file).is_none_or(|it| name == "*" || it.exports.contains(name));
        if !origins.iter().any(is_defined) {
            origins.extend(undefined);
        }
        origins
    }
}
