//! Names whose meaning is known: the language's own, and those of crates that many projects use.

pub use super::paths::last;

/// `self`, `super`, `crate` and `Self` are left out, because they begin paths.
#[rustfmt::skip]
pub fn is_keyword(word: &str) -> bool {
    matches!(word,
        "_" | "as" | "async" | "await" | "break" | "const" | "continue" | "dyn" | "else" | "enum" | "extern" | "false"
        | "fn" | "for" | "if" | "impl" | "in" | "let" | "loop" | "match" | "mod" | "move" | "mut" | "pub" | "ref"
        | "return" | "static" | "struct" | "trait" | "true" | "type" | "unsafe" | "use" | "where" | "while")
}

#[rustfmt::skip]
pub fn is_in_prelude(name: &str) -> bool {
    matches!(name,
        "bool" | "char" | "str" | "f32" | "f64" | "i8" | "i16" | "i32" | "i64" | "i128" | "isize" | "u8" | "u16"
        | "u32" | "u64" | "u128" | "usize" | "Option" | "Some" | "None" | "Result" | "Ok" | "Err" | "Box" | "Vec"
        | "String" | "ToString" | "ToOwned" | "Clone" | "Copy" | "Send" | "Sync" | "Sized" | "Unpin" | "Drop" | "Fn"
        | "FnMut" | "FnOnce" | "AsyncFn" | "AsyncFnMut" | "AsyncFnOnce" | "AsRef" | "AsMut" | "From" | "Into"
        | "TryFrom" | "TryInto" | "Default" | "Iterator" | "IntoIterator" | "FromIterator" | "Extend" | "Future"
        | "IntoFuture" | "DoubleEndedIterator" | "ExactSizeIterator" | "PartialEq" | "Eq" | "PartialOrd" | "Ord"
        | "drop" | "size_of" | "size_of_val" | "align_of" | "align_of_val")
}

/// The standard macros that take expressions and define nothing.
#[rustfmt::skip]
pub fn is_standard_macro(path: &str) -> bool {
    matches!(last(path),
        "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq" | "debug_assert_ne" | "cfg"
        | "column" | "compile_error" | "concat" | "dbg" | "env" | "eprint" | "eprintln" | "file" | "format"
        | "format_args" | "include" | "include_bytes" | "include_str" | "line" | "matches" | "module_path"
        | "option_env" | "panic" | "print" | "println" | "stringify" | "todo" | "try" | "unimplemented"
        | "unreachable" | "vec" | "write" | "writeln")
}

/// Macros whose items stand each for itself.
pub fn is_wrapper(path: &str) -> bool {
    matches!(last(path), "cfg_if" | "thread_local" | "lazy_static" | "quickcheck" | "bitflags")
}

/// Macros that define only what their arguments spell out, and implement nothing for other types.
pub fn is_contained(path: &str) -> bool {
    let name = last(path);
    is_wrapper(name)
        || (is_standard_macro(name) && name != "include")
        || matches!(name, "paste" | "cfg_select" | "pin_project" | "proptest" | "prop_compose")
        || writes_docs(name)
        || name.starts_with("assert_")
        || name.starts_with("const_assert")
}

/// Macros that call no inherent method but those that their arguments spell out.
#[rustfmt::skip]
pub fn shows_its_calls(path: &str) -> bool {
    matches!(last(path),
        "trace" | "debug" | "info" | "warn" | "log" | "event" | "span" | "trace_span" | "debug_span" | "info_span"
        | "warn_span" | "error_span" | "anyhow" | "bail" | "ensure" | "eyre" | "format_err" | "json" | "indoc"
        | "formatdoc" | "pin" | "ready" | "assert_matches" | "assert_snapshot" | "assert_debug_snapshot"
        | "assert_json_snapshot" | "assert_yaml_snapshot" | "cfg_if" | "thread_local" | "lazy_static")
}

/// With `#[serde(with = "Type")]`, these may be inherent methods.
pub const CALLED_BY_DERIVES: [&str; 2] = ["serialize", "deserialize"];

pub fn writes_docs(path: &str) -> bool {
    matches!(last(path), "doctest" | "doc_comment")
}

/// Attributes that name nothing and change no behaviour but their item's.
#[rustfmt::skip]
pub fn is_inert(path: &str) -> bool {
    matches!(path,
        "allow" | "warn" | "deny" | "forbid" | "expect" | "cfg" | "doc" | "inline" | "cold" | "repr" | "must_use"
        | "deprecated" | "non_exhaustive" | "track_caller" | "should_panic" | "ignore" | "path" | "macro_use"
        | "macro_export" | "automatically_derived" | "target_feature" | "link" | "link_name" | "feature" | "no_std"
        | "no_main" | "no_implicit_prelude" | "recursion_limit" | "crate_type" | "crate_name" | "coverage"
        | "proc_macro" | "proc_macro_derive" | "proc_macro_attribute")
        || ["rustfmt::", "clippy::", "diagnostic::"].iter().any(|tool| path.starts_with(tool))
}

/// Attributes and derives that define no other name and register their item nowhere.
#[rustfmt::skip]
pub fn is_self_contained(path: &str) -> bool {
    is_inert(path) || is_serial(path) || !path.starts_with("typetag") && matches!(last(path),
        "Clone" | "Copy" | "Debug" | "Default" | "Eq" | "Hash" | "Ord" | "PartialEq" | "PartialOrd" | "Serialize"
        | "Deserialize" | "serde" | "Error" | "error" | "Display" | "Parser" | "Args" | "Subcommand" | "ValueEnum"
        | "command" | "clap" | "group" | "async_trait" | "instrument" | "main" | "test" | "fixture" | "case" | "rstest"
        | "no_panic" | "async_recursion")
}

/// Attributes that may define other names, but whose function runs only where it is named.
pub fn registers_nothing(path: &str) -> bool {
    is_self_contained(path)
        || ["bon::", "mutants::", "rustversion::", "salsa::"].iter().any(|package| path.starts_with(package))
        || matches!(last(path), "cached" | "memoize" | "debug_handler" | "maybe_async")
}

/// What makes an item act without being named.
#[rustfmt::skip]
pub fn registers(path: &str) -> bool {
    matches!(last(path),
        "no_mangle" | "export_name" | "link_section" | "used" | "global_allocator" | "panic_handler" | "ctor" | "dtor"
        | "distributed_slice" | "submit" | "global_asm")
}

/// Types through which one thread can change what another sees.
pub fn is_shared_cell(path: &str) -> bool {
    let name = last(path);
    name.starts_with("Atomic")
        || ["Mutex", "RwLock", "DashMap", "DashSet", "ArcSwap", "UnsafeCell", "Semaphore", "Barrier", "Sender"]
            .iter()
            .any(|it| name.ends_with(it))
}

/// Types that keep what the first comer puts in.
pub fn is_set_once(path: &str) -> bool {
    matches!(last(path), "Once" | "OnceLock" | "OnceCell")
}

/// Installed code that fills a slot of which a process has one, so that a second caller may fail or replace the first.
#[rustfmt::skip]
pub fn fills_a_global(name: &str) -> bool {
    matches!(name,
        "set_hook" | "take_hook" | "set_logger" | "set_boxed_logger" | "set_max_level" | "set_global_default"
        | "build_global" | "install_default" | "set_handler" | "set_global_recorder" | "env_logger" | "simple_logger"
        | "pretty_env_logger" | "simplelog" | "tracing_subscriber" | "color_eyre" | "fern" | "log4rs")
}

pub fn changes_the_process(path: &str) -> bool {
    matches!(last(path), "set_var" | "remove_var" | "set_current_dir")
}

pub fn is_test_attribute(path: &str) -> bool {
    let name = last(path);
    matches!(name, "test" | "rstest" | "test_case" | "test_matrix" | "quickcheck" | "proptest" | "bench")
        || matches!(name, "parameterized" | "apply" | "gtest")
        || (name.ends_with("_test") && name != "wasm_bindgen_test")
}

pub fn is_serial(path: &str) -> bool {
    matches!(last(path), "serial" | "file_serial" | "parallel" | "file_parallel" | "sequential")
}

/// Whether an import from outside the workspace may bring a trait into scope.
#[rustfmt::skip]
pub fn may_be_trait(path: &str) -> bool {
    let mut segments = path.trim_start_matches(':').split("::");
    let has_no_traits = matches!(segments.next(), Some("std" | "core" | "alloc")) && matches!(segments.next(), Some(
        "boxed" | "cell" | "collections" | "env" | "ffi" | "fs" | "mem" | "num" | "path" | "rc" | "sync" | "thread"
        | "time" | "vec"));
    !has_no_traits && last(path).trim_start_matches('_').starts_with(char::is_uppercase)
}
