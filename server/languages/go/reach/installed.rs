//! Which of the project's methods installed code can call: those that its interfaces name, or by reflection any.

use memchr::memmem;
use rustc_hash::FxHashSet;

use crate::languages::go::published::{Described, Published};
use crate::model::read_file;

const REFLECTIONS: [&str; 3] = [".MethodByName(", ".Method(", ".Methods()"];

#[derive(Default)]
pub struct Calls {
    pub names: FxHashSet<String>,
    /// Any exported method may be called.
    pub are_open: bool,
}

impl Calls {
    /// For a program with these imports, which `published` must have learnt.
    pub fn of<'a>(published: &Published, imports: impl Iterator<Item = &'a str>) -> Calls {
        let (mut pending, mut seen) = (imports.map(String::from).collect::<Vec<_>>(), FxHashSet::default());
        // The compiler declares `error`.
        let mut all = Calls { names: ["Error".into()].into_iter().collect(), are_open: false };
        while let Some(path) = pending.pop() {
            if path == "C" || !seen.insert(path.clone()) {
                continue;
            }
            let Some(package) = published.get(&path) else { return Calls { are_open: true, ..all } };
            let own = package.calls.get_or_init(|| read(&path, &package));
            all.names.extend(own.names.iter().cloned());
            all.are_open |= own.are_open;
            pending.extend(package.imports.iter().cloned());
        }
        all
    }
}

fn read(path: &str, package: &Described) -> Calls {
    let mut calls = Calls::default();
    // These call a method only for another package that asks them to.
    let is_machinery = matches!(path.split('/').next(), Some("reflect" | "runtime" | "internal"));
    let may_reflect = !is_machinery && package.imports.iter().any(|it| it == "reflect");
    for name in package.go_files.iter().chain(&package.cgo_files) {
        let Some(text) = read_file(&package.dir.join(name)) else { return Calls { are_open: true, ..calls } };
        calls.are_open |= may_reflect && REFLECTIONS.iter().any(|it| memmem::find(&text, it.as_bytes()).is_some());
        calls.names.extend(interface_methods(&text));
    }
    calls
}

/// There is too much installed code to parse, so this may also take words from comments and strings.
fn interface_methods(text: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    for at in memmem::find_iter(text, "interface") {
        let Some(mut rest) = text[at + "interface".len()..].trim_ascii_start().strip_prefix(b"{") else { continue };
        let mut depth = 1;
        while depth > 0 && !rest.is_empty() {
            let until = |end: &str| memmem::find(rest, end.as_bytes()).map_or(rest.len(), |at| at + end.len());
            let word =
                rest.iter().take_while(|it| it.is_ascii_alphanumeric() || !it.is_ascii() || **it == b'_').count();
            if word > 0 && !rest[0].is_ascii_lowercase() && rest[word..].trim_ascii_start().starts_with(b"(") {
                names.push(String::from_utf8_lossy(&rest[..word]).into_owned());
            }
            depth += i32::from(rest[0] == b'{') - i32::from(rest[0] == b'}');
            rest = match rest {
                [b'/', b'/', ..] => &rest[until("\n")..],
                [b'/', b'*', ..] => &rest[until("*/")..],
                _ => &rest[word.max(1)..],
            };
        }
    }
    names
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_methods_of_interfaces_are_found_wherever_they_stand() {
        let text = "type A interface {\n// Not() }\nOne(x interface{}) /* } */\nTwo() struct{}\nown()\nÉcrit()\n}\n\
                    func Plain() { v.(interface{ Unwrap() error }).Other() } // interface {";
        assert_eq!(super::interface_methods(text.as_bytes()), ["One", "Two", "Écrit", "Unwrap"]);
    }
}
