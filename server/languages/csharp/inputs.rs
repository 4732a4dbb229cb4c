//! The places where a file does not say what it loads, reads or starts.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::languages::types::Chain;
use crate::syntax::{Facts, Places, Reference, Unknown};

const LOADERS: &str = "Assembly AppDomain AssemblyLoadContext GetTypes GetExportedTypes DefinedTypes TypeNameHandling \
    BinaryFormatter DbContext NetArchTest ArchUnitNET CSharpScript Reqnroll SpecFlow";
const INJECTORS: &str = "DependencyInjection IServiceCollection IServiceProvider ServiceCollection WebApplicationFactory \
    WebApplication WebHostBuilder HostBuilder CreateDefaultBuilder CreateApplicationBuilder TestServer Autofac Ninject \
    SimpleInjector StructureMap Lamar DryIoc Windsor MediatR AutoMapper Composition";
const READERS: &str = "File Path Directory XmlTextReader FileInfo DirectoryInfo FileStream StreamReader ZipFile XmlReader AddJsonFile \
    PhysicalFileProvider MemoryMappedFile Verify Verifier Approvals Snapshot";
const STARTERS: &str = "Process ProcessStartInfo DllImport LibraryImport NativeLibrary";
const POSITIONS: &str = "CallerLineNumber CallerLineNumberAttribute StackTrace StackFrame";

pub fn is_injector(name: &str) -> bool {
    has(INJECTORS, name)
}

fn has(list: &str, name: &str) -> bool {
    name.split('.').any(|part| list.contains(part) && list.split_whitespace().any(|it| it == part))
}

pub fn add(
    source: &[u8],
    chains: &[Chain],
    (facts, places): (&mut Facts, &mut Places),
    references: &mut Vec<Reference>,
) {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*\(\s*"(\w+)"\s*\)"#).expect("the pattern is valid"));
    // Any library may be handed it.
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""[\w./\\-]*(?:\.\.[/\\]|\w[/\\]+[\w-]+\.\w+")"#).expect("the pattern is valid"));
    let mut note = |unknown, at: usize, references: &mut Vec<Reference>| {
        if places.unknowns.iter().all(|(known, _)| *known != unknown) {
            references.push(Reference::Unknown(unknown));
            places.unknowns.push((unknown, memchr::memchr_iter(b'\n', &source[..at]).count() as u32));
        }
    };
    PATH.find(source).into_iter().for_each(|it| note(Unknown::Read, it.start(), references));
    for Chain { name, bytes, .. } in chains {
        let (rest, last) = (source[bytes.end..].trim_ascii_start(), name.rsplit('.').next().unwrap_or(name));
        let has_arguments = rest.starts_with(b"(") && !rest[1..].trim_ascii_start().starts_with(b")");
        let variable = NAMED.captures(rest).filter(|_| last == "GetEnvironmentVariable");
        references.extend(variable.as_ref().map(|it| Reference::Variable(String::from_utf8_lossy(&it[1]).into())));
        // A mock's `Verify` and a method named `Process` are members of some value.
        let start = name
            .trim_start_matches("global.")
            .trim_start_matches("System.")
            .trim_start_matches("IO.")
            .trim_start_matches("Diagnostics.");
        let first = start.split('.').next().unwrap_or(start);
        let is_start = has(STARTERS, first)
            && (first != "Process"
                || start.ends_with(".Start")
                || source[..bytes.start].trim_ascii_end().ends_with(b"new"));
        let found = [
            (
                Unknown::Import,
                has(LOADERS, name) || is_injector(name) || (has_arguments && has("GetType CreateInstance", last)),
            ),
            (
                Unknown::Read,
                has(READERS, first)
                    || has("AddJsonFile FromFile LoadFromFile", last)
                    || (last == "Load" && has_arguments),
            ),
            (Unknown::Process, is_start),
            (
                Unknown::Variable,
                is_start || is_injector(name) || (last.contains("EnvironmentVariable") && variable.is_none()),
            ),
        ];
        for (unknown, _) in found.into_iter().filter(|(_, is_there)| *is_there) {
            note(unknown, bytes.start, references);
        }
        facts.reads_positions |= has(POSITIONS, name);
    }
}
