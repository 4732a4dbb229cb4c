//! What the go command makes of a file's name.

/// The endings of the files that are built into a package beside its Go files.
pub const NATIVE: [&str; 19] = [
    "c", "cc", "cpp", "cxx", "m", "h", "hh", "hpp", "hxx", "f", "F", "for", "f90", "s", "S", "sx", "swig", "swigcxx",
    "syso",
];

pub fn is_go(name: &str) -> bool {
    name.ends_with(".go")
}

pub fn is_test(name: &str) -> bool {
    name.ends_with("_test.go")
}

pub fn is_native(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| NATIVE.contains(&ending))
}

pub fn is_manifest(name: &str) -> bool {
    matches!(name, "go.mod" | "go.sum" | "go.work" | "go.work.sum" | "modules.txt")
}

/// One element of a pattern of Go's `path.Match`, as a glob of tctx's.
pub fn glob_of(element: &str) -> String {
    let mut glob = element.replace("[^", "[!").replace(['{', '}'], "?");
    while glob.contains("**") {
        glob = glob.replace("**", "*");
    }
    glob
}
