//! Which packages have tests of their own, what runs them, and which files it would look at.

use super::script::invocations;
use super::{Catalogue, Invocation, Kind, Package};
use crate::languages::aside;
use crate::languages::js::names;
use crate::languages::js::patterns::{Pattern, glob_in};
use crate::model::{Config, FilePath, Root, UnitId};

const VITEST_GLOB: &str = "**/*.{test,spec}.?(c|m)[jt]s?(x)";
const JEST_GLOBS: [&str; 2] = ["**/__tests__/**/*.?(c|m)[jt]s?(x)", "**/?(*.)+(spec|test).?(c|m)[jt]s?(x)"];
const NODE_GLOBS: [&str; 2] = ["**/{test,test-*,*.test,*-test,*_test}.?(c|m)[jt]s", "**/test/**/*.?(c|m)[jt]s"];
const STORY_GLOB: &str = "**/*.{stories,story}.?(c|m)[jt]s?(x)";
const STORY_RUNNERS: [&str; 2] = ["@storybook/addon-vitest", "@storybook/experimental-addon-test"];

/// A package below a folder with one of these names is not the project's own code, unless a workspace lists it.
const ASIDE: &str = "__fixtures__ templates test tests";

#[derive(Debug)]
pub struct Suite {
    pub id: UnitId,
    pub invocation: Invocation,
    pub on_request: bool,
    /// ts-jest checks types, so a test depends on more than it loads.
    pub checks_types: bool,
    /// As `Pattern::parse` takes them.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

/// Sorted by folder.
pub fn find(root: &Root, catalogue: &Catalogue, config: &Config) -> Vec<Suite> {
    let (script, unnamed) = (config.javascript.script.as_deref().unwrap_or("test"), Package::parse(b"{}"));
    let top = (!catalogue.packages.value.contains_key("")).then(FilePath::root);
    let mut suites: Vec<Suite> = Vec::new();
    // A folder sorts before those in it.
    for (folder, package) in top.iter().map(|top| (top, &unnamed)).chain(&catalogue.packages.value) {
        let is_own = |path: &&FilePath| catalogue.package_of(path).map_or(&**folder, |(at, _)| at) == &**folder;
        let own = || catalogue.files.range(folder.descendants()).filter(|path| names::is_script(path)).filter(is_own);
        let above =
            suites.iter().rfind(|suite| folder.is_within(&suite.id.folder) && suite.invocation.kind != Kind::Stories);
        let above = above.map(|suite| suite.invocation.kind);

        let mut found = invocations(package, script);
        if found.is_empty() {
            found = invocations(package, "test");
        }
        if found.is_empty() {
            let is_configured = |kind, tool| {
                let mut here = catalogue.configurations.get(folder).into_iter().flatten();
                here.any(|it| it.kind == kind && (kind == Kind::Jest || it.entry.name().starts_with(tool)))
            };
            let has = |kind, tool| is_configured(kind, tool) || package.depends_on(tool);
            let uses_node = || {
                let mut tests = own().filter(|path| path.contains("test")).take(20);
                tests.any(|path| ["'node:test'", "\"node:test\""].iter().any(|it| root.text(path).contains(it)))
            };
            let kind = match () {
                // Without a manifest nothing is installed.
                () if top.as_ref() != Some(folder) && has(Kind::Vitest, "vitest") => Kind::Vitest,
                () if top.as_ref() != Some(folder) && has(Kind::Jest, "jest") && !is_wrapped(package) => Kind::Jest,
                () if above.is_none_or(|kind| kind == Kind::None) && uses_node() => Kind::Node,
                () => Kind::None,
            };
            let is_needed = match kind {
                Kind::None => (above.is_none() && top.as_ref() != Some(folder)) || package.problem.is_some(),
                kind => above != Some(kind),
            };
            found.extend(is_needed.then(|| Invocation { kind, ..Invocation::default() }));
        }
        let runs_stories = STORY_RUNNERS.iter().any(|name| package.depends_on(name));
        if found.is_empty() && above.is_some() {
            continue;
        }
        let has_stories = || catalogue.files.range(folder.descendants()).any(names::is_story);
        found.extend(
            (!runs_stories && has_stories()).then(|| Invocation { kind: Kind::Stories, ..Invocation::default() }),
        );

        let is_aside = |name: &str| name.starts_with('.') || aside::is_aside(name, ASIDE);
        let parents = folder.rsplit('/').enumerate().filter(|&(at, name)| at > 0 || !matches!(name, "test" | "tests"));
        let on_request = !package.is_member && parents.into_iter().any(|(_, name)| is_aside(name));
        for (index, invocation) in found.iter().enumerate() {
            let name = ["vitest", "jest", "node --test", "storybook", "npm"][invocation.kind as usize];
            let runner = match found[..index].iter().filter(|it| it.kind == invocation.kind).count() {
                0 => name.into(),
                earlier => format!("{name} #{}", earlier + 1).into(),
            };
            let (mut include, exclude) = patterns(catalogue, folder, invocation);
            include.extend((runs_stories && invocation.kind == Kind::Vitest).then(|| glob_in(folder, STORY_GLOB)));
            let checks_types = invocation.kind == Kind::Jest && checks_types(root, catalogue, folder);
            let id = UnitId { runner, folder: folder.clone() };
            suites.push(Suite { id, invocation: invocation.clone(), on_request, checks_types, include, exclude });
        }
    }
    suites
}

/// Jest is there, but another program makes its settings.
fn is_wrapped(package: &Package) -> bool {
    package
        .script("test")
        .is_some_and(|script| ["react-scripts", "craco", "ng test"].iter().any(|it| script.contains(it)))
}

fn checks_types(root: &Root, catalogue: &Catalogue, folder: &FilePath) -> bool {
    let below = catalogue.configurations.iter().filter(|(at, _)| at.is_within(folder)).flat_map(|(_, all)| all);
    let text = |it: &super::Configuration| {
        catalogue
            .jest_section(&it.file)
            .filter(|_| it.file.name() == "package.json")
            .map_or_else(|| root.text(&it.file), ToString::to_string)
    };
    let text: String = below.filter(|it| it.kind == Kind::Jest).map(text).collect();
    let text = text.replace([' ', '"', '\''], "");
    let is_off = ["isolatedModules:true", "diagnostics:false"].iter().any(|it| text.contains(it))
        || catalogue.compiler_option(folder, "isolatedModules").is_some_and(|it| it == true);
    (text.contains("ts-jest") || text.contains("jest-preset-angular")) && !is_off
}

fn patterns(catalogue: &Catalogue, folder: &FilePath, invocation: &Invocation) -> (Vec<String>, Vec<String>) {
    let start = folder.follow(&invocation.folder).unwrap_or_default();
    let globs = |globs: &[&str]| globs.iter().map(|glob| glob_in(&start, glob)).collect::<Vec<_>>();
    let defaults = match invocation.kind {
        Kind::Vitest => globs(&[VITEST_GLOB]),
        Kind::Jest => globs(&JEST_GLOBS),
        Kind::Node => return (node_patterns(catalogue, &start, invocation), Vec::new()),
        Kind::Stories => return (globs(&[STORY_GLOB]), Vec::new()),
        Kind::None => return Default::default(),
    };
    let here = || catalogue.configurations.get(folder).into_iter().flatten().filter(|it| it.kind == invocation.kind);
    let is_named = |name: &str| invocation.arguments.iter().any(|argument| argument.ends_with(name));
    let entry = here().map(|it| &it.entry).min_by_key(|entry| {
        let name = entry.name();
        (!is_named(name), name.split('.').count(), name.starts_with("vite."))
    });
    let (mut include, mut exclude, mut has_projects) = (Vec::new(), Vec::new(), false);
    for configuration in here().filter(|it| Some(&it.entry) == entry) {
        let (settings, root) = (&configuration.settings, configuration.root());
        let glob = |glob: &str| glob_in(&root, glob.trim_start_matches("<rootDir>/"));
        let regex = |regex: &String| {
            format!("~{}", regex.replace("<rootDir>", &regex::escape(format!("/{}", &*root).trim_end_matches('/'))))
        };
        let (left_out, taken): (Vec<&String>, _) = settings.include.iter().partition(|glob| glob.starts_with('!'));
        include.extend(taken.into_iter().map(|it| glob(it)).chain(settings.test_regexes.iter().map(regex)));
        let left_out = left_out.into_iter().map(|it| &it[1..]).chain(settings.exclude.iter().map(String::as_str));
        exclude.extend(left_out.flat_map(|it| [glob(it), glob(&format!("{it}/**"))]));
        exclude.extend(settings.ignored_regexes.iter().map(regex));
        has_projects |= settings.has_projects;
    }
    exclude.retain(|text| !has_projects && !matches!(Pattern::parse(text), Pattern::Unknown));
    if include.is_empty() || has_projects {
        include.extend(defaults);
    }
    (include, exclude)
}

fn node_patterns(catalogue: &Catalogue, start: &FilePath, invocation: &Invocation) -> Vec<String> {
    let of_argument = |argument: &String| {
        // To a shell, `**` is only `*`. A glob that matches nothing reaches Node as it is.
        let in_shell = glob_in(start, &argument.replace("**", "*"));
        let pattern = Pattern::parse(&in_shell);
        if invocation.globs.contains(argument)
            && catalogue.files.range(start.descendants()).any(|it| pattern.matches(it))
        {
            return vec![in_shell];
        }
        if argument.contains(['*', '{']) {
            return vec![glob_in(start, argument)];
        }
        let path = start.follow(argument).unwrap_or_default();
        match () {
            () if names::is_script(argument) => vec![format!("/{}", globset::escape(&path))],
            () if path.name() == "test" => vec![glob_in(&path, "**/*.?(c|m)[jt]s")],
            () => NODE_GLOBS.iter().map(|glob| glob_in(&path, glob)).collect(),
        }
    };
    let named: Vec<String> =
        invocation.arguments.iter().filter(|it| !it.starts_with('-')).flat_map(of_argument).collect();
    if named.is_empty() { of_argument(&".".into()) } else { named }
}
