//! Finds the stretches of a source from which no code ran.

use super::compiled::Compiled;
use super::wire::Function;
use crate::model::Idle;

/// Says of each place in one script's source which function its code is in. Functions are numbered from 1, and the top
/// level is 0.
pub struct Owners<'a> {
    compiled: &'a Compiled,
    parents: Vec<usize>,
    /// In the order of the source: the first and the last offset, and the owner.
    stretches: Vec<(usize, usize, usize)>,
}

impl<'a> Owners<'a> {
    /// The functions are in the order of the code, an outer one first.
    pub fn new(compiled: &'a Compiled, functions: &[Function]) -> Option<Owners<'a>> {
        let (mut parents, mut owner) = (vec![0], 0);
        let around = |parents: &[usize], mut owner: usize, place| {
            while owner > 0 && functions[owner - 1].end <= place {
                owner = parents[owner];
            }
            owner
        };
        let mut owner_at = |place| {
            while let Some(next) = functions.get(parents.len() - 1).filter(|next| next.start <= place) {
                parents.push(around(&parents, owner, next.start));
                owner = parents.len() - 1;
            }
            owner = around(&parents, owner, place);
            owner
        };
        let mut owned: Vec<_> = compiled.marks(functions)?.iter().map(|it| (it.origin, owner_at(it.place))).collect();
        owner_at(usize::MAX);
        owned.sort();
        let runs = owned.chunk_by(|one, other| one.1 == other.1);
        let stretches = runs.map(|run| (run[0].0, run[run.len() - 1].0, run[0].1)).collect();
        Some(Owners { compiled, parents, stretches })
    }

    /// `ran` has indices into the functions.
    pub fn idle_but(&self, ran: &[usize]) -> Vec<Idle> {
        let mut is_live = vec![false; self.parents.len()];
        is_live[0] = true;
        for mut function in ran.iter().filter(|&&index| index < self.parents.len() - 1).map(|index| index + 1) {
            while !std::mem::replace(&mut is_live[function], true) {
                function = self.parents[function];
            }
        }
        // For a function that did not run, the outermost of that kind around it.
        let mut outermost: Vec<Option<usize>> = Vec::new();
        for (function, &parent) in self.parents.iter().enumerate() {
            outermost.push((!is_live[function]).then(|| outermost[parent].unwrap_or(function)));
        }

        let position = |origin| self.compiled.position(origin);
        let (mut idle, mut until) = (Vec::new(), usize::MAX);
        for run in self.stretches.chunk_by(|one, other| outermost[one.2] == outermost[other.2]).rev() {
            let ((first, _, owner), (_, last, _)) = (run[0], run[run.len() - 1]);
            match outermost[owner] {
                Some(_) => idle.push(Idle { first: position(first), last: position(last), until: position(until) }),
                None => until = first,
            }
        }
        idle.reverse();
        idle
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde_json::json;

    use super::*;

    /// The first and the last place of each idle stretch, when only the first of two functions has run.
    fn idle(code: &str, source: &str) -> Option<Vec<[(u32, u32); 2]>> {
        let offset = |at: usize| code[..at].encode_utf16().count();
        let function = |name: &str| {
            let start = code.find(&format!("function {name}")).unwrap();
            let end = start + code[start..].find('}').unwrap() + 1;
            Function { start: offset(start), end: offset(end), name: name.into() }
        };
        let compiled = Compiled::new(code, source, "a.ts")?;
        let owners = Owners::new(&compiled, &[function("one"), function("two")])?;
        Some(owners.idle_but(&[0]).iter().map(|it| [it.first, it.last]).collect())
    }

    #[test]
    fn columns_are_bytes_whatever_v8_counts() {
        let source = "\r\n'😀é'; function one() {} function two() {}";
        let found = idle(&format!("/* ü */{source}"), &format!("\u{feff}{source}"));
        assert_eq!(found, Some(vec![[(1, 28), (1, 44)]]));
    }

    #[test]
    fn a_map_counts_only_if_it_fits() {
        let source = "function one(): void {}\nfunction two(): void {}\n";
        let with_map = |mappings: &str, content: &str| {
            let map = json!({
                "version": 3, "names": [], "sources": ["a.ts"], "sourcesContent": [content], "mappings": mappings,
            });
            let comment =
                format!("//# sourceMappingURL=data:application/json;base64,{}", STANDARD.encode(map.to_string()));
            idle(&format!("function one() {{}}\nfunction two() {{}}\n{comment}"), source)
        };
        assert_eq!(with_map("AAAA,eAAqB;AACrB,eAAqB", source), Some(vec![[(1, 0), (1, 21)]]));
        assert_eq!(with_map("AACA,eAAqB;AADrB,eAAqB", source), None, "the lines are swapped");
        assert_eq!(with_map("AAAA,eAAqB;AACrB,eAAqB", "another file"), None);
        assert_eq!(with_map("!", source), None);
    }
}
