//! The code that V8 was given for a module, and where each piece of it comes from. Offsets count UTF-16 units, as V8's do.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use oxc_sourcemap::SourceMap;
use regex::Regex;

use super::wire::Function;

const MAP: &str = "//# sourceMappingURL=data:application/json;";
/// What Vitest and Jest 29 put before a module's first line.
static WRAPPER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^('use strict';async \([\w,]*\)=>\{\{|\(\{"Object\.<anonymous>":function\([\w,]*\)\{)"#)
        .expect("a valid constant")
});
/// Compilers give these names to functions of their own.
const MADE_UP: [&str; 5] = ["", "get", "set", "value", "default"];

struct Text {
    units: Vec<u16>,
    /// Where each line begins.
    lines: Vec<usize>,
}

impl Text {
    fn new(text: &str) -> Text {
        let units: Vec<u16> = text.encode_utf16().collect();
        let ends = units.iter().enumerate().filter(|(_, unit)| **unit == u16::from(b'\n')).map(|(at, _)| at + 1);
        Text { lines: std::iter::once(0).chain(ends).collect(), units }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|start| *start <= offset) - 1
    }

    fn find(&self, name: &[u16], from: usize, until: usize) -> Option<usize> {
        let within = self.units.get(from..until.min(self.units.len()))?;
        Some(from + within.windows(name.len()).position(|it| it == name)?)
    }
}

/// An offset in the code, and the one in the source that it comes from.
#[derive(Clone, Copy)]
pub struct Mark {
    pub place: usize,
    pub origin: usize,
}

enum Way {
    /// The code holds the source as it is, from this offset on.
    Verbatim(usize),
    /// In the order of the code.
    Mapped(Text, Vec<Mark>),
}

pub struct Compiled {
    source: Text,
    /// The number of bytes before each unit of the source, and in all of it.
    bytes: Vec<u32>,
    way: Way,
}

impl Compiled {
    /// Nothing if the code cannot be traced to this very source. `name` is that of its file.
    pub fn new(code: &str, source: &str, name: &str) -> Option<Compiled> {
        let (source, mut bytes) = (without_mark(source), vec![0]);
        for (at, character) in source.char_indices() {
            bytes.extend(std::iter::repeat_n((at + character.len_utf8()) as u32, character.len_utf16()));
        }
        let text = Text::new(source);
        let way = match memchr::memmem::find(code.as_bytes(), source.as_bytes()) {
            Some(at) => Way::Verbatim(code.get(..at)?.encode_utf16().count()),
            None => mapped(code, source, &text, name)?,
        };
        Some(Compiled { source: text, bytes, way })
    }

    /// In the order of the code. Nothing if the map is at odds with the functions that V8 found.
    pub fn marks(&self, functions: &[Function]) -> Option<Vec<Mark>> {
        match &self.way {
            Way::Mapped(code, marks) => {
                functions.iter().all(|it| self.is_misplaced(code, marks, it) != Some(true)).then(|| marks.clone())
            }
            // The places on both sides of each function's ends stand in for a map.
            Way::Verbatim(shift) => {
                let ends = functions.iter().flat_map(|it| [it.start, it.end]);
                let mut places: Vec<usize> = ends.flat_map(|end| [end.saturating_sub(1), end]).collect();
                places.retain(|place| (*shift..=shift + self.source.units.len()).contains(place));
                places.sort_unstable();
                Some(places.into_iter().map(|place| Mark { place, origin: place - shift }).collect())
            }
        }
    }

    /// Whether the map leads from a function's name to a line without it, as it does once lines have moved unannounced.
    fn is_misplaced(&self, code: &Text, marks: &[Mark], function: &Function) -> Option<bool> {
        if MADE_UP.contains(&&*function.name) {
            return None;
        }
        let (name, start): (Vec<u16>, _) = (function.name.encode_utf16().collect(), function.start);
        let at = code.find(&name, start.saturating_sub(name.len() + 3), start.saturating_add(name.len() + 16))?;
        let mark = marks[..marks.partition_point(|it| it.place <= at)].last().filter(|it| it.place >= at.min(start))?;
        let line = self.source.line_at(mark.origin);
        let end = self.source.lines.get(line + 1).copied().unwrap_or(usize::MAX);
        let is_on_line = self.source.find(&name, self.source.lines[line], end).is_some();
        Some(!is_on_line && self.source.find(&name, 0, usize::MAX).is_some())
    }

    /// The line, and the column in bytes. An offset beyond the source means its end.
    pub fn position(&self, origin: usize) -> (u32, u32) {
        let origin = origin.min(self.source.units.len());
        let line = self.source.line_at(origin);
        (line as u32, self.bytes[origin] - self.bytes[self.source.lines[line]])
    }
}

fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn mapped(code: &str, source: &str, text: &Text, name: &str) -> Option<Way> {
    let (code, comment) = code.split_at(memchr::memmem::rfind(code.as_bytes(), MAP.as_bytes())?);
    let encoded = comment.split_once("base64,")?.1.lines().next()?.trim_end();
    let json = String::from_utf8(STANDARD.decode(encoded).ok()?).ok()?;
    let map = SourceMap::from_json_string(&json).ok().filter(|map| map.get_sources().len() == 1)?;
    // The map of a built file leads to other files.
    let is_named = || map.get_source(0).is_some_and(|path| path.rsplit('/').next() == Some(name));
    map.get_source_content(0).map_or_else(is_named, |content| without_mark(content) == source).then_some(())?;

    let (wrapper, code) = (WRAPPER.find(code).map_or(0, |it| it.end()), Text::new(code));
    let is_word = |unit: u16| u8::try_from(unit).is_ok_and(|it| it.is_ascii_alphanumeric() || b"_$".contains(&it));
    let (mut marks, mut alike) = (Vec::<Mark>::new(), 0);
    for token in map.get_tokens().filter(|token| token.get_source_id().is_some()) {
        let starts = code.lines.get(token.get_dst_line() as usize).zip(text.lines.get(token.get_src_line() as usize));
        let Some((&line, &source_line)) = starts else { continue };
        let place = line.max(wrapper) + token.get_dst_col() as usize;
        let (origin, unit) = (source_line + token.get_src_col() as usize, code.units.get(place));
        // Where two maps were made into one, the punctuation after a function has the origin of its last token.
        if marks.last().is_none_or(|last| last.origin != origin) || unit.is_some_and(|unit| is_word(*unit)) {
            marks.push(Mark { place, origin });
            alike += usize::from(unit == text.units.get(origin));
        }
    }
    // A plugin that moves code without saying so leaves a map that fits only by chance.
    (alike > marks.len() / 3 && marks.is_sorted_by_key(|mark| mark.place)).then_some(Way::Mapped(code, marks))
}
