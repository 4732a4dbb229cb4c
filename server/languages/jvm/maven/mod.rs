//! Maven: what its poms say, and running Surefire.

mod pom;
mod reactor;

pub use self::reactor::{Surefire, builds};

pub const MANIFEST: &str = "pom.xml";
