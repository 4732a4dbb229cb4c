//! The archives and objects that cgo hands to the linker. A test program is linked anew each time, so they count.

use super::analysis::uses_cgo;
use super::package::Package;
use crate::model::{InputKey, Root, name_from_text, text_from_name};

/// `settings` are the linker flags of every package.
pub fn inputs(root: &Root, package: &Package, settings: &str) -> Vec<InputKey> {
    if !package.uses_cgo() {
        return Vec::new();
    }
    let folder = root.absolute(&package.folder);
    let sources = package.active(false).filter(|source| uses_cgo(&source.facts));
    let texts: Vec<String> = sources.map(|source| root.text(&source.path)).collect();
    let lines = texts.iter().flat_map(|text| text.lines());
    let flags = lines.filter_map(|line| Some(line.split_once("#cgo")?.1.split_once("LDFLAGS:")?.1)).chain([settings]);
    let words = flags.flat_map(|flags| shlex::split(flags).unwrap_or_default());
    let own = text_from_name(folder.as_os_str());
    let mut words = words.map(|word| word.replace("${SRCDIR}", &own));

    let (mut files, mut places, mut names) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        let mut value = |rest: &str| if rest.is_empty() { words.next().unwrap_or_default() } else { rest.to_owned() };
        match word.split_at_checked(2) {
            Some(("-L", rest)) => places.push(value(rest)),
            Some(("-l", rest)) => match value(rest) {
                name if name.starts_with(':') => names.push(name[1..].to_owned()),
                name => names.extend([format!("lib{name}.a"), format!("lib{name}.so")]),
            },
            _ => files.extend(word.split(',').filter(|it| it.ends_with(".a") || it.ends_with(".o")).map(str::to_owned)),
        }
    }
    files.extend(places.iter().flat_map(|place| names.iter().map(move |name| format!("{place}/{name}"))));
    files.iter().map(|file| InputKey::Bytes(root.key(folder.join(name_from_text(file))))).collect()
}
