//! The classes that are named in files which the graph does not parse: resources, build files and generated sources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::{Round, walk};
use crate::languages::jvm::analysis::{imports, references};
use crate::languages::jvm::layout::is_code;
use crate::languages::jvm::toolchain::variables_in;
use crate::languages::types::qualify;
use crate::model::{FilePath, read_file};
use crate::syntax::{Facts, MAX_SOURCE_BYTES, Reference};

/// The folders that annotation processors write to.
const PROCESSED: [&str; 6] = ["annotations", "test-annotations", "annotationProcessor", "kapt", "kaptKotlin", "ksp"];

fn text_of(path: &Path) -> Vec<u8> {
    let is_small = path.metadata().is_ok_and(|it| it.len() <= MAX_SOURCE_BYTES as u64);
    is_small.then(|| read_file(path)).flatten().unwrap_or_default()
}

fn names_in(text: &[u8]) -> FxHashSet<&str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\b(?:[a-z]\w*\.)*[A-Z]\w*").unwrap());
    NAME.find_iter(text).filter_map(|it| str::from_utf8(it.as_bytes()).ok()).collect()
}

/// A program's main class is left out, unless Maven may run it during the build.
fn classes_in_build_file(text: &[u8]) -> Vec<String> {
    static MAIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)(?:main|start)[-.]?class(?:name)?(?:\.set)?\W+[\w.]+").unwrap());
    let is_run = memchr::memmem::find(text, b"exec-maven-plugin").is_some();
    let text = if is_run { text.into() } else { MAIN.replace_all(text, &b""[..]) };
    names_in(&text).into_iter().filter(|name| name.contains('.')).map(Into::into).collect()
}

#[derive(Default)]
pub struct Mentioned {
    /// By source set: the sources that its unnamed files and its build files name, and the variables that any of its files name.
    sets: BTreeMap<usize, (Vec<usize>, BTreeSet<String>)>,
    /// The other files that name a class.
    naming: FxHashSet<FilePath>,
}

impl Mentioned {
    pub fn new(round: &Round) -> Mentioned {
        let (workspace, mut mentioned) = (round.workspace, Mentioned::default());
        let read = |file: &FilePath| text_of(&round.runner.host.root.absolute(file));
        let arguments = round.runner.toolchain.value.arguments.join(" ").into_bytes();
        let settings = round.build.settings.iter().filter(|it| !it.ends_with(".jar")).map(read).chain([arguments]);
        let in_settings: BTreeSet<String> = settings.flat_map(|it| classes_in_build_file(&it)).collect();
        for (&set, contents) in &round.contents {
            // A main set is followed by that of its tests, which sees more.
            let viewer = set + usize::from(!round.layout.is_test(set));
            let ambient: FxHashSet<&FilePath> = workspace.assets.ambient[set].iter().chain(&contents.strays).collect();
            let (classes, variables) = mentioned.sets.entry(set).or_default();
            if round.layout.is_test(set) {
                let own = round.project(set).manifests.iter().flat_map(|it| classes_in_build_file(&read(it)));
                classes
                    .extend(own.chain(in_settings.iter().cloned()).flat_map(|it| workspace.index.declaring(set, &it)));
            }
            for file in workspace.assets.all[set].iter().chain(&contents.strays).filter(|it| !is_code(it)) {
                // Only a service loader reads the list of an own type's providers.
                let is_own_service =
                    file.contains("META-INF/services/") && !workspace.index.declaring(viewer, file.name()).is_empty();
                let text = if is_own_service { Vec::new() } else { text_of(&round.runner.host.root.absolute(file)) };
                variables.extend(variables_in(&text));
                let qualified = names_in(&text).into_iter().filter(|name| name.contains('.'));
                let named: Vec<usize> = qualified.flat_map(|name| workspace.index.declaring(viewer, name)).collect();
                if ambient.contains(file) {
                    classes.extend(named);
                } else if !named.is_empty() {
                    mentioned.naming.insert(file.clone());
                }
            }
        }
        mentioned
    }

    pub fn by_ambient(&self, set: usize) -> &[usize] {
        self.sets.get(&set).map_or(&[], |(classes, _)| classes)
    }

    pub fn variables(&self, set: usize) -> Vec<String> {
        self.sets.get(&set).into_iter().flat_map(|(_, variables)| variables).cloned().collect()
    }

    /// Whether a source names a file that names a class.
    pub fn loads_by_text(&self, round: &Round, file: usize) -> bool {
        round.workspace.assets.named[file].iter().any(|it| self.naming.contains(it))
    }
}

/// The code that the build has generated for a source set.
#[derive(Default)]
pub struct Generated {
    pub packages: BTreeSet<String>,
    /// The sources that it names.
    pub uses: BTreeSet<usize>,
    /// Some of it comes from an annotation processor.
    pub is_processed: bool,
    /// There is some for this set, or for the other one of its project.
    pub is_in_project: bool,
}

impl Generated {
    /// The generated sources in a project's output.
    pub fn files(output: &Path) -> Vec<std::path::PathBuf> {
        let is_generated =
            |path: &Path, _| path.strip_prefix(output).is_ok_and(|it| it.to_string_lossy().starts_with("generated"));
        walk(output, &is_generated)
            .into_iter()
            .map(|(path, _)| path)
            .filter(|it| is_code(&it.to_string_lossy()))
            .collect()
    }

    pub fn of(round: &Round, set: usize) -> Generated {
        static PACKAGE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s*package\s+([\w.]+)").unwrap());
        let (output, mut generated) =
            (round.runner.host.root.absolute(&round.project(set).output), Generated::default());
        let is_test = round.layout.is_test(set);
        for path in Generated::files(&output) {
            let folders: Vec<_> =
                path.strip_prefix(&output).unwrap_or(&path).iter().map(|it| it.to_string_lossy()).collect();
            generated.is_in_project = true;
            if folders.iter().any(|it| it == "test" || it == "generated-test-sources") && !is_test {
                continue;
            }
            generated.is_processed |= folders.iter().take(3).any(|it| PROCESSED.contains(&&**it));
            let text = read_file(&path).unwrap_or_default();
            let package =
                PACKAGE.captures(&text).map(|it| String::from_utf8_lossy(&it[1]).into_owned()).unwrap_or_default();
            let names = names_in(&text).into_iter().flat_map(|name| [name.to_owned(), qualify(&package, name)]);
            generated.uses.extend(names.flat_map(|name| round.workspace.index.declaring(set, &name)));
            generated.packages.insert(package);
        }
        generated
    }

    pub fn is_used_by(packages: &BTreeSet<&str>, facts: &Facts) -> bool {
        let is_inside = |name: &str| name.match_indices('.').any(|(at, _)| packages.contains(&name[..at]));
        !packages.is_empty()
            && (packages.contains(&*facts.package)
                || imports(facts).any(|it| is_inside(&it))
                || references(facts).iter().any(|it| matches!(it, Reference::Member(name) if is_inside(name))))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_build_file_names_the_classes_that_a_runner_loads() {
        let pom = b"<mainClass>shop.Main</mainClass><value>order.default = shop.Orderer</value>";
        assert_eq!(super::classes_in_build_file(pom), ["shop.Orderer"]);
        let script = b"mainClass.set('shop.Main'); listeners << 'shop.Watch'";
        assert_eq!(super::classes_in_build_file(script), ["shop.Watch"]);
    }
}
