//! Leads from code that `protoc` generates to its `.proto` file; or, if the code is not kept, from its users.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use rustc_hash::FxHashMap;

use super::{Side, crossing, qualified, references};
use crate::graph::{Bridge, Link, Linked, Providers, Via};
use crate::model::FilePath;
use crate::syntax::ports::{Port, Schema, Topic};
use crate::syntax::{Facts, Reference};

/// Generators say where a file comes from within this many bytes, after the schema's own licence.
const HEADER: usize = 4096;

/// What generators put after a schema's name, before the language's ending.
const SUFFIXES: &str = "_pb2_grpc _pb2 _grpc.pb _vtproto.pb .grpc.pb .pb.gw .pb.validate .pb .connect .twirp _grpc_web_pb \
                        _grpc_pb _pb_service _pb _connect _connectweb";

/// The schema that the comments at the top of a generated file name.
pub fn origin(source: &[u8]) -> Option<Port> {
    static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#"(?m)^\s*(?://|#|\*)\s*(?:[Ss]ources?:|@generated from (?:protobuf )?file)\s+"?([^"\r\n]+?\.proto)\b"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let header = Some(&source[..source.len().min(HEADER)]).filter(|it| super::holds(it, ".proto"))?;
    Some(Port::Generated(String::from_utf8_lossy(&ORIGIN.captures(header)?[1]).into()))
}

#[derive(Debug)]
pub struct Generated;

#[derive(Default)]
struct Index {
    /// By file name without `.proto`, as Python would spell it.
    by_stem: FxHashMap<String, Vec<FilePath>>,
    by_go_package: FxHashMap<String, Vec<FilePath>>,
    /// By the package or namespace of the generated classes, and then by class.
    by_namespace: FxHashMap<String, FxHashMap<String, Vec<FilePath>>>,
}

impl Bridge for Generated {
    fn index(&self, files: &dyn Linked) -> Option<Arc<dyn Providers>> {
        let mut index = Index::default();
        for (path, port) in files.ports(Topic::Schemas) {
            if let Port::Schema(schema) = port {
                index.add(path, schema);
            }
        }
        (!index.by_stem.is_empty()).then(|| Arc::new(index) as _)
    }
}

impl Index {
    fn add(&mut self, path: &FilePath, schema: &Schema) {
        let option = |name| schema.options.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone());
        let stem = path.name().trim_end_matches(".proto");
        self.by_stem.entry(stem.replace('-', "_")).or_default().push(path.clone());
        if let Some(package) = option("go_package") {
            self.by_go_package
                .entry(package.split(';').next().unwrap_or_default().into())
                .or_default()
                .push(path.clone());
        }
        let outer = option("java_outer_classname").unwrap_or_else(|| pascal_case(stem));
        let dotted = || schema.package.split('.').map(pascal_case).collect::<Vec<_>>().join(".");
        let namespaces = [
            option("java_package").unwrap_or(schema.package.clone()),
            option("csharp_namespace").unwrap_or_else(dotted),
        ];
        for namespace in namespaces {
            let classes = self.by_namespace.entry(namespace).or_default();
            for name in schema.names.iter().chain([&outer]) {
                // Kotlin's builder of `Order` is `order { … }`.
                let builder = name.chars().take(1).flat_map(char::to_lowercase).chain(name.chars().skip(1)).collect();
                let derived = ["", "OrBuilder", "Grpc", "GrpcKt", "Kt", "OuterClass", "Proto", "Reflection"];
                for class in derived.map(|ending| format!("{name}{ending}")).into_iter().chain([builder]) {
                    classes.entry(class).or_default().push(path.clone());
                }
            }
        }
    }

    /// Among the schemas of this name, those whose folders end most like the path's.
    fn named(&self, path_without_suffix: &str) -> Vec<&FilePath> {
        let wanted = path_without_suffix.replace('-', "_");
        let alike = self.by_stem.get(wanted.rsplit('/').next().unwrap_or_default()).map_or(&[][..], Vec::as_slice);
        let likeness = |path: &FilePath| {
            let folders = path.rsplit('/').skip(1).zip(wanted.rsplit('/').skip(1));
            folders.take_while(|(own, other)| own.replace('-', "_") == *other).count()
        };
        let best = alike.iter().map(likeness).max();
        alike.iter().filter(|path| Some(likeness(path)) == best).collect()
    }

    /// For a path without its language's ending.
    fn behind(&self, path: &str) -> Vec<&FilePath> {
        SUFFIXES.split_whitespace().find_map(|it| path.strip_suffix(it)).map(|it| self.named(it)).unwrap_or_default()
    }

    /// The schemas behind a qualified name, or behind a name in one of the namespaces.
    fn class(&self, name: &str, namespaces: &[&str]) -> Vec<&FilePath> {
        fn first(name: &str) -> &str {
            name.split('.').next().unwrap_or(name)
        }
        let qualified = name.match_indices('.').map(|(at, _)| (&name[..at], first(&name[at + 1..])));
        let spellings = qualified.chain(namespaces.iter().map(|namespace| (*namespace, first(name))));
        spellings.filter_map(|(namespace, class)| self.by_namespace.get(namespace)?.get(class)).flatten().collect()
    }

    fn used_as_classes(&self, path: &FilePath, facts: &Facts) -> Vec<&FilePath> {
        let (mut namespaces, mut names) = (vec![&*facts.package], vec![without_ending(path.name()).to_owned()]);
        for (_, reference) in references(path, facts) {
            match reference {
                Reference::Import { module, name: Some(name), .. } if name != "*" => {
                    names.push(format!("{module}.{name}"))
                }
                Reference::Import { module, .. } => {
                    namespaces.push(module);
                    names.push(module.clone());
                }
                Reference::Member(name) => names.push(name.clone()),
                _ => {}
            }
        }
        namespaces.retain(|namespace| self.by_namespace.contains_key(*namespace));
        names.iter().flat_map(|name| self.class(name, &namespaces)).collect()
    }

    /// Generated code that is kept has a crossing of its own.
    fn imported(&self, files: &dyn Linked, path: &FilePath, module: &str, name: Option<&str>) -> Vec<&FilePath> {
        let qualified = name.filter(|name| name.contains("_pb2")).map_or(module.into(), |name| qualified(module, name));
        let found = match Side::of(path) {
            Side::Python if qualified.contains("_pb2") => self.behind(&qualified.replace('.', "/")),
            Side::Python => Vec::new(),
            Side::Go => self.by_go_package.get(module).into_iter().flatten().collect(),
            Side::Script => match self.behind(module.trim_end_matches(".js")) {
                // ts-proto's files have no suffix, so only a folder that is not kept gives them away.
                found if found.is_empty() && module.starts_with(['.', '@', '~']) && module.contains('/') => {
                    let folder = path.parent().and_then(|it| it.follow(module)?.parent());
                    let is_kept = folder.is_none_or(|it| it.is_empty() || files.is_folder(&it));
                    if is_kept { found } else { self.named(module.trim_end_matches(".js")) }
                }
                found => found,
            },
            _ => self.behind(without_ending(module.trim_matches(['"', '<', '>']))),
        };
        let is_generated = |it: &FilePath| Side::of(it) != Side::Go || it.ends_with(".pb.go");
        if found.is_empty() || files.module(path, &qualified).iter().any(is_generated) { Vec::new() } else { found }
    }
}

impl Providers for Index {
    fn crossings(&self, files: &dyn Linked, path: &FilePath, facts: &Facts) -> Vec<Link> {
        let said = facts.ports.iter().find_map(|it| if let Port::Generated(path) = it { Some(path) } else { None });
        let own =
            said.map_or_else(|| self.behind(without_ending(path)), |it| self.named(it.trim_end_matches(".proto")));
        let mut found: Vec<(u32, &FilePath)> = own.into_iter().map(|schema| (0, schema)).collect();
        match Side::of(path) {
            _ if !found.is_empty() || path.ends_with(".proto") => {}
            Side::Jvm | Side::CSharp => found.extend(self.used_as_classes(path, facts).into_iter().map(|it| (0, it))),
            _ => {
                for (scope, reference) in references(path, facts) {
                    if let Reference::Import { module, name, .. } = reference {
                        found.extend(
                            self.imported(files, path, module, name.as_deref()).into_iter().map(|it| (scope, it)),
                        );
                    }
                }
            }
        }
        found.into_iter().map(|(scope, schema)| crossing(scope, schema, Via::Import)).collect()
    }
}

fn without_ending(path: &str) -> &str {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    stem.strip_suffix(".d").unwrap_or(stem)
}

/// As `protoc` makes a class name of `order_v2beta`: `OrderV2Beta`.
fn pascal_case(name: &str) -> String {
    let mut starts_word = true;
    let letter = |character: char| {
        let is_first = std::mem::replace(&mut starts_word, !character.is_ascii_alphabetic());
        character.is_ascii_alphanumeric().then(|| if is_first { character.to_ascii_uppercase() } else { character })
    };
    name.chars().filter_map(letter).collect()
}
