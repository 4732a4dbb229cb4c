//! What a file reads by name, and the places where it does not say what it reads, runs or loads.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::file::File;
use super::{Dialect, imports, references};
use crate::languages::types::split;
use crate::syntax::{Anchor, Capture, Facts, Location, Reference, Unknown};

/// Libraries that make instances of classes which no code names.
const INJECTORS: &str = "org.springframework com.google.inject javax.inject jakarta.inject javax.enterprise \
    jakarta.enterprise javax.ejb jakarta.ejb io.micronaut io.quarkus io.helidon io.dropwizard io.avaje.inject dagger \
    org.koin.ksp org.jboss.weld org.jboss.arquillian org.glassfish.hk2 org.eclipse.sisu org.codehaus.plexus.testing \
    org.codehaus.plexus.PlexusTestCase org.apache.maven.plugin.testing io.ktor.server.testing";
/// Libraries that search the class path, or load classes that text names.
const SCANNERS: &str = "org.reflections io.github.classgraph com.tngtech.archunit com.lemonappdev.konsist \
    com.google.common.reflect.ClassPath io.cucumber com.intuit.karate org.junit.platform.suite org.junit.platform.launcher \
    org.junit.platform.testkit org.junit.platform.commons.support.ReflectionSupport javax.persistence jakarta.persistence \
    org.hibernate org.apache.ibatis org.flywaydb liquibase javax.script javax.tools groovy.lang org.aspectj \
    org.glassfish.jersey org.apache.camel org.openjdk.jmh.runner com.google.testing.compile org.testng.TestNG";
const LOADERS: &str = "forName loadClass findClass findSystemClass defineClass URLClassLoader ObjectInputStream \
    XMLDecoder ModuleLayer ModuleFinder sealedSubclasses getPermittedSubclasses JsonTypeInfo activateDefaultTyping \
    enableDefaultTyping JAXBContext getCodeSource";
/// Each opens or stands for the file that its arguments name.
const OPENERS: &str = "File Path Path.of Paths.get FileInputStream FileReader RandomAccessFile ZipFile JarFile \
    getResource getResourceAsStream getSystemResource getSystemResourceAsStream";
const SEARCHERS: &str = "getResources getSystemResources getBundle getPath listRoots getRootDirectories openStream";
/// Code that holds one of these can get from it to a file that it does not name.
const HANDLES: &str = "File Files Path Paths FileSystem FileSystems FileChannel FileInputStream FileReader \
    RandomAccessFile DirectoryStream ZipFile JarFile URL URI";
/// Their arguments name a method or a field, which may be of another class.
const POINTERS: &str = "MethodSource FieldSource EnabledIf DisabledIf";
const STARTERS: &str = "ProcessBuilder exec loadLibrary";
const POSITIONS: &str = "getStackTrace getAllStackTraces stackTrace stackTraceToString StackWalker StackTraceElement \
    getLineNumber getStackTraceAsString hasStackTraceContaining";
/// These read no file and reach no service unless the code that calls them shows it.
const PLAIN: &str = "java kotlin kotlinx.coroutines javax.annotation org.junit junit org.opentest4j org.testng \
    org.assertj org.hamcrest org.mockito io.mockk io.kotest.matchers com.google.common.base com.google.common.collect com.google.common.truth org.jetbrains.annotations lombok \
    org.slf4j org.jspecify";

const NETWORKED: &str = "java.net java.sql java.rmi java.nio.channels java.util.prefs";

#[derive(Default)]
pub struct Inputs {
    pub references: Vec<Reference>,
    pub unknowns: Vec<(Unknown, u32)>,
    pub reads_positions: bool,
}

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|it| it == name)
}

fn is_within(list: &str, name: &str) -> bool {
    list.split(' ').any(|it| name.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

pub fn is_plain_library(import: &str) -> bool {
    is_within(PLAIN, import) && !is_within(NETWORKED, import)
}

pub fn handles_files(facts: &Facts) -> bool {
    let is_handle = |name: &str| name.split('.').any(|part| is_among(HANDLES, part));
    imports(facts).any(|it| is_handle(&it))
        || references(facts).iter().any(|it| matches!(it, Reference::Member(name) if is_handle(name)))
}

/// A number or a mail address only looks like a name with an ending.
pub fn may_name_file(text: &str) -> bool {
    text.contains('/') || (text.contains(char::is_alphabetic) && !text.contains('@'))
}

/// What to call a file's `Unknown::Import` under `not_covered`.
pub fn reflection_kind(facts: &Facts) -> &'static str {
    let is_loader = |it: &Reference| matches!(it, Reference::Member(name) if name.contains("ServiceLoader"));
    if imports(facts).any(|it| is_within(INJECTORS, &it)) {
        "dependency-injection"
    } else if references(facts).iter().any(is_loader) {
        "service-loader"
    } else {
        "reflection"
    }
}

pub fn of(file: &File) -> Inputs {
    let mut inputs = Inputs::default();
    let imports = file.imports();
    let start = file.found(Capture::Import).next().map_or(0, |it| it.node.start_byte());
    for (name, alias) in &imports {
        let at = memchr::memmem::find(file.source, name.as_bytes()).unwrap_or(start);
        inputs.library(file, name, at);
        // Under another name, its calls would not be known for what they are.
        if alias.is_some() || name.starts_with("java.nio.file.Paths.") || name.starts_with("java.nio.file.Path.") {
            let is_opener = name.split('.').any(|part| is_among(OPENERS, part) || part == "Paths");
            is_opener.then(|| inputs.unknown(file, Unknown::Read, at));
            inputs.name(file, name, at..at);
        }
    }
    for chain in &file.chains {
        inputs.library(file, &chain.name, chain.bytes.start);
        inputs.name(file, &chain.name, chain.bytes.clone());
    }
    for found in file.found(Capture::Literal) {
        inputs.literal(file.text(found.node).trim_matches('"'));
    }
    inputs
}

impl Inputs {
    /// Only the first of each kind is kept.
    fn unknown(&mut self, file: &File, unknown: Unknown, at: usize) {
        if self.unknowns.iter().all(|(known, _)| *known != unknown) {
            self.references.push(Reference::Unknown(unknown));
            self.unknowns.push((unknown, memchr::memchr_iter(b'\n', &file.source[..at]).count() as u32));
        }
    }

    fn library(&mut self, file: &File, name: &str, at: usize) {
        let is_injector = name.contains('.') && is_within(INJECTORS, name);
        if is_injector || (name.contains('.') && is_within(SCANNERS, name)) {
            self.unknown(file, Unknown::Import, at);
        }
        // They bind their settings to whichever variables there are.
        is_injector.then(|| self.unknown(file, Unknown::Variable, at));
    }

    fn name(&mut self, file: &File, name: &str, bytes: std::ops::Range<usize>) {
        let (at, (before, last)) = (bytes.start, split(name));
        let (rest, pair) = (&file.source[bytes.end..], format!("{}.{last}", split(before).1));
        let is_called = rest.trim_ascii_start().starts_with(b"(");
        let is_handed_on = rest.trim_ascii_start().starts_with(b"::")
            || file.source[at.saturating_sub(2)..bytes.end].windows(2).any(|it| it == b"::");
        let has = |list: &str| name.split('.').any(|part| is_among(list, part));

        if (has(LOADERS) && pair != "Charset.forName") || has("ServiceLoader") {
            self.unknown(file, Unknown::Import, at);
        }
        if is_among(POINTERS, last) && is_called && !has_only_literals(file, rest) {
            self.unknown(file, Unknown::Import, at);
        }
        // A stack trace that is printed to a stream of the caller's can be looked at.
        self.reads_positions |= has(POSITIONS) || (last == "printStackTrace" && !rest.starts_with(b"()"));
        let is_search = is_among(SEARCHERS, last) && (last != "getPath" || !rest.starts_with(b"()"));
        if (is_among(OPENERS, last) || is_among(OPENERS, &pair) || pair == "File.new") && (is_called || is_handed_on) {
            match literal_arguments(file, rest).map(|parts| parts.join("/")) {
                // Compiled classes stand for sources that the path does not name.
                Some(glob)
                    if glob.contains(char::is_alphanumeric)
                        && !glob.ends_with(".class")
                        && !glob.contains("classes") =>
                {
                    self.references.push(Reference::Data(Location { anchor: Anchor::WorkingFolder, glob }));
                }
                _ => self.unknown(file, Unknown::Read, at),
            }
        } else if is_search && (is_called || is_handed_on) {
            self.unknown(file, Unknown::Read, at);
        }
        if has(STARTERS) {
            self.unknown(file, Unknown::Process, at);
        }
        if has("ProcessBuilder exec") {
            self.unknown(file, Unknown::Variable, at);
        }
        if last == "getenv" || last.ends_with("IfEnvironmentVariable") {
            let named = literal_arguments(file, rest).and_then(|it| it.into_iter().next());
            match named.or_else(|| named_argument(rest)) {
                Some(variable) => self.references.push(Reference::Variable(variable)),
                None => self.unknown(file, Unknown::Variable, at),
            }
        }
    }

    /// Any string may be handed to a library as the name of a file or of a class.
    fn literal(&mut self, text: &str) {
        static CLASS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(?:[a-z]\w*\.)+[A-Z]\w*").unwrap());
        if text.len() > 255 || text.contains(['\n', '\\']) {
            return;
        }
        if let Some(class) = CLASS.find(text.as_bytes()) {
            self.references.push(Reference::Member(text[class.range()].into()));
        }
        let ending = text.rsplit_once('.').map_or("", |(_, ending)| ending);
        if (1..=12).contains(&ending.len()) && ending.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            let glob = text.rsplit(':').next().unwrap_or_default().into();
            self.references.push(Reference::Data(Location { anchor: Anchor::AnyFolder, glob }));
        }
    }
}

/// The arguments at the start of the text, if all are plain strings.
fn literal_arguments(file: &File, text: &[u8]) -> Option<Vec<String>> {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*\(\s*"[^"\\\n]*"(?:\s*,\s*"[^"\\\n]*")*\s*\)"#).unwrap());
    let call = String::from_utf8_lossy(CALL.find(text)?.as_bytes());
    let is_template = file.dialect == Dialect::Kotlin && call.contains('$');
    (!is_template).then(|| call.split('"').skip(1).step_by(2).map(str::to_owned).collect())
}

/// Of an annotation, whose arguments may have names and be lists.
fn has_only_literals(file: &File, text: &[u8]) -> bool {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*\((?:[\s,{}\[\]]|\w+\s*=|"[^"\\\n]*")*\)"#).unwrap());
    CALL.find(text).is_some_and(|it| file.dialect == Dialect::Java || !it.as_bytes().contains(&b'$'))
}

fn named_argument(text: &[u8]) -> Option<String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^\s*\(\s*named\s*=\s*"(\w+)"\s*,"#).unwrap());
    Some(String::from_utf8_lossy(&NAMED.captures(text)?[1]).into_owned())
}
