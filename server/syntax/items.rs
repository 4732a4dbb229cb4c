//! What is kept of each item in a language whose names are resolved through modules and macros.
//!
//! A path is written with `::`. It begins with `::` if it is global, and with `$crate` for a macro's own crate.

use serde::{Deserialize, Serialize};

use super::Location;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub kind: Kind,
    /// What it binds; for an invocation, the macro's path.
    pub name: String,
    /// It can be named from outside its module.
    pub is_public: bool,
    pub is_test: bool,
    pub has_docs: bool,
    /// It is an invocation whose arguments are items, with scopes of their own.
    pub holds_items: bool,
    /// It is compiled only if all of these hold.
    pub conditions: Vec<Condition>,
    /// The paths of its own attributes and derives.
    pub attributes: Vec<String>,
    /// Where a module is, if not at the usual place.
    pub places: Vec<(Condition, String)>,
    /// A trait's members or an enum's variants, sorted. `*` stands for any.
    pub members: Vec<String>,
    /// It is an `impl` of no trait.
    pub is_inherent: bool,
    /// For a function, the paths outside its body, unless a macro writes part of that.
    pub signature: Option<Vec<String>>,
    pub mentions: Mentions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    File,
    /// A module whose items are in another file.
    Mount,
    Module,
    /// One leaf of a `use` tree, or an `extern crate`.
    Import,
    Function,
    Value,
    Type,
    Alias,
    Trait,
    Impl,
    /// A block of declarations that the linker resolves.
    Extern,
    Macro,
    /// A function that the compiler runs as a macro.
    Procedure,
    Invocation,
    /// Text that is no item known here.
    Other,
    Doctest,
    /// Stands for the order of the file's items.
    Order,
    /// Stands for what decides which tests the file has.
    Listing,
    /// Stands for all that can be named through the file's module.
    Everything,
    /// Stands for any doctest of the file.
    Docs,
    /// Stands for any test that a macro writes into the module around it.
    Generated,
    /// Stands for the variables that the file reads by a computed name.
    Environment,
    /// A function with a body in an `impl` or a trait, which is its parent.
    Method,
    /// Stands for any method of the `impl` around it.
    Methods,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Condition {
    /// `unix`, or `target_os="linux"`.
    Flag(String),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Unknown,
}

/// What a run of tokens names. *Outer* means outside any function, type or module that the tokens define.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mentions {
    pub paths: Vec<String>,
    /// Names that a local variable or a type parameter seems to bind.
    pub locals: Vec<String>,
    /// Paths that are handed to a macro, which may make any use of them.
    pub loose: Vec<String>,
    pub macros: Vec<String>,
    pub outer_macros: Vec<String>,
    pub attributes: Vec<String>,
    /// Names that may be a trait's members, sorted. `*` stands for any.
    pub members: Vec<String>,
    /// Those of them that may be methods of a type which no path names: `.name()`, `Self::name` and `<T>::name`.
    pub methods: Vec<String>,
    pub imports: Vec<Import>,
    pub impls: Vec<Header>,
    /// The names that it defines at any depth, sorted.
    pub declared: Vec<String>,
    /// `$` stands for a name that a macro is given.
    pub outer_declared: Vec<String>,
    /// The same for the macros that it defines.
    pub outer_rules: Vec<String>,
    /// The keywords of its definitions.
    pub keywords: Vec<String>,
    pub mounts: Vec<Mount>,
    /// Source that is compiled in its place. `None` for what a build script wrote.
    pub includes: Vec<Option<Location>>,
    /// Strings that are handed to a macro, and may name files that it reads.
    pub file_names: Vec<String>,
    /// The workspace's binaries that it may run. An empty name stands for any.
    pub programs: Vec<String>,
    /// The names in those of its strings that look like code.
    pub words: Vec<String>,
    /// It puts names together from parts.
    pub pastes: bool,
    /// As a macro, it can only repeat the items that it is given.
    pub only_wraps: bool,
    /// It has documentation with code that only the compiler can put together.
    pub hides_doctests: bool,
    pub computes_variable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Import {
    pub path: String,
    /// `*` for a glob.
    pub name: String,
    /// It may be seen from outside the tokens that hold it.
    pub is_outer: bool,
}

/// What an `impl` is for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Header {
    /// The type, if it is a plain path or a reference to one.
    pub subject: Option<String>,
    /// All the paths in the trait and the type.
    pub paths: Vec<String>,
    /// A macro's argument is part of it.
    pub is_open: bool,
}

/// A `mod name;` among tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mount {
    pub name: String,
    /// The inline modules around it, each followed by `/`.
    pub folder: String,
    pub place: Option<String>,
}
