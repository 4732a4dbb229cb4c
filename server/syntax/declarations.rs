//! What is kept of each declaration in a language whose packages have one flat list of names.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    pub kind: Kind,
    /// The name of its `Aspect::Body`. Without one, all its text is in the file's shell.
    pub body: Option<String>,
    pub names: Vec<String>,
    /// It acts when the program starts, whether or not anything names it.
    pub is_root: bool,
    pub mentions: Mentions,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Function,
    /// With the name of its type.
    Method(String),
    Type,
    Alias,
    Constant,
    /// With the least use that may change it.
    Variable(Use),
    /// A directive by which the linker ties its `names` to those of any package.
    Link,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mentions {
    /// The names that it does not bind itself, sorted.
    pub names: Vec<Mention>,
    /// What follows a dot after anything but such a name, sorted.
    pub members: Vec<String>,
    /// It may call a method that it does not name.
    pub reflects: bool,
    /// It may start its own program again, to run any test.
    pub restarts: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mention {
    pub name: String,
    /// What follows it after a dot. The name may then be that of an import.
    pub member: Option<String>,
    pub usage: Use,
    /// The member itself is called, rather than a method of it.
    pub is_callee: bool,
    /// It is evaluated before the first test or after the last.
    pub is_early: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Use {
    /// It is called, compared, measured or indexed.
    Look,
    /// It is handed on.
    Pass,
    /// One of its methods is called.
    Call,
    /// It or a part of it is assigned to, or has its address taken.
    Write,
}
