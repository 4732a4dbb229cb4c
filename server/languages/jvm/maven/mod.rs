//! Maven: what its poms say, and running Surefire.

mod lineage;
mod log;
mod outputs;
mod owners;
mod parents;
mod pom;
mod reactor;
mod run;

pub use self::lineage::Surefire;
#[cfg(test)]
pub use self::owners::Owners;
pub use self::pom::meaning;
pub use self::reactor::builds;
pub use self::run::run;

pub const MANIFEST: &str = "pom.xml";
