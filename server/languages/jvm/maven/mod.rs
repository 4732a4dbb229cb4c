//! Maven: what its poms say, and running Surefire.

mod lineage;
mod log;
mod outputs;
mod parents;
mod pom;
mod reactor;
mod run;

pub use self::lineage::Surefire;
pub use self::pom::meaning;
pub use self::reactor::builds;
pub use self::run::run;

pub const MANIFEST: &str = "pom.xml";
