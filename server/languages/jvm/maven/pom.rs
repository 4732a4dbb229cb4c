//! One pom, as the text of its elements.

use roxmltree::{Document, Node, ParsingOptions};

use crate::model::Digest;

/// Real poms are far flatter.
const MAX_DEPTH: usize = 24;

/// Follows `execution` in a path, if a goal of that execution is about tests.
pub const FOR_TESTS: &str = "(test)";

/// Every profile is taken as active, since more dependencies and folders only widen.
#[derive(Debug, Default)]
pub struct Pom {
    /// Each element without children: its path, such as `parent/version`, and its text. In a plugin, the path begins
    /// with `plugin:` and the artifact's id, wherever that is declared.
    pub values: Vec<(String, String)>,
    pub dependencies: Vec<Coordinates>,
}

#[derive(Debug, Default)]
pub struct Coordinates {
    pub artifact: String,
    pub scope: String,
    pub is_test_jar: bool,
    /// It is a plugin or is used by one, so its code runs during the build.
    pub is_tool: bool,
}

impl Pom {
    /// Maven itself will say what is wrong with one that does not parse.
    pub fn parse(bytes: &[u8]) -> Option<Pom> {
        // Maven knows HTML's entities too.
        static ENTITY: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(r"&(\w+);").unwrap());
        let text = String::from_utf8_lossy(bytes);
        let text = ENTITY.replace_all(&text, |found: &regex::Captures| match &found[1] {
            "lt" | "gt" | "amp" | "quot" | "apos" => found[0].to_owned(),
            name => format!("&amp;{name};"),
        });
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text.trim_start(), options).ok()?;
        let mut pom = Pom::default();
        let mut pending = vec![(document.root_element(), String::new(), 0)];
        while let Some((node, path, depth)) = pending.pop() {
            let child = |name| child_text(node, name);
            let path = match node.tag_name().name() {
                "profile" => String::new(),
                // They hold only on request, and would otherwise hide the usual values.
                "properties" if node.parent().is_some_and(is_manual_profile) => "optional".into(),
                "plugin" => format!("plugin:{}", child("artifactId")),
                "execution" if node.descendants().any(|it| it.has_tag_name("goal") && text_of(it).contains("test")) => {
                    path + FOR_TESTS
                }
                _ => path,
            };
            if path == "dependencies/dependency" || (path.starts_with("plugin:") && !child("artifactId").is_empty()) {
                let is_test_jar = child("type") == "test-jar" || child("classifier") == "tests";
                pom.dependencies.push(Coordinates {
                    artifact: child("artifactId"),
                    scope: child("scope"),
                    is_test_jar,
                    is_tool: path.starts_with("plugin:"),
                });
            }
            let inner = node.children().filter(|it| it.is_element() && depth < MAX_DEPTH).rev();
            let before = pending.len();
            pending.extend(inner.map(|it| {
                let name = it.tag_name().name();
                (it, if path.is_empty() { name.into() } else { format!("{path}/{name}") }, depth + 1)
            }));
            if pending.len() == before {
                pom.values.push((path, text_of(node)));
            }
        }
        Some(pom)
    }

    /// The path of its parent in a repository.
    pub fn parent_in_repository(&self) -> Option<String> {
        let [group, artifact, version] =
            ["groupId", "artifactId", "version"].map(|it| self.get(&format!("parent/{it}")));
        Some(format!("{}/{1}/{2}/{1}-{2}.pom", group?.replace('.', "/"), artifact?, version?))
    }

    pub fn get(&self, path: &str) -> Option<&str> {
        self.values.iter().find(|(own, _)| own == path).map(|(_, text)| &**text)
    }
}

/// The hash of a pom without its comments and layout.
pub fn meaning(bytes: &[u8]) -> Option<Digest> {
    let text = str::from_utf8(bytes).ok()?;
    let document = Document::parse(text).ok()?;
    let describe = |node: Node| {
        let attributes: Vec<_> = node.attributes().map(|it| (it.name(), it.value())).collect();
        Digest::of_value(&(
            node.tag_name().name(),
            node.children().filter(Node::is_element).count(),
            attributes,
            text_of(node),
        ))
    };
    Some(Digest::of_value(&document.descendants().filter(Node::is_element).map(describe).collect::<Vec<_>>()))
}

fn is_manual_profile(node: Node) -> bool {
    node.has_tag_name("profile") && !node.children().any(|it| it.has_tag_name("activation"))
}

fn child_text(node: Node, name: &str) -> String {
    node.children().find(|it| it.tag_name().name() == name).map(text_of).unwrap_or_default()
}

fn text_of(node: Node) -> String {
    node.children().filter(Node::is_text).filter_map(|it| it.text()).collect::<String>().trim().into()
}
