//! Gradle: what its scripts appear to say, and running its `test` tasks.

mod scripts;

pub use self::scripts::builds;

pub const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];

pub fn is_script(name: &str) -> bool {
    name.ends_with(".gradle") || name.ends_with(".gradle.kts")
}
