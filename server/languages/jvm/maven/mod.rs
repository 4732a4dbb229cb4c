//! Maven: what its poms say, and running Surefire.

mod log;
mod outputs;
mod parents;
mod pom;
mod reactor;
mod run;

pub use self::pom::meaning;
pub use self::reactor::{Surefire, builds};
pub use self::run::run;

pub const MANIFEST: &str = "pom.xml";
