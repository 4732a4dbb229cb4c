//! What a runner can say about the cost of its work, for `profile`.

use std::path::PathBuf;

/// The variables by which build tools tell their children what they work on.
pub const STEP_VARIABLES: [&str; 2] = [super::rust::PACKAGE_VARIABLE, super::go::PACKAGE_VARIABLE];

/// What a process is for. Unless that is `Build`, whatever it starts belongs to it.
pub enum Step {
    /// It builds, through processes that have steps of their own.
    Build,
    /// It makes one part of the build.
    Compile { name: String, is_dependency: bool },
    /// It is a test binary.
    Tests(String),
    /// It is a tool that runs some tests itself.
    Host(String),
}

#[derive(Default)]
pub struct Costs {
    /// The folders of build output, each with whether other projects fill it too.
    pub outputs: Vec<(PathBuf, bool)>,
    /// How to get less debug information, as a sentence.
    pub less_debug: Option<&'static str>,
    /// How to add a compiler cache, as a sentence.
    pub compiler_cache: Option<&'static str>,
}
