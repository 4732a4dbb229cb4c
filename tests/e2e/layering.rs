//! Keeps the imports between the folders of `server/` pointing one way.

use std::path::Path;

use crate::harness::{repository, walk};

/// Each folder may use only those before it.
const LAYERS: [&str; 14] = [
    "platform",
    "model",
    "syntax",
    "graph",
    "store",
    "process",
    "languages",
    "protocol",
    "workspace",
    "reports",
    "lsp",
    "daemon",
    "mcp",
    "cli",
];

#[test]
fn folders_use_only_those_before_them() {
    let server = repository("server");
    let rank = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let mut downward = 0;
    let mut upward = Vec::new();
    for path in walk(&server).iter().filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let file = path.strip_prefix(&server).unwrap();
        if ["main.rs", "build.rs", "dice.rs"].map(Path::new).contains(&file) {
            continue;
        }
        let module = file.with_extension("");
        let layer = module.iter().next().unwrap().to_str().unwrap();
        let own = rank(layer).unwrap_or_else(|| panic!("server/{layer} has no place in LAYERS"));
        let depth = module.iter().filter(|part| *part != "mod").count();
        for used in top_level_names(&std::fs::read_to_string(path).unwrap(), depth) {
            match rank(&used) {
                Some(other) if other > own => upward.push(format!("server/{} uses {used}", file.display())),
                Some(_) => downward += 1,
                None => {}
            }
        }
    }
    assert!(downward > 0, "no import between folders was found, so this test no longer sees them");
    assert!(upward.is_empty(), "{}", upward.join("\n"));
}

#[test]
fn only_the_platform_folder_and_the_tracers_name_a_system() {
    let (server, allowed) = (repository("server"), ["platform", "process/trace", "process/meter", "build.rs"]);
    let names_one = |path: &&std::path::PathBuf| {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        text.contains("target_os = \"") && path.extension().is_some_and(|it| it == "rs") && text.contains("cfg")
    };
    let files = walk(&server);
    let (own, stray): (Vec<_>, Vec<_>) =
        files.iter().filter(names_one).partition(|path| allowed.iter().any(|it| path.starts_with(server.join(it))));
    assert!(!own.is_empty() && stray.is_empty(), "{stray:?}");
}

#[test]
fn every_form_of_path_is_seen() {
    let source = "use crate::{cli::{a, b}, lsp};\n// crate::daemon\nfn f() { super::super::store::g(crate::graph::H) }";
    assert_eq!(top_level_names(source, 2), ["cli", "lsp", "graph", "store"]);
}

/// The names that a module, `depth` levels down, takes from the crate's root.
fn top_level_names(source: &str, depth: usize) -> Vec<String> {
    let code: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let mut names = Vec::new();
    for prefix in ["crate::".to_owned(), "super::".repeat(depth)] {
        for (start, _) in code.match_indices(&prefix) {
            names.extend(first_segments(&code[start + prefix.len()..]));
        }
    }
    names
}

/// `a` for `a::b`, and `a` and `c` for `{a::{b}, c}`.
fn first_segments(path: &str) -> Vec<String> {
    let word = |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    if !path.starts_with('{') {
        return vec![word(path)];
    }
    let mut segments = Vec::new();
    let mut depth = 0;
    for (index, character) in path.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, '{' | ',') => segments.push(word(&path[index + 1..])),
            _ => {}
        }
    }
    segments
}
