//! Guesses a Gradle build's projects from the text of its scripts. A run checks the guess against Gradle's own word.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::paths::Paths;
use super::{SETTINGS, is_script};
use crate::languages::jvm::layout::{Build, Dependency, Project, Read, Side, Tool, is_code, is_present, resolve};
use crate::languages::types::Gaps;
use crate::model::{FilePath, glob};

const SCRIPTS: [&str; 2] = ["build.gradle", "build.gradle.kts"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"["']([^"'\n]+)["']"#));
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\binclude(Build)?[\s(]+((?:["'][^"'\n]+["'][\s,]*)+)"#));
static DEPENDENCY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\bproject\s*\(\s*(?:path\s*[:=]\s*)?["']([^"']+)["']|\bprojects\.([\w.]+)"#));
static PROCESSOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)(?:nnotationProcessor|\bkapt|\bksp)(?:Test)?[ (].*$"));

pub fn builds(files: &BTreeSet<FilePath>, read: Read) -> Vec<Build> {
    let folders_with = |names: [&str; 2]| -> BTreeSet<FilePath> {
        files.iter().filter(|path| names.contains(&path.name())).filter_map(FilePath::parent).collect()
    };
    let mut members: BTreeMap<FilePath, BTreeSet<FilePath>> =
        folders_with(SETTINGS).into_iter().map(|top| (top.clone(), BTreeSet::from([top]))).collect();
    let tops: BTreeSet<FilePath> = members.keys().cloned().collect();
    for folder in folders_with(SCRIPTS) {
        let top = std::iter::once(folder.clone()).chain(folder.ancestors()).find(|it| tops.contains(it));
        let is_apart = |top: &FilePath| {
            folder.below(top).is_some_and(|it| it.split('/').any(|it| it == "src" || it == "buildSrc"))
        };
        members.entry(top.filter(|top| !is_apart(top)).unwrap_or(folder.clone())).or_default().insert(folder);
    }
    members.into_iter().map(|(top, folders)| build(top, folders, files, read)).collect()
}

fn strings(text: &str) -> impl Iterator<Item = &str> {
    STRING.captures_iter(text).filter_map(|it| Some(it.get(1)?.as_str()))
}

fn build(top: FilePath, mut folders: BTreeSet<FilePath>, files: &BTreeSet<FilePath>, read: Read) -> Build {
    let text = |path: &FilePath| {
        let bytes = files.contains(path).then(|| read(path)).flatten().unwrap_or_default();
        // Only whole lines, since a pattern in a string can look like the start of a comment.
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let code = lines.filter(|line| Gaps::FREE_FORM.code(line).next().is_some());
        String::from_utf8_lossy(&code.collect::<Vec<_>>().concat()).into_owned()
    };
    let texts = |folder: &FilePath, names: [&str; 2]| names.map(|name| text(&folder.join(name))).concat();
    let mut logic = vec![top.join("buildSrc"), top.join("gradle")];
    let root_settings = texts(&top, SETTINGS);
    for found in INCLUDE.captures_iter(&root_settings) {
        let named = strings(&found[2]).filter_map(|it| resolve(&top, it.replace(':', "/").trim_start_matches('/')));
        let named = named.filter(|folder| is_present(files, folder) && !top.is_within(folder));
        if found.get(1).is_some() { logic.extend(named) } else { folders.extend(named) }
    }

    let is_made = |path: &str| {
        path.split('/').take_while(|it| *it != "src").any(|it| ["build", ".gradle", ".kotlin"].contains(&it))
    };
    let within = |folder: &FilePath| {
        let all = files.range(folder.descendants()).filter(|path| !path.below(folder).is_some_and(is_made));
        all.cloned().collect::<Vec<_>>()
    };
    let mut settings: BTreeSet<FilePath> = logic.iter().flat_map(within).collect();
    settings.extend(within(&top).into_iter().filter(|it| is_script(it.name()) || it.name() == "gradle.lockfile"));
    let is_own = |path: &FilePath| !SCRIPTS.contains(&path.name()) || path.parent().is_some_and(|it| it == top);
    let shared: String = settings.iter().filter(|it| is_script(it.name()) && is_own(it)).map(text).collect();
    let is_shared = shared.contains("subprojects") || shared.contains("allprojects") || shared.contains("configure(");
    let conventions = settings.iter().filter(|it| is_script(it.name()) && !SCRIPTS.contains(&it.name()));
    let common =
        if is_shared { shared } else { conventions.filter(|it| !SETTINGS.contains(&it.name())).map(text).collect() };
    settings.extend(SETTINGS.iter().chain(&["gradlew", "gradle/libs.versions.toml"]).map(|name| top.join(name)));
    for folder in &folders {
        settings.extend(SCRIPTS.iter().chain(&["gradle.properties", "lombok.config"]).map(|name| folder.join(name)));
    }

    let names: Vec<String> =
        folders.iter().map(|it| format!(":{}", it.below(&top).unwrap_or(it.name()).replace('/', ":"))).collect();
    let scripts: Vec<String> = folders.iter().map(|folder| texts(folder, SCRIPTS) + &common).collect();
    let is_special = top.name() == "buildSrc"
        || scripts
            .iter()
            .any(|it| ["com.android", "plugins.android", "multiplatform"].iter().any(|word| it.contains(word)));
    let projects = folders.iter().zip(&scripts).zip(&names);
    let mut projects: Vec<Project> =
        projects.map(|((folder, script), name)| project(folder, name, script, &names, files)).collect();
    let is_logic = |it: &FilePath| is_code(it) && it.contains("src/main/");
    for script in settings.iter().filter(|it| files.contains(*it) && (is_script(it.name()) || is_logic(it))) {
        let (paths, home) = (Paths::of(&text(script)), script.parent().unwrap_or_default());
        let is_for_all = !SCRIPTS.contains(&script.name()) || logic.iter().any(|it| script.is_within(it));
        for project in projects.iter_mut().filter(|it| is_for_all || home == top || it.folder.is_within(&home)) {
            project.reads_unspelled = project.reads_unspelled.take().or(paths.has_unspelled.then(|| script.clone()));
            for folder in [&project.folder, &home, &top] {
                let paths = paths.spelled.iter().filter(|it| !is_made(it));
                project.consulted.extend(
                    paths.map(|it| resolve(folder, it).map_or_else(|| beyond(folder, it), |it| it.as_str().into())),
                );
            }
        }
    }
    for project in &mut projects {
        let listed = project.consulted.iter().flat_map(|it| matching(it, files)).filter(|it| !is_code(it));
        project.inputs.extend(listed.filter(|it| !settings.contains(it)));
        project.inputs.sort();
        project.inputs.dedup();
    }
    Build { tool: Tool::Gradle, folder: top, projects, settings, is_special }
}

fn beyond(folder: &FilePath, path: &str) -> String {
    std::path::Path::new(folder.as_str()).join(path).to_string_lossy().into_owned()
}

fn matching(path: &str, files: &BTreeSet<FilePath>) -> Vec<FilePath> {
    let Some((before, _)) = path.split_once('*') else { return files.get(path).cloned().into_iter().collect() };
    let folder = FilePath::from(before.rsplit_once('/').map_or("", |(folder, _)| folder));
    let Ok(pattern) = glob(&path.split('*').map(globset::escape).collect::<Vec<_>>().join("*")) else {
        return Vec::new();
    };
    files.range(folder.descendants()).filter(|it| pattern.matches(it)).cloned().collect()
}

fn project(folder: &FilePath, name: &str, script: &str, names: &[String], files: &BTreeSet<FilePath>) -> Project {
    let mut sides = ["src/main", "src/test"].map(|it| Side::usual(&folder.join(it)));
    sides[1].roots.push(folder.join("src/testFixtures"));
    sides[1].resources.push(folder.join("src/testFixtures/resources"));
    let (output, mut dependencies, mut is_in_tests) = (folder.join("build"), Vec::new(), false);
    for line in script.lines() {
        let words = || line.split(|it: char| !it.is_alphanumeric());
        is_in_tests = words().find(|it| ["main", "test"].contains(it)).map_or(is_in_tests, |it| it == "test");
        for added in strings(line).filter(|_| line.contains("rcDir")).filter_map(|it| resolve(folder, it)) {
            let is_known = sides.iter().flat_map(Side::folders).any(|it| added.is_within(it));
            if !is_known && is_present(files, &added) && !added.is_within(&output) {
                let side = &mut sides[usize::from(is_in_tests)];
                if line.contains("resources") { side.resources.push(added) } else { side.roots.push(added) }
            }
        }
        for found in DEPENDENCY.captures_iter(line) {
            let wanted = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
            let is_for_tests = line.trim_start().starts_with("test");
            let takes_tests = ["testFixtures(", "configuration", "sourceSets"].iter().any(|it| line.contains(it));
            let others = meant(wanted, names).into_iter().filter(|&other| names[other] != name);
            dependencies.extend(others.map(|project| Dependency { project, is_for_tests, takes_tests }));
        }
    }
    // A script may read these as it is configured.
    let named = strings(script).filter_map(|it| resolve(folder, it.trim_start_matches("$projectDir/")));
    let inputs = named.filter(|it| files.contains(it) && !is_code(it)).collect();
    let has_processors = PROCESSOR.find_iter(script).any(|it| !it.as_str().contains("lombok"));
    Project {
        name: name.into(),
        folder: folder.clone(),
        output,
        sides,
        dependencies,
        inputs,
        has_processors,
        ..Project::default()
    }
}

/// The projects that a path or an accessor may mean. The settings can give a project any name.
fn meant(wanted: &str, names: &[String]) -> Vec<usize> {
    let plain = |name: &str| name.replace(|it: char| !it.is_alphanumeric(), "").to_lowercase();
    let matching =
        |is_match: &dyn Fn(&str) -> bool| (0..names.len()).filter(|&it| is_match(&names[it])).collect::<Vec<_>>();
    let wanted = plain(wanted);
    let exact = matching(&|name| plain(name) == wanted);
    let alike =
        || matching(&|name| name != ":" && name.rsplit(':').next().is_some_and(|it| wanted.ends_with(&plain(it))));
    Some(exact)
        .filter(|it| !it.is_empty())
        .or_else(|| Some(alike()).filter(|it| !it.is_empty()))
        .unwrap_or_else(|| matching(&|_| true))
}
