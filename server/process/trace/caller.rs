//! Which program made a call, for the few whose reads mean less than they seem to.

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Git,
    /// The go command asks git only for a version to stamp on what it builds.
    GitForGo,
    GoBuild,
    Other,
}

impl Caller {
    pub fn of(thread: u32) -> Caller {
        let (name, parent) = name_and_parent(thread);
        let is_go_s_own = || arguments(thread).first().is_some_and(|program| program.contains("/pkg/tool/"));
        match &*name {
            "git" if name_and_parent(parent).0 == "go" => Caller::GitForGo,
            "git" => Caller::Git,
            "go" if builds(thread) => Caller::GoBuild,
            "compile" if is_go_s_own() && builds(parent) => Caller::GoBuild,
            _ => Caller::Other,
        }
    }
}

fn builds(go: u32) -> bool {
    let arguments = arguments(go);
    let verb = arguments.get(if arguments.get(1).is_some_and(|first| first == "-C") { 3 } else { 1 });
    verb.is_some_and(|verb| matches!(&**verb, "build" | "run" | "install"))
}

fn arguments(thread: u32) -> Vec<String> {
    let line = std::fs::read(format!("/proc/{thread}/cmdline")).unwrap_or_default();
    line.split(|&byte| byte == 0).take(4).map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

fn name_and_parent(thread: u32) -> (String, u32) {
    let stat = std::fs::read(format!("/proc/{thread}/stat")).unwrap_or_default();
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')')).unwrap_or_default();
    (name.to_owned(), rest.split_whitespace().nth(1).and_then(|parent| parent.parse().ok()).unwrap_or(0))
}
