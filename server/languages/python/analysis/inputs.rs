//! What code takes from outside itself: environment variables, files and other programs.

use super::findings::Findings;
use super::imports;
use super::module::{Call, last_part};
use super::values::{COMPUTED, SCRATCH, THIS_FILE, THIS_PACKAGE, is_literal};
use crate::syntax::{Anchor, Location, Node, Reference, Unknown};

pub fn lookup<'a>(findings: &mut Findings<'_, 'a>, mapping: &str, key: Node<'a>) {
    // A bare `environ` is a WSGI request more often than the result of `from os import *`.
    if matches!(mapping, "os.environ" | "os.environb")
        && let Some(name) = findings.values.literal(key).filter(|it| !it.is_empty())
    {
        findings.add(key, Reference::Variable(name));
    }
}

pub fn call<'a>(findings: &mut Findings<'_, 'a>, call: &Call<'a>) -> Option<()> {
    let node = call.node;
    let owner = call.callee.rsplit_once('.').map_or("", |(owner, _)| owner);
    let is_method = call.receiver.is_some_and(|it| findings.module.import_of(it).is_none());
    match (owner, call.method()) {
        ("os" | "", "getenv" | "getenvb") => lookup(findings, "os.environ", call.argument(0, "key")?),
        ("os.environ" | "os.environb", "get" | "pop" | "setdefault") => {
            lookup(findings, owner, call.argument(0, "key")?)
        }

        ("subprocess", "run" | "call" | "check_call" | "check_output" | "Popen" | "getoutput" | "getstatusoutput")
        | ("asyncio" | "asyncio.subprocess", "create_subprocess_exec" | "create_subprocess_shell")
        | ("pexpect" | "pty", "spawn" | "run")
        | ("os", "system" | "popen") => process(findings, call),
        ("os", name) if ["exec", "spawn", "posix_spawn"].iter().any(|it| name.starts_with(it)) => {
            process(findings, call);
        }
        ("runpy", "run_path") => load_file(findings, call.argument(0, "path_name")?),
        ("importlib.util", "spec_from_file_location") => load_file(findings, call.argument(1, "location")?),

        ("", "open") if call.receiver.is_none() => open(findings, call.argument(0, "file")?, call.argument(1, "mode")),
        ("builtins" | "io" | "codecs" | "gzip" | "bz2" | "lzma" | "tarfile" | "tokenize" | "aiofiles", "open")
        | ("zipfile", "ZipFile") => open(findings, call.argument(0, "file")?, call.argument(1, "mode")),
        ("shutil", "copy" | "copy2" | "copyfile") => read(findings, node, call.argument(0, "src"), ""),
        ("shutil", "copytree") | ("os", "walk") => read(findings, node, call.positional().next(), "/**"),
        ("os", "listdir" | "scandir") => read(findings, node, call.argument(0, "path"), "/*"),
        ("glob", "glob" | "iglob")
        | ("pkgutil", "get_data")
        | ("pkg_resources", "resource_string" | "resource_stream" | "resource_filename")
        | ("importlib.resources" | "importlib_resources", "read_text" | "read_binary" | "open_text" | "open_binary")
        | ("importlib.resources" | "importlib_resources", "path")
        | (_, "glob" | "rglob" | "iterdir") => read(findings, node, Some(node), ""),
        (_, "read_text" | "read_bytes") => read(findings, node, Some(call.receiver?), ""),
        (_, "open") if is_method => {
            // Many things have an `open`. A path's takes a mode first, if anything.
            let mode = call.argument(0, "mode");
            let is_mode = |text: String| text.len() <= 3 && text.chars().all(|it| "rwaxbt+".contains(it));
            if mode.is_none_or(|it| it.kind() == "string" && is_mode(findings.module.text(it).replace(['"', '\''], "")))
            {
                open(findings, call.receiver?, mode);
            }
        }
        // Evaluating the path keeps its parts from being taken for inputs.
        (_, "write_text" | "write_bytes" | "touch" | "mkdir" | "unlink") if is_method => {
            findings.values.of(call.receiver?);
        }
        ("os.path" | "posixpath", "join") | (_, "Path" | "joinpath" | "with_name" | "with_suffix") => {
            path(findings, node)
        }
        (_, "join") if is_method && findings.values.of(call.receiver?).contains(SCRATCH) => {
            call.positional().for_each(|it| drop(findings.values.of(it)));
        }
        _ => {}
    }
    Some(())
}

/// A path that is built, wherever it goes afterwards.
pub fn path<'a>(findings: &mut Findings<'_, 'a>, node: Node<'a>) {
    if !findings.values.has_seen(node)
        && let Some(location) = locate(&findings.values.of(node))
        // This asks whether some folder is a package, and would link to every one.
        && (location.anchor, location.glob.as_str()) != (Anchor::AnyFolder, "__init__.py")
    {
        findings.add(node, Reference::Data(location));
    }
}

/// A string that looks like the name of a data file, which some helper may open.
pub fn literal<'a>(findings: &mut Findings<'_, 'a>, node: Node<'a>) {
    let is_worth_a_look = !findings.values.has_seen(node) && findings.module.text(node).contains('.');
    if is_worth_a_look
        && let Some(name) = findings.values.literal(node).filter(|it| is_file_name(it) && !it.ends_with(".py"))
        && let Some(location) = locate(&format!("{COMPUTED}/{name}"))
    {
        findings.add(node, Reference::Data(location));
    }
}

fn open<'a>(findings: &mut Findings<'_, 'a>, path: Node<'a>, mode: Option<Node<'a>>) {
    if mode.and_then(|it| findings.values.literal(it)).is_some_and(|it| it.starts_with(['w', 'a', 'x'])) {
        findings.values.of(path);
    } else {
        read(findings, path, Some(path), "");
    }
}

/// A read of `path` followed by `suffix`. Without a path, it is the working folder.
fn read<'a>(findings: &mut Findings<'_, 'a>, node: Node<'a>, path: Option<Node<'a>>, suffix: &str) {
    let value = path.map_or_else(|| ".".into(), |it| findings.values.of(it)) + suffix;
    if value.contains(SCRATCH) {
        return;
    }
    let name = value.rsplit('/').next().unwrap_or_default();
    let is_adrift = value.starts_with(COMPUTED) && name.contains([COMPUTED, '*']);
    if is_adrift || (!name.is_empty() && name.chars().all(|it| it == COMPUTED)) {
        findings.add(node, Reference::Unknown(Unknown::Read));
    }
    if let Some(location) = locate(&value) {
        findings.add(node, Reference::Data(location));
    }
}

fn load_file<'a>(findings: &mut Findings<'_, 'a>, path: Node<'a>) {
    let value = findings.values.of(path);
    match locate(&value) {
        Some(location) => findings.add(path, Reference::Script(location)),
        None if value.contains(SCRATCH) => {}
        None => findings.add(path, Reference::Unknown(Unknown::Import)),
    }
}

fn process<'a>(findings: &mut Findings<'_, 'a>, call: &Call<'a>) {
    findings.add(call.node, Reference::Unknown(Unknown::Process));
    let mut words = Vec::new();
    for argument in call.positional().chain(call.keyword("args")) {
        match findings.values.list(argument).as_slice() {
            [line] => words.extend(line.split(' ').map(str::to_owned)),
            list => words.extend_from_slice(list),
        }
    }
    for (index, word) in words.iter().enumerate() {
        // `git commit -m` takes a message.
        let program = words[0].rsplit('/').next().unwrap_or_default();
        if index > 0 && words[index - 1] == "-m" && (program.starts_with("python") || !is_literal(program)) {
            imports::run_module(findings, call.node, word);
        } else if let Some(location) = locate(word).filter(|_| word.contains(['/', '.', THIS_FILE])) {
            let reference = if last_part(word) == "py" { Reference::Script } else { Reference::Data };
            findings.add(call.node, reference(location));
        }
    }
}

fn is_file_name(text: &str) -> bool {
    let Some((stem, extension)) = text.rsplit_once('.') else { return false };
    let is_extension = extension.len() <= 10
        && extension.starts_with(|it: char| it.is_ascii_alphabetic())
        && extension.chars().all(|it| it.is_ascii_alphanumeric());
    let is_stem = !stem.is_empty() && stem.chars().all(|it| it.is_alphanumeric() || "_-./".contains(it));
    is_extension && is_stem && !stem.starts_with('/')
}

/// Nothing for a path that is temporary or absolute, or so vague that it could mean any file.
fn locate(value: &str) -> Option<Location> {
    if value.contains(SCRATCH) || value.starts_with('/') {
        return None;
    }
    let is_computed = |part: &str| part.chars().all(|it| matches!(it, COMPUTED | THIS_PACKAGE));
    let (mut anchor, mut parts) = (Anchor::WorkingFolder, Vec::<String>::new());
    let mut is_vague = false;
    for part in value.split('/').filter(|it| !matches!(*it, "" | ".")) {
        match part {
            _ if part.strip_prefix(THIS_FILE) == Some("") => (anchor, parts) = (Anchor::File, Vec::new()),
            _ if is_computed(part) && parts.is_empty() && anchor != Anchor::File => anchor = Anchor::AnyFolder,
            _ if is_computed(part) => parts.push("**".into()),
            ".." if parts.last().is_some_and(|it| it == "**") => {}
            ".." if parts.last().is_some_and(|it| it != "..") => drop(parts.pop()),
            ".." if anchor == Anchor::AnyFolder => {}
            _ => parts.push(part.replace([COMPUTED, THIS_PACKAGE, THIS_FILE], "*")),
        }
        is_vague |= part.contains([COMPUTED, THIS_PACKAGE]);
    }
    if anchor == Anchor::WorkingFolder && value.starts_with(COMPUTED) {
        anchor = Anchor::AnyFolder;
    }
    let glob = parts.join("/");
    let names_something = glob.contains(|it| !matches!(it, '*' | '/' | '.'));
    let is_own_place = anchor == Anchor::File && !is_vague && !glob.ends_with("..");
    (names_something || is_own_place).then_some(Location { anchor, glob })
}
