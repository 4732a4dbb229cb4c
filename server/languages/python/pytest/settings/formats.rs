//! INI and TOML as pytest reads them, where that differs from what Rust's parsers accept.

/// A file in the dialect of `iniconfig`: no quoting, no comments after a value, and no repeated names.
pub struct Ini(Vec<(String, Vec<(String, String)>)>);

impl Ini {
    /// Nothing if `iniconfig` would refuse the text, or its versions disagree about it.
    pub fn parse(text: &str) -> Option<Ini> {
        let mut ini = Ini(Vec::new());
        for line in text.lines().map(str::trim_end) {
            if line.is_empty() || line.trim_start().starts_with(['#', ';']) {
                continue;
            }
            if let Some(header) = line.strip_prefix('[') {
                let name = header.split(['#', ';']).next()?.trim_end().strip_suffix(']')?;
                if name.is_empty() || name.trim() != name || ini.section(name).is_some() {
                    return None;
                }
                ini.0.push((name.to_owned(), Vec::new()));
                continue;
            }
            let (_, entries) = ini.0.last_mut()?;
            if line.starts_with(char::is_whitespace) {
                let (_, value) = entries.last_mut()?;
                value.extend([if value.is_empty() { "" } else { "\n" }, line.trim_start()]);
            } else {
                let (name, value) = line.split_once(['=', ':'])?;
                if entries.iter().any(|(earlier, _)| earlier == name.trim()) {
                    return None;
                }
                entries.push((name.trim().to_owned(), value.trim().to_owned()));
            }
        }
        Some(ini)
    }

    pub fn section(&self, name: &str) -> Option<&[(String, String)]> {
        self.0.iter().find(|(header, _)| header == name).map(|(_, entries)| entries.as_slice())
    }
}

/// False for a byte order mark, and for whatever Python alone may take for a line end or a space.
pub fn has_plain_characters(text: &str) -> bool {
    text.char_indices().all(|(at, character)| match character {
        ' ' | '\t' | '\n' => true,
        '\r' => text[at..].starts_with("\r\n"),
        _ => !character.is_control() && !character.is_whitespace() && character != '\u{FEFF}',
    })
}

/// False if the text may use what TOML 1.1 added. The `toml` crate accepts that, and most versions of Python do not.
pub fn is_toml_1_0(text: &str) -> bool {
    let mut open = Vec::new();
    let mut rest = text.as_bytes();
    while let [first, tail @ ..] = rest {
        rest = match first {
            b'"' | b'\'' => match after_string(rest) {
                Some(after) => after,
                None => return false,
            },
            b'#' => &rest[memchr::memchr(b'\n', rest).unwrap_or(rest.len())..],
            b'[' | b'{' => {
                open.push(*first);
                tail
            }
            b']' | b'}' => {
                open.pop();
                tail
            }
            b'\n' if open.last() == Some(&b'{') => return false,
            b',' if tail.trim_ascii_start().starts_with(b"}") => return false,
            // A time, which may now leave out its seconds.
            b':' => return false,
            _ => tail,
        };
    }
    true
}

/// What follows the string at the start of the text. Nothing if it has one of the new escapes, or no end.
fn after_string(text: &[u8]) -> Option<&[u8]> {
    let quote = text[0];
    let delimiter = &text[..if text.starts_with(&[quote; 3]) { 3 } else { 1 }];
    let mut rest = &text[delimiter.len()..];
    while !rest.starts_with(delimiter) {
        rest = match rest {
            [b'\\', b'e' | b'x', ..] if quote == b'"' => return None,
            [b'\\', _, tail @ ..] if quote == b'"' => tail,
            _ => rest.get(1..)?,
        };
    }
    // A long string may end with quotes of its own.
    let closing = if delimiter.len() == 1 { 1 } else { rest.iter().take_while(|&&it| it == quote).count() };
    Some(&rest[closing..])
}
