//! Where a name is that of a variable or a type parameter, going by the tree.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::tokens::Tokens;
use crate::syntax::Match;

/// By name, sorted ranges of bytes that do not overlap.
#[derive(Default)]
pub struct Locals<'a>(FxHashMap<&'a str, Vec<Range<usize>>>);

impl<'a> Locals<'a> {
    pub fn new(tokens: &Tokens<'a>, matches: &[Match]) -> Locals<'a> {
        let token_at = |byte: usize| tokens.list.partition_point(|it| it.start < byte);
        let mut regions: FxHashMap<&str, Vec<Range<usize>>> = FxHashMap::default();
        for found in matches.iter().filter(|it| !it.node.has_error() && !it.value.is_some_and(|it| it.has_error())) {
            let first = token_at(found.node.start_byte());
            // An attribute may turn the binding off.
            if tokens.before(first, 1) == "]" {
                continue;
            }
            let rest_of_block = || {
                let end = tokens.inside(tokens.list.get(first)?.group?).end;
                Some(found.node.end_byte()..tokens.list.get(end)?.start)
            };
            let Some(region) = found.value.map(|it| it.byte_range()).or_else(rest_of_block) else { continue };
            let pattern = found.name.unwrap_or(found.node);
            for at in token_at(pattern.start_byte())..token_at(pattern.end_byte()) {
                let is_bound = |name: &&str| {
                    pattern.kind() == "type_identifier"
                        || (!name.starts_with(char::is_uppercase)
                            && tokens.before(at, 1) != "::"
                            && (pattern.kind() == "identifier"
                                || !matches!(tokens.text(at + 1), "::" | "(" | "{" | "!" | ":")))
                };
                if let Some(name) = tokens.name(at).filter(is_bound) {
                    let start = tokens.list[at].start;
                    regions.entry(name).or_default().extend([start..start + 1, region.clone()]);
                }
            }
        }
        for ranges in regions.values_mut() {
            ranges.sort_unstable_by_key(|it| it.start);
            ranges.dedup_by(|next, kept| {
                let overlaps = next.start <= kept.end;
                kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
                overlaps
            });
        }
        Locals(regions)
    }

    pub fn binds(&self, name: &str, byte: usize) -> bool {
        let Some(ranges) = self.0.get(name) else { return false };
        ranges.get(ranges.partition_point(|it| it.end <= byte)).is_some_and(|it| it.start <= byte)
    }
}
