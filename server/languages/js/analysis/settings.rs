//! What a runner's configuration spells out. It serves the graph before any run; a run goes by what the runner does.

use super::values::{File, HOLE};
use super::{Dialect, references};
use crate::languages::js::names::is_among;
use crate::syntax::{self, Node, Reference, parts, walk};

const SHARED: &str = "setupFiles setupFilesAfterEnv globalSetup globalTeardown snapshotSerializers testEnvironment \
    environment resolver preset";

/// Paths are as the source writes them, or begin with `HERE`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// A name that stands for a path, alone or before a `/`.
    pub aliases: Vec<(String, String)>,
    /// A regular expression and what a match becomes. For Jest that replaces the whole name, with true.
    pub mappings: Vec<(String, Vec<String>, bool)>,
    /// Files that are loaded for every test.
    pub shared: Vec<String>,
    pub conditions: Vec<String>,
    /// More folders in which a bare name is looked for.
    pub folders: Vec<String>,
    pub root: Option<String>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub test_regexes: Vec<String>,
    pub ignored_regexes: Vec<String>,
    /// It has projects, so `include` and `exclude` are each about some of the files.
    pub has_projects: bool,
    /// The relative modules that it imports.
    pub imports: Vec<String>,
}

impl Settings {
    pub fn parse(source: &[u8]) -> Settings {
        let source = source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(source);
        let (parsed, mut settings) = (syntax::analyse(&Dialect::TypeScript, source, None), Settings::default());
        let Some(tree) = &parsed.tree else { return settings };
        for reference in references(&parsed.analysis.facts, 0) {
            if let Reference::Import { module, .. } = reference {
                settings.imports.extend(module.starts_with('.').then(|| module.clone()));
            }
        }
        let nodes = syntax::nodes(&Dialect::TypeScript, tree);
        let file = File::new(source, nodes.root());
        walk(file.root, &mut |node| match node.kind() {
            "object" => properties(&file, node).for_each(|(key, value)| settings.take(&file, &key, value)),
            "variable_declarator" if matches!(file.field(node, "name"), "alias" | "aliases") => {
                node.child_by_field_name("value").into_iter().for_each(|value| settings.take(&file, "alias", value));
            }
            _ => {}
        });
        settings
    }

    fn take<'a>(&mut self, file: &File<'a>, key: &str, value: Node<'a>) {
        let texts = || strings(file, value);
        match key {
            "alias" => {
                let named = properties(file, value).map(|(name, path)| (name, file.value(path)));
                self.aliases.extend(named.filter(|(_, path)| !path.contains(HOLE)));
                for entry in parts(value).filter(|_| value.kind() == "array") {
                    let part = |name| properties(file, entry).find(|(key, _)| key == name).map(|(_, value)| value);
                    let Some((find, path)) = part("find").zip(part("replacement")) else { continue };
                    match find.kind() {
                        "regex" => self.mappings.push((file.field(find, "pattern").into(), strings(file, path), false)),
                        _ => self.aliases.extend(strings(file, path).pop().map(|path| (file.value(find), path))),
                    }
                }
            }
            "moduleNameMapper" => {
                self.mappings.extend(properties(file, value).map(|(regex, to)| (regex, strings(file, to), true)));
            }
            "conditions" | "customExportConditions" => self.conditions.extend(texts()),
            "modulePaths" | "moduleDirectories" => self.folders.extend(texts()),
            "rootDir" => self.root = texts().pop(),
            "testMatch" => self.include.extend(texts()),
            "testRegex" => self.test_regexes.extend(texts()),
            "testPathIgnorePatterns" => self.ignored_regexes.extend(texts()),
            "projects" | "workspace" => self.has_projects = true,
            "test" => {
                for (key, list) in properties(file, value) {
                    match &*key {
                        "include" => self.include.extend(strings(file, list)),
                        "exclude" => self.exclude.extend(strings(file, list)),
                        "dir" | "root" => self.root = strings(file, list).pop(),
                        _ => {}
                    }
                }
            }
            key if is_among(SHARED, key) => self.shared.extend(texts()),
            _ => {}
        }
    }
}

fn properties<'a>(file: &File<'a>, object: Node<'a>) -> impl Iterator<Item = (String, Node<'a>)> {
    parts(file.followed(object)).filter_map(|property| match property.kind() {
        "pair" => Some((
            file.key(property.child_by_field_name("key")?),
            file.followed(property.child_by_field_name("value")?),
        )),
        "shorthand_property_identifier" => Some((file.text(property).into(), file.followed(property))),
        _ => None,
    })
}

/// Those that are known in full, of one or a list.
fn strings<'a>(file: &File<'a>, value: Node<'a>) -> Vec<String> {
    let items = if value.kind() == "array" { parts(value).collect() } else { vec![value] };
    items.into_iter().map(|it| file.value(it)).filter(|text| !text.contains(HOLE)).collect()
}
